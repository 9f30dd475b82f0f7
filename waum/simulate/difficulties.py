"""Crowds with a known difficulty: hard and random tasks (Appendix E.1), or rare classes."""

import numpy as np

from waum.crowd import Crowd
from waum.errors import WaumError
from waum.votes import Indices, Votes

LEVELS = ("easy", "hard", "random")
RIGHT = np.array([[1.0, 1.0], [0.55, 0.75], [0.5, 0.5]])  # Table 8: level × (bad, good) worker
DISTANCE = np.array([2.0, 0.75, 0.0])  # of each level's centre from the class boundary

N_FEATURES = 16
SPREAD = 0.35  # of a class around its centre, per feature; centres lie at distance 1.5 from 0
TEST_TASKS = 50  # per class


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
    has as many tasks as the training set, drawn in the same way.
    """
    if len(shares) != 3 or min(shares) < 0 or not np.isclose(sum(shares), 1) or not 0 <= good <= 1:
        raise WaumError(
            f"shares must be three chances that sum to 1, and good must be from 0 to 1, "
            f"not {shares} and {good}"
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


def long_tail(
    seed: int = 0,
    *,
    n_tasks: int = 1000,
    n_classes: int = 15,
    imbalance: float = 30.0,
    n_workers: int = 10,
    votes_per_task: int | tuple[int, int] = 3,
    single: float = 0.0,
) -> Crowd:
    """Gaussian classes whose shares fall geometrically: the first is `imbalance` times the last.

    Each worker is right with a chance drawn from 0.6 to 0.9, the same on every class, and otherwise
    names another class at random. A rare class is thus no harder than a common one, only rarer. The
    test set has the same number of tasks in each class. With the chance `single`, a task keeps only
    one of its votes.
    """
    if not (2 <= n_classes <= n_tasks and 1 <= imbalance < np.inf):
        raise WaumError(
            f"a long tail needs from 2 to n_tasks = {n_tasks} classes and an imbalance of at "
            f"least 1, not {n_classes} and {imbalance}"
        )
    if not 0 <= single <= 1:
        raise WaumError(f"single is the share of tasks with one vote, from 0 to 1, not {single}")
    rng = np.random.default_rng(seed)
    task, worker = assign(rng, n_tasks, n_workers, votes_per_task)
    classes, share = np.arange(n_classes), np.geomspace(imbalance, 1, n_classes)
    spare = np.rint(np.cumsum(share) / share.sum() * (n_tasks - n_classes)).astype(int)
    y_train = rng.permutation(np.repeat(classes, 1 + np.diff(spare, prepend=0)))
    y_test = np.repeat(classes, TEST_TASKS)
    centres = rng.normal(size=(n_classes, N_FEATURES))
    centres *= 1.5 / np.linalg.norm(centres, axis=1, keepdims=True)
    x_train, x_test = (rng.normal(centres[y], SPREAD) for y in (y_train, y_test))

    right = rng.random(len(task)) < rng.uniform(0.6, 0.9, n_workers)[worker]
    label = (y_train[task] + np.where(right, 0, rng.integers(1, n_classes, len(task)))) % n_classes
    is_first_vote = np.diff(task, prepend=-1) > 0
    kept = is_first_vote | (rng.random(n_tasks) >= single)[task]
    ids = np.arange(n_tasks), np.arange(n_workers), classes
    votes = Votes(task[kept], worker[kept], label[kept], *ids)
    return Crowd("long_tail", x_train, y_train, x_test, y_test, votes, simulated=True)


def assign(
    rng: np.random.Generator, n_tasks: int, n_workers: int, votes_per_task: int | tuple[int, int]
) -> tuple[Indices, Indices]:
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
