"""One network of any kind: check the user's model, then train it in the plain loop."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from waum.errors import WaumError
from waum.features import as_features
from waum.train.devices import as_device, seeded
from waum.train.plain import perceptron, predict, sgd_epochs
from waum.train.recipe import Job, Recipe, diverged

Model = nn.Module | Callable[[], nn.Module]
"""A torch module, which is copied and never changed, or a function that builds a new one."""

Watcher = Callable[[int, Tensor], object]
"""Called once an epoch with its number and the softmax, examples × classes."""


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
    softmax = torch.empty(job.targets.shape, device=features.device)

    def keep_softmax(batch: Tensor, logits: Tensor) -> None:
        softmax[batch] = logits.softmax(dim=1).float()

    with seeded(features.device, job.seed):
        network = _fresh(model, job, features[0].numel(), recipe).to(features.device)
        features = features.to(_input_type(network, features, job.targets.shape[1]))
        on_batch = keep_softmax if watch and in_batch else None
        for epoch in sgd_epochs(network, features, job, recipe, on_batch=on_batch):
            if watch:
                seen = softmax.clone() if in_batch else predict(network, features, job.rows)
                if not seen.isfinite().all():
                    raise diverged(epoch, recipe)
                watch(epoch, seen)
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise diverged(recipe.epochs - 1, recipe)
    return network.eval()


def _fresh(model: Model | None, job: Job, n_features: int, recipe: Recipe) -> nn.Module:
    if model is None:
        return perceptron(job, n_features, recipe.hidden).to(getattr(torch, recipe.dtype))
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
