"""The talk's simulator as its own paper specifies it.

Lefort, Charlier, Salmon and Joly, "Crowdsourcing label noise simulation on image classification
tasks", Journées de Statistique, 2022. `colours` is a smaller crowd made from the slides alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.errors import WaumError, require_whole
from waum.simulate.images import CHANNELS, CORNERS, NAMES, NEIGHBOURS
from waum.votes import Votes

VARIANCES = np.array([0.0032, 0.0068, 0.0147, 0.0316])
BLUR = 0.5  # the Gaussian's standard deviation, in pixels
TEST_SHARE = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class ColourTasks:
    """Each task's picture, true colour, difficulty d, and share ν of each of its neighbours."""

    pictures: Floats
    colour: NDArray[np.int64]
    difficulty: Floats
    nu: Floats

    @property
    def runner_up(self) -> NDArray[np.int64]:
        """The neighbour with the largest ν."""
        return NEIGHBOURS[self.colour, self.nu.argmax(axis=1)]


def colour_tasks(
    seed: int = 0,
    *,
    n_tasks: int = 500,
    difficulty: float | tuple[float, float] = (0.0, 0.6),
    size: int = 64,
) -> ColourTasks:
    """Blurred pictures of size × size × 3, with a difficulty d that is fixed or drawn from a range.

    Each pixel switches with probability d, to the neighbour that leads a Dirichlet(ν) draw.
    """
    require_whole("n_tasks", n_tasks, 2)
    require_whole("size", size, 1)
    low, high = np.broadcast_to(difficulty, 2)
    if not 0 <= low <= high <= 1:
        raise WaumError(f"difficulty must lie between 0 and 1, not {difficulty}")
    rng = np.random.default_rng([seed, 0])
    colour, d = rng.integers(8, size=n_tasks), rng.uniform(low, high, n_tasks)
    nu = rng.dirichlet([1 / 3] * 3, n_tasks)
    pictures = np.empty((n_tasks, size, size, 3), np.float32)
    for i, picture in enumerate(pictures):
        switched = rng.random((size, size)) < d[i]
        leader = rng.gamma(nu[i], size=(switched.sum(), 3)).argmax(axis=1)
        picture[:] = CORNERS[colour[i]]
        picture[switched] = CORNERS[NEIGHBOURS[colour[i], leader]]
    return ColourTasks(gaussian_filter(pictures, (0, BLUR, BLUR, 0)), colour, d, nu)


def colour_crowd(
    tasks: ColourTasks, seed: int = 0, *, n_workers: int = 100, n_spammers: int = 88
) -> Crowd:
    """Every worker votes on the first 70% of the tasks. The rest are the test set.

    A worker has one of `VARIANCES` for each edge of the cube. They answer the true colour if a
    Beta draw of mean d, with the largest variance among that colour's edges, is under one half.
    Otherwise they name the neighbour with the largest Beta draw of mean (1 − d) ν. The last
    `n_spammers` workers answer any colour.
    """
    require_whole("n_workers", n_workers, 1)
    if not 0 <= n_spammers <= n_workers:
        raise WaumError(f"a crowd of {n_workers} workers cannot hold {n_spammers} spammers")
    rng = np.random.default_rng([seed, 1])
    n_train = round(len(tasks.colour) * (1 - TEST_SHARE))
    train, test = slice(n_train), slice(n_train, None)
    colour, d, nu = tasks.colour[train], tasks.difficulty[train], tasks.nu[train]

    # The edge along a channel is named by its darker end.
    by_edge = rng.choice(VARIANCES, (n_workers, 8, 3))
    variance = by_edge[:, colour[:, None] & ~CHANNELS, np.arange(3)]  # workers × tasks × 3
    doubts = perceived(rng, d, variance.max(axis=2)) >= 0.5
    rival = perceived(rng, (1 - d[:, None]) * nu, variance).argmax(axis=2)
    answers = np.where(doubts, NEIGHBOURS[colour, rival], colour)
    honest = np.arange(n_workers) < n_workers - n_spammers
    answers[~honest] = rng.integers(8, size=(n_spammers, n_train))

    task, worker = np.indices((n_train, n_workers)).reshape(2, -1)
    votes = Votes(task, worker, answers.T.ravel(), np.arange(n_train), np.arange(n_workers), NAMES)
    return Crowd(
        "colour_crowd", tasks.pictures[train], colour, tasks.pictures[test], tasks.colour[test],
        votes, difficulty=d, good_workers=honest, simulated=True,
    )  # fmt: skip


def perceived(rng: np.random.Generator, mean: Floats, variance: Floats) -> Floats:
    """A Beta draw with this mean. The variance is capped so that the Beta's α is at least 1."""
    mean = mean.clip(1e-9, 1 - 1e-9)
    alpha = np.maximum(mean * (mean * (1 - mean) / variance - 1), 1)
    return rng.beta(alpha, alpha * (1 - mean) / mean)
