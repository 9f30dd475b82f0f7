"""Zooniverse's classifications: a row per person and subject, with the answers as JSON."""

from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from waum.errors import WaumError
from waum.formats.ballots import Ballots, Box, Request
from waum.formats.load import as_cell, json_cell
from waum.formats.names import find, flag, pick, quoted
from waum.formats.table import Table, mask


def matches(table: Table) -> bool:
    return table.has("classification_id") and (table.has("annotations") or table.has("subject_ids"))


def read(table: Table, request: Request) -> Ballots:
    """The worker is `user_name`, which people who are not logged in have too."""
    box = Box()
    if table.has("workflow_id") or request.workflow is not None:
        ids = table["workflow_id"]
        titles = table["workflow_name"] if table.has("workflow_name") else ids
        workflows = dict(zip(ids.to_pylist(), titles.to_pylist(), strict=True))
        keep = mask(pc.equal(ids, _choose("workflow", workflows, request.workflow)))
        box.notes["classifications of other workflows left out"] = int((~keep).sum())
        table = table.where(keep)

    questions: dict[str, str] = {}
    answered = []
    for cell, row in zip(table["annotations"].to_pylist(), table.rows.tolist(), strict=True):
        answers: dict[str, list[Any]] = {}
        for annotation in _flat(json_cell(cell or "[]", row, "annotations"), row):
            name = as_cell(annotation.get("task"))
            answers[name] = _choices(annotation.get("value"))
            if answers[name]:
                questions[name] = as_cell(annotation.get("task_label"))
        answered.append(answers)
    question = _choose("question", questions, request.answer)

    workers = table[request.worker or "user_name"].to_pylist()
    for task, worker, answers, row in zip(
        _subjects(table, request.task), workers, answered, table.rows.tolist(), strict=True
    ):
        if question in answers:
            box.add(task, worker, answers[question], row)
        else:
            box.leave_out(task, "classifications without this question")
    return box.ballots()


def _choose(what: str, titles: dict[str, str], wanted: str | None) -> str:
    """A workflow or a question, by its id or by its title."""
    if wanted is not None:
        titled = [name for name, title in titles.items() if find(wanted, [title])]
        if found := find(wanted, titles) or (titled[0] if len(titled) == 1 else None):
            return found
    shown = {
        f"{name} ({title})" if title not in ("", name) else name: name
        for name, title in sorted(titles.items())
    }
    return shown[pick(what, what, shown, wanted)]


def _flat(annotations: Any, row: int, depth: int = 0) -> Iterator[dict[str, Any]]:
    """A combined task holds other tasks as its value."""
    if not (isinstance(annotations, list) and all(map(_is_annotation, annotations))):
        raise WaumError(f"row {row}: 'annotations' must be a JSON list of tasks and their values")
    for annotation in annotations:
        inner = annotation.get("value")
        if depth < 4 and inner and isinstance(inner, list) and all(map(_is_annotation, inner)):
            yield from _flat(inner, row, depth + 1)
        else:
            yield annotation


def _is_annotation(value: Any) -> bool:
    return isinstance(value, dict) and "task" in value


def _choices(value: Any) -> list[Any]:
    """What was picked in a question, a survey or a drop-down list; nothing for a drawing."""
    choices = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            item = next((item[k] for k in ("choice", "label", "value") if k in item), None)
        if not isinstance(item, dict | list) and as_cell(item):
            choices.append(item)
    return choices


def _subjects(table: Table, wanted: str | None) -> list[str]:
    """A column, or a field of the subjects' own data, such as their file name."""
    if wanted is None or table.has(wanted) or not table.has("subject_data"):
        return table[wanted or "subject_ids"].to_pylist()
    tasks = []
    for cell, row in zip(table["subject_data"].to_pylist(), table.rows.tolist(), strict=True):
        subjects = json_cell(cell, row, "subject_data")
        data = next(iter(subjects.values()), None) if isinstance(subjects, dict) else None
        if not isinstance(data, dict) or (field := find(wanted, data)) is None:
            raise WaumError(
                f"row {row}: {quoted(wanted)} is neither a column nor a field of 'subject_data', "
                f"so it cannot be the {flag('task')}"
            )
        tasks.append(as_cell(data[field]))
    return tasks
