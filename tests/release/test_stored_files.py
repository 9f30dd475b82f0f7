"""The second promise: what a release stored opens whole. Its own code wrote these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import waum
from companion import scorecard
from companion.__main__ import main
from companion.images.large import Mode, train_large
from waum.train import Job, Recipe


@pytest.fixture(params=["5475530", "093e242", "0364754"])
def folder(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored")


def stored(file):
    return json.loads(file.read_text())


def test_a_recorders_state(folder):
    recorder = waum.MarginRecorder(waum.read_votes(folder / "votes.csv"))
    recorder.load_state_dict(torch.load(folder / "recorder.pt", weights_only=True))
    expected = stored(folder / "numbers.json")["recorder"]
    assert recorder.scores().waum == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("folder", ["5475530"], indirect=True)
def test_a_checkpoint_resumes_to_the_same_losses(folder):
    """The run was stopped in its second epoch. Only its checkpoint has its weights."""
    rng = np.random.default_rng(0)
    images, labels = rng.integers(256, size=(17, 2, 2, 3), dtype=np.uint8), rng.integers(2, size=17)
    network = nn.Sequential(nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 2))
    job, recipe = Job(np.arange(17), np.eye(2)[labels]), Recipe(epochs=4, batch_size=8)
    options = {"valid": (images, labels), "checkpoint": folder / "run.checkpoint"}
    losses = train_large(network, images, job, recipe, Mode(), **options).losses
    assert losses == pytest.approx(stored(folder / "numbers.json")["checkpoint"], abs=1e-4)


def test_results_give_the_same_scorecard(folder):
    then = pd.read_csv(folder / "paper_results" / "scorecard.csv").dropna(subset="ours")
    both = then.merge(scorecard.scorecard(folder / "paper_results"), on=["item", "row", "metric"])
    assert len(both) == len(then) > 40
    np.testing.assert_allclose(both["ours_y"], both["ours_x"], atol=1e-4)


def test_a_run_into_stored_results_keeps_their_record(folder, monkeypatch):
    monkeypatch.chdir(folder)
    Path("notebooks").mkdir()
    Path("notebooks/01_new.py").write_text('# %% tags=["parameters"]\noutput = None\n')
    before = stored(Path("paper_results/manifest.json"))["notebooks"]
    assert main(["--results", "paper_results"]) == 0
    after = stored(Path("paper_results/manifest.json"))["notebooks"]
    assert after.keys() == {"01_new", "04_experiments"}
    assert after["04_experiments"] == before["04_experiments"]
