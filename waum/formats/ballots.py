"""What a reader is asked (Request) and what it finds (Ballots), before the text becomes Votes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.formats.load import as_cell
from waum.formats.table import Text, as_text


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
    """

    task: Text
    worker: Text
    label: Text
    rows: NDArray[np.int64]
    notes: dict[str, int] = field(default_factory=dict)
    tasks: Sequence[str] = ()
    workers: Sequence[str] = ()
    classes: Sequence[str] | None = None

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
        task, worker, label = (as_text([entry[j] for entry in self.entries]) for j in range(3))
        rows = np.array([entry[3] for entry in self.entries], dtype=np.int64)
        return Ballots(task, worker, label, rows, dict(self.notes), self.tasks)
