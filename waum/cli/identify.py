"""`waum identify`: from votes and features to doubtful tasks and a report."""

import argparse
import logging
import shutil
import sys
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from waum.cli.options import add_shared, check_outputs, read, reading, whole
from waum.errors import WaumError, WaumWarning
from waum.files import atomic
from waum.formats.output import write_csv, write_table
from waum.scoring.pruning import prune

DESCRIPTION = """Score each task by its WAUM, prune the most doubtful, and label the others anew.

The output folder gets:
  tasks.csv     every task: waum, pruned, label, probabilities
  workers.csv   every worker: votes, estimated accuracy, spam score, confusions
  report.html   one self-contained page
  report.ipynb  the notebook behind the page, to open and go on with
  scores.npz    the scores, so that another --alpha needs no new training"""
EXAMPLES = """examples:
  waum identify votes.csv --features features.npy -o results
  waum identify Batch_123_results.csv --features songs.csv --alpha 0.05 -o results
  waum identify export.json --task image --images pictures -o results
  waum identify votes.csv --features features.parquet     tasks.csv on stdout, and no report"""

TABLES = ["tasks.csv", "workers.csv", "scores.npz"]
REPORT = ["report.ipynb", "report.html"]

log = logging.getLogger("waum")


def add_command(commands: Any) -> None:
    command = commands.add_parser(
        "identify", help="doubtful tasks, and a report", description=DESCRIPTION, epilog=EXAMPLES
    )
    add = command.add_argument
    add("-o", "--output", type=Path, metavar="DIR", help="(default: tasks.csv on stdout)")
    add("--features", type=Path, metavar="FILE", help="a .npy array, or a table with task ids")
    add("--feature-id", metavar="COLUMN", help="that table's column of task ids")
    add(
        "--images",
        type=Path,
        metavar="DIR",
        help="a folder or zip file of images named after their tasks; beside --features they are "
        "only shown",
    )
    add("--backbone", metavar="NAME", help="a timm model, or its folder (default: a ResNet-18)")
    add("--alpha", type=_alpha, default=0.1, metavar="A", help="the share to prune (default: 0.1)")
    add(
        "--stacked",
        action=argparse.BooleanOptionalAction,
        help="one network for all the workers (default: when they have few votes each)",
    )
    add("--epochs", type=whole(1), default=150, metavar="N", help="(default: 150)")
    add("--device", default="cpu", metavar="NAME", help="such as cuda (default: cpu)")
    add("--no-report", action="store_true", help="write the tables alone")
    add_shared(command)
    command.set_defaults(run=run, refuse=command.error)


def _alpha(text: str) -> float:
    try:
        if 0 <= float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a share, from 0 to below 1, such as 0.1")


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that `waum aggregate` does not wait for them.
    from waum.embed import BACKBONE, is_folder
    from waum.report.findings import findings
    from waum.report.inputs import gather
    from waum.report.scoring import save, scores_for, variant

    folder, backbone = arguments.output, arguments.backbone or BACKBONE
    _check(arguments)
    names = TABLES if arguments.no_report else TABLES + REPORT
    check_outputs([folder / n for n in names if folder], [arguments.votes, arguments.features])

    votes = read(arguments, arguments.votes)
    sources = {
        "features": arguments.features and str(arguments.features.absolute()),
        "images": arguments.images and str(arguments.images.absolute()),
        "feature_id": arguments.feature_id,
        "backbone": str(Path(backbone).absolute()) if is_folder(backbone) else backbone,
    }
    how = {"device": arguments.device, "progress": not arguments.quiet}
    x = gather(
        votes,
        arguments.features,
        arguments.images,
        arguments.feature_id,
        backbone,
        arguments.encoding,
        **how,
    ).x
    stacked, why = variant(votes, arguments.stacked)
    log.info(why)
    training = {"epochs": arguments.epochs, "seed": arguments.seed}
    saved = folder and folder / "scores.npz"
    scores = scores_for(x, votes, stacked, saved=saved, **training, **how)
    pruning = {"alpha": arguments.alpha}
    found = findings(scores, prune(votes, scores, **pruning))
    log.info(
        f"Pruned {found.pruned.sum():,} of {votes.n_tasks:,} tasks; "
        f"suspected spammers: {found.workers['suspected_spammer'].sum():,}."
    )
    for caution in found.cautions[:10]:
        warnings.warn(caution, WaumWarning, stacklevel=1)
    if folder is None:
        write_csv(found.tasks, sys.stdout.buffer)
        return

    with tempfile.TemporaryDirectory(prefix="waum-") as name, ExitStack() as together:
        scratch = Path(name)
        write_table(found.tasks, scratch / "tasks.csv")
        write_table(found.workers, scratch / "workers.csv")
        save(scratch / "scores.npz", scores, x, **training)
        if not arguments.no_report:
            log.info("Making the report.")
            from waum.report.page import write_report

            parameters = sources | training | pruning
            parameters |= {"votes_file": str(arguments.votes.absolute()), "saved": "scores.npz"}
            parameters |= {"reading": reading(arguments), "stacked": arguments.stacked}
            parameters |= {"device": arguments.device}
            write_report(scratch, parameters, f"Your own crowd: {arguments.votes.name}")
        for name in names:  # no file is replaced until all are whole
            shutil.copyfile(scratch / name, together.enter_context(atomic(folder / name)))
    log.info(f"Wrote {', '.join(names)} in {folder}.")
    if arguments.no_report and (folder / "report.html").exists():
        warnings.warn(f"the report in {folder} is from an earlier run", WaumWarning, stacklevel=1)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.features is None and arguments.images is None:
        arguments.refuse("give --features FILE or --images DIR")
    if arguments.feature_id is not None and arguments.features is None:
        arguments.refuse("--feature-id goes with --features")
    if arguments.backbone is not None and arguments.features is not None:
        arguments.refuse("--backbone has no use beside --features")
    if arguments.output and arguments.output.exists() and not arguments.output.is_dir():
        raise WaumError(f"{arguments.output} is a file; the output of identify is a folder")
