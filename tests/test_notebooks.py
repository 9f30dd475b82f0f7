"""The committed notebooks as files. nbval runs them."""

import re
import subprocess
import sys
from pathlib import Path

import jupytext
import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
SCRIPTS = sorted(FOLDER.glob("[0-9][0-9]_*.py"))
each_notebook = pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)


def cells(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in notebook.cells]


@each_notebook
def test_the_pair_agrees(script):
    source, executed = jupytext.read(script), nbformat.read(script.with_suffix(".ipynb"), 4)
    assert cells(source) == cells(executed), f"run: make notebooks ONLY={script.stem}"
    assert source.metadata.get("waum") == executed.metadata.get("waum")


@each_notebook
def test_the_committed_copy_is_executed_small_and_portable(script):
    text = script.with_suffix(".ipynb").read_text("utf-8")
    code = [cell for cell in nbformat.reads(text, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    assert not [
        o
        for cell in code
        for o in cell.outputs
        if o.output_type == "error" or o.get("name") == "stderr"
    ]
    assert len(text) < 1_500_000
    assert not re.search(r"[\s\"'(]/(home|tmp|root|Users|work)/", text)


@each_notebook
def test_links_lead_somewhere(script):
    links = re.findall(r"\]\(([\w./]+\.(?:ipynb|md))\)", script.read_text("utf-8"))
    assert [link for link in links if not (FOLDER / link).exists()] == []
    assert script.stem == "00_index" or f"({script.stem}.ipynb)" in SCRIPTS[0].read_text("utf-8")


def test_nbval_fails_when_a_result_is_made_wrong(tmp_path):
    notebook = nbformat.read(FOLDER / "01_introduction.ipynb", 4)
    last = next(n for n, cell in enumerate(notebook.cells) if "from_frame" in cell.source)
    notebook.cells = notebook.cells[: last + 1]
    notebook.cells[last].source = notebook.cells[last].source.replace("(table)", "(table[1:])")
    nbformat.write(notebook, tmp_path / "wrong.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "wrong.ipynb"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 1 and "Cell outputs differ" in ended.stdout
    assert "1 failed" in ended.stdout and "8 votes" in ended.stdout
