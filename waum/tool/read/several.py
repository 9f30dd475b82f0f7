"""Several files as one crowd: a file per batch, or a file per worker."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.cells import TEXT, as_cell
from waum.tool.read.matching import as_uploaded
from waum.tool.read.names import flag, listing, quoted, warn
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.source import is_hidden, reading

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".xls", ".parquet", ".gz", ".zip")


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder stands for the tables straight inside it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        with reading(path):
            # Excel keeps a file ~$name beside a workbook that is open.
            inside = [p for p in path.iterdir() if not (is_hidden(p.name) or p.name[:2] == "~$")]
            tables = sorted(p for p in inside if p.suffix.lower() in SUFFIXES and p.is_file())
            tables = [p for p in tables if p.stat().st_size]
            if not tables:
                raise WaumError(f"it is a folder without a table ({' '.join(SUFFIXES)})")
        if others := sorted(p.name for p in set(inside) - set(tables)):
            warn(f"{path.name}: not read, since they are empty or not tables: {listing(others, 5)}")
        files += tables
    if twice := [file for file, n in Counter(map(os.path.realpath, files)).items() if n > 1]:
        raise WaumError(f"{twice[0]} is given twice, so its votes would count twice")
    return files


def workers_of(files: list[Path]) -> list[str]:
    """The files' names, or their folders' where the files are all called the same."""
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    if len(set(stems)) == 1 < len(files):
        stems = [file.absolute().parent.name for file in files]
    return list(map(as_cell, stems))


def merge(parts: dict[Path, RawVotes], request: Request) -> RawVotes:
    """An id means the same task, or the same worker, in every file."""
    raws = list(parts.values())
    for role in sorted({role for raw in raws for role in raw.numbered}):
        warn(f"the {role}s have no ids, so {role} 0 of one file is taken for {role} 0 of another")
    if len(columns := {raw.columns[0] for raw in raws if raw.columns}) > 1:
        warn(f"the files name their tasks in different columns: {listing(sorted(columns))}")
    if request.worker is None and len(raws) > 1 and _repeat_each_other(raws):
        warn(
            "the files name the same workers for the same tasks, so each file is taken for a "
            f"worker of its own, unless {flag('worker')} names a column"
        )
        for raw, name in zip(raws, workers_of(list(parts)), strict=True):
            raw.answers, raw.workers = raw.answers.assign(worker=name).astype(TEXT), []

    rows = [
        raw.answers.index.astype(TEXT) + f" of {as_cell(file.name)}" for file, raw in parts.items()
    ]
    merged = RawVotes(
        pd.concat(raw.answers.set_axis(at) for raw, at in zip(raws, rows, strict=True))
    )
    for file, raw in parts.items():
        merged.notes += raw.notes
        merged.tasks += raw.tasks
        merged.workers += raw.workers
        merged.columns, merged.classes = raw.columns, raw.classes
        for task, shown in raw.shown.items():
            first = merged.shown.setdefault(task, shown)
            if as_uploaded(first) != as_uploaded(shown) and first and shown and not request.task:
                raise WaumError(
                    f"the task {quoted(task)} is {quoted(first)} in one file and {quoted(shown)} "
                    f"in {file.name}; name the column that identifies a task with {flag('task')}"
                )
    return merged


def _repeat_each_other(raws: list[RawVotes]) -> bool:
    """Everyone is user 1 in their own copy of a tool, and a text's author is the same for all."""
    first, second = (raw.answers for raw in raws[:2])
    if len({frozenset(raw.answers["worker"].unique()) for raw in raws}) > 1:
        return False
    if first["worker"].nunique() > 1 and not first["task"].is_unique:
        return False
    return 2 * len(first.merge(second, on=["task", "worker"])) > len(first)
