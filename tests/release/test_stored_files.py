"""The second promise: what a release stored opens whole. Its own code wrote these files."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from promises import RELEASE, train_tiny_network

import waum
from companion import scorecard
from waum.tool.cli import main

NUMBERS = json.loads((RELEASE / "numbers.json").read_text())
IDENTIFY = ["identify", "votes.csv", "--epochs", "3", "--no-report", "-o"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "stored"))
    return tmp_path / "stored"


def test_a_recorders_state():
    recorder = waum.MarginRecorder(waum.read_votes("votes.csv"))
    recorder.load_state_dict(torch.load("recorder.pt", weights_only=True))
    assert recorder.scores().waum == pytest.approx(NUMBERS["recorder"], abs=1e-6)


def test_a_checkpoint_resumes_to_the_same_losses(folder):
    """The network starts from other weights, so only the checkpoint can give these losses."""
    losses = train_tiny_network(folder / "run.checkpoint", seed=1)
    assert losses == pytest.approx(NUMBERS["checkpoint"], abs=1e-4)


def test_saved_scores_are_used_again_and_give_the_same_tables(capsys):
    assert main([*IDENTIFY, ".", "--features", "features.npy"]) == 0
    assert "used again" in capsys.readouterr().err
    pd.testing.assert_frame_equal(pd.read_csv("tasks.csv"), pd.read_csv(RELEASE / "tasks.csv"))
    assert set(pd.read_csv(RELEASE / "workers.csv")) <= set(pd.read_csv("workers.csv"))


def test_cached_embeddings_need_no_network(folder, monkeypatch):
    monkeypatch.setenv("WAUM_CACHE", str(folder))
    monkeypatch.setitem(sys.modules, "timm", None)
    assert main([*IDENTIFY, "out", "--images", "pictures"]) == 0
    expected = pd.read_csv("picture_scores.csv")["waum"]
    np.testing.assert_allclose(pd.read_csv("out/tasks.csv")["waum"], expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_the_code_of_a_report_runs_on_its_saved_scores(folder):
    names = {}
    for cell in json.loads((folder / "report_cells.json").read_text()):
        exec(cell, names)
    np.testing.assert_array_equal(names["scores"].waum, np.load("scores.npz")["waum"])


def test_results_give_the_same_scorecard():
    then = pd.read_csv("paper_results/scorecard.csv").dropna(subset="ours")
    both = then.merge(scorecard.scorecard("paper_results"), on=["item", "row", "metric"])
    assert len(both) == len(then) > 40
    np.testing.assert_allclose(both["ours_y"], both["ours_x"], atol=1e-4)


def test_a_run_into_stored_results_keeps_their_record(folder):
    (folder / "notebooks").mkdir()
    (folder / "notebooks" / "01_new.py").write_text('# %% tags=["parameters"]\noutput = None\n')
    before = json.loads((folder / "paper_results" / "manifest.json").read_text())["notebooks"]
    subprocess.run([sys.executable, "-m", "companion", "--results", "paper_results"], check=True)
    after = json.loads((folder / "paper_results" / "manifest.json").read_text())["notebooks"]
    assert after.keys() == {"01_new", "04_experiments"}
    assert after["04_experiments"] == before["04_experiments"]
