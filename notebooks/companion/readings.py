"""The paper's tables under choices that its text leaves open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from companion.causes import Readings
from companion.library import library_dawid_skene, library_scores
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator, estimated
from waum.crowd import Crowd
from waum.evaluation.protocol import ALPHAS, Comparison, Labels, compare, waum_name
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Job, Recipe

OPTIMUM = "another optimum of Dawid–Skene"


def waum_rows(
    scores: Sequence[Scores], estimator: Estimator, alphas: Sequence[float] = ALPHAS
) -> Labels:
    """The WAUM's rows with the confusions of `estimator`. No network is trained again."""
    votes = scores[0].votes
    first = estimated(votes, estimator)
    rescored = [each.reweighted(first) for each in scores]
    return {
        waum_name(alpha): [prune(votes, each, alpha, estimator=estimator) for each in rescored]
        for alpha in alphas
    }


def hardened(soft: Aggregation) -> Aggregation:
    """Each soft label replaced by its likeliest class."""
    return replace(soft, proba=np.eye(soft.votes.n_classes)[soft.labels])


def usual_readings(
    comparison: Comparison, rows: set[str], seeds: Sequence[int], recipe: Recipe
) -> Readings:
    """These rows of a table as the authors' library computes them, and GLAD's with hard labels.

    The library scores for the first third of the epochs, as in the first author's thesis.
    """
    crowd, readings = comparison.crowd, {}
    if "DS" in rows:
        stopped = library_dawid_skene(crowd.votes)
        readings["the library's stopping rule"] = {"DS": [stopped] * len(seeds)}
    if alphas := [alpha for alpha in ALPHAS if waum_name(alpha) in rows]:
        scores = library_scores(crowd, seeds, recipe.epochs // 3)
        readings["the library's scoring"] = waum_rows(scores, scores[0].estimator, alphas)
    if "GLAD" in rows:
        hard = [hardened(soft) for soft in comparison.labels["GLAD"]]
        readings["hard labels (a guess)"] = {"GLAD": hard}
    return tables_of(crowd, readings, seeds, recipe)


def other_readings(
    scores: list[Scores],
    comparison: Comparison,
    seeds: Sequence[int],
    recipe: Recipe,
    stops: Sequence[int] = (5, 50),
) -> Readings:
    """The table with Dawid–Skene stopped early, and with the baselines' soft labels made hard."""
    readings = {}
    for stop in stops:
        early = partial(dawid_skene, max_iter=stop, tol=0)
        own = {"DS": [early(comparison.crowd.votes)] * len(seeds)}
        readings[f"EM stopped at {stop}"] = own | waum_rows(scores, early)
    readings["hard labels"] = {
        row: [hardened(soft) for soft in comparison.labels[row]] for row in ("DS", "GLAD")
    }
    return tables_of(comparison.crowd, readings, seeds, recipe)


def tables_of(
    crowd: Crowd, readings: dict[str, Labels], seeds: Sequence[int], recipe: Recipe
) -> Readings:
    """Each reading's table, with all the networks trained together."""
    flat = {f"{name}/{row}": each for name, rows in readings.items() for row, each in rows.items()}
    table = compare(crowd, flat, seeds, recipe).table() if flat else pd.DataFrame()
    return {
        name: table.loc[[f"{name}/{row}" for row in rows]].set_axis(pd.Index(rows, name="method"))
        for name, rows in readings.items()
    }


class Accumulating(Job):
    """Augmentation that is written back into the data, so that each point keeps all its moves."""

    def noises(self, shape: tuple[int, ...]) -> Iterator[NDArray[np.float32]]:
        moved = np.zeros((len(self.rows), *shape), np.float32)
        for order, noise in zip(self.shuffles(), super().noises(shape), strict=True):
            moved[order] += noise
            yield moved[order]
