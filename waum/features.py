"""Features: matching their rows to the tasks, checking their numbers, and scaling them."""

import warnings
from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from waum.aggregate.checks import STANDARD_ERRORS
from waum.aggregate.tables import tally
from waum.errors import WaumError, WaumWarning
from waum.ids import match, natural_order, positions
from waum.votes import Indices, Votes, numbered, require_votes

MAX_DENSE = 5 * 10**8  # the most numbers that a sparse matrix or a file may become in memory
_SAY_THE_ORDER = "Say which task each row is: votes = votes.in_order(ids), or index x by the ids"
_NO_IDS = "If that index does not hold task ids, remove it with .to_numpy()"


def task_features(x: Any, votes: Votes) -> NDArray[np.float32]:
    """`x` as checked numbers, in which row i belongs to `votes.task_ids[i]`."""
    return as_features(task_rows(x, votes))


def task_rows(x: Any, votes: Votes) -> Any:
    """`x` in the order of the tasks. Rows match by id if it has ids, and otherwise by position."""
    require_votes(votes)
    if has_ids(x, votes):
        return _features_by_id(x, votes)
    if isinstance(x, str) or not isinstance(x, Sized) or getattr(x, "ndim", 1) == 0:
        raise WaumError(f"x must hold a row for each task, and is {x!r}")
    n_rows = x.shape[0] if hasattr(x, "shape") else len(x)
    if n_rows != votes.n_tasks:
        raise WaumError(
            f"the features have {n_rows:,} rows but the votes have {votes.n_tasks:,} tasks; "
            "x[i] must belong to votes.task_ids[i]"
        )
    orders = other_orders(votes)
    if orders and not order_confirmed(x, votes, orders, _SAY_THE_ORDER):
        message = f"the rows of x have no ids, and are taken to follow {first_ids(votes)}"
        warnings.warn(f"{message}. {_SAY_THE_ORDER}", WaumWarning, stacklevel=4)
    return x


def has_ids(values: Any, votes: Votes) -> bool:
    """Whether `values` is a pandas table or column whose index is meant to hold task ids.

    The numbers that pandas gives to rows by default are ids only if the tasks have those very ids.
    """
    if not isinstance(values, pd.DataFrame | pd.Series):
        return False
    if values.index.name is not None or not numbered(values.index.to_numpy()):
        return True
    return set(values.index.astype(str)) == set(votes.task_ids.astype(str))


def by_task(values: Any, votes: Votes, name: str) -> Any:
    """`values` in the order of the tasks: by id if it has ids, and otherwise as it is."""
    if not has_ids(values, votes):
        return values
    return values.iloc[_rows_of_tasks(values.index, votes, name)]


def _rows_of_tasks(index: pd.Index, votes: Votes, name: str) -> Indices:
    try:
        return match(votes.task_ids, index.to_numpy(), f"the ids in the index of {name}")
    except WaumError as error:
        raise WaumError(f"the task {error}. {_NO_IDS}") from None


def _features_by_id(x: pd.DataFrame | pd.Series, votes: Votes) -> pd.DataFrame | pd.Series:
    """The row of each task, found by its id.

    The old row numbers of a shuffled table look like ids. So if the index holds whole numbers, we
    check that the rows do not fit the votes better as they stand.
    """
    rows = _rows_of_tasks(x.index, votes, "x")
    if x.index.dtype.kind in "iu" and len(x) == len(rows) and not numbered(rows):
        order_confirmed(x.iloc[rows], votes, [rows], _NO_IDS)
    return x.iloc[rows]


def as_features(x: Any) -> NDArray[np.float32]:
    """`x` as rows of finite 32-bit numbers, or an error that says what is wrong."""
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
    if array.ndim == 0 or array.size == 0:
        raise WaumError("the features are empty")
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        row, column = np.argwhere(~np.isfinite(array.reshape(len(array), -1)))[0]
        raise WaumError(f"the features hold NaN or infinity, first in row {row}, column {column}")
    return array[:, None] if array.ndim == 1 else array


def other_orders(votes: Votes) -> list[Indices]:
    """The orders of the tasks that rows without ids might follow, other than `votes.task_ids`.

    One is the order in which the table of votes listed them. The other has img2 before img10,
    unlike ids that were sorted as text. There is no other order if the ids are 0, 1, 2 and so on.
    """
    if votes.listed is None or numbered(votes.task_ids):
        return []
    ids, listed = votes.task_ids.tolist(), positions(votes.listed, votes.task_ids)
    orders = [listed[listed >= 0]]
    if set(map(type, ids)) == {str} and len(set(map(len, ids))) > 1 and ids == sorted(ids):
        orders.append(natural_order(ids))
    return [order for order in orders if len(order) == len(ids) and (np.diff(order) < 0).any()]


def order_confirmed(x: Any, votes: Votes, orders: Sequence[Indices], remedy: str) -> bool:
    """Whether the rows of `x` fit the votes clearly better as they are than in any of `orders`.

    If one of those orders fits clearly better, an error is raised, which ends with `remedy`.
    """
    try:
        as_given, *others = agreement(x, votes, orders)
    except WaumError:  # these rows are not numbers
        return False
    if max(others) > as_given + STANDARD_ERRORS:
        meant = votes.task_ids[orders[int(np.argmax(others))][:4]].tolist()
        raise WaumError(
            f"the rows fit the votes better in the order {meant}… than in that of "
            f"{first_ids(votes)}. {remedy}"
        )
    return as_given > max(others) + STANDARD_ERRORS


def first_ids(votes: Votes) -> str:
    return f"votes.task_ids, {votes.task_ids[:4].tolist()}…"


def agreement(x: Any, votes: Votes, orders: Sequence[Indices] = ()) -> list[float]:
    """The evidence that similar rows have similar votes, in standard errors above chance.

    The first number is for the rows as they are, and each further one for one of `orders`.

    Similarity is tried two ways on up to 1,000 rows: by the inner product, which sees linear
    effects, and by nearest neighbours, which see local ones.
    """
    voted = np.flatnonzero(votes.voted)
    rows = np.sort(np.random.default_rng(0).permutation(voted)[:1000])
    if issparse(x):
        sample = csr_array(x)[rows]
        sample = sample[:, np.unique(sample.indices)]
    else:
        sample = getattr(x, "iloc", x)[rows] if hasattr(x, "shape") else [x[i] for i in rows]
    points = as_features(sample)
    points = scaler(points)(points, in_place=True).reshape(len(rows), -1)
    products = points @ points.T
    distances = products.diagonal() - 2 * products  # squared, up to a constant in each row
    np.fill_diagonal(distances, np.inf)
    neighbours, n_nearest = np.zeros_like(products), min(10, len(rows) // 4)
    np.put_along_axis(neighbours, distances.argpartition(n_nearest)[:, :n_nearest], 1, axis=1)

    counts, found = tally(votes).astype(np.float32), []
    for tasks in [rows, *(order[rows] for order in orders)]:
        shares = counts[tasks].toarray()
        shares /= shares.sum(axis=1, keepdims=True).clip(1)
        shares -= shares.mean(axis=0)
        similar_votes = shares @ shares.T
        np.fill_diagonal(similar_votes, 0)
        pairs = (similar * similar_votes for similar in (products, neighbours + neighbours.T))
        found.append(max(map(standard_errors, pairs)) / 2**0.5)  # each pair comes twice
    return found


def standard_errors(terms: NDArray[Any]) -> float:
    """The sum of these terms, divided by its standard error if each had a mean of 0."""
    return float(terms.sum() / np.sqrt(np.square(terms).sum())) if terms.any() else 0.0


def well_scaled(x: NDArray[np.float32]) -> bool:
    """Whether the features have a size that suits the paper's learning rate.

    They do if a typical row is at most 4 long, and at least 1/4 away from the mean row.
    """
    flat = x.reshape(len(x), -1)
    with np.errstate(over="ignore"):
        squared = np.einsum("ij,ij->i", flat, flat).mean(dtype=float)
    return bool(squared <= 4**2 and squared - (flat.mean(axis=0) ** 2).sum() >= 1 / 4**2)


def scaler(x: NDArray[Any], length: float = 2.0) -> Callable[..., NDArray[np.float32]]:
    """A function that standardises each feature as in `x`, then brings rows to about `length`.

    Plain z-scores leave rows of length √d, on which a learning rate of 0.1 diverges for large d.
    """
    x = np.asarray(x, np.float32, order="C")
    mean, variance = x.mean(axis=0, dtype=float), np.zeros(x.shape[1:])
    for block in np.array_split(x, 1 + x.size // 2**20):
        variance += ((block - mean) ** 2).sum(axis=0) / len(x)
    varies = variance > 1e-14 * mean**2
    gain = np.zeros(x.shape[1:], dtype=np.float32)
    gain[varies] = length / np.sqrt(variance[varies] * varies.sum())

    def scale(other: NDArray[Any], in_place: bool = False) -> NDArray[np.float32]:
        other = np.asarray(other, np.float32, order="C")
        centred = np.subtract(other, mean.astype(np.float32), out=other if in_place else None)
        centred *= gain
        return centred

    return scale
