"""The protocol for real crowds: linear classifiers, with every setting chosen on validation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from waum.aggregate.result import Aggregation, Floats
from waum.crowd import Crowd
from waum.metrics import accuracy, ece

STRENGTHS = (0.01, 0.1, 1.0, 10.0)  # scikit-learn's C: the smaller, the more regularised
CENTROID = 0.0  # in the place of a C: the nearest class centroid


def unit_length(crowd: Crowd, standardise: bool = False) -> Crowd:
    """Each task's features scaled to length 1, after z-scores if their units differ."""
    mean, sd = (crowd.x_train.mean(axis=0), crowd.x_train.std(axis=0)) if standardise else (0, 1)

    def scaled(x: Floats | None) -> Floats:
        assert x is not None
        x = (x - mean) / sd
        return x / np.linalg.norm(x, axis=1, keepdims=True)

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


def fit_linear(x: Floats, proba: Floats, strength: float) -> tuple[Floats, Floats]:
    """Weights (features × classes) and intercepts, learnt from soft labels."""
    if strength == CENTROID:
        centroids = x.T @ proba
        return centroids / np.linalg.norm(centroids, axis=0).clip(1e-12), np.zeros(proba.shape[1])
    # A soft label is one weighted example per class. Classes are balanced, or else a strongly
    # regularised model would only learn which of them the workers name most.
    task, label = np.nonzero(proba > 1e-4)
    weight = proba[task, label] * proba.sum(axis=0).mean() / proba.sum(axis=0)[label]
    model = LogisticRegression(C=strength, max_iter=1000).fit(x[task], label, weight)
    weights, intercepts = np.zeros((x.shape[1], proba.shape[1])), np.full(proba.shape[1], -1e9)
    weights[:, model.classes_], intercepts[model.classes_] = model.coef_.T, model.intercept_
    return weights, intercepts


def measure(crowd: Crowd, result: Aggregation, strength: float) -> dict[str, float]:
    """Train on one aggregation, set the softmax's temperature on validation, and measure."""
    assert crowd.x_valid is not None and crowd.y_valid is not None
    weights, intercepts = fit_linear(crowd.x_train[result.rows], result.proba, strength)
    valid, test = crowd.x_valid @ weights + intercepts, crowd.x_test @ weights + intercepts
    at_truth = np.arange(len(valid)), crowd.y_valid
    sharpness = minimize_scalar(
        lambda s: -log_softmax(np.exp(s) * valid, axis=1)[at_truth].mean(), bounds=(-3, 7)
    ).x
    proba = softmax(np.exp(sharpness) * test, axis=1)
    return {
        "tasks kept": len(result.rows),
        "label recovery": accuracy(result.proba, crowd.y_train[result.rows]),
        "validation accuracy": accuracy(softmax(valid, axis=1), crowd.y_valid),
        "test accuracy": accuracy(proba, crowd.y_test),
        "ECE": ece(proba, crowd.y_test),
    }


def grid(
    crowd: Crowd,
    labels: Mapping[tuple[str, float], Sequence[Aggregation]],
    strengths: Sequence[float] = STRENGTHS,
) -> pd.DataFrame:
    """A row per (method, α), strength and repetition. One aggregation is only fitted once."""
    rows = []
    for (method, alpha), results in labels.items():
        for strength in strengths:
            fits = {result: measure(crowd, result, strength) for result in set(results)}
            rows += [{"method": method, "α": alpha, "C": strength} | fits[r] for r in results]
    return pd.DataFrame(rows)


def chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's rows at the α and C of its best mean validation accuracy."""
    means = runs.groupby(["method", "α", "C"], sort=False)["validation accuracy"].mean()
    best = list(means.groupby("method", sort=False).idxmax())
    return runs[pd.MultiIndex.from_frame(runs[["method", "α", "C"]]).isin(best)]
