"""From what `load` opened to a *table*: a DataFrame of cells, with named columns."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read import limits
from waum.tool.read.cells import TEXT, as_cell, as_text, is_number
from waum.tool.read.load import IsHeader, head, load
from waum.tool.read.names import NO_HEADER, find, key, listing, quoted
from waum.tool.read.source import reading

REPEATED_NAME = "(column "  # a name that is blank or repeated is followed by its position


def read_table(path: Path, columns: list[str]) -> pd.DataFrame:
    """These columns of a table that waum wrote, and that a spreadsheet may have saved since."""

    def is_header(row: list[str]) -> bool:
        return has(row, *columns)

    with reading(path):
        table = as_table(load(path, is_header), is_header, Counter())
        cells = {name: column(table, name).map(unescaped) for name in columns}
    return pd.DataFrame(cells, dtype=str)[filled_rows(table)].reset_index(drop=True)


def as_table(content: Any, is_header: IsHeader, notes: Counter[str]) -> pd.DataFrame:
    """`notes` counts the rows left out: titles, repeated headers and a last row of totals."""
    if not isinstance(content, pd.DataFrame):
        return from_records(pandas_records(content, is_header) or as_list(content))
    if not is_grid(content):
        return pd.DataFrame({name: as_text(cells) for name, cells in content.items()}, copy=False)
    at = _header_row(content, is_header)
    notes["rows above the header left out"] += list(head(content)).index(at)
    header, rows = content.loc[at], content.loc[at + 1 :]
    if (too_long := filled_rows(rows.loc[:, header.isna()].fillna(""))).any():
        row = rows.index[too_long.argmax()]
        raise WaumError(
            f"row {row} has {rows.loc[row].count()} cells but the header has {header.count()}; "
            "a value that holds the separator must be in quotes"
        )
    columns: dict[str, pd.Series] = {}
    for j, name in enumerate(header.dropna()):
        cells = rows[j].fillna("")
        if name or is_used(cells):
            is_new = name not in columns and (name or not columns)  # only row names go unnamed
            columns[name if is_new else f"{name} {REPEATED_NAME}{j + 1})".strip()] = cells
    table = pd.DataFrame(columns, copy=False)
    again = table[table.iloc[:, 0] == table.columns[0]]
    again = again.index[(again == list(table)).all(axis=1) & (not all(map(is_number, table)))]
    totals = _row_of_totals(table)
    notes.update({"repeated headers left out": len(again), "rows of totals left out": len(totals)})
    return table.drop([*again, *totals]) if len(again) or totals else table


def without_header(grid: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
    """Every row below the titles, in columns numbered from 1."""
    if not is_grid(grid):
        raise WaumError("JSON and Parquet name their columns, so it is not a file without a header")
    if titles := _titles(grid):
        notes["titles left out"] += len(titles)
        grid = grid.loc[list(head(grid))[len(titles)] :].dropna(axis=1, how="all")
    if grid.attrs.get("separator") == " " and (short := grid.iloc[:, -1].isna()).any():
        row = short.idxmax()
        cell = grid.loc[row].count() + 1
        raise WaumError(f"row {row}: cell {cell} of the matrix's {grid.shape[1]} is missing")
    return grid.fillna("").set_axis([str(j + 1) for j in range(grid.shape[1])], axis=1)


def is_grid(content: Any) -> bool:
    return isinstance(content, pd.DataFrame) and not any(isinstance(j, str) for j in content)


def first_row(grid: pd.DataFrame) -> list[str]:
    """The cells of the first row below the titles."""
    return list(head(grid).values())[len(_titles(grid))]


def _header_row(grid: pd.DataFrame, is_header: IsHeader) -> int:
    """The fullest row with names that a reader knows. Failing that, the first row that names the
    columns in use, of which the first may be nameless, as row names are."""
    titles, rows = _titles(grid), head(grid)
    sizes = {number: sum(map(bool, cells)) for number, cells in rows.items()}
    least = min(3, np.median(list(sizes.values())))  # two cells above a wider table are a detail
    if known := [n for n, cells in rows.items() if sizes[n] >= least and is_header(cells)]:
        return max(known, key=sizes.__getitem__)
    used = Counter(j for cells in rows.values() for j, cell in enumerate(cells) if cell)
    needed = sorted(j for j, count in used.items() if count > 1)[1:]
    for number, cells in rows.items():
        named = sum(j < len(cells) and cells[j] != "" for j in needed)
        enough = named == len(needed) or named > max(2, 0.7 * len(needed))
        is_title = number in titles and grid.attrs.get("separator") == " "
        if not is_title and (enough or set(cells) - {""} <= _below(rows, number)):
            return number
    return min(rows)


def _titles(grid: pd.DataFrame) -> list[int]:
    """The first rows, while they are comments, or words of their own in a line of odd shape."""
    if not (rows := head(grid)):
        raise WaumError("it is empty")
    titles: list[int] = []
    usual = [len(cells) for cells in list(rows.values())[1:][-2:]]
    for number, cells in list(rows.items())[:-1]:
        words = {cell for cell in cells if cell and not is_number(cell)}
        stands_out = len(cells) not in usual or (" " in cells[0] and set(cells[1:]) == {""})
        is_odd = stands_out and words and words.isdisjoint(_below(rows, number))
        if not (is_odd or (cells[0] == "#" and grid.attrs.get("separator") == " ")):
            break
        titles.append(number)
    return titles


def _below(rows: dict[int, list[str]], number: int) -> set[str]:
    return {cell for later, cells in rows.items() if later > number for cell in cells}


def _row_of_totals(table: pd.DataFrame) -> list[int]:
    """The last row, if it is the word "Total", found nowhere above it, and then only numbers."""
    for number, cells in list(head(table.iloc[:-20:-1]).items())[:1]:
        word, *rest = filter(None, cells)
        if key(word) in ("total", "totals", "grandtotal") and all(map(is_number, rest)):
            return [number] if (table.iloc[:, cells.index(word)] == word).sum() == 1 else []
    return []


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def from_records(records: list[Any]) -> pd.DataFrame:
    """A list of flat JSON objects, as a table with a row for each."""
    if not all(isinstance(record, dict) for record in records):
        raise WaumError("a JSON list must hold objects: a task of Label Studio, or a vote, each")
    names = dict.fromkeys(name for record in records for name in record)
    limits.check_shape(len(records), len(names))
    columns = {as_cell(name): [as_cell(record.get(name)) for record in records] for name in names}
    return pd.DataFrame(columns, range(1, len(records) + 1), dtype=TEXT)


def pandas_records(content: Any, is_header: IsHeader) -> list[Any] | None:
    """The rows of a table that pandas wrote as one JSON object, or None for any other JSON."""
    if not isinstance(content, dict):
        return None
    parts, rows = list(content.values()), content.get("data")
    if isinstance(rows, list) and "schema" in content:
        return rows
    try:
        if isinstance(rows, list) and "columns" in content:
            return [dict(zip(content["columns"], row, strict=True)) for row in rows]
        if len(parts) <= 200 and is_header(list(content)):
            if not all(isinstance(part, dict | list) for part in parts):
                return [content]  # JSON Lines with one line
            return pd.DataFrame(dict(content), dtype=object).to_dict("records")
    except (TypeError, ValueError):
        return [content]
    return parts if parts and isinstance(parts[0], dict) and is_header(list(parts[0])) else None


def column_name(table: pd.DataFrame, wanted: str) -> str:
    """The column's name as the file spells it."""
    if (name := find(wanted, table)) is None:
        numbered = f". Columns have numbers, from 1, only with {NO_HEADER}"
        raise WaumError(
            f"the column {quoted(wanted)} is missing; the columns are {listing(table, 40)}"
            + (numbered if wanted.isdigit() and "1" not in table else "")
        )
    if any(other.startswith(f"{name} {REPEATED_NAME}") for other in table):
        raise WaumError(f"the column {quoted(name)} appears twice")
    return name


def column(table: pd.DataFrame, wanted: str) -> pd.Series:
    return table[column_name(table, wanted)]


def has(header: Any, *names: str) -> bool:
    return set(map(key, names)) <= set(map(key, header))


def prefixed(header: Any, prefix: str) -> dict[str, str]:
    """The columns that start with `prefix`, under the rest of their names."""
    return {name[len(prefix) :]: name for name in header if name.casefold().startswith(prefix)}


def among(table: pd.DataFrame, name: str, *words: str) -> np.ndarray:
    """The rows in which this column, if there is one, is one of these lower-case words."""
    if not has(table, name):
        return np.zeros(len(table), bool)
    return column(table, name).str.lower().str.rstrip(".").isin(words).to_numpy(bool)


def is_used(cells: pd.Series) -> bool:
    return bool((cells != "").any())


def filled_rows(table: pd.DataFrame) -> np.ndarray:
    return (table != "").to_numpy(bool).any(axis=1)


def n_distinct(table: pd.DataFrame, *names: str) -> int:
    """How many different rows these columns have."""
    return int((~table.duplicated(list(set(names)))).sum())


def decides(table: pd.DataFrame, name: str, *others: str) -> bool:
    """Whether rows that agree in the column `name` always agree in the others."""
    return n_distinct(table, name, *others) == n_distinct(table, name)
