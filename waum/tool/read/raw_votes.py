"""What a reader is asked (Request) and what it finds (RawVotes), before the text becomes Votes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from waum.tool.read.cells import TEXT, as_cell
from waum.tool.read.table import column

ROLES = ["task", "worker", "label"]
SEVERAL = "answers with several choices"
NOT_EXPORTED = "answers that the platform failed to export"


@dataclass(frozen=True)
class Request:
    """The user's choices. See `read_votes`."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    question: str | None = None
    workflow: str | None = None
    format: str | None = None
    header: bool = True
    workers_in_rows: bool = False
    classes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    file_worker: str | None = None  # among several files, the worker of one that names nobody

    @property
    def answer(self) -> str | None:
        """In a tool's export, the question and the label's column are the same choice."""
        return self.label if self.question is None else self.question


@dataclass(eq=False)
class RawVotes:
    """`answers` has the columns task, worker and label, as cells, and its index names the rows of
    the file. A label may be a JSON list of choices."""

    answers: pd.DataFrame
    columns: tuple[str, ...] = ()  # where the task, the worker and the label were found
    notes: Counter[str] = field(default_factory=Counter)  # what was left out
    tasks: list[str] = field(default_factory=list)  # these exist even if no answer names them
    workers: list[str] = field(default_factory=list)
    classes: tuple[str, ...] | None = None
    shown: dict[str, str] = field(default_factory=dict)  # a task's picture or text, by its id
    numbered: tuple[str, ...] = ()  # the roles whose ids are only positions in the file

    @classmethod
    def from_columns(cls, table: pd.DataFrame, *columns: str) -> RawVotes:
        cells = {role: column(table, name) for role, name in zip(ROLES, columns, strict=True)}
        return cls(pd.DataFrame(cells, copy=False), columns)

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, Any, Any, Any, str]]) -> RawVotes:
        """A row is its number, the task, the worker, the label, and why it is left out, if so."""
        numbers, *values, reasons = list(zip(*rows, strict=True)) or [()] * 5
        cells = {role: list(map(as_cell, own)) for role, own in zip(ROLES, values, strict=True)}
        raw, why = cls(pd.DataFrame(cells, list(numbers), dtype=TEXT)), np.array(reasons, object)
        raw.leave_out({reason: why == reason for reason in sorted(set(reasons) - {""})})
        return raw

    def leave_out(self, reasons: Mapping[str, Any]) -> None:
        """Drop the answers in each mask, and count them by their first reason. Tasks remain."""
        gone = np.zeros(len(self.answers), bool)
        for reason, mask in reasons.items():
            self.notes[f"{reason} left out"] += int((np.asarray(mask, bool) & ~gone).sum())
            gone |= np.asarray(mask, bool)
        if gone.any():
            self.tasks += self.answers["task"][gone].unique().tolist()
            self.answers = self.answers[~gone]
