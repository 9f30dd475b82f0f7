"""The layouts that are no platform's own. Names and flags pick their columns."""

import re
from argparse import Namespace
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read import doubts, tables, words
from waum.tool.read.answers import NO_VOTE, ROLES, answers, ask_about_marks, whole
from waum.tool.read.containers import STRING
from waum.tool.read.tables import as_cell, as_list, column, decides, filled, parsed
from waum.tool.read.words import advice, ask, called, key, listing, pick

QUESTION = ["question", "questionid", "questionname", "aspect", "criterion"]
OWN_FILE = "the file's name"


def long(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """A row per vote, or a list of votes per task. The label may have a column per class."""
    label = options.label or (None if called(table, QUESTION) else options.question)
    labels = [column(table, name).name for name in words.one_or_several(label, table)]
    if len(workers := words.one_or_several(options.worker, table)) == len(labels) > 1:
        pairs = [{"worker": w, "label": c} for w, c in zip(workers, labels, strict=True)]
        return pd.concat(long(table, Namespace(**vars(options) | pair)) for pair in pairs)
    if by_place := options.worker == "position" and "position" not in table:
        table = table.assign(position="")
    named = {"task": options.task, "worker": options.worker, "label": labels and labels[0]}
    if options.file and not (options.worker or called(table, words.WORKER)):
        table, named["worker"] = table.assign(**{OWN_FILE: options.file}), OWN_FILE
    chosen = {role: column(table, name).name for role, name in named.items() if name}
    if labels and tables.holds(table[labels[0]], "{"):
        ids = table.get(chosen.get("task") or [*called(table, words.IDS), None][0], table.index - 1)
        return keyed(zip(ids, map(parsed, table[labels[0]]), strict=True), options)
    for role in ("worker", "label", "task"):
        chosen[role] = chosen.get(role) or _usual(table, role, chosen, options)
    task, worker, label = (chosen[role] for role in ROLES)
    if len({task, worker, label}) < 3:
        raise WaumError("task, worker and label must name three different columns")
    free = [name for name in table if name not in [task, worker, label, *labels]]

    for name in called(free, QUESTION)[:1]:
        if options.question or not decides(table, task, name):  # or else it is the task's text
            asked = table[name] == pick("question", table[name].unique(), options.question)
            options.notes["answers to other questions left out"] += int((~asked).sum())
            table = table[asked]
    if {"task", "confidence", "votes"} <= set(table):  # a table of waum's, with votes added
        table = table.map(unescaped).astype(STRING)
    beside = [key(f"{name}.status") for name in (label, label.rpartition(".")[0])]
    status = called(free, [*beside, "status", "assignmentstatus", "answer"])[:1]
    if by_place:
        exploded = _exploded(table, [label])
        lists = exploded.index if len(exploded) > len(table) else exploded[task]
        table = exploded.assign(position=exploded.groupby(lists).cumcount().astype(STRING))
    elif tables.holds(table[worker], "[") or (
        options.worker and doubts.joined(table, worker, label)
    ):
        table = _exploded(table, [worker, label, *status])
    doubts.about_rows(table, chosen, worker == OWN_FILE, options)
    if free and not options.task and options.repeats == "all":
        doubts.about_repeats(table, task, worker, free)

    cells = ticked(table[labels]) if len(labels) > 1 else table[label]
    if worker == "annotations.user":  # doccano lists each of a worker's choices apart
        who = table[[task, worker]]
        cells = cells.mask(who.duplicated(keep=False), '["", ""]').mask(who.duplicated())
    state = table[status[0]].str.lower() if status else cells[:0]
    gone = {"rejected answers": state.isin(["rejected", "reject"])}
    gone["unfinished answers"] = state.isin(["discarded", "draft", "skipped", "ignore"])
    rows = answers(table[task], table[worker], cells, gone)
    shown = called(free, [*words.TASK, *words.TEXT, "url"])
    return rows.assign(shown=table[shown[0]]) if shown and worker == OWN_FILE else rows


def _usual(table: pd.DataFrame, role: str, taken: dict[str, str], options: Namespace) -> str:
    """The column with the likeliest name, unless another one might be meant."""
    free = [name for name in table if name not in taken.values()]
    if not (found := called(free, words.USUAL[role])):
        raise doubts.unknown(table, f"the {role} column is missing", options)
    best, others = column(table, found[0]).name, found[1:]
    if role == "task":
        others = [name for name in others if re.search("(?<!question)(?<=.)id$|hash", key(name))]
    else:  # a column that goes with the task is about the task
        task = taken.get("task") or [*called(free, words.IDS), best][0]
        if role == "label" and key(best) not in words.LABEL:  # it may be one of several questions
            others = [name for name in free if name != best and table[name].nunique() <= 10]
            others = [name for name in others if not decides(table, taken["worker"], name)]
        others = [name for name in others if not decides(table, task, name)]
    others = [name for name in others if not decides(table, best, name)]
    rivals = list(dict.fromkeys([best, *called(found, words.LABEL), *others]))
    return pick(role, sorted(rivals, key=lambda name: table[name].head(1000).nunique() == 1))


def _exploded(table: pd.DataFrame, lists: list[str]) -> pd.DataFrame:
    """A row for each place in these parallel lists, which are JSON or joined in a text."""

    def split(cell: str) -> list[str]:
        parts = parsed(cell) if cell.startswith("[") else re.split("[,;|]", cell)
        return list(map(as_cell, as_list(parts))) or [""]

    parts = table[lists].astype(object).map(split)
    sizes = parts.map(len)
    if (unequal := sizes[lists[0]] != sizes[lists[:2][-1]]).any():
        raise WaumError(f"row {unequal.idxmax()} does not list as many workers as labels")
    along = [name for name in lists if sizes[name].equals(sizes.iloc[:, 0])]
    return table.assign(**parts[along]).explode(along).astype(STRING)


def ticked(table: pd.DataFrame) -> pd.Series:
    """From a column per class, each row's list of choices. `kind:::good` is the class good."""
    start = re.sub(r"[^\W_]*$", "", commonprefix(list(table)))
    names = np.array([name.removeprefix(start) for name in table], object)
    off = table.apply(lambda cells: cells.str.lower().isin(["", "0", "0.0", "false", "na", "nan"]))
    return pd.Series([as_cell(list(names[~row])) for row in off.to_numpy()], table.index, STRING)


def keyed(entries: Iterable[tuple[Any, Any]], options: Namespace) -> pd.DataFrame:
    """From each task and its {worker: label}, or the reverse. A label may be among other fields."""
    rows: list[Any] = []
    for number, (outer, inner) in enumerate(entries, start=1):
        pairs = inner.items() if isinstance(inner, dict) else ()
        rows += [(number, as_cell(outer), "", None)]
        rows += [(number, as_cell(outer), as_cell(name), as_cell(label)) for name, label in pairs]
    order = ["worker", "task"] if options.workers_in_rows else ["task", "worker"]
    table = pd.DataFrame(rows, columns=["", *order, "label"]).set_index("").astype(STRING)
    if tables.holds(table["label"].dropna(), "{"):
        fields = tables.nested(table["label"].fillna(""))
        offered = fields if options.question else called(fields, words.LABEL) or fields
        question = pick("question", offered, options.question)
        table["label"] = fields[question].where(table["label"].notna())
    return table


def wide(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """A vote in each cell: a row per task and a column per worker, or the reverse."""
    in_rows, is_spaced = options.workers_in_rows, table.attrs.get("spaced")
    down, across = ("worker", "task") if in_rows else ("task", "worker")
    if in_rows and options.header:
        table = _below_survey_header(table, options)
    ids, columns = _wide_columns(table, options)
    if aside := [n for n in table if not (n == ids or n in columns or words.is_index(n))]:
        options.notes[f"columns that are not {across}s left out ({listing(aside)})"] = len(aside)
    if ids is None:  # a row of blank cells keeps its number, unless it is at the end
        options.notes["empty lines, which get no number, left out"] += table.attrs.get("gaps", 0)
        table = table.loc[: filled(table).index.max()]

    used = {cell for name in columns for cell in table[name].unique().tolist()}
    if is_spaced and "" in used:
        raise WaumError(f"row {table[columns].eq('').any(axis=1).idxmax()} has too few cells")
    minus = {cell for cell in used if whole(cell) == "-1"} - {*map(str, options.classes or ())}
    is_sure = ("" in used) if options.header else ("" not in used and len(used) > 2)
    if not options.header:  # in a matrix, -1 is no vote, and so is the nan of numpy.savetxt
        used -= {"nan"} if is_spaced else set()
        table = table.mask(table.isin({*minus, "nan" if is_spaced else ""}), "")
    if not (options.format or (options.answer if in_rows else options.worker)):
        doubts.about_columns(table, ids, columns, options)
    if options.file and not options.each_file and (ids is None or not options.header):
        raise ask(f"its {down if ids is None else across}s have no ids", *doubts.EACH_FILE)
    ask_about_marks(used, NO_VOTE if is_sure else NO_VOTE | minus, options)

    names = [name if in_rows else re.sub(tables.POSITION, "", name) or name for name in columns]
    heads = pd.array(names if options.header else list(map(str, range(len(names)))), STRING)
    row_ids = pd.array(np.arange(len(table)).astype(str) if ids is None else table[ids], STRING)
    places = [np.flatnonzero(table[name] != "") for name in columns]
    labels = pd.concat(table[name].iloc[at] for name, at in zip(columns, places, strict=True))
    cells = {down: row_ids[np.concatenate(places)], across: heads.repeat(list(map(len, places)))}
    everyone = pd.DataFrame({down: row_ids}), pd.DataFrame({across: heads})
    return pd.concat([answers(**cells, label=labels), *everyone])


def _wide_columns(table: pd.DataFrame, options: Namespace) -> tuple[str | None, list[str]]:
    """The column that names the rows, if there is one, and those that hold votes."""
    in_rows, rows = options.workers_in_rows, filled(table)
    named, wanted = (options.worker, options.answer) if in_rows else (options.task, options.worker)
    found = [*called(table, words.PERSON if in_rows else words.IDS), *filter(words.is_index, table)]
    if in_rows:  # a form may ask for the address, and get none or "anonymous"
        found = [name for name in found if all(rows[name]) and 2 * rows[name].nunique() > len(rows)]
    ids = column(table, named).name if named else next(iter(found), None)
    columns = [name for name in table if name != ids and not words.is_index(name)]
    if wanted and len(listed := words.one_or_several(wanted, table)) > 1:
        columns = [column(table, name).name for name in listed]
    elif wanted:
        columns = [name for name in columns if key(wanted) in key(name)]
    elif not options.format:
        usual = words.NOT_A_TASK if in_rows else words.NOT_A_WORKER
        columns = [n for n in columns if not (re.fullmatch(usual, key(n)) or words.is_remark(n))]
    if not columns:
        doubt = f"no column has {wanted!r} in its name" if wanted else "no column holds votes"
        raise doubts.unknown(table, doubt, options, advice("any column", format="wide"))
    return ids, columns


def _below_survey_header(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """Qualtrics and SurveyMonkey go on with their headers for one or two rows more."""
    top, more = table.iloc[0], table.iloc[:2, 0].str.match("..ImportId|Start Date")
    n_more = int(np.flatnonzero(more).max(initial=-1)) + 1
    if (key(table.columns[0]), top.iloc[0]) in [("respondentid", ""), ("v1", "ResponseID")]:
        items = top[~top.isin(["", "Response", "Open-Ended Response", *table])]
        table, n_more = table.rename(columns=items.drop_duplicates(keep=False)), 1
    options.notes["further rows of the header left out"] += n_more
    return table.iloc[n_more:]
