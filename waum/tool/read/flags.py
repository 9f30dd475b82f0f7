"""The keywords of `read_votes` as flags of a command."""

import argparse
import csv
import inspect
import re
from typing import Any, get_args

from waum.tool.read import FORMATS, read_votes
from waum.tool.read.limits import MAX_DISTINCT_LABELS
from waum.votes import Repeats


def comma_list(text: str) -> list[str]:
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row]


def _classes(text: str) -> list[str] | dict[str, str]:
    """A list, or the names of numbers: 1=cat,2=dog."""
    pairs = [re.fullmatch(r"(-?[0-9]+) *= *(.+)", name) for name in comma_list(text)]
    named = {pair[1]: pair[2] for pair in pairs if pair}
    return named if len(named) == len(pairs) > 0 else comma_list(text)


def add_reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the votes, where the file does not say").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    for role in ("task", "worker", "label"):
        add(f"--{role}", metavar="COLUMN", help=f"the column that holds the {role}")
    add(
        "--no-header",
        dest="header",
        action="store_false",
        default=None,
        help="the first row holds votes; columns are numbered from 1",
    )
    add(
        "--workers-in-rows",
        action="store_true",
        default=None,
        help="a row per worker and a column per task, as a survey has",
    )
    add("--question", metavar="NAME", help="one of several questions")
    add("--workflow", metavar="NAME", help="one of several Zooniverse workflows")
    add("--sheet", metavar="NAME", help="one of a workbook's sheets")
    add("--encoding", metavar="NAME", help="for text that is not Unicode, such as cp1251")
    add(
        "--classes",
        type=_classes,
        metavar="A,B,C",
        help="all the classes, in order; they name the labels 0, 1, 2, or write 1=A,2=B,3=C",
    )
    add(
        "--missing",
        type=comma_list,
        metavar="A,B",
        help="labels that mean no vote: --missing=NA,-1",
    )
    add(
        "--repeats",
        choices=get_args(Repeats),
        help="which answers count when a worker answers a task again (default: all)",
    )
    add(
        "--merge-spellings",
        action="store_true",
        default=None,
        help="make one of ids or labels that differ only in letter case or a final period",
    )
    add(
        "--max-classes",
        type=int,
        metavar="N",
        help=f"more labels are taken for free text, and refused (default: {MAX_DISTINCT_LABELS})",
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `read_votes` that the user set, as values that JSON can hold."""
    keywords = list(inspect.signature(read_votes).parameters)[1:]
    return {k: getattr(arguments, k) for k in keywords if getattr(arguments, k) is not None}
