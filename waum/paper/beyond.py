"""The protocol of the notebooks that go beyond the paper: many crowds, each method on each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from waum import datasets, simulate
from waum.aggregate.result import Aggregation, Floats, top_classes
from waum.crowd import Crowd
from waum.errors import MissingData
from waum.features import scaler
from waum.paper.paired import Difference, paired
from waum.paper.real import STRENGTHS, fit_linear
from waum.paper.run import Run
from waum.scoring.areas import stacked_targets
from waum.scoring.scores import Scores, score
from waum.train import Job, Recipe, train_many
from waum.votes import Indices, Votes


def scaled(crowd: Crowd) -> Crowd:
    """The crowd with its features at the size that the paper's learning rate suits."""
    scale = scaler(crowd.x_train)
    valid = None if crowd.x_valid is None else scale(crowd.x_valid)
    return replace(crowd, x_train=scale(crowd.x_train), x_test=scale(crowd.x_test), x_valid=valid)


PAPER_CROWDS: dict[str, Callable[[int], Crowd]] = {
    "two_circles": simulate.two_circles,
    "three_circles": simulate.three_circles,
    "two_moons": simulate.two_moons,
    "make_classification": simulate.make_classification,
}
SIMULATED: dict[str, Callable[[int], Crowd]] = PAPER_CROWDS | {
    "many_workers": simulate.many_workers,
    "three_difficulties": partial(simulate.three_difficulties, n_tasks=500),
    "colours": lambda seed: scaled(simulate.colours(seed, votes_per_task=3)),
}


def guessed(names: Collection[str]) -> str:
    """The stand-in note of a table or figure that shows these crowds, if it needs one."""
    note = "the paper does not describe the points of many_workers, so ours are a guess"
    return note if "many_workers" in names else ""


def real_crowds(run: Run, names: Sequence[str] = ("labelme", "music")) -> list[Crowd]:
    """Those of the real crowds whose data is here, scaled. The run notes the others."""
    crowds = []
    for name in names:
        try:
            crowds.append(scaled(getattr(datasets, name)()))
        except MissingData as error:
            run.lacks(error)
    return crowds


def stacked_scores(crowds: Sequence[Crowd], seeds: Sequence[int], recipe: Recipe) -> list[Scores]:
    """`identify(..., stacked=True)` on each crowd, with all the networks trained together."""
    x, starts = _end_to_end(crowds)
    sets = [stacked_targets(crowd.votes) for crowd in crowds]
    jobs = [Job(a + rows, y, s) for a, (rows, y), s in zip(starts, sets, seeds, strict=True)]
    rows = np.concatenate([job.rows for job in jobs])
    margins, last = np.zeros((2, len(x), crowds[0].votes.n_classes))

    def watch(epoch: int, softmax: Tensor) -> None:
        margins[rows] += (softmax - softmax.topk(2).values[:, 1:]).numpy() / recipe.epochs
        last[rows] = softmax.numpy()

    train_many(x, jobs, recipe, watch=watch)
    return [
        score(v, margins[start + v.task, v.label], last[start : start + v.n_tasks], stacked=True)
        for start, v in zip(starts, (crowd.votes for crowd in crowds), strict=True)
    ]


def tested(
    crowds: Sequence[Crowd],
    labels: Sequence[Mapping[str, Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
) -> dict[str, Floats]:
    """For each method, crowds × test tasks: 1 where the network that learnt its labels is right.

    `labels[n]` has each method's labels for `crowds[n]`. Their networks all start from `seeds[n]`.
    """
    x, starts = _end_to_end(crowds)
    jobs = [
        Job(start + result.rows, result.proba, seed)
        for start, own, seed in zip(starts, labels, seeds, strict=True)
        for result in own.values()
    ]
    networks, size = train_many(x, jobs, recipe), len(labels[0])
    right = [
        networks[n * size : (n + 1) * size].predict(crowd.x_test).argmax(axis=2) == crowd.y_test
        for n, crowd in enumerate(crowds)
    ]
    return dict(zip(labels[0], np.stack(right, axis=1).astype(float), strict=True))


def tested_linear(crowd: Crowd, labels: Sequence[Mapping[str, Aggregation]]) -> dict[str, Floats]:
    """As `tested`, for repetitions on one crowd, with the logistic regression of `real.grid`.

    Each method gets the regularisation of its best mean validation accuracy.
    """

    def right(result: Aggregation, strength: float) -> tuple[Floats, Floats]:
        assert crowd.x_valid is not None
        weights, intercepts = fit_linear(crowd.x_train[result.rows], result.proba, strength)
        valid, test = (
            (x @ weights + intercepts).argmax(axis=1) for x in (crowd.x_valid, crowd.x_test)
        )
        return valid == crowd.y_valid, test == crowd.y_test

    def best(results: Sequence[Aggregation]) -> Floats:
        fits = [{result: right(result, c) for result in set(results)} for c in STRENGTHS]
        chosen = max(fits, key=lambda fit: np.mean([fit[result][0] for result in results]))
        return np.array([chosen[result][1] for result in results], dtype=float)

    return {name: best([own[name] for own in labels]) for name in labels[0]}


def recovered(
    crowds: Sequence[Crowd], labels: Sequence[Mapping[str, Aggregation]]
) -> dict[str, Floats]:
    """For each method that labels every task, crowds × training tasks: 1 where it is right.

    As in `waum.accuracy`, a tie of m classes that holds the truth counts for 1/m.
    """

    def right(result: Aggregation, crowd: Crowd) -> Floats:
        first = top_classes(result.proba)
        return first[np.arange(len(first)), crowd.y_train] / first.sum(axis=1)

    return {
        name: np.array([right(own[name], crowd) for own, crowd in zip(labels, crowds, strict=True)])
        for name, result in labels[0].items()
        if result.kept is None
    }


def gain(a: Floats, b: Floats, same_tasks: bool = False) -> Difference:
    """The mean of a − b, two arrays of repetitions × tasks, with its paired 95% interval.

    Crowds drawn afresh carry all the luck in their repetitions. A real crowd repeats the
    `same_tasks`, so the luck of having those tasks is added to the luck of the seeds.
    """
    mean, _, high = paired(a.mean(axis=1), b.mean(axis=1))
    by_task = paired(a.mean(axis=0), b.mean(axis=0)).high - mean if same_tasks else 0
    half = float(np.hypot(high - mean, by_task))
    return Difference(mean, mean - half, mean + half)


def points(gap: Difference) -> str:
    """A difference of accuracies in percentage points."""
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(round(100 * end, 1) + 0 for end in gap))


def sort_by_sign(gaps: Mapping[str, Difference], above: str, below: str, unclear: str) -> str:
    """In words, which intervals lie above zero, which below it, and which hold it."""
    words = {"holds": above, "does not hold": below, "undecided": unclear}
    groups = {v: [name for name, gap in gaps.items() if gap.verdict() == v] for v in words}
    return "; ".join(f"{words[v]} {', '.join(names)}" for v, names in groups.items() if names)


class Crowdlab(NamedTuple):
    labels: Aggregation  # its consensus, as hard labels
    quality: Floats  # of each task's consensus
    vote_quality: Floats  # of each vote


def crowdlab(votes: Votes, predictions: Floats) -> Crowdlab:
    """cleanlab's CROWDLAB (Goh, Tkachenko and Mueller, 2022), from out-of-fold predictions.

    Where no task has two votes cleanlab refuses, and refers to its score for single labels: the
    predicted probability of the vote.
    """
    from cleanlab.multiannotator import get_label_quality_multiannotator

    one_hot = np.eye(votes.n_classes)
    if votes.votes_per_task.max() == 1:
        quality = predictions[votes.task, votes.label]
        return Crowdlab(Aggregation(votes, one_hot[votes.label], "CROWDLAB"), quality, quality)
    active, column = np.unique(votes.worker, return_inverse=True)
    matrix = np.full((votes.n_tasks, len(active)), np.nan)
    matrix[votes.task, column] = votes.label
    found = get_label_quality_multiannotator(
        pd.DataFrame(matrix), predictions, return_annotator_stats=False, verbose=False
    )
    consensus = found["label_quality"]
    return Crowdlab(
        Aggregation(votes, one_hot[consensus["consensus_label"].to_numpy(int)], "CROWDLAB"),
        consensus["consensus_quality_score"].to_numpy(),
        found["detailed_label_quality"].to_numpy()[votes.task, column],
    )


def _end_to_end(crowds: Sequence[Crowd]) -> tuple[Floats, Indices]:
    """All the crowds' training features as one array, and the row at which each crowd starts."""
    sizes = np.array([len(crowd.x_train) for crowd in crowds])
    return np.concatenate([crowd.x_train for crowd in crowds]), np.cumsum(sizes) - sizes
