"""The two methods that only count votes (Appendices A.1 and A.2)."""

import numpy as np

from waum.aggregate.result import Aggregation, normalise, top_classes
from waum.votes import Votes


def naive_soft(votes: Votes) -> Aggregation:
    """Each task's label is the share of its votes that went to each class."""
    return Aggregation(votes, normalise(votes.counts()), "naive soft")


def majority_vote(votes: Votes, seed: int = 0) -> Aggregation:
    """Each task takes its most voted class. Ties are drawn by lot, and flagged in `tied`."""
    first = top_classes(votes.counts())
    n_first = first.sum(axis=1)
    lot = np.random.default_rng(seed).integers(n_first)
    winner = first & (first.cumsum(axis=1) == lot[:, None] + 1)
    winner[votes.votes_per_task == 0] = True
    return Aggregation(votes, normalise(winner.astype(float)), "majority vote", drawn=n_first > 1)
