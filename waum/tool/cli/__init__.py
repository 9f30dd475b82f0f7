"""The `waum` command. Results go to files or to stdout, and everything else to stderr."""

import logging
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from waum.errors import WaumError, WaumWarning
from waum.tool.cli.options import parser

log = logging.getLogger("waum")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 when done, 1 on bad input, 2 on a bad command line, 130 when interrupted."""
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115, it was closed by `2>&-`
    arguments = parser().parse_args(argv)
    arguments.warnings = []  # for the report and the summary

    def show(message: Any, *_: Any) -> None:
        if str(message) not in arguments.warnings:
            arguments.warnings.append(str(message))
            log.warning(f"waum: warning: {message}")

    terminal = logging.StreamHandler()
    terminal.setFormatter(_ForTerminal())
    with ExitStack() as afterwards, warnings.catch_warnings(action="always", category=WaumWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        afterwards.callback(log.setLevel, log.level)
        afterwards.callback(log.removeHandler, terminal)
        afterwards.callback(setattr, log, "propagate", log.propagate)
        log.addHandler(terminal)
        log.propagate = False
        log.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
        if threading.current_thread() is threading.main_thread():  # `kill` acts like Ctrl-C
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            afterwards.callback(signal.signal, signal.SIGTERM, usual)
        try:
            import_module(f"waum.tool.cli.{arguments.command}").run(arguments)
        except BrokenPipeError:  # as under `| head`: the reader has all that it wants
            pass
        except KeyboardInterrupt:
            log.error("waum: interrupted")
            return 130
        except (WaumError, OSError, MemoryError) as error:
            place = getattr(error, "filename", None)
            cause = f"{place}: {error.args[-1]}" if place else str(error) or "out of memory"
            log.error(f"waum: error: {cause}")
            return 1
    return 0


class _ForTerminal(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Without the advice meant for Python, and without control codes from a user's file."""
        message = re.sub(r" \(in Python, [\w=, ]+\)", "", record.getMessage())
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], message)
