"""The workers' table: votes, accuracy with its interval, spam score and confusions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from waum import Aggregation, spam_score
from waum.aggregate.result import Floats, normalise
from waum.labelling.workers import worker_quality
from waum.tool.cli.inputs import has_workers
from waum.tool.cli.outputs import MOST_COLUMNS
from waum.tool.output import public

MOST_CELLS = 50_000_000  # of a dense table that a spam score is worth computing from


def workers_table(result: Aggregation, implied: bool = False) -> pd.DataFrame:
    """A row per worker. `cat->dog` is their chance to answer dog when the truth is cat.

    That is the method's own estimate. If it has none, or with `implied`, it comes from the labels.
    """
    votes, table = result.votes, worker_quality(result)
    table.insert(3, "spam_score", np.nan)
    table.insert(4, "suspected_spammer", table.pop("suspected_spammer"))
    if not has_workers(votes):
        return table.head(0)
    ids = table["worker"].map(str)
    aliases = ids.map(public)
    if (aliases != ids).any():
        table["alias"] = aliases.where(aliases != ids)

    n_cells = votes.n_workers * votes.n_classes**2
    if votes.n_classes < 2 or max(n_cells / 10, votes.n_tasks * votes.n_classes) > MOST_CELLS:
        return table
    has_voted = votes.votes_per_worker > 0
    scores = np.concatenate([spam_score(block) for block in _confusions(result, implied)])
    table["spam_score"] = np.where(has_voted, scores, np.nan)
    if votes.n_classes > MOST_COLUMNS or n_cells > max(10 * votes.n_votes, 100_000):
        return table
    cells = np.concatenate(list(_confusions(result, implied))).reshape(votes.n_workers, -1)
    pairs = [f"{truth}->{answer}" for truth in votes.classes for answer in votes.classes]
    return table.join(pd.DataFrame(cells, columns=pairs)[has_voted])


def _confusions(result: Aggregation, implied: bool) -> Iterator[Floats]:
    """Workers × true classes × answers, in blocks of about a million cells."""
    if isinstance(result.confusions, np.ndarray) and not implied:
        yield result.confusions
        return
    votes, k = result.votes, result.votes.n_classes
    # A row for each worker and answer, which marks the tasks that they gave it to.
    places = (votes.worker * k + votes.label, votes.task)
    given = sparse.csr_array((np.ones(votes.n_votes), places), (votes.n_workers * k, votes.n_tasks))
    step = k * (1 + 2**20 // k**2)
    for start in range(0, given.shape[0], step):
        counts = given[start : start + step] @ result.proba
        yield normalise(counts.reshape(-1, k, k).mT)
