"""Pictures of the talk's colour tasks, and Figure 1, which is drawn with them."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from companion.plots.style import BLACK, GREY, PANELS_WIDTH, panels
from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.simulate.images import CORNERS
from waum.votes import Votes


def pipeline_figure(pictures: Floats, votes: Votes, proba: Floats) -> Figure:
    """Tasks, the workers' votes, the aggregated labels and a network, from left to right."""
    n, m = votes.n_tasks, votes.n_workers
    figure, axes = panels(size=(10.5, 0.85 * n + 0.9))
    ax = axes[0, 0]
    centred: dict[str, Any] = {"ha": "center", "va": "center"}
    arrow = {"arrowstyle": "-|>", "color": BLACK, "lw": 1.0}
    right, middle = 1.4 + 1.1 * m, (n - 1) / 2
    for i, picture in enumerate(pictures):
        ax.imshow(picture, extent=(-0.38, 0.38, i + 0.38, i - 0.38))
        ax.text(-0.7, i, f"$x_{i + 1}$", size=10, **centred)
        shares = [f"{name} {p:.0%}" for name, p in zip(votes.classes, proba[i], strict=True) if p]
        ax.text(right + 1.1, i, "\n".join(shares), **centred)
    for j in range(m):
        ax.text(1.75 + 1.1 * j, -0.7, f"$w_{j + 1}$", size=10, **centred)
    for i, j, k in zip(votes.task, votes.worker, votes.label, strict=True):
        corner = (1.33 + 1.1 * j, i - 0.2)
        ax.add_patch(FancyBboxPatch(corner, 0.84, 0.4, "round,pad=0.06", fc="#F2F2F2", ec=GREY))
        ax.text(1.75 + 1.1 * j, i, votes.classes[k], **centred)
    layers = [middle + 0.6 * (np.arange(units) - (units - 1) / 2) for units in (3, 4, 2)]
    for depth, units in enumerate(layers):
        left = right + 3.0 + 0.75 * depth
        for after in layers[depth + 1] if depth < 2 else []:
            for unit in units:
                ax.plot([left, left + 0.75], [unit, after], color=GREY, lw=0.5)
        ax.scatter([left] * len(units), units, 80, "white", edgecolors=BLACK, zorder=3)
    for start in (0.55, right - 0.15, right + 1.95):
        ax.annotate("", (start + 0.55, middle), (start, middle), arrowprops=arrow)
    titles = {0: "tasks", 1.2 + 0.55 * m: "votes", right + 1.1: "labels", right + 3.75: "network"}
    for position, title in titles.items():
        ax.text(position, -1.25, title, weight="bold", size=9, **centred)
    ax.set(xlim=(-1, right + 4.9), ylim=(n - 0.5, -1.5))
    ax.axis("off")
    return figure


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
    figure, axes = panels(len(crowds), 1, (PANELS_WIDTH, 1.6), sharex=True)
    for ax, (title, crowd) in zip(axes[:, 0], crowds.items(), strict=True):
        grid = crowd.votes.label.reshape(crowd.votes.n_tasks, -1)[np.argsort(crowd.y_train)].T
        ax.imshow(CORNERS[grid], aspect="auto", interpolation="nearest")
        ax.set(title=title, xlabel="task, sorted by true colour", ylabel="worker")
        ax.spines[:].set_visible(True)
        ax.label_outer()
    return figure
