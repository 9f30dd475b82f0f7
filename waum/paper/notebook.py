"""One notebook: its settings, its execution by papermill, and its committed copy."""

import ast
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jupytext
import nbformat

from waum.errors import MissingData, WaumError
from waum.files import write_text

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
WIDGET = "application/vnd.jupyter.widget-view+json"

# Appended to each run and removed after it: which files of the package did the notebook load?
PROBE = """import json as _json, sys as _sys
_waum = [m for name, m in list(_sys.modules.items()) if name.partition(".")[0] == "waum"]
print(_json.dumps(sorted(m.__file__ for m in _waum if m.__file__)))"""


@dataclass(frozen=True)
class Notebook:
    """A percent script. The `waum` entry of its header is described in docs/notebooks.md."""

    script: Path

    @property
    def name(self) -> str:
        return self.script.stem

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(jupytext.read(self.script).metadata.get("waum", {}))

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The values in the `parameters` cell."""
        cells = jupytext.read(self.script).cells
        source = "\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", []))
        lines = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
        return {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}

    def execute(
        self, parameters: dict[str, Any], target: Path, environment: dict[str, str]
    ) -> list[str]:
        """Run into the file `target`, and return the package's files that the run loaded."""
        notebook = jupytext.read(self.script)
        notebook.metadata["kernelspec"] = KERNEL
        notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
        write_text(target, nbformat.writes(notebook))
        command = [sys.executable, "-m", "papermill", target, target, "--cwd", self.script.parent]
        command += ["--no-progress-bar", "--no-request-save-on-cell-execute"]
        command += ["-y", json.dumps(parameters)]
        ended = subprocess.run(
            list(map(str, command)),
            env=os.environ | environment | {"JUPYTER_PREFER_ENV_PATH": "1"},
            capture_output=True,
            text=True,
            errors="replace",
        )
        notebook = nbformat.read(target, as_version=4)
        for output in (o for cell in notebook.cells for o in cell.get("outputs", [])):
            if output.output_type == "error":
                if output.ename == MissingData.__name__:
                    raise MissingData(output.evalue)
                raise WaumError(f"{output.ename}: {output.evalue}")
        if ended.returncode:
            raise WaumError((ended.stderr.strip() or "papermill was stopped").splitlines()[-1])
        loaded = json.loads("".join(output.text for output in notebook.cells.pop().outputs))
        write_text(target, nbformat.writes(notebook))
        return list(loaded)

    def publish(self, executed: Path) -> None:
        """Make `executed` the script's pair, without what papermill added to it."""
        notebook = jupytext.read(self.script)
        ran = nbformat.read(executed, as_version=4).cells
        ran = [cell for cell in ran if "injected-parameters" not in cell.metadata.get("tags", [])]
        count = 0
        for n, (cell, done) in enumerate(zip(notebook.cells, ran, strict=True)):
            cell.id = f"cell-{n}"
            cell.metadata = {"tags": cell.metadata["tags"]} if "tags" in cell.metadata else {}
            if cell.cell_type == "code":
                count += 1
                cell.execution_count = count
                # A widget is dead without its kernel, and would show as an error.
                cell.outputs = [o for o in done.outputs if WIDGET not in o.get("data", {})]
                for output in cell.outputs:
                    if "execution_count" in output:
                        output.execution_count = count
        notebook.metadata.pop("jupytext", None)
        notebook.metadata.update(kernelspec=KERNEL, language_info={"name": "python"})
        write_text(self.script.with_suffix(".ipynb"), nbformat.writes(notebook) + "\n")


def notebooks_in(folder: Path) -> list[Notebook]:
    return [Notebook(script.absolute()) for script in sorted(folder.glob("[0-9][0-9]_*.py"))]
