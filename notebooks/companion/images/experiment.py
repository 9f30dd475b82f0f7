"""Train Table 4: choose the settings for the machine, label the images each way, and measure."""

import math
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

import waum
from companion.images.large import Mode, train_large
from companion.images.measures import ece_by_batch, without_spammers
from companion.images.networks import NETWORKS, build
from companion.images.runs import ImageTrainer, Setup, one_thread
from waum.errors import WaumError, require_whole
from waum.evaluation import baselines, prune_at_random, seeds_from
from waum.train.devices import as_device
from waum.train.recipe import ConstantRate, Job, Recipe

MAX_PROCESSES = 8  # each holds its own torch and the images, about 1 GB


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


def plan(
    setup: Setup, seed: int, repetitions: int | None, jobs: int | None
) -> tuple[Sequence[int], int]:
    """The seeds, and how many runs to make at a time. What is None follows the device."""
    usual = (3, min(cpu_count(), MAX_PROCESSES)) if setup.mode.device == "cpu" else (10, 1)
    require_whole("jobs", jobs := usual[1] if jobs is None else jobs, 1)
    return seeds_from(seed, usual[0] if repetitions is None else repetitions), jobs


def forecast(trainer: ImageTrainer, n_seeds: int) -> str:
    """What is to be trained, and how long it will take, from the time of a few steps here."""
    crowd, setup = trainer.crowd, trainer.setup
    n_runs = n_seeds * (8 if crowd.votes.n_workers > 1 else 4)
    epochs = n_seeds * setup.scoring.epochs + n_runs * setup.recipe.epochs
    work = f"Table 4 trains {n_seeds + n_runs} networks ({setup.model}), {epochs:,} epochs in all."
    if trainer.scheduler:
        return f"{work} How long that takes depends on the cluster."
    n, ends = min(len(crowd.y_train), 512), []
    job = Job(np.arange(n), np.eye(crowd.votes.n_classes)[crowd.y_train[:n]])
    network = build(setup.model, crowd.votes.n_classes, seed=0)
    mode = replace(setup.mode, device=str(as_device(setup.mode.device)), compile=None)
    train = partial(train_large, network, crowd.x_train, job, Recipe(epochs=2), mode)
    with one_thread():  # the first epoch warms up
        train(after_epoch=lambda _: ends.append(time.perf_counter()))
    images = epochs * len(crowd.y_train) + n_runs * len(crowd.y_test)  # two tests cost one step
    minutes = math.ceil((ends[1] - ends[0]) * images / n / min(trainer.jobs, n_runs) / 60)
    return f"{work} Expect about {minutes:,} min, less what {trainer.cache} already holds."


def all_labels(scores: waum.Scores, alpha: float, seed: int) -> dict[str, waum.Aggregation]:
    """Each method's labels. Those that only model the workers need to know who voted."""
    votes = scores.votes
    papers = {name: labels for name, (labels,) in baselines(votes, [seed]).items()}
    if votes.n_workers > 1:
        papers["DS without spammers"] = without_spammers(papers["DS"])
        papers["WDS"] = waum.weighted_dawid_skene(votes)
    else:
        del papers["DS"], papers["GLAD"]
    papers["WAUM"] = waum.prune(votes, scores, alpha, per_class=False)
    return papers | {"Random pruning": prune_at_random(votes, alpha, seed)}


def train_and_test(
    trainer: ImageTrainer, cases: Sequence[tuple[str, int, waum.Aggregation]]
) -> pd.DataFrame:
    """Train a network for each (method, seed, labels), and give its row of table_4_runs.csv."""
    crowd, setup, rows = trainer.crowd, trainer.setup, []
    jobs = {f"{name}, seed {seed}": Job(own.rows, own.proba, seed) for name, seed, own in cases}
    rates = Counter(map(setup.recipe.learning_rate, range(setup.recipe.epochs)))
    used = {
        "rates": " then ".join(f"{n} at {rate:g}" for rate, n in rates.items()),
        "scoring epochs": setup.scoring.epochs,
        "training images": len(crowd.y_train),
        "test images": len(crowd.y_test),
        "commit": _commit(),
    }
    for (name, seed, labels), run in zip(cases, trainer.learn(jobs), strict=True):
        row = {"method": name, "seed": seed, "model": setup.model, "epochs": setup.recipe.epochs}
        row["best epoch"] = int(np.nanargmin(run["losses"])) + 1
        row["train accuracy"] = waum.accuracy(labels.proba, crowd.y_train[labels.rows])
        for prefix, proba in {"": run["best"].numpy(), "last ": run["last"].numpy()}.items():
            row[f"{prefix}test accuracy"] = waum.accuracy(proba, crowd.y_test)
            row[f"{prefix}ECE"] = waum.ece(proba, crowd.y_test)
            row[f"{prefix}ECE by batch"] = ece_by_batch(proba, crowd.y_test)
        row |= {column: run[column] for column in ("seconds", "hardware", "precision")}
        row["validation losses"] = " ".join(f"{loss:.3f}" for loss in run["losses"])
        row["pruned"] = " ".join(map(str, np.delete(crowd.votes.task_ids, labels.rows)))
        rows.append(row)
    return pd.DataFrame(rows).round(5).round({"seconds": 1}).assign(**used)


def _commit() -> str:
    """The commit of this code, if it lies in a git repository."""
    if not shutil.which("git"):
        return ""
    command = ["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]
    return subprocess.run([*command, "--exclude=*"], capture_output=True, text=True).stdout.strip()
