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

# A cell that a spreadsheet would run, unless it is a plain number.
_FORMULA = r"^'*\s*[=+\-@＝＋－＠]"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# What a spreadsheet may take for a number, a date, a time or a truth value, and so rewrite. It
# leaves a short integer as it is.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)([teom]*ber|r?uary|ch|il|ust|[eyt])?"
_VALUE = rf"(?i)'*(true|false|(?=.*\d)([-+\d\s.,:/%$€£()]|(?<=\d)[et](?=.)|[ap]m|{_MONTH})++)"
_SHORT_INTEGER = r"0|-?[1-9][0-9]{0,10}"

_WORD = re.compile(r"""[^\s'"]+""")
# A URL has a scheme, starts at a root or a host, or names a file: https://…, /data, x.org/a, a.jpg
_URL = re.compile(r"://|^\W*/|\w\.\w+/|\w\.[A-Za-z][A-Za-z0-9]{1,3}$")
# A query or a fragment may be a secret if it sets a value, or starts with a long token.
_TAIL = re.compile(r"[?#](?=[^?]*=|\w{12}).+")
# An e-mail address, and not icon@2x.png.
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]+('[\w.+%-]+)?@(?!\dx\.)[\w-]+(\.[\w-]+)+")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Parquet, with every id exactly as it is, if the name asks for it; or else TSV or CSV."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip", ".npy", ".npz"):
        raise WaumError(f"a table is written as .csv, .tsv or .parquet, and not as {suffix}")
    if suffix == ".parquet":
        return frame.to_parquet(path, index=False)
    with path.open("wb") as stream:
        write_csv(frame, stream, "\t" if suffix in (".tsv", ".tab") else ",")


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
    """A CSV file to fill in, whose texts survive a spreadsheet."""
    stream = io.BytesIO()
    write_csv(frame.astype({"task": object}), stream, form=True)
    content = stream.getvalue()
    if not content.isascii():
        content = codecs.BOM_UTF8 + content  # Excel garbles UTF-8 without it
    path.write_bytes(content)


def write_csv(frame: pd.DataFrame, stream: BinaryIO, sep: str = ",", form: bool = False) -> None:
    """As `frame.to_csv`, but several times faster, and with an apostrophe before any formula.

    In a `form`, the apostrophe also comes before any text that a spreadsheet would rewrite.
    """
    header = _cells(frame.columns.to_series(), sep, form)
    stream.write(sep.join(header.to_pylist()).encode() + b"\n")
    step = max(2**20 // frame.shape[1], 256)  # about a million cells at a time
    for start in range(0, len(frame), step):
        rows = frame[start : start + step]
        columns = [_cells(column, sep, form) for _, column in rows.items()]
        lines = pc.binary_join_element_wise(*columns, sep, null_handling="replace")
        stream.write("\n".join(lines.to_pylist()).encode() + b"\n")


def _cells(column: pd.Series, sep: str, form: bool) -> pa.Array:
    """A column as text, with quotes around the cells that need them."""
    if column.dtype.kind in "iuf":
        return pa.array(column.round(9), from_pandas=True).cast(pa.string())
    cells = map(protected if form else str, column.tolist())
    text = pa.array(list(cells), pa.string(), mask=column.isna().to_numpy())
    if not form:
        is_number = pc.match_substring_regex(text, _NUMBER)
        is_formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), is_number)
        text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    needs_quotes = pc.match_substring_regex(text, f'["\r\n\t;{sep}]')
    return pc.if_else(needs_quotes, quoted, text)


def protected(value: Any) -> str:
    """As text, after an apostrophe if a spreadsheet would run it or change it: =A1, 007, 3/4."""
    text = str(value)
    is_fragile = re.match(_FORMULA, text) or re.fullmatch(_VALUE, text)
    if is_fragile and not re.fullmatch(_SHORT_INTEGER, text):
        return f"'{text}"
    return text


def unescaped(cell: str) -> str:
    """A cell that waum wrote, without the apostrophe that it added."""
    return cell[1:] if cell.startswith("'") and protected(cell[1:]) == cell else cell


def public(text: str) -> str:
    """With a digest in place of a URL's query or fragment, and an alias for an e-mail address."""
    if "?" in text or "#" in text:
        text = _WORD.sub(_without_secret, text)
    return _ADDRESS.sub(lambda address: f"person-{short_digest(address[0])}", text)


def _without_secret(word: re.Match[str]) -> str:
    tail = _TAIL.search(word[0])
    if tail is None:
        return word[0]
    head = word[0][: tail.start()]
    return f"{head}#{short_digest(tail[0])}" if _URL.search(head) else word[0]


def short_digest(text: str) -> str:
    return digest(text.encode())[:8]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
