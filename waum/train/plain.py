"""The paper's network, and the one plain SGD loop. `stack.py` takes the same steps in a batch."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from waum.errors import WaumError
from waum.train.recipe import Job, Recipe, diverged

Forward = Callable[[Tensor], Tensor]
"""From a batch of inputs to its logits."""


def perceptron(job: Job, n_features: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """The paper's dense ReLU network, with the first weights that the job's seed gives."""
    layers: list[nn.Module] = [nn.Flatten()]
    for weights in job.first_weights([n_features, *hidden, job.targets.shape[1]]):
        layer = nn.Linear(weights.shape[1] - 1, weights.shape[0], device="meta")  # draws nothing
        layer.weight = nn.Parameter(torch.tensor(weights[:, :-1]))
        layer.bias = nn.Parameter(torch.tensor(weights[:, -1]))
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def sgd(network: nn.Module, recipe: Recipe) -> torch.optim.SGD:
    return torch.optim.SGD(
        network.parameters(), recipe.lr, recipe.momentum, weight_decay=recipe.weight_decay
    )


def sgd_epochs(
    network: nn.Module,
    x: Tensor,
    job: Job,
    recipe: Recipe,
    *,
    forward: Forward | None = None,
    on_batch: Callable[[Tensor, Tensor], object] | None = None,
    optimiser: torch.optim.SGD | None = None,
    first_epoch: int = 0,
) -> Iterator[int]:
    """Train `network` in place, and yield each epoch's number when that epoch ends.

    `forward` replaces the call to the network. `on_batch` is given each batch's positions among
    the job's examples, and its logits. `optimiser` and `first_epoch` resume a run.
    """
    forward, optimiser = forward or network, optimiser or sgd(network, recipe)
    rows = torch.tensor(job.rows, device=x.device)
    targets = torch.tensor(job.targets, device=x.device)
    sizes, noises = batch_sizes(network, len(rows), recipe.batch_size), job.noises(x.shape[1:])
    for epoch, order in islice(enumerate(job.shuffles()), first_epoch, recipe.epochs):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
        network.train()
        if job.augment:
            noise = torch.from_numpy(next(noises)).to(x.device).split(sizes)
        for step, batch in enumerate(torch.from_numpy(order).to(x.device).split(sizes)):
            inputs = x[rows[batch]] + noise[step] if job.augment else x[rows[batch]]
            optimiser.zero_grad()
            with torch.enable_grad():
                logits = forward(inputs)
                loss = nn.functional.cross_entropy(logits, targets[batch].to(logits.dtype))
            if on_batch:
                on_batch(batch, logits.detach())
            loss.backward()
            optimiser.step()
        if not loss.isfinite():
            raise diverged(epoch, recipe)
        yield epoch


@torch.no_grad()
def predict(network: nn.Module, x: Tensor, rows: Any) -> Tensor:
    """The network's softmax on `x[rows]`."""
    network.eval()
    parts = torch.tensor(rows, device=x.device).split(512)
    return torch.cat([network(x[part]).softmax(dim=1) for part in parts]).float()


def batch_sizes(network: nn.Module, n_examples: int, batch_size: int) -> list[int]:
    """Full batches, then the rest.

    Batch normalisation cannot learn from one example. In a network that has it, a last batch of
    one joins the batch before.
    """
    n_full, rest = divmod(n_examples, batch_size)
    sizes = [batch_size] * n_full + ([rest] if rest else [])
    normalises = any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in network.modules())
    if normalises and sizes[-1] == 1:
        if n_examples == 1 or batch_size == 1:
            raise WaumError(
                "a model with batch normalisation cannot learn from one example at a time; "
                "if a worker has a single vote, use stacked=True"
            )
        sizes[-2:] = [batch_size + 1]
    return sizes
