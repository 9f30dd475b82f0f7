"""One of the project's notebooks: its settings, its execution, and its committed copy."""

import ast
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from companion import kernel
from waum.errors import WaumError
from waum.files import write_text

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
    def source(self) -> NotebookNode:
        return kernel.read_script(self.script)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(self.source.metadata.get("waum", {}))

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The values in the `parameters` cell."""
        cells = [cell for cell in self.source.cells if _has_tag(cell, "parameters")]
        try:
            lines = ast.parse("\n".join(cell.source for cell in cells)).body
            assignments = [line for line in lines if isinstance(line, ast.Assign)]
            return {ast.unparse(a.targets[0]): ast.literal_eval(a.value) for a in assignments}
        except (SyntaxError, ValueError):
            raise WaumError(
                f"{self.script}: each parameter must be a plain value, such as 0.1 or [1, 2]"
            ) from None

    def execute(
        self,
        parameters: dict[str, Any],
        target: Path,
        environment: Mapping[str, str],
        on_stderr: Callable[[str], None] = lambda text: None,
    ) -> list[str]:
        """Run into the file `target`, and return the package's files that the run loaded."""
        notebook = kernel.read_script(self.script)
        notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
        executed = kernel.execute(
            notebook,
            parameters,
            target,
            cwd=self.script.parent,
            environment=environment,
            on_stderr=on_stderr,
        )
        printed = [o.text for o in executed.cells.pop().outputs if o.get("name") == "stdout"]
        if not printed:
            raise WaumError("the notebook exited before its last cell")
        write_text(target, nbformat.writes(executed))
        return list(json.loads("".join(printed)))

    def publish(self, executed: Path) -> None:
        """Make `executed` the script's pair, without what papermill added to it."""
        notebook = kernel.read_script(self.script)
        ran = nbformat.read(executed, as_version=4).cells
        ran = [cell for cell in ran if not _has_tag(cell, "injected-parameters")]
        if [cell.source for cell in ran] != [cell.source for cell in notebook.cells]:
            raise WaumError(f"{self.script} was edited while it ran; run it again to publish it")
        count = 0
        for n, (cell, done) in enumerate(zip(notebook.cells, ran, strict=True)):
            cell.id = f"cell-{n}"
            if cell.cell_type == "code":
                count += 1
                cell.execution_count = count
                cell.outputs = list(filter(_is_worth_keeping, done.outputs))
                for output in cell.outputs:
                    if "execution_count" in output:
                        output.execution_count = count
        notebook.metadata["language_info"] = {"name": "python"}
        write_text(self.script.with_suffix(".ipynb"), nbformat.writes(notebook) + "\n")


def notebooks_in(folder: Path) -> list[Notebook]:
    return [Notebook(script.absolute()) for script in sorted(folder.glob("**/[0-9][0-9]_*.py"))]


def _has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _is_worth_keeping(output: NotebookNode) -> bool:
    """A widget is dead without its kernel, and a download's progress is no result."""
    is_download = output.get("name") == "stderr" and all(
        line.startswith(("Download", "Could not download")) for line in output.text.splitlines()
    )
    return not is_download and WIDGET not in output.get("data", {})
