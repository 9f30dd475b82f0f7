"""Dawid–Skene models in which workers borrow from the crowd: the parts of `aggregate_auto`.

Two things set them apart from Algorithm 2. A worker's estimates are pulled towards a simpler model,
by as many pseudo-counts as make the counts likeliest (empirical Bayes). And each vote is weighed
by counts from which it was itself left out, so that it cannot raise its own weight.
"""

from typing import Literal

import numpy as np
from scipy.special import gammaln

from waum.aggregate.answers import Answers
from waum.aggregate.dawid_skene import class_totals, expected_counts
from waum.aggregate.em import posterior
from waum.aggregate.hints import Hints
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.votes import Votes

Model = Literal["one coin", "even errors", "crowd's errors"]

PSEUDO_COUNTS = 2.0 ** np.arange(11)  # the numbers of pseudo-counts that are tried
POOLED_ROUNDS = 500
POOLED_TOL = 1e-5  # the mean change of a probability below which the rounds stop


def pooled_dawid_skene(votes: Votes, model: Model, hints: Hints | None = None) -> Aggregation:
    """Fit one of three models. In each, a worker's accuracy is pulled towards the crowd's.

    - "one coin": only that accuracy. Errors fall evenly, and classes are equally likely.
    - "even errors": a confusion matrix per worker, pulled towards the worker's one-coin model.
    - "crowd's errors": the same, pulled towards the crowd's matrix at the worker's level of skill.
    """
    answers = Answers(votes)
    n_classes, n_votes = votes.n_classes, votes.votes_per_worker
    task, worker, label = votes.task, votes.worker, votes.label
    hints = hints or Hints.none(votes)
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
