"""Label Studio's exports: the flat ones (CSV, TSV, JSON-MIN), its JSON, and a storage folder."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from waum.tool.read.answers import Answers
from waum.tool.read.cells import Table, as_cell, decides, parsed
from waum.tool.read.matching import PICTURE
from waum.tool.read.names import ANY_TASK, REMARK, TRUTH, column, pick, unlike
from waum.tool.read.options import Options
from waum.tool.read.platforms.shared import (
    TRUE,
    choices_in,
    exported,
    objects_in,
    pick_question,
    says,
)
from waum.tool.read.records import Record, table_of

# The columns that Label Studio adds to the task's data and the answers.
ITS_OWN = "|id|annotator|annotationid|.*atedat|leadtime|agreement|history|reviews|wascancelled"


def read_label_studio(table: Table, options: Options, questions: Collection[str] = ()) -> Answers:
    """A flat export mixes a task's data with the answers. Only answers differ between its rows.

    `questions` are the columns of answers, where they are known.
    """
    task = column(table, options.task or "id")
    worker = column(table, options.worker or "annotator")
    # Where nobody disagrees, no column differs. Then any that is not named like a task may do.
    others = unlike(sorted(table.columns.drop(worker.name)), ITS_OWN, TRUTH)
    differing = [name for name in unlike(others, REMARK) if not decides(table, task.name, name)]
    used = [name for name in unlike(others, *ANY_TASK) if table[name].ne("").any()]
    offered = questions or (table if options.answer else differing or used)
    cells = table[pick_question(offered, options.answer)]

    results = cells[cells.str.match(r'\[?\{"')].unique()  # a rating or a taxonomy is JSON
    label = cells.replace({cell: as_cell(choices_in(parsed(cell))) for cell in results})
    is_skipped = says(table, "was_cancelled", TRUE)
    left_out = {
        "skipped annotations": is_skipped,
        "rows without an annotation": worker.eq("") & cells.eq(""),
    }
    truth = label.where(says(table, "ground_truth", TRUE) & ~is_skipped)
    shown = list(map(_picture, table[others].to_numpy(object)))
    return exported(task, worker, label, left_out, shown=shown, truth=truth)


def is_label_studio_json(records: list[Record]) -> bool:
    """Whether the records, or their annotations, have Label Studio's list of results."""
    annotations = (each for record in records for each in _annotations(record) or [record])
    return any(isinstance(annotation.get("result"), list) for annotation in annotations)


def read_label_studio_json(
    records: list[Record], options: Options, file_name: str | None
) -> Answers:
    """Tasks with their annotations, or a storage folder's annotations with their task.

    We write them out as the rows of a flat export.
    """
    task_field = options.task or "id"
    rows = []
    questions: set[str] = set()
    for record in records:
        if "result" in record:  # an annotation from a storage folder, which holds its task
            record = _with_id(record.get("task")) | {"annotations": record}
        data = _with_id(record.get("data"))
        fields = {f"data.{name}": value for name, value in data.items()} | record
        task_id = fields[pick("task", fields, task_field)]
        task = {"picture": _picture(data.values()), task_field: task_id}
        annotations = _annotations(record)
        for annotation in annotations:
            choices = _choices(annotation)
            questions.update(choices)
            rows.append(task | _about(annotation, options.worker, file_name) | choices)
        if not annotations:
            rows.append(task)
    answers = read_label_studio(table_of(rows), options, sorted(questions))
    for kind in ("predictions", "drafts"):
        answers.notes[f"{kind} left out"] = sum(len(objects_in(each.get(kind))) for each in records)
    return answers


def _annotations(task: Record) -> list[Record]:
    return objects_in(task.get("annotations") or task.get("completions"))


def _about(annotation: Record, worker_field: str | None, file_name: str | None) -> Record:
    """Who made it, and whether it was skipped or is the true label, as a flat export has it."""
    person = annotation | _with_id(annotation.get("completed_by"))
    worker = as_cell(person.get(worker_field or "id", person.get("email")))
    return {
        worker_field or "annotator": worker or file_name,
        "was_cancelled": annotation.get("was_cancelled") or annotation.get("skipped"),
        "ground_truth": annotation.get("ground_truth"),
    }


def _choices(annotation: Record) -> dict[str, list[Any]]:
    """The classes that it chose, for each question that it answered with any."""
    choices: dict[str, list[Any]] = defaultdict(list)
    for result in objects_in(annotation.get("result")):
        for choice in choices_in(result.get("value")):
            choices[as_cell(result.get("from_name"))].append(choice)
    return choices


def _with_id(value: Any) -> Record:
    """Label Studio gives a person or a task either whole or by its id."""
    return value if isinstance(value, dict) else {"id": value}


def _picture(data: Iterable[Any]) -> str:
    """The image that a task shows, if it shows exactly one. Its id says nothing of that file."""
    found = {value for value in data if isinstance(value, str) and PICTURE.fullmatch(value)}
    return as_cell(found.pop()) if len(found) == 1 else ""
