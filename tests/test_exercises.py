import runpy
from pathlib import Path

import jupytext
import numpy as np
import pytest

from companion.exercises import CHECKS, judge

FOLDER = Path(__file__).parents[1] / "notebooks"
PAPER = [path for path in sorted(FOLDER.glob("[0-9][0-9]_*.py")) if 1 <= int(path.name[:2]) <= 13]


def exercises_of(script):
    cells = jupytext.read(script).cells
    return [cell.source for cell in cells if "exercise" in cell.metadata.get("tags", [])]


@pytest.mark.parametrize("script", PAPER, ids=lambda path: path.stem)
def test_the_blanks_fail(script, capsys, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    blanks = exercises_of(script)
    exec("\n".join(blanks), {})
    assert 2 <= len(blanks) <= 3
    assert capsys.readouterr().out.splitlines() == ["Not answered yet."] * len(blanks)


def test_every_exercise_has_a_solution_that_passes(capsys):
    runpy.run_path(str(FOLDER / "exercises" / "solutions.py"))
    assert capsys.readouterr().out.splitlines() == ["Correct."] * len(CHECKS)
    asked = "".join(source for script in PAPER for source in exercises_of(script))
    solved = (FOLDER / "exercises" / "solutions.py").read_text("utf-8")
    assert all(f'check("{name}"' in text for name in CHECKS for text in (asked, solved))


@pytest.mark.parametrize("name", CHECKS)
def test_a_wrong_answer_gets_a_hint(name):
    for wrong in (0.75, [0.2, 0.3, 0.5], lambda *given: given[0]):
        right, message = judge(name, wrong)
        assert not right and "Hint" in message


def test_pleiss_margin_is_not_taken_for_the_papers():
    assert not judge("margin", lambda p, k: p[k] - np.delete(p, k).max())[0]
