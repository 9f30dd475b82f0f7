"""The full report of Appen, once CrowdFlower and Figure Eight: a row per judgment."""

import re
from collections.abc import Iterable

import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.exports import task_column
from waum.tool.read.names import called
from waum.tool.read.raw_votes import SEVERAL, RawVotes, Request
from waum.tool.read.table import among, column_name, decides, has


def matches(header: Iterable[str]) -> bool:
    marks = ("_tainted", "_trusted_judgments")
    own = {"_unit_id", "_worker_id"} <= {name.lower() for name in header}
    return own or any(has(header, "_unit_id", mark) for mark in marks)


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """Appen's own columns start with an underscore. Test questions count as tasks."""
    if has(table, "_trusted_judgments") and not has(table, request.worker or "_worker_id"):
        raise WaumError("it is an aggregated report, without workers; download the full report")
    own = [name for name in table if not re.search("(?i)^_|^$|_gold(_reason)?$", name)]
    # The answers stand among the job's data. Only they differ between the judgments of a unit.
    varying = [name for name in own if not decides(table, column_name(table, "_unit_id"), name)]
    likely = [name for name in own if name in varying or has(table, f"{name}_gold")]
    likely = names.without_remarks(likely or called(own, names.LABEL))
    if request.answer is None and len(likely) != 1:
        raise names.several_columns("label", likely or own)
    label = column_name(table, request.answer or likely[0])
    data = [name for name in own if name not in [label, *varying]]
    inputs = {name: name for name in called(data, names.TASK) if decides(table, name, *data)}
    task = task_column(table, inputs, "_unit_id", request.task)
    raw = RawVotes.from_columns(table, task, request.worker or "_worker_id", label)
    tainted = among(table, "_tainted", "true", "1")
    raw.leave_out({"tainted answers": tainted, SEVERAL: table[label].str.contains("\n")})
    return raw
