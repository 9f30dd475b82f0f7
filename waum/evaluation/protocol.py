"""The protocol of Section 4: label the tasks, train a network on the labels, and test it.

`crowds` is one crowd for all the repetitions, or a list with a new draw for each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from waum import train
from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import require_whole
from waum.evaluation.comparison import Comparison, Labels, trial
from waum.features import scaler
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.train.recipe import end_to_end
from waum.votes import Votes

Crowds = Crowd | Sequence[Crowd]
Drawn = TypeVar("Drawn", Crowd, Votes)

ALPHAS = (0.001, 0.01, 0.1, 0.25)  # those of the paper's tables


def experiment(
    crowds: Crowds,
    seeds: Sequence[int],
    recipe: Recipe,
    alpha: float = 0.1,
    alphas: Sequence[float] = ALPHAS,
) -> tuple[list[Scores], Comparison]:
    """One of the paper's tables, whole: baselines, the WAUM at each α, and controls at `alpha`."""
    scores = score_crowds(crowds, seeds, recipe, stacked=False)
    labels = baselines([each.votes for each in scores], seeds)
    labels |= {waum_name(a): pruned(scores, a) for a in sorted({*alphas, alpha})}
    labels |= controls(crowds, seeds, [alpha])
    return scores, train_and_test(crowds, labels, seeds, recipe)


def train_and_test(
    crowds: Crowds,
    labels: Mapping[Any, Sequence[Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
    job_of: Mapping[Any, Callable[..., Job]] | None = None,
) -> Comparison:
    """Train a network for each method and repetition, all at once, and test them.

    `job_of[method]` takes the place of `Job` for that method, for instance to add augmentation.
    """
    crowds, n = per_repetition(crowds, seeds), len(seeds)
    x, starts = end_to_end([crowd.x_train for crowd in crowds])
    own = {
        name: [matched(each, crowd.votes) for each, crowd in zip(results, crowds, strict=True)]
        for name, results in labels.items()
    }
    jobs = [
        (job_of or {}).get(name, Job)(start + result.rows, result.proba, seed)
        for name, results in own.items()
        for result, start, seed in zip(results, starts, seeds, strict=True)
    ]
    trained = train.train_many(x, jobs, recipe)
    networks = {name: trained[i * n : (i + 1) * n] for i, name in enumerate(own)}
    trials = {
        name: [
            trial(crowd, own[name][r], networks[name][[r]].predict(crowd.x_test)[0])
            for r, crowd in enumerate(crowds)
        ]
        for name in own
    }
    return Comparison(crowds, trials, networks)


def score_crowds(
    crowds: Crowds, seeds: Sequence[int], recipe: Recipe, *, stacked: bool, **options: Any
) -> list[Scores]:
    """The WAUM in each repetition, on the features as they are. `options` are `identify`'s."""
    from waum.scoring.identify import identify_many  # it loads torch, which the rest does without

    crowds = per_repetition(crowds, seeds)
    xs, votes = [crowd.x_train for crowd in crowds], [crowd.votes for crowd in crowds]
    options = {"standardise": False, **options}
    return identify_many(xs, votes, seeds, stacked=stacked, recipe=recipe, **options)


def pruned(scores: Sequence[Scores], alpha: float, **options: Any) -> list[Aggregation]:
    """Algorithm 1's labels in each repetition: as printed, one cut serves all the classes."""
    return [prune(each.votes, each, alpha, per_class=False, **options) for each in scores]


def baselines(votes: Votes | Sequence[Votes], seeds: Sequence[int]) -> Labels:
    """The paper's four methods that use the votes alone. Only the majority's ties need a seed."""
    votes = per_repetition(votes, seeds)
    methods: dict[str, Callable[[Votes], Aggregation]]
    methods = {"Naive soft": naive_soft, "DS": dawid_skene, "GLAD": glad}
    drawn = {"MV": list(map(majority_vote, votes, seeds))}
    return drawn | {name: list(map(cache(method), votes)) for name, method in methods.items()}


def controls(crowds: Crowds, seeds: Sequence[int], alphas: Sequence[float]) -> Labels:
    """What the paper lacks: the weighting alone, pruning as many tasks at random, the truth."""
    crowds = per_repetition(crowds, seeds)
    votes = [crowd.votes for crowd in crowds]
    labels = {"WDS": list(map(cache(weighted_dawid_skene), votes))}
    for alpha in alphas:
        at_random = [prune_at_random(v, alpha, seed) for v, seed in zip(votes, seeds, strict=True)]
        labels[f"Random pruning α={alpha:g}"] = at_random
    return labels | {"True labels": list(map(cache(_true_labels), crowds))}


def prune_at_random(votes: Votes, alpha: float, seed: int) -> Aggregation:
    """Algorithm 1 with random scores in the place of the WAUM."""
    scores = np.random.default_rng([seed, 3]).random(votes.n_tasks)
    kept = scores >= np.quantile(scores, alpha)
    return replace(weighted_dawid_skene(votes.keep_tasks(kept)), method="random", kept=kept)


def paper_recipe(epochs: int = 150, **settings: Any) -> Recipe:
    """The paper's network and optimiser, in float64: every processor gives the same digits."""
    return Recipe(epochs=epochs, dtype="float64", **settings)


def scaled(crowd: Crowd) -> Crowd:
    """The crowd with its features at the size that the paper's learning rate suits."""
    scale = scaler(crowd.x_train)
    valid = None if crowd.x_valid is None else scale(crowd.x_valid)
    return replace(crowd, x_train=scale(crowd.x_train), x_test=scale(crowd.x_test), x_valid=valid)


def seeds_from(seed: int, repetitions: int) -> range:
    require_whole("repetitions", repetitions, 1)
    require_whole("seed", seed, 0)
    return range(seed, seed + repetitions)


def waum_name(alpha: float) -> str:
    return f"WAUM α={alpha:g}"


def per_repetition(drawn: Drawn | Sequence[Drawn], seeds: Sequence[int]) -> list[Drawn]:
    return list(drawn) if isinstance(drawn, Sequence) else [drawn] * len(seeds)


def _true_labels(crowd: Crowd) -> Aggregation:
    return Aggregation(crowd.votes, np.eye(crowd.votes.n_classes)[crowd.y_train], "true labels")
