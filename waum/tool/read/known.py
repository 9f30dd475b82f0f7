"""A table of true labels for some of the tasks, such as a review.csv that was filled in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read import names
from waum.tool.read.classes import names_of_numbers
from waum.tool.read.load import load
from waum.tool.read.names import called, listing, quoted, warn
from waum.tool.read.source import reading
from waum.tool.read.table import as_table, first_row, is_grid, without_header
from waum.votes import Votes


def read_known(
    path: Path, votes: Votes, encoding: str | None = None, classes: Iterable[Any] | None = None
) -> dict[Any, Any]:
    """Each listed task's true class, in the ids and names of `votes`. A blank label is unknown.

    `classes` is what `read_votes` was given, so that a class may be written as its number.
    """
    task_of = _finder({str(name): name for name in votes.task_ids.tolist()})
    numbered = {} if classes is None else names_of_numbers(classes)
    class_of = _finder(numbered | {str(name): name for name in votes.classes.tolist()})
    with reading(path):
        content = load(path, _is_header, encoding)
        first = first_row(content) if is_grid(content) else []
        if len(first) == 2 and not _is_header(first) and class_of(first[1]) is not None:
            table, columns = without_header(content, Counter()), ["1", "2"]
        else:
            table = as_table(content, _is_header, Counter())
            columns = _columns(table)
        if len(columns) < 2:
            raise WaumError(f"it needs the columns task and label, and has {listing(table)}")
        known: dict[Any, Any] = {}
        absent = []
        for row, written, answer in table.loc[table[columns[1]] != "", columns].itertuples():
            if (task := task_of(written)) is None:
                absent.append(f"row {row}: the votes have no task {quoted(written)}")
            elif (truth := class_of(answer)) is None:
                raise WaumError(
                    f"row {row}: {quoted(answer)} is not among the classes, "
                    f"{listing(votes.classes)}; a class that nobody voted for must be listed in "
                    "--classes"
                )
            elif known.setdefault(task, truth) != truth:
                raise WaumError(f"row {row}: the task {quoted(task)} gets another label")
        if not known:
            raise WaumError(absent[0] if absent else f"it holds no labels in {quoted(columns[1])}")
    if absent:
        warn(f"{path.name}: labels left out: {len(absent):,}, first in {absent[0]}")
    return known


def _columns(header: Iterable[str]) -> list[str]:
    """The task's and the true label's, as far as they are there."""
    truths = [name for name in header if names.is_truth(name)]
    labels = truths or called(header, names.ANY_LABEL)
    return called(header, names.IDS)[:1] + labels[:1]


def _is_header(row: list[str]) -> bool:
    return len(_columns(row)) == 2


def _finder(ids: dict[str, Any]) -> Callable[[str], Any]:
    """Looks up a cell as it was written, or else as a spreadsheet or a typist may have changed it,
    where only one id fits."""
    alike: dict[str, Any] = {}

    def find(cell: str) -> Any:
        cell = unicodedata.normalize("NFC", cell)
        if (exact := ids.get(unescaped(cell), ids.get(cell))) is not None:
            return exact
        if not alike:
            for text, name in ids.items():
                alike[_plain(text)] = None if _plain(text) in alike else name
        return alike.get(_plain(cell))

    return find


def _plain(text: str) -> str:
    """Without letter case, and without the zeros that a number can lose or gain."""
    return re.sub(r"^0*([0-9]+)(\.0+)?$", r"\1", text.casefold())
