"""Algorithm 4 on tensors: the margins, their running sums, and the networks that give them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.aggregate.result import Floats
from waum.errors import WaumError
from waum.train import Job, Recipe, batched, plain
from waum.votes import Indices, Votes

Margin = Literal["second", "other"] | int | Callable[[Floats, Indices], Floats]
"""What the voted class is compared with: "second", the second largest softmax (the paper);
"other", the largest among the other classes (Pleiss et al.); or k, the (k + 1)-th largest
(top-k, the paper's footnote 3). Or else a function like `algorithm.margin`."""


def check_margin(kind: Margin, n_classes: int) -> None:
    if n_classes < 2:
        raise WaumError("a margin needs two classes or more, and the votes have one")
    if not (callable(kind) or kind in ("second", "other", *range(1, n_classes))):
        raise WaumError(
            f"margin must be 'second', 'other', k in 1…{n_classes - 1} or a function like "
            f"waum.algorithm.margin, not {kind!r}"
        )


def label_margins(softmax: Tensor, labels: Tensor, kind: Margin) -> Tensor:
    """Equation 2's term for each of `labels`, which has a row for each row of `softmax`."""
    if callable(kind):
        # It gets copies, since a margin is often written by masking the voted class in place.
        found = [kind(softmax.cpu().numpy().copy(), k.copy()) for k in labels.cpu().numpy().T]
        if (shape := np.shape(found[0])) != (len(softmax),):
            raise WaumError(f"margin must return a number per row, {len(softmax)}, not {shape}")
        return torch.from_numpy(np.column_stack(found)).to(softmax)
    voted = softmax.gather(1, labels)
    largest = softmax.topk(2 if isinstance(kind, str) else int(kind) + 1, dim=1).values
    first, rival = largest[:, :1], largest[:, -1:]
    return voted - (torch.where(voted >= first, rival, first) if kind == "other" else rival)


class MarginSums:
    """Algorithm 4 without its history: each vote's AUM, from softmaxes that are seen once.

    Vote v gives `label[v]` to the example `example[v]`. Votes for the same class on the same
    example share a margin, and so a column of that example's row. `sums` holds, for each example,
    its number of `visits`, the sum of its `margins` and its latest `softmax`.
    """

    def __init__(
        self,
        example: Indices,
        label: Indices,
        n_examples: int,
        n_classes: int,
        kind: Margin,
        dtype: torch.dtype = torch.float64,
    ) -> None:
        self.pairs, pair_of_vote = np.unique(example * n_classes + label, return_inverse=True)
        row, voted_class = np.divmod(self.pairs, n_classes)
        column = np.arange(len(row)) - np.searchsorted(row, row)
        labels = np.zeros((n_examples, column.max() + 1), dtype=np.int64)
        labels[row, column] = voted_class
        self.kind, self.labels = kind, torch.from_numpy(labels)
        self.example, self.column = example, column[pair_of_vote]
        self.sums = {
            "visits": torch.zeros(n_examples, dtype=torch.int64),
            "margins": torch.zeros(labels.shape, dtype=dtype),
            "softmax": torch.zeros(n_examples, n_classes, dtype=torch.float32),
        }

    def add(self, softmax: Tensor, examples: Tensor | None = None) -> Tensor:
        """Count one visit of `examples`, by default of all in order, and return their margins."""
        self.labels = self.labels.to(softmax.device)
        self.sums = sums = {name: value.to(softmax.device) for name, value in self.sums.items()}
        labels = self.labels if examples is None else self.labels[examples]
        margins = label_margins(softmax, labels, self.kind)
        if examples is None:
            sums["margins"] += margins
            sums["visits"] += 1
            sums["softmax"] = softmax
        else:
            sums["margins"].index_add_(0, examples, margins)
            sums["visits"].index_add_(0, examples, torch.ones_like(examples))
            # An example may come several times: each of its copies writes the latest softmax.
            order = torch.arange(len(softmax), device=softmax.device)
            latest = torch.zeros_like(sums["visits"]).scatter_reduce_(0, examples, order, "amax")
            sums["softmax"][examples] = softmax[latest[examples]]
        return margins

    def by_vote(self, margins: Tensor) -> NDArray[Any]:
        """Each vote's entry in a table of margins that has a row for every example."""
        return margins.cpu().numpy()[self.example, self.column]

    def aum(self) -> NDArray[np.float64]:
        visits = self.sums["visits"].cpu().numpy()[self.example]
        aum = self.by_vote(self.sums["margins"]).astype(float) / visits
        if not np.isfinite(aum).all():
            raise WaumError("margin returned NaN or infinity; a softmax can be exactly 0 or 1")
        return aum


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
    return voted, votes.counts()[voted] * (len(voted) / votes.n_votes)


def measure_areas(
    features: Tensor,
    sets: Sequence[TrainingSet],
    recipe: Recipe,
    model: plain.Model | None,
    margin: Margin,
    in_batch: bool,
    keep_margins: bool,
    progress: Callable[[float], object] | None,
) -> list[Areas]:
    """Train a network per set, a group at a time."""
    jobs = [each.job for each in sets]
    sizes = np.array([len(job.rows) for job in jobs])
    if model is None:
        features = features.flatten(1).to(getattr(torch, recipe.dtype))
        groups = batched.memory_groups(jobs, features.shape[1], recipe)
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
        n_classes = jobs[group[0]].targets.shape[1]
        sums = MarginSums(example, label, sizes[group].sum(), n_classes, margin)
        history: list[Floats] = []
        watcher = partial(watch, sums, history)
        if model is None:
            batched.train_group(features, [jobs[n] for n in group], recipe, watcher, in_batch)
        else:
            plain.fit(features, jobs[group[0]], recipe, model, watcher, in_batch)
        done += sizes[group].sum()

        ends = np.cumsum([len(sets[n].votes) for n in group])[:-1]
        aums = np.split(sums.aum(), ends)
        softmaxes = np.split(sums.sums["softmax"].numpy(), starts[1:])
        histories = np.split(np.reshape(history, (len(history), len(label))), ends, axis=1)
        areas.update(zip(group, map(Areas, aums, softmaxes, histories), strict=True))
    return [areas[n] for n in range(len(sets))]
