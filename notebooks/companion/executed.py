"""Read what executed notebooks hold: their tables and figures, and what went wrong in their run."""

import json
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

UNFINISHED = ".unfinished"  # in a folder of results: a folder for each run that did not finish
ERROR = "error.txt"  # in such a folder, if an error stopped the run
TITLE = re.compile(r"\A# (.+)\n*")

Notebooks = dict[str, NotebookNode]
Items = dict[str, dict[str, Any]]


def read(*folders: Path) -> Notebooks:
    """The notebooks in these folders, by name."""
    files = [file for folder in folders for file in sorted(folder.glob("[0-9][0-9]_*.ipynb"))]
    return {file.stem: nbformat.reader.reads(file.read_text("utf-8")) for file in files}


def title(name: str, notebook: NotebookNode) -> str:
    """The heading that opens the notebook, or its name if it has none."""
    opening = next((cell.source for cell in notebook.cells if cell.cell_type == "markdown"), "")
    heading = TITLE.match(opening)
    return heading[1] if heading else name


def items(notebooks: Notebooks) -> Items:
    """What `Run` noted of each table and figure, by its id."""
    found = {}
    for name, notebook in notebooks.items():
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            if about := output.get("metadata", {}).get("waum"):
                maker = {"notebook": name, "heading": title(name, notebook)}
                found[about.id] = {**about, **maker, "output": output}
    return found


def noted(results: Path, name: str, key: str) -> list[str]:
    """One of the lists that a notebook's `Run` saved."""
    part = results / "parts" / f"{name}.json"
    return list(json.loads(part.read_bytes()).get(key, [])) if part.exists() else []


def stopped(results: Path) -> dict[str, str]:
    """The notebooks whose latest run into this folder did not finish, each with the reason."""
    reasons = {}
    for folder in sorted(results.glob(f"{UNFINISHED}/[0-9][0-9]_*")):
        error = folder / ERROR
        reasons[folder.name] = error.read_text("utf-8") if error.exists() else "It was interrupted."
    return reasons
