"""Paired comparisons: two methods on the same seeds or the same crowds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from waum.aggregate.result import Floats

ROUNDING = 1e-9


class Difference(NamedTuple):
    """A mean difference and its 95% interval. One pair gives an unbounded interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.written(digits=3)

    def written(self, digits: int, scale: float = 1) -> str:
        """The mean and its interval. An end that rounds to zero keeps its sign, which tells
        whether the interval holds zero."""
        mean, low, high = (0.0 if abs(value) < ROUNDING else scale * value for value in self)
        return f"{mean:+z.{digits}f} [{low:+.{digits}f}, {high:+.{digits}f}]"

    def in_points(self) -> str:
        """A difference of two shares, such as accuracies, in percentage points."""
        return self.written(digits=1, scale=100)

    def describe(self, above: str, unclear: str, below: str, slack: float = 0.0) -> str:
        """The words for an interval that lies above −`slack`, that holds it, or that lies below."""
        if self.low > -slack + ROUNDING:
            return above
        return below if self.high < -slack - ROUNDING else unclear

    def verdict(self, slack: float = 0.0) -> str:
        """Whether the claim holds that the difference is above −`slack`."""
        return self.describe("holds", "undecided", "does not hold", slack)


def paired(a: ArrayLike, b: ArrayLike) -> Difference:
    """The mean of a − b with Student's interval."""
    gaps = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    n, mean = len(gaps), float(gaps.mean())
    half = float(stdtrit(n - 1, 0.975) * gaps.std(ddof=1) / np.sqrt(n)) if n > 1 else np.inf
    return Difference(mean, mean - half, mean + half)


def gain(a: Floats, b: Floats) -> Difference:
    """The mean of a − b, two arrays of repetitions × test tasks, with its paired 95% interval.

    The repetitions share their test tasks, so the sampling error of those is added to their spread.
    """
    mean, _, high = paired(a.mean(axis=1), b.mean(axis=1))
    half = float(np.hypot(high - mean, paired(a.mean(axis=0), b.mean(axis=0)).high - mean))
    return Difference(mean, mean - half, mean + half)
