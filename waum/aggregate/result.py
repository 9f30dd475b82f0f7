"""Aggregation: what every method returns."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from waum.aggregate.tables import SparseConfusions, dense, leaders
from waum.errors import WaumError
from waum.ids import positions
from waum.votes import Indices, Votes

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Aggregation:
    """A soft label for each task of `votes`, and what the method learnt on the way.

    - `proba`: tasks × classes; rows sum to 1. It may be given as a sparse table.
    - `confusions[j, l, k]`: the chance that worker j answers k when the truth is l.
    - `prevalence`: the share of each class.
    - `ability`, `easiness`: GLAD's α per worker and β per task.
    - `cluster`: each worker's group, when workers are clustered.
    - `objective`: its value after each EM iteration.
    - `kept`: after pruning, which of the original tasks remain.
    """

    votes: Votes
    table: Any  # `proba` as it was given
    method: str
    confusions: Floats | SparseConfusions | None
    prevalence: Floats | None
    objective: Floats
    ability: Floats | None = None
    easiness: Floats | None = None
    converged: bool = True
    kept: NDArray[np.bool_] | None = None
    drawn: NDArray[np.bool_] | None = None  # the labels that were drawn at random, to break a tie
    cluster: NDArray[np.intp] | None = None
    known: NDArray[np.bool_] | None = None  # the labels that were given, and held fixed

    def __init__(
        self,
        votes: Votes,
        proba: Floats | sparse.csr_array | None = None,
        method: str = "",
        confusions: Floats | SparseConfusions | None = None,
        prevalence: Floats | None = None,
        **others: Any,
    ) -> None:
        # `dataclasses.replace` reads every field, so `proba` is none: it would be made dense.
        if unknown := others.keys() - {field.name for field in fields(self)}:
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        others["table"] = others["table"] if proba is None else proba
        others.setdefault("objective", np.empty(0))
        vars(self).update(
            others, votes=votes, method=method, confusions=confusions, prevalence=prevalence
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
        """The likeliest class of each task, as a position in `votes.classes`; the first if tied."""
        if not sparse.issparse(self.table):
            return top_classes(self.proba).argmax(axis=1)
        first = leaders(self.table)
        labels = first.indices.take(first.indptr[:-1], mode="clip").astype(np.intp)
        return np.where(np.diff(first.indptr) > 0, labels, 0)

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
        """The tasks about which there is anything to say."""
        voted = self.votes.votes_per_task > 0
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
        label = self.votes.classes[self.labels]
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
    return estimator(votes)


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
        raise WaumError("this estimator gives no confusions; use one that does, like dawid_skene")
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
    rows = _positions(result.task_ids, votes.task_ids, "task")
    columns = _positions(result.votes.classes, votes.classes, "class")
    kept = np.isin(np.arange(votes.n_tasks), rows)
    if (np.diff(rows) > 0).all() and np.array_equal(columns, np.arange(votes.n_classes)):
        return result if np.array_equal(rows, result.rows) else replace(result, kept=kept)
    proba = np.zeros((votes.n_tasks, votes.n_classes))
    proba[np.ix_(rows, columns)] = result.proba
    return Aggregation(votes.keep_tasks(kept), proba[kept], result.method, kept=kept)


def _positions(some: np.ndarray, among: np.ndarray, kind: str) -> Indices:
    found = positions(some, among)
    if (found < 0).any():
        raise WaumError(
            f"the labels name the {kind} {some.tolist()[found.argmin()]!r}, which these votes "
            f"do not have; theirs look like {among.tolist()[0]!r}"
        )
    return found
