"""The workers' table: votes, accuracy with its interval, spam score and confusions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from waum import Aggregation, spam_score
from waum.aggregate.result import Floats, normalise
from waum.labelling.workers import worker_quality
from waum.tool.output import public

_FIRST = ["worker", "votes", "accuracy", "spam_score", "suspected_spammer"]


def workers_table(result: Aggregation, implied: bool = False) -> pd.DataFrame:
    """A row per worker. `cat->dog` is their chance to answer dog when the truth is cat: the
    method's own, or else the one that its labels imply."""
    votes, table = result.votes, worker_quality(result).assign(spam_score=np.nan)
    table = table[_FIRST + [name for name in table if name not in _FIRST]]
    if any(aliases := [public(w) * (public(w) != w) for w in map(str, votes.worker_ids)]):
        table["alias"] = aliases
    n_cells, voted = votes.n_workers * votes.n_classes**2, votes.votes_per_worker > 0
    if votes.n_classes < 2 or max(n_cells / 10, votes.n_tasks * votes.n_classes) > 50_000_000:
        return table
    scores = np.concatenate([spam_score(block) for block in _confusions(result, implied)])
    table["spam_score"] = np.where(voted, scores, np.nan)
    if votes.n_classes > 100 or n_cells > max(10 * votes.n_votes, 100_000):
        return table
    cells = np.concatenate(list(_confusions(result, implied))).reshape(votes.n_workers, -1)
    pairs = [f"{truth}->{answer}" for truth in votes.classes for answer in votes.classes]
    return pd.concat([table, pd.DataFrame(cells, columns=pairs)[voted]], axis=1)


def _confusions(result: Aggregation, implied: bool) -> Iterator[Floats]:
    """Workers × classes × classes, for a few workers at a time."""
    votes, k = result.votes, result.votes.n_classes
    if isinstance(result.confusions, np.ndarray) and not implied:
        yield result.confusions
        return
    places, shape = (
        (votes.worker * k + votes.label, votes.task),
        (votes.n_workers * k, votes.n_tasks),
    )
    answers, step = (
        sparse.csr_array((np.ones(votes.n_votes), places), shape),
        k * (1 + 2**20 // k**2),
    )
    for start in range(0, shape[0], step):
        yield normalise((answers[start : start + step] @ result.proba).reshape(-1, k, k).mT)
