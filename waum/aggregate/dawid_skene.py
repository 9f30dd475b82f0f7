"""Dawid and Skene's model (Algorithm 2): one confusion matrix per worker, fitted by EM.

The loop and the two steps follow the method. GLAD and the variants use them too.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from waum.aggregate.checks import check_size, warn_if_doubtful, warn_if_unweighable
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.result import Aggregation, Estimator, Floats, diagonals, estimated, normalise
from waum.aggregate.tables import shares, tally
from waum.errors import WaumError, WaumWarning
from waum.progress import progress_bar
from waum.votes import Votes, require_votes

MAX_ITER = 2000
TOL = 1e-8  # gain of the objective, per vote, below which EM has converged
FLOOR = 1e-10  # least expected count: logs stay finite, and a row with no evidence is uniform
BLOCK = 2**15  # the numbers that `posterior` handles at a time
MANY_VOTES = 400_000  # below this, threads cost more than they save

Parameters = tuple[Floats, Floats]  # confusions, prevalence
Fitted = TypeVar("Fitted")  # the parameters of any model


def dawid_skene(
    votes: Votes,
    *,
    start: ArrayLike | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    known: Known | None = None,
) -> Aggregation:
    """Fit confusions, prevalence and labels by maximum likelihood, with EM.

    EM climbs to a local optimum, and `start` decides which. By default it starts from the naive
    soft labels, as Algorithm 2 does. Otherwise the first labels come from Bayes' rule, with equally
    likely classes and a first guess of the workers: one accuracy for all, such as 0.7; one
    confusion matrix for all; or one per worker. `result.objective[-1]` is the log-likelihood that
    was reached. A higher one does not always mean better labels.

    `known` maps task ids to their true classes, by name. Those labels are held fixed.
    """
    require_votes(votes)
    answers, hints = Answers(votes), Hints.of(votes, known)

    def m_step(proba: Floats) -> Parameters:
        return most_likely(answers, proba)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        return posterior(hints.added_to(log_likelihood(answers, confusions)), prevalence)

    if start is None:
        proba = hints.start(votes)
    else:
        equally_likely = np.full(votes.n_classes, 1 / votes.n_classes)
        proba, _ = e_step((_starting_confusions(votes, start), equally_likely))
    parameters, proba, fit = expectation_maximisation(votes, proba, m_step, e_step, max_iter, tol)
    given = None if known is None else hints.known != UNKNOWN
    result = Aggregation(votes, proba, "Dawid–Skene", *parameters, known=given, **fit)
    return warn_if_doubtful(result)


def expectation_maximisation(
    votes: Votes,
    proba: Floats,
    m_step: Callable[[Floats], Fitted],
    e_step: Callable[[Fitted], tuple[Floats, float]],
    max_iter: int,
    tol: float,
) -> tuple[Fitted, Floats, dict[str, Any]]:
    """Alternate the two steps from the labels `proba` until the objective stops rising.

    `e_step` returns the posterior of the labels and the objective at the given parameters.
    With `tol=0`, exactly `max_iter` iterations run and no warning is given. It returns the last
    parameters, the last labels, and the course of the fit as fields of an `Aggregation`.
    """
    if max_iter < 1 or not tol >= 0:
        raise WaumError(f"max_iter must be at least 1 and tol at least 0, not {max_iter}, {tol}")
    warn_if_unweighable(votes)
    history: list[float] = []
    converged = False
    with progress_bar(None, "Fitting the workers by EM", total=1) as bar:
        while len(history) < max_iter and not converged:
            parameters = m_step(proba)
            proba, objective = e_step(parameters)
            converged = bool(history) and abs(objective - history[-1]) < tol * votes.n_votes
            history.append(objective)
            done = max(_share_done(history, tol * votes.n_votes), len(history) / max_iter)
            bar.update(max(done - bar.n, 0))
    if tol > 0 and not converged:
        message = f"EM has not converged after {max_iter} iterations; raise max_iter or tol"
        warnings.warn(message, WaumWarning, stacklevel=3)
    return parameters, proba, {"objective": np.array(history), "converged": converged}


def _share_done(history: list[float], least_gain: float) -> float:
    """How far EM's gains have fallen from the first one towards `least_gain`, on a log scale."""
    if len(history) < 2:
        return 0
    first, last = abs(history[1] - history[0]), abs(history[-1] - history[-2])
    if not 0 < least_gain < last < first:
        return 0
    return math.log(first / last) / math.log(first / least_gain)


def most_likely(answers: Answers, proba: Floats) -> Parameters:
    """The M-step: the confusions and the prevalence that best explain these labels."""
    counts = np.maximum(expected_counts(answers, proba), FLOOR)
    confusions = counts / np.einsum("jlk->jl", counts)[:, :, None]
    return confusions, normalise(np.maximum(class_totals(proba), FLOOR))


def expected_counts(answers: Answers, proba: Floats) -> Floats:
    """`counts[j, l, k]`: how often worker j answered k on a task of class l, under `proba`."""
    n_classes = proba.shape[1]
    return answers.sum_by_answer(proba).reshape(-1, n_classes, n_classes).transpose(0, 2, 1)


def class_totals(proba: Floats) -> Floats:
    return np.einsum("il->l", proba)  # several times faster than `sum` on a table this narrow


def log_likelihood(answers: Answers, confusions: Floats) -> Floats:
    """Tasks × classes: log P(the task's votes | the class)."""
    per_answer = np.log(confusions).transpose(0, 2, 1).reshape(-1, confusions.shape[1])
    return answers.sum_by_task(per_answer)


def posterior(log_likelihood: Floats, prior: Floats) -> tuple[Floats, float]:
    """The E-step: from log P(votes | class) per task to P(class | votes) and log P(all votes).

    The result takes the place of `log_likelihood`, which saves an array as large as the labels.
    """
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


def weighted_dawid_skene(votes: Votes, *, estimator: Estimator = dawid_skene) -> Aggregation:
    """Count each vote for its worker's chance to be right on the class that it names.

    A task whose votes all weigh 0 falls back on its naive soft label.
    """
    require_votes(votes)
    estimate = estimated(votes, estimator)
    weight = diagonals(votes, estimate)[votes.worker, votes.label]
    weightless = np.bincount(votes.task, weight, votes.n_tasks) == 0
    proba = shares(tally(votes, np.where(weightless[votes.task], 1.0, weight)))
    if isinstance(estimate, Aggregation):
        return replace(estimate, table=proba, method="weighted Dawid–Skene", drawn=None, known=None)
    return Aggregation(votes, proba, "weighted Dawid–Skene", confusions=np.asarray(estimate))


def _starting_confusions(votes: Votes, start: ArrayLike) -> Floats:
    """Workers × classes × classes, from an accuracy, one confusion matrix or one per worker."""
    n_classes = votes.n_classes
    shape = votes.n_workers, n_classes, n_classes
    try:
        guess = np.asarray(start)
    except ValueError:
        raise WaumError("the rows of the confusions in start have unequal lengths") from None
    if guess.dtype.kind not in "iuf" or guess.shape not in [(), shape[1:], shape]:
        found = f"an array of shape {guess.shape}" if guess.ndim else repr(start)
        raise WaumError(
            f"start must be an accuracy, or confusions of shape {shape[1:]} or {shape}, not {found}"
        )
    if not ((guess >= 0) & (guess <= 1)).all():
        raise WaumError("start must hold probabilities, between 0 and 1")
    if guess.ndim == 0:
        guess = np.where(np.eye(n_classes), guess, (1 - guess) / max(n_classes - 1, 1))
    elif not np.allclose(guess.sum(axis=-1), 1, atol=0.02):  # allows for rounded entries
        raise WaumError("each row of the confusions in start is a true class, and must sum to 1")
    if n_classes > 1 and np.allclose(guess, guess[..., :1, :]):
        message = "start has every worker answering at chance, from where EM cannot tell the labels"
        warnings.warn(message, WaumWarning, stacklevel=3)
    return np.broadcast_to(np.maximum(guess.astype(float), FLOOR), shape)


class _Band(NamedTuple):
    tasks: slice
    matrix: sparse.csr_array
    transposed: sparse.csc_array  # a view, kept because making it takes as long as a small product


class Answers:
    """The votes as a sparse tasks × (worker, label) matrix. Each EM step is one product with it.

    A large crowd is cut into bands of tasks, which are multiplied side by side. The cut ignores
    the number of cores, and so do the results.
    """

    def __init__(self, votes: Votes) -> None:
        check_size(votes, confusions=True)
        self.n_tasks, width = votes.n_tasks, votes.n_workers * votes.n_classes
        index = np.int32 if max(votes.n_votes, self.n_tasks, width) < 2**31 else np.int64
        first = np.r_[0, np.cumsum(votes.votes_per_task)]  # votes are sorted by task
        n_bands = 1
        if votes.n_votes >= max(MANY_VOTES, width * votes.n_classes):  # each has its own counts
            n_bands = 2 if votes.n_votes < 10 * MANY_VOTES else 4
        self.bands = []
        for start, stop in pairwise(np.linspace(0, self.n_tasks, n_bands + 1).astype(int)):
            own = slice(first[start], first[stop])
            column = (votes.worker[own] * votes.n_classes + votes.label[own]).astype(index)
            entries = (
                np.ones(len(column)),
                column,
                (first[start : stop + 1] - own.start).astype(index),
            )
            band = sparse.csr_array(entries, (stop - start, width))
            self.bands.append(_Band(slice(start, stop), band, band.T))

    def sum_by_task(self, per_answer: Floats) -> Floats:
        """For each task, the sum over its votes of their rows of `per_answer`."""
        if len(self.bands) == 1:
            return self.bands[0].matrix @ per_answer
        sums = np.empty((self.n_tasks, per_answer.shape[1]))
        self._each(lambda band: np.copyto(sums[band.tasks], band.matrix @ per_answer))
        return sums

    def sum_by_answer(self, per_task: Floats) -> Floats:
        """For each (worker, label), the sum over those votes of their rows of `per_task`."""
        return reduce(np.add, self._each(lambda band: band.transposed @ per_task[band.tasks]))

    def _each(self, work: Callable[[_Band], Any]) -> list[Any]:
        if len(self.bands) == 1:
            return [work(self.bands[0])]
        with ThreadPoolExecutor(len(self.bands) - 1) as pool:
            others = [pool.submit(work, band) for band in self.bands[1:]]
            return [work(self.bands[0]), *(other.result() for other in others)]
