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
PAPER = sorted(FOLDER.glob("[0-9][0-9]_*.py"))
SCRIPTS = PAPER + sorted(FOLDER.glob("beyond/[0-9][0-9]_*.py"))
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
    assert "error" not in [output.output_type for cell in code for output in cell.outputs]
    assert len(text) < 1_500_000
    assert not re.search(r"[\s\"'(]/(home|tmp|root|Users|work)/", text)


@each_notebook
def test_links_lead_somewhere(script):
    links = re.findall(r"\]\(([\w./]+\.(?:ipynb|md|py))[)#]", script.read_text("utf-8"))
    assert [link for link in links if not (script.parent / link).exists()] == []
    assert script == PAPER[0] or f"{script.stem}.ipynb)" in PAPER[0].read_text("utf-8")


@each_notebook
def test_it_is_safe_to_play_with(script):
    """Run by hand, it saves nothing, and a changed parameter cannot end in a bare error."""
    defaults = Notebook(script).defaults
    assert defaults.get("output") is None and defaults.get("cache") is None
    code = ast.walk(ast.parse(script.read_text("utf-8")))
    assert [node.lineno for node in code if isinstance(node, ast.Assert)] == [], "use run.check"


@pytest.mark.parametrize("script", PAPER, ids=lambda path: path.stem)
def test_nbval_runs_the_papers_notebooks_at_full_size(script):
    check = Notebook(script).settings.get("check", {})
    assert check != "quick" and all(str(file).startswith("$WAUM_DATA") for file in check.values())


def test_nbval_ignores_under_a_quarter_of_the_outputs_of_the_papers_notebooks():
    ignored = [
        any(tag.startswith(("nbval-ignore", "nbval-skip")) for tag in cell.metadata.get("tags", []))
        for script in PAPER
        for cell in nbformat.read(script.with_suffix(".ipynb"), 4).cells
        for _ in cell.get("outputs", [])
    ]
    assert sum(ignored) < len(ignored) / 4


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
