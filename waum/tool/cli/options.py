"""The commands' flags. The reading flags are in waum.tool.read.flags."""

import argparse
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from functools import partial
from pathlib import Path
from typing import Any

from waum import __version__
from waum.aggregate.methods import METHODS
from waum.tool.read.flags import add_reading_flags, comma_list

_PURPOSES = {
    "label": "Give every task its best label, and list the tasks most worth checking.",
    "aggregate": "Give every task a label and its probabilities, by the method of your choice.",
    "identify": "Score every task by its WAUM, and prune the most ambiguous.",
}
_EXAMPLES = {
    "label": """
  waum label votes.csv --images pictures --sample 100 -o results
  waum label votes.csv --known results/review.csv --gold results/sample.csv -o results""",
    "aggregate": "\n  waum aggregate votes.csv -o labels.csv --workers workers.csv",
    "identify": "\n  waum identify votes.csv --features features.csv --alpha 0.05 -o results",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> Any:
        self.exit(2, f"{self.prog}: error: {message}; see `{self.prog} --help`\n")


def parser() -> ArgumentParser:
    # No abbreviations, since a later flag could make one of them ambiguous.
    style: Any = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    top = _Parser("waum", epilog=f"examples:{''.join(_EXAMPLES.values())}", **style)
    top.add_argument("--version", action="version", version=f"waum {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, flags in [("label", _label), ("aggregate", _aggregate), ("identify", _identify)]:
        texts: Any = dict.fromkeys(["help", "description"], _PURPOSES[name])
        command = commands.add_parser(name, epilog=f"examples:{_EXAMPLES[name]}", **texts, **style)
        command.set_defaults(refuse=command.error)
        add = command.add_argument
        add("votes", type=Path, nargs="+", metavar="VOTES", help="files of votes, or their folder")
        place = "FILE" if name == "aggregate" else "DIR"
        add("-o", "--output", type=_destination, metavar=place, help="(default: a table on stdout)")
        add("-q", "--quiet", action="store_true", help="only warnings and errors")
        add("--seed", type=partial(_whole, least=0), default=0, metavar="N", help="(default: 0)")
        flags(add)
        if name != "identify":
            columns = "the p_<class> columns (default: with up to 100 classes)"
            add("--probabilities", action=BooleanOptionalAction, help=columns)
        if name != "aggregate":
            add("--exclude-workers", type=comma_list, action="extend", help="their ids or aliases")
            add("--no-report", action="store_true", help="write the tables alone")
            _content(command.add_argument_group("the tasks themselves").add_argument)
        add_reading_flags(command)
    return top


def _label(add: Any) -> None:
    several = partial(add, action="append", default=[])
    several("--known", type=Path, metavar="FILE", help="true labels, as in a filled-in review.csv")
    add("--gold", type=Path, action="append", metavar="FILE", help="true labels of a random sample")
    add("--budget", type=_whole, default=100, metavar="N", help="tasks to check (default: 100)")
    add("--sample", type=_whole, metavar="N", help="also draw sample.csv, to fill in for --gold")
    several("--forget", metavar="NAME", help="a file of votes or a flag that the folder remembers")


def _aggregate(add: Any) -> None:
    add("--method", choices=list(METHODS), default="auto", help="(default: auto)")
    add("--workers", type=Path, metavar="FILE", help="also write the workers' table")
    add("--known", type=Path, metavar="FILE", help="true labels to hold fixed")


def _identify(add: Any) -> None:
    add("--alpha", type=_alpha, default=0.1, help="the share to prune, or auto (default: 0.1)")
    switch = partial(add, action=BooleanOptionalAction)
    switch(
        "--per-class", default=True, help="a cut per class (the default), or the paper's one cut"
    )
    switch("--stacked", help="one network for all the workers (default: if they have few votes)")
    add("--epochs", type=_whole, default=150, metavar="N", help="(default: 150)")


def _content(add: Any) -> None:
    add("--features", type=Path, metavar="FILE", help="a table with task ids, or a .npy array")
    add("--images", type=Path, metavar="DIR", help="a folder or zip, with files named after tasks")
    add("--text", type=Path, metavar="FILE", help="a table with task ids, or a line per task")
    add("--feature-id", metavar="COLUMN", help="ids' column, or none, natural, from-0, from-1")
    add("--backbone", type=_model, metavar="NAME", help="the model that embeds, or its folder")
    add("--save-features", type=Path, metavar="FILE", help="save the embeddings, for --features")
    add("--device", default="cpu", metavar="NAME", help="such as cuda, mps or auto (default: cpu)")


def _whole(text: str, least: int = 1) -> int:
    if not (text.isdecimal() and least <= int(text) < 2**31):
        raise ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
    return int(text)


def _alpha(text: str) -> float | str:
    if text != "auto" and not (text.replace(".", "", 1).isdecimal() and float(text) < 1):
        raise ArgumentTypeError(f"{text!r} is not auto, or a share from 0 to below 1")
    return text if text == "auto" else float(text)


def _destination(text: str) -> Path | None:
    return None if text == "-" else Path(text)


def _model(text: str) -> Path | str:
    return Path(text) if Path(text).is_dir() else text
