"""Where a table differs from print: the same table under choices that the paper leaves open."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from waum.aggregate.dawid_skene import dawid_skene
from waum.paper.experiment import ALPHAS, Comparison, Labels, compare, waum_name
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Recipe


def other_readings(
    scores: list[Scores],
    comparison: Comparison,
    seeds: Sequence[int],
    recipe: Recipe,
    stops: Sequence[int] = (5, 50),
) -> dict[str, pd.DataFrame]:
    """The table with Dawid–Skene stopped early, and with the baselines' soft labels made hard."""
    votes = comparison.crowd.votes
    readings: dict[str, Labels] = {}
    for stop in stops:
        estimator = partial(dawid_skene, max_iter=stop, tol=0)
        early = estimator(votes)
        rescored = [each.reweighted(early) for each in scores]
        readings[f"EM stopped at {stop}"] = {"DS": [early] * len(seeds)} | {
            waum_name(alpha): [prune(votes, each, alpha, estimator=estimator) for each in rescored]
            for alpha in ALPHAS
        }
    one_hot = np.eye(votes.n_classes)
    readings["hard labels"] = {
        row: [replace(soft, proba=one_hot[soft.labels]) for soft in comparison.labels[row]]
        for row in ("DS", "GLAD")
    }
    flat = {f"{name}/{row}": each for name, rows in readings.items() for row, each in rows.items()}
    table = compare(comparison.crowd, flat, seeds, recipe).table()
    return {
        name: table.loc[[f"{name}/{row}" for row in rows]].set_axis(list(rows))
        for name, rows in readings.items()
    }
