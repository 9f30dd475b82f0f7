# ---
# jupyter:
#   waum:
#     check:
#       draws: 2
#       epochs: 15
#     group: beyond
#     quick:
#       draws: 2
#       epochs: 15
# ---

# %% [markdown]
# # Many classes, few examples
#
# **The talk's last question is about crowds like Pl@ntNet's, with many classes and most of them rare.
# What does one cut for all the tasks do to the rare ones?**
#
# A network learns common classes first. A rare task thus has a low margin for many epochs even when its
# label is beyond doubt, and the WAUM cannot tell *rare* from *ambiguous*.

# %% tags=["parameters"]
alpha = 0.1
imbalance = 30  # the commonest class over the rarest
draws = 20
epochs = 150
seed = 0
output = "../results"

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

import waum
from waum.paper.beyond import gain, points, real_crowds, stacked_scores, tested
from waum.paper.experiment import prune_at_random, seeds_from
from waum.paper.run import Run, say
from waum.plots.beyond import means_figure
from waum.simulate.long_tail import long_tail
from waum.train import Recipe

run = Run("19_rare_classes", output, draws=(draws, 20), epochs=(epochs, 150))
seeds, recipe = seeds_from(seed, draws), Recipe(epochs=epochs)

# %% [markdown]
# ## A long-tailed crowd
#
# Fifteen Gaussian classes are equally easy for the simulated workers, who cast three votes on each task.
# They differ in size alone. The test set is balanced, so its accuracy counts each class alike.

# %%
crowds = [long_tail(s, imbalance=imbalance) for s in seeds]
print("training tasks per class:", *np.bincount(crowds[0].y_train))

# %% [markdown]
# ## A cut per class
#
# Algorithm 1 keeps task $i$ when $\mathrm{WAUM}_i \ge q_\alpha$, the $\alpha$-quantile over all tasks. With
# `per_class=True`, a task is compared only with those that have the same label:
#
# $$\mathrm{WAUM}_i \;\ge\; q_\alpha\big(\{\mathrm{WAUM}_{i'} : \arg\max \hat y_{i'} = \arg\max \hat y_i\}\big),$$
#
# where $\hat y$ is the weighted Dawid–Skene (WDS) label before pruning. The quantile is rounded down, so no
# label loses more than the share $\alpha$ of its tasks. We score with the stacked WAUM.


# %%
def trial(crowds):
    """For each way to prune: crowds × training tasks kept, and crowds × test tasks right."""
    labels = [
        {
            "one cut": waum.prune(crowd.votes, scores, alpha),
            "cut per class": waum.prune(crowd.votes, scores, alpha, per_class=True),
            "random pruning": prune_at_random(crowd.votes, alpha, s),
            "no pruning": waum.prune(crowd.votes, scores, 0),
        }
        for crowd, scores, s in zip(
            crowds, stacked_scores(crowds, seeds, recipe), seeds, strict=True
        )
    ]
    return {m: [own[m].kept for own in labels] for m in labels[0]}, tested(
        crowds, labels, seeds, recipe
    )


def by_class(values, classes):
    """For each method, the mean of `values` in each true class of each crowd, in percent."""

    def means(own):
        return pd.concat(
            [pd.Series(v).groupby(y + 1).mean() for v, y in zip(own, classes, strict=True)]
        )

    table = 100 * pd.DataFrame({method: means(own) for method, own in values.items()})
    return table.rename_axis("true class, from common to rare")


# %% tags=["nbval-ignore-output"]
kept, right = trial(crowds)
pruned = 100 - by_class(kept, [crowd.y_train for crowd in crowds])
panels = {
    "training tasks pruned": pruned,
    "test accuracy": by_class(right, [crowd.y_test for crowd in crowds]),
}
names = {
    "one cut": "WAUM stacked, one cut",
    "random pruning": "Random pruning",
    "no pruning": "WDS, no pruning",
}
panels = {title: table.rename(columns=names) for title, table in panels.items()}
caption = f"Pruning at α = {alpha:g}: means of {draws} simulated crowds, with 95% intervals."
run.figure("rare_classes", means_figure(panels, 2, "%"), caption)

# %% [markdown]
# Random pruning shows what an even loss looks like. The figure sorts tasks by their *true* class, which the
# cut does not know. A rare task that the workers gave to a common class is judged with that class, so even
# the cut per class need not be flat.
#
# ## The same with real votes
#
# LabelMe is balanced, so we thin it: the classes are put in a random order, the first keeps all its
# training tasks, and the others keep fewer and fewer, down to a tenth. True labels serve to build this
# crowd, and no method sees them.


# %%
def thinned(crowd, s):
    """A long-tailed part of the crowd, with its classes numbered from common to rare."""
    rng, votes = np.random.default_rng([s, 9]), crowd.votes
    rank = rng.permutation(votes.n_classes)
    keep = rng.random(votes.n_tasks) < np.geomspace(1, 0.1, votes.n_classes)[rank[crowd.y_train]]
    votes = replace(votes, label=rank[votes.label]).keep_tasks(keep)
    tasks = {"x_train": crowd.x_train[keep], "y_train": rank[crowd.y_train[keep]]}
    return replace(crowd, votes=votes, y_test=rank[crowd.y_test], **tasks)


# %% tags=["nbval-ignore-output"]
trials = {"long_tail": (crowds, kept, right)}
for crowd in real_crowds(run, ["labelme"]):
    parts = [thinned(crowd, s) for s in seeds]
    trials["LabelMe, thinned"] = parts, *trial(parts)

rows, gaps = {}, {}
for name, (own, kept, right) in trials.items():
    first_rare = own[0].votes.n_classes - round(own[0].votes.n_classes / 3)
    rare_test = np.array([crowd.y_test >= first_rare for crowd in own])
    for method in kept:
        lost = [
            1 - k[c.y_train >= first_rare].mean() for k, c in zip(kept[method], own, strict=True)
        ]
        gaps[name, method] = gain(right[method], right["no pruning"], name != "long_tail")
        rows[name, method] = {
            "rare tasks pruned": np.mean(lost),
            "accuracy on rare classes": right[method][rare_test].mean(),
            "accuracy on the others": right[method][~rare_test].mean(),
            "gain over no pruning": "" if method == "no pruning" else points(gaps[name, method]),
        }
table = pd.DataFrame(rows).T.rename_axis(["crowd", "pruning"])
caption = (
    f"Means of {draws} draws; long_tail has simulated workers. The rarest third of the classes count "
    "as rare. The gain is in test accuracy over all classes, in points [95% interval]."
)
run.table("rare_classes", table, caption)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
for name, (_, _, right) in trials.items():
    lost, rare = (table.loc[name, c] for c in ("rare tasks pruned", "accuracy on rare classes"))
    lead = gain(right["cut per class"], right["one cut"], name != "long_tail")
    say(
        f"- On **{name}**, one cut at α = {alpha:g} removes {lost['one cut']:.0%} of the rare classes' "
        f"tasks, and takes their test accuracy from {rare['no pruning']:.2f} to {rare['one cut']:.2f}. "
        f"A cut per class removes {lost['cut per class']:.0%} and gives {rare['cut per class']:.2f}. "
        f"Over all classes it gains {points(lead)} points on one cut, and "
        f"{points(gaps[name, 'cut per class'])} on not pruning."
    )

# %% [markdown]
# The loss of rare tasks is the firm result. Small gaps in accuracy are less so: the two cuts keep slightly
# different numbers of tasks, and [that matters too](../docs/beyond.md#a-trap-the-last-batch).
#
# Whenever your classes differ much in size, count the pruned tasks of each class before you train. If you
# prune such a crowd, use `waum.prune(votes, scores, alpha, per_class=True)`, and compare it with not
# pruning at all. The last cell holds the finding to a tolerance.

# %%
if run.full and (alpha, imbalance) == (0.1, 30):
    lost = table.loc["long_tail", "rare tasks pruned"]
    assert lost["one cut"] > 1.5 * lost["cut per class"]
