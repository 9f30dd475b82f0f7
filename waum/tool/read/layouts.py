"""Find the answers in one file. The flags and the names of the columns pick its layout."""

from pathlib import Path
from typing import Any

from waum.errors import WaumError
from waum.tool.read.answers import Answers
from waum.tool.read.cells import Table, is_number, without_blank_rows
from waum.tool.read.containers import Empty
from waum.tool.read.keyed import read_keyed_json
from waum.tool.read.long import read_long
from waum.tool.read.messages import listing
from waum.tool.read.names import (
    ANY_LABEL,
    ANY_TASK,
    REMARK,
    WORKER,
    called,
    find,
    joined,
    key,
    several,
    unlike,
)
from waum.tool.read.options import Options
from waum.tool.read.platforms import platform_reader
from waum.tool.read.platforms.label_studio import is_label_studio_json, read_label_studio_json
from waum.tool.read.records import records_in, with_nested_fields
from waum.tool.read.tables import as_table
from waum.tool.read.text import Grid
from waum.tool.read.wide import below_survey_header, read_wide


def find_answers(content: Any, file: Path, options: Options, file_name: str | None) -> Answers:
    """`content` is what `load` gives. `file_name` is given for one file among several."""
    if isinstance(content, list):
        if keyed := read_keyed_json(content, file, options):
            return keyed
        if is_label_studio_json(records := records_in(content)):
            return read_label_studio_json(records, options, file_name)

    is_spaced = isinstance(content, Grid) and content.is_spaced
    has_header = options.header
    if is_spaced and not (options.names_a_column or options.format):  # Rodrigues's answers.txt
        has_header &= not all(map(is_number, content.cells.head(1).to_numpy().ravel()))
    table = as_table(content, has_header)
    if not any(table[name].ne("").any() for name in table):
        raise Empty(f"it holds no votes, only the row {listing(table)}")
    if is_spaced and (is_short := table.iloc[:, -1] == "").any():
        raise WaumError(f"row {is_short.idxmax()} has too few cells")
    if options.workers_in_rows and has_header:
        table = below_survey_header(table)
    answers = _read_table(table, options, has_header, file_name)
    if isinstance(content, Grid):
        dropped = content.cells.index.difference(table.index)
        rest = without_blank_rows(content.cells.loc[dropped])
        answers.notes["titles, further headers and totals left out"] = len(rest) - has_header
    return answers


def _read_table(table: Table, options: Options, has_header: bool, file_name: str | None) -> Answers:
    """Hand the table to the reader of its layout."""
    if read_platform := platform_reader(table, options):
        return read_platform(without_blank_rows(table), options)
    if not options.workers_in_rows:
        table = with_nested_fields(table)
    if options.task and (parts := several(options.task, table)):  # as in --task topic,doc
        table = table.assign(**{options.task: joined(table, options.task)}).drop(columns=parts)
    if _is_long(table, options):
        return read_long(without_blank_rows(table), options, file_name)
    return read_wide(table, options, has_header)


def _is_long(table: Table, options: Options) -> bool:
    """Whether the labels are in one column, and not in one for each worker or for each task."""
    if options.format or options.workers_in_rows:
        return options.format == "long"
    if options.answer:
        return True
    if options.worker:  # it names one column, unless it lists several or several have that word
        n_with_word = sum(key(options.worker) in key(name) for name in table)
        are_several = n_with_word > 1 or several(options.worker, table)
        return bool(find(options.worker, table)) or not are_several
    is_task_and_label = len(unlike(table, REMARK)) == 2 and called(table, ANY_TASK)
    return bool(is_task_and_label or called(table, WORKER + ANY_LABEL))
