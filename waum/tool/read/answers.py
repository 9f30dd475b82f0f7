"""The answers that every layout gives, as text; and how they become Votes."""

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError, WaumWarning
from waum.tool.read.cells import LIKE_INTEGER, STRING, Cells, Table, whole
from waum.tool.read.labels import INTEGER, SPREADSHEET_ERROR, classes_of, one_spelling
from waum.tool.read.matching import PICTURE
from waum.tool.read.messages import Notes, quoted
from waum.tool.read.options import Options
from waum.votes import Votes

BY_POSITION = "their positions"  # the source of tasks or workers that have no ids


@dataclass
class Answers:
    """What a file says, before any spelling or class is settled.

    `rows` has the columns task, worker and label. A row whose label is NA only says that its task
    or its worker exists. There may also be the columns `truth` (the task's true label), `shown`
    (its picture or text) and `file` (which of several files the row is from).
    """

    rows: Table
    sources: dict[str, str]  # where the task, the worker and the label were found, in words
    notes: Notes = field(default_factory=Counter)
    classes: Any = None  # the data set's own, which serve if the user gives none


def from_columns(
    task: Cells, worker: Cells, label: Cells, left_out: dict[str, Any], **more: Any
) -> Answers:
    """The answers in these columns, and in any `more` of those that `Answers.rows` may have.

    `left_out` has a mask of rows for each reason to leave a vote out. Its task stays.
    """
    columns = {"task": task, "worker": worker, "label": label}
    rows = pd.DataFrame(columns | more).astype(STRING)
    answers = Answers(rows, {role: quoted(cells.name) for role, cells in columns.items()})
    for reason, mask in left_out.items():
        is_out = rows["worker"].notna() & np.array(mask, bool)  # a row counts under one reason
        answers.notes[f"{reason} left out"] = int(is_out.sum())
        rows.loc[is_out, ["worker", "label"]] = None
    return answers


def as_votes(answers: Answers, options: Options) -> Votes:
    """Settle the classes and the ids, and count in `Votes.notes` all that was left out."""
    rows, notes = answers.rows, answers.notes
    labels, truths, classes = classes_of(rows, options.classes or answers.classes, options, notes)
    ids = {role: _ids(rows[role], options) for role in ("task", "worker")}
    frame = pd.DataFrame(ids | {"label": labels}, rows.index)

    known = _known(frame["task"], truths, notes) if "truth" in rows else {}
    shown = zip(frame["task"], rows["shown"].fillna(""), strict=True) if "shown" in rows else ()
    files = {str(task): file for task, file in shown if PICTURE.fullmatch(file)}
    if "file" in rows:
        frame = _once_across_files(frame, rows["file"], notes)
    with warnings.catch_warnings(action="ignore", category=WaumWarning):  # we warn of all at once
        votes = Votes.from_frame(frame, classes=classes, repeats=options.repeats)

    # To `from_frame`, every row that we left out is a blank label. Our own count is the right one.
    notes.update({what: n for what, n in votes.notes.items() if what != "blank labels left out"})
    notes["workers without a vote"] = int((votes.votes_per_worker == 0).sum())
    notes = +notes  # without the counts of zero
    if notes == votes.notes and not (files or known):
        return votes  # a copy would sort the votes again
    return replace(votes, notes=dict(notes), files=files, known=known)


def _ids(cells: Cells, options: Options) -> Any:
    """The tasks or the workers: integers if all of them are, or else text. A blank is missing."""
    # Integers need no hashing, which is most of the work. A hundred cells rule most text out.
    if all(some.str.fullmatch(INTEGER, na=False).all() for some in (cells.head(100), cells)):
        return cells.astype("int64[pyarrow]").to_numpy(int)
    codes, distinct = pd.factorize(cells)
    ids = pd.Series(distinct, name=cells.name).mask(distinct == "")
    if errors := ids[ids.str.fullmatch(SPREADSHEET_ERROR, na=False)].tolist():
        raise WaumError(f"{errors[0]!r} stands in place of a {cells.name}; write its id there")
    others = ids[~ids.str.fullmatch(INTEGER, na=True)]
    if others.str.fullmatch(LIKE_INTEGER).all():  # a blank makes pandas write 7 as 7.0
        ids.update(others.map(whole))
    if ids.str.fullmatch(INTEGER).all():
        ids = ids.astype("int64[pyarrow]")
    else:
        ids = one_spelling(ids, np.bincount(codes + 1)[1:], options)
    places, names = pd.factorize(ids)  # two spellings may have become one
    return pd.Categorical.from_codes(places, names.to_numpy()).take(codes, allow_fill=True)


def _known(tasks: pd.Series, truths: pd.Categorical, notes: Notes) -> dict[Any, Any]:
    """The true label of each task that has exactly one."""
    pairs = pd.DataFrame({"task": tasks, "truth": truths}).dropna().drop_duplicates()
    known = dict(pairs.drop_duplicates("task", keep=False).astype(object).to_numpy())
    notes["true labels that contradict each other left out"] = len(pairs) - len(known)
    return known


def _once_across_files(frame: pd.DataFrame, files: Cells, notes: Notes) -> pd.DataFrame:
    """A vote that two exports hold counts once. One that a file holds twice counts twice."""
    nth_in_file = frame.groupby([*frame, files], observed=True, dropna=False).cumcount()
    is_copy = frame.assign(nth=nth_in_file).duplicated() & frame["label"].notna()
    notes["votes that an earlier file holds too left out"] = int(is_copy.sum())
    return frame[~is_copy]
