"""From JSON to a table, and from the JSON in a table's cells to further columns."""

import json
import re
from typing import Any, TypeAlias

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.cells import STRING, Cells, Table, as_cell, as_list, holds_json, parsed
from waum.tool.read.containers import Empty, decoding, limit_shape
from waum.tool.read.names import is_header

Record: TypeAlias = dict[str, Any]

NOT_SPACE = re.compile(r"\S")


def read_json(text: str) -> list[Any]:
    """Each value in the text: one, or several in a row as in JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_with_every_key, strict=False)
    values = []
    end = 0
    with decoding("JSON"):
        while start := NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    return values


def _with_every_key(pairs: list[tuple[str, Any]]) -> Record:
    """A worker who votes twice repeats a key. It is kept apart by a space, which is padding."""
    record: Record = {}
    for name, value in pairs:
        while name in record:
            name += " "
        record[name] = value
    return record


def records_in(values: list[Any]) -> list[Record]:
    """The rows in a file's JSON values."""
    rows: Any = values[0] if len(values) == 1 else values
    if isinstance(rows, dict):
        with decoding("JSON"):
            rows = _rows_of_object(rows)
    if rows == []:
        raise Empty("it is empty")
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise WaumError('its JSON must be a list of objects, or {"task": {"worker": label}}')
    return rows


def _rows_of_object(top: Record) -> list[Any]:
    """The rows of a file that is one JSON object."""
    if isinstance(top.get("data"), list):  # as in pandas' layouts "split" and "table"
        frame = pd.DataFrame(top["data"], top.get("index"), top.get("columns"), object)
        return with_index(frame).to_dict("records")
    if not all(isinstance(part, dict | list) for part in top.values()):
        return [top]
    if is_header(top):  # {"task": [...], "label": [...]}
        return pd.DataFrame(top, dtype=object).to_dict("records")
    rows = []
    for name, entries in top.items():  # {"a.jpg": a record, a list of records or a list of labels}
        for entry in as_list(entries):
            fields = entry if isinstance(entry, dict) else {"label": entry}
            rows.append({"key": name} | fields)
    return rows


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """With pandas' index as the first columns, unless it is nameless and counts from 0."""
    names = frame.index.names
    if names == [None] and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame
    is_there = all(name in frame for name in names)
    return frame.reset_index(drop=is_there, names=[name or "" for name in names])


def table_of(records: list[Record]) -> Table:
    limit_shape(len(records), len({name for record in records for name in record}))
    rows = [{as_cell(name): as_cell(value) for name, value in row.items()} for row in records]
    table = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    return table.fillna("").astype(STRING)


def with_nested_fields(table: Table) -> Table:
    """With a column for each field of the objects in its cells, named by its path: `a.b`."""
    for name in list(table):
        if holds_json(table[name], "{", "[{"):
            fields = nested_fields(table[name], name)
            if fields.shape[1] < 200:  # or else the keys are ids, and no names of fields
                table = table.join(fields.drop(columns=table.columns, errors="ignore"))
    return table


def nested_fields(cells: Cells, path: str = "") -> Table:
    """The fields of the objects in these cells, each named by `path` and its own path."""
    table = table_of([_fields(parsed(cell), path) for cell in cells.tolist()])
    return table.set_axis(cells.index).drop(columns=path, errors="ignore")


def _fields(value: Any, path: str) -> Record:
    """{"a": {"b": 1}} gives {"a.b": 1}, and {"a": [{"b": 1}, {"b": 2}]} gives {"a.b": [1, 2]}."""
    if isinstance(value, dict):
        fields: Record = {}
        for name, part in value.items():
            fields |= _fields(part, f"{path}.{name}".lstrip("."))
        return fields
    if isinstance(value, list) and any(isinstance(part, dict) for part in value):
        entries = [_fields(part, path) for part in value]
        names = dict.fromkeys(name for entry in entries for name in entry)
        return {name: [entry.get(name) for entry in entries] for name in names}
    return {path: value}
