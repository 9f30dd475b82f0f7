"""Cells and columns. The readers hold every value as text, so that 007 stays apart from 7."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

Cells: TypeAlias = pd.Series  # a column of text, with "" for a blank
Table: TypeAlias = pd.DataFrame  # such columns under their names, indexed by the rows of the file

STRING = pd.StringDtype("pyarrow")
PADDING = " \t\r\n\0\x1a\xa0\u200b\u3000\ufeff"  # what is taken off both ends of a cell
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|nan"
LIKE_INTEGER = r"-?(0|[1-9][0-9]{0,14})\.0+|-?[0-9](\.[0-9]+)?[eE]\+0[0-9]|[０-９]{1,15}"
MERGED = "#merged cell"  # stands in a workbook's cell that a merged neighbour covers


def as_cell(value: Any) -> str:
    """Any value as text. A list or a dict becomes JSON, and None or NaN a blank."""
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    if value is None or value != value:
        return ""
    text = str(value).strip(PADDING)
    return text.encode(errors="replace").decode()  # JSON can hold half an emoji, and Arrow cannot


def as_cells(column: pd.Series) -> Cells:
    """A column of any of Parquet's types as text."""
    values = pa.array(column)
    if not re.match("u?int|(large_)?string|dictionary<values=string", str(values.type)):
        values = pa.array(map(as_cell, values.to_pylist()), pa.string())
    cells = pd.Series(values.cast(pa.large_string()), column.index, STRING, column.name)
    return cells.fillna("").str.strip(PADDING)


def parsed(cell: str) -> Any:
    """The list or the dict in a cell, as JSON or as Python prints it; or else None."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, strict=False)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))  # NumPy prints no commas
    return None


def holds_json(cells: Cells, *starts: str) -> bool:
    """Whether the column has JSON that starts in one of these ways, such as "[" for lists."""
    top = cells.head(1000)
    candidates = top[top.str.startswith(starts)]
    return any(map(parsed, candidates.head(3)))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def whole(cell: str) -> str:
    """1.0, 1E+00 and the full-width １ become 1. Any other cell stays as it is."""
    if re.fullmatch(LIKE_INTEGER, cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell


def without_blank_rows(table: Table) -> Table:
    is_filled = table.ne("").to_numpy(bool).any(axis=1)
    return table if is_filled.all() else table[is_filled]


def decides(table: Table, name: str, *others: str) -> bool:
    """Whether rows that agree in the column `name` also agree in the others.

    A task's id decides its text, but not the votes on it.
    """
    together = table[list({name, *others})]
    return together.duplicated().sum() == table[name].duplicated().sum()
