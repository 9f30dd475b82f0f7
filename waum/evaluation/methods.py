"""The rows of the paper's tables, and the controls that we add to them. They are listed only here.

Each function takes a crowd, or its votes, for every repetition, and gives each method's labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation, Estimator
from waum.crowd import Crowd
from waum.evaluation.comparison import Labels
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.votes import Votes

Crowds = Crowd | Sequence[Crowd]
Drawn = TypeVar("Drawn", Crowd, Votes)

BASELINES = ("MV", "Naive soft", "DS", "GLAD")
ALPHAS = (0.001, 0.01, 0.1, 0.25)  # those of the paper's tables


def paper_methods(
    crowds: Crowds,
    seeds: Sequence[int],
    waums: Sequence[Sequence[Scores]],
    alphas: Sequence[float],
    *,
    random_alphas: Sequence[float] | None = None,
    per_class: bool = False,
    estimator: Estimator | None = None,
) -> Labels:
    """Every row of a table: the baselines, each of `waums` at each α, and the controls.

    `waums` holds the scores of Algorithm 1, the stacked ones, or both. Random pruning comes at the
    same α, unless `random_alphas` names others. The rows share the fits of one `estimator`.
    """
    crowds = per_repetition(crowds, seeds)
    estimator = estimator or cache(dawid_skene)
    labels = baselines([crowd.votes for crowd in crowds], seeds, estimator)
    for scores in waums:
        for alpha in alphas:
            name = waum_name(alpha, stacked=scores[0].stacked)
            labels[name] = pruned(scores, alpha, per_class=per_class)
    random_alphas = alphas if random_alphas is None else random_alphas
    return labels | controls(crowds, seeds, random_alphas, estimator, per_class)


def baselines(
    votes: Votes | Sequence[Votes], seeds: Sequence[int], estimator: Estimator = dawid_skene
) -> Labels:
    """The paper's four methods that use the votes alone. Only the majority's ties need a seed."""
    votes = per_repetition(votes, seeds)
    majorities = list(map(majority_vote, votes, seeds))
    others = [_each_once(method, votes) for method in (naive_soft, estimator, glad)]
    return dict(zip(BASELINES, [majorities, *others], strict=True))


def pruned(scores: Sequence[Scores], alpha: float, **options: Any) -> list[Aggregation]:
    """Algorithm 1's labels in each repetition. As printed, one cut serves all the classes."""
    options = {"per_class": False, **options}
    return [prune(each.votes, each, alpha, **options) for each in scores]


def controls(
    crowds: Crowds,
    seeds: Sequence[int],
    alphas: Sequence[float],
    estimator: Estimator = dawid_skene,
    per_class: bool = False,
) -> Labels:
    """What the paper lacks: the weighting alone, pruning as many tasks at random, and the truth."""
    crowds = per_repetition(crowds, seeds)
    votes = [crowd.votes for crowd in crowds]

    def unpruned(each: Votes) -> Aggregation:
        """As in Algorithm 1, the confusions are fitted without the tasks that have no vote."""
        if each.voted.all():
            return weighted_dawid_skene(each, estimator=estimator)
        return prune(each, np.zeros(each.n_tasks), 0, per_class=False)

    labels = {"WDS": _each_once(unpruned, votes)}
    for alpha in alphas:
        labels[random_name(alpha)] = [
            prune_at_random(each, alpha, seed, per_class)
            for each, seed in zip(votes, seeds, strict=True)
        ]
    if all(crowd.y_train is not None for crowd in crowds):
        labels["True labels"] = _each_once(true_labels, crowds)
    return labels


def prune_at_random(votes: Votes, alpha: float, seed: int, per_class: bool = False) -> Aggregation:
    """Algorithm 1 with random scores in the place of the WAUM."""
    scores = np.random.default_rng([seed, 3]).random(votes.n_tasks)
    return replace(prune(votes, scores, alpha, per_class=per_class), method="random")


def true_labels(crowd: Crowd) -> Aggregation:
    return Aggregation(crowd.votes, np.eye(crowd.votes.n_classes)[crowd.y_train], "true labels")


def waum_name(alpha: float, stacked: bool = False) -> str:
    return f"WAUM α={alpha:g}" + (" (stacked)" if stacked else "")


def random_name(alpha: float) -> str:
    return f"Random pruning α={alpha:g}"


def per_repetition(drawn: Drawn | Sequence[Drawn], seeds: Sequence[int]) -> list[Drawn]:
    """A list with an entry for each repetition, from such a list or from the one entry of all."""
    return list(drawn) if isinstance(drawn, Sequence) else [drawn] * len(seeds)


def _each_once(method: Callable[[Drawn], Any], drawn: Sequence[Drawn]) -> list[Aggregation]:
    """The method's labels in each repetition. Repetitions that share a crowd share one result."""
    return list(map(cache(method), drawn))
