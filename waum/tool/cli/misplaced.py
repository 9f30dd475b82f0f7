"""Answers that were typed into a review list, but not into its column true_label."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from waum import WaumError
from waum.tool.output import unescaped
from waum.tool.read import listing, read_table, warn


def check_for_misplaced(
    file: Path, encoding: str | None, lists: list[dict[str, str]], classes: Collection[str]
) -> None:
    """Stop if our labels were typed over, and warn of classes in any other column.

    `lists` has the tasks and labels of each review list that the folder has written.
    """
    table = read_table(file, encoding).map(unescaped)
    if not {"task", "label", "confidence"} <= set(table):
        return  # it is no review list
    is_answered = table.filter(like="true_label").ne("").any(axis=1)
    unanswered = table[~is_answered].set_index("task")

    our_tasks = set(table.query("confidence != ''")["task"])  # a row may have been added
    possible = [ours for ours in lists if our_tasks <= ours.keys()]
    differences = [_typed_over(unanswered["label"], ours) for ours in possible]
    if differences and all(differences):
        tasks = min(differences, key=len)  # the file is from the round that it is most like
        raise WaumError(
            f"{file}: the column label was typed over, for the task "
            f"{listing(tasks)}. Only true_label is read, so put those answers there"
        )

    names = [name.lower() for name in classes]
    for column in unanswered.columns.difference(["label", "votes", "text", "file"]):
        cells = unanswered[column][unanswered[column] != ""]
        is_class = cells.str.lower().isin(names)
        # In a column of the user's own, such as row numbers, a few cells may be classes by chance.
        if is_class.any() and (column in ("confidence", "action") or is_class.mean() > 0.5):
            warn(
                f"{file}: the column {column!r} holds a class for the task "
                f"{listing(cells.index[is_class])}, but only true_label is read"
            )


def _typed_over(labels: pd.Series, ours: dict[str, str]) -> list[object]:
    """The tasks whose label is neither blank nor ours. A spreadsheet may make TRUE of True."""
    return [
        task
        for task, label in labels.items()
        if label.lower() not in ("", ours.get(task, "").lower())
    ]
