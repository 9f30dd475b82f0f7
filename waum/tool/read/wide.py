"""Tables with a vote in each cell: a row per task and a column per worker, or the reverse."""

import numpy as np
import pandas as pd

from waum.tool.read.answers import BY_POSITION, Answers
from waum.tool.read.cells import STRING, Table, whole, without_blank_rows
from waum.tool.read.doubts.wide import PLACE, check_wide
from waum.tool.read.labels import NO_VOTE, ask_about_marks
from waum.tool.read.messages import listing, quoted, unclear
from waum.tool.read.names import (
    ABOUT_RESPONDENT,
    ANY_TASK,
    DETAIL,
    FORM,
    INDEX,
    PERSON,
    REMARK,
    TEXT,
    TRUTH,
    VERDICT,
    called,
    column,
    is_like,
    key,
    several,
    unlike,
)
from waum.tool.read.options import Options

# The names of columns that hold no votes, with a row per task and with a row per worker.
NOT_A_WORKER = "|".join([*ANY_TASK, *TEXT, *FORM, TRUTH, DETAIL, VERDICT, REMARK])
NOT_A_TASK = "|".join([*PERSON, *FORM, ABOUT_RESPONDENT, REMARK])


def read_wide(table: Table, options: Options, has_header: bool) -> Answers:
    """A column of ids names the rows, and the header names the columns. Without one of those,
    they are numbered from 0."""
    row_role, column_role = ("worker", "task") if options.workers_in_rows else ("task", "worker")
    ids = _id_column(table, options)
    others = [name for name in unlike(table, INDEX) if name != ids]
    columns = _vote_columns(table, others, options)
    rows = without_blank_rows(table)
    if ids is None:  # a row of blank cells keeps its number, unless it is at the end
        rows = table.loc[: rows.index.max()]
    votes = _checked_votes(rows, ids, columns, options, has_header)

    row_ids = pd.Index(range(len(rows)) if ids is None else rows[ids], STRING, name=row_role)
    heads = pd.Index(columns if has_header else range(len(columns)), STRING, name=column_role)
    if column_role == "worker":  # `ann` and `ann (column 3)` are one worker, who votes twice
        heads = heads.str.replace(f"(.){PLACE}", r"\1", regex=True)
    sources = {
        row_role: BY_POSITION if ids is None else quoted(ids),
        column_role: f"the columns {listing(columns, 8)}" if has_header else BY_POSITION,
        "label": "the cells",
    }
    answers = Answers(_stacked(votes, row_ids, heads), sources)
    aside = [name for name in others if name not in columns]
    answers.notes[f"columns that are not {column_role}s left out ({listing(aside)})"] = len(aside)
    return answers


def below_survey_header(table: Table) -> Table:
    """Qualtrics and SurveyMonkey go on with their headers for one or two rows more.

    Qualtrics's second row starts with "Start Date", and its third with {"ImportId".
    """
    second = table.iloc[0]
    is_header = table.iloc[:2, 0].str.match("..ImportId|Start Date")
    n_more = 1 + int(np.flatnonzero(is_header).max(initial=-1))
    # In SurveyMonkey's export and in Qualtrics's older one, the second row names the questions.
    if (key(table.columns[0]), second.iloc[0]) in [("respondentid", ""), ("v1", "ResponseID")]:
        questions = second[~second.isin(["", "Response", "Open-Ended Response", *table])]
        table = table.rename(columns=questions.drop_duplicates(keep=False))
        n_more = 1
    return table.iloc[n_more:]


def _id_column(table: Table, options: Options) -> str | None:
    """The column that names the rows, if there is one."""
    wanted = options.worker if options.workers_in_rows else options.task
    if wanted:
        return column(table, wanted).name
    usual = PERSON if options.workers_in_rows else ANY_TASK
    found = called(table, usual) + [name for name in table if is_like(name, INDEX)]
    if options.workers_in_rows:  # a form may ask for the address, and get none or "anonymous"
        rows = without_blank_rows(table)
        found = [name for name in found if all(rows[name]) and 2 * rows[name].nunique() > len(rows)]
    return found[0] if found else None


def _vote_columns(table: Table, others: list[str], options: Options) -> list[str]:
    """Those that a flag lists, or else those of the `others` that are not named as something else.

    A flag that is one word keeps the columns with that word. --format alone keeps them all.
    """
    wanted = options.vote_columns
    if listed := several(wanted, table):
        return listed
    with_word = [name for name in others if key(wanted or "") in key(name)]
    columns = unlike(with_word, NOT_A_TASK if options.workers_in_rows else NOT_A_WORKER)
    if (wanted and not columns) or (options.format and not wanted):
        columns = with_word
    if not columns:
        cause = f"no column has {quoted(wanted)} in its name" if wanted else "no column holds votes"
        raise unclear(table, cause)
    return columns


def _checked_votes(
    rows: Table, ids: str | None, columns: list[str], options: Options, has_header: bool
) -> Table:
    """The columns of votes, with a blank for no vote, once nothing about them is in doubt.

    The label -1 may be a class, or no vote. Under a header it is a class if there are blanks,
    since those mean no vote. In a matrix without blanks it is no vote, if two classes remain.
    Otherwise we ask. In a matrix, the nan of numpy.savetxt is no vote too.
    """
    votes = rows[columns]
    cells = {cell for name in columns for cell in votes[name].unique()}
    minus_ones = {cell for cell in cells if whole(cell) == "-1"}
    is_clear = "" in cells if has_header else ("" not in cells and len(cells) > 2)
    if not has_header:
        cells.discard("nan")
        no_vote = {*minus_ones, "nan"}.difference(map(str, options.classes or ()))
        votes = votes.mask(votes.isin(no_vote), "")
    if not (options.format or options.vote_columns):
        named = votes if ids is None else votes.set_axis(rows[ids])
        if cause := check_wide(rows, named, options, has_header):
            raise unclear(rows, cause)
    ask_about_marks(cells, NO_VOTE if is_clear else NO_VOTE | minus_ones, options)
    return votes


def _stacked(votes: Table, row_ids: pd.Index, heads: pd.Index) -> Table:
    """A row for each vote, and a row without a label for each task and each worker."""
    cells = pd.concat(votes[name] for name in votes)  # one column after the other
    places = np.flatnonzero(cells != "")
    stacked = cells.iloc[places].to_frame("label")
    stacked[row_ids.name] = row_ids[places % len(votes)]
    stacked[heads.name] = heads[places // len(votes)]
    return pd.concat([stacked, row_ids.to_frame(index=False), heads.to_frame(index=False)])
