"""A user's features, from a .npy array or a table, lined up with the tasks of their votes."""

import logging
import math
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.tool.read import limits, names
from waum.tool.read.cells import NUMBER, TEXT, as_text, from_cell, is_number
from waum.tool.read.load import head, load
from waum.tool.read.matching import by_position, match
from waum.tool.read.names import called, flag, key, listing, quoted, warn
from waum.tool.read.source import damaged, file_size, reading
from waum.tool.read.table import (
    as_table,
    column_name,
    filled_rows,
    first_row,
    is_grid,
    without_header,
)
from waum.votes import Votes

Features = NDArray[np.float32]

NO_IDS = "none"
IDS = [*names.IDS, "patient", "case", "specimen", "record"]
LABELS = ["label", "labels", "class", "category", "target"]
DATE = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}( [0-9:.+-]+)?"

log = logging.getLogger("waum")


def read_features(
    path: str | os.PathLike[str],
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> Features:
    """One row of numbers for each of `votes.task_ids`: by id where the file has ids.

    `id_column` names the column of ids, or is "none" to take the rows in their order.
    """
    path = Path(path)
    with reading(path), np.errstate(over="ignore", invalid="ignore"):
        file_size(path)
        with path.open("rb") as stream:
            is_array = stream.read(6) == b"\x93NUMPY"
        if path.suffix.lower() == ".npz":
            raise WaumError("it is an archive of arrays; save the features alone, with numpy.save")
        if is_array and id_column not in (None, NO_IDS):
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
    rows = by_position(votes.task_ids, len(array), "features")
    return np.array(array[rows], np.float32).reshape(votes.n_tasks, -1)


def _table(path: Path, votes: Votes, id_column: str | None, encoding: str | None) -> Features:
    def is_header(row: list[str]) -> bool:
        return sum(map(bool, row)) > 1 and bool(called(row, [key(id_column or "id"), *IDS]))

    table = load(path, is_header, encoding)
    if isinstance(table, dict):
        raise WaumError("features must be a .npy array, or a table with a row per task")
    if is_grid(table) or isinstance(table, list):  # Parquet's numbers need not go through text
        is_named = not is_grid(table) or any(map(is_header, head(table).values()))
        if is_named or not _is_data(first_row(table), votes):
            table = as_table(table, is_header, Counter())
        else:
            table = without_header(table, Counter())
        table = table[filled_rows(table)]
    if table.empty:
        raise WaumError(f"it holds no features, only the row {listing(table)}")
    if id_column is None:
        ids = _id_column(table, votes)
    else:
        ids = None if id_column == NO_IDS and NO_IDS not in table else column_name(table, id_column)
    if ids is None:
        table = table.iloc[by_position(votes.task_ids, len(table), "features")]
    else:
        rows, rule = match(votes.task_ids.tolist(), _ids(table[ids]), "features")
        spare = f"; {len(table) - len(rows):,} rows have no votes" if len(table) > len(rows) else ""
        log.info(f"Features are matched by {rule}, in the column {quoted(ids)}{spare}.")
        table = table.iloc[rows]

    blocks = {n: _numbers(table[n], n) for n in table if n != ids and not names.is_index(n)}
    kept = {n: x for n, x in blocks.items() if x is not None and not _is_id_or_label(n, x, votes)}
    if not kept:
        raise WaumError(f"none of its columns holds features: {listing(table)}")
    if aside := [name for name in blocks if name not in kept]:
        warn(
            f"{path.name}: left out of the features, as text, ids or labels: {listing(aside)}. A "
            "column of numbers is kept once it has another name"
        )
    return np.concatenate(list(kept.values()), axis=1, dtype=np.float32)


def _is_data(first: list[str], votes: Votes) -> bool:
    """Whether the first row is a task's features, and not names or the numbers 0, 1, 2…"""
    if not all(map(is_number, first[1:])):
        return False
    if not is_number(first[0]):
        return first[0] in set(map(str, votes.task_ids)) or any("." in cell for cell in first[1:])
    return first != [str(j) for j in range(len(first))]


def _id_column(table: pd.DataFrame, votes: Votes) -> str | None:
    """Among the columns that are named like ids or hold text, the one with the most task ids.

    A column of numbers under another name may be a feature, so that the user is told or asked.
    """
    tasks, first, last = set(map(str, votes.task_ids)), table.columns[0], table.columns[-1]
    sure, doubtful = {}, {}
    for name in dict.fromkeys([*called(table, IDS), *table]):
        top = _ids(table[name].head(20))
        has_name = key(name) in IDS or names.is_index(name) or _ends_in_id(name)
        if any(cell[:1] == "[" or _is_fraction(cell) for cell in set(top) - tasks):
            continue
        if len(set(top)) < len(top) and key(name) not in IDS:
            continue
        cells = _ids(table[name])
        found, counts_rows = (
            len(tasks.intersection(cells)),
            cells == list(map(str, range(len(cells)))),
        )
        if key(name) in IDS or (has_name and found):
            sure[name] = found - (counts_rows and key(name) not in names.TASK) / 2
        elif len(set(cells)) < len(cells):
            continue
        elif not any(map(is_number, cells)):
            sure |= {name: found} if found or name in (first, last) else {}
        elif (name == first and not has_name) or (found == len(tasks) and not counts_rows):
            doubtful[name] = found
    best = max(sure, key=sure.__getitem__, default=None)
    if not doubtful or (best is not None and not names.is_index(best)):
        return best
    name = max(doubtful, key=doubtful.__getitem__)
    if name == first and doubtful[name] == len(tasks):
        warn(
            f"the first column, {quoted(name)}, is taken for the task ids; if it is a feature, add "
            f"{flag('feature_id', NO_IDS)}"
        )
        return name
    raise WaumError(
        f"the column {quoted(name)} may hold ids, of {doubtful[name]:,} of the {len(tasks):,} "
        f"tasks. If so, add {flag('feature_id', name)}; if it is a feature, and the rows are in "
        f"the tasks' order, add {flag('feature_id', NO_IDS)}"
    )


def _ends_in_id(name: str) -> bool:
    return bool(re.search(r"(?i:[_ .-]id)$|[a-z]I[Dd]$", name))


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and float(cell) % 1 != 0


def _ids(column: pd.Series) -> list[str]:
    """A column as text, in which `numpy.savetxt`'s 1.000e+00 is 1."""
    cells = as_text(column).tolist()
    if all(
        re.fullmatch(r"[0-9]+\.[0-9]+(e\+[01][0-9])?", c) and not _is_fraction(c) for c in cells
    ):
        return [str(int(float(cell))) for cell in cells]
    return cells


def _is_id_or_label(name: str, block: Features, votes: Votes) -> bool:
    """Whole numbers under such a name. `y` may be a label or a coordinate."""
    if block.shape[1] > 1 or (block % 1).any():
        return False
    n_values = len(np.unique(block))
    is_label = names.is_truth(name) or key(name) in LABELS
    is_id = _ends_in_id(name) or (key(name) in [*names.TASK, "id"] and n_values == len(block))
    return is_label or is_id or (key(name) == "y" and n_values <= votes.n_classes)


def _numbers(column: pd.Series, name: str) -> Features | None:
    """A column of numbers or of vectors, with a row per task; None if it is text."""
    kind = pa.array(column.head(1)).type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.to_numpy(np.float32, na_value=np.nan)[:, None]
    if pa.types.is_nested(kind):
        return _vectors(pa.array(column).to_numpy(zero_copy_only=False), name)
    text = column if column.dtype == TEXT else as_text(column)
    if text.str.startswith("[").all() and from_cell(text.iloc[0]) is not None:
        return _vectors(list(map(from_cell, text)), name)
    if not text.str.match(NUMBER).all():
        written, text = text, _with_points(text)
        if not (good := text.str.match(NUMBER)).all():
            numeric = text.str.fullmatch(r"[\s\[(+-]*[0-9][0-9\s.,'eE+\-\])]*")
            numeric = good | (numeric & ~text.str.fullmatch(DATE))
            if not numeric.any() or ((text != "") & ~numeric).sum() > numeric.sum():
                return None
            cell = written[row := text.index[~good].min()]
            problem = f"holds {quoted(cell)}, not a plain number such as -1234.5"
            raise WaumError(
                f"row {row}: the column {quoted(name)} {problem if cell else 'is blank'}"
            )
    return text.str.lstrip("+").astype("float64[pyarrow]").to_numpy(np.float32)[:, None]


def _vectors(vectors: Any, name: str) -> Features | None:
    """None for lists of words, such as tags."""
    with damaged(f"column of vectors, {quoted(name)},"):
        if any(np.asarray(v).dtype.kind not in "biuf" for v in vectors[:100] if v is not None):
            return None
        return np.stack(vectors).astype(np.float32).reshape(len(vectors), -1)


def _with_points(text: pd.Series) -> pd.Series:
    """True and False as 1 and 0, and a decimal comma as a point where it can be nothing else."""
    if text.str.lower().isin(["true", "false"]).all():
        return text.str.lower().replace({"true": "1", "false": "0"})
    text = text.str.replace("−", "-")
    thousands = text[text.str.contains(",")].str.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}")
    if text.str.contains(".", regex=False).any() or thousands.all():
        return text
    return text.str.replace(",", ".")
