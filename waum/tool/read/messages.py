"""The parts that the readers' warnings and errors are made of."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from waum.errors import WaumError, WaumWarning
from waum.tool.read.cells import Table

Notes: TypeAlias = Counter[str]  # how many of each kind of thing were left out

GENERAL_FORMS = """\
Say how to read it, with your own columns (in Python, task=, worker=, label=):
  a row per vote, or lists of votes    --task COLUMN --worker COLUMN --label COLUMN
  a row per task, a column per worker  --task COLUMN --worker COLUMN,COLUMN,...
  a row per worker, a column per task  --workers-in-rows --question COLUMN,COLUMN,...
  one label or {worker: label} a task  --task COLUMN --label COLUMN
docs/formats.md shows these layouts and others."""


def unclear(table: Table, cause: str) -> WaumError:
    """The error for a table whose reading is in doubt. It shows the columns, and suggests none."""
    lines = [f"{cause}.", "Its columns, with some of their values:"]
    for name, cells in table.iloc[:1000, :10].items():
        lines.append(f"  {quoted(name)}: {listing(cells.unique()[:3])}")
    if table.shape[1] > 10:
        lines.append(f"  and {listing(table.columns[10:], 30)}")
    return WaumError("\n".join([*lines, GENERAL_FORMS]))


def summary(notes: Mapping[str, int]) -> str:
    """Such as "rejected answers left out: 2; tasks without a vote: 1"."""
    return "; ".join(f"{what}: {n:,}" for what, n in notes.items() if n)


def warn(message: str) -> None:
    warnings.warn(message, WaumWarning, stacklevel=3)


def quoted(value: Any) -> str:
    """In quotes, and without its middle if it is long."""
    text = str(value)
    return repr(text if len(text) <= 50 else f"{text[:28]}…{text[-18:]}")


def counted(n: int, noun: str) -> str:
    """Such as "1 class" or "1,200 classes"."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{n:,} {noun}{'' if n == 1 else plural}"


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Such as "'a', 'b' and 3 more"."""
    values = list(values)
    shown = ", ".join(map(quoted, values[:most]))
    if len(values) > most:
        return f"{shown} and {len(values) - most:,} more"
    return shown or "none"
