"""Tables and users' text on their way out: safe in a spreadsheet, and without secrets."""

import codecs
import hashlib
import io
import os
import re
import sys
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumError

_FORMULA = r"^'*\s*[=+\-@＝＋－＠]"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)([teom]*ber|r?uary|ch|il|ust|[eyt])?"
# What a spreadsheet may take for a number, a date, a time or a truth value.
_VALUE = rf"(?i)'*(true|false|(?=.*\d)([-+\d\s.,:/%$€£()]|(?<=\d)[et](?=.)|[ap]m|{_MONTH})++)"
_SHORT_INTEGER = r"0|-?[1-9][0-9]{0,10}"
_QUERY = re.compile(r"\?(?=[^\s?]*=|\w{12})[^\s'\"]+")
# An e-mail address, and not icon@2x.png.
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]+('[\w.+%-]+)?@(?!\dx\.)[\w-]+(\.[\w-]+)+")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Parquet, with every id exactly as it is, if the name asks for it; or else TSV or CSV."""
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    with path.open("wb") as stream:
        write_csv(frame, stream, "\t" if path.suffix.lower() in (".tsv", ".tab") else ",")


def to_stdout(frame: pd.DataFrame) -> None:
    if sys.stdout is None:
        raise WaumError("stdout is closed, so the result has nowhere to go; name a place with -o")
    try:
        write_csv(frame, sys.stdout.buffer)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python retries at exit
        raise OSError(error.errno, error.strerror, "stdout") from None


def write_form(frame: pd.DataFrame, path: Path) -> None:
    """A CSV file to fill in. Excel garbles UTF-8 that does not start with a byte-order mark."""
    write_csv(frame.astype({"task": object}), stream := io.BytesIO(), form=True)
    content = stream.getvalue()
    path.write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)


def write_csv(frame: pd.DataFrame, stream: BinaryIO, sep: str = ",", form: bool = False) -> None:
    """As `frame.to_csv`, but several times faster, and with an apostrophe before any formula."""
    header = _cells(frame.columns.to_series(), sep, form)
    stream.write(sep.join(header.to_pylist()).encode() + b"\n")
    step = max(2**20 // frame.shape[1], 256)
    for start in range(0, len(frame), step):
        cells = [_cells(column, sep, form) for _, column in frame[start : start + step].items()]
        lines = pc.binary_join_element_wise(*cells, sep, null_handling="replace")
        stream.write("\n".join(lines.to_pylist()).encode() + b"\n")


def _cells(column: pd.Series, sep: str, form: bool) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column.round(9), from_pandas=True).cast(pa.string())
    cells = map(protected if form else str, column.tolist())
    text = pa.array(list(cells), pa.string(), mask=column.isna().to_numpy())
    if not form:
        formula = pc.and_not(*(pc.match_substring_regex(text, r) for r in (_FORMULA, _NUMBER)))
        text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n\t;{sep}]'), quoted, text)


def protected(value: Any) -> str:
    """As text, after an apostrophe if a spreadsheet would run it or change it: =A1, 007, 3/4."""
    text = str(value)
    fragile = re.match(_FORMULA, text) or re.fullmatch(_VALUE, text)
    return f"'{text}" if fragile and not re.fullmatch(_SHORT_INTEGER, text) else text


def unescaped(cell: str) -> str:
    """A cell that waum wrote, without the apostrophe that it added."""
    return cell[1:] if cell.startswith("'") and protected(cell[1:]) == cell else cell


def public(text: str) -> str:
    """With a digest in place of each URL's query, and an alias for each e-mail address."""
    text = _QUERY.sub(lambda query: f"#{digest(query[0].encode())[:8]}", text)
    return _ADDRESS.sub(lambda address: f"person-{digest(address[0].encode())[:8]}", text)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
