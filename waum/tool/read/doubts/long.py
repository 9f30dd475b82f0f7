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
AN_ID = ".*(?<!label|class)id"  # such as `answer_id`, whereas `label_id` holds classes


class Roles(NamedTuple):
    """The names of the columns that were taken."""

    task: str
    worker: str
    label: str

    def others(self, table: Table) -> list[str]:
        return [name for name in table if name not in self]


def check_long(table: Table, roles: Roles, options: Options) -> str:
    """The cause of the first doubt that the user's flags have not settled."""
    lacks_workers = roles.worker in (BY_FILE, NO_COLUMN)
    if roles.others(table) and not lacks_workers:  # a thousand tasks, with all their votes, will do
        tasks = table[roles.task]
        table = table[tasks.isin(tasks.head(1000))]
    # Each doubt, with what settles it.
    is_settled = {
        tasks_repeat: not lacks_workers or options.each_file,
        another_column_may_be_the_label: options.answer,
        other_columns_may_be_workers: roles.worker != NO_COLUMN or options.answer,
        another_column_may_be_the_worker: options.worker,
        workers_are_lists: options.worker,
        another_column_may_be_the_task: options.task,
        task_numbers_the_rows: options.task,
        workers_answer_again: options.task or options.repeats != "all",
    }
    for doubt, settled in is_settled.items():
        if not settled and (cause := doubt(table, roles)):
            return cause
    return ""


def tasks_repeat(table: Table, roles: Roles) -> str:
    """`task,who,label` was taken for a file without workers, but a task has several rows."""
    if table[roles.task].is_unique:
        return ""
    return "the worker column is missing, and some tasks have several rows"


def other_columns_may_be_workers(table: Table, roles: Roles) -> str:
    """`id,label,ann,bob` was taken for a file without workers, which leaves out ann and bob."""
    others = roles.others(table)
    if table[roles.task].isin(table[roles.label].unique()).mean() > 0.5:  # its "ids" are labels
        others.append(roles.task)
    if unknown := unlike(others, *ANY_TASK, *TEXT, INDEX, REMARK, DETAIL):
        return f"the worker column is missing, unless {listing(unknown, 3)} may be workers"
    return ""


def another_column_may_be_the_label(table: Table, roles: Roles) -> str:
    """An experiment's log has the answer key in `category`, and the votes in `object_response`."""
    others = unlike(roles.others(table), TRUTH, DETAIL, REMARK, INDEX, AN_ID)
    rivals = [name for name in others if key(name) in LABEL or _may_be_answers(table, roles, name)]
    return _several("label", roles.label, rivals)


def _may_be_answers(table: Table, roles: Roles, name: str) -> bool:
    """Whether the column `name` has few values, and looks or varies as workers' answers would."""
    values = set(table[name].str.lower().unique()) - {""}
    labels = set(table[roles.label].str.lower().unique()) - {""}
    if len(values) > max(10, 2 * len(labels)) or decides(table, roles.label, name):
        return False  # it has too many values, or only spells the label in another way
    if decides(table, roles.worker, name) and not table[roles.worker].is_unique:
        return False  # it describes the workers
    differs_within_a_task = not decides(table, roles.task, name)
    is_alike = 2 * len(values & labels) >= len(values) or RESPONSE_WORDS & set(words_of(name))
    if decides(table, roles.task, roles.label):  # nobody ever disagrees, as with an answer key
        has_a_value_per_class = len(values) == len(labels) <= len(table) / 2  # as keys pressed do
        return bool(differs_within_a_task or is_alike or has_a_value_per_class)
    is_vaguely_named = key(roles.label) not in LABEL  # `sentiment` may be one question of two
    return differs_within_a_task and bool(is_alike or is_vaguely_named)


def workers_are_lists(table: Table, roles: Roles) -> str:
    """The worker `ann,bob` with the label `1,0` may be two votes, or one."""
    top = table[[roles.worker, roles.label]].head(1000)
    are_joined = top.apply(lambda cells: cells.str.contains("[,;|]")).all(axis=1)
    return "its workers and labels seem to be lists" if are_joined.mean() > 0.2 else ""


def another_column_may_be_the_worker(table: Table, roles: Roles) -> str:
    """`annotator` beside `reviewer`; but not beside a `user` who wrote the task's text."""
    rivals = [
        name
        for name in called(roles.others(table), WORKER)
        if not (decides(table, roles.task, name) or decides(table, roles.worker, name))
    ]
    return _several("worker", roles.worker, rivals)


def another_column_may_be_the_task(table: Table, roles: Roles) -> str:
    """`document_id` beside `sentence_id`, where a document has several sentences."""
    ids = [
        name
        for name in called(roles.others(table), ANY_TASK)
        if is_like(name, "(?!question).+(id|hash)")
    ]
    rivals = [name for name in ids if not decides(table, roles.task, name)]
    return _several("task", roles.task, rivals)


def _several(role: str, taken: str, rivals: list[str]) -> str:
    """The cause in words, if the column that was taken has any rival."""
    return f"several columns could be the {role}: {listing([taken, *rivals])}" if rivals else ""


def task_numbers_the_rows(table: Table, roles: Roles) -> str:
    """`id,thing,rater,label`, where no `id` occurs twice but each `thing` does."""
    others = unlike(roles.others(table), DETAIL, REMARK)
    if roles.worker in (BY_FILE, NO_COLUMN):  # one worker's ids do occur once, so we need a hint
        others = called(others, ANY_TASK)
    repeating = [name for name in others if 1 < table[name].nunique() <= 0.75 * len(table)]
    if repeating and is_like(roles.task, "id|key|index|idx") and table[roles.task].is_unique:
        return f"{quoted(roles.task)} seems to number the rows, and not the tasks"
    return ""


def workers_answer_again(table: Table, roles: Roles) -> str:
    """`topic,doc,worker,label`, where workers judge each `doc` again for another `topic`.

    A time also tells repeated answers apart, but the workers do not share its values.
    """
    others = unlike(roles.others(table), TRUTH)
    repeats = table.duplicated([roles.task, roles.worker]).mean() if others else 0
    if repeats <= 0.2:
        return ""
    for name in others:
        repeats_left = table.duplicated([roles.task, roles.worker, name]).mean()
        is_shared = table.duplicated([roles.task, name]).mean() > 0.3
        if is_shared and repeats_left < 0.9 * repeats:
            return (
                f"workers answer the same {quoted(roles.task)} again with another {quoted(name)}; "
                "if several columns make the task, list them all: --task COLUMN,COLUMN"
            )
    return ""
