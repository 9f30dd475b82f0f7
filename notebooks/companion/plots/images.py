"""Pictures with their votes."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from companion.plots.style import TEXT_WIDTH, panels

LINE_HEIGHT = 0.12  # of a gallery's text, in inches


def gallery(
    pixels: NDArray[Any], titles: Sequence[str], notes: Sequence[Sequence[str]], columns: int = 8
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
