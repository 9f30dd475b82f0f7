"""Grids of panels for the notebooks that go beyond the paper."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.special import stdtrit

from companion.plots.style import (
    CLASS_MARKERS,
    GREY,
    METHOD_COLOURS,
    OLIVE,
    PANELS_WIDTH,
    method_colour,
    panels,
)

SPARE_COLOURS = ["#24454F", OLIVE, "#8F6FE0"]  # slate, olive and violet: no method owns them


def line_colours(names: Iterable[object]) -> list[str]:
    """Each method's own colour, and the spare ones in turn for the other names."""
    spare, methods = cycle(SPARE_COLOURS), tuple(METHOD_COLOURS)
    return [method_colour(n) if n.startswith(methods) else next(spare) for n in map(str, names)]


def student_interval(values: Any) -> tuple[float, float]:
    """The 95% interval of the mean. Seaborn's own bootstrap is too narrow for a few repetitions."""
    half = stdtrit(len(values) - 1, 0.975) * pd.Series(values).sem()
    return np.mean(values) - half, np.mean(values) + half


def means_figure(tables: Mapping[Any, pd.DataFrame], columns: int, ylabel: str) -> Figure:
    """A panel per titled table and a line per column, through the mean at each index value.

    Rows that share an index value are repetitions, and give the mean its 95% interval.
    Panels that share a title take keys of the form (title, anything).
    """
    columns = min(columns, len(tables))
    figure, axes = panels(-(-len(tables) // columns), columns, (PANELS_WIDTH / columns, 2.1))
    for ax, (title, table) in zip(axes.flat, tables.items(), strict=False):
        long = table.melt(var_name="line", ignore_index=False)
        sns.pointplot(
            long.assign(level=long.index.map(str)).reset_index(drop=True),
            x="level",
            y="value",
            hue="line",
            palette=line_colours(table),
            markers=list(CLASS_MARKERS[: table.shape[1]]),
            errorbar=student_interval,
            dodge=0.04 * (table.shape[1] - 1),
            linewidth=1.2,
            markersize=3,
            ax=ax,
        )
        legend = ax.get_legend_handles_labels()
        ax.get_legend().remove()
        if ylabel.startswith("gain"):
            ax.axhline(0, color=GREY, lw=1, zorder=0)
        ax.set_title(title[0] if isinstance(title, tuple) else title)
        ax.set(xlabel=table.index.name, ylabel=ylabel if ax in axes[:, 0] else "")
    for ax in axes.flat[len(tables) :]:
        ax.remove()
    figure.legend(*legend, loc="outside upper center", ncols=2 if len(legend[0]) == 4 else 3)
    return figure


def maps_figure(tables: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """A panel per titled table of signed numbers, each written on a common diverging scale."""
    figure, axes = panels(1, len(tables), (PANELS_WIDTH / len(tables), 2.3))
    top = max(np.abs(table.to_numpy()).max() for table in tables.values())
    scale = {"cmap": "PuOr_r", "vmin": -top, "vmax": top, "cbar": False}
    for ax, (title, table) in zip(axes[0], tables.items(), strict=True):
        sns.heatmap(table[::-1].round(1) + 0, annot=True, fmt="+.1f", ax=ax, **scale)
        ax.set_title(title)
    figure.colorbar(ax.collections[0], ax=axes[0], label=label)
    return figure


def differences_figure(ours: pd.DataFrame, thesis: pd.Series, xlabel: str) -> Figure:
    """A panel per crowd and a row per method, with a dot and an interval for each α.

    Both tables are indexed by (crowd, α, method), and `ours` has the columns mean, low and high.
    The `thesis`'s differences are drawn as crosses, and the α at which it has some is in colour.
    """
    crowds, methods = ours.index.unique(0), ours.index.unique(2)
    size = (PANELS_WIDTH / max(len(crowds), 2), 3.3)
    figure, axes = panels(1, len(crowds), size, sharey=True)
    for ax, crowd in zip(axes[0], crowds, strict=True):
        alphas = ours.xs(crowd).index.unique(0)
        for n, alpha in enumerate(alphas):
            gaps = ours.xs(crowd).xs(alpha).loc[methods]
            theirs = thesis.reindex([(crowd, alpha, method) for method in methods]).dropna()
            rows = np.arange(len(methods)) + 0.3 * (n - (len(alphas) - 1) / 2)
            colour = METHOD_COLOURS["WAUM"] if len(theirs) else GREY
            ax.hlines(rows, gaps["low"], gaps["high"], color=colour, lw=1)
            ax.plot(gaps["mean"], rows, "o", color=colour, label=f"α = {alpha:g}")
            if len(theirs):
                at = rows[methods.get_indexer(theirs.index.get_level_values(2))]
                ax.plot(theirs.to_numpy(), at, "kx", label="thesis")
        ax.axvline(0, color="black", lw=0.6, zorder=0)
        ax.set(xlabel=xlabel, yticks=range(len(methods)), yticklabels=methods)
        ax.set_title(crowd)
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}
        ax.legend(ncols=2, handletextpad=0, columnspacing=0.3, **below)
    axes[0, 0].invert_yaxis()
    return figure
