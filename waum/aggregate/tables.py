"""Labels and confusions for crowds with many classes, in memory that follows the votes.

A tasks × classes table stores only the classes that were voted. What a row of probabilities lacks
to sum to 1 is spread evenly over its other classes, so a task without a vote has no entry.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from waum.votes import Votes

Floats = NDArray[np.floating[Any]]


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


@dataclass(frozen=True, eq=False)
class SparseConfusions:
    """Row l of worker j is an accuracy, and a distribution of the errors over the classes.

    Most rows use the worker's accuracy, `right[j]`, and the class's errors, `errors[l]`. Where
    `own[j, l]` is r > 0, the row has its own: `right[n_workers − 1 + r]` and
    `errors[n_classes − 1 + r]`.

    `confusions[j]` is one worker's matrix, `confusions[j, l, k]` takes integers or arrays of them,
    and `np.asarray(confusions)` is the whole, if it fits in memory.
    """

    own: sparse.csr_array  # workers × classes
    right: Floats  # the accuracies
    errors: sparse.csr_array  # rows × classes: the chance of each error that was seen
    unseen: Floats  # each row's chance of any one error that was not seen

    @property
    def shape(self) -> tuple[int, int, int]:
        n_workers, n_classes = self.own.shape
        return n_workers, n_classes, n_classes

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Floats:
        if not isinstance(index, tuple):
            classes = np.arange(self.shape[1])
            index = np.arange(len(self))[index][..., None, None], classes[:, None], classes
        spread = np.broadcast_arrays(*index)
        worker, truth, answer = (a.flatten() for a in spread)
        accuracy_row, error_row = parameter_rows(self.own, worker, truth)
        error = self.errors[error_row, answer]
        error = np.where(error > 0, error, self.unseen[error_row])
        right = self.right[accuracy_row]
        chance = np.where(truth == answer, right, (1 - right) * error)
        return chance.reshape(spread[0].shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        whole = np.empty(self.shape, dtype)
        for worker in range(len(self)):
            whole[worker] = self[worker]
        return whole

    def of(self, workers: NDArray[np.intp], classes: NDArray[np.intp]) -> "SparseConfusions":
        """The confusions of these workers on these classes, in their order."""
        n_workers, n_classes, _ = self.shape
        error_rows = np.r_[classes, n_classes : len(self.unseen)]
        return SparseConfusions(
            own=self.own[workers][:, classes],
            right=np.r_[self.right[workers], self.right[n_workers:]],
            errors=self.errors[error_rows][:, classes],
            unseen=self.unseen[error_rows],
        )

    def diagonal(self, axis1: int = 1, axis2: int = 2) -> Floats:
        """Workers × classes, as NumPy's method of that name gives for dense confusions."""
        n_workers, n_classes, _ = self.shape
        diagonal = np.repeat(self.right[:n_workers, None], n_classes, axis=1)
        own = self.own.tocoo()
        diagonal[own.row, own.col] = self.right[n_workers - 1 + own.data]
        return diagonal


def parameter_rows(
    own: sparse.csr_array, worker: NDArray[Any], truth: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The positions in `right` and in `errors` of these workers on these true classes."""
    n_workers, n_classes = own.shape
    r = own[worker, truth]
    return np.where(r > 0, n_workers - 1 + r, worker), np.where(r > 0, n_classes - 1 + r, truth)
