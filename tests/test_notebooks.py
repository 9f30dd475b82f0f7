"""The committed notebooks as files. nbval runs them."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jupytext
import nbformat
import pytest
from nbformat import v4

from companion.notebook import Notebook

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
    links = re.findall(r"\]\(([\w./]+\.(?:ipynb|md|py))[)#]", script.read_text("utf-8"))
    assert [link for link in links if not (FOLDER / link).exists()] == []
    assert script.stem == "00_index" or f"({script.stem}.ipynb)" in SCRIPTS[0].read_text("utf-8")


@each_notebook
def test_it_is_safe_to_play_with(script):
    """Run by hand, it saves nothing, and a changed parameter cannot end in a bare error."""
    defaults = Notebook(script).defaults
    assert defaults.get("output") is None and defaults.get("cache") is None
    code = ast.walk(ast.parse(script.read_text("utf-8")))
    assert [node.lineno for node in code if isinstance(node, ast.Assert)] == [], "use run.check"


def test_nbval_fails_on_a_wrong_output_a_false_check_and_a_needless_torch(tmp_path):
    sources = [
        "output = None",
        "print(1 + 1)",
        "from companion.run import Run\nRun('a', output).check(False, 'it is so')",
        "import torch",
    ]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(s, execution_count=1) for s in sources])
    notebook.cells[0].metadata.tags = ["parameters"]
    notebook.cells[1].outputs = [v4.new_output("stream", text="3\n")]
    (folder := tmp_path / "notebooks").mkdir()
    shutil.copy(FOLDER / "conftest.py", folder)
    for suffix, form in {"ipynb": "ipynb", "py": "py:percent"}.items():
        jupytext.write(notebook, folder / f"05_conclusion.{suffix}", fmt=form)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", folder]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "3 failed, 1 passed" in said, said
    for cause in ["Cell outputs differ", "does not hold: it is so", "must not import torch"]:
        assert cause in said
