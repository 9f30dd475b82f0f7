"""A stack: several networks of the same shape that take their SGD steps together.

Member m's layer is `weights[m] @ h + biases[m]` with the examples as columns, so one `baddbmm`
serves every member. Gradients are written out: at this size autograd costs more than the algebra.
The steps are those of `plain.sgd_epochs`.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from waum.train.devices import with_all_operations
from waum.train.recipe import Job, Recipe

MAX_BASIS = 2**23  # numbers in the basis of one network's examples
BLOCK = 2**17  # numbers in a layer's output when nothing is learnt: they then stay in the cache
MANY_CLASSES = 128  # from here on, a softmax is faster with each example's logits in a row
SILENT = -1e4  # a logit whose softmax is exactly zero

Layers = list[tuple[Tensor, Tensor]]  # the weights and the biases of each layer
Report = Callable[[Tensor, Tensor], object]
"""Called with some of a stack's slots, members × examples, and the softmax in each of them."""


def forward(layers: Layers, inputs: Tensor) -> tuple[list[Tensor], Tensor]:
    """What enters each layer, and the softmax, all as members × units × examples."""
    entering = _entering(layers, inputs)
    weights, biases = layers[-1]
    return entering, torch.baddbmm(biases, weights, entering[-1]).softmax(dim=1)


def predict(layers: Layers, inputs: Tensor) -> Tensor:
    """Members × examples × classes: the softmax alone."""
    weights, biases = layers[-1]
    if weights.shape[1] < MANY_CLASSES:
        return forward(layers, inputs)[1].mT
    hidden = _entering(layers, inputs)[-1]
    return torch.baddbmm(biases.mT, hidden.mT, weights.mT).softmax(dim=2)


def _entering(layers: Layers, inputs: Tensor) -> list[Tensor]:
    entering = [inputs]
    for weights, biases in layers[:-1]:
        entering.append(torch.baddbmm(biases, weights, entering[-1]).relu_())
    return entering


class _Members(NamedTuple):
    """The parameters of a stack's first members, as views."""

    layers: Layers
    velocity: Layers


class _Batch(NamedTuple):
    """What is the same at one step of every epoch."""

    place: tuple[slice, slice]  # in a table of members × shuffled examples
    members: _Members  # those that have examples left
    share: Tensor  # of one example in each member's mean loss


class Stack:
    """The networks of `jobs`, which come largest first.

    Every member has as many slots for examples as the first, and the slots are numbered member by
    member. A spare slot has a target of zero, and hence a gradient of zero. A member sits out the
    steps that hold none of its own examples. Likewise, a member with fewer classes than another has
    spare outputs, whose softmax is held at zero.
    """

    def __init__(self, x: Tensor, jobs: list[Job], recipe: Recipe) -> None:
        self.jobs, self.recipe, self.x = jobs, recipe, x
        self.sizes = np.array([len(job.rows) for job in jobs])
        self.filled = np.arange(self.sizes[0]) < self.sizes[:, None]
        self.slots = torch.arange(self.filled.size, device=x.device).view(self.filled.shape)
        self.rows = self._padded([job.rows for job in jobs])
        self.targets, self.spare_outputs = self._targets_and_spare_outputs()
        self.noises = [job.noises((x.shape[1],)) for job in jobs]
        self.augmented = any(job.augment for job in jobs)
        self.shuffles, self.shuffle_of_member = _shared_shuffles(jobs)

        self.widths = [x.shape[1], *recipe.hidden, self.targets.shape[1]]
        self.layers = self._first_layers()
        self.basis: Tensor | None = None
        few_examples = 2 * self.sizes[0] < x.shape[1] and self.sizes[0] * x.shape[1] <= MAX_BASIS
        if few_examples and not self.augmented:
            self._enter_span()
        self.batches = self._batches()
        self._silence_spare_outputs()

    def train_epoch(self, epoch: int, report: Report | None) -> None:
        """One pass over each member's examples. `report` sees the softmax of each batch."""
        shuffled = self._shuffled_slots()
        rows = self.rows.take(shuffled)
        noise = self._padded([next(noises) for noises in self.noises]) if self.augmented else None
        rate = self.recipe.learning_rate(epoch)
        for batch in self.batches:
            slots = shuffled[batch.place]
            inputs = _columns(self.x, rows[batch.place])
            if noise is not None:
                inputs += noise[batch.place].mT
            targets = _columns(self.targets, slots).mul_(batch.share)
            softmax = self._step(batch.members, inputs, targets, rate)
            self._silence_spare_outputs()
            if report:
                report(slots, softmax.mT)

    def _step(self, members: _Members, inputs: Tensor, targets: Tensor, rate: float) -> Tensor:
        """Back-propagate the cross-entropy and take the step of torch.optim.SGD."""
        layers, velocity = members
        entering, softmax = forward(layers, inputs)
        gradient = (softmax * targets.sum(dim=1, keepdim=True)).sub_(targets)
        for depth in reversed(range(len(layers))):
            v_weights, v_biases = velocity[depth]
            v_weights.baddbmm_(gradient, entering[depth].mT, beta=self.recipe.momentum)
            v_biases.mul_(self.recipe.momentum).add_(gradient.sum(dim=2, keepdim=True))
            if depth:  # a ReLU's output is not negative, so its sign is the ReLU's derivative
                gradient = torch.bmm(layers[depth][0].mT, gradient).mul_(entering[depth].sign_())
        values = [tensor for layer in layers for tensor in layer]
        speeds = [tensor for layer in velocity for tensor in layer]
        torch._foreach_add_(speeds, values, alpha=self.recipe.weight_decay)
        torch._foreach_add_(values, speeds, alpha=-rate)
        return softmax

    def predict_own(self, report: Report) -> None:
        """Give `report` each member's softmax on its own examples, a block at a time."""
        widest = len(self.jobs) * max(self.x.shape[1], *self.widths[1:])
        size = 64 * max(1, BLOCK // (64 * widest))  # whole multiples suit vector instructions
        for slots, rows in zip(self.slots.split(size, 1), self.rows.split(size, 1), strict=True):
            report(slots, predict(self.layers, _columns(self.x, rows)))

    def finite(self) -> bool:
        return bool(sum(w.square().sum() + b.square().sum() for w, b in self.layers) < np.inf)

    def trained_layers(self) -> Layers:
        if self.basis is None:
            return self.layers
        weights, biases = self.layers[0]
        weights = weights[..., :-1] @ self.basis.mT + weights[..., -1:] * self.outside
        return [(weights, biases), *self.layers[1:]]

    def _targets_and_spare_outputs(self) -> tuple[Tensor, Tensor | None]:
        """The target in each slot, and a mask of each member's spare outputs, if any has some."""
        n_classes = np.array([job.targets.shape[1] for job in self.jobs])
        widened = [_widened(job.targets, n_classes.max(), axis=1) for job in self.jobs]
        targets = self._padded(widened).to(self.x.dtype).flatten(end_dim=1)
        spare = torch.from_numpy(np.arange(n_classes.max()) >= n_classes[:, None])
        return targets, spare[..., None].to(self.x.device) if spare.any() else None

    def _first_layers(self) -> Layers:
        """The members' first weights, stacked. A job draws its biases as a layer's last column."""
        by_layer = zip(*map(self._first_weights, self.jobs), strict=True)
        stacked = [torch.tensor(np.stack(layer)).to(self.x) for layer in by_layer]
        return [(w[..., :-1].contiguous(), w[..., -1:].contiguous()) for w in stacked]

    def _first_weights(self, job: Job) -> list[np.ndarray]:
        *hidden, last = job.first_weights([*self.widths[:-1], job.targets.shape[1]])
        return [*hidden, _widened(last, self.widths[-1], axis=0)]

    def _silence_spare_outputs(self) -> None:
        """Set their biases anew, since the weight decay moves them."""
        if self.spare_outputs is not None:
            _, biases = self.layers[-1]
            biases.masked_fill_(self.spare_outputs, SILENT)

    def _batches(self) -> list[_Batch]:
        """The steps of an epoch. They share the members' velocity, which starts at zero."""
        velocity = [(torch.zeros_like(w), torch.zeros_like(b)) for w, b in self.layers]
        batch_size, batches = self.recipe.batch_size, []
        members: dict[int, _Members] = {}
        for start in range(0, self.sizes[0], batch_size):
            lengths = np.minimum(self.sizes[self.sizes > start] - start, batch_size)
            n = len(lengths)
            if n not in members:
                members[n] = _Members(_first(self.layers, n), _first(velocity, n))
            place = slice(n), slice(start, start + batch_size)
            share = self.x.new_tensor(1 / lengths[:, None, None])
            batches.append(_Batch(place, members[n], share))
        return batches

    def _shuffled_slots(self) -> Tensor:
        """Members × examples: each member's slots in this epoch's order, the spare ones last."""
        orders = np.tile(np.arange(self.sizes[0]), (len(self.shuffles), 1))
        for order, shuffles in zip(orders, self.shuffles, strict=True):
            drawn = next(shuffles)
            order[: len(drawn)] = drawn
        of_members = torch.from_numpy(orders).index_select(0, self.shuffle_of_member)
        return of_members.to(self.x.device) + self.slots[:, :1]

    def _enter_span(self) -> None:
        """Replace the features by their coordinates in the span of each member's examples.

        With fewer examples than features, this trains the same network on fewer inputs. The first
        layer's gradients lie in that span, so outside it the weights only decay. One more input,
        which is always zero and has a weight that starts at 1, measures that decay.
        """
        examples = _columns(self.x, self.rows).to(with_all_operations(self.x.device))
        self.basis, coordinates = (part.to(self.x.device) for part in torch.linalg.qr(examples))
        weights, biases = self.layers[0]
        inside = weights @ self.basis
        self.outside = weights - inside @ self.basis.mT
        self.layers[0] = torch.nn.functional.pad(inside, (0, 1), value=1.0), biases
        self.x = torch.nn.functional.pad(coordinates.mT, (0, 1)).flatten(end_dim=1)
        self.rows = self.slots

    def _padded(self, arrays: list[np.ndarray]) -> Tensor:
        """Members × slots × …: an array for each member, with zeros in the spare slots."""
        if len(arrays) == 1:  # no copy is made of what may be a large table
            return torch.from_numpy(arrays[0][None]).to(self.x.device)
        padded = np.zeros(self.filled.shape + arrays[0].shape[1:], arrays[0].dtype)
        padded[self.filled] = np.concatenate(arrays)
        return torch.from_numpy(padded).to(self.x.device)


def _shared_shuffles(jobs: list[Job]) -> tuple[list[Iterator[Any]], Tensor]:
    """The distinct streams of shuffled orders, and which of them each job follows.

    Jobs with the same seed and size are shuffled alike, so each order is drawn only once.
    """
    alike = {(job.seed, len(job.rows)): job for job in jobs}
    position = {key: n for n, key in enumerate(alike)}
    shuffles = [job.shuffles() for job in alike.values()]
    return shuffles, torch.tensor([position[job.seed, len(job.rows)] for job in jobs])


def _widened(matrix: np.ndarray, size: int, axis: int) -> np.ndarray:
    """`matrix`, with zeros added along `axis` if it is shorter than `size` there."""
    if matrix.shape[axis] == size:
        return matrix
    padding = [(0, 0), (0, 0)]
    padding[axis] = (0, size - matrix.shape[axis])
    return np.pad(matrix, padding)


def _columns(table: Tensor, rows: Tensor) -> Tensor:
    """Members × width × examples: a copy of these rows of `table`, stood up as columns."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, -1).mT


def _first(layers: Layers, n_members: int) -> Layers:
    return [(weights[:n_members], biases[:n_members]) for weights, biases in layers]
