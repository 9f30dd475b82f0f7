"""Three models for `aggregate_auto`, in which a worker with few votes is taken to be typical."""

from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from waum.aggregate.dawid_skene import BLOCK, Answers, class_totals, expected_counts, posterior
from waum.aggregate.hints import Hints
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.votes import Votes

Model = Literal["one coin", "even errors", "crowd's errors"]

ROUNDS = 30  # at most, for each model of `aggregate_auto`: more do not improve their mean
SETTLED = 3e-4  # the mean change of a probability in a round, at which they stop sooner
PSEUDO_COUNTS = 2.0 ** np.arange(11)  # the numbers of pseudo-counts that are tried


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
    # Evidence is relative to the classes' shares, so with it even the one coin needs those.
    equally_likely = model == "one coin" and hints.evidence is None
    identity = np.eye(n_classes, dtype=bool)
    cell = worker * n_classes + label
    of_task = sparse.csr_array(
        (np.ones(votes.n_votes), (task, np.arange(votes.n_votes))), (votes.n_tasks, votes.n_votes)
    )
    # A small crowd takes all the classes at once, and a large one takes them one at a time.
    n_blocks = min(1 + votes.n_votes * n_classes // BLOCK, n_classes)
    blocks = np.array_split(np.arange(n_classes), n_blocks)

    for turn in range(ROUNDS):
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
        for truths in blocks:
            # True classes × votes: each vote's chance as in `simple`, had it not been counted.
            chance = crowd[truths].take(label, axis=1)
            chance *= np.where(label == truths[:, None], skill_without, 1)
            chance /= 1 + crowd[truths, truths][:, None] * (skill_without - 1)
            if model != "one coin":
                rows = counts.swapaxes(0, 1)[truths]
                own = proba.T[truths].take(task, axis=1)
                same = np.maximum(rows.reshape(len(truths), -1).take(cell, axis=1) - own, 0)
                total = rows.sum(axis=2).take(worker, axis=1) - own
                chance = (same + row_pull * chance) / (total + row_pull)
            log_likelihood[:, truths] = of_task @ np.log(chance).T
        prevalence = even if equally_likely else normalise(class_totals(proba) + 1)
        before, (proba, _) = proba, posterior(hints.added_to(log_likelihood), prevalence)
        if np.abs(proba - before).mean() < SETTLED:
            break
    confusions = simple if model == "one coin" else normalise(counts + row_pull * simple)
    return Aggregation(votes, proba, model, confusions, prevalence)


def strength(counts: Floats, mean: Floats) -> float:
    """The s under which rows drawn from Dirichlet(s × mean) best explain the rows of `counts`."""
    # With many classes, nearly all the expected counts are slivers of a vote, which change nothing.
    seen = counts > SETTLED
    totals = counts.sum(axis=-1, where=seen)
    counts, mean = counts[seen], np.broadcast_to(mean, counts.shape)[seen]

    def log_evidence(s: float) -> float:
        cells = gammaln(counts + s * mean) - gammaln(s * mean)
        return cells.sum() - (gammaln(totals + s) - gammaln(s)).sum()

    # Among strengths that are equally good up to rounding, the strongest.
    evidence = np.array([log_evidence(s) for s in PSEUDO_COUNTS])
    return float(PSEUDO_COUNTS[evidence >= evidence.max() - 1e-6][-1])
