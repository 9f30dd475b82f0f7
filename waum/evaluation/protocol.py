"""The protocol of Section 4: label the tasks, train a network on the labels, and test it.

`crowds` is one crowd for all the repetitions, or a list with a new one for each.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from waum import train
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import require_whole
from waum.evaluation.comparison import Comparison, Trial, trial
from waum.evaluation.methods import ALPHAS, Crowds, paper_methods, per_repetition
from waum.features import scaler
from waum.progress import progress_bar
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.train.recipe import end_to_end
from waum.votes import Votes


def experiment(
    crowds: Crowds,
    seeds: Sequence[int],
    recipe: Recipe,
    alpha: float = 0.1,
    alphas: Sequence[float] = ALPHAS,
) -> tuple[list[Scores], Comparison]:
    """One of the paper's tables, whole: baselines, the WAUM at each α, and controls at `alpha`."""
    estimator = cache(dawid_skene)
    scores = score_crowds(crowds, seeds, recipe, stacked=False, estimator=estimator)
    alphas = sorted({*alphas, alpha})
    labels = paper_methods(
        crowds, seeds, [scores], alphas, random_alphas=[alpha], estimator=estimator
    )
    return scores, train_and_test(crowds, labels, seeds, recipe)


def score_crowds(
    crowds: Crowds, seeds: Sequence[int], recipe: Recipe, *, stacked: bool, **options: Any
) -> list[Scores]:
    """The WAUM in each repetition, on the features as they are. `options` are `identify`'s."""
    from waum.scoring.identify import identify_many  # it loads torch, which the rest does without

    crowds = per_repetition(crowds, seeds)
    xs, votes = [crowd.x_train for crowd in crowds], [crowd.votes for crowd in crowds]
    options = {"standardise": False, **options}
    return identify_many(xs, votes, seeds, stacked=stacked, recipe=recipe, **options)


def train_and_test(
    crowds: Crowds,
    labels: Mapping[Any, Sequence[Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
    job_of: Mapping[Any, Callable[..., Job]] | None = None,
) -> Comparison:
    """Train a network for each method and repetition, and test them.

    `job_of[method]` takes the place of `Job` for that method, for instance to add augmentation.
    """
    crowds = per_repetition(crowds, seeds)
    # Networks with one number of classes are trained together, which is many times faster.
    alike: dict[int, list[int]] = {}
    for n, crowd in enumerate(crowds):
        alike.setdefault(crowd.votes.n_classes, []).append(n)
    if len(alike) == 1:
        return _train_together(crowds, labels, seeds, recipe, job_of or {})

    trials: dict[Any, dict[int, Trial]] = {name: {} for name in labels}
    for group in progress_bar(alike.values(), "Training the classifiers"):
        own_labels = {name: [results[n] for n in group] for name, results in labels.items()}
        own_crowds, own_seeds = [crowds[n] for n in group], [seeds[n] for n in group]
        part = _train_together(own_crowds, own_labels, own_seeds, recipe, job_of or {})
        for name in labels:
            trials[name].update(zip(group, part.trials[name], strict=True))
    in_order = {name: [trials[name][n] for n in range(len(crowds))] for name in labels}
    return Comparison(crowds, in_order)


def _train_together(
    crowds: list[Crowd],
    labels: Mapping[Any, Sequence[Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
    job_of: Mapping[Any, Callable[..., Job]],
) -> Comparison:
    x, starts = end_to_end([crowd.x_train for crowd in crowds])
    learnt: dict[Any, list[Aggregation]] = {name: [] for name in labels}
    jobs = []
    for name, results in labels.items():
        for result, crowd, start, seed in zip(results, crowds, starts, seeds, strict=True):
            result = matched(result, crowd.votes)
            learnt[name].append(result)
            rows, proba = result.rows[result.has_label], result.proba[result.has_label]
            jobs.append(job_of.get(name, Job)(start + rows, proba, seed))
    trained = train.train_many(x, jobs, recipe)

    n = len(seeds)
    networks = {name: trained[i * n : (i + 1) * n] for i, name in enumerate(labels)}
    trials: dict[Any, list[Trial]] = {name: [] for name in labels}
    for name in labels:
        for r, crowd in enumerate(crowds):
            predicted = networks[name][[r]].predict(crowd.x_test)[0]
            trials[name].append(trial(crowd, learnt[name][r], predicted))
    return Comparison(crowds, trials, networks)


def paper_recipe(epochs: int = 150, **settings: Any) -> Recipe:
    """The paper's network and optimiser, in float64: every processor gives the same digits."""
    return Recipe(epochs=epochs, dtype="float64", **settings)


def scaled(crowd: Crowd, length: float = 2.0) -> Crowd:
    """The crowd with standardised features. The default length suits the paper's learning rate."""
    return transformed(crowd, scaler(crowd.x_train, length))


def transformed(crowd: Crowd, change: Callable[[Any], Any]) -> Crowd:
    """The crowd with `change` applied to the features of each of its splits."""
    valid = None if crowd.x_valid is None else change(crowd.x_valid)
    return replace(crowd, x_train=change(crowd.x_train), x_valid=valid, x_test=change(crowd.x_test))


def seeds_from(seed: int, repetitions: int) -> range:
    require_whole("repetitions", repetitions, 1)
    require_whole("seed", seed, 0)
    return range(seed, seed + repetitions)


def call_with_settings(
    function: Callable[..., Any], x: Any, votes: Votes, seed: int, recipe: Recipe
) -> Any:
    """Call a user's function of `(x, votes)`, with `seed` and `recipe` if it takes them."""
    parameters = inspect.signature(function).parameters
    offered = {"seed": seed, "recipe": recipe}
    wanted = {name: value for name, value in offered.items() if name in parameters}
    return function(x, votes, **wanted)
