"""Many small networks as one batched computation: workers × repetitions × methods."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.errors import WaumError
from waum.features import as_features
from waum.train.devices import as_device
from waum.train.groups import memory_groups, stack_groups
from waum.train.one import Watcher
from waum.train.recipe import Job, Recipe, diverged
from waum.train.stack import Stack, forward
from waum.votes import Indices


@dataclass(frozen=True, eq=False, repr=False)
class Networks:
    """Trained networks, in the order of their jobs: (weights, biases) of each layer, stacked."""

    layers: list[tuple[Tensor, Tensor]]

    def __len__(self) -> int:
        return len(self.layers[0][0])

    def __getitem__(self, jobs: slice | list[int]) -> "Networks":
        return Networks([(weights[jobs], biases[jobs]) for weights, biases in self.layers])

    def predict(self, x: Any) -> NDArray[np.float64]:
        """Networks × tasks × classes: each network's softmax on `x`."""
        inputs = torch.from_numpy(as_features(x)).flatten(1).to(self.layers[0][0])
        if inputs.shape[1] != (expected := self.layers[0][0].shape[2]):
            raise WaumError(f"the networks take {expected} features, not {inputs.shape[1]}")
        parts = [forward(self.layers, p.T.expand(len(self), -1, -1))[1] for p in inputs.split(256)]
        return torch.cat(parts, dim=2).mT.cpu().numpy().astype(float)


def train_many(
    x: Any,
    jobs: Sequence[Job],
    recipe: Recipe | None = None,
    *,
    watch: Watcher | None = None,
    in_batch: bool = False,
    device: str = "cpu",
) -> Networks:
    """Train the paper's network once per job. Each ends where `train_one` would take it alone.

    The networks are trained in groups that fit in memory. `watch` and `in_batch` are as in
    `train_one`, with the jobs' examples end to end, so a `watch` needs them all in one group.
    """
    recipe = recipe or Recipe()
    features = torch.from_numpy(as_features(x)).flatten(1).to(as_device(device))
    features = features.to(getattr(torch, recipe.dtype))
    if len({job.targets.shape[1] for job in jobs}) != 1:
        raise WaumError("train_many needs one or more jobs, all with the same number of classes")
    for job in jobs:
        job.check_rows(len(features))
    groups = memory_groups(jobs, features.shape[1], recipe)
    widths = [features.shape[1], *recipe.hidden, jobs[0].targets.shape[1]]
    layers = [
        (features.new_empty(len(jobs), n_out, n_in), features.new_empty(len(jobs), n_out, 1))
        for n_in, n_out in pairwise(widths)
    ]
    for group in [np.arange(len(jobs))] if watch else groups:
        for members, stack in _train_group(
            features, [jobs[n] for n in group], recipe, watch, in_batch
        ):
            for (weights, biases), trained in zip(layers, stack.trained_layers(), strict=True):
                weights[group[members]], biases[group[members]] = trained
    return Networks(layers)


def _train_group(
    features: Tensor, jobs: list[Job], recipe: Recipe, watch: Watcher | None, in_batch: bool
) -> list[tuple[Indices, Stack]]:
    """Train these jobs epoch by epoch. Each stack is returned with the positions of its jobs."""
    groups = stack_groups(jobs, recipe.batch_size)

    @torch.inference_mode()
    def run_epoch(epoch: int, stack: Stack) -> Tensor:
        softmax = stack.train_epoch(epoch, record=bool(watch) and in_batch)
        if watch and not in_batch:
            softmax = stack.softmax()
        # Weights that have diverged stay so, and need not be looked at after every epoch.
        due = epoch % 10 == 0 or epoch + 1 == recipe.epochs
        if (due and not stack.finite()) or (softmax is not None and softmax.sum().isnan()):
            raise diverged(epoch, recipe)
        return torch.empty(0) if softmax is None else softmax.flatten(end_dim=1)

    with _one_core_each() as each:
        stacks = list(each(lambda g: Stack(features, [jobs[n] for n in g], recipe), groups))
        order = np.concatenate(groups)
        job_of_example = np.repeat(order, [len(jobs[n].rows) for n in order])
        unpadded = np.flatnonzero(np.concatenate([stack.unpadded.ravel() for stack in stacks]))
        in_job_order = torch.from_numpy(unpadded[job_of_example.argsort(kind="stable")])
        in_job_order = in_job_order.to(features.device)
        for epoch in range(recipe.epochs):
            softmaxes = list(each(partial(run_epoch, epoch), stacks))
            if watch:
                watch(epoch, torch.cat(softmaxes).index_select(0, in_job_order))
    return list(zip(groups, stacks, strict=True))


@contextmanager
def _one_core_each() -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` over torch's cores. Whole stacks side by side beat sharing each tiny product."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool.map if cores > 1 else map
    finally:
        torch.set_num_threads(cores)
