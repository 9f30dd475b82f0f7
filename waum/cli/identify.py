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

from waum.cli.options import add_shared, check_outputs, destination, read, reading, whole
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
  waum identify votes.csv --features features.npy --alpha auto --per-class -o results
  waum identify export.json --images pictures -o results
  waum identify votes.csv --features features.parquet     tasks.csv on stdout, and no report"""

TABLES = ["tasks.csv", "workers.csv", "scores.npz"]
REPORT = ["report.ipynb", "report.html"]

log = logging.getLogger("waum")


def add_command(commands: Any) -> None:
    command = commands.add_parser(
        "identify", help="doubtful tasks, and a report", description=DESCRIPTION, epilog=EXAMPLES
    )
    add = command.add_argument
    add("-o", "--output", type=destination, metavar="DIR", help="(default: tasks.csv on stdout)")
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
    add("--device", default="cpu", metavar="NAME", help="such as cuda (default: cpu)")
    add("--no-report", action="store_true", help="write the tables alone")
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
    from waum.embed import BACKBONE
    from waum.report.findings import findings
    from waum.report.inputs import gather
    from waum.report.scoring import Training, variant

    _check(arguments)
    folder, arguments.backbone = arguments.output, arguments.backbone or BACKBONE
    names = TABLES if arguments.no_report else TABLES + REPORT
    check_outputs([folder / n for n in names if folder], [*arguments.votes, arguments.features])

    votes = read(arguments, arguments.votes)
    sources = _chosen(arguments, "features images feature_id backbone encoding device")
    x = gather(votes, **sources, progress=not arguments.quiet).x
    stacked, why = variant(votes, arguments.stacked)
    log.info(why)
    how = _chosen(arguments, "epochs seed device") | {"saved": folder and folder / "scores.npz"}
    training = Training(x, votes, stacked, **how, progress=not arguments.quiet)
    scores = training.scores()
    alpha = training.alpha(arguments.per_class) if arguments.alpha == "auto" else arguments.alpha
    kept = prune(votes, scores, alpha, per_class=arguments.per_class)
    found = findings(scores, kept, training.relabelled() if arguments.relabel else None)
    n_pruned, voted = found.pruned.sum(), (votes.votes_per_task > 0).sum()
    log.info(
        f"With alpha = {alpha:g}, pruning takes {n_pruned:,} of {voted:,} tasks. "
        + "Tasks without a vote are flagged too. " * bool(voted < votes.n_tasks)
        + f"Suspected spammers: {found.workers['suspected_spammer'].sum():,}."
    )
    if arguments.per_class and n_pruned < alpha * voted / 2:
        log.info("Each class's share is rounded down, so small classes lose few tasks or none.")
    for caution in found.cautions[:10]:
        advice = "" if arguments.per_class else " --per-class spares rare classes."
        warnings.warn(caution + advice, WaumWarning, stacklevel=1)
    if folder is None:
        write_csv(found.tasks, sys.stdout.buffer)
        return

    with tempfile.TemporaryDirectory(prefix="waum-") as place, ExitStack() as together:
        scratch = Path(place)
        write_table(found.tasks, scratch / "tasks.csv")
        write_table(found.workers, scratch / "workers.csv")
        training.save(scratch / "scores.npz")
        if not arguments.no_report:
            _report(arguments, scratch)
        for name in names:  # no file is replaced until all are whole
            shutil.copyfile(scratch / name, together.enter_context(atomic(folder / name)))
    log.info(f"Wrote {', '.join(names)} in {folder}.")
    if arguments.no_report and (folder / "report.html").exists():
        warnings.warn(f"the report in {folder} is from an earlier run", WaumWarning, stacklevel=1)


def _chosen(arguments: argparse.Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names.split()}


def _report(arguments: argparse.Namespace, folder: Path) -> None:
    """The notebook gets absolute paths, so that it runs wherever it is put."""
    log.info("Making the report.")
    from waum.report.page import write_report

    paths = _chosen(arguments, "features images")
    if Path(arguments.backbone).is_dir():
        paths["backbone"] = Path(arguments.backbone)
    parameters = {name: path and str(path.absolute()) for name, path in paths.items()}
    settings = "feature_id backbone alpha per_class relabel stacked epochs seed device"
    parameters |= {k: v for k, v in _chosen(arguments, settings).items() if k not in paths}
    files = [str(path.absolute()) for path in arguments.votes]
    parameters |= {"votes_file": files if len(files) > 1 else files[0]}
    parameters |= {"reading": reading(arguments), "saved": "scores.npz"}
    write_report(folder, parameters, f"Your own crowd: {arguments.votes[0].name}")


def _check(arguments: argparse.Namespace) -> None:
    if arguments.features is None and arguments.images is None:
        arguments.refuse("give --features FILE or --images DIR")
    if arguments.feature_id is not None and arguments.features is None:
        arguments.refuse("--feature-id goes with --features")
    if arguments.backbone is not None and arguments.features is not None:
        arguments.refuse("--backbone has no use beside --features")
    if arguments.output and arguments.output.exists() and not arguments.output.is_dir():
        raise WaumError(f"{arguments.output} is a file; the output of identify is a folder")
