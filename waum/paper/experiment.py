"""The protocol of Section 4: aggregate, train a network on the result, and measure it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation, Floats
from waum.aggregate.weighted import weighted_dawid_skene
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.metrics import accuracy, ece
from waum.scoring.identify import identify_many
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Job, Networks, Recipe, train_many
from waum.votes import Votes

ALPHAS = (0.001, 0.01, 0.1, 0.25)
METRICS = ["train accuracy", "test accuracy", "ECE"]

Labels = dict[str, list[Aggregation]]
"""For each method, its aggregation in each repetition."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """For each method: its labels, its networks, and in `runs` a row of metrics per repetition."""

    crowd: Crowd
    labels: Labels
    networks: dict[str, Networks]
    runs: pd.DataFrame

    def of(self, method: str, metric: str = "test accuracy") -> Floats:
        """One value per repetition. Repetitions share their seed across methods, so they pair."""
        return self.runs.loc[self.runs["method"] == method, metric].to_numpy()

    def table(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        return summarise(self.runs).loc[list(methods or self.labels)]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation of each metric, by method."""
    groups = runs.groupby("method", sort=False)
    return groups.mean().join(groups.std().add_suffix(" sd"))


def seeds_from(seed: int, repetitions: int) -> range:
    if repetitions < 1:
        raise WaumError(f"repetitions must be at least 1, not {repetitions}")
    return range(seed, seed + repetitions)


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
    """Algorithm 1 with a lottery in the place of the WAUM."""
    lots = np.random.default_rng([seed, 3]).random(votes.n_tasks)
    kept = lots >= np.quantile(lots, alpha)
    return replace(weighted_dawid_skene(votes.keep_tasks(kept)), method="random", kept=kept)


def compare(
    crowd: Crowd,
    labels: Mapping[str, list[Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
    augment: float = 0.0,
) -> Comparison:
    """Train one network per method and repetition, all at once, and test them."""
    names = [name for name in labels for _ in seeds]
    results = [pair for each in labels.values() for pair in zip(each, seeds, strict=True)]
    jobs = [Job(result.rows, result.proba, seed, augment) for result, seed in results]
    networks = train_many(crowd.x_train, jobs, recipe)
    runs = [
        (
            name,
            accuracy(result.proba, crowd.y_train[result.rows]),
            accuracy(proba, crowd.y_test),
            ece(proba, crowd.y_test),
        )
        for name, (result, _), proba in zip(
            names, results, networks.predict(crowd.x_test), strict=True
        )
    ]
    n = len(seeds)
    by_method = {name: networks[i * n : (i + 1) * n] for i, name in enumerate(labels)}
    return Comparison(
        crowd, dict(labels), by_method, pd.DataFrame(runs, None, ["method", *METRICS])
    )


def experiment(
    crowd: Crowd,
    seeds: Sequence[int],
    recipe: Recipe,
    alpha: float = 0.1,
    alphas: Sequence[float] = ALPHAS,
) -> tuple[list[Scores], Comparison]:
    """One of the paper's tables, whole: baselines, the WAUM at each α, and the controls."""
    scores = identify_many(crowd.x_train, crowd.votes, seeds, recipe=recipe)
    pruned = {
        waum_name(a): [prune(crowd.votes, each, a) for each in scores]
        for a in sorted({*alphas, alpha})
    }
    labels = baselines(crowd.votes, seeds) | pruned | controls(crowd, seeds, alpha)
    return scores, compare(crowd, labels, seeds, recipe)
