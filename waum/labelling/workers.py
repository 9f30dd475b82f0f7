"""Each worker's accuracy with its interval, and the workers whose answers say nothing."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaincinv, expit, logit, softmax

from waum.aggregate.checks import ENOUGH_VOTES, NEAR_CHANCE, constant_workers, gives_one_answer
from waum.aggregate.counting import majority_vote
from waum.aggregate.result import Aggregation, Floats, require_result
from waum.aggregate.tables import per_row, tally, with_entries
from waum.ids import as_ids, positions

WIDEST = 2 / 3  # with a wider interval, no accuracy is given
STEPS = 100  # of the grids on which accuracies and probabilities are taken
TAIL = 0.025
DECISIVE = 100  # a likelihood ratio, on Jeffreys' scale
PSEUDO_VOTES = 4  # at the crowd's accuracy, in the weight of a worker's vote


def worker_quality(result: Aggregation) -> pd.DataFrame:
    """A row per worker: worker, votes, accuracy, accuracy_low, accuracy_high, suspected_spammer,
    and the number of their bloc, if any.

    `accuracy` is the share of the worker's votes that the labels expect to be right. Those labels
    rest on the same votes, so the interval spans two 95% intervals: that of this share, and that
    from checking each vote against the other workers' only. It also covers either outcome of the
    tied tasks.

    The accuracy is blank if the interval is wider than two thirds, as with one vote a task. It is
    also blank for the workers of blocs, until known labels have said whom to believe. Mistakes that
    all the workers share are not seen.
    """
    require_result(result)
    votes, accuracy = result.votes, result.worker_accuracy
    n_votes = votes.votes_per_worker
    right = np.clip(np.nan_to_num(accuracy), 0, 1) * n_votes
    checked_low, checked_high = _checked_interval(result, right)
    low = np.fmin(checked_low, betaincinv(right + 0.5, n_votes - right + 0.5, TAIL))
    high = np.fmax(checked_high, betaincinv(right + 0.5, n_votes - right + 0.5, 1 - TAIL))
    worst, best = _range_over_ties(result)
    low, high = np.minimum(low, worst), np.maximum(high, best)  # NaN without a vote
    bloc = pd.array([None] * votes.n_workers, "Int64")
    for number, ids in enumerate(result.blocs, 1):
        bloc[positions(as_ids(ids), votes.worker_ids)] = number
    if result.believed is None:
        low[~bloc.isna()], high[~bloc.isna()] = 0, 1
    return pd.DataFrame(
        {
            "worker": votes.worker_ids,
            "votes": n_votes,
            "accuracy": np.where(high - low <= WIDEST, accuracy, np.nan),
            "accuracy_low": low,
            "accuracy_high": high,
            "suspected_spammer": constant_workers(votes) | _near_chance(result),
            "bloc": bloc,
        }
    )


def _range_over_ties(result: Aggregation) -> tuple[Floats, Floats]:
    """Each worker's accuracy if they were wrong on all the tied tasks, and if they were right."""
    votes = result.votes
    right, tied = result.table[votes.task, votes.label], result.tied[votes.task]
    n_votes = np.where(votes.votes_per_worker > 0, votes.votes_per_worker, np.nan)
    worst = np.bincount(votes.worker, np.where(tied, 0, right), votes.n_workers) / n_votes
    best = np.bincount(votes.worker, np.where(tied, 1, right), votes.n_workers) / n_votes
    return worst, best


def _checked_interval(result: Aggregation, right: Floats) -> tuple[Floats, Floats]:
    """Each worker's 95% credible interval, from a flat prior and the other workers' votes.

    If the others give a vote the chance r to be right, a worker of accuracy a casts it with the
    chance a · r + (1 − a)(1 − r)/(K − 1).
    """
    votes = result.votes
    n_others = max(votes.n_classes - 1, 1)
    support = expit(_log_odds_without_each_vote(result, right) + np.log(n_others))
    level = np.rint(support * STEPS).astype(int)
    seen = sparse.csr_array(
        (np.ones(votes.n_votes), (votes.worker, level)), (votes.n_workers, STEPS + 1)
    )
    grid, levels = (np.arange(STEPS) + 0.5) / STEPS, np.linspace(0, 1, STEPS + 1)[:, None]
    log_likelihood = seen @ np.log(grid * levels + (1 - grid) * (1 - levels))
    below = softmax(log_likelihood, axis=1).cumsum(axis=1)
    return (below < TAIL).sum(axis=1) / STEPS, ((below < 1 - TAIL).sum(axis=1) + 1) / STEPS


def _log_odds_without_each_vote(result: Aggregation, right: Floats) -> Floats:
    """The log-odds that each vote is right, by its task's known label or else by a weighted vote
    of the task's other workers."""
    votes = result.votes
    mean = (right.sum() + 1) / (votes.n_votes + 2)
    accuracy = (right + PSEUDO_VOTES * mean) / (votes.votes_per_worker + PSEUDO_VOTES)
    weight = (logit(accuracy) + np.log(max(votes.n_classes - 1, 1)))[votes.worker]
    scores = tally(votes, weight)
    shift = np.maximum(per_row(np.maximum, scores), 0)
    joint = np.exp(scores.data - shift)
    n_unvoted = votes.n_classes - per_row(np.add, with_entries(scores, np.ones(scores.nnz)))
    total = per_row(np.add, with_entries(scores, joint)) + n_unvoted * np.exp(-shift)
    log_odds = logit(with_entries(scores, joint / total)[votes.task, votes.label]) - weight
    if result.known is None:
        return log_odds
    certain = np.where(result.labels[votes.task] == votes.label, np.inf, -np.inf)
    return np.where(result.known[votes.task], certain, log_odds)


def _near_chance(result: Aggregation) -> NDArray[np.bool_]:
    """The workers with enough votes who do little better than if they never looked at the tasks.

    Where one class dominates, a model may well place the rare classes wrongly, and good workers
    then seem blind. So a worker who is mostly right must be decisively blind by the majority's
    labels too. Those who give one answer always seem blind, and `constant_workers` judges them.
    """
    votes = result.votes
    least_skill = (1 - NEAR_CHANCE) / votes.n_classes + NEAR_CHANCE
    by_result = _seems_blind(result, least_skill, odds=1)
    by_majority = _seems_blind(majority_vote(votes), least_skill, odds=DECISIVE)
    judged = (votes.votes_per_worker >= ENOUGH_VOTES) & ~gives_one_answer(votes)
    return judged & by_result & (by_majority | (result.worker_accuracy < least_skill))


def _seems_blind(result: Aggregation, least_skill: float, odds: float) -> NDArray[np.bool_]:
    """Whether each worker does about as well as if their answers were dealt to tasks at random.

    Their votes must also be `odds` times likelier that way than from a worker with some skill. A
    worker whose tasks all have one label is never blind, since there would be no telling.
    """
    votes, label = result.votes, result.labels[result.votes.task]
    accuracy = np.nan_to_num(result.worker_accuracy)
    worker, shape = votes.worker, (votes.n_workers, votes.n_classes)
    each = 1 / votes.votes_per_worker[worker]
    answers = sparse.csr_array((each, (worker, votes.label)), shape)
    labels = sparse.csr_array((each, (worker, label)), shape)
    chance = (answers * labels).sum(axis=1)
    near = np.abs(accuracy - chance) < NEAR_CHANCE * (1 - chance)

    skill = np.clip(accuracy, least_skill, 1 - 1e-9)[worker]
    if_skilled = np.where(label == votes.label, skill, (1 - skill) / max(votes.n_classes - 1, 1))
    ratio = np.log(answers[worker, votes.label] / if_skilled)
    likelier = np.bincount(worker, ratio, votes.n_workers) > np.log(odds)
    return near & likelier & (np.diff(labels.indptr) > 1)
