"""What people call their columns, and how a message asks them to pick one."""

import re
import shlex
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from waum.errors import WaumError, WaumWarning


def _with_ids(words: str) -> list[str]:
    return [word + end for word in words.split() for end in ("id", "", "name", "idx", "index")]


# In order of preference, and as `key` spells them.
TASK = _with_ids("task item example sample instance subject object image img file document doc")
TASK += ["imageurl", "imgurl", "imagepath", "filepath", "unitid", "hitid", "uid"]
VAGUE_TASK = _with_ids("question song audio video clip photo picture sentence tweet")
VAGUE_TASK += ["url", "path", "textid", "text", "id", "index", "idx", "name"]
IDS = [*TASK, "id", *VAGUE_TASK]
WORKER = _with_ids("worker annotator rater labeler labeller coder judge reviewer contributor")
WORKER += _with_ids("turker voter assessor observer participant user") + ["completedby"]
LABEL = ["label", "answer", "response", "vote", "annotation", "rating", "choice", "judgment"]
LABEL += ["judgement"]
VAGUE_LABEL = ["class", "category", "labels", "labelid", "labelname", "classid", "classname"]
VAGUE_LABEL += ["sentiment", "output", "value", "tag", "grade", "decision"]
ANY_LABEL = [*LABEL, *VAGUE_LABEL]
TRUTH = re.compile(r"(gold|golden|true|correct|expected)(label|class|answer|category|standard)?")
NO_HEADER = "--no-header (in Python, header=False)"
IN_ROWS = "--workers-in-rows (in Python, workers_in_rows=True)"


def key(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_truth(name: str) -> bool:
    return bool(TRUTH.fullmatch(key(name))) or key(name) in ("truth", "groundtruth", "gt")


def is_remark(name: str) -> bool:
    return bool(re.fullmatch(r".*(comment|feedback|remark)s?|notes?|submit(button)?", key(name)))


def is_index(name: str) -> bool:
    """Whether this is how pandas or R head a column of row names."""
    return key(name) in ("", "unnamed0", "indexlevel0", "rownames")


def called(names: Iterable[str], usual: Sequence[str]) -> list[str]:
    """Those of `names` that are among the usual ones, the likeliest first."""
    return sorted((n for n in names if key(n) in usual), key=lambda n: usual.index(key(n)))


def containing(words: str, names: Iterable[str]) -> list[str]:
    names = list(names)
    if not (found := [name for name in names if key(words) in key(name)]):
        raise WaumError(f"no column has {quoted(words)} in its name: {listing(names)}")
    return found


def flag(option: str, *values: str) -> str:
    """An option as the command and as Python spell it, with each value that it may take."""
    typed = f"--{option.replace('_', '-')}"
    words = [shlex.quote(" ".join(value.split())) for value in values[:6]]
    choices = " or ".join(typed + ("=" if word[0] == "-" else " ") + word for word in words)
    return f"{choices or typed} (in Python, {option}=)"


def warn(message: str) -> None:
    warnings.warn(message, WaumWarning, stacklevel=3)


def quoted(value: Any) -> str:
    text = str(value)
    return repr(text if len(text) <= 70 else f"{text[:40]}…{text[-25:]}")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")


def listing(values: Iterable[Any], most: int = 12) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more if values else "none"


def find(wanted: str, names: Iterable[str]) -> str | None:
    """The name that the user means: as typed, or else up to letter case and punctuation."""
    names = list(names)
    alike = [name for name in names if key(name) == key(wanted)]
    return wanted if wanted in names else alike[0] if len(alike) == 1 else None


def pick(what: str, option: str, names: Iterable[str], wanted: str | None) -> str:
    """The `wanted` one among several questions, workflows or sheets, or else the only one."""
    names = list(names)
    if wanted is not None:
        if (found := find(wanted, names)) is None:
            raise WaumError(f"it has no {what} {quoted(wanted)}; it has {listing(names)}")
        return found
    if not names:
        raise WaumError(f"it holds no {what} that was answered with a class")
    if len(names) > 1:
        raise WaumError(
            f"it holds several {what}s: {listing(names)}; pick one with {flag(option, *names)}"
        )
    return names[0]


def several_columns(role: str, columns: Sequence[str]) -> WaumError:
    return WaumError(
        f"several columns could be the {role}: {listing(columns)}; "
        f"pick one with {flag(role, *columns)}"
    )


def without_remarks(questions: Iterable[str]) -> list[str]:
    """A box for comments is not a question, unless it is all there is."""
    questions = list(questions)
    return [name for name in questions if not is_remark(name)] or questions
