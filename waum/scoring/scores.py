"""Scores: the record of each task's WAUM, and of the AUMs and trusts that it comes from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats, diagonals
from waum.algorithm import trust, weighted_aum
from waum.votes import Votes

VOTES_PER_CLASS = 100  # that the median worker must have, to teach a network of their own


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """`waum` has one entry per task; `aum` and `trust` have one per vote, in the order of `votes`.

    `softmax` is the last epoch's: a row per vote, or a row per task if `stacked`. `estimator`
    gave the confusions, and `prune` fits it again. `margins` (epochs × votes) is kept on request.
    `x` refers to the features that were scored, which `prune(alpha="auto")` needs.
    """

    votes: Votes
    waum: Floats
    aum: Floats
    trust: Floats
    softmax: Floats
    stacked: bool
    estimator: Estimator = dawid_skene
    margins: Floats | None = None
    x: Floats | None = None

    def reweighted(self, confusions: Aggregation | Floats) -> Scores:
        """The same margins under other confusions, with no new training (Appendix E.2)."""
        again = score(self.votes, self.aum, self.softmax, self.stacked, confusions=confusions)
        return replace(self, waum=again.waum, trust=again.trust)

    def to_frame(self) -> pd.DataFrame:
        """One row per task, in the user's ids."""
        columns = {"task": self.votes.task_ids, "waum": self.waum}
        return pd.DataFrame(columns | {"votes": self.votes.votes_per_task})

    def __repr__(self) -> str:
        return f"Scores({'stacked' if self.stacked else 'per worker'}, {self.votes})"


def median_votes(votes: Votes) -> float:
    """The number of votes of the median worker, among those who voted."""
    return float(np.median(votes.votes_per_worker[votes.votes_per_worker > 0]))


def too_few_votes(votes: Votes) -> bool:
    """Whether the workers have too few votes for a network each."""
    return median_votes(votes) < VOTES_PER_CLASS * votes.n_classes


def score(
    votes: Votes,
    aum: Floats,
    softmax: Floats,
    stacked: bool,
    estimator: Estimator = dawid_skene,
    confusions: Aggregation | Floats | None = None,
    margins: Floats | None = None,
) -> Scores:
    """Lines 5 to 7 of Algorithm 1. Without `confusions`, the estimator is fitted."""
    diagonal = diagonals(votes, estimator(votes) if confusions is None else confusions)
    row = votes.task if stacked else np.arange(votes.n_votes)
    # In blocks, so that no votes × classes array is made for a crowd with many classes.
    blocks = np.array_split(np.arange(votes.n_votes), 1 + votes.n_votes * votes.n_classes // 2**22)
    trusts = np.concatenate([trust(diagonal[votes.worker[b]], softmax[row[b]]) for b in blocks])
    waum = weighted_aum(votes, aum, trusts)
    return Scores(votes, waum, aum, trusts, softmax, stacked, estimator, margins)
