"""Labels from the votes and the features together: Dawid–Skene with a network as its prior."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from waum.aggregate._hints import Hints
from waum.aggregate.auto import has_many_classes
from waum.aggregate.dawid_skene import (
    MAX_ITER,
    Answers,
    dawid_skene,
    expectation_maximisation,
    expected_counts,
    log_likelihood,
    weighted_dawid_skene,
)
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.aggregate.sparse import fit_sparse, sparse_dawid_skene
from waum.errors import require_whole
from waum.labelling.predict import class_probabilities
from waum.scoring.pruning import out_of_fold
from waum.train import Recipe
from waum.votes import Votes, require_votes

# Chosen on simulated crowds, on held-out votes and on LabelMe's validation split.
PREDICTOR = Recipe(epochs=60, hidden=(64,))
PSEUDO_COUNTS = 5.0  # in each row of each confusion matrix
VOTE_WEIGHT = 0.5  # workers err together, so their votes say less than independent ones would
MAX_POWER = 4.0  # keeps the prior finite when the predictions match every label


def relabel(
    x: Any,
    votes: Votes,
    *,
    rounds: int = 3,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Aggregation:
    """Label every task from its votes and from what the other tasks teach about its features.

    `x[i]` belongs to `votes.task_ids[i]`. Each round trains networks on the current labels, by
    default with one hidden layer, and combines their out-of-fold predictions with the votes. No
    task is dropped and no true label is used. A label may be a class that none of its voters chose.
    """
    require_whole("rounds", rounds, 1)
    require_whole("seed", seed, 0)
    require_votes(votes)
    estimator = sparse_dawid_skene if has_many_classes(votes) else dawid_skene
    labels = weighted_dawid_skene(votes, estimator=estimator)
    for fresh in range(rounds * seed, rounds * (seed + 1)):  # new folds in each round
        (predictions,) = out_of_fold(x, votes, [labels], recipe or PREDICTOR, fresh, device)
        labels = combine(votes, predictions)
    return labels


def combine(votes: Votes, predictions: Floats) -> Aggregation:
    """Dawid–Skene in which each task has a prior of its own: its prediction, recalibrated."""
    if has_many_classes(votes):
        return _combine_sparse(votes, predictions)
    answers, shares = Answers(votes), normalise(votes.counts())
    pseudo_counts = PSEUDO_COUNTS * _usual_confusions(expected_counts(answers, shares))
    log_predictions, voted = np.log(predictions + 1e-6), votes.votes_per_task[:, None] > 0

    def m_step(proba: Floats) -> tuple[Floats, Floats]:
        confusions = normalise(expected_counts(answers, proba) + pseudo_counts)
        return confusions, _log_prior(log_predictions, proba * voted)

    def e_step(parameters: tuple[Floats, Floats]) -> tuple[Floats, float]:
        confusions, log_prior = parameters
        joint = log_likelihood(answers, confusions) + log_prior
        objective = logsumexp(joint, axis=1).sum() + (pseudo_counts * np.log(confusions)).sum()
        return softmax(joint, axis=1), objective

    (confusions, log_prior), proba, fit = expectation_maximisation(
        votes, shares, m_step, e_step, MAX_ITER, tol=1e-5
    )
    prevalence = normalise(proba.sum(axis=0) + 1)
    from_votes = log_likelihood(answers, confusions) + np.log(prevalence)
    from_features = log_prior - np.log(prevalence)
    proba = softmax(VOTE_WEIGHT * from_votes + from_features, axis=1)
    return Aggregation(
        votes, proba, "votes and features", confusions, prevalence,
        **fit,
    )  # fmt: skip


def _combine_sparse(votes: Votes, predictions: Floats) -> Aggregation:
    """The same with sparse confusions. The prior is recalibrated once, on the votes' own labels."""
    alone, voted = sparse_dawid_skene(votes), votes.votes_per_task > 0
    prevalence = normalise(alone.proba.sum(axis=0) + 1)
    prior, _ = class_probabilities(np.log(predictions + 1e-6), alone.proba, prevalence, voted)
    hints = replace(Hints.of(votes), evidence=np.log(prior / prior.mean(axis=0)))
    return replace(fit_sparse(votes, hints, MAX_ITER, tol=1e-5), method="votes and features")


def _log_prior(log_predictions: Floats, proba: Floats) -> Floats:
    """The likeliest prior of the form ∝ prediction ** power × a factor per class.

    Predictions that do not explain the labels get the power 0, which leaves the prevalence.
    """

    def log_prior(theta: Floats) -> Floats:
        return log_softmax(theta[0] * log_predictions + theta[1:], axis=1)

    def loss(theta: Floats) -> tuple[float, Floats]:
        current = log_prior(theta)
        excess = np.exp(current) * proba.sum(axis=1, keepdims=True) - proba
        return -(proba * current).sum(), np.r_[(excess * log_predictions).sum(), excess.sum(axis=0)]

    start = np.r_[1.0, np.zeros(proba.shape[1])]
    bounds = [(0, MAX_POWER)] + [(None, None)] * proba.shape[1]
    return log_prior(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)


def _usual_confusions(counts: Floats) -> Floats:
    """For each worker: their own accuracy on every class, and the whole crowd's kinds of error."""
    right = np.eye(counts.shape[1])
    accuracy = ((counts * right).sum(axis=(1, 2)) + 1) / (counts.sum(axis=(1, 2)) + 2)
    errors = normalise((counts.sum(axis=0) + 0.1) * (1 - right))
    return errors + accuracy[:, None, None] * (right - errors)
