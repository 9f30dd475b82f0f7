"""One network in the plain SGD loop: the paper's, or any torch module."""

import copy
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from waum.errors import WaumError
from waum.features import as_features
from waum.progress import progress_bar
from waum.train.devices import as_device, seeded
from waum.train.recipe import Job, Recipe, diverged

Model = nn.Module | Callable[[], nn.Module]
"""A torch module, which is copied and never changed, or a function that builds a new one."""

Watcher = Callable[[int, Tensor], object]
"""Called once an epoch with its number and the softmax, examples × classes."""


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
    on_batch: Callable[[Tensor, Tensor], object] | None = None,
) -> Iterator[int]:
    """Train `network` in place, and yield each epoch's number when that epoch ends.

    `on_batch` is given each batch's positions among the job's examples, and its logits.
    """
    optimiser = sgd(network, recipe)
    rows = torch.tensor(job.rows, device=x.device)
    targets = torch.tensor(job.targets, device=x.device)
    sizes, noises = batch_sizes(network, len(rows), recipe.batch_size), job.noises(x.shape[1:])
    for epoch, order in enumerate(islice(job.shuffles(), recipe.epochs)):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
        network.train()
        if job.augment:
            noise = torch.from_numpy(next(noises)).to(x.device).split(sizes)
        for step, batch in enumerate(torch.from_numpy(order).to(x.device).split(sizes)):
            inputs = x[rows[batch]] + noise[step] if job.augment else x[rows[batch]]
            optimiser.zero_grad()
            with torch.enable_grad():
                logits = network(inputs)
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
    return torch.cat([_softmax(network(x[part])) for part in parts])


def _softmax(logits: Tensor) -> Tensor:
    return logits.softmax(dim=1, dtype=torch.promote_types(logits.dtype, torch.float32))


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


def train_one(
    x: Any,
    job: Job,
    recipe: Recipe | None = None,
    *,
    model: Model | None = None,
    watch: Watcher | None = None,
    in_batch: bool = False,
    device: str = "cpu",
) -> nn.Module:
    """Train `model`, by default the paper's network, and return it.

    `watch` sees the softmax after each epoch (Algorithm 4) or, with `in_batch`, the one that
    each example had in its training batch, which costs no extra forward pass.
    """
    features = torch.from_numpy(as_features(x)).to(as_device(device))
    job.check_rows(len(features))
    recipe = recipe or Recipe()
    with progress_bar(None, "Training", recipe.epochs) as bar:
        return fit(features, job, recipe, model, watch, in_batch, lambda epoch: bar.update())


def fit(
    features: Tensor,
    job: Job,
    recipe: Recipe,
    model: Model | None,
    watch: Watcher | None,
    in_batch: bool,
    after_epoch: Callable[[int], object],
) -> nn.Module:
    """What `train_one` does, once the features are checked and on their device."""

    def keep_softmax(batch: Tensor, logits: Tensor) -> None:
        softmax[batch] = _softmax(logits).to(softmax)

    with seeded(features.device, job.seed):
        network = _fresh(model, job, features[0].numel(), recipe).to(features.device)
        features = features.to(_input_type(network, features, job.targets.shape[1]))
        precision = torch.promote_types(features.dtype, torch.float32)
        softmax = features.new_empty(job.targets.shape, dtype=precision)
        on_batch = keep_softmax if watch and in_batch else None
        for epoch in sgd_epochs(network, features, job, recipe, on_batch):
            if watch:
                seen = softmax.clone() if in_batch else predict(network, features, job.rows)
                if not seen.isfinite().all():
                    raise diverged(epoch, recipe)
                watch(epoch, seen)
            after_epoch(epoch)
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise diverged(recipe.epochs - 1, recipe)
    return network.eval()


def _fresh(model: Model | None, job: Job, n_features: int, recipe: Recipe) -> nn.Module:
    if model is None:
        return perceptron(job, n_features, recipe.hidden).to(getattr(torch, recipe.dtype))
    if isinstance(model, nn.Module):
        return copy.deepcopy(model)
    if callable(model) and isinstance(built := model(), nn.Module):
        return copy.deepcopy(built)  # the function may return the same module each time
    raise WaumError("model must be a torch module, or a function of no argument that builds one")


@torch.no_grad()
def _input_type(network: nn.Module, features: Tensor, n_classes: int) -> torch.dtype:
    """The type that the features must have, found by trying the network on two rows.

    It is that of the network's weights, or else integers if the network has an embedding.
    """
    kinds = [next((p.dtype for p in network.parameters()), torch.float32)]
    if any(isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in network.modules()):
        kinds += [torch.long] * bool((features % 1 == 0).all())
    for kind in kinds:
        try:
            logits = network.eval()(features[:2].to(kind))
            break
        except (RuntimeError, IndexError) as error:
            cause = str(error)
    else:
        given = tuple(features.shape[1:])
        raise WaumError(f"the model cannot take features of shape {given}: {cause}")
    if not isinstance(logits, Tensor):
        raise WaumError(f"the model must give a tensor of logits, not a {type(logits).__name__}")
    if (shape := tuple(logits.shape[1:])) != (n_classes,):
        raise WaumError(f"the model must give {n_classes} logits per task, not the shape {shape}")
    return kind
