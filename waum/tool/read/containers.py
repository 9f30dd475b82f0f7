"""Open a user's files. The suffix picks the container: zip, gzip, workbook, Parquet, JSON or text.

Text and workbooks give a *grid*: numbered columns of text, in which the header is still a row.
"""

import csv
import gzip
import io
import json
import re
import unicodedata
import warnings
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from waum.errors import WaumError
from waum.tool.read.words import advice, ask, listing, pick, warn

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".xls", ".parquet", ".gz", ".zip")
LIMITS = {"bytes": 2**31, "bytes of JSON or XML": 2**29, "rows": 10**8, "columns": 10**5}
LIMITS |= {"cells": 5 * 10**8, "bytes of an image": 2**29, "pixels": 15 * 10**7}
# Unicode, and what Excel writes in the West. A few words are too little to tell the others apart.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
NOT_A_TABLE = {
    rb"\xd0\xcf\x11\xe0": "it is an old or encrypted Excel workbook; save it as .xlsx or CSV",
    rb"\x80[\x02-\x05]": "it is a pickle, which is never loaded; save it as CSV",
    rb"PK\x03\x04|PAR1|\x1f\x8b": "it is not text; save it as .xlsx, .parquet, .zip or .gz",
    rb'\s*(\[\s*)?\{\s*"': "it seems to be JSON; end its name in .json or .jsonl",
    rb"```": "it was pasted with its code fence; delete the first line and the last",
    rb"(?i)\s*<(!doctype|html|\?xml)": "it is a web page or XML, not a table",
    rb"(\d+[ \t]+){3}(0?\.\d+\s+)+\d+[ \t]+\d+[ \t]+\d+ *[\r\n]": "delete its first line, of "
    f"GLAD's counts and priors. {advice('the rest', header=False, task=1, worker=2, label=3)}",
}
SEPARATORS = ",;\t| "
STRING = pd.StringDtype("pyarrow")
PADDING = " \t\r\n\0\x1a\xa0\u200b\u3000\ufeff"


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Whatever goes wrong with the file becomes one WaumError that starts with its path."""
    try:
        yield
    except WaumError as error:
        raise WaumError(f"{path}: {error}") from None
    except OSError as error:
        raise WaumError(f"{path}: it cannot be read ({error.strerror or error})") from None


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Around a library's decoder, which warns of metadata and raises errors of any type."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (WaumError, FileNotFoundError):
        raise
    except Exception as error:
        cause = " ".join(str(error).partition(" <_io.")[0].split())[:120] or type(error).__name__
        raise WaumError(f"this {kind} is damaged or cut short ({cause})") from None


def limit(size: int, unit: str) -> None:
    if size > LIMITS[unit]:
        raise WaumError(f"it is too large: {size:,} {unit}, and the limit is {LIMITS[unit]:,}")


def limit_shape(rows: int, columns: int) -> None:
    for size, unit in [(rows, "rows"), (columns, "columns"), (rows * columns, "cells")]:
        limit(size, unit)


def is_hidden(name: str) -> bool:
    """Excel keeps a file ~$name beside a workbook that is open."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in Path(name).parts)


def _tables_among(sizes: dict[str, int]) -> list[str]:
    names = sorted(name for name in sizes if not is_hidden(name))
    if not (tables := [name for name in names if name.lower().endswith(SUFFIXES) and sizes[name]]):
        raise WaumError(f"it is a folder or a zip file without a table ({' '.join(SUFFIXES)})")
    if others := sorted({*names} - {*tables}):
        warn(f"not read, since they are empty or not tables: {listing(others, 5)}")
    return tables


def files_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the tables straight inside it."""
    files = []
    for path in paths:
        with reading(path):
            sizes = {p.name: p.is_file() and p.stat().st_size for p in path.glob("*")}
            files += [path / name for name in _tables_among(sizes)] if path.is_dir() else [path]
    return files


def unpacked(path: Path) -> dict[Path, bytes]:
    """The file's content, or that of each table packed in it, under its own name."""
    limit(path.stat().st_size, "bytes")
    if not path.is_file():
        raise WaumError("it is a folder or a stream, not a file")
    if path.suffix.lower() == ".gz":
        with damaged("gzip file"), gzip.open(path) as stream:
            limit(stream.seek(LIMITS["bytes"] + 1), "bytes")  # gzip does not state a large size
            stream.seek(0)
            return {path.with_suffix(""): stream.read()}
    if path.suffix.lower() == ".zip":
        with damaged("zip file"), zipfile.ZipFile(path) as archive:
            sizes = {f.filename: f.file_size for f in archive.filelist if not f.is_dir()}
            limit(sum(sizes.values()), "bytes")
            # pandas gives the one member of its zip files no suffix.
            is_bare = len(sizes) == 1 and not Path(*sizes).suffix
            return {path / n: archive.read(n) for n in (sizes if is_bare else _tables_among(sizes))}
    return {path: path.read_bytes()}


def load(name: Path, data: bytes, encoding: str | None, sheet: str | None, separators: str) -> Any:
    """A grid, a DataFrame with Parquet's own names and types, or a list of JSON values."""
    suffix = name.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(data, sheet)
    if sheet is not None:
        raise WaumError("it is not a workbook, so it has no sheets")
    if suffix in (".parquet", ".pq"):
        return _parquet(data)
    if suffix in (".json", ".jsonl", ".ndjson"):
        limit(len(data), "bytes of JSON or XML")
        return _json(decode(data, encoding))
    for start, cause in NOT_A_TABLE.items():
        if re.match(start, data[:1000]):
            raise WaumError(cause)
    return _delimited(decode(data, encoding), separators)


def decode(data: bytes, encoding: str | None) -> str:
    encoding = None if data.startswith(BOM_UTF8) else encoding  # as in the forms that we write
    how: dict[str, Any] = {"include_encodings": ENCODINGS, "compat_names": False}
    codec = encoding or chardet.detect(data, max_bytes=len(data) + 1, **how)["encoding"]
    other = advice("another encoding, such as Cyrillic", encoding="cp1251")
    if codec is None:
        raise WaumError("it is a binary file or ends as binary data, not text")
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except LookupError:
        raise WaumError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeError:
        raise ask(f"it is cut short, or is not {codec} text", other) from None
    if codec == "cp1252" and not encoding:
        if garbled := re.search(r"[ÂÃÐÑ][\x80-\xbf]|â€", text):
            doubt = f"it mixes UTF-8 with other bytes, and would be read as {garbled[0]!r}"
            raise ask(f"{doubt}; mend those bytes", advice("Windows-1252", encoding="cp1252"))
        warn(f"the file was read as Windows-1252. {other}")
    if not text or text.isspace():
        raise WaumError("it is empty")
    return unicodedata.normalize("NFC", text)


def _delimited(text: str, separators: str) -> pd.DataFrame:
    """The index numbers the rows from 1, without the empty lines, which `attrs` counts as gaps."""
    lines = re.sub(r'"[^"]*"?', "x", text[: 2**21]).splitlines()[:60]  # quotes hide separators
    dialect = clevercsv.Detector().detect("\n".join(lines)[: 2**14].replace("\0", ""), separators)
    sep = (dialect and dialect.delimiter) or ","
    lines = [line for line in lines if line.strip(" ") and not (sep == " " and line[0] == "#")]
    sizes = [len(line.split(sep.strip(" ") or None)) for line in lines] or [1]
    if sep in " \t" and {*sizes[1:]} == {sizes[0] + 1} and not lines[1].endswith(sep):
        text, sizes[0] = f'""{sep}{text}', sizes[1]  # R's write.table does not head the row names
    n_lines = max(text.count(end, 0, len(text.rstrip())) for end in "\r\n") + 1
    limit_shape(n_lines, max(sizes))
    *before, last = [line.count(sep) for line in text[-(2**16) :].splitlines()[-3:]]
    is_unended = text[-1] not in "\r\n"
    if is_unended and '"' not in text[-(2**16) :] and last < min(before, default=0):
        raise WaumError("it is cut short: its last row has fewer cells than those before it")
    grid = _parsed(text, sep, list(map(str, range(max(sizes)))))
    if any(mark in text for mark in {*PADDING, '"'} - {"\r", "\n", sep}):
        grid = grid.apply(lambda cells: cells.str.strip(PADDING))
    grid.index, grid.columns = grid.index + 1, range(grid.shape[1])
    gaps = max(n_lines - len(grid), 0) * (sep != " ")
    grid.attrs = {"sizes": sizes, "spaced": sep == " ", "unended": is_unended, "gaps": gaps}
    return grid


def _parsed(text: str, sep: str, names: list[str]) -> pd.DataFrame:
    if sep != " " and '"' not in text:  # Arrow is far quicker, if the rows have one width
        read = arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False)
        types = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
        with suppress(pa.ArrowInvalid):
            stream = pa.BufferReader(text.encode())
            table = arrow_csv.read_csv(stream, read, arrow_csv.ParseOptions(delimiter=sep), types)
            return table.to_pandas(types_mapper=lambda _: STRING)
    # Most programs that write tabs never quote, so that a quote may be part of the text.
    bare = sep == "\t" and re.search(r'(?m)(^|\t)"([^"]|"")*+("[^\t\r\n]|\Z)', text)
    how: dict[str, Any] = {"sep": r"\s+", "comment": "#"} if sep == " " else {"sep": sep}
    how |= {"quoting": csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL, "skipinitialspace": True}
    how |= {"names": names, "index_col": False, "dtype": STRING, "na_filter": False}
    with damaged("table"):
        return pd.read_csv(io.BytesIO(text.encode()), **how)


def _workbook(data: bytes, sheet: str | None) -> pd.DataFrame:
    """The named sheet, or the only one that holds a table."""
    with damaged("workbook"):
        parts = zipfile.ZipFile(io.BytesIO(data)).filelist
        limit(sum(part.file_size for part in parts), "bytes of JSON or XML")
        grids = pd.read_excel(io.BytesIO(data), None, header=None, dtype=STRING, na_filter=False)
    tables = [name for name, grid in grids.items() if min(grid.shape) > 1]
    grid = grids[pick("sheet", grids if sheet or not tables else tables, sheet)].fillna("")
    return grid.apply(lambda cells: cells.str.strip(PADDING)).set_axis(grid.index + 1)


def _parquet(data: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    with damaged("Parquet file"):
        file, batches, size = parquet.ParquetFile(pa.BufferReader(data)), [], 0
        limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        for batch in file.iter_batches(8192):  # a small file can repeat a long text very often
            limit(size := size + batch.nbytes, "bytes")
            batches.append(batch)
        (table := pa.Table.from_batches(batches, file.schema_arrow)).validate(full=True)
        frame = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return frame.set_axis(frame.index + 1).rename(columns=str.strip)


def _json(text: str) -> list[Any]:
    """Each value of the file: one, or several in a row as in JSON Lines."""
    decoder, values, at = json.JSONDecoder(object_pairs_hook=_object, strict=False), [], 0
    with damaged("JSON"):
        while start := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    return values


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that occurs again keeps its value too, under spaces that are later taken off."""
    entries: dict[str, Any] = {}
    for name, value in pairs:
        while name in entries:
            name += " "
        entries[name] = value
    return entries
