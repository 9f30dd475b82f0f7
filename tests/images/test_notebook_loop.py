"""The training loop that the notebook of Table 4 shows is the one that makes its runs."""

import copy
from pathlib import Path

import jupytext
import numpy as np
import pytest
import torch
from torch import nn

from companion.images.large import Mode, train_large
from waum.train import Job, Recipe

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "11_appendix_f_cifar10h.py"


def test_the_loop_on_show_takes_the_same_steps():
    (cell,) = (c for c in jupytext.read(NOTEBOOK).cells if "def train_and_keep" in c.source)
    exec(cell.source, names := {"deepcopy": copy.deepcopy})

    rng = np.random.default_rng(0)
    images, labels = rng.integers(256, size=(30, 4, 4, 3), dtype=np.uint8), rng.integers(3, size=30)
    job = Job(np.arange(20), rng.dirichlet(np.ones(3), 20), seed=2)
    recipe, valid = Recipe(epochs=6, batch_size=8), (images[20:], labels[20:])
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 2), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(36, 3))

    shown = names["train_and_keep_the_best"]
    losses, best = shown(copy.deepcopy(network), images, job, recipe, *valid)
    expected = train_large(network, images, job, recipe, Mode(), valid=valid)
    assert losses == pytest.approx(expected.losses, abs=1e-4)
    torch.testing.assert_close(best, expected.best, atol=1e-4, rtol=0, check_stride=False)
