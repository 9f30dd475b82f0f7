"""Find the blocs of workers who err together, as several prompts of one language model do.

Dawid–Skene takes errors to be independent, so such workers agree more often than it expects.
"""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from waum.aggregate.checks import CERTAIN, STANDARD_ERRORS
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Floats, Mask
from waum.errors import WaumWarning
from waum.votes import Indices, Votes

COMMON_TASKS = 25  # on which the agreement of two workers is known to 0.1
MOST_WORKERS = 100  # who are compared pair by pair
# The share of their agreement beyond chance that workers may owe to shared mistakes. Two sides then
# differ on at most 1 task in 16, and counting could win back half of those.
HARMLESS = 1 / 8


def find_sides(votes: Votes) -> list[Mask]:
    """Each side of a dispute between blocs, as a mask of the workers; none if there is no bloc.

    A side is a bloc, or a bloc within one. The workers whom the model believes more than the blocs
    are a side too, since it may be they who copy each other.
    """
    if not _busy(votes).size:
        return []
    fit, pooled_as = _pooled_fit(votes)
    blocs = [bloc[pooled_as] & (votes.votes_per_worker > 0) for bloc in _blocs(fit)]
    if not blocs:
        return []
    accuracy, inside = fit.worker_accuracy[pooled_as], np.any(blocs, axis=0)
    believed = ~inside & (votes.votes_per_worker > 0)
    if (better := believed & (accuracy > accuracy[inside].mean())).any():
        believed = better
    sides = [believed] if believed.any() else []
    if len(sides) + len(blocs) < 2:
        return []
    for bloc in blocs:
        sides += find_sides(votes.keep_votes(bloc[votes.worker])) or [bloc]
    return sorted(sides, key=np.argmax)


def _busy(votes: Votes) -> Indices:
    """The workers with so many votes that two of them would share `COMMON_TASKS` tasks."""
    busiest = np.argsort(-votes.votes_per_worker, kind="stable")[:MOST_WORKERS]
    return busiest[votes.votes_per_worker[busiest] ** 2 >= COMMON_TASKS * votes.n_tasks]


def _pooled_fit(votes: Votes) -> tuple[Aggregation, Indices]:
    """Dawid–Skene with all but the busy workers taken as one, and each worker's position in it."""
    busy = _busy(votes)
    pooled_as = np.full(votes.n_workers, len(busy))
    pooled_as[busy] = np.arange(len(busy))
    once = votes.keep_votes(np.diff(votes.task * votes.n_workers + votes.worker, prepend=-1) > 0)
    pooled = replace(once, worker=pooled_as[once.worker], worker_ids=np.arange(len(busy) + 1))
    return rough_fit(pooled), pooled_as


def rough_fit(votes: Votes) -> Aggregation:
    """Dawid–Skene without its last digits or its warnings, for a test of how well it fits."""
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        return dawid_skene(votes, max_iter=200, tol=1e-6)


def _blocs(fit: Aggregation) -> list[Mask]:
    """The sets of workers who agree with each other more often than `fit` expects."""
    votes, confusions = fit.votes, np.asarray(fit.confusions)

    def pairs_within(group: Indices, weight: Floats) -> Floats:
        """Workers × workers: over the pairs of their votes that fall in one group, the sum of the
        products of the two weights. Only the upper triangle is filled, so a pair counts once."""
        cast = sparse.csr_array((weight, (group, votes.worker)), (group.max() + 1, votes.n_workers))
        with_itself = np.bincount(votes.worker, weight**2, votes.n_workers)
        both = (cast.T @ cast).toarray() - np.diag(with_itself)
        return np.triu(both) - np.diag(both.diagonal()) / 2

    pairs = pairs_within(votes.task, np.ones(votes.n_votes))
    expected = sum(
        pairs_within(votes.task, np.sqrt(fit.proba[votes.task, truth])) * (rows @ rows.T)
        for truth, rows in enumerate(confusions.swapaxes(0, 1))
    )
    agreed = pairs_within(votes.task * votes.n_classes + votes.label, np.ones(votes.n_votes))
    excess, variance = agreed - expected, np.abs(expected * (1 - expected / np.maximum(pairs, 1)))
    linked = excess > STANDARD_ERRORS * np.sqrt(variance + 1)
    component = connected_components(linked, directed=False)[1]
    answers = fit.prevalence @ confusions
    surplus = excess - HARMLESS * np.maximum(agreed - pairs * (answers @ answers.T), 0)

    def holds(bloc: Mask) -> bool:
        return bloc @ surplus @ bloc > CERTAIN * np.sqrt(bloc @ variance @ bloc + 1)

    # A bloc of weak workers can show in no single pair. So if no linked group is a bloc, we try
    # all the workers below the widest gap in accuracy.
    accuracy = fit.worker_accuracy
    ranked = np.sort(accuracy[votes.votes_per_worker > 0])
    weak = accuracy <= ranked[np.diff(ranked, append=ranked[-1]).argmax()]
    groups = component == np.unique(component[linked.any(axis=1)])[:, None]
    return list(filter(holds, groups)) or list(filter(holds, [weak]))
