"""The protocol for real crowds: a linear classifier, with every setting chosen on validation.

The test labels choose nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from waum.aggregate.result import Aggregation, Floats, matched
from waum.crowd import Crowd
from waum.embed import pixel_vectors, text_vectors
from waum.errors import WaumError
from waum.evaluation.comparison import Comparison, Trial, trial
from waum.evaluation.protocol import per_repetition
from waum.features import as_features
from waum.metrics import accuracy

STRENGTHS = (0.01, 0.1, 1.0, 10.0)  # scikit-learn's C: the smaller, the more regularised
HOLD_OUT_EVERY = 7
MIXED_UNITS = 100  # features whose standard deviations differ by this factor are in other units


def prepare(crowd: Crowd) -> Crowd:
    """The crowd with a validation split, and with a row of features of length 1 for each task."""
    crowd = with_rows(crowd)
    if crowd.x_valid is None:
        crowd = _hold_out(crowd)
    sd = crowd.x_train.std(axis=0)
    small, large = np.percentile(sd[sd > 0], [5, 95])
    mean, sd = (crowd.x_train.mean(axis=0), sd) if large > MIXED_UNITS * small else (0, 1)

    def unit_length(x: Floats) -> Floats:
        x = (x - mean) / np.where(sd > 0, sd, 1).astype(x.dtype)
        return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)

    return _transformed(crowd, unit_length)


def with_rows(crowd: Crowd) -> Crowd:
    """The crowd with a row of numbers per task. The default models embed texts and pictures."""

    def rows(x: Any) -> Floats:
        if isinstance(x, np.ndarray) and isinstance(x[0], str):
            return text_vectors(x.tolist())
        if isinstance(x, np.ndarray) and x.dtype == np.uint8 and x.ndim == 4:
            return pixel_vectors(x)
        x = as_features(x)
        return x.reshape(len(x), -1)

    return _transformed(crowd, rows)


def train_and_test_linear(
    crowds: Crowd | Sequence[Crowd],
    labels: Mapping[str, Sequence[Aggregation]],
    strengths: Sequence[float] = STRENGTHS,
) -> Comparison:
    """Train a logistic regression on each method's labels in each repetition, and test it.

    `crowds` come from `prepare`. Each method gets the C of its best mean validation accuracy.
    """
    repetitions = range(len(next(iter(labels.values()))))
    each_crowd = per_repetition(crowds, repetitions)
    fit = cache(_trial)  # repetitions that share their labels share their fit

    def validation_accuracy(trials: list[Trial]) -> float:
        return float(np.mean([each.metrics["validation accuracy"] for each in trials]))

    def at_best_strength(results: Sequence[Aggregation]) -> list[Trial]:
        pairs = list(zip(each_crowd, results, strict=True))
        tried = [[fit(*pair, strength) for pair in pairs] for strength in strengths]
        return max(tried, key=validation_accuracy)

    return Comparison(each_crowd, {name: at_best_strength(own) for name, own in labels.items()})


def fit_linear(x: Floats, proba: Floats, strength: float) -> tuple[Floats, Floats]:
    """The weights (features × classes) and intercepts of a logistic regression on soft labels.

    Classes are balanced, or else a strongly regularised model would only learn which of them the
    workers name most. A class without a label is never predicted.
    """
    present = proba.max(axis=0) > 1e-4
    class_sizes = proba[:, present].sum(axis=0)
    targets = proba[:, present] * class_sizes.mean() / class_sizes
    task_weights = targets.sum(axis=1, keepdims=True)
    # Centring moves only the intercepts, which are not penalised, and saves many iterations.
    mean = x.mean(axis=0, dtype=float)
    centred = x - mean

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(-1, present.sum())
        weights, intercepts = parameters[:-1], parameters[-1]
        log_proba = log_softmax(centred @ weights + intercepts, axis=1)
        loss = -(targets * log_proba).sum() + (weights**2).sum() / (2 * strength)
        errors = task_weights * np.exp(log_proba) - targets
        gradient = np.vstack([centred.T @ errors + weights / strength, errors.sum(axis=0)])
        return loss / len(x), gradient.ravel() / len(x)

    start = np.zeros((x.shape[1] + 1) * present.sum())
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    found = found.reshape(-1, present.sum())
    weights, intercepts = np.zeros((x.shape[1], len(present))), np.full(len(present), -1e9)
    weights[:, present], intercepts[present] = found[:-1], found[-1] - mean @ found[:-1]
    return weights, intercepts


def _trial(crowd: Crowd, result: Aggregation, strength: float) -> Trial:
    """Train on one aggregation, set the softmax's temperature on validation, and test."""
    if crowd.x_valid is None or crowd.y_valid is None:
        raise WaumError(f"{crowd.name} has no validation split; prepare(crowd) makes one")
    result = matched(result, crowd.votes)
    weights, intercepts = fit_linear(crowd.x_train[result.rows], result.proba, strength)
    valid, test = crowd.x_valid @ weights + intercepts, crowd.x_test @ weights + intercepts
    at_truth = np.arange(len(valid)), crowd.y_valid
    log_sharpness = minimize_scalar(
        lambda s: -log_softmax(np.exp(s) * valid, axis=1)[at_truth].mean(), bounds=(-3, 7)
    ).x
    on_validation = accuracy(softmax(valid, axis=1), crowd.y_valid)
    tested = trial(crowd, result, softmax(np.exp(log_sharpness) * test, axis=1))
    settings = {"C": strength, "tasks kept": len(result.rows), "validation accuracy": on_validation}
    return tested._replace(metrics=settings | tested.metrics)


def _hold_out(crowd: Crowd) -> Crowd:
    """Make a validation split of some of the training tasks. Their votes are not used."""
    valid = np.arange(crowd.votes.n_tasks) % HOLD_OUT_EVERY == 0
    return replace(
        crowd,
        x_train=crowd.x_train[~valid],
        y_train=crowd.y_train[~valid],
        x_valid=crowd.x_train[valid],
        y_valid=crowd.y_train[valid],
        votes=crowd.votes.keep_tasks(~valid),
    )


def _transformed(crowd: Crowd, change: Callable[[Any], Floats]) -> Crowd:
    valid = None if crowd.x_valid is None else change(crowd.x_valid)
    return replace(crowd, x_train=change(crowd.x_train), x_valid=valid, x_test=change(crowd.x_test))
