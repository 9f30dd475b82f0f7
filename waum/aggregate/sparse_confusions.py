"""Workers × classes × classes confusions, held in memory that follows the number of votes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]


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
