"""Where the cells speak against the reading that the names gave, ask, with the flags for each."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.read import words
from waum.tool.read.answers import ROLES, ask_about_marks, whole
from waum.tool.read.pictures import PICTURE, file_name
from waum.tool.read.tables import POSITION, filled, holds
from waum.tool.read.words import advice, ask, called, key, listing, quoted

NUMBERED_TASK = "(task|item|image|img|picture|unit|subject|question|q|doc|post|text|tweet)[0-9]+"
NUMBERED_WORKER = f"({'|'.join(words.WORKER)})([0-9]+|[a-z])"
IN_ROWS = advice("a row per worker", workers_in_rows=True)
OTHERWISE = (
    "Otherwise name the columns with --task, --worker and --label (in Python, task=, worker=, "
    "label=), or, if each worker has a file, give all the files or their folder"
)
EACH_FILE = [
    advice("files that each have workers of their own", each_file="own-workers"),
    advice("files that each have tasks of their own", each_file="own-tasks"),
    advice("a file per worker", each_file="worker"),
    advice("ids that mean the same in every file", each_file="batch"),
]
HEADLESS_VOTES = [
    advice("a row per vote, the worker first", header=False, worker=1, task=2, label=3),
    advice("the task first", header=False, task=1, worker=2, label=3),
]
HEADLESS_MATRIX = [
    advice("a row per task and a column per worker", header=False, format="matrix"),
    advice("such rows that start with an id", header=False, task=1),
    advice("a row per worker", header=False, format="matrix", workers_in_rows=True),
]


def unknown(table: pd.DataFrame, doubt: str, options: Namespace, *readings: str) -> WaumError:
    """The doubt, with these readings and the others that are still open."""
    first, top = [re.sub(POSITION, "", name) for name in table], table.head(1000)
    has_names = called(table, words.IDS) or not top.isin({*first} - {""}).any(axis=None)
    if options.header and has_names:
        doubt += f"; the columns are {listing(table, 40)}"
        if not options.workers_in_rows and (suggested := list(_suggested(top))):
            return ask(doubt, *suggested, *readings[-1:], OTHERWISE)
        return ask(doubt, *readings, *([] if options.workers_in_rows else [IN_ROWS]), OTHERWISE)
    ways = HEADLESS_MATRIX
    if len(first) == 2:
        ways = [advice("one worker's file among several", header=False, task=1, label=2), *ways]
    elif top.iloc[:, :3].ne("").all(axis=None):
        ways = HEADLESS_VOTES + ways
    if options.header:
        doubt = f"the header seems missing: the first row is {listing(first, 6)}"
    return ask(doubt, *ways, *(readings[-1:] if options.header else ()))


def _suggested(table: pd.DataFrame) -> Iterator[str]:
    """The readings that the ends of the names suggest, as in `topic worker ID` and `topic vote`."""
    end = {
        n: re.sub(r".* |(?<!s)s$", "", re.sub(" (id|name)s?$", "", words.spaced(n))) for n in table
    }
    plain = [name for name in table if not holds(table[name], "{", "[{")]
    plain.sort(key=lambda name: key(name).removesuffix("s") not in words.WORKER + words.LABEL)
    workers = [name for name in plain if end[name] in words.WORKER]
    workers = workers or called(table, ["key"] if len(called(table, words.IDS)) > 1 else [])
    labels = [n for n in plain if end[n] in words.ANY_LABEL and table[n].nunique() > 1]
    parents = {name.rpartition(".")[0] for name in workers} - {""}
    labels = labels or [n for n in plain if n.rpartition(".")[0] in parents and n not in workers]
    ids, rest = called(table, words.IDS), [name for name in table if name not in workers + labels]
    task = {"task": rest[0]} if rest and not ids else {}
    for name in [] if called(table, words.WORKER) or parents else table:
        if end[name] in words.LABEL and holds(table[name], "{") and "soft" not in name:
            yield advice("labels under their workers' names", label=name)
        elif name in labels and not workers and holds(table[name], "["):
            yield advice("lists whose n-th label is worker n's", worker="position", label=name)
    if len(workers) == len(labels) > 1 and len(set(map(words.spaced, labels))) == 1:
        yield advice("several votes in a row", **task, worker=workers, label=labels)
    for j, label in enumerate(labels[:4] if workers else []):
        worker = workers[j if len(workers) == len(labels) else 0]
        yield advice(f"the votes in {quoted(label)}", **task, worker=worker, label=label)
    marks = [n for n in plain if re.search(r":::|_annotations\.", n) or {*table[n]} <= {"0", "1"}]
    if len(marks) > 1 and not labels and (called(table, words.WORKER) or ":" in marks[0]):
        yield advice("a column per class", label=marks)
    is_long = len(workers) == 1 and not table[workers[0]].is_unique
    for name in plain if is_long and not labels else []:
        if name not in workers + ids + [*task.values()] and 1 < table[name].nunique() <= 10:
            yield advice(f"the votes in {quoted(name)}", **task, worker=workers[0], label=name)
    if called(table, words.ANY_LABEL) and len(own := [n for n in plain if n[-1:].isdigit()]) > 1:
        yield advice("a column per worker", format="wide", worker=own)
    if table.shape[1] == 3 and not any(called(table, names) for names in words.USUAL.values()):
        yield advice("a row per vote", **dict(zip(ROLES, table, strict=True)))


def joined(table: pd.DataFrame, worker: str, label: str) -> bool:
    """Whether workers and labels are lists in a text, as in "ann,bob" and "1,0"."""
    top = table[[worker, label]].head(1000)
    return bool(top.map(lambda cell: bool(re.search("[,;|]", cell))).all(axis=1).mean() > 0.2)


def about_rows(table: pd.DataFrame, chosen: dict[str, str], own: bool, options: Namespace) -> None:
    """Of a table with a row per vote, which may be one worker's `own` file."""
    task, worker, label = (chosen[role] for role in ROLES)
    has_others = len(table) > 2 and table.shape[1] > 3
    if not options.worker and joined(table, worker, label):
        raise unknown(table, "its workers and labels seem to be lists", options)
    is_idle = own and table[label].isin(["", "[]"]).all()
    if has_others and not (options.answer or is_idle) and table[label].nunique() == 1:
        same = advice("this one class", label=label)
        raise unknown(table, f"every label in {quoted(label)} is the same", options, same)
    is_counter = has_others and not options.task and key(task) in ("id", "key", "index", "idx")
    if is_counter and table[task].is_unique and table[worker].nunique() > 1:
        doubt = f"{quoted(task)} seems to number the rows, and not the tasks"
        raise ask(f"{doubt}: {listing(table)}", advice("one vote a task", task=task), OTHERWISE)
    if own and not options.each_file and not table[task].is_unique:
        doubt = f"its tasks repeat, so it does not seem to be one worker's file: {listing(table)}"
        raise ask(doubt, EACH_FILE[2], OTHERWISE)
    if words.is_index(table.columns[0]):  # as R writes it
        ask_about_marks(table[label].unique().tolist(), {"NA"}, options)


def about_repeats(table: pd.DataFrame, task: str, worker: str, others: list[str]) -> None:
    """Workers often answer a task again, and a column that they share tells those answers apart."""
    rows = table[table[task].isin(table[task].head(200))]
    shared = [n for n in others if rows.duplicated([task, n]).mean() > 0.3]
    repeats = rows.duplicated([task, worker]).mean()
    left = {n: rows.duplicated([task, worker, n]).mean() for n in shared if not words.is_truth(n)}
    apart = sorted((name for name in left if left[name] < 0.9 * repeats), key=left.__getitem__)
    if apart and repeats > 0.2:
        ways = [advice("a task named by all of these", task=[task, *n]) for n in (apart[:1], apart)]
        doubt = f"workers answer the same {quoted(task)} again, with another {listing(apart)}"
        raise ask(doubt, *ways, advice("repeated votes", task=task))


def about_sides(rows: list[str], columns: list[str], is_named: bool, otherwise: str) -> None:
    """The columns are named like tasks, the rows like workers, or the rows are few and unnamed."""
    tasks = [n for n in columns if re.fullmatch(NUMBERED_TASK, key(n)) or PICTURE.match(n)]
    are_tasks = 2 * len({*tasks, *(name for name in columns if "?" in name)}) > len(columns)
    are_people = all(re.fullmatch(NUMBERED_WORKER, key(n)) or "@" in n[1:] for n in rows[:50])
    if are_tasks or are_people or (not is_named and len(columns) > max(4, len(rows))):
        raise ask(f"the tasks seem to be {listing(columns, 5)}", IN_ROWS, otherwise)


def about_columns(table: pd.DataFrame, ids: str | None, own: list[str], options: Namespace) -> None:
    """Of a table with a vote in each cell of its `own` columns."""
    down, option = ("worker", "question") if options.workers_in_rows else ("task", "worker")

    def only(names: list[str]) -> str:
        some = {option: names} if len(names) < table.shape[1] - (ids is not None) else {}
        return advice(f"votes in {listing(names, 3)}", format="wide", **some)

    def doubt(cause: str, *readings: str) -> WaumError:
        return unknown(table, cause, options, *readings, only(own))

    rows = filled(table)
    used = {name: {whole(c).lower() for c in rows[name].unique().tolist() if c} for name in own}
    n_users = Counter(label for labels in used.values() for label in labels)
    if down == "task" and len(rows) > 3 and _are_counts(rows[own].head(1000)):
        cause = "it seems to hold counts per class, which do not say who voted"
        raise doubt(cause) if ids is None else ask(cause, only(own))
    if options.header and down == "task":
        if not options.task and called(table, words.FORM) and not called(table, words.TASK):
            raise ask(f"it seems to be a form: {listing(table, 5)}", IN_ROWS, only(own))
        names = [re.sub(POSITION, "", name).lower() for name in own]
        is_range = names == list(map(str, range(len(names))))  # as pandas numbers its columns
        are_labels = (all if is_range else any)(name in n_users for name in names)
        if are_labels and (ids is None or not all(rows[ids])):
            raise doubt("its columns are named like labels")
        if not options.task:
            is_named = ids not in (None, "", "key")
            about_sides(rows[ids or table.columns[0]].tolist(), own, is_named, only(own))
        if not all(names) or len({*names}) < 2:
            raise doubt("its columns are not named like two or more workers")
        for name in called(own, ["n", "count", "counts", "freq", "frequency"]):
            cause = f"its rows seem to be counted in {quoted(name)}; if so, repeat each that often"
            raise ask(f"{cause} and delete the column", only([n for n in own if n != name]))
        parts = {name: words.spaced(name).split() for name in own if "@" not in name}
        n_with = Counter(word for name in parts for word in dict.fromkeys(parts[name]))
        if series := [w for w, n in n_with.most_common() if max(2, len(own) / 5) <= n < len(own)]:
            kinds = [[name for name in parts if word in parts[name]] for word in series[:3]]
            raise doubt("its columns seem to be of several kinds", *map(only, kinds))
    if ids is not None and len(twice := rows[ids][rows[ids].duplicated()]):
        raise doubt(f"row {twice.index[0]} is again for {quoted(twice.iloc[0])}")

    full = [name for name in own if rows[name].ne("").all()]
    odd = [name for name in own if rows[name].head(20).str.match(r"\{|\[.*,").all()]
    for name in own if options.header else full:
        is_foreign = 2 * sum(n_users[label] == 1 for label in used[name]) > len(used[name])
        # Initials are those of a worker, who may always give a class of their own.
        is_telling = len(used[name]) > 1 or (len(rows) > 2 and not re.fullmatch("[A-Z]{2}", name))
        odd += [name] if is_foreign and is_telling and len(own) > 1 and name not in odd else []
    are_a_series = all(re.fullmatch(r"[A-Z]{2}|.*\d", name) for name in own)
    if 1 < len(own) <= 10 <= len(rows) and not are_a_series:
        top = rows[own].head(1000).map(lambda cell: whole(cell).lower()).to_numpy()
        kappa = {name: _kappa(top, own.index(name)) for name in full}
        odd = odd or [name for name in full if kappa[name] < max(0.1, max(kappa.values()) / 4)]
    if odd:
        ways = [advice("ids in it", **{down: odd[0]})] if ids is None and odd == own[:1] else []
        ways += [only(rest)] if len(rest := [name for name in own if name not in odd]) > 1 else []
        raise doubt(f"the labels in {listing(odd)} are unlike the others", *ways)
    if full == own and len(rows) > 3 and down == "task":
        sizes = [len(used[name]) for name in own]
        is_long = len(own) == 3 and len(rows) > 4 and rows.duplicated(own[:2]).mean() < 0.2
        if ids is None and (is_long or max(sizes) > 2 * min(sizes) + 2):
            raise doubt("some of its columns seem to hold ids")


def _are_counts(rows: pd.DataFrame) -> bool:
    """Workers' numbers go up and down together, and counts of classes against each other."""
    numbers = rows.replace("", "0").apply(pd.to_numeric, errors="coerce").astype(float)
    numbers = numbers.dropna(axis=1, how="all").dropna()
    if not numbers.sum(axis=1).var() < numbers.var().sum() / 2:
        return False
    cells = rows[list(numbers)].map(whole).to_numpy()
    if (given := cells != "").all():
        return True
    # A blank may be a count of 0, but it is no vote where there are zeros, or where workers agree.
    busiest = int(given.sum(axis=0).argmax())
    return "0" not in cells and _kappa(cells[given[:, busiest]], busiest) < 0.1


def _kappa(cells: np.ndarray, j: int) -> float:
    """How far column j agrees with the others beyond chance. A group or an id does not."""
    own, others = cells[:, j], np.delete(cells, j, axis=1)
    n_with = Counter(others[others != ""].tolist())
    same, chance = (others == own[:, None]).sum(), np.mean([n_with[cell] for cell in own])
    return float((same - chance) / max(n_with.total() - chance, 1))


def about_files(rows: pd.DataFrame, options: Namespace) -> None:
    """Whether an id may mean another task, or another worker, from one file to the next."""
    if "shown" in rows and not options.task:
        shown = rows.loc[rows["shown"].fillna("") != "", ["task", "shown"]].drop_duplicates()
        shown = shown.assign(shown=shown["shown"].map(file_name)).drop_duplicates()
        for task in shown["task"][shown["task"].duplicated()][:1]:
            doubt = f"the task {quoted(task)} is {listing(shown['shown'][shown['task'] == task])}"
            raise ask(f"{doubt}; name the column of the tasks with --task", *EACH_FILE[1::2])
    votes = rows[rows["label"].fillna("") != ""].drop_duplicates(["file", "task", "worker"])
    again = votes.duplicated(["task", "worker"])
    changed = votes["worker"][again & ~votes.duplicated(ROLES)]
    are_numbered = changed.str.fullmatch(r"\D*\d{1,3}").any()
    are_alike = 3 * again.sum() > len(votes) and (len(changed) or votes["worker"].nunique() == 1)
    if options.repeats == "all" and (are_numbered or are_alike):
        raise ask("the files name the same workers for the same tasks", *EACH_FILE)
