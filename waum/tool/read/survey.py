"""A row per worker and a column per task, as survey forms, R and `krippendorff` have it."""

import re

import pandas as pd

from waum.errors import WaumError
from waum.tool.read import names
from waum.tool.read.matching import PICTURE
from waum.tool.read.names import IN_ROWS, called, flag, key, listing, warn
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.table import column_name, filled_rows
from waum.tool.read.wide import foreign_columns, melt, values

# What Google Forms, Microsoft Forms, Qualtrics, SurveyMonkey and LimeSurvey say of a respondent.
RESPONDENT = ["emailaddress", "email", "username", "respondentid", "respondent", "responseid"]
RESPONDENT += ["yourname", "fullname"]
PERSON = [*names.WORKER, *RESPONDENT, "name", "id"]
ABOUT = re.compile(
    r"timestamp|(total)?(score|points)|(start|end|completion|lastmodified|recorded)(time|date)"
    r"|status|ipaddress|progress|durationinseconds|finished|recipient.*|external.*reference"
    r"|location(l.*|accuracy)|distributionchannel|userlanguage|collectorid|customdata1|responseset"
    r"|(first|last)name|(submit)?date|datestamp|lastpage|startlanguage|seed|(your)?(age|gender|sex)"
)
QUIZ = re.compile(r"(?i).* \[score\]|(points|feedback) - .*")
MOMENT = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[ T][0-9]{1,2}[:.][0-9]{2}.*"
NUMBERED_TASK = re.compile(r"(task|item|image|img|picture|unit|subject|question|q)[0-9]+")
NUMBERED_WORKER = re.compile(f"({'|'.join(names.WORKER)})([0-9]+|[a-z])")


def matches(row: list[str]) -> bool:
    """SurveyMonkey's header, which has blanks, or the second row of Qualtrics's older export."""
    return key(row[0]) in ("respondentid", "responseid")


def ask_if_transposed(table: pd.DataFrame, request: Request) -> None:
    """Refuse to take the rows for tasks where the names say that they are workers."""
    if request.format or request.task or NUMBERED_WORKER.fullmatch(key(table.columns[0])):
        return
    tasks = [n for n in table if NUMBERED_TASK.fullmatch(key(n)) or PICTURE.match(n) or "?" in n]
    rows_are_people = (
        called(table, [*RESPONDENT, "timestamp", "starttime", "startdate", "submitdate"])
        or _are_moments(table.iloc[:, 0])
        or ("V1" in table and table.shape[1] > len(table) + 1)  # R's matrix without names
        or all(NUMBERED_WORKER.fullmatch(key(cell)) for cell in table.iloc[:50, 0])
    )
    if len(tasks) > table.shape[1] / 2 or (rows_are_people and not called(table, names.TASK)):
        ids = called(table, names.IDS)
        raise WaumError(
            f"it seems to have a row per worker, with the columns {listing(table, 5)}. If so, add "
            f"{IN_ROWS}; if each row is a task, add "
            + (flag("task", ids[0]) if ids else flag("format", "wide"))
        )


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    n_rows, table = len(table), _below_header(table)
    ids = _worker_column(table) if request.worker is None else column_name(table, request.worker)
    tasks = [name for name in table if name != ids and not names.is_index(name)]
    if request.answer is not None:
        tasks = names.containing(request.answer, tasks)
    elif request.format is None:
        foreign, n_answers = foreign_columns(table, filled=0), (table != "").sum()
        # Answers that no other column has, and that hardly two people share, are not votes.
        personal = [n for n in foreign if len(values(table[n])) > max(2, n_answers[n] / 2)]
        personal += [name for name in table.columns[:3] if _are_moments(table[name])]
        tasks = [name for name in tasks if name not in personal and not _is_about_worker(name)]
        if odd := [name for name in tasks if name in foreign]:
            warn(
                f"columns whose answers no other has are read as tasks too: {listing(odd)}; "
                "--question WORD keeps only the columns with that word in their names"
            )
    if not tasks or table.empty:
        raise WaumError(f"none of its columns is a task with answers: {listing(table)}")
    raw = melt(table, ids, tasks, request)
    raw.notes["further rows of the header left out"] = n_rows - len(table)
    return raw


def _below_header(table: pd.DataFrame) -> pd.DataFrame:
    """Qualtrics and SurveyMonkey go on with their headers for one or two rows more."""
    top = table.iloc[0]
    if top.iloc[0] == "" and ("Response" in top.to_list() or matches(list(table))):
        # The header has a grid's question once, and this row has its items.
        items = top[~top.isin(["", "Response", "Open-Ended Response", *table])]
        return table.iloc[1:].rename(columns=items.drop_duplicates(keep=False))
    is_last = table.iloc[:2, 0].str.match("..ImportId|Start Date")
    return table.loc[is_last.index[is_last].max() + 1 :] if is_last.any() else table


def _worker_column(table: pd.DataFrame) -> str | None:
    """The first that is named for the worker, or heads the rows, and that tells them apart."""
    table = table[filled_rows(table)]
    first, cells = next(table.items())
    found = called(table, PERSON)
    found += [name for name in table if table[name].str.contains("@").all()]
    found += filter(names.is_index, table)
    if first in foreign_columns(table) and cells.is_unique and not _are_moments(cells):
        found.append(first)
    filled = [name for name in found if (table[name] != "").all()]
    return next((name for name in filled if 2 * table[name].nunique() > len(table)), None)


def _is_about_worker(name: str) -> bool:
    usual = key(name) in PERSON or ABOUT.fullmatch(key(name))
    return bool(usual or QUIZ.fullmatch(name) or names.is_remark(name))


def _are_moments(cells: pd.Series) -> bool:
    return bool(cells.head(50).str.fullmatch(MOMENT).all())
