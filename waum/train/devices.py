"""Choosing a device on which torch can compute, and seeding its random numbers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from waum.errors import WaumError, WaumWarning


def as_device(device: str) -> torch.device:
    """The named device, if torch can compute on it here. "auto" is a CUDA GPU, or else the CPU."""
    if device == "auto":
        return _gpu_or_cpu()
    try:
        # A card can be visible and hold tensors, although this build of torch has no kernel for it.
        return (torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)).relu().device
    except (RuntimeError, AssertionError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise WaumError(f"the device {device!r} cannot be used: {cause}") from None


def _gpu_or_cpu() -> torch.device:
    if torch.cuda.is_available():
        try:
            return as_device("cuda")
        except WaumError as error:
            warnings.warn(f"the CPU is used, since {error}", WaumWarning, stacklevel=3)
    return torch.device("cpu")


def with_all_operations(device: torch.device) -> torch.device:
    """`device`, or the CPU in place of Apple's MPS, which lacks QR and some 64-bit operations."""
    return torch.device("cpu") if device.type == "mps" else device


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Seed the generators of the CPU and of this one device, and restore them afterwards.

    `torch.manual_seed` would also reseed every other GPU, and not restore it.
    """
    others = [device] if device.type in ("cuda", "mps") else []
    with torch.random.fork_rng(others, device_type=device.type if others else "cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield
