"""A user's features, from a .npy array or a table, lined up with the tasks of their votes."""

import json
import logging
import math
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.errors import WaumError, WaumWarning
from waum.formats import limits, names
from waum.formats.load import load, records_table
from waum.formats.matching import match
from waum.formats.names import called, flag, key, listing, quoted
from waum.formats.source import damaged, file_size, reading
from waum.formats.table import NUMBER, Table, Text, filled, is_number, mask
from waum.votes import Votes

Features = NDArray[np.float32]

IDS = names.TASK + ["id"] + names.VAGUE_TASK
ANSWERS = names.LABEL + ["class", "labels", "category", "target"]
SAVETXT = re.compile(r"[0-9]+\.[0-9]+(e\+[01][0-9])?")
DATE = r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}( [0-9:.+-]+)?$"

log = logging.getLogger("waum")


def read_features(
    path: str | os.PathLike[str],
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> Features:
    """One row of numbers for each of `votes.task_ids`: by id where the file has ids."""
    path = Path(path)
    with reading(path):
        file_size(path)
        with path.open("rb") as stream:
            is_array = stream.read(6) == b"\x93NUMPY"
        if path.suffix.lower() == ".npz":
            raise WaumError("it is an archive of arrays; save the features alone, with numpy.save")
        if is_array and id_column is not None:
            raise WaumError("an array has no id column")
        x = _array(path, votes) if is_array else _table(path, votes, id_column, encoding)
        if not np.isfinite(x).all():
            task, column = np.argwhere(~np.isfinite(x))[0]
            raise WaumError(
                f"feature {column + 1} of the task {quoted(votes.task_ids[task])} is blank, NaN, "
                "infinite or too large"
            )
        if len(x) > 1 and (x == x[0]).all():
            raise WaumError("every task has the same features, so nothing can be learnt from them")
    return x


def _array(path: Path, votes: Votes) -> Features:
    with damaged("array"):
        with path.open("rb") as stream:
            if b"|O" in stream.read(4096).partition(b"\n")[0]:
                raise WaumError("it holds pickled objects, which are never loaded; save numbers")
        array = np.load(path, mmap_mode="r", allow_pickle=False)  # nothing is read yet
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise WaumError(f"it must hold a row of numbers per task, not {array.dtype} {array.shape}")
    limits.check(votes.n_tasks * math.prod(array.shape[1:]), limits.MAX_CELLS, "numbers")
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array(array[_by_position(len(array), votes)], np.float32).reshape(
            votes.n_tasks, -1
        )


def _by_position(n_rows: int, votes: Votes) -> NDArray[np.intp]:
    """Without ids, a task's row is its number; or else its rank among the sorted ids."""
    ids = votes.task_ids
    numbered = ids.dtype.kind in "iu" and ids.min() >= 0
    if numbered and ids.max() < n_rows:
        how = f"features have no ids, so task n takes row n (from 0) of the {n_rows:,}"
        if ids.min() == 1:
            message = f"the {how}; if task 1 is the first row, give a table with an id column"
            warnings.warn(message, WaumWarning, stacklevel=2)
        else:
            log.info(f"The {how}.")
        return ids
    if n_rows == len(ids):
        warnings.warn(
            f"the features have no ids, so their rows must follow the sorted task ids: "
            f"{listing(ids, 4)}; if they do not, give a table with an id column",
            WaumWarning,
            stacklevel=2,
        )
        return np.arange(n_rows)
    beyond = ids[ids >= n_rows] if numbered and ids.min() == 0 else ids[n_rows:]
    lacking = f", so there are none for the task {listing(beyond, 5)}" if len(beyond) else ""
    raise WaumError(
        f"it has {n_rows:,} rows and no ids, but the votes have {len(ids):,} tasks{lacking}; "
        "give one row per task, or a table with a task id column"
    )


def _table(path: Path, votes: Votes, id_column: str | None, encoding: str | None) -> Features:
    ids = [key(id_column)] if id_column else IDS

    def is_header(row: list[str]) -> bool:
        row = [cell for cell in row if cell.strip()]
        return len(row) > 1 and bool(called(row, ids))

    table = load(path, is_header, encoding)
    if isinstance(table, dict):
        raise WaumError("features must be a .npy array, or a table with a row per task")
    table = table if isinstance(table, Table) else records_table(table)
    if table.separator and _is_data(table.names, votes):
        table = table.headless()
    if not len(table):
        raise WaumError(f"it holds no features, only the row {listing(table.names)}")
    at = _id_column(table, votes, id_column)
    if at is None:
        rows = _by_position(len(table), votes)
    else:
        found, rule = match(votes.task_ids.tolist(), _ids(table, at), "features")
        rows = np.array(found)
        unused = (
            f"; {len(table) - len(rows):,} rows have no votes" if len(table) > len(rows) else ""
        )
        log.info(
            f"Features are matched by {rule}, in the column {quoted(table.names[at])}{unused}."
        )

    blocks, aside = [], []
    for j, name in enumerate(table.names):
        if j == at or (j == 0 and names.is_index(name)) or key(name) == "indexlevel0":
            continue
        barred = names.is_truth(name) or key(name) in ANSWERS or key(name) in IDS
        block = None if barred else _numbers(table, j, rows)
        if block is None or _is_no_feature(name, block, votes):
            aside.append(name)
        else:
            blocks.append(block)
    if not blocks:
        raise WaumError(f"none of its columns holds features: {listing(table.names)}")
    if aside:
        log.info(f"Left out of the features, as text, ids or labels: {listing(aside)}.")
    with np.errstate(over="ignore"):
        return np.concatenate(blocks, axis=1, dtype=np.float32)


def _is_data(first: list[str], votes: Votes) -> bool:
    """Whether the first row is a task's features, and not names or the numbers 0, 1, 2…"""
    if not all(map(is_number, first[1:])):
        return False
    if not is_number(first[0]):
        return first[0] in set(map(str, votes.task_ids)) or any("." in cell for cell in first[1:])
    return first != [str(j) for j in range(len(first))]


def _id_column(table: Table, votes: Votes, wanted: str | None) -> int | None:
    """The column that holds the most task ids. One with an id's name wins a tie, and a column
    that only counts the rows loses it."""
    if wanted is not None:
        return table.names.index(table.name(wanted))
    named = [table.names.index(name) for name in called(table.names, IDS)]
    tasks = set(map(str, votes.task_ids))
    overlap = {}
    for j in dict.fromkeys([*named, *range(len(table.names))]):
        if pa.types.is_nested(table.columns[j].type) or not (j in named or _may_be_ids(table, j)):
            continue
        ids = _ids(table, j)
        cells = set(ids)
        at_edge = j in (0, len(table.names) - 1)
        is_text = not any(map(is_number, cells)) and (at_edge or not cells.isdisjoint(tasks))
        leads = j == 0 and all(map(str.isdigit, table.text(j).to_pylist()))
        like_ids = is_text or leads or tasks <= cells
        if j in named or (len(cells) == len(table) and like_ids):
            counts = j not in named and ids == list(map(str, range(len(ids))))
            overlap[j] = max(len(cells & tasks) - counts / 2, 0)
    if not overlap:
        return None
    best = max(overlap, key=overlap.__getitem__)
    if not overlap[best] and best not in named and table.text(best)[0].as_py().isdigit():
        if not names.is_index(table.names[best]):
            raise WaumError(
                f"its first column, {quoted(table.names[best])}, looks like ids but holds no "
                f"task's id; name the right one with {flag('feature_id')}"
            )
        return None
    return best


def _may_be_ids(table: Table, j: int) -> bool:
    """A quick look at the first rows, since a table may have thousands of columns."""
    head = table.columns[j][:100].to_pylist()
    fractions = any(is_number(str(cell)) and float(str(cell)) % 1 for cell in head[:5])
    return len(set(head)) == len(head) and not fractions


def _ids(table: Table, j: int) -> list[str]:
    """A column as text, in which `numpy.savetxt`'s 1.000e+00 is 1."""
    cells = table.text(j).to_pylist()
    if all(SAVETXT.fullmatch(cell) and float(cell) % 1 == 0 for cell in cells):
        return [str(int(float(cell))) for cell in cells]
    return cells


def _is_no_feature(name: str, block: NDArray[np.floating], votes: Votes) -> bool:
    """Whether a column of numbers holds ids or labels. `y` may be a label or a coordinate."""
    if key(name) == "y":
        return len(np.unique(block)) <= votes.n_classes and not (block % 1).any()
    return bool(re.search(r"(?i)[_ .-]id$", name))


def _numbers(table: Table, j: int, rows: NDArray[np.intp]) -> NDArray[np.floating] | None:
    """These rows of a column, or of a column of vectors; None if it is not numbers at all."""
    column, name = table.columns[j].take(rows), quoted(table.names[j])
    kind = column.type
    if pa.types.is_nested(kind) and "string" in str(kind):
        return None
    if pa.types.is_string(kind) and pc.all(pc.starts_with(column, "[")).as_py():
        with suppress(ValueError, RecursionError, OverflowError, pa.ArrowException):
            vectors = [json.loads(cell) for cell in column.to_pylist()]
            column = pa.chunked_array([vectors], pa.list_(pa.float64()))
            kind = column.type
    if pa.types.is_nested(kind):
        with damaged(f"column, {name},"):
            if column.null_count or len(pc.unique(pc.list_value_length(column))) > 1:
                raise WaumError(f"the vectors in the column {name} differ in length")
            flat = pc.list_flatten(column).cast(pa.float32(), safe=False)
            return flat.to_numpy().reshape(len(rows), -1)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float32(), safe=False).to_numpy()[:, None]
    text = _plain(table.text(j).take(rows))
    if not (good := mask(pc.match_substring_regex(text, NUMBER))).all():
        looks_numeric = pc.match_substring_regex(text, r"^[\s\[(+-]*[0-9][0-9\s.,'eE+\-\])]*$")
        looks_numeric = mask(looks_numeric) & ~mask(pc.match_substring_regex(text, DATE))
        numeric, words = good | looks_numeric, filled(text) & ~good & ~looks_numeric
        if not numeric.any() or words.sum() > numeric.sum():
            return None
        bad = int(rows[~good].min())
        cell = table.text(j)[bad].as_py()
        raise WaumError(
            f"row {table.rows[bad]}: the column {name} "
            + (f"holds {quoted(cell)}, not a plain number such as -1234.5" if cell else "is blank")
        )
    return pc.utf8_ltrim(text, "+").cast(pa.float64()).to_numpy()[:, None]


def _plain(text: Text) -> Text:
    """True and False as 1 and 0, and a decimal comma as a point where it can be nothing else."""
    if pc.all(pc.match_substring_regex(text, NUMBER)).as_py():
        return text
    lower = pc.utf8_lower(text)
    if pc.all(pc.is_in(lower, pa.array(["true", "false"]))).as_py():
        return pc.if_else(pc.equal(lower, "true"), "1", "0")
    text = pc.replace_substring(text, "−", "-")
    commas = text.filter(pc.match_substring(text, ","))
    thousands = pc.match_substring_regex(commas, r"^-?[1-9][0-9]{0,2},[0-9]{3}$")
    if pc.any(pc.match_substring(text, ".")).as_py() or pc.all(thousands).as_py():
        return text
    return pc.replace_substring(text, ",", ".")
