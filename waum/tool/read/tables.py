"""From what a file holds to a *table*: named columns of text, with "" for a blank cell."""

import ast
import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from waum.errors import WaumError
from waum.tool.read import words
from waum.tool.read.containers import PADDING, SEPARATORS, STRING, limit_shape, load, unpacked
from waum.tool.read.words import called, find, key, listing, quoted

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|nan"
POSITION = r" ?\(column \d+\)$"  # it follows a name that is blank or repeated


def load_one(path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> Any:
    if len(files := unpacked(path)) > 1:
        raise WaumError(f"a zip file must hold one table, not {listing(f.name for f in files)}")
    return load(*files.popitem(), encoding, None, separators)


def as_table(content: Any, notes: Counter[str], header: bool = True) -> pd.DataFrame:
    """`notes` counts the rows left out. Without a header, the columns are numbered from 1."""
    if isinstance(content, list):
        return _from_records(records(content))
    if not is_grid(content):
        return pd.DataFrame({name: as_text(cells) for name, cells in content.items()}, copy=False)
    if (top := filled(content.head(60))).empty:
        raise WaumError("it is empty")
    if header:
        return _below_header(content, top, notes)
    # A title is a phrase alone in the first row, and in no other cell.
    first, *rest = top.iloc[0]
    if re.search(" |^sep=", first) and rest and not any(rest) and top.eq(first).sum().sum() == 1:
        notes["titles left out"] += 1
        content = content.loc[top.index[:2][-1] :]
    return content.rename(columns=lambda j: str(j + 1))


def is_grid(content: Any) -> bool:
    return isinstance(content, pd.DataFrame) and not any(isinstance(j, str) for j in content)


def _is_header(names: Any) -> bool:
    return sum(bool(called(names, each)) for each in words.USUAL.values()) > 1


def _below_header(grid: pd.DataFrame, top: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
    """Titles and details take at most two cells of a wider table; names of groups leave gaps."""
    reach = (top.ne("").astype(int) * (top.columns + 1)).max(axis=1)
    wide = top[reach >= min(3, reach.quantile(0.75, interpolation="higher"))].head(5)
    known = wide.index[wide.apply(_is_header, axis=1)] if "" in wide.iloc[0].tolist() else []
    at = [*known, *wide.index][0]
    notes["rows above the header left out"] += top.index.get_loc(at)
    header, rows = grid.loc[at].tolist(), grid.loc[at + 1 :]
    size = dict(enumerate(grid.attrs.get("sizes", []), start=1)).get(at, len(header))
    for row in filled(rows.iloc[:, size:]).index[:1]:
        raise WaumError(f"row {row} has more cells than the header; a value may need quotes")
    columns: dict[str, pd.Series] = {}
    for j, name in enumerate(header):
        if name or is_used(rows[j]):
            is_new = name not in columns and (name or not columns)  # only row names go unnamed
            columns[name if is_new else f"{name} (column {j + 1})".strip()] = rows[j]
    table = pd.DataFrame(columns, copy=False)
    table.attrs = grid.attrs
    again = table[table.iloc[:, 0] == table.columns[0]]
    again = again.index[(again == list(table)).all(axis=1) & (not all(map(is_number, table)))]
    totals = []
    for number, row in filled(table.tail(20)).tail(1).iterrows():
        (name, word), *rest = row[row != ""].items()
        if re.fullmatch("(grand)?totals?", key(word)) and all(is_number(n) for _, n in rest):
            totals = [number] * int((table[name] == word).sum() == 1)
    notes.update({"repeated headers left out": len(again), "rows of totals left out": len(totals)})
    return table.drop([*again, *totals]) if len(again) or totals else table


def inner_keys(values: list[Any]) -> list[str]:
    """Those of JSON like {task: {worker: label}}, in which no key names a column; or else none."""
    top, usual = values[0], {*words.IDS, *words.TEXT, *words.WORKER, *words.ANY_LABEL}
    if len(values) > 1 or not isinstance(top, dict) or _is_header(top):
        return []
    keys = dict.fromkeys(
        k for each in top.values() for k in (each if type(each) is dict else usual)
    )
    return [] if any(key(name).removesuffix("s") in usual for name in keys) else list(keys)


def is_deep(top: dict[str, dict[str, Any]]) -> bool:
    return all(isinstance(value, dict) for entry in top.values() for value in entry.values())


def records(values: list[Any]) -> list[dict[str, Any]]:
    """The rows in a file's JSON. Where an object holds them, its keys are the column `key`."""
    top = values[0] if len(values) == 1 else values
    if isinstance(top, dict):
        with suppress(TypeError, ValueError):
            if isinstance(top.get("data"), list):  # the first three are pandas' own layouts
                top = pd.DataFrame(top["data"], None, top.get("columns"), object).to_dict("records")
            elif not all(isinstance(part, dict | list) for part in top.values()):
                top = [top]
            elif _is_header(top):
                top = pd.DataFrame(top, dtype=object).to_dict("records")
            else:
                pairs = [(name, row) for name, rows in top.items() for row in as_list(rows)]
                top = [{"key": n} | (r if isinstance(r, dict) else {"label": r}) for n, r in pairs]
    if not isinstance(top, list) or not all(isinstance(row, dict) for row in top):
        raise WaumError('its JSON must be a list of objects, or {"task": {"worker": label}}')
    return top


def _from_records(rows: list[dict[str, Any]]) -> pd.DataFrame:
    limit_shape(len(rows), len({name for row in rows for name in row}))
    cells = [{as_cell(name): as_cell(value) for name, value in row.items()} for row in rows]
    return pd.DataFrame(cells, range(1, len(rows) + 1), dtype=object).fillna("").astype(STRING)


def holds(cells: pd.Series, *starts: str) -> bool:
    """Whether the column has JSON that starts in one of these ways."""
    top = cells.head(1000)
    return any(parsed(cell) for cell in top[top.str.startswith(starts)].head(3).tolist())


def with_nested(table: pd.DataFrame) -> pd.DataFrame:
    """With a column for each nested field, unless they are so many that they must be ids."""
    inner = [nested(table[name], name) for name in table if holds(table[name], "{", "[{")]
    if inner := [fields for fields in inner if fields.shape[1] < 200]:
        table = pd.concat([table, *inner], axis=1)
    return table.loc[:, ~table.columns.duplicated()] if inner else table


def with_joined(table: pd.DataFrame, names: list[str], name: str) -> pd.DataFrame:
    """With one column in place of several that make an id together: `topic/document`."""
    parts = table[[column(table, each).name for each in names]]
    ids = parts.iloc[:, 0].str.cat(parts.iloc[:, 1:], "/").where(parts.ne("").any(axis=1), "")
    return table.drop(columns=list(parts)).assign(**{name: ids})


def nested(cells: pd.Series, prefix: str = "") -> pd.DataFrame:
    """A column for each field of the objects in these cells, named by its path: `a.b`."""
    fields = [_fields(parsed(cell), prefix) for cell in cells.tolist()]
    return _from_records(fields).set_axis(cells.index).drop(columns=prefix, errors="ignore")


def _fields(value: Any, path: str) -> dict[str, Any]:
    """In a list of objects, each field gives a list."""
    if isinstance(value, dict):
        inner = [_fields(part, f"{path}.{name}".lstrip(".")) for name, part in value.items()]
        return {name: part for fields in inner for name, part in fields.items()}
    if isinstance(value, list) and any(isinstance(part, dict) for part in value):
        inner = [_fields(part, path) for part in value]
        return {name: [fields.get(name) for fields in inner] for each in inner for name in each}
    return {path: value}


def parsed(cell: str) -> Any:
    """The list or object in a cell, as JSON or as Python prints it; or else None."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, strict=False)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))  # NumPy prints no commas
    return None


def as_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    text = "" if value is None or value != value else str(value)
    return text.strip(PADDING).encode(errors="replace").decode()


def as_text(cells: pd.Series) -> pd.Series:
    """A column of any of Parquet's types."""
    values = pa.array(cells)
    if not re.match("u?int|(large_)?string|dictionary<values=string", str(values.type)):
        values = pa.array(map(as_cell, values.to_pylist()), pa.string())
    text = pd.Series(values.cast(pa.large_string()), cells.index, STRING)
    return text.fillna("").str.strip(PADDING)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def column(table: pd.DataFrame, wanted: str) -> pd.Series:
    if (name := find(wanted, table)) is None:
        doubt = f"the column {quoted(wanted)} is missing; the columns are {listing(table, 40)}"
        raise WaumError(doubt + ". They have numbers only with --no-header" * wanted.isdigit())
    if any(other.startswith(f"{name} (column ") for other in table):
        raise WaumError(f"the column {quoted(name)} appears twice")
    return table[name]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def is_used(cells: pd.Series) -> bool:
    return bool((cells != "").any())


def filled(table: pd.DataFrame) -> pd.DataFrame:
    """Without its blank rows."""
    is_filled = np.any((table != "").to_numpy(bool), axis=1)
    return table if is_filled.all() else table[is_filled]


def decides(table: pd.DataFrame, name: str, *others: str) -> bool:
    """Whether rows that agree in the column `name` always agree in the others."""
    return bool(table.duplicated(list({name, *others})).sum() == table[name].duplicated().sum())
