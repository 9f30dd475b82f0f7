"""`waum identify`: from votes and features to doubtful tasks and a report."""

import argparse
import logging
from functools import partial
from typing import Any

from waum.tool.cli.inputs import absolute, add_content, check_content, chosen, load, sources
from waum.tool.cli.options import add_shared, destination, read, whole
from waum.tool.cli.outputs import Writer, check_folder, report_files, to_stdout, write_folder
from waum.tool.output import write_table
from waum.tool.report.notes import Notes

DESCRIPTION = """Score each task by its WAUM, prune the most doubtful, and label the others anew.

The output folder gets:
  tasks.csv     every task: waum, pruned, label, probabilities
  workers.csv   every worker: votes, accuracy with its interval, spam score, confusions
  report.html   one self-contained page
  report.ipynb  the notebook behind the page, to open and go on with
  scores.npz    the scores, so that another --alpha needs no new training"""
EXAMPLES = """examples:
  waum identify votes.csv --features features.npy -o results
  waum identify Batch_123_results.csv --features songs.csv --alpha 0.05 -o results
  waum identify votes.csv --features features.npy --alpha auto --per-class -o results
  waum identify export.json --images pictures -o results
  waum identify votes.csv --features features.parquet     tasks.csv on stdout, and no report"""

FILES = ["tasks.csv", "workers.csv", "scores.npz"]

log = logging.getLogger("waum")


def add_command(commands: Any) -> None:
    command = commands.add_parser(
        "identify", help="doubtful tasks, and a report", description=DESCRIPTION, epilog=EXAMPLES
    )
    add = command.add_argument
    add("-o", "--output", type=destination, metavar="DIR", help="(default: tasks.csv on stdout)")
    add_content(command)
    add(
        "--alpha",
        type=_alpha,
        default=0.1,
        metavar="A",
        help="the share to prune, or auto to choose it by cross-validation (default: 0.1)",
    )
    add("--per-class", action="store_true", help="prune each class apart, which spares rare ones")
    add("--relabel", action="store_true", help="label from the votes and the features together")
    add(
        "--stacked",
        action=argparse.BooleanOptionalAction,
        help="one network for all the workers (default: when they have few votes each)",
    )
    add("--epochs", type=whole(1), default=150, metavar="N", help="(default: 150)")
    add_shared(command)
    command.set_defaults(run=run, refuse=command.error)


def _alpha(text: str) -> float | str:
    if text == "auto":
        return text
    try:
        if 0 <= float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not auto, or a share from 0 to below 1")


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that `waum aggregate` does not wait for them.
    from waum.tool.report import advice
    from waum.tool.report.findings import prune_crowd
    from waum.tool.report.scoring import Training, require_rankable, variant

    if not (arguments.features or arguments.images or arguments.text):
        arguments.refuse("give --features FILE or --images DIR, or --text FILE")
    check_content(arguments)
    check_folder(arguments, FILES, sources(arguments))
    folder, notes = arguments.output, Notes()

    with notes.taking(pass_on=True):
        votes = read(arguments, arguments.votes)
        require_rankable(votes)
        inputs = load(arguments, votes)
        stacked, why = variant(inputs.votes, arguments.stacked)
        log.info(why)
        how = chosen(arguments, "epochs seed device") | {"saved": folder and folder / "scores.npz"}
        training = Training(inputs.x, inputs.votes, stacked, **how, progress=not arguments.quiet)
        found = prune_crowd(training, arguments.alpha, arguments.per_class, arguments.relabel)
    for sentence in advice.in_short(found):
        log.info(sentence)
    if folder is None:
        to_stdout(found.tasks)
        return

    files: dict[str, Writer] = {
        "tasks.csv": partial(write_table, found.tasks),
        "workers.csv": partial(write_table, found.workers),
        "scores.npz": training.save,
    }
    settings = chosen(arguments, "alpha per_class relabel stacked epochs")
    settings["saved"] = absolute(folder / "scores.npz")
    computed = {"notes": notes, "inputs": inputs, "found": found, "outcome": found}
    write_folder(folder, files | report_files(arguments, "identify", settings, computed))
