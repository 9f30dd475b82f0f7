"""Every printed number beside ours, with a verdict by one rule."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum.files import write_text

KEY = ["item", "row", "metric"]
COLUMNS = [*KEY, "printed", "ours", "sd", "verdict", "reason", "cause", "gap", "kind"]
VERDICTS = [
    "reproduced",
    "within our draws",
    "differs",
    "misprint",
    "stand-in",
    "not judged",
    "not run",
]
MATCHES = VERDICTS[:2]
PAPER_REPETITIONS = 10

RULE = """\
The first line that applies gives the verdict.

1. **not run**: this run did not compute the number.
2. **stand-in**: ours rests on substitute data, a smaller model or other settings than the paper's.
   The conference paper behind the talk is shown beside ours, and **not judged** either.
3. **reproduced**: ours is within 0.02 of the paper's (2 points for a percentage, 5% for a count),
   or within two standard errors of the difference of the two means, or under a printed bound.
4. **within our draws** takes the place of *reproduced* where we cannot redraw the paper's crowd.
   We then draw many, and the paper's number is within 0.02, or two standard deviations, of their
   mean. For the talk it is 0.1, since its runs move that much from one processor to another.
5. **misprint**: the paper contradicts the printed value somewhere else.
6. **differs**: anything else. A *cause* is one other reading of the paper, with a source, that we
   apply to a whole table. If the number does not match under it either, the cause is unknown.
"""


def printed() -> pd.DataFrame:
    """The numbers that the paper and the talk print. `text` keeps their digits as printed.

    `kind` is "result"; "drawn", a result on a random crowd that we cannot redraw; "chaotic"; or
    "given": a tick, a size, a setting, a worked example, or an accuracy that identified a crowd.
    """
    table = pd.read_csv(Path(__file__).with_name("printed.csv"), dtype=str, keep_default_na=False)
    spread = table["printed_sd"]
    return table.assign(
        text=table["printed"] + spread.where(spread == "", " ± " + spread),
        printed=table["printed"].astype(float),
        printed_sd=pd.to_numeric(spread),
    )


def agrees(paper: Any, ours: float, sd: float, n: int) -> bool:
    """Lines 3 and 4 of the rule, for one row of `printed()` and our mean of `n` repetitions."""
    if paper.unit == "at most":
        return bool(ours <= paper.printed)
    floors = {"share": 0.02, "chaotic share": 0.1, "percent": 2.0, "count": 0.05 * paper.printed}
    floor = floors[paper.unit]
    variances = (
        [sd**2] if paper.kind == "drawn" else [sd**2 / n, paper.printed_sd**2 / PAPER_REPETITIONS]
    )
    return bool(abs(ours - paper.printed) <= max(floor, 2 * np.sqrt(np.nansum(variances))) + 1e-12)


def judge(paper: Any, found: dict[str, Any] | None) -> tuple[str, str]:
    """The verdict and its reason."""
    if found is None:
        return "not run", "No notebook of this run computed it."
    if found["ours"] is None:
        return "not run", found["reason"]
    if found["stand_in"]:
        return "stand-in", found["stand_in"]
    if paper.kind == "chaotic":
        return "not judged", "Training is chaotic here, so the digits move between processors."
    if agrees(paper, found["ours"], found["sd"] or 0.0, found["n"]):
        return "within our draws" if paper.kind == "drawn" else "reproduced", paper.note
    if paper.misprint:
        return "misprint", paper.misprint
    outside = "Outside the spread of our draws. " * (paper.kind == "drawn")
    return "differs", f"{outside}{found['reason'] or 'The cause is unknown.'} {paper.note}".strip()


def scorecard(results: str | Path) -> pd.DataFrame:
    """One row per printed number, from what the notebooks left in the folder `results`.

    `gap` is the distance from print as a share of print: 0.02 is a third of an ECE of 0.06.
    """
    # Where two notebooks enter one number, a value wins over a "not run".
    entries = sorted(_parts(results, "numbers"), key=lambda found: found["ours"] is not None)
    numbers = {tuple(found[k] for k in KEY): found for found in entries}
    rows = []
    for paper in printed().itertuples():
        key = paper.item, paper.row, paper.metric
        found = numbers.get(key, {})
        ours, (verdict, reason) = found.get("ours"), judge(paper, found or None)
        cause = (found.get("cause") or "unknown") if verdict == "differs" else ""
        has_gap = ours is not None and paper.printed > 0 and paper.unit != "at most"
        gap = abs(ours - paper.printed) / paper.printed if has_gap else None
        rows.append(
            [*key, paper.printed, ours, found.get("sd"), verdict, reason, cause, gap, paper.kind]
        )
    return pd.DataFrame(rows, columns=COLUMNS).astype({"ours": float, "sd": float, "gap": float})


def claims(results: str | Path) -> pd.DataFrame:
    """The claims made in words, each with its paired comparison and the notebook that made it."""
    about = ["notebook", "crowd", "method", "against", "metric"]
    columns = ["claim", "comparison", "difference", "low", "high", "verdict", "stand_in", *about]
    blank = dict.fromkeys(about, "")  # results that an earlier release stored lack these fields
    return pd.DataFrame([blank | claim for claim in _parts(results, "claims")], columns=columns)


def write(results: str | Path, output: str | Path) -> None:
    for name, table in [("scorecard", scorecard(results)), ("claims", claims(results))]:
        write_text(Path(output, f"{name}.csv"), table.round(4).to_csv(index=False))


def _parts(results: str | Path, kind: str) -> list[dict[str, Any]]:
    files = sorted(Path(results, "parts").glob("[!.]*.json"))
    entries = []
    for file in files:
        part = json.loads(file.read_text("utf-8"))
        entries += [{"notebook": file.stem} | entry for entry in part[kind]]
    return entries
