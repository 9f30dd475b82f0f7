"""The crowds that the aggregation benchmarks run on, each a table of votes with its truth."""

from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

import waum
from waum.datasets.downloads import HOST, data_folder, fetch
from waum.errors import MissingData

# Collected by Li, Rubinstein and Cohn (2019): each set's folder, and its two files' checksums.
REAL = pd.read_csv(Path(__file__).with_name("real_sets.csv"), index_col="set")
UPSTREAM = f"{HOST}/yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/data"
COLUMNS = ["task", "worker", "label"]

Crowd = tuple[pd.DataFrame, pd.Series]


def real_file(name: str, part: str) -> Path:
    url = f"{UPSTREAM}/{quote(REAL.loc[name, 'folder'])}/{part}.csv"
    return fetch(f"votes/{name}/{part}.csv", url, REAL.loc[name, part])


def load(name: str) -> Crowd:
    """A named crowd, with tasks, workers and classes numbered from 0, as every peer can read it."""
    if name == "three_circles":
        crowd = waum.simulate.three_circles()
        votes, truth = crowd.votes.to_frame(), pd.Series(crowd.y_train)
    elif name == "cifar10h-stand-in":
        if not (path := data_folder() / name / "votes.zip").is_file():
            raise MissingData(f"{name}/votes.zip is not in the data folder, and has no download")
        table = pd.read_csv(path).query("is_attn_check == 0")
        votes = table[["cifar10_test_test_idx", "annotator_id", "chosen_label"]]
        truth = table.groupby("cifar10_test_test_idx")["true_label"].first()
    else:
        votes = pd.read_csv(real_file(name, "label"))
        truth = pd.read_csv(real_file(name, "truth"), index_col=0)["truth"]
    codes, ids = zip(*(pd.factorize(votes[column], sort=True) for column in votes), strict=True)
    truth = pd.Series(ids[2].get_indexer(truth), ids[0].get_indexer(truth.index))
    return pd.DataFrame(dict(zip(COLUMNS, codes, strict=True))), truth


def large(n_votes: int, n_tasks: int, n_workers: int, n_classes: int, long_tail: bool) -> Crowd:
    """Simulated workers who are right 30% to 95% of the time, with the votes in random order.

    Half of the errors fall on the three classes that follow the true one. With `long_tail`, a few
    classes and a few workers take most of the votes, as on Pl@ntNet.
    """
    rng = np.random.default_rng(0)

    def draw(n: int, size: int) -> np.ndarray:
        share = 1 / (np.arange(n) + 10.0) if long_tail else np.ones(n)
        drawn = rng.choice(n, size, p=share / share.sum())
        drawn[:n] = np.arange(n)  # everyone appears
        return rng.permutation(drawn)

    truth = draw(n_classes, n_tasks)
    task, worker = rng.permutation(np.arange(n_votes) % n_tasks), draw(n_workers, n_votes)
    right = rng.random(n_votes) < rng.uniform(0.3, 0.95, n_workers)[worker]
    error = rng.integers(1, np.where(rng.random(n_votes) < 0.5, 4, n_classes))
    label = (truth[task] + np.where(right, 0, error)) % n_classes
    return pd.DataFrame({"task": task, "worker": worker, "label": label}), pd.Series(truth)


def small_team(
    accuracies: list[float], n_classes: int, apart: float, seed: int
) -> tuple[waum.Votes, np.ndarray, np.ndarray]:
    """Votes, features and truth: independent workers who all label 1,000 Gaussian points.

    The classes' means are `apart` standard deviations from each other.
    """
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=1000)
    wrong = rng.random((len(truth), len(accuracies))) > accuracies
    answers = (truth[:, None] + wrong * rng.integers(1, n_classes, wrong.shape)) % n_classes
    x = rng.normal(size=(len(truth), 10)) + apart / np.sqrt(2) * np.eye(10)[truth]
    return waum.Votes.from_matrix(answers), x, truth


def with_blocs(seed: int) -> Crowd:
    """One or two blocs of 2 to 5 workers who copy a source, beside 2 to 30 independent workers.

    Sources and independent workers are right 60% to 95% of the time, so either may be the better.
    In one crowd in five, only 4 workers of all see each task.
    """
    rng = np.random.default_rng(seed)
    n_classes, n_tasks = rng.choice([2, 3, 5, 10]), rng.choice([300, 1000, 2000])
    truth = rng.integers(n_classes, size=n_tasks)

    def noisy(labels: np.ndarray, accuracy: float) -> np.ndarray:
        wrong = rng.random(n_tasks) > accuracy
        return (labels + wrong * rng.integers(1, n_classes, n_tasks)) % n_classes

    def chosen(n_workers: int, per_task: int) -> np.ndarray:
        return rng.random((n_workers, n_tasks)).argsort(axis=0) < per_task

    copies = []
    for _ in range(rng.choice([1, 1, 2])):
        source, faithfulness = noisy(truth, rng.uniform(0.6, 0.95)), rng.uniform(0.88, 1)
        copies += [noisy(source, faithfulness) for _ in range(rng.integers(2, 6))]
    accuracies = rng.uniform(0.65, 0.9) + rng.uniform(-0.05, 0.05, rng.choice([2, 3, 5, 8, 30]))
    answers = np.array(copies + [noisy(truth, accuracy) for accuracy in accuracies])
    asked = np.ones(answers.shape, dtype=bool)
    asked[len(copies) :] = chosen(len(accuracies), rng.choice([2, 3, 5, 8]))
    worker, task = np.nonzero(chosen(len(answers), 4) if rng.random() < 0.2 else asked)
    table = {"task": task, "worker": worker, "label": answers[worker, task]}
    return pd.DataFrame(table), pd.Series(truth)


def varied(seed: int) -> Crowd:
    """A small simulated crowd that obeys no method's model. Each trait is there or not at random.

    A vote is the best of noisy scores for the classes. The traits: uneven classes and workloads,
    spammers, easy and hard tasks, classes that look alike, tasks that mislead everyone, and
    workers with favourite answers or confusions of their own.
    """
    rng = np.random.default_rng(seed)
    n_classes = rng.choice([2, 2, 2, 3, 4, 5, 8, 10])
    n_tasks, per_task = rng.choice([150, 500, 1500]), rng.choice([3, 5, 5, 10, 20])
    n_workers = max(rng.choice([10, 30, 100, 400]), per_task)

    def trait(most: float) -> float:
        return rng.uniform(0, most) if rng.random() < 0.7 else 0.0

    share = np.exp(trait(1.2) * rng.normal(size=n_classes))
    truth = rng.choice(n_classes, n_tasks, p=share / share.sum())
    keen = trait(2) * rng.normal(size=n_workers) + rng.gumbel(size=(n_tasks, n_workers))
    worker = np.argsort(-keen, axis=1)[:, :per_task].ravel()
    task = np.repeat(np.arange(n_tasks), per_task)
    skill = rng.uniform(0.6, 1.4) * np.log(2 * n_classes) * rng.lognormal(0, trait(0.7), n_workers)
    skill[rng.random(n_workers) < trait(0.4)] = 0
    looks = np.eye(n_classes) + trait(0.3) * rng.normal(size=(n_classes, n_classes))
    looks = looks[truth] + trait(0.5) * rng.normal(size=(n_tasks, n_classes))
    looks *= rng.lognormal(0, trait(0.7), (n_tasks, 1))
    habits = trait(1) * rng.normal(size=(n_workers, 1, n_classes))
    habits = habits + trait(0.8) * rng.normal(size=(n_workers, n_classes, n_classes))
    score = skill[worker, None] * looks[task] + habits[worker, truth[task]]
    label = (score + rng.gumbel(size=score.shape)).argmax(axis=1)
    return pd.DataFrame({"task": task, "worker": worker, "label": label}), pd.Series(truth)
