"""Label Studio's exports: the full JSON, and the flat CSV, TSV and JSON-MIN."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from waum.errors import WaumError
from waum.formats import names
from waum.formats.ballots import Ballots, Box, Request
from waum.formats.load import as_cell, json_cell
from waum.formats.matching import SUFFIXES
from waum.formats.names import called, find, flag, listing, pick, quoted, without_remarks
from waum.formats.table import Table, among, decides, filled

BOOKKEEPING = ["id", "annotator", "annotationid", "createdat", "updatedat", "leadtime"]
BOOKKEEPING += ["agreement", "history", "wascancelled"]
PICTURE = re.compile(f".*({'|'.join(map(re.escape, SUFFIXES))})([?#].*)?", re.IGNORECASE)


def is_export(records: list[Any]) -> bool:
    return any(
        isinstance(task, dict) and isinstance(task.get(name), list)
        for task in records
        for name in ("annotations", "completions")
    )


def read_json(tasks: list[Any], request: Request) -> Ballots:
    """Predictions and drafts are not votes, and neither is an annotation that was skipped."""
    box, answered, files = Box(), [], {}
    for number, task in enumerate(tasks, start=1):
        if not isinstance(task, dict):
            raise WaumError(f"entry {number} is not a task")
        box.tasks.append(name := _task_id(task, number, request.task))
        if isinstance(task.get("data"), dict):
            files[name] = _picture(task["data"].values())
        for kind in ("predictions", "drafts"):
            if isinstance(task.get(kind), list):
                box.notes[f"{kind} left out"] += len(task[kind])
        for annotation in _objects(task.get("annotations") or task.get("completions"), name):
            if any(_is_true(annotation.get(word)) for word in ("was_cancelled", "skipped")):
                box.leave_out(name, "skipped annotations")
                continue
            answers: dict[str, list[Any]] = {}
            for result in _objects(annotation.get("result"), name):
                if choices := _choices(result.get("value")):
                    answers.setdefault(as_cell(result.get("from_name")), []).extend(choices)
            answered.append((name, annotation, answers, number))
    questions = sorted({question for *_, answers, _ in answered for question in answers})
    question = pick("question", "question", questions, request.answer)
    for name, annotation, answers, number in answered:
        box.add(name, _person(annotation, name, request.worker), answers.get(question, []), number)
    return replace(box.ballots(), files=files)


def _picture(data: Iterable[Any]) -> str:
    """The image that a task shows, if it shows exactly one. Its id says nothing of that file."""
    found = {cell for cell in data if isinstance(cell, str) and PICTURE.fullmatch(cell)}
    return found.pop() if len(found) == 1 else ""


def _is_true(value: Any) -> bool:
    return as_cell(value).lower() in ("true", "1", "1.0", "yes")


def _objects(value: Any, task: str) -> list[dict[str, Any]]:
    if value and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise WaumError(f"task {quoted(task)}: annotations and results must be lists of objects")
    return value or []


def _id(value: Any) -> str:
    return as_cell(int(value) if isinstance(value, float) and value.is_integer() else value)


def _task_id(task: dict[str, Any], number: int, wanted: str | None) -> str:
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    fields = data | {name: task[name] for name in ("id", "inner_id", "file_upload") if name in task}
    fields |= {f"data.{name}": value for name, value in data.items()}
    if not (name := _id(fields.get(find(wanted or "id", fields) or ""))):
        raise WaumError(
            f"entry {number} has no {quoted(wanted or 'id')}; its data are {listing(data)}. "
            f"Name the one that identifies a task with {flag('task')}"
        )
    return name


def _person(annotation: dict[str, Any], task: str, wanted: str | None) -> str:
    """A person's number, which both forms of `completed_by` have, unless a field is named."""
    who = annotation.get("completed_by")
    fields = annotation | (who if isinstance(who, dict) else {"id": who})
    if wanted in (None, "completed_by"):
        name = _id(who.get("id")) or _id(who.get("email")) if isinstance(who, dict) else _id(who)
    else:
        name = _id(fields.get(wanted or ""))
    if not name:
        raise WaumError(
            f"task {quoted(task)} has an annotation without {quoted(wanted or 'completed_by')}, "
            "so its worker is unknown"
        )
    return name


def _choices(value: Any) -> list[Any]:
    """The classes in a result's value; none for a box, a span or a text."""
    if not isinstance(value, dict) or "start" in value or "x" in value:
        return []
    if isinstance(paths := value.get("taxonomy"), list):
        return [" > ".join(map(as_cell, p)) if isinstance(p, list) else p for p in paths]
    found: Any = next((value[k] for k in ("choices", "rating", "selected") if k in value), [])
    return found if isinstance(found, list) else [found]


def matches(table: Table) -> bool:
    return table.has("annotation_id") and (
        table.has("lead_time") or table.has("id", "annotator", "created_at")
    )


def read_table(table: Table, request: Request) -> Ballots:
    tasks, workers = table[request.task or "id"], table[request.worker or "annotator"]
    question = request.answer or _question(table, request)
    names.tell_columns(request.task or "id", request.worker or "annotator", question)
    labels, box = table[question].to_pylist(), Box()
    annotated = filled(table["annotation_id"]) | filled(workers) | filled(table[question])
    skipped = among(table["was_cancelled"], "true", "1") if table.has("was_cancelled") else None
    cells = zip(tasks.to_pylist(), workers.to_pylist(), labels, table.rows.tolist(), strict=True)
    for i, (task, worker, label, row) in enumerate(cells):
        if not annotated[i]:
            box.leave_out(task, "rows without an annotation")
        elif skipped is not None and skipped[i]:
            box.leave_out(task, "skipped annotations")
        elif label.startswith(('{"', '[{"')):
            values = json_cell(label, row, question)
            values = values if isinstance(values, list) else [values]
            box.add(task, worker, [choice for value in values for choice in _choices(value)], row)
        else:
            box.add(task, worker, [label], row)
    texts = (table.text(j) for j, c in enumerate(table.columns) if c.type == tasks.type)
    data = [column.to_pylist() for column in texts if _picture([column[0].as_py()])]
    files = {task: _picture(own) for task, *own in zip(tasks.to_pylist(), *data, strict=True)}
    return replace(box.ballots(), files=files)


def _question(table: Table, request: Request) -> str:
    """The file mixes a task's data with the answers; only answers differ between its rows."""
    tasks = table[request.task or "id"]
    taken = called(table.names, BOOKKEEPING)
    free = [
        name
        for name in table.names
        if name not in taken
        and name not in (request.task, request.worker)
        and not (names.is_truth(name) or names.is_index(name))
        and filled(table[name]).any()
    ]
    free = without_remarks(free)
    varying = [name for name in free if not decides(tasks, table[name])]
    # Where no answers differ, a column named like a task, with a value for each, is data.
    data = called(free, names.TASK + names.VAGUE_TASK)
    data = [name for name in data if decides(table[name], tasks)]
    return pick("question", "question", sorted(varying or set(free) - set(data)), None)
