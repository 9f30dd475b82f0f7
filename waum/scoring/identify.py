"""Train on the votes and watch the margins: Algorithms 1 and 5 up to line 7, and Algorithm 4."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Estimator, Floats, diagonals, estimated
from waum.errors import WaumError
from waum.features import scaler, task_features, well_scaled
from waum.scoring import margins
from waum.scoring.scores import Scores, score
from waum.train import Job, Recipe, train_many, train_one
from waum.train.one import Model, as_device
from waum.votes import Votes

Indices = NDArray[np.intp]


def identify(x: Any, votes: Votes, stacked: bool = False, seed: int = 0, **options: Any) -> Scores:
    """Score each task by its WAUM; the lowest are the most ambiguous.

    `x[i]` belongs to `votes.task_ids[i]`. Each worker gets a network of their own, started afresh
    (Algorithm 1), or with `stacked` one network learns all the votes (Algorithm 5). Options:

    - `model`: any torch module, or a function that builds one; by default the paper's network.
    - `epochs`, `batch_size`, `lr`, `momentum`, `weight_decay`, `hidden`: see `Recipe`, or pass
      a whole `recipe`. `device`: where to train.
    - `estimator`: any function from votes to confusions; by default `dawid_skene`.
    - `margin`: "second" (the paper's), "other" (Pleiss's), or k for the top-k margin.
    - `record`: "epoch" reads the softmax after each epoch (Algorithm 4); "batch" reads it as the
      training batches go by, which saves a forward pass.
    - `share_forward`: when stacked, a task's votes share one forward pass. The loss over an epoch
      is that of Algorithm 5, in fewer steps. False gives each vote its own row, as printed.
    - `standardise`: centre and scale the features first. By default this is done when the paper's
      network is used on features far from the size that its learning rate was chosen for.
    - `keep_margins`: keep every epoch's margins in `Scores.margins`.
    - `progress`: a function that is called with the share of the training that is done.
    """
    return identify_many(x, votes, [seed], stacked=stacked, **options)[0]


def identify_many(
    x: Any,
    votes: Votes,
    seeds: Sequence[int],
    *,
    stacked: bool = False,
    model: Model | None = None,
    recipe: Recipe | None = None,
    device: str = "cpu",
    estimator: Estimator = dawid_skene,
    margin: margins.Margin = "second",
    record: Literal["epoch", "batch"] = "epoch",
    share_forward: bool = True,
    standardise: bool | None = None,
    keep_margins: bool = False,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> list[Scores]:
    """`identify` once for each seed, with all the networks trained together."""
    recipe = (recipe or Recipe()).changed(**settings)
    x = given = task_features(x, votes)
    margins.rival_rank(margin, votes.n_classes)
    if record not in ("epoch", "batch"):
        raise WaumError(f"record must be 'epoch' or 'batch', not {record!r}")
    if standardise or (standardise is None and model is None and not well_scaled(x)):
        x = scaler(x)(x)
    if progress is not None and not callable(progress):
        raise WaumError(f"progress must be a function, such as print, not {progress!r}")
    estimate = estimated(votes, estimator)
    diagonals(votes, estimate)  # a bad estimate is refused before the training, not after it

    # Every worker starts from the same seed, so no AUM depends on a worker's name or rank.
    sets, example = _training_sets(votes, stacked, share_forward)
    jobs = [Job(rows, targets, seed) for seed in seeds for rows, targets in sets]
    ends = np.cumsum([len(job.rows) for job in jobs])
    # From here on a vote stands once per seed, and `row` is its example among those of all jobs.
    row = (example + ends[len(sets) - 1] * np.arange(len(seeds))[:, None]).ravel()
    label = np.tile(votes.label, len(seeds))
    aum, last = np.zeros(len(row)), np.empty((ends[-1], votes.n_classes))
    history = np.empty((recipe.epochs if keep_margins else 0, len(row)), dtype=np.float32)

    def watcher(start: int, stop: int) -> Callable[[int, Tensor], None]:
        """Algorithm 4, for the votes whose examples are numbered from `start` to `stop`."""
        mine = np.flatnonzero((start <= row) & (row < stop))
        at = (
            torch.tensor(row[mine] - start, device=device),
            torch.tensor(label[mine], device=device),
        )

        def watch(epoch: int, softmax: Tensor) -> None:
            now = margins.margin(softmax, *at, margin).cpu().numpy()
            aum[mine] += now.astype(float) / recipe.epochs
            if keep_margins:
                history[epoch, mine] = now
            if epoch + 1 == recipe.epochs:
                last[start:stop] = softmax.cpu().numpy()
            if progress:
                progress((start + (stop - start) * (epoch + 1) / recipe.epochs) / ends[-1])

        return watch

    how: dict[str, Any] = {"in_batch": record == "batch", "device": str(as_device(device))}
    if model is None:
        train_many(x, jobs, recipe, watch=watcher(0, ends[-1]), **how)
    else:
        for job, end in zip(jobs, ends, strict=True):
            train_one(x, job, recipe, model=model, watch=watcher(end - len(job.rows), end), **how)

    results = []
    for own in np.split(np.arange(len(row)), len(seeds)):
        if stacked:
            softmax = np.full((votes.n_tasks, votes.n_classes), 1 / votes.n_classes)
            voted, first_vote = np.unique(votes.task, return_index=True)
            softmax[voted] = last[row[own][first_vote]]
        else:
            softmax = last[row[own]]
        kept = history[:, own] if keep_margins else None
        scores = score(votes, aum[own], softmax, stacked, estimator, estimate, kept)
        results.append(replace(scores, x=given))
    return results


def stacked_targets(votes: Votes) -> tuple[Indices, Floats]:
    """The voted tasks, and targets under which one pass over a task stands for all its votes.

    Cross-entropy is linear in the target, so the vote counts give the sum of the votes' losses.
    Dividing by the mean number of votes keeps the gradient the size of one example's.
    """
    voted = np.flatnonzero(votes.votes_per_task)
    return voted, votes.counts()[voted] * (len(voted) / votes.n_votes)


def _training_sets(
    votes: Votes, stacked: bool, share_forward: bool
) -> tuple[list[tuple[Indices, Floats]], Indices]:
    """The (tasks, targets) of each network, and each vote's place among all their examples."""
    if stacked and share_forward:
        voted, targets = stacked_targets(votes)
        return [(voted, targets)], np.searchsorted(voted, votes.task)
    network = np.zeros_like(votes.worker) if stacked else votes.worker
    order = np.argsort(network, kind="stable")
    one_hot = np.eye(votes.n_classes, dtype=np.float32)
    groups = np.split(order, np.flatnonzero(np.diff(network[order])) + 1)
    return [(votes.task[g], one_hot[votes.label[g]]) for g in groups], np.argsort(order)
