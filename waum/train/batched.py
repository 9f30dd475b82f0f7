"""Many small networks as one batched computation: workers × repetitions × methods.

Networks of like size form a stack. Member m's layer is `weights[m] @ h + biases[m]` with the
examples as columns, so one `baddbmm` serves every member. Gradients are written out: at this size
autograd costs more than the algebra. The steps are those of `plain.sgd_epochs`.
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
from waum.train.devices import as_device, with_all_operations
from waum.train.plain import Watcher
from waum.train.recipe import Job, Recipe, diverged
from waum.votes import Indices

GROUP_BYTES = 300e6  # of the networks that are in training at one time
MAX_NETWORK_BYTES = 1e9  # of one network's weights, with their velocity and working copies
MAX_BASIS = 2**23  # numbers in the basis of one network's examples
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
        inputs = torch.from_numpy(as_features(x)).flatten(1).to(self.layers[0][0])
        if inputs.shape[1] != (expected := self.layers[0][0].shape[2]):
            raise WaumError(f"the networks take {expected} features, not {inputs.shape[1]}")
        parts = [_forward(self.layers, p.T.expand(len(self), -1, -1))[1] for p in inputs.split(256)]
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
        for members, stack in train_group(
            features, [jobs[n] for n in group], recipe, watch, in_batch
        ):
            for (weights, biases), trained in zip(layers, stack.trained_layers(), strict=True):
                weights[group[members]], biases[group[members]] = trained
    return Networks(layers)


def _forward(layers: list[tuple[Tensor, Tensor]], inputs: Tensor) -> tuple[list[Tensor], Tensor]:
    """What enters each layer, and the softmax, all as members × units × examples."""
    entering = [inputs]
    for weights, biases in layers[:-1]:
        entering.append(torch.baddbmm(biases, weights, entering[-1]).relu_())
    weights, biases = layers[-1]
    return entering, torch.baddbmm(biases, weights, entering[-1]).softmax(dim=1)


class _Stack:
    """The networks of `jobs`, which come largest first.

    Shorter jobs are padded with examples whose target is zero, hence whose gradient is zero, and
    sit out the steps that hold none of their own.
    """

    def __init__(self, x: Tensor, jobs: list[Job], recipe: Recipe) -> None:
        self.jobs, self.recipe, self.x = jobs, recipe, x
        self.sizes = np.array([len(job.rows) for job in jobs])
        self.unpadded = np.arange(self.sizes[0]) < self.sizes[:, None]
        self.rows = self._padded([job.rows for job in jobs])
        self.targets = self._padded([job.targets for job in jobs]).to(x.dtype)
        self.members = torch.arange(len(jobs), device=x.device)[:, None]
        self.shuffles = [job.shuffles() for job in jobs]
        self.noises = [job.noises((x.shape[1],)) for job in jobs]
        self.augmented = any(job.augment for job in jobs)

        # The loss is a mean over the batch, and each member's last batch has its own length.
        batch_start = np.arange(self.sizes[0]) // recipe.batch_size * recipe.batch_size
        length = np.clip(self.sizes[:, None] - batch_start, 1, recipe.batch_size)
        self.share = torch.tensor(1 / length[..., None], dtype=x.dtype, device=x.device)

        widths = [x.shape[1], *recipe.hidden, self.targets.shape[2]]
        drawn = zip(*(job.first_weights(widths) for job in jobs), strict=True)
        stacked = [torch.tensor(np.stack(layer)).to(x) for layer in drawn]
        self.layers = [(w[..., :-1].contiguous(), w[..., -1:].contiguous()) for w in stacked]
        self.basis: Tensor | None = None
        few_examples = 2 * self.sizes[0] < x.shape[1] and self.sizes[0] * x.shape[1] <= MAX_BASIS
        if few_examples and not self.augmented:
            self._enter_span()
        self.velocity = [(torch.zeros_like(w), torch.zeros_like(b)) for w, b in self.layers]

    def train_epoch(self, epoch: int, record: bool) -> Tensor | None:
        """One pass over each member's examples. With `record`, their softmax as they went by."""
        order = np.tile(np.arange(self.sizes[0]), (len(self.jobs), 1))
        for m, shuffles in enumerate(self.shuffles):
            order[m, : self.sizes[m]] = next(shuffles)
        shuffled = self.members, torch.from_numpy(order).to(self.x.device)
        rows, targets = self.rows[shuffled], (self.targets[shuffled] * self.share).mT
        noise = self._padded([next(noises) for noises in self.noises]) if self.augmented else None
        seen = torch.zeros_like(self.targets) if record else None
        for start in range(0, self.sizes[0], self.recipe.batch_size):
            active = slice(int((self.sizes > start).sum()))
            batch = slice(start, start + self.recipe.batch_size)
            inputs = self._inputs(rows[active, batch])
            if noise is not None:
                inputs += noise[active, batch].mT
            softmax = self._step(active, inputs, targets[active, :, batch], epoch)
            if seen is not None:
                seen[self.members[active], shuffled[1][active, batch]] = softmax.mT
        return seen

    def _step(self, active: slice, inputs: Tensor, targets: Tensor, epoch: int) -> Tensor:
        """Back-propagate the cross-entropy and take the step of torch.optim.SGD."""
        layers, velocity = self.layers, self.velocity
        if active.stop < len(self.jobs):
            layers, velocity = ([(w[active], b[active]) for w, b in p] for p in (layers, velocity))
        entering, softmax = _forward(layers, inputs)
        gradient = softmax * targets.sum(dim=1, keepdim=True) - targets
        for depth in reversed(range(len(layers))):
            v_weights, v_biases = velocity[depth]
            v_weights.baddbmm_(gradient, entering[depth].mT, beta=self.recipe.momentum)
            v_biases.mul_(self.recipe.momentum).add_(gradient.sum(dim=2, keepdim=True))
            if depth:  # a ReLU's output is not negative, so its sign is the ReLU's derivative
                gradient = torch.bmm(layers[depth][0].mT, gradient).mul_(entering[depth].sign_())
        values, speeds = ([t for pair in p for t in pair] for p in (layers, velocity))
        torch._foreach_add_(speeds, values, alpha=self.recipe.weight_decay)
        torch._foreach_add_(values, speeds, alpha=-self.recipe.learning_rate(epoch))
        return softmax

    def softmax(self) -> Tensor:
        """Members × examples × classes: each member's softmax on its own examples."""
        parts = self.rows.split(max(64, 2**18 // (len(self.jobs) * self.x.shape[1])), dim=1)
        return torch.cat([_forward(self.layers, self._inputs(p))[1].mT for p in parts], dim=1)

    def finite(self) -> bool:
        return bool(sum(w.square().sum() + b.square().sum() for w, b in self.layers) < np.inf)

    def _enter_span(self) -> None:
        """Train the first layer in the span of each member's few examples: fewer inputs, same net.

        No gradient leaves that span; outside it the weights only decay. One more input, always
        zero and with a weight that starts at 1, measures that decay.
        """
        examples = self._inputs(self.rows).to(with_all_operations(self.x.device))
        self.basis, coordinates = (part.to(self.x.device) for part in torch.linalg.qr(examples))
        weights, biases = self.layers[0]
        inside = weights @ self.basis
        self.outside = weights - inside @ self.basis.mT
        self.layers[0] = torch.nn.functional.pad(inside, (0, 1), value=1.0), biases
        self.x = torch.nn.functional.pad(coordinates.mT, (0, 1)).flatten(end_dim=1)
        self.rows = torch.arange(len(self.x), device=self.x.device).view_as(self.rows)

    def trained_layers(self) -> list[tuple[Tensor, Tensor]]:
        if self.basis is None:
            return self.layers
        weights, biases = self.layers[0]
        weights = weights[..., :-1] @ self.basis.mT + weights[..., -1:] * self.outside
        return [(weights, biases), *self.layers[1:]]

    def _inputs(self, rows: Tensor) -> Tensor:
        return self.x.index_select(0, rows.flatten()).view(*rows.shape, -1).mT

    def _padded(self, arrays: list[np.ndarray]) -> Tensor:
        padded = np.zeros(self.unpadded.shape + arrays[0].shape[1:], arrays[0].dtype)
        padded[self.unpadded] = np.concatenate(arrays)
        return torch.from_numpy(padded).to(self.x.device)


def train_group(
    features: Tensor, jobs: list[Job], recipe: Recipe, watch: Watcher | None, in_batch: bool
) -> list[tuple[Indices, _Stack]]:
    """Train these jobs epoch by epoch. Each stack is returned with the positions of its jobs."""
    groups = _stack_groups(jobs, recipe.batch_size)

    @torch.inference_mode()
    def run_epoch(epoch: int, stack: _Stack) -> Tensor:
        softmax = stack.train_epoch(epoch, record=bool(watch) and in_batch)
        if watch and not in_batch:
            softmax = stack.softmax()
        # Weights that have diverged stay so, and need not be looked at after every epoch.
        due = epoch % 10 == 0 or epoch + 1 == recipe.epochs
        if (due and not stack.finite()) or (softmax is not None and softmax.sum().isnan()):
            raise diverged(epoch, recipe)
        return torch.empty(0) if softmax is None else softmax.flatten(end_dim=1)

    with _one_core_each() as each:
        stacks = list(each(lambda g: _Stack(features, [jobs[n] for n in g], recipe), groups))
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


def memory_groups(jobs: Sequence[Job], n_features: int, recipe: Recipe) -> list[Indices]:
    """The positions of the jobs, in groups to train one after the other.

    A group fits in memory, and its jobs have the same number of classes.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    augmented = any(job.augment for job in jobs)
    classes = np.array([job.targets.shape[1] for job in jobs])
    largest_first = np.argsort(-sizes, kind="stable")
    groups = []
    for n_classes in np.unique(classes).tolist():
        widths = [n_features, *recipe.hidden, n_classes]
        left = largest_first[classes[largest_first] == n_classes]
        while len(left):
            largest = _bytes_to_train(sizes[left[0]], widths, recipe, augmented)
            group, left = np.split(left, [max(1, int(GROUP_BYTES // largest))])
            groups.append(np.sort(group))
    return groups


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
    """An upper bound for one network with at most `n_examples`."""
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
    """A `map` over torch's cores. Whole stacks side by side beat sharing each tiny product."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool.map if cores > 1 else map
    finally:
        torch.set_num_threads(cores)
