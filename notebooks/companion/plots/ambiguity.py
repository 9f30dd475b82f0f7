"""Figures about single tasks: their margins over the epochs, and their ambiguity."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from companion.plots.style import BLACK, CLASS_MARKERS, GREY, PANELS_WIDTH, class_colour, panels

N_GROUPS = 5  # of tasks, in a calibration curve
BACKING = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 0.5}  # of a name among points


def data_map_figure(
    maps: Mapping[str, pd.DataFrame],
    kinds: Mapping[str, NDArray[np.bool_]],
    named: Mapping[str, int],
) -> Figure:
    """A panel per titled table, with a point per task: its second column against its first.

    Each of `kinds` has its own marker, and the `named` tasks are pointed out.
    """
    figure, axes = panels(1, len(maps), (PANELS_WIDTH / len(maps), 2.4), sharex=True, sharey=True)
    for ax, (title, table) in zip(axes[0], maps.items(), strict=True):
        across, up = table.to_numpy().T
        ax.axhline(0, color=GREY, lw=0.8, zorder=0)
        for n, (kind, mask) in enumerate(kinds.items()):
            look = {"color": class_colour(n), "marker": CLASS_MARKERS[n], "lw": 0, "alpha": 0.7}
            ax.scatter(across[mask], up[mask], 9, label=kind, **look)
        for name, task in named.items():
            place = across[task], up[task]
            ax.scatter(*place, 40, facecolor="none", edgecolor=BLACK, lw=0.8)
            ax.annotate(name, place, (6, 3), textcoords="offset points", size=7, bbox=BACKING)
        ax.set(title=title, xlabel=table.columns[0])
    axes[0, 0].set_ylabel(table.columns[1])
    handles, names = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=len(names), markerscale=1.5)
    return figure


def calibration_figure(titled: Mapping[str, Mapping[str, pd.DataFrame]]) -> Figure:
    """A panel per title, with a curve per named table of tasks' "predicted" and "observed" values.

    The tasks are sorted by their prediction, and cut into groups of equal size.
    """
    figure, axes = panels(1, len(titled), (min(2.6, PANELS_WIDTH / len(titled)), 2.4), sharey=True)
    for ax, (title, tables) in zip(axes[0], titled.items(), strict=True):
        ax.axline((0, 0), slope=1, color=GREY, lw=0.8, ls="--")
        for n, (name, table) in enumerate(tables.items()):
            group = pd.qcut(table["predicted"].rank(method="first"), N_GROUPS, labels=False)
            means = table.groupby(group).mean()
            look = {"color": class_colour(n), "marker": CLASS_MARKERS[n], "label": name}
            ax.plot("predicted", "observed", data=means, **look)
        ax.set(title=title, xlabel="ambiguity", xlim=(0, 1), ylim=(0, 1))
    axes[0, 0].set_ylabel("disagreement of the other votes")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure
