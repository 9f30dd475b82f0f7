"""Weighted Dawid–Skene: lines 10 and 11 of Algorithm 1."""

from dataclasses import replace

import numpy as np

from waum.aggregate.candidates import shares, tally
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator, diagonals, estimated
from waum.votes import Votes, require_votes


def weighted_dawid_skene(votes: Votes, *, estimator: Estimator = dawid_skene) -> Aggregation:
    """Count each vote for its worker's chance to be right on the class that it names.

    A task whose votes all weigh 0 falls back on its naive soft label.
    """
    require_votes(votes)
    estimate = estimated(votes, estimator)
    weight = diagonals(votes, estimate)[votes.worker, votes.label]
    weightless = np.bincount(votes.task, weight, votes.n_tasks) == 0
    proba = shares(tally(votes, np.where(weightless[votes.task], 1.0, weight)))
    if isinstance(estimate, Aggregation):
        return replace(estimate, proba=proba, method="weighted Dawid–Skene", drawn=None, known=None)
    return Aggregation(votes, proba, "weighted Dawid–Skene", confusions=np.asarray(estimate))
