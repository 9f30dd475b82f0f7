"""Aggregation: what every method returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from waum.aggregate.tables import Floats, SparseConfusions, dense, leaders, shares, tally
from waum.errors import WaumError
from waum.ids import match
from waum.votes import Votes, require_votes

Mask = NDArray[np.bool_]

# What `labels` holds for a task that has none. Unlike −1, it cannot index an array of classes.
NO_LABEL = np.iinfo(np.int32).min
_NO_CONFUSIONS = "this estimator gives no confusions; use one that does, like dawid_skene"


@dataclass(frozen=True, eq=False, repr=False)
class Aggregation:
    """A soft label for each task of `votes`, and what the method learnt on the way.

    `Aggregation(votes, table)` makes one from your own probabilities, tasks × classes.

    - `proba`: that table as an array, in which each row sums to 1.
    - `confusions[j, l, k]`: the chance that worker j answers k when the truth is l.
    - `prevalence`: the share of each class.
    - `ability`, `easiness`: GLAD's α per worker and β per task.
    - `cluster`: each worker's group, when workers are clustered.
    - `objective`: its value after each EM iteration.
    - `kept`: after pruning, which of the original tasks remain.
    - `blocs`: where workers err together, the worker ids of each side.
    - `believed`: the position in `blocs` of the side that known labels favour, if there are enough.
    """

    votes: Votes
    table: Any  # an array or, with many classes, a sparse table as in tables.py
    method: str = ""
    confusions: Floats | SparseConfusions | None = None
    prevalence: Floats | None = None
    objective: Floats = field(default_factory=lambda: np.empty(0))
    ability: Floats | None = None
    easiness: Floats | None = None
    converged: bool = True
    kept: NDArray[np.bool_] | None = None
    drawn: NDArray[np.bool_] | None = None  # the labels that were drawn at random, to break a tie
    cluster: NDArray[np.intp] | None = None
    known: NDArray[np.bool_] | None = None  # the labels that were given, and held fixed
    blocs: Sequence[list[Any]] = ()
    believed: int | None = None

    def __post_init__(self) -> None:
        require_votes(self.votes)
        if not sparse.issparse(self.table):
            object.__setattr__(self, "table", np.asarray(self.table))
        expected = (self.votes.n_tasks, self.votes.n_classes)
        if self.table.shape != expected:
            raise WaumError(
                f"these votes need probabilities of the shape {expected}, tasks × classes, "
                f"and not {self.table.shape}"
            )
        if self.kept is not None and self.kept.sum() != self.votes.n_tasks:
            raise WaumError(
                f"`kept` marks {self.kept.sum():,} tasks, but the votes have {self.votes.n_tasks:,}"
            )

    @cached_property
    def proba(self) -> Floats:
        """With a thousand classes this takes gigabytes, so it is built when it is first read."""
        return dense(self.table) if sparse.issparse(self.table) else self.table

    @property
    def n_iter(self) -> int:
        return len(self.objective)

    @property
    def task_ids(self) -> NDArray[Any]:
        return self.votes.task_ids

    @property
    def rows(self) -> NDArray[np.intp]:
        """Where these tasks stood before any pruning: `x[result.rows]` are their features."""
        return np.arange(self.votes.n_tasks) if self.kept is None else np.flatnonzero(self.kept)

    @property
    def labels(self) -> NDArray[np.intp]:
        """The likeliest class of each task, as a position in `votes.classes`; the first if tied.

        A task without a label, such as one without a vote, gets a large negative number, which is
        no position. `has_label` marks the others.
        """
        if sparse.issparse(self.table):
            first = leaders(self.table)
            likeliest = first.indices.take(first.indptr[:-1], mode="clip").astype(np.intp)
        else:
            likeliest = top_classes(self.proba).argmax(axis=1)
        return np.where(self.has_label, likeliest, NO_LABEL)

    @property
    def confidence(self) -> Floats:
        """The probability of each task's likeliest class."""
        if not sparse.issparse(self.table):
            return self.proba.max(axis=1)
        return np.maximum(self.table.max(axis=1).toarray().ravel(), 1 / self.votes.n_classes)

    @property
    def tied(self) -> NDArray[np.bool_]:
        """The tasks on which several classes came first."""
        if self.drawn is not None:
            return self.drawn
        if not sparse.issparse(self.table):
            return top_classes(self.proba).sum(axis=1) > 1
        return (np.diff(leaders(self.table).indptr) != 1) & (self.votes.n_classes > 1)

    @property
    def has_label(self) -> NDArray[np.bool_]:
        """Which tasks have a label: those with a vote, and those whose label was known."""
        voted = self.votes.voted
        return voted if self.known is None else voted | self.known

    @property
    def diagonals(self) -> Floats:
        """Workers × classes: each worker's chance to be right on each class."""
        return diagonals(self.votes, self)

    @property
    def worker_accuracy(self) -> Floats:
        """The share of each worker's votes that these labels expect to be right; NaN if no vote."""
        votes = self.votes
        right = np.bincount(votes.worker, self.table[votes.task, votes.label], votes.n_workers)
        return right / np.where(votes.votes_per_worker > 0, votes.votes_per_worker, np.nan)

    def to_frame(self, proba: bool = True) -> pd.DataFrame:
        """One row per task, in the user's ids and names. A task without a vote has no label.

        `proba=False` leaves out the column per class, which is most of the size with many classes.
        """
        label = self.votes.classes[self.labels.clip(0)]
        if not self.has_label.all():
            label = np.where(self.has_label, label.astype(object), np.array(None))
        head = {
            "task": self.task_ids,
            "label": label,
            "confidence": self.confidence,
            "votes": self.votes.votes_per_task,
            "tied": self.tied,
        }
        if not proba:
            return pd.DataFrame(head)
        names = [f"p_{name}" for name in self.votes.classes]
        if len(set(names)) < len(names):  # such as 1 and "1"
            names = [f"p_{name!r}" for name in self.votes.classes]
        each = pd.DataFrame(self.proba, columns=names)
        return pd.concat([pd.DataFrame(head), each], axis=1)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        fit = f", {state} after {self.n_iter} iterations" if self.n_iter else ""
        n_tasks, n_classes = self.table.shape
        return f"Aggregation({self.method}, {n_tasks:,} tasks, {n_classes:,} classes{fit})"


def require_result(result: object) -> None:
    if not isinstance(result, Aggregation):
        raise WaumError(
            f"result must come from waum.label or an aggregator, not be a {type(result).__name__}"
        )


Estimator = Callable[[Votes], Aggregation | Floats]
"""A function from votes to confusions: an Aggregation that has them, or the bare array."""


def estimated(votes: Votes, estimator: Estimator) -> Aggregation | Floats:
    if not callable(estimator):
        raise WaumError(
            f"estimator must be a function of the votes, like waum.dawid_skene, not {estimator!r}"
        )
    estimate = estimator(votes)
    if isinstance(estimate, Aggregation) and estimate.votes is not votes:
        return _confusions_for(votes, estimate)
    return estimate


def _confusions_for(votes: Votes, fitted: Aggregation) -> Aggregation | Floats:
    """The confusions of a fit to other votes, for the workers and the classes of these."""
    workers = match(votes.worker_ids, fitted.votes.worker_ids, "the workers of the estimate")
    classes = match(votes.classes, fitted.votes.classes, "the classes of the estimate")
    if fitted.confusions is None:
        raise WaumError(_NO_CONFUSIONS)
    if isinstance(fitted.confusions, SparseConfusions):  # as an array, they could take gigabytes
        confusions = fitted.confusions.of(workers, classes)
        return Aggregation(votes, shares(tally(votes)), fitted.method, confusions)
    return fitted.confusions[np.ix_(workers, classes, classes)]


def top_classes(proba: Floats) -> NDArray[np.bool_]:
    """Which classes come first in each row, up to rounding."""
    return proba >= proba.max(axis=1, keepdims=True) - 1e-12


def normalise(weights: Floats) -> Floats:
    """Scale the last axis to sum to 1. A row of zeros becomes uniform."""
    total = np.einsum("...k->...", weights)[..., None]  # faster than `sum` along short rows
    uniform = np.full_like(weights, 1 / weights.shape[-1], dtype=float)
    return np.divide(weights, total, out=uniform, where=total > 0)


def diagonals(votes: Votes, estimate: Aggregation | Floats) -> Floats:
    """Workers × classes: each worker's chance to be right on each class, from any estimate."""
    confusions = estimate.confusions if isinstance(estimate, Aggregation) else np.asarray(estimate)
    if confusions is None:
        raise WaumError(_NO_CONFUSIONS)
    shape = (votes.n_workers, votes.n_classes, votes.n_classes)
    if confusions.shape != shape:
        raise WaumError(
            f"confusions must be workers × classes × classes, {shape}, not {confusions.shape}"
        )
    diagonal = confusions.diagonal(axis1=1, axis2=2)
    if not ((diagonal >= 0) & (diagonal <= 1 + 1e-9)).all():
        raise WaumError("confusions must be probabilities, between 0 and 1")
    return diagonal


def matched(result: Aggregation, votes: Votes) -> Aggregation:
    """`result`, such that its `rows` are positions in `votes` and its columns are their classes.

    It may come from `votes.keep_tasks(mask)`, or from a table of votes in another order.
    """
    rows = match(result.task_ids, votes.task_ids, "the tasks of the votes")
    columns = match(result.votes.classes, votes.classes, "the classes of the votes")
    kept = np.isin(np.arange(votes.n_tasks), rows)
    if (np.diff(rows) > 0).all() and np.array_equal(columns, np.arange(votes.n_classes)):
        return result if np.array_equal(rows, result.rows) else replace(result, kept=kept)
    proba = np.zeros((votes.n_tasks, votes.n_classes))
    proba[np.ix_(rows, columns)] = result.proba
    return Aggregation(votes.keep_tasks(kept), proba[kept], result.method, kept=kept)
