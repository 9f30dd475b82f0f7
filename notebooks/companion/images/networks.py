"""Two forms of the ResNet-18, and a small network that stands in for them on a CPU."""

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


def resnet18_cifar(n_classes: int) -> nn.Module:
    """The authors' ResNet-18, whose first layers do not shrink a 32 × 32 image to 8 × 8.

    As in their library, peerannot, the first convolution is 3 × 3 with a stride of 1 and a padding
    of 3, and no max-pooling follows it.
    """
    network = resnet18(n_classes)
    network.conv1 = nn.Conv2d(3, 64, 3, stride=1, padding=3, bias=False)
    network.maxpool = nn.Identity()
    return network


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


NETWORKS = {"resnet18-cifar": resnet18_cifar, "resnet18": resnet18, "small": small}
_SEEDING = threading.Lock()  # torch has one generator, and a dask worker may have several threads


def build(name: str, n_classes: int, seed: int) -> nn.Module:
    """A new network whose first weights depend on `seed` alone."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[name](n_classes)


def _block(convolution: nn.Conv2d, *pooling: nn.Module) -> list[nn.Module]:
    return [convolution, *pooling, nn.BatchNorm2d(convolution.out_channels), nn.ReLU()]
