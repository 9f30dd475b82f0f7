"""The tasks' features and texts, lined up with the votes: by id where the file has ids."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.ids import natural_order
from waum.tool.read import tables, words
from waum.tool.read.answers import whole
from waum.tool.read.containers import damaged, decode, limit, reading, unpacked
from waum.tool.read.pictures import match
from waum.tool.read.tables import NUMBER, as_table, as_text, filled, is_number, load_one
from waum.tool.read.words import advice, ask, called, key, listing, quoted, warn
from waum.votes import Votes, require_order

ORDERS = {  # what `id_column` may say of rows that have no ids
    "from-0": "task n in row n, counted from 0",
    "from-1": "task 1 in the first row",
    "natural": "rows in the order img1, img2, img10",
    "none": "rows in the order of the sorted ids, where img10 is before img2",
}
NOT_A_FEATURE = "|".join([words.TRUTH, "labels?|class|category|target|id", *words.TASK])
ENDS_IN_ID = r"(?i:[_ .-]id)$|[a-z]I[Dd]$"


def read_features(
    path: str | os.PathLike[str],
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> NDArray[np.float32]:
    """A row of numbers for each of `votes.task_ids`, from a table or a .npy array."""
    require_order("read_features(path, votes)", Votes, votes, path)
    path = Path(path)
    with reading(path), np.errstate(over="ignore", invalid="ignore"):
        if path.suffix.lower() == ".npy":
            with damaged("array, if it holds numbers and no pickled objects,"):
                array = np.load(path, mmap_mode="r", allow_pickle=False)  # nothing is read yet
                limit(array[:1].size * votes.n_tasks, "cells")
                x = np.array(array[_by_position(votes, len(array), id_column)], np.float32)
        else:
            x = _from_table(load_one(path, encoding), votes, id_column)
        x = x.reshape(votes.n_tasks, -1)
        for task, j in np.argwhere(~np.isfinite(x))[:1]:
            place = f"feature {j + 1} of the task {quoted(votes.task_ids[task])}"
            raise WaumError(f"{place} is blank, NaN, infinite or too large")
        if len(x) > 1 and (x == x[0]).all():
            raise WaumError("every task has the same features, so nothing can be learnt from them")
    return x


def _from_table(table: Any, votes: Votes, id_column: str | None) -> NDArray[np.float32]:
    if tables.is_grid(table):  # a first row of numbers has no names, unless they are 0, 1, 2…
        first = [cell for row in filled(table.head(60)).head(1).to_numpy() for cell in row]
        numbers = list(map(str, range(len(first))))
        is_range = first == numbers or (first[1:] == numbers[:-1] and not is_number(first[0]))
        is_data = all(map(is_number, first[1:] or first)) and not is_range
        table = filled(as_table(table, Counter(), header=not is_data))
    elif isinstance(table, list):  # Parquet's numbers need not go through text
        table = as_table(table, Counter())
    ids = _id_column(table, votes, id_column)
    table = table.iloc[_rows(table, ids, votes, id_column, "features")]
    blocks = {n: _numbers(table[n], n) for n in table if n != ids and not words.is_index(n)}
    for name, x in blocks.items():
        if x is not None and x.shape[1] == 1 and not (x % 1).any():
            is_label = name == "y" and len(np.unique(x)) <= votes.n_classes  # or else a coordinate
            if is_label or re.fullmatch(NOT_A_FEATURE, key(name)) or re.search(ENDS_IN_ID, name):
                blocks[name] = None
    if not (kept := [x for x in blocks.values() if x is not None]):
        raise WaumError(f"none of its columns holds features: {listing(table)}")
    if aside := [name for name, x in blocks.items() if x is None]:
        warn(f"left out of the features, as text, ids or labels: {listing(aside)}")
    return np.concatenate(kept, axis=1, dtype=np.float32)


def _numbers(cells: pd.Series, name: str) -> NDArray[np.float32] | None:
    """A column of numbers or of vectors, with a row per task; None if it is text."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float32, na_value=np.nan)[:, None]
    if isinstance(first := tables.parsed(as_text(cells.head(1)).iloc[0]), list):
        with damaged(f"column of vectors, {quoted(name)},"):
            if not first or isinstance(first[0], str | dict):
                return None
            vectors = [tables.parsed(v) if isinstance(v, str) else v for v in cells.tolist()]
            return np.array(vectors, np.float32).reshape(len(cells), -1)
    text = as_text(cells)
    if not text.str.fullmatch(NUMBER).all():
        text = text.str.lower().replace({"true": "1", "false": "0"}).str.replace("−", "-")
        if not text[text.str.contains(",")].str.fullmatch(r"-?[1-9]\d?\d?,\d{3}").all():
            text = text.str.replace(",", ".")  # a decimal comma, where it can be nothing else
        numeric = text.str.fullmatch(r"\(?[-+]?[\d\s.,']+[-)]?") | text.str.fullmatch(NUMBER)
        if numeric.sum() <= (~numeric & (text != "")).sum():
            return None
        for row in text.index[~text.str.fullmatch(NUMBER)][:1]:
            raise WaumError(f"row {row}: {quoted(name)} is {cells[row]!r}, not a plain number")
    return text.str.lstrip("+").astype("float64[pyarrow]").to_numpy(np.float32)[:, None]


def read_texts(
    path: str | os.PathLike[str],
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> list[str]:
    """A text for each of `votes.task_ids`. A table may repeat a task, as that of the votes does."""
    with reading(path := Path(path)):
        if path.suffix.lower() == ".txt" and id_column in (None, *ORDERS):
            lines = re.split("\r\n?|\n", decode(unpacked(path)[path], encoding).rstrip())
            return [lines[row] for row in _by_position(votes, len(lines), id_column)]
        table = filled(as_table(load_one(path, encoding, ",;\t"), Counter()))
        ids = _id_column(table, votes, id_column)
        others = [n for n in table if n != ids and key(n) not in words.WORKER + words.ANY_LABEL]
        texts = called(table, words.TEXT + [f"input{name}" for name in words.TEXT])[:1] or others
        if len(texts) != 1:
            raise WaumError(f"the column of texts must be named text; it has {listing(table)}")
        table = table if ids is None else table.drop_duplicates([ids, *texts])
        return table[texts[0]].iloc[_rows(table, ids, votes, id_column, "text")].tolist()


def _id_column(table: pd.DataFrame, votes: Votes, wanted: str | None) -> str | None:
    """The column with the most task ids, among those that are named like ids or hold no number."""
    if wanted is not None:
        return None if wanted in ORDERS else tables.column(table, wanted).name
    tasks, found, doubtful = set(map(str, votes.task_ids)), {}, []
    are_numbers = all(map(is_number, tasks))
    for name in dict.fromkeys([*called(table, words.IDS), *table]):
        top = {*map(whole, as_text(table[name].head(20)))} - tasks
        if any(cell[:1] == "[" or (is_number(cell) and not cell.isdigit()) for cell in top):
            continue
        n_found = len(tasks & {*map(whole, as_text(table[name]))})
        is_named = key(name) in words.IDS or re.search(ENDS_IN_ID, name)
        if key(name) in [*words.TASK, "id", "path", "url"] or (n_found and is_named):
            found[name] = n_found
        elif n_found and (words.is_index(name) or not are_numbers):
            found[name] = n_found - words.is_index(name)
        elif n_found == len(tasks) and table[name].is_unique:
            doubtful.append(name)
    best = max(found, key=found.__getitem__, default=None)
    for name in doubtful if best is None or words.is_index(best) else []:
        no_ids = advice("a feature, and rows in the tasks' order", feature_id="none")
        raise ask(f"{quoted(name)} may hold the task ids", advice("ids", feature_id=name), no_ids)
    return best


def _rows(table: pd.DataFrame, ids: str | None, votes: Votes, order: str | None, what: str) -> Any:
    if ids is None:
        return _by_position(votes, len(table), order)
    cells = as_text(table[ids]).tolist()
    cells = list(map(whole, cells)) if votes.task_ids.dtype.kind in "iu" else cells
    return match(votes.task_ids.tolist(), cells, what)[0]


def _by_position(votes: Votes, n_rows: int, order: str | None) -> NDArray[np.intp]:
    """Without ids, task n takes row n. Any other order is the user's to name."""
    ids, ways = votes.task_ids, {}
    if ids.dtype.kind in "iu":
        ways = {f"from-{n}": ids - n for n in (0, 1) if n <= ids.min() <= ids.max() < n_rows + n}
    if ways and order in (None, "none") and (ids.min() == 0 or len(ids) == n_rows):
        return ways.popitem()[1]
    if len(ids) == n_rows:
        ways |= {"natural": np.argsort(natural_order(ids)), "none": np.arange(n_rows)}
    if order in ways:
        return ways[order]
    doubt = f"it has {n_rows:,} rows and no ids, for {len(ids):,} tasks: {listing(ids, 3)}"
    readings = [advice(ORDERS[way], feature_id=way) for way in ways]
    raise ask(doubt, *readings, "A table with a column of task ids is matched in any order")
