"""A batch of results from Mechanical Turk, with the columns `Input.…` and `Answer.…`."""

import re
from collections import defaultdict

import pandas as pd

from waum.tool.read.answers import Answers
from waum.tool.read.cells import Cells, Table
from waum.tool.read.labels import SEVERAL
from waum.tool.read.long import ticked
from waum.tool.read.names import TEXT, TRUTH, called, column, find, is_like
from waum.tool.read.options import Options
from waum.tool.read.platforms.shared import (
    exported,
    pick_question,
    prefixed,
    says,
    task_column,
)
from waum.tool.read.records import nested_fields

LAST_NUMBER = r"[_ .-]?([0-9]{1,9})(?=\D*$)"


def read_mturk(table: Table, options: Options) -> Answers:
    """A row is one worker's answers to one HIT, which is usually one task.

    A HIT may also show several items, where `Answer.label1` goes with `Input.image1`, and so on.
    We call such numbered questions a series. Each item is then a task.
    """
    inputs = prefixed(table, "input.")
    questions = _questions(prefixed(table, "answer."))
    wanted = options.answer and re.sub(r"(?i)^answer\.|\.labels?$", "", options.answer)
    names_one_column = options.task and find(options.task, [*table, *inputs])
    series = {} if names_one_column else _asked_of_each_item(questions, inputs)
    offered = [*questions, *series]
    for stem, members in series.items():
        # A series takes the place of its members. But Q1 and Q2 may also be two questions about
        # the pair sentence1 and sentence2, so those stay on offer, and the user is asked.
        may_be_about_a_pair = len(members) == 2 and called(map(_stem, inputs), TEXT)
        if not (wanted or (may_be_about_a_pair and is_like(stem, "q.*"))):
            offered = [name for name in offered if name not in members]
    question = pick_question(offered, wanted)

    if question in series:
        items, label = _a_row_per_item(inputs, questions[series[question]])
        # These rows have no HITId, since it cannot name an item.
        task = task_column(items.add_prefix("Input."), items, "HITId", options.task)
        table = table.loc[items.index]
    else:
        label = questions[question]
        task = task_column(table, inputs, "HITId", options.task)
    left_out = {
        "rejected answers": says(table, "AssignmentStatus", "rejected"),
        SEVERAL: label.str.match(r"[^\[].*\|"),  # as in cat|dog
    }
    worker = column(table, options.worker or "WorkerId")
    return exported(task, worker, label.rename(question), left_out)


def _questions(fields: Table) -> Table:
    """The answers to each question, from the columns and from the JSON in `taskAnswers`.

    Each radio button is a field of its own, which is true or false. The button yes of the question
    seen is `seen.yes`, `seen.yes.on` or `seen_yes.on`. Buttons such as `yes.on` and `yes.yes` name
    no question, so we call theirs "choice".
    """
    if forms := find("taskAnswers", fields):
        objects = fields.pop(forms).str.replace(r"^\[|\]$", "", regex=True)  # a list of one object
        fields = fields.assign(**nested_fields(objects))
    questions = {}
    radios: dict[str, dict[str, Cells]] = defaultdict(dict)
    for name, cells in fields.replace("{}", "").items():  # that is a box that was left empty
        question, _, button = name.partition(".")
        if button and cells.str.lower().isin(["true", "false", ""]).all():
            if button.lower() in ("on", question.lower()):
                radios["choice"][question] = cells
                question, _, button = question.rpartition("_")
            radios[question][button.removesuffix(".on")] = cells
        elif cells.ne("").any():
            questions[re.sub(r"(?i)\.labels?$", "", name)] = cells
    for question, buttons in radios.items():
        if question and len(buttons) > 1:  # the dot keeps `ticked` from shortening the names
            questions[question] = ticked(pd.DataFrame(buttons).add_prefix("."))
    return pd.DataFrame(questions)


def _stem(name: str) -> str:
    """`image_2` has the stem `image`, and the number 2."""
    return re.sub(LAST_NUMBER, "", name)


def _number(name: str) -> int | None:
    found = re.search(LAST_NUMBER, name)
    return int(found[1]) if found else None


def _asked_of_each_item(questions: Table, inputs: Table) -> dict[str, list[str]]:
    """The questions that are numbered like the inputs, by their stem: {"q": ["q1", "q2"]}."""
    numbers = {_number(name) for name in inputs if not is_like(_stem(name), TRUTH)} - {None}
    series = defaultdict(list)
    for name in questions:
        series[_stem(name)].append(name)
    return {
        stem: members
        for stem, members in series.items()
        if len(members) > 1 and numbers.issuperset(map(_number, members))
    }


def _a_row_per_item(inputs: Table, answers: Table) -> tuple[Table, Cells]:
    """A row for each item of each row, with its inputs under their stems; and its label.

    An item's inputs are those with its number, and those without any number.
    """
    parts = []
    for question in answers:
        own = [name for name in inputs if _number(name) == _number(question)]
        shared = [name for name in inputs if _number(name) is None]
        part = pd.DataFrame({_stem(name): inputs[name] for name in shared + own})
        is_shown = inputs[own].ne("").any(axis=1)  # the last HIT may have fewer items
        parts.append(part.assign(_label=answers[question])[is_shown])
    items = pd.concat(parts).fillna("").sort_index(kind="stable")
    return items, items.pop("_label")
