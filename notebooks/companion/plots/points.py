"""Crowds whose tasks are points in the plane: Figures 3 to 6 and 8 to 13."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm, to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from companion.plots.style import (
    BLACK,
    CLASS_MARKERS,
    GREY,
    PRUNED,
    TEXT_WIDTH,
    class_colour,
    panels,
)
from waum import Aggregation, Crowd, Scores, accuracy
from waum.aggregate.result import Floats, top_classes
from waum.algorithm import cut
from waum.evaluation import Comparison

if TYPE_CHECKING:
    from waum.train import Networks

UNSURE, TIE_MARKER = "#8C8C8C", "d"
SHADE = 0.24  # the opacity of the region where a network predicts a class

_blend = LinearSegmentedColormap.from_list
# Most AUMs are near 1, so their scale gives that end most of its colours.
AUM_SCALE: dict[str, Any] = {
    "cmap": _blend("aum", ["#1A0033", "#6A1B9A", "#D6569B", "#D9CFE3"]),
    "norm": PowerNorm(3, 0, 1),
}
TRUST_COLOURS = _blend("trust", ["#E6D98C", "#4FB3A0", "#00332E"])
CLASS_1_COLOURS = _blend("class 1", [class_colour(0), UNSURE, class_colour(1)])


def plane(ax: Axes, x: Floats, title: str = "") -> None:
    """Frame the square around the points `x`. The features' units mean nothing, so no ticks."""
    (left, right), (bottom, top) = _square(x)
    ax.set(title=title, xlabel="feature 1", ylabel="feature 2", xticks=[], yticks=[])
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.spines[:].set(visible=True, color="#CCCCCC")
    ax.label_outer()


def labelled(ax: Axes, x: Floats, proba: Floats, soft: bool = False, size: float = 5) -> None:
    """Points in their likeliest class's marker and colour; grey if tied or, if `soft`, unsure."""
    tied, ranked = _tied(proba), np.sort(proba, axis=1)
    lead = ranked[:, -1:] - ranked[:, -2:-1]
    ax.scatter(x[tied, 0], x[tied, 1], color=UNSURE, marker=TIE_MARKER, s=1.3 * size, lw=0)
    for k in range(proba.shape[1]):
        own, colour = ~tied & (proba.argmax(axis=1) == k), np.array(to_rgb(class_colour(k)))
        if soft:
            colour = (lead[own] * colour + (1 - lead[own]) * to_rgb(UNSURE)).clip(0, 1)
        ax.scatter(x[own, 0], x[own, 1], color=colour, marker=_marker(k), s=size, lw=0)


def scored(ax: Axes, x: Floats, aum: Floats, size: float = 6) -> ScalarMappable:
    """Points coloured by their AUM or WAUM, the lowest darkest and on top."""
    order = np.argsort(-aum)
    return ax.scatter(x[order, 0], x[order, 1], c=aum[order], s=size, lw=0, **AUM_SCALE)


def crosses(ax: Axes, x: Floats, size: float = 9) -> None:
    ax.scatter(x[:, 0], x[:, 1], color=PRUNED, marker="x", s=size, lw=0.8, zorder=3)


def colour_bar(ax: Axes, colours: ScalarMappable, **options: Any) -> None:
    ax.figure.colorbar(colours, ax.inset_axes((1.05, 0, 0.06, 1)), **options)


def legend(figure: Figure, classes: NDArray[Any], pruned: bool = False, grey: str = "") -> None:
    """The classes' markers, the cross of a pruned task, and what `grey` stands for."""
    marks = [(_marker(k), class_colour(k), f"class {name}") for k, name in enumerate(classes)]
    if grey:
        marks.append((TIE_MARKER, UNSURE, grey))
    if pruned:
        marks.append(("x", PRUNED, "pruned"))
    handles = [Line2D([], [], ls="", marker=m, color=c, label=text) for m, c, text in marks]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(marks), handletextpad=0)


def boundary(ax: Axes, crowd: Crowd, name: str, result: Aggregation, network: "Networks") -> None:
    """One method's training labels and pruned tasks, over what a network learnt from them."""
    _regions(ax, crowd.x_train, network)
    labelled(ax, crowd.x_train[result.rows], result.proba, soft=True, size=8)
    crosses(ax, np.delete(crowd.x_train, result.rows, axis=0), size=14)
    right = accuracy(network.predict(crowd.x_test)[0], crowd.y_test)
    plane(ax, crowd.x_train, f"{name}: test accuracy {right:.2f}")


def boundary_figure(comparison: Comparison) -> Figure:
    """A panel of `boundary` for each method's first repetition."""
    figure, axes = panels(1, len(comparison.labels), (2.8, 3.3))
    for ax, (name, results) in zip(axes[0], comparison.labels.items(), strict=True):
        boundary(ax, comparison.crowd, name, results[0], comparison.networks[name][:1])
    legend(figure, comparison.crowd.votes.classes, pruned=True, grey="unsure")
    return figure


def workers_figure(crowd: Crowd, scores: Scores, alpha: float) -> Figure:
    """Each worker's votes, AUM and share of the trust; then the WAUM with its cut."""
    votes, x, n = crowd.votes, crowd.x_train, crowd.votes.n_workers
    figure, axes = panels(3, n + 1, (1.52, 1.52))
    share = scores.trust / np.bincount(votes.task, scores.trust)[votes.task]
    trust_scale = {"cmap": TRUST_COLOURS, "norm": Normalize(share.min(), share.max())}
    for j, right in enumerate(crowd.worker_accuracy()):
        (top, middle, bottom), own = axes[:, j], votes.worker == j
        points = x[votes.task[own]]
        labelled(top, points, np.eye(votes.n_classes)[votes.label[own]])
        plane(top, x, f"w{j + 1}'s votes: {right:.0%} right")
        scored(middle, points, scores.aum[own])
        plane(middle, x, f"AUM of w{j + 1}")
        trusts = bottom.scatter(*points.T, c=share[own], s=6, lw=0, **trust_scale)
        plane(bottom, x, f"trust share of w{j + 1}")
    colour_bar(bottom, trusts, ticks=[share.min(), 1 / n, share.max()], format="%.2f")

    threshold = cut(scores.waum, votes, alpha)
    top, middle, bottom = axes[:, n]
    labelled(top, x, np.eye(votes.n_classes)[crowd.y_train])
    crosses(top, x[scores.waum < threshold])
    plane(top, x, "true classes")
    colour_bar(middle, scored(middle, x, scores.waum), ticks=[0, 0.6, 0.8, 0.9, 1])
    plane(middle, x, "WAUM")
    bottom.hist(scores.waum, bins=30, color=GREY, histtype="stepfilled")
    bottom.axvline(threshold, color=PRUNED, ls="--")
    bottom.set(xlabel="WAUM", ylabel="tasks", title=f"the cut at α = {alpha:g}", box_aspect=1)
    bottom.locator_params(nbins=3)
    bottom.yaxis.set(label_position="right", ticks_position="right")  # away from the colour bar
    bottom.spines[["left", "right"]].set_visible(False)
    legend(figure, votes.classes, pruned=True)
    return figure


def methods_figure(comparison: Comparison, methods: Sequence[str], soft: bool = False) -> Figure:
    """Above, each method's training labels; below, what its first network predicts.

    The test points show their true class, so that mistakes stand out, or if `soft` the network's
    probabilities.
    """
    crowd, n = comparison.crowd, len(methods)
    x, classes = np.r_[crowd.x_train, crowd.x_test], crowd.votes.classes
    side = min(1.8, (TEXT_WIDTH - (1.0 if soft else 0.5)) / n)
    figure = plt.figure(figsize=(TEXT_WIDTH, 2 * side + 1.6), layout="constrained")
    headings = [
        f"Training tasks, by their {'soft label' if soft else 'likeliest label'}",
        "Test points, by the network's prediction (line: its boundary)"
        if soft
        else "Test points, by their true class (line and shading: what the network predicts)",
    ]
    rows = []
    for row, heading in zip(figure.subfigures(2, squeeze=False)[:, 0], headings, strict=True):
        row.suptitle(heading, weight="bold", size=8)
        rows.append(row.subplots(1, n, squeeze=False)[0])
        if soft and len(classes) == 2:
            scale = ScalarMappable(cmap=CLASS_1_COLOURS)
            colour_bar(rows[-1][-1], scale, label="probability of class 1", ticks=[0, 0.5, 1])

    for name, above, below in zip(methods, *rows, strict=True):
        result, network = comparison.labels[name][0], comparison.networks[name][:1]
        labelled(above, crowd.x_train[result.rows], result.proba, soft)
        crosses(above, np.delete(crowd.x_train, result.rows, axis=0))
        plane(above, x, f"{name}\n{accuracy(result.proba, crowd.y_train[result.rows]):.1%} right")
        above.set_xlabel("")
        proba = network.predict(crowd.x_test)[0]
        labelled(below, crowd.x_test, proba if soft else np.eye(len(classes))[crowd.y_test], soft)
        _regions(below, x, network, shaded=not soft)
        plane(below, x, f"{name}\n{accuracy(proba, crowd.y_test):.1%} right")
    has_ties = any(_tied(comparison.labels[name][0].proba).any() for name in methods)
    legend(figure, classes, pruned=True, grey="tie" if has_ties else "")
    return figure


def _regions(ax: Axes, x: Floats, network: "Networks", shaded: bool = True) -> None:
    """Outline, and shade, where the first of the networks predicts each class."""
    reach = _square(x, margin=0.08)  # beyond the frame, so that only the boundaries are drawn
    grid = np.meshgrid(*(np.linspace(low, high, 70) for low, high in reach))
    proba = network.predict(np.column_stack([side.ravel() for side in grid]))[0]
    for k in np.unique(proba.argmax(axis=1)):
        lead = proba[:, k] - np.delete(proba, k, axis=1).max(axis=1)
        fill = to_rgba(class_colour(k), SHADE if shaded else 0)
        region = ax.contourf(*grid, lead.reshape(grid[0].shape), [0, 2], colors=[fill], zorder=0)
        region.set(edgecolor=BLACK, linewidth=0.8, antialiased=True)


def _square(x: Floats, margin: float = 0.03) -> Floats:
    """The two ends of each axis, equally far apart so that a circle stays round."""
    centre = (x.min(axis=0) + x.max(axis=0)) / 2
    half = (0.5 + margin) * np.ptp(x, axis=0).max()
    return np.column_stack([centre - half, centre + half])


def _marker(k: int) -> str:
    return CLASS_MARKERS[k % len(CLASS_MARKERS)]


def _tied(proba: Floats) -> NDArray[np.bool_]:
    return top_classes(proba).sum(axis=1) > 1
