"""Toloka's assignments: INPUT:*, OUTPUT:*, GOLDEN:* and ASSIGNMENT:* columns."""

from collections.abc import Iterable

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.exports import task_column
from waum.tool.read.names import listing, pick, without_remarks
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.table import among, has, is_used, prefixed


def matches(header: Iterable[str]) -> bool:
    return sum(bool(prefixed(header, kind)) for kind in ("input:", "output:", "assignment:")) > 1


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """Answers to control tasks are votes like any other. GOLDEN columns are never read."""
    outputs = prefixed(table, "output:")
    if request.answer is not None and has(table, request.answer):
        label = request.answer
    elif not outputs:
        raise WaumError(f"the OUTPUT: column is missing; the columns are {listing(table)}")
    else:
        answered = without_remarks(name for name in outputs if is_used(table[outputs[name]]))
        offered = outputs if request.answer else answered
        label = outputs[pick("question", "question", offered, request.answer)]
    task = task_column(table, prefixed(table, "input:"), "ASSIGNMENT:task_id", request.task)
    raw = RawVotes.from_columns(table, task, request.worker or "ASSIGNMENT:worker_id", label)
    rejected = among(table, "ASSIGNMENT:status", "rejected")
    unfinished = among(table, "ASSIGNMENT:status", "skipped", "expired", "active")
    raw.leave_out({"rejected answers": rejected, "skipped or expired answers": unfinished})
    return raw
