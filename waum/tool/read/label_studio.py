"""Label Studio's exports: the full JSON, and the flat CSV, TSV and JSON-MIN."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.cells import as_cell, from_cell, relabelled
from waum.tool.read.matching import PICTURE
from waum.tool.read.names import called, find, flag, listing, pick, quoted, without_remarks
from waum.tool.read.raw_votes import NOT_EXPORTED, RawVotes, Request
from waum.tool.read.table import among, as_list, column, column_name, decides, has, is_used

BOOKKEEPING = ["id", "annotator", "annotationid", "createdat", "updatedat", "leadtime"]
BOOKKEEPING += ["agreement", "history", "wascancelled"]
SKIPPED = "skipped annotations"
TRUE = ("true", "1", "1.0", "yes")


def is_export(records: list[Any]) -> bool:
    return any(
        isinstance(task, dict) and isinstance(task.get(name), list)
        for task in records
        for name in ("annotations", "completions")
    )


def read_json(tasks: list[Any], request: Request) -> RawVotes:
    """Predictions and drafts are not votes, and neither is an annotation that was skipped."""
    rows: list[Any] = []
    shown = {}
    notes: Counter[str] = Counter()
    for number, task in enumerate(tasks, start=1):
        if not isinstance(task, dict):
            raise WaumError(f"entry {number} is not a task")
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        name = _task_id(task, data, number, request.task)
        shown[name] = _picture(data.values())
        for kind in ("predictions", "drafts"):
            notes[f"{kind} left out"] += len(as_list(task.get(kind) or []))
        for annotation in as_list(task.get("annotations") or task.get("completions") or []):
            if not isinstance(annotation, dict):
                rows.append((number, name, "", {}, NOT_EXPORTED))
            elif any(
                as_cell(annotation.get(k)).lower() in TRUE for k in ("was_cancelled", "skipped")
            ):
                rows.append((number, name, "", {}, SKIPPED))
            else:
                rows.append((number, name, _person(annotation, request), _answers(annotation), ""))
    questions = sorted({question for *_, answers, _ in rows for question in answers})
    question = pick("question", "question", questions, request.answer)
    raw = RawVotes.from_rows(
        (n, t, w, answers.get(question), why) for n, t, w, answers, why in rows
    )
    raw.tasks, raw.shown, raw.notes = list(shown), shown, notes + raw.notes
    return raw


def _picture(data: Iterable[Any]) -> str:
    """The image that a task shows, if it shows exactly one. Its id says nothing of that file."""
    found = {cell for cell in data if isinstance(cell, str) and PICTURE.fullmatch(cell)}
    return as_cell(found.pop()) if len(found) == 1 else ""


def _id(value: Any) -> str:
    return as_cell(int(value) if isinstance(value, float) and value.is_integer() else value)


def _task_id(task: dict[str, Any], data: dict[str, Any], number: int, wanted: str | None) -> str:
    fields = data | {name: task[name] for name in ("id", "inner_id", "file_upload") if name in task}
    fields |= {f"data.{name}": value for name, value in data.items()}
    if not (name := _id(fields.get(find(wanted or "id", fields) or ""))):
        raise WaumError(
            f"entry {number} has no {quoted(wanted or 'id')}; its data are {listing(data)}. "
            f"Name the one that identifies a task with {flag('task')}"
        )
    return name


def _person(annotation: dict[str, Any], request: Request) -> str:
    """A person's number, which both forms of `completed_by` have, unless a field is named."""
    who = annotation.get("completed_by")
    who = who if isinstance(who, dict) else {"id": who}
    if request.worker not in (None, "completed_by"):
        return _id((annotation | who).get(request.worker))
    return _id(who.get("id")) or _id(who.get("email")) or request.file_worker or ""


def _answers(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    answers: dict[str, list[Any]] = {}
    for result in as_list(annotation.get("result")):
        if isinstance(result, dict) and (choices := _choices(result.get("value"))):
            answers.setdefault(as_cell(result.get("from_name")), []).extend(choices)
    return answers


def _choices(value: Any) -> list[Any]:
    """The classes in a result's value; none for a box, a span or a text."""
    if not isinstance(value, dict) or "start" in value or "x" in value:
        return []
    if isinstance(paths := value.get("taxonomy"), list):
        return [" > ".join(map(as_cell, as_list(path))) for path in paths]
    return as_list(next((value[k] for k in ("choices", "rating", "selected") if k in value), []))


def matches(header: Iterable[str]) -> bool:
    return has(header, "annotation_id") and (
        has(header, "lead_time") or has(header, "id", "annotator", "created_at")
    )


def read_table(table: pd.DataFrame, request: Request) -> RawVotes:
    task, worker = column_name(table, request.task or "id"), request.worker or "annotator"
    raw = RawVotes.from_columns(
        table, task, worker, request.answer or _question(table, task, worker)
    )
    cells = raw.answers["label"]
    raw.answers["label"] = relabelled(cells, {cell: _label(cell) for cell in cells.unique()})
    annotated = (column(table, "annotation_id") + raw.answers["worker"] + cells) != ""
    pictures = [name for name in table if PICTURE.fullmatch(table[name].iloc[0])]
    raw.shown = {name: _picture(row) for name, *row in table[[task, *pictures]].to_numpy()}
    raw.leave_out(
        {
            "rows without an annotation": ~annotated,
            SKIPPED: among(table, "was_cancelled", *TRUE),
            NOT_EXPORTED: raw.answers["label"].isna(),
        }
    )
    return raw


def _label(cell: str) -> str | None:
    """A cell that holds results as JSON, as the list of their choices; None if it is malformed."""
    if not cell.startswith(('{"', '[{"', '["')):
        return cell
    if (results := from_cell(cell)) is None:
        return None
    parts = [
        _choices(value) if isinstance(value, dict) else as_list(value) for value in as_list(results)
    ]
    return as_cell([choice for part in parts for choice in part])


def _question(table: pd.DataFrame, task: str, worker: str) -> str:
    """The file mixes a task's data with the answers; only answers differ between its rows."""
    taken = [task, worker, *called(table, BOOKKEEPING)]
    free = [n for n in table if not (n in taken or names.is_truth(n) or names.is_index(n))]
    free = without_remarks(name for name in free if is_used(table[name]))
    varying = [name for name in free if not decides(table, task, name)]
    # Where no answers differ, a column named like a task, with a value for each, is data.
    data = [name for name in called(free, names.IDS) if decides(table, name, task)]
    return pick("question", "question", sorted(varying or set(free) - set(data)), None)
