"""A researcher's own method, as a row beside the paper's."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from waum import datasets
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import WaumError, WaumWarning
from waum.evaluation import protocol
from waum.evaluation.comparison import Comparison, Comparisons, Labels
from waum.evaluation.linear import prepare, train_and_test_linear, with_rows
from waum.evaluation.methods import paper_methods
from waum.features import by_task, well_scaled
from waum.progress import progress_bar
from waum.scoring.pruning import check_alpha, prune
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Votes

Method = Callable[..., Any]
Classifier = Literal["network", "linear"]
Simulator = Callable[[int], Crowd]


@dataclass(frozen=True)
class Settings:
    """The arguments of `compare` that hold for every crowd, checked."""

    seeds: range
    alphas: list[float]
    per_class: bool
    classifier: Classifier | None
    stacked: bool | None
    epochs: int

    def __post_init__(self) -> None:
        if self.classifier not in (None, "network", "linear"):
            raise WaumError(f"classifier must be 'network' or 'linear', not {self.classifier!r}")
        for alpha in self.alphas:
            check_alpha(alpha)


def compare(
    methods: Mapping[str, Method],
    crowd: Crowd | Simulator | Mapping[str, Crowd | Simulator],
    repetitions: int = 10,
    *,
    alpha: float | Sequence[float] = 0.1,
    per_class: bool = False,
    seed: int = 0,
    classifier: Classifier | None = None,
    stacked: bool | None = None,
    epochs: int = 150,
) -> Any:
    """Train a classifier on the labels of each of `methods` and of the paper's, and test them.

    A method is a function of `(x, votes)`, called once per repetition. If it has the parameters
    `seed` or `recipe`, it gets those of the paper's rows too. It returns one of these:

    - an `Aggregation` of all the tasks or of some, or an array of tasks × classes;
    - a score per task, low for doubtful: the share `alpha` is pruned, and WDS labels the rest;
    - a mask of the tasks to keep, which WDS labels.

    The result is a `Comparison`. Its `to_frame()` has a row per method, and `gains(method)` has
    paired intervals.

    - `crowd`: a `Crowd`, or a function from a seed to one, such as `waum.simulate.two_circles`.
      Each repetition then gets its own crowd, and the intervals are over the crowds. A dict of
      named crowds or functions gives `Comparisons`, with one `Comparison` for each name.
    - `alpha`: the share to prune, or a list of them for a row each.
    - `per_class`: whether scores are cut in each class, as `prune` does by default. False is the
      paper's one cut. It holds for your scores, the WAUM and random pruning alike.
    - `classifier`: "network" is the paper's, and the default on a simulated crowd. "linear" is a
      logistic regression, and the default on any other.
    - `stacked`: True runs only the stacked WAUM, and False only Algorithm 1. By default both run,
      except that Algorithm 1, which is slow, is left out on a real crowd with the regression.
    - `epochs`: of every network.
    """
    if not (isinstance(methods, Mapping) and all(map(callable, methods.values()))):
        raise WaumError('the methods come first, as in {"mine": lambda x, votes: ...}')
    alphas: list[Any] = list(alpha) if np.iterable(alpha) and np.size(alpha) > 0 else [alpha]
    seeds = protocol.seeds_from(seed, repetitions)
    settings = Settings(seeds, alphas, per_class, classifier, stacked, epochs)
    if not isinstance(crowd, Mapping):
        return _compare_on(_drawn(crowd, seeds), methods, settings)
    if not crowd:
        raise WaumError("the dict of crowds is empty")
    drawn = {name: _drawn(each, seeds) for name, each in crowd.items()}  # mistakes show at once
    names = progress_bar(drawn, "Comparing on each crowd")
    return Comparisons({name: _compare_on(drawn[name], methods, settings) for name in names})


def _drawn(crowd: Crowd | Simulator, seeds: range) -> list[Crowd]:
    """The crowd of each repetition."""
    if inspect.isfunction(crowd) and _loads_one_crowd(crowd):
        name = f"waum.datasets.{crowd.__name__}"
        raise WaumError(f"{name} loads one crowd, and takes no seed; pass {name}()")
    if not callable(crowd):
        crowds = [crowd] * len(seeds)
    elif inspect.signature(crowd).parameters:
        crowds = [crowd(seed) for seed in progress_bar(seeds, "Drawing the crowds")]
    else:
        raise WaumError("a function that draws crowds must take a seed; or else pass its one crowd")
    if not all(isinstance(each, Crowd) for each in crowds):
        raise WaumError(
            "crowd must be a Crowd, with features and a test set, or a function that draws one, "
            "such as waum.datasets.labelme() or waum.simulate.two_circles"
        )
    if len({np.shape(each.x_train)[1:] for each in crowds}) > 1:
        raise WaumError("these crowds have different features; pass them as a dict of named crowds")
    return crowds


def _loads_one_crowd(function: Callable[..., Any]) -> bool:
    """Whether it is one of `waum.datasets`, of which only the colour survey has many crowds."""
    is_dataset = function.__module__.startswith(datasets.__name__)
    return is_dataset and function is not datasets.colour_survey


def _compare_on(
    crowds: list[Crowd], methods: Mapping[str, Method], settings: Settings
) -> Comparison:
    seeds, simulated = settings.seeds, crowds[0].simulated
    linear = settings.classifier == "linear" if settings.classifier else not simulated
    as_in_the_paper = simulated or not linear
    recipe = protocol.paper_recipe(settings.epochs) if as_in_the_paper else Recipe(settings.epochs)
    crowds = list(map(cache(prepare if linear else _for_the_network), crowds))

    own: Labels = {}
    for name, method in methods.items():
        own |= _rows_of(name, method, crowds, recipe, settings)

    if settings.stacked is not None:
        forms = [settings.stacked]
    else:
        forms = [False, True] if as_in_the_paper else [True]
    estimator = cache(dawid_skene)
    score = partial(protocol.score_crowds, crowds, seeds, recipe, estimator=estimator)
    # A warning would guess that some labels are poor. The table measures how poor they are.
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        waums = [score(stacked=form, standardise=linear) for form in forms]
        papers = paper_methods(
            crowds, seeds, waums, settings.alphas, per_class=settings.per_class, estimator=estimator
        )
    if taken := own.keys() & papers.keys():
        raise WaumError(f"{min(taken)!r} is one of the paper's rows; give yours another name")
    if linear:
        return train_and_test_linear(crowds, own | papers, seed=seeds[0])
    return protocol.train_and_test(crowds, own | papers, seeds, recipe)


def _for_the_network(crowd: Crowd) -> Crowd:
    """The crowd as rows of numbers, standardised if the paper's learning rate would not suit it."""
    crowd = with_rows(crowd)
    return crowd if well_scaled(crowd.x_train) else protocol.scaled(crowd)


def _rows_of(
    name: str, method: Method, crowds: list[Crowd], recipe: Recipe, settings: Settings
) -> Labels:
    """A method's row or, if it gives scores and there are several α, its row for each."""
    rows: Labels = {}
    for n, crowd in enumerate(progress_bar(crowds, f"Running {name}")):
        x = crowd.x_train.copy()  # the method may change it
        answer = protocol.call_with_settings(method, x, crowd.votes, settings.seeds[n], recipe)
        try:
            results = _labels_by_row(name, answer, crowd.votes, settings)
        except WaumError as error:
            raise WaumError(f"the method {name!r}: {error}") from None
        for row, result in results.items():
            earlier = rows.setdefault(row, [])
            # The same labels again are fitted only once.
            is_same = earlier and crowd is crowds[0] and _same(result, earlier[0])
            earlier.append(earlier[0] if is_same else result)
    return rows


def _labels_by_row(
    name: str, answer: Any, votes: Votes, settings: Settings
) -> dict[str, Aggregation]:
    found = _labels_or_scores(answer, votes)
    if isinstance(found, Aggregation):
        return {name: found}
    rows = {}
    for alpha in settings.alphas:
        row = f"{name} α={alpha:g}" if len(settings.alphas) > 1 else name
        rows[row] = prune(votes, found, alpha, per_class=settings.per_class)
    return rows


def _same(a: Aggregation, b: Aggregation) -> bool:
    return np.array_equal(a.rows, b.rows) and np.array_equal(a.proba, b.proba)


def _labels_or_scores(found: Any, votes: Votes) -> Aggregation | Scores | np.ndarray:
    if isinstance(found, Aggregation):
        return matched(found, votes)
    if isinstance(found, Scores):
        return found
    if isinstance(found, pd.Series | pd.DataFrame):
        found = _in_task_order(found, votes)
    values = np.asarray(found)
    if values.dtype.kind in "biuf" and values.shape == (votes.n_tasks, votes.n_classes):
        if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-3)):
            raise WaumError("each row of its tasks × classes must be probabilities that sum to 1")
        return Aggregation(votes, values / values.sum(axis=1, keepdims=True), "soft labels")
    if values.shape == (votes.n_tasks,) and values.dtype.kind == "f":
        return values
    if values.shape == (votes.n_tasks,) and values.dtype.kind == "b":
        return replace(weighted_dawid_skene(votes.keep_tasks(values)), kept=values)
    if values.shape == (votes.n_tasks,) and values.dtype.kind in "iu":
        raise WaumError(
            "whole numbers could be labels or scores. Return np.eye(votes.n_classes)[labels] for "
            "labels, or scores.astype(float) for scores"
        )
    raise WaumError(
        f"it returned {type(found).__name__} of shape {values.shape}. Return an Aggregation, or an "
        f"array with a score or {votes.n_classes} probabilities for each of the {votes.n_tasks:,} "
        "tasks of the votes that it was given"
    )


def _in_task_order(table: pd.Series | pd.DataFrame, votes: Votes) -> pd.Series | pd.DataFrame:
    """pandas' rows by task id and its columns by class name, where they are labelled so."""
    table = by_task(table, votes, "its result")
    if isinstance(table, pd.DataFrame) and set(table.columns) == set(votes.classes.tolist()):
        table = table[votes.classes]
    return table
