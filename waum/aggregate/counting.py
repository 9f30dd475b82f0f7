"""The two methods that only count votes (Appendices A.1 and A.2)."""

from dataclasses import replace

import numpy as np

from waum.aggregate.result import Aggregation
from waum.aggregate.tables import leaders, only, shares, tally
from waum.votes import Votes, require_order, require_votes


def naive_soft(votes: Votes) -> Aggregation:
    """Each task's label is the share of its votes that went to each class."""
    require_votes(votes)
    return Aggregation(votes, shares(tally(votes)), "naive soft")


def majority_vote(votes: Votes, seed: int = 0) -> Aggregation:
    """Each task takes its most voted class. Ties are broken at random, and flagged in `tied`."""
    require_order("majority_vote(votes, seed)", Votes, votes, seed)
    require_votes(votes)
    first = leaders(tally(votes))
    voted = votes.voted
    n_first = np.where(voted, np.diff(first.indptr), votes.n_classes)
    drawn = np.random.default_rng(seed).integers(n_first)
    wins = np.zeros(first.nnz, dtype=bool)
    wins[(first.indptr[:-1] + drawn)[voted]] = True
    return Aggregation(votes, only(first, wins), "majority vote", drawn=n_first > 1)


def majority_as_votes(votes: Votes, seed: int) -> Votes:
    """The majority as one worker, with a vote on each voted task. Their WAUM is the AUMC."""
    tasks = np.flatnonzero(votes.voted)
    labels = majority_vote(votes, seed).labels[tasks]
    workers = np.zeros_like(tasks)
    return replace(votes, task=tasks, worker=workers, label=labels, worker_ids=np.arange(1))
