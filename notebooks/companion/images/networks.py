"""Two forms of the ResNet-18, and two smaller networks that stand in for them on a CPU."""

import threading

import torch
from torch import nn
from torchvision.models import resnet


def resnet18(n_classes: int) -> nn.Module:
    """torchvision's, unchanged and untrained: 11 million weights."""
    return resnet.resnet18(num_classes=n_classes)


def resnet18_cifar(n_classes: int) -> nn.Module:
    """That of the authors' library, whose first layers do not shrink an image to 8 × 8."""
    network = resnet18(n_classes)
    network.conv1 = nn.Conv2d(3, 64, 3, stride=1, padding=3, bias=False)
    network.maxpool = nn.Identity()
    return network


def resnet18_quarter(n_classes: int) -> nn.Module:
    """A ResNet-18 with a quarter of the channels and a 3 × 3 stem: 700 thousand weights."""
    layers = _block(nn.Conv2d(3, 16, 3, padding=1, bias=False))
    layers += [resnet.BasicBlock(16, 16), resnet.BasicBlock(16, 16)]
    for n in (32, 64, 128):
        shortcut = nn.Sequential(resnet.conv1x1(n // 2, n, stride=2), nn.BatchNorm2d(n))
        layers += [resnet.BasicBlock(n // 2, n, 2, shortcut), resnet.BasicBlock(n, n)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, n_classes))


def small(n_classes: int) -> nn.Module:
    """Three convolutions, for a quick try: 30 thousand weights."""
    layers = _block(nn.Conv2d(3, 32, 4, stride=2, padding=1, bias=False), nn.MaxPool2d(2))
    layers += _block(nn.Conv2d(32, 32, 3, padding=1, bias=False), nn.MaxPool2d(2))
    layers += _block(nn.Conv2d(32, 64, 3, padding=1, bias=False))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, n_classes))


NETWORKS = {
    "resnet18-cifar": resnet18_cifar,
    "resnet18": resnet18,
    "resnet18-quarter": resnet18_quarter,
    "small": small,
}
_SEEDING = threading.Lock()  # torch has one generator, and a dask worker may have several threads


def build(name: str, n_classes: int, seed: int) -> nn.Module:
    """A new network whose first weights depend on `seed` alone."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[name](n_classes)


def _block(convolution: nn.Conv2d, *pooling: nn.Module) -> list[nn.Module]:
    return [convolution, *pooling, nn.BatchNorm2d(convolution.out_channels), nn.ReLU()]
