"""Pictures with their votes, and the figures of CIFAR-10H."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import spearmanr

from companion.plots.charts import histograms
from companion.plots.style import BLUE, GREY, PRUNED, TEXT_WIDTH, panels

Array = NDArray[Any]

LINE_HEIGHT = 0.12  # of a gallery's text, in inches


def votes_figure(
    counts: Array, classes: Sequence[str], titles: Sequence[str], pixels: Array | None
) -> Figure:
    """Each image beside the bars of its votes, or the bars alone if there are no pictures."""
    widths = [2] if pixels is None else [1, 1.5]
    size = (3.0 if pixels is None else 1.5, 1.7)
    figure, axes = panels(1, len(counts) * len(widths), size, width_ratios=widths * len(counts))
    for n, own in enumerate(axes.reshape(len(counts), -1)):
        if pixels is not None:
            _picture(own[0], pixels[n])
        bars = own[-1].barh(list(classes), counts[n], color=BLUE)
        own[-1].bar_label(bars, [f"{c:.0f}" if c else "" for c in counts[n]], padding=2)
        own[-1].set(xlabel="votes", xlim=(0, 1.15 * counts.max()), ylim=(len(classes) - 0.4, -0.6))
        own[-1].set_title(titles[n])
    return figure


def gallery(
    pixels: Array, titles: Sequence[str], notes: Sequence[Sequence[str]], columns: int = 8
) -> Figure:
    """A grid of pictures, each with a title above it and a few lines below."""
    rows, lines = -(-len(pixels) // columns), max(map(len, notes), default=0)
    width = min(1.1, (TEXT_WIDTH - 0.4) / columns)  # of a cell, in inches, as is all below
    side, height = 0.88 * width, 0.88 * width + LINE_HEIGHT * (lines + 2)
    # All the pictures share one pair of axes, which draws many times faster than one each.
    figure, axes = panels(size=(width * columns, height * rows))
    ax, text = axes[0, 0], {"ha": "center", "size": 7, "parse_math": False}
    for n, (picture, title, note) in enumerate(zip(pixels, titles, notes, strict=True)):
        middle, top = width * (n % columns + 0.5), height * (n // columns) + LINE_HEIGHT
        extent = middle - side / 2, middle + side / 2, top + side, top
        ax.imshow(picture, extent=extent, interpolation="nearest")
        ax.text(middle, top - 0.02, title, va="bottom", **text)
        ax.text(middle, top + side + 0.03, "\n".join(note), va="top", **text)
    ax.set(xlim=(0, width * columns), ylim=(height * rows, 0))
    ax.set_axis_off()
    return figure


def log_histogram(groups: Mapping[str, Array], bins: Array, **axis: Any) -> Figure:
    """Histograms on a logarithmic scale, where a handful shows beside thousands."""
    figure, axes = panels(size=(5.0, 2.1))
    histograms(axes[0, 0], groups, bins, yscale="log", **axis)
    axes[0, 0].set_ylim(bottom=0.7)
    return figure


def scores_figure(waum: Array, kept: Array, others: Mapping[str, Array]) -> Figure:
    """The WAUM against each other measure of the same images, with the pruned ones crossed."""
    figure, axes = panels(1, len(others), (3.0, 2.4), sharey=True)
    for ax, (name, other) in zip(axes[0], others.items(), strict=True):
        dots = {"s": 3, "color": GREY, "alpha": 0.35, "lw": 0, "rasterized": True}
        ax.scatter(other[kept], waum[kept], label="kept", **dots)
        ax.scatter(other[~kept], waum[~kept], 10, PRUNED, marker="x", lw=0.9, label="pruned")
        rank = spearmanr(waum, other, nan_policy="omit").statistic
        ax.set(xlabel=name, title=f"rank correlation {rank:.2f}")
    axes[0, 0].set_ylabel("our WAUM")
    axes[0, 0].legend(loc="upper right", markerscale=1.8)
    return figure


def _picture(ax: Axes, pixels: Array) -> None:
    ax.imshow(np.asarray(pixels), interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
