# ---
# jupyter:
#   waum:
#     group: beyond
# ---

# %% [markdown]
# # Playground
#
# **What do α, the workers' quality and the number of votes do to the pruned points and to the boundary?**
#
# Run the notebook (`make lab`) to get the sliders. Without a kernel you see a still picture.

# %% tags=["parameters"]
alpha = 0.1
quality = 0.8  # a worker's chance to be right, on average, far from the boundary
votes_per_task = 3
epochs = 45
seed = 0
output = "../results"

# %%
import io
from functools import cache

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles

import waum
from waum.paper.experiment import compare, waum_name
from waum.paper.run import Run
from waum.plots.points import boundary_figure
from waum.train import Recipe

run = Run("20_playground", output, stand_in=f"simulated workers, the stacked WAUM, {epochs} epochs")
recipe = Recipe(epochs=epochs)

# %% [markdown]
# The tasks are a disc inside a ring. Nine workers of uneven skill label them, and all of them get worse near the
# boundary, where they end up tossing a coin. Scoring is apart from pruning, so we remember the scores of each crowd,
# and moving α only retrains the last network.


# %%
@cache
def scored_crowd(quality, votes_per_task):
    rng = np.random.default_rng(seed)
    x, y = make_circles(1320, noise=0.15, factor=0.4, random_state=seed)
    train, test = slice(320), slice(320, None)
    clarity = np.clip(abs(np.linalg.norm(x[train], axis=1) - 0.7) / 0.2, 0, 1)
    skill = quality + np.linspace(-1, 1, 9) * min(1 - quality, quality - 0.5)
    right = rng.random((320, 9)) < 0.5 + np.outer(clarity, skill - 0.5)
    asked = rng.random((320, 9)).argsort(axis=1) < votes_per_task
    votes = waum.Votes.from_matrix(
        np.where(asked, np.where(right, y[train, None], 1 - y[train, None]), -1)
    )
    crowd = waum.Crowd("playground", x[train], y[train], x[test], y[test], votes)
    return crowd, waum.identify(x[train], votes, stacked=True, seed=seed, recipe=recipe)


def picture(alpha, quality, votes_per_task):
    crowd, scores = scored_crowd(quality, votes_per_task)
    labels = {
        "WDS": [waum.weighted_dawid_skene(crowd.votes)],
        waum_name(alpha): [waum.prune(crowd.votes, scores, alpha)],
    }
    return boundary_figure(compare(crowd, labels, [seed], recipe))


# %% tags=["nbval-ignore-output"]
caption = (
    "Weighted votes without pruning (left) and with it (right). Grey points have unsure labels."
)
run.figure("playground", picture(alpha, quality, votes_per_task), caption)

# %% [markdown]
# ## Your turn

# %%
look = {
    "continuous_update": False,
    "style": {"description_width": "8em"},
    "layout": {"width": "30em"},
}
sliders = [
    ipywidgets.FloatSlider(alpha, min=0, max=0.6, step=0.05, description="α", **look),
    ipywidgets.FloatSlider(quality, min=0.55, max=1, step=0.05, description="quality", **look),
    ipywidgets.IntSlider(votes_per_task, min=1, max=9, description="votes per task", **look),
]
screen = ipywidgets.Image(format="png", layout={"max_width": "50em"})


def redraw(change=None):
    figure = picture(*(slider.value for slider in sliders))
    figure.savefig(png := io.BytesIO(), dpi=100, bbox_inches=figure.bbox_inches)
    plt.close(figure)
    screen.value = png.getvalue()


for slider in sliders:
    slider.observe(redraw, "value")
redraw()

# %% tags=["nbval-ignore-output"]
ipywidgets.VBox([*sliders, screen])

# %% [markdown]
# ## Things to try
#
# - Set the quality to 1. The only wrong votes are now near the boundary. Where do the crosses go?
# - Give each task one vote. The votes no longer disagree, so what is the WAUM going on?
# - Raise α until the right panel breaks. What goes first, the boundary or a class?
#
# Each picture is one training run, so a gap of a point or two between the panels is noise.
# [When does pruning help?](15_when_pruning_helps.ipynb) does this with repetitions.
