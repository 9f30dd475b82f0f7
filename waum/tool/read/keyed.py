"""Votes as {worker: label} for each task: peerannot's JSON, or such an object in a column."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.answers import Answers
from waum.tool.read.cells import STRING, as_cell
from waum.tool.read.doubts.wide import seem_to_be_tasks
from waum.tool.read.messages import listing
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    LABEL,
    TEXT,
    WORKER,
    called,
    is_header,
    pick,
    unlike,
)
from waum.tool.read.options import Options

COLUMN_NAME = f"({'|'.join(ANY_TASK + TEXT + WORKER + ANY_LABEL)})s?"


def read_keyed_json(values: list[Any], file: Path, options: Options) -> Answers | None:
    """The answers of JSON like {task: {worker: label}}, or None if it is better read as a table.

    The inner keys are taken for workers if they are numbers or many, or if the file is peerannot's
    answers.json. A few words may as well be fields, as in {"a.jpg": {"size": 3, "kind": "cat"}}.
    As a table's columns, they have to pass the doubts about a column per worker.
    """
    top = values[0] if len(values) == 1 and not options.names_a_column else None
    if not isinstance(top, dict) or set(map(type, top.values())) != {dict}:
        return None
    inner = list(dict.fromkeys(chain.from_iterable(top.values())))
    is_peerannot = file.name.startswith("answers")
    are_ids = is_peerannot or len(inner) > 30 or all(name.strip().isdigit() for name in inner)
    names_columns = is_header(top) or unlike(inner, COLUMN_NAME) != inner
    if names_columns or not (are_ids or options.format):
        return None
    if options.workers_in_rows:
        return from_objects(top.items(), options, worker="the outer keys", task="the inner keys")
    if not options.format and seem_to_be_tasks(inner, list(top), is_peerannot):
        raise WaumError(
            f"its inner keys, {listing(inner, 5)}, may be tasks. For {{worker: {{task: label}}}}, "
            "add --workers-in-rows. For {task: {worker: label}}, add --format peerannot"
        )
    return from_objects(top.items(), options, task="the outer keys", worker="the inner keys")


def from_objects(entries: Iterable[tuple[Any, Any]], options: Options, **sources: str) -> Answers:
    """Each entry is a task and its {worker: label}, or a worker and their {task: label}.

    `sources` names the outer role first, and then the inner one.
    """
    rows: list[Any] = []
    for number, (outer, votes) in enumerate(entries, start=1):  # errors give this as the row
        name = as_cell(outer)
        rows.append((number, name, "", None))  # it exists, even if it has no votes
        for inner, vote in votes.items() if isinstance(votes, dict) else ():
            rows.append((number, name, as_cell(inner), _label(vote, options.question)))
    sources["label"] = "their values"
    table = pd.DataFrame(rows, columns=["", *sources]).set_index("")
    return Answers(table.astype(STRING), sources)


def _label(vote: Any, question: str | None) -> str:
    """A vote is a label, or an object that holds one among other fields."""
    if isinstance(vote, dict) and vote:
        fields = vote if question else called(vote, LABEL) or vote
        vote = vote[pick("question", fields, question)]
    return as_cell(vote)
