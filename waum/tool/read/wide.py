"""Tables with a vote in each cell: a row per task and a column per worker, with or without a
header. `survey.py` reads the reverse."""

import logging
import re
from collections import Counter

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.cells import TEXT, is_number, relabelled
from waum.tool.read.names import IN_ROWS, NO_HEADER, called, flag, key, listing, quoted, warn
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.table import REPEATED_NAME, column_name, filled_rows, first_row, n_distinct

MAYBE_NO_VOTE = {"-1", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "<NA>", "-", "*"}
# Columns that are no one's votes.
DERIVED = re.compile(r"(majority|consensus|mv|final)(vote|label)?|agree(ment)?|fold|split")
AS_VOTES = (
    "For a row per vote, add --no-header --worker 1 --task 2 --label 3, or --no-header --task 1 "
    "--worker 2 --label 3 if the task comes first (in Python, header=False, worker=1, task=2, "
    "label=3)"
)

log = logging.getLogger("waum")


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """A row per task, under a header that names the workers."""
    forced, first, foreign = request.format is not None, table.columns[0], foreign_columns(table)
    named = called(table, names.IDS) if request.task is None else [column_name(table, request.task)]
    named += filter(names.is_index, [first])
    guessed = [first] if first in foreign and len(values(table[first])) > 1 else []
    ids = next(iter(named + guessed), None)
    rest = [name for name in table if name != ids and not (name == first and names.is_index(name))]
    aside = [n for n in rest if n in foreign or names.is_truth(n) or DERIVED.fullmatch(key(n))]
    workers = rest if forced else [name for name in rest if name not in aside]
    if request.worker is not None:
        workers = names.containing(request.worker, workers)
    labels = set().union(*(values(table[name]) for name in workers))

    numbered = _counts_up(workers) or (all(map(is_number, workers)) and (named or forced))
    is_nameless = any(not name or REPEATED_NAME in name for name in workers)
    like_next = guessed and _stem(first) == _stem(table[first].iloc[0]) != first  # img1, img2…
    if is_nameless or (workers and set(workers) <= labels and not numbered) or like_next:
        raise _missing_header(table)
    doubt = ids is None and ((len(workers) == 2 and foreign) or _looks_long(table))
    if not workers or (not forced and (len(workers) < 2 or doubt)):
        raise _unknown(table)
    if ids is not None and len(twice := table[ids][table[ids].duplicated() & (table[ids] != "")]):
        raise _unknown(table, f"row {twice.index[0]} is again for {quoted(twice.iloc[0])}, so ")

    if guessed and not named and values(table[first]) & labels:
        warn(f"{quoted(ids)} is taken for the task ids, not a worker; see {flag('task')}")
    if aside and not forced:
        warn(f"to read {listing(aside)} as workers too, add {flag('format', 'wide')}")
    if not forced and len(table) > 3 and len(labels) > 2 and _are_counts(table[workers]):
        warn(
            f"every row has the same sum, as counts of votes do, but {listing(workers, 3)} are "
            "read as workers and the numbers as their labels; counts cannot be read"
        )
    if numbered and not named and set(workers) <= labels:
        warn(f"the first row is read as the workers' names; if it holds votes, add {NO_HEADER}")
    stems = list(map(_stem, workers))
    if called(stems, names.WORKER) and (answers := called(stems, names.LABEL)):
        aside += [name for name in workers if _stem(name) not in answers]
    odd = [name for name in workers if name in aside or key(name) in names.LABEL]
    if 0 < len(odd) < len(workers):
        warn(
            f"columns that may not be workers are read as such: {listing(odd)}; --format wide "
            "--worker WORD keeps only the columns with that word in their names"
        )
    return melt(table, ids, workers, request)


def is_matrix(grid: pd.DataFrame) -> bool:
    """Whether the first row is all numbers, and votes rather than a header of numbered workers."""
    first = first_row(grid)
    if not all(map(is_number, first)):
        return False
    if grid.attrs.get("separator") == " " or len(set(first)) < len(first) or "-1" in first:
        return True
    return not _counts_up(first) and set(first) <= set().union(*(values(grid[j][1:]) for j in grid))


def read_matrix(table: pd.DataFrame, request: Request) -> RawVotes:
    """A table without a header. Tasks and workers are numbered from 0, and −1 is no vote."""
    wanted = request.worker if request.workers_in_rows else request.task
    ids = None if wanted is None else column_name(table, wanted)
    if request.format is None and ids is None and not _is_plain_matrix(table):
        raise _missing_header(table, header=False)
    sizes = table.iloc[:, :4].nunique().tolist()
    if request.format is None and len(sizes) == 3 and min(sizes[:2]) > sizes[2] + 1:
        warn(f"its three columns are read as three workers. {AS_VOTES}")
    columns = [name for name in table if name != ids]
    label = {cell: cell for name in columns for cell in table[name].unique().tolist()}
    if all(is_number(cell) for cell in label if cell):  # numpy.savetxt writes 1.000e+00 and nan
        label = {cell: f"{float(cell or 'nan'):.15g}".replace("nan", "") for cell in label}
    if "-1" in label.values() and "-1" not in request.classes:
        if "" in label or len(set(label.values())) < 3:
            warn(f"-1 is read as no vote; if it is a class, list it with {flag('classes')}")
        label = {cell: "" if name == "-1" else name for cell, name in label.items()}
    cells = {str(j): relabelled(table[name], label) for j, name in enumerate(columns)}
    with_ids = cells if ids is None else cells | {"ids": table[ids]}
    raw = melt(pd.DataFrame(with_ids, copy=False), ids and "ids", list(cells), request)
    if ids is None:  # MACE has them between sentences
        n_lines = table.index[-1] - table.index[0] + 1
        raw.notes["empty lines, which get no number, left out"] = int(n_lines - len(table))
    raw.numbered += ("task",) if request.workers_in_rows else ("worker",)
    return raw


def melt(table: pd.DataFrame, ids: str | None, columns: list[str], request: Request) -> RawVotes:
    """A vote for each filled cell of these columns. The rows are named by `ids`, or numbered."""
    down, across = ("worker", "task") if request.workers_in_rows else ("task", "worker")
    raw = RawVotes(table, numbered=(down,) if ids is None else ())
    if ids is None:  # a row of blank cells keeps its number
        n_rows = np.flatnonzero(filled_rows(table)).max(initial=-1) + 1
        raw.notes["blank rows at the end left out"] = int(len(table) - n_rows)
        row_ids = pd.array(np.arange(n_rows).astype(str), TEXT)
    else:
        row_ids = table[ids].array
        if (nameless := filled_rows(table.loc[row_ids == "", columns])).any():
            row = table.index[row_ids == ""][nameless.argmax()]
            raise WaumError(f"row {row} has a label but its column {quoted(ids)} is blank")
    voted = [np.flatnonzero(table[name] != "") for name in columns]
    labels = pd.concat(table[name].iloc[at] for name, at in zip(columns, voted, strict=True))
    owner = np.repeat(np.arange(len(columns)), [len(at) for at in voted])
    cells = {down: row_ids.take(np.concatenate(voted)), across: pd.array(columns, TEXT).take(owner)}
    raw.answers = pd.DataFrame(cells | {"label": labels.array}, labels.index, copy=False)
    everyone = {down: row_ids.tolist(), across: columns}
    raw.tasks, raw.workers = everyone["task"], everyone["worker"]

    row_names = [ids, *filter(names.is_index, table.columns[:1])]
    if aside := [name for name in table.columns.drop(columns) if name not in row_names]:
        raw.notes[f"columns that are not {across}s left out ({listing(aside)})"] = len(aside)
    if doubtful := sorted(values(labels) & MAYBE_NO_VOTE - {*request.missing, *request.classes}):
        advice = flag("missing", ",".join(doubtful))
        warn(f"{listing(doubtful)} is read as a class, unless {advice} makes it no vote")
    is_settled = request.format or request.task or called([ids or ""], names.IDS)
    if down == "task" and not is_settled and len(columns) > max(5, 2 * len(row_ids)):
        warn(f"it has many more workers than tasks; if each row is a worker, add {IN_ROWS}")
    where = "their rows' numbers" if ids is None else f"the column {quoted(ids)}"
    log.info(
        f"The table has a column per {across} ({listing(columns, 3)}); {down} ids are {where}."
    )
    return raw


def values(cells: pd.Series) -> set[str]:
    return {cell.removesuffix(".0") for cell in cells.dropna().unique().tolist()} - {""}


def foreign_columns(table: pd.DataFrame, filled: float = 0.5) -> list[str]:
    """The columns, more than `filled` full, whose values are mostly their own. Columns of votes
    share theirs."""
    own = {name: {value.casefold() for value in values(table[name])} for name in table}
    n_columns_with = Counter(value for used in own.values() for value in used)
    stems = Counter(_stem(name) for name in table if not name.isdigit())
    found = []
    for j, (name, used) in enumerate(own.items()):
        too_few = j > 0 and len(table) < 4 and not names.is_remark(name)
        if too_few or (stems[_stem(name)] > 1 and len(table) < 10):  # rater1, rater2…
            continue
        alone = sum(n_columns_with[value] == 1 for value in used)
        is_counter = j == 0 and len(used) == len(table) > 2 and all(map(str.isdigit, used))
        if alone == len(used) or alone >= max(5, len(used) / 2) or (is_counter and alone > 0):
            found += [name] if (table[name] != "").sum() > filled * len(table) else []
    return found


def _stem(name: str) -> str:
    return re.sub("[0-9]+", "", name)


def _counts_up(header: list[str]) -> bool:
    return all(map(is_number, header)) and all(np.diff(list(map(float, header))) == 1)


def _looks_long(table: pd.DataFrame) -> bool:
    """Three full columns whose first two never repeat a pair, as two workers' votes would."""
    full = table.shape[1] == 3 and (table != "").all(axis=None)
    return bool(full and n_distinct(table, *table.columns[:2]) == len(table) >= 5)


def _are_counts(table: pd.DataFrame) -> bool:
    top = table.head(1000).to_numpy(str)
    digits = all(re.fullmatch("[0-9]{1,8}", cell) for cell in np.unique(top))
    return digits and np.ptp(top.astype(int).sum(axis=1)) == 0


def _is_plain_matrix(table: pd.DataFrame) -> bool:
    """Whether no column of a table without a header seems to hold ids, which are never blank."""
    table = table[filled_rows(table)]
    ids = [values(table[name]) for name in foreign_columns(table) if (table[name] != "").all()]
    is_telling = len(table) >= 5 or not all(is_number(cell) for own in ids for cell in own)
    has_ids = is_telling and any(len(own) > 1 for own in ids)
    return table.shape[1] > 1 and not (has_ids or _looks_long(table))


def _missing_header(table: pd.DataFrame, header: bool = True) -> WaumError:
    """The flags for each way in which a table without a header can be read, the likeliest first."""
    if header:  # it is the first row of votes
        row = pd.DataFrame({n: [n.partition(REPEATED_NAME)[0].strip()] for n in table}, dtype=TEXT)
        table = pd.concat([row, table], ignore_index=True)
    first, readings = table.iloc[0].tolist(), []
    if is_plain := _is_plain_matrix(table):
        readings.append(f"For a row per task and a column per worker, add {NO_HEADER}.")
        readings.append("For a row per worker, add --no-header --workers-in-rows.")
    elif len(first) == 2:
        readings.append("For one worker's file among several, add --no-header --task 1 --label 2.")
    elif foreign_columns(table) == [table.columns[0]] and table.iloc[:, 0].is_unique:
        readings.append("For a row per task that starts with its id, add --no-header --task 1.")
        readings.append("If that id is a worker's, add --no-header --workers-in-rows --worker 1.")
    if (len(first) == 3 or (len(first) > 3 and not is_plain)) and all(first[:3]):
        readings.append(f"{AS_VOTES}; or add a first line such as worker,task,label.")
    if not is_plain:
        readings.append("For a row per task without any id, add --no-header --format matrix.")
    return WaumError(
        f"the header seems missing: the first row is {listing(first, 6)}. {' '.join(readings)} "
        "Or add a header that names the workers, each of them once"
    )


def _unknown(table: pd.DataFrame, because: str = "") -> WaumError:
    if any(name in values(table[name]) for name in table):
        return _missing_header(table)
    return WaumError(
        f"{because}it is not a table with a row per task and a column per worker, and no worker or "
        f"label column was found among {listing(table, 40)}. Name the columns with --task, "
        "--worker and --label (in Python, task=, worker=, label=); in a file per worker, --task "
        f"and --label are enough. For a row per worker, add {IN_ROWS}"
        + ("" if because else "; for a column per worker, add --format wide")
    )
