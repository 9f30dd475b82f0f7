"""The local optima that Dawid–Skene's EM reaches on one crowd."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Floats
from waum.votes import Votes

SAME_HEIGHT = 0.05  # fits whose log-likelihoods are this close count as one optimum


class Optimum(NamedTuple):
    """A fit, one of the starts that lead to it, and how many did."""

    fit: Aggregation
    start: Floats
    n_starts: int

    @property
    def log_likelihood(self) -> float:
        return float(self.fit.objective[-1])


def optima(votes: Votes, n_starts: int = 12, seed: int = 0) -> list[Optimum]:
    """Where EM ends from random confusions: each optimum once, the likeliest first."""
    found: list[Optimum] = []
    for n in range(n_starts):
        new = _from_random_start(votes, seed + n)
        for i, old in enumerate(found):
            if abs(old.log_likelihood - new.log_likelihood) < SAME_HEIGHT:
                found[i] = old._replace(n_starts=old.n_starts + 1)
                break
        else:
            found.append(new)
    return sorted(found, key=lambda optimum: -optimum.log_likelihood)


def _from_random_start(votes: Votes, seed: int) -> Optimum:
    shape = votes.n_workers, votes.n_classes
    start = np.random.default_rng(seed).dirichlet(np.ones(votes.n_classes), shape)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the labels of .* are doubtful")  # until they are renamed
        fit = dawid_skene(votes, start=start)
    # Renaming the hidden classes changes no likelihood, so name them to make the most votes right.
    _, order = linear_sum_assignment(votes.counts().T @ fit.proba, maximize=True)
    renamed = replace(
        fit,
        proba=fit.proba[:, order],
        confusions=np.asarray(fit.confusions)[:, order],
        prevalence=np.asarray(fit.prevalence)[order],
    )
    return Optimum(renamed, start[:, order], 1)
