"""Tasks × classes tables that store only the classes that were voted, for crowds with many.

In a table of probabilities, what a row lacks to sum to 1 is spread evenly over its other classes.
So a row with no entry is a task without a vote, whose classes are all equally likely.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from waum.votes import Votes


def tally(votes: Votes, weights: NDArray[Any] | None = None) -> sparse.csr_array:
    """`votes.counts(weights)`, without its zeros."""
    weights = np.ones(votes.n_votes) if weights is None else weights
    return sparse.csr_array((weights, (votes.task, votes.label)), (votes.n_tasks, votes.n_classes))


def with_entries(table: sparse.csr_array, entries: NDArray[Any]) -> sparse.csr_array:
    """The same cells with other values."""
    return sparse.csr_array((entries, table.indices, table.indptr), table.shape)


def per_row(reduce: np.ufunc, table: sparse.csr_array) -> NDArray[Any]:
    """For each stored entry, its row's sum (`np.add`) or maximum (`np.maximum`)."""
    size = np.diff(table.indptr)
    return np.repeat(reduce.reduceat(table.data, table.indptr[:-1][size > 0]), size[size > 0])


def shares(table: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum to 1."""
    return with_entries(table, table.data / per_row(np.add, table))


def only(table: sparse.csr_array, keep: NDArray[np.bool_]) -> sparse.csr_array:
    """1 in the stored cells where `keep` is true; the others are dropped."""
    kept = with_entries(table, keep.astype(float)).copy()
    kept.eliminate_zeros()
    return kept


def leaders(table: sparse.csr_array) -> sparse.csr_array:
    """1 for the classes that come first in their row, up to rounding."""
    return only(table, table.data >= per_row(np.maximum, table) - 1e-12)


def dense(table: sparse.csr_array) -> NDArray[Any]:
    """A table of probabilities in full."""
    rest = 1 - table.sum(axis=1)
    each = np.where(rest > 1e-9, rest, 0) / np.maximum(table.shape[1] - np.diff(table.indptr), 1)
    full, stored = np.repeat(each[:, None], table.shape[1], axis=1), table.tocoo()
    full[stored.row, stored.col] = stored.data
    return full


def with_known(table: sparse.csr_array, known: NDArray[np.intp]) -> sparse.csr_array:
    """Each row i with `known[i]` ≥ 0 becomes certain of that class."""
    rows = np.flatnonzero(known >= 0)
    if len(rows) == 0:
        return table
    certain = sparse.csr_array((np.ones(len(rows)), (rows, known[rows])), table.shape)
    table = sparse.csr_array(table * (known < 0)[:, None] + certain)
    table.eliminate_zeros()
    return table
