"""The tasks' texts: a column of a table, or a .txt file with a line for each task."""

import os
from collections import Counter
from pathlib import Path

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.load import load
from waum.tool.read.matching import by_position, match
from waum.tool.read.names import called, key, listing, quoted, warn
from waum.tool.read.source import decode, read_bytes, reading
from waum.tool.read.table import as_table, column_name, filled_rows, is_used
from waum.votes import Votes

TEXTS = ["text", "sentence", "tweet", "review", "content", "body", "message", "document", "data"]
TEXTS += [f"input{name}" for name in TEXTS]  # in a platform's export


def read_texts(
    path: str | os.PathLike[str],
    votes: Votes,
    id_column: str | None = None,
    encoding: str | None = None,
) -> list[str]:
    """A text for each of `votes.task_ids`. A table may repeat a task, as that of the votes does."""
    path, tasks = Path(path), votes.task_ids.tolist()

    def is_header(row: list[str]) -> bool:
        return bool(called(row, [*TEXTS, *names.IDS, key(id_column or "id")]))

    with reading(path):
        if path.suffix.lower() == ".txt" and id_column is None:
            text = decode(read_bytes(path), encoding).replace("\r\n", "\n").replace("\r", "\n")
            lines = text.rstrip().split("\n")
            return [lines[row] for row in by_position(votes.task_ids, len(lines), "texts")]
        table = as_table(load(path, is_header, encoding, separators=",;\t"), is_header, Counter())
        table = table[filled_rows(table)]
        named = [name for name in called(table, names.IDS) if key(name) not in TEXTS]
        complete = [n for n in [*named, *table] if set(map(str, tasks)) <= set(table[n].unique())]
        found = [column_name(table, id_column)] if id_column else (complete + named)[:1]
        if not (texts := called(table, TEXTS)):
            texts = [name for name in table if name not in found]
            texts.sort(key=lambda name: -table[name].str.len().sum())
            if len(texts) > 1:
                warn(
                    f"no column is named text, so the longest, {quoted(texts[0])}, is taken for it"
                )
        if not (texts and is_used(table[texts[0]])):
            raise WaumError(f"none of its columns holds texts: {listing(table)}")
        if found:
            table = table.drop_duplicates([*found, texts[0]])
            rows = match(tasks, table[found[0]].tolist(), "text")[0]
        else:
            rows = by_position(votes.task_ids, len(table), "texts").tolist()
        return table[texts[0]].iloc[rows].tolist()
