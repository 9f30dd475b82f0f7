"""Read the votes in a labelling tool's export. There is one file here per format."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from waum.errors import WaumError
from waum.ids import class_list
from waum.tool.read import (
    appen,
    cifar10h,
    doccano,
    known,
    label_studio,
    long,
    mturk,
    peerannot,
    several,
    survey,
    toloka,
    wide,
    zooniverse,
)
from waum.tool.read.assemble import assemble
from waum.tool.read.features import read_features
from waum.tool.read.limits import MAX_DISTINCT_LABELS
from waum.tool.read.load import head, load
from waum.tool.read.names import counted, key, listing, quoted, warn
from waum.tool.read.pictures import Pictures, find_pictures
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.several import SUFFIXES, files_in
from waum.tool.read.source import reading
from waum.tool.read.table import (
    as_list,
    as_table,
    filled_rows,
    is_grid,
    pandas_records,
    read_table,
    without_header,
)
from waum.tool.read.texts import read_texts
from waum.votes import Repeats, Votes

__all__ = [
    "SUFFIXES",
    "Known",
    "Pictures",
    "counted",
    "files_in",
    "find_pictures",
    "listing",
    "quoted",
    "read_features",
    "read_known",
    "read_table",
    "read_texts",
    "read_votes",
    "warn",
]

Source = str | os.PathLike[str]

# The platforms whose columns give them away, in the order in which they are tried.
PLATFORMS: dict[str, tuple[Callable[..., bool], Callable[..., RawVotes]]] = {
    "cifar10h": (cifar10h.matches, cifar10h.read),
    "zooniverse": (zooniverse.matches, zooniverse.read),
    "toloka": (toloka.matches, toloka.read),
    "appen": (appen.matches, appen.read),
    "mturk": (mturk.matches, mturk.read),
    "label-studio": (label_studio.matches, label_studio.read_table),
}
FORMATS = ["long", "wide", "matrix", "peerannot", *PLATFORMS]

log = logging.getLogger("waum")


def read_votes(
    path: Source | Iterable[Source],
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
    max_classes: int = MAX_DISTINCT_LABELS,
    header: bool = True,
    workers_in_rows: bool = False,
) -> Votes:
    """Read the votes in a file, in a list of files or in a folder.

    Among several files, one that has no worker column holds the votes of the worker it is named
    after. Ids and class names come back as they were written: as integers if a whole column is
    plain integers, and as text otherwise. Whatever is left out is counted in `Votes.notes`, and
    said in a WaumWarning. A file that cannot be read raises a WaumError, which says which of these
    keywords would settle it:

    - `format`: "long", "wide", "matrix", "peerannot", "mturk", "appen", "label-studio", "toloka",
      "zooniverse" or "cifar10h".
    - `task`, `worker`, `label`: the columns. `question`, `workflow`, `sheet`: one among several.
    - `header`: False if the first row holds votes. The columns are then numbered from 1.
    - `workers_in_rows`: a row per worker and a column per task, as a survey has.
    - `encoding`: needed for text that is neither Unicode nor Windows-1252.
    - `classes`: the whole class list, in order. Where the labels are numbers, it names 0, 1, 2…;
      a dict such as {1: "cat", 2: "dog"} names other numbers.
    - `missing`: labels that mean "no vote".
    - `repeats`: "all", "first", "last" or "error", for a worker who answers a task again.
    - `merge_spellings`: make one id of those that differ only in letter case or a final period.
    - `max_classes`: more labels than this are taken for free text, and refused.
    """
    if format is not None and format not in FORMATS:
        raise WaumError(f"format must be one of {listing(FORMATS)}, not {format!r}")
    if workers_in_rows and format not in (None, "wide", "matrix"):
        raise WaumError(f"a row per worker does not go with the format {format!r}")
    classes = list(classes) if isinstance(classes, Iterator) else classes
    chosen: Any = [c if c is None else str(c) for c in (task, worker, label, question, workflow)]
    request = replace(
        Request(*chosen),
        format=format,
        header=header and format != "matrix",
        workers_in_rows=workers_in_rows,
        classes=() if classes is None else tuple(map(str, class_list(classes))),
        missing=tuple(map(str, [missing] if isinstance(missing, str | int) else missing)),
    )
    if not (
        paths := [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    ):
        raise WaumError("the list of files is empty")
    files = several.files_in(paths)
    is_alone, parts = files == paths[:1], {}
    for file, name in zip(files, several.workers_of(files), strict=True):
        with reading(file):
            own = request if is_alone else replace(request, file_worker=name)
            parts[file] = _read(load(file, partial(_is_header, request), encoding, sheet), own)
    where = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")
    with reading(where):
        raw = parts.pop(where) if is_alone else several.merge(parts, request)
        if raw.columns:
            places = map(quoted, raw.columns)
            log.info("The task is in {}, the worker in {} and the label in {}.".format(*places))
        votes = assemble(raw, request, classes, repeats, merge_spellings, max_classes)
    pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy needs next
    if votes.notes:
        warn(f"{where.name}: " + "; ".join(f"{what}: {n:,}" for what, n in votes.notes.items()))
    return votes


def _is_header(request: Request, row: list[str]) -> bool:
    """Whether these cells are column names that a reader knows, or that the user gave."""
    row = [cell for cell in row if len(cell) < 200]
    given = {key(name) for name in (request.task, request.worker, request.label) if name}
    found = len(long.roles(row)) + len(given & set(map(key, row)))
    known = [survey.matches, *(matches for matches, _ in PLATFORMS.values())]
    return len(row) > 1 and (found > 1 or any(matches(row) for matches in known))


def _read(content: Any, request: Request) -> RawVotes:
    """The votes in what one file holds."""
    format, is_header = request.format, partial(_is_header, request)
    records = [] if isinstance(content, pd.DataFrame) else as_list(content)
    notes: Counter[str] = Counter()
    if format is None and doccano.is_export(records):
        format, raw = "doccano", doccano.read(records, request)
    elif format in (None, "label-studio") and label_studio.is_export(records):
        format, raw = "label-studio", label_studio.read_json(records, request)
    elif format == "peerannot" or (
        format is None and isinstance(content, dict) and not pandas_records(content, is_header)
    ):
        raw = peerannot.read(content, request)
    else:
        is_named = format or request.task or request.worker or request.answer
        if not request.header or (not is_named and is_grid(content) and wide.is_matrix(content)):
            table, request = without_header(content, notes), replace(request, header=False)
        else:
            table = as_table(content, is_header, notes)
        format = format or _detect(table, request)
        raw = _read_table(table, format, request)
        _warn_if_cut_short(content, raw)
    if request.workflow is not None and format != "zooniverse":
        raise WaumError("it is not a Zooniverse export, so it has no workflows")
    if format in PLATFORMS:
        task, worker, label = (cells != "" for _, cells in raw.answers.items())
        raw.leave_out({"answers without a task or a worker": label & ~(task & worker)})
    raw.notes = notes + raw.notes
    return raw


def _detect(table: pd.DataFrame, request: Request) -> str:
    if request.workers_in_rows:
        return "wide"
    for format, (matches, _) in PLATFORMS.items():
        if matches(table):
            return format
    return "long" if request.worker or request.answer or long.roles(table) - {"task"} else "wide"


def _read_table(table: pd.DataFrame, format: str, request: Request) -> RawVotes:
    if not (filled := filled_rows(table)).any():
        raise WaumError(f"it holds no votes, only the row {listing(table)}")
    if format in ("wide", "matrix"):  # here a blank row may stand for a task, or for a worker
        if not request.header:
            return wide.read_matrix(table, request)
        if request.workers_in_rows:
            return survey.read(table, request)
        survey.ask_if_transposed(table, request)
        return wide.read(table, request)
    read = long.read if format == "long" else PLATFORMS[format][1]
    return read(table if filled.all() else table[filled], request)


def _warn_if_cut_short(content: Any, raw: RawVotes) -> None:
    """A file that stops in the middle of its last label gains a class."""
    if not (is_grid(content) and content.attrs.get("unended")):
        return
    last = [cell for row in head(content.tail(1)).values() for cell in row if cell][-1:]
    counts = raw.answers["label"].value_counts()
    whole = [name for name in counts.index if name.startswith(tuple(last)) and name not in last]
    if whole and counts.get(last[0]) == 1:
        warn(
            f"the file seems cut short: row {content.index[-1]} stops at {quoted(last[0])}, the "
            f"start of {quoted(whole[0])}. If it is whole, add a line end after that row"
        )


@dataclass(frozen=True)
class Known:
    """A table of true labels, in the ids and class names of the votes."""

    labels: dict[Any, Any]
    blank: list[Any]  # the tasks that are listed without a label
    absent: dict[str, str]  # the labels of tasks that the votes lack, as they were written


def read_known(
    path: Path, votes: Votes, encoding: str | None = None, classes: Iterable[Any] | None = None
) -> Known:
    return Known(known.read_known(path, votes, encoding, classes), [], {})
