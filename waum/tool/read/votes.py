"""Read the votes in one file, or in several that go together."""

import logging
import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from waum.errors import WaumError
from waum.ids import class_list
from waum.tool.read.answers import Answers, as_votes
from waum.tool.read.cells import STRING, as_cell
from waum.tool.read.containers import Empty, File, files_in, reading, unpacked
from waum.tool.read.doubts.files import check_files
from waum.tool.read.doubts.long import BY_FILE
from waum.tool.read.layouts import find_answers
from waum.tool.read.messages import listing, summary, warn
from waum.tool.read.options import Options, as_typed
from waum.tool.read.tables import Content, load
from waum.votes import Repeats, Votes

Columns: TypeAlias = str | int | list[str] | None  # a name, a number, or several names

OWN_IDS = {"own-workers": "worker", "own-tasks": "task"}  # the ids that get their file's name

log = logging.getLogger("waum")


def read_votes(
    path: File | Iterable[File],
    *,
    format: str | None = None,
    task: Columns = None,
    worker: Columns = None,
    label: Columns = None,
    question: Columns = None,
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

    The keywords are the flags of docs/formats.md. A file that could be read in two ways needs some
    of them, and raises a WaumError without. The logger "waum" says which columns were taken.
    Whatever is left out is counted in `Votes.notes`, and said in a WaumWarning. True labels that
    an export holds are in `Votes.known`.
    """
    options = Options(
        format=format,
        task=as_typed(task),
        worker=as_typed(worker),
        label=as_typed(label),
        question=as_typed(question),
        workflow=as_typed(workflow),
        sheet=sheet,
        encoding=encoding,
        classes=classes if isinstance(classes, Mapping | Set | None) else class_list(classes),
        missing=frozenset(map(str, [missing] if isinstance(missing, str | int) else missing)),
        repeats=repeats,
        merge_spellings=merge_spellings,
        max_classes=max_classes,
        header=header and format != "matrix",
        workers_in_rows=workers_in_rows,
        each_file=each_file,
    )
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    if not paths:
        raise WaumError("the list of files is empty")
    where = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")

    contents = _contents(paths, options)
    if len(contents) == 1 and not where.is_dir():
        file, content = contents.popitem()
        with reading(file):
            answers = find_answers(content, file, options, file_name=None)
    else:
        answers = _answers_of_several(contents, where, options)
    with reading(where):
        votes = as_votes(answers, options)
    pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy needs next

    *first, last = (f"the {role}s from {source}" for role, source in answers.sources.items())
    log.info(f"Took {', '.join(first)} and {last}.")
    if votes.notes:
        warn(f"{where.name}: {summary(votes.notes)}")
    return votes


def _contents(paths: list[Path], options: Options) -> dict[Path, Content]:
    """What each file holds. The files of a storage folder of Label Studio become one list."""
    contents: dict[Path, Any] = {}
    for file in files_in(paths):
        with reading(file):
            for name, data in unpacked(file).items():
                contents[name] = load(name, data, options.encoding, options.sheet)
    if len(contents) > 1 and all(map(_is_one_annotation, contents.values())):
        return {paths[0]: [value for content in contents.values() for value in content]}
    return contents


def _is_one_annotation(content: Any) -> bool:
    """Label Studio's storage folder has a file for each annotation."""
    is_one_object = isinstance(content, list) and len(content) == 1 and isinstance(content[0], dict)
    return is_one_object and "result" in content[0]


def _answers_of_several(contents: dict[Path, Content], where: Path, options: Options) -> Answers:
    """The answers of all the files. Unless `each_file` says otherwise, an id means the same in
    each. Errors about them all start with `where`."""
    parts = {}
    empty = []
    for file, name in _short_names(list(contents)).items():
        with reading(file):
            try:
                parts[name] = find_answers(contents.pop(file), file, options, name)
            except Empty:
                empty.append(name)
    if not parts:
        raise WaumError(f"{where}: none of its files holds a vote")
    answers = _together(parts)
    answers.notes[f"empty files left out ({listing(empty, 5)})"] = len(empty)
    rows = answers.rows
    if options.each_file == "worker":
        rows["worker"] = rows["file"]
        answers.sources["worker"] = BY_FILE
    elif options.each_file in OWN_IDS:
        role = OWN_IDS[options.each_file]
        rows[role] = rows["file"] + "/" + rows[role].mask(rows[role] == "")  # a blank stays blank
    elif not options.each_file:
        with reading(where):
            check_files(answers, options)
    return answers


def _together(parts: dict[str, Answers]) -> Answers:
    """The answers of all the files, whose names are the keys."""
    rows = pd.concat(part.rows.assign(file=name) for name, part in parts.items()).astype(STRING)
    rows.index = rows.index.astype(STRING) + " of " + rows["file"].array  # for errors: row 2 of ann
    sources = pd.DataFrame(part.sources for part in parts.values())
    together = Answers(rows, {role: " or ".join(sources[role].unique()[:5]) for role in sources})
    for part in parts.values():
        together.notes.update(part.notes)
        together.classes = part.classes
    return together


def _short_names(files: list[Path]) -> dict[Path, str]:
    """The shortest names that tell the files apart: their own, their folders', or their paths."""
    names = [file.stem for file in files]
    if len(set(names)) < len(files):
        names = [file.absolute().parent.name for file in files]
    if len(set(names)) < len(files):
        names = list(map(str, files))
    return dict(zip(files, map(as_cell, names), strict=True))
