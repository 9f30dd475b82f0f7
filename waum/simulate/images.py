"""Small noisy pictures of the RGB cube's corners, and their workers, after the talk's slides."""

import numpy as np
from numpy.typing import NDArray

from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.simulate.assignment import assign
from waum.votes import Votes

NAMES = np.array(["black", "blue", "green", "cyan", "red", "magenta", "yellow", "white"])
CHANNELS = np.array([4, 2, 1])  # a class number's bits are its red, green and blue
CORNERS = (np.arange(8)[:, None] & CHANNELS > 0).astype(np.float32)
NEIGHBOURS = np.arange(8)[:, None] ^ CHANNELS  # the three colours that differ in one channel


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
