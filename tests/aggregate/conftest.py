import numpy as np
import pandas as pd
import pytest

from waum.aggregate.methods import METHODS


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(scope="session")
def draw():
    """A function that draws a crowd of unequal workers: its table of votes, and the truth."""

    def draw(seed=0, n_tasks=60, n_workers=7, n_classes=3, seen=0.6):
        rng = np.random.default_rng(seed)
        truth = rng.integers(n_classes, size=n_tasks)
        asked = rng.random((n_tasks, n_workers)) < seen
        asked[np.arange(n_tasks), rng.integers(n_workers, size=n_tasks)] = True
        task, worker = np.nonzero(asked)
        knows = rng.random(len(task)) < np.linspace(0.3, 0.9, n_workers)[worker]
        label = np.where(knows, truth[task], rng.integers(n_classes, size=len(task)))
        return pd.DataFrame({"task": task, "worker": worker, "label": label}), truth

    return draw
