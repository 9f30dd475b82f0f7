"""Pruning and relabelling: Algorithm 1 from line 8."""

from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from waum.aggregate.result import Aggregation, Estimator, Floats
from waum.aggregate.weighted import weighted_dawid_skene
from waum.errors import WaumError
from waum.scoring.scores import Scores
from waum.votes import Votes, require_votes


def prune(
    votes: Votes,
    scores: Scores,
    alpha: float | Literal["auto"] = 0.1,
    *,
    estimator: Estimator | None = None,
    per_class: bool = False,
    x: Any = None,
) -> Aggregation:
    """Keep the tasks whose WAUM reaches its α-quantile, and label them anew.

    The confusions are fitted again on the kept tasks, by the estimator that made `scores` unless
    another is given. The result's `kept` says which tasks remain, and `x[result.rows]` are their
    features. A task without a vote has no label to learn from and is never kept.

    Two options go beyond the paper. With `per_class`, each class has a cut of its own, which
    spares the rare ones. `alpha="auto"` takes what `choose_alpha` returns for the features `x`, by
    default those that were scored; call that function to read its choice or to set how it trains.
    """
    require_votes(votes)
    if not np.array_equal(votes.task_ids, scores.votes.task_ids):
        raise WaumError("the scores were computed for other tasks than these votes have")
    estimator = estimator or scores.estimator
    if isinstance(alpha, str) and alpha == "auto":
        if (x := scores.x if x is None else x) is None:
            raise WaumError("alpha='auto' needs the features: prune(votes, scores, 'auto', x=x)")
        from waum.scoring.alpha import choose_alpha  # it trains networks, so it loads torch

        alpha = choose_alpha(x, votes, scores, estimator=estimator, per_class=per_class)
    least = class_cuts(votes, scores, alpha, estimator) if per_class else cut(scores, alpha)
    kept = (scores.waum >= least) & (votes.votes_per_task > 0)
    result = weighted_dawid_skene(votes.keep_tasks(kept), estimator=estimator)
    return replace(result, method="WAUM", kept=kept)


def cut(scores: Scores, alpha: float) -> float:
    """The α-quantile of the WAUM among the tasks that have a vote."""
    check_alpha(alpha)
    return float(np.quantile(scores.waum[scores.votes.votes_per_task > 0], alpha))


def class_cuts(votes: Votes, scores: Scores, alpha: float, estimator: Estimator) -> Floats:
    """For each task, the α-quantile of the WAUM among the tasks with the same weighted label.

    The quantile is rounded down, so no class loses more than the share α, or its last task.
    """
    check_alpha(alpha)
    label = weighted_dawid_skene(votes, estimator=estimator).labels
    voted, cuts = votes.votes_per_task > 0, np.full(votes.n_tasks, np.inf)
    for k in np.unique(label[voted]):
        alike = voted & (label == k)
        cuts[alike] = np.quantile(scores.waum[alike], float(alpha), method="lower")
    return cuts


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
        raise WaumError(f"alpha is the share of tasks to prune, from 0 to 1, not {alpha!r}")
