"""From a path to bytes, and from bytes to text."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import chardet

from waum.errors import WaumError
from waum.tool.read import limits
from waum.tool.read.names import flag, listing, warn

NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    b"\x93NUMPY": "a NumPy array, not a table; in Python, Votes.from_matrix reads an array",
    b"%PDF-": "a PDF document, not a table",
    **{bytes([0x80, n]): "a pickle, which is never loaded; save it as CSV" for n in range(2, 6)},
}
# Unicode, and what Excel writes in the West. A few words are too little to tell the others apart.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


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
                raise WaumError(
                    f"a zip file must hold one file, not {listing(files)}; unpack it, and give "
                    "the folder"
                )
            size = archive.getinfo(files[0]).file_size
            limits.check(size, limits.MAX_BYTES, "bytes unpacked")
            with archive.open(files[0]) as member:
                return member.read(size)
    return data


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def decode(data: bytes, encoding: str | None) -> str:
    """The text, in the encoding named or else in one of `ENCODINGS`."""
    for start, what in NOT_TEXT.items():
        if data.startswith(start):
            raise WaumError(f"it is {what}")
    advice = f"name its encoding with {flag('encoding')}"
    codec = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, compat_names=False
        )["encoding"]
    )
    if codec is None:
        raise WaumError("it is a binary file or ends as binary data: not text, .xlsx or Parquet")
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except LookupError:
        raise WaumError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeError:
        raise WaumError(f"it is cut short, or is not {codec} text; {advice}") from None
    if not encoding and codec == "cp1252" and (word := re.search(r"[^\0-\x7f]\w{0,20}", text)):
        warn(f"the file was read as Windows-1252; if {word[0]!r} looks wrong, {advice}")
    if not text or text.isspace():
        raise WaumError("it is empty")
    return text
