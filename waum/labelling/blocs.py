"""Workers who err together: find them, and let known labels say whom to believe.

The models of the workers take their errors to be independent, so they take a bloc that shares its
mistakes for the truth. The votes show that there are sides, but not which one is right.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax, softmax

from waum.aggregate.checks import ENOUGH_VOTES, has_many_classes
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.hints import UNKNOWN
from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.errors import WaumWarning
from waum.labelling.predict import Mask
from waum.votes import Indices, Votes

COMMON_TASKS = 100, 25  # on which the agreement of two workers is known to 0.05, and to 0.1
MOST_WORKERS = 100  # who are compared pair by pair
LINKED, CERTAIN = 3, 4  # standard errors, to link a pair and to accept a bloc
# The share of their agreement beyond chance that workers may owe to shared mistakes. Two sides then
# differ on at most 1 task in 16, and counting could win back half of those.
HARMLESS = 1 / 8


class Dispute:
    """The `tasks` on which votes are counted, because the model of the workers cannot be trusted.

    They are those on which blocs disagree. Three workers fit the model whatever they do, so with
    no fourth they are those on which it overrules the majority.
    """

    def __init__(self, modelled: Aggregation, known: Indices) -> None:
        votes = modelled.votes
        self.tasks = np.zeros(votes.n_tasks, dtype=bool)
        self.blocs: list[list[Any]] = []
        self.believed: int | None = None
        three = _only_three(votes)
        if has_many_classes(votes) or not (sides := three or _sides(votes)):
            return
        opinions = np.array([normalise(votes.counts(side[votes.worker])) for side in sides])
        self._counted = _counted(votes, opinions, known)
        if three:
            voted = np.flatnonzero(votes.voted)
            self.tasks[voted] = ~top_classes(votes.counts())[voted, modelled.labels[voted]]
            return
        self.tasks = ~np.all([top_classes(side) for side in opinions], axis=0).any(axis=1)
        self.blocs = [votes.worker_ids[side].tolist() for side in sides]
        if len(checked := np.flatnonzero(self.tasks & (known != UNKNOWN))) >= ENOUGH_VOTES:
            self.believed = int(opinions[:, checked, known[checked]].sum(axis=1).argmax())

    def settled(self, proba: Floats) -> Floats:
        """Features have no say here, since they side with any bloc that is a model of them."""
        return np.where(self.tasks[:, None], self._counted, proba) if self.tasks.any() else proba


def _counted(votes: Votes, opinions: Floats, known: Indices) -> Floats:
    """The shares of the votes, moved towards the sides that the known labels bear out.

    It is a logistic regression on each side's shares of the votes, with standard normal priors. It
    predicts the truth from the votes, so the review list may choose the tasks by their votes.
    """
    counted, given = np.log(votes.counts() + 1 / votes.n_classes), known != UNKNOWN
    start, seen = counted[given], opinions[:, given]
    true = known[given, None] == np.arange(votes.n_classes)

    def loss(weights: Floats) -> float:
        log_proba = log_softmax(start + np.tensordot(weights, seen, 1), axis=1)
        return weights @ weights / 2 - log_proba[true].sum()

    weights = minimize(loss, np.zeros(len(opinions))).x
    return softmax(counted + np.tensordot(weights, opinions, 1), axis=1)


def _only_three(votes: Votes) -> list[Mask]:
    """Each of three workers as a side, if any others have next to no votes."""
    three = np.argsort(-votes.votes_per_worker)[:3]
    cast = votes.votes_per_worker[three]
    if len(three) < 3 or votes.n_votes - cast.sum() >= min(ENOUGH_VOTES, cast.min()):
        return []
    return [np.arange(votes.n_workers) == worker for worker in three]


def _sides(votes: Votes) -> list[Mask]:
    """Each bloc, or the blocs within it, as a mask of the workers. Those whom the model believes
    in the blocs' place are a side too, since it may be they who copy."""
    for common_tasks in COMMON_TASKS:
        if votes.votes_per_worker.max() ** 2 < common_tasks * votes.n_tasks:
            continue
        fit, pooled_as = _pooled_fit(votes, common_tasks)
        if blocs := [bloc[pooled_as] & (votes.votes_per_worker > 0) for bloc in _blocs(fit)]:
            break
    else:
        return []
    accuracy, inside = fit.worker_accuracy[pooled_as], np.any(blocs, axis=0)
    believed = ~inside & (votes.votes_per_worker > 0)
    if (better := believed & (accuracy > accuracy[inside].mean())).any():
        believed = better
    sides = [believed] if believed.any() else []
    if len(sides) + len(blocs) < 2:
        return []
    for bloc in blocs:
        sides += _sides(votes.keep_votes(bloc[votes.worker])) or [bloc]
    return sorted(sides, key=np.argmax)


def _pooled_fit(votes: Votes, common_tasks: int) -> tuple[Aggregation, Indices]:
    """Dawid–Skene with all the workers as one who have too few votes to share so many tasks."""
    busy = np.argsort(-votes.votes_per_worker, kind="stable")[:MOST_WORKERS]
    busy = busy[votes.votes_per_worker[busy] ** 2 >= common_tasks * votes.n_tasks]
    pooled_as = np.full(votes.n_workers, len(busy))
    pooled_as[busy] = np.arange(len(busy))
    once = votes.keep_votes(np.diff(votes.task * votes.n_workers + votes.worker, prepend=-1) > 0)
    pooled = replace(once, worker=pooled_as[once.worker], worker_ids=np.arange(len(busy) + 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)
        return dawid_skene(pooled, max_iter=200, tol=1e-6), pooled_as


def _blocs(fit: Aggregation) -> list[Mask]:
    """The sets of workers who agree with each other more often than `fit` expects."""
    votes, confusions = fit.votes, np.asarray(fit.confusions)

    def pairs_within(group: Indices, weight: Floats) -> Floats:
        """Workers × workers: their pairs of votes in one group, each pair once, times weights."""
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
    linked = excess > LINKED * np.sqrt(variance + 1)
    component = connected_components(linked, directed=False)[1]
    answers = fit.prevalence @ confusions
    surplus = excess - HARMLESS * np.maximum(agreed - pairs * (answers @ answers.T), 0)

    def holds(bloc: Mask) -> bool:
        return bloc @ surplus @ bloc > CERTAIN * np.sqrt(bloc @ variance @ bloc + 1)

    # No one pair of weak workers may stand out, so all below the widest gap in accuracy are tried.
    accuracy = fit.worker_accuracy
    ranked = np.sort(accuracy[votes.votes_per_worker > 0])
    weak = accuracy <= ranked[np.diff(ranked, append=ranked[-1]).argmax()]
    groups = component == np.unique(component[linked.any(axis=1)])[:, None]
    return list(filter(holds, groups)) or list(filter(holds, [weak]))
