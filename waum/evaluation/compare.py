"""A researcher's own method, as a row beside the paper's."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import WaumError, WaumWarning
from waum.evaluation import protocol
from waum.evaluation.comparison import Comparison, Labels
from waum.evaluation.linear import prepare, train_and_test_linear, with_rows
from waum.features import by_task, well_scaled
from waum.scoring.pruning import check_alpha, prune
from waum.scoring.scores import Scores, too_few_votes
from waum.train import Recipe
from waum.votes import Votes

Method = Callable[..., Any]
Simulator = Callable[[int], Crowd]


def compare(
    methods: Mapping[str, Method],
    crowd: Crowd | Simulator,
    repetitions: int = 10,
    *,
    alpha: float | Sequence[float] = 0.1,
    seed: int = 0,
    classifier: Literal["network", "linear"] | None = None,
    stacked: bool | None = None,
    epochs: int = 150,
) -> Comparison:
    """Train a classifier on the labels of each of `methods` and of the paper's, and test them.

    A method is a function of `(x, votes)`, called once per repetition. If it has the parameters
    `seed` or `recipe`, it gets those of the paper's rows too. It returns one of these:

    - an `Aggregation` of all the tasks or of some, or an array of tasks × classes;
    - a score per task, low for doubtful: the share `alpha` is pruned, and WDS labels the rest;
    - a mask of the tasks to keep, which WDS labels.

    The result's `to_frame()` has a row per method, and `gains(method)` its paired intervals.

    - `crowd`: a `Crowd`, or a function from a seed to one, such as `waum.simulate.two_circles`.
      Each repetition then draws its own crowd, and the intervals cover that draw.
    - `alpha`: the share to prune, or a list of them for a row each.
    - `classifier`: "network" is the paper's, and the default on a simulated crowd. "linear" is a
      logistic regression tuned on a validation split, and the default on any other.
    - `stacked`: which WAUM to run. By default a network per worker, as in the paper. If workers
      have few votes, the stacked one joins it on a simulated crowd, and replaces it on a real one.
    - `epochs`: of every network.
    """
    if not (isinstance(methods, Mapping) and all(map(callable, methods.values()))):
        raise WaumError('the methods come first, as in {"mine": lambda x, votes: ...}')
    if classifier not in (None, "network", "linear"):
        raise WaumError(f"classifier must be 'network' or 'linear', not {classifier!r}")
    alphas: list[Any] = list(alpha) if np.iterable(alpha) and np.size(alpha) > 0 else [alpha]
    for share in alphas:
        check_alpha(share)
    seeds = protocol.seeds_from(seed, repetitions)
    drawn = [_checked(each) for each in (map(crowd, seeds) if callable(crowd) else [crowd])]
    simulated = drawn[0].simulated
    linear = classifier == "linear" if classifier else not simulated
    recipe = protocol.paper_recipe(epochs) if simulated else Recipe(epochs=epochs)
    drawn = list(map(prepare if linear else _for_the_network, drawn))
    crowds = drawn if callable(crowd) else drawn * repetitions

    own: Labels = {}
    for name, method in methods.items():
        own |= _rows_of(name, method, crowds, seeds, recipe, alphas)
    # A warning would guess that some labels are poor. The table measures how poor they are.
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        papers = protocol.baselines([each.votes for each in crowds], seeds)
        for is_stacked in _variants(crowds[0]) if stacked is None else [stacked]:
            scores = protocol.score_crowds(
                crowds, seeds, recipe, stacked=is_stacked, standardise=linear
            )
            for share in alphas:
                name = protocol.waum_name(share) + (" (stacked)" if is_stacked else "")
                papers[name] = protocol.pruned(scores, share)
        papers |= protocol.controls(crowds, seeds, alphas)
    if taken := own.keys() & papers.keys():
        raise WaumError(f"{min(taken)!r} is one of the paper's rows; give yours another name")
    if linear:
        return train_and_test_linear(crowds, own | papers)
    return protocol.train_and_test(crowds, own | papers, seeds, recipe)


def _checked(crowd: object) -> Crowd:
    if not isinstance(crowd, Crowd):
        raise WaumError(
            "crowd must be a Crowd, with features and a test set, or a function that draws one, "
            "such as waum.datasets.labelme() or waum.simulate.two_circles"
        )
    return crowd


def _for_the_network(crowd: Crowd) -> Crowd:
    """The crowd as rows of numbers, standardised if the paper's learning rate would not suit it."""
    crowd = with_rows(crowd)
    return crowd if well_scaled(crowd.x_train) else protocol.scaled(crowd)


def _variants(crowd: Crowd) -> list[bool]:
    """Whether each WAUM of the table is stacked."""
    if not too_few_votes(crowd.votes):
        return [False]
    return [False, True] if crowd.simulated else [True]


def _rows_of(
    name: str,
    method: Method,
    crowds: list[Crowd],
    seeds: Sequence[int],
    recipe: Recipe,
    alphas: list[float],
) -> Labels:
    """A method's row or, if it gives scores and there are several α, its row for each."""
    rows: Labels = {}
    for crowd, seed in zip(crowds, seeds, strict=True):
        offered = {"seed": seed, "recipe": recipe}
        wanted = offered.keys() & inspect.signature(method).parameters.keys()
        # It gets a copy of the features, to do with as it likes.
        answer = method(crowd.x_train.copy(), crowd.votes, **{key: offered[key] for key in wanted})
        try:
            found = _labels_or_scores(answer, crowd.votes)
            if isinstance(found, Aggregation):
                results = {name: found}
            else:
                names = [f"{name} α={a:g}" for a in alphas] if len(alphas) > 1 else [name]
                cuts = [prune(crowd.votes, found, a, per_class=False) for a in alphas]
                results = dict(zip(names, cuts, strict=True))
        except WaumError as error:
            raise WaumError(f"the method {name!r}: {error}") from None
        for row, result in results.items():
            earlier = rows.setdefault(row, [])
            # The same labels again are fitted only once.
            is_same = earlier and crowd is crowds[0] and _same(result, earlier[0])
            earlier.append(earlier[0] if is_same else result)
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
