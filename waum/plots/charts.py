"""Plain charts, each drawn from a table whose index and columns name the axes and the lines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from waum.aggregate.result import Floats
from waum.metrics import ece, reliability
from waum.plots.style import (
    BLACK,
    CLASS_MARKERS,
    GREY,
    METHOD_COLOURS,
    class_colour,
    method_colour,
    panels,
)


def colour(name: object, n: int) -> str:
    """A method's own colour, or else the n-th of the palette."""
    return (
        method_colour(str(name)) if str(name).startswith(tuple(METHOD_COLOURS)) else class_colour(n)
    )


def lines(ax: Axes, table: pd.DataFrame, spread: pd.DataFrame | None = None, **axis: Any) -> None:
    """A line per column against the index, with a band of ± `spread`. `axis` goes to `ax.set`."""
    for n, (name, values) in enumerate(table.items()):
        values = values.dropna()
        gap = max(1, len(values) // 12)
        marks: dict[str, Any] = {
            "marker": CLASS_MARKERS[n % 10],
            "ms": 5,
            "markevery": (
                n * gap // table.shape[1],
                gap,
            ),  # staggered, so that equal curves all show
        }
        ax.plot(values.index, values, color=colour(name, n), label=str(name), **marks)
        if spread is not None:
            band = values - spread[name], values + spread[name]
            ax.fill_between(values.index, *band, color=colour(name, n), alpha=0.15, lw=0)
    if table.index.dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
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
    figure, axes = panels(1, len(tables), (7.0, 3.3) if len(tables) == 1 else (3.9, 3.1))
    for ax, (title, table) in zip(axes[0], tables.items(), strict=True):
        lines(ax, table, spread, title=title, **axis)
        for n, (name, level) in enumerate((levels or {}).items()):
            ax.axhline(level, color=colour(name, n), ls="--", lw=1.2, label=name)
        if own := ax.get_legend():
            own.remove()
    if len((entries := axes[0, 0].get_legend_handles_labels())[0]) > 1:
        figure.legend(*entries, loc="outside right center")
    return figure


def histograms(ax: Axes, groups: Mapping[str, Any], bins: Any = 30, **axis: Any) -> None:
    """The outline of each group's histogram, on common bins."""
    edges = np.histogram_bin_edges(np.concatenate(list(groups.values())), bins)
    for n, (name, values) in enumerate(groups.items()):
        counts = np.histogram(values, edges)[0]
        ax.stairs(counts, edges, fill=True, color=class_colour(n), alpha=0.25)
        ax.stairs(counts, edges, color=class_colour(n), lw=1.6, label=name)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(**axis)
    if len(groups) > 1:
        ax.set_ymargin(0.3)  # room for the legend
        ax.legend()


def runs_figure(runs: pd.DataFrame, metrics: Sequence[str]) -> Figure:
    """A dot per repetition and a bar at the mean, for each method of `runs` and each metric."""
    groups = list(runs.groupby("method", sort=False))
    figure, axes = panels(1, len(metrics), (4.2, 0.3 * len(groups) + 0.6), sharey=True)
    for ax, metric in zip(axes[0], metrics, strict=True):
        for n, (name, own) in enumerate(groups):
            heights = n + np.linspace(-0.2, 0.2, len(own))
            ax.scatter(own[metric], heights, color=method_colour(str(name)), s=16, alpha=0.7, lw=0)
            ax.vlines(own[metric].mean(), n - 0.35, n + 0.35, color=BLACK)
        ax.set(xlabel=metric, ylim=(len(groups) - 0.5, -0.5))
        ax.set_yticks(range(len(groups)), [name for name, _ in groups])
        ax.grid(axis="y", alpha=0.25)
    return figure


def intervals(ax: Axes, gaps: Mapping[str, Sequence[float]], **axis: Any) -> None:
    """Each named (mean, low, high) as a dot on its interval, against a line at zero."""
    mean, low, high = np.array(list(gaps.values())).T
    ax.axvline(0, color=GREY, lw=1)
    ax.hlines(range(len(gaps)), low, high, color=class_colour(0))
    ax.scatter(mean, range(len(gaps)), color=class_colour(0), s=22)
    ax.set_yticks(range(len(gaps)), list(gaps))
    ax.set(ylim=(len(gaps) - 0.5, -0.5), **axis)


def confusions_figure(rows: Mapping[str, Floats], names: Sequence[str]) -> Figure:
    """A row of annotated matrices per entry of `rows`. A row that has negatives is a change."""
    n_classes = next(iter(rows.values())).shape[-1]
    figure, axes = panels(len(rows), len(names), (2.7, 2.45), sharex=True, sharey=True)
    for row, (title, matrices) in zip(axes, rows.items(), strict=True):
        signed = matrices.min() < 0
        top = np.abs(matrices).max() if signed else 1.0
        scale = {"cmap": "PuOr_r", "vmin": -top} if signed else {"cmap": "Blues", "vmin": 0}
        for ax, name, matrix in zip(row, names, matrices, strict=True):
            image = ax.imshow(matrix, vmax=top, **scale)
            for (truth, vote), value in np.ndenumerate(matrix if n_classes <= 5 else matrix[:0]):
                text = f"{round(value, 2) + 0:{'+' if signed else ''}.2f}"
                ink = "white" if abs(value) > 0.6 * top else BLACK
                ax.text(vote, truth, text, ha="center", va="center", color=ink, size=10)
            ticks = range(n_classes)
            ax.set(title=f"{name}, {title}", xticks=ticks, yticks=ticks)
            ax.set(xlabel="vote", ylabel="true class")
            ax.label_outer()
        figure.colorbar(image, ax=row, label="change" if signed else "probability", shrink=0.85)
    return figure


def reliability_figure(predictions: Mapping[str, Floats], truth: Any, n_bins: int = 15) -> Figure:
    """A reliability diagram per method, from its networks × tasks × classes probabilities.

    The networks are pooled in the diagram, and the title has the mean of their ECEs.
    """
    columns = min(4, len(predictions))
    rows = -(-len(predictions) // columns)
    figure, axes = panels(rows, columns, (2.6, 2.7), sharey=True)
    for ax, (name, probas) in zip(axes.flat, predictions.items(), strict=False):
        bins = reliability(np.concatenate(probas), np.tile(truth, len(probas)), n_bins)
        ax.plot([0, 1], [0, 1], color=GREY, lw=1, ls="--")
        ax.vlines(bins["confidence"], bins["confidence"], bins["accuracy"], color=GREY, lw=1)
        area = 8 + 350 * bins["share"]
        ax.scatter("confidence", "accuracy", area, method_colour(name), data=bins, clip_on=False)
        error = np.mean([ece(proba, truth, n_bins) for proba in probas])
        ax.set(title=f"{name}\nECE {error:.3f}", xlabel="confidence", ylim=(0, 1.05))
        ax.set_xlim(1 / probas.shape[2] - 0.05, 1.03)
    for ax in axes[:, 0]:
        ax.set_ylabel("accuracy")
    for ax in axes.flat[len(predictions) :]:
        ax.remove()
    return figure


def histograms_figure(titled: Mapping[str, Mapping[str, Any]], **options: Any) -> Figure:
    """One panel of `histograms` per entry, whose key labels the horizontal axis."""
    figure, axes = panels(1, len(titled), (6.0, 3.2) if len(titled) == 1 else (4.4, 3.1))
    counted = options.pop("ylabels", ["tasks"] * len(titled))
    for ax, (name, groups), ylabel in zip(axes[0], titled.items(), counted, strict=True):
        values = np.concatenate(list(groups.values()))
        whole = values.dtype.kind == "i"
        bins = np.arange(values.min(), values.max() + 2) - 0.5 if whole else 30
        histograms(ax, groups, bins, xlabel=name, ylabel=ylabel, **options)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=whole))
    return figure


def intervals_figure(titled: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """One panel of `intervals` per entry, whose key labels the horizontal axis."""
    height = 0.24 * max(map(len, titled.values())) + 0.7
    figure, axes = panels(1, len(titled), (4.8 if len(titled) > 1 else 7.5, height), sharey=True)
    for ax, (name, gaps) in zip(axes[0], titled.items(), strict=True):
        intervals(ax, gaps, xlabel=name)
        ax.grid(axis="y", alpha=0.25)
    return figure


def difficulty_figure(estimate: Floats, levels: Mapping[str, Any], single: Any) -> Figure:
    """Figure 14: an estimate of difficulty by true level, and sorted with single votes marked."""
    figure, axes = panels(1, 2, (4.8, 3.3))
    label = r"GLAD's difficulty, $-\log\hat\beta$"
    groups = {name: estimate[mask] for name, mask in levels.items()}
    histograms(axes[0, 0], groups, xlabel=label, ylabel="tasks", title="(a) by true level")
    rank = np.argsort(np.argsort(estimate))
    axes[0, 1].scatter(rank[~single], estimate[~single], 8, GREY, lw=0, label="several votes")
    axes[0, 1].scatter(
        rank[single], estimate[single], 70, BLACK, marker="|", lw=0.6, label="one vote"
    )
    axes[0, 1].set(xlabel="task, by estimated difficulty", ylabel=label, title="(b) sorted")
    axes[0, 1].legend()
    return figure
