"""The speed of the WAUM: python benchmarks/scoring.py. Writes results/bench/scoring.csv."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from memory import thousand_classes

import waum
from waum.errors import MissingData
from waum.evaluation.protocol import experiment
from waum.features import scaler
from waum.files import write_text
from waum.scoring.areas import stacked_targets
from waum.train import Job, Recipe, train_many, train_one

Row = tuple[str, float, str, float]


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def one_at_a_time(x: np.ndarray, jobs: list[Job], watched: bool) -> float:
    """The plain torch loop on every job, with the number of threads that suits it best."""
    watch, cores = (lambda epoch, softmax: None) if watched else None, torch.get_num_threads()
    trial = {}
    for threads in {1, cores}:
        torch.set_num_threads(threads)
        trial[threads] = seconds(lambda: train_one(x, jobs[0], Recipe(epochs=30)))
    torch.set_num_threads(min(trial, key=trial.__getitem__))
    total = seconds(lambda: [train_one(x, job, watch=watch) for job in jobs], repeats=1)
    torch.set_num_threads(cores)
    return total


def worker_jobs(votes: waum.Votes, seed: int) -> list[Job]:
    own = [votes.worker == j for j in range(votes.n_workers)]
    return [Job(votes.task[v], np.eye(votes.n_classes)[votes.label[v]], seed) for v in own]


def table_2() -> list[Row]:
    crowd, seeds = waum.simulate.two_circles(), range(10)
    whole = partial(experiment, crowd, seeds, Recipe())
    labels = whole()[1].labels.values()
    final = [Job(r.rows, r.proba, seed) for each in labels for seed, r in enumerate(each)]
    scoring = [job for seed in seeds for job in worker_jobs(crowd.votes, seed)]
    slow = one_at_a_time(crowd.x_train, scoring, True) + one_at_a_time(crowd.x_train, final, False)
    return [
        (
            "Table 2, whole",
            seconds(whole),
            f"its {len(final + scoring)} networks one at a time",
            slow,
        )
    ]


def labelme() -> list[Row]:
    try:
        crowd = waum.datasets.labelme()
    except MissingData as error:
        print(f"LabelMe is left out: {error}")
        return []
    ours = seconds(lambda: waum.identify(crowd.x_train, crowd.votes, stacked=False))
    slow = one_at_a_time(scaler(crowd.x_train)(crowd.x_train), worker_jobs(crowd.votes, 0), True)
    return [("Per-worker WAUM on LabelMe", ours, "its 59 networks one at a time", slow)]


def against_the_bare_network(name: str, x: np.ndarray, votes: waum.Votes, epochs: int) -> list[Row]:
    """`identify` and `prune`, against training their one network alone. Both are in CPU time."""
    job, recipe = Job(*stacked_targets(votes)), Recipe(epochs=epochs)
    bare = seconds(lambda: train_many(x, [job], recipe), 1, time.process_time)
    ours = seconds(
        lambda: waum.prune(votes, waum.identify(x, votes, epochs=epochs)), 1, time.process_time
    )
    work = f"identify and prune, {votes.n_tasks:,} tasks, {name}, {epochs} epochs"
    return [(work, ours, "the bare network, by the same trainer", bare)]


def ten_classes(epochs: int, n_tasks: int = 100_000) -> list[Row]:
    """Simulated workers. The fewer the epochs, the more Dawid–Skene's fixed cost weighs."""
    rng = np.random.default_rng(0)
    y, task = rng.integers(10, size=n_tasks), np.repeat(np.arange(n_tasks), 3)
    x = rng.standard_normal((n_tasks, 512), np.float32) / np.float32(16)
    x[np.arange(n_tasks), y] += 0.25
    label = np.where(rng.random(len(task)) < 0.7, y[task], rng.integers(10, size=len(task)))
    worker = rng.integers(500, size=len(task))
    votes = waum.Votes(task, worker, label, np.arange(n_tasks), np.arange(500), np.arange(10))
    return against_the_bare_network("512 features, 10 classes", x, votes, epochs)


def main() -> None:
    votes = waum.simulate.three_circles().votes
    rows = [("GLAD on three_circles", seconds(lambda: waum.glad(votes)), "", np.nan)]
    rows += table_2() + labelme() + ten_classes(epochs=150) + ten_classes(epochs=15)
    rows += against_the_bare_network("1,000 classes", *thousand_classes(), epochs=150)
    table = pd.DataFrame(rows, columns=["work", "seconds", "against", "its seconds"])
    table["speed-up"] = table["its seconds"] / table["seconds"]
    write_text(Path("results/bench/scoring.csv"), table.round(3).to_csv(index=False))
    print(table.round(2).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
