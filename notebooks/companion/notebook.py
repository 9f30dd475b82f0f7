"""A notebook's script: its parameters, its execution with papermill, and its committed copy."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from companion.executed import items
from waum.datasets import data_folder
from waum.files import atomic, write_text

WIDGET = "application/vnd.jupyter.widget-view+json"
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
# The tags that fold a cell in the book, by the metadata that does the same in JupyterLab.
FOLDS = {"source_hidden": "hide-input", "outputs_hidden": "hide-output"}
FIRST_LINES = [
    # Imports create very many objects, which the garbage collector would scan again and again.
    "__import__('gc').set_threshold(1_000_000)",
    # Without ipywidgets, tqdm warns when a library imports it. Nobody sees a widget in this run.
    "__import__('warnings').filterwarnings('ignore', 'IProgress not found')",
]
START_UP = ["-c", "; ".join(FIRST_LINES), "--HistoryManager.enabled=False"]
PAPERMILL = {
    "progress_bar": False,
    "request_save_on_cell_execute": False,
    "start_timeout": 600,
    "shutdown_kernel": "immediate",  # unloading torch would take two seconds
}
FOLDERS = {"output", "results", "cache"}  # the parameters that the runner sets itself
kernels: list[AsyncKernelManager] = []


class Notebook:
    def __init__(self, script: Path) -> None:
        self.script, self.name, self.source = script.absolute(), script.stem, jupytext.read(script)
        self.source.metadata.pop("jupytext", None)
        self.source.metadata.update(kernelspec=KERNELSPEC, language_info={"name": "python"})
        self.settings: dict[str, Any] = self.source.metadata.get("waum", {})
        self.recorded = self.script.parent / "companion" / "recorded" / "parts"  # not in beyond/
        self.defaults: dict[str, Any] = {}
        for n, cell in enumerate(self.source.cells):
            tags = cell.metadata.get("tags", [])
            folds = {key: True for key, tag in FOLDS.items() if {tag, "hide-cell"} & set(tags)}
            cell.id = f"cell-{n}"
            cell.metadata = {k: v for k, v in [("tags", tags), ("jupyter", folds)] if v}
            if "parameters" in tags:
                exec(cell.source, {}, self.defaults)

    def execute(self, values: dict[str, Any], target: Path, env: dict[str, str]) -> str | None:
        """Run into the file `target`. Return the error that stopped it, if one did."""
        folder, scratch = self.script.parent, tempfile.TemporaryDirectory(prefix="waum-")
        # One thread is quickest for small networks. IPYTHONDIR keeps start-up files out.
        env = {"OMP_NUM_THREADS": "1", **os.environ, **env, "IPYTHONDIR": scratch.name}
        env |= {"MPLBACKEND": "inline", "WAUM_DATA": str(data_folder())}
        env |= {"TQDM_DISABLE": "1"}  # notebooks run side by side, and their bars would mix
        launch = {"cwd": folder, "env": env, "stdout": DEVNULL, "stderr": DEVNULL}

        class Kernel(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # this interpreter
                await super().start_kernel(**launch, extra_arguments=START_UP)
                kernels.append(self)

        target.parent.mkdir(parents=True)
        try:
            with scratch:
                options = {"kernel_manager_class": Kernel, "stderr_file": sys.stderr, **PAPERMILL}
                executed = papermill.execute_notebook(self.source, target, values, **options)
        except papermill.PapermillExecutionError as error:
            return f"{error.ename}: {error.evalue}"
        except RuntimeError as error:  # the kernel did not start, or died
            return str(error)
        _remove_folders(executed, values)
        write_text(target, nbformat.writes(executed) + "\n")
        return None

    def publish(self, results: Path, docs: Path) -> None:
        """Bring the committed files up to date with the notebook's run in `results`."""
        executed = nbformat.read(results / "notebooks" / f"{self.name}.ipynb", as_version=4)
        self._write_pair(executed)
        self._record_numbers(results)
        self._replace_pictures(executed, results, docs)

    def _write_pair(self, executed: nbformat.NotebookNode) -> None:
        """Write the script's .ipynb with the run's outputs, less its progress and its widgets."""
        ran = {cell.id: cell for cell in executed.cells}
        code = [cell for cell in self.source.cells if cell.cell_type == "code"]
        for count, cell in enumerate(code, 1):
            cell.outputs = list(filter(_is_worth_keeping, ran[cell.id].outputs))
            cell.execution_count = count
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = count
        write_text(self.script.with_suffix(".ipynb"), nbformat.writes(self.source) + "\n")

    def _record_numbers(self, results: Path) -> None:
        """Keep what the run found, for the conclusion to read until `make paper` has run."""
        part = results / "parts" / f"{self.name}.json"
        is_of_the_paper = self.recorded.parents[1].is_dir()
        is_the_conclusion = "results" in self.defaults
        if is_of_the_paper and not is_the_conclusion and part.exists():
            write_text(self.recorded / part.name, part.read_text("utf-8"))

    def _replace_pictures(self, executed: nbformat.NotebookNode, results: Path, docs: Path) -> None:
        """Replace each picture in the folder `docs` that has the name of one of the figures."""
        for item in items({self.name: executed}).values():
            for file in item["files"]:
                picture = docs / Path(file).name
                if picture.suffix == ".png" and picture.exists():
                    with atomic(picture) as scratch:
                        shutil.copyfile(results / file, scratch)


def _is_worth_keeping(output: nbformat.NotebookNode) -> bool:
    return output.get("name") != "stderr" and WIDGET not in output.get("data", {})


def _remove_folders(executed: nbformat.NotebookNode, values: dict[str, Any]) -> None:
    """Take the runner's folders out of a notebook that it ran, which may be shared or run again."""
    settings = {name: value for name, value in values.items() if name not in FOLDERS}
    executed.metadata.papermill.update(parameters=settings, input_path=None, output_path=None)
    for cell in list(executed.cells):
        if "injected-parameters" in cell.metadata.tags:
            lines = [f"{name} = {value!r}" for name, value in settings.items()]
            cell.source = "\n".join(["# The settings of this run", *lines])
            if not settings:
                executed.cells.remove(cell)
