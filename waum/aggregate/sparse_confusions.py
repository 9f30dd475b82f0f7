"""Workers × classes × classes confusions, held in memory that follows the number of votes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class SparseConfusions:
    """Row l of worker j is a coin (right or wrong?) and a die (which wrong class?).

    Most rows use the worker's coin, number j, and the class's die, number l. Where
    `own[j, l]` is r > 0, the row has its own: coin `n_workers − 1 + r`, die `n_classes − 1 + r`.

    `confusions[j]` is one worker's matrix, `confusions[j, l, k]` takes integers or arrays of them,
    and `np.asarray(confusions)` is the whole, if it fits in memory.
    """

    own: sparse.csr_array  # workers × classes
    right: Floats  # each coin's chance of the right answer
    errors: sparse.csr_array  # dice × classes: the chance of each error that was seen
    unseen: Floats  # each die's chance of any one error that was not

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
        coin, die = coins_and_dice(self.own, worker, truth)
        error = self.errors[die, answer]
        error = np.where(error > 0, error, self.unseen[die])
        chance = np.where(truth == answer, self.right[coin], (1 - self.right[coin]) * error)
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


def coins_and_dice(
    own: sparse.csr_array, worker: NDArray[Any], truth: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which coin and which die each of these workers uses on each of these true classes."""
    n_workers, n_classes = own.shape
    r = own[worker, truth]
    return np.where(r > 0, n_workers - 1 + r, worker), np.where(r > 0, n_classes - 1 + r, truth)
