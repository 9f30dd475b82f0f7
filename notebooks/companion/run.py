"""Display and save a notebook's tables and figures, and enter its numbers in the scorecard."""

import json
import os
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from companion import scorecard, tables
from companion.plots import display
from companion.plots.display import say
from companion.plots.style import use_style
from waum.errors import MissingData, WaumWarning
from waum.evaluation import Comparison, Difference, gain, paired
from waum.evaluation.tables import latex
from waum.files import atomic, write_text

__all__ = ["RECORDED", "Run", "results_folder", "say"]

RECORDED = Path(__file__).with_name("recorded")  # what the committed notebooks found
NOTE_POINTS = 7  # the type size of the note under a stand-in's figure
MARKS = {"reproduced": " ✓", "within our draws": " ≈", "misprint": " †"}
LEGEND = {
    " ✓": "✓: ours matches the paper's number.",
    " ≈": "≈: the paper's number lies within the spread of our random data sets.",
    " †": "†: a misprint.",
}


class CheckFailed(AssertionError):
    """A notebook's claim does not hold at settings where it should."""


class Run:
    """The outputs of the notebook `name`, saved under the folder `output`; None saves nothing.

    Each of `settings` is a pair (the value used, the value of the full experiment). If any two
    differ, every caption and every scorecard row says that this run is a stand-in. A `stand_in`
    text, here or on one table or figure, adds to that.
    """

    def __init__(
        self, name: str, output: str | Path | None, stand_in: str = "", **settings: tuple[Any, Any]
    ) -> None:
        use_style()
        # An experiment fits weak methods on purpose, and measures their labels against the truth.
        warnings.filterwarnings("ignore", "the labels of .* are doubtful", WaumWarning)
        self.name, self.output = name, None if output is None else Path(output)
        changed = [
            f"{k} {used}, not {full}" for k, (used, full) in settings.items() if used != full
        ]
        self.full = not changed
        if changed and os.environ.get("WAUM_PROFILE") == "quick":
            changed.insert(0, "quick profile")
        self.stand_in = "; ".join(filter(None, [stand_in, *changed]))
        self._printed = scorecard.printed()
        self._printed_by_key = self._printed.set_index(scorecard.KEY)["printed"].to_dict()
        self.numbers: dict[tuple[str, str, str], dict[str, Any]] = {}
        self._lacking: list[str] = []
        self._failed_checks: list[str] = []
        self._claims: dict[tuple[str, str], dict[str, Any]] = {}
        self._kinds: dict[str, str] = {}  # whether a table or a figure first had each name

    def table(
        self,
        key: int | str,
        table: pd.DataFrame,
        caption: str,
        *,
        item: str | None = None,
        n: int = 1,
        digits: int = 3,
        stand_in: str = "",
        scored: bool = True,
    ) -> None:
        """Show and save the paper's table number `key`, or a table of ours under that name.

        A column "<metric> sd" is the spread of "<metric>" over `n` repetitions. Cells that the
        paper prints under `item` (by default "Table <key>") stand beside it and, if `scored`,
        enter the scorecard. The printed cell is then marked with its verdict.
        """
        (stem, about), item = self._names("table", key), item or f"Table {key}"
        if scored:
            self.score(item, table, n, stand_in)
        paper = self._printed[self._printed["item"] == item]
        # Another table beside the same printed numbers has no verdicts of its own.
        is_judged = scored or isinstance(key, int)
        marks = [MARKS.get(self._verdict(each), "") * is_judged for each in paper.itertuples()]
        shown = tables.readable(
            table, paper.assign(text=paper["text"] + pd.array(marks, "str")), digits
        )
        note = self._note(stand_in)
        legend = " ".join(LEGEND[mark] for mark in LEGEND if mark in marks)
        caption = " ".join(filter(None, [caption, legend, note]))
        texts = {
            f"tables/{stem}.csv": tables.to_csv(table, paper, note),
            f"tables/{stem}.tex": latex(shown, caption, f"tab:{stem}"),
        }
        if self.output:
            for file, text in texts.items():
                write_text(self.output / file, text)
        # The notebook keeps the files' texts too, so that the book can offer the same files.
        about |= {"caption": caption, "files": list(texts), "texts": texts}
        about |= {"columns": list(shown.columns), "rows": shown.to_numpy().tolist()}
        display.table(shown, caption, about["title"], about)

    def figure(
        self, key: int | str, figure: Figure, caption: str, *, stand_in: str = "", alt: str = ""
    ) -> None:
        """Show and save, as PDF and PNG, the paper's figure number `key` or a figure of ours.

        `alt` describes it to those who cannot see it; by default that is the caption.
        """
        (stem, about), note = self._names("figure", key), self._note(stand_in)
        if note:
            _write_under(figure, note)
        caption = f"{caption} {note}".strip()
        png = display.render(figure, caption)
        if self.output:
            with atomic(self.output / "figures" / f"{stem}.png") as scratch:
                scratch.write_bytes(png)
            with atomic(self.output / "figures" / f"{stem}.pdf") as scratch:
                scratch.write_bytes(display.render_pdf(figure, caption))
        plt.close(figure)
        about |= {"caption": caption, "files": [f"figures/{stem}.pdf", f"figures/{stem}.png"]}
        display.picture(png, alt or caption, figure.get_figwidth(), about)
        display.caption(caption, about["title"])

    def score(self, item: str, table: pd.DataFrame, n: int = 1, stand_in: str = "") -> None:
        """Enter in the scorecard each cell of `table` that the paper prints under `item`."""
        for paper, ours, sd in self._beside_print(item, table):
            self.number(item, paper.row, paper.metric, ours, sd, n=n, stand_in=stand_in)

    def check(self, condition: object, claim: str) -> None:
        """Check a `claim` that the notebook makes in words.

        A false one is an error under nbval and in an unchanged `make paper`, which set
        WAUM_CHECKS=strict. For a reader who changed a parameter it is only a remark.
        """
        if condition:
            return
        if os.environ.get("WAUM_CHECKS") == "strict":
            raise CheckFailed(f"this claim does not hold: {claim}")
        say(f"**With these settings, this claim does not hold:** {claim}")
        self._failed_checks.append(claim)
        self._save()

    def number(
        self,
        item: str,
        row: str,
        metric: str,
        ours: float | None,
        sd: float | None = None,
        *,
        n: int = 1,
        stand_in: str = "",
        reason: str = "",
    ) -> None:
        """Enter our value for one printed number. None, with a `reason`, means "not run"."""
        self.printed(item, row, metric)
        self.numbers[item, row, metric] = {
            **dict(zip(scorecard.KEY, (item, row, metric), strict=True)),
            "ours": None if ours is None else round(float(ours), 6),
            "sd": None if sd is None or pd.isna(sd) else round(float(sd), 6),
            "n": n,
            "stand_in": self._note(stand_in),
            "reason": reason,
        }
        self._save()

    def printed(self, item: str, row: str, metric: str) -> float:
        """The number that the paper prints there."""
        return float(self._printed_by_key[item, row, metric])

    def try_cause(self, item: str, cause: str, table: pd.DataFrame, n: int) -> int:
        """Apply another reading to a whole table, and count the printed numbers that match it.

        It becomes the `cause` of each of those that differs from ours, which keeps its verdict.
        """
        matches = 0
        for paper, value, sd in self._beside_print(item, table):
            if scorecard.agrees(paper, value, sd, n):
                matches += 1
                reason = f"With {cause} we get {value:.3f}, which matches."
                self.numbers[item, paper.row, paper.metric] |= {"reason": reason, "cause": cause}
        self._save()
        return matches

    def matches(self, item: str) -> str:
        """In a sentence, how many of the numbers that the paper prints under `item` match ours."""
        printed = self._printed[self._printed["item"] == item]
        verdicts = pd.Series(map(self._verdict, printed.itertuples()))
        if (verdicts == "stand-in").any():
            return f"{item} is a stand-in at these settings, and is not compared with the paper."
        judged = verdicts[verdicts.isin([*scorecard.MATCHES, "differs"])]
        how = "lie within our draws" if (printed["kind"] == "drawn").any() else "match ours"
        return f"Of {item}'s {len(judged)} printed numbers, {(judged != 'differs').sum()} {how}."

    def claim(
        self,
        claim: str,
        comparison: str,
        better: ArrayLike,
        worse: ArrayLike,
        *,
        crowd: str = "",
        method: str = "",
        against: str = "",
        metric: str = "test accuracy",
        slack: float = 0.0,
        stand_in: str = "",
    ) -> Difference:
        """Test a claim made in words: it holds if `better` − `worse`, paired, is above −`slack`.

        Each holds a value per repetition, or is an array of repetitions × test tasks. The interval
        then also covers the sampling of those tasks. `claim` and `comparison` are for people to
        read. The conclusion finds a claim by its `crowd`, `method`, `against` and `metric`.
        """
        a, b = np.asarray(better, dtype=float), np.asarray(worse, dtype=float)
        gap = gain(a, b) if a.ndim == 2 else paired(a, b)
        self._claims[claim, comparison] = {
            "claim": claim,
            "comparison": comparison,
            "crowd": crowd,
            "method": method,
            "against": against,
            "metric": metric,
            "difference": round(gap.mean, 6),
            "low": round(gap.low, 6),
            "high": round(gap.high, 6),
            "verdict": gap.verdict(slack),
            "stand_in": self._note(stand_in),
        }
        self._save()
        return gap

    def claim_gains(
        self, crowd: str, comparison: Comparison, pairs: Iterable[tuple[str, str]]
    ) -> None:
        """For each (method, against), test that the method is more accurate and better calibrated.

        The comparison has a crowd for each repetition.
        """
        where = f"{crowd}: {len(comparison.crowds)} crowds"
        for method, against in pairs:
            about: dict[str, Any] = {"crowd": crowd, "method": method, "against": against}
            accuracies = comparison.of(method), comparison.of(against)
            self.claim(f"{method} is more accurate than {against}", where, *accuracies, **about)
            errors = comparison.of(against, "ECE"), comparison.of(method, "ECE")
            claim = f"{method} is better calibrated than {against}"
            self.claim(claim, where, *errors, **about, metric="ECE")

    def lacks(self, error: MissingData) -> None:
        """Go on without one part's data. The last lines of `make paper` repeat what is lacking."""
        say(f"**This part was not run.** {error}")
        self._lacking.append(str(error))
        self._save()

    def _names(self, kind: str, key: int | str) -> tuple[str, dict[str, Any]]:
        """The stem of an item's files, and its id and title, which the page of results shows."""
        if not isinstance(key, str):
            return f"{kind}_{key:02}", {"id": f"{kind}-{key}", "title": f"{kind.title()} {key}."}
        # A table and a figure may share a name, but not an id.
        is_first = self._kinds.setdefault(key, kind) == kind
        return key, {"id": key if is_first else f"{key}_{kind}", "title": ""}

    def _beside_print(self, item: str, table: pd.DataFrame) -> Iterator[tuple[Any, float, float]]:
        """Each printed number of `item` that `table` has too, with our value and its spread."""
        for paper in self._printed[self._printed["item"] == item].itertuples():
            ours = table.loc[paper.row] if paper.row in table.index else {}
            if pd.notna(ours.get(paper.metric)):
                yield paper, ours[paper.metric], ours.get(f"{paper.metric} sd", np.nan)

    def _verdict(self, paper: Any) -> str:
        return scorecard.judge(paper, self.numbers.get((paper.item, paper.row, paper.metric)))[0]

    def _note(self, stand_in: str) -> str:
        reasons = "; ".join(filter(None, [stand_in, self.stand_in]))
        return f"Stand-in: {reasons}." if reasons else ""

    def _save(self) -> None:
        part = {
            "numbers": list(self.numbers.values()),
            "claims": list(self._claims.values()),
            "lacking": self._lacking,
            "failed_checks": self._failed_checks,
        }
        if self.output:
            write_text(self.output / "parts" / f"{self.name}.json", json.dumps(part, indent=1))


def results_folder(results: str | Path | None) -> Path:
    """The folder `results`. None is where `make paper` writes or, before it has, `RECORDED`."""
    if results is not None:
        return Path(results)
    latest = Path(__file__).parents[2] / "results"
    return latest if any(latest.glob("parts/*.json")) else RECORDED


def _write_under(figure: Figure, note: str) -> None:
    """Put `note` in the figure itself, so that a copy without the caption still carries it."""
    lines = textwrap.wrap(note, int(17 * figure.get_figwidth()))
    height = (1.25 * NOTE_POINTS * len(lines) + 4) / 72  # inches
    figure.set_figheight(figure.get_figheight() + height)
    share = height / figure.get_figheight()
    if isinstance(layout := figure.get_layout_engine(), ConstrainedLayoutEngine):
        layout.set(rect=(0, share, 1, 1 - share))
    text = "\n".join(lines)
    figure.text(0.5, share / 2, text, ha="center", va="center", size=NOTE_POINTS, parse_math=False)
