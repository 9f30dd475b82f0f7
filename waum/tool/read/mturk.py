"""Mechanical Turk's batch results: a row per assignment, with Input.* and Answer.* columns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.cells import TEXT, as_cell, from_cell
from waum.tool.read.exports import task_column
from waum.tool.read.names import called, find, flag, listing, pick, warn, without_remarks
from waum.tool.read.raw_votes import NOT_EXPORTED, SEVERAL, RawVotes, Request
from waum.tool.read.table import among, as_list, column, from_records, has, is_used, prefixed

Answers = dict[str, pd.Series]  # the cells of each field of the form, or of each question
Numbered = dict[str, dict[int, str]]  # the names that differ only by a number, under their stem

LABEL_ENDING = r"(?i)\.labels?$"


def matches(header: Iterable[str]) -> bool:
    return bool(prefixed(header, "answer.")) or has(header, "HITId", "AssignmentId")


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    workers, inputs = column(table, request.worker or "WorkerId"), prefixed(table, "input.")
    fields, unreadable = _fields(table)
    if not (questions := _questions(fields)):
        raise WaumError(
            f"no Answer. column holds an answer; the columns are {listing(table, 40)}. If they "
            "were renamed, add --format long and name the answer's with --label"
        )
    batches = _batches(questions, _numbered(inputs))
    if request.task and (has(table, request.task) or has(inputs, request.task)):
        batches = {}  # the user names one column, so a row is one task
    batched = {name for numbered in batches.values() for name in numbered.values()}
    offered = without_remarks([*batches, *(name for name in questions if name not in batched)])
    if (wanted := request.answer) is not None:
        offered, wanted = [*batches, *questions], re.sub(r"(?i)^answer\.", "", wanted)
        wanted = find(wanted, offered) or re.sub(LABEL_ENDING, "", wanted)
    question = pick("question", "question", offered, wanted)

    if question in batches:
        slots = _slots(_numbered(inputs), batches[question], request.task)
        pairs = {inputs[slots[n]]: name for n, name in sorted(batches[question].items())}
        if len(pairs) == 2 and names.key(question).startswith("q") and wanted is None:
            warn(
                f"{listing(pairs)} are read as two tasks; for two questions on one pair, add "
                f"--task HITId and {flag('question', *pairs.values())}"
            )
    else:
        pairs = {task_column(table, inputs, "HITId", request.task): question}
    shared = {"worker": workers, "rejected": among(table, "AssignmentStatus", "rejected")}
    rows = pd.concat(
        pd.DataFrame(shared | {"task": table[task], "label": questions[name], "lost": unreadable})
        for task, name in pairs.items()
    ).sort_index(kind="stable")
    if question in batches:  # the last HIT of a batch is seldom full
        rows = rows[(rows["task"] != "") | ~rows["label"].isin(["", "[]"])]
    raw = RawVotes(rows[["task", "worker", "label"]], (" + ".join(pairs), workers.name, question))
    several = rows["label"].str.match(r"[^\[].*\|")
    raw.leave_out(
        {"rejected answers": rows["rejected"], NOT_EXPORTED: rows["lost"], SEVERAL: several}
    )
    return raw


def _fields(table: pd.DataFrame) -> tuple[Answers, np.ndarray]:
    """The Answer.* columns, with the JSON of Answer.taskAnswers spread out in the same way; and
    the rows in which that JSON is malformed."""
    fields: Answers = {}
    unreadable = np.zeros(len(table), bool)
    for name, full_name in prefixed(table, "answer.").items():
        if names.key(name) == "taskanswers":
            forms = [as_list(from_cell(cell or "{}")) for cell in table[full_name]]
            unreadable = np.array([not all(isinstance(part, dict) for part in f) for f in forms])
            records = [
                {n: v for part in form for n, v in _flat(part, "").items()} for form in forms
            ]
            fields |= dict(from_records(records).set_axis(table.index).items())
        else:
            fields[name] = table[full_name]
    fields = {name: cells.replace("{}", "") for name, cells in fields.items()}  # a box left empty
    return {name: cells for name, cells in fields.items() if name and is_used(cells)}, unreadable


def _flat(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict) or name.count(".") > 3:
        return {name[1:]: value}
    return {n: v for part in value for n, v in _flat(value[part], f"{name}.{part}").items()}


def _questions(fields: Answers) -> Answers:
    """Radio buttons come as a true-or-false field per option: seen.yes, seen.yes.on, or yes.on
    and yes.yes where each button has a name of its own."""
    lowered = pd.DataFrame({name: fields[name].str.lower() for name in fields if "." in name})
    ticks = lowered.loc[:, lowered.isin(["true", "false", ""]).all()] == "true"
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in ticks:
        group, _, option = name.partition(".")
        if option.lower() in ("on", group.lower()):
            group, option = "choice", group
        groups[group][name] = option.removesuffix(".on")
    # If everyone ticks several buttons such as fluent_yes and true_no, each prefix is a question.
    loose = groups["choice"]
    if all("_" in name for name in loose) and ticks[list(loose)].sum(axis=1).median() > 1:
        for name, button in groups.pop("choice").items():
            group, _, option = button.rpartition("_")
            groups[group][name] = option
    groups = {group: buttons for group, buttons in groups.items() if len(buttons) > 1}
    questions = {}
    for group, buttons in groups.items():
        rows = ticks[list(buttons)].to_numpy(bool)
        chosen = [as_cell(list(compress(buttons.values(), row))) for row in rows]
        questions[group] = pd.Series(chosen, ticks.index, TEXT)
    for name, cells in fields.items():
        if not any(name in buttons for buttons in groups.values()):
            short = re.sub(LABEL_ENDING, "", name)
            questions[name if short in questions else short] = cells
    return questions


def _numbered(fields: Iterable[str]) -> Numbered:
    series: Numbered = defaultdict(dict)
    for name in fields:
        if match := re.fullmatch(r"(.*?)[_ .-]?([0-9]{1,9})(\D*)", name):
            series[match[1] + match[3]][int(match[2])] = name
    return series


def _batches(questions: Answers, inputs: Numbered) -> Numbered:
    """Several tasks a row: the answers label1, label2… go with the inputs image1, image2…

    Numbered answers that each have several classes, and share none, are different questions.
    """
    batches = {}
    for stem, numbered in _numbered(questions).items():
        used = [set(questions[name].unique()) - {"", "[]"} for name in numbered.values()]
        apart = min(map(len, used)) > 1 and len(set().union(*used)) == sum(map(len, used))
        has_inputs = any(numbered.keys() <= slots.keys() for slots in inputs.values())
        if len(numbered) > 1 and has_inputs and not apart:
            batches[stem] = numbered
    return batches


def _slots(inputs: Numbered, answers: dict[int, str], wanted: str | None) -> dict[int, str]:
    """For each of the numbered answers, the input that holds its task."""
    stems = [stem for stem, slots in inputs.items() if answers.keys() <= slots.keys()]
    if wanted is None:
        given = called(stems, names.ANY_LABEL)
        stems = [stem for stem in stems if not names.is_truth(stem) and stem not in given] or stems
        stems = called(stems, [*names.TASK, "id"])[:1] or stems
    return inputs[
        pick("numbered input", "task", stems, wanted and re.sub(r"(?i)^input\.", "", wanted))
    ]
