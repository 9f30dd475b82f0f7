"""Read the votes in a labelling tool's export. There is one file here per format."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from waum.errors import WaumError, WaumWarning
from waum.formats import cifar10h, label_studio, long, mturk, peerannot, toloka, wide, zooniverse
from waum.formats.assemble import assemble
from waum.formats.ballots import Ballots, Request, check_ending
from waum.formats.limits import MAX_CLASSES
from waum.formats.load import load, pandas_records, records_table
from waum.formats.names import key, listing
from waum.formats.source import reading
from waum.formats.table import Table
from waum.votes import Repeats, Votes

__all__ = ["read_votes"]

# The tools whose columns give them away, in the order in which they are tried.
SIGNATURES: dict[str, Callable[[Table], bool]] = {
    "cifar10h": cifar10h.matches,
    "zooniverse": zooniverse.matches,
    "toloka": toloka.matches,
    "mturk": mturk.matches,
    "label-studio": label_studio.matches,
}
READERS: dict[str, Callable[[Table, Request], Ballots]] = {
    "long": long.read,
    "wide": wide.read,
    "matrix": wide.read_matrix,
    "cifar10h": cifar10h.read,
    "zooniverse": zooniverse.read,
    "toloka": toloka.read,
    "mturk": mturk.read,
    "label-studio": label_studio.read_table,
}
FORMATS = [*READERS, "peerannot"]


def read_votes(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    task: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
    question: str | int | None = None,
    workflow: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: Iterable[Any] | None = None,
    missing: Iterable[Any] | str | int = (),
    repeats: Repeats = "all",
    merge_spellings: bool = False,
    max_classes: int = MAX_CLASSES,
) -> Votes:
    """Read the votes in a file, whose format is detected from its content.

    Ids and class names come back as they were written: as integers if a whole column is plain
    integers, and as text otherwise. Whatever is left out is counted in `Votes.notes`, and said in
    a WaumWarning. A file that cannot be read raises a WaumError. Where detection cannot know:

    - `format`: "long", "wide", "matrix", "peerannot", "mturk", "label-studio", "toloka",
      "zooniverse" or "cifar10h".
    - `task`, `worker`, `label`: the columns. `question`, `workflow`, `sheet`: one among several.
    - `encoding`: needed for text that is neither Unicode nor Windows-1252.
    - `classes`: the whole class list, in order. `missing`: labels that mean "no vote".
    - `repeats`: "all", "first", "last" or "error", for a worker who answers a task again.
    - `merge_spellings`: make one id of those that differ only in letter case or a final period.
    - `max_classes`: more labels than this are taken for free text, and refused.
    """
    if format is not None and format not in FORMATS:
        raise WaumError(f"format must be one of {listing(FORMATS)}, not {format!r}")
    chosen = [None if c is None else str(c) for c in (task, worker, label, question, workflow)]
    request = Request(chosen[0], chosen[1], chosen[2], chosen[3], chosen[4], format is not None)
    blanks = [str(word) for word in ([missing] if isinstance(missing, str | int) else missing)]
    path = Path(path)
    with reading(path):
        ballots = _ballots(
            load(path, lambda row: _is_header(row, request), encoding, sheet), format, request
        )
        pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy needs next
        votes = assemble(ballots, classes, repeats, blanks, merge_spellings, max_classes)
    del ballots
    pa.default_memory_pool().release_unused()
    if votes.notes:
        said = "; ".join(f"{what}: {n:,}" for what, n in votes.notes.items())
        warnings.warn(f"{path.name}: {said}", WaumWarning, stacklevel=2)
    return votes


def _is_header(row: list[str], request: Request) -> bool:
    """Whether these cells are column names that a reader knows, or that the user gave."""
    if len(row) < 2:
        return False
    row = [cell.strip() for cell in row if len(cell) < 200]
    given = {key(name) for name in (request.task, request.worker, request.label) if name}
    found = len(long.roles(row)) + len(given & set(map(key, row)))
    names_only = Table(row, [], np.empty(0, np.int64))
    return found > 1 or any(matches(names_only) for matches in SIGNATURES.values())


def _ballots(content: Any, format: str | None, request: Request) -> Ballots:
    if isinstance(content, dict) and format not in ("peerannot", "label-studio"):
        own = label_studio.is_export([content])
        rows = None if own else pandas_records(content, lambda row: _is_header(row, request))
        content = content if rows is None else rows
    if not isinstance(content, Table):
        records = content if isinstance(content, list) else [content]
        if format in (None, "label-studio") and label_studio.is_export(records):
            return label_studio.read_json(records, request)
        if format in (None, "peerannot") and isinstance(content, dict):
            if request != Request(forced=request.forced):
                raise WaumError(
                    "a {task: {worker: label}} file has no columns or questions to pick"
                )
            return peerannot.read(content)
        content = records_table(records)
    format = format or _detect(content, request)
    if format == "peerannot":
        raise WaumError('it is not one JSON object like {"task": {"worker": label}}')
    if not content.names or (not len(content) and format != "matrix"):
        raise WaumError(f"it holds no votes, only the row {listing(content.names)}")
    if request.workflow is not None and format != "zooniverse":
        raise WaumError("it is not a Zooniverse export, so it has no workflows")
    ballots = READERS[format](content, request)
    if len(content):
        check_ending(ballots, content)
    return replace(ballots, notes=content.notes | ballots.notes)


def _detect(table: Table, request: Request) -> str:
    for format, matches in SIGNATURES.items():
        if matches(table):
            return format
    if request.worker or request.answer or long.roles(table.names) - {"task"}:
        return "long"
    return "matrix" if request.task is None and table.names and wide.is_matrix(table) else "wide"
