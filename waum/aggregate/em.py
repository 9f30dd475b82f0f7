"""The EM loop that the latent-class methods share."""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from waum.aggregate.result import Floats
from waum.errors import WaumError, WaumWarning
from waum.votes import Votes

Parameters = TypeVar("Parameters")

MAX_ITER = 2000
TOL = 1e-8  # gain of the objective, per vote, below which EM has converged
BLOCK = 2**15  # the numbers that `posterior` handles at a time
DENSE_LIMIT = 10**8  # numbers in one dense array: 800 MB, and EM holds several


class Fit(NamedTuple):
    proba: Floats
    objective: Floats
    converged: bool


def expectation_maximisation(
    votes: Votes,
    proba: Floats,
    m_step: Callable[[Floats], Parameters],
    e_step: Callable[[Parameters], tuple[Floats, float]],
    max_iter: int,
    tol: float,
) -> tuple[Parameters, Fit]:
    """Alternate the two steps from the labels `proba` until the objective stops rising.

    `e_step` returns the posterior of the labels and the objective at the given parameters.
    With `tol=0`, exactly `max_iter` iterations run and no warning is given.
    """
    if max_iter < 1 or not tol >= 0:
        raise WaumError(f"max_iter must be at least 1 and tol at least 0, not {max_iter}, {tol}")
    check_overlap(votes)
    history: list[float] = []
    converged = False
    while len(history) < max_iter and not converged:
        parameters = m_step(proba)
        proba, objective = e_step(parameters)
        converged = bool(history) and abs(objective - history[-1]) < tol * votes.n_votes
        history.append(objective)
    if tol > 0 and not converged:
        message = f"EM has not converged after {max_iter} iterations; raise max_iter or tol"
        warnings.warn(message, WaumWarning, stacklevel=3)
    return parameters, Fit(proba, np.array(history), converged)


def check_overlap(votes: Votes) -> None:
    if votes.votes_per_task.max() < 2:
        message = "no task has two votes, so the workers' quality cannot be estimated"
        warnings.warn(message, WaumWarning, stacklevel=4)


def check_size(votes: Votes, confusions: bool) -> None:
    """Refuse a crowd whose dense arrays would be huge, and out of all proportion to its votes."""
    sizes = {"tasks × classes": votes.n_tasks * votes.n_classes}
    if confusions:
        sizes["workers × classes × classes"] = votes.n_workers * votes.n_classes**2
    what = max(sizes, key=sizes.__getitem__)
    if sizes[what] >= max(DENSE_LIMIT, 20 * votes.n_votes):
        raise WaumError(
            f"with {votes.n_classes:,} classes this method needs several {what} arrays of "
            f"{sizes[what] * 8 / 1e9:,.1f} GB each; use sparse_dawid_skene (--method sparse)"
        )


def posterior(
    log_likelihood: Floats, prior: Floats, ruled_out: NDArray[np.bool_] | None = None
) -> tuple[Floats, float]:
    """Bayes' rule: from log P(votes | class) per task to P(class | votes) and log P(all votes).

    The result takes the place of `log_likelihood`, which saves an array as large as the labels.
    """
    if ruled_out is not None:
        log_likelihood[ruled_out] = -np.inf
    proba, log_evidence = log_likelihood, 0.0
    log_prior = np.log(prior)[:, None]
    # NumPy is slow along short rows, so each block of tasks is transposed, and stays in the cache.
    size = max(BLOCK // len(prior), 1)
    for start in range(0, len(proba), size):
        joint = np.add(log_likelihood[start : start + size].T, log_prior, order="C")
        # Shifting a task by its largest entry keeps thousands of votes from underflowing to 0.
        shift = joint.max(axis=0)
        joint -= shift
        np.exp(joint, out=joint)
        evidence = joint.sum(axis=0)
        np.divide(joint, evidence, out=proba[start : start + size].T)
        log_evidence += np.log(evidence).sum() + shift.sum()
    return proba, float(log_evidence)
