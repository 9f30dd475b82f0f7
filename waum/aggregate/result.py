"""Aggregation: what every method returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.votes import Votes

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Aggregation:
    """A soft label for each task of `votes`, and what the method learnt on the way.

    - `proba`: tasks × classes; rows sum to 1.
    - `confusions[j, l, k]`: the chance that worker j answers k when the truth is l.
    - `prevalence`: the share of each class.
    - `ability`, `easiness`: GLAD's α per worker and β per task.
    - `objective`: its value after each EM iteration.
    - `kept`: after pruning, which of the original tasks remain.
    """

    votes: Votes
    proba: Floats
    method: str
    confusions: Floats | None = None
    prevalence: Floats | None = None
    ability: Floats | None = None
    easiness: Floats | None = None
    objective: Floats = field(default_factory=lambda: np.empty(0))
    converged: bool = True
    kept: NDArray[np.bool_] | None = None
    drawn: NDArray[np.bool_] | None = None  # the labels that were drawn by lot

    @property
    def n_iter(self) -> int:
        return len(self.objective)

    @property
    def task_ids(self) -> NDArray[Any]:
        return self.votes.task_ids

    @property
    def rows(self) -> NDArray[np.intp]:
        """Where these tasks stood before any pruning: `x[result.rows]` are their features."""
        return np.arange(len(self.proba)) if self.kept is None else np.flatnonzero(self.kept)

    @property
    def labels(self) -> NDArray[np.intp]:
        """The likeliest class of each task, as a position in `votes.classes`; the first if tied."""
        return top_classes(self.proba).argmax(axis=1)

    @property
    def tied(self) -> NDArray[np.bool_]:
        """The tasks on which several classes came first."""
        return top_classes(self.proba).sum(axis=1) > 1 if self.drawn is None else self.drawn

    def to_frame(self) -> pd.DataFrame:
        """One row per task, in the user's ids and names. A task without a vote has no label."""
        n_votes = self.votes.votes_per_task
        label = self.votes.classes[self.labels]
        if not n_votes.all():
            label = np.where(n_votes > 0, label.astype(object), np.array(None))
        head = {
            "task": self.task_ids,
            "label": label,
            "confidence": self.proba.max(axis=1),
            "votes": n_votes,
            "tied": self.tied,
        }
        proba = pd.DataFrame(self.proba, columns=[f"p_{name}" for name in self.votes.classes])
        return pd.concat([pd.DataFrame(head), proba], axis=1)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        fit = f", {state} after {self.n_iter} iterations" if self.n_iter else ""
        n_tasks, n_classes = self.proba.shape
        return f"Aggregation({self.method}, {n_tasks:,} tasks, {n_classes:,} classes{fit})"


Estimator = Callable[[Votes], Aggregation | Floats]
"""A function from votes to confusions: an Aggregation that has them, or the bare array."""


def top_classes(proba: Floats) -> NDArray[np.bool_]:
    """Which classes come first in each row, up to rounding."""
    return proba >= proba.max(axis=1, keepdims=True) - 1e-12


def normalise(weights: Floats) -> Floats:
    """Scale the last axis to sum to 1. A row of zeros becomes uniform."""
    total = weights.sum(axis=-1, keepdims=True)
    uniform = np.full(weights.shape, 1 / weights.shape[-1])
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
