"""What people call their columns, and how a message asks which reading is meant."""

import csv
import io
import re
import shlex
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from waum.errors import WaumError, WaumWarning


def _with_ids(nouns: str) -> list[str]:
    return [noun + end for noun in nouns.split() for end in ("id", "", "name", "idx", "index")]


# In order of preference, and as `key` spells them.
TASK = _with_ids("task item example sample instance subject object image img file document doc")
TASK += ["imageurl", "imgurl", "imagepath", "filepath", "unitid", "hitid", "uid"]
IDS = [*TASK, "id", *_with_ids("question song audio video clip photo picture sentence tweet")]
IDS += ["postid", "commentid", "textid", "pairid", "patient", "case", "specimen", "record"]
IDS += ["key", "url", "path", "text", "index", "idx", "name", "taskhash"]
WORKER = _with_ids("worker annotator rater labeler labeller coder judge reviewer contributor")
WORKER += _with_ids("turker voter assessor observer participant user")
WORKER += ["completedby", "annotationsuser"]
LABEL = ["accept", "label", "answer", "response", "vote", "annotation", "rating", "choice"]
LABEL += ["judgment", "judgement", "annotationslabel"]
ANY_LABEL = [*LABEL, "class", "category", "labels", "labelid", "labelname", "classid", "classname"]
ANY_LABEL += ["sentiment", "decision", "output", "value", "tag", "grade"]
TEXT = ["text", "sentence", "tweet", "review", "content", "body", "message", "document", "data"]
TRUTH = "(gold(en)?|true|correct|expected)(label|class|answer|category|standard)?|(ground)?truth|gt"
USUAL = {"task": IDS, "worker": WORKER, "label": ANY_LABEL}

# What Google Forms, Microsoft Forms, Qualtrics, SurveyMonkey and LimeSurvey say of a respondent.
RESPONDENT = ["emailaddress", "email", "username", "respondentid", "respondent", "responseid"]
PERSON = [*WORKER, *RESPONDENT, "yourname", "fullname", "name", "id", "key"]
FORM = [*RESPONDENT, "timestamp", "horodateur", "starttime", "startdate", "submitdate"]
NOT_A_TASK = "|".join(PERSON + FORM) + (
    "|(total)?(score|points)|(start|end|completion|lastmodified|recorded)(time|date)|status|seed"
    "|ipaddress|progress|durationinseconds|finished|recipient.*|external.*reference|location.*"
    "|distributionchannel|(user|start)language|collectorid|customdata1|responseset|date(stamp)?"
    "|(first|last)name|lastpage|(your)?(age|gender|sex)"
)
NOT_A_WORKER = "|".join([*IDS, *TEXT, *FORM, TRUTH]) + (
    "|(majority|consensus|mv|final)(vote|label)?|agree(ment)?|fold|split|batch|group|source|lang"
    "|mean|median|average|.*(conf|confidence|certainty|explanation|rationale|reason|reasoning)[0-9]*"
)


def key(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def spaced(name: str) -> str:
    """`Topic workerID_2` is `topic worker id`."""
    parts = re.split(r"[\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).casefold())
    return " ".join(filter(None, (part.rstrip("0123456789") for part in parts)))


def called(names: Iterable[str], usual: Sequence[str]) -> list[str]:
    """Those of `names` that are among the usual ones, the likeliest first."""
    return sorted((n for n in names if key(n) in usual), key=lambda n: usual.index(key(n)))


def is_truth(name: str) -> bool:
    return bool(re.fullmatch(TRUTH, key(name)))


def is_remark(name: str) -> bool:
    """A box for comments, or what a quiz adds to each question."""
    usual = re.fullmatch(r".*(comment|feedback|remark)s?|notes?|submit(button)?", key(name))
    return bool(usual or re.fullmatch(r"(?i).* \[score\]|(points|feedback) - .*", name))


def is_index(name: str) -> bool:
    """Whether this is how pandas or R head a column of row names."""
    return key(name) in ("", "unnamed0", "indexlevel0", "rownames")


def find(wanted: str, names: Iterable[str]) -> str | None:
    """The name that the user means: as typed, up to case and punctuation, or a nested field."""
    names = list(names)
    alike = [name for name in names if key(name) == key(wanted)]
    alike = alike or [name for name in names if name.endswith(f".{wanted}")]
    return wanted if wanted in names else alike[0] if len(alike) == 1 else None


def pick(option: str, names: Iterable[str], wanted: str | None = None) -> str:
    """The `wanted` one among several questions, columns or sheets, or else the only one."""
    names = list(names)
    if wanted is not None and (found := find(wanted, names)) is not None:
        return found
    if wanted is not None:
        raise WaumError(f"it has no {option} {quoted(wanted)}; it has {listing(names, 40)}")
    if not names:
        raise WaumError(f"it holds no {option} that was answered with a class")
    if len(names) > 1:
        choices = " or ".join(flags(**{option: name}) for name in names[:4])
        doubt = f"columns could be the {option}" if option in USUAL else f"{option}s"
        raise WaumError(f"several {doubt}: {listing(names, 40)}; pick one with {choices}")
    return names[0]


def comma_list(text: str) -> list[str]:
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row]


def one_or_several(wanted: str | None, names: Iterable[str]) -> list[str]:
    """A flag's value is a list, unless it is itself one of the names."""
    return [wanted] if wanted and find(wanted, names) else comma_list(wanted or "")


def as_typed(value: Any) -> Any:
    """An option's value as it is typed after its flag, where a list has commas."""
    value = [f"{n}={name}" for n, name in value.items()] if isinstance(value, dict) else value
    if not isinstance(value, list | tuple):
        return value if value is None else str(value)
    csv.writer(text := io.StringIO(), lineterminator="").writerow(value)
    return text.getvalue()


def flags(**options: Any) -> str:
    """Options as the command and as Python spell them."""
    typed = []
    for name, value in options.items():
        flag = "--" + "no-" * (value is False) + name.replace("_", "-")
        text = shlex.quote(" ".join(as_typed(value).split()))
        typed.append(flag if isinstance(value, bool) else flag + " ="[text[0] == "-"] + text)
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"{' '.join(typed)} (in Python, {keywords})"


def advice(reading: str, **options: Any) -> str:
    return f"For {reading}, add {flags(**options)}"


def ask(doubt: str, *readings: str) -> WaumError:
    return WaumError(". ".join([doubt, *dict.fromkeys(readings)]))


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
