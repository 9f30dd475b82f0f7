"""Train Table 4: choose the settings for the machine, label the images each way, and measure."""

import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import waum
from companion.images.large import Mode, train_large
from companion.images.networks import NETWORKS, build
from companion.images.runs import ImageTrainer, Setup, one_thread
from companion.images.tallies import spam_split
from waum.errors import WaumError, require_whole
from waum.evaluation.protocol import prune_at_random
from waum.train.devices import as_device
from waum.train.recipe import ConstantRate, Job, Recipe


class LateDrop(Recipe):
    """For a short run: the rate falls tenfold once, for the last sixth of the epochs."""

    def learning_rate(self, epoch: int) -> float:
        return self.lr / 10 if 6 * epoch >= 5 * self.epochs else self.lr


def settings(
    device: str = "auto",
    model: str | None = None,
    epochs: int | None = None,
    scoring_epochs: int | None = None,
) -> Setup:
    """What is None takes the paper's value on a GPU, and that of the stand-in on a CPU."""
    for name, count in {"epochs": epochs, "scoring_epochs": scoring_epochs}.items():
        if count is not None:
            require_whole(name, count, 1)
    if model is not None and model not in NETWORKS:
        raise WaumError(f"model must be one of {list(NETWORKS)}, not {model!r}")
    device = as_device(device).type if device == "auto" else str(device)
    mode = Mode(device, half=True, compile="inductor" if device.startswith("cuda") else None)
    recipe: Recipe
    if device == "cpu":
        model, recipe, scoring = model or "resnet18-quarter", LateDrop(epochs or 30), 10
    else:
        model, recipe, scoring = model or "resnet18-cifar", Recipe(epochs or 150), 50
    return Setup(model, recipe, ConstantRate(scoring_epochs or min(recipe.epochs, scoring)), mode)


def seconds_per_epoch(crowd: waum.Crowd, setup: Setup) -> float:
    """From the time that a few steps take here, before any compilation."""
    n, ends = min(len(crowd.y_train), 512), []
    job = Job(np.arange(n), np.eye(crowd.votes.n_classes)[crowd.y_train[:n]])
    network = build(setup.model, crowd.votes.n_classes, seed=0)
    mode = replace(setup.mode, device=str(as_device(setup.mode.device)), compile=None)
    with one_thread():
        train_large(
            network,
            crowd.x_train,
            job,
            Recipe(epochs=2),  # the first one warms up
            mode,
            after_epoch=lambda _: ends.append(time.perf_counter()),
        )
    return (ends[1] - ends[0]) * len(crowd.y_train) / n


def all_labels(scores: waum.Scores, alpha: float, seed: int) -> dict[str, waum.Aggregation]:
    """Each method's labels. Those that only model the workers need to know who voted."""
    votes = scores.votes
    labels = {
        "MV": waum.majority_vote(votes, seed),
        "Naive soft": waum.naive_soft(votes),
        "WAUM": waum.prune(votes, scores, alpha, per_class=False),
        "Random pruning": prune_at_random(votes, alpha, seed),
    }
    if votes.n_workers > 1:
        labels["DS"] = waum.dawid_skene(votes)
        spammer = spam_split(labels["DS"])["spammer"].to_numpy()
        labels["DS without spammers"] = waum.dawid_skene(votes.keep_votes(~spammer[votes.worker]))
        labels["GLAD"] = waum.glad(votes)
        labels["WDS"] = waum.weighted_dawid_skene(votes)
    return labels


def ece_by_batch(proba: NDArray[Any], truth: NDArray[Any]) -> float:
    """The ECE of the authors' library: a mean over batches of 64, taken class by class."""
    batches = np.split(np.argsort(truth, kind="stable"), range(64, len(truth), 64))
    return sum(len(rows) * waum.ece(proba[rows], truth[rows]) for rows in batches) / len(truth)


def train_and_test(
    trainer: ImageTrainer, cases: Sequence[tuple[str, int, waum.Aggregation]]
) -> pd.DataFrame:
    """Train a network for each (method, seed, labels), and give its row of table_4_runs.csv."""
    crowd, setup, rows = trainer.crowd, trainer.setup, []
    jobs = {f"{name}, seed {seed}": Job(own.rows, own.proba, seed) for name, seed, own in cases}
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(describe, cwd=Path(__file__).parent, capture_output=True, text=True)
    for (name, seed, labels), run in zip(cases, trainer.learn(jobs), strict=True):
        row = {"method": name, "seed": seed, "model": setup.model, "epochs": setup.recipe.epochs}
        row["best epoch"] = int(np.nanargmin(run["losses"])) + 1
        row["train accuracy"] = waum.accuracy(labels.proba, crowd.y_train[labels.rows])
        for prefix, proba in {"": run["best"].numpy(), "last ": run["last"].numpy()}.items():
            row[f"{prefix}test accuracy"] = waum.accuracy(proba, crowd.y_test)
            row[f"{prefix}ECE"] = waum.ece(proba, crowd.y_test)
            row[f"{prefix}ECE by batch"] = ece_by_batch(proba, crowd.y_test)
        row |= {column: run[column] for column in ("seconds", "hardware", "precision")}
        row["commit"] = commit.stdout.strip()
        row["validation losses"] = " ".join(f"{loss:.3f}" for loss in run["losses"])
        row["pruned"] = " ".join(map(str, np.delete(crowd.votes.task_ids, labels.rows)))
        rows.append(row)
    return pd.DataFrame(rows).round(5).round({"seconds": 1})
