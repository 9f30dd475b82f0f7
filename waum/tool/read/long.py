"""A long table: a row per vote, with a task, a worker and a label column under any usual name."""

from collections.abc import Iterable

import pandas as pd

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read import names
from waum.tool.read.cells import TEXT
from waum.tool.read.names import IN_ROWS, NO_HEADER, called, flag, listing, pick, quoted, warn
from waum.tool.read.raw_votes import ROLES, RawVotes, Request
from waum.tool.read.table import among, column_name, decides, has, is_used, n_distinct

# For each role, the usual names of its column, and the vaguer ones.
USUAL = {
    "worker": [names.WORKER],
    "label": [names.LABEL, names.VAGUE_LABEL],
    "task": [names.TASK, names.VAGUE_TASK],
}
# The vaguer names that still make a column a rival of one with a usual name.
RIVALS = {
    "task": [n for n in names.VAGUE_TASK if n.endswith("id") and n not in ("id", "questionid")],
    "label": ["class", "category", "labels", "sentiment", "decision"],
}
OTHER_LAYOUTS = {
    "worker": ". If each worker has a file, give all the files or their folder; for a column per "
    f"worker, add {flag('format', 'wide')}",
    "label": f". For a row per worker and a column per task, add {IN_ROWS}",
}
FILE_NAME = "the file's name"


def roles(header: Iterable[str]) -> set[str]:
    """Which of task, worker and label have a column here."""
    keys = set(map(names.key, header))
    return {role for role, tiers in USUAL.items() if any(keys & set(tier) for tier in tiers)}


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    given = {role: getattr(request, role) for role in USUAL}
    chosen = {role: column_name(table, name) for role, name in given.items() if name is not None}
    if len(set(chosen.values())) < len(chosen):
        raise WaumError("task, worker and label must name three different columns")
    questions = called(table, ["question", "questionid", "questionname"])
    if request.question is not None and not questions and "label" not in chosen:
        chosen["label"] = column_name(table, request.question)
    if request.file_worker and "worker" not in {*chosen, *roles(table)}:
        table = table.assign(**{FILE_NAME: pd.Series(request.file_worker, table.index, TEXT)})
        chosen["worker"] = FILE_NAME
        for name in called(table, names.IDS)[:1]:  # here an id may well number the rows
            chosen.setdefault("task", name)
    detected = [role for role in USUAL if role not in chosen]
    for role in detected:
        chosen[role] = _detect(table, role, [n for n in table if n not in chosen.values()])
    free = [name for name in table if name not in chosen.values()]
    for role in (role for role in RIVALS if role in detected):
        own, rivals = {chosen["task"], chosen[role]}, called(free, RIVALS[role])
        if rivals := [n for n in rivals if not any(decides(table, name, n) for name in own)]:
            raise names.several_columns(role, [chosen[role], *rivals])

    raw = RawVotes.from_columns(table, *(chosen[role] for role in ROLES))
    if has(table, "task", "confidence", "votes"):  # a table of waum's, to which votes were added
        raw.answers = raw.answers.map(unescaped).astype(TEXT)
    # A question that goes with the task is the task's own text, not one of several.
    for name in [name for name in questions if name in free][:1]:
        if request.question is not None or not decides(table, chosen["task"], name):
            other = table[name] != pick(
                "question", "question", table[name].unique(), request.question
            )
            raw.answers = raw.answers[~other]
            raw.notes["answers to other questions left out"] = int(other.sum())
    if chosen["worker"] == FILE_NAME:
        n_tasks = raw.answers["task"].nunique()
        finer = [n for n in called(free, names.IDS) if n_tasks < n_distinct(table, n) == len(table)]
        if (finer and request.task is None) or 2 * n_tasks <= len(raw.answers) > 2:
            raise WaumError(
                "its tasks repeat, so it does not seem to be one worker's file; name the worker's "
                f"column among {listing(free)} with {flag('worker')}, or the task's with "
                + flag("task", *finer)
            )
        raw.workers = [str(request.file_worker)]
        for name in called(free, [*names.TASK, "text", "data", "url"])[:1]:
            raw.shown = dict(zip(table[chosen["task"]], table[name], strict=True))
    for status in called(free, ["status", "assignmentstatus"]):
        if count := among(table, status, "rejected").sum():
            warn(f"votes whose {status!r} is 'rejected' are counted like the others: {count:,}")
    label = chosen["label"]
    is_from_r = table.columns[0] == "" and "NA" not in (*request.missing, *request.classes)
    if is_from_r and (table[label] == "NA").any():
        warn(f"'NA' is read as a class, unless {flag('missing', 'NA')} makes it no vote")
    if request.header and not roles(table) and (table[label] == label).any():
        warn(
            f"{quoted(label)} in the header is a label too; if that row is a vote, add {NO_HEADER}"
        )
    return raw


def _detect(table: pd.DataFrame, role: str, free: list[str]) -> str:
    found = next(filter(None, (called(free, tier) for tier in USUAL[role])), [])
    found = [name for name in found if is_used(table[name])] or found[:1]
    if role == "task" and len(free) > 1:  # a column that only numbers the rows
        counters = called(found, ["id", "index", "idx"])
        found = [n for n in found if n not in counters or n_distinct(table, n) < len(table)]
    if not found:
        if role == "label":  # the likeliest first: those with a few different values
            free = sorted(free, key=lambda name: not 1 < table[name].head(1000).nunique() <= 20)
        raise WaumError(
            f"the {role} column is missing, or has an unusual name; the other columns are "
            f"{listing(free, 40)}. Name it with {flag(role)}{OTHER_LAYOUTS.get(role, '')}"
        )
    if len(found) > 1 and (role == "label" or not all(decides(table, n, *found) for n in found)):
        raise names.several_columns(role, found)
    return found[0]
