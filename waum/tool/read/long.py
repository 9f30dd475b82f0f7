"""Tables with one column of labels: a row per vote, lists of votes, or one label a task."""

import re
from os.path import commonprefix
from typing import Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read.answers import BY_POSITION, Answers, from_columns
from waum.tool.read.cells import STRING, Cells, Table, as_cell, as_list, decides, holds_json, parsed
from waum.tool.read.doubts.long import BY_FILE, NO_COLUMN, Roles, check_long, workers_are_lists
from waum.tool.read.keyed import from_objects
from waum.tool.read.labels import ask_about_marks
from waum.tool.read.messages import quoted, unclear
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    QUESTION,
    REMARK,
    TASK,
    TEXT,
    USUAL,
    WORKER,
    called,
    column,
    key,
    pick,
    several,
    unlike,
)
from waum.tool.read.options import Options
from waum.votes import NO_WORKER

UNTICKED = r"([0０](\.0*)?(e\+00)?|false|nan?)?"  # a zero, false, NA, NaN or a blank


def read_long(table: Table, options: Options, file_name: str | None) -> Answers:
    """`file_name` is given for one file among several. It is the worker, if no column is."""
    table = _with_listed_columns_as_one(table, options)
    # If a column says which question each row answers, --question picks rows and not a column.
    label = options.label if called(table, QUESTION) else options.answer
    if label and not options.worker and holds_json(column(table, label), "{"):
        return _objects_of_workers(table, column(table, label), options)

    roles = _roles(table, label, options, no_worker=BY_FILE if file_name else NO_COLUMN)
    asked = _one_question(table, roles, options.question)
    votes = _a_vote_in_each_row(asked, roles, options, file_name)
    if cause := check_long(votes, roles, options):
        raise unclear(table, cause)
    if table.columns[0] == "":  # R wrote it, and writes NA for a blank
        ask_about_marks(votes[roles.label].unique(), {"NA"}, options)

    answers = _answers(votes, roles)
    answers.notes["answers to other questions left out"] = len(table) - len(asked)
    if roles.worker == NO_COLUMN:
        del answers.sources["worker"]
    elif roles.worker not in table:
        answers.sources["worker"] = roles.worker
    return answers


def _with_listed_columns_as_one(table: Table, options: Options) -> Table:
    """With one column, named as the flag's value, for the several that --worker or --label list.

    `--worker who1,who2 --label label1,label2` are pairs, and each pair gets rows of its own.
    `--label cat,dog` alone is a column per class.
    """
    workers = several(options.worker, table)
    labels = several(options.label, table)
    if not labels:
        return table
    rest = table.drop(columns=workers + labels)
    if len(workers) != len(labels):
        return rest.assign(**{str(options.label): ticked(table[labels])})
    parts = []
    for worker, label in zip(workers, labels, strict=True):
        pair: dict[Any, Cells] = {options.worker: table[worker], options.label: table[label]}
        parts.append(rest.assign(**pair))
    return pd.concat(parts)


def ticked(table: Table) -> Cells:
    """From a column per class, each row's list of choices. `kind:::good` is the class good."""
    prefix = re.sub(r"[^\W_]*$", "", commonprefix(list(table)))  # up to its last punctuation
    classes = table.columns.str.removeprefix(prefix).to_numpy()
    is_ticked = table.apply(lambda cells: ~cells.str.fullmatch(UNTICKED, case=False))
    choices = [as_cell(list(classes[row])) for row in is_ticked.to_numpy(bool)]
    return pd.Series(choices, table.index, STRING)


def _objects_of_workers(table: Table, objects: Cells, options: Options) -> Answers:
    """A row per task, whose votes are one cell like {"ann": "cat", "bob": "dog"}."""
    wanted = [options.task] if options.task else called(table, ANY_TASK)
    tasks = column(table, wanted[0]) if wanted else table.index - 1
    values = list(map(parsed, objects))
    if sum(map(_lists_several, values)) > len(values) / 2:
        raise WaumError(
            f"{quoted(objects.name)} has several values for a key, so it may list the workers of "
            'each label. Write it as {"worker": "label"}, or with a row per vote'
        )
    return from_objects(
        zip(tasks, values, strict=True),
        options,
        task=quoted(tasks.name) if wanted else BY_POSITION,
        worker=f"the keys in {quoted(objects.name)}",
    )


def _lists_several(value: Any) -> bool:
    """Whether a cell is like {"cat": ["ann", "bob"]}."""
    parts = value.values() if isinstance(value, dict) else []
    return any(isinstance(part, list) and len(part) > 1 for part in parts)


def _roles(table: Table, label: str | None, options: Options, no_worker: str) -> Roles:
    """For each role, the column that its flag names, or else the one with the likeliest name.

    The worker is "position" if the user says so, and `no_worker` if no column is named like one.
    """
    wanted = {"task": options.task, "worker": options.worker, "label": label}
    usual = USUAL
    chosen: dict[str, Any] = {}
    if options.worker == "position" and "position" not in table:
        chosen["worker"] = wanted.pop("worker")
    elif not (options.worker or called(table, WORKER)):
        chosen["worker"] = no_worker
        usual = _names_without_workers(table)
    chosen |= {role: column(table, name).name for role, name in wanted.items() if name}
    for role in [role for role in usual if role not in chosen]:
        free = [name for name in called(table, usual[role]) if name not in chosen.values()]
        if not free:
            raise unclear(table, f"the {role} column is missing")
        chosen[role] = column(table, free[0]).name
    if len(set(chosen.values())) < 3:
        raise WaumError("task, worker and label must name three different columns")
    return Roles(**chosen)


def _names_without_workers(table: Table) -> dict[str, list[str]]:
    """The names that each role may have in a table without workers.

    If it has just two columns, one may have any name, as in `image,species` or `fname,label`.
    """
    names = list(map(key, unlike(table, REMARK)))
    if len(names) != 2:
        return USUAL
    return {"label": ANY_LABEL + unlike(names, *ANY_TASK, *TEXT), "task": names}


def _one_question(table: Table, roles: Roles, wanted: str | None) -> Table:
    """The rows of one question, if a column says which question each row answers."""
    found = called(roles.others(table), QUESTION)
    if not found or (not wanted and decides(table, roles.task, found[0])):  # the task's own text
        return table
    questions = table[found[0]]
    return table[questions == pick("question", questions.unique().tolist(), wanted)]


def _a_vote_in_each_row(
    table: Table, roles: Roles, options: Options, file_name: str | None
) -> Table:
    """With lists of votes spread over rows, and with a column of workers if there was none."""
    if {"task", "confidence", "votes"} <= set(table):  # a review list, used to collect votes
        table = table.map(unescaped).astype(STRING)
    if roles.worker in (BY_FILE, NO_COLUMN):
        return table.assign(**{roles.worker: file_name or NO_WORKER})
    if roles.worker not in table:  # worker n gives the n-th label of a list, or else of a task
        votes = _exploded(table, [roles.label])
        lists = votes.index if len(votes) > len(table) else votes[roles.task]
        return votes.assign(position=votes.groupby(lists).cumcount().astype(STRING))
    if holds_json(table[roles.worker], "[") or (options.worker and workers_are_lists(table, roles)):
        return _exploded(table, [roles.worker, roles.label, *_status_column(table, roles)])
    return table


def _exploded(table: Table, columns: list[str]) -> Table:
    """A row for each place in the lists of these columns: workers, labels and perhaps a status.

    `["ann", "bob"]` beside `["cat", "dog"]` gives two rows. The status may also be one word for
    the whole row, and is then repeated.
    """
    lists = table[columns].astype(object).map(_entries)
    sizes = lists.map(len)
    is_parallel = sizes.eq(sizes[columns[0]], axis=0)
    is_paired = is_parallel[columns[:2]].all(axis=1)
    if not is_paired.all():
        raise WaumError(f"row {is_paired.idxmin()} does not list as many workers as labels")
    lists = lists.loc[:, is_parallel.all()]
    return table.assign(**lists).explode(list(lists)).astype(STRING)


def _entries(cell: str) -> list[str]:
    """Those of a list that is JSON, or that is joined in a text such as "ann,bob"."""
    entries = parsed(cell) if cell.startswith("[") else re.split("[,;|]", cell)
    return list(map(as_cell, as_list(entries))) or [""]


def _status_column(table: Table, roles: Roles) -> list[str]:
    """The column that says whether each vote stands, in a list that is empty if there is none.

    Argilla has `a.responses.status` beside `a.responses`, and Prodigy calls it `answer`.
    """
    parent = roles.label.rpartition(".")[0]
    usual = [key(roles.label) + "status", key(parent) + "status", "status", "assignmentstatus"]
    return called(roles.others(table), [*usual, "answer"])[:1]


def _answers(table: Table, roles: Roles) -> Answers:
    """Without the votes that were rejected, left unfinished, or are one of several choices."""
    left_out = {}
    for name in _status_column(table, roles):
        status = table[name].str.lower()
        left_out["rejected answers"] = status.isin(["rejected", "reject"])
        left_out["unfinished answers"] = status.isin(["discarded", "draft", "skipped", "ignore"])
    if roles.worker == "annotations.user":  # doccano lists each of a worker's choices apart
        is_one_of_several = table.duplicated([roles.task, roles.worker], keep=False)
        left_out["choices that are one of several in an answer"] = is_one_of_several
    answers = from_columns(table[roles.task], table[roles.worker], table[roles.label], left_out)
    shown = called(roles.others(table), [*TASK, *TEXT, "url"])
    if shown and roles.worker == BY_FILE:  # to check that an id means the same in every file
        answers.rows["shown"] = table[shown[0]]
    return answers
