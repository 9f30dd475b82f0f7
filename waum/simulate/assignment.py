"""Which workers see which task."""

import numpy as np
from numpy.typing import NDArray

from waum.errors import WaumError


def assign(
    rng: np.random.Generator, n_tasks: int, n_workers: int, votes_per_task: int | tuple[int, int]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The task and the worker of each vote. A (low, high) number of votes is drawn uniformly."""
    low, high = np.broadcast_to(votes_per_task, 2)
    if n_tasks < 1 or not 1 <= low <= high <= n_workers:
        raise WaumError(
            f"a crowd needs a task, and from 1 to n_workers = {n_workers} votes per task, "
            f"not {n_tasks} tasks with {votes_per_task}"
        )
    counts = rng.integers(low, high + 1, n_tasks)
    workers = [rng.choice(n_workers, count, replace=False) for count in counts]
    return np.repeat(np.arange(n_tasks), counts), np.concatenate(workers)
