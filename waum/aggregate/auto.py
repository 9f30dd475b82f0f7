"""A method for those who do not know which to pick."""

import warnings
from typing import get_args

import numpy as np

from waum.aggregate.bwa import bwa
from waum.aggregate.clustered import clustered_dawid_skene, default_clusters
from waum.aggregate.em import check_overlap
from waum.aggregate.pooled import Model, pooled_dawid_skene
from waum.aggregate.result import Aggregation
from waum.aggregate.sparse import sparse_dawid_skene
from waum.errors import WaumWarning
from waum.votes import Votes, require_votes

MANY_CELLS = 10**7
MAX_CLUSTERS = 32  # keeps the time linear in the number of workers
TOL = 1e-6  # a part of an average needs no last digits


def aggregate_auto(votes: Votes) -> Aggregation:
    """The mean of six models' labels, from a weighted vote to a confusion matrix per worker.

    They are BWA, three pooled models, and the sparse and the clustered Dawid–Skene. They count
    equally, because a model can predict held-out votes best by using its classes for something
    other than the truth, such as the mistakes that workers share. Nothing is drawn by lot. The
    result's confusions are the mean of the pooled models'. With very many classes, the result is
    that of `sparse_dawid_skene` alone.
    """
    require_votes(votes)
    cells = votes.n_classes * max(votes.n_tasks, votes.n_workers * votes.n_classes)
    if cells >= max(MANY_CELLS, 20 * votes.n_votes):
        return sparse_dawid_skene(votes)
    check_overlap(votes)
    pooled = [pooled_dawid_skene(votes, model) for model in get_args(Model)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)  # said once above, or told by `converged`
        n_clusters = min(default_clusters(votes), MAX_CLUSTERS)
        clustered = clustered_dawid_skene(votes, n_clusters=n_clusters, tol=TOL)
        parts = [bwa(votes), *pooled, sparse_dawid_skene(votes, tol=TOL), clustered]
    proba = np.mean([part.proba for part in parts], axis=0)
    return Aggregation(
        votes,
        proba,
        "auto",
        confusions=np.mean([np.asarray(part.confusions) for part in pooled], axis=0),
        prevalence=(proba.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes),
        converged=all(part.converged for part in parts),
    )
