"""The protocol of the notebooks that go beyond the paper: many crowds, each method on each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from waum.evaluation.draws import end_to_end, identify_draws
from waum.evaluation.paired import Difference
from waum.evaluation.paired import gain as gain  # notebooks import it from here

from companion.replay import wide
from companion.run import Run
from waum import datasets, simulate, train
from waum.aggregate.result import Aggregation, Floats, matched
from waum.crowd import Crowd
from waum.errors import MissingData
from waum.evaluation.linear import evaluate
from waum.evaluation.protocol import scaled
from waum.metrics import correct
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.votes import Votes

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


def real_crowds(
    run: Run,
    names: Sequence[str] = ("labelme", "music"),
    prepare: Callable[[Crowd], Crowd] = scaled,
) -> list[Crowd]:
    """Those of the real crowds whose data is here, prepared. The run notes the others."""
    crowds = []
    for name in names:
        try:
            crowds.append(prepare(getattr(datasets, name)()))
        except MissingData as error:
            run.lacks(error)
    return crowds


def stacked_scores(crowds: Sequence[Crowd], seeds: Sequence[int], recipe: Recipe) -> list[Scores]:
    """`identify(..., stacked=True)` on each crowd, with all the networks trained together."""
    return identify_draws(crowds, seeds, recipe, stacked=True)


def tested(
    crowds: Sequence[Crowd],
    labels: Sequence[Mapping[str, Aggregation]],
    seeds: Sequence[int],
    recipe: Recipe,
) -> dict[str, Floats]:
    """For each method, crowds × test tasks: 1 where the network that learnt its labels is right.

    `labels[n]` has each method's labels for `crowds[n]`. Their networks all start from `seeds[n]`.
    """
    x, starts = end_to_end(crowds)
    jobs = [
        Job(start + result.rows, result.proba, seed)
        for crowd, start, own, seed in zip(crowds, starts, labels, seeds, strict=True)
        for result in (matched(each, crowd.votes) for each in own.values())
    ]
    networks, size = train.train_many(x, jobs, recipe), len(labels[0])
    right = [
        networks[n * size : (n + 1) * size].predict(crowd.x_test).argmax(axis=2) == crowd.y_test
        for n, crowd in enumerate(crowds)
    ]
    return dict(zip(labels[0], np.stack(right, axis=1).astype(float), strict=True))


def tested_linear(crowd: Crowd, labels: Sequence[Mapping[str, Aggregation]]) -> dict[str, Floats]:
    """As `tested`, for repetitions on one real crowd, by `real.evaluate`."""
    return evaluate(crowd, {name: [own[name] for own in labels] for name in labels[0]}).right


def recovered(
    crowds: Sequence[Crowd], labels: Sequence[Mapping[str, Aggregation]]
) -> dict[str, Floats]:
    """For each method that labels every task, crowds × training tasks: 1 where it is right."""

    def right(result: Aggregation, crowd: Crowd) -> Floats:
        return correct(matched(result, crowd.votes).proba, crowd.y_train)

    return {
        name: np.array([right(own[name], crowd) for own, crowd in zip(labels, crowds, strict=True)])
        for name, result in labels[0].items()
        if result.kept is None and result.votes.n_tasks == crowds[0].votes.n_tasks
    }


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
    found = get_label_quality_multiannotator(
        pd.DataFrame(wide(votes)), predictions, return_annotator_stats=False, verbose=False
    )
    consensus = found["label_quality"]
    _, column = np.unique(votes.worker, return_inverse=True)  # of each vote, in `wide`
    return Crowdlab(
        Aggregation(votes, one_hot[consensus["consensus_label"].to_numpy(int)], "CROWDLAB"),
        consensus["consensus_quality_score"].to_numpy(),
        found["detailed_label_quality"].to_numpy()[votes.task, column],
    )
