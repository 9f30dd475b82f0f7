"""From the cells of the label column to classes: lists of choices, numbers and their names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.ids import class_list
from waum.tool.read.cells import INTEGER, WHOLE, as_cell, from_cell, is_number
from waum.tool.read.names import flag, listing, warn
from waum.tool.read.raw_votes import SEVERAL, RawVotes, Request


def one_class_each(raw: RawVotes, request: Request) -> dict[str, str]:
    """Each distinct label's class, or "". A list is a vote if it holds exactly one class."""
    spelling: dict[str, str] = {}
    left_out: dict[str, list[str]] = {}
    for cell in raw.answers["label"].unique().tolist():
        choices = None
        if cell.startswith(("[", "{")) and cell not in request.classes:
            choices = from_cell(cell if '"' in cell else cell.replace("'", '"'))  # or Python's list
        if choices is None:
            spelling[cell] = cell
        elif isinstance(choices, dict) or any(isinstance(c, dict | list) for c in choices):
            left_out.setdefault("answers that are not a class", []).append(cell)
        elif len(choices) > 1:
            left_out.setdefault(SEVERAL, []).append(cell)
        else:
            spelling[cell] = as_cell(choices[0]) if choices else ""
    raw.leave_out({why: raw.answers["label"].isin(cells) for why, cells in left_out.items()})

    no_vote = {"", *request.missing, *(f"{word}.0" for word in request.missing)}
    used = set(spelling.values()) - no_vote
    # 1.0 is the label 1, where that is used too or all the labels are whole numbers.
    short = {label: match[1] for label in used if (match := WHOLE.fullmatch(label))}
    if not all(re.fullmatch(INTEGER, label) for label in used - set(short)):
        short = {label: whole for label, whole in short.items() if whole in used}
    return {cell: short.get(name, name) if name in used else "" for cell, name in spelling.items()}


def names_of_numbers(classes: Iterable[Any]) -> dict[str, Any]:
    """The name that `classes` gives to each number: by a mapping, or by its place in the list."""
    if isinstance(classes, Mapping) and all(isinstance(name, str) for name in classes.values()):
        return {str(number): name for number, name in classes.items()}
    if isinstance(classes, set | frozenset) or any(is_number(str(name)) for name in classes):
        return {}
    return {str(number): name for number, name in enumerate(classes)}


def as_listed(
    label: pd.Categorical, classes: Iterable[Any], merge: bool
) -> tuple[pd.Categorical, list[Any]]:
    """The labels in the words of the user's classes, and the list of those."""
    listed, named = class_list(classes), names_of_numbers(classes)
    found = [str(name) for name in label.categories]
    if named and list(named.values()) != listed:
        listed = list(dict.fromkeys(named.values()))
    elif label.categories.dtype.kind != "i":
        named = {}
    elif named and ("0" not in found or not set(found) <= set(named)):
        numbers = sorted(label.categories)
        if len(numbers) != len(listed):
            numbers = list(range(1, len(listed) + 1))
        pairs = ",".join(f"{n}={name}" for n, name in zip(numbers, listed, strict=True))
        doubt = (
            f"the labels are {listing(sorted(label.categories))}, and a list of classes names the "
            f"numbers from 0 to {len(listed) - 1}; to number them otherwise, give pairs, as in "
            f"{flag('classes', pairs)}"
        )
        if not set(found) <= set(named):
            raise WaumError(doubt)
        warn(doubt)
    # A file cannot tell 1 from "1", so a label takes the type that the list has.
    known = {m[1]: name for name in listed if (m := WHOLE.fullmatch(str(name)))}
    known |= {str(name): name for name in listed} | named
    alike = {text.casefold().removesuffix("."): name for text, name in known.items() if merge}
    names = [known.get(text, alike.get(text.casefold().removesuffix("."), text)) for text in found]
    places, distinct = pd.factorize(pd.Index(names, dtype=object))
    return pd.Categorical.from_codes(np.r_[places, -1][label.codes], distinct), listed


def check_classes(label: pd.Categorical, max_classes: int) -> None:
    """Refuse or warn of labels that do not seem to be classes."""
    names = [str(name) for name in label.categories]
    advice = f"this is free text, name the right column with {flag('label')}"
    if len(names) > max_classes:
        raise WaumError(
            f"it has {len(names):,} different labels, such as {listing(names[:3])}, and the limit "
            f"is {max_classes:,}. If {advice}; if they are classes, raise {flag('max_classes')}"
        )
    if (once := int((label.value_counts() == 1).sum())) > max(20, len(names) / 2):
        warn(f"{once:,} of the {len(names):,} labels are used only once; if {advice}")
    others, parts = set(names), {name: re.split(r"[#;|\n] ?|, ", name) for name in names}
    if joined := [
        name for name in names if len(parts[name]) > 1 and others.issuperset(parts[name])
    ]:
        warn(
            f"labels such as {listing(joined, 3)} seem to be several choices, but each is read as "
            f"a class unless {flag('missing')} lists it"
        )
