"""The graded assignment, from handing it out to the table of points."""

import subprocess
import sys
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks" / "assignment"


def make(*arguments):
    command = ["make", "-C", FOLDER.parents[1], "VENV=", f"PYTHON={sys.executable}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def by_name(notebook):
    named = {c.metadata.nbgrader["grade_id"]: c for c in notebook.cells if "nbgrader" in c.metadata}
    return named | {"student_id": notebook.cells[1]}


@pytest.fixture(scope="module")
def handed_out(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    run = make("assignment", f"RESULTS={results}")
    assert run.returncode == 0, run.stderr
    return results / "assignment.ipynb"


def test_the_students_copy_has_no_answer_and_no_hidden_test(handed_out):
    text = handed_out.read_text("utf-8")
    for secret in ("SOLUTION", "HIDDEN", "einsum", "nansum", "_assert_close", "opposite verdicts"):
        assert secret in (FOLDER / "master.py").read_text("utf-8") and secret not in text
    assert text.count("raise NotImplementedError") == 5


def test_a_right_a_wrong_and_a_damaged_submission(handed_out, tmp_path):
    master = by_name(jupytext.read(FOLDER / "master.py"))
    solved = {name: cell.source for name, cell in master.items() if "BEGIN SOLUTION" in cell.source}
    right = solved | {"student_id": 'student_id = "A123"'}
    right["aum"] = right["aum"].replace("own = ", "np.log(np.zeros(1))\n    own = ")  # it warns
    wrong = {
        "student_id": "student_id = 456",
        "dawid_skene": "def dawid_skene(answers, n_classes, iterations):\n"
        "    fit = waum.dawid_skene(waum.Votes.from_matrix(answers), max_iter=iterations, tol=0)\n"
        "    return fit.proba, fit.confusions",
        # This one passes the test that the student sees.
        "aum": solved["aum"].replace(").mean(axis=0)", ").clip(0).mean(axis=0)"),
        "waum": solved["waum"].replace("np.nansum(trusts, axis=1)", "3"),
        "3_waum": "",  # a test that was emptied is put back
    }
    for name, answers in {"Ann Lee [1]": right, "wrong": wrong}.items():
        notebook = nbformat.read(handed_out, as_version=4)
        for cell, source in answers.items():
            by_name(notebook)[cell].source = source
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    (tmp_path / "damaged.ipynb").write_text("{")

    run = make("grade", f"SUBMISSIONS={tmp_path}", f"RESULTS={tmp_path}")
    assert run.returncode != 0 and "not this assignment: damaged.ipynb\n" in run.stderr, run.stderr
    grades = pd.read_csv(tmp_path / "grades.csv", index_col="file")
    assert grades.loc["Ann Lee [1].ipynb", ["id", "total"]].tolist() == ["A123", 12]
    assert grades.loc["wrong.ipynb", ["id", "total", "3_trust"]].tolist() == ["456", 2, 2]
    assert pd.isna(grades.loc["damaged.ipynb", "total"])
    assert "must not call waum" in (tmp_path / "feedback" / "wrong.html").read_text("utf-8")
