"""What the exports of Mechanical Turk and Toloka share: input columns, and assignments' status."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.formats import names
from waum.formats.long import interchangeable
from waum.formats.names import called, find, flag, listing
from waum.formats.table import Table, among, decides, filled


def task_column(table: Table, prefix: str, own_id: str, wanted: str | None) -> str:
    """The user's own input, if one names the task; or else the id that the platform gave it."""
    inputs = table.prefixed(prefix)
    if wanted is not None:
        return inputs.get(find(wanted, inputs) or "") or table.name(wanted)
    inputs = {
        name: column
        for name, column in inputs.items()
        if not names.is_truth(name) and filled(table[column]).any()
    }
    # An input that is named like an answer is no task id. It is the requester's own label, or
    # the thing to be judged, and then it tells tasks apart like any other input.
    answers = called(inputs, names.LABEL + names.VAGUE_LABEL)
    ids = [name for name in inputs if name not in answers]
    for name in ids if len(ids) == 1 else called(ids, names.TASK + ["id"] + names.VAGUE_TASK):
        if all(decides(table[inputs[name]], table[other]) for other in inputs.values()):
            return inputs[name]
    if table.has(own_id):
        return own_id
    if not ids:
        raise WaumError(
            f"the task column is missing; the columns are {listing(table.names)}. "
            f"Name it with {flag('task')}"
        )
    if interchangeable([table[column] for column in inputs.values()]):
        return min(inputs[name] for name in ids)
    raise WaumError(
        f"several columns could be the task: {listing(inputs.values())}; "
        f"pick one with {flag('task')}"
    )


def with_status(table: Table, column: str, *words: str) -> NDArray[np.bool_]:
    if not table.has(column):
        return np.zeros(len(table), dtype=bool)
    return among(pc.utf8_rtrim(table[column], "."), *words)
