"""From a column's text to its distinct values: which spellings are one id, and of what type."""

import re
import unicodedata
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumWarning
from waum.formats.names import flag, listing
from waum.formats.table import Text, mask

INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"  # written as Python writes it, so nothing is lost
FROM_FLOATS = r"^((0|-?[1-9][0-9]{0,14})\.0)?$"  # what one blank cell does to integers in pandas
WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})\.0+")


def encode(column: Text, what: str, merge: bool, blank: Collection[str] = ()) -> pd.Categorical:
    """The column's ids: integers if all of them are, or else text. A blank is missing."""
    parts = pc.dictionary_encode(column).chunks or [pc.dictionary_encode(pa.array([], pa.string()))]
    codes = np.concatenate([part.indices.to_numpy() for part in parts])
    values = parts[-1].dictionary  # the parts share it
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = _normal(values, "NFC")
    if what == "labels":
        gone = {*blank, *(f"{word}.0" for word in blank)}
        labels = ["" if label in gone else label for label in values.to_pylist()]
        values = pa.array(_whole_numbers(labels), values.type)
    elif pc.all(pc.match_substring_regex(values, FROM_FLOATS)).as_py():
        values = pc.utf8_slice_codeunits(values, 0, -2)
    integers = pc.all(pc.or_(pc.match_substring_regex(values, INTEGER), pc.equal(values, "")))
    if not integers.as_py():
        values = _look_alikes(values, np.bincount(codes, minlength=len(values)), what, merge)
    distinct = pc.dictionary_encode(pc.if_else(pc.equal(values, ""), None, values))
    ids = distinct.dictionary.cast(pa.int64()) if integers.as_py() else distinct.dictionary
    categories = pd.Index(ids.to_numpy(zero_copy_only=False), None if integers.as_py() else object)
    return pd.Categorical.from_codes(distinct.indices.fill_null(-1).to_numpy()[codes], categories)


def _normal(values: pa.Array, form: Any) -> pa.Array:
    return pa.array([unicodedata.normalize(form, v) for v in values.to_pylist()], values.type)


def _whole_numbers(labels: list[str]) -> list[str]:
    """`1.0` is the label `1`, where that is used too or all the labels are whole numbers."""
    short = [match[1] if (match := WHOLE.fullmatch(label)) else label for label in labels]
    if all(not label or re.match(INTEGER, label) for label in short):
        return short
    used = set(labels)
    return [new if new in used else old for old, new in zip(labels, short, strict=True)]


def _look_alikes(values: pa.Array, counts: Any, what: str, merge: bool) -> pa.Array:
    """Merge `Cat`, `cat` and `cat.` under the commonest of them, or warn that they stay apart."""
    plain = values if pc.all(pc.string_is_ascii(values)).as_py() else _normal(values, "NFKC")
    plain = pc.replace_substring_regex(pc.utf8_lower(plain), r"([^.])\.0*$", r"\1")
    if (n_plain := len(pc.unique(plain))) == (n_written := len(pc.unique(values))):
        return values
    table = pd.DataFrame({"plain": plain.to_pylist(), "written": values.to_pylist(), "n": counts})
    if merge:
        ranked = table.sort_values(["n", "written"], ascending=False).drop_duplicates("plain")
        commonest = dict(zip(ranked["plain"], ranked["written"], strict=True))
        return pa.array([commonest[value] for value in table["plain"]], values.type)
    table = table.drop_duplicates("written")
    example = table["plain"][table["plain"].duplicated()].min()
    alike = sorted(pc.unique(values.filter(mask(pc.equal(plain, example)))).to_pylist())
    more = f" (and so do {n_written - n_plain - 1:,} more)" if n_written - n_plain > 1 else ""
    warnings.warn(
        f"the {what} {listing(alike)} differ only in letter case, width or ending{more}; they are "
        f"kept apart, and {flag('merge_spellings')} makes them one",
        WaumWarning,
        stacklevel=2,
    )
    return values
