"""What people usually call their columns, and how to find the one that a flag names."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from waum.errors import WaumError
from waum.tool.read.cells import Cells, Table
from waum.tool.read.messages import listing, quoted
from waum.tool.read.options import comma_list


def _spelt(names: str) -> list[str]:
    """The names in a text, in which `task+` stands for taskid, task, taskname and so on."""
    return re.sub(r"(\w+)\+", r"\1id \1 \1name \1idx \1index", names).split()


# Each list is in order of preference, and spelt as `key` spells a name.
TASK = _spelt(
    "task+ item+ example+ sample+ instance+ subject+ object+ image+ img+ file+ document+ doc+ "
    "imageurl imgurl imagepath filepath unitid hitid uid"
)
# With the names that mean a task only where no better one is there.
ANY_TASK = TASK + _spelt(
    "id question+ song+ audio+ video+ clip+ photo+ picture+ sentence+ tweet+ postid commentid "
    "textid pairid patient case specimen record key url path text index idx name taskhash stimulus+"
)
WORKER = _spelt(
    "worker+ annotator+ rater+ labeler+ labeller+ coder+ judge+ reviewer+ contributor+ turker+ "
    "voter+ assessor+ observer+ participant+ user+ completedby annotationsuser"
)
LABEL = _spelt(
    "accept label answer response vote annotation rating choice judgment judgement annotationslabel"
)
# With the names that may as well describe the task, or be one question among several.
ANY_LABEL = LABEL + _spelt(
    "class category labels labelid labelname classid classname sentiment decision output value tag "
    "grade"
)
TEXT = _spelt("text sentence tweet review content body message document data")
USUAL = {"worker": WORKER, "label": ANY_LABEL, "task": ANY_TASK}
QUESTION = _spelt("question questionid questionname aspect criterion")

# What Google Forms, Microsoft Forms, Qualtrics, SurveyMonkey and LimeSurvey say of a respondent.
RESPONDENT = _spelt("emailaddress email username respondentid respondent responseid")
FORM = RESPONDENT + _spelt("timestamp horodateur starttime startdate submitdate")
PERSON = WORKER + RESPONDENT + _spelt("yourname fullname name id key")

# The rest are patterns for a name's `key`, which `is_like` and `unlike` take.
ABOUT_RESPONDENT = (
    ".*score|(total)?points.*|feedback.*|(start|end|completion|lastmodified|recorded)(time|date)"
    "|status|seed|ipaddress|progress|durationinseconds|finished|recipient.*|external.*reference"
    "|location.*|distributionchannel|(user|start)language|collectorid|customdata1|responseset"
    "|date(stamp)?|(first|last)name|lastpage|(your)?(age|gender|sex)"
)
INDEX = "|unnamed0|indexlevel0|rownames"  # a column of row names; it may have no heading
REMARK = ".*(comment|feedback|remark)s?|notes?|submit(button)?"
TRUTH = (
    "(gold(en)?|true|correct|expected)(label|class|answer|response|category|standard)?"
    "|(ground)?truth|gt"
)
# Says how or when a vote was given.
DETAIL = (
    "fold|split|batch|group|source|lang|round|block|trial|session|attempt|status|iscorrect"
    "|seconds|rt|duration|(lead|work|response|reaction)?time(spent|taken)?"
    "|.*(conf|confidence|certainty|explanation|rationale|reason|reasoning)[0-9]*"
)
# Is worked out from the votes, or by a model.
VERDICT = (
    ".*(majority|consensus|adjudicat|aggregated|resolved|reconciled).*"
    "|.*(predicted|prediction|suggestion|prelabel).*"
    "|(label)?(gold|mv|final)(vote|label)?|count(label|vote).*"
    "|result|agree(ment)?|mean|median|mode|average"
)


@lru_cache(maxsize=10_000)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation: `Worker ID` is `workerid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words_of(name: str) -> list[str]:
    """`Topic workerID_2` has the words topic, worker and id."""
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def called(names: Iterable[str], usual: list[str]) -> list[str]:
    """Those of `names` that are among the usual ones, the likeliest first."""
    found = [name for name in names if key(name) in usual]
    return sorted(found, key=lambda name: usual.index(key(name)))


def is_like(name: str, *patterns: str) -> bool:
    """Whether the whole of the name's `key` matches one of the patterns."""
    return bool(re.fullmatch("|".join(patterns), key(name)))


def unlike(names: Iterable[str], *patterns: str) -> list[str]:
    """Those of `names` that match none of the patterns."""
    return [name for name in names if not is_like(name, *patterns)]


def is_header(names: Collection[str]) -> bool:
    """Whether these name at least two of the task, the worker and the label."""
    return sum(bool(called(names, usual)) for usual in USUAL.values()) >= 2


def find(wanted: str, names: Collection[str]) -> str | None:
    """The one name that the user means, or None. `worker id` finds `WorkerID`, and `label` finds
    the nested field `answers.label`."""
    if wanted in names:
        return wanted
    alike = [name for name in names if key(name) == key(wanted)]
    if not alike:
        alike = [name for name in names if name.endswith(f".{wanted}")]
    return alike[0] if len(alike) == 1 else None


def column(table: Table, wanted: str) -> Cells:
    """The column that the user means, or an error that lists the columns."""
    name = pick("column", table, wanted)
    if any(other.startswith(f"{name} (column ") for other in table):
        raise WaumError(f"the column {quoted(name)} appears twice")
    return table[name]


def several(wanted: str | None, table: Table) -> list[str]:
    """The columns that a flag lists, as in `--task topic,doc`. There are none if it names one."""
    listed = comma_list(wanted or "")
    if len(listed) < 2 or find(str(wanted), table):
        return []
    return list(dict.fromkeys(column(table, name).name for name in listed))


def joined(table: Table, wanted: str) -> Cells:
    """The column that `--task` names, or those that it lists as one id: `topic/doc`."""
    parts = several(wanted, table)
    if not parts:
        return column(table, wanted)
    return table[parts[0]].str.cat(table[parts[1:]], "/").rename(wanted)


def pick(option: str, names: Collection[str], wanted: str | None = None) -> str:
    """The `wanted` one among some columns, questions or sheets, or else the only one."""
    if wanted is None and len(names) == 1:
        return next(iter(names))
    if wanted is None:
        which = f"it has several {option}s: {listing(names, 40)}; pick one with --{option} NAME"
        raise WaumError(which if len(names) else f"it has no {option} that holds classes")
    found = find(wanted, names)
    if found is None:
        raise WaumError(f"the {option} {quoted(wanted)} is missing; it has {listing(names, 40)}")
    return found
