"""A check for each exercise. Right answers are computed here, mostly by the package."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from scipy import stats

import waum

Test = Callable[[Any], Any]
CHECKS: dict[str, tuple[Test, str]] = {}


def check(name: str, answer: Any) -> None:
    """Say whether `answer` solves the exercise `name`."""
    print(judge(name, answer)[1])


def judge(name: str, answer: Any) -> tuple[bool, str]:
    test, hint = CHECKS[name]
    if answer is ...:
        return False, "Not answered yet."
    try:
        right = bool(test(_noticing_blanks(answer) if callable(answer) else answer))
    except NotImplementedError:
        return False, "Not answered yet."
    except Exception as error:  # a student's code may fail in any way
        return False, f"Not yet: the check met {type(error).__name__}: {error}. Hint: {hint}"
    return right, "Correct." if right else f"Not yet. Hint: {hint}"


def _noticing_blanks(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if (result := function(*arguments)) is ...:
            raise NotImplementedError
        return result

    return call


def exercise(hint: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CHECKS[test.__name__] = test, hint
        return test

    return register


def close(answer: Any, truth: Any, within: float = 0.005) -> bool:
    return np.shape(answer) == np.shape(truth) and np.allclose(answer, truth, rtol=0, atol=within)


def random_softmax(rows: int, classes: int) -> Any:
    return np.random.default_rng(0).dirichlet(np.ones(classes), rows)


@exercise("the majority is right when all three are, or when exactly two are.")
def majority_of_three(answer: Any) -> Any:
    return close(answer, stats.binom.sf(1, 3, 0.75))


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
    methods = {
        "MV": waum.majority_vote,
        "Naive soft": waum.naive_soft,
        "DS": waum.dawid_skene,
        "GLAD": waum.glad,
    }
    same = {
        name: np.mean(m(crowds[0]).labels == m(crowds[1]).labels) for name, m in methods.items()
    }
    return set(answer) == {name for name, share in same.items() if share > 0.95}


@exercise("the rival is the second largest of all the values, even if the label is not first.")
def margin(function: Any) -> Any:
    cases = [(p, k) for p in random_softmax(5, 4) for k in range(4)]
    return all(close(function(p, k), p[k] - np.sort(p)[-2], 1e-6) for p, k in cases)


@exercise("multiply each AUM by its trust, add up, and divide by the total trust.")
def waum_by_hand(answer: Any) -> Any:
    return close(answer, np.average([0.9, 0.8, 0.0], weights=[0.9, 0.9, 0.2]))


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
    from types import SimpleNamespace

    from companion.scorecard import agrees

    paper = SimpleNamespace(printed=0.8, printed_sd=0.02, unit="share")
    cases = [(ours, sd) for ours in (0.74, 0.77, 0.781, 0.825, 0.84) for sd in (0, 0.03, 0.08)]
    return all(function(ours, sd, 0.8, 0.02) == agrees(paper, ours, sd, 10) for ours, sd in cases)


@exercise("the width falls with the square root of the number of repetitions.")
def repetitions_needed(answer: Any) -> Any:
    def width(n: int) -> float:
        return float(stats.t.ppf(0.975, n - 1) / np.sqrt(n))

    return 0.43 < width(answer) / width(10) < 0.52


@exercise("start from rho, multiply by the column pi[j, :, answers[j]] of each worker, normalise.")
def posterior(function: Any) -> Any:
    pi, rho, answers = random_softmax(9, 3).reshape(3, 3, 3), np.array([0.6, 0.3, 0.1]), [2, 0, 1]
    joint = rho * pi[np.arange(3), :, answers].prod(axis=0)
    return close(function(pi, rho, answers), joint / joint.sum(), 1e-6)


@exercise("each vote adds αβ to the log-odds of the class that it names.")
def glad_by_hand(answer: Any) -> Any:
    return close(answer, stats.logistic.cdf((2 - 1) * 1.5))


@exercise("the rivals are the second largest, the largest of the others, and the third largest.")
def three_margins(answer: Any) -> Any:
    import torch

    from waum.scoring.margins import margin

    vote = torch.tensor([[0.5, 0.3, 0.2]]), torch.tensor([0]), torch.tensor([1])
    return close(answer, [margin(*vote, kind).item() for kind in ("second", "other", 2)])


@exercise("it must sum to 1. Which class is w2 good at, and w1 not?")
def trust_reversed(answer: Any) -> Any:
    first, second = np.array([[1, 0.5, 0], [0, 0.5, 1]]) @ answer
    return min(answer) >= 0 and close(sum(answer), 1) and close(second, 2 * first, 0.02)


@exercise(
    "np.ceil(confidence * n_bins) is the bin; weight each bin's gap by its share of the tasks."
)
def ece(function: Any) -> Any:
    proba, truth = random_softmax(200, 3), np.arange(200) % 3
    truth[::2] = proba.argmax(axis=1)[::2]
    given = proba.max(axis=1), proba.argmax(axis=1) == truth
    return all(close(function(*given, n), waum.ece(proba, truth, n), 1e-6) for n in (5, 15))


@exercise("it is right as often as its favourite class occurs, so make it just that sure.")
def calibrated_but_useless(answer: Any) -> Any:
    truth = np.repeat([0, 1, 2], [50, 30, 20])
    return close(sum(answer), 1) and waum.ece(np.tile(answer, (100, 1)), truth) < 0.01


@exercise("0.3 is 0.6 standard deviations, and only one direction counts.")
def crossing_chance(answer: Any) -> Any:
    return close(answer, stats.norm.sf(0.3, scale=0.5), 0.01)


@exercise("draw once per row whether it moves, and leave x itself as it is.")
def augment(function: Any) -> Any:
    x = np.ones((20_000, 2))
    shift = function(x, 0.25, np.random.default_rng(0)) - 1
    moved = (shift != 0).any(axis=1)
    return (
        (x == 1).all() and close(moved.mean(), 0.25, 0.02) and close(shift[moved].std(), 0.5, 0.02)
    )


@exercise("each row of a matrix sums to 1, so its last entry is not free.")
def parameters_of_dawid_skene(answer: Any) -> Any:
    return answer == 100_000 * 1000 * (1000 - 1)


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


@exercise("the three shares are 0.8, 0.1 and 0.1.")
def entropy_by_hand(answer: Any) -> Any:
    return close(answer, stats.entropy([40, 5, 5]))


@exercise("divide the number of rows by 64, and count the last, shorter batch.")
def steps_per_epoch(answer: Any) -> Any:
    return close(answer, np.ceil(np.array([9500 * 50, 9500]) / 64))


@exercise("a class with n votes contributes n times its −log probability.")
def shared_loss(function: Any) -> Any:
    log_softmax, labels = np.log(random_softmax(1, 4)[0]), np.array([0, 2, 2, 2, 3])
    return close(function(log_softmax, np.bincount(labels)), -log_softmax[labels].sum(), 1e-6)


@exercise("there is one pair of rows, (0.8, 0.2) and (0.2, 0.8), and K(K − 1) is 2.")
def spam_by_hand(answer: Any) -> Any:
    return close(answer, waum.spam_score([[0.8, 0.2], [0.2, 0.8]]))


@exercise("a score of 0 means equal rows. Which single answer is right most often?")
def accurate_spammer(answer: Any) -> Any:
    pi = np.array(answer, dtype=float)
    valid = pi.min() >= 0 and close(pi.sum(axis=1), np.ones(3))
    return valid and waum.spam_score(pi) < 1e-6 and pi.diagonal() @ [0.8, 0.1, 0.1] > 0.795


@exercise("proba.T @ x sums each class's features; scale each sum to length 1 before comparing.")
def nearest_centroid(function: Any) -> Any:
    from waum.evaluation.linear import CENTROID, fit_linear

    rng = np.random.default_rng(0)
    x, new, proba = rng.normal(size=(30, 5)), rng.normal(size=(200, 5)), random_softmax(30, 3)
    return close(function(x, proba, new), (new @ fit_linear(x, proba, CENTROID)[0]).argmax(axis=1))


@exercise("the worst case is that every pruned task was wrong, the best that every one was right.")
def recovery_bounds(answer: Any) -> Any:
    return close(answer, 0.75 * 0.88 + np.array([0, 0.25]))
