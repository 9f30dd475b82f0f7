import runpy
from pathlib import Path

import jupytext
import numpy as np
import pytest

from companion.exercises import CHECKS, judge

FOLDER = Path(__file__).parents[1] / "notebooks"
SOLUTIONS = FOLDER / "exercises" / "solutions.py"
BLANKS = [
    cell.source
    for script in sorted(FOLDER.glob("[0-9][0-9]_*.py"))
    for cell in jupytext.read(script).cells
    if "exercise" in cell.metadata.get("tags", [])
]


@pytest.mark.parametrize("name", CHECKS)
def test_an_exercise_runs_on_its_own_and_its_blank_fails(name, capsys):
    (blank,) = [source for source in BLANKS if f'check("{name}"' in source]
    exec(blank, {})
    assert capsys.readouterr().out == "Not answered yet.\n"


def test_every_exercise_has_a_solution_that_passes(capsys):
    runpy.run_path(str(SOLUTIONS))
    assert capsys.readouterr().out.splitlines() == ["Correct."] * len(BLANKS)
    assert all(f'check("{name}"' in SOLUTIONS.read_text("utf-8") for name in CHECKS)


@pytest.mark.parametrize("name", CHECKS)
def test_a_wrong_answer_gets_a_hint(name):
    for wrong in (0.75, [0.2, 0.3, 0.5], lambda *given: given[0]):
        right, message = judge(name, wrong)
        assert not right and "Hint" in message


def sorts_first(softmax, label):
    softmax.sort()
    return softmax[label] - softmax[-2]


def sorts_last(softmax, label):
    voted = softmax[label]
    softmax.sort()
    return voted - softmax[-2]


def ece_of_equal_bins(confidence, right, n_bins):
    bins = np.ceil(confidence * n_bins)
    return np.mean([abs(np.mean((right - confidence)[bins == b])) for b in set(bins)])


def posterior_of_arrays(pi, rho, answers):
    joint = rho * pi[np.arange(answers.shape[0]), :, answers].prod(axis=0)
    return joint / joint.sum()


@pytest.mark.parametrize(
    ("name", "answer", "is_right"),
    [
        ("margin", sorts_first, False),
        ("margin", sorts_last, True),
        ("margin", lambda p, k: round(sorts_last(p, k), 2), True),
        ("margin", lambda p, k: p[k] - np.delete(p, k).max(), False),  # Pleiss's
        ("posterior", posterior_of_arrays, True),
        ("ece", ece_of_equal_bins, False),
        ("unmoved_by_a_liar", ["Dawid-Skene", "glad"], True),
        ("unmoved_by_a_liar", {"Dawid–Skene", "GLAD"}, True),
        ("unmoved_by_a_liar", "dawid_skene and GLAD", True),
        ("unmoved_by_a_liar", ["DS", "GLAD", "naïve soft"], False),
        ("unmoved_by_a_liar", ["DS"], False),
        ("trust_reversed", [0.33, 0, 0.67], True),
        ("trust_reversed", [0.17, 0.33, 0.51], True),
        ("trust_reversed", [0.4, 0, 0.6], False),
        ("calibrated_but_useless", [0.5, 0.25, 0.25], True),
        ("calibrated_but_useless", [0.3, 0.5, 0.2], False),
        ("accurate_spammer", [[0.33, 0.33, 0.33]] * 3, False),
    ],
)
def test_an_answer_is_judged_by_its_substance(name, answer, is_right):
    assert judge(name, answer)[0] == is_right
