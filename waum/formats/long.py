"""A long table: a row per vote, with a task, a worker and a label column under any usual name."""

import warnings
from collections.abc import Sequence

import pyarrow.compute as pc

from waum.errors import WaumError, WaumWarning
from waum.formats import names
from waum.formats.ballots import Ballots, Request
from waum.formats.names import called, flag, listing, pick
from waum.formats.table import Table, Text, among, decides, filled, mask, n_distinct

USUAL = {
    "worker": [names.WORKER],
    "label": [names.LABEL, names.VAGUE_LABEL],
    "task": [names.TASK, names.VAGUE_TASK],
}


def roles(header: Sequence[str]) -> set[str]:
    """Which of task, worker and label have a column here."""
    keys = {names.key(name) for name in header}
    return {role for role, tiers in USUAL.items() if any(keys & set(tier) for tier in tiers)}


def read(table: Table, request: Request) -> Ballots:
    given = {role: getattr(request, role) for role in USUAL}
    chosen = {role: table.name(name) for role, name in given.items() if name is not None}
    if len(set(chosen.values())) < len(chosen):
        raise WaumError("task, worker and label must name three different columns")
    questions = called(table.names, ["question", "questionid", "questionname"])
    if request.question is not None and not questions and "label" not in chosen:
        chosen["label"] = table.name(request.question)
    named = set(chosen)
    for role in USUAL:
        if role not in chosen:
            chosen[role] = _detect(
                table, role, [n for n in table.names if n not in chosen.values()]
            )
    _check_rivals(table, chosen, [role for role in ("task", "label") if role not in named])
    names.tell_columns(chosen["task"], chosen["worker"], chosen["label"])
    for status in called(table.names, ["status", "assignmentstatus"]):
        if status not in chosen.values() and (count := among(table[status], "rejected").sum()):
            message = f"votes whose {status!r} is 'rejected' are counted like the others: {count:,}"
            warnings.warn(message, WaumWarning, stacklevel=2)

    notes = {}
    if questions := [name for name in questions if name not in chosen.values()]:
        task, worker, asked = table[chosen["task"]], table[chosen["worker"]], table[questions[0]]
        # A question that goes with the task is the task's own text, not one of several.
        if request.question is not None or n_distinct(task, asked) > n_distinct(task):
            one = pick("question", "question", pc.unique(asked).to_pylist(), request.question)
            keep = mask(pc.equal(asked, one))
            table, notes = table.where(keep), {"answers to other questions left out": (~keep).sum()}
    task, worker, label = (table[chosen[role]] for role in ("task", "worker", "label"))
    return Ballots(task, worker, label, table.rows, {k: int(n) for k, n in notes.items()})


def _detect(table: Table, role: str, free: list[str]) -> str:
    found = next(filter(None, (called(free, tier) for tier in USUAL[role])), [])
    found = [name for name in found if filled(table[name]).any()] or found[:1]
    if role == "task" and len(free) > 1:  # a column that only numbers the rows
        counters = called(found, ["id", "index", "idx"])
        found = [n for n in found if n not in counters or n_distinct(table[n]) < len(table)]
    if not found:
        wide = "" if role != "worker" else f"; for a column per worker, {flag('format')} is 'wide'"
        raise WaumError(
            f"the {role} column is missing, or has an unusual name; the columns are "
            f"{listing(table.names)}. Name it with {flag(role)}{wide}"
        )
    if len(found) > 1 and (role == "label" or not interchangeable([table[n] for n in found])):
        raise _several(role, found)
    return found[0]


def _check_rivals(table: Table, chosen: dict[str, str], guessed: list[str]) -> None:
    """A usual name wins over a vaguer one only if that other column adds nothing to it."""
    free = [name for name in table.names if name not in chosen.values()]
    vague = {
        "task": [n for n in names.VAGUE_TASK if n.endswith("id") and n not in ("id", "questionid")],
        "label": ["class", "category", "labels", "sentiment", "decision"],
    }
    for role in guessed:
        known = [table[chosen[own]] for own in dict.fromkeys(["task", role])]
        rivals = [
            name
            for name in called(free, vague[role])
            if not any(decides(column, table[name]) for column in known)
        ]
        if rivals:
            raise _several(role, [chosen[role], *rivals])


def _several(role: str, columns: list[str]) -> WaumError:
    return WaumError(
        f"several columns could be the {role}: {listing(columns)}; pick one with {flag(role)}"
    )


def interchangeable(columns: list[Text]) -> bool:
    """Whether these columns are different names for the same things."""
    together = n_distinct(*columns)
    return all(n_distinct(column) == together for column in columns)
