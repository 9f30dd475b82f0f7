"""Figures of a user's own crowd. They hold no ids or class names: the report's tables do."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray

from companion.plots.style import BLACK, BLUE, GREY, PANELS_WIDTH, PRUNED, panels
from waum.votes import Votes


def agreement(votes: Votes) -> NDArray[np.float64]:
    """For each task with two votes or more, the share of its pairs of votes that agree."""
    cells, counts = np.unique(votes.task * votes.n_classes + votes.label, return_counts=True)
    agreeing = np.bincount(cells // votes.n_classes, counts * (counts - 1), votes.n_tasks)
    n = votes.votes_per_task
    return agreeing[n > 1] / (n * (n - 1))[n > 1]


def glance_figure(votes: Votes) -> Figure:
    figure, axes = panels(1, 3, size=(2.03, 1.5))
    per_task, per_worker, agreed = axes[0]
    _counts(per_task, votes.votes_per_task, xlabel="votes per task", ylabel="tasks")
    _counts(per_worker, votes.votes_per_worker, xlabel="votes per worker", ylabel="workers")
    agreed.hist(agreement(votes), np.linspace(-0.05, 1.05, 12), color=BLUE, rwidth=0.9)
    agreed.set(xlabel="pairs of votes that agree", ylabel="tasks with 2+ votes", ylim=0)
    agreed.xaxis.set_major_formatter(PercentFormatter(1))
    for ax in axes[0]:
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _counts(ax: Axes, counts: NDArray[np.intp], **axis: Any) -> None:
    step = int(np.ptp(counts)) // 25 + 1
    edges = np.arange(counts.min(), counts.max() + step + 1, step) - 0.5
    ax.hist(counts, edges.tolist(), color=BLUE, rwidth=0.9)
    ax.set(xlim=(edges[0] - step, edges[-1] + step), **axis)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def waum_figure(waum: NDArray[Any], pruned: NDArray[np.bool_], cut: float | None) -> Figure:
    """The tasks' WAUM, and the cut if all the tasks share one."""
    figure, axes = panels(size=(PANELS_WIDTH, 1.8))
    ax, voted = axes[0, 0], ~np.isnan(waum)
    step = max(np.ptp(waum[voted]), 0.01) / 40
    anchor = waum[voted].min() if cut is None else cut  # no bar straddles the cut
    first, last = ((end - anchor) // step for end in (waum[voted].min(), waum[voted].max()))
    ax.hist(
        [waum[voted & pruned], waum[voted & ~pruned]],
        anchor + step * np.arange(first, last + 2),
        stacked=True,
        color=[PRUNED, BLUE],
        label=[f"pruned ({(voted & pruned).sum():,})", f"kept ({(voted & ~pruned).sum():,})"],
        rwidth=0.9,
    )
    if cut is not None:
        ax.axvline(cut, color=BLACK, linestyle="--", linewidth=1, label=f"cut at {cut:z.3f}")
    ax.set(xlabel="WAUM", ylabel="tasks")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right upper")
    return figure


def spam_figure(workers: pd.DataFrame) -> Figure:
    """Each worker's spam score and estimated accuracy, with its interval, against their votes."""
    figure, axes = panels(1, 2, size=(3.05, 1.9), sharex=True)
    workers = workers[workers["votes"] > 0]
    suspected = workers["suspected_spammer"]
    groups = [
        (~suspected, "not suspected", {"color": BLUE}),
        (suspected, "suspected spammer", {"color": PRUNED, "marker": "x"}),
    ]
    for ax, column, name in zip(
        axes[0], ["spam_score", "accuracy"], ["spam score", "estimated accuracy"], strict=True
    ):
        for members, label, look in (group for group in groups if group[0].any()):
            ax.scatter(workers["votes"][members], workers[column][members], 14, label=label, **look)
        ax.set(xlabel="votes per worker", ylabel=name, ylim=(-0.05, 1.05))
        if workers["votes"].max() > 30 * workers["votes"].min():
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            ax.xaxis.set_minor_formatter(NullFormatter())
        else:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if "accuracy_low" in workers:
        ends = workers["accuracy_low"], workers["accuracy_high"]
        axes[0, 1].vlines(workers["votes"], *ends, color=GREY, linewidth=0.4, zorder=0)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
