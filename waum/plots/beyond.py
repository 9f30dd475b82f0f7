"""Grids of panels for the notebooks that go beyond the paper."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from waum.paper.paired import paired
from waum.plots.style import (
    BLACK,
    CLASS_MARKERS,
    GREY,
    METHOD_COLOURS,
    OLIVE,
    method_colour,
    panels,
)

SPARE_COLOURS = ["#24454F", OLIVE, "#8F6FE0"]  # slate, olive and violet: no method owns them


def line_colours(names: Iterable[object]) -> list[str]:
    """Each method's own colour, and the spare ones in turn for the other names."""
    spare, methods = cycle(SPARE_COLOURS), tuple(METHOD_COLOURS)
    return [method_colour(n) if n.startswith(methods) else next(spare) for n in map(str, names)]


def means_figure(tables: Mapping[Any, pd.DataFrame], columns: int, ylabel: str) -> Figure:
    """A panel per titled table and a line per column, through the mean at each index value.

    Rows that share an index value are repetitions, and give the mean its 95% interval.
    Panels that share a title take keys of the form (title, anything).
    """
    columns = min(columns, len(tables))
    rows = -(-len(tables) // columns)
    figure, axes = panels(rows, columns, (3.3 if columns > 2 else 4.2, 2.7))
    for ax, (title, table) in zip(axes.flat, tables.items(), strict=False):
        groups, colours = table.groupby(level=0, sort=False), line_colours(table)
        for n, name in enumerate(table):
            mean, _, high = np.array([paired(values, 0) for _, values in groups[name]]).T
            at = np.arange(len(mean)) + 0.04 * (n - (table.shape[1] - 1) / 2)
            half = np.nan_to_num(high - mean, posinf=0)
            style = {"color": colours[n], "marker": CLASS_MARKERS[n], "ms": 5}
            ax.errorbar(at, mean, half, elinewidth=1, label=str(name), **style)
        if ylabel.startswith("gain"):
            ax.axhline(0, color=GREY, lw=1, zorder=0)
        ax.set_xticks(range(len(groups)), [str(level) for level, _ in groups])
        ax.set(title=title[0] if isinstance(title, tuple) else title, xlabel=table.index.name)
    for ax in axes[:, 0]:
        ax.set_ylabel(ylabel)
    for ax in axes.flat[len(tables) :]:
        ax.remove()
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=3 if len(entries[0]) > 4 else 4)
    return figure


def maps_figure(tables: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """A panel per titled table of signed numbers, each written on a common diverging scale."""
    figure, axes = panels(1, len(tables), (3.8, 2.7))
    top = max(np.abs(table.to_numpy()).max() for table in tables.values())
    for ax, (title, table) in zip(axes[0], tables.items(), strict=True):
        image = ax.imshow(table, cmap="PuOr_r", vmin=-top, vmax=top, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(table.to_numpy()):
            ink = "white" if abs(value) > 0.6 * top else BLACK
            ax.text(column, row, f"{round(value, 1) + 0:+.1f}", ha="center", va="center", color=ink)
        ax.set_xticks(range(table.shape[1]), table.columns)
        ax.set_yticks(range(len(table)), table.index)
        ax.set(title=title, xlabel=table.columns.name, ylabel=table.index.name)
    figure.colorbar(image, ax=axes[0], label=label)
    return figure
