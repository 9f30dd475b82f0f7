"""A crowd with many classes, most of them rare, as in the identification of plants."""

import numpy as np

from waum.crowd import Crowd
from waum.errors import WaumError
from waum.simulate.assignment import assign
from waum.votes import Votes

N_FEATURES = 16
SPREAD = 0.35  # of a class around its centre, per feature; centres lie at distance 1.5 from 0
TEST_TASKS = 50  # per class


def long_tail(
    seed: int = 0,
    *,
    n_tasks: int = 1000,
    n_classes: int = 15,
    imbalance: float = 30.0,
    n_workers: int = 10,
    votes_per_task: int | tuple[int, int] = 3,
) -> Crowd:
    """Gaussian classes whose shares fall geometrically: the first is `imbalance` times the last.

    Each worker is right with a chance drawn from 0.6 to 0.9, the same on every class, and otherwise
    names another class at random. A rare class is thus no harder than a common one, only rarer. The
    test set has as many tasks of each class.
    """
    if not (2 <= n_classes <= n_tasks and 1 <= imbalance < np.inf):
        raise WaumError(
            f"a long tail needs from 2 to n_tasks = {n_tasks} classes and an imbalance of at "
            f"least 1, not {n_classes} and {imbalance}"
        )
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
    votes = Votes(task, worker, label, np.arange(n_tasks), np.arange(n_workers), classes)
    return Crowd("long_tail", x_train, y_train, x_test, y_test, votes, simulated=True)
