"""Scores: the record of each task's WAUM, and of the AUMs and trusts that it comes from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from waum import algorithm
from waum.aggregate.result import Aggregation, Estimator, Floats, diagonals
from waum.errors import WaumError
from waum.ids import match
from waum.scoring.estimator import default_estimator
from waum.train import Recipe
from waum.votes import Indices, Votes

Trust = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """`waum` has one entry per task; `aum` and `trust` have one per vote, in the order of `votes`.

    `softmax` is the last epoch's: a row per vote, or a row per task if `stacked`. `estimator`
    gave the confusions, and `prune` fits it again. `margins` (epochs × votes) is kept on request.
    `x` refers to the features that were scored. `prune(alpha="auto")` trains its networks on them,
    with `recipe`, `seed` and `device`.
    """

    votes: Votes
    waum: Floats
    aum: Floats
    trust: Floats
    softmax: Floats
    stacked: bool
    estimator: Estimator = default_estimator
    margins: Floats | None = None
    x: Any = None
    trust_function: Trust = algorithm.trust
    recipe: Recipe | None = None
    seed: int = 0
    device: str = "cpu"

    def reweighted(self, confusions: Aggregation | Floats) -> Scores:
        """The same margins under other confusions, with no new training (Appendix E.2)."""
        diagonal, trust = diagonals(self.votes, confusions), self.trust_function
        again = score(self.votes, self.aum, self.softmax, self.stacked, diagonal, trust)
        return replace(self, waum=again.waum, trust=again.trust)

    def rows_of(self, votes: Votes) -> Indices:
        """Where each task of `votes` stands among those that were scored, found by its id."""
        return match(votes.task_ids, self.votes.task_ids, "the tasks that were scored")

    def of_tasks(self, votes: Votes) -> Floats:
        """The WAUM of each task of `votes`."""
        return self.waum[self.rows_of(votes)]

    def task_margins(self) -> Floats:
        """Epochs × tasks: the margins of each task's votes, weighted by trust; NaN without a vote.

        A column's mean is the WAUM, and its standard deviation is a data map's variability.
        """
        if self.margins is None:
            raise WaumError("the margins were not kept: use identify(x, votes, keep_margins=True)")
        by_epoch = [algorithm.weighted_aum(self.votes, each, self.trust) for each in self.margins]
        return np.where(self.votes.voted, by_epoch, np.nan)

    def to_frame(self) -> pd.DataFrame:
        """One row per task, in the user's ids."""
        columns = {"task": self.votes.task_ids, "waum": self.waum}
        return pd.DataFrame(columns | {"votes": self.votes.votes_per_task})

    def __repr__(self) -> str:
        return f"Scores({'stacked' if self.stacked else 'per worker'}, {self.votes})"


def score(
    votes: Votes, aum: Floats, softmax: Floats, stacked: bool, diagonal: Floats, trust: Trust
) -> Scores:
    """Lines 5 to 7 of Algorithm 1. `trust` is called once per worker, as it is there."""
    by_worker = np.split(np.argsort(votes.worker, kind="stable"), votes.votes_per_worker.cumsum())
    trusts = np.empty(votes.n_votes)
    for j in np.flatnonzero(votes.votes_per_worker):
        own = by_worker[j]
        found = trust(diagonal[j].copy(), softmax[votes.task[own] if stacked else own])
        if np.shape(found) not in ((), own.shape):
            raise WaumError("trust must return one number for each row of the softmax")
        trusts[own] = found
    if not (np.isfinite(trusts) & (trusts >= 0)).all():
        raise WaumError("trust must return weights, which are finite and not negative")
    waum = algorithm.weighted_aum(votes, aum, trusts)
    return Scores(votes, waum, aum, trusts, softmax, stacked, trust_function=trust)


def check_trust(trust: Trust) -> None:
    if not callable(trust):
        raise WaumError(f"trust must be a function like waum.algorithm.trust, not {trust!r}")
