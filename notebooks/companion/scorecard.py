"""Every printed number beside ours, with a verdict by one rule."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum.errors import WaumError
from waum.files import write_text

KEY = ["item", "row", "metric"]
COLUMNS = [*KEY, "printed", "ours", "sd", "verdict", "reason", "cause", "gap"]
VERDICTS = ["reproduced", "differs", "misprint", "stand-in", "not run"]
PAPER_REPETITIONS = 10
CAUSE_UNKNOWN = "cause unknown"

RULE = """\
The first line that applies gives the verdict.

1. **not run**: this run did not compute the number.
2. **misprint**: the paper contradicts the printed value somewhere else.
3. **stand-in**: ours rests on substitute data, a smaller model or other settings than the paper's.
4. **reproduced**: ours is within 0.02 of print (2 points for a percentage, 5% for a count), or
   within two standard errors of the difference of the two means, or under a printed bound.
5. **differs**: anything else. The reason is an experiment's finding, or "cause unknown".
"""


class NoResults(WaumError):
    """The folder holds nothing to conclude from."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [str(self)]


def printed() -> pd.DataFrame:
    """The numbers that the paper and the talk print. `text` keeps their digits as printed."""
    table = pd.read_csv(Path(__file__).with_name("printed.csv"), dtype=str, keep_default_na=False)
    spread = table["printed_sd"]
    return table.assign(
        text=table["printed"] + spread.where(spread == "", " ± " + spread),
        printed=table["printed"].astype(float),
        printed_sd=pd.to_numeric(spread),
    )


def agrees(paper: Any, ours: float, sd: float, n: int) -> bool:
    """Line 4 of the rule, for one row of `printed()` and our mean of `n` repetitions."""
    if paper.unit == "at most":
        return bool(ours <= paper.printed)
    floor = {"share": 0.02, "percent": 2.0, "count": 0.05 * paper.printed}[paper.unit]
    error = np.sqrt(np.nansum([sd**2 / n, paper.printed_sd**2 / PAPER_REPETITIONS]))
    return bool(abs(ours - paper.printed) <= max(floor, 2 * error) + 1e-12)


def judge(paper: Any, found: dict[str, Any] | None) -> tuple[str, str]:
    """The verdict and its reason."""
    if found is None:
        return "not run", "No notebook of this run computed it."
    if found["ours"] is None:
        return "not run", found["reason"]
    if paper.misprint:
        return "misprint", paper.misprint
    if found["stand_in"]:
        return "stand-in", found["stand_in"]
    if agrees(paper, found["ours"], found["sd"] or 0.0, found["n"]):
        return "reproduced", paper.note
    return "differs", f"{found['reason'] or CAUSE_UNKNOWN} {paper.note}".strip()


def relative_gap(paper: Any, ours: float | None) -> float | None:
    """How far ours is from print, as a share of print. A printed bound has no gap."""
    if ours is None or paper.unit == "at most":
        return None
    if paper.printed == 0:
        return 0.0 if ours == 0 else None
    return float(abs(ours - paper.printed) / paper.printed)


def scorecard(results: str | Path) -> pd.DataFrame:
    """One row per printed number, from what the notebooks left in the folder `results`.

    For a number that differs, `cause` names what an experiment found, and is empty if none did.
    `gap` is the distance from print as a share of print: 0.02 is a third of an ECE of 0.06.
    """
    # Where two notebooks enter one number, a value wins over a "not run".
    entries = sorted(_parts(results, "numbers"), key=lambda found: found["ours"] is not None)
    numbers = {tuple(found[k] for k in KEY): found for found in entries}
    rows = []
    for paper in printed().itertuples():
        key = paper.item, paper.row, paper.metric
        found = numbers.get(key)
        ours, sd = (found["ours"], found["sd"]) if found else (None, None)
        verdict, reason = judge(paper, found)
        explained = found and verdict == "differs" and not reason.startswith(CAUSE_UNKNOWN)
        cause = (found.get("cause") or found["reason"]) if found and explained else ""
        gap = relative_gap(paper, ours)
        rows.append([*key, paper.printed, ours, sd, verdict, reason, cause, gap])
    return pd.DataFrame(rows, columns=COLUMNS).astype({"ours": float, "sd": float, "gap": float})


def for_reading(card: pd.DataFrame) -> pd.DataFrame:
    """Rows of the scorecard as text: the paper's digits as printed, and ours with its spread."""

    def ours(row: Any) -> str:
        if pd.isna(row.ours):
            return ""
        digits = {"share": 3, "percent": 2, "count": int(row.ours % 1 > 0), "at most": 2}[row.unit]
        return f"{row.ours:.{digits}f}" + (f" ± {row.sd:.{digits}f}" if row.sd > 1e-12 else "")

    rows = card.merge(printed()[[*KEY, "text", "unit"]], on=KEY)
    rows["off by"] = rows["gap"].map("{:.0%}".format, na_action="ignore").fillna("")
    return rows.assign(
        number=rows["row"] + ", " + rows["metric"],
        printed=rows["text"],
        ours=[ours(row) for row in rows.itertuples()],
    ).set_index("item")[["number", "printed", "ours", "off by", "verdict", "reason"]]


def claims(results: str | Path) -> pd.DataFrame:
    """The claims made in words, each with its paired comparison."""
    columns = ["claim", "comparison", "difference", "low", "high", "verdict", "stand_in"]
    return pd.DataFrame(_parts(results, "claims"), columns=columns)


def write(results: str | Path, output: str | Path) -> None:
    for name, table in [("scorecard", scorecard(results)), ("claims", claims(results))]:
        write_text(Path(output, f"{name}.csv"), table.round(4).to_csv(index=False))


def _parts(results: str | Path, kind: str) -> list[dict[str, Any]]:
    files = sorted(Path(results, "parts").glob("[!.]*.json"))
    return [entry for file in files for entry in json.loads(file.read_text("utf-8"))[kind]]
