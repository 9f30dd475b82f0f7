"""`waum aggregate`: from votes to labels."""

import argparse
import inspect
import logging
from functools import partial
from pathlib import Path
from typing import Any

from waum.aggregate.methods import METHODS
from waum.errors import WaumError
from waum.tool.cli.options import add_shared, check_outputs, destination, read
from waum.tool.cli.outputs import (
    Writer,
    add_probabilities,
    to_stdout,
    wants_probabilities,
    write_together,
)
from waum.tool.output import check_suffix, write_table
from waum.tool.read.known import read_known
from waum.tool.report.workers import workers_table

DESCRIPTION = """Give each task a label and a probability for each class.

The output has the columns task, label, confidence, votes, tied, and p_<class> for each class."""
EXAMPLES = """examples:
  waum aggregate votes.csv                        labels on stdout
  waum aggregate Batch_123_results.csv -o labels.csv --workers workers.csv
  waum aggregate votes.xlsx --task photo --worker who --label species --method glad
  waum aggregate classifications.csv --workflow 6122 --question T0 --repeats first
  waum aggregate votes.csv --known gold.csv -o labels.parquet"""

log = logging.getLogger("waum")


def add_command(commands: Any) -> None:
    command = commands.add_parser(
        "aggregate", help="labels from votes", description=DESCRIPTION, epilog=EXAMPLES
    )
    add = command.add_argument
    add(
        "-o",
        "--output",
        type=destination,
        metavar="FILE",
        help=".csv, .tsv or .parquet (default: stdout)",
    )
    add(
        "--method",
        choices=list(METHODS),
        default="ds",
        metavar="NAME",
        help=f"{', '.join(METHODS)} (default: ds, Dawid-Skene; auto averages several models)",
    )
    add(
        "--workers",
        type=Path,
        metavar="FILE",
        help="also write each worker's votes, estimated accuracy, spam score and confusions",
    )
    add("--known", type=Path, metavar="FILE", help="true labels to hold fixed: columns task, label")
    add_probabilities(command)
    add_shared(command)
    command.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    outputs = [path for path in (arguments.output, arguments.workers) if path is not None]
    check_outputs(outputs, [*arguments.votes, arguments.known])
    for path in outputs:
        check_suffix(path)
    method = METHODS[arguments.method]
    if arguments.known and not _takes(method, "known"):
        able = ", ".join(name for name in METHODS if _takes(METHODS[name], "known"))
        raise WaumError(f"--known needs one of these methods: {able}")

    votes = read(arguments, arguments.votes)
    options = {"seed": arguments.seed} if _takes(method, "seed") else {}
    if arguments.known:
        options["known"] = read_known(arguments.known, votes, arguments.encoding, arguments.classes)
    if large := votes.n_votes > 500_000:
        log.info(f"Fitting {arguments.method}.")
    result = method(votes, **options)
    if large:
        log.info("Writing.")
    labels = result.to_frame(proba=wants_probabilities(arguments, votes))

    files: dict[Path, Writer] = {}
    if arguments.workers:
        files[arguments.workers] = partial(write_table, workers_table(result))
    if arguments.output:
        files[arguments.output] = partial(write_table, labels)
    write_together(files)
    if not arguments.output:
        to_stdout(labels)
    fit = f" in {result.n_iter} iterations" if result.n_iter else ""
    wrote = f" Wrote {' and '.join(map(str, outputs))}." if outputs else ""
    tied = int((labels["tied"] & (labels["votes"] > 0)).sum())
    log.info(f"Labelled by {result.method}{fit}; tied tasks: {tied:,}.{wrote}")


def _takes(method: Any, keyword: str) -> bool:
    return keyword in inspect.signature(method).parameters
