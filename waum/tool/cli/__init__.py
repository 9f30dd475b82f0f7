"""The `waum` command. Results go to files or to stdout, and everything else to stderr."""

import argparse
import logging
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from waum import __version__
from waum.errors import WaumError, WaumWarning
from waum.tool.cli import aggregate, identify, label
from waum.tool.cli.options import Parser

EXAMPLES = """examples:
  waum label votes.csv --images pictures -o results
  waum aggregate votes.csv -o labels.csv
  waum identify votes.csv --features features.npy -o results

`waum COMMAND --help` tells more."""

log = logging.getLogger("waum")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 when done, 1 on bad input, 2 on a bad command line, 130 when interrupted."""
    if sys.stderr is None:  # it was closed, as by `2>&-`
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    arguments = parser().parse_args(argv)
    with _speaking(arguments.quiet), _stopping_cleanly():
        try:
            arguments.run(arguments)
        except BrokenPipeError:  # as under `| head`: the reader has all that it wants
            pass
        except KeyboardInterrupt:
            log.error("waum: interrupted")
            return 130
        except (WaumError, OSError, MemoryError) as error:
            log.error(f"waum: error: {_cause(error)}")
            return 1
    return 0


def parser() -> argparse.ArgumentParser:
    top = Parser(
        prog="waum",
        description="From a crowd's votes to labels, a list of tasks to check, and a report.",
        epilog=EXAMPLES,
    )
    top.add_argument("--version", action="version", version=f"waum {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    label.add_command(commands)
    aggregate.add_command(commands)
    identify.add_command(commands)
    return top


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "this crowd needs more memory than the machine has"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


class _ForTerminal(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Without the advice meant for Python, and without control codes from a user's file."""
        message = re.sub(r" \(in Python, [\w=, ]+\)", "", record.getMessage())
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], message)


@contextmanager
def _speaking(quiet: bool) -> Iterator[None]:
    said: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:  # the confusions are fitted several times
            said.add(str(message))
            log.warning(f"waum: warning: {message}")

    handler, before = logging.StreamHandler(sys.stderr), (log.level, log.propagate)
    handler.setFormatter(_ForTerminal())
    log.addHandler(handler)
    handler.setLevel(logging.WARNING if quiet else logging.INFO)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", WaumWarning)
            warnings.showwarning = show
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """`kill` acts like Ctrl-C, so that scratch files and the report's kernel go too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
