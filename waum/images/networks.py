"""The paper's ResNet-18, and a small network that stands in for it on a CPU."""

import threading

import torch
from torch import nn

from waum.errors import WaumError


def resnet18(n_classes: int) -> nn.Module:
    """torchvision's, unchanged and untrained: 11 million weights."""
    try:
        from torchvision.models import resnet18
    except ImportError:
        raise WaumError("the ResNet-18 needs torchvision: pip install 'waum[images]'") from None
    return resnet18(num_classes=n_classes)


def small(n_classes: int) -> nn.Module:
    """Three convolutions for 32 × 32 images: 30 thousand weights."""
    return nn.Sequential(
        *_block(nn.Conv2d(3, 32, 4, stride=2, padding=1, bias=False), nn.MaxPool2d(2)),
        *_block(nn.Conv2d(32, 32, 3, padding=1, bias=False), nn.MaxPool2d(2)),
        *_block(nn.Conv2d(32, 64, 3, padding=1, bias=False)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, n_classes),
    )


NETWORKS = {"resnet18": resnet18, "small": small}
_DRAWING = threading.Lock()  # torch has one generator, and a dask worker may have several threads


def build(name: str, n_classes: int, seed: int) -> nn.Module:
    """A new network whose first weights depend on `seed` alone."""
    with _DRAWING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[name](n_classes)


def _block(convolution: nn.Conv2d, *pooling: nn.Module) -> list[nn.Module]:
    return [convolution, *pooling, nn.BatchNorm2d(convolution.out_channels), nn.ReLU()]
