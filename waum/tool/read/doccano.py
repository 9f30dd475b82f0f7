"""doccano's JSON Lines up to version 1.2, with every worker's annotations under their text.

Later versions write a file per worker, which `long.py` reads.
"""

from collections import defaultdict
from typing import Any

from waum.tool.read.cells import as_cell
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.table import as_list


def is_export(records: list[Any]) -> bool:
    return all(isinstance(record, dict) for record in records) and any(map(_annotations, records))


def read(records: list[Any], request: Request) -> RawVotes:
    rows: list[Any] = []
    tasks = [as_cell(record.get(request.task or "id")) for record in records]
    for number, (task, record) in enumerate(zip(tasks, records, strict=True), start=1):
        choices = defaultdict(list)
        for annotation in _annotations(record):
            is_span = "start_offset" in annotation
            choices[as_cell(annotation["user"])].append(
                annotation if is_span else annotation["label"]
            )
        rows += [(number, task, worker, labels, "") for worker, labels in choices.items()]
    raw = RawVotes.from_rows(rows)
    raw.tasks = tasks
    return raw


def _annotations(record: dict[str, Any]) -> list[dict[str, Any]]:
    entries = as_list(record.get("annotations"))
    return [
        entry for entry in entries if isinstance(entry, dict) and {"user", "label"} <= set(entry)
    ]
