"""GLAD (Algorithm 3): one ability α per worker and one easiness β per task.

A vote is right with probability sigmoid(α β), and otherwise falls evenly on the other classes.
As in the code that the paper ran, α and log β have N(1, 1) priors and classes are equally likely.
"""

from typing import Literal, NamedTuple

import numpy as np

from waum.aggregate.checks import check_size, warn_if_doubtful
from waum.aggregate.dawid_skene import MAX_ITER, TOL, expectation_maximisation, posterior
from waum.aggregate.result import Aggregation, Floats
from waum.votes import Votes, require_votes

PRIOR_MEAN = 1.0

Block = Literal["alpha", "log_beta"]


class Point(NamedTuple):
    """The parameters, and what they imply for each vote."""

    alpha: Floats
    log_beta: Floats
    skill: Floats  # α β
    log_wrong: Floats  # log(1 − sigmoid(α β))


def glad(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Fit abilities, easinesses and labels by maximum a posteriori, from the priors' means.

    Given the βs, Q is a sum of one term per worker, and given the αs, of one term per task. So the
    M-step needs no general optimiser: a Newton step moves all the αs, and another all the βs.
    """
    require_votes(votes)
    check_size(votes, confusions=False)
    point = at(votes, np.full(votes.n_workers, PRIOR_MEAN), np.full(votes.n_tasks, PRIOR_MEAN))
    voted = votes.task * votes.n_classes + votes.label

    def m_step(proba: Floats) -> Point:
        nonlocal point
        right = proba.ravel()[voted]
        point = _climb(votes, right, point, "alpha")
        point = _rescale(_climb(votes, right, point, "log_beta"))
        return point

    point, proba, fit = expectation_maximisation(
        votes, e_step(votes, point)[0], m_step, lambda point: e_step(votes, point), max_iter, tol
    )
    easiness = np.exp(point.log_beta)
    return warn_if_doubtful(
        Aggregation(votes, proba, "GLAD", ability=point.alpha, easiness=easiness, **fit)
    )


def at(votes: Votes, alpha: Floats, log_beta: Floats) -> Point:
    skill = alpha[votes.worker] * np.exp(log_beta)[votes.task]
    # Beyond 700 the exponential overflows, and log(1 + exp(skill)) is skill itself.
    softplus = np.maximum(np.log(1 + np.exp(np.minimum(skill, 700))), skill)
    return Point(alpha, log_beta, skill, -softplus)


def e_step(votes: Votes, point: Point) -> tuple[Floats, float]:
    """The labels' posterior, and the log-likelihood of the votes plus the log-prior."""
    log_others = np.log(max(votes.n_classes - 1, 1))
    # log P(right) − log P(one wrong class) = skill + log(K − 1): only the voted class gains it.
    uniform = np.full(votes.n_classes, 1 / votes.n_classes)
    proba, gain = posterior(votes.counts(point.skill + log_others), uniform)
    all_wrong = point.log_wrong.sum() - votes.n_votes * log_others
    return proba, gain + all_wrong + _log_prior(point)


def _auxiliary(votes: Votes, right: Floats, point: Point, block: Block) -> Floats:
    """Q of Equation 6 with the prior, up to a constant: a term for each parameter of the block.

    `right` is each vote's posterior probability of being right.
    """
    prior = -0.5 * (getattr(point, block) - PRIOR_MEAN) ** 2
    return _total(votes, block, right * point.skill + point.log_wrong) + prior


def derivatives(votes: Votes, right: Floats, point: Point, block: Block) -> tuple[Floats, Floats]:
    """The gradient of `_auxiliary`, and its downward curvature, kept positive."""
    slope = np.exp(point.log_beta)[votes.task] if block == "alpha" else point.skill  # of the skill
    wrong = np.exp(point.log_wrong)
    sigmoid = 1 - wrong
    gradient = _total(votes, block, (right - sigmoid) * slope)
    curvature = _total(votes, block, sigmoid * wrong * slope**2)
    if block == "log_beta":
        curvature = np.maximum(curvature - gradient, curvature / 2)
    return gradient - (getattr(point, block) - PRIOR_MEAN), curvature + 1


def _climb(votes: Votes, right: Floats, point: Point, block: Block) -> Point:
    """One Newton step on a block, shortened for each parameter whose term it would lower."""
    before = _auxiliary(votes, right, point, block)
    gradient, curvature = derivatives(votes, right, point, block)
    step = np.clip(gradient / curvature, -1, 1)
    for _ in range(20):
        if block == "alpha":
            moved = at(votes, point.alpha + step, point.log_beta)
        else:
            moved = at(votes, point.alpha, point.log_beta + step)
        worse = _auxiliary(votes, right, moved, block) < before - 1e-12 * (1 + np.abs(before))
        if not worse.any():
            return moved
        step[worse] /= 4
    return point


def _rescale(point: Point) -> Point:
    """Trade scale between the αs and the βs, which changes the priors but no product.

    Steps on one block at a time would crawl along that direction.
    """
    alpha, log_beta = point.alpha, point.log_beta
    gradient = (log_beta - PRIOR_MEAN).sum() - (alpha * (alpha - PRIOR_MEAN)).sum()
    step = gradient / (len(log_beta) + 2 * (alpha**2).sum())
    moved = point._replace(alpha=alpha * np.exp(step), log_beta=log_beta - step)
    return max(point, moved, key=_log_prior)


def _total(votes: Votes, block: Block, per_vote: Floats) -> Floats:
    """Sum over each worker's votes, or over each task's."""
    if block == "alpha":
        return np.bincount(votes.worker, per_vote, votes.n_workers).astype(float, copy=False)
    return np.bincount(votes.task, per_vote, votes.n_tasks).astype(float, copy=False)


def _log_prior(point: Point) -> float:
    return -0.5 * sum(((theta - PRIOR_MEAN) ** 2).sum() for theta in (point.alpha, point.log_beta))
