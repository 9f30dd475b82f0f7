"""Raykar and Yu's spam score, and the talk's split of the workers into two groups."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waum.aggregate.result import Aggregation, Floats
from waum.errors import WaumError


def spam_score(confusions: ArrayLike) -> Floats:
    """How much each worker's answer depends on the truth: 0 for a spammer, 1 for a perfect worker.

    It is the sum of squared differences between pairs of confusion rows, over K(K − 1).
    """
    if isinstance(confusions, Aggregation):
        raise WaumError("pass the matrices, result.confusions, and not the whole result")
    matrices = np.asarray(confusions, dtype=float)
    if matrices.ndim < 2 or not matrices.shape[-1] == matrices.shape[-2] >= 2:
        raise WaumError("the spam score needs square confusion matrices of two classes or more")
    # Summed over pairs of rows, squared differences are K times those to the mean row.
    spread = (matrices - matrices.mean(axis=-2, keepdims=True)) ** 2
    return spread.sum(axis=(-2, -1)) / (matrices.shape[-1] - 1)


def spammers(scores: ArrayLike) -> NDArray[np.bool_]:
    """The lower group of the best two-means split of the spam scores.

    On a line, the best split is found exactly by trying each cut. There is a lower group whenever
    the scores differ, even in a crowd without spammers, so look at the scores too.
    """
    values = np.asarray(scores, dtype=float)
    ranked, n = np.sort(values), len(values)
    if n < 2 or ranked[0] == ranked[-1]:
        return np.zeros(n, dtype=bool)
    below = np.arange(1, n)
    between_groups = np.cumsum(ranked - ranked.mean())[:-1] ** 2 / (below * (n - below))
    return values <= ranked[between_groups.argmax()]
