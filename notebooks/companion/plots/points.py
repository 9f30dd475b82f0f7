"""Crowds whose tasks are points in the plane: Figures 3 to 6 and 8 to 13."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from companion.plots.style import CLASS_MARKERS, GREY, PANELS_WIDTH, PRUNED, class_colour, panels
from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.crowd import Crowd
from waum.metrics import accuracy
from waum.scoring.pruning import cut
from waum.scoring.scores import Scores

if TYPE_CHECKING:
    from waum.train import Networks

UNDECIDED = "#CCCCCC"


class Trained(Protocol):
    """A crowd, and for each method its labels and the networks that were trained on them."""

    @property
    def crowd(self) -> Crowd: ...
    @property
    def labels(self) -> Mapping[str, Sequence[Aggregation]]: ...
    @property
    def networks(self) -> Mapping[str, "Networks"]: ...


def plane(ax: Axes, title: str = "") -> None:
    """Frame a panel whose axes are the two features. Their units mean nothing, so no ticks."""
    ax.set(title=title, xlabel="feature 1", ylabel="feature 2", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=UNDECIDED)
    ax.label_outer()


def labelled(ax: Axes, x: Floats, proba: Floats, soft: bool = False, size: float = 5) -> None:
    """Points in their likeliest class's marker and colour; grey if tied or, if `soft`, unsure."""
    labels = proba.argmax(axis=1)
    colours = _faded(proba if soft else normalise(top_classes(proba) * 1.0))
    for k in np.unique(labels):
        marker = CLASS_MARKERS[k % len(CLASS_MARKERS)]
        own = labels == k
        # Points of one colour are drawn many times faster than points with a colour each.
        colour = colours[own] if np.ptp(colours[own], axis=0).any() else colours[own][:1]
        ax.scatter(x[own, 0], x[own, 1], c=colour, marker=marker, s=size, lw=0)


def crosses(ax: Axes, x: Floats, size: float = 9) -> None:
    ax.scatter(x[:, 0], x[:, 1], color=PRUNED, marker="x", s=size, lw=0.8, zorder=3)


def regions(ax: Axes, x: Floats, network: "Networks") -> None:
    """Shade the plane around `x` by the class that the first of the networks predicts."""
    grid = np.meshgrid(*np.linspace(x.min(axis=0) - 0.1, x.max(axis=0) + 0.1, 70).T)
    proba = network.predict(np.column_stack([side.ravel() for side in grid]))[0]
    for k in range(proba.shape[1]):
        lead = (proba[:, k] - np.delete(proba, k, axis=1).max(axis=1)).reshape(grid[0].shape)
        if lead.max() > 0:
            ax.contourf(*grid, lead, [0, 2], colors=[class_colour(k)], alpha=0.18, zorder=0)


def legend(figure: Figure, classes: NDArray[Any], pruned: bool = False) -> None:
    marks = [
        Line2D([], [], ls="", marker=CLASS_MARKERS[k], color=class_colour(k), label=f"class {name}")
        for k, name in enumerate(classes)
    ]
    if pruned:
        marks.append(Line2D([], [], ls="", marker="x", color=PRUNED, label="pruned"))
    figure.legend(handles=marks, loc="outside upper center", ncols=len(marks), handletextpad=0)


def pruning_figure(crowd: Crowd, scores: Scores, kept: Aggregation) -> Figure:
    """Algorithm 1 in three steps: the votes, the WAUM, and the labels of the kept tasks."""
    figure, axes = panels(1, 3, (2.03, 2.05), sharex=True, sharey=True)
    (left, middle, right), x = axes[0], crowd.x_train
    labelled(left, x, normalise(crowd.votes.counts()), soft=True, size=9)
    plane(left, "1. the votes (pale: split)")
    figure.colorbar(middle.scatter(*x.T, c=scores.waum, s=9, lw=0), ax=middle)
    plane(middle, "2. the WAUM (dark: ambiguous)")
    labelled(right, x[kept.rows], kept.proba, soft=True, size=9)
    crosses(right, np.delete(x, kept.rows, axis=0), size=12)
    plane(right, "3. pruned and relabelled")
    legend(figure, crowd.votes.classes, pruned=True)
    return figure


def boundary(ax: Axes, crowd: Crowd, name: str, result: Aggregation, network: "Networks") -> None:
    """One method's training labels and pruned tasks, over what a network learnt from them."""
    regions(ax, crowd.x_train, network)
    labelled(ax, crowd.x_train[result.rows], result.proba, soft=True, size=12)
    crosses(ax, np.delete(crowd.x_train, result.rows, axis=0), size=14)
    right = accuracy(network.predict(crowd.x_test)[0], crowd.y_test)
    plane(ax, f"{name}: test accuracy {right:.2f}")


def boundary_figure(comparison: Trained) -> Figure:
    """A panel of `boundary` for each method's first repetition."""
    figure, axes = panels(1, len(comparison.labels), (2.8, 2.7), sharex=True, sharey=True)
    for ax, (name, results) in zip(axes[0], comparison.labels.items(), strict=True):
        boundary(ax, comparison.crowd, name, results[0], comparison.networks[name][:1])
    legend(figure, comparison.crowd.votes.classes, pruned=True)
    return figure


def workers_figure(crowd: Crowd, scores: Scores, alpha: float) -> Figure:
    """Each worker's votes, AUM and share of the trust; then the WAUM with its cut."""
    votes, x, n = crowd.votes, crowd.x_train, crowd.votes.n_workers
    figure, axes = panels(3, n + 1, (1.52, 1.4))
    for j, right in enumerate(crowd.worker_accuracy()):
        mine = votes.worker == j
        labelled(axes[0, j], x[votes.task[mine]], np.eye(votes.n_classes)[votes.label[mine]])
        plane(axes[0, j], f"w{j + 1}: {right:.1%} right")
    share = scores.trust / np.bincount(votes.task, scores.trust)[votes.task]
    scales = [
        ("AUM", scores.aum, min(scores.aum.min(), 0), 1.0),
        ("trust share", share, 0, share.max()),
    ]
    for row, (name, values, low, high) in zip(axes[1:], scales, strict=True):
        for j in range(n):
            mine = votes.worker == j
            points = x[votes.task[mine]].T
            dots = row[j].scatter(*points, c=values[mine], s=6, lw=0, vmin=low, vmax=high)
            plane(row[j], f"{name} of w{j + 1}")
        _colour_bar(row[n - 1], dots)

    threshold = cut(scores, alpha)
    top, middle, bottom = axes[:, n]
    labelled(top, x, np.eye(votes.n_classes)[crowd.y_train])
    crosses(top, x[scores.waum < threshold])
    plane(top, "true labels, pruned")
    _colour_bar(middle, middle.scatter(*x.T, c=scores.waum, s=6, lw=0))
    plane(middle, "WAUM")
    bottom.hist(scores.waum, bins=30, color=GREY, histtype="stepfilled")
    bottom.axvline(threshold, color=PRUNED, ls="--")
    bottom.set(xlabel="WAUM", ylabel="tasks", title=f"the cut at α = {alpha:g}")
    bottom.locator_params(nbins=3)
    bottom.yaxis.set(label_position="right", ticks_position="right")  # away from the colour bar
    bottom.spines[["left", "right"]].set_visible(False)
    legend(figure, votes.classes, pruned=True)
    return figure


def methods_figure(comparison: Trained, methods: Sequence[str], soft: bool = False) -> Figure:
    """Above, each method's training labels; below, what its first network predicts.

    The test points show their true class, so that mistakes stand out, or if `soft` the network's
    probabilities.
    """
    crowd = comparison.crowd
    size = min(1.8, PANELS_WIDTH / len(methods))
    figure, axes = panels(2, len(methods), (size, size + 0.25), sharex=True, sharey=True)
    for name, (above, below) in zip(methods, axes.T, strict=True):
        result, network = comparison.labels[name][0], comparison.networks[name][:1]
        labelled(above, crowd.x_train[result.rows], result.proba, soft)
        crosses(above, np.delete(crowd.x_train, result.rows, axis=0))
        recovered = accuracy(result.proba, crowd.y_train[result.rows])
        plane(above, f"{name}\ntrain acc. {recovered:.3f}")
        proba = network.predict(crowd.x_test)[0]
        truth = np.eye(crowd.votes.n_classes)[crowd.y_test]
        labelled(below, crowd.x_test, proba if soft else truth, soft)
        regions(below, np.r_[crowd.x_train, crowd.x_test], network)
        plane(below, f"test acc. {accuracy(proba, crowd.y_test):.3f}")
    if soft and crowd.votes.n_classes == 2:
        colours = [class_colour(0), UNDECIDED, class_colour(1)]
        blend = ScalarMappable(cmap=LinearSegmentedColormap.from_list("blend", colours))
        label = "probability of class 1"
        figure.colorbar(blend, ax=axes, label=label, ticks=[0, 0.5, 1], pad=0.01, aspect=30)
    legend(figure, crowd.votes.classes, pruned=True)
    return figure


def _colour_bar(ax: Axes, dots: ScalarMappable) -> None:
    bar = ax.inset_axes((1.04, 0, 0.05, 1))
    ax.figure.colorbar(dots, bar)
    bar.locator_params("y", nbins=3)


def _faded(proba: Floats) -> Floats:
    """The likeliest class's colour, fading to grey as the runner-up catches up with it."""
    ranked = np.sort(proba, axis=1)
    lead = ranked[:, -1:] - ranked[:, -2:-1]
    own = np.array([to_rgb(class_colour(k)) for k in range(proba.shape[1])])[proba.argmax(axis=1)]
    return (lead * own + (1 - lead) * to_rgb(UNDECIDED)).clip(0, 1)
