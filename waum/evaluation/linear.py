"""The protocol for real crowds: a linear classifier, with every setting chosen on validation.

    crowd = prepare(waum.datasets.music())
    evaluate(crowd, {"DS": [waum.dawid_skene(crowd.votes)]}).table()

The test labels choose nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from waum.aggregate.result import Aggregation, Floats, matched
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.evaluation.comparison import Comparison, Trial, trial
from waum.features import as_features
from waum.metrics import accuracy
from waum.tool.embed import embed_images, embed_texts

STRENGTHS = (0.01, 0.1, 1.0, 10.0)  # scikit-learn's C: the smaller, the more regularised
CENTROID = 0.0  # in the place of a C: the nearest class centroid
HOLD_OUT_EVERY = 7
MIXED_UNITS = 100  # features whose standard deviations differ by this factor are in other units


def prepare(crowd: Crowd) -> Crowd:
    """The crowd with a validation split, and with a row of features of length 1 for each task."""
    splits = {"x_train": crowd.x_train, "x_valid": crowd.x_valid, "x_test": crowd.x_test}
    features: dict[str, Any] = {name: _rows(x) for name, x in splits.items() if x is not None}
    crowd = replace(crowd, **features)
    if crowd.x_valid is None:
        crowd = hold_out(crowd, HOLD_OUT_EVERY)
    sd = crowd.x_train.std(axis=0)
    small, large = np.percentile(sd[sd > 0], [5, 95])
    return unit_length(crowd, standardise=large > MIXED_UNITS * small)


def _rows(x: Any) -> Floats:
    """A row of numbers per task. Texts and pictures are embedded by the default models."""
    if isinstance(x, np.ndarray) and isinstance(x[0], str):
        return embed_texts(x)
    if isinstance(x, np.ndarray) and x.dtype == np.uint8 and x.ndim == 4:
        return embed_images(x)
    x = as_features(x)
    return x.reshape(len(x), -1)


def unit_length(crowd: Crowd, standardise: bool = False) -> Crowd:
    """Each task's features scaled to length 1, after z-scores if their units differ."""
    mean, sd = (crowd.x_train.mean(axis=0), crowd.x_train.std(axis=0)) if standardise else (0, 1)

    def scaled(x: Floats | None) -> Floats:
        assert x is not None
        x = (x - mean) / np.where(sd > 0, sd, 1).astype(x.dtype)
        return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)

    splits = scaled(crowd.x_train), scaled(crowd.x_valid), scaled(crowd.x_test)
    return replace(crowd, x_train=splits[0], x_valid=splits[1], x_test=splits[2])


def hold_out(crowd: Crowd, every: int) -> Crowd:
    """Make a validation split of every n-th training task. Its votes are not used."""
    valid = np.arange(crowd.votes.n_tasks) % every == 0
    return replace(
        crowd,
        x_train=crowd.x_train[~valid],
        y_train=crowd.y_train[~valid],
        x_valid=crowd.x_train[valid],
        y_valid=crowd.y_train[valid],
        votes=crowd.votes.keep_tasks(~valid),
    )


def evaluate(
    crowd: Crowd,
    labels: Mapping[str, Sequence[Aggregation]],
    strengths: Sequence[float] = STRENGTHS,
) -> Comparison:
    """Train a classifier on each method's labels in each repetition, and test it.

    `crowd` comes from `prepare`. Each method gets the C of its best mean validation accuracy.
    """

    def validation_accuracy(trials: list[Trial]) -> float:
        return float(np.mean([each.metrics["validation accuracy"] for each in trials]))

    def at_best_strength(results: Sequence[Aggregation]) -> list[Trial]:
        tried = []
        for strength in strengths:
            # Repetitions that share their labels share their fit.
            fits = {result: _linear_trial(crowd, result, strength) for result in set(results)}
            tried.append([fits[result] for result in results])
        return max(tried, key=validation_accuracy)

    trials = {name: at_best_strength(results) for name, results in labels.items()}
    return Comparison.from_trials(crowd, trials)


def fit_linear(x: Floats, proba: Floats, strength: float) -> tuple[Floats, Floats]:
    """The weights (features × classes) and intercepts of a logistic regression on soft labels.

    Classes are balanced, or else a strongly regularised model would only learn which of them the
    workers name most. A class without a label is never predicted.
    """
    if strength == CENTROID:
        centroids = x.T @ proba
        return centroids / np.linalg.norm(centroids, axis=0).clip(1e-12), np.zeros(proba.shape[1])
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


def _linear_trial(crowd: Crowd, result: Aggregation, strength: float) -> Trial:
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


def grid(
    crowd: Crowd,
    labels: Mapping[tuple[str, float], Sequence[Aggregation]],
    strengths: Sequence[float] = STRENGTHS,
) -> pd.DataFrame:
    """What `evaluate` chooses from: a row per (method, α), strength and repetition."""
    runs = [
        evaluate(crowd, {method: results}, [strength]).runs.assign(α=alpha)
        for (method, alpha), results in labels.items()
        for strength in strengths
    ]
    return pd.concat(runs, ignore_index=True).rename(columns={"train accuracy": "label recovery"})


def chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's rows of a `grid` at the α and C of its best mean validation accuracy."""
    means = runs.groupby(["method", "α", "C"], sort=False)["validation accuracy"].mean()
    best = list(means.groupby("method", sort=False).idxmax())
    return runs[pd.MultiIndex.from_frame(runs[["method", "α", "C"]]).isin(best)]
