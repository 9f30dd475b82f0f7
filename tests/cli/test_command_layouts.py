"""Every command takes every layout of the votes, and names for numbered classes."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

COMMANDS = ["label", "aggregate", "identify --features x.npy --epochs 1"]
LAYOUTS = [
    "bare.txt --no-header --worker 1 --task 2 --label 3",
    "survey.csv --workers-in-rows",
    "monday.csv tuesday.csv",
    "workers",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_layout_gives_the_same_named_labels(waum_command, command):
    truth = np.arange(12) % 2
    rows = [(worker, task, truth[task]) for task in range(12) for worker in ("ann", "bo", "cy")]
    votes = pd.DataFrame(rows, columns=["worker", "task", "label"])
    np.save("x.npy", np.eye(2)[truth])
    votes.to_csv("bare.txt", sep="\t", header=False, index=False)
    votes.pivot(index="worker", columns="task", values="label").to_csv("survey.csv")
    votes[:20].to_csv("monday.csv", index=False)
    votes[20:].to_csv("tuesday.csv", index=False)
    Path("workers").mkdir()
    for worker, theirs in votes.groupby("worker"):
        theirs[["task", "label"]].to_csv(f"workers/{worker}.csv", index=False)

    for layout in LAYOUTS:
        status, out, err = waum_command(f"{command} --classes cat,dog {layout}")
        assert status == 0 and "36 votes of 3 workers on 12 tasks" in err, layout
        assert pd.read_csv(io.StringIO(out))["label"].tolist() == ["cat", "dog"] * 6
