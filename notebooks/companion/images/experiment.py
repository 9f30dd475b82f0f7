"""Table 4: choose the settings for the machine, label the images each way, train and measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import cpu_count

from companion.images.large import Mode
from companion.images.networks import NETWORKS
from companion.images.runs import ImageTrainer, Setup
from companion.images.tallies import spam_split
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.result import Aggregation
from waum.errors import WaumError, require_whole
from waum.evaluation.protocol import Comparison, Labels, baselines, prune_at_random, waum_name
from waum.metrics import accuracy, ece
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.train import Job, Recipe
from waum.train.devices import as_device
from waum.train.recipe import ConstantRate
from waum.votes import Votes

MAX_PROCESSES = 8  # each holds its own torch, about 0.7 GB


def settings(
    device: str = "auto",
    model: str | None = None,
    epochs: int | None = None,
    repetitions: int | None = None,
    jobs: int | None = None,
    scheduler: str = "",
    scoring_epochs: int | None = None,
) -> tuple[Setup, int, int]:
    """The setup, repetitions and jobs. None is the paper's value on a GPU, a small one on a CPU.

    Scoring lasts `scoring_epochs` at a constant learning rate, as the authors' does. On a CPU it
    follows the same short schedule as the other runs, unless that number is given.
    """
    counts = {"repetitions": repetitions, "jobs": jobs, "scoring_epochs": scoring_epochs}
    for name, count in (counts | {"epochs": epochs}).items():
        if count is not None:
            require_whole(name, count, 1)
    if model is not None and model not in NETWORKS:
        raise WaumError(f"model must be one of {list(NETWORKS)}, not {model!r}")
    mode = Mode.fastest(str(device))
    if not scheduler:  # a cluster may have a device that this machine lacks
        as_device(mode.device)

    if mode.device == "cpu":
        model, epochs, repetitions = model or "small", epochs or 12, repetitions or 3
        jobs = jobs or min(cpu_count(), MAX_PROCESSES)
    else:
        model, epochs, repetitions = model or "resnet18-cifar", epochs or 150, repetitions or 10
        scoring_epochs = scoring_epochs or min(epochs, 50)
    scoring = ConstantRate(scoring_epochs) if scoring_epochs else None
    return Setup(model, Recipe(epochs), mode, scoring), repetitions, jobs or 1


def without_spammers(fitted: Aggregation) -> Aggregation:
    """Dawid–Skene again, without the lower of two groups of spam scores."""
    spammer = spam_split(fitted)["spammer"].to_numpy()
    refitted = dawid_skene(fitted.votes.keep_votes(~spammer[fitted.votes.worker]))
    return replace(refitted, method="Dawid–Skene without spammers")


def all_labels(
    votes: Votes, scores: Sequence[Scores], seeds: Sequence[int], alpha: float
) -> Labels:
    """The six rows of Table 4, then the two controls that it lacks.

    The rows that only model the workers are left out if the votes do not tell workers apart.
    """
    blind = baselines(votes, seeds)
    labels = {name: blind[name] for name in ("MV", "Naive soft")}
    if votes.n_workers > 1:
        labels["DS"] = blind["DS"]
        labels["DS without spammers"] = [without_spammers(blind["DS"][0])] * len(seeds)
        labels["GLAD"] = blind["GLAD"]
    return labels | {
        waum_name(alpha): [prune(votes, each, alpha) for each in scores],
        "WDS": [weighted_dawid_skene(votes)] * len(seeds),
        f"Random pruning α={alpha:g}": [prune_at_random(votes, alpha, seed) for seed in seeds],
    }


def train_and_test(
    runs: ImageTrainer, labels: Labels, seeds: Sequence[int]
) -> tuple[Comparison, pd.DataFrame]:
    """Train a network per method and seed. The table has a row for each, with its `losses`."""
    crowd = runs.crowd
    cases = [
        (name, seed, result)
        for name, results in labels.items()
        for seed, result in zip(seeds, results, strict=True)
    ]
    trained = runs.learn([Job(result.rows, result.proba, seed) for _, seed, result in cases])
    table = pd.DataFrame(
        {
            "method": name,
            "seed": seed,
            "train accuracy": accuracy(result.proba, crowd.y_train[result.rows]),
            "test accuracy": accuracy(run["proba"].numpy(), crowd.y_test),
            "ECE": ece(run["proba"].numpy(), crowd.y_test),
            "best epoch": int(np.argmin(run["losses"])) + 1,
            **{column: run[column] for column in ("device", "seconds", "losses")},
        }
        for (name, seed, result), run in zip(cases, trained, strict=True)
    )
    metrics = table[["method", "train accuracy", "test accuracy", "ECE"]]
    return Comparison(crowd, labels, {}, metrics), table


compare = train_and_test  # the name that released notebooks import


def as_printed(comparison: Comparison, alpha: float) -> pd.DataFrame:
    """The comparison in the layout of Table 4: accuracies in percent."""
    table = comparison.table().rename(index={waum_name(alpha): "WAUM"})
    return table * [100 if "accuracy" in column else 1 for column in table.columns]
