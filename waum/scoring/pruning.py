"""Pruning and relabelling: Algorithm 1 from line 8."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from waum import algorithm
from waum.aggregate.result import Aggregation, Estimator
from waum.errors import WaumError
from waum.scoring.alpha import choose_alpha
from waum.scoring.cuts import Aggregator, check_alpha, prune_share
from waum.scoring.scores import Scores
from waum.votes import Votes, require_votes


def prune(
    votes: Votes,
    scores: Scores | ArrayLike,
    alpha: float | Literal["auto"] = 0.1,
    *,
    aggregate: Aggregator | None = None,
    estimator: Estimator | None = None,
    per_class: bool = False,
    x: Any = None,
) -> Aggregation:
    """Keep the tasks whose score reaches its α-quantile, and label them anew.

    The result's `kept` says which tasks remain, and `x[result.rows]` are their features. Tasks
    that tie at the cut are all kept. A task without a vote has no label, and is never kept.

    - `scores`: what `identify` returns, or any array with a number per task, low for doubtful.
    - `alpha`: the share of the tasks to prune. "auto" takes what `choose_alpha` returns for the
      features `x`, by default those that were scored.
    - `aggregate`: what labels the kept tasks, such as `waum.dawid_skene`. By default it is the
      last line of Algorithm 1, `weighted_dawid_skene`.
    - `estimator`: what fits that default's confusions; by default the one that made `scores`.
    - `per_class`: give each class a cut of its own, which spares the rare ones.
    """
    require_votes(votes)
    if isinstance(alpha, str) and alpha == "auto":
        if x is None and isinstance(scores, Scores):
            x = scores.x
        if x is None:
            raise WaumError("alpha='auto' needs the features: prune(votes, scores, 'auto', x=x)")
        alpha = choose_alpha(
            x, votes, scores, estimator=estimator, per_class=per_class, aggregate=aggregate
        )
    return prune_share(votes, scores, alpha, estimator, per_class, aggregate)


def cut(scores: Scores, alpha: float) -> float:
    """The least WAUM that `prune` keeps."""
    check_alpha(alpha)
    return algorithm.cut(scores.waum, scores.votes, alpha)
