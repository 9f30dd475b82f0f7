"""Lines 8 to 11 of Algorithm 1 for a given α, with any scores and any aggregator."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from waum import algorithm
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats
from waum.aggregate.weighted import weighted_dawid_skene
from waum.errors import WaumError
from waum.scoring.matching import matched
from waum.scoring.scores import Scores
from waum.votes import Votes, require_votes

Aggregator = Callable[[Votes], Aggregation]


def prune_share(
    votes: Votes,
    scores: Scores | ArrayLike,
    alpha: float,
    estimator: Estimator | None = None,
    per_class: bool = False,
    aggregate: Aggregator | None = None,
) -> Aggregation:
    """`waum.prune` for an α that is a number."""
    values = task_scores(votes, scores)
    check_alpha(alpha)
    estimator = estimator or (scores.estimator if isinstance(scores, Scores) else dawid_skene)
    if per_class:
        kept = values >= class_cuts(values, votes, alpha, estimator)
    else:
        kept = values >= algorithm.cut(values, votes, alpha)
    kept &= votes.votes_per_task > 0
    if aggregate is None:
        result = weighted_dawid_skene(votes.keep_tasks(kept), estimator=estimator)
        method = "WAUM" if isinstance(scores, Scores) else f"pruning, then {result.method}"
        return replace(result, method=method, kept=kept)
    if not callable(aggregate) or not isinstance(
        result := aggregate(votes.keep_tasks(kept)), Aggregation
    ):
        raise WaumError("aggregate must be a function from Votes to an Aggregation, like waum.glad")
    return matched(replace(result, method=f"pruning, then {result.method}", kept=kept), votes)


def class_cuts(values: Floats, votes: Votes, alpha: float, estimator: Estimator) -> Floats:
    """For each task, the α-quantile of the scores among the tasks with the same weighted label.

    The quantile is rounded down, so no class loses more than the share α, or its last task.
    """
    label = weighted_dawid_skene(votes, estimator=estimator).labels
    voted, cuts = votes.votes_per_task > 0, np.full(votes.n_tasks, np.inf)
    for k in np.unique(label[voted]):
        alike = voted & (label == k)
        cuts[alike] = np.quantile(values[alike], float(alpha), method="lower")
    return cuts


def task_scores(votes: Votes, scores: Scores | ArrayLike) -> Floats:
    """One number per task of `votes`. A Series is matched by its index, if that holds the ids."""
    require_votes(votes)
    if isinstance(scores, Scores):
        if not np.array_equal(votes.task_ids, scores.votes.task_ids):
            raise WaumError("the scores were computed for other tasks than these votes have")
        return scores.waum
    if isinstance(scores, pd.Series) and set(scores.index) == set(votes.task_ids.tolist()):
        scores = scores.loc[votes.task_ids]
    elif isinstance(scores, pd.Series) and not scores.index.equals(pd.RangeIndex(len(scores))):
        raise WaumError("the index of the scores must hold the task ids, or else pass an array")
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        raise WaumError("scores must be what identify returns, or an array of numbers") from None
    if values.shape != (votes.n_tasks,):
        raise WaumError(
            f"scores must hold one number per task, {votes.n_tasks:,}, not {values.shape}"
        )
    if (unusable := ~np.isfinite(values) & (votes.votes_per_task > 0)).any():
        raise WaumError(f"the score of task {votes.task_ids[unusable.argmax()]} is NaN or infinite")
    return values


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
        raise WaumError(f"alpha is the share of tasks to prune, from 0 to 1, not {alpha!r}")
