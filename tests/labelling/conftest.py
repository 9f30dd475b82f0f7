import numpy as np
import pytest

import waum


def _simulate(accuracies, per_task, n_tasks=400, n_classes=3, shares=None, seed=0):
    """Workers who err evenly, on well separated Gaussian classes: votes, features and truth."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(n_classes, n_tasks, p=shares)
    task = np.repeat(np.arange(n_tasks), per_task)
    worker = rng.random((n_tasks, len(accuracies))).argsort(axis=1)[:, :per_task].ravel()
    wrong = rng.random(len(task)) > np.asarray(accuracies)[worker]
    answer = (truth[task] + wrong * rng.integers(1, n_classes, len(task))) % n_classes
    ids = np.arange(n_tasks), np.arange(len(accuracies)), np.arange(n_classes)
    x = 1.5 * rng.normal(size=(n_classes, 16))[truth] + rng.normal(size=(n_tasks, 16))
    return waum.Votes(task, worker, answer, *ids), x, truth


@pytest.fixture(scope="session")
def simulate():
    return _simulate
