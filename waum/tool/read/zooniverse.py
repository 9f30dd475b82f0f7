"""Zooniverse's classifications: a row per person and subject, with the answers as JSON."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.cells import as_cell, from_cell
from waum.tool.read.names import find, flag, key, listing, pick, quoted, warn
from waum.tool.read.raw_votes import NOT_EXPORTED, RawVotes, Request
from waum.tool.read.table import as_list, column, has

Titled = tuple[str, str]  # a workflow's or a question's id, and its title


def matches(header: Iterable[str]) -> bool:
    return any(has(header, "classification_id", name) for name in ("annotations", "subject_ids"))


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """The worker is `user_name`, which people who are not logged in have too."""
    n_rows = len(table)
    if has(table, "workflow_id") or request.workflow is not None:
        ids = column(table, "workflow_id")
        titles = column(table, "workflow_name") if has(table, "workflow_name") else ids
        workflows = {number: title for number, title in zip(ids, titles, strict=True) if number}
        table = table[ids == _choose("workflow", workflows.items(), request.workflow)[0][0]]

    annotations = [list(_flat(from_cell(cell or "[]"))) for cell in column(table, "annotations")]
    answers = [
        {_question(entry): _choices(entry.get("value")) for entry in entries if entry is not None}
        for entries in annotations
    ]
    used: dict[Titled, set[str]] = defaultdict(set)
    for question, choices in (item for row in answers for item in row.items() if item[1]):
        used[question].update(choices)
    wordings = _wordings(used, request.answer)

    rows: list[Any] = []
    tasks, workers = _subjects(table, request.task), column(table, request.worker or "user_name")
    for *place, entries, row in zip(table.index, tasks, workers, annotations, answers, strict=True):
        found = [row[question] for question in wordings if question in row]
        why = NOT_EXPORTED if None in entries else "classifications without this question"
        rows.append((*place, found[0], "") if found else (*place, "", why))
    raw = RawVotes.from_rows(rows)
    raw.notes["classifications of other workflows left out"] = n_rows - len(table)
    return raw


def _wordings(used: dict[Titled, set[str]], wanted: str | None) -> list[Titled]:
    """A later version of a workflow may reword a question, or ask another under the same key."""
    if wanted is None and len({name for name, _ in used}) == 1:
        (name, first), titles = next(iter(used)), [key(title) for _, title in used]
        if all(difflib.get_close_matches(key(first), [title], cutoff=0.8) for title in titles):
            wanted = name
    wordings = _choose("question", used, wanted)
    if len(wordings) > 1:
        if not set.intersection(*(used[question] for question in wordings)):
            return _choose("question", wordings, None)
        shown = [_shown(*question) for question in wordings]
        warn(f"{listing(shown)} are read as one question; for one, add {flag('question', *shown)}")
    return wordings


def _choose(what: str, offered: Iterable[Titled], wanted: str | None) -> list[Titled]:
    """Those with the id `wanted`; or else the one with that title, or the only one."""
    shown = {_shown(*titled): titled for titled in sorted(offered)}
    if wanted is not None:
        if by_id := [titled for titled in shown.values() if key(titled[0]) == key(wanted)]:
            return by_id
        if len(by_title := [titled for titled in shown.values() if find(wanted, titled[1:])]) == 1:
            return by_title
    return [shown[pick(what, what, shown, wanted)]]


def _shown(name: str, title: str) -> str:
    return name if title in ("", name) else f"{name} ({title})"


def _question(entry: dict[str, Any]) -> Titled:
    return as_cell(entry["task"]), " ".join(as_cell(entry.get("task_label")).split())


def _flat(entries: Any, depth: int = 0) -> Iterator[dict[str, Any] | None]:
    """Each task's entry, or None for what is not one. A combined task has others as its value."""
    for entry in as_list(entries):
        if not (isinstance(entry, dict) and "task" in entry):
            yield None
        elif depth < 4 and any(
            isinstance(v, dict) and "task" in v for v in as_list(entry.get("value"))
        ):
            yield from _flat(entry["value"], depth + 1)
        else:
            yield entry


def _choices(value: Any) -> list[str]:
    """What was picked in a question, a survey or a drop-down list; nothing for a drawing."""
    choices = []
    for item in as_list(value):
        if isinstance(item, dict):
            item = next((item[k] for k in ("choice", "label", "value") if k in item), None)
        if not isinstance(item, dict | list) and as_cell(item):
            choices.append(as_cell(item))
    return choices


def _subjects(table: pd.DataFrame, wanted: str | None) -> Iterable[Any]:
    """A column, or a field of the subjects' own data, such as their file name."""
    if wanted is None or has(table, wanted) or not has(table, "subject_data"):
        return column(table, wanted or "subject_ids")
    tasks = []
    for subjects in map(from_cell, column(table, "subject_data")):
        data = next(iter(subjects.values()), None) if isinstance(subjects, dict) else None
        tasks.append(data.get(find(wanted, data) or "") if isinstance(data, dict) else None)
    if all(task is None for task in tasks):
        raise WaumError(
            f"{quoted(wanted)} is neither a column nor a field of 'subject_data', so it cannot be "
            f"the {flag('task')}"
        )
    return tasks
