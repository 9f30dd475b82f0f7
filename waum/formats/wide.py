"""A row per task and a column per worker: cleanlab's table, and the bare matrix of answers.txt."""

import logging
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumError, WaumWarning
from waum.formats import names
from waum.formats.ballots import Ballots, Request
from waum.formats.names import called, flag, listing, quoted
from waum.formats.table import Table, Text, as_text, filled, is_number, mask, n_distinct

MAYBE_NO_VOTE = {"-1", "-1.0", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "<NA>", "-"}

log = logging.getLogger("waum")


def is_matrix(table: Table) -> bool:
    """Whether the first row is votes already, and not a header of numbered workers."""
    first = table.names
    if table.separator is None or not all(map(is_number, first)):
        return False
    if table.separator == " " or len(set(first)) < len(first) or min(map(float, first)) < 0:
        return True
    if [float(name) - float(first[0]) for name in first] == list(range(len(first))):
        return False
    return set(first) <= set().union(*(_values(column) for column in table.columns))


def read_matrix(table: Table, request: Request) -> Ballots:
    """Tasks and workers are numbered from 0, and −1 is no vote."""
    table = table.headless()
    columns = []
    for j, column in enumerate(table.columns):
        cells = pc.unique(column).to_pylist()
        for cell in cells:
            if not is_number(cell) and (cell or table.separator == " "):
                row = table.rows[pc.index(column, cell).as_py()]
                problem = f"holds {quoted(cell)}, not a number" if cell else "is missing"
                raise WaumError(
                    f"row {row}: cell {j + 1} of the matrix's {len(table.names)} {problem}"
                )
        numbers = [float(cell or "nan") for cell in cells]
        labels = ["" if n == -1 or n != n else f"{n:.15g}" for n in numbers]
        columns.append(as_text(labels).take(pc.index_in(column, pa.array(cells, pa.string()))))
    strange = len(columns) <= 4 and len(table) >= 10 and _strangers(table, columns)
    if not request.forced and (len(columns) < 2 or strange or _looks_long(columns)):
        raise WaumError(
            "it has no header, and its columns do not look like workers' votes. If it has a row "
            "per vote, add a first line such as task,worker,label; if it is a tasks × workers "
            f"matrix, set {flag('format')} to 'matrix'"
        )
    return _with_hollow_rows(_melt(table, _row_numbers(table), table.names, columns), table)


def read(table: Table, request: Request) -> Ballots:
    columns = [table.text(j) for j in range(len(table.names))]
    strangers = _strangers(table, columns)
    at = _id_column(table, columns, strangers, request)
    others = [j for j in range(len(columns)) if j != at]
    aside = [j for j in others if names.is_truth(table.names[j])]
    aside += [j for j in others[:1] if j == 0 and names.is_index(table.names[0])]
    if not request.forced:
        derived = [j for j in others if names.DERIVED.fullmatch(names.key(table.names[j]))]
        if guessed := [j for j in others if j in strangers + derived and j not in aside]:
            log.info(f"To read every column as a worker, set {flag('format')} to 'wide'.")
        aside += guessed
    workers = [j for j in others if j not in aside]
    if len(workers) < (1 if request.forced else 2):
        raise _unknown(table)
    doubt = (len(workers) == 2 and strangers) or _looks_long(columns)
    if at is None and doubt and not request.forced:
        raise _unknown(table)
    ids = [table.names[j] for j in workers]
    used = set().union(*(_values(columns[j]) for j in workers))
    if set(ids) <= used | {""} and not all(map(is_number, ids)):
        raise WaumError("its first row holds labels; add a header that names the workers")
    if "" in ids:
        raise WaumError(f"column {workers[ids.index('')] + 1} has votes but no name in the header")
    if twice := [name for name, count in Counter(ids).items() if count > 1]:
        raise WaumError(f"the worker column {quoted(twice[0])} appears twice")
    if doubtful := sorted(used & MAYBE_NO_VOTE):
        warnings.warn(
            f"{listing(doubtful)} is read as a class, unless {flag('missing')} lists it as no vote",
            WaumWarning,
            stacklevel=2,
        )
    if not request.forced and _are_counts([columns[j] for j in workers], used):
        warnings.warn(
            f"every row has the same sum, as counts of votes do, but {listing(ids, 3)} are read as "
            "workers and the numbers as their labels; counts cannot be read",
            WaumWarning,
            stacklevel=2,
        )
    if at is not None:
        voted = np.any([filled(columns[j]) for j in workers], axis=0)
        if (nameless := voted & ~filled(columns[at])).any():
            row, name = table.rows[nameless.argmax()], quoted(table.names[at])
            raise WaumError(f"row {row} has a label but its column {name} is blank")
    named = "their rows' numbers" if at is None else f"the column {quoted(table.names[at])}"
    log.info(f"The table has a column per worker ({listing(ids, 3)}); task ids are {named}.")
    tasks = _row_numbers(table) if at is None else columns[at]
    ballots = _melt(table, tasks, ids, [columns[j] for j in workers])
    if at is None:
        ballots = _with_hollow_rows(ballots, table)
    if aside := sorted(set(aside)):
        what = f"columns that are not workers left out ({listing(table.names[j] for j in aside)})"
        ballots.notes[what] = len(aside)
    return ballots


def _row_numbers(table: Table) -> Text:
    """Tasks without ids. A row of blank cells is a task without a vote, and keeps its number."""
    return as_text(map(str, np.arange(len(table)) + np.searchsorted(table.hollow, table.rows)))


def _with_hollow_rows(ballots: Ballots, table: Table) -> Ballots:
    inside = int(np.searchsorted(table.hollow, table.rows[-1]))
    notes = {"blank rows at the end left out": len(table.hollow) - inside}
    return replace(ballots, tasks=list(map(str, range(len(table) + inside))), notes=notes)


def _values(column: Text) -> set[str]:
    return {cell.removesuffix(".0") for cell in pc.unique(column).to_pylist()} - {""}


def _looks_long(columns: list[Text]) -> bool:
    """Three full columns whose first two never repeat a pair: two workers' votes would."""
    full = len(columns) == 3 and all(filled(column).all() for column in columns)
    return full and n_distinct(*columns[:2]) == len(columns[0]) >= 8


def _are_counts(columns: list[Text], values: set[str]) -> bool:
    numbers = all(value.isascii() and value.isdigit() and len(value) < 9 for value in values)
    if not (numbers and len(columns[0]) > 3 and all(filled(column).all() for column in columns)):
        return False
    sums = np.sum([column.cast(pa.float64()).to_numpy() for column in columns], axis=0)
    return len(values) > 2 and np.ptp(sums) == 0


def _strangers(table: Table, columns: list[Text]) -> list[int]:
    """The well-filled columns whose values are mostly their own: workers share their labels."""
    values = [{value.casefold() for value in _values(column)} for column in columns]
    spread = Counter(value for own in values for value in own)
    stems = [name.rstrip("0123456789") for name in table.names]
    series = {stem for stem, count in Counter(stems).items() if stem and count > 1}
    found = []
    for j, own in enumerate(values):
        too_few = j > 0 and len(table) < 4 and not names.REMARK.fullmatch(names.key(stems[j]))
        if too_few or (stems[j] in series and len(table) < 10):  # rater1, rater2…
            continue
        alone = sum(spread[value] == 1 for value in own)
        counts = j == 0 and len(own) == len(table) > 2 and all(map(str.isdigit, own))
        strange = alone == len(own) or alone >= max(5, len(own) / 2) or (counts and alone > 0)
        if strange and 2 * filled(columns[j]).sum() > len(table):
            found.append(j)
    return found


def _id_column(
    table: Table, columns: list[Text], strangers: list[int], request: Request
) -> int | None:
    named = called(table.names, names.TASK + ["id"] + names.VAGUE_TASK)
    if request.task is not None or named:
        at = table.names.index(table.name(named[0] if request.task is None else request.task))
    elif names.is_index(table.names[0]) or 0 in strangers:
        at = 0
    else:
        return None
    ids = columns[at].filter(filled(columns[at]))
    if len(pc.unique(ids)) < len(ids):
        twice = Counter(ids.to_pylist()).most_common(1)[0][0]
        rows = table.rows[mask(pc.equal(columns[at], twice))]
        raise _unknown(table, f"rows {rows[0]} and {rows[1]} are both for {quoted(twice)}, so ")
    return at


def _unknown(table: Table, because: str = "") -> WaumError:
    return WaumError(
        f"{because}it is not a table with a row per task and a column per worker, and no worker or "
        f"label column was found among {listing(table.names)}. Name the columns with --task, "
        "--worker and --label (in Python, task=, worker=, label=)"
    )


def _melt(table: Table, tasks: Text, workers: list[str], columns: list[Text]) -> Ballots:
    voted = [np.flatnonzero(filled(column)) for column in columns]
    labels = [part for c, at in zip(columns, voted, strict=True) for part in c.take(at).chunks]
    task = np.concatenate(voted)
    worker = np.repeat(np.arange(len(workers)), [len(at) for at in voted])
    return Ballots(
        tasks.take(task),
        as_text(workers).take(worker),
        pa.chunked_array(labels, pa.string()),
        table.rows[task],
        tasks=tasks.to_pylist(),
        workers=workers,
    )
