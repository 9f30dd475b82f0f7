"""Choosing a device, and leaving the user's random generators alone. No GPU is needed."""

import numpy as np
import pytest
import torch

import waum
from waum.train import Job, Recipe, train_one
from waum.train.devices import as_device, with_all_operations


def test_auto_falls_back_when_the_card_has_no_kernel(monkeypatch):
    ones = torch.ones

    def without_kernels(*shape, device):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        return ones(*shape, device=device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    with pytest.warns(waum.WaumWarning, match="CPU is used.*no kernel image"):
        assert as_device("auto").type == "cpu"
    with pytest.raises(waum.WaumError, match="no kernel image"):
        as_device("cuda")


def test_what_mps_lacks_is_done_on_the_cpu():
    assert with_all_operations(torch.device("mps")).type == "cpu"
    assert with_all_operations(torch.device("cuda:1")) == torch.device("cuda:1")


def test_training_leaves_every_generator_as_it_was(monkeypatch):
    reseeded = []
    for module, name in [(torch.cuda, "manual_seed_all"), (torch.mps, "manual_seed")]:
        monkeypatch.setattr(module, name, reseeded.append)
    before = torch.get_rng_state()
    job = Job(np.arange(4), np.eye(2)[[0, 1, 0, 1]], seed=5)
    train_one(np.eye(4), job, Recipe(epochs=1), model=lambda: torch.nn.Linear(4, 2))
    assert not reseeded and torch.equal(torch.get_rng_state(), before)
