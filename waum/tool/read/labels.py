"""From the text of the labels to classes: which cells are no vote, and which are one class."""

import re
import shlex
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.ids import class_list
from waum.tool.read.cells import MERGED, STRING, Cells, Table, as_cell, is_number, parsed, whole
from waum.tool.read.messages import Notes, listing, summary, warn
from waum.tool.read.options import Options, as_typed

SEVERAL = "answers with several choices"
LISTS_OF_VOTES = (
    "If a list holds the labels of several workers, name the list of those workers with --worker. "
    "If there is none, --worker position gives the n-th label to worker n"
)
INTEGER = r"0|-?[1-9][0-9]{0,17}"  # as Python writes it, so that nothing is lost
SPREADSHEET_ERROR = rf"#[A-Z/0]+[!?]|#N/A|{MERGED}"
NO_VOTE = {"NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL", "<NA>", "-", "*", "?", "."}


def classes_of(
    rows: Table, given: Any, options: Options, notes: Notes
) -> tuple[pd.Categorical, pd.Categorical, list[Any]]:
    """The class of each row's label and of its truth, or NA; and the list of the classes.

    `given` is as the keyword `classes`. For speed, we work on the distinct cells. A row's code is
    the position of its cell among them, or -1 for NA.
    """
    codes, distinct = pd.factorize(pd.concat([rows["label"], rows.get("truth")]))
    n_votes = np.bincount(codes[: len(rows)] + 1, minlength=len(distinct) + 1)[1:]
    choices = pd.Series([_choice(cell, options) for cell in distinct], dtype=STRING, name="label")
    notes[f"{SEVERAL} left out"] += int(n_votes[choices.isna()].sum())
    notes["blank labels left out"] += int(n_votes[choices.isin([""])].sum())
    choices = choices.mask(choices == "")
    if not n_votes[choices.notna()].any():
        advice = f". {LISTS_OF_VOTES}" if notes[f"{SEVERAL} left out"] else ""
        raise WaumError(f"it holds no votes; {summary(notes)}{advice}")

    with_usual_spaces = choices.str.replace("\xa0", " ")  # nobody can see that difference
    choices = choices.mask(with_usual_spaces.isin(choices), with_usual_spaces)
    choices = one_spelling(choices, n_votes, options)
    class_of = _class_of_each_text(sorted(set(choices.dropna())), given, options)
    classes = list(dict.fromkeys(class_of.values()))
    if options.merge_spellings:  # the given classes may be spelt in another way than the labels
        class_of = dict(zip(_plain(pd.Series(class_of.keys())), class_of.values(), strict=True))
        choices = _plain(choices)
    names = pd.Index([class_of.get(choice, choice) for choice in choices], object)
    found = pd.Categorical(names).take(codes, allow_fill=True)
    return found[: len(rows)], found[len(rows) :], classes


def _choice(cell: str, options: Options) -> str | None:
    """The class in a cell or in its list of choices: "" for no vote, and None for several."""
    choices = parsed(cell)
    if choices is None or cell in map(str, options.classes or ()):
        return "" if options.missing & {cell, whole(cell)} else whole(cell)
    if not isinstance(choices, list) or len(choices) > 1:
        return None
    return _choice(as_cell(choices[0]), options) if choices else ""


def _class_of_each_text(used: list[str], given: Any, options: Options) -> dict[str, Any]:
    """The class that each text stands for, in the order of the classes. `used` are the labels."""
    are_integers = all(re.fullmatch(INTEGER, label) for label in used)
    if given is None:
        if len(used) > options.max_classes:
            raise WaumError(
                f"its {len(used):,} different labels, such as {listing(used[:3])}, seem to be "
                "free text; name the right column with --label, or raise --max-classes"
            )
        ask_about_marks(used, {"ignore"}, options)  # that is Prodigy's answer for a skipped task
        given = sorted(map(int, used)) if are_integers else used
    by_number = names_of_numbers(given)
    by_name = {whole(str(name)): name for name in by_number.values() or class_list(given)}
    if isinstance(given, Mapping):
        return by_name | by_number
    if not (by_number and are_integers):
        return by_name
    if not {"0"} <= set(used) <= set(by_number):
        raise WaumError(
            f"the labels are {listing(used)}, and a list of classes names the numbers from 0; "
            "give each class its number, as in --classes 1=no,2=yes (in Python, with a dict)"
        )
    return by_number


def names_of_numbers(classes: Iterable[Any]) -> dict[str, Any]:
    """The name that `classes` gives to each number: by a mapping, or by its place in a list."""
    if isinstance(classes, Mapping):
        return {str(number): name for number, name in classes.items()}
    if isinstance(classes, Set) or any(is_number(str(name)) for name in classes):
        return {}
    return {str(number): name for number, name in enumerate(classes)}


def ask_about_marks(labels: Iterable[str], marks: set[str], options: Options) -> None:
    """Ask whether some labels are classes at all, unless the user has listed the classes.

    Those in doubt are the `marks`, NA and its like among numbers, a spreadsheet's #REF!, and
    `cat;dog` beside `cat` and `dog`.
    """
    used = set(labels) - {"", *options.missing}
    real = used - NO_VOTE
    if real and all(map(is_number, real)):
        marks = marks | NO_VOTE
    doubtful = []
    for label in sorted(used):
        parts = set(re.split(r"[#;|\n] ?|, ", label))
        is_joined = label not in parts and parts <= used
        if label in marks or is_joined or re.fullmatch(SPREADSHEET_ERROR, label):
            doubtful.append(label)
    if doubtful and options.classes is None:
        missing = shlex.quote(as_typed([*options.missing, *doubtful[:20]]))
        flag = f"--missing={missing}" if missing[0] == "-" else f"--missing {missing}"
        raise WaumError(
            f"{listing(doubtful)} may not be a class. If it is one, list all the classes with "
            f"--classes. If it means no vote, add {flag} (in Python, missing=)"
        )


def one_spelling(names: Cells, n_votes: Any, options: Options) -> Cells:
    """Distinct ids or labels, with `Cat`, `cat` and `cat.` as the commonest of them on request.

    Without that request, we ask about such labels, and warn of such ids. `n_votes` says how
    common each name is.
    """
    names = _normalized(names, "NFC")
    plain = _plain(names)
    if names.nunique() == plain.nunique():
        return names
    if options.merge_spellings:
        ranked = names.iloc[np.lexsort((names.fillna(""), n_votes))]  # the commonest comes last
        return ranked.groupby(plain).transform("last").sort_index()
    alike = sorted(set(names[names.groupby(plain).transform("nunique") > 1]))
    message = (
        f"the {names.name}s {listing(alike, 6)} differ only in how they are typed; "
        "--merge-spellings (in Python, merge_spellings=True) makes them one"
    )
    if names.name != "label":
        warn(f"{message}, and without it they are kept apart")
    elif options.classes is None:
        raise WaumError(f"{message}, and listing them in --classes keeps them apart")
    return names


def _plain(names: Cells) -> Cells:
    """Without letter case, the width of letters and spaces, and a final point or .0"""
    lower = _normalized(names, "NFKC").str.lower()
    return lower.str.replace(r"([^.])\.0*$", r"\1", regex=True)


def _normalized(names: Cells, form: str) -> Cells:
    """In one of Unicode's normal forms. That is slow, and ASCII is in all of them already."""
    return names if names.str.fullmatch("[ -~]*").all() else names.str.normalize(form)
