"""What the commands share: how the votes are read, and where results may go."""

import argparse
import csv
import inspect
import logging
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

from waum.errors import WaumError
from waum.tool.read import FORMATS, read_votes
from waum.tool.read.limits import MAX_DISTINCT_LABELS
from waum.tool.read.names import counted
from waum.tool.read.several import SUFFIXES
from waum.votes import Repeats, Votes

log = logging.getLogger("waum")


class Parser(argparse.ArgumentParser):
    """Abbreviations are off, since a later flag could make one of them ambiguous."""

    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> Any:
        self.exit(2, f"{self.prog}: error: {message}; see `{self.prog} --help`\n")


def whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) < 2**31):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return parse


def destination(text: str) -> Path | None:
    """`-` is stdout."""
    return None if text == "-" else Path(text)


def names(text: str) -> list[str]:
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row]


def _classes(text: str) -> list[str] | dict[str, str]:
    """A list, or the names of numbers: 1=cat,2=dog."""
    pairs = [re.fullmatch(r"(-?[0-9]+) *= *(.+)", name) for name in names(text)]
    named = {pair[1]: pair[2] for pair in pairs if pair}
    return named if len(named) == len(pairs) > 0 else names(text)


def add_shared(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "votes",
        metavar="VOTES",
        type=Path,
        nargs="+",
        help="tables or a tool's exports, or their folder: a file per batch, or per worker",
    )
    command.add_argument("--seed", type=whole(0), default=0, metavar="N", help="(default: 0)")
    command.add_argument("-q", "--quiet", action="store_true", help="only warnings and errors")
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
    add("--missing", type=names, metavar="A,B", help="labels that mean no vote: --missing=NA,-1")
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
        type=whole(1),
        metavar="N",
        help=f"more labels are taken for free text, and refused (default: {MAX_DISTINCT_LABELS})",
    )


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `read_votes` that the user set."""
    keywords = list(inspect.signature(read_votes).parameters)[1:]
    return {k: getattr(arguments, k) for k in keywords if getattr(arguments, k) is not None}


def read(arguments: argparse.Namespace, paths: list[Path]) -> Votes:
    _check_folders(arguments, [path.resolve() for path in paths if path.is_dir()])
    if (size := sum(path.stat().st_size for path in paths if path.is_file())) > 20e6:
        log.info(f"Reading {size / 1e6:,.0f} MB of votes.")
    votes = read_votes(paths, **reading(arguments))
    log.info(
        f"Read {counted(votes.n_votes, 'vote')} of {counted(votes.n_workers, 'worker')} on "
        f"{counted(votes.n_tasks, 'task')}, in {counted(votes.n_classes, 'class')}."
    )
    return votes


def _check_folders(arguments: argparse.Namespace, folders: list[Path]) -> None:
    """Every table in a folder of votes is read, so results and true labels must lie elsewhere."""
    for name, value in vars(arguments).items():
        for path in value if isinstance(value, list) else [value]:
            if name in ("votes", "text", "images") or not isinstance(path, Path):
                continue
            is_table = path.suffix.lower() in SUFFIXES
            if (path.resolve().parent if is_table else path.resolve()) in folders:
                raise WaumError(
                    f"{path} would be read as votes, like every table in their folder; move it, "
                    "or list the files of votes"
                )


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    sources = [path for path in inputs if path is not None and path.exists()]
    seen = set()
    for path in outputs:
        if path.is_dir():
            raise WaumError(f"{path} is a folder; the output needs a file name")
        if path.exists() and not path.is_file():
            raise WaumError(f"{path} is not a regular file; without -o, results go to stdout")
        if path.exists() and any(path.samefile(source) for source in sources):
            raise WaumError(f"{path} is an input, and would be overwritten; choose another output")
        if (real := Path(os.path.realpath(path))) in seen:
            raise WaumError(f"{path} is named for two outputs")
        seen.add(real)
        folder = next(parent for parent in real.parents if parent.exists())
        if not folder.is_dir():
            raise WaumError(f"{path} cannot be written: {folder} is a file, not a folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise WaumError(f"{path} cannot be written: the folder {folder} is read-only")
