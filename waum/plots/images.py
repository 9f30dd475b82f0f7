"""Pictures with their votes, and the figures of CIFAR-10H."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import spearmanr

from waum.plots.charts import histograms
from waum.plots.style import BLUE, GREY, PRUNED, panels

Array = NDArray[Any]


def votes_figure(
    counts: Array, classes: Sequence[str], titles: Sequence[str], pixels: Array | None
) -> Figure:
    """Each image beside the bars of its votes, or the bars alone if there are no pictures."""
    widths = [2] if pixels is None else [1, 1.5]
    size = (3.6 if pixels is None else 2.7, 2.7)
    figure, axes = panels(1, len(counts) * len(widths), size, width_ratios=widths * len(counts))
    for n, own in enumerate(axes.reshape(len(counts), -1)):
        if pixels is not None:
            _picture(own[0], pixels[n])
        bars = own[-1].barh(list(classes), counts[n], color=BLUE)
        own[-1].bar_label(bars, [f"{c:.0f}" if c else "" for c in counts[n]], padding=2, size=9)
        own[-1].set(xlabel="votes", xlim=(0, 1.15 * counts.max()), ylim=(len(classes) - 0.4, -0.6))
        own[-1].set_title(titles[n])
    return figure


def gallery(
    pixels: Array, titles: Sequence[str], notes: Sequence[Sequence[str]], columns: int = 8
) -> Figure:
    """A grid of pictures, each with a title above it and a few lines below."""
    rows = -(-len(pixels) // columns)
    figure, axes = panels(rows, columns, (1.25, 1.95))
    for ax, picture, title, lines in zip(axes.flat, pixels, titles, notes, strict=False):
        _picture(ax, picture)
        ax.set_title(title, size=9)
        ax.set_xlabel("\n".join(lines), size=9, labelpad=2)
    for ax in axes.flat[len(pixels) :]:
        ax.set_axis_off()
    return figure


def log_histogram(groups: Mapping[str, Array], bins: Array, **axis: Any) -> Figure:
    """Histograms on a logarithmic scale, where a handful shows beside thousands."""
    figure, axes = panels(size=(6.5, 3.2))
    histograms(axes[0, 0], groups, bins, yscale="log", **axis)
    axes[0, 0].set_ylim(bottom=0.7)
    return figure


def scores_figure(waum: Array, kept: Array, others: Mapping[str, Array]) -> Figure:
    """The WAUM against each other measure of the same images, with the pruned ones crossed."""
    figure, axes = panels(1, len(others), (4.8, 3.7), sharey=True)
    for ax, (name, other) in zip(axes[0], others.items(), strict=True):
        dots = {"s": 5, "color": GREY, "alpha": 0.35, "lw": 0, "rasterized": True}
        ax.scatter(other[kept], waum[kept], label="kept", **dots)
        ax.scatter(other[~kept], waum[~kept], 16, PRUNED, marker="x", lw=0.9, label="pruned")
        rank = spearmanr(waum, other, nan_policy="omit").statistic
        ax.set(xlabel=name, title=f"rank correlation {rank:.2f}")
    axes[0, 0].set_ylabel("our WAUM")
    axes[0, 0].legend(loc="upper right", markerscale=1.8)
    return figure


def _picture(ax: Axes, pixels: Array) -> None:
    ax.imshow(np.asarray(pixels), interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
