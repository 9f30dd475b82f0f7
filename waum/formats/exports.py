"""What the exports of Mechanical Turk and Toloka share: input columns, and assignments' status."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.formats import names
from waum.formats.long import interchangeable
from waum.formats.names import called, find, flag, listing
from waum.formats.table import Table, among, filled, n_distinct


def task_column(table: Table, prefix: str, own_id: str, wanted: str | None) -> str:
    """The user's own input, if one names the task; or else the id that the platform gave it."""
    inputs = table.prefixed(prefix)
    if wanted is not None:
        return inputs.get(find(wanted, inputs) or "") or table.name(wanted)
    # The requester's own answer is often among the inputs, and it is no task id.
    answers = called(inputs, names.LABEL + names.VAGUE_LABEL)
    inputs = {
        name: column
        for name, column in inputs.items()
        if not names.is_truth(name) and name not in answers and filled(table[column]).any()
    }
    usual = [inputs[name] for name in called(inputs, names.TASK + ["id"] + names.VAGUE_TASK)]
    if len(inputs) == 1:
        return next(iter(inputs.values()))
    for column in usual:
        if all(_decides(table, column, other) for other in inputs.values()):
            return column
    if table.has(own_id):
        return own_id
    if not inputs:
        raise WaumError(
            f"the task column is missing; the columns are {listing(table.names)}. "
            f"Name it with {flag('task')}"
        )
    if interchangeable([table[column] for column in inputs.values()]):
        return min(inputs.values())
    raise WaumError(
        f"several columns could be the task: {listing(inputs.values())}; "
        f"pick one with {flag('task')}"
    )


def _decides(table: Table, column: str, other: str) -> bool:
    return n_distinct(table[column], table[other]) == n_distinct(table[column])


def with_status(table: Table, column: str, *words: str) -> NDArray[np.bool_]:
    if not table.has(column):
        return np.zeros(len(table), dtype=bool)
    return among(pc.utf8_rtrim(table[column], "."), *words)
