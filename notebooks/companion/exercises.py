"""A check for each exercise. Right answers are computed here, mostly by the package."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

import waum
from companion.scorecard import agrees

Test = Callable[[Any], Any]
CHECKS: dict[str, tuple[Test, str]] = {}
ROUNDING = 0.0051  # how far a number moves when it is rounded to two digits


def check(name: str, answer: Any) -> None:
    """Say whether `answer` solves the exercise `name`."""
    print(judge(name, answer)[1])


def judge(name: str, answer: Any) -> tuple[bool, str]:
    test, hint = CHECKS[name]
    if answer is ...:
        return False, "Not answered yet."
    try:
        right = bool(test(_on_copies(answer) if callable(answer) else answer))
    except NotImplementedError:
        return False, "Not answered yet."
    except Exception as error:  # a student's code may fail in any way
        return False, f"Not yet: the check met {type(error).__name__}: {error}. Hint: {hint}"
    return right, "Correct." if right else f"Not yet. Hint: {hint}"


def _on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    """The student's function, which may change its arguments without changing the check's."""

    def call(*arguments: Any) -> Any:
        if (result := function(*deepcopy(arguments))) is ...:
            raise NotImplementedError
        return result

    return call


def exercise(hint: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CHECKS[test.__name__] = test, hint
        return test

    return register


def close(answer: Any, truth: Any, within: float = ROUNDING) -> bool:
    return np.shape(answer) == np.shape(truth) and np.allclose(answer, truth, rtol=0, atol=within)


def _sums_to_1(rows: Any) -> bool:
    """Whether these are the probabilities of three classes, each perhaps rounded."""
    rows = np.asarray(rows, dtype=float)
    return rows.shape[-1] == 3 and rows.min() >= 0 and abs(rows.sum(-1) - 1).max() < 3 * ROUNDING


def random_softmax(rows: int, classes: int) -> Any:
    return np.random.default_rng(0).dirichlet(np.ones(classes), rows)


@exercise("scipy.stats.binom.sf(n // 2, n, p) is the chance that more than half are right.")
def votes_needed(answer: Any) -> Any:
    return answer == next(n for n in count(1, 2) if stats.binom.sf(n // 2, n, 0.55) >= 0.95)


@exercise("add up the weights class by class, then divide by their total.")
def weighted_vote(function: Any) -> Any:
    votes, weights = waum.Votes.from_matrix([[2, 0, 2]], range(4)), np.array([0.9, 0.6, 0.3])
    return close(function(votes.label, weights, 4), votes.counts(weights)[0] / weights.sum())


@exercise("which methods have a number, or a matrix, that can say 'believe the opposite'?")
def unmoved_by_a_liar(answer: Any) -> Any:
    rng = np.random.default_rng(0)
    honest = rng.integers(2, size=(400, 1)) ^ (rng.random((400, 5)) < 0.2)
    crowds = [waum.Votes.from_matrix(answers) for answers in (honest, honest ^ [1, 0, 0, 0, 0])]
    spellings = {
        waum.majority_vote: r"\bmv\b|majority",
        waum.naive_soft: r"\bns\b|soft",
        waum.dawid_skene: r"\bd\W?s\b|dawid|skene",
        waum.glad: "glad",
    }
    return all(
        bool(re.search(spelling, str(answer), re.IGNORECASE))
        == (np.mean(method(crowds[0]).labels == method(crowds[1]).labels) > 0.95)
        for method, spelling in spellings.items()
    )


@exercise("the rival is the second largest of all the values, even if the label is not first.")
def margin(function: Any) -> Any:
    cases = [(p, k) for p in random_softmax(5, 4) for k in range(4)]
    return all(close(function(p, k), p[k] - np.sort(p)[-2]) for p, k in cases)


@exercise("votes.counts() is tasks × classes; on a unanimous task one class has every vote.")
def unanimous(function: Any) -> Any:
    votes = waum.Votes.from_matrix([[0, 0, 0], [0, 1, 0], [2, -1, 2], [1, -1, -1], [-1, 2, 1]])
    return np.array_equal(function(votes), votes.to_frame().groupby("task")["label"].nunique() == 1)


@exercise("loop over n, with waum.dawid_skene(crowd.votes, max_iter=n, tol=0).")
def iterations_needed(answer: Any) -> Any:
    crowd = waum.simulate.three_circles()
    fits = ((n, waum.dawid_skene(crowd.votes, max_iter=n, tol=0)) for n in range(1, 100))
    return answer == next(n for n, fit in fits if waum.accuracy(fit.proba, crowd.y_train) >= 0.9)


@exercise("the variance of a mean of 10 is sd² / 10, and the two variances add up.")
def reproduced(function: Any) -> Any:
    paper = SimpleNamespace(printed=0.8, printed_sd=0.02, unit="share", kind="result")
    cases = [(ours, sd) for ours in (0.74, 0.77, 0.781, 0.825, 0.84) for sd in (0, 0.03, 0.08)]
    return all(function(ours, sd, 0.8, 0.02) == agrees(paper, ours, sd, 10) for ours, sd in cases)


@exercise("start from rho, multiply by the column pi[j, :, answers[j]] of each worker, normalise.")
def posterior(function: Any) -> Any:
    pi = random_softmax(12, 3).reshape(4, 3, 3)
    rho, answers = np.array([0.6, 0.3, 0.1]), np.array([2, 0, 1, 0])
    joint = rho * pi[np.arange(4), :, answers].prod(axis=0)
    return close(function(pi, rho, answers), joint / joint.sum())


@exercise("it must sum to 1. Which class is w2 good at, and w1 not?")
def trust_reversed(answer: Any) -> Any:
    first, second = np.array([[1, 0.5, 0], [0, 0.5, 1]]) @ answer
    return _sums_to_1(answer) and close(second, 2 * first, 4 * ROUNDING)


@exercise(
    "np.ceil(confidence * n_bins) is the bin; weight each bin's gap by its share of the tasks."
)
def ece(function: Any) -> Any:
    proba, truth = random_softmax(200, 3), np.arange(200) % 3
    truth[::2] = proba.argmax(axis=1)[::2]
    given = proba.max(axis=1), proba.argmax(axis=1) == truth
    return all(close(function(*given, n), waum.ece(proba, truth, n)) for n in (5, 15))


@exercise("it is right as often as its favourite class occurs, so make it just that sure.")
def calibrated_but_useless(answer: Any) -> Any:
    return _sums_to_1(answer) and close(max(answer), [0.5, 0.3, 0.2][np.argmax(answer)], 0.0099)


@exercise("draw once per row whether it moves, then add the noise to those rows.")
def augment(function: Any) -> Any:
    shift = function(np.ones((20_000, 2)), 0.25, np.random.default_rng(0)) - 1
    moved = (shift != 0).any(axis=1)
    return close(moved.mean(), 0.25, 0.02) and close(shift[moved].std(), 0.5, 0.02)


@exercise("np.bincount(votes.worker, agrees) counts by worker; a row's other entries share 1 − p.")
def one_coin(function: Any) -> Any:
    answers = np.array([[0, 0, 1], [1, 1, 1], [2, 0, 2], [1, 1, 0]])
    votes = waum.Votes.from_matrix(answers)
    p = (answers == waum.majority_vote(votes).labels[:, None]).mean(axis=0)[:, None, None]
    return close(function(votes), np.where(np.eye(3, dtype=bool), p, (1 - p) / 2))


@exercise("a class with no vote adds 0, not NaN; use the natural logarithm.")
def entropy(function: Any) -> Any:
    counts = np.array([[50, 0, 0], [25, 25, 0], [10, 20, 17]])
    return close(function(counts), stats.entropy(counts, axis=1))


@exercise("a class with n votes contributes n times its −log probability.")
def shared_loss(function: Any) -> Any:
    log_softmax, labels = np.log(random_softmax(1, 4)[0]), np.array([0, 2, 2, 2, 3])
    return close(function(log_softmax, np.bincount(labels)), -log_softmax[labels].sum())


@exercise("a score of 0 means equal rows. Which single answer is right most often?")
def accurate_spammer(answer: Any) -> Any:
    pi = np.array(answer, dtype=float)
    return _sums_to_1(pi) and np.ptp(pi, axis=0).max() == 0 and pi.diagonal() @ [8, 1, 1] > 7.95


@exercise("proba.T @ x sums each class's features; scale each sum to length 1 before comparing.")
def nearest_centroid(function: Any) -> Any:
    rng = np.random.default_rng(0)
    x, new, proba = rng.normal(size=(30, 5)), rng.normal(size=(200, 5)), random_softmax(30, 3)
    centroids = np.array([np.average(x, axis=0, weights=column) for column in proba.T])
    return close(function(x, proba, new), cdist(new, centroids, "cosine").argmin(axis=1))
