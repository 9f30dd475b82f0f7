"""Doubts about whether each cell of a table is a vote, and whether each column is a worker.

They are given `votes`, the columns that were taken, in lower case. Its index holds the rows' ids
under their column's name, or has no name if the rows have no ids.
"""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.tool.read.cells import Table, whole, without_blank_rows
from waum.tool.read.matching import PICTURE
from waum.tool.read.messages import listing
from waum.tool.read.names import FORM, TASK, WORKER, called, is_like, words_of
from waum.tool.read.options import Options

NUMBERED_TASK = "(task|item|image|img|picture|unit|subject|question|q|doc|post|text|tweet)[0-9]+"
NUMBERED_WORKER = f"({'|'.join(WORKER)})([0-9]+|[a-z])"
PLACE = r" ?\(column \d+\)$"  # what follows a name that is blank or repeated
SERIES = r"[A-Z]{2}|.*\d"  # names that are plainly workers': initials, or rater1 and rater2


def check_wide(table: Table, all_votes: Table, options: Options, has_header: bool) -> str:
    """The cause of the first doubt about a table whose columns of votes the user has not named.

    `table` has all the columns, and `all_votes` has those that were taken.
    """
    votes = without_blank_rows(all_votes.head(300))  # these rows will do for most doubts
    votes = votes.map(cache(lambda cell: whole(cell).lower())).astype(object)
    if options.workers_in_rows:
        return a_row_is_there_twice(all_votes) or a_column_has_other_labels(votes)
    if cause := has_header and (is_a_form(table, options) or header_is_missing(votes)):
        return cause
    if holds_counts(votes):  # no flag can help, so this error shows none
        raise WaumError(
            "it seems to hold counts per class, and not the label that each worker gave; "
            "export the votes themselves, each with its worker"
        )
    kappas = _kappas(votes)
    causes = [
        columns_are_tasks(all_votes.head(5000)) if has_header and not options.task else "",
        rows_are_counted(votes),
        a_row_is_there_twice(all_votes),
        a_column_has_other_labels(votes),
        a_column_copies_another(kappas),
        a_column_agrees_with_none(votes, kappas),
        columns_hold_ids(votes),
        names_are_unlike_workers(votes) if has_header else "",
    ]
    return next(filter(None, causes), "")


def is_a_form(table: Table, options: Options) -> str:
    """`Timestamp,Email Address,Photo 1` has a row per worker."""
    names_tasks = options.task or called(table, TASK)
    return (
        "it may be a form, with a row per worker" if called(table, FORM) and not names_tasks else ""
    )


def a_row_is_there_twice(votes: Table) -> str:
    """`pic,who,species` has a row per vote, so each `pic` is in several rows."""
    if len(votes.index.unique()) == len(votes):
        return ""
    return f"there are several rows for {listing(votes.index[votes.index.duplicated()][:1])}"


def holds_counts(votes: Table) -> bool:
    """`image,cat,dog` with the rows `a,3,0` and `b,1,2`, where a blank may stand for 0.

    Workers' numbers go up and down together. Counts go against each other, so their total varies
    far less than they do.
    """
    numbers = votes.apply(pd.to_numeric, errors="coerce").dropna(axis=1, how="all")
    spread = numbers.sum(axis=1).var()
    if len(votes) < 4 or not spread < numbers.fillna(0).var().sum() / 2:
        return False
    if numbers.isna().any(axis=None) and numbers.eq(0).any(axis=None):
        return False  # the blanks are no zeros, but tasks that a worker did not see
    covariances = numbers.iloc[:, :100].cov()
    return spread == 0 or np.nansum(np.triu(covariances, 1)) < 0


def header_is_missing(votes: Table) -> str:
    """The first row is `cat,dog,cat`, and those are labels in the rows below it."""
    heads = [whole(re.sub(PLACE, "", name)).lower() for name in votes]
    are_labels = pd.Index(heads).isin({*votes.to_numpy().ravel()} - {""})
    is_numbered = heads == list(map(str, range(len(heads))))  # as pandas heads its columns
    has_ids = votes.index.name is not None and votes.index.is_unique and all(votes.index)
    holds_labels = are_labels.all() if is_numbered else are_labels.any()
    if holds_labels and not has_ids:
        return (
            "the header seems missing, since the first row holds labels. If so, add --no-header "
            "(in Python, header=False), which numbers the columns from 1"
        )
    return ""


def columns_are_tasks(votes: Table) -> str:
    """`,item1,item2`, with the rows `rater1` and `rater2`."""
    rows_are_named = votes.index.name not in (None, "", "key")
    if seem_to_be_tasks(list(votes), list(map(str, votes.index)), rows_are_named):
        return "its columns may be tasks, and its rows workers"
    return ""


def seem_to_be_tasks(columns: list[str], rows: list[str], rows_are_named: bool) -> bool:
    """Whether the columns are named like tasks, or the rows like workers. Rows whose ids have no
    heading also seem to be workers if they are fewer than the columns."""
    tasks = [
        name
        for name in columns
        if is_like(name, NUMBERED_TASK) or PICTURE.match(name) or "?" in name
    ]
    are_people = all(is_like(row, NUMBERED_WORKER) or "@" in row[1:] for row in rows[:50])
    are_fewer = not rows_are_named and len(columns) > max(4, len(rows))
    return 2 * len(tasks) > len(columns) or are_people or are_fewer


def rows_are_counted(votes: Table) -> str:
    """`rater1,rater2,n`, where a row stands for `n` tasks."""
    if found := called(votes, ["n", "count", "counts", "freq", "frequency"]):
        return f"its rows seem to be counted in {listing(found)}; if so, repeat each that often"
    return ""


def a_column_has_other_labels(votes: Table) -> str:
    """`ann,bob,site`, where most values of `site` are in no other column."""
    labels = {name: set(votes[name]) - {""} for name in votes}
    # For each label, the number of columns that have it.
    n_users = Counter(label for used in labels.values() for label in used)
    are_likely_workers = votes.columns.str.fullmatch(SERIES).all() or len(labels) > 20
    odd = []
    for name, used in labels.items():
        n_allowed = len(used) / 2
        if are_likely_workers or len(votes) < 3:
            # A worker may stick to one label, or give a few rare ones to the few tasks they saw.
            n_allowed = max(n_allowed, 1 if all(votes[name]) else 5)
        if sum(n_users[label] == 1 for label in used) > n_allowed:
            odd.append(name)
    if odd and len(labels) > 1:
        return f"the values in {listing(odd, 6)} are unlike those in the other columns"
    return ""


def a_column_copies_another(kappas: pd.DataFrame) -> str:
    """`ann,bob,draft`, where `draft` never differs from `ann`, although other columns do differ."""
    twins = kappas.index[kappas.max() == 1]
    if len(twins) and kappas.min(axis=None) < 0.9:
        return f"the columns {listing(twins)} never differ, so one may be a copy"
    return ""


def a_column_agrees_with_none(votes: Table, kappas: pd.DataFrame) -> str:
    """`site,ann,bob`, where sites are numbered like the classes but say nothing about them."""
    best = kappas.max()
    odd = [name for name in best.index[best < max(0.1, best.max() / 4)] if all(votes[name])]
    if odd and not votes.columns.str.fullmatch(SERIES).all():
        return f"the values in {listing(odd)} hardly agree with the other columns"
    return ""


def _kappas(votes: Table) -> pd.DataFrame:
    """How well each two columns agree, or NaN if they share too few tasks to tell."""
    if votes.shape[1] > 20:  # among so many workers, one column more matters little
        return pd.DataFrame()
    numbers = votes.map(hash).where(votes != "")  # `corr` takes only numbers
    kappas = numbers.corr(_kappa, min_periods=max(10, 3 * votes.shape[1]))
    return kappas.mask(np.eye(len(kappas), dtype=bool))


def _kappa(first: Any, second: Any) -> float:
    """Cohen's kappa: 0 if two columns agree no more than by chance, and 1 if they always do."""
    by_chance = np.mean(first[:, None] == second)
    return (np.mean(first == second) - by_chance) / max(1 - by_chance, 1e-9)


def columns_hold_ids(votes: Table) -> str:
    """`0,8,1` may be a task, a worker and a label, and `7,1` a task and its label."""
    is_bare = votes.index.name is None and votes.shape[1] in (2, 3) and votes.ne("").all(axis=None)
    if is_bare and len(votes) > 3 and votes.iloc[:, :-1].duplicated().mean() < 0.2:
        return "its first columns may hold ids, and not votes"
    return ""


def names_are_unlike_workers(votes: Table) -> str:
    """`ann,,bob` lacks a name. In `wave,coder1,coder2`, some names share a word and some do not."""
    names = votes.columns.str.replace(PLACE, "", regex=True)
    if "" in names or names.nunique() < 2:
        return "its columns are not named like two or more workers"
    words = Counter(word for name in names if "@" not in name for word in set(words_of(name)))
    if shared := sorted(
        word for word in words if max(2, len(names) / 5) <= words[word] < len(names)
    ):
        return f"its columns seem to be of several kinds, since only some have {listing(shared, 3)}"
    return ""
