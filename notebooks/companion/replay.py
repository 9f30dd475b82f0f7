"""Spend a budget on a real crowd by replaying its votes and true labels, beside our peers."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from waum import Aggregation, Votes, WaumWarning, label, review
from waum.aggregate.result import Floats, normalise
from waum.features import scaler
from waum.votes import Indices

Ranking = Callable[[Votes], Indices]
"""From the votes so far to every task's position, the one most in need of a vote first."""

FIRST_VOTES = 2  # that every task gets before any is chosen
PURCHASES = 8  # the votes of the budget are bought in this many batches, or more


def review_order(result: Aggregation) -> Indices:
    """The whole review list, as positions of tasks."""
    return pd.Index(result.task_ids).get_indexer(review(result, result.votes.n_tasks)["task"])


def by_review(votes: Votes) -> Indices:
    return review_order(label(votes))


def evenly(votes: Votes) -> Indices:
    shuffled = np.random.default_rng(votes.n_votes).permutation(votes.n_tasks)
    return shuffled[np.argsort(votes.votes_per_task[shuffled], kind="stable")]


def by_activelab(votes: Votes, predictions: Floats | None = None) -> Indices:
    """cleanlab's ActiveLab. Without a classifier's predictions, it gets the shares of the votes."""
    from cleanlab.multiannotator import get_active_learning_scores

    if predictions is None:
        predictions = normalise(votes.counts() + 1 / votes.n_classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of workers who share no task with another
        scores, _ = get_active_learning_scores(wide(votes), predictions)
    return np.argsort(scores, kind="stable")


def buy_votes(votes: Votes, share: float, ranking: Ranking, seed: int = 0) -> Votes:
    """That share of a crowd's votes: two on each task, then one more on the first tasks of the
    ranking, batch after batch. A task's real votes arrive in random order, until it has no more."""
    shuffled = np.lexsort([np.random.default_rng(seed).random(votes.n_votes), votes.task])
    arrival = np.argsort(shuffled) - np.searchsorted(votes.task, votes.task)
    available, budget = votes.votes_per_task, int(share * votes.n_votes)
    bought = np.minimum(available, FIRST_VOTES)
    batch = -(-(budget - bought.sum()) // PURCHASES)
    while (left := budget - bought.sum()) > 0:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", WaumWarning)
            order = ranking(votes.keep_votes(arrival < bought[votes.task]))
        bought[order[(bought < available)[order]][: min(batch, left)]] += 1
    return votes.keep_votes(arrival < bought[votes.task])


def true_labels(votes: Votes, truth: Indices, rows: Indices) -> pd.Series:
    """What an expert would answer on these tasks, as `known` and `gold` take it."""
    return pd.Series(votes.classes[truth[rows]], votes.task_ids[rows])


def logistic_predictions(x: Floats, labels: Aggregation, seed: int = 0) -> Floats:
    """What cleanlab asks for: a logistic regression's out-of-fold predictions."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_predict

    folds, model = KFold(5, shuffle=True, random_state=seed), LogisticRegression(max_iter=1000)
    rows = scaler(x)(x).reshape(len(x), -1)
    return cross_val_predict(model, rows, labels.labels, cv=folds, method="predict_proba")


def crowdkit_dawid_skene(votes: Votes) -> Aggregation:
    """crowd-kit's Dawid–Skene at its defaults."""
    from crowdkit.aggregation import DawidSkene

    table = pd.DataFrame({"task": votes.task, "worker": votes.worker, "label": votes.label})
    proba = DawidSkene().fit_predict_proba(table)
    proba = proba.reindex(index=range(votes.n_tasks), columns=range(votes.n_classes), fill_value=0)
    return Aggregation(votes, normalise(proba.to_numpy(float)), "crowd-kit's Dawid–Skene")


def wide(votes: Votes) -> Floats:
    """Tasks × the workers who voted, with NaN for no vote, as cleanlab takes them."""
    active, column = np.unique(votes.worker, return_inverse=True)
    matrix = np.full((votes.n_tasks, len(active)), np.nan)
    matrix[votes.task, column] = votes.label
    return matrix
