"""Doubts about whether an id means the same task, and the same worker, in each of several files."""

from waum.errors import WaumError
from waum.tool.read.answers import BY_POSITION, Answers
from waum.tool.read.cells import Table
from waum.tool.read.matching import file_name
from waum.tool.read.messages import quoted
from waum.tool.read.options import Options

EACH_FILE = """\
Say how the files go together (in Python, each_file=):
  --each-file own-workers  each has workers of its own
  --each-file own-tasks    each has tasks of its own
  --each-file worker       each holds the votes of one worker
  --each-file batch        an id means the same in all of them"""


def check_files(answers: Answers, options: Options) -> None:
    """Raise the first doubt about the answers of several files."""
    cause = ids_are_missing(answers)
    if not options.task:
        cause = cause or an_id_shows_two_things(answers.rows)
    if options.repeats == "all":
        cause = cause or workers_are_named_alike(answers.rows)
    if cause:
        raise WaumError(f"{cause}.\n{EACH_FILE}")


def ids_are_missing(answers: Answers) -> str:
    """Two matrices may hold more tasks for the same workers, or more workers for the same tasks."""
    is_missing = any(BY_POSITION in source for source in answers.sources.values())
    return "the tasks or the workers have no ids" if is_missing else ""


def an_id_shows_two_things(rows: Table) -> str:
    """Task 1 is a.jpg in one file and b.jpg in the next, since each project counts from 1."""
    pairs = rows.reindex(columns=["task", "shown"]).replace("", None).dropna().drop_duplicates()
    n_things = pairs["shown"].map(file_name).groupby(pairs["task"].array).nunique()
    if n_things.max() > 1:
        return (
            f"the task {quoted(n_things.idxmax())} has another picture or text from file to file; "
            "--task can name a column that means the same in all"
        )
    return ""


def workers_are_named_alike(rows: Table) -> str:
    """Each team has a worker 1, or each person ran their own tool as `admin`."""
    votes = rows[rows["label"].fillna("") != ""].drop_duplicates(["file", "task", "worker"])
    is_again = votes.duplicated(["task", "worker"])  # an earlier file has this worker on this task
    changed = votes["worker"][is_again & ~votes.duplicated(["task", "worker", "label"])]
    # Few people share a name, but many a number. So one changed vote of `worker 1` is enough.
    are_numbered = changed.str.fullmatch(r"\D*\d{1,3}").any()
    are_alike = is_again.mean() > 1 / 3 and (len(changed) or votes["worker"].nunique() == 1)
    return "the files name the same workers for the same tasks" if are_numbered or are_alike else ""
