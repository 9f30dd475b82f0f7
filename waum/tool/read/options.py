"""What the user said about how to read the votes."""

import csv
import io
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from waum.errors import WaumError
from waum.votes import Repeats

FORMATS = [
    "long",
    "wide",
    "matrix",
    "peerannot",
    "cifar10h",
    "zooniverse",
    "toloka",
    "appen",
    "mturk",
    "label-studio",
]
EACH_FILE = ["own-workers", "own-tasks", "worker", "batch"]


@dataclass(frozen=True)
class Options:
    """The keywords of `read_votes`. Names are held as typed after a flag: "a" or "a,b"."""

    format: str | None
    task: str | None
    worker: str | None
    label: str | None
    question: str | None
    workflow: str | None
    sheet: str | None
    encoding: str | None
    classes: Collection[Any] | None  # a list, a set, or a mapping from numbers to names
    missing: frozenset[str]
    repeats: Repeats
    merge_spellings: bool
    max_classes: int
    header: bool
    workers_in_rows: bool
    each_file: str | None

    def __post_init__(self) -> None:
        for given, allowed in [(self.format, FORMATS), (self.each_file, EACH_FILE)]:
            if given and given not in allowed:
                raise WaumError(f"{given!r} is not one of {allowed}")

    @property
    def answer(self) -> str | None:
        """Where each question has its own column, --question and --label make the same choice."""
        return self.question or self.label

    @property
    def names_a_column(self) -> bool:
        return bool(self.task or self.worker or self.label)

    @property
    def vote_columns(self) -> str | None:
        """The flag that names the columns of a table with a vote in each cell."""
        return self.answer if self.workers_in_rows else self.worker


def comma_list(text: str) -> list[str]:
    """The names in "a,b". A name that holds a comma is in double quotes."""
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row]


def as_typed(value: Any) -> Any:
    """A keyword's value as it would be typed after its flag: ["a", "b"] is "a,b"."""
    if not isinstance(value, list | tuple):
        return None if value is None else str(value)
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(value)
    return text.getvalue()
