"""Mechanical Turk's batch results: a row per assignment, with Input.* and Answer.* columns."""

import re
from collections import defaultdict
from typing import Any

from waum.errors import WaumError
from waum.formats import limits, names
from waum.formats.ballots import Ballots, Box, Request
from waum.formats.exports import task_column, with_status
from waum.formats.load import as_cell, json_cell
from waum.formats.names import called, find, flag, listing, pick, tell_columns, without_remarks
from waum.formats.table import Table

Fields = dict[str, dict[int, str]]  # each field of the form: its filled cells, by row position
Answers = dict[int, list[str]]  # the choices made, by row position

NUMBERED = re.compile(r"(.*?)[_ .-]?([0-9]{1,9})(\D*)")
TICKS = {"true", "false"}


def matches(table: Table) -> bool:
    return bool(table.prefixed("answer.")) or table.has("HITId", "AssignmentId")


def read(table: Table, request: Request) -> Ballots:
    workers = table[request.worker or "WorkerId"].to_pylist()
    questions = _questions(_fields(table))
    if not questions:
        raise WaumError(
            f"no Answer. column holds an answer; the columns are {listing(table.names)}"
        )
    inputs = _series(table.prefixed("input."))
    batches = _batches(questions, inputs)
    if request.task and (table.has(request.task) or table.has(f"Input.{request.task}")):
        batches = {}  # the user names one column, so a row is one task
    batched = {name for numbered in batches.values() for name in numbered.values()}
    offered = without_remarks([*batches, *(name for name in questions if name not in batched)])
    if (wanted := request.answer) is not None:
        offered, wanted = [*batches, *questions], re.sub(r"(?i)^answer\.", "", wanted)
        wanted = find(wanted, offered) or re.sub(r"(?i)\.labels?$", "", wanted)
    question = pick("question", "question", offered, wanted)

    if question in batches:
        slots = _slots(table, inputs, batches[question], request.task)
        pairs = [(slots[n], questions[name]) for n, name in sorted(batches[question].items())]
    else:
        pairs = [(task_column(table, "input.", "HITId", request.task), questions[question])]
    tell_columns(" + ".join(column for column, _ in pairs), request.worker or "WorkerId", question)
    columns = [(table[column].to_pylist(), answers) for column, answers in pairs]
    rejected, box = with_status(table, "AssignmentStatus", "rejected"), Box()
    for i, row in enumerate(table.rows.tolist()):
        for tasks, answers in columns:
            if not tasks[i] and i not in answers and len(columns) > 1:
                continue  # the last HIT of a batch is seldom full
            if rejected[i]:
                box.leave_out(tasks[i], "rejected answers")
            else:
                box.add(tasks[i], workers[i], answers.get(i, []), row)
    return box.ballots()


def _fields(table: Table) -> Fields:
    """The Answer.* columns, with the JSON of Answer.taskAnswers spread out in the same way."""
    fields: Fields = defaultdict(dict)
    for name, column in table.prefixed("answer.").items():
        for i, cell in enumerate(table[column].to_pylist()):
            if names.key(name) != "taskanswers":
                _spread(fields, name, cell, i)
            elif cell:
                forms = json_cell(cell, table.rows[i], column)
                for form in forms if isinstance(forms, list) else [forms]:
                    _spread(fields, "", form, i)
    return fields


def _spread(fields: Fields, name: str, value: Any, i: int, depth: int = 0) -> None:
    if isinstance(value, dict) and depth < 4:
        for part, inner in value.items():
            _spread(fields, f"{name}.{part}" if name else part, inner, i, depth + 1)
    elif cell := "|".join(map(as_cell, value)) if isinstance(value, list) else as_cell(value):
        if cell != "{}":  # what the platform writes for a box left empty
            fields[name][i] = cell
        limits.check(len(fields), limits.MAX_COLUMNS, "answer fields")


def _questions(fields: Fields) -> dict[str, Answers]:
    """Each question's answers. Radio buttons come as a true-or-false field per option."""
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for name, cells in fields.items():
        group, dot, option = name.partition(".")
        if dot and {cell.lower() for cell in cells.values()} <= TICKS:
            if option.lower() in ("on", group.lower()):  # each button has a name of its own
                group, option = "choice", group
            options[group][name] = option
    questions: dict[str, Answers] = {}
    buttons: set[str] = set()
    for group, members in options.items():
        if len(members) > 1:
            questions[group] = defaultdict(list)
            buttons.update(members)
            for name, option in members.items():
                for i in (i for i, cell in fields[name].items() if cell.lower() == "true"):
                    questions[group][i].append(option)
    for name, cells in fields.items():
        if name not in buttons:
            short = re.sub(r"(?i)\.labels?$", "", name)
            answers = {i: cell.split("|") for i, cell in cells.items()}
            questions[name if short in questions else short] = answers
    return questions


def _series(fields: dict[str, Any]) -> dict[str, dict[int, str]]:
    """The names that differ only by a number, under what they share."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for name in fields:
        if match := NUMBERED.fullmatch(name):
            series[match[1] + match[3]][int(match[2])] = name
    return series


def _batches(
    questions: dict[str, Answers], inputs: dict[str, dict[int, str]]
) -> dict[str, dict[int, str]]:
    """Several tasks a row: the answers label1, label2… go with the inputs image1, image2…

    Numbered answers that each have several classes, and share none, are different questions.
    """
    batches = {}
    for stem, numbered in _series(questions).items():
        used = [set().union(*questions[name].values()) for name in numbered.values()]
        apart = min(map(len, used)) > 1 and len(set().union(*used)) == sum(map(len, used))
        served = any(numbered.keys() <= slots.keys() for slots in inputs.values())
        if len(numbered) > 1 and served and not apart:
            batches[stem] = numbered
    return batches


def _slots(
    table: Table, inputs: dict[str, dict[int, str]], answers: dict[int, str], wanted: str | None
) -> dict[int, str]:
    """For each of the numbered answers, the input column that holds its task."""
    stems = [stem for stem, slots in inputs.items() if answers.keys() <= slots.keys()]
    if wanted is not None:
        stem = pick("numbered input", "task", stems, re.sub(r"(?i)^input\.", "", wanted))
    else:
        given = called(stems, names.LABEL + names.VAGUE_LABEL)
        stems = [stem for stem in stems if not names.is_truth(stem) and stem not in given] or stems
        likely = called(stems, names.TASK + ["id"])[:1] or stems
        if len(likely) > 1:
            raise WaumError(
                f"several inputs could be the task: {listing(likely)}; pick one with {flag('task')}"
            )
        stem = likely[0]
    return {n: table.prefixed("input.")[name] for n, name in inputs[stem].items()}
