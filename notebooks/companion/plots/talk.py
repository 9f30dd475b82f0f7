"""Pictures of the talk's colour tasks, and of the votes on them."""

import numpy as np
from matplotlib.figure import Figure

from companion.plots.style import PANELS_WIDTH, panels
from waum import Crowd
from waum.aggregate.result import Floats


def gallery_figure(rows: dict[str, Floats], titles: list[str]) -> Figure:
    """A row of pictures per entry of `rows`, under common column titles."""
    figure, axes = panels(len(rows), len(titles), (0.76, 0.8))
    for row, (name, pictures) in zip(axes, rows.items(), strict=True):
        for ax, picture in zip(row, pictures, strict=True):
            ax.imshow(picture)
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set_visible(True)
        row[0].set_ylabel(name)
    for ax, title in zip(axes[0], titles, strict=True):
        ax.set_title(title)
    return figure


def answers_figure(crowds: dict[str, Crowd]) -> Figure:
    """Workers × tasks, each vote in the colour that it names. Every worker must see every task."""
    from waum.simulate.images import CORNERS  # it loads scikit-learn, which few notebooks need

    figure, axes = panels(len(crowds), 1, (PANELS_WIDTH, 1.6), sharex=True)
    for ax, (title, crowd) in zip(axes[:, 0], crowds.items(), strict=True):
        grid = crowd.votes.label.reshape(crowd.votes.n_tasks, -1)[np.argsort(crowd.y_train)].T
        ax.imshow(CORNERS[grid], aspect="auto", interpolation="nearest")
        ax.set(title=title, xlabel="task, sorted by true colour", ylabel="worker")
        ax.spines[:].set_visible(True)
        ax.label_outer()
    return figure
