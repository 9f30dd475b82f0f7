"""Toloka's assignments: INPUT:*, OUTPUT:*, GOLDEN:* and ASSIGNMENT:* columns."""

from waum.errors import WaumError
from waum.formats.ballots import Ballots, Request
from waum.formats.exports import task_column, with_status
from waum.formats.names import listing, pick, tell_columns, without_remarks
from waum.formats.table import Table, filled

STATUS = "ASSIGNMENT:status"


def matches(table: Table) -> bool:
    return sum(bool(table.prefixed(kind)) for kind in ("input:", "output:", "assignment:")) > 1


def read(table: Table, request: Request) -> Ballots:
    """Answers to control tasks are votes like any other. GOLDEN columns are never read."""
    outputs = table.prefixed("output:")
    if request.answer is not None and table.has(request.answer):
        label = request.answer
    elif not outputs:
        raise WaumError(f"the OUTPUT: column is missing; the columns are {listing(table.names)}")
    else:
        answered = without_remarks(name for name in outputs if filled(table[outputs[name]]).any())
        offered = outputs if request.answer else answered
        label = outputs[pick("question", "question", offered, request.answer)]
    task = task_column(table, "input:", "ASSIGNMENT:task_id", request.task)
    worker = request.worker or "ASSIGNMENT:worker_id"
    tell_columns(task, worker, label)
    rejected = with_status(table, STATUS, "rejected")
    unfinished = with_status(table, STATUS, "skipped", "expired", "active")
    return (
        Ballots(table[task], table[worker], table[label], table.rows)
        .without(rejected, "rejected answers")
        .without(unfinished[~rejected], "skipped or expired answers")
    )
