"""The second promise, for the command: the folders and caches of a release go on working."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from waum.tool.cli import main

IDENTIFY = ["identify", "votes.csv", "--epochs", "3", "--no-per-class", "--no-report", "-o"]
LABEL = ["label", "votes.csv", "-o", "out"]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Work in a copy of what a release stored."""
    stored = Path(__file__).parent
    return lambda name: monkeypatch.chdir(shutil.copytree(stored / name, tmp_path / "copy"))


def answers(path):
    table = pd.read_csv(path, dtype=str).dropna(subset="true_label")
    return dict(zip(table["task"].str.removeprefix("'"), table["true_label"], strict=True))


def known_in_labels():
    labels = pd.read_csv("out/labels.csv", dtype={"task": str}).query("known")
    return dict(zip(labels["task"].str.removeprefix("'"), labels["label"], strict=True))


def summary():
    return json.loads(Path("out/summary.json").read_text())


def test_a_folder_in_its_second_round_goes_on_with_all_its_labels(enter, capsys):
    """It has 14 known labels, 4 new answers in review.csv, a filled-in sample, and w5 left out."""
    enter("093e242/label")
    known, new, gold = (answers(f"out/{name}.csv") for name in ("known", "review", "sample"))
    before = pd.read_csv("out/labels.csv", dtype={"task": str}).set_index("task")["label"]
    kept = {name: Path("out", name).read_bytes() for name in ("earlier/review-1.csv", "sample.csv")}
    kept["earlier/review-2.csv"] = Path("out/review.csv").read_bytes()

    assert main([*LABEL, "--known", "out/review.csv", "--gold", "out/sample.csv"]) == 0
    assert (len(known), len(new)) == (14, 4) and "warning" not in capsys.readouterr().err
    assert known_in_labels() == answers("out/known.csv") == known | new
    assert {name: Path("out", name).read_bytes() for name in kept} == kept
    assert (summary()["workers"], summary()["changes"]["newly_known"]) == (5, 4)
    audit = summary()["audit"]
    assert (audit["sample_size"], audit["tasks_covered"]) == (20, 60 - 14)
    right = np.mean([before[task] == truth for task, truth in gold.items()])
    assert audit["accuracy"] == pytest.approx(right, abs=0.051)

    assert main(LABEL) == 0
    assert known_in_labels() == known | new and summary()["audit"] == audit


def test_that_folder_keeps_its_audit(enter):
    enter("093e242/label")
    assert main(LABEL) == 0 and summary()["audit"]["sample_size"] == 20


def test_that_folder_refuses_another_crowd(enter, capsys):
    enter("093e242/label")
    votes = pd.read_csv("votes.csv", dtype=str)
    shuffled = np.random.default_rng(0).permutation(votes["label"].to_numpy())
    votes.assign(label=shuffled).to_csv("votes.csv", index=False)
    assert main(LABEL) == 1 and "another crowd" in capsys.readouterr().err


def test_a_folder_with_a_state_goes_on_with_its_inputs_its_labels_and_its_sample(enter, capsys):
    """It remembers a second file, the classes' names and a worker to leave out. It has 5 known
    labels and 4 new ones in review.csv. Only state.json has the 8 answers to its sample of 20."""
    enter("0364754/label")
    known, new, before = answers("out/known.csv"), answers("out/review.csv"), summary()
    typed = Path("out/review.csv").read_bytes()

    assert main([*LABEL, "--known", "out/review.csv"]) == 0
    assert (len(known), len(new)) == (5, 4) and "warning" not in capsys.readouterr().err
    assert known_in_labels() == answers("out/known.csv") == known | new
    assert Path("out/earlier/review-1.csv").read_bytes() == typed
    for key in ("votes_files", "votes", "workers", "classes", "excluded_workers"):
        assert summary()[key] == before[key]
    for key in ("sample_size", "left_blank", "tasks_covered"):
        assert summary()["audit"][key] == before["audit"][key]


def test_the_folder_of_identify_opens_and_gets_the_scores_of_a_new_one(enter):
    enter("0364754/identify")
    line = ["identify", "votes.csv", "--features", "features.csv", "--no-report", "-o"]
    assert main([*line, "out"]) == main([*line, "new"]) == 0
    tasks, expected = pd.read_csv("out/tasks.csv"), pd.read_csv("new/tasks.csv")
    pd.testing.assert_frame_equal(tasks, expected, atol=1e-3)


def test_older_scores_open_and_are_not_taken_for_those_of_today_s_code(enter, capsys):
    enter("5475530")
    tasks, workers = pd.read_csv("tasks.csv"), pd.read_csv("workers.csv")
    assert main([*IDENTIFY, ".", "--features", "features.npy"]) == 0
    assert "other inputs, settings or code" in capsys.readouterr().err
    assert list(pd.read_csv("tasks.csv")) == list(tasks)
    assert set(workers) <= set(pd.read_csv("workers.csv"))


def test_cached_embeddings_need_no_network(enter, monkeypatch):
    enter("5475530")
    monkeypatch.setenv("WAUM_CACHE", ".")
    monkeypatch.setitem(sys.modules, "timm", None)
    assert main([*IDENTIFY, "out", "--images", "pictures"]) == 0
    expected = pd.read_csv("picture_scores.csv")["waum"]
    np.testing.assert_allclose(pd.read_csv("out/tasks.csv")["waum"], expected, atol=1e-3)
