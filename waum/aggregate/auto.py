"""A method for those who do not know which to pick, and the models that only it uses."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Literal, get_args

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from waum.aggregate.checks import has_many_classes, mostly_one_answer, warn_if_unweighable
from waum.aggregate.dawid_skene import (
    MAX_ITER,
    TOL,
    Answers,
    class_totals,
    expected_counts,
    posterior,
)
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.aggregate.sparse import fit_sparse
from waum.aggregate.variants import default_clusters, fit_clustered
from waum.errors import WaumWarning
from waum.votes import Votes, require_votes

Model = Literal["one coin", "even errors", "crowd's errors"]

MAX_CLUSTERS = 32  # keeps the time linear in the number of workers
PART_TOL = 1e-6  # a part of an average needs no last digits
BWA_PRIOR = 15  # in votes, the weight of the prior on each worker's error rate: the authors' value
BWA_ROUNDS = 20  # further rounds, the more as the crowd grows, only inflate the largest weights
PSEUDO_COUNTS = 2.0 ** np.arange(11)  # the numbers of pseudo-counts that are tried
SORTED = 8  # pseudo-counts, up to which who voted explains a tenth of the classes' variance
POOLED_ROUNDS = 500
POOLED_TOL = 1e-5  # the mean change of a probability below which the rounds stop


def aggregate_auto(votes: Votes, *, known: Known | None = None) -> Aggregation:
    """The mean of six models' labels, from a weighted vote to a confusion matrix per worker.

    They are BWA, three pooled models, and the sparse and the clustered Dawid–Skene. They count
    equally, because a model can predict held-out votes best by using its classes for something
    other than the truth, such as the mistakes that workers share. Nothing is random. The result's
    confusions are the mean of the pooled models'. With very many classes, the result is that of
    `sparse_dawid_skene` alone. Where most votes come from workers with one answer, it counts.
    `known` is as in `dawid_skene`.
    """
    require_votes(votes)
    warn_if_unweighable(votes)
    hints = Hints.of(votes, known)
    return replace(fit_auto(votes, hints), known=None if known is None else hints.known != UNKNOWN)


def fit_auto(votes: Votes, hints: Hints) -> Aggregation:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)  # the caller's to give, or in `converged`
        if has_many_classes(votes):
            return fit_sparse(votes, hints, MAX_ITER, TOL)
        if not mostly_one_answer(votes):
            hints = _with_assignment(votes, hints)
        pooled = [pooled_dawid_skene(votes, model, hints) for model in get_args(Model)]
        n_clusters = min(default_clusters(votes), MAX_CLUSTERS)
        parts = [
            Aggregation(votes, hints.applied_to(bwa(votes).proba)),
            *pooled,
            fit_sparse(votes, hints, MAX_ITER, PART_TOL),
            fit_clustered(votes, hints, n_clusters, MAX_ITER, PART_TOL),
        ]
    proba: Floats = reduce(np.add, (part.proba for part in parts)) / len(parts)
    if mostly_one_answer(votes):
        proba = hints.start(votes)
    confusions = np.mean([np.asarray(part.confusions) for part in pooled], axis=0)
    prevalence = (proba.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes)
    converged = all(part.converged for part in parts)
    return Aggregation(votes, proba, "auto", confusions, prevalence, converged=converged)


def _with_assignment(votes: Votes, hints: Hints) -> Hints:
    """Where workers meet very different classes, who voted on a task is evidence of its class.

    Without it the models would spread the tasks of a team that met one class over all of them.
    What a worker met is read from the others' votes, so that their own bias does not count.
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


def bwa(votes: Votes) -> Aggregation:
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
    for _ in range(BWA_ROUNDS):
        # A vote's squared error is share² on the other classes, and (1 − share)² on its own.
        own = np.bincount(cell, 1 - 2 * share[task, label], np.prod(shape)).reshape(shape)
        errors = voted.T @ share**2 + own
        weight = (BWA_PRIOR + votes.votes_per_worker[:, None]) / (prior_errors + errors)
        share = (share.mean(axis=0) + votes.counts(weight.ravel()[cell])) / (1 + voted @ weight)
    return Aggregation(votes, normalise(share), "BWA")


def pooled_dawid_skene(votes: Votes, model: Model, hints: Hints | None = None) -> Aggregation:
    """Fit one of three models. In each, a worker's accuracy is pulled towards the crowd's.

    - "one coin": only that accuracy. Errors fall evenly, and classes are equally likely.
    - "even errors": a confusion matrix per worker, pulled towards the worker's one-coin model.
    - "crowd's errors": the same, pulled towards the crowd's matrix at the worker's level of skill.

    Each pull is as many pseudo-counts as make the counts likeliest (empirical Bayes). Each vote is
    weighed by counts from which it was itself left out, so that it cannot raise its own weight.
    """
    answers = Answers(votes)
    n_classes, n_votes = votes.n_classes, votes.votes_per_worker
    task, worker, label = votes.task, votes.worker, votes.label
    hints = hints or Hints.of(votes)
    proba = hints.start(votes)
    even = np.full(n_classes, 1 / n_classes)
    if n_classes == 1:
        return Aggregation(votes, proba, model, np.ones((votes.n_workers, 1, 1)), even)
    identity = np.eye(n_classes, dtype=bool)
    cell = worker * n_classes + label

    for turn in range(POOLED_ROUNDS):
        counts = expected_counts(answers, proba)
        right = np.einsum("jll->j", counts)
        mean = (right.sum() + 1) / (votes.n_votes + 2)
        if turn % 5 == 0:
            pull = strength(np.column_stack([right, n_votes - right]), np.array([mean, 1 - mean]))
        # A worker's skill is their odds of being right, over the crowd's.
        good, bad = right + pull * mean, n_votes - right + pull * (1 - mean)
        own = proba[task, label]
        skill_without = (good[worker] - own) / (bad[worker] - (1 - own)) * (1 - mean) / mean

        if model == "crowd's errors":
            crowd = normalise(counts.sum(axis=0) + 1)
        else:
            crowd = np.where(identity, mean, (1 - mean) / (n_classes - 1))
        skill = good / bad * (1 - mean) / mean
        simple = normalise(crowd * np.where(identity, skill[:, None, None], 1))
        if model != "one coin" and turn % 5 == 0:
            row_pull = strength(counts, simple)

        log_likelihood = np.empty(proba.shape)
        for truth in range(n_classes):
            # Each vote's chance if this were the true class: row `truth` of `simple`, without it.
            chance = crowd[truth][label] * np.where(label == truth, skill_without, 1)
            chance /= 1 + crowd[truth, truth] * (skill_without - 1)
            if model != "one coin":
                row, own = counts[:, truth], proba[:, truth][task]
                same = np.maximum(row.ravel()[cell] - own, 0)
                chance = (same + row_pull * chance) / (row.sum(axis=1)[worker] - own + row_pull)
            log_likelihood[:, truth] = np.bincount(task, np.log(chance), votes.n_tasks)
        prevalence = even if model == "one coin" else normalise(class_totals(proba) + 1)
        before, (proba, _) = proba, posterior(hints.added_to(log_likelihood), prevalence)
        if settled := bool(np.abs(proba - before).mean() < POOLED_TOL):
            break
    confusions = simple if model == "one coin" else normalise(counts + row_pull * simple)
    return Aggregation(votes, proba, model, confusions, prevalence, converged=settled)


def strength(counts: Floats, mean: Floats) -> float:
    """The s under which rows drawn from Dirichlet(s × mean) best explain the rows of `counts`."""
    totals, seen = counts.sum(axis=-1), counts > 0
    counts, mean = counts[seen], np.broadcast_to(mean, counts.shape)[seen]

    def log_evidence(s: float) -> float:
        cells = gammaln(counts + s * mean) - gammaln(s * mean)
        return cells.sum() - (gammaln(totals + s) - gammaln(s)).sum()

    # Among strengths that are equally good up to rounding, the strongest.
    evidence = np.array([log_evidence(s) for s in PSEUDO_COUNTS])
    return float(PSEUDO_COUNTS[evidence >= evidence.max() - 1e-6][-1])
