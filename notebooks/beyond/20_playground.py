# %% [markdown]
# # Playground
#
# **What does pruning do to the training points, and to the boundary that a network learns from them?**
#
# Here is one simulated crowd to look at. Its first tasks to go lie near the boundary or carry a wrong vote, and the
# boundary hardly moves. Prune much more, and the network has to guess across a widening gap.

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks to prune
quality = 0.8  # a worker's chance to be right, on average, far from the boundary
votes_per_task = 3
epochs = 45
seed = 0
output = None

# %% tags=["hide-input"]
import warnings
from functools import cache

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles

import waum
from companion.plots import (
    BLACK,
    GREY,
    boundary,
    boundary_figure,
    display,
    legend,
    panels,
    show_moving,
)
from companion.run import Run, say
from waum.evaluation import paper_recipe, pruned, score_crowds, train_and_test, waum_name

run = Run("20_playground", output, stand_in=f"simulated workers, the stacked WAUM, {epochs} epochs")
recipe = paper_recipe(epochs)
warnings.filterwarnings("ignore", "no task has two votes")  # a slider below goes down to one

# %% [markdown]
# This page builds on [Section 3](../03_waum.ipynb). The tasks are a disc inside a ring. Nine simulated
# workers of uneven skill label them, and all of them get worse near the boundary, where they end up
# tossing a coin. Each worker sees only some of the tasks, too few for a network of their own. So one
# network learns everybody's votes together: the [stacked WAUM](../../docs/glossary.md#stacked-waum).
# Unlike in Section 3, disagreement between workers then lowers the margin too.


# %% tags=["hide-input"]
@cache
def scored_crowd(quality, votes_per_task):
    rng = np.random.default_rng(seed)
    x, y = make_circles(1320, noise=0.15, factor=0.4, random_state=seed)
    train, test = slice(320), slice(320, None)
    clarity = np.clip(abs(np.linalg.norm(x[train], axis=1) - 0.7) / 0.2, 0, 1)
    skill = quality + np.linspace(-1, 1, 9) * min(1 - quality, quality - 0.5)
    right = rng.random((320, 9)) < 0.5 + np.outer(clarity, skill - 0.5)
    asked = rng.random((320, 9)).argsort(axis=1) < votes_per_task
    answers = np.where(right, y[train, None], 1 - y[train, None])
    votes = waum.Votes.from_matrix(np.where(asked, answers, -1))
    crowd = waum.Crowd("playground", x[train], y[train], x[test], y[test], votes)
    return crowd, score_crowds(crowd, [seed], recipe, stacked=True)


# %% [markdown]
# ## Move α
#
# Each position of the slider prunes a larger share α of the tasks, those with the lowest WAUM, and
# trains a new network on the rest. The background is the class that this network predicts, and grey
# points have unsure labels. Before you drag it: where will the first crosses appear?

# %% tags=["hide-input", "nbval-ignore-output"]
crowd, scores = scored_crowd(quality, votes_per_task)
alphas = [0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
trained = train_and_test(crowd, {a: pruned(scores, a) for a in alphas}, [seed], recipe)
accuracy = {a: trained.of(a)[0] for a in alphas}

figure, ((left, right),) = panels(1, 2, (3.05, 2.7))
legend(figure, crowd.votes.classes, pruned=True, grey="unsure")
right.plot(alphas, list(accuracy.values()), ".-", color=GREY)
right.set(xlabel="α, the share of the tasks pruned", ylabel="test accuracy", ylim=(0.45, 1))
(marker,) = right.plot([], [], "o", color=BLACK, markersize=7)


def draw(a):
    for old in list(left.collections):
        old.remove()
    boundary(left, crowd, f"α = {a:g}", trained.labels[a][0], trained.networks[a])
    marker.set_data([a], [accuracy[a]])


about = (
    "As α grows: on the left the pruned points and a network's boundary, and on the right its test "
    "accuracy. The workers are simulated."
)
show_moving(figure, draw, alphas, about, still=alphas.index(0.1))

# %% tags=["hide-input"]
say(
    f"With these simulated workers, the network is right on {accuracy[0]:.0%} of new tasks with "
    f"nothing pruned, on {accuracy[0.1]:.0%} at α = 0.1, and on {accuracy[0.8]:.0%} at α = 0.8."
)

# %% [markdown]
# ## Change the crowd
#
# On the left the votes are weighted and nothing is pruned ([WDS](../../docs/glossary.md#wds)). On the right
# the tasks of lowest WAUM are pruned first. When you run this notebook (`make lab`), a live copy appears under the
# still one, with sliders for the workers' quality and the number of votes too.


# %% tags=["hide-input", "nbval-ignore-output"]
@cache
def with_and_without_pruning(alpha, quality, votes_per_task):
    crowd, scores = scored_crowd(quality, votes_per_task)
    labels = {
        "WDS": [waum.weighted_dawid_skene(crowd.votes)],
        waum_name(alpha): pruned(scores, alpha),
    }
    return train_and_test(crowd, labels, [seed], recipe)


figure = boundary_figure(with_and_without_pruning(alpha, quality, votes_per_task))
alt = (
    "Two scatter plots of a disc of points inside a ring, each over the regions that a network "
    "predicts. In the second, crosses mark the pruned points."
)
caption = "Weighted votes without pruning (left) and with it (right)."
run.figure("playground", figure, caption, alt=alt)

look = {
    "continuous_update": False,
    "style": {"description_width": "8em"},
    "layout": {"width": "30em"},
}
sliders = [
    ipywidgets.FloatSlider(alpha, min=0, max=0.8, step=0.05, description="α", **look),
    ipywidgets.FloatSlider(quality, min=0.55, max=1, step=0.05, description="quality", **look),
    ipywidgets.IntSlider(votes_per_task, min=1, max=9, description="votes per task", **look),
]
screen = ipywidgets.Image(format="png", layout={"max_width": "45em"})


def redraw(change=None):
    figure = boundary_figure(with_and_without_pruning(*(slider.value for slider in sliders)))
    screen.value = display.render(figure)
    plt.close(figure)


for slider in sliders:
    slider.observe(redraw, "value")
redraw()
ipywidgets.VBox([*sliders, screen])

# %% [markdown]
# ## Things to try
#
# - Set the quality to 1. The only wrong votes are now near the boundary. Where do the crosses go?
# - Give each task one vote. The votes no longer disagree, so what is the WAUM going on?
# - Raise α until the right panel breaks. Does the boundary drift, or does a class lose all its points?
# - Change `seed`. Which of your conclusions hold on the next crowd?
#
# Each picture is one training run on one crowd, so a gap of a few points in accuracy proves nothing.
# [Fresh draws](../04_fresh_draws.ipynb) measures the gain over many draws of the paper's crowds, and
# [When does pruning help?](15_when_pruning_helps.ipynb) on other kinds of crowd.
#
# ## Checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
distance = abs(np.linalg.norm(crowd.x_train, axis=1) - 0.7)
first = ~trained.labels[0.1][0].kept
run.check(distance[first].mean() < distance.mean(), "the first tasks to go are near the boundary")
run.check(abs(accuracy[0.1] - accuracy[0]) < 0.05, "pruning a tenth hardly moves the accuracy")
run.check(accuracy[0.8] < accuracy[0], "pruning most of the tasks costs accuracy")
