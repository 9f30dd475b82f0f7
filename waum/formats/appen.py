"""The full report of Appen, once CrowdFlower and Figure Eight: a row per judgment."""

from collections.abc import Iterable

import pandas as pd

from waum.errors import WaumError
from waum.formats import names
from waum.formats.exports import task_column
from waum.formats.names import called
from waum.formats.raw_votes import SEVERAL, RawVotes, Request
from waum.formats.table import among, column_name, decides, has, is_used


def matches(header: Iterable[str]) -> bool:
    own = {name.lower() for name in header}
    return "_unit_id" in own and bool(own & {"_worker_id", "_trusted_judgments"})


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """Appen's own columns start with an underscore. Test questions count as tasks."""
    if has(table, "_trusted_judgments") and not has(table, request.worker or "_worker_id"):
        raise WaumError("it is an aggregated report, without workers; download the full report")
    own = [
        n for n in table if not n.startswith("_") and not n.lower().endswith(("_gold", "_reason"))
    ]
    own = [name for name in own if is_used(table[name]) and not names.is_index(name)]
    # The answers stand among the job's data. Only they differ between the judgments of a unit.
    varying = [name for name in own if not decides(table, column_name(table, "_unit_id"), name)]
    with_gold = [name for name in own if has(table, f"{name}_gold")]
    likely = list(dict.fromkeys(with_gold + varying)) or called(own, names.LABEL) or own
    likely = names.without_remarks(likely)
    if request.answer is None and len(likely) != 1:
        raise names.several_columns("label", likely)
    label = column_name(table, request.answer or likely[0])
    inputs = {name: name for name in called(own, names.TASK) if name not in [label, *varying]}
    task = task_column(table, inputs, "_unit_id", request.task)
    raw = RawVotes.from_columns(table, task, request.worker or "_worker_id", label)
    tainted = among(table, "_tainted", "true", "1")
    raw.leave_out({"tainted answers": tainted, SEVERAL: table[label].str.contains("\n")})
    return raw
