"""Noisy pictures of the RGB cube's corners, and their workers: the talk's simulator.

`colours` is a small crowd made from the slides alone. `colour_tasks` and `colour_crowd` follow
Lefort, Charlier, Salmon and Joly, "Crowdsourcing label noise simulation on image classification
tasks", Journées de Statistique, 2022.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.errors import WaumError, require_whole
from waum.simulate.difficulties import assign
from waum.votes import Votes

NAMES = np.array(["black", "blue", "green", "cyan", "red", "magenta", "yellow", "white"])
CHANNELS = np.array([4, 2, 1])  # a class number's bits are its red, green and blue
CORNERS = (np.arange(8)[:, None] & CHANNELS > 0).astype(np.float32)
NEIGHBOURS = np.arange(8)[:, None] ^ CHANNELS  # the three colours that differ in one channel

VARIANCES = np.array([0.0032, 0.0068, 0.0147, 0.0316])
BLUR = 0.5  # the Gaussian's standard deviation, in pixels
TEST_SHARE = 0.3


def colours(
    seed: int = 0,
    *,
    n_tasks: int = 500,
    n_workers: int = 25,
    n_spammers: int = 6,
    difficulty: float | tuple[float, float] = (0.0, 0.6),
    votes_per_task: int | tuple[int, int] | None = None,
    size: int = 8,
    wavering: tuple[float, float] = (0.05, 0.5),
) -> Crowd:
    """Pictures of size × size × 3 pixels, each with a difficulty d, fixed or drawn from a range.

    The last `n_spammers` workers answer any colour. The others perceive a share of foreign pixels
    around d and keep the true colour if it is under one half; if not, they name the neighbour that
    they perceive most. Their perception's variance, as a share of the largest possible, is drawn
    from `wavering` for each pair of colours. By default every worker sees every task. The test set
    is as many pictures again.
    """
    low, high = np.broadcast_to(difficulty, 2)
    if not (0 <= low <= high <= 1 and 0 < wavering[0] <= wavering[1] < 1):
        raise WaumError(f"difficulty {difficulty} and wavering {wavering} must lie between 0 and 1")
    if not 0 <= n_spammers <= n_workers:
        raise WaumError(f"a crowd of {n_workers} workers cannot hold {n_spammers} spammers")
    rng = np.random.default_rng(seed)
    n_votes = n_workers if votes_per_task is None else votes_per_task
    task, worker = assign(rng, n_tasks, n_workers, n_votes)
    y, d = rng.integers(8, size=2 * n_tasks), rng.uniform(low, high, 2 * n_tasks)
    nu = rng.dirichlet([1 / 3] * 3, 2 * n_tasks)
    x = pictures(rng, y, d, nu, size)

    # One variance per edge of the cube: the edge along a channel is named by its darker end.
    by_edge = rng.uniform(*wavering, (n_workers, 8, 3))
    truth = y[task]
    sigma = by_edge[worker[:, None], truth[:, None] & ~CHANNELS, np.arange(3)]
    doubts = _perceive(rng, d[task], sigma.mean(axis=1)) > 0.5
    rival = _perceive(rng, (1 - d[task, None]) * nu[task], sigma).argmax(axis=1)
    honest = np.arange(n_workers) < n_workers - n_spammers
    label = np.where(doubts, NEIGHBOURS[truth, rival], truth)
    label = np.where(honest[worker], label, rng.integers(8, size=len(task)))

    votes = Votes(task, worker, label, np.arange(n_tasks), np.arange(n_workers), NAMES)
    train, test = slice(n_tasks), slice(n_tasks, None)
    return Crowd(
        "colours", x[train], y[train], x[test], y[test], votes,
        difficulty=d[train], good_workers=honest, simulated=True,
    )  # fmt: skip


def pictures(
    rng: np.random.Generator, y: NDArray[np.int64], d: Floats, nu: Floats, size: int = 8
) -> Floats:
    """Each pixel switches with chance d, to the neighbour that leads a Dirichlet(ν) draw."""
    shape = (len(y), size, size)
    leader = rng.gamma(nu[:, None, None], size=(*shape, 3)).argmax(axis=-1)
    own = y[:, None, None]
    return CORNERS[np.where(rng.random(shape) < d[:, None, None], NEIGHBOURS[own, leader], own)]


def _perceive(rng: np.random.Generator, mean: Floats, sigma: Floats) -> Floats:
    """A Beta draw with this mean and the variance sigma × mean × (1 − mean)."""
    mean, concentration = mean.clip(1e-9, 1 - 1e-9), 1 / sigma - 1
    return rng.beta(mean * concentration, (1 - mean) * concentration)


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

    by_edge = rng.choice(VARIANCES, (n_workers, 8, 3))
    variance = by_edge[:, colour[:, None] & ~CHANNELS, np.arange(3)]  # workers × tasks × 3
    doubts = _perceive_capped(rng, d, variance.max(axis=2)) >= 0.5
    rival = _perceive_capped(rng, (1 - d[:, None]) * nu, variance).argmax(axis=2)
    answers = np.where(doubts, NEIGHBOURS[colour, rival], colour)
    honest = np.arange(n_workers) < n_workers - n_spammers
    answers[~honest] = rng.integers(8, size=(n_spammers, n_train))

    task, worker = np.indices((n_train, n_workers)).reshape(2, -1)
    votes = Votes(task, worker, answers.T.ravel(), np.arange(n_train), np.arange(n_workers), NAMES)
    return Crowd(
        "colour_crowd", tasks.pictures[train], colour, tasks.pictures[test], tasks.colour[test],
        votes, difficulty=d, good_workers=honest, simulated=True,
    )  # fmt: skip


def _perceive_capped(rng: np.random.Generator, mean: Floats, variance: Floats) -> Floats:
    """A Beta draw with this mean. The variance is capped so that the Beta's α is at least 1."""
    mean = mean.clip(1e-9, 1 - 1e-9)
    alpha = np.maximum(mean * (mean * (1 - mean) / variance - 1), 1)
    return rng.beta(alpha, alpha * (1 - mean) / mean)
