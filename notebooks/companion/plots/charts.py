"""Plain charts, each drawn from a table whose index and columns name the axes and the lines.

seaborn is slow to import, so each function that uses it imports it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from companion.plots.style import (
    BLACK,
    CLASS_MARKERS,
    GREY,
    METHOD_COLOURS,
    PANELS_WIDTH,
    RED,
    class_colour,
    method_colour,
    panels,
)
from waum.aggregate.result import Floats
from waum.metrics import ece, reliability

MAX_BARS = 50  # whole numbers that lie further apart are put in bins


def colour(name: object, n: int) -> str:
    """A method's own colour, or else the n-th of the palette."""
    is_method = str(name).startswith(tuple(METHOD_COLOURS))
    return method_colour(str(name)) if is_method else class_colour(n)


def lines(ax: Axes, table: pd.DataFrame, spread: pd.DataFrame | None = None, **axis: Any) -> None:
    """A line per column against the index, with a band of ± `spread`. `axis` goes to `ax.set`."""
    for n, (name, values) in enumerate(table.items()):
        values = values.dropna()
        gap = max(1, len(values) // 12)
        first = n * gap // table.shape[1]  # markers are staggered, so that equal curves all show
        ax.plot(
            values.index,
            values,
            color=colour(name, n),
            label=str(name),
            marker=CLASS_MARKERS[n % len(CLASS_MARKERS)],
            markevery=(first, gap),
        )
        if spread is not None:
            band = values - spread[name], values + spread[name]
            ax.fill_between(values.index, *band, color=colour(name, n), alpha=0.15, lw=0)
    if table.index.dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    ax.set(**({"xlabel": table.index.name} | axis))
    if table.shape[1] > 1:
        ax.legend()


def lines_figure(
    tables: Mapping[str, pd.DataFrame],
    spread: pd.DataFrame | None = None,
    levels: Mapping[str, float] | None = None,
    **axis: Any,
) -> Figure:
    """One panel of `lines` per titled table, dashed `levels` across them, and one legend."""
    alone = len(tables) == 1
    figure, axes = panels(
        1, len(tables), (5.4, 2.1) if alone else (PANELS_WIDTH / len(tables), 1.9)
    )
    for ax, (title, table) in zip(axes[0], tables.items(), strict=True):
        lines(ax, table, spread, title=title, **axis)
        for n, (name, level) in enumerate((levels or {}).items()):
            ax.axhline(level, color=colour(name, n), ls="--", lw=1, label=name)
        if own := ax.get_legend():
            own.remove()
    handles, names = axes[0, 0].get_legend_handles_labels()
    if len(names) > 1 and alone:
        figure.legend(handles, names, loc="outside right center")
    elif len(names) > 1:
        figure.legend(handles, names, loc="outside upper center", ncols=4)
    return figure


def histograms(ax: Axes, groups: Mapping[str, Any], bins: Any = 30, **axis: Any) -> None:
    """The outline of each group's histogram on common bins, or a bar for each whole number."""
    import seaborn as sns

    everything = np.concatenate(list(groups.values()))
    whole = everything.dtype.kind == "i" and np.ptp(everything) <= MAX_BARS
    edges = np.histogram_bin_edges(everything, bins).tolist()
    bars = {"discrete": True, "shrink": 0.8, "lw": 0, "alpha": 1 / len(groups)}
    look = bars if whole else {"bins": edges, "element": "step", "alpha": 0.25}
    for n, (name, values) in enumerate(groups.items()):
        sns.histplot(x=np.asarray(values), color=class_colour(n), label=name, ax=ax, **look)
    ax.xaxis.set_major_locator(MaxNLocator(6 if whole else 5, integer=whole))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(**axis)
    if len(groups) > 1:
        ax.set_ymargin(0.35)  # room for the legend
        ax.legend(handlelength=1, fontsize=7)


def histograms_figure(titled: Mapping[str, Mapping[str, Any]], **options: Any) -> Figure:
    """One panel of `histograms` per entry, whose key labels the horizontal axis."""
    figure, axes = panels(1, len(titled), (min(4.6, PANELS_WIDTH / len(titled)), 1.8))
    counted = options.pop("ylabels", ["tasks"] * len(titled))
    for ax, (name, groups), ylabel in zip(axes[0], titled.items(), counted, strict=True):
        histograms(ax, groups, xlabel=name, ylabel=ylabel, **options)
    return figure


def runs_figure(runs: pd.DataFrame, metrics: Sequence[str]) -> Figure:
    """A dot per repetition and a bar at the mean, for each method of `runs` and each metric."""
    import seaborn as sns

    means = runs.groupby("method", sort=False)[list(metrics)].mean()
    palette = {name: method_colour(str(name)) for name in means.index}
    size = min(4.6, PANELS_WIDTH / len(metrics)), 0.18 * len(means) + 0.3
    figure, axes = panels(1, len(metrics), size, sharey=True)
    for ax, metric in zip(axes[0], metrics, strict=True):
        look = {"palette": palette, "size": 3.5, "alpha": 0.6, "jitter": False, "legend": False}
        sns.stripplot(runs, x=metric, y="method", hue="method", ax=ax, **look)
        ax.plot(means[metric], range(len(means)), "|", color=BLACK, markersize=9)
        ax.set_ylabel("")
        ax.locator_params("x", nbins=4)
        ax.grid(axis="y", alpha=0.25)
    return figure


def intervals(ax: Axes, gaps: Mapping[str, Sequence[float]], **axis: Any) -> None:
    """Each named (mean, low, high) as a dot on its interval, against a line at zero."""
    mean, low, high = np.array(list(gaps.values())).T
    ax.axvline(0, color=GREY, lw=0.8)
    ax.hlines(range(len(gaps)), low, high, color=class_colour(0))
    ax.plot(mean, range(len(gaps)), "o", color=class_colour(0), markersize=3.5)
    ax.set_yticks(range(len(gaps)), list(gaps))
    ax.locator_params("x", nbins=5)
    ax.set(ylim=(len(gaps) - 0.5, -0.5), **axis)


def intervals_figure(titled: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """One panel of `intervals` per entry, whose key labels the horizontal axis."""
    height = 0.14 * max(map(len, titled.values())) + 0.4
    figure, axes = panels(1, len(titled), (PANELS_WIDTH / len(titled), height), sharey=True)
    for ax, (name, gaps) in zip(axes[0], titled.items(), strict=True):
        intervals(ax, gaps, xlabel=name)
        ax.grid(axis="y", alpha=0.25)
    return figure


def heatmap(ax: Axes, table: Any, **options: Any) -> None:
    """`seaborn.heatmap`, without the redrawing of the whole figure that each of its calls makes."""
    import seaborn as sns

    ax.figure.set_visible(False)
    sns.heatmap(table, ax=ax, **options)
    ax.figure.set_visible(True)
    ax.tick_params(length=0, labelrotation=0)


def confusions_figure(rows: Mapping[str, Floats], names: Sequence[str]) -> Figure:
    """A row of annotated matrices per entry of `rows`. A row that has negatives is a change."""
    figure, axes = panels(len(rows), len(names), (1.75, 1.4))
    for row, (title, matrices) in zip(axes, rows.items(), strict=True):
        signed = matrices.min() < 0
        if signed:
            top = np.abs(matrices).max()
            scale = {"cmap": "PuOr_r", "vmin": -top, "vmax": top, "fmt": "+z.2f"}
        else:
            scale = {"cmap": "Blues", "vmin": 0, "vmax": 1, "fmt": ".2f"}
        for ax, name, matrix in zip(row, names, matrices, strict=True):
            heatmap(ax, matrix, annot=len(matrix) <= 5, cbar=False, **scale)
            ax.set(title=f"{name}, {title}", xlabel="vote", ylabel="true class")
            ax.label_outer()
        label = "change" if signed else "probability"
        figure.colorbar(row[0].collections[0], ax=row, label=label, aspect=12, pad=0.02)
    return figure


def reliability_figure(predictions: Mapping[str, Floats], truth: Any, n_bins: int = 15) -> Figure:
    """A reliability diagram per method, from its networks × tasks × classes probabilities.

    The networks are pooled in the diagram, and the title has the mean of their ECEs.
    """
    columns = len(predictions) if len(predictions) <= 5 else 4
    rows = -(-len(predictions) // columns)
    figure, axes = panels(rows, columns, (min(1.8, PANELS_WIDTH / columns), 1.6), sharey=True)
    for ax, (name, probas) in zip(axes.flat, predictions.items(), strict=False):
        bins = reliability(np.concatenate(probas), np.tile(truth, len(probas)), n_bins)
        ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--")
        ax.vlines(bins["confidence"], bins["confidence"], bins["accuracy"], color=GREY, lw=0.8)
        area = 3 + 130 * bins["share"]
        ax.scatter("confidence", "accuracy", area, method_colour(name), data=bins, clip_on=False)
        error = np.mean([ece(proba, truth, n_bins) for proba in probas])
        ax.set(title=f"{name}\nECE {error:.3f}", xticks=[0.5, 1], yticks=[0, 0.5, 1])
        ax.set(xlim=(1 / probas.shape[2] - 0.05, 1.03), ylim=(0, 1.05))
    for ax in axes[:, 0]:
        ax.set_ylabel("accuracy")
    for ax in axes.flat[len(predictions) - columns : len(predictions)]:
        ax.set_xlabel("confidence")
    for ax in axes.flat[len(predictions) :]:
        ax.remove()
    return figure


def difficulty_figure(estimate: Floats, levels: Mapping[str, Any], single: Any) -> Figure:
    """Figure 14: an estimate of difficulty by true level, and sorted with single votes marked."""
    figure, axes = panels(1, 2, (3.05, 2.0))
    left, right = axes[0]
    label = "GLAD's difficulty, −log β"
    groups = {name: estimate[mask] for name, mask in levels.items()}
    histograms(left, groups, xlabel=label, ylabel="tasks", title="(a) by true level")
    rank = np.argsort(np.argsort(estimate))
    right.plot(rank[~single], estimate[~single], ".", color=GREY, ms=2, label="several votes")
    right.plot(rank[single], estimate[single], ".", color=RED, ms=2, label="one vote")
    right.set(xlabel="task, by estimated difficulty", ylabel=label, title="(b) sorted")
    right.legend(markerscale=4)
    return figure
