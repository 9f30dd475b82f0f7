"""peerannot's answers.json: {task: {worker: label}}."""

from typing import Any

from waum.errors import WaumError
from waum.tool.read.cells import as_cell
from waum.tool.read.names import quoted
from waum.tool.read.raw_votes import RawVotes, Request


def read(tasks: Any, request: Request) -> RawVotes:
    if not isinstance(tasks, dict):
        raise WaumError('it is not one JSON object like {"task": {"worker": label}}')
    if request.task or request.worker or request.answer:
        raise WaumError("a {task: {worker: label}} file has no columns or questions to pick")
    rows = []
    for number, (task, answers) in enumerate(_pairs(tasks), start=1):
        if not isinstance(answers, dict):
            raise WaumError(
                f"the entry {quoted(task)} is not an object of workers and their labels; "
                'the layout must be {"task": {"worker": label}}'
            )
        rows += [(number, task, worker, label, "") for worker, label in _pairs(answers)]
    raw = RawVotes.from_rows(rows)
    raw.tasks = list(map(as_cell, tasks))
    return raw


def _pairs(entries: dict[str, Any]) -> Any:
    return getattr(entries, "pairs", entries.items())
