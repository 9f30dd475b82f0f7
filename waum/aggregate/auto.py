"""A method for those who do not know which to pick: the mean of six models of the workers."""

import warnings
from dataclasses import replace
from functools import partial, reduce
from typing import get_args

import numpy as np
from scipy import sparse

from waum.aggregate.checks import has_many_classes, mostly_one_answer, warn_if_unweighable
from waum.aggregate.dawid_skene import MAX_ITER, TOL
from waum.aggregate.disputes import find_dispute
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.pooled import ROUNDS, Model, pooled_dawid_skene, strength
from waum.aggregate.result import Aggregation, normalise
from waum.aggregate.sparse import fit_sparse
from waum.aggregate.variants import default_clusters, fit_clustered
from waum.errors import WaumWarning
from waum.progress import progress_bar
from waum.votes import Votes, require_votes

MAX_CLUSTERS = 32  # keeps the time linear in the number of workers
BWA_PRIOR = 15  # in votes, the weight of the prior on each worker's error rate: the authors' value
SORTED = 8  # pseudo-counts, up to which who voted explains a tenth of the classes' variance


def aggregate_auto(votes: Votes, *, known: Known | None = None) -> Aggregation:
    """The mean of six models' labels, from a weighted vote to a confusion matrix per worker.

    They are BWA, three pooled models, and the sparse and the clustered Dawid–Skene. They count
    equally, because a model can predict held-out votes best by using its classes for something
    other than the truth, such as the mistakes that workers share. The result's confusions are the
    mean of the pooled models'. With very many classes, it is `sparse_dawid_skene` alone.

    Where the models cannot be trusted, the votes are counted: where blocs of workers disagree,
    and in some disputes within a team of two or three. Nothing is random. `known` is as in
    `dawid_skene`.
    """
    require_votes(votes)
    warn_if_unweighable(votes)
    hints = Hints.of(votes, known)
    modelled = mean_of_models(votes, hints)
    dispute = find_dispute(modelled, hints.known)
    dispute.warn()
    given = None if known is None else hints.known != UNKNOWN
    result = dispute.settled(modelled)
    return replace(result, known=given, blocs=dispute.blocs, believed=dispute.believed)


def mean_of_models(votes: Votes, hints: Hints) -> Aggregation:
    """The labels of `aggregate_auto` before any dispute is settled, and without its warnings."""
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        if has_many_classes(votes):
            return fit_sparse(votes, hints, MAX_ITER, TOL)
        uninformative = mostly_one_answer(votes)
        if not uninformative:
            hints = _with_assignment(votes, hints)
        pooled = [partial(pooled_dawid_skene, votes, model, hints) for model in get_args(Model)]
        n_clusters = min(default_clusters(votes), MAX_CLUSTERS)
        others = [
            partial(fit_sparse, votes, hints, ROUNDS, TOL),
            partial(fit_clustered, votes, hints, n_clusters, ROUNDS, TOL),
        ]
        if votes.votes_per_task.max() > 1:  # otherwise BWA is certain of every vote
            others.append(partial(bwa, votes, hints))
        parts = [fit() for fit in progress_bar(pooled + others, "Fitting models of the workers")]

    proba = reduce(np.add, (part.proba for part in parts)) / len(parts)
    if uninformative:
        proba = hints.start(votes)
    confusions = np.mean([np.asarray(part.confusions) for part in parts[: len(pooled)]], axis=0)
    prevalence = (proba.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes)
    return Aggregation(votes, proba, "auto", confusions, prevalence)


def _with_assignment(votes: Votes, hints: Hints) -> Hints:
    """Where workers meet very different classes, who voted on a task is evidence of its class.

    That happens when teams share out tasks that were sorted by class. The models would otherwise
    spread each team's tasks over all the classes. The classes that a worker met are read from the
    other workers' votes, so that the worker's own bias does not count.
    """
    counts, n_votes = votes.counts(), votes.votes_per_task
    each = 1 / np.maximum(n_votes - 1, 1)[votes.task]  # so that a task counts once for a worker
    voted = sparse.csr_array((each, (votes.task, votes.worker)), (votes.n_tasks, votes.n_workers))
    met = voted.T @ counts
    np.subtract.at(met, (votes.worker, votes.label), each)
    met, usual = met.round(9), normalise(counts.sum(axis=0) + 1)
    if (pull := strength(met, usual)) > SORTED:
        return hints
    others = voted.sign() @ (met + pull * usual) - counts * (n_votes > 1)[:, None]
    evidence = np.log(normalise(np.where(n_votes[:, None] > 0, others, usual)) / usual)
    return Hints(hints.known, evidence if hints.evidence is None else evidence + hints.evidence)


def bwa(votes: Votes, hints: Hints | None = None) -> Aggregation:
    """The Bayesian weighted average of Li, Rubinstein and Cohn (2019).

    It averages the votes for and against each class, weighting workers by 1 / mean squared error.
    The prior's error rate is that of the naive soft labels, raised as the authors do. The result
    is a weighted share of the votes, so it is never as sure as a posterior.
    """
    task, worker, label = votes.task, votes.worker, votes.label
    voted = sparse.csr_array((np.ones(len(task)), (task, worker)), (votes.n_tasks, votes.n_workers))
    cell, shape = worker * votes.n_classes + label, (votes.n_workers, votes.n_classes)
    share = normalise(votes.counts())
    error_rate = votes.votes_per_task @ (share * (1 - share)) / votes.n_votes
    prior_errors = BWA_PRIOR * error_rate * 4 * (1 - 1 / votes.n_classes) + 1e-9
    for _ in range(ROUNDS):
        # A vote's squared error is share² on the other classes, and (1 − share)² on its own.
        own = np.bincount(cell, 1 - 2 * share[task, label], np.prod(shape)).reshape(shape)
        errors = voted.T @ share**2 + own
        weight = (BWA_PRIOR + votes.votes_per_worker[:, None]) / (prior_errors + errors)
        share = (share.mean(axis=0) + votes.counts(weight.ravel()[cell])) / (1 + voted @ weight)
    hints = hints or Hints.of(votes)
    return Aggregation(votes, hints.applied_to(normalise(share)), "BWA")
