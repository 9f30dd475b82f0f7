"""Many small networks as one batched computation: workers × repetitions × methods."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.errors import WaumError
from waum.features import as_features
from waum.train.one import Watcher, as_device
from waum.train.recipe import Job, Recipe, diverged
from waum.train.stack import Stack, forward

MAX_STACK_ROWS = 4096  # examples per step of one stack: its activations then stay in the cache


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
        inputs = torch.from_numpy(as_features(x)).flatten(1).to(self.layers[0][0].device)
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

    `watch` and `in_batch` are as in `train_one`, with the jobs' examples end to end.
    """
    recipe = recipe or Recipe()
    features = torch.from_numpy(as_features(x)).flatten(1).to(as_device(device))
    if len({job.targets.shape[1] for job in jobs}) != 1:
        raise WaumError("train_many needs one or more jobs, all with the same number of classes")
    for job in jobs:
        job.check_rows(len(features))
    groups = _groups(jobs, recipe.batch_size)
    order = np.concatenate(groups)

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
        job_of_example = np.repeat(order, [len(jobs[n].rows) for n in order])
        unpadded = np.flatnonzero(np.concatenate([stack.real.ravel() for stack in stacks]))
        in_job_order = torch.tensor(unpadded[job_of_example.argsort(kind="stable")], device=device)
        for epoch in range(recipe.epochs):
            softmaxes = list(each(partial(run_epoch, epoch), stacks))
            if watch:
                watch(epoch, torch.cat(softmaxes).index_select(0, in_job_order))

    layers = zip(*(stack.trained_layers() for stack in stacks), strict=True)
    joined = [(torch.cat([w for w, _ in ps]), torch.cat([b for _, b in ps])) for ps in layers]
    return Networks(joined)[np.argsort(order).tolist()]


def _groups(jobs: Sequence[Job], batch_size: int) -> list[NDArray[np.intp]]:
    """The jobs of each stack, largest first and of like size, so that little is padding.

    The grouping ignores the number of cores, and so do the results.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = sizes[left[0]]
        alike, left = np.split(left, [int((3 * sizes[left] + 16 >= largest).sum())])
        rows = len(alike) * min(largest, batch_size)
        n_stacks = 1 if rows < MAX_STACK_ROWS // 4 else 2 * -(-rows // (2 * MAX_STACK_ROWS))
        groups += np.array_split(alike, min(n_stacks, len(alike)))
    return groups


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
