"""Accuracy and calibration (Section 4 and Appendix C)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from waum.aggregate.result import Aggregation, Floats, top_classes
from waum.errors import WaumError

ROUNDING = 0.02  # how far from 1 a row may sum, as it does when rounded or in half precision


def accuracy(proba: ArrayLike, truth: ArrayLike) -> float:
    """The share of tasks whose likeliest class is the true one.

    The paper breaks ties at random. Here a tie of m classes that holds the truth counts for 1/m,
    which is the mean over those draws.
    """
    return float(correct(proba, truth).mean())


def correct(proba: ArrayLike, truth: ArrayLike) -> Floats:
    """What each task counts for in `accuracy`: 1, 0, or 1/m in a tie."""
    proba, truth = _checked(proba, truth)
    first = top_classes(proba)
    return first[np.arange(len(truth)), truth] / first.sum(axis=1)


def reliability(proba: ArrayLike, truth: ArrayLike, n_bins: int = 15) -> pd.DataFrame:
    """The share of tasks, mean confidence and accuracy of each non-empty bin ((m−1)/M, m/M]."""
    bins, confidence, right = _binned(proba, truth, n_bins)
    tasks = pd.DataFrame({"confidence": confidence, "accuracy": right}).groupby(bins)
    return tasks.mean().assign(share=tasks.size() / len(bins)).rename_axis("bin")


def ece(proba: ArrayLike, truth: ArrayLike, n_bins: int = 15) -> float:
    """The expected calibration error (Equation 7): the mean gap of confidence to accuracy."""
    bins, confidence, right = _binned(proba, truth, n_bins)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(bins))


def _binned(proba: ArrayLike, truth: ArrayLike, n_bins: int) -> tuple[NDArray[Any], Floats, Floats]:
    """Each task's bin, its confidence, and whether it is right."""
    if n_bins < 1:
        raise WaumError(f"n_bins must be at least 1, not {n_bins}")
    proba, truth = _checked(proba, truth)
    total = proba.sum(axis=1)
    if (unnormalised := np.abs(total - 1) > ROUNDING).any():
        row = unnormalised.argmax()
        raise WaumError(
            f"each row of proba must sum to 1, and row {row} sums to {total[row]:.3g}. "
            "For one sigmoid's output p, pass np.column_stack([1 - p, p])"
        )
    confidence = proba.max(axis=1)
    bins = np.searchsorted(np.arange(1, n_bins) / n_bins, confidence) + 1
    return bins, confidence, correct(proba, truth)


def _checked(proba: ArrayLike, truth: ArrayLike) -> tuple[Floats, NDArray[Any]]:
    if isinstance(proba, Aggregation):
        raise WaumError("pass the probabilities, result.proba, and not the whole result")
    p, y = np.asarray(proba, dtype=float), np.asarray(truth)
    if p.ndim != 2 or y.shape != (len(p),) or len(p) == 0:
        raise WaumError(
            f"proba must be tasks × classes with one true label per task, not {p.shape} with "
            f"{y.shape}; after pruning, use truth[result.rows]"
        )
    if not ((p >= 0) & (p <= 1 + 1e-6)).all():
        raise WaumError("proba must hold probabilities, between 0 and 1")
    if y.dtype.kind not in "iu" or y.min() < 0 or y.max() >= p.shape[1]:
        raise WaumError(f"true labels must be class positions, from 0 to {p.shape[1] - 1}")
    return p, y
