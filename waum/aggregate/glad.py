"""GLAD (Algorithm 3): one ability α per worker and one easiness β per task.

A vote is right with probability sigmoid(α β), and otherwise falls evenly on the other classes.
As in the code that the paper ran, α and log β have N(1, 1) priors and classes are equally likely.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from waum.aggregate.em import MAX_ITER, TOL, check_size, expectation_maximisation, posterior
from waum.aggregate.result import Aggregation, Floats
from waum.votes import Votes

PRIOR_MEAN = 1.0


def glad(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Fit abilities, easinesses and labels by maximum a posteriori, from the priors' means."""
    check_size(votes, confusions=False)
    theta = np.full(votes.n_workers + votes.n_tasks, PRIOR_MEAN)  # every α, then every log β

    def m_step(proba: Floats) -> Floats:
        nonlocal theta
        right = proba[votes.task, votes.label]

        def loss(theta: Floats) -> tuple[float, Floats]:
            value, gradient = auxiliary(votes, right, theta)
            return -value, -gradient

        theta = minimize(loss, theta, jac=True, method="L-BFGS-B", options={"maxiter": 10}).x
        return theta

    theta, fit = expectation_maximisation(
        votes, e_step(votes, theta)[0], m_step, lambda theta: e_step(votes, theta), max_iter, tol
    )
    ability, easiness = _split(votes, theta)
    return Aggregation(votes, method="GLAD", ability=ability, easiness=easiness, **fit._asdict())


def e_step(votes: Votes, theta: Floats) -> tuple[Floats, float]:
    """The labels' posterior, and the log-likelihood of the votes plus the log-prior."""
    ability, easiness = _split(votes, theta)
    skill = ability[votes.worker] * easiness[votes.task]
    log_others = np.log(max(votes.n_classes - 1, 1))
    # log P(right) − log P(one wrong class) = skill + log(K − 1): only the voted class gains it.
    proba, gain = posterior(votes.counts(skill + log_others) - np.log(votes.n_classes))
    all_wrong = (log_expit(-skill) - log_others).sum()
    return proba, gain + all_wrong + _log_prior(theta)


def auxiliary(votes: Votes, right: Floats, theta: Floats) -> tuple[float, Floats]:
    """Q of Equation 6 with the priors, up to a constant, and its gradient.

    `right` is each vote's posterior probability of being right.
    """
    ability, easiness = _split(votes, theta)
    beta = easiness[votes.task]
    skill = ability[votes.worker] * beta
    value = (right * skill + log_expit(-skill)).sum() + _log_prior(theta)
    surprise = right - expit(skill)
    by_ability = np.bincount(votes.worker, surprise * beta, votes.n_workers)
    by_log_easiness = np.bincount(votes.task, surprise * skill, votes.n_tasks)
    return value, np.concatenate([by_ability, by_log_easiness]) - (theta - PRIOR_MEAN)


def _split(votes: Votes, theta: Floats) -> tuple[Floats, Floats]:
    return theta[: votes.n_workers], np.exp(theta[votes.n_workers :])


def _log_prior(theta: Floats) -> float:
    return float(-0.5 * ((theta - PRIOR_MEAN) ** 2).sum())
