"""The tasks' features and texts, lined up with the votes: by id where the file has ids."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.ids import natural_order
from waum.tool.read.cells import as_cells, is_number, parsed, whole, without_blank_rows
from waum.tool.read.containers import File, decoding, limit, reading, unpacked
from waum.tool.read.matching import match
from waum.tool.read.messages import listing, quoted, warn
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    INDEX,
    TASK,
    TEXT,
    TRUTH,
    WORKER,
    called,
    column,
    is_like,
    unlike,
)
from waum.tool.read.numerals import as_numbers, has_decimal_commas
from waum.tool.read.tables import as_table, load_one, read_table
from waum.tool.read.text import Grid, decode
from waum.votes import Votes, require_order

ORDERS = {  # what `id_column` may say of rows that have no ids
    "from-0": "task n in row n, counted from 0",
    "from-1": "task 1 in the first row",
    "natural": "rows in the order img1, img2, img10",
    "none": "rows in the order of the sorted ids, where img10 is before img2",
}
ENDS_IN_ID = re.compile(r"(?i:[_ .-]id)$|[a-z]I[Dd]$")  # as user_id and userID, but not humid


def read_features(
    path: File,
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> NDArray[np.float32]:
    """A row of numbers for each of `votes.task_ids`, from a table or a .npy array."""
    require_order("read_features(path, votes)", Votes, votes, path)
    path = Path(path)
    with reading(path), np.errstate(over="ignore", invalid="ignore"):
        if path.suffix.lower() == ".npy":
            with decoding("array, if it holds numbers and no pickled objects,"):
                array = np.load(path, mmap_mode="r", allow_pickle=False)  # nothing is read yet
                limit(array[:1].size * votes.n_tasks, "cells")
                x = np.array(array[_by_position(votes, len(array), id_column)], np.float32)
        else:
            x = _from_table(_table(load_one(path, encoding)), votes, id_column)
        x = x.reshape(votes.n_tasks, -1)
        if not np.isfinite(x).all():
            task, feature = np.argwhere(~np.isfinite(x))[0]
            place = f"feature {feature + 1} of the task {quoted(votes.task_ids[task])}"
            raise WaumError(f"{place} is blank, NaN, infinite or too large")
    return x


def _table(content: Any) -> pd.DataFrame:
    """What a file holds, as a table. A first row of numbers is no header, unless it is pandas'
    0, 1, 2 and so on."""
    if isinstance(content, pd.DataFrame):  # Parquet's numbers need not go through text
        return content
    heads: list[str] = []  # the first row that is not blank
    if isinstance(content, Grid):
        top = content.cells.head(60).to_numpy().tolist()
        heads = next(filter(any, top), [])
    if len(heads) > 1 and not is_number(heads[0]):  # an id, or the name of the column of ids
        del heads[0]
    is_numbered = heads == list(map(str, range(len(heads))))
    has_header = is_numbered or not all(map(is_number, heads))
    return without_blank_rows(as_table(content, has_header))


def _from_table(table: pd.DataFrame, votes: Votes, id_column: str | None) -> Any:
    """Each task's row of the columns that hold numbers, other than ids and labels."""
    ids = _id_column(table, votes, id_column)
    table = _in_order(table, ids, votes, id_column)
    has_commas = has_decimal_commas(table)
    features = []
    aside = []
    for name in unlike(table.columns.drop(ids, errors="ignore"), INDEX):
        x = _numbers(table[name], has_commas)
        if x is None or _is_id_or_label(name, x, votes):
            aside.append(name)
        else:
            features.append(x)
    if not features:
        raise WaumError(f"none of its columns holds features: {listing(table)}")
    if aside:
        warn(f"left out of the features, as text, ids or labels: {listing(aside)}")
    return np.column_stack(features)


def _numbers(cells: pd.Series, has_commas: bool) -> Any:
    """A column of numbers or of vectors, with a row for each task; or None if it holds text."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float32, na_value=np.nan)
    first = parsed(as_cells(cells.head(1)).iloc[0])
    if not isinstance(first, list):
        return as_numbers(as_cells(cells), has_commas)
    if not first or isinstance(first[0], str | dict):
        return None
    with decoding(f"column of vectors, {quoted(cells.name)},"):
        vectors = [parsed(cell) if isinstance(cell, str) else cell for cell in cells.tolist()]
        return np.array(vectors, np.float32).reshape(len(cells), -1)


def _is_id_or_label(name: str, x: Any, votes: Votes) -> bool:
    """A column of whole numbers that is named like an id or a label."""
    if x.ndim > 1 or (x % 1).any():
        return False
    if name == "y":  # it may also be a coordinate
        return len(np.unique(x)) <= votes.n_classes
    is_named = is_like(name, *TASK, TRUTH, "id|labels?|class|category|target")
    return is_named or bool(ENDS_IN_ID.search(name))


def read_texts(
    path: File,
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> list[str]:
    """A text for each of `votes.task_ids`. A table may repeat a task, as that of the votes does."""
    path = Path(path)
    with reading(path):
        if path.suffix.lower() == ".txt" and id_column in (None, *ORDERS):
            lines = re.split("\r\n?|\n", decode(unpacked(path)[path], encoding).rstrip())
            return [lines[row] for row in _by_position(votes, len(lines), id_column)]
        table = read_table(path, encoding, separators=",;\t")  # a space parts no cells of text
        ids = _id_column(table, votes, id_column)
        named = called(table, TEXT + [f"input{name}" for name in TEXT])
        texts = named[:1] or unlike(table.columns.drop(ids, errors="ignore"), *WORKER, *ANY_LABEL)
        if len(texts) != 1:
            raise WaumError(f"the column of texts must be named text; it has {listing(table)}")
        if ids is not None:
            table = table.drop_duplicates([ids, *texts])
        return _in_order(table, ids, votes, id_column)[texts[0]].tolist()


def _id_column(table: pd.DataFrame, votes: Votes, wanted: str | None) -> str | None:
    """The column that holds the most task ids, or None if the rows have no ids.

    Where the ids are numbers, a feature such as a rank may happen to hold them too. So the column
    must then be named like ids. If only one with another name holds them all, we ask.
    """
    if wanted is not None:
        return None if wanted in ORDERS else column(table, wanted).name
    tasks = set(map(str, votes.task_ids))
    ids_are_text = not all(map(is_number, tasks))
    n_found = {}
    unnamed = []
    for name in dict.fromkeys([*called(table, ANY_TASK), *table]):
        if _holds_measures(table[name], tasks):
            continue
        n = len(tasks.intersection(map(whole, as_cells(table[name]))))
        may_be_ids = ids_are_text or is_like(name, *ANY_TASK, INDEX) or ENDS_IN_ID.search(name)
        if is_like(name, *TASK, "id|path|url") or (n and may_be_ids):
            n_found[name] = n - is_like(name, INDEX)  # so that row numbers lose a tie
        elif n == len(tasks) and table[name].is_unique:
            unnamed.append(name)
    best = max(n_found, key=n_found.__getitem__, default=None)
    if unnamed and is_like(best or "", INDEX):  # there is no other column, or only row numbers
        raise WaumError(
            f"{quoted(unnamed[0])} may hold the task ids. If so, name it with --feature-id (in "
            "Python, id_column=). If the rows are in the tasks' order, add --feature-id none"
        )
    return best


def _holds_measures(cells: pd.Series, tasks: set[str]) -> bool:
    """Whether it has vectors, fractions or negative numbers that are no task's id."""
    others = set(map(whole, as_cells(cells.head(20)))) - tasks
    return any(re.match(r"\[|-\d|\d*\.\d+([eE].*)?$", cell) for cell in others)


def _in_order(
    table: pd.DataFrame, ids: str | None, votes: Votes, order: str | None
) -> pd.DataFrame:
    """Each task's row: by the column `ids`, or without one by the `order` that the user named."""
    if ids is None:
        return table.iloc[_by_position(votes, len(table), order)]
    rows, _ = match(votes.task_ids.tolist(), as_cells(table[ids]), f"the ids in {quoted(ids)}")
    return table.iloc[rows]


def _by_position(votes: Votes, n_rows: int, order: str | None) -> Any:
    """Each task's row, where the rows have no ids. Task n takes row n, if that can only mean one
    thing. Any other order is the user's to name, as one of `ORDERS`."""
    ids = votes.task_ids
    rows_by = {}  # the rows of the tasks, under each order that is possible
    for start in (0, 1) if ids.dtype.kind in "iu" else ():
        if start <= ids.min() and ids.max() < start + n_rows:
            rows_by[f"from-{start}"] = ids - start
    is_plain = rows_by and (ids.min() == 0 or len(ids) == n_rows)  # then only one is possible
    if is_plain and order in (None, "none"):
        return rows_by.popitem()[1]
    if len(ids) == n_rows:
        rows_by |= {"natural": np.argsort(natural_order(ids)), "none": np.arange(n_rows)}
    if order in rows_by:
        return rows_by[order]
    advice = "".join(f"For {ORDERS[each]}, add --feature-id {each}. " for each in rows_by)
    raise WaumError(
        f"it has {n_rows:,} rows and no ids, for {len(ids):,} tasks: {listing(ids, 3)}. "
        f"{advice}A table with a column of task ids is matched in any order"
    )
