"""What the readers of several platforms have in common."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from waum.tool.read.answers import Answers, from_columns
from waum.tool.read.cells import STRING, Cells, Table, as_cell, as_list, decides
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    REMARK,
    TRUTH,
    called,
    column,
    find,
    joined,
    key,
    pick,
    unlike,
)
from waum.tool.read.records import Record

TRUE = "true|1|1.0|yes"
CHOICE_FIELDS = ("choices", "rating", "selected", "choice", "label", "value")


def exported(
    task: Cells, worker: Cells, label: Cells, left_out: dict[str, Any], **more: Any
) -> Answers:
    """As `from_columns`, but one answer without its task or its worker does not cost the file."""
    is_nameless = (task.eq("") | worker.eq("")) & label.ne("")
    left_out["answers without a task or a worker"] = is_nameless
    return from_columns(task, worker, label, left_out, **more)


def prefixed(table: Table, prefix: str) -> Table:
    """The columns in use that start with this prefix, without it: `Input.image` is `image`."""
    found = table.loc[:, table.columns.str.lower().str.startswith(prefix)]
    return found.loc[:, found.ne("").any()].rename(columns=lambda name: name[len(prefix) :])


def optional(table: Table, name: str) -> Cells:
    """The column, or blanks if there is none."""
    return column(table, name) if find(name, table) else pd.Series("", table.index, STRING)


def says(table: Table, name: str, words: str) -> pd.Series:
    """The rows in which this column has one of the words in "a|b", in any letter case."""
    return optional(table, name).str.fullmatch(rf"({words})\.?", case=False, na=False)


def pick_question(questions: Collection[str], wanted: str | None) -> str:
    """A box for comments is not a question, unless it is wanted or is all there is."""
    return pick("question", questions if wanted else unlike(questions, REMARK) or questions, wanted)


def task_column(table: Table, inputs: Table, platform_id: str, wanted: str | None) -> Cells:
    """The one of the user's `inputs` that tells the tasks apart, or else the platform's own id.

    That input must decide all the others. A task that is posted again gets a new platform id, so
    an input that is named like a task may have only half as many values as there are such ids.
    """
    if wanted:
        return joined(inputs if find(wanted, inputs) else table, wanted)
    names = unlike(inputs, TRUTH)
    candidates = unlike(names, *ANY_LABEL)
    n_posted = optional(table, platform_id).nunique()
    for name in candidates if len(candidates) == 1 else called(candidates, ANY_TASK):
        n_tasks = inputs[name].nunique()
        is_posted_again = key(name) in ANY_TASK and n_tasks >= max(2, n_posted / 2)
        if (n_tasks >= n_posted or is_posted_again) and decides(inputs, name, *names):
            return inputs[name]
    if find(platform_id, table):
        return column(table, platform_id)
    return inputs[pick("task", inputs.columns)]


def objects_in(value: Any) -> list[Record]:
    """The objects in a JSON list. One object counts as a list of one."""
    return [each for each in as_list(value) if isinstance(each, dict)]


def choices_in(value: Any) -> list[Any]:
    """The classes in a result of Label Studio or Zooniverse. A box or a span has none."""
    if isinstance(value, list):
        return [choice for part in value for choice in choices_in(part)]
    if not isinstance(value, dict):
        return [value] if as_cell(value) else []
    if "taxonomy" in value:
        return [" > ".join(map(as_cell, as_list(path))) for path in as_list(value["taxonomy"])]
    if value.keys() & {"start", "x", "task"}:  # a span, a box, or a question within a question
        return []
    return choices_in([value[name] for name in CHOICE_FIELDS if name in value][:1])
