"""Zooniverse's classifications. A file may hold several workflows, each with several questions.

A workflow or a question is named by its id and its title, as in `T0 (Any owl?)`.
"""

from collections.abc import Collection
from difflib import get_close_matches

from waum.tool.read.answers import Answers
from waum.tool.read.cells import Table, parsed
from waum.tool.read.messages import listing, warn
from waum.tool.read.names import column, find, key, pick
from waum.tool.read.options import Options
from waum.tool.read.platforms.shared import choices_in, exported, objects_in, optional
from waum.tool.read.records import Record, nested_fields, table_of


def read_zooniverse(table: Table, options: Options) -> Answers:
    ids = optional(table, "workflow_id")
    titles = optional(table, "workflow_name").groupby(ids).transform("last")  # it may be renamed
    workflows = ids + " (" + titles + ")"
    rows = table[workflows == _wanted("workflow", workflows.unique(), options.workflow)[0]]

    questions = table_of(list(map(_choices, column(rows, "annotations")))).set_axis(rows.index)
    wordings = _wordings(questions, options.answer)
    label = questions[wordings].max(axis=1).rename(wordings[0])  # a row fills only one of them
    subjects = rows
    if options.task and not find(options.task, rows):  # `subject_data` is {subject: {field: value}}
        inner = column(rows, "subject_data").str.replace(r"^\{[^{]*|\}$", "", regex=True)
        subjects = nested_fields(inner)
    task = column(subjects, options.task or "subject_ids")
    worker = column(rows, options.worker or "user_name")
    answers = exported(task, worker, label, {"classifications without this question": label == ""})
    answers.notes["classifications of other workflows left out"] = len(table) - len(rows)
    return answers


def _choices(annotations: str) -> Record:
    """One worker's choices for each question, also for those within a combined question."""
    entries = objects_in(parsed(annotations))
    parts = [part for entry in entries for part in objects_in(entry.get("value")) if "task" in part]
    choices = {}
    for entry in entries + parts:
        if chosen := choices_in(entry.get("value")):
            choices[f"{entry.get('task')} ({entry.get('task_label', '')})"] = chosen
    return choices


def _wordings(questions: Table, wanted: str | None) -> list[str]:
    """The one question to read, under each title that it has had.

    A later version of a workflow may reword a question, or ask another under the same id. It is
    another if the two share no answer. If the titles are far apart, the user must give the id.
    """
    first_id, first_title = _id_and_title(min(questions, default=""))
    titles = [title for id, title in map(_id_and_title, questions) if id == first_id]
    alike = get_close_matches(first_title, titles, 1000, cutoff=0.8)
    if not wanted and len(alike) == questions.shape[1]:
        wanted = first_id or None
    wordings = _wanted("question", sorted(questions), wanted)
    if set.intersection(*({*questions[name], ""} for name in wordings)) == {""}:
        pick("question", wordings)  # this asks which one
    if len(wordings) > 1:
        warn(f"{listing(wordings)} are read as one question; see --question")
    return wordings


def _wanted(option: str, names: Collection[str], wanted: str | None) -> list[str]:
    """Those with the wanted id or title, or else the only one."""
    found = [name for name in names if wanted and key(wanted) in map(key, _id_and_title(name))]
    return found or [pick(option, names, wanted)]


def _id_and_title(name: str) -> tuple[str, str]:
    id, _, title = name.partition(" (")
    return id, title.removesuffix(")")
