"""What several of the notebooks that go beyond the paper share: their crowds, and a rival."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from companion.replay import wide
from companion.run import Run
from waum import Aggregation, Crowd, Votes, datasets, embed_texts, simulate
from waum.aggregate.result import Floats
from waum.errors import MissingData
from waum.evaluation import prepare, scaled

N_TASKS = 640  # ten batches of 64: pruning a tenth or a fifth leaves no small last batch

PAPER_CROWDS: dict[str, Callable[[int], Crowd]] = {
    "two_circles": simulate.two_circles,
    "three_circles": simulate.three_circles,
    "two_moons": simulate.two_moons,
    "make_classification": simulate.make_classification,
}
SIMULATED: dict[str, Callable[[int], Crowd]] = PAPER_CROWDS | {
    "three_difficulties": partial(simulate.three_difficulties, n_tasks=N_TASKS),
    "colours": lambda seed: scaled(simulate.colours(seed, n_tasks=N_TASKS, votes_per_task=3)),
}


def real_crowds(
    run: Run, names: Sequence[str], ready: Callable[[Crowd], Crowd] = prepare
) -> list[Crowd]:
    """Those of the real crowds whose data is here, made `ready`. The run notes the others."""
    crowds = []
    for name in names:
        try:
            crowds.append(ready(getattr(datasets, name)()))
        except MissingData as error:
            run.lacks(error)
    return crowds


def with_features(crowd: Crowd) -> Crowd:
    """The crowd with its training texts, if it has texts, turned into features."""
    if crowd.x_train.dtype != object:
        return crowd
    return replace(crowd, x_train=embed_texts(crowd.x_train))


class Crowdlab(NamedTuple):
    labels: Aggregation  # its consensus, as hard labels
    quality: Floats  # of each task's consensus


def crowdlab(votes: Votes, predictions: Floats) -> Crowdlab:
    """cleanlab's CROWDLAB (Goh, Tkachenko and Mueller, 2022), from out-of-fold predictions.

    Where no task has two votes cleanlab refuses, and refers to its score for single labels: the
    predicted probability of the vote.
    """
    from cleanlab.multiannotator import get_label_quality_multiannotator

    if votes.votes_per_task.max() == 1:
        labels, quality = votes.label, predictions[votes.task, votes.label]
    else:
        found = get_label_quality_multiannotator(
            pd.DataFrame(wide(votes)),
            predictions,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )["label_quality"]
        labels = found["consensus_label"].to_numpy(int)
        quality = found["consensus_quality_score"].to_numpy()
    return Crowdlab(Aggregation(votes, np.eye(votes.n_classes)[labels], "CROWDLAB"), quality)
