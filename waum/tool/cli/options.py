"""The command line, and the record of its options. The reading flags are in waum.tool.read."""

import os
import re
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from waum import __version__
from waum.aggregate.methods import METHODS
from waum.tool.read.flags import KEYWORDS, add_reading_flags, comma_list

BUDGET = 100  # the length of the review list, unless --budget is given or remembered


@dataclass(frozen=True)
class Options:
    """A field for each flag, which `--help` explains. A flag that is not given has its default."""

    command: str
    votes: list[Path]
    reading: dict[str, Any]  # the keywords for `read_votes`
    quiet: bool
    seed: int
    output: Path | None = None
    known: Sequence[Path] = ()
    probabilities: bool | None = None
    # Of `label` and `identify`.
    features: Path | None = None
    images: Path | None = None
    text: Path | None = None
    feature_id: str | None = None
    backbone: Path | str | None = None
    save_features: Path | None = None
    device: str = "cpu"
    exclude_workers: Sequence[str] = ()
    no_report: bool = False
    # Of `label`.
    gold: Sequence[Path] = ()
    budget: int | None = None
    sample: int | None = None
    new_sample: int | None = None
    forget: Sequence[str] = ()
    # Of `aggregate`.
    method: str = "auto"
    workers: Path | None = None
    # Of `identify`.
    alpha: float | str = 0.1
    per_class: bool = True
    stacked: bool = True
    epochs: int = 150


class UsageError(Exception):
    """Flags that do not go together."""


def parse(argv: Sequence[str] | None) -> Options:
    arguments = vars(parser().parse_args(argv))
    given = {name: value for name, value in arguments.items() if value is not None}
    reading = {name: given.pop(name) for name in KEYWORDS if name in given}
    return Options(reading=reading, **given)


_LABEL_EXAMPLES = """
  waum label votes.csv --images pictures --sample 100 -o results
  waum label votes.csv --known results/review.csv --gold results/sample.csv -o results"""
_AGGREGATE_EXAMPLES = """
  waum aggregate votes.csv -o labels.csv --workers workers.csv"""
_IDENTIFY_EXAMPLES = """
  waum identify votes.csv --features features.csv --alpha 0.05 -o results"""


class _Parser(ArgumentParser):
    """Its errors take one line. It allows no abbreviation, which a new flag could spoil."""

    def __init__(self, prog: str, examples: str, **keywords: Any) -> None:
        super().__init__(
            prog,
            epilog=f"examples:{examples}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **keywords,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}; see `{self.prog} --help`\n")


def parser() -> ArgumentParser:
    top = _Parser("waum", _LABEL_EXAMPLES + _AGGREGATE_EXAMPLES + _IDENTIFY_EXAMPLES)
    top.add_argument("--version", action="version", version=f"waum {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, add_flags, examples in [
        ("label", _label, _LABEL_EXAMPLES),
        ("aggregate", _aggregate, _AGGREGATE_EXAMPLES),
        ("identify", _identify, _IDENTIFY_EXAMPLES),
    ]:
        purpose = add_flags.__doc__
        command = commands.add_parser(name, help=purpose, description=purpose, examples=examples)
        add = command.add_argument
        add("votes", type=Path, nargs="*", metavar="VOTES", help="files of votes, or their folder")
        place = "FILE" if name == "aggregate" else "DIR"
        add("-o", "--output", type=_destination, metavar=place, help="(default: a table on stdout)")
        add("-q", "--quiet", action="store_true", help="only warnings and errors")
        add("--seed", type=_seed, default=0, metavar="N", help="(default: 0)")
        add_flags(command)
        add_reading_flags(command)
    return top


def _label(command: ArgumentParser) -> None:
    """Give every task its best label, and list the tasks most worth checking."""
    add = command.add_argument
    add(
        "--known",
        type=_saved_file,
        action="append",
        default=[],
        metavar="FILE",
        help="true labels, as in a filled-in review.csv",
    )
    add("--gold", type=_saved_file, action="append", metavar="FILE", help="a filled-in sample")
    add("--budget", type=_count, metavar="N", help="tasks to check (default: 100)")
    add("--sample", type=_count, metavar="N", help="draw sample.csv, to measure the accuracy")
    add("--new-sample", type=_count, metavar="N", help="make its answers known, and draw another")
    add("--forget", action="append", default=[], metavar="NAME", help="a remembered file or flag")
    add("--probabilities", action=BooleanOptionalAction, help="the p_<class> columns")
    _add_task_flags(command)


def _aggregate(command: ArgumentParser) -> None:
    """Give every task a label and its probabilities, by the method of your choice."""
    add = command.add_argument
    add("--method", choices=METHODS, default="auto", help="(default: auto)")
    add("--workers", type=Path, metavar="FILE", help="also write the workers' table")
    add("--known", type=Path, action="append", metavar="FILE", help="true labels to hold fixed")
    add("--probabilities", action=BooleanOptionalAction, help="the p_<class> columns")


def _identify(command: ArgumentParser) -> None:
    """Score every task by its WAUM, and prune the most ambiguous."""
    add = command.add_argument
    add("--alpha", type=_alpha, default=0.1, help="the share to prune, or auto (default: 0.1)")
    add("--per-class", action=BooleanOptionalAction, default=True, help="a cut in each class")
    add("--stacked", action=BooleanOptionalAction, help="one network for all workers (the default)")
    add("--epochs", type=_count, default=150, metavar="N", help="(default: 150)")
    _add_task_flags(command)


def _add_task_flags(command: ArgumentParser) -> None:
    """The flags that `label` and `identify` share."""
    add = command.add_argument
    add("--exclude-workers", type=comma_list, action="extend", metavar="A,B", help="ids or aliases")
    add("--no-report", action="store_true", help="write the tables alone")
    add = command.add_argument_group("the tasks themselves").add_argument
    add("--features", type=Path, metavar="FILE", help="a table with task ids, or a .npy array")
    add("--images", type=Path, metavar="DIR", help="a folder or zip, with files named after tasks")
    add("--text", type=Path, metavar="FILE", help="a table with task ids, or a line per task")
    add("--feature-id", metavar="COLUMN", help="ids' column, or none, natural, from-0, from-1")
    add("--backbone", type=_model, metavar="NAME", help="the model that embeds, or its folder")
    add("--save-features", type=Path, metavar="FILE", help="save the embeddings, for --features")
    add("--device", default="cpu", metavar="NAME", help="such as cuda, mps or auto (default: cpu)")


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise ArgumentTypeError(f"{text!r} is not a whole number below 2³¹")
    return int(text)


def _count(text: str) -> int:
    if _seed(text) == 0:
        raise ArgumentTypeError("0 is not a whole number from 1 up")
    return int(text)


def _alpha(text: str) -> float | str:
    if text == "auto":
        return text
    if not re.fullmatch(r"0\.?|0?\.[0-9]+", text):
        raise ArgumentTypeError(f"{text!r} is not auto, or a share from 0 to below 1")
    return float(text)


def _destination(text: str) -> Path | None:
    return None if text == "-" else Path(text)


def _saved_file(text: str) -> Path:
    """The report's command names a file in ~/Downloads, and not every shell expands the ~."""
    return Path(os.path.expanduser(text))


def _model(text: str) -> Path | str:
    return Path(text) if Path(text).is_dir() else text
