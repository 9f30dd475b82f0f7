"""EM step by step, from several starts side by side."""

from collections.abc import Mapping

import numpy as np

from companion.plots.moving import show_moving
from companion.plots.points import labelled, legend, plane
from companion.plots.style import BLACK, GREY, panels
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.metrics import accuracy

SHOWN_ITERATIONS = [1, 2, 3, 5, 10, 20, 30, 35, 40, 100]


def show_em(crowd: Crowd, starts: Mapping[str, float | Floats | None]) -> None:
    """A slider over the iterations. Each start has its labels above, and its likelihood below."""
    figure, axes = panels(2, len(starts), (2.0, 1.7), height_ratios=[2, 1], sharey="row")
    dots = []
    for start, ax in zip(starts.values(), axes[1], strict=True):
        climb = dawid_skene(
            crowd.votes, start=start, max_iter=SHOWN_ITERATIONS[-1], tol=0
        ).objective
        ax.plot(np.arange(1, len(climb) + 1), climb, color=GREY)
        ax.set(xscale="log", xlabel="iteration")
        ax.set_xticks([1, 10, 100], ["1", "10", "100"])
        dots += ax.plot([], [], "o", color=BLACK)
    axes[1, 0].set_ylabel("log-likelihood")
    legend(figure, crowd.votes.classes)

    def draw(step: int) -> None:
        for (name, start), ax, dot in zip(starts.items(), axes[0], dots, strict=True):
            fit = dawid_skene(crowd.votes, start=start, max_iter=step, tol=0)
            for points in list(ax.collections):
                points.remove()
            labelled(ax, crowd.x_train, fit.proba, soft=True, size=8)
            right = accuracy(fit.proba, crowd.y_train)
            plane(ax, f"from {name}\niteration {step}: {right:.1%} right")
            dot.set_data([step], fit.objective[-1:])
            dot.axes.set_title(f"{fit.objective[-1]:.1f}")

    description = f"EM on {crowd.name} from {len(starts)} starts: labels and log-likelihood."
    show_moving(figure, draw, SHOWN_ITERATIONS, description)
