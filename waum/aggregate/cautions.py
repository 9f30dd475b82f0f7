"""Signs that a model of the workers has gone wrong, and the workers who mislead every model."""

import warnings

import numpy as np
from numpy.typing import NDArray

from waum.aggregate.candidates import tally
from waum.aggregate.result import Aggregation
from waum.errors import WaumWarning
from waum.votes import Votes

ENOUGH_VOTES = 20  # with fewer, nothing is concluded about a worker
ENOUGH_TASKS = 10  # with fewer, nothing is concluded about the labels
OVERTURNED = 0.2  # the share of the unanimous tasks that a model may overturn without a warning
CONTRADICTED = 0.2  # the least share of other answers, on the tasks of a constant worker
NEAR_CHANCE = 1 / 3  # of the way from blind guessing to being always right


def warn_if_doubtful(result: Aggregation) -> Aggregation:
    """Return `result`, with a warning if its labels are far from what the votes plainly say."""
    if doubts := _overturned(result) + _lost_classes(result) + _one_answer(result.votes):
        advice = "Compare with majority_vote (--method mv), or use waum.label (waum label)"
        message = f"the labels of {result.method} are doubtful: {'; '.join(doubts)}. {advice}"
        warnings.warn(message, WaumWarning, stacklevel=3)
    return result


def _overturned(result: Aggregation) -> list[str]:
    votes, n_votes = result.votes, result.votes.votes_per_task
    first = votes.label.take(np.cumsum(n_votes) - n_votes, mode="clip")  # votes are sorted by task
    dissent = np.bincount(votes.task[votes.label != first[votes.task]], minlength=votes.n_tasks)
    unanimous = (n_votes > 1) & (dissent == 0)
    if result.known is not None:
        unanimous &= ~result.known
    n = np.count_nonzero(unanimous & (result.labels != first))
    if n < max(ENOUGH_TASKS, OVERTURNED * unanimous.sum()):
        return []
    return [f"it overturns {n:,} of the {unanimous.sum():,} unanimous tasks"]


def _lost_classes(result: Aggregation) -> list[str]:
    votes, n_votes = result.votes, result.votes.votes_per_task
    unused = np.bincount(result.labels[n_votes > 0], minlength=votes.n_classes) == 0
    if not unused.any():
        return []
    counts = tally(votes).tocoo()
    won = np.bincount(counts.col[2 * counts.data > n_votes[counts.row]], minlength=votes.n_classes)
    tied = np.bincount(counts.col[2 * counts.data == n_votes[counts.row]], None, votes.n_classes)
    support = (won + tied / 2) * unused
    if support.max() < ENOUGH_TASKS:
        return []
    k = int(support.argmax())
    name, n = votes.classes.tolist()[k], won[k] + tied[k]
    return [f"no task gets the class {name!r}, which has at least half of the votes on {n:,} tasks"]


def _one_answer(votes: Votes) -> list[str]:
    if not mostly_one_answer(votes):
        return []
    return ["half of the votes or more come from workers who always give the same answer"]


def gives_one_answer(votes: Votes) -> NDArray[np.bool_]:
    """The workers with enough votes who only ever name one class."""
    n_votes, usual = votes.votes_per_worker, _last_answers(votes)
    other = np.bincount(votes.worker[votes.label != usual[votes.worker]], None, votes.n_workers)
    return (n_votes >= ENOUGH_VOTES) & (other == 0) & (votes.n_classes > 1)


def mostly_one_answer(votes: Votes) -> bool:
    """Whether such workers cast half of the votes. Their confusions say nothing of the truth."""
    return bool(2 * votes.votes_per_worker[gives_one_answer(votes)].sum() >= votes.n_votes)


def constant_workers(votes: Votes) -> NDArray[np.bool_]:
    """The workers who give one answer whatever the task.

    One answer alone is not enough: a worker may skip the tasks of the other classes, or never
    meet one. So the others must often contradict it on the worker's tasks, and give it there
    little more often than they do elsewhere.
    """
    single = gives_one_answer(votes)
    if not single.any():
        return single
    answer, own = _last_answers(votes), votes.votes_per_worker
    same = np.bincount(votes.worker, tally(votes)[votes.task, votes.label] - 1, votes.n_workers)
    others = np.bincount(votes.worker, votes.votes_per_task[votes.task] - 1, votes.n_workers)
    here = same / np.maximum(others, 1)
    everywhere = (np.bincount(votes.label)[answer] - own) / np.maximum(votes.n_votes - own, 1)
    blind = (here <= 1 - CONTRADICTED) & (here - everywhere < NEAR_CHANCE * (1 - everywhere))
    return single & (others >= ENOUGH_VOTES) & blind


def _last_answers(votes: Votes) -> NDArray[np.intp]:
    answer = np.zeros(votes.n_workers, dtype=np.intp)
    answer[votes.worker] = votes.label
    return answer
