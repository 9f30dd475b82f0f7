"""From rows of text to Votes: which spellings are one id, and what was left out.

Every layout gives its *answers*: a DataFrame with the columns task, worker and label, indexed by
the rows of the file. A label that is NA only says that the task or the worker exists. Further
columns may be `why` (an answer is left out), `truth`, and `shown` (the task's picture or text).
"""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError, WaumWarning
from waum.ids import class_list
from waum.tool.read.containers import STRING
from waum.tool.read.pictures import PICTURE
from waum.tool.read.tables import as_cell, is_number, parsed
from waum.tool.read.words import advice, ask, listing, warn
from waum.votes import Votes

ROLES = ["task", "worker", "label"]
SEVERAL = "answers with several choices"
INTEGER = r"0|-?[1-9][0-9]{0,17}"  # as Python writes it, so that nothing is lost
WHOLE = r"-?(0|[1-9][0-9]{0,14})\.0+|-?[0-9](\.[0-9]+)?[eE]\+0[0-9]"
ERROR = "#[A-Z/0]+[!?A]|ignore"  # a spreadsheet's errors, and Prodigy's skipped task
NO_VOTE = {"NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL", "<NA>", "-", "*", "?", "."}


def answers(task: Any, worker: Any, label: Any, left_out: Any = (), **more: Any) -> pd.DataFrame:
    """`left_out` has a mask for each reason, and the first that holds counts."""
    rows = pd.DataFrame({"task": task, "worker": worker, "label": label, **more}).astype(STRING)
    for why in reversed(left_out):
        if np.any(left_out[why]):
            rows.loc[np.asarray(left_out[why], bool), "why"] = why
    return rows


def as_votes(rows: pd.DataFrame, options: Namespace) -> Votes:
    notes = options.notes
    if "why" in rows:
        notes.update({f"{why} left out": n for why, n in rows["why"].value_counts().items()})
        rows.loc[rows["why"].notna(), ["worker", "label"]] = None
    truth = rows["truth"] if "truth" in rows else rows["label"][:0]
    codes, cells = pd.factorize(pd.concat([rows["label"], truth]))
    choices = pd.Series([_choice(cell, options) for cell in cells.tolist()], dtype=STRING)
    counts = np.bincount(codes[: len(rows)] + 1, minlength=len(cells) + 1)[1:]
    notes[f"{SEVERAL} left out"] += int(counts[choices.isna()].sum())
    notes["blank labels left out"] += int(counts[choices.isin([""])].sum())
    if not counts[choices.fillna("") != ""].any():
        raise WaumError("it holds no votes" + "".join(f"; {k}: {n}" for k, n in (+notes).items()))
    names, classes = _classes(choices.mask(choices == ""), counts, options)
    label = pd.Categorical(names).take(codes, allow_fill=True)
    frame = pd.DataFrame({role: _ids(rows[role], role, options) for role in ROLES[:2]}, rows.index)
    frame["label"] = label[: len(rows)]
    truths = pd.DataFrame({"task": frame["task"].array[: len(truth)], "truth": label[len(rows) :]})
    truths = truths.dropna().drop_duplicates().astype(object)
    known = dict(truths.drop_duplicates("task", keep=False).to_numpy())
    notes["true labels that contradict each other left out"] = len(truths) - len(known)
    shown = zip(frame["task"], rows["shown"].fillna(""), strict=True) if "shown" in rows else ()
    files = {str(task): file for task, file in shown if PICTURE.fullmatch(file)}
    if "file" in rows:
        placed = frame.assign(file=rows["file"].array)
        nth = placed.groupby(list(placed), observed=True, dropna=False).cumcount()
        twice = frame.assign(nth=nth.array).duplicated() & frame["label"].notna()
        notes["votes that an earlier file holds too left out"] = int(twice.sum())
        frame = frame[~twice]
    del rows["task"], rows["worker"], rows["label"]  # their text is the bulk of the memory
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        votes = Votes.from_frame(frame, classes=classes, repeats=options.repeats)
    notes.update({what: n for what, n in votes.notes.items() if what != "blank labels left out"})
    notes["workers without a vote"] = int((votes.votes_per_worker == 0).sum())
    if +notes == votes.notes and not (files or known):
        return votes  # a copy would sort the votes again
    return replace(votes, notes=dict(+notes), files=files, known=known)


def _choice(cell: str, options: Namespace) -> str | None:
    """The class in a cell or in its list of choices: "" for no vote, and None for several."""
    if (value := parsed(cell)) is None or cell in map(str, options.classes or ()):
        return "" if {cell, whole(cell)} & {*options.missing} else whole(cell)
    if not isinstance(value, list) or len(value) > 1:
        return None
    return _choice(as_cell(value[0]), options) if value else ""


def whole(cell: str) -> str:
    """1.0 and 1E+00 are 1."""
    return str(int(float(cell))) if re.fullmatch(WHOLE, cell) and float(cell) % 1 == 0 else cell


def ask_about_marks(labels: Iterable[str], marks: set[str], options: Namespace) -> None:
    """These marks, those of no vote among numbers, errors, and choices joined in one cell."""
    used = set(labels) - {"", *options.missing}
    marks = marks | NO_VOTE if used - NO_VOTE and all(map(is_number, used - NO_VOTE)) else marks
    odd = {label for label in used if label in marks or re.fullmatch(ERROR, label)}
    odd |= {label for label in used if {*re.split(r"[#;|\n] ?|, ", label)} <= used - {label}}
    if odd and options.classes is None:
        no_vote = advice("no vote", missing=[*options.missing, *sorted(odd)])
        a_class = advice("a class", classes=sorted(used))
        raise ask(f"{listing(sorted(odd))} may not be a class", no_vote, a_class)


def names_of_numbers(classes: Iterable[Any]) -> dict[str, Any]:
    """The name that `classes` gives to each number: by a mapping, or by its place in the list."""
    if isinstance(classes, Mapping) and all(isinstance(name, str) for name in classes.values()):
        return {str(number): name for number, name in classes.items()}
    if isinstance(classes, set | frozenset) or any(is_number(str(name)) for name in classes):
        return {}
    return {str(number): name for number, name in enumerate(classes)}


def _classes(cells: pd.Series, counts: Any, options: Namespace) -> tuple[pd.Index, list[Any]]:
    """Each distinct cell's class, and the list of classes."""
    cells = _one_spelling(cells, counts, "label", options)
    used = sorted(set(cells.dropna()))
    are_numbers = all(re.fullmatch(INTEGER, cell) for cell in used)
    if options.classes is None:
        if len(used) > options.max_classes:
            doubt = f"its {len(used):,} different labels, such as {listing(used[:3])}, seem to be "
            doubt += "free text; name the right column with --label"
            raise ask(doubt, advice("so many classes", max_classes=len(used)))
        ask_about_marks(used, set(), options)
        listed, numbered = sorted(map(int, used)) if are_numbers else used, {}
    else:
        listed, numbered = class_list(options.classes), names_of_numbers(options.classes)
    if numbered and list(numbered.values()) != listed:
        listed = list(dict.fromkeys(numbered.values()))
    elif numbered and are_numbers and not {"0"} <= {*used} <= {*numbered}:
        doubt = f"the labels are {listing(used)}, and a list of classes names the numbers from 0"
        ways = [advice(f"numbers from {n}", classes=dict(enumerate(listed, n))) for n in (1, 0)]
        raise ask(doubt, *ways)
    elif not are_numbers:
        numbered = {}
    spelt = _plain if options.merge_spellings else pd.Series.copy
    name_of = dict(zip(spelt(pd.Series([whole(str(c)) for c in listed])), listed, strict=True))
    return pd.Index([(name_of | numbered).get(cell, cell) for cell in spelt(cells)], object), listed


def _ids(cells: pd.Series, role: str, options: Namespace) -> Any:
    """Integers if all of them are, or else text. A blank is missing."""
    if (
        cells.head(100).str.fullmatch(INTEGER).all()
        and cells.str.fullmatch(INTEGER, na=False).all()
    ):
        return cells.astype("int64[pyarrow]").to_numpy(np.int64)  # far quicker than hashing text
    codes, distinct = pd.factorize(cells)
    ids = pd.Series(distinct).mask(distinct == "")
    if ids.str.fullmatch(WHOLE).all():  # one blank makes pandas write 7 as 7.0
        ids = ids.map(whole, na_action="ignore").astype(STRING)
    if ids.str.fullmatch(INTEGER).all():
        ids = ids.astype("int64[pyarrow]")
    else:
        ids = _one_spelling(ids, np.bincount(codes + 1)[1:], role, options)
    places, names = pd.factorize(ids)
    return pd.Categorical.from_codes(np.r_[places, -1][codes], names.to_numpy(), validate=False)


def _plain(cells: pd.Series) -> pd.Series:
    return cells.str.normalize("NFKC").str.lower().str.replace(r"([^.])\.0*$", r"\1", regex=True)


def _one_spelling(cells: pd.Series, counts: Any, role: str, options: Namespace) -> pd.Series:
    """`Cat`, `cat` and `cat.` under the commonest of them, if that is asked for."""
    table = pd.DataFrame({"as": cells.str.normalize("NFC"), "plain": _plain(cells), "n": counts})
    if table["as"].nunique() == table["plain"].nunique():
        return table["as"]
    ranked = table.dropna().sort_values(["n", "as"], ascending=False).drop_duplicates("as")
    if options.merge_spellings:
        return table["plain"].map(ranked.groupby("plain")["as"].first())
    alike = ranked[ranked.duplicated("plain", keep=False)].sort_values(["plain", "as"])["as"]
    doubt = f"the {role}s {listing(alike, 6)} differ only in letter case, width or ending"
    merged = advice(f"one {role}", merge_spellings=True)
    if role != "label":
        warn(f"{doubt}, and are kept apart. {merged}")
    elif options.classes is None:
        raise ask(doubt, merged, advice("several", classes=sorted(ranked["as"])))
    return table["as"]
