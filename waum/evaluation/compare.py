"""A researcher's own method, as a row beside the paper's."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation, matched
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.evaluation import linear as real
from waum.evaluation import protocol as experiment
from waum.evaluation.comparison import Comparison, Labels
from waum.features import as_features, well_scaled
from waum.scoring.cautions import too_few_votes
from waum.scoring.identify import identify_many
from waum.scoring.pruning import check_alpha, prune
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Votes

Method = Callable[..., Any]


def compare(
    methods: Mapping[str, Method],
    crowd: Crowd,
    repetitions: int = 10,
    *,
    alpha: float = 0.1,
    seed: int = 0,
    classifier: Literal["network", "linear"] | None = None,
    stacked: bool | None = None,
    epochs: int = 150,
) -> Comparison:
    """Train a classifier on the labels of each of `methods` and of the paper's, and test them.

    A method is a function of `(x, votes)`, called once per repetition, and given that repetition's
    seed too if it has a parameter `seed`. It returns one of these:

    - an `Aggregation` of all the tasks or of some, or an array of tasks × classes;
    - a score per task, low for doubtful: the share `alpha` is pruned, and WDS labels the rest;
    - a mask of the tasks to keep, which WDS labels.

    The result's `to_frame()` has a row per method, and `gains(method)` its paired intervals.

    - `crowd`: from `waum.simulate` or `waum.datasets`, or your own `Crowd`.
    - `classifier`: "network" is the paper's, and the default on a simulated crowd. "linear" is a
      logistic regression tuned on a validation split, and the default on any other.
    - `stacked`: which WAUM to run. By default a network per worker, as in the paper, unless the
      crowd is real and its workers have too few votes for that.
    - `epochs`: of every network.
    """
    _check(methods, crowd, classifier)
    check_alpha(alpha)
    seeds, recipe = experiment.seeds_from(seed, repetitions), Recipe(epochs=epochs)
    linear = classifier == "linear" if classifier else not crowd.simulated
    crowd = real.prepare(crowd) if linear else _for_the_network(crowd)
    x, votes = crowd.x_train, crowd.votes
    if stacked is None:
        stacked = not crowd.simulated and too_few_votes(votes)

    waum_name = experiment.waum_name(alpha) + (" (stacked)" if stacked else "")
    baselines = experiment.baselines(votes, seeds)
    controls = experiment.controls(crowd, seeds, alpha)
    if taken := set(methods) & {*baselines, waum_name, *controls}:
        raise WaumError(f"{min(taken)!r} is one of the paper's rows; give yours another name")
    own: Labels = {name: _run(name, f, crowd, seeds, alpha) for name, f in methods.items()}
    scores = identify_many(x, votes, seeds, stacked=stacked, recipe=recipe, standardise=linear)
    pruned = {waum_name: [prune(votes, each, alpha) for each in scores]}
    labels = own | baselines | pruned | controls
    if linear:
        return real.evaluate(crowd, labels)
    return experiment.compare(crowd, labels, seeds, recipe)


def _check(methods: Mapping[str, Method], crowd: Crowd, classifier: str | None) -> None:
    if not (isinstance(methods, Mapping) and all(map(callable, methods.values()))):
        raise WaumError('methods must name functions, as in {"mine": lambda x, votes: ...}')
    if not isinstance(crowd, Crowd):
        raise WaumError(
            "crowd must be a Crowd, with features and a test set, such as "
            "waum.simulate.two_circles() or waum.datasets.labelme()"
        )
    if classifier not in (None, "network", "linear"):
        raise WaumError(f"classifier must be 'network' or 'linear', not {classifier!r}")


def _for_the_network(crowd: Crowd) -> Crowd:
    """The crowd as it is, or standardised if the paper's learning rate would not suit it."""
    return crowd if well_scaled(as_features(crowd.x_train)) else experiment.scaled(crowd)


def _run(
    name: str, method: Method, crowd: Crowd, seeds: Sequence[int], alpha: float
) -> list[Aggregation]:
    """The method's labels in each repetition. It gets a copy of the features, to do as it likes."""
    takes_seed = "seed" in inspect.signature(method).parameters
    results: list[Aggregation] = []
    for seed in seeds:
        found = method(crowd.x_train.copy(), crowd.votes, **({"seed": seed} if takes_seed else {}))
        try:
            result = _as_labels(found, crowd.votes, alpha)
        except WaumError as error:
            raise WaumError(f"the method {name!r}: {error}") from None
        # The same labels again are fitted only once.
        results.append(results[0] if results and _same(result, results[0]) else result)
    return results


def _same(a: Aggregation, b: Aggregation) -> bool:
    return np.array_equal(a.rows, b.rows) and np.array_equal(a.proba, b.proba)


def _as_labels(found: Any, votes: Votes, alpha: float) -> Aggregation:
    if isinstance(found, Aggregation):
        return matched(found, votes)
    if isinstance(found, Scores):
        return prune(votes, found, alpha)
    if isinstance(found, pd.Series | pd.DataFrame):
        found = _in_task_order(found, votes)
    values = np.asarray(found)
    if values.dtype.kind in "biuf" and values.shape == (votes.n_tasks, votes.n_classes):
        if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-3)):
            raise WaumError("each row of its tasks × classes must be probabilities that sum to 1")
        return Aggregation(votes, values / values.sum(axis=1, keepdims=True), "soft labels")
    if values.shape == (votes.n_tasks,) and values.dtype.kind == "f":
        return prune(votes, values, alpha)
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
    if set(table.index) == set(votes.task_ids.tolist()):
        table = table.loc[votes.task_ids]
    if isinstance(table, pd.DataFrame) and set(table.columns) == set(votes.classes.tolist()):
        table = table[votes.classes]
    return table
