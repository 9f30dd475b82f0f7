"""Split a crowd's votes into the few that a score is shown and the others, which judge it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from waum.aggregate.counting import majority_vote
from waum.aggregate.hints import UNKNOWN, true_classes
from waum.aggregate.result import Floats
from waum.aggregate.tables import tally
from waum.errors import WaumError
from waum.features import task_rows
from waum.ids import match, positions
from waum.labelling.ambiguity import once_per_worker
from waum.votes import Indices, Votes, require_votes

FEWEST_JUDGED = 10  # tasks


@dataclass(frozen=True, eq=False, repr=False)
class Draw:
    """One repetition on one crowd. A score sees `x`, `shown` and `seed`, and nothing else.

    - `disagreement`: for each task, the share of the pairs of its judging votes that differ. It is
      NaN for a task that is not judged.
    - `ceiling`: about the correlation with it that a perfect score would reach.
    - `wrong`: 1 where the majority of the shown votes is wrong, 0 where it is right, and NaN where
      the truth is not known.
    """

    x: Any
    shown: Votes
    seed: int
    disagreement: Floats
    ceiling: float
    wrong: Floats

    @property
    def judged(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.disagreement)


def draw_votes(
    x: Any,
    votes: Votes,
    truth: Any,
    judges: Votes | None,
    votes_per_task: int,
    seeds: Iterable[int],
) -> list[Draw]:
    """A new random split of the votes for each seed. The arguments are `compare_scores`'."""
    require_votes(votes)
    x = None if x is None else task_rows(x, votes)
    true_class = _true_classes(votes, truth)
    judges = None if judges is None else _other_workers(judges, votes)
    votes = replace(votes, known={}, notes={}, listed=None)

    draws = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        # A worker's second answer to a task would give away their first.
        answers = once_per_worker(votes, seed)
        is_shown = _turns(answers, rng) < votes_per_task
        shown = answers.keep_votes(is_shown)
        if judges is None:
            jury, is_judge = answers, ~is_shown
        else:
            jury = once_per_worker(judges, seed)
            is_judge = votes.voted[jury.task]

        observed = disagreement(jury, is_judge)
        if (n_judged := np.count_nonzero(~np.isnan(observed))) < FEWEST_JUDGED:
            raise WaumError(
                f"with votes_per_task={votes_per_task}, only {n_judged} tasks have two other "
                f"workers' votes to judge by, and {FEWEST_JUDGED} are needed"
            )
        is_known = votes.voted & (true_class != UNKNOWN)
        wrong = np.where(is_known, majority_vote(shown).labels != true_class, np.nan)
        draws.append(Draw(x, shown, seed, observed, _ceiling(jury, is_judge, rng), wrong))
    return draws


def disagreement(votes: Votes, counted: NDArray[np.bool_]) -> Floats:
    """For each task, the share of the pairs of its `counted` votes that differ; NaN without one."""
    counts = tally(votes, counted.astype(float))
    n = counts.sum(axis=1)
    agreeing_pairs = counts.power(2).sum(axis=1) - n
    return 1 - agreeing_pairs / np.where(n > 1, n * (n - 1), np.nan)


def standard_ranks(values: Floats) -> Floats:
    """The ranks, with mean 0 and variance 1. The mean product of two is Spearman's correlation.

    Values that are all equal give zeros, and so a correlation of 0.
    """
    centred = rankdata(values) - (len(values) + 1) / 2
    return centred / centred.std() if centred.any() else centred


def _turns(votes: Votes, rng: np.random.Generator) -> Indices:
    """Each vote's place, from 0, in a random order of its task's votes."""
    shuffled = np.lexsort([rng.random(votes.n_votes), votes.task])
    return np.argsort(shuffled) - np.searchsorted(votes.task, votes.task)


def _ceiling(votes: Votes, is_judge: NDArray[np.bool_], rng: np.random.Generator) -> float:
    """The judges are a sample, so even the true disagreement correlates imperfectly with theirs.

    We correlate two halves of each task's votes, and bring that to the number of judges by the
    Spearman–Brown formula. It is NaN if too few tasks have four votes.
    """
    n_judges = np.bincount(votes.task, is_judge, votes.n_tasks)
    is_odd = _turns(votes, rng) % 2 == 1
    odd, even = disagreement(votes, is_odd), disagreement(votes, ~is_odd)
    halved = (n_judges > 1) & ~np.isnan(odd)
    if halved.sum() < FEWEST_JUDGED:
        return np.nan
    between_halves = max((standard_ranks(odd[halved]) * standard_ranks(even[halved])).mean(), 0)
    # The noise of a disagreement falls about as 1 / (n − 1) with its number of votes, n.
    noise_of_half = np.mean(1 / (votes.votes_per_task[halved] / 2 - 1))
    noise_of_judges = np.mean(1 / (n_judges[n_judges > 1] - 1))
    noise = (1 - between_halves) * noise_of_judges / noise_of_half
    return float(np.sqrt(between_halves / (between_halves + noise)))


def _true_classes(votes: Votes, truth: Any) -> Indices:
    if truth is None:
        return np.full(votes.n_tasks, UNKNOWN)
    if isinstance(truth, Mapping | pd.Series):
        return true_classes(votes, truth, "truth")
    classes = np.asarray(truth)
    fits = classes.shape == (votes.n_tasks,) and classes.dtype.kind in "iu"
    if not (fits and np.isin(classes, range(votes.n_classes)).all()):
        raise WaumError(
            f"truth must hold a position in votes.classes for each of the {votes.n_tasks:,} tasks, "
            "or be a dict or a Series from task ids to class names"
        )
    return classes


def _other_workers(judges: Votes, votes: Votes) -> Votes:
    """The judges' votes on the tasks of `votes`, less those of a worker who voted there too."""
    require_votes(judges)
    rows = match(votes.task_ids, judges.task_ids, "the judges' tasks")
    judges = judges.keep_tasks(np.isin(np.arange(judges.n_tasks), rows))
    judges = judges.in_order(judges.task_ids[np.argsort(np.argsort(rows))])
    worker = positions(judges.worker_ids.astype(str), votes.worker_ids.astype(str))[judges.worker]
    pairs = votes.task * votes.n_workers + votes.worker
    in_both = (worker >= 0) & np.isin(judges.task * votes.n_workers + worker, pairs)
    if in_both.all():
        raise WaumError("judges must hold other workers' votes, and these have the same worker ids")
    return judges.keep_votes(~in_both)
