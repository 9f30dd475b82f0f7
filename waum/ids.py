"""From the user's own ids and class names to positions, whatever pandas type holds them."""

import re
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.errors import WaumError, WaumWarning

EXACT = 2**53  # a float holds every whole number below this


def as_ids(ids: Any) -> NDArray[Any]:
    """A copy as an array, in which mixed ids do not turn into text, nor long ones into floats."""
    if isinstance(ids, np.ndarray):
        return ids.copy()
    items = list(ids)
    values = pd.Index(items, tupleize_cols=False).to_numpy(copy=True)
    if values.dtype.kind == "f" and (np.abs(values) >= EXACT).any():
        return np.array(items, dtype=object)
    return values


def encode(df: pd.DataFrame, column: Hashable) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """A column as positions in its sorted distinct values; a blank cell is −1."""
    if (found := list(df.columns).count(column)) != 1:
        problem = "is missing" if found == 0 else "appears twice"
        raise WaumError(f"the column {column!r} {problem}; the columns are {list(df.columns)}")
    cells = df[column]
    if cells.dtype == np.int64 and len(cells) and 0 <= cells.min() <= cells.max() < 2 * len(cells):
        numbers = cells.to_numpy()  # small whole numbers need no hashing and no sorting
        present = np.zeros(numbers.max() + 1, dtype=bool)
        present[numbers] = True
        places = numbers if present.all() else (np.cumsum(present) - 1)[numbers]
        return places.astype(np.intp, copy=False), np.flatnonzero(present)
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise WaumError(f"the column {column!r} must hold numbers or text ({error})") from None
    items = distinct.tolist()
    if str(cells.dtype).lower() == "float32":  # so that 0.1 stays 0.1
        items = [float(str(np.float32(item))) for item in items]
    values = as_ids(items)
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        values = as_ids(_one_spelling(items, column))
    if values.dtype.kind == "f" and (np.abs(values) < EXACT).all() and not (values % 1).any():
        values = values.astype(np.int64)  # one blank cell makes pandas read 1 as 1.0
    order = _sorted(values.tolist()) if values.dtype == object else np.argsort(values)
    rank = np.full(len(values) + 1, -1)  # the extra entry maps pandas' own −1 to −1
    rank[order] = np.arange(len(order))
    return rank[codes], values[order]


def class_list(classes: Iterable[Any]) -> list[Any]:
    """The user's class names, checked. A set has no order of its own, so it is sorted."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise WaumError(f"classes must be a list of the class names, not {classes!r}")
    listed = as_ids(classes).tolist()
    if not all(isinstance(name, Hashable) for name in listed):
        raise WaumError(f"classes must be numbers or text, not {listed}")
    if any(pd.isna(name) is True for name in listed):
        raise WaumError(f"a class is blank in {listed}")
    if len(set(listed)) < len(listed):
        raise WaumError(f"a class appears twice in {listed}")
    return [listed[i] for i in _sorted(listed)] if isinstance(classes, set | frozenset) else listed


def positions(names: NDArray[Any], among: NDArray[Any]) -> NDArray[np.intp]:
    """Where each name stands in `among`, or −1."""
    place = {name: i for i, name in enumerate(among.tolist())}
    return np.array([place.get(name, -1) for name in names.tolist()], dtype=np.intp)


def match(ids: NDArray[Any], among: Iterable[Any], what: str) -> NDArray[np.intp]:
    """Where each of `ids` stands in `among`, which must hold each once, and may hold others.

    Features, scores and labels are all matched to their tasks with this. The number 7 and the
    text "7" are one id, since a file does not say which it holds. `what` names `among` in errors.
    """
    among = as_ids(among)
    rows = positions(ids, among)
    if (rows < 0).any():
        among = among.astype(str)
        rows = positions(ids.astype(str), among)
    if (rows < 0).any():
        lacking = ids.tolist()[rows.argmin()]
        examples = ", ".join(map(str, among[:3]))
        raise WaumError(f"{lacking!r} is not among {what}, which begin with {examples}")
    repeated = pd.Index(among, tupleize_cols=False).duplicated(keep=False)[rows]
    if repeated.any():
        raise WaumError(f"{ids.tolist()[repeated.argmax()]!r} is twice among {what}")
    return rows


def natural_order(ids: Iterable[Any]) -> NDArray[np.intp]:
    """The positions of the ids in the order of the numbers in them: img2 before img10."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(name)) for name in ids]
    return np.argsort(padded, kind="stable")


def recode(
    labels: NDArray[np.intp], names: NDArray[Any], listed: list[Any], rows: pd.Index
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Labels as positions in the user's own class list."""
    classes = as_ids(listed)
    recoded = positions(names, classes)[labels]
    if (recoded < 0).any():
        at = int((recoded < 0).argmax())
        name = names.tolist()[labels[at]]
        message = f"row {rows[at]}: the label {name!r} is not among the classes {listed}"
        if isinstance(name, int) and all(isinstance(each, str) for each in listed):
            message += (
                ". classes must list the labels as they are written, so replace numbers first"
            )
        raise WaumError(message)
    return recoded, classes


def _one_spelling(items: list[Any], column: Hashable) -> list[Any]:
    """Write 1.0 and True as 1 in a column that mixes them, since pandas takes all three as one."""
    numbers = {type(item) for item in items if isinstance(item, int | float)}
    if numbers - {bool}:
        items = [int(i) if isinstance(i, int | float) and i % 1 == 0 else i for i in items]
    text = {item for item in items if isinstance(item, str)}
    if twins := [item for item in items if not isinstance(item, str) and str(item) in text]:
        message = f"the column {column!r} holds both {twins[0]!r} and the text '{twins[0]}'"
        warnings.warn(f"{message}, which count as different", WaumWarning, stacklevel=4)
    return items


def _sorted(items: list[Any]) -> NDArray[np.intp]:
    """The positions of the items that are not blank text, in the order of their values."""
    filled = [i for i, item in enumerate(items) if not isinstance(item, str) or item.strip()]
    try:
        return np.array(sorted(filled, key=items.__getitem__), dtype=np.intp)
    except TypeError:
        return np.array(sorted(filled, key=lambda i: repr(items[i])), dtype=np.intp)
