"""Crowd: votes together with the features and the true labels needed to judge a method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waum.votes import Votes


@dataclass(frozen=True, eq=False, repr=False)
class Crowd:
    """`x_train[i]` and `y_train[i]` belong to `votes.task_ids[i]`.

    True labels are positions in `votes.classes`. No method learns from `y_train`, which may be
    None: it only measures the labels. Where they are known, `difficulty` is each training
    task's true difficulty, `good_workers` marks the workers who are neither weak nor spammers,
    and `test_answers` (test tasks × workers) is what each would answer on the test set.
    `waum.compare` gives a `simulated` crowd the paper's network, and any other a linear classifier.
    """

    name: str
    x_train: NDArray[Any]
    y_train: Any  # an array like `y_test`, or None
    x_test: NDArray[Any]
    y_test: NDArray[np.integer[Any]]
    votes: Votes
    x_valid: NDArray[Any] | None = None
    y_valid: NDArray[np.integer[Any]] | None = None
    difficulty: NDArray[Any] | None = None
    good_workers: NDArray[np.bool_] | None = None
    test_answers: NDArray[np.integer[Any]] | None = None
    simulated: bool = False

    def worker_accuracy(self) -> NDArray[np.float64]:
        """The share of each worker's votes that are right (0 for a worker without votes)."""
        votes = self.votes
        right = np.bincount(votes.worker, votes.label == self.y_train[votes.task], votes.n_workers)
        return right / np.maximum(votes.votes_per_worker, 1)

    def __repr__(self) -> str:
        return f"Crowd({self.name}, {self.votes}, {len(self.y_test):,} test tasks)"
