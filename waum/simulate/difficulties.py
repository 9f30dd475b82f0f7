"""The crowd of Appendix E.1: easy, hard and random tasks; good and bad workers."""

import numpy as np

from waum.crowd import Crowd
from waum.errors import WaumError
from waum.simulate.assignment import assign
from waum.votes import Votes

LEVELS = ("easy", "hard", "random")
RIGHT = np.array([[1.0, 1.0], [0.55, 0.75], [0.5, 0.5]])  # Table 8: level × (bad, good) worker
DISTANCE = np.array([2.0, 0.75, 0.0])  # of each level's centre from the class boundary


def three_difficulties(
    seed: int = 0,
    *,
    n_tasks: int = 1000,
    n_workers: int = 50,
    shares: tuple[float, float, float] = (0.53, 0.27, 0.2),
    good: float = 0.75,
    votes_per_task: int | tuple[int, int] = (1, 10),
) -> Crowd:
    """Two classes. `difficulty` is 0, 1 or 2 for an easy, a hard or a random task.

    Tasks take these levels with the chances `shares`, and a worker is good with the chance `good`.
    The paper's tasks have no features. Ours have two: the first is the signed distance to the
    class boundary, shorter for harder tasks, plus noise; the second is noise alone. The test set
    is as many tasks again, drawn in the same way.
    """
    if len(shares) != 3 or min(shares) < 0 or not np.isclose(sum(shares), 1) or not 0 <= good <= 1:
        raise WaumError(
            f"shares must be three chances that sum to 1, and good one: {shares}, {good}"
        )
    rng = np.random.default_rng(seed)
    task, worker = assign(rng, n_tasks, n_workers, votes_per_task)
    is_good = rng.random(n_workers) < good
    y = np.concatenate([rng.permutation(n_tasks) % 2 for _ in ("train", "test")])
    level = rng.choice(3, 2 * n_tasks, p=np.divide(shares, sum(shares)))
    x = rng.normal(0, (0.5, 1.0), (2 * n_tasks, 2))
    x[:, 0] += (2 * y - 1) * DISTANCE[level]

    right = rng.random(len(task)) < RIGHT[level[task], is_good[worker].astype(int)]
    label = np.where(right, y[task], 1 - y[task])
    votes = Votes(task, worker, label, np.arange(n_tasks), np.arange(n_workers), np.arange(2))
    train, test = slice(n_tasks), slice(n_tasks, None)
    return Crowd(
        "three_difficulties", x[train], y[train], x[test], y[test], votes,
        difficulty=level[train], good_workers=is_good, simulated=True,
    )  # fmt: skip
