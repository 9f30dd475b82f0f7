"""One network of any kind, in a plain torch loop."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from waum.errors import WaumError
from waum.features import as_features
from waum.train.recipe import Job, Recipe, diverged

Model = nn.Module | Callable[[], nn.Module]
"""A torch module, which is copied and never changed, or a function that builds a new one."""

Watcher = Callable[[int, Tensor], None]
"""Called once an epoch with its number and the softmax, examples × classes."""


def perceptron(job: Job, n_features: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """The paper's dense ReLU network, with the first weights that the job's seed gives."""
    layers: list[nn.Module] = [nn.Flatten()]
    for weights in job.first_weights([n_features, *hidden, job.targets.shape[1]]):
        layer = nn.Linear(weights.shape[1] - 1, weights.shape[0])
        layer.weight.data = torch.tensor(weights[:, :-1])
        layer.bias.data = torch.tensor(weights[:, -1])
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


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
    recipe = recipe or Recipe()
    features = torch.from_numpy(as_features(x)).to(as_device(device))
    job.check_rows(len(features))
    rows, targets = torch.tensor(job.rows, device=device), torch.tensor(job.targets, device=device)
    shuffles, noises = job.shuffles(), job.noises(tuple(features.shape[1:]))
    with torch.random.fork_rng(devices=[device] if features.is_cuda else []), torch.enable_grad():
        torch.manual_seed(job.seed)
        network = _fresh(model, job, features[0].numel(), recipe).to(device)
        features = features.to(_input_type(network, features, targets.shape[1]))
        optimiser = torch.optim.SGD(
            network.parameters(), recipe.lr, recipe.momentum, weight_decay=recipe.weight_decay
        )
        sizes = _batch_sizes(len(rows), recipe.batch_size, network)
        softmax = torch.empty_like(targets)
        for epoch in range(recipe.epochs):
            optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
            network.train()
            batches = torch.from_numpy(next(shuffles)).to(device).split(sizes)
            noise = torch.from_numpy(next(noises)).to(device).split(sizes) if job.augment else None
            for step, batch in enumerate(batches):
                inputs = features[rows[batch]]
                logits = network(inputs + noise[step] if noise else inputs)
                loss = nn.functional.cross_entropy(logits, targets[batch].to(logits.dtype))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                if watch and in_batch:
                    softmax[batch] = logits.detach().softmax(dim=1).float()
            if watch and not in_batch:
                softmax = predict(network, features, rows)
            if not (loss.isfinite() and (watch is None or softmax.isfinite().all())):
                raise diverged(epoch, recipe)
            if watch:
                watch(epoch, softmax.clone())
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise diverged(recipe.epochs - 1, recipe)
    return network.eval()


@torch.no_grad()
def predict(network: nn.Module, features: Tensor, rows: Tensor) -> Tensor:
    """The network's softmax on `features[rows]`."""
    network.eval()
    return torch.cat([network(features[part]).softmax(dim=1) for part in rows.split(512)]).float()


def as_device(device: str) -> torch.device:
    """The named device, if torch can use it here."""
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise WaumError(f"the device {device!r} cannot be used: {cause}") from None


def _fresh(model: Model | None, job: Job, n_features: int, recipe: Recipe) -> nn.Module:
    if model is None:
        return perceptron(job, n_features, recipe.hidden)
    if isinstance(model, nn.Module):
        return copy.deepcopy(model)
    if callable(model) and isinstance(built := model(), nn.Module):
        return copy.deepcopy(built)  # the function may hand out one module again and again
    raise WaumError("model must be a torch module, or a function of no argument that builds one")


@torch.no_grad()
def _input_type(network: nn.Module, features: Tensor, n_classes: int) -> torch.dtype:
    """The type of the network's weights or, for an embedding of whole numbers, integers."""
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


def _batch_sizes(n: int, size: int, network: nn.Module) -> list[int]:
    """Full batches, then the rest. Batch normalisation cannot learn from a batch of one."""
    sizes = [size] * (n // size) + [n % size] * (n % size > 0)
    normalises = any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in network.modules())
    if normalises and sizes[-1] == 1:
        if n == 1 or size == 1:
            raise WaumError(
                "a model with batch normalisation cannot learn from one example at a time; "
                "if a worker has a single vote, use stacked=True"
            )
        sizes[-2:] = [size + 1]
    return sizes
