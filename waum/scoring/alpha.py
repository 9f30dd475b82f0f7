"""The choice of α, the share of the tasks to prune, by cross-validation without true labels."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from waum.aggregate.result import Aggregation, Floats
from waum.aggregate.tables import dense
from waum.errors import WaumError, require_whole
from waum.progress import progress_bar
from waum.train import Job, Recipe
from waum.votes import Indices, Votes

CANDIDATES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
FOLDS = 5
ENOUGH_HELD_OUT = 2000  # tasks; a large crowd has as many in fewer than all of its folds


class Candidate(NamedTuple):
    """What one α leaves to learn from: the task `tasks[n]` has the label `rows[n]` of `labels`."""

    tasks: Indices
    labels: Aggregation
    rows: Indices

    def soft_labels(self, chosen: Indices) -> Floats:
        """The labels of `tasks[chosen]`. With many classes, those of all would take gigabytes."""
        table = self.labels.table[self.rows[chosen]]
        return dense(table) if issparse(table) else table


def best_alpha(agreements: Floats) -> float:
    """The candidate that agrees best. The curve is noisy, so it is first smoothed."""
    smooth = np.convolve(np.pad(agreements, 1, "edge"), [1, 2, 1], "valid")
    return CANDIDATES[smooth.round(12).argmax()]


def draw_folds(votes: Votes, seed: int) -> Indices:
    """Each task's fold, or −1 for a task that is never held out."""
    require_whole("seed", seed, 0)
    n_voted = int(votes.voted.sum())
    if n_voted < 2 * FOLDS:
        raise WaumError(
            f"cross-validation needs {2 * FOLDS} tasks with a vote, and there are {n_voted}"
        )
    fold = np.full(votes.n_tasks, -1)
    fold[votes.voted] = np.random.default_rng([seed, 4]).permutation(n_voted) % FOLDS
    n_held_out_folds = math.ceil(ENOUGH_HELD_OUT / math.ceil(n_voted / FOLDS))
    return np.where(fold < n_held_out_folds, fold, -1)


def held_out_agreements(
    x: Floats,
    candidates: Sequence[Candidate],
    fold: Indices,
    recipe: Recipe,
    seed: int,
    device: str,
) -> Floats:
    """For each candidate, the mean probability that held-out labels give to the predicted class.

    The first candidate prunes nothing, and every α is judged on its tasks: judging on the kept ones
    would reward dropping hard ones. The candidates share their folds and their first weights.
    """
    from waum.train.batched import group_size, train_many  # it loads torch

    unpruned = candidates[0]

    def job(candidate: Candidate, k: int) -> Job:
        learnt = np.flatnonzero(fold[candidate.tasks] != k)
        return Job(candidate.tasks[learnt], candidate.soft_labels(learnt), FOLDS * seed + k)

    runs = list(product(range(len(candidates)), range(fold.max() + 1)))
    n_classes = unpruned.labels.votes.n_classes
    size = group_size(len(unpruned.tasks), x[0].size, n_classes, recipe)
    agreements = np.zeros(len(candidates))
    with progress_bar(None, "Choosing α", 100) as bar:

        def show(n_done: int, n_training: int, share: float) -> None:
            bar.update(int(100 * (n_done + share * n_training) / len(runs)) - bar.n)

        for start in range(0, len(runs), size):
            group = runs[start : start + size]
            jobs = [job(candidates[n], k) for n, k in group]
            progress = partial(show, start, len(group))
            networks = train_many(x, jobs, recipe, device=device, progress=progress)
            del jobs  # before the next group's targets are built
            for member, (n, k) in enumerate(group):
                held_out = np.flatnonzero(fold[unpruned.tasks] == k)
                (softmax,) = networks[[member]].predict(x[unpruned.tasks[held_out]])
                labels = unpruned.soft_labels(held_out)
                agreements[n] += labels[np.arange(len(labels)), softmax.argmax(axis=1)].sum()
    return agreements / (fold >= 0).sum()
