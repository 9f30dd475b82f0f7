"""Doubts about which columns of a table hold the task, the worker and the label."""

from typing import NamedTuple

from waum.tool.read.cells import Table, decides
from waum.tool.read.messages import listing, quoted
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    DETAIL,
    INDEX,
    LABEL,
    REMARK,
    TEXT,
    TRUTH,
    WORKER,
    called,
    is_like,
    key,
    unlike,
    words_of,
)
from waum.tool.read.options import Options

# Where the workers are from if no column names them. The reader adds a column under that name.
BY_FILE = "the files' names"
NO_COLUMN = "no column"
# A column with one of these words in its name may hold a response, as `key_resp.keys` does.
RESPONSE_WORDS = {*ANY_LABEL, "resp", "guess", "chosen", "selected", "press", "pressed"}


class Roles(NamedTuple):
    """The names of the columns that were taken."""

    task: str
    worker: str
    label: str

    def others(self, table: Table) -> list[str]:
        return [name for name in table if name not in self]


def check_long(table: Table, roles: Roles, options: Options) -> str:
    """The cause of the first doubt that the user's flags have not settled."""
    tasks = table[roles.task]
    if roles.worker in (BY_FILE, NO_COLUMN) and not (options.each_file or tasks.is_unique):
        return "the worker column is missing, and some tasks have several rows"
    if roles.worker != NO_COLUMN and not roles.others(table):
        return ""
    sample = table[tasks.isin(tasks.head(1000))]  # these tasks are enough, with all their votes
    settled_by = {
        another_column_may_be_the_label: options.answer,
        workers_may_be_in_other_columns: options.answer,
        another_column_may_be_the_worker: options.worker,
        another_column_may_be_the_task: options.task,
        task_numbers_the_rows: options.task,
        workers_answer_again: options.task or options.repeats != "all",
    }
    causes = (doubt(sample, roles) for doubt, flag in settled_by.items() if not flag)
    return next(filter(None, causes), "")


def workers_may_be_in_other_columns(table: Table, roles: Roles) -> str:
    """`id,label,ann,bob` or `ann,label` was taken for a file of labels without workers."""
    unknown = unlike(table, *ANY_TASK, *TEXT, INDEX, REMARK, DETAIL)
    tasks_are_labels = table[roles.task].isin(table[roles.label].unique()).mean() > 0.5
    taken = roles[1:] if tasks_are_labels else roles
    if roles.worker == NO_COLUMN and set(unknown) - set(taken):
        return "the worker column is missing, unless other columns are workers"
    return ""


def another_column_may_be_the_label(table: Table, roles: Roles) -> str:
    """An experiment's log has the answer key in `category`, and the votes in `object_response`."""
    others = unlike(roles.others(table), TRUTH, DETAIL, REMARK, INDEX, ".*(?<!label|class)id")
    rivals = [name for name in others if key(name) in LABEL or _may_be_answers(table, roles, name)]
    return _several("label", roles.label, rivals)


def _may_be_answers(table: Table, roles: Roles, name: str) -> bool:
    """Whether this column has few values, and looks or varies as workers' answers would."""
    values = set(table[name].str.lower()) - {""}
    labels = set(table[roles.label].str.lower()) - {""}
    describes_workers = decides(table, roles.worker, name) and not table[roles.worker].is_unique
    if (
        len(values) > max(10, 2 * len(labels))
        or describes_workers
        or decides(table, roles.label, name)
    ):
        return False
    differs_within_a_task = not decides(table, roles.task, name)
    is_alike = 2 * len(values & labels) >= len(values) or RESPONSE_WORDS & set(words_of(name))
    if decides(table, roles.task, roles.label):  # no two labels differ, as in an answer key
        may_be_keys_pressed = len(values) == len(labels) <= len(table) / 2
        return bool(differs_within_a_task or is_alike or may_be_keys_pressed)
    is_vaguely_named = key(roles.label) not in LABEL  # `sentiment` may be one question of two
    return differs_within_a_task and bool(is_alike or is_vaguely_named)


def another_column_may_be_the_worker(table: Table, roles: Roles) -> str:
    """`annotator` beside `reviewer`; but not beside a `user` who wrote the task's text."""
    others = [name for name in called(table, WORKER) if not decides(table, roles.task, name)]
    rivals = [name for name in others if not decides(table, roles.worker, name)]
    return _several("worker", roles.worker, rivals)


def another_column_may_be_the_task(table: Table, roles: Roles) -> str:
    """`document_id` beside `sentence_id`, where a document has several sentences."""
    ids = [name for name in called(table, ANY_TASK) if is_like(name, "(?!question).+(id|hash)")]
    rivals = [name for name in ids if not decides(table, roles.task, name)]
    return _several("task", roles.task, rivals)


def _several(role: str, taken: str, rivals: list[str]) -> str:
    return f"several columns could be the {role}: {listing([taken, *rivals])}" if rivals else ""


def task_numbers_the_rows(table: Table, roles: Roles) -> str:
    """`id,thing,rater,label`, where no `id` occurs twice but each `thing` does."""
    if is_like(roles.task, "id|key|index|idx") and table[roles.task].is_unique:
        others = unlike(roles.others(table), DETAIL, REMARK)
        if roles.worker in (BY_FILE, NO_COLUMN):  # one worker's tasks do occur once
            others = called(others, ANY_TASK)
        if any(1 < table[name].nunique() <= 0.75 * len(table) for name in others):
            return f"{quoted(roles.task)} seems to number the rows, and not the tasks"
    return ""


def workers_answer_again(table: Table, roles: Roles) -> str:
    """`topic,doc,worker,label`, where workers judge each `doc` again for another `topic`.

    A time also tells repeated answers apart, but the workers do not share its values.
    """
    repeats = table.duplicated([roles.task, roles.worker]).mean()
    for name in unlike(roles.others(table), TRUTH) if repeats > 0.2 else []:
        is_shared = table.duplicated([roles.task, name]).mean() > 0.3
        tells_apart = table.duplicated([roles.task, roles.worker, name]).mean() < 0.9 * repeats
        if is_shared and tells_apart:
            return (
                f"workers answer the same {quoted(roles.task)} again with another {quoted(name)}; "
                "if several columns make the task, list them all: --task COLUMN,COLUMN"
            )
    return ""
