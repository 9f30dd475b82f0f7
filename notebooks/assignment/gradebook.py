"""grades.csv, which keeps the rows of earlier runs and any column that the teacher has added."""

import csv
import sys
from pathlib import Path

import pandas as pd

from companion.homework import TITLES
from waum.files import atomic
from waum.tool.output import unescaped, write_table

COLUMNS = ["file", "id", "total", *TITLES, "remark"]

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    """The rows of earlier runs, as text."""
    if not path.exists():
        return []
    try:
        table = pd.read_csv(
            path, sep=None, engine="python", dtype=str, na_filter=False, encoding="utf-8-sig"
        )
    except (ValueError, csv.Error) as error:
        sys.exit(f"{path} cannot be read ({error}). Save it as CSV in UTF-8, or move it away.")
    if not {"file", "id", "total"} <= set(table):
        sys.exit(f"{path} lacks one of the columns file, id and total. Mend it, or move it away.")
    return table.fillna("").map(unescaped).to_dict("records")


def enter(rows: list[Row], new: Row) -> int:
    """Add a row, or update the one that has its file and its id or no grade yet.

    Two students' files may have one name. Return which of that name's rows this is, from 1.
    """
    namesakes = [row for row in rows if row["file"] == new["file"]]
    for number, row in enumerate(namesakes, 1):
        if not row["total"] or (new["total"] and row["id"] == new["id"]):
            row.update(new)
            return number
    rows.append(new)
    return len(namesakes) + 1


def write(rows: list[Row], path: Path) -> None:
    table = pd.DataFrame(rows)
    added = [column for column in table if column not in COLUMNS]
    with atomic(path) as scratch:
        write_table(table.reindex(columns=COLUMNS + added).fillna(""), scratch)
