"""Lines 8 to 11 of Algorithm 1, with any scores and any aggregator; and the choice of α."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats, matched
from waum.errors import WaumError
from waum.features import by_task, scaler, task_features, well_scaled
from waum.scoring.alpha import CANDIDATES, Candidate, best_alpha, draw_folds, held_out_agreements
from waum.scoring.cuts import Ranking
from waum.scoring.estimator import default_estimator
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Votes, require_order, require_votes

Aggregator = Callable[[Votes], Aggregation]


def prune(
    votes: Votes,
    scores: Scores | ArrayLike,
    alpha: float | Literal["auto"] = 0.1,
    *,
    aggregate: Aggregator | None = None,
    estimator: Estimator | None = None,
    per_class: bool = True,
    x: Any = None,
) -> Aggregation:
    """Keep the tasks whose score reaches its α-quantile, and label them anew.

    The result's `kept` says which tasks remain, and `x[result.rows]` are their features. Tasks
    that tie at the cut are all kept. A task without a vote has no label, and is never kept.

    - `scores`: what `identify` returns, or any array with a number per task, low if doubtful.
    - `alpha`: the share of the tasks to prune. "auto" takes what `choose_alpha` returns, with the
      recipe and the seed that made `scores`.
    - `x`: the features for "auto"; by default those that were scored.
    - `aggregate`: what labels the kept tasks, such as `waum.dawid_skene`. By default it is the
      last line of Algorithm 1, `weighted_dawid_skene`.
    - `estimator`: what fits that default's confusions; by default the one that made `scores`.
    - `per_class`: each class loses the share α. False is Algorithm 1's one cut for all.
    """
    require_order("prune(votes, scores)", Votes, votes, scores)
    ranking = _ranking(votes, scores, per_class, estimator)
    if isinstance(alpha, str) and alpha == "auto":
        alpha = _automatic_alpha(x, scores, ranking, aggregate)
    check_alpha(alpha)
    kept = ranking.kept(float(alpha))
    if aggregate is not None:
        return _aggregate_kept(votes, kept, aggregate)
    result = weighted_dawid_skene(votes.keep_tasks(kept), estimator=ranking.estimator)
    method = "WAUM" if isinstance(scores, Scores) else f"pruning, then {result.method}"
    return replace(result, method=method, kept=kept)


def choose_alpha(
    x: Any,
    votes: Votes,
    scores: Scores | ArrayLike,
    *,
    per_class: bool = True,
    estimator: Estimator | None = None,
    aggregate: Aggregator | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str = "cpu",
    **settings: Any,
) -> float:
    """The α, from 0 to 0.5, after which a network best predicts the labels of unseen tasks.

    No true label is used. Six values are tried on five folds, or on as few as hold 2,000 tasks.
    The choice is made for the paper's network; `epochs`, `hidden` or a whole `recipe` change it, as
    in `identify`. `per_class`, `estimator` and `aggregate` are as in `prune`, except that the
    confusions are fitted only once, on all the tasks.
    """
    require_order("choose_alpha(x, votes, scores)", Votes, votes, x, scores)
    require_order("choose_alpha(x, votes, scores)", Scores, scores, x)
    ranking = _ranking(votes, scores, per_class, estimator)
    recipe = (recipe or Recipe()).changed(**settings)
    return _cross_validate(_scaled_features(x, votes), ranking, aggregate, recipe, seed, device)


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
        raise WaumError(f"alpha is the share of tasks to prune, from 0 to 1, not {alpha!r}")


def _task_scores(votes: Votes, scores: Scores | ArrayLike) -> Floats:
    """One number per task of `votes`. A Series is matched by its index, if that holds the ids."""
    require_votes(votes)
    if isinstance(scores, Scores):
        if scores.votes.n_tasks != votes.n_tasks:
            raise WaumError("the scores were computed for other tasks than those of these votes")
        return scores.of_tasks(votes)
    scores = by_task(scores, votes, "the scores")
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        raise WaumError("scores must be what identify returns, or an array of numbers") from None
    if values.shape != (votes.n_tasks,):
        raise WaumError(
            f"scores must hold one number per task, {votes.n_tasks:,}, not {values.shape}"
        )
    if (unusable := ~np.isfinite(values) & votes.voted).any():
        raise WaumError(f"the score of task {votes.task_ids[unusable.argmax()]} is NaN or infinite")
    return values


def _ranking(
    votes: Votes, scores: Scores | ArrayLike, per_class: bool, estimator: Estimator | None
) -> Ranking:
    if estimator is None:
        estimator = scores.estimator if isinstance(scores, Scores) else default_estimator
    return Ranking(votes, _task_scores(votes, scores), per_class, estimator)


def _aggregate_kept(votes: Votes, kept: NDArray[np.bool_], aggregate: Aggregator) -> Aggregation:
    """The labels that the user's aggregator gives to the kept tasks."""
    result = aggregate(votes.keep_tasks(kept)) if callable(aggregate) else None
    if not isinstance(result, Aggregation):
        raise WaumError("aggregate must be a function from Votes to an Aggregation, like waum.glad")
    return matched(replace(result, method=f"pruning, then {result.method}", kept=kept), votes)


def _automatic_alpha(
    x: Any, scores: Scores | ArrayLike, ranking: Ranking, aggregate: Aggregator | None
) -> float:
    """Cross-validate with the features and the settings that made the scores, if they are known."""
    recipe, seed, device = Recipe(), 0, "cpu"
    features = None if x is None else _scaled_features(x, ranking.votes)
    if isinstance(scores, Scores):
        recipe, seed, device = scores.recipe or recipe, scores.seed, scores.device
        if x is None and scores.x is not None:
            # These votes may list the tasks in another order than those that were scored.
            rows = scores.rows_of(ranking.votes)
            features = _scaled_features(scores.x, scores.votes)[rows]
    if features is None:
        raise WaumError("alpha='auto' needs the features: prune(votes, scores, 'auto', x=x)")
    return _cross_validate(features, ranking, aggregate, recipe, seed, device)


def _scaled_features(x: Any, votes: Votes) -> Floats:
    features = task_features(x, votes)
    if well_scaled(features):
        return features
    return scaler(features)(features, in_place=issparse(x))  # that dense copy is our own


def _cross_validate(
    features: Floats,
    ranking: Ranking,
    aggregate: Aggregator | None,
    recipe: Recipe,
    seed: int,
    device: str,
) -> float:
    votes = ranking.votes
    fold = draw_folds(votes, seed)
    candidates = []
    for alpha in CANDIDATES:
        kept = ranking.kept(alpha)
        if aggregate is None:
            tasks = np.flatnonzero(kept)
            candidates.append(Candidate(tasks, ranking.weighted, rows=tasks))
        else:
            labels = _aggregate_kept(votes, kept, aggregate)
            candidates.append(Candidate(labels.rows, labels, rows=np.arange(len(labels.rows))))
    return best_alpha(held_out_agreements(features, candidates, fold, recipe, seed, device))
