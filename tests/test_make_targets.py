"""The make targets for a class: the students' copies, and the hand-out."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def make(*arguments, cwd, **variables):
    command = ["make", "-f", ROOT / "Makefile", "VENV=", f"PYTHON={sys.executable}", *arguments]
    subprocess.run(command, cwd=cwd, env=os.environ | variables, check=True)


def test_a_students_work_is_kept_and_git_ignores_it(tmp_path):
    for folder in ("notebooks", "workspace"):
        (tmp_path / folder).mkdir()
    for name in ("00_index.ipynb", "03_waum.ipynb"):
        shutil.copy(ROOT / "notebooks" / name, tmp_path / "notebooks")
    (tmp_path / "workspace" / "03_waum.ipynb").write_text("my answers")
    make("workspace", cwd=tmp_path, JUPYTER_DATA_DIR=str(tmp_path / "jupyter"))
    assert (tmp_path / "workspace" / "03_waum.ipynb").read_text() == "my answers"
    copy, original = (tmp_path / folder / "00_index.ipynb" for folder in ("workspace", "notebooks"))
    assert copy.read_bytes() == original.read_bytes()
    assert "workspace/" in (ROOT / ".gitignore").read_text().split()


def test_the_handout_has_every_notebook_and_no_solution(tmp_path):
    make("handout", f"RESULTS={tmp_path}", cwd=ROOT)
    with tarfile.open(tmp_path / "handout.tar.gz") as archive:
        names = set(archive.getnames())
    notebooks = {f"notebooks/{path.name}" for path in ROOT.glob("notebooks/*.ipynb")}
    assert names > notebooks | {"Makefile", "pyproject.toml", "waum/paper/exercises.py"}
    assert [name for name in names if "solutions" in name or name.startswith(".git")] == []
