"""A method for those who do not know which to pick."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import get_args

import numpy as np

from waum.aggregate.bwa import bwa
from waum.aggregate.cautions import warn_if_doubtful
from waum.aggregate.clustered import default_clusters, fit_clustered
from waum.aggregate.em import MAX_ITER, TOL, check_overlap
from waum.aggregate.hints import Hints
from waum.aggregate.pooled import Model, pooled_dawid_skene
from waum.aggregate.result import Aggregation
from waum.aggregate.sparse import fit_sparse
from waum.errors import WaumWarning
from waum.votes import Votes, require_votes

Refit = Callable[[Hints], Aggregation]

MANY_CELLS = 10**7
MAX_CLUSTERS = 32  # keeps the time linear in the number of workers
PART_TOL = 1e-6  # a part of an average needs no last digits


def aggregate_auto(votes: Votes) -> Aggregation:
    """The mean of six models' labels, from a weighted vote to a confusion matrix per worker.

    They are BWA, three pooled models, and the sparse and the clustered Dawid–Skene. They count
    equally, because a model can predict held-out votes best by using its classes for something
    other than the truth, such as the mistakes that workers share. Nothing is random. The result's
    confusions are the mean of the pooled models'. With very many classes, the result is that of
    `sparse_dawid_skene` alone.
    """
    require_votes(votes)
    check_overlap(votes)
    return warn_if_doubtful(auto_given_hints(votes)(Hints.none(votes)))


def auto_given_hints(votes: Votes) -> Refit:
    """`aggregate_auto` as a function of the hints. BWA's fit ignores them, so it is done once."""
    return partial(_fit, votes, None if has_many_classes(votes) else bwa(votes))


def _fit(votes: Votes, weighted: Aggregation | None, hints: Hints) -> Aggregation:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)  # the caller's to give, or in `converged`
        if weighted is None:
            return fit_sparse(votes, hints, MAX_ITER, TOL)
        weighted = replace(weighted, proba=hints.applied_to(weighted.proba))
        pooled = [pooled_dawid_skene(votes, model, hints) for model in get_args(Model)]
        sparse = fit_sparse(votes, hints, MAX_ITER, PART_TOL)
        n_clusters = min(default_clusters(votes), MAX_CLUSTERS)
        clustered = fit_clustered(votes, hints, n_clusters, MAX_ITER, PART_TOL)
    parts = [weighted, *pooled, sparse, clustered]
    proba = reduce(np.add, (part.proba for part in parts)) / len(parts)
    return Aggregation(
        votes,
        proba,
        "auto",
        confusions=np.mean([np.asarray(part.confusions) for part in pooled], axis=0),
        prevalence=(proba.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes),
        converged=all(part.converged for part in parts),
    )


def has_many_classes(votes: Votes) -> bool:
    """Whether dense labels or confusions would be large, and out of proportion to the votes."""
    cells = votes.n_classes * max(votes.n_tasks, votes.n_workers * votes.n_classes)
    return cells >= max(MANY_CELLS, 20 * votes.n_votes)
