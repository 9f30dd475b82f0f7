"""The keywords of `read_votes` as flags of a command."""

import argparse
import re
from dataclasses import fields
from typing import get_args

from waum.tool.read.options import EACH_FILE, FORMATS, Options, comma_list
from waum.votes import Repeats

KEYWORDS = [option.name for option in fields(Options)]


def _classes(text: str) -> list[str] | dict[str, str]:
    """A list, or the names of numbers: 1=cat,2=dog."""
    names = comma_list(text)
    if names and all(re.match("-?[0-9]+ *= *.", name) for name in names):
        return dict(re.split(" *= *", name, maxsplit=1) for name in names)
    return names


def add_reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the votes, where the file does not say").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    add("--task", metavar="COLUMN", help="the task's column, or several that name it: A,B")
    add("--worker", metavar="COLUMN", help="the worker's column, or one per worker: A,B,C")
    add("--label", metavar="COLUMN", help="the label's column, or one per class: A,B,C")
    add(
        "--no-header",
        dest="header",
        action="store_false",
        default=None,
        help="the first row holds votes, and columns are numbered from 1",
    )
    add(
        "--workers-in-rows",
        action="store_true",
        default=None,
        help="a row per worker, as in a form",
    )
    add("--question", metavar="NAME", help="one of several questions")
    add("--workflow", metavar="NAME", help="one of several Zooniverse workflows")
    add("--sheet", metavar="NAME", help="one of a workbook's sheets")
    add("--each-file", choices=EACH_FILE, help="how several files go together")
    add("--encoding", metavar="NAME", help="for text that is not Unicode, such as cp1251")
    add("--classes", type=_classes, metavar="A,B", help="all the classes in order, or 1=A,2=B")
    add("--missing", type=comma_list, metavar="A,B", help="labels that are no vote, such as NA")
    add("--repeats", choices=get_args(Repeats), help="which of a worker's repeats count (all)")
    add(
        "--merge-spellings", action="store_true", default=None, help="make one of Cat, cat and cat."
    )
    add("--max-classes", type=int, metavar="N", help="more labels are refused as free text (1000)")
