"""Out-of-fold predictions: what a network that never saw a task's votes makes of that task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waum import train
from waum.aggregate.result import Aggregation, Floats
from waum.errors import WaumError, require_whole
from waum.features import network_inputs
from waum.scoring.matching import matched
from waum.train import Job, Recipe
from waum.train.groups import memory_groups
from waum.votes import Votes

FOLDS = 5


def out_of_fold(
    x: Any,
    votes: Votes,
    labels: Sequence[Aggregation],
    recipe: Recipe,
    seed: int = 0,
    device: str = "cpu",
) -> Floats:
    """Labellings × tasks × classes: each task's softmax, from the labels of the other folds.

    `labels` are aggregations of `votes`, pruned or not. They share their folds and their first
    weights, so their predictions pair. Features are standardised where `identify` would do so.
    """
    x = network_inputs(x, votes)
    voted = votes.votes_per_task > 0
    if voted.sum() < 2 * FOLDS:
        raise WaumError(
            f"cross-validation needs {2 * FOLDS} tasks with a vote, and there are {voted.sum()}"
        )
    require_whole("seed", seed, 0)
    fold = np.zeros(votes.n_tasks, dtype=int)
    fold[voted] = np.random.default_rng([seed, 4]).permutation(voted.sum()) % FOLDS
    jobs = []
    for result in (matched(each, votes) for each in labels):
        for k in range(FOLDS):
            learnt = voted[result.rows] & (fold[result.rows] != k)
            jobs.append(Job(result.rows[learnt], result.proba[learnt], FOLDS * seed + k))
    predictions = np.empty((len(labels), votes.n_tasks, votes.n_classes))
    for group in memory_groups(jobs, x[0].size, recipe):
        networks = train.train_many(x, [jobs[n] for n in group], recipe, device=device)
        for member, (labelling, k) in enumerate(divmod(n, FOLDS) for n in group):
            predictions[labelling, fold == k] = networks[[member]].predict(x[fold == k])[0]
    return predictions
