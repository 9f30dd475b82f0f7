"""Figures of one method's gain over another, in points of accuracy, with its interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from companion.plots.style import BLACK, BLUE, GREY, PANELS_WIDTH, RED, panels
from waum.aggregate.result import Floats
from waum.evaluation import Difference, paired

__all__ = ["draws_figure", "gains_figure", "gains_map"]


def draws_figure(
    gains: Mapping[str, Mapping[str, Floats]], papers: Mapping[str, Mapping[str, Floats]]
) -> Figure:
    """For each comparison and crowd: the gain on every draw, and beside it their mean, enlarged."""
    layout: dict[str, Any] = {"sharex": "col", "sharey": "row"}
    layout["height_ratios"] = [len(by_crowd) + 0.4 for by_crowd in gains.values()]
    figure, axes = panels(len(gains), 2, (3.0, 1.1), **layout)
    for (left, right), (title, by_crowd) in zip(axes, gains.items(), strict=True):
        left.axvline(0, color=GREY, lw=0.8)
        for row, (crowd, own) in enumerate(by_crowd.items()):
            jitter = np.linspace(-0.25, 0.25, len(own))
            (dots,) = left.plot(100 * own, row + jitter, ".", color=BLUE, alpha=0.5, mew=0)
            on_papers = 100 * papers[title][crowd]
            (star,) = left.plot(on_papers, row, "*", color=RED, ms=9, mec="white", mew=0.4)
        _intervals(right, {crowd: paired(own, 0) for crowd, own in by_crowd.items()})
        left.set_title(title.capitalize(), loc="left", weight="bold")
    axes[-1, 0].set_xlabel("gain on each draw, in points of test accuracy")
    axes[-1, 1].set_xlabel("mean gain and its 95% interval, in points")
    figure.legend([dots, star], ["a new draw", "the paper's"], loc="outside upper right", ncols=2)
    return figure


def gains_figure(titled: Mapping[str, Mapping[str, Difference]], xlabel: str) -> Figure:
    """A panel of intervals for each title, side by side on one scale, with the same rows."""
    height = 0.24 * max(map(len, titled.values())) + 0.7
    size = PANELS_WIDTH / len(titled), height
    figure, axes = panels(1, len(titled), size, sharex=True, sharey=True)
    for ax, (title, gaps) in zip(axes[0], titled.items(), strict=True):
        _intervals(ax, gaps)
        ax.set_title(title)
    figure.supxlabel(xlabel)
    return figure


def gains_map(titled: Mapping[str, Mapping[tuple[str, int], Difference]], xlabel: str) -> Figure:
    """A grid of gains for each title, from cells keyed by (row, column). Clear ones are bold."""
    figure, axes = panels(1, len(titled), (PANELS_WIDTH / len(titled), 1.9), sharey=True)
    limit = max(100 * abs(gap.mean) for cells in titled.values() for gap in cells.values())
    for ax, (title, cells) in zip(axes[0], titled.items(), strict=True):
        rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
        means = [[100 * cells[row, column].mean for column in columns] for row in rows]
        ax.imshow(means, cmap="RdBu", vmin=-2 * limit, vmax=2 * limit, aspect="auto")
        for (row, column), gap in cells.items():
            text = f"{100 * gap.mean:+z.1f}\n± {100 * (gap.high - gap.mean):.1f}"
            weight = gap.describe("bold", "normal", "bold")
            place = columns.index(column), rows.index(row)
            ax.text(*place, text, ha="center", va="center", weight=weight)
        ax.set_xticks(range(len(columns)), list(map(str, columns)))
        ax.set_yticks(range(len(rows)), rows)
        ax.set(title=title, xlabel=xlabel)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    return figure


def _intervals(ax: Axes, gaps: Mapping[str, Difference]) -> None:
    """A dot on its interval in each row. The dot is hollow if the interval holds zero."""
    ax.axvline(0, color=GREY, lw=0.8)
    for row, gap in enumerate(gaps.values()):
        colour = gap.describe(BLUE, BLACK, RED)
        ax.plot([100 * gap.low, 100 * gap.high], [row, row], color=colour, solid_capstyle="butt")
        ax.plot(100 * gap.mean, row, "o", color=colour, mfc=gap.describe(colour, "white", colour))
    ax.set_yticks(range(len(gaps)), list(gaps))
    ax.set_ylim(len(gaps) - 0.5, -0.5)
    ax.locator_params("x", nbins=5)
    ax.grid(axis="y", alpha=0.25)
