"""Votes: who gave which label to which task, one entry per vote."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from waum.errors import WaumError, WaumWarning

Repeats = Literal["all", "first", "last", "error"]


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """A crowd's answers in long form, so that memory follows the number of votes.

    Vote `v` says that worker `worker_ids[worker[v]]` gave task `task_ids[task[v]]` the label
    `classes[label[v]]`. Votes are kept sorted by task, worker and label. A task or a worker may
    have no vote. `notes` counts what was left out, or was unusual, when the votes were read.
    """

    task: NDArray[np.intp]
    worker: NDArray[np.intp]
    label: NDArray[np.intp]
    task_ids: NDArray[Any]
    worker_ids: NDArray[Any]
    classes: NDArray[Any]
    notes: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.task) == len(self.worker) == len(self.label):
            raise WaumError("task, worker and label must have one entry per vote")
        if len(self.task) == 0:
            raise WaumError("there are no votes")
        codes = {}
        for name, names in [("task", "task_ids"), ("worker", "worker_ids"), ("label", "classes")]:
            code, ids = np.asarray(getattr(self, name)), _as_ids(getattr(self, names))
            if code.dtype.kind not in "iu" or code.min() < 0 or code.max() >= len(ids):
                raise WaumError(f"{name} must hold positions in {names}, from 0 to {len(ids) - 1}")
            codes[name] = code.astype(np.intp, copy=False)
            self._freeze(names, ids)
        pair = codes["task"] * self.n_workers + codes["worker"]
        if self.n_tasks * self.n_workers * self.n_classes < 2**63:
            order = np.argsort(pair * self.n_classes + codes["label"])
        else:
            order = np.lexsort((codes["label"], pair))
        for name, code in codes.items():
            self._freeze(name, code[order])

    def _freeze(self, name: str, array: NDArray[Any]) -> None:
        array.setflags(write=False)
        object.__setattr__(self, name, array)

    @classmethod
    def from_frame(
        cls,
        df: pd.DataFrame,
        task: Hashable = "task",
        worker: Hashable = "worker",
        label: Hashable = "label",
        classes: Iterable[Any] | None = None,
        repeats: Repeats = "all",
    ) -> Votes:
        """Read a table with one row per vote. Tasks, workers and classes are sorted by id.

        `classes` gives the full class list and its order. A blank label is no vote: it is counted
        and its task is kept. `repeats` says what to do when a worker answers a task again; the
        default counts every answer, the one choice that does not depend on the order of the rows.
        """
        if repeats not in get_args(Repeats):
            raise WaumError(f"repeats must be one of {get_args(Repeats)}, not {repeats!r}")
        if len({task, worker, label}) < 3:
            raise WaumError("task, worker and label must name three different columns")
        tasks, task_ids = _encode(df, task)
        workers, worker_ids = _encode(df, worker)
        labels, names = _encode(df, label)
        keep = labels >= 0
        notes = {"blank labels left out": int((~keep).sum())}
        for column, code in [(task, tasks), (worker, workers)]:
            if (nameless := keep & (code < 0)).any():
                row = df.index[nameless.argmax()]
                raise WaumError(f"row {row} has a label but its column {column!r} is blank")
        rows = np.flatnonzero(keep)

        pairs = pd.Index(tasks[rows] * len(worker_ids) + workers[rows])
        again = pairs.duplicated(keep="last" if repeats == "last" else "first")
        if repeats == "error" and again.any():
            at = rows[again.argmax()]
            raise WaumError(
                f"row {df.index[at]}: worker {worker_ids[workers[at]]} votes again on task "
                f"{task_ids[tasks[at]]}; set repeats to 'all', 'first' or 'last'"
            )
        notes[f"repeated votes {'kept' if repeats == 'all' else 'left out'}"] = int(again.sum())
        rows = rows if repeats == "all" else rows[~again]

        labels = labels[rows]
        if classes is not None:
            labels, names = _recode(labels, names, classes, df.index[rows])
        return cls(tasks[rows], workers[rows], labels, task_ids, worker_ids, names)._noting(notes)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, classes: Iterable[Any] | None = None) -> Votes:
        """Read a tasks × workers matrix, in its own order. −1 or NaN is no vote.

        A DataFrame's index and columns become the task and worker ids.
        """
        if not isinstance(matrix, pd.DataFrame):
            matrix = matrix if isinstance(matrix, np.ndarray) else np.array(matrix, dtype=object)
            if matrix.ndim != 2:
                raise WaumError(f"votes must be a tasks × workers matrix, not {matrix.ndim}-D")
        table = pd.DataFrame(matrix, copy=False)
        for kind, ids in [("task", table.index), ("worker", table.columns)]:
            if ids.has_duplicates:
                raise WaumError(f"the {kind} id {ids[ids.duplicated()][0]} is used twice")
        tasks, workers = np.nonzero((table.notna() & table.ne(-1)).to_numpy(dtype=bool))
        cells = pd.DataFrame({"label": table.to_numpy()[tasks, workers]})
        labels, names = _encode(cells, "label")
        tasks, workers, labels = (a[labels >= 0] for a in (tasks, workers, labels))
        if classes is not None:
            labels, names = _recode(labels, names, classes, table.index[tasks])
        ids = table.index.to_numpy(), table.columns.to_numpy()
        return cls(tasks, workers, labels, ids[0], ids[1], names)._noting({})

    def _noting(self, notes: dict[str, int]) -> Votes:
        notes["tasks without a vote"] = int((self.votes_per_task == 0).sum())
        object.__setattr__(self, "notes", {what: n for what, n in notes.items() if n})
        if self.notes:
            said = "; ".join(f"{what}: {n:,}" for what, n in self.notes.items())
            warnings.warn(said, WaumWarning, stacklevel=3)
        return self

    @property
    def n_votes(self) -> int:
        return len(self.task)

    @property
    def n_tasks(self) -> int:
        return len(self.task_ids)

    @property
    def n_workers(self) -> int:
        return len(self.worker_ids)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def votes_per_task(self) -> NDArray[np.intp]:
        return np.bincount(self.task, minlength=self.n_tasks)

    @property
    def votes_per_worker(self) -> NDArray[np.intp]:
        return np.bincount(self.worker, minlength=self.n_workers)

    def counts(self, weights: NDArray[Any] | None = None) -> NDArray[np.float64]:
        """Tasks × classes: the number of votes, or the sum of their `weights`."""
        cell = self.task * self.n_classes + self.label
        total = np.bincount(cell, weights, minlength=self.n_tasks * self.n_classes)
        return total.astype(float, copy=False).reshape(self.n_tasks, self.n_classes)

    def keep_tasks(self, mask: NDArray[np.bool_]) -> Votes:
        """The tasks where `mask` is true. Every worker and every class keeps its place."""
        mask = _as_mask(mask, self.n_tasks, "task")
        kept = mask[self.task]
        task = (np.cumsum(mask) - 1)[self.task[kept]]
        return replace(
            self,
            task=task,
            worker=self.worker[kept],
            label=self.label[kept],
            task_ids=self.task_ids[mask],
        )

    def keep_votes(self, mask: NDArray[np.bool_]) -> Votes:
        """The votes where `mask` is true. Every task, worker and class keeps its place."""
        mask = _as_mask(mask, self.n_votes, "vote")
        return replace(self, task=self.task[mask], worker=self.worker[mask], label=self.label[mask])

    def to_frame(self) -> pd.DataFrame:
        """One row per vote, in the user's ids and names."""
        return pd.DataFrame(
            {
                "task": self.task_ids[self.task],
                "worker": self.worker_ids[self.worker],
                "label": self.classes[self.label],
            }
        )

    def __len__(self) -> int:
        return self.n_votes

    def __repr__(self) -> str:
        return (
            f"Votes({self.n_votes:,} votes, {self.n_tasks:,} tasks, "
            f"{self.n_workers:,} workers, {self.n_classes:,} classes)"
        )


def _as_ids(ids: Any) -> NDArray[Any]:
    """A copy as an array, without NumPy's turning of mixed ids into text."""
    if isinstance(ids, np.ndarray):
        return ids.copy()
    return pd.Index(list(ids), tupleize_cols=False).to_numpy(copy=True)


def _as_mask(mask: ArrayLike, size: int, of: str) -> NDArray[np.bool_]:
    mask = np.asarray(mask)
    if mask.dtype != bool or mask.shape != (size,):
        raise WaumError(f"the mask must hold one True or False per {of}, {size:,} in all")
    return mask


def _encode(df: pd.DataFrame, column: Hashable) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """A column as positions in its sorted distinct values; a blank cell is −1."""
    if (found := list(df.columns).count(column)) != 1:
        problem = "is missing" if found == 0 else "appears twice"
        raise WaumError(f"the column {column!r} {problem}; the columns are {list(df.columns)}")
    try:
        codes, distinct = pd.factorize(df[column])
    except TypeError as error:
        raise WaumError(f"the column {column!r} must hold numbers or text ({error})") from None
    values = _as_ids(distinct.tolist())
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and not (values % 1).any():
        values = values.astype(np.int64)  # one blank cell makes pandas read 1 as 1.0
    if values.dtype == object:
        items = values.tolist()
        filled = [i for i, item in enumerate(items) if not isinstance(item, str) or item.strip()]
        try:
            order = np.array(sorted(filled, key=items.__getitem__), dtype=np.intp)
        except TypeError:
            order = np.array(sorted(filled, key=lambda i: repr(items[i])), dtype=np.intp)
    else:
        order = np.argsort(values)
    rank = np.full(len(values) + 1, -1)  # the extra entry maps pandas' own −1 to −1
    rank[order] = np.arange(len(order))
    return rank[codes], values[order]


def _recode(
    labels: NDArray[np.intp], names: NDArray[Any], classes: Iterable[Any], rows: pd.Index
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Labels as positions in the user's own class list."""
    listed = _as_ids(classes).tolist()
    place = {name: k for k, name in enumerate(listed)}
    if len(place) < len(listed):
        raise WaumError(f"a class appears twice in {listed}")
    recoded = np.array([place.get(name, -1) for name in names.tolist()], dtype=np.intp)[labels]
    if (recoded < 0).any():
        at = int((recoded < 0).argmax())
        name = names.tolist()[labels[at]]
        raise WaumError(f"row {rows[at]}: the label {name!r} is not among the classes {listed}")
    return recoded, _as_ids(listed)
