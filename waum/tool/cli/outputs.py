"""How every command writes: to stdout, or to files that are replaced only when all are whole."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from waum.errors import WaumError, WaumWarning
from waum.files import atomic
from waum.tool.cli.inputs import parameters
from waum.tool.cli.options import check_outputs
from waum.tool.output import write_csv
from waum.tool.read.names import listing
from waum.votes import Votes

Writer = Callable[[Path], object]

REPORT = ["report.ipynb", "report.html"]
PROBABILITY_COLUMNS = 100  # with more classes, the p_<class> columns are written on request only

log = logging.getLogger("waum")


def add_probabilities(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--probabilities",
        action=argparse.BooleanOptionalAction,
        help=f"the p_<class> columns (default: with up to {PROBABILITY_COLUMNS} classes)",
    )


def wants_probabilities(arguments: argparse.Namespace, votes: Votes) -> bool:
    if arguments.probabilities is None and votes.n_classes > PROBABILITY_COLUMNS:
        log.info(
            f"With over {PROBABILITY_COLUMNS} classes, p_<class> columns need --probabilities."
        )
        return False
    return arguments.probabilities is not False


def to_stdout(table: pd.DataFrame) -> None:
    if sys.stdout is None:
        raise WaumError("stdout is closed, so the result has nowhere to go; name a place with -o")
    try:
        write_csv(table, sys.stdout.buffer)
        sys.stdout.flush()
    except OSError as error:
        # Python would try again when it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "stdout") from None


def bytes_writer(content: bytes) -> Writer:
    return lambda path: path.write_bytes(content)


def write_together(files: Mapping[Path, Writer]) -> None:
    """Each writer fills a scratch file beside its target. No target is replaced until all have."""
    with ExitStack() as together:
        for path, write in files.items():
            try:
                write(together.enter_context(atomic(path.resolve())))
            except OSError as error:
                raise WaumError(f"{path} cannot be written: {error.strerror or error}") from None


def check_folder(
    arguments: argparse.Namespace, names: list[str], inputs: Iterable[Path | None]
) -> None:
    """Refuse, before any work, an output folder that cannot take these files and the report."""
    outputs = [arguments.save_features] if arguments.save_features else []
    if folder := arguments.output:
        if folder.exists() and not folder.is_dir():
            raise WaumError(f"{folder} is a file; this command's output is a folder")
        outputs += [folder / name for name in names + ([] if arguments.no_report else REPORT)]
    check_outputs(outputs, inputs)


def report_files(
    arguments: argparse.Namespace, command: str, settings: dict[str, Any], computed: dict[str, Any]
) -> dict[str, Writer]:
    """`settings` are the command's own parameters in the report's notebook, and `computed` holds
    the variables that the notebook would compute from them."""
    if arguments.no_report:
        return {}
    log.info("Making the report.")
    from waum.tool.report.page import make_report

    title = f"Your own crowd: {listing([path.name for path in arguments.votes], 3)}"
    texts = make_report(command, parameters(arguments) | settings, computed, title)
    writers = (bytes_writer(text.encode(errors="replace")) for text in texts)
    return dict(zip(REPORT, writers, strict=True))


def write_folder(folder: Path, files: Mapping[str, Writer]) -> None:
    write_together({folder / name: write for name, write in files.items()})
    log.info(f"Wrote {', '.join(files)} in {folder}.")
    if "report.html" not in files and (folder / "report.html").exists():
        warnings.warn(f"the report in {folder} is from an earlier run", WaumWarning, stacklevel=1)
