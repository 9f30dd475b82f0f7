"""One style, and one colour per class and per method, for every figure."""

from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.figure import Figure
from numpy.typing import NDArray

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
    """A figure and its rows × columns axes, each about `size` inches."""
    figsize = size[0] * columns + 0.4, size[1] * rows + 0.3
    return plt.subplots(rows, columns, figsize=figsize, squeeze=False, **options)


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=CLASS_COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.use": True,
            "font.size": 11,
            "image.cmap": "cividis",
            "legend.fontsize": 10,
            "legend.frameon": False,
            "lines.linewidth": 1.8,
            "pdf.fonttype": 42,
            "savefig.bbox": "tight",
            "savefig.dpi": 150,
            "xtick.labelsize": 9,
            "ytick.labelsize": 9,
        }
    )
