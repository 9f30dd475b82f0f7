"""Read a user's files. The suffix picks the container, and names and flags pick the layout. The
cells never choose: they can only make us ask, with the flags for each reading."""

import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from waum.errors import WaumError
from waum.ids import class_list
from waum.tool.read import containers, doubts, layouts, platforms, tables, words
from waum.tool.read.answers import as_votes
from waum.tool.read.containers import STRING, SUFFIXES, files_in, reading
from waum.tool.read.features import read_features, read_texts
from waum.tool.read.known import Known, read_known, read_table
from waum.tool.read.pictures import Pictures, find_pictures
from waum.tool.read.words import advice, called, counted, listing, quoted, warn
from waum.votes import Repeats, Votes

__all__ = ["SUFFIXES", "Known", "Pictures", "counted", "files_in", "find_pictures", "listing"]
__all__ += ["quoted", "read_features", "read_known", "read_table", "read_texts", "warn"]

FORMATS = ["long", "wide", "matrix", "peerannot", *platforms.PLATFORMS]
EACH_FILE = ["own-workers", "own-tasks", "worker", "batch"]


def read_votes(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    format: str | None = None,
    task: str | int | list[str] | None = None,
    worker: str | int | list[str] | None = None,
    label: str | int | list[str] | None = None,
    question: str | int | list[str] | None = None,
    workflow: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: Iterable[Any] | None = None,
    missing: Iterable[Any] | str | int = (),
    repeats: Repeats = "all",
    merge_spellings: bool = False,
    max_classes: int = 1000,
    header: bool = True,
    workers_in_rows: bool = False,
    each_file: str | None = None,
) -> Votes:
    """Read the votes in a file, in a list of files or in a folder.

    The keywords are the flags of docs/formats.md, and a WaumError shows those that a file needs.
    Whatever is left out is counted in `Votes.notes`, and said in a WaumWarning. True labels that
    an export holds are in `Votes.known`.
    """
    options = Namespace(**locals(), notes=Counter())
    for name in ("task", "worker", "label", "question", "workflow"):
        vars(options)[name] = words.as_typed(vars(options)[name])
    options.answer = options.question or options.label  # in an export, they are the same choice
    options.missing = list(map(str, [missing] if isinstance(missing, str | int) else missing))
    if not isinstance(classes, Mapping | Set | None):
        options.classes = class_list(classes)
    for given, allowed in [(format, FORMATS), (each_file, EACH_FILE)]:
        if given not in (None, *allowed):
            raise WaumError(f"{given!r} is not one of {listing(allowed)}")
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    if not paths:
        raise WaumError("the list of files is empty")
    where = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")
    contents, parts = _contents(paths, options), {}
    is_alone = len(contents) == 1 and not where.is_dir()
    for file, name in zip(list(contents), _names(list(contents)), strict=True):
        options.file = None if is_alone else name
        with reading(file):
            parts[name] = _answers(contents.pop(file), file, options)
    with reading(where):
        votes = as_votes(parts.popitem()[1] if is_alone else _together(parts, options), options)
    pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy needs next
    if votes.notes:
        warn(f"{where.name}: " + "; ".join(f"{what}: {n:,}" for what, n in votes.notes.items()))
    return votes


def _contents(paths: list[Path], options: Namespace) -> dict[Path, Any]:
    contents, how = {}, (options.encoding, options.sheet, containers.SEPARATORS)
    for file in files_in(paths):
        with reading(file):
            for name, data in containers.unpacked(file).items():
                contents[name] = containers.load(name, data, *how)
    values = [own[0] if isinstance(own, list) else None for own in contents.values()]
    if len(values) > 1 and all(isinstance(value, dict) and "result" in value for value in values):
        return {paths[0]: values}  # Label Studio's storage has a file per annotation
    return contents


def _names(files: list[Path]) -> list[str]:
    """The shortest that tell the files apart: their own, their folders', or their paths."""
    ways = [f.stem for f in files], [f.absolute().parent.name for f in files], list(map(str, files))
    return next(list(map(tables.as_cell, way)) for way in ways if len(set(way)) == len(files))


def _answers(content: Any, file: Path, options: Namespace) -> pd.DataFrame:
    """The votes in what one file holds, by the layout that its names and the flags pick."""
    format, is_named = options.format, options.task or options.worker or options.label
    if isinstance(content, list):
        keys, is_peerannot = tables.inner_keys(content), file.name.startswith("answers")
        # A few names are read as the columns of a table, where they must look like workers.
        are_ids = is_peerannot or len(keys) > 30 or all(key.strip().isdigit() for key in keys)
        if keys and not is_named and (format or are_ids or tables.is_deep(content[0])):
            if not (format or options.workers_in_rows):
                as_it_is = advice("{task: {worker: label}}", format="peerannot")
                doubts.about_sides(list(content[0]), keys, is_peerannot, as_it_is)
            return layouts.keyed(content[0].items(), options)
        if any(map(platforms.is_label_studio, records := tables.records(content))):
            return platforms.label_studio_json(records, options)
    elif content.attrs.get("spaced") and not (is_named or format):  # answers.txt has no names
        options.header &= not all(map(tables.is_number, content.head(1).to_numpy().ravel()))
    options.header &= format != "matrix"
    table = tables.as_table(content, options.notes, options.header)
    if tables.filled(table).empty:
        raise WaumError(f"it holds no votes, only the row {listing(table)}")
    names = f",{','.join(table)},".lower()
    for name, (read, marks) in platforms.PLATFORMS.items():
        if format == name or (not format and all(re.search(mark, names) for mark in marks)):
            return platforms.whole_rows(read(tables.filled(table), options))
    last, end = table.iloc[:, -1], table.iloc[-1, -1] if table.attrs.get("unended") else ""
    if end and last.eq(end).sum() == 1 < last.str.startswith(end).sum():
        warn(f"{file.name} seems cut short at {quoted(end)}; if it is whole, end its last line")
    table = table if options.workers_in_rows else tables.with_nested(table)
    if len(parts := words.one_or_several(options.task, table)) > 1:
        table = tables.with_joined(table, parts, options.task)
    is_long = options.worker or options.answer or called(table, words.WORKER + words.ANY_LABEL)
    if format == "long" or (is_long and not (format or options.workers_in_rows)):
        return layouts.long(tables.filled(table), options)
    return layouts.wide(table, options)


def _together(parts: dict[str, pd.DataFrame], options: Namespace) -> pd.DataFrame:
    """Unless `each_file` says otherwise, an id means the same in every file."""
    rows = pd.concat(own.assign(file=name) for name, own in parts.items()).astype(STRING)
    rows.index = rows.index.astype(STRING) + " of " + rows["file"].array
    if not options.each_file:
        doubts.about_files(rows, options)
    elif options.each_file == "worker":
        rows["worker"] = rows["file"]
    elif role := {"own-workers": "worker", "own-tasks": "task"}.get(options.each_file):
        rows[role] = rows["file"] + "/" + rows[role].mask(rows[role] == "")
    return rows
