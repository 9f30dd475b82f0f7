"""Display and save a notebook's tables and figures, and enter its numbers in the scorecard."""

import json
import os
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from companion import causes, scorecard, tables
from companion.plots import display
from companion.plots.display import say
from companion.plots.style import use_style
from waum.errors import MissingData, WaumWarning
from waum.evaluation.paired import Difference, gain, paired
from waum.files import atomic, write_text

__all__ = ["Run", "results_folder", "say"]

NOTE_POINTS = 7  # the type size of the note under a stand-in's figure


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
        show: bool = True,
        scored: bool = True,
    ) -> None:
        """Show and save the paper's table number `key`, or a table of ours under that name.

        A column "<metric> sd" is the spread of "<metric>" over `n` repetitions. Cells that the
        paper prints under `item` (by default "Table <key>") stand beside it and, if `scored`,
        enter the scorecard.
        """
        stem, title, item = *_names("table", key), item or f"Table {key}"
        paper = self._printed[self._printed["item"] == item]
        for row, metric in zip(paper["row"], paper["metric"], strict=True):
            if (
                scored
                and row in table.index
                and metric in table
                and pd.notna(table.at[row, metric])
            ):
                sd = table.at[row, f"{metric} sd"] if f"{metric} sd" in table else None
                self.number(item, row, metric, table.at[row, metric], sd, n=n, stand_in=stand_in)
        note, shown = self._note(stand_in), tables.readable(table, paper, digits)
        caption = f"{caption} {note}".strip()
        if self.output:
            write_text(self.output / "tables" / f"{stem}.csv", tables.to_csv(table, paper, note))
            write_text(self.output / "tables" / f"{stem}.tex", tables.to_latex(shown, caption))
        if show:
            display.table(shown, caption, title)

    def figure(self, key: int | str, figure: Figure, caption: str, *, stand_in: str = "") -> None:
        """Show and save, as PDF and PNG, the paper's figure number `key` or a figure of ours."""
        (stem, title), note = _names("figure", key), self._note(stand_in)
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
        display.picture(png, caption, figure.get_figwidth())
        display.caption(caption, title)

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
            "ours": None if ours is None else float(ours),
            "sd": None if sd is None or pd.isna(sd) else float(sd),
            "n": n,
            "stand_in": self._note(stand_in),
            "reason": reason,
        }
        self._save()

    def printed(self, item: str, row: str, metric: str) -> float:
        """The number that the paper prints there."""
        return float(self._printed_by_key[item, row, metric])

    def explain(self, item: str, row: str, metric: str, reason: str, cause: str = "") -> None:
        """Give the finding that accounts for this number, should it differ from print.

        `cause` is a short name for it, shared by the numbers that differ for the same reason.
        """
        if (item, row, metric) in self.numbers:
            self.numbers[item, row, metric] |= {"reason": reason, "cause": cause}
            self._save()

    def diagnose(self, item: str, readings: Callable[[], causes.Readings], n: int) -> None:
        """Show, for each number of `item` that differs, what other readings of the paper give.

        `readings` is only called if one differs. `causes.RULE` says when a reading counts as the
        cause; the verdict stays "differs".
        """
        causes.try_readings(self, item, readings, n)

    def blame_the_draw(self, item: str, draws: pd.DataFrame) -> None:
        """Explain the numbers of `item` that lie in the range of other draws of a random crowd."""
        causes.try_draws(self, item, draws)

    def claim(
        self,
        claim: str,
        comparison: str,
        better: ArrayLike,
        worse: ArrayLike,
        *,
        slack: float = 0.0,
        stand_in: str = "",
    ) -> Difference:
        """Test a claim made in words: it holds if `better` − `worse`, paired, is above −`slack`.

        Each holds a value per repetition, or is an array of repetitions × test tasks. The interval
        then also covers the sampling of those tasks.
        """
        a, b = np.asarray(better, dtype=float), np.asarray(worse, dtype=float)
        gap = gain(a, b, same_tasks=True) if a.ndim == 2 else paired(a, b)
        self._claims[claim, comparison] = {
            "claim": claim,
            "comparison": comparison,
            "difference": gap.mean,
            "low": gap.low,
            "high": gap.high,
            "verdict": gap.verdict(slack),
            "stand_in": self._note(stand_in),
        }
        self._save()
        return gap

    def lacks(self, error: MissingData) -> None:
        """Go on without one part's data. The last lines of `make paper` repeat what is lacking."""
        say(f"**This part was not run.** {error}")
        self._lacking.append(str(error))
        self._save()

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
    """The folder `results`; for None, where `make paper` writes, whatever the current folder."""
    return Path(__file__).parents[2] / "results" if results is None else Path(results)


def _names(kind: str, key: int | str) -> tuple[str, str]:
    """The file's stem and the caption's title."""
    return (f"{kind}_{key:02}", f"{kind.title()} {key}.") if isinstance(key, int) else (key, "")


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
