"""What a reader is asked (Request) and what it finds (Ballots), before the text becomes Votes."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.errors import WaumError, WaumWarning
from waum.formats.load import as_cell
from waum.formats.names import key, quoted
from waum.formats.table import Table, Text, as_text, is_number


@dataclass(frozen=True)
class Request:
    """The user's choices, where detection cannot know. See `read_votes`."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    question: str | None = None
    workflow: str | None = None
    forced: bool = False  # the format was named, not detected

    @property
    def answer(self) -> str | None:
        """In a tool's export, the question and the label's column are the same choice."""
        return self.label if self.question is None else self.question


@dataclass(frozen=True, eq=False)
class Ballots:
    """One entry per answer, as text, with the row of the file that it came from.

    `notes` counts what was left out. `tasks` and `workers` exist even if no answer names them.
    `files` is as in `Votes`.
    """

    task: Text
    worker: Text
    label: Text
    rows: NDArray[np.int64]
    notes: dict[str, int] = field(default_factory=dict)
    tasks: Sequence[str] = ()
    workers: Sequence[str] = ()
    classes: Sequence[str] | None = None
    files: dict[str, str] = field(default_factory=dict)

    def without(self, mask: NDArray[np.bool_], what: str) -> Ballots:
        """Leave out and count these answers. Their tasks remain."""
        if not mask.any():
            return self
        keep = pa.array(~mask)
        return replace(
            self,
            task=self.task.filter(keep),
            worker=self.worker.filter(keep),
            label=self.label.filter(keep),
            rows=self.rows[~mask],
            notes=self.notes | {f"{what} left out": int(mask.sum())},
            tasks=[*self.tasks, *pc.unique(self.task.filter(pa.array(mask))).to_pylist()],
        )


def check_ending(ballots: Ballots, table: Table) -> None:
    """A file that stops in the middle of its last label would otherwise gain a class."""
    if not table.unended:
        return
    last = next((cell for c in table.columns[::-1] if (cell := c[-1].as_py())), "")
    counts = {
        entry["values"]: entry["counts"] for entry in pc.value_counts(ballots.label).to_pylist()
    }
    whole = [label for label in counts if label != last and label.startswith(last)]
    if not whole or counts.get(last) != 1:
        return
    message = (
        f"seems cut short: row {table.rows[-1]} stops at {quoted(last)}, the start of "
        f"{quoted(whole[0])}. If the file is whole, add a line end after that row"
    )
    # 1 beside 12, "no" beside "not sure" and A beside A+ may well be classes.
    if not (is_number(last) or last.lower() == "no" or key(last) == key(whole[0])):
        raise WaumError(f"it {message}")
    warnings.warn(f"the file {message}", WaumWarning, stacklevel=2)


class Box:
    """Collects ballots one by one, for the formats that nest their answers."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, str, str, int]] = []
        self.tasks: list[str] = []
        self.notes: Counter[str] = Counter()

    def add(self, task: str, worker: str, choices: Sequence[Any], row: int) -> None:
        """One worker's answer to one task. It is a vote if it is exactly one choice."""
        if len(choices) > 1:
            self.leave_out(task, "answers with several choices")
        else:
            self.entries.append((task, worker, as_cell(choices[0]) if choices else "", row))

    def leave_out(self, task: str, what: str) -> None:
        self.tasks.append(task)
        self.notes[f"{what} left out"] += 1

    def ballots(self) -> Ballots:
        *columns, numbers = zip(*self.entries, strict=True) if self.entries else ((),) * 4
        task, worker, label = map(as_text, columns)
        rows = np.array(numbers, dtype=np.int64)
        return Ballots(task, worker, label, rows, dict(self.notes), self.tasks)
