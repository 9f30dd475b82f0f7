"""The Bayesian weighted average of Li, Rubinstein and Cohn (2019), a part of `aggregate_auto`."""

import numpy as np

from waum.aggregate.em import check_size
from waum.aggregate.result import Aggregation, normalise
from waum.votes import Votes

PRIOR_VOTES = 15  # the weight of the prior on each worker's error rate: the authors' value
BWA_ROUNDS = 500


def bwa(votes: Votes) -> Aggregation:
    """Average the votes for and against each class, weighting workers by 1 / mean squared error.

    The prior's error rate is that of the naive soft labels, raised as the authors do. The result
    is a weighted share of the votes, so it is never as sure as a posterior.
    """
    check_size(votes, confusions=False)
    task, worker = votes.task, votes.worker
    scores = normalise(votes.counts())
    n_votes = votes.votes_per_worker
    converged = True
    for k in range(votes.n_classes):
        says = votes.label == k
        share = np.where(votes.votes_per_task > 0, scores[:, k], says.mean())
        error_rate = (share * (1 - share))[task].mean() * 4 * (1 - 1 / votes.n_classes)
        for _ in range(BWA_ROUNDS):
            errors = np.bincount(worker, (share[task] - says) ** 2, votes.n_workers)
            weight = ((PRIOR_VOTES + n_votes) / (PRIOR_VOTES * error_rate + errors + 1e-9))[worker]
            support = share.mean() + np.bincount(task, weight * says, votes.n_tasks)
            before, share = share, support / (1 + np.bincount(task, weight, votes.n_tasks))
            if np.abs(share - before).max() < 1e-4:
                break
        else:
            converged = False
        scores[:, k] = share
    return Aggregation(votes, normalise(scores), "BWA", converged=converged)
