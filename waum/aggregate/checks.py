"""Crowds that a model of the workers cannot handle, and signs that one has gone wrong."""

import warnings

import numpy as np
from numpy.typing import NDArray

from waum.aggregate.result import Aggregation
from waum.aggregate.tables import tally
from waum.errors import WaumError, WaumWarning
from waum.votes import Votes

MANY_CELLS = 10**7  # numbers in one dense array, from which `aggregate_auto` does without them
DENSE_LIMIT = 10**8  # numbers in one dense array: 800 MB, and EM holds several
ENOUGH_VOTES = 20  # with fewer, nothing is concluded about a worker
ENOUGH_TASKS = 10  # with fewer, nothing is concluded about the labels
STANDARD_ERRORS = 3  # beyond which a difference is not put down to chance
CERTAIN = 4  # standard errors, beyond which a model of the workers is rejected
OVERTURNED = 0.2  # the share of the unanimous tasks that a model may overturn without a warning
CONTRADICTED = 0.2  # a constant worker is contradicted by at least this share of the other votes
NEAR_CHANCE = 1 / 3  # an accuracy is near chance within this part of the way from there to 100%


def has_many_classes(votes: Votes) -> bool:
    """Whether dense labels or confusions would be large, and out of proportion to the votes."""
    cells = votes.n_classes * max(votes.n_tasks, votes.n_workers * votes.n_classes)
    return cells >= max(MANY_CELLS, 20 * votes.n_votes)


def check_size(votes: Votes, confusions: bool) -> None:
    """Refuse a crowd whose dense arrays would be huge, and out of all proportion to its votes."""
    sizes = {"tasks × classes": votes.n_tasks * votes.n_classes}
    if confusions:
        sizes["workers × classes × classes"] = votes.n_workers * votes.n_classes**2
    what = max(sizes, key=sizes.__getitem__)
    if sizes[what] >= max(DENSE_LIMIT, 20 * votes.n_votes):
        raise WaumError(
            f"with {votes.n_classes:,} classes this method needs several {what} arrays of "
            f"{sizes[what] * 8 / 1e9:,.1f} GB each; use sparse_dawid_skene (--method sparse)"
        )


def warn_if_unweighable(votes: Votes) -> None:
    """Warn if there are workers to weigh against each other, and the votes cannot do it."""
    if votes.n_workers == 1:
        return
    if votes.votes_per_task.max() < 2:
        cause = "no task has two votes"
    elif mostly_one_answer(votes):
        cause = "half of the votes or more come from workers who always give the same answer"
    else:
        return
    message = f"{cause}, so the workers' quality cannot be estimated"
    warnings.warn(message, WaumWarning, stacklevel=4)


def warn_if_doubtful(result: Aggregation) -> Aggregation:
    """Return `result`, with a warning if its labels are far from what the votes plainly say."""
    votes, n_votes = result.votes, result.votes.votes_per_task
    first = votes.label.take(np.cumsum(n_votes) - n_votes, mode="clip")  # votes are sorted by task
    dissent = np.bincount(votes.task[votes.label != first[votes.task]], minlength=votes.n_tasks)
    unanimous = (n_votes > 1) & (dissent == 0)
    if result.known is not None:
        unanimous &= ~result.known
    overturned = np.count_nonzero(unanimous & (result.labels != first))
    loses_a_class = not np.isin(first[unanimous], result.labels).all()
    if overturned >= ENOUGH_TASKS and (loses_a_class or overturned >= OVERTURNED * unanimous.sum()):
        message = (
            f"the labels of {result.method} are doubtful: it overturns {overturned:,} of the "
            f"{unanimous.sum():,} unanimous tasks. Use waum.label (waum label)"
        )
        warnings.warn(message, WaumWarning, stacklevel=3)
    return result


def gives_one_answer(votes: Votes) -> NDArray[np.bool_]:
    """The workers with enough votes who only ever name one class."""
    n_votes, usual = votes.votes_per_worker, _last_answers(votes)
    other = np.bincount(votes.worker[votes.label != usual[votes.worker]], None, votes.n_workers)
    return (n_votes >= ENOUGH_VOTES) & (other == 0) & (votes.n_classes > 1)


def mostly_one_answer(votes: Votes) -> bool:
    """Whether half of the votes come from workers with one answer, whom no model can weigh."""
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
