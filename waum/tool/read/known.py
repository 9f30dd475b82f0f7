"""True labels for some of the tasks, such as a review list that was filled in."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.output import public, unescaped
from waum.tool.read import words
from waum.tool.read.answers import names_of_numbers
from waum.tool.read.containers import reading
from waum.tool.read.tables import as_table, column, filled, is_grid, is_number, load_one
from waum.tool.read.words import called, key, listing, quoted, warn
from waum.votes import Votes, require_order

OURS = ["confidence", "action", "votes", "answers"]  # the columns that give away a table of waum's


@dataclass(frozen=True)
class Known:
    """A table of true labels, in the ids and class names of the votes."""

    labels: dict[Any, Any]
    blank: list[Any]  # the tasks that are listed without a label
    absent: dict[str, str]  # the labels of tasks that the votes lack, as they were written


def read_known(
    path: str | os.PathLike[str],
    votes: Votes,
    encoding: str | None = None,
    classes: Iterable[Any] | None = None,
) -> Known:
    """The columns `task` and `true_label`, or `label`. `classes` is what `read_votes` was given."""
    require_order("read_known(path, votes)", Votes, votes, path)
    task_of = _finder({str(task): task for task in votes.task_ids.tolist()})
    numbered = {} if classes is None else names_of_numbers(classes)
    class_of = _finder(numbered | {str(name): name for name in votes.classes.tolist()})
    known = Known({}, [], {})
    with reading(path):
        table = as_table(content := load_one(Path(path), encoding), Counter())
        names = _columns(table, class_of)
        if is_grid(content) and table.shape[1] == 2 and not names and class_of(table.columns[1]):
            table, names = as_table(content, Counter(), header=False), ["1", "2"]
        if not names:
            raise WaumError(f"it needs one column task and one true_label, not {listing(table)}")
        # Where a spreadsheet took off our apostrophes, it may also have made 1.1 of 1.10.
        is_exact = not called(table, OURS) or table[names[0]].str.startswith("'").any()
        for row, cell, answer in filled(table[names]).itertuples():
            tasks, truth = task_of(cell, is_exact), class_of(answer)
            if not answer:
                known.blank.extend(tasks[:1])
            elif not tasks:
                known.absent[unescaped(cell)] = unescaped(answer)
            elif len(tasks) > 1:
                doubt = f"row {row}: {quoted(cell)} may be any of the tasks {listing(tasks)}"
                raise WaumError(f"{doubt}; write the right one, after an apostrophe")
            elif len(truth) != 1:
                doubt = f"row {row}: {answer!r} is not among the classes, {listing(votes.classes)}"
                raise WaumError(f"{doubt}; list a class that nobody voted for in --classes")
            elif known.labels.setdefault(tasks[0], truth[0]) != truth[0]:
                raise WaumError(f"row {row}: the task {quoted(cell)} gets another label")
        if known.absent and not known.labels:
            raise WaumError(f"the votes have no task {listing(known.absent, 3)}")
    if known.absent:
        lacking = f"{len(known.absent):,}, as the votes have no task {listing(known.absent, 3)}"
        warn(f"{Path(path).name}: labels left out: {lacking}")
    return known


def _columns(table: pd.DataFrame, class_of: Callable[[str], list[Any]]) -> list[str]:
    """The task's and the true label's, or none. `label` may hold our own guesses, so it serves
    only in a table that is not ours, and where no other column holds classes."""
    tasks = called(table, words.IDS)[:1]
    truths = called(table, ["truelabel"]) or [n for n in table if key(n).startswith("truelabel")]
    truths = truths or [name for name in table if words.is_truth(name) and key(name) != "correct"]
    if not truths and not called(table, OURS) and (truths := called(table, words.ANY_LABEL)[:1]):
        for name in table.columns.drop(tasks + truths):
            are_classes = [bool(class_of(cell)) for cell in table[name] if cell]
            if 2 * sum(are_classes) > len(are_classes) and not words.is_index(name):
                truths.append(name)
    return tasks + truths if len(tasks) == len(truths) == 1 else []


def _finder(ids: dict[str, Any]) -> Callable[..., list[Any]]:
    """Looks a cell up as it was written, or as the report, a spreadsheet or a typist changed it."""
    alike: dict[str, list[Any]] = defaultdict(list)

    def find(cell: str, is_exact: bool = True) -> list[Any]:
        cell = unicodedata.normalize("NFC", cell)
        exact = [text for text in (unescaped(cell), cell, cell.removeprefix("'")) if text in ids]
        if exact and (is_exact or not is_number(cell)):
            return [ids[exact[0]]]
        for text, name in () if alike else ids.items():
            for spelling in {_plain(text), _plain(public(text))}:
                alike[spelling].append(name)
        return alike.get(_plain(unescaped(cell)), [])

    return find


def _plain(text: str) -> str:
    """Without letter case, and without the zeros that a number can lose or gain."""
    return re.sub(r"^0*([0-9]+)(?:\.0*|(\.[0-9]+?)0*)?$", r"\1\2", text.casefold())


def read_table(path: Path, columns: list[str]) -> pd.DataFrame:
    """These columns of a table that waum wrote, and that a spreadsheet may have saved since."""
    with reading(path):
        table = filled(as_table(load_one(path), Counter()))
        cells = {name: column(table, name).map(unescaped) for name in columns}
    return pd.DataFrame(cells, dtype=str).reset_index(drop=True)
