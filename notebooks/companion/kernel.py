"""Execute a notebook with papermill. `make paper` and the commands' report both go through here."""

import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbformat import NotebookNode

from waum.errors import MissingData, WaumError
from waum.files import write_text

KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}

# The tags that fold a cell in the book, and the metadata that does the same in JupyterLab.
FOLDING = {
    "hide-input": {"source_hidden": True},
    "hide-output": {"outputs_hidden": True},
    "hide-cell": {"source_hidden": True, "outputs_hidden": True},
}

# Imports and plots create millions of objects. By default the garbage collector keeps scanning
# them, and again several times at exit: seconds of each notebook.
START_UP = (
    "--IPKernelApp.code_to_run="
    "import atexit, gc; gc.set_threshold(200_000); atexit.register(gc.freeze); del atexit, gc"
)

logging.getLogger("papermill").setLevel(logging.CRITICAL)
_running: set[AsyncKernelManager] = set()


def read_script(path: Path) -> NotebookNode:
    """The notebook of a jupytext script, with its cells folded as their tags ask."""
    notebook = jupytext.read(path)
    notebook.metadata.pop("jupytext", None)
    notebook.metadata["kernelspec"] = KERNELSPEC
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        for tag in filter(FOLDING.__contains__, tags):
            cell.metadata.setdefault("jupyter", {}).update(FOLDING[tag])
    return notebook


def execute(
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    target: Path,
    *,
    cwd: Path,
    environment: Mapping[str, str] | None = None,
    on_stderr: Callable[[str], None] = lambda text: None,
) -> NotebookNode:
    """Run `notebook` in the folder `cwd`, and save it as `target`, even if a cell fails.

    `on_stderr` receives what the cells write to stderr, as they write it. A failed cell raises a
    WaumError with its exception's name and message. Several threads may call this at once.
    """
    started: list[NotebookNode] = []  # papermill's own copy, which it fills as it goes
    with tempfile.TemporaryDirectory(prefix="waum-kernel-") as scratch:
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                dict(parameters),
                progress_bar=False,
                start_timeout=600,
                kernel_manager_class=_kernel_manager(cwd, environment or {}, scratch),
                extra_arguments=[START_UP],
                stderr_file=SimpleNamespace(write=on_stderr, flush=lambda: None),
                on_notebook_start=lambda notebook: started.append(notebook),
            )
        except papermill.PapermillExecutionError as error:
            with suppress(OSError):  # on a full disk, the cell's error is the one to report
                write_text(target, nbformat.writes(started[0]))
            if error.ename == MissingData.__name__:
                raise MissingData(error.evalue) from None
            raise WaumError(f"{error.ename}: {error.evalue}") from None
        except RuntimeError as error:  # the kernel did not start, or died
            raise WaumError(str(error)) from None
        except OSError as error:  # the kernel's connection file is all that papermill writes
            raise OSError(error.errno, error.strerror, error.filename or scratch) from None
    del executed.metadata.papermill["input_path"]  # a second copy of the whole notebook
    write_text(target, nbformat.writes(executed))
    return executed


def stop_all() -> None:
    """End the kernels that other threads are waiting for; their `execute` then raises."""
    for kernel in list(_running):
        with suppress(RuntimeError):  # it has just ended by itself
            run_sync(kernel.signal_kernel)(signal.SIGTERM)


def _kernel_manager(cwd: Path, environment: Mapping[str, str], scratch: str) -> type:
    """What starts a kernel of this very interpreter, whatever kernels the user has installed."""
    # An empty IPYTHONDIR keeps the user's start-up files out of the results.
    variables = {**os.environ, "IPYTHONDIR": scratch, "MPLBACKEND": "inline", **environment}
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **settings: Any) -> None:
            super().__init__(connection_file=os.path.join(scratch, "kernel.json"), **settings)
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])

        async def start_kernel(self, **settings: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**settings, **silent, cwd=str(cwd), env=variables)
            _running.add(self)

        async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
            _running.discard(self)
            await super().cleanup_resources(restart)

    return OwnKernel
