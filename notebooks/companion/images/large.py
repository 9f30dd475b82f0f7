"""The training loop for images, with half precision, compilation, checkpoints and validation."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from companion.images import store
from waum.errors import WaumWarning
from waum.scoring.recorder import MarginRecorder
from waum.train.plain import batch_sizes, sgd
from waum.train.recipe import Job, Recipe, diverged

Pixels = NDArray[np.uint8]  # images × height × width × 3

WORK_PER_CHECKPOINT = 20  # train 20 times as long as the last save took, then save again


@dataclass(frozen=True)
class Mode:
    """The device, whether a GPU uses 16-bit numbers, and torch.compile's backend."""

    device: str = "cpu"
    half: bool = False
    compile: str | None = None

    def precision(self) -> torch.dtype:
        """A CPU always uses float32, so that runs on different processors can be compared."""
        if self.half and self.device.startswith("cuda"):  # bfloat16 came with Ampere, number 8
            ampere = torch.cuda.get_device_capability(self.device)[0] >= 8
            return torch.bfloat16 if ampere else torch.float16
        return torch.float32

    def layout(self) -> torch.memory_format:
        """Channels-last is faster, but on Apple's MPS it can break batch normalisation."""
        return torch.contiguous_format if self.device.startswith("mps") else torch.channels_last


class Trained(NamedTuple):
    losses: list[float]  # on the validation images, after each epoch
    best: dict[str, Tensor]  # the weights after the epoch with the lowest of them


def train_large(
    network: nn.Module,
    images: Pixels,
    job: Job,
    recipe: Recipe,
    mode: Mode,
    *,
    valid: tuple[Pixels, NDArray[Any]] | None = None,
    recorder: MarginRecorder | None = None,
    checkpoint: Path | None = None,
    after_epoch: Callable[[int], object] | None = None,
) -> Trained:
    """Train `network` in place. Resuming from `checkpoint` gives the same result as one run."""
    pixels, targets = _on(mode, images[job.rows]), _on(mode, job.targets)
    rows, precision, layout = _on(mode, job.rows), mode.precision(), mode.layout()
    network.to(mode.device, memory_format=layout)  # type: ignore[call-overload]
    optimiser = sgd(network, recipe)
    # Small gradients underflow in float16, unless the loss is scaled up first.
    scaler = torch.GradScaler(pixels.device.type, enabled=precision == torch.float16)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "scaler": scaler}
    parts |= {"recorder": recorder} if recorder else {}
    saved = (store.load(checkpoint) if checkpoint else None) or {}
    done = saved.pop("done", {"epochs": 0, "losses": [], "best": {}})
    for name, state in saved.items():
        parts[name].load_state_dict(state)

    compiled = _compiled_logits(network, pixels[: recipe.batch_size], mode)
    sizes, next_save = batch_sizes(network, len(rows), recipe.batch_size), 0.0
    for epoch, order in islice(enumerate(job.shuffles()), done["epochs"], recipe.epochs):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
        network.train()
        with _torch_settings(pixels.device):
            for batch in _on(mode, order).split(sizes):
                forward = compiled if len(batch) == recipe.batch_size else _logits
                optimiser.zero_grad()
                logits = forward(network, pixels[batch], precision, layout)
                loss = cross_entropy(logits, targets[batch].float())
                if recorder:
                    recorder.update(rows[batch], logits)
                scaler.scale(loss).backward()
                scaler.step(optimiser)
                scaler.update()
        if not loss.isfinite():
            raise diverged(epoch, recipe)
        done["epochs"] = epoch + 1
        if valid:
            truth = torch.tensor(valid[1].tolist())
            done["losses"].append(cross_entropy(predict(network, valid[0], mode), truth).item())
            if np.nanargmin(done["losses"]) == epoch:
                done["best"] = copy.deepcopy(network.state_dict())
        if checkpoint and (start := time.monotonic()) >= next_save:
            states = {name: part.state_dict() for name, part in parts.items()}
            store.save(checkpoint, states | {"done": done})
            next_save = start + (1 + WORK_PER_CHECKPOINT) * (time.monotonic() - start)
        if after_epoch:
            after_epoch(epoch + 1)
    return Trained(done["losses"], done["best"])


@torch.no_grad()
def predict(network: nn.Module, images: Pixels, mode: Mode) -> Tensor:
    """The network's logits, on the CPU."""
    size = 64 if mode.device == "cpu" else 1000  # small blocks stay in a CPU's cache
    blocks, precision = _on(mode, images).split(size), mode.precision()
    network.eval()
    return torch.cat([_logits(network, each, precision, mode.layout()) for each in blocks]).cpu()


def _compiled_logits(network: nn.Module, pixels: Tensor, mode: Mode) -> Callable[..., Tensor]:
    """`_logits`, compiled for batches like `pixels` if the mode asks for it and the compiler works.

    Each of the two passes is compiled on first use, so both are tried here, on a copy of the
    network. torch keeps the code, and reuses it for every network of this shape.
    """
    if not mode.compile:
        return _logits
    graphs = "reduce-overhead" if pixels.is_cuda else None
    try:
        compiled = torch.compile(_logits, backend=mode.compile, mode=graphs, dynamic=False)
        with _torch_settings(pixels.device):
            spare = copy.deepcopy(network).train()
            compiled(spare, pixels.clone(), mode.precision(), mode.layout()).sum().backward()
    except Exception as error:  # a compiler can fail in any way
        cause = str(error).strip().partition("\n")[0]
        warnings.warn(f"training goes on without compiling: {cause}", WaumWarning, stacklevel=2)
        return _logits
    return compiled


def _logits(
    network: nn.Module, pixels: Tensor, precision: torch.dtype, layout: torch.memory_format
) -> Tensor:
    inputs = (pixels.permute(0, 3, 1, 2).contiguous(memory_format=layout).float() - 128) / 64
    if precision == torch.float32:
        return network(inputs)
    with torch.autocast(pixels.device.type, precision):
        return network(inputs).float()


def _on(mode: Mode, array: NDArray[Any]) -> Tensor:
    """`array` on the device. It is copied first, as torch takes no read-only or reversed array."""
    return torch.from_numpy(array.copy()).to(mode.device)


@contextmanager
def _torch_settings(device: torch.device) -> Iterator[None]:
    """Make this GPU the current one, and keep cuDNN deterministic."""
    with (
        torch.cuda.device(device if device.type == "cuda" else -1),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        yield
