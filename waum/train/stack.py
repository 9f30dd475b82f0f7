"""A stack of dense ReLU networks that take their SGD steps together.

Member m's layer is `weights[m] @ h + biases[m]` with the examples as columns, so one `baddbmm`
serves every member. Gradients are written out: at this size autograd costs more than the algebra.
"""

import numpy as np
import torch
from torch import Tensor

from waum.train.devices import with_all_operations
from waum.train.groups import span_pays
from waum.train.recipe import Job, Recipe


def forward(layers: list[tuple[Tensor, Tensor]], inputs: Tensor) -> tuple[list[Tensor], Tensor]:
    """What enters each layer, and the softmax, all as members × units × examples."""
    entering = [inputs]
    for weights, biases in layers[:-1]:
        entering.append(torch.baddbmm(biases, weights, entering[-1]).relu_())
    weights, biases = layers[-1]
    return entering, torch.baddbmm(biases, weights, entering[-1]).softmax(dim=1)


class Stack:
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
        if span_pays(self.sizes[0], x.shape[1]) and not self.augmented:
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
        entering, softmax = forward(layers, inputs)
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
        return torch.cat([forward(self.layers, self._inputs(p))[1].mT for p in parts], dim=1)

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
