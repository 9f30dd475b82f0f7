"""The tasks on which a model of the workers cannot be trusted, so that their votes are counted.

`aggregate_auto` and `label` both go through this file. There are three cases:

- Blocs of workers who err together disagree. A model takes the tightest bloc for the truth.
- Two workers who have nobody else to be compared with disagree. Either may be the better one.
- The model lets one of only three workers overrule the other two, and the errors do not look like
  noise. Three confusion matrices fit almost any votes, so their fit is no proof.
"""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax, softmax

from waum.aggregate.blocs import find_sides, rough_fit
from waum.aggregate.checks import CERTAIN, ENOUGH_VOTES, STANDARD_ERRORS, has_many_classes
from waum.aggregate.dawid_skene import (
    FLOOR,
    Answers,
    Parameters,
    expectation_maximisation,
    expected_counts,
    posterior,
)
from waum.aggregate.hints import UNKNOWN
from waum.aggregate.result import Aggregation, Floats, Mask, normalise, top_classes
from waum.errors import WaumWarning
from waum.votes import Indices, Votes


@dataclass(frozen=True, eq=False)
class Dispute:
    """The disputed `tasks`, and the probabilities that counting gives them, a row for each.

    Those replace the model's only if the dispute `stands`. `blocs` and `believed` are as in
    `Aggregation`.
    """

    tasks: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    counted: Floats = field(default_factory=lambda: np.empty((0, 1)))
    stands: bool = True
    blocs: list[list[Any]] = field(default_factory=list)
    believed: int | None = None

    def settled(self, modelled: Aggregation) -> Aggregation:
        """The labels to give."""
        return self.by_counting(modelled) if self.stands else modelled

    def by_counting(self, modelled: Aggregation) -> Aggregation:
        """`modelled`, with the counted labels on the disputed tasks, and confusions to match."""
        if len(self.tasks) == 0:
            return modelled
        votes, proba = modelled.votes, modelled.proba.copy()
        proba[self.tasks] = self.counted
        confusions = np.array(modelled.confusions)
        involved = np.unique(votes.worker[np.isin(votes.task, self.tasks)])
        counts = expected_counts(Answers(votes), proba)
        confusions[involved] = normalise(counts[involved] + confusions[involved])
        return replace(modelled, table=proba, confusions=confusions)

    def with_features(self, modelled: Aggregation, predicted: Floats) -> "Dispute":
        """The dispute, once the features have `predicted` each task from the counted labels.

        They cannot judge between blocs, because a bloc may itself be a classifier of the features.
        For a team of two they are the third worker, who ends the dispute. In a team of three they
        take the side of the lone worker if the errors of the other two are noise, and otherwise
        they learn those errors. If they take no clear side, the dispute stays as it was.
        """
        if self.blocs:
            return self
        by_model, by_count = modelled.labels[self.tasks], self.counted.argmax(axis=1)
        overruled = ~top_classes(self.counted)[np.arange(len(self.tasks)), by_model]
        if not overruled.any():
            return Dispute()
        for_model = predicted[self.tasks, by_model] > predicted[self.tasks, by_count]
        lead = 2 * for_model[overruled].sum() - overruled.sum()
        if abs(lead) < STANDARD_ERRORS * np.sqrt(overruled.sum()):
            return self
        return replace(self, stands=bool(lead < 0))

    def warn(self) -> None:
        """Name the blocs, unless known labels have said which to believe."""
        if not self.blocs or self.believed is not None:
            return
        named = [", ".join(map(str, bloc[:8])) + "…" * (len(bloc) > 8) for bloc in self.blocs]
        message = (
            f"workers err together, in blocs ({'; '.join(named)}). The votes cannot say which is "
            f"right, so on the {len(self.tasks):,} tasks where they disagree the votes are only "
            "counted. To settle it, give the true labels of some of those tasks as known labels"
        )
        warnings.warn(message, WaumWarning, stacklevel=3)


def find_dispute(modelled: Aggregation, known: Indices) -> Dispute:
    """The tasks on which the labels of `modelled` should give way to counting."""
    votes = modelled.votes
    if has_many_classes(votes):
        return Dispute()
    team, regular = _teams(votes)
    if regular.sum() == 3 and (overruled := _overruled(modelled)).any():
        sides = [np.arange(votes.n_workers) == worker for worker in np.flatnonzero(regular)]
        counted = _counted(votes, sides, known)[overruled]
        return Dispute(np.flatnonzero(overruled), counted, not _errors_look_like_noise(votes))
    if regular.sum() > 3 and (sides := find_sides(votes)):
        return _between_blocs(votes, sides, known)
    if (tied := _ties_of_pairs(votes, team, regular, known)).any():
        return Dispute(np.flatnonzero(tied), _shares(votes)[tied])
    return Dispute()


def _teams(votes: Votes) -> tuple[Indices, Mask]:
    """Each worker's team, and whether they are a regular member of it.

    Workers who share a task are in one team. Its least busy workers are no regular members, as
    long as they have too few votes between them to judge the others by.
    """
    same_task = votes.task[1:] == votes.task[:-1]  # votes are sorted by task
    pairs = votes.worker[1:][same_task], votes.worker[:-1][same_task]
    links = np.ones(same_task.sum(), dtype=bool)
    shared = sparse.coo_array((links, pairs), (votes.n_workers, votes.n_workers))
    _, team = connected_components(shared, directed=False)
    n_votes = pd.Series(votes.votes_per_worker).sort_values(kind="stable")
    with_less_busy = n_votes.groupby(team[n_votes.index]).cumsum().sort_index()
    return team, with_less_busy.to_numpy() >= ENOUGH_VOTES


def _ties_of_pairs(votes: Votes, team: Indices, regular: Mask, known: Indices) -> Mask:
    """The tasks on which a team of two disagrees, and nothing says who is right.

    A known label on one of the team's ties would say it. Uneven classes would too, since a worker
    who errs at random names the rare class too often.
    """
    team_of_task = np.zeros(votes.n_tasks, dtype=np.intp)
    team_of_task[votes.task] = team[votes.worker]
    in_pair = votes.voted & (np.bincount(team, regular) <= 2)[team_of_task]
    if not in_pair.any():
        return in_pair
    tied = in_pair & (top_classes(votes.counts()).sum(axis=1) > 1)
    judged = np.isin(team_of_task, team_of_task[tied & (known != UNKNOWN)])
    return tied & ~judged & ~_between_uneven_classes(votes)


def _between_uneven_classes(votes: Votes) -> Mask:
    """Whether the two workers of each task agree that one of its two classes is the more common."""
    end = np.cumsum(votes.votes_per_task)  # votes are sorted by task
    first, last = np.minimum(end - votes.votes_per_task, votes.n_votes - 1), end - 1
    named = np.zeros((votes.n_workers, votes.n_classes))
    np.add.at(named, (votes.worker, votes.label), 1)
    workers = votes.worker[[first, last]]
    one, other = named[workers, votes.label[first]], named[workers, votes.label[last]]
    by_chance = STANDARD_ERRORS * np.sqrt(one + other)
    return (one - other > by_chance).all(axis=0) | (other - one > by_chance).all(axis=0)


def _overruled(modelled: Aggregation) -> Mask:
    """The tasks on which the model overrules the majority."""
    votes = modelled.votes
    voted = np.flatnonzero(votes.voted)
    overruled = np.zeros(votes.n_tasks, dtype=bool)
    overruled[voted] = ~top_classes(votes.counts())[voted, modelled.labels[voted]]
    return overruled


def _errors_look_like_noise(votes: Votes) -> bool:
    """Whether one accuracy for each of three workers explains the votes as well as a confusion
    matrix for each does. It is a likelihood-ratio test."""
    with_matrices = rough_fit(votes).objective[-1]
    with_one_coin = _one_coin_likelihood(votes)
    n_used = len(np.unique(votes.label))
    freedom = 3 * (n_used * (n_used - 1) - 1)  # the parameters that the matrices add
    return 2 * (with_matrices - with_one_coin) <= freedom + CERTAIN * np.sqrt(2 * freedom)


def _one_coin_likelihood(votes: Votes) -> float:
    """The greatest log-likelihood of the votes, if each worker's errors fall evenly."""
    n_others = votes.n_classes - 1

    def m_step(proba: Floats) -> Parameters:
        right = np.bincount(votes.worker, proba[votes.task, votes.label], votes.n_workers)
        accuracy = (right + FLOOR) / (votes.votes_per_worker + 2 * FLOOR)
        return accuracy.clip(FLOOR, 1 - FLOOR), normalise(proba.sum(axis=0) + FLOOR)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        accuracy, prevalence = parameters
        if_right, if_wrong = np.log(accuracy), np.log((1 - accuracy) / n_others)
        proba, gain = posterior(votes.counts((if_right - if_wrong)[votes.worker]), prevalence)
        return proba, gain + float(if_wrong @ votes.votes_per_worker)

    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        start = normalise(votes.counts())
        *_, fit = expectation_maximisation(votes, start, m_step, e_step, 200, 1e-6)
    return fit["objective"][-1]


def _between_blocs(votes: Votes, sides: list[Mask], known: Indices) -> Dispute:
    opinions = _opinions(votes, sides)
    shared_by_all = np.all([top_classes(opinion) for opinion in opinions], axis=0)
    disputed = ~shared_by_all.any(axis=1)
    blocs = [votes.worker_ids[side].tolist() for side in sides]
    checked = np.flatnonzero(disputed & (known != UNKNOWN))
    times_right = opinions[:, checked, known[checked]].sum(axis=1)
    believed = int(times_right.argmax()) if len(checked) >= ENOUGH_VOTES else None
    counted = _counted(votes, sides, known)[disputed]
    return Dispute(np.flatnonzero(disputed), counted, blocs=blocs, believed=believed)


def _opinions(votes: Votes, sides: list[Mask]) -> Floats:
    """Sides × tasks × classes: the shares of each side's votes."""
    return np.array([normalise(votes.counts(side[votes.worker])) for side in sides])


def _shares(votes: Votes) -> Floats:
    """The shares of each task's votes, and of one more vote that is spread evenly."""
    return normalise(votes.counts() + 1 / votes.n_classes)


def _counted(votes: Votes, sides: list[Mask], known: Indices) -> Floats:
    """The shares of the votes, moved towards the sides that the known labels bear out.

    It is a logistic regression on each side's shares of the votes, with standard normal priors. It
    predicts the truth from the votes, so the review list may choose the tasks by their votes.
    """
    shares, given = _shares(votes), known != UNKNOWN
    if not given.any():
        return shares
    from scipy.optimize import minimize  # it is slow to load, and most calls do without it

    opinions = _opinions(votes, sides)
    start, seen = np.log(shares[given]), opinions[:, given]
    true = known[given, None] == np.arange(votes.n_classes)

    def loss(weights: Floats) -> float:
        log_proba = log_softmax(start + np.tensordot(weights, seen, 1), axis=1)
        return weights @ weights / 2 - log_proba[true].sum()

    weights = minimize(loss, np.zeros(len(sides))).x
    counted = softmax(np.log(shares) + np.tensordot(weights, opinions, 1), axis=1)
    counted[given] = true
    return counted
