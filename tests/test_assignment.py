"""The graded assignment, from handing it out to the table of points."""

import copy
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from assignment import gradebook
from assignment.__main__ import students_copy
from assignment.marking import HIDDEN_SEED, master_cells, name_of, verdicts
from companion import homework
from waum.evaluation import Difference

ROOT = Path(__file__).parents[1]
SOLVED = {name: master_cells()[name] for name in ("dawid_skene", "aum", "waum", "ablation")}
FUNCTIONS = "\n".join(SOLVED[name] for name in ("dawid_skene", "aum", "waum"))

WITH_LOOPS_AND_LOGS = """
from copy import copy
from tqdm import tqdm

def dawid_skene(answers, n_classes, iterations):
    labels = np.array([np.bincount(row[row >= 0], minlength=n_classes) for row in answers], float)
    labels /= labels.sum(axis=1, keepdims=True)
    for _ in tqdm(range(iterations)):
        logs, confusions = np.tile(np.log(labels.mean(axis=0) + 1e-9), (len(answers), 1)), []
        for votes in answers.T:
            counts = np.array([labels[votes == k].sum(axis=0) for k in range(n_classes)]).T + 1e-6
            confusions.append(counts / counts.sum(axis=1, keepdims=True))
            logs[votes >= 0] += np.log(confusions[-1] + 1e-9).T[votes[votes >= 0]]
        labels = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return copy(labels), confusions

def aum(softmaxes, voted):
    print(softmaxes)
    own = [[epoch[i, k] for i, k in enumerate(voted)] for epoch in softmaxes]
    softmaxes.sort()
    return np.mean(own - softmaxes[..., -2], axis=0).round(3)

def trust(confusion, softmax):
    return [sum(p * confusion[k, k] for k, p in enumerate(row)) for row in softmax]

def weighted_aum(aums, trusts):
    import pandas as pd
    np.log(0)
    return pd.DataFrame(aums * trusts).sum(axis=1) / pd.DataFrame(trusts).sum(axis=1)
"""


def mistakes(code, seed):
    namespace, found = {"np": np}, {}
    exec(code, namespace)
    for part, examples in homework.examples(seed).items():
        try:
            homework.try_examples(examples, namespace)
        except homework.Mistake as mistake:
            found[part] = str(mistake)
    return found


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("seed", [0, HIDDEN_SEED])
@pytest.mark.parametrize("code", [FUNCTIONS, WITH_LOOPS_AND_LOGS], ids=["master", "loops"])
def test_right_answers_pass_in_any_style(code, seed):
    assert mistakes(code, seed) == {}


@pytest.mark.parametrize("seed", [0, HIDDEN_SEED])
@pytest.mark.parametrize(
    ("right", "wrong", "part", "sentence"),
    [
        ("labels.mean(axis=0) * ", "", "1_one_iteration", "your labels are wrong"),
        ("labels.mean(axis=0) * ", "", "1_your_crowd", "your labels are wrong"),
        ("range(iterations)", "range(1)", "1_your_crowd", "your labels are wrong"),
        ("return labels, confusions", "return labels", "1_your_crowd", "labels and the confusions"),
        ("-2]).mean(axis=0)", "-2]).clip(0).mean(axis=0)", "2_aum", "come third or last"),
        ("-2]).mean(axis=0)", "-2]).mean()", "2_aum", "the shape (), and not (2,)"),
        ("confusion.diagonal()", "confusion.diag()", "3_trust", "stopped with AttributeError"),
        ("np.nansum(trusts, axis=1)", "trusts.sum(axis=1)", "3_waum", "you have nan"),
        ("def aum(", "from waum.algorithm import aum\ndef unused(", "2_aum", "calls waum"),
    ],
)
def test_a_wrong_answer_gets_a_sentence_before_and_after_it_is_handed_in(
    right, wrong, part, sentence, seed
):
    assert sentence in mistakes(FUNCTIONS.replace(right, wrong), seed)[part]


def test_the_ablation_takes_one_number_or_its_interval():
    for gain in (0.02, np.float32(0.02), [0.02], Difference(0.02, -0.01, 0.05)):
        answer = homework.ablation_answer({"gain": gain, "verdict": "Cannot tell "})
        assert answer == (pytest.approx(0.02), "cannot tell")
    for gain in (..., None, "much", 2.0, [0.02] * 5):
        with pytest.raises(homework.Mistake, match="one number"):
            homework.ablation_answer({"gain": gain, "verdict": "helps"})
    assert verdicts(Difference(0.02, 0.0002, 0.04)) == {"helps", "cannot tell"}
    assert verdicts(Difference(-0.02, -0.03, -0.01)) == {"hurts"}


def test_the_students_copy_has_no_answer_and_runs_to_its_end(capsys):
    notebook, namespace = students_copy(), {}
    text = nbformat.writes(notebook)
    for secret in ("SOLUTION", "einsum", "nansum", "opposite verdicts"):
        assert secret in "".join(master_cells().values()) and secret not in text
    for cell in notebook.cells:
        stops_nothing = "raises-exception" in cell.metadata.get("tags", [])
        if cell.cell_type == "code" and not stops_nothing and name_of(cell) != "scores":
            exec(cell.source, namespace)
    assert capsys.readouterr().out.count("Not answered") == len(homework.TITLES)


def test_two_students_files_of_one_name_keep_a_row_each():
    rows = [{"file": "a.ipynb", "id": "", "total": ""}]
    grades = [("ann", "4"), ("bob", "6"), ("ann", "8"), ("", "")]
    places = [gradebook.enter(rows, {"file": "a.ipynb", "id": i, "total": t}) for i, t in grades]
    assert places == [1, 2, 1, 3]
    assert [row["total"] for row in rows] == ["8", "6", ""]


def submission(student_id, **answers):
    """The students' copy, filled in, and its cells by name."""
    notebook = students_copy()
    cells = {name_of(cell): cell for cell in notebook.cells} | {"student_id": notebook.cells[1]}
    for name, source in (answers | {"student_id": f"student_id = {student_id!r}"}).items():
        cells[name].source = source
    return notebook, cells


def edited_in_jupyterlab():
    """Right answers, in cells that were split, copied, moved and deleted."""
    notebook, cells = submission("S2024001", **SOLVED)
    second_half = copy.deepcopy(cells["waum"])
    cells["waum"].source, start, rest = cells["waum"].source.partition("def weighted_aum")
    second_half.source = start + rest
    cells["aum"].source = f"%matplotlib inline\nimport not_installed\n{SOLVED['aum']}"
    notebook.cells.remove(cells["ablation"])
    notebook.cells.insert(2, cells["ablation"])
    for name in ("crowd", "2_aum", "at_work"):
        notebook.cells.remove(cells[name])
    blank_copy = submission("")[1]["dawid_skene"]
    shadowing = new_code_cell("from copy import copy\nsum = print = None")
    notebook.cells += [second_half, copy.deepcopy(cells["aum"]), blank_copy, shadowing]
    return notebook


def test_a_class_is_graded_and_earlier_grades_are_kept(tmp_path):
    # Release 0364754 had no `check`, and gave this id that gain, on other points than today's.
    typed = 'gain = 0.077\nverdict = "helps"'
    earlier_copy, cells = submission("S2024001", waum=WITH_LOOPS_AND_LOGS, ablation=typed)
    cells["crowd"].source = cells["crowd"].source.replace("companion.homework", "")
    wrong = {
        "aum": SOLVED["aum"].replace("own = ", "own = = "),
        "waum": SOLVED["waum"].replace("np.nansum(trusts, axis=1)", "3"),
        "ablation": 'gain, verdict = 0.5, "helps"',
        "discussion": "<b>It depends.</b>",
    }
    crashing = new_code_cell("import os\nos._exit(1)")
    files = {
        "a_crash": nbformat.v4.new_notebook(cells=[crashing, new_code_cell("student_id = 1")]),
        "b_edited": edited_in_jupyterlab(),
        "c_wrong": submission("s2024001", **wrong)[0],
        "late/d_typed": earlier_copy,
        "e_no_id": submission("", aum=SOLVED["aum"])[0],
    }
    (folder := tmp_path / "handed in").joinpath("late").mkdir(parents=True)
    for name, notebook in files.items():
        (folder / f"{name}.ipynb").write_text(nbformat.v4.writes(notebook), "utf-8")
    (folder / "f_damaged.ipynb").write_text("{")
    (folder / "g.pdf").touch()
    earlier = "file,id,total,essay\nearly.ipynb,007,10,good\nb_edited.ipynb,S2024001,2,fair\n"
    (tmp_path / "grades.csv").write_text(earlier)

    command = ["make", "grade", "VENV=", f"PYTHON={sys.executable}", f"RESULTS={tmp_path}"]
    command.append(f"SUBMISSIONS={folder}")
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "Not graded: a_crash.ipynb, f_damaged.ipynb\n" in run.stderr, run.stderr
    assert run.returncode != 0 and "left out: g.pdf" in run.stdout and "same id" in run.stdout

    grades = pd.read_csv(tmp_path / "grades.csv", index_col="file", dtype=str, na_filter=False)
    assert grades["total"].to_dict() == {
        "early.ipynb": "10",
        "a_crash.ipynb": "",
        "b_edited.ipynb": "12",
        "c_wrong.ipynb": "2",
        "late/d_typed.ipynb": "12",
        "e_no_id.ipynb": "2",
        "f_damaged.ipynb": "",
    }
    assert grades.loc["early.ipynb", "id"] == "007"
    assert grades.loc[["early.ipynb", "b_edited.ipynb"], "essay"].tolist() == ["good", "fair"]
    for name, reason in {
        "a_crash": "ended Python",
        "e_no_id": "blank",
        "f_damaged": "JSON",
    }.items():
        assert reason in grades.loc[f"{name}.ipynb", "remark"]
    page = (tmp_path / "feedback" / "c_wrong.html").read_text("utf-8")
    for words in ("2. The AUM", "SyntaxError", "Your gain is +0.500", "&lt;b&gt;It depends"):
        assert words in page
    assert "<script" not in page and (tmp_path / "feedback" / "late" / "d_typed.html").exists()
