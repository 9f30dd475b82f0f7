"""The ambiguity of a task: the chance that two more workers would give it different answers.

If we knew the share θ[k] of all workers who would answer k, that chance would be 1 − Σ θ². Before
a task's votes are seen, θ is Dirichlet(κ m), where m holds the shares of the votes on similar
tasks, and κ is the number of votes that m is worth. After them, θ is Dirichlet(b), where b is κ m
plus the task's vote counts:

    ambiguity = 1 − Σ b (b + 1) / (B (B + 1)),   where B = Σ b.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from waum.aggregate.checks import DENSE_LIMIT, ENOUGH_TASKS
from waum.aggregate.result import Floats
from waum.aggregate.tables import shares, tally
from waum.errors import WaumError, WaumWarning, require_whole
from waum.features import scaler, task_features
from waum.labelling.predict import LANDMARKS, KernelRidge, squared_distances
from waum.votes import Indices, Votes, require_order, require_votes

LANDMARKS_PER_ROOT = 14  # times the square root of the number of tasks; more only add time
CANDIDATES = 2000  # the random tasks among which each task finds its neighbours
SAMPLE_CELLS = 500_000  # tasks × classes, on which the slopes are fitted
CLASS_SPREAD = 0.2  # the prior's standard deviation of a class's slope around the common one
CONVINCING = 10.0  # a gain in log-likelihood that useless features very seldom reach
GUESS_WORTH = 10  # the number of measured tasks that a guess at κ is worth
TINY = 1e-9


def ambiguity(votes: Votes, x: Any = None, seed: int = 0) -> Floats:
    """For each task, the chance that two more workers would give different answers.

    - `x`: features, where `x[i]` belongs to `votes.task_ids[i]`. They are used if they predict the
      votes of held-out tasks. Otherwise there is a warning, and the result is that without them.
    - `seed` draws the tasks to which a large crowd's other tasks are compared.

    A task without a vote gets what its features, or else the whole crowd, lead us to expect. A
    worker who answers a task again counts once. `prune` takes `-ambiguity(votes, x)` as its scores.
    """
    require_order("ambiguity(votes, x)", Votes, votes, x)
    require_votes(votes)
    require_whole("seed", seed, 0)
    votes = once_per_worker(votes, seed)
    counts = tally(votes)
    observed = shares(counts)
    m, remoteness = _expected_shares(votes, observed, x, seed)
    kappa = _concentration(votes, observed, m, remoteness)

    # This is Σ b², multiplied out so that only the classes with a vote are visited.
    m_squared = np.einsum("ik,ik->i", m, m, dtype=float)
    m_counts = counts.multiply(m).sum(axis=1)
    b_squared = kappa**2 * m_squared + 2 * kappa * m_counts + counts.power(2).sum(axis=1)
    b_total = kappa + votes.votes_per_task
    chance = 1 - (b_squared + b_total) / (b_total * (b_total + 1))
    return chance.round(12).clip(0, 1)  # so that rounding errors break no ties


def once_per_worker(votes: Votes, seed: int) -> Votes:
    """The votes with one answer, drawn at random, of each worker who answered a task again.

    A crowd of one worker holds votes that came without their workers' ids, and keeps them all.
    """
    pairs = pd.Series(votes.task * votes.n_workers + votes.worker)
    if votes.n_workers == 1 or pairs.is_unique:
        return votes
    again = pairs.sample(frac=1, random_state=seed).duplicated()
    return votes.keep_votes(~again.sort_index().to_numpy())


def _concentration(
    votes: Votes, observed: sparse.csr_array, m: Floats, remoteness: float
) -> Floats:
    """For each task, the κ under which votes like its own disagree as much as they are seen to.

    Knowing the task explains the part 1 / (κ + 1) of the disagreement that m predicts. We measure
    that part for each class, as Fleiss's kappa does, and a task averages it over its votes.

    Single votes say nothing about that part, and a guess then stands. It is one half, the middle of
    its range, if a task's neighbours are as remote as other tasks, and less as they come closer.
    """
    n_votes = votes.votes_per_task
    seen = observed.sum(axis=0) - observed.power(2).sum(axis=0)
    visible = 1 - 1 / n_votes.clip(1)  # n votes show this much of a disagreement, on average
    predicted = np.einsum("i,ik->k", visible, m * (1 - m)) + TINY
    n_tasks = (n_votes > 1) @ observed  # with several votes, by class

    measured = max(1 - seen.sum() / predicted.sum(), 0)
    guessed = max(remoteness / 2, TINY)
    overall = _shrunk_to_guess(measured, n_tasks.sum(), guessed)
    by_class = _shrunk_to_guess(np.maximum(1 - seen / predicted, 0), n_tasks, guessed=overall)
    explained = np.where(votes.voted, observed @ by_class, overall)
    return 1 / explained - 1


def _shrunk_to_guess(measured: Any, n_tasks: Any, guessed: float) -> Any:
    """A value that moves from the guess to the measurement as more tasks are measured."""
    return (n_tasks * measured + GUESS_WORTH * guessed) / (n_tasks + GUESS_WORTH)


def _expected_shares(
    votes: Votes, observed: sparse.csr_array, x: Any, seed: int
) -> tuple[Floats, float]:
    """The shares m of each task, from the other tasks' votes, and how remote its neighbours are.

    Without useful features, m is one row for all the tasks, and every task is a neighbour.
    """
    usual = (observed.sum(axis=0) + 1 / votes.n_classes) / (votes.voted.sum() + 1)
    if x is None:
        return usual[None], 1.0
    if votes.n_tasks * votes.n_classes > DENSE_LIMIT:
        raise WaumError(
            f"with features, tasks × classes must be at most {DENSE_LIMIT:,}, not "
            f"{votes.n_tasks:,} × {votes.n_classes:,}; score them in parts, or without features"
        )
    x = task_features(x, votes)
    voted = np.random.default_rng(seed).permutation(np.flatnonzero(votes.voted))
    if len(voted) >= ENOUGH_TASKS:
        targets = observed.astype(np.float32).toarray()
        n_landmarks = min(LANDMARKS, int(LANDMARKS_PER_ROOT * np.sqrt(len(voted))))
        regression = KernelRidge(x, votes.voted, targets, seed, n_landmarks)(targets)
        nearby, remoteness = _neighbours_votes(x, observed.multiply(1 / usual).tocsr(), voted)
        clues = np.stack([regression, np.log1p(nearby)])

        sample = voted[: SAMPLE_CELLS // votes.n_classes]
        _, evidence = _best_slopes(clues[:, sample], usual, targets[sample], class_spread=0)
        if evidence > CONVINCING:
            slopes, _ = _best_slopes(clues[:, sample], usual, targets[sample], CLASS_SPREAD)
            return _predicted(clues, usual, slopes), remoteness
    message = "the features do not predict held-out votes, so they did not help and are unused"
    warnings.warn(message, WaumWarning, stacklevel=3)
    return usual[None], 1.0


def _neighbours_votes(x: Floats, table: sparse.csr_array, voted: Indices) -> tuple[Floats, float]:
    """For each task, the sum of its neighbours' rows of `table`, in which the nearer weigh more.

    It also returns their remoteness: their squared distance over that between any two tasks.
    """
    x = scaler(x, length=0.5**0.5)(x).reshape(len(x), -1)  # two rows now lie about 1 apart
    others, rows = x[voted[:CANDIDATES]], table[voted[:CANDIDATES]].astype(np.float32)
    n_neighbours = int(2 * np.sqrt(len(others)))
    sums, remoteness = [], []
    for block in np.array_split(x, 1 + len(x) // CANDIDATES):
        squared = squared_distances(block, others)
        squared[squared < 1e-5] = 1e6  # a task is no neighbour of itself, nor of a copy of its row
        nearest = np.partition(squared, n_neighbours, axis=1)[:, : n_neighbours + 1]
        first, last = nearest.min(axis=1, keepdims=True), nearest[:, -1:]
        weights = ((last - squared).clip(0) / (last - first + TINY)) ** 2
        sums.append(weights @ rows)
        remoteness.append(nearest.mean(axis=1))
    return np.concatenate(sums), min(float(np.median(np.concatenate(remoteness))), 1.0)


def _predicted(clues: Floats, usual: Floats, slopes: Floats) -> Floats:
    """m = softmax(log usual + Σ slope × clue), with a slope for each clue and class."""
    logits = np.einsum("ck,cik->ik", slopes.astype(clues.dtype), clues)
    logits += np.log(usual)
    return softmax(logits, axis=1)


def _best_slopes(
    clues: Floats, usual: Floats, observed: Floats, class_spread: float
) -> tuple[Floats, float]:
    """The likeliest slopes of `_predicted`, and the log-likelihood that they gain over zeros.

    On a clue of standard deviation 1, the prior of the classes' common slope is standard normal.
    """
    clues = clues.astype(float)
    unit = 1 / (clues.std(axis=(1, 2))[:, None] + TINY)

    def slopes_of(z: Floats) -> Floats:
        common, own = np.hsplit(z.reshape(len(clues), -1), [1])
        return unit * (common + class_spread * own)

    def loss(z: Floats) -> tuple[float, Floats]:
        m = _predicted(clues, usual, slopes_of(z))
        by_class = unit * np.einsum("cik,ik->ck", clues, m - observed)
        gradient = np.c_[by_class.sum(axis=1), class_spread * by_class].ravel()
        return z @ z / 2 - (observed * np.log(m + TINY)).sum(), z + gradient

    bounds = ([(0, np.inf)] + [(-np.inf, np.inf)] * len(usual)) * len(clues)
    zeros = np.zeros(len(bounds))
    best = minimize(loss, zeros, jac=True, bounds=bounds, tol=1e-5)
    return slopes_of(best.x), loss(zeros)[0] - best.fun
