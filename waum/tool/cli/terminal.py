"""What a run says on stderr: its log, its warnings and its progress."""

import io
import logging
import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress

from waum.errors import WaumWarning

log = logging.getLogger("waum")


@contextmanager
def terminal(quiet: bool) -> Iterator[list[str]]:
    """Show the log and each warning once, and treat `kill` like Ctrl-C.

    It yields a list that gathers the warnings, for the report. Everything is put back afterwards,
    since `main` may be called from another program.
    """
    warned: list[str] = []

    def show(warning: object, *_: object) -> None:
        if str(warning) not in warned:
            warned.append(str(warning))
            log.warning(f"waum: warning: {warning}")

    handler = logging.StreamHandler()
    handler.setFormatter(_ForTerminal())
    with ExitStack() as afterwards, warnings.catch_warnings(action="always", category=WaumWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        afterwards.callback(log.setLevel, log.level)
        afterwards.callback(log.removeHandler, handler)
        afterwards.callback(setattr, log, "propagate", log.propagate)
        log.addHandler(handler)
        log.propagate = False
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        if quiet:  # this hides the progress bars; the handler already holds the real stderr
            afterwards.enter_context(redirect_stderr(io.StringIO()))
        with suppress(ValueError):  # only the main thread may handle a signal
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            afterwards.callback(signal.signal, signal.SIGTERM, usual)
        yield warned


@contextmanager
def silence() -> Iterator[None]:
    """For work that repeats the main work, and would only repeat its messages."""
    log.disabled = True
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.disabled = False


class _ForTerminal(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Drop the advice meant for Python, and spell out any control code from a user's file."""
        message = re.sub(r" \(in Python, [\w=, ]+\)", "", record.getMessage())
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], message)
