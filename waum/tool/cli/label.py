"""`waum label`: the best labels that we can give, a list of what to check, and the next round."""

import argparse
import codecs
import io
import json
import logging
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from waum.errors import WaumError
from waum.tool.cli.inputs import absolute, add_content, check_content, chosen, load, sources
from waum.tool.cli.options import add_shared, check_outputs, destination, read, reading, whole
from waum.tool.cli.outputs import (
    Writer,
    add_probabilities,
    bytes_writer,
    check_folder,
    report_files,
    to_stdout,
    wants_probabilities,
    write_folder,
)
from waum.tool.output import LONG_NUMBER, write_csv, write_table
from waum.tool.read.names import counted
from waum.tool.report.notes import Notes

if TYPE_CHECKING:
    from waum.tool.cli.rounds import Round
    from waum.tool.report.labelled import Labelled

DESCRIPTION = """Give every task its best label, and list the tasks most worth checking.

The output folder gets:
  labels.csv    every task: label, confidence, probabilities
  review.csv    the tasks to check; fill in true_label, and give it back as --known
  workers.csv   every worker: votes, accuracy with its interval, suspected spammers
  summary.json  the figures for a data card
  report.html   one self-contained page, which starts with what to do next
  report.ipynb  the notebook behind the page, to open and go on with

A later run into the same folder keeps the known labels, and says what changed."""
EXAMPLES = """examples:
  waum label votes.csv -o results
  waum label export.json --images pictures -o results
  waum label votes.csv --text sentences.csv --budget 50 --sample 100 -o results
  waum label votes.csv more.csv --known results/review.csv --exclude-workers w7 -o results
  waum label votes.csv --gold results/sample.csv -o results"""

FILES = ["labels.csv", "workers.csv", "summary.json", "changes.csv"]

log = logging.getLogger("waum")


def add_command(commands: Any) -> None:
    command = commands.add_parser(
        "label", help="the best labels, and what to check", description=DESCRIPTION, epilog=EXAMPLES
    )
    add = command.add_argument
    add("-o", "--output", type=destination, metavar="DIR", help="(default: labels.csv on stdout)")
    add(
        "--known",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="true labels, such as a filled-in review.csv; they are never overruled",
    )
    add(
        "--gold",
        type=Path,
        metavar="FILE",
        help="true labels of a random sample, to measure the accuracy and calibrate",
    )
    add("--budget", type=whole(1), default=100, metavar="N", help="tasks to check (default: 100)")
    add("--sample", type=whole(1), metavar="N", help="also draw sample.csv, to fill in for --gold")
    add_probabilities(command)
    add_content(command)
    add_shared(command)
    command.set_defaults(run=run, refuse=command.error)


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that `waum aggregate` does not wait for them.
    from waum.tool.cli.rounds import Round
    from waum.tool.report import advice
    from waum.tool.report.labelled import label_crowd

    _check(arguments)
    this = Round([path.name for path in arguments.votes], arguments.output, arguments.known)
    notes = Notes()
    with notes.taking(pass_on=True):
        inputs = load(arguments, read(arguments, arguments.votes))
        labelled = label_crowd(
            inputs,
            this.known_files(),
            previous=this.previous,
            reading=reading(arguments),
            **chosen(arguments, "gold budget seed device"),
        )
    for sentence in advice.in_short(labelled):
        log.info(sentence)
    labels = labelled.labels_table(wants_probabilities(arguments, inputs.votes))
    if (folder := arguments.output) is None:
        to_stdout(labels)
        return

    files = {"labels.csv": partial(write_table, labels)} | _files(arguments, this, labelled, notes)
    settings = {
        "known": absolute(folder / "known.csv") if labelled.known else None,
        "gold": absolute(arguments.gold),
        "budget": arguments.budget,
    }
    computed = {"notes": notes, "inputs": inputs, "labelled": labelled, "outcome": labelled}
    files |= report_files(arguments, "label", settings, computed)
    # Last of all, so that a file which is saved while the command runs is kept too.
    replaced = [folder / name for name in ("review.csv", "known.csv") if name in files]
    this.keep_edits(replaced, read=[*this.carried, *_true_labels(arguments)])
    write_folder(folder, files)
    if len(labelled.queue):
        review = shlex.quote(str(folder / "review.csv"))
        log.info(
            f"Next: fill in the column true_label of {review}, and run this command again with "
            f"--known {review}"
        )


def _true_labels(arguments: argparse.Namespace) -> list[Path]:
    return [path for path in (*arguments.known, arguments.gold) if path is not None]


def _check(arguments: argparse.Namespace) -> None:
    check_content(arguments)
    folder = arguments.output
    if arguments.sample and folder is None:
        arguments.refuse("--sample needs -o DIR")
    for path in _true_labels(arguments):  # before the embedding, which may be long
        if not path.is_file():
            raise WaumError(f"{path}: there is no such file")
    check_folder(arguments, FILES, [*sources(arguments), *_true_labels(arguments)])
    if folder is not None:
        # These may be given as true labels: an edited one is copied before it is replaced.
        check_outputs([folder / "review.csv"], sources(arguments))
        check_outputs([folder / "known.csv"], [*sources(arguments), arguments.gold])


def _files(
    arguments: argparse.Namespace, this: "Round", labelled: "Labelled", notes: Notes
) -> dict[str, Writer]:
    """All but the labels and the report."""
    from waum.tool.cli.rounds import digest
    from waum.tool.report.summary import summarise

    contents = {"review.csv": _for_spreadsheet(labelled.queue)}
    if len(known := this.known_table(labelled.known, labelled.inputs.votes)):
        contents["known.csv"] = _for_spreadsheet(known)
    summary = summarise(labelled) | {
        "votes_files": this.votes_files,
        "seed": arguments.seed,
        "warnings": notes.warnings,
        "sha256": {name: digest(content) for name, content in contents.items()},
    }
    contents["summary.json"] = (json.dumps(summary, indent=2, allow_nan=False) + "\n").encode()
    if arguments.sample and (arguments.output / "sample.csv").exists():
        log.info("There is a sample.csv already, and it is left as it is.")
    elif arguments.sample:
        sample = labelled.sample(arguments.sample, arguments.seed)
        log.info(f"Drew {counted(len(sample), 'task')} at random, to fill in and give as --gold.")
        contents["sample.csv"] = _for_spreadsheet(sample)

    files = {name: bytes_writer(content) for name, content in contents.items()}
    files["workers.csv"] = partial(write_table, labelled.workers)
    if labelled.changes:
        files["changes.csv"] = partial(write_table, labelled.changes.labels)
    return files


def _for_spreadsheet(table: pd.DataFrame) -> bytes:
    """CSV that survives Excel, which rounds long numbers unless an apostrophe comes first, and
    garbles whatever is not ASCII unless the file starts with a byte-order mark."""
    tasks = table["task"].astype(str).str.replace(f"({LONG_NUMBER})", r"'\1", regex=True)
    write_csv(table.assign(task=tasks), stream := io.BytesIO())
    content = stream.getvalue()
    return content if content.isascii() else codecs.BOM_UTF8 + content
