"""Algorithm 4 for many networks: train each on its votes, and keep each vote's AUM."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from waum.aggregate.result import Floats
from waum.scoring.margins import Margin, MarginSums
from waum.train import Job, Recipe, train_many, train_one
from waum.train.groups import memory_groups
from waum.train.one import Model
from waum.votes import Indices, Votes


class TrainingSet(NamedTuple):
    """What one network learns: the crowd's vote `votes[n]` gives `label[n]` to `example[n]`."""

    job: Job
    votes: Indices
    example: Indices  # positions in the job's rows
    label: Indices


class Areas(NamedTuple):
    """What one network's training showed."""

    aum: Floats  # per vote
    softmax: Floats  # examples × classes, at the last epoch
    margins: Floats  # epochs × votes, if they were asked for


def training_sets(
    votes: Votes, seed: int, stacked: bool, share_forward: bool = True
) -> list[TrainingSet]:
    """One set per worker (Algorithm 1), or one of all the votes (Algorithm 5).

    Every worker starts from the same seed, so no AUM depends on a worker's name or rank.
    """
    if stacked and share_forward:
        voted, targets = stacked_targets(votes)
        example = np.searchsorted(voted, votes.task)
        return [
            TrainingSet(Job(voted, targets, seed), np.arange(votes.n_votes), example, votes.label)
        ]
    network = np.zeros_like(votes.worker) if stacked else votes.worker
    order = np.argsort(network, kind="stable")
    one_hot, sets = np.eye(votes.n_classes, dtype=np.float32), []
    for own in np.split(order, np.flatnonzero(np.diff(network[order])) + 1):
        job = Job(votes.task[own], one_hot[votes.label[own]], seed)
        sets.append(TrainingSet(job, own, np.arange(len(own)), votes.label[own]))
    return sets


def stacked_targets(votes: Votes) -> tuple[Indices, Floats]:
    """The voted tasks, and targets under which one pass over a task stands for all its votes.

    Cross-entropy is linear in the target, so the vote counts give the sum of the votes' losses.
    Dividing by the mean number of votes keeps the gradient the size of one example's.
    """
    voted = np.flatnonzero(votes.votes_per_task)
    return voted, votes.counts()[voted] * (len(voted) / votes.n_votes)


def measure_areas(
    x: Floats,
    sets: Sequence[TrainingSet],
    recipe: Recipe,
    *,
    model: Model | None = None,
    margin: Margin = "second",
    keep_margins: bool = False,
    progress: Callable[[float], object] | None = None,
    **training: Any,
) -> list[Areas]:
    """Train a network per set, a group at a time. `training` is passed on to the trainer."""
    jobs = [each.job for each in sets]
    sizes, n_classes = np.array([len(job.rows) for job in jobs]), jobs[0].targets.shape[1]
    if model is None:
        groups = memory_groups(jobs, x[0].size, recipe)
    else:
        groups = list(np.arange(len(jobs))[:, None])
    areas: dict[int, Areas] = {}

    def watch(sums: MarginSums, history: list[Floats], epoch: int, softmax: Tensor) -> None:
        margins = sums.add(softmax.cpu())
        if keep_margins:
            history.append(sums.by_vote(margins))
        if progress:
            progress((done + len(softmax) * (epoch + 1) / recipe.epochs) / sizes.sum())

    done = 0
    for group in groups:
        # The group's examples stand end to end, and so do its votes.
        starts = np.cumsum(sizes[group]) - sizes[group]
        example = np.concatenate([sets[n].example + s for n, s in zip(group, starts, strict=True)])
        label = np.concatenate([sets[n].label for n in group])
        sums = MarginSums(example, label, sizes[group].sum(), n_classes, margin)
        history: list[Floats] = []
        watcher = partial(watch, sums, history)
        if model is None:
            train_many(x, [jobs[n] for n in group], recipe, watch=watcher, **training)
        else:
            train_one(x, jobs[group[0]], recipe, model=model, watch=watcher, **training)
        done += sizes[group].sum()

        ends = np.cumsum([len(sets[n].votes) for n in group])[:-1]
        aums = np.split(sums.aum(), ends)
        softmaxes = np.split(sums.sums["softmax"].numpy(), starts[1:])
        histories = np.split(np.reshape(history, (len(history), len(label))), ends, axis=1)
        areas.update(zip(group, map(Areas, aums, softmaxes, histories), strict=True))
    return [areas[n] for n in range(len(sets))]
