"""Find a user's files in folders and archives, and refuse those that are damaged or too large."""

import gzip
import os
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from waum.errors import WaumError
from waum.tool.read.messages import listing, warn

File: TypeAlias = str | os.PathLike[str]

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".xls", ".parquet", ".gz", ".zip")
LIMITS = {
    "bytes": 2**31,
    "bytes of JSON or XML": 2**29,
    "rows": 100_000_000,
    "columns": 100_000,
    "cells": 500_000_000,
    "bytes of an image": 2**29,
    "pixels": 150_000_000,
}


class Empty(WaumError):
    """A file without a row. Among several files, it is passed over."""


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
def decoding(kind: str) -> Iterator[None]:
    """Goes around a library's decoder, which warns of metadata and raises errors of any type."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (WaumError, FileNotFoundError):
        raise
    except Exception as error:
        said = str(error).partition(" <_io.")[0]  # without the address of a stream
        cause = " ".join(said.split())[:120] or type(error).__name__
        raise WaumError(f"this {kind} is damaged or cut short ({cause})") from None


def limit(size: int, unit: str) -> None:
    """Refuse a size that is past the limit for its unit, which is a key of `LIMITS`."""
    if size > LIMITS[unit]:
        raise WaumError(f"it is too large: {size:,} {unit}, and the limit is {LIMITS[unit]:,}")


def limit_shape(n_rows: int, n_columns: int) -> None:
    limit(n_rows, "rows")
    limit(n_columns, "columns")
    limit(n_rows * n_columns, "cells")


def is_hidden(name: str) -> bool:
    """Hidden files include the ~$name that Excel keeps beside a workbook that is open."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in Path(name).parts)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files themselves, and in place of a folder the tables straight inside it."""
    files = []
    for path in paths:
        with reading(path):
            if path.is_dir():
                files += [path / name for name in _tables_among(os.listdir(path))]
            else:
                files.append(path)
    return files


def _tables_among(names: list[str]) -> list[str]:
    """Those of the files in a folder or a zip file that we can read. A warning names the rest."""
    visible = sorted(name for name in names if not is_hidden(name))
    tables = [name for name in visible if name.lower().endswith(SUFFIXES)]
    if not tables:
        raise WaumError(f"it is a folder or a zip file without a table ({' '.join(SUFFIXES)})")
    if tables != visible:
        warn(f"not read, since they are not tables: {listing(sorted({*visible} - {*tables}), 5)}")
    return tables


def unpacked(path: Path) -> dict[Path, bytes]:
    """The file's content, or that of each table packed in it, under its own name."""
    limit(path.stat().st_size, "bytes")
    if not path.is_file():
        raise WaumError("it is a folder or a stream, not a file")
    if path.suffix.lower() == ".gz":
        with decoding("gzip file"), gzip.open(path) as stream:
            size = stream.seek(LIMITS["bytes"] + 1)  # gzip does not state a large size
            limit(size, "bytes")
            stream.seek(0)
            return {path.with_suffix(""): stream.read()}
    if path.suffix.lower() == ".zip":
        with decoding("zip file"), zipfile.ZipFile(path) as archive:
            limit(sum(member.file_size for member in archive.filelist), "bytes")
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if len(names) != 1 or Path(names[0]).suffix:  # pandas gives its one member no suffix
                names = _tables_among(names)
            return {path / name: archive.read(name) for name in names}
    return {path: path.read_bytes()}
