"""The plain loop for a network on images: half precision, compilation, checkpoints, validation."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from companion.images import store
from waum.errors import WaumWarning
from waum.train.devices import as_device
from waum.train.plain import Forward, sgd, sgd_epochs
from waum.train.recipe import Job, Recipe, diverged

if TYPE_CHECKING:
    from waum.scoring.recorder import MarginRecorder

Pixels = NDArray[np.uint8]  # images × height × width × 3

WORK_PER_CHECKPOINT = 20  # train 20 times as long as the last save took, then save again


@dataclass(frozen=True)
class Mode:
    """Where and how the arithmetic is done.

    `half` is bfloat16 autocast, which needs no loss scaling; a GPU that lacks it stays in float32.
    `compile` names a backend of `torch.compile`; on a GPU, "inductor" also replays CUDA graphs.
    """

    device: str = "cpu"
    half: bool = False
    compile: str | None = None

    @classmethod
    def fastest(cls, device: str = "auto") -> "Mode":
        if device == "auto":
            device = as_device(device).type
        return cls(device, True, "inductor") if device.startswith("cuda") else cls(device)


def train_large(
    network: nn.Module,
    images: Pixels,
    job: Job,
    recipe: Recipe,
    mode: Mode,
    *,
    valid: tuple[Pixels, NDArray[Any]] | None = None,
    recorder: "MarginRecorder | None" = None,
    checkpoint: Path | None = None,
) -> list[float]:
    """Train `network` in place, and return each epoch's loss on the `valid` images and labels.

    With `valid`, the network ends with the weights of its best epoch. `recorder` is given every
    batch. If `checkpoint` exists the run goes on from it, and ends as an unbroken run would,
    provided that the network draws no random numbers of its own.
    """
    job.check_rows(len(images))
    device = as_device(mode.device)
    pixels, rows = _on(device, images), _on(device, job.rows)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = sgd(network, recipe)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser}
    parts |= {"recorder": recorder} if recorder else {}
    done: dict[str, Any] = {"epochs": 0, "losses": [], "best": None}
    if checkpoint and (saved := store.load(checkpoint)):
        done = saved["done"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    def record(batch: Tensor, logits: Tensor) -> None:
        if recorder:
            recorder.update(rows[batch], logits)

    next_save = 0.0
    with _repeatable(device):
        forward = _compiled(
            _forward(network, mode), network, pixels[rows[: recipe.batch_size]], mode
        )
        resume = {"optimiser": optimiser, "first_epoch": done["epochs"]}
        for epoch in sgd_epochs(
            network, pixels, job, recipe, forward=forward, on_batch=record, **resume
        ):
            done["epochs"] = epoch + 1
            if valid:
                truth = torch.from_numpy(valid[1].astype(np.int64))
                done["losses"].append(cross_entropy(predict(network, valid[0], mode), truth).item())
                if not np.isfinite(done["losses"][-1]):
                    raise diverged(epoch, recipe)
                if np.argmin(done["losses"]) == epoch:
                    done["best"] = _weights(network)
            if checkpoint and (start := time.monotonic()) >= next_save:
                state = {name: part.state_dict() for name, part in parts.items()}
                store.save(checkpoint, state | {"done": done})
                next_save = start + (1 + WORK_PER_CHECKPOINT) * (time.monotonic() - start)
    if done["best"]:
        network.load_state_dict(done["best"])
    return list(done["losses"])


@torch.no_grad()
def predict(network: nn.Module, images: Pixels, mode: Mode) -> Tensor:
    """The network's logits, on the CPU."""
    forward, device = _forward(network.eval(), mode), as_device(mode.device)
    size = 128 if device.type == "cpu" else 1000  # small blocks stay in a CPU's cache
    blocks = (images[start : start + size] for start in range(0, len(images), size))
    with _repeatable(device):
        return torch.cat([forward(_on(device, block)) for block in blocks]).cpu()


def _forward(network: nn.Module, mode: Mode) -> Forward:
    """From a batch of pixels to float32 logits."""
    kind = torch.device(mode.device).type
    half = mode.half and (kind != "cuda" or torch.cuda.get_device_capability(mode.device)[0] >= 8)

    def forward(pixels: Tensor) -> Tensor:
        inputs = (pixels.permute(0, 3, 1, 2).float() - 128) / 64  # channels-last, with no reorder
        if not half:
            return network(inputs)
        with torch.autocast(kind, torch.bfloat16):
            return network(inputs).float()

    return forward


@torch.enable_grad()
def _compiled(plain: Forward, network: nn.Module, batch: Tensor, mode: Mode) -> Forward:
    """`plain`, compiled for batches of this one's size; `plain` itself if compiling fails."""
    if mode.compile is None:
        return plain
    graphs = mode.compile == "inductor" and batch.is_cuda
    options: dict[str, Any] = {"mode": "reduce-overhead"} if graphs else {}
    before = _weights(network.train())
    try:
        torch.compiler.reset()  # frees the graphs of the previous network
        compiled = torch.compile(plain, backend=mode.compile, dynamic=False, **options)

        def fast(pixels: Tensor) -> Tensor:
            if len(pixels) != len(batch):
                return plain(pixels)
            if graphs:
                torch.compiler.cudagraph_mark_step_begin()
            return compiled(pixels)

        for _ in range(3):  # CUDA graphs warm up, record and replay, and each of these can fail
            network.zero_grad()
            fast(batch).sum().backward()
        return fast
    except Exception as error:  # no compiler, no Triton, an old GPU: each has an error of its own
        cause = str(error).strip().partition("\n")[0]
        message = f"torch.compile failed, so this run is slower ({type(error).__name__}: {cause})"
        warnings.warn(message, WaumWarning, stacklevel=3)
        return plain
    finally:
        network.zero_grad()
        network.load_state_dict(before)  # the trial moved batch normalisation's running means


def _on(device: torch.device, array: NDArray[Any]) -> Tensor:
    """By way of a copy: torch takes neither a read-only array nor a reversed one."""
    return torch.from_numpy(array.copy()).to(device)


def _weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}


@contextmanager
def _repeatable(device: torch.device) -> Iterator[None]:
    """On a GPU, make it the current one and keep cuDNN to its deterministic algorithms."""
    if device.type != "cuda":
        yield
        return
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        with torch.cuda.device(device):
            yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before
