"""A cell is text, as it was written, and "" where it is blank, whatever file it came from."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
PADDING = " \t\r\n\0\x1a\xa0\u200b\u3000\ufeff"
NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
INTEGER = r"(?:0|-?[1-9][0-9]{0,17})"  # written as Python writes it, so nothing is lost
WHOLE = re.compile(rf"({INTEGER})\.0+")


def is_number(cell: str) -> bool:
    return bool(re.match(NUMBER, cell)) or cell.lower() == "nan"


def as_cell(value: Any) -> str:
    """A JSON value as the text of a cell. null and NaN are blank."""
    if value is None or value != value:
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    return unicodedata.normalize("NFC", text.strip(PADDING)).encode(errors="replace").decode()


def from_cell(cell: str) -> Any:
    """The JSON that an export keeps inside one cell, or None if it is malformed."""
    try:
        return json.loads(cell, strict=False)
    except (RecursionError, ValueError):
        return None


def relabelled(cells: pd.Series, new: Mapping[str, str | None]) -> pd.Series:
    """Like `cells.map(new)`, without a Python object for every cell."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.array([new.get(c) for c in distinct], TEXT).take(codes), cells.index)


def plain_integers(cells: pd.Series) -> np.ndarray | None:
    """The column as numbers, if every cell is an `INTEGER`."""
    if not cells.head(100).str.fullmatch(INTEGER).all() or not cells.str.fullmatch(INTEGER).all():
        return None
    return pa.array(cells).cast(pa.int64()).to_numpy()


def as_text(column: pd.Series) -> pd.Series:
    """A column of any of Parquet's types. Floats that are all whole lose their point."""
    cells = pa.array(column)
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        if pc.all(
            pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**53))
        ).as_py():
            cells = cells.cast(pa.int64())
    try:
        if pa.types.is_nested(cells.type) or pa.types.is_boolean(cells.type):
            cells = pa.array(map(as_cell, cells.to_pylist()), pa.string())
        text = pd.Series(cells.cast(pa.large_string()), column.index, TEXT)
    except (pa.ArrowException, TypeError):
        return pd.Series("", column.index, TEXT)  # bytes, such as a picture's
    return text.fillna("").str.strip(PADDING)
