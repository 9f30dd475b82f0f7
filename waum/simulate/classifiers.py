"""The paper's crowds: points from scikit-learn, and weak classifiers as workers."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC, LinearSVC

from waum.crowd import Crowd
from waum.errors import WaumError
from waum.votes import Votes

PAPER_THREE_CIRCLES = 10  # the seed of the points in Table 3


def two_circles(seed: int = 5) -> Crowd:
    """A disc inside a ring (Section 4). Each default seed gives the paper's own points."""
    x, y = datasets.make_circles(500, noise=0.2, factor=0.4, random_state=seed)
    return _crowd("two_circles", x, y, _three_workers())


def three_circles(seed: int = PAPER_THREE_CIRCLES) -> Crowd:
    """Three rings of 250 points (Section 4): class 0 is outermost and class 1 innermost.

    The rings come from two calls that each draw half of the outer one. In the paper's own draw,
    the default, both calls have one seed. That half then occurs twice, and 45 of the 225 test
    points are training points too. With any other seed, no point is repeated.
    """
    return three_rings(seed if seed == PAPER_THREE_CIRCLES else np.random.RandomState(seed))


def three_rings(state: int | np.random.RandomState) -> Crowd:
    """The crowd of `three_circles`. A number as `state` starts afresh in each of the two calls, as
    in the paper, whereas a generator goes on from the first to the second."""
    x1, y1 = datasets.make_circles((125, 250), noise=0.1, factor=0.3, random_state=state)
    x2, y2 = datasets.make_circles((125, 250), noise=0.1, factor=0.7, random_state=state)
    return _crowd("three_circles", np.r_[x1, x2], np.r_[y1, 2 * y2], _three_workers())


def two_moons(seed: int = 0) -> Crowd:
    """Two crescents whose hard tips are part of the structure (Appendix D.2)."""
    x, y = datasets.make_moons(500, noise=0.2, random_state=seed)
    return _crowd("two_moons", x, y, _three_workers())


def make_classification(seed: int = 0) -> Crowd:
    """Two well-separated classes of two clusters each (Appendix D.2)."""
    x, y = _clusters(500, n_classes=2, n_clusters_per_class=2, random_state=seed)
    return _crowd("make_classification", x, y, _three_workers())


def many_workers(seed: int = 0, n_workers: int = 150) -> Crowd:
    """Four classes of 250 points, each with 1 to 5 votes from random classifiers (Appendix E.3).

    The paper gives no settings for the points, so they follow `make_classification` above with the
    one cluster per class that two features allow. Gradient boosting has no maximum number of
    iterations besides its number of trees, so that draw is left out.
    """
    rng = np.random.default_rng(seed)
    x, y = _clusters(1000, n_classes=4, n_clusters_per_class=1, random_state=seed)
    workers = [_random_worker(rng) for _ in range(n_workers)]
    return thin(_crowd("many_workers", x, y, workers), at_most=5, seed=seed)


def worker_pool(seed: int = 0, n_each: int = 15, n_spammers: int = 9) -> Crowd:
    """The points of `two_circles`, with three kinds of worker from which to put crowds together.

    - "rule 0", "rule 1"… are the paper's three classifiers in turn. Each learns from its own
      random half of the points, and so makes its mistakes in its own region.
    - "random 0", "random 1"… are their twins. A twin gives as many of each answer to each true
      class, but to tasks picked at random. So it has the same confusion matrix, and no rule.
    - "spammer 0", "spammer 1"… toss a coin.
    """
    rng = np.random.default_rng([seed, 6])
    crowd = two_circles(seed)
    x, y = crowd.x_train, crowd.y_train
    answers = {}
    for j in range(n_each):
        half = rng.permutation(len(y))[: len(y) // 2]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            by_rule = _three_workers()[j % 3].fit(x[half], y[half]).predict(x)
        at_random = by_rule.copy()
        for k in np.unique(y):
            at_random[y == k] = rng.permutation(by_rule[y == k])
        answers[f"rule {j}"], answers[f"random {j}"] = by_rule, at_random
    for j in range(n_spammers):
        answers[f"spammer {j}"] = rng.integers(2, size=len(y))
    votes = Votes.from_matrix(pd.DataFrame(answers), classes=[0, 1])
    return replace(crowd, name="worker_pool", votes=votes, test_answers=None)


def thin(
    crowd: Crowd, at_most: int, chances: Sequence[float] | None = None, seed: int = 0
) -> Crowd:
    """Keep 1 to `at_most` votes per task, drawing workers by their `chances` (Appendix E.2)."""
    votes, rng = crowd.votes, np.random.default_rng(seed)
    weight = np.ones(votes.n_workers) if chances is None else np.asarray(chances, dtype=float)
    if at_most < 1 or weight.shape != (votes.n_workers,) or not (weight > 0).all():
        raise WaumError("thin needs at_most ≥ 1 and one positive chance per worker")
    quota = rng.integers(1, at_most + 1, votes.n_tasks)
    # Keeping the smallest exponential draws is weighted sampling without replacement.
    arrival = rng.exponential(1 / weight[votes.worker])
    rank = np.empty(votes.n_votes, dtype=int)
    first_vote = np.searchsorted(votes.task, votes.task)
    rank[np.lexsort((arrival, votes.task))] = np.arange(votes.n_votes) - first_vote
    return replace(crowd, votes=votes.keep_votes(rank < quota[votes.task]))


def _clusters(n: int, **shape: int) -> tuple[NDArray[Any], NDArray[Any]]:
    return datasets.make_classification(
        n, n_features=2, n_redundant=0, n_informative=2, class_sep=1.5, flip_y=0, **shape
    )


def _three_workers() -> list[Any]:
    return [
        LinearSVC(random_state=0),
        SVC(max_iter=1),
        GradientBoostingClassifier(n_estimators=5, random_state=0),
    ]


def _random_worker(rng: np.random.Generator) -> Any:
    def pick(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    seed, max_iter = int(rng.integers(2**31)), int(rng.integers(1, 101))
    return pick(
        LinearSVC(
            C=pick(*np.linspace(1e-3, 3, 20)),
            loss=pick("hinge", "squared_hinge"),
            max_iter=max_iter,
            random_state=seed,
        ),
        SVC(kernel=pick("poly", "rbf", "sigmoid"), max_iter=max_iter, random_state=seed),
        GradientBoostingClassifier(
            learning_rate=pick(0.01, 0.1, 0.5),
            n_estimators=pick(1, 2, 5, 10, 15, 20, 30, 50, 100),
            random_state=seed,
        ),
    )


def _crowd(name: str, x: NDArray[Any], y: NDArray[Any], workers: list[Any]) -> Crowd:
    """Each worker learns from the true training labels, then votes on every training point."""
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.3, random_state=42)

    @cache
    def boosted(rate: float) -> list[NDArray[Any]]:
        """The answers after each tree. Boosters with one learning rate share their first trees."""
        alike = [each for each in workers if getattr(each, "learning_rate", None) == rate]
        longest = max(alike, key=lambda each: each.n_estimators)
        return list(longest.fit(x_train, y_train).staged_predict(np.r_[x_train, x_test]))

    def answer(worker: Any) -> NDArray[Any]:
        if isinstance(worker, GradientBoostingClassifier):
            return boosted(worker.learning_rate)[worker.n_estimators - 1]
        return worker.fit(x_train, y_train).predict(np.r_[x_train, x_test])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # they are cut short on purpose
        answers, test_answers = np.split(np.column_stack([*map(answer, workers)]), [len(x_train)])
    votes = Votes.from_matrix(answers, classes=np.unique(y))
    return Crowd(
        name, x_train, y_train, x_test, y_test, votes, test_answers=test_answers, simulated=True
    )
