"""Run a notebook's code in a process of its own, so that no student's code touches another's."""

import ast
import faulthandler
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

Result = TypeVar("Result")

STATEMENT_SECONDS = 60
NOTEBOOK_SECONDS = 900
MOST_PASSES = 3
# These are imported once for the whole class, which saves seconds on every notebook.
PRELOADED = ["assignment.marking", "companion.plots", "waum.scoring.identify"]


class Shell(InteractiveShell):
    """IPython as in a notebook, with nobody watching."""

    def enable_gui(self, gui: Any = None) -> None:
        """`%matplotlib` calls this."""

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """Errors are read from each statement's result."""


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call it in a new process and an empty folder. If that process dies: `BrokenProcessPool`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, _prepare, (folder,)) as process,
    ):
        return process.submit(function, *arguments).result()


def _prepare(folder: str) -> None:
    os.chdir(folder)
    os.environ["IPYTHONDIR"] = folder
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    faulthandler.dump_traceback_later(NOTEBOOK_SECONDS, exit=True)


@contextmanager
def time_limit() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TimeoutError(f"it took over {STATEMENT_SECONDS} seconds")

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(STATEMENT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)


def statements(cell: str) -> list[str]:
    """A cell's statements, without their comments. A cell that is not Python stays whole."""
    try:
        tree = ast.parse(TransformerManager().transform_cell(cell))
    except (SyntaxError, ValueError):
        return [cell]
    return [ast.unparse(statement) for statement in tree.body]


def run(cells: list[str], skipped: Collection[str] = ()) -> tuple[dict[str, Any], dict[str, str]]:
    """The names that the cells define, and the error of each statement that failed.

    It goes on after an error, so a failed import or print costs nothing else in its cell. If a cell
    was moved above one that it needs, everything runs again, as it would at a second Run All.
    """
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}), display_page=True)
    code = [each for cell in cells for each in statements(cell) if each not in skipped]
    for _ in range(MOST_PASSES):
        errors = {}
        for statement in code:
            with time_limit():
                outcome = shell.run_cell(statement)
            if not outcome.success:
                errors[statement] = outcome.error_before_exec or outcome.error_in_exec
        shell.user_ns.setdefault("student_id", "")  # its cell may have been deleted
        lacked = [error.name for error in errors.values() if isinstance(error, NameError)]
        if not any(name in shell.user_ns for name in lacked):
            break
    causes = {where: f"{type(error).__name__}: {error}" for where, error in errors.items()}
    return shell.user_ns, causes
