"""Zooniverse's classifications. A file may hold several workflows, each with several questions."""

from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import pandas as pd

from waum.tool.read.answers import Answers
from waum.tool.read.cells import STRING, Table, as_cell, parsed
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
    labels = [next(filter(None, map(choices.get, wordings)), "") for choices in classifications]
    label = pd.Series(map(as_cell, labels), rows.index, STRING, name=wordings[0][0])
    left_out = {
        "answers that the platform failed to export": [
            FAILED in choices for choices in classifications
        ],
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
    """With the questions that are parts of a combined one."""
    value = parsed(cell or "[]")
    entries = [{}] if value is None else objects_in(value)
    entries += [
        part for each in entries for part in objects_in(each.get("value")) if "task" in part
    ]
    return {
        (as_cell(entry.get("task")), as_cell(entry.get("task_label"))): choices_in(
            entry.get("value")
        )
        for entry in entries
    }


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
    if all(
        id == first_id and get_close_matches(title, [first_title], cutoff=0.8)
        for id, title in classes
    ):
        wanted = wanted or first_id
    wordings = _wanted("question", classes, wanted)
    if not set.intersection(*(classes[question] for question in wordings)):
        return _wanted("question", wordings, None)  # this asks which one
    return wordings


def _wanted(option: str, offered: Collection[Titled], wanted: str | None) -> list[Titled]:
    """Those with the wanted id or title, or else the only one."""
    found = [pair for pair in offered if wanted and key(wanted) in map(key, pair)]
    shown = {f"{id} ({title})".removesuffix(" ()"): (id, title) for id, title in offered}
    return found or [shown[pick(option, sorted(shown), wanted)]]
