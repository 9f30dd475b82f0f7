"""Crowds whose tasks are points in the plane: Figures 3 to 6 and 8 to 13."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.crowd import Crowd
from waum.metrics import accuracy
from waum.plots.style import CLASS_MARKERS, GREY, PRUNED, class_colour, panels
from waum.scoring.pruning import cut
from waum.scoring.scores import Scores

if TYPE_CHECKING:
    from waum.paper.experiment import Comparison
    from waum.train import Networks

UNDECIDED = "#CCCCCC"


def plane(ax: Axes, title: str = "") -> None:
    ax.set(title=title, xlabel="$x_1$", ylabel="$x_2$")
    ax.locator_params(nbins=4)


def labelled(ax: Axes, x: Floats, proba: Floats, soft: bool = False, size: float = 12) -> None:
    """Points in their likeliest class's marker and colour; grey if tied or, if `soft`, unsure."""
    labels = proba.argmax(axis=1)
    colours = _faded(proba if soft else normalise(top_classes(proba) * 1.0))
    for k in np.unique(labels):
        marker = CLASS_MARKERS[k % len(CLASS_MARKERS)]
        own = labels == k
        ax.scatter(x[own, 0], x[own, 1], c=colours[own], marker=marker, s=size, lw=0)


def crosses(ax: Axes, x: Floats) -> None:
    ax.scatter(x[:, 0], x[:, 1], color=PRUNED, marker="x", s=22, lw=1.3, zorder=3)


def regions(ax: Axes, x: Floats, network: "Networks") -> None:
    """Shade the plane around `x` by the class that the first of the networks predicts."""
    grid = np.meshgrid(*np.linspace(x.min(axis=0) - 0.1, x.max(axis=0) + 0.1, 90).T)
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
    marks += [Line2D([], [], ls="", marker="x", mew=1.5, color=PRUNED, label="pruned")] * pruned
    figure.legend(handles=marks, loc="outside upper center", ncols=len(marks))


def pruning_figure(crowd: Crowd, scores: Scores, kept: Aggregation) -> Figure:
    """Algorithm 1 in three steps: the votes, the WAUM, and the labels of the kept tasks."""
    figure, axes = panels(1, 3, (3.4, 3.3), sharex=True, sharey=True)
    (left, middle, right), x = axes[0], crowd.x_train
    labelled(left, x, normalise(crowd.votes.counts()), soft=True, size=20)
    plane(left, "1. the votes (pale: split)")
    figure.colorbar(middle.scatter(*x.T, c=scores.waum, s=20, lw=0), ax=middle, label="WAUM")
    plane(middle, "2. the WAUM (dark: ambiguous)")
    labelled(right, x[kept.rows], kept.proba, soft=True, size=20)
    crosses(right, np.delete(x, kept.rows, axis=0))
    plane(right, "3. pruned and relabelled")
    for ax in axes.flat:
        ax.label_outer()
    legend(figure, crowd.votes.classes, pruned=True)
    return figure


def boundary_figure(comparison: "Comparison") -> Figure:
    """Each method's training labels and pruned tasks, over what its first network learnt."""
    crowd = comparison.crowd
    figure, axes = panels(1, len(comparison.labels), (3.7, 3.6), sharex=True, sharey=True)
    for ax, (name, (result, *_)) in zip(axes[0], comparison.labels.items(), strict=True):
        regions(ax, crowd.x_train, comparison.networks[name][:1])
        labelled(ax, crowd.x_train[result.rows], result.proba, soft=True, size=20)
        crosses(ax, np.delete(crowd.x_train, result.rows, axis=0))
        plane(ax, f"{name}: test accuracy {comparison.of(name)[0]:.2f}")
        ax.label_outer()
    legend(figure, crowd.votes.classes, pruned=True)
    return figure


def workers_figure(crowd: Crowd, scores: Scores, alpha: float) -> Figure:
    """Each worker's votes, AUM and share of the trust; then the WAUM with its cut."""
    votes, x, n = crowd.votes, crowd.x_train, crowd.votes.n_workers
    figure, axes = panels(3, n + 1, (2.75, 2.55))
    share = scores.trust / np.bincount(votes.task, scores.trust)[votes.task]
    for j in range(n):
        _worker(axes[0, j], crowd, j)
    scales = [
        ("AUM", scores.aum, min(scores.aum.min(), 0), 1.0),
        ("trust share", share, 0, share.max()),
    ]
    for row, (name, values, low, high) in zip(axes[1:], scales, strict=True):
        for j in range(n):
            mine = votes.worker == j
            dots = row[j].scatter(*x[votes.task[mine]].T, c=values[mine], s=12, vmin=low, vmax=high)
            plane(row[j], f"{name} of $w_{j + 1}$")
        figure.colorbar(dots, ax=row[n - 1], label=name)
    for ax in axes[:, :n].flat:
        ax.label_outer()

    threshold = cut(scores, alpha)
    top, middle, bottom = axes[:, n]
    labelled(top, x, np.eye(votes.n_classes)[crowd.y_train])
    crosses(top, x[scores.waum < threshold])
    plane(top, "true labels, pruned tasks")
    dots = middle.scatter(*x.T, c=scores.waum, s=12)
    figure.colorbar(dots, middle.inset_axes((1.04, 0, 0.045, 1)), label="WAUM")
    plane(middle, "WAUM (its own scale)")
    bottom.hist(scores.waum, bins=30, color=GREY)
    bottom.axvline(threshold, color=PRUNED, ls="--")
    bottom.set(xlabel="WAUM", ylabel="tasks", title=f"the cut at α = {alpha:g}")
    bottom.yaxis.set(label_position="right", ticks_position="right")  # away from the colour bar
    bottom.spines[["left", "right"]].set_visible(False)
    legend(figure, votes.classes, pruned=True)
    return figure


def methods_figure(comparison: "Comparison", methods: Sequence[str], soft: bool = False) -> Figure:
    """Above, each method's training labels; below, its first network's test predictions."""
    crowd = comparison.crowd
    figure, axes = panels(2, len(methods), (2.2, 2.6), sharex=True, sharey=True)
    for name, (above, below) in zip(methods, axes.T, strict=True):
        result, network = comparison.labels[name][0], comparison.networks[name][:1]
        labelled(above, crowd.x_train[result.rows], result.proba, soft)
        crosses(above, np.delete(crowd.x_train, result.rows, axis=0))
        recovered = accuracy(result.proba, crowd.y_train[result.rows])
        plane(above, f"{name}\ntrain accuracy {recovered:.3f}")
        proba = network.predict(crowd.x_test)[0]
        labelled(below, crowd.x_test, proba, soft)
        everywhere = np.r_[crowd.x_train, crowd.x_test]
        regions(below, everywhere, network)
        plane(below, f"test accuracy {accuracy(proba, crowd.y_test):.3f}")
    for ax in axes.flat:
        ax.label_outer()
    if soft and crowd.votes.n_classes == 2:
        blend = LinearSegmentedColormap.from_list(
            "blend", [class_colour(0), UNDECIDED, class_colour(1)]
        )
        figure.colorbar(
            ScalarMappable(cmap=blend), ax=axes, label="probability of class 1", pad=0.01
        )
    legend(figure, crowd.votes.classes, pruned=True)
    return figure


def _worker(ax: Axes, crowd: Crowd, j: int) -> None:
    votes = crowd.votes
    mine = votes.worker == j
    labelled(ax, crowd.x_train[votes.task[mine]], np.eye(votes.n_classes)[votes.label[mine]])
    plane(ax, f"$w_{j + 1}$: {crowd.worker_accuracy()[j]:.1%} right")


def _faded(proba: Floats) -> Floats:
    """The likeliest class's colour, fading to grey as the runner-up catches up with it."""
    ranked = np.sort(proba, axis=1)
    lead = ranked[:, -1:] - ranked[:, -2:-1]
    own = np.array([to_rgb(class_colour(k)) for k in range(proba.shape[1])])[proba.argmax(axis=1)]
    return (lead * own + (1 - lead) * to_rgb(UNDECIDED)).clip(0, 1)
