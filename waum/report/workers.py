"""The workers' table: votes, estimated accuracy, spam score and confusions."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.answers import Answers
from waum.aggregate.dawid_skene import most_likely
from waum.aggregate.result import Aggregation, Floats
from waum.scoring.spam import spam_score, spammers

ENOUGH_VOTES = 20  # with fewer, a worker is never called a spammer
NEAR_CHANCE = 1 / 3  # of the way from blind guessing to being always right
MAX_CLASSES = 100  # for a column per pair of classes; a spreadsheet ends at 16,384
MAX_CELLS = 50_000_000

log = logging.getLogger("waum")


def workers_table(result: Aggregation) -> pd.DataFrame:
    """One row per worker. `cat->dog` is their chance to answer dog when the truth is cat."""
    votes = result.votes
    table = pd.DataFrame(
        {
            "worker": votes.worker_ids,
            "votes": votes.votes_per_worker,
            "accuracy": result.worker_accuracy,
            "spam_score": np.nan,
            "suspected_spammer": False,
        }
    )
    if (matrices := confusions(result)) is None:
        log.info(f"With {votes.n_classes:,} classes, spam scores and confusions are left blank.")
        return table
    silent = votes.votes_per_worker == 0
    table["spam_score"] = np.where(silent, np.nan, spam_score(matrices))
    table["suspected_spammer"] = suspects(result, table["spam_score"].to_numpy())
    if votes.n_classes > MAX_CLASSES:
        log.info(f"With over {MAX_CLASSES} classes, the confusions' columns are left out.")
        return table
    cells = np.where(silent[:, None], np.nan, matrices.reshape(votes.n_workers, -1))
    pairs = [f"{truth}->{answer}" for truth in votes.classes for answer in votes.classes]
    return pd.concat([table, pd.DataFrame(cells, columns=pairs)], axis=1)


def confusions(result: Aggregation) -> Floats | None:
    """The method's own confusions, or else those that its labels imply; None if out of reach."""
    votes = result.votes
    if votes.n_classes < 2:
        return None
    if isinstance(result.confusions, np.ndarray):
        return result.confusions
    if max(votes.n_workers * votes.n_classes, votes.n_tasks) * votes.n_classes > MAX_CELLS:
        return None
    if result.confusions is not None:
        return np.stack([result.confusions[j] for j in range(votes.n_workers)])
    return most_likely(Answers(votes), result.proba)[0]


def suspects(result: Aggregation, scores: Floats) -> NDArray[np.bool_]:
    """The lower group of spam scores, less those who still do clearly better than chance.

    There is a lower group in any crowd, even a good one, and a class that a worker never met
    lowers their score. So the score alone would accuse the innocent.
    """
    votes = result.votes
    judged = votes.votes_per_worker >= ENOUGH_VOTES
    low = np.zeros(votes.n_workers, dtype=bool)
    low[judged] = spammers(scores[judged])

    def shares(classes: NDArray[np.intp]) -> Floats:
        cell, size = votes.worker * votes.n_classes + classes, votes.n_workers * votes.n_classes
        counts = np.bincount(cell, minlength=size).reshape(votes.n_workers, -1)
        return counts / np.maximum(votes.votes_per_worker, 1)[:, None]

    # The accuracy of giving the same answers without looking at the tasks.
    chance = (shares(votes.label) * shares(result.labels[votes.task])).sum(axis=1)
    return low & (chance < 1) & (result.worker_accuracy - chance < NEAR_CHANCE * (1 - chance))
