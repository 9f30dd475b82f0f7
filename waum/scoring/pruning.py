"""Lines 8 to 11 of Algorithm 1, with any scores and any aggregator; and the choice of α."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from waum import algorithm
from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats, matched
from waum.errors import WaumError, require_whole
from waum.features import by_task, scaler, task_features, well_scaled
from waum.scoring.estimator import default_estimator
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.votes import Indices, Votes, require_order, require_votes

Aggregator = Callable[[Votes], Aggregation]

CANDIDATES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)  # for α
FOLDS = 5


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

    - `scores`: what `identify` returns, or any array with a number per task, low for doubtful.
    - `alpha`: the share of the tasks to prune. "auto" takes what `choose_alpha` returns for the
      features `x`, by default those that were scored.
    - `aggregate`: what labels the kept tasks, such as `waum.dawid_skene`. By default it is the
      last line of Algorithm 1, `weighted_dawid_skene`.
    - `estimator`: what fits that default's confusions; by default the one that made `scores`.
    - `per_class`: each class loses the share α. False is Algorithm 1's one cut for all.
    """
    require_order("prune(votes, scores)", Votes, votes, scores)
    values = _task_scores(votes, scores)
    if isinstance(alpha, str) and alpha == "auto":
        x = scores.x if x is None and isinstance(scores, Scores) else x
        if x is None:
            raise WaumError("alpha='auto' needs the features: prune(votes, scores, 'auto', x=x)")
        how: dict[str, Any] = {}
        if isinstance(scores, Scores):
            how = {"recipe": scores.recipe, "seed": scores.seed, "device": scores.device}
        alpha = choose_alpha(
            x, votes, scores, estimator=estimator, per_class=per_class, aggregate=aggregate, **how
        )
    check_alpha(alpha)
    if estimator is None:
        estimator = scores.estimator if isinstance(scores, Scores) else default_estimator
    kept = votes.voted
    if per_class:
        classes = _class_of_each_task(votes, estimator)
        kept[kept] = ~_lowest_of_each_class(values[kept], classes[kept], float(alpha))
    else:
        kept &= values >= algorithm.cut(values, votes, alpha)
    if aggregate is None:
        result = weighted_dawid_skene(votes.keep_tasks(kept), estimator=estimator)
        method = "WAUM" if isinstance(scores, Scores) else f"pruning, then {result.method}"
        return replace(result, method=method, kept=kept)
    if not callable(aggregate) or not isinstance(
        result := aggregate(votes.keep_tasks(kept)), Aggregation
    ):
        raise WaumError("aggregate must be a function from Votes to an Aggregation, like waum.glad")
    return matched(replace(result, method=f"pruning, then {result.method}", kept=kept), votes)


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
        raise WaumError(f"alpha is the share of tasks to prune, from 0 to 1, not {alpha!r}")


def _task_scores(votes: Votes, scores: Scores | ArrayLike) -> Floats:
    """One number per task of `votes`. A Series is matched by its index, if that holds the ids."""
    require_votes(votes)
    if isinstance(scores, Scores):
        if scores.votes.n_tasks != votes.n_tasks:
            raise WaumError("the scores were computed for other tasks than these votes have")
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


def _class_of_each_task(votes: Votes, estimator: Estimator) -> Indices:
    """The weighted label, or else the majority's if that is of a class under half as common.

    Workers are often worst on a rare class. Their votes for it then weigh little, and the
    weighted label hides its tasks in a common class, where they score lowest.
    """
    weighted = weighted_dawid_skene(votes, estimator=estimator).labels.clip(0)
    size = np.bincount(weighted[votes.voted], minlength=votes.n_classes)
    pairs, count = np.unique(votes.task * votes.n_classes + votes.label, return_counts=True)
    task, label = np.divmod(pairs, votes.n_classes)
    voted, first = np.unique(task, return_index=True)
    majority = weighted.copy()
    majority[voted] = label[np.lexsort((size[label], -count, task))[first]]  # the rarest, if tied
    return np.where(2 * size[majority] < size[weighted], majority, weighted)


def _lowest_of_each_class(values: Floats, label: Indices, alpha: float) -> NDArray[np.bool_]:
    """The share α of the tasks, made up of the lowest of each class.

    Each class gives its share α, rounded down. What is then missing comes from the classes that
    were nearest to giving one more. No class gives its last task, and ties are kept together.
    """
    by_class = pd.Series(values).groupby(label)
    rank, size = by_class.rank(method="max").to_numpy(), by_class.transform("size").to_numpy()
    beyond_share = (rank - alpha * size).round(9)
    may_go = (beyond_share < 1) & (rank < size)
    turn = np.where(may_go, beyond_share, np.inf)
    n_pruned = min(int(round(alpha * len(values), 9)), len(values) - 1)
    stays = np.lexsort((values, turn))[n_pruned]  # the first in line that does
    return may_go & ((turn < turn[stays]) | ((turn == turn[stays]) & (values < values[stays])))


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

    No true label is used. The choice is made for the paper's network; `epochs`, `hidden` or a
    whole `recipe` change it, as in `identify`. `per_class`, `estimator` and `aggregate` are as in
    `prune`. It trains 30 networks.
    """
    require_order("choose_alpha(x, votes, scores)", Votes, votes, x, scores)
    require_order("choose_alpha(x, votes, scores)", Scores, scores, x)
    features = task_features(x, votes)
    x = features if well_scaled(features) else scaler(features)(features, in_place=issparse(x))
    recipe = (recipe or Recipe()).changed(**settings)
    pruned = [
        prune(votes, scores, alpha, aggregate=aggregate, estimator=estimator, per_class=per_class)
        for alpha in CANDIDATES
    ]
    # Every α is judged on all the tasks: judging on the kept ones would reward dropping hard ones.
    whole, predicted = pruned[0], _out_of_fold(x, votes, pruned, recipe, seed, device)
    curve = whole.proba[np.arange(len(whole.rows)), predicted[:, whole.rows]].mean(axis=1)
    smooth = np.convolve(np.pad(curve, 1, "edge"), [1, 2, 1], "valid")  # the curve is noisy
    return CANDIDATES[smooth.round(12).argmax()]


def _out_of_fold(
    x: Floats, votes: Votes, labels: Sequence[Aggregation], recipe: Recipe, seed: int, device: str
) -> Indices:
    """Labellings × tasks: each task's class, as predicted from the labels of the other folds.

    The labellings share their folds and their first weights, so their predictions pair.
    """
    from waum.train.batched import memory_groups, train_many  # it loads torch

    voted = votes.voted
    if voted.sum() < 2 * FOLDS:
        raise WaumError(
            f"cross-validation needs {2 * FOLDS} tasks with a vote, and there are {voted.sum()}"
        )
    require_whole("seed", seed, 0)
    fold = np.zeros(votes.n_tasks, dtype=int)
    fold[voted] = np.random.default_rng([seed, 4]).permutation(voted.sum()) % FOLDS
    jobs = []
    for result in labels:
        for k in range(FOLDS):
            learnt = voted[result.rows] & (fold[result.rows] != k)
            jobs.append(Job(result.rows[learnt], result.proba[learnt], FOLDS * seed + k))
    predictions = np.empty((len(labels), votes.n_tasks), dtype=np.intp)
    for group in memory_groups(jobs, x[0].size, recipe):
        networks = train_many(x, [jobs[n] for n in group], recipe, device=device)
        for member, (labelling, k) in enumerate(divmod(n, FOLDS) for n in group):
            softmax = networks[[member]].predict(x[fold == k])[0]
            predictions[labelling, fold == k] = softmax.argmax(axis=1)
    return predictions
