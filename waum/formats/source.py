"""From a path to bytes, and from bytes to UTF-8: archives, encodings, files that are not text."""

import codecs
import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from waum.errors import WaumError, WaumWarning
from waum.formats import limits
from waum.formats.names import flag, listing

BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    b"\x93NUMPY": "a NumPy array, not a table; in Python, Votes.from_matrix reads an array",
    b"%PDF-": "a PDF document, not a table",
    **{bytes([0x80, n]): "a pickle, which is never loaded; save it as CSV" for n in range(2, 6)},
}
CONTROL = bytes([*range(0, 9), *range(14, 27), *range(28, 32)])


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong with the file becomes one WaumError that starts with its path."""
    try:
        yield
    except WaumError as error:
        raise WaumError(f"{path}: {error}") from None
    except OSError as error:
        raise WaumError(f"{path}: it cannot be read ({error.strerror or error})") from None


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Around a library's decoder, which raises errors of any type on a damaged file."""
    try:
        yield
    except WaumError:
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:120]
        raise WaumError(f"this {kind} is damaged or cut short ({cause})") from None


def file_size(path: Path) -> int:
    size = path.stat().st_size
    if not path.is_file():
        raise WaumError(f"it is {'a folder' if path.is_dir() else 'a stream'}, not a file")
    return size


def read_bytes(path: Path) -> bytes:
    """The file's content, or that of the one file packed in it."""
    limits.check(file_size(path), limits.MAX_BYTES, "bytes")
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        with damaged("gzip file"), gzip.open(io.BytesIO(data)) as stream:
            # gzip states its size only modulo 4 GiB, so a first pass measures it.
            limits.check(stream.seek(limits.MAX_BYTES + 1), limits.MAX_BYTES, "bytes or more")
            stream.seek(0)
            return stream.read()
    if is_zip(data):
        with damaged("zip file or workbook"), zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names:
                return data
            if "mimetype" in names:
                raise WaumError("it is an OpenDocument file; save it as .xlsx or CSV")
            files = [name for name in names if not name.endswith("/") and not is_hidden(name)]
            if len(files) != 1:
                raise WaumError(f"a zip file must hold one file, not {listing(files)}; unpack it")
            size = archive.getinfo(files[0]).file_size
            limits.check(size, limits.MAX_BYTES, "bytes unpacked")
            with archive.open(files[0]) as member:
                return member.read(size)
    return data


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """The text in UTF-8, without a byte-order mark or the code fence that a paste leaves."""
    for start, what in NOT_TEXT.items():
        if data.startswith(start):
            raise WaumError(f"it is {what}")
    if encoding := encoding or _wide_encoding(data):
        data = _recode(data, encoding)
    if _is_binary(data[:65536]):
        raise WaumError("it is a binary file, not text, an .xlsx workbook or Parquet")
    if _is_binary(data[-4096:]):
        raise WaumError("it is damaged: it starts as text and ends as binary data")
    if not data.isascii():
        data = _utf8_or_western(data).removeprefix(codecs.BOM_UTF8)
    if fence := re.match(rb"```\w*", data):
        data = data[fence.end() :].rstrip().removesuffix(b"```")
    if not data or data.isspace():
        raise WaumError("it is empty")
    return data


def _is_binary(part: bytes) -> bool:
    return len(part) - len(part.translate(None, CONTROL)) > 1 + len(part) // 50


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    if re.match(rb"(?:[\t-~]\0){4}", data):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[\t-~]){4}", data) else None


def _recode(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise WaumError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeError as error:
        raise WaumError(
            f"it is cut short, or is not {encoding} text (byte {getattr(error, 'start', 0):,}); "
            f"name its encoding with {flag('encoding')}"
        ) from None


def _utf8_or_western(data: bytes) -> bytes:
    try:
        data.decode()
        return data
    except UnicodeDecodeError as error:
        start = error.start
    if not data[:start].isascii():  # it began as UTF-8, so another encoding would garble it
        return _recode(data, "utf-8")
    text = _recode(data, "windows-1252")
    word = re.split(r"[\s,;\"]", data[start : start + 20].decode("windows-1252"))[0]
    warnings.warn(
        f"the file is not UTF-8, and was read as Windows-1252; if {word!r} looks wrong, "
        f"name its encoding with {flag('encoding')}",
        WaumWarning,
        stacklevel=2,
    )
    return text
