"""Means with their intervals, for the notebooks that go beyond the paper."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from companion.plots.style import CLASS_MARKERS, GREY, PANELS_WIDTH, class_colour, panels
from waum.evaluation import paired


def means_figure(tables: Mapping[Any, pd.DataFrame], columns: int, ylabel: str) -> Figure:
    """A panel per titled table and a line per column, through the mean at each index value.

    Rows that share an index value are independent draws, and give the mean its 95% interval.
    Panels that share a title take keys of the form (title, anything).
    """
    columns = min(columns, len(tables))
    figure, axes = panels(-(-len(tables) // columns), columns, (PANELS_WIDTH / columns, 1.9))
    for ax, (title, table) in zip(axes.flat, tables.items(), strict=False):
        levels = table.index.unique()
        for n, (name, values) in enumerate(table.items()):
            mean, low, _ = np.transpose([paired(values.loc[[level]], 0) for level in levels])
            x = np.arange(len(levels)) + 0.1 * (n - (table.shape[1] - 1) / 2)
            look = {"color": class_colour(n), "marker": CLASS_MARKERS[n], "markersize": 3}
            ax.errorbar(x, mean, np.nan_to_num(mean - low, posinf=0), label=name, lw=1, **look)
        ax.axhline(0, color=GREY, lw=0.8, zorder=0)
        ax.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])
        ax.set(title=title[0] if isinstance(title, tuple) else title, xlabel=table.index.name)
    for ax in axes[:, 0]:
        ax.set_ylabel(ylabel)
    for ax in axes.flat[len(tables) :]:
        ax.remove()
    handles, names = axes[0, 0].get_legend_handles_labels()
    if len(names) > 1:
        figure.legend(handles, names, loc="outside upper center", ncols=len(names))
    return figure
