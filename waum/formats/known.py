"""A table of true labels for some of the tasks."""

import unicodedata
import warnings
from pathlib import Path
from typing import Any

from waum.errors import WaumError, WaumWarning
from waum.formats import names
from waum.formats.load import load
from waum.formats.names import called, listing, quoted
from waum.formats.source import reading
from waum.formats.spelling import WHOLE
from waum.formats.table import Table
from waum.votes import Votes


def read_known(path: Path, votes: Votes, encoding: str | None = None) -> dict[Any, Any]:
    """Each listed task's true class, in the ids and names of `votes`. A blank label is unknown."""
    with reading(path):
        table = load(path, lambda row: all(_columns(row)), encoding)
        header = table.names if isinstance(table, Table) else []
        task, label = _columns(header)
        if not (isinstance(table, Table) and task and label):
            raise WaumError(f"it needs the columns task and label, and has {listing(header)}")
        tasks = {str(name): name for name in votes.task_ids.tolist()}
        classes = {str(name): name for name in votes.classes.tolist()}
        known: dict[Any, Any] = {}
        absent = []
        cells = table[task[0]].to_pylist(), table[label[0]].to_pylist(), table.rows
        for written, answer, row in zip(*cells, strict=True):
            if not answer:
                continue
            if (name := _among(written, tasks)) is None:
                absent.append(f"row {row}: the votes have no task {quoted(written)}")
                continue
            if (truth := _among(answer, classes)) is None:
                raise WaumError(
                    f"row {row}: {quoted(answer)} is not among the classes, {listing(classes)}; "
                    "a class that nobody voted for must be listed in --classes"
                )
            if known.setdefault(name, truth) != truth:
                raise WaumError(f"row {row}: the task {quoted(name)} gets another label")
        if not known:
            raise WaumError(absent[0] if absent else "it holds no labels")
    if absent:
        message = f"{path.name}: labels left out: {len(absent):,}, first in {absent[0]}"
        warnings.warn(message, WaumWarning, stacklevel=2)
    return known


def _columns(header: list[str]) -> tuple[list[str], list[str]]:
    truths = [name for name in header if names.is_truth(name)]
    return (
        called(header, names.TASK + ["id"] + names.VAGUE_TASK),
        truths or called(header, names.LABEL + names.VAGUE_LABEL),
    )


def _among(cell: str, ids: dict[str, Any]) -> Any:
    cell = unicodedata.normalize("NFC", cell)
    whole = WHOLE.fullmatch(cell)
    return ids.get(cell, ids.get(whole[1]) if whole else None)
