"""The protocol of Section 4: aggregate, train a network on the result, and measure it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from waum import train
from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import require_whole
from waum.evaluation.comparison import Comparison, Labels, trial
from waum.evaluation.comparison import summarise as summarise  # notebooks import it from here
from waum.features import scaler
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.votes import Votes

ALPHAS = (0.001, 0.01, 0.1, 0.25)
METRICS = ["train accuracy", "test accuracy", "ECE"]


def seeds_from(seed: int, repetitions: int) -> range:
    require_whole("repetitions", repetitions, 1)
    require_whole("seed", seed, 0)
    return range(seed, seed + repetitions)


def scaled(crowd: Crowd) -> Crowd:
    """The crowd with its features at the size that the paper's learning rate suits."""
    scale = scaler(crowd.x_train)
    valid = None if crowd.x_valid is None else scale(crowd.x_valid)
    return replace(crowd, x_train=scale(crowd.x_train), x_test=scale(crowd.x_test), x_valid=valid)


def waum_name(alpha: float) -> str:
    return f"WAUM α={alpha:g}"


def baselines(votes: Votes, seeds: Sequence[int]) -> Labels:
    """The paper's four feature-blind methods. Only the majority vote's ties need a seed."""
    fixed = {"Naive soft": naive_soft(votes), "DS": dawid_skene(votes), "GLAD": glad(votes)}
    drawn = {"MV": [majority_vote(votes, seed) for seed in seeds]}
    return drawn | {name: [result] * len(seeds) for name, result in fixed.items()}


def controls(crowd: Crowd, seeds: Sequence[int], alpha: float) -> Labels:
    """What the paper lacks: the weighting alone, pruning as many tasks at random, the truth."""
    truth = Aggregation(crowd.votes, np.eye(crowd.votes.n_classes)[crowd.y_train], "true labels")
    return {
        "WDS": [weighted_dawid_skene(crowd.votes)] * len(seeds),
        f"Random pruning α={alpha:g}": [prune_at_random(crowd.votes, alpha, s) for s in seeds],
        "True labels": [truth] * len(seeds),
    }


def prune_at_random(votes: Votes, alpha: float, seed: int) -> Aggregation:
    """Algorithm 1 with random scores in the place of the WAUM."""
    scores = np.random.default_rng([seed, 3]).random(votes.n_tasks)
    kept = scores >= np.quantile(scores, alpha)
    return replace(weighted_dawid_skene(votes.keep_tasks(kept)), method="random", kept=kept)


def compare(
    crowd: Crowd,
    labels: Mapping[str, list[Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
    augment: float = 0.0,
) -> Comparison:
    """Train one network per method and repetition, all at once, and test them."""
    own = {name: [matched(result, crowd.votes) for result in labels[name]] for name in labels}
    jobs = [
        Job(result.rows, result.proba, seed, augment)
        for results in own.values()
        for result, seed in zip(results, seeds, strict=True)
    ]
    trained, n = train.train_many(crowd.x_train, jobs, recipe), len(seeds)
    networks = {name: trained[i * n : (i + 1) * n] for i, name in enumerate(own)}
    trials = {
        name: list(map(partial(trial, crowd), own[name], networks[name].predict(crowd.x_test)))
        for name in own
    }
    return Comparison.from_trials(crowd, trials, networks)


def experiment(
    crowd: Crowd,
    seeds: Sequence[int],
    recipe: Recipe,
    alpha: float = 0.1,
    alphas: Sequence[float] = ALPHAS,
) -> tuple[list[Scores], Comparison]:
    """One of the paper's tables, whole: baselines, the WAUM at each α, and the controls."""
    from waum.scoring.identify import identify_many  # it loads torch, which the rest does without

    scores = identify_many(crowd.x_train, crowd.votes, seeds, recipe=recipe)
    pruned = {
        waum_name(a): [prune(crowd.votes, each, a) for each in scores]
        for a in sorted({*alphas, alpha})
    }
    labels = baselines(crowd.votes, seeds) | pruned | controls(crowd, seeds, alpha)
    return scores, compare(crowd, labels, seeds, recipe)
