"""One style, and one colour per class and per method, for every figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.figure import Figure
from numpy.typing import NDArray

TEXT_WIDTH = 6.5  # inches, of a one-column paper
PANELS_WIDTH = 6.1  # inches: with its margins, a figure is as wide as a paper's text
LEAST_ROW_HEIGHT = 1.6  # inches: a title, tick labels and an axis label leave little of less

# Okabe and Ito's palette, then three of Tol's: they stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, YELLOW, GREY = "#56B4E9", "#D55E00", "#F0E442", "#808080"
INDIGO, WINE, OLIVE, BLACK = "#332288", "#882255", "#999933", "#000000"

CLASS_COLOURS = [BLUE, ORANGE, GREEN, PINK, SKY, YELLOW, INDIGO, WINE, OLIVE, GREY]
CLASS_MARKERS = "os^DvP<>ph"
PRUNED = "#B2182B"  # always drawn as a cross, so that colour is not its only sign

METHOD_COLOURS = {
    "MV": GREY,
    "Naive soft": SKY,
    "DS": BLUE,
    "GLAD": GREEN,
    "WDS": ORANGE,
    "WAUM": RED,
    "WAUM iterated": INDIGO,
    "WAUM stacked": WINE,
    "Random pruning": PINK,
    "True labels": BLACK,
}


def class_colour(k: int) -> str:
    return CLASS_COLOURS[k % len(CLASS_COLOURS)]


def method_colour(name: str) -> str:
    """The colour of the longest method name that starts `name`: "WAUM α=0.1" is a WAUM."""
    matches = [method for method in METHOD_COLOURS if name.startswith(method)]
    return METHOD_COLOURS[max(matches, key=len)] if matches else OLIVE


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.0, 3.0), **options: Any
) -> tuple[Figure, NDArray[Any]]:
    """A figure and its rows × columns axes, each about `size` inches.

    A figure that would be wider than a paper's text is made smaller before anything is drawn on
    it, so that its text is printed at the style's size.
    """
    width, height = size[0] * columns + 0.4, size[1] * rows + 0.3
    scale = min(1.0, TEXT_WIDTH / width)
    figsize = scale * width, max(scale * height, min(height, LEAST_ROW_HEIGHT * rows))
    options = {"figsize": figsize, "layout": "constrained", **options}
    return plt.subplots(rows, columns, squeeze=False, **options)


@contextmanager
def fixed_layout(figure: Figure) -> Iterator[None]:
    """Save `figure` in here to lay it out only once. Otherwise every save draws it twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    # With this setting on, each save would give the figure a new layout engine.
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        yield


def use_style() -> None:
    """Set matplotlib's defaults: 8 pt text and 7 pt ticks, as in a printed paper."""
    mpl.rcParams.update(
        {
            "axes.linewidth": 0.6,
            "axes.prop_cycle": cycler(color=CLASS_COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlepad": 4,
            "axes.titlesize": 8,
            "axes.titley": 1.0,  # searching for the title's place is slow
            "figure.constrained_layout.use": True,
            "figure.dpi": 150,
            "figure.labelsize": 8,
            "figure.titlesize": 9,
            "font.size": 8,
            "image.cmap": "cividis",
            "legend.frameon": False,
            "lines.linewidth": 1.3,
            "lines.markersize": 4,
            "pdf.fonttype": 42,
            "savefig.dpi": 150,
            "xtick.labelsize": 7,
            "xtick.major.size": 2.5,
            "ytick.labelsize": 7,
            "ytick.major.size": 2.5,
        }
    )
