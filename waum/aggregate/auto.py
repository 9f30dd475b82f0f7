"""A method for those who do not know which to pick."""

from typing import get_args

import numpy as np

from waum.aggregate.bwa import bwa
from waum.aggregate.em import check_overlap
from waum.aggregate.pooled import Model, pooled_dawid_skene
from waum.aggregate.result import Aggregation
from waum.aggregate.sparse import sparse_dawid_skene
from waum.votes import Votes

MANY_CELLS = 10**7


def aggregate_auto(votes: Votes) -> Aggregation:
    """The mean of four models' labels, from a weighted vote to a confusion matrix per worker.

    Each pooled model learns from the votes how far workers differ. The four count equally, because
    a model can predict held-out votes best by using its classes for something other than the truth,
    such as the mistakes that workers share. Nothing is drawn by lot. The result's confusions are
    the mean of the pooled models'. A crowd with very many classes goes to `sparse_dawid_skene`.
    """
    cells = votes.n_classes * max(votes.n_tasks, votes.n_workers * votes.n_classes)
    if cells >= max(MANY_CELLS, 20 * votes.n_votes):
        return sparse_dawid_skene(votes)
    check_overlap(votes)
    pooled = [pooled_dawid_skene(votes, model) for model in get_args(Model)]
    parts = [*pooled, bwa(votes)]
    proba = np.mean([part.proba for part in parts], axis=0)
    return Aggregation(
        votes,
        proba,
        "auto",
        confusions=np.mean([np.asarray(part.confusions) for part in pooled], axis=0),
        prevalence=(proba.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes),
        converged=all(part.converged for part in parts),
    )
