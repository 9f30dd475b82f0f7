"""Algorithm 4 on tensors: train the networks, and average each vote's margin over the epochs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from waum.aggregate.result import Floats
from waum.aggregate.tables import tally
from waum.progress import progress_steps
from waum.scoring.margins import VotedClasses, label_margins
from waum.scoring.options import Options
from waum.train import Job, Recipe, batched, plain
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


def training_sets(votes: Votes, seed: int, stacked: bool, share_forward: bool) -> list[TrainingSet]:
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
    voted = np.flatnonzero(votes.voted)
    targets = tally(votes)[voted] * (len(voted) / votes.n_votes)
    return voted, targets.astype(np.float32).toarray()


def measure_areas(
    features: Tensor, sets: Sequence[TrainingSet], recipe: Recipe, options: Options
) -> list[Areas]:
    """Train a network per set, a group at a time."""
    jobs = [each.job for each in sets]
    if options.model is None:
        features = features.flatten(1).to(getattr(torch, recipe.dtype))
        groups = batched.memory_groups(jobs, features.shape[1], recipe)
    else:
        groups = list(np.arange(len(jobs))[:, None])

    areas: dict[int, Areas] = {}
    total = recipe.epochs * sum(len(job.rows) for job in jobs)
    with progress_steps("Scoring", total, options.progress) as advance:
        for group in groups:
            found = _measure_group(features, [sets[n] for n in group], recipe, options, advance)
            areas.update(zip(group, found, strict=True))
    return [areas[n] for n in range(len(sets))]


def _measure_group(
    features: Tensor,
    sets: Sequence[TrainingSet],
    recipe: Recipe,
    options: Options,
    advance: Callable[[int], object],
) -> list[Areas]:
    """The areas of networks that train together, with their examples and votes end to end."""
    jobs = [each.job for each in sets]
    sizes = np.array([len(job.rows) for job in jobs])
    starts = np.cumsum(sizes) - sizes
    own_classes = [job.targets.shape[1] for job in jobs]
    n_examples, n_classes = int(sizes.sum()), max(own_classes)
    example = np.concatenate([sets[n].example + start for n, start in enumerate(starts)])
    label = np.concatenate([each.label for each in sets])

    n_rows = n_examples + 1  # the last row takes what pads a stack
    voted = VotedClasses(example, label, n_rows, n_classes)
    margins = torch.zeros(voted.labels.shape, dtype=torch.float64)  # of the current epoch
    margin_sums = torch.zeros_like(margins)
    history = np.empty((recipe.epochs if options.keep_margins else 0, len(label)))
    precision = features.dtype if options.model is None else torch.float64
    last_softmax = torch.empty(n_rows, n_classes, dtype=precision)

    def observe(epoch: int, examples: Tensor, softmax: Tensor) -> None:
        margins[examples] = label_margins(softmax, voted.labels[examples], options.margin).double()
        if epoch + 1 == recipe.epochs:
            last_softmax[examples, : softmax.shape[-1]] = softmax.to(precision)

    def after_epoch(epoch: int) -> None:
        margin_sums.add_(margins)
        if options.keep_margins:
            history[epoch] = voted.by_vote(margins)
        advance(n_examples)

    def watch(epoch: int, softmax: Tensor) -> None:
        observe(epoch, torch.arange(n_examples), softmax.cpu())

    in_batch = options.record == "batch"
    if options.model is None:
        batched.train_group(features, jobs, recipe, observe, in_batch, after_epoch)
    else:
        plain.fit(features, jobs[0], recipe, options.model, watch, in_batch, after_epoch)

    vote_ends = np.cumsum([len(each.votes) for each in sets])[:-1]
    aums = np.split(voted.aum(margin_sums, recipe.epochs), vote_ends)
    softmaxes = np.split(last_softmax.numpy()[:n_examples], starts[1:])
    softmaxes = [softmax[:, :k] for softmax, k in zip(softmaxes, own_classes, strict=True)]
    return list(map(Areas, aums, softmaxes, np.split(history, vote_ends, axis=1)))
