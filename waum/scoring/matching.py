"""Match the labels of some tasks to a whole crowd, by task id and by class name."""

from dataclasses import replace

import numpy as np

from waum.aggregate.result import Aggregation
from waum.errors import WaumError
from waum.ids import positions
from waum.votes import Indices, Votes


def matched(result: Aggregation, votes: Votes) -> Aggregation:
    """`result`, such that its `rows` are positions in `votes` and its columns are their classes.

    It may come from `votes.keep_tasks(mask)`, or from a table of votes in another order.
    """
    rows = _positions(result.task_ids, votes.task_ids, "task")
    columns = _positions(result.votes.classes, votes.classes, "class")
    kept = np.isin(np.arange(votes.n_tasks), rows)
    if (np.diff(rows) > 0).all() and np.array_equal(columns, np.arange(votes.n_classes)):
        return result if np.array_equal(rows, result.rows) else replace(result, kept=kept)
    proba = np.zeros((votes.n_tasks, votes.n_classes))
    proba[np.ix_(rows, columns)] = result.proba
    return Aggregation(votes.keep_tasks(kept), proba[kept], result.method, kept=kept)


def _positions(some: np.ndarray, among: np.ndarray, kind: str) -> Indices:
    found = positions(some, among)
    if (found < 0).any():
        raise WaumError(
            f"the labels name the {kind} {some.tolist()[found.argmin()]!r}, which these votes "
            f"do not have; theirs look like {among.tolist()[0]!r}"
        )
    return found
