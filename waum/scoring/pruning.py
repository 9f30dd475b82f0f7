"""Pruning and relabelling: Algorithm 1 from line 8."""

from dataclasses import replace
from numbers import Real

import numpy as np

from waum.aggregate.result import Aggregation, Estimator
from waum.aggregate.weighted import weighted_dawid_skene
from waum.errors import WaumError
from waum.scoring.scores import Scores
from waum.votes import Votes


def prune(
    votes: Votes, scores: Scores, alpha: float = 0.1, *, estimator: Estimator | None = None
) -> Aggregation:
    """Keep the tasks whose WAUM reaches its α-quantile, and label them anew.

    The confusions are fitted again on the kept tasks, by the estimator that made `scores` unless
    another is given. The result's `kept` says which tasks remain, and `x[result.rows]` are their
    features. A task without a vote has no label to learn from and is never kept.
    """
    if not np.array_equal(votes.task_ids, scores.votes.task_ids):
        raise WaumError("the scores were computed for other tasks than these votes have")
    kept = (scores.waum >= cut(scores, alpha)) & (votes.votes_per_task > 0)
    result = weighted_dawid_skene(votes.keep_tasks(kept), estimator=estimator or scores.estimator)
    return replace(result, method="WAUM", kept=kept)


def cut(scores: Scores, alpha: float) -> float:
    """The α-quantile of the WAUM among the tasks that have a vote."""
    check_alpha(alpha)
    return float(np.quantile(scores.waum[scores.votes.votes_per_task > 0], alpha))


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
        raise WaumError(f"alpha is the share of tasks to prune, from 0 to 1, not {alpha!r}")
