"""Many small networks as one batched computation: workers × repetitions × methods.

Networks of like size form a stack, and the stacks that fit in memory together form a group.
"""

import math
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
from waum.progress import progress_steps
from waum.train.devices import as_device
from waum.train.plain import Watcher
from waum.train.recipe import Job, Recipe, diverged
from waum.train.stack import MAX_BASIS, Layers, Stack, predict
from waum.votes import Indices

GROUP_BYTES = 300e6  # of the networks that are in training at one time
MAX_NETWORK_BYTES = 1e9  # of one network's weights, with their velocity and working copies
MAX_STACK_ROWS = 4096  # examples per step of one stack: its activations then stay in the cache
SPARE = -1  # the position of an example that only pads a stack

Observer = Callable[[int, Tensor, Tensor], object]
"""Called with an epoch's number, the positions of some examples, and their softmax on the CPU.

A group's examples stand end to end. Those at `SPARE` mean nothing, so a table that is filled by
position needs one more row. The stacks of a group may call it side by side, for other examples."""


@dataclass(frozen=True, eq=False, repr=False)
class Networks:
    """Trained networks, in the order of their jobs: (weights, biases) of each layer, stacked."""

    layers: Layers

    def __len__(self) -> int:
        return len(self.layers[0][0])

    def __getitem__(self, jobs: slice | list[int]) -> "Networks":
        return Networks([(weights[jobs], biases[jobs]) for weights, biases in self.layers])

    def predict(self, x: Any) -> NDArray[np.float64]:
        """Networks × tasks × classes: each network's softmax on `x`."""
        inputs = torch.from_numpy(as_features(x)).flatten(1).to(self.layers[0][0])
        if inputs.shape[1] != (expected := self.layers[0][0].shape[2]):
            raise WaumError(f"the networks take {expected} features, not {inputs.shape[1]}")
        parts = [predict(self.layers, p.T.expand(len(self), -1, -1)) for p in inputs.split(256)]
        return torch.cat(parts, dim=1).cpu().numpy().astype(float)


def train_many(
    x: Any,
    jobs: Sequence[Job],
    recipe: Recipe | None = None,
    *,
    watch: Watcher | None = None,
    in_batch: bool = False,
    device: str = "cpu",
    progress: Callable[[float], object] | None = None,
) -> Networks:
    """Train the paper's network once per job. Each gets the weights that `train_one` would.

    The networks are trained in groups that fit in memory. `watch` and `in_batch` are as in
    `train_one`, with the jobs' examples end to end, so a `watch` needs them all in one group.
    `progress` is called with the share of the training that is done, in place of a bar.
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
    total = recipe.epochs * sum(len(job.rows) for job in jobs)
    with progress_steps("Training", total, progress) as advance:
        for group in [np.arange(len(jobs))] if watch else groups:
            own_jobs = [jobs[n] for n in group]
            stacks = _train_watched(features, own_jobs, recipe, watch, in_batch, advance)
            for members, stack in stacks:
                for (weights, biases), trained in zip(layers, stack.trained_layers(), strict=True):
                    weights[group[members]], biases[group[members]] = trained
    return Networks(layers)


def train_group(
    features: Tensor,
    jobs: list[Job],
    recipe: Recipe,
    observe: Observer | None,
    in_batch: bool,
    after_epoch: Callable[[int], object],
) -> list[tuple[Indices, Stack]]:
    """Train these jobs epoch by epoch. Each stack is returned with the positions of its jobs.

    `observe` sees every example once an epoch: after it or, with `in_batch`, in its training batch.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    starts = np.cumsum(sizes) - sizes

    def build(members: Indices) -> tuple[Stack, Tensor]:
        stack = Stack(features, [jobs[n] for n in members], recipe)
        examples = starts[members, None] + np.arange(stack.filled.shape[1])
        return stack, torch.from_numpy(np.where(stack.filled, examples, SPARE))

    @torch.inference_mode()
    def run_epoch(epoch: int, built: tuple[Stack, Tensor]) -> None:
        stack, example_of_slot = built

        def report(slots: Tensor, softmax: Tensor) -> None:
            if math.isnan(softmax[..., 0].sum()):  # one NaN in the logits spoils every class
                raise diverged(epoch, recipe)
            if observe:
                observe(epoch, example_of_slot.take(slots.cpu()), softmax.cpu())

        stack.train_epoch(epoch, report if observe and in_batch else None)
        if observe and not in_batch:
            stack.predict_own(report)
        # Weights that have diverged stay so, and need not be looked at after every epoch.
        due = epoch % 10 == 0 or epoch + 1 == recipe.epochs
        if due and not stack.finite():
            raise diverged(epoch, recipe)

    groups = _stack_groups(jobs, recipe.batch_size)
    with _one_core_each() as each:
        built = list(each(build, groups))
        for epoch in range(recipe.epochs):
            list(each(partial(run_epoch, epoch), built))
            after_epoch(epoch)
    return [(members, stack) for members, (stack, _) in zip(groups, built, strict=True)]


def _train_watched(
    features: Tensor,
    jobs: list[Job],
    recipe: Recipe,
    watch: Watcher | None,
    in_batch: bool,
    advance: Callable[[int], object],
) -> list[tuple[Indices, Stack]]:
    """`train_group`, for a watcher that takes all of an epoch's softmax at once."""
    n_examples, n_classes = sum(len(job.rows) for job in jobs), jobs[0].targets.shape[1]
    seen = torch.empty(n_examples + 1 if watch else 0, n_classes, dtype=features.dtype)

    def collect(epoch: int, examples: Tensor, softmax: Tensor) -> None:
        seen[examples] = softmax

    def after_epoch(epoch: int) -> None:
        if watch:
            watch(epoch, seen[:SPARE].to(features.device, copy=True))
        advance(n_examples)

    return train_group(features, jobs, recipe, collect if watch else None, in_batch, after_epoch)


def memory_groups(jobs: Sequence[Job], n_features: int, recipe: Recipe) -> list[Indices]:
    """The positions of the jobs, in groups to train one after the other.

    A group fits in memory, and its jobs differ at most twofold in their number of classes.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    augmented = any(job.augment for job in jobs)
    classes = np.array([job.targets.shape[1] for job in jobs])
    largest_first = np.argsort(-sizes, kind="stable")
    groups = []
    octaves = np.ceil(np.log2(classes))
    for octave in np.unique(octaves):
        left = largest_first[octaves[largest_first] == octave]
        n_classes = int(classes[left].max())
        while len(left):
            size = group_size(sizes[left[0]], n_features, n_classes, recipe, augmented)
            group, left = np.split(left, [size])
            groups.append(np.sort(group))
    return groups


def group_size(
    n_examples: int, n_features: int, n_classes: int, recipe: Recipe, augmented: bool = False
) -> int:
    """How many networks with at most `n_examples` can be in training at one time."""
    widths = [n_features, *recipe.hidden, n_classes]
    return max(1, int(GROUP_BYTES // _bytes_to_train(n_examples, widths, recipe, augmented)))


def _stack_groups(jobs: Sequence[Job], batch_size: int) -> list[Indices]:
    """The jobs of each stack, largest first and of like size, so that little is padding.

    The grouping ignores the number of cores, and so do the results.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = sizes[left[0]]
        alike, left = np.split(left, [int((3 * sizes[left] + 16 >= largest).sum())])
        rows = len(alike) * min(largest, batch_size)
        # An even number of stacks keeps two cores equally busy.
        n_stacks = 1 if rows < MAX_STACK_ROWS // 4 else 2 * math.ceil(rows / (2 * MAX_STACK_ROWS))
        groups += np.array_split(alike, min(n_stacks, len(alike)))
    return groups


def _bytes_to_train(n_examples: int, widths: list[int], recipe: Recipe, augmented: bool) -> int:
    """An upper bound on the memory that one network with at most `n_examples` takes."""
    n_features, n_classes, size = widths[0], widths[-1], np.dtype(recipe.dtype).itemsize
    weights = 6 * sum((n_in + 1) * n_out for n_in, n_out in pairwise(widths))
    if size * weights > MAX_NETWORK_BYTES:
        raise WaumError(
            f"a network on {n_features:,} features would take {size * weights / 1e9:.1f} GB to "
            "train; reduce the features first, as scikit-learn's TruncatedSVD does"
        )
    batch = 2 * min(n_examples, max(recipe.batch_size, 64)) * sum(widths)
    targets_and_softmaxes = n_examples * (8 * n_classes + 16)
    noise = 3 * n_examples * n_features if augmented else 0
    basis = 3 * min(n_examples, n_features // 2, MAX_BASIS // n_features) * n_features
    return size * int(weights + batch + targets_and_softmaxes + max(noise, basis))


@contextmanager
def _one_core_each() -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that gives each stack one core, which is faster than splitting tiny products."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool.map if cores > 1 else map
    finally:
        torch.set_num_threads(cores)
