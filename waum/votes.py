"""Votes: who gave which label to which task, one entry per vote."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from waum.errors import WaumError, WaumWarning
from waum.ids import EXACT, as_ids, class_list, encode, positions, recode

Repeats = Literal["all", "first", "last", "error"]
Indices = NDArray[np.intp]  # positions, in the tasks, the workers, the classes or the votes

NO_WORKER = "unknown"  # the id of the one worker of labels that came without workers


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """A crowd's answers in long form, so that memory follows the number of votes.

    Vote `v` says that worker `worker_ids[worker[v]]` gave task `task_ids[task[v]]` the label
    `classes[label[v]]`. Votes are kept sorted by task, worker and label. A task or a worker may
    have no vote. `notes` counts what was left out, or was unusual, when the votes were read.
    `files` names each task's picture, by its id as text, where an export says which it is.
    `known` has the true labels that the export itself holds, by task id.
    `listed` has the task ids in the order of the table that they came from, which features without
    ids may follow. It is None once `in_order` has settled the order.
    """

    task: NDArray[np.intp]
    worker: NDArray[np.intp]
    label: NDArray[np.intp]
    task_ids: NDArray[Any]
    worker_ids: NDArray[Any]
    classes: NDArray[Any]
    notes: Mapping[str, int] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    known: Mapping[Any, Any] = field(default_factory=dict)
    listed: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if not len(self.task) == len(self.worker) == len(self.label):
            raise WaumError("task, worker and label must have one entry per vote")
        if len(self.task) == 0:
            raise WaumError("there are no votes")
        codes = {}
        for name, names in [("task", "task_ids"), ("worker", "worker_ids"), ("label", "classes")]:
            code, ids = np.asarray(getattr(self, name)), as_ids(getattr(self, names))
            whole = code.ndim == 1 and code.dtype.kind in "iu"
            if not whole or code.min() < 0 or code.max() >= len(ids):
                raise WaumError(f"{name} must hold positions in {names}, from 0 to {len(ids) - 1}")
            codes[name] = code.astype(np.intp, copy=False)
            self._freeze(names, ids)
        in_order = _sorted(list(codes.values()), (self.n_tasks, self.n_workers, self.n_classes))
        for name, code in zip(codes, in_order, strict=True):
            self._freeze(name, code)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Make the arrays read-only again after unpickling.

        Large ones come back writeable, in a form that SciPy cannot index with.
        """
        self.__dict__.update(state)
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                self._freeze(name, value)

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
        if not isinstance(df, pd.DataFrame):
            raise WaumError(
                f"from_frame needs a pandas DataFrame, not {type(df).__name__}; "
                "read_votes reads a file, and from_matrix an array"
            )
        if task in (worker, label) or worker == label:
            raise WaumError("task, worker and label must name three different columns")
        tasks, task_ids = encode(df, task)
        workers, worker_ids = encode(df, worker)
        labels, names = encode(df, label)
        listed = None if numbered(task_ids) else task_ids[pd.unique(tasks[tasks >= 0])]
        keep = labels >= 0
        notes = {"blank labels left out": int((~keep).sum())}
        for column, code in [(task, tasks), (worker, workers)]:
            if (nameless := keep & (code < 0)).any():
                row = df.index[nameless.argmax()]
                raise WaumError(f"row {row} has a label but its column {column!r} is blank")
        rows = np.flatnonzero(keep)

        if repeats != "all":
            pairs = (tasks * len(worker_ids) + workers)[rows]
            again = pd.Index(pairs).duplicated(keep="last" if repeats == "last" else "first")
            notes["repeated votes left out"] = int(again.sum())
            if repeats == "error" and again.any():
                at = rows[again.argmax()]
                raise WaumError(
                    f"row {df.index[at]}: worker {worker_ids[workers[at]]} votes again on task "
                    f"{task_ids[tasks[at]]}; set repeats to 'all', 'first' or 'last'"
                )
            rows = rows[~again]

        if len(rows) < len(df):
            tasks, workers, labels = tasks[rows], workers[rows], labels[rows]
        if classes is not None:
            labels, names = recode(labels, names, class_list(classes), df.index[rows])
        votes = cls(tasks, workers, labels, task_ids, worker_ids, names, listed=listed)
        again = (votes.task[1:] == votes.task[:-1]) & (votes.worker[1:] == votes.worker[:-1])
        return votes._noting(notes | {"repeated votes kept": int(again.sum())})

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, classes: Iterable[Any] | None = None) -> Votes:
        """Read a tasks × workers matrix, in its own order. −1 or NaN is no vote.

        A DataFrame's index and columns become the task and worker ids. If `classes` lists −1, it
        is a label like the others.
        """
        listed = None if classes is None else class_list(classes)
        table, voted = _table_and_mask(matrix, listed or [])
        _require_unique("task", table.index)
        _require_unique("worker", table.columns)
        tasks, workers = np.nonzero(voted)
        whole = table.to_numpy()
        if whole.dtype.kind == "f" and (np.abs(whole[tasks, workers]) >= EXACT).any():
            whole = table.astype(object).to_numpy()  # long whole numbers beside a column of floats
        cells = pd.DataFrame({"label": whole[tasks, workers]})
        labels, names = encode(cells, "label")
        tasks, workers, labels = (a[labels >= 0] for a in (tasks, workers, labels))
        if listed is not None:
            labels, names = recode(labels, names, listed, table.index[tasks])
        ids = table.index.to_numpy(), table.columns.to_numpy()
        return cls(tasks, workers, labels, ids[0], ids[1], names, listed=ids[0])._noting({})

    @classmethod
    def from_labels(cls, labels: ArrayLike, classes: Iterable[Any] | None = None) -> Votes:
        """One label for each task, with no workers. None or NaN is no label.

        The index of a pandas Series becomes the task ids. One nameless worker casts all the votes.
        """
        if np.ndim(labels) != 1:
            raise WaumError(
                f"from_labels takes one label for each task, and these have the shape "
                f"{np.shape(labels)}; from_matrix takes a column for each worker"
            )
        column = pd.Series(labels)
        _require_unique("task", column.index)
        codes, names = encode(column.to_frame("label"), "label")
        tasks = np.flatnonzero(codes >= 0)
        codes = codes[tasks]
        if classes is not None:
            codes, names = recode(codes, names, class_list(classes), column.index[tasks])
        task_ids, nobody = column.index.to_numpy(), np.array([NO_WORKER], dtype=object)
        return cls(tasks, np.zeros_like(tasks), codes, task_ids, nobody, names)._noting({})

    def _noting(self, notes: dict[str, int]) -> Votes:
        """Keep the counts in `notes` that are not zero, and show them in a warning."""
        notes["tasks without a vote"] = int((~self.voted).sum())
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
    def voted(self) -> NDArray[np.bool_]:
        """Which tasks have a vote. The others take no part in any cut, mean or training set."""
        return self.votes_per_task > 0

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
        gone = set(self.task_ids[~mask].tolist())
        return replace(
            self,
            known={task: label for task, label in self.known.items() if task not in gone},
            task=task,
            worker=self.worker[kept],
            label=self.label[kept],
            task_ids=self.task_ids[mask],
        )

    def in_order(self, task_ids: Iterable[Any]) -> Votes:
        """The same votes with the tasks in this order, such as that of your features.

        An id that is new gets a task without a vote. A task without a vote may be left out.
        """
        if isinstance(task_ids, str | set) or not isinstance(task_ids, Iterable):
            raise WaumError(f"task_ids must be a list of ids, not a {type(task_ids).__name__}")
        ids = as_ids(task_ids.tolist() if hasattr(task_ids, "tolist") else task_ids)
        if (again := pd.Index(ids, tupleize_cols=False).duplicated()).any():
            raise WaumError(f"the task id {ids[again][0]} is used twice")
        task = positions(self.task_ids, ids)[self.task]
        if (task < 0).any():
            lacking = self.task_ids.tolist()[self.task[task.argmin()]]
            raise WaumError(f"the task {lacking!r} has votes, and is not among {ids[:2].tolist()}…")
        return replace(self, task=task, task_ids=ids, listed=None)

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


def numbered(ids: NDArray[Any]) -> bool:
    """Whether the ids are 0, 1, 2 and so on, and thus their own positions."""
    return ids.dtype.kind in "iu" and np.array_equal(ids, np.arange(len(ids)))


def require_order(call: str, kind: type, argument: object, *others: object) -> None:
    """Refuse a call in which `argument` should be a `kind`, and one of the `others` is instead."""
    if not isinstance(argument, kind) and any(isinstance(other, kind) for other in others):
        raise WaumError(f"the arguments are the wrong way round; the order is {call}")


def require_votes(votes: object) -> None:
    if not isinstance(votes, Votes):
        raise WaumError(
            f"votes must be a waum.Votes, not {type(votes).__name__}; make one with "
            "Votes.from_frame, Votes.from_matrix or read_votes"
        )


def _require_unique(kind: str, ids: pd.Index) -> None:
    if ids.has_duplicates:
        raise WaumError(f"the {kind} id {ids[ids.duplicated()][0]} is used twice")


def _table_and_mask(matrix: Any, classes: list[Any]) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    """The matrix as a table, and which of its cells hold a vote.

    NaN is no vote. Neither is −1, unless it is among the `classes`.
    """
    no_vote: list[Any] = [-1, "-1"]
    if not isinstance(matrix, pd.DataFrame):
        matrix = matrix if isinstance(matrix, np.ndarray) else np.array(matrix, dtype=object)
        if matrix.ndim != 2:
            raise WaumError(f"votes must be a tasks × workers matrix, not {matrix.ndim}-D")
        if matrix.dtype.kind == "U":
            no_vote.append("nan")  # what NumPy makes of NaN in an array of text
    table = pd.DataFrame(matrix, copy=False)
    voted = table.notna()
    for mark in no_vote:
        if mark not in classes:
            voted &= table.ne(mark)
    return table, voted.to_numpy(dtype=bool)


def _sorted(codes: list[NDArray[np.intp]], sizes: tuple[int, ...]) -> list[NDArray[np.intp]]:
    """The votes' tasks, workers and labels, sorted by task, then worker, then label.

    The three are packed into one number per vote. Sorting that is several times faster than
    `np.lexsort`.
    """
    if (span := math.prod(sizes)) >= 2**63:
        order = np.lexsort(codes[::-1])
        return [code[order] for code in codes]
    packed: NDArray[Any] = np.zeros(len(codes[0]), np.uint32 if span < 2**32 else np.int64)
    for code, size in zip(codes, sizes, strict=True):
        packed *= size
        np.add(packed, code, out=packed, casting="unsafe")
    packed.sort()
    unpacked = []
    for size in sizes[::-1]:
        rest = packed // size  # several times faster than np.divmod
        packed -= rest * size
        unpacked.append(packed.astype(np.intp, copy=False))
        packed = rest
    return unpacked[::-1]


def _as_mask(mask: ArrayLike, size: int, of: str) -> NDArray[np.bool_]:
    mask = np.asarray(mask)
    if mask.dtype != bool or mask.shape != (size,):
        raise WaumError(f"the mask must hold one True or False per {of}, {size:,} in all")
    return mask
