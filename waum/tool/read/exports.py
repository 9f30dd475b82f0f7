"""What the exports of Mechanical Turk, Toloka and Appen share: which column names the task."""

import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.names import called, find, flag, listing, quoted, warn
from waum.tool.read.table import column_name, decides, has, is_used, n_distinct


def task_column(
    table: pd.DataFrame, inputs: dict[str, str], own_id: str, wanted: str | None
) -> str:
    """One of the user's `inputs`, if it names the task; or else the platform's own id."""
    if wanted is not None:
        return inputs.get(find(wanted, inputs) or "") or column_name(table, wanted)
    inputs = {
        n: full for n, full in inputs.items() if not names.is_truth(n) and is_used(table[full])
    }
    # An input that is named like an answer is no task id. It is the requester's own label, or
    # the thing to be judged, and then it tells tasks apart like any other input.
    ids = [name for name in inputs if not called([name], names.ANY_LABEL)]
    likely = ids if len(ids) == 1 else called(ids, names.IDS)
    name = next((name for name in likely if decides(table, inputs[name], *inputs.values())), None)
    if not has(table, own_id):
        if name is not None:
            return inputs[name]
        if not ids:
            raise WaumError(
                f"the task column is missing; the columns are {listing(table, 40)}. "
                f"Name it with {flag('task')}"
            )
        if not all(decides(table, full, *inputs.values()) for full in inputs.values()):
            raise names.several_columns("task", list(inputs.values()))
        return min(inputs[name] for name in ids)
    own_id = column_name(table, own_id)
    if name is None or not decides(table, own_id, inputs[name]):
        return own_id
    n_inputs, n_own = n_distinct(table, inputs[name]), n_distinct(table, own_id)
    if n_inputs == n_own:
        return inputs[name]
    # The same picture may have been posted twice, but a topic is shared by different tasks.
    posted_again = called([name], names.IDS) and 2 * n_inputs >= n_own and n_inputs > 1
    chosen, other = (inputs[name], own_id) if posted_again else (own_id, inputs[name])
    if n_inputs > 1:
        warn(
            f"{quoted(inputs[name])} has {n_inputs:,} values and {quoted(own_id)} {n_own:,}; the "
            f"tasks are those of {quoted(chosen)}, unless you add {flag('task', other)}"
        )
    return chosen
