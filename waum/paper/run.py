"""Run: a notebook's way out. It shows tables and figures, saves them, and feeds the scorecard."""

import base64
import html
import io
import json
import os
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from waum.errors import MissingData
from waum.files import atomic, write_text
from waum.paper import scorecard, tables
from waum.paper.paired import Difference, paired
from waum.paper.scorecard import Readings
from waum.plots.style import use_style

SHOWN_WIDTH = 1100  # pixels: the copy kept inside the notebook is smaller than the saved figure


def say(text: str) -> None:
    """Show a computed sentence as Markdown."""
    display({"text/markdown": text, "text/plain": text}, raw=True)


class Run:
    """The outputs of the notebook `name`, written under the folder `output`.

    Each of `settings` is a pair (the value used, the value of the full experiment). If any two
    differ, every caption and every scorecard row says that this run is a stand-in. A `stand_in`
    text, here or on one table or figure, adds to that.
    """

    def __init__(
        self, name: str, output: str | Path, stand_in: str = "", **settings: tuple[Any, Any]
    ) -> None:
        use_style()
        self.name, self.output = name, Path(output)
        changed = [
            f"{k} {used}, not {full}" for k, (used, full) in settings.items() if used != full
        ]
        self.full = not changed
        if changed and os.environ.get("WAUM_PROFILE") == "quick":
            changed.insert(0, "quick profile")
        self.stand_in = "; ".join(filter(None, [stand_in, *changed]))
        self._printed = scorecard.printed()
        self._numbers: dict[tuple[str, str, str], dict[str, Any]] = {}
        self._lacking: list[str] = []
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
    ) -> None:
        """Show and save the paper's table number `key`, or a table of ours under that name.

        A column "<metric> sd" is the spread of "<metric>" over `n` repetitions. Cells that the
        paper prints under `item` (by default "Table <key>") stand beside it and are scored.
        """
        stem, title, item = *_names("table", key), item or f"Table {key}"
        paper = self._printed[self._printed["item"] == item]
        for row, metric in zip(paper["row"], paper["metric"], strict=True):
            if row in table.index and metric in table and pd.notna(table.at[row, metric]):
                sd = table.at[row, f"{metric} sd"] if f"{metric} sd" in table else None
                self.number(item, row, metric, table.at[row, metric], sd, n=n, stand_in=stand_in)
        note, shown = self._note(stand_in), tables.readable(table, paper, digits)
        caption = f"{caption} {note}".strip()
        write_text(self.output / "tables" / f"{stem}.csv", tables.to_csv(table, paper, note))
        write_text(self.output / "tables" / f"{stem}.tex", tables.to_latex(shown, caption))
        cells = shown.to_html(index=False, border=0).replace(" ± ", "&nbsp;±&nbsp;")
        page = _caption(title, caption) + cells
        text = f"{title} {caption}\n{shown.to_string(index=False)}".strip()
        if show:
            display({"text/html": page, "text/plain": text}, raw=True)

    def figure(self, key: int | str, figure: Figure, caption: str, *, stand_in: str = "") -> None:
        """Show and save, as PDF and PNG, the paper's figure number `key` or a figure of ours."""
        (stem, title), note = _names("figure", key), self._note(stand_in)
        if note:
            lines = textwrap.fill(note, int(14 * figure.get_figwidth()))
            figure.text(0.5, -0.01, lines, ha="center", va="top", size=9, parse_math=False)
        caption, png = f"{caption} {note}".strip(), self.output / "figures" / f"{stem}.png"
        with atomic(png) as scratch:
            figure.savefig(scratch, metadata={"Description": caption})
        figure.set_layout_engine("none")  # the layout is done: do not pay for it twice
        with atomic(png.with_suffix(".pdf")) as scratch:
            figure.savefig(scratch, metadata={"Subject": caption, "CreationDate": None})
        plt.close(figure)
        with Image.open(png) as saved:
            small = saved.convert("RGB")
        small.thumbnail((min(SHOWN_WIDTH, int(105 * figure.get_figwidth())), 4000))
        small.quantize(255, Image.Quantize.FASTOCTREE).save(buffer := io.BytesIO(), "png")
        picture = base64.b64encode(buffer.getvalue()).decode()
        alt = {"image/png": {"alt": caption}}
        display({"image/png": picture, "text/plain": stem}, raw=True, metadata=alt)
        display({"text/html": _caption(title, caption), "text/plain": caption}, raw=True)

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
        self._numbers[item, row, metric] = {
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
        return float(self._printed.set_index(scorecard.KEY).at[(item, row, metric), "printed"])

    def explain(self, item: str, row: str, metric: str, reason: str) -> None:
        """Give the finding that accounts for this number, should it differ from print."""
        if (item, row, metric) in self._numbers:
            self._numbers[item, row, metric]["reason"] = reason
            self._save()

    def diagnose(self, item: str, readings: Callable[[], Readings], n: int) -> None:
        """Show, for each number of `item` that differs, what other readings of the paper give.

        `readings` is only called if one differs. A reading that meets print by the scorecard's
        rule becomes the number's reason; the verdict stays "differs".
        """
        papers = self._printed[self._printed["item"] == item].itertuples()
        pairs = [(paper, self._numbers.get((item, paper.row, paper.metric))) for paper in papers]
        differing = [pair for pair in pairs if scorecard.judge(*pair)[0] == "differs"]
        if not differing:
            why = "a stand-in is not compared with print" if self.stand_in else "nothing differs"
            return say(f"{item} needs no other reading: {why}.")
        others, rows = readings(), {}
        for paper, found in differing:
            assert found is not None
            cells, reason = scorecard.diagnose(paper, others, n)
            if any(cells.values()):
                known = {"printed": paper.text, "ours": f"{found['ours']:.3f}"}
                rows[f"{paper.row}, {paper.metric}"] = known | cells
            if "✓" in "".join(cells.values()) or not found["reason"]:
                self.explain(item, paper.row, paper.metric, reason)
        if not rows:
            return say(f"{item} differs only where these readings change nothing.")
        self.table(
            f"differences_{item.lower().replace(' ', '_')}",
            pd.DataFrame(rows).T.rename_axis("number"),
            f"{item}: what differs from print, under other readings (simulated workers). "
            "A ✓ marks one that meets print by the scorecard's rule.",
        )

    def blame_the_draw(self, item: str, draws: pd.DataFrame) -> None:
        """Explain the numbers of `item` that lie in the range of other draws of a random crowd."""
        for (row, metric), values in draws.melt("method").groupby(["method", "variable"])["value"]:
            if (item, row, metric) in self._numbers:
                low, high = values.min(), values.max()
                inside = low <= self.printed(item, row, metric) <= high
                cause = (
                    "The paper's draw of the crowd is not given." if inside else "cause unknown."
                )
                spread = f"{len(values)} other draws give {low:.3f} to {high:.3f}."
                self.explain(item, row, metric, f"{cause} {spread}")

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
        """Test a claim made in words: it holds if `better` − `worse`, paired, is above −`slack`."""
        gap = paired(better, worse)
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
            "numbers": list(self._numbers.values()),
            "claims": list(self._claims.values()),
            "lacking": self._lacking,
        }
        write_text(self.output / "parts" / f"{self.name}.json", json.dumps(part, indent=1))


def _names(kind: str, key: int | str) -> tuple[str, str]:
    """The file's stem and the caption's title."""
    return (f"{kind}_{key:02}", f"{kind.title()} {key}.") if isinstance(key, int) else (key, "")


def _caption(title: str, caption: str) -> str:
    return f"<p><b>{title}</b> <i>{html.escape(caption)}</i></p>"
