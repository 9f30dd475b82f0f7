"""Features: the check that every array goes through, and their scale."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from waum.errors import WaumError
from waum.votes import Votes, require_votes

MAX_DENSE = 5 * 10**8  # numbers in an array of features, from a sparse matrix or from a file


def task_features(x: Any, votes: Votes) -> NDArray[np.float32]:
    """`as_features` with a row for each task. Rows count by position, whatever a table's index."""
    require_votes(votes)
    if isinstance(x, pd.DataFrame | pd.Series):
        index, ids = x.index.tolist(), votes.task_ids.tolist()
        if index != ids and set(index) == set(ids):
            raise WaumError(
                "the index of x holds the task ids in another order than votes.task_ids; pass "
                "x.loc[votes.task_ids], or x.to_numpy() if the rows are in the right order"
            )
    return as_features(x, votes.n_tasks)


def network_inputs(x: Any, votes: Votes, standardise: bool | None = None) -> NDArray[np.float32]:
    """`task_features`, standardised if asked, or by default if they are not `well_scaled`."""
    features = task_features(x, votes)
    if standardise is None:
        standardise = not well_scaled(features)
    if not standardise:
        return features
    return scaler(features)(features, in_place=issparse(x))  # that dense copy is our own


def as_features(x: Any, n_tasks: int | None = None) -> NDArray[np.float32]:
    """`x` as finite 32-bit numbers with one row per task, or an error that says what is wrong."""
    if hasattr(x, "detach"):
        x = x.detach().cpu().float()
    if issparse(x):
        if x.shape[0] * x.shape[-1] > MAX_DENSE:
            raise WaumError(f"sparse features of shape {x.shape} are too many; reduce them first")
        x = x.astype(np.float32).toarray()
    try:
        with np.errstate(over="ignore"):
            array = np.require(np.asarray(x), np.float32, ["C", "W"])
    except (TypeError, ValueError) as error:
        raise WaumError(f"the features must be an array of numbers ({error})") from None
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim == 0 or array.size == 0:
        raise WaumError("the features are empty")
    if n_tasks is not None and len(array) != n_tasks:
        raise WaumError(
            f"the features have {len(array):,} rows but the votes have {n_tasks:,} tasks; "
            "x[i] must belong to votes.task_ids[i]"
        )
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        row, column = np.argwhere(~np.isfinite(array.reshape(len(array), -1)))[0]
        raise WaumError(f"the features hold NaN or infinity, first in row {row}, column {column}")
    return array


def end_to_end(xs: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[int]]:
    """Several arrays as one, and the row where each starts. One that recurs is held once."""
    distinct = {id(x): x for x in xs}
    sizes = [len(x) for x in distinct.values()]
    start = dict(zip(distinct, accumulate(sizes, initial=0), strict=False))
    joined = np.concatenate(list(distinct.values())) if len(distinct) > 1 else xs[0]
    return joined, [start[id(x)] for x in xs]


def well_scaled(x: NDArray[np.float32]) -> bool:
    """Whether the rows are no longer than 4, and spread by at least 1/4, as the paper's are."""
    flat = x.reshape(len(x), -1)
    with np.errstate(over="ignore"):
        squared = np.einsum("ij,ij->i", flat, flat).mean(dtype=float)
    return bool(squared <= 4**2 and squared - (flat.mean(axis=0) ** 2).sum() >= 1 / 4**2)


def scaler(x: Any, length: float = 2.0) -> Callable[..., NDArray[np.float32]]:
    """A function that standardises each feature as in `x`, then brings rows to about `length`.

    Plain z-scores leave rows of length √d, on which a learning rate of 0.1 diverges for large d.
    """
    x = as_features(x)
    mean, variance = x.mean(axis=0, dtype=float), np.zeros(x.shape[1:])
    for block in np.array_split(x, 1 + x.size // 2**20):
        variance += ((block - mean) ** 2).sum(axis=0) / len(x)
    varies = variance > 1e-14 * mean**2
    gain = np.zeros(x.shape[1:], dtype=np.float32)
    gain[varies] = length / np.sqrt(variance[varies] * varies.sum())

    def scale(other: Any, in_place: bool = False) -> NDArray[np.float32]:
        other = as_features(other)
        centred = np.subtract(other, mean.astype(np.float32), out=other if in_place else None)
        centred *= gain
        return centred

    return scale
