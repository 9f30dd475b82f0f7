"""True labels for some of the tasks, such as a review list that was filled in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from waum.errors import WaumError
from waum.tool.output import public, unescaped
from waum.tool.read.cells import Table, is_number, whole, without_blank_rows
from waum.tool.read.containers import File, reading
from waum.tool.read.labels import names_of_numbers
from waum.tool.read.messages import listing, quoted, warn
from waum.tool.read.names import ANY_LABEL, ANY_TASK, INDEX, TRUTH, called, is_like, unlike
from waum.tool.read.tables import Content, as_table, load_one
from waum.tool.read.text import Grid
from waum.votes import Votes, require_order

OURS = ["confidence", "action", "votes", "answers"]  # the columns that give away a table of waum's


@dataclass(frozen=True)
class Known:
    """A table of true labels, in the ids and class names of the votes."""

    labels: dict[Any, Any]
    blank: list[Any]  # the tasks that are listed without a label
    absent: dict[str, str]  # the labels of tasks that the votes lack, as they were written


@dataclass(frozen=True)
class _Lookup:
    """Finds a task or a class by its text, or as the report, a spreadsheet or a typist put it."""

    exact: dict[str, Any]  # each under its own text

    @cached_property
    def _by_plain_text(self) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for text, value in self.exact.items():
            for spelling in {_plain(text), _plain(public(text))}:
                found[spelling].append(value)
        return found

    def find(self, cell: str, trust_numbers: bool = True) -> list[Any]:
        """All that the cell may mean. Unless we `trust_numbers`, 1.1 may be 1.1 or 1.10."""
        cell = unicodedata.normalize("NFC", cell)
        if trust_numbers or not is_number(cell):
            for text in (unescaped(cell), cell, cell.removeprefix("'")):
                if text in self.exact:
                    return [self.exact[text]]
        return self._by_plain_text.get(_plain(unescaped(cell)), [])


def _plain(text: str) -> str:
    """Without letter case, no-break spaces, and the zeros that a number can lose or gain."""
    lower = whole(text).casefold().replace("\xa0", " ")
    return re.sub(r"^0*([0-9]+)(?:\.0*|(\.[0-9]+?)0*)?$", r"\1\2", lower)


def read_known(
    path: File, votes: Votes, encoding: str | None = None, classes: Iterable[Any] | None = None
) -> Known:
    """The columns `task` and `true_label`, or `label`. `classes` is what `read_votes` was given."""
    require_order("read_known(path, votes)", Votes, votes, path)
    tasks = _Lookup(by_text(votes.task_ids))
    numbered = {} if classes is None else names_of_numbers(classes)
    labels = _Lookup(numbered | by_text(votes.classes))
    with reading(path):
        table, columns = _table(load_one(Path(path), encoding), labels)
        # Where a spreadsheet took off our apostrophes, it may also have made 1.1 of 1.10.
        trust_numbers = not called(table, OURS) or table[columns[0]].str.startswith("'").any()
        known = Known({}, [], {})
        for row, cell, answer in without_blank_rows(table[columns]).itertuples():
            found = tasks.find(cell, trust_numbers)
            truth = labels.find(answer)
            if not answer:
                known.blank.extend(found[:1])
            elif not found:
                known.absent[unescaped(cell)] = unescaped(answer)
            elif len(found) > 1:
                raise WaumError(
                    f"row {row}: {quoted(cell)} may be any of the tasks {listing(found)}; "
                    "write the right one, after an apostrophe"
                )
            elif len(truth) != 1:
                raise WaumError(
                    f"row {row}: {answer!r} is not among the classes, {listing(votes.classes)}; "
                    "list a class that nobody voted for in --classes"
                )
            elif known.labels.setdefault(found[0], truth[0]) != truth[0]:
                raise WaumError(f"row {row}: the task {quoted(cell)} gets another label")
        lacking = f"the votes have no task {listing(known.absent, 3)}"
        if known.absent and not known.labels:
            raise WaumError(lacking)
    if known.absent:
        warn(f"{Path(path).name}: labels left out: {len(known.absent):,}, as {lacking}")
    return known


def by_text(ids: Any) -> dict[str, Any]:
    """Each of an array's ids under its text, which is how files hold it."""
    return {str(each): each for each in ids.tolist()}


def _table(content: Content, labels: _Lookup) -> tuple[Table, list[str]]:
    """The table, and the names of its columns of tasks and of true labels."""
    table = as_table(content)
    tasks = called(table, ANY_TASK)[:1]
    truths = _truth_columns(table, labels)
    if len(tasks) == len(truths) == 1:
        return table, tasks + truths
    if isinstance(content, Grid) and table.shape[1] == 2 and labels.find(table.columns[1]):
        return as_table(content, header=False), ["1", "2"]  # the "header" was a task and its label
    raise WaumError(f"it needs one column task and one true_label, not {listing(table)}")


def _truth_columns(table: Table, labels: _Lookup) -> list[str]:
    """The columns that may hold the true labels, by the first rule that finds any.

    `label` comes last, and never serves in a table of waum's, where it holds our own guess.
    """
    # A column `correct` may only say whether our guess was.
    for pattern in ("truelabel", "truelabel.*", f"(?!correct$)({TRUTH})"):
        if found := [name for name in table if is_like(name, pattern)]:
            return found
    found = called(table, ANY_LABEL)[:1]
    if called(table, OURS) or not found:
        return []
    for name in unlike(table.columns.drop(found), INDEX, *ANY_TASK):
        are_classes = [bool(labels.find(cell)) for cell in table[name] if cell]
        if 2 * sum(are_classes) > len(are_classes):  # an expert's column beside our guesses
            found.append(name)
    return found
