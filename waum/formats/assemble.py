"""From any reader's Ballots to Votes, with one account of what was left out."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from waum.errors import WaumError, WaumWarning
from waum.formats.ballots import Ballots
from waum.formats.names import flag, listing
from waum.formats.spelling import WHOLE, encode
from waum.formats.table import Text, as_text
from waum.votes import Repeats, Votes

BLANK = "blank labels left out"


def assemble(
    ballots: Ballots,
    classes: Iterable[Any] | None,
    repeats: Repeats,
    missing: Sequence[str],
    merge: bool,
    max_classes: int,
) -> Votes:
    # A task or a worker that no answer names gets a row without a label.
    tasks, workers = list(ballots.tasks), list(ballots.workers)
    extra = len(tasks) + len(workers)
    label = encode(_extended(ballots.label, [""] * extra), "labels", merge, missing)
    classes = ballots.classes if classes is None else classes
    if not len(label.categories):
        left_out = "".join(f"; {what}: {n:,}" for what, n in ballots.notes.items() if n)
        cause = ": every label is blank" if len(ballots.rows) else ""
        raise WaumError(f"it holds no votes{cause}{left_out}")
    if classes is None:
        _check_classes(label, max_classes)
    else:
        classes = list(classes)
        label = _as_listed(label, classes, merge)
    frame = pd.DataFrame(
        {
            "task": encode(_extended(ballots.task, tasks + [""] * len(workers)), "tasks", merge),
            "worker": encode(
                _extended(ballots.worker, [""] * len(tasks) + workers), "workers", merge
            ),
            "label": label,
        },
        index=np.r_[ballots.rows, np.zeros(extra, np.int64)],
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)
        votes = Votes.from_frame(frame, classes=classes, repeats=repeats)
    notes = ballots.notes | dict(votes.notes) | {BLANK: votes.notes.get(BLANK, 0) - extra}
    notes["workers without a vote"] = int((votes.votes_per_worker == 0).sum())
    notes = {what: n for what, n in notes.items() if n}
    files = {task: file for task, file in ballots.files.items() if file}
    return votes if notes == votes.notes and not files else replace(votes, notes=notes, files=files)


def _extended(column: Text, cells: list[str]) -> Text:
    return pa.chunked_array(column.chunks + as_text(cells).chunks, pa.string())


def _as_listed(label: pd.Categorical, classes: list[Any], merge: bool) -> pd.Categorical:
    """A file cannot tell 1 from "1", so a label takes the type that the user's class list has."""
    listed = {str(name): name for name in classes}
    listed = {m[1]: name for text, name in listed.items() if (m := WHOLE.fullmatch(text))} | listed
    alike = {text.casefold().removesuffix("."): name for text, name in listed.items() if merge}
    names = [
        listed.get(str(name), alike.get(str(name).casefold().removesuffix("."), name))
        for name in label.categories
    ]
    codes, distinct = pd.factorize(pd.Index(names, dtype=object))
    return pd.Categorical.from_codes(np.r_[codes, -1][label.codes], distinct)


def _check_classes(label: pd.Categorical, max_classes: int) -> None:
    names = label.categories
    if len(names) > max_classes:
        raise WaumError(
            f"it has {len(names):,} different labels, such as {listing(names[:3])}, and the limit "
            f"is {max_classes:,}. If this is free text, name the right column with "
            f"{flag('label')}; if they are classes, raise {flag('max_classes')}"
        )
    once = int((np.bincount(label.codes[label.codes >= 0]) == 1).sum())
    if once > max(20, len(names) / 2):
        warnings.warn(
            f"{once:,} of the {len(names):,} labels are used only once; if this is free text, "
            f"name the right column with {flag('label')}",
            WaumWarning,
            stacklevel=2,
        )
