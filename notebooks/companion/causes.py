"""Why a number differs from print: other readings of the paper, and other draws of its crowd."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from companion import scorecard
from companion.plots.display import say

if TYPE_CHECKING:
    from companion.run import Run

Readings = dict[str, pd.DataFrame]
"""One table, or some of its rows, under each reading. Names may be "<cause>: <variant>"."""

DRAW = "another draw of the crowd"

RULE = """\
A **reading** is another way to do something that the paper leaves open. It counts as the cause of a
difference if it matches that number by the scorecard's rule, and also fits its row of the table:
it matches most of the row, and more of it than we do. A match that stands alone may be chance, and
the cause stays unknown. A random draw or a setting that the paper does not give counts as the cause
if the printed number lies within the range that we get by varying it, which is a weaker test.
Either way the number still *differs*: a cause shows what could have happened, not what did.
"""


def printed_and_ours(run: "Run", item: str) -> list[tuple[Any, dict[str, Any], str]]:
    """The numbers of `item` that are compared with print: the paper's, ours, and the verdict."""
    table, compared = scorecard.printed(), []
    for paper in table[table["item"] == item].itertuples():
        found = run.numbers.get((item, paper.row, paper.metric))
        verdict, _ = scorecard.judge(paper, found)
        if found and verdict in ("reproduced", "differs"):
            compared.append((paper, found, verdict))
    return compared


def differing_rows(run: "Run", item: str) -> set[str]:
    """The rows of `item` in which a number differs from print."""
    return {paper.row for paper, _, verdict in printed_and_ours(run, item) if verdict == "differs"}


def try_readings(run: "Run", item: str, readings: Callable[[], Readings], n: int) -> None:
    """Enter what each reading, a mean of `n` repetitions, gives for the numbers that differ."""
    if not (rows := differing_rows(run, item)):
        why = "a stand-in is not compared with print" if run.stand_in else "nothing differs"
        return say(f"{item} needs no other reading: {why}.")
    numbers = [each for each in printed_and_ours(run, item) if each[0].row in rows]
    shown = {
        (paper.row, paper.metric): {
            "printed": paper.text,
            "ours": _ticked(found["ours"], verdict == "reproduced"),
        }
        for paper, found, verdict in numbers
    }
    for name, table in readings().items():
        for row in rows.intersection(table.index):
            own = [each for each in numbers if each[0].row == row]
            for metric, cell in _try_on_row(run, name, table.loc[row], own, n).items():
                shown[row, metric][name] = cell
    cells = pd.DataFrame(shown.values(), [", ".join(key) for key in shown]).fillna("")
    run.table(
        "differences_" + item.lower().replace("'", "").replace(" ", "_"),
        cells.rename_axis("number"),
        f"{item}: the rows that differ from print, under other readings (simulated workers). "
        "A ✓ marks a match by the scorecard's rule.",
    )


def try_draws(run: "Run", item: str, draws: pd.DataFrame, cause: str = DRAW) -> None:
    """Enter whether each number that differs lies in the range of `draws`, a row per run."""
    for paper, _, verdict in printed_and_ours(run, item):
        values = draws.loc[draws["method"] == paper.row].get(paper.metric, ())
        if verdict == "differs" and len(values):
            low, high = min(values), max(values)
            spread = f"{cause}: {len(values)} runs give {low:.3f} to {high:.3f}."
            if low <= paper.printed <= high:
                _record(run, paper, f"Within reach of {spread}", cause)
            else:
                _record(run, paper, f"Out of reach of {spread}")


def summary(run: "Run", item: str) -> str:
    """How many numbers of `item` are reproduced, and the causes of the others, in a sentence."""
    if not (numbers := printed_and_ours(run, item)):
        return f"{item} is a stand-in at these settings, and is not compared with print."
    causes = [found.get("cause") for _, found, verdict in numbers if verdict == "differs"]
    counts = pd.Series([f"explained by {c}" if c else "of unknown cause" for c in causes])
    others = "".join(f"; {n} {words}" for words, n in counts.value_counts().items())
    return f"{item}: {len(numbers) - len(causes)} of {len(numbers)} numbers reproduced{others}."


def _try_on_row(
    run: "Run", name: str, values: pd.Series, numbers: list[tuple[Any, Any, str]], n: int
) -> dict[str, str]:
    """Apply `RULE` to one reading of one row, and return its cells for display."""
    tried = [(paper, verdict) for paper, _, verdict in numbers if paper.metric in values]
    matches = [
        scorecard.agrees(paper, values[paper.metric], values.get(f"{paper.metric} sd", 0.0), n)
        for paper, _ in tried
    ]
    ours = sum(verdict == "reproduced" for _, verdict in tried)
    fits = sum(matches) > max(len(tried) / 2, ours, 1)
    share = f"{sum(matches)} of the {len(tried)} numbers of this row"
    cells = {}
    for (paper, verdict), match in zip(tried, matches, strict=True):
        cells[paper.metric] = _ticked(values[paper.metric], match)
        reading = f"{name} ({values[paper.metric]:.3f})"
        if verdict != "differs":
            continue
        if match and fits:
            finding = f"Matches the paper with {reading}, which matches {share}."
            _record(run, paper, finding, cause=name.partition(": ")[0])
        elif match:
            _record(run, paper, f"A match that may be chance: {reading}, which matches {share}.")
        else:
            _record(run, paper, f"No match with {reading}.")
    return cells


def _record(run: "Run", paper: Any, finding: str, cause: str = "") -> None:
    """The first cause that is found stands. Until then, the reason lists what was tried."""
    key = paper.item, paper.row, paper.metric
    found = run.numbers[key]
    if not found.get("cause"):
        tried = found["reason"] or f"{scorecard.CAUSE_UNKNOWN}."
        run.explain(*key, finding if cause else f"{tried} {finding}", cause)


def _ticked(value: float, match: bool) -> str:
    return f"{value:.3f}" + " ✓" * match
