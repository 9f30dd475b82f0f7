"""The chart of the World Color Survey: 330 chips, by hue from left to right and by lightness."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageCms

from companion.plots.style import BLACK, TEXT_WIDTH, panels

__all__ = ["chart_figure", "chip_colours", "term_colours"]

LAB = ["L*", "a*", "b*"]


def chip_colours(lab: pd.DataFrame) -> pd.DataFrame:
    """Red, green and blue from 0 to 1, for each row's L*, a* and b*."""
    bands = [2.55 * lab["L*"], 128 + lab["a*"], 128 + lab["b*"]]
    layers = [Image.fromarray(band.to_numpy().round().astype(np.uint8)[None]) for band in bands]
    profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
    to_rgb = ImageCms.buildTransform(*profiles, "LAB", "RGB")
    rgb = ImageCms.applyTransform(Image.merge("LAB", layers), to_rgb)
    return pd.DataFrame(np.asarray(rgb)[0] / 255, lab.index)


def term_colours(chips: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The colour that stands for each term: the mean of the chips to which it was given."""
    named = chips.loc[answers["task"], LAB]
    return chip_colours(named.groupby(answers["label"].to_numpy()).mean())


def chart_figure(
    chips: pd.DataFrame, titled: Mapping[str, pd.DataFrame], crossed: Mapping[str, Any]
) -> Figure:
    """A chart for each title, two in a row. Each has a colour for some chips, by their number.

    `crossed[title]` lists the chips that get a cross in that chart.
    """
    rows = -(-len(titled) // 2)
    figure, axes = panels(rows, 2)
    figure.set_size_inches(TEXT_WIDTH, 1.05 * rows)
    for ax, (title, colours) in zip(axes.flat, titled.items(), strict=False):
        _chart(ax, chips, colours, crossed.get(title, []))
        ax.set_title(title, loc="left")
    for ax in axes.flat:
        ax.set_axis_off()
    return figure


def _chart(ax: Axes, chips: pd.DataFrame, colours: pd.DataFrame, crossed: Any) -> None:
    row, column = chips["V"].map(ord) - ord("A"), chips["H"]
    picture = np.ones((row.max() + 1, column.max() + 1, 3))
    picture[row[colours.index], column[colours.index]] = colours
    ax.imshow(picture, interpolation="none")
    for colour, width in [("white", 2.2), (BLACK, 1.0)]:
        ax.plot(column[crossed], row[crossed], "x", color=colour, mew=width, ms=3.5)
