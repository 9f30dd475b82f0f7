"""The workers' table: votes, accuracy with its interval, spam score and confusions."""

import logging

import numpy as np
import pandas as pd

from waum.aggregate.dawid_skene import Answers, most_likely
from waum.aggregate.result import Aggregation, Floats
from waum.labelling.workers import worker_quality
from waum.scoring.spam import spam_score

PAIRED_CLASSES = 100  # with more, there is no column per pair: a spreadsheet ends at 16,384
CONFUSION_CELLS = 50_000_000  # with more, the confusions are not computed

log = logging.getLogger("waum")


def workers_table(result: Aggregation) -> pd.DataFrame:
    """One row per worker. `cat->dog` is their chance to answer dog when the truth is cat."""
    votes = result.votes
    quality = worker_quality(result).assign(spam_score=np.nan)
    first = ["worker", "votes", "accuracy", "spam_score", "suspected_spammer"]
    table = quality[[*first, "accuracy_low", "accuracy_high"]].copy()
    if (matrices := confusions(result)) is None:
        log.info(f"With {votes.n_classes:,} classes, spam scores and confusions are left blank.")
        return table
    silent = votes.votes_per_worker == 0
    table["spam_score"] = np.where(silent, np.nan, spam_score(matrices))
    if votes.n_classes > PAIRED_CLASSES:
        log.info(f"With over {PAIRED_CLASSES} classes, the confusions' columns are left out.")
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
    if max(votes.n_workers * votes.n_classes, votes.n_tasks) * votes.n_classes > CONFUSION_CELLS:
        return None
    if result.confusions is not None:
        return np.stack([result.confusions[j] for j in range(votes.n_workers)])
    return most_likely(Answers(votes), result.proba)[0]
