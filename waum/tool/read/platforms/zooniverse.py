"""Zooniverse's classifications. A file may hold several workflows, each with several questions."""

from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import pandas as pd

from waum.tool.read.answers import Answers
from waum.tool.read.cells import STRING, Table, as_cell, parsed
from waum.tool.read.messages import listing, warn
from waum.tool.read.names import column, find, key, pick
from waum.tool.read.options import Options
from waum.tool.read.platforms.shared import choices_in, exported, objects_in, optional
from waum.tool.read.records import nested_fields

Titled = tuple[str, str]  # the id and the title of a workflow or of a question
Choices = dict[Titled, list[Any]]  # one worker's, for each question
FAILED = ("", "")  # the question of an entry that only reports an error


def read_zooniverse(table: Table, options: Options) -> Answers:
    workflows = optional(table, "workflow_id")
    titles = dict(zip(workflows, optional(table, "workflow_name"), strict=True))
    workflow, _ = _wanted("workflow", titles.items(), options.workflow)[0]
    rows = table[workflows == workflow]

    classifications = list(map(_classification, column(rows, "annotations")))
    wordings = _wordings(classifications, options.answer)
    labels = []
    for choices in classifications:
        answered = [choices[question] for question in wordings if choices.get(question)]
        labels.append(as_cell(answered[0]) if answered else "")
    label = pd.Series(labels, rows.index, STRING, name=wordings[0][0])
    has_failed = [FAILED in choices for choices in classifications]
    left_out = {
        "answers that the platform failed to export": has_failed,
        "classifications without this question": label == "",
    }
    subjects = rows
    if options.task and not find(options.task, rows):  # `subject_data` is {subject: {field: value}}
        inner = column(rows, "subject_data").str.replace(r"^\{[^{]*|\}$", "", regex=True)
        subjects = nested_fields(inner)
    task = column(subjects, options.task or "subject_ids")
    answers = exported(task, column(rows, options.worker or "user_name"), label, left_out)
    answers.notes["classifications of other workflows left out"] = len(table) - len(rows)
    return answers


def _classification(cell: str) -> Choices:
    """The choices in one worker's annotations, also those within a combined question."""
    value = parsed(cell or "[]")
    if value is None:
        return {FAILED: []}
    entries = objects_in(value)
    parts = [part for entry in entries for part in objects_in(entry.get("value")) if "task" in part]
    choices = {}
    for entry in entries + parts:
        question = (as_cell(entry.get("task")), as_cell(entry.get("task_label")))
        choices[question] = choices_in(entry.get("value"))
    return choices


def _wordings(classifications: list[Choices], wanted: str | None) -> list[Titled]:
    """The one question to read, under each title that it has had.

    A later version of a workflow may reword a question, or ask another under the same id. It is
    another if the two share no class.
    """
    classes: dict[Titled, set[Any]] = defaultdict(set)
    for choices in classifications:
        for question in filter(choices.get, choices):
            classes[question].update(choices[question])
    first_id, first_title = min(classes, default=FAILED)
    alike = [id for id, title in classes if get_close_matches(title, [first_title], cutoff=0.8)]
    if not wanted and alike.count(first_id) == len(classes):
        wanted = first_id
    wordings = _wanted("question", classes, wanted)
    if not set.intersection(*(classes[question] for question in wordings)):
        return _wanted("question", wordings, None)  # this asks which one
    if len(wordings) > 1:
        warn(f"{listing(title for _, title in wordings)} are read as one question; see --question")
    return wordings


def _wanted(option: str, offered: Collection[Titled], wanted: str | None) -> list[Titled]:
    """Those with the wanted id or title, or else the only one."""
    found = [pair for pair in offered if wanted and key(wanted) in map(key, pair)]
    shown = {f"{id} ({title})".removesuffix(" ()"): (id, title) for id, title in offered}
    return found or [shown[pick(option, sorted(shown), wanted)]]
