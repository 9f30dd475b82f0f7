"""From any reader's RawVotes to Votes: which spellings are one id, and what was left out."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError, WaumWarning
from waum.tool.read.cells import INTEGER, TEXT, plain_integers
from waum.tool.read.classes import as_listed, check_classes, one_class_each
from waum.tool.read.matching import PICTURE
from waum.tool.read.names import flag, listing, warn
from waum.tool.read.raw_votes import ROLES, RawVotes, Request
from waum.votes import Repeats, Votes


def assemble(
    raw: RawVotes,
    request: Request,
    classes: Iterable[Any] | None,
    repeats: Repeats,
    merge: bool,
    max_classes: int,
) -> Votes:
    spelling = one_class_each(raw, request)
    if not any(spelling.values()):
        left_out = "".join(f"; {what}: {n:,}" for what, n in (+raw.notes).items())
        raise WaumError(f"it holds no votes{': every label is blank' * bool(spelling)}{left_out}")

    # A task or a worker that no answer names gets a row without a label.
    extra = [(task, "", "") for task in raw.tasks] + [("", worker, "") for worker in raw.workers]
    rows = raw.answers
    if extra:
        rows = pd.concat([rows, pd.DataFrame(extra, [0] * len(extra), ROLES, TEXT)])
    ids = {role: _encode(rows[role], role, merge, spelling) for role in ROLES}
    if (classes := raw.classes if classes is None else classes) is None:
        check_classes(ids["label"], max_classes)
    else:
        ids["label"], classes = as_listed(ids["label"], classes, merge)
    frame = pd.DataFrame(ids, rows.index)
    del rows, raw.answers  # their text is the bulk of the memory
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WaumWarning)
        votes = Votes.from_frame(frame, classes=classes, repeats=repeats)
    raw.notes.update(votes.notes)
    raw.notes["blank labels left out"] -= len(extra)
    raw.notes["workers without a vote"] = int((votes.votes_per_worker == 0).sum())
    files = {task: file for task, file in raw.shown.items() if PICTURE.fullmatch(file)}
    if (notes := dict(+raw.notes)) == votes.notes and not files:
        return votes
    return replace(votes, notes=notes, files=files)


def _encode(cells: pd.Series, role: str, merge: bool, labels: dict[str, str]) -> Any:
    """The column's ids: integers if all of them are, or else text. A blank is missing."""
    if role != "label" and (integers := plain_integers(cells)) is not None:
        return integers  # far quicker than hashing their text
    codes, distinct = pd.factorize(cells)
    values = pd.Series(distinct)
    if role == "label":
        values = values.map(labels).astype(TEXT).fillna("")
    elif values.str.fullmatch(rf"(?:{INTEGER}\.0)?").all():  # a blank makes pandas write 7 as 7.0
        values = values.str.removesuffix(".0")
    values = values.mask(values == "")
    if values.str.fullmatch(INTEGER).all():
        places, ids = pd.factorize(values.astype("int64[pyarrow]"))
        ids = ids.astype(np.int64)
    else:
        places, ids = pd.factorize(_look_alikes(values, codes, role, merge))
        ids = ids.astype(object)
    return pd.Categorical.from_codes(places[codes], ids, validate=False)


def _look_alikes(values: pd.Series, codes: np.ndarray, role: str, merge: bool) -> pd.Series:
    """Merge `Cat`, `cat` and `cat.` under the commonest of them, or warn that they stay apart."""
    plain = values
    if values.str.contains(r"[^\x00-\x7f]").any():
        values, plain = values.str.normalize("NFC"), values.str.normalize("NFKC")
    plain = plain.str.lower().str.replace(r"([^.])\.0*$", r"\1", regex=True)
    if not (n_alike := values.nunique() - plain.nunique()):
        return values
    table = pd.DataFrame({"plain": plain, "written": values, "n": np.bincount(codes)}).dropna()
    if merge:
        ranked = table.sort_values(["n", "written"], ascending=False).drop_duplicates("plain")
        return plain.map(ranked.set_index("plain")["written"])
    table = table.drop_duplicates("written")
    example = table["plain"][table["plain"].duplicated()].min()
    more = f" (and so do {n_alike - 1:,} more)" if n_alike > 1 else ""
    warn(
        f"the {role}s {listing(sorted(table['written'][table['plain'] == example]))} differ only "
        f"in letter case, width or ending{more}; they are kept apart, and "
        f"{flag('merge_spellings')} makes them one"
    )
    return values
