"""Mark one submission: run its code, and then test what that code has defined.

The tests are not in the student's file, so no edit to its cells can change or remove them.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jupytext
from nbformat import NotebookNode

import waum
from assignment.running import apart, run, time_limit
from companion.homework import ABLATION, TITLES, Mistake, ablation_answer, examples, try_examples
from waum.evaluation import Difference
from waum.simulate.classifiers import three_rings

MASTER = Path(__file__).with_name("master.py")
GIVEN = ("crowd", "scores")  # the cells that make the student's data
HIDDEN_SEED = 1  # of the examples, which are the same for the whole class
POINTS = 2  # for each part
ROUNDING = 0.001  # a student may copy a number that was printed with three decimals


@dataclass
class Marks:
    student_id: str
    mistakes: dict[str, str]  # a sentence for each part that is wrong
    errors: dict[str, str]  # for each statement that failed
    ablation: tuple[float, str] | None

    @property
    def points(self) -> dict[str, int]:
        return {part: 0 if part in self.mistakes else POINTS for part in TITLES}


def name_of(cell: NotebookNode) -> str:
    """The name that the master gives to a cell. Its copies and its halves have it too."""
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


@cache
def master_cells() -> dict[str, str]:
    return {name_of(cell): cell.source for cell in jupytext.read(MASTER).cells}


def mark(notebook: NotebookNode, blanks: set[str]) -> Marks:
    """`blanks` are the statements to fill in. A copy of one that was left blank hides no answer."""
    marks = apart(_run_and_test, _code(notebook), blanks)
    if marks.ablation is None:
        return marks
    mistake = _ablation_mistake(*marks.ablation, _right_gain(marks.student_id))
    is_earlier_copy = not any("companion.homework" in cell.source for cell in notebook.cells)
    if mistake and is_earlier_copy:
        earlier_gain = _right_gain(marks.student_id, paper_rings=True)
        if not _ablation_mistake(*marks.ablation, earlier_gain):
            return marks
    if mistake:
        marks.mistakes[ABLATION] = mistake
    return marks


def _code(notebook: NotebookNode) -> list[str]:
    """The code cells, with the given ones put back if they were edited or deleted."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    given = {name: master_cells()[name] for name in GIVEN}
    code = [given.get(name_of(cell), cell.source) for cell in cells]
    return code + [source for source in given.values() if source not in code]


def _run_and_test(cells: list[str], blanks: set[str]) -> Marks:
    hidden = examples(HIDDEN_SEED)  # first, as the student's code may change NumPy's settings
    namespace, errors = run(cells, skipped=blanks)
    marks = Marks(str(namespace["student_id"]).strip(), {}, errors, None)
    for part in TITLES:
        try:
            with time_limit():
                if part == ABLATION:
                    marks.ablation = ablation_answer(namespace)
                else:
                    try_examples(hidden[part], namespace)
        except Mistake as mistake:
            marks.mistakes[part] = str(mistake)
    return marks


def _ablation_mistake(gain: float, verdict: str, right: Difference) -> str:
    if abs(gain - right.mean) > ROUNDING:
        return f"Your gain is {gain:+.3f}, but on your crowd it is {right}."
    if verdict not in verdicts(right):
        return f'Your gain is right, but with its interval, {right}, "{verdict}" does not follow.'
    return ""


def verdicts(gain: Difference) -> set[str]:
    """What may be read from the interval. An end that rounds to 0 may be read either way."""
    follows = {
        "helps": gain.low > -ROUNDING / 2,
        "hurts": gain.high < ROUNDING / 2,
        "cannot tell": gain.low < ROUNDING / 2 and gain.high > -ROUNDING / 2,
    }
    return {verdict for verdict, holds in follows.items() if holds}


@cache
def _right_gain(student_id: str, paper_rings: bool = False) -> Difference:
    return apart(_solve_ablation, student_id, paper_rings)


def _solve_ablation(student_id: str, paper_rings: bool) -> Difference:
    if paper_rings:
        # A student who worked with release 0364754 may have typed the gain on its crowd. That
        # release drew both pairs of rings from one seed. The change holds for this process only.
        waum.simulate.three_circles = three_rings  # type: ignore[assignment]
    solution = [master_cells()[name] for name in (*GIVEN, "ablation")]
    namespace, errors = run([f"student_id = {student_id!r}", *solution])
    if errors:
        raise RuntimeError(f"the master's own solution failed: {errors}")
    return namespace["gain"]
