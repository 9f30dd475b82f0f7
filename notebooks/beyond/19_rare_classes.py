# ---
# jupyter:
#   waum:
#     check: quick
#     group: beyond
#     quick:
#       draws: 3
#       epochs: 60
#       repetitions: 2
# ---

# %% [markdown]
# # Many classes, few examples
#
# **The talk ends on crowds like Pl@ntNet's, with many classes and most of them rare. What does pruning
# do to the rare ones?**
#
# It removes far more than their share. A network learns the common classes first, so a rare task keeps a
# low margin for many epochs even when its label is beyond doubt, and the WAUM cannot tell *rare* from
# *ambiguous*. The remedy is to prune each class on its own: `per_class=True`.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned
imbalance = 30  # the size of the commonest class over that of the rarest
draws = 20  # simulated crowds
repetitions = 5  # seeds on LabelMe
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy

import waum
from companion.beyond import points, scaled, stacked_scores, tested
from companion.plots.beyond import means_figure
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation.linear import evaluate, prepare
from waum.evaluation.paired import gain
from waum.evaluation.protocol import prune_at_random, seeds_from
from waum.simulate.long_tail import long_tail
from waum.train import Recipe

sizes = {"draws": (draws, 20), "repetitions": (repetitions, 5), "epochs": (epochs, 150)}
run, recipe = Run("19_rare_classes", output, **sizes), Recipe(epochs=epochs)

# %% [markdown]
# ## A long-tailed crowd
#
# Fifteen Gaussian classes differ in size alone: the simulated workers, three on each task, find them equally
# easy. The test set is balanced, so every class counts alike in the test accuracy.

# %%
seeds = seeds_from(seed, draws)
crowds = [long_tail(s, imbalance=imbalance) for s in seeds]
print("training tasks per class:", *np.bincount(crowds[0].y_train))

# %% [markdown]
# ## One cut, or a cut per class
#
# [Algorithm 1](03_waum.ipynb) makes one cut: it keeps task $i$ when $\mathrm{WAUM}_i$ reaches the
# $\alpha$-quantile $q_\alpha$ of all the scores. A cut per class compares a task only with those of the
# same label:
#
# $$\mathrm{WAUM}_i \;\ge\; q_\alpha\big(\{\mathrm{WAUM}_{i'} : c_{i'} = c_i\}\big),$$
#
# where $c_i$ is the task's likeliest class under [WDS](../docs/glossary.md#wds). The quantile is rounded
# down, so no label loses more than the share $\alpha$ of its tasks. We score with the
# [stacked WAUM](../docs/glossary.md#stacked-waum), and train the paper's network on what each cut leaves.


# %%
def four_ways(crowds, seeds):
    """For each crowd, the labels that each way to prune leaves."""
    each = zip(crowds, stacked_scores(crowds, seeds, recipe), seeds, strict=True)
    return [
        {
            "one cut": waum.prune(crowd.votes, scores, alpha),
            "cut per class": waum.prune(crowd.votes, scores, alpha, per_class=True),
            "random pruning": prune_at_random(crowd.votes, alpha, s),
            "no pruning": waum.prune(crowd.votes, scores, 0),
        }
        for crowd, scores, s in each
    ]


labels = four_ways(crowds, seeds)
kept = {way: [own[way].kept for own in labels] for way in labels[0]}
right = tested(crowds, labels, seeds, recipe)


# %% tags=["hide-input", "nbval-ignore-output"]
def by_class(values, classes):
    """For each method, the mean of `values` in each true class of each crowd, in percent."""

    def means(own):
        each = zip(own, classes, strict=True)
        return pd.concat([pd.Series(v).groupby(y + 1).mean() for v, y in each])

    names = ["WAUM stacked, one cut", "cut per class", "Random pruning", "WDS, no pruning"]
    table = pd.DataFrame(dict(zip(names, map(means, values.values()), strict=True)))
    return 100 * table.rename_axis("true class, from common to rare")


panels = {
    "training tasks pruned": 100 - by_class(kept, [crowd.y_train for crowd in crowds]),
    "test accuracy": by_class(right, [crowd.y_test for crowd in crowds]),
}
caption = f"Pruning at α = {alpha:g}: means of {draws} simulated crowds, with 95% intervals."
run.figure("rare_classes", means_figure(panels, 1, "%"), caption)

# %% [markdown]
# Random pruning shows what an even loss looks like. The cut per class need not be quite as flat, because it
# does not know the true classes: a rare task that the workers gave to a common class is judged with that class.

# %% tags=["hide-input", "nbval-ignore-output"]
rare_train = np.array([crowd.y_train >= 10 for crowd in crowds])
rare_test = np.array([crowd.y_test >= 10 for crowd in crowds])
rows = {
    way: {
        "rare tasks pruned": 1 - np.array(kept[way])[rare_train].mean(),
        "accuracy on rare classes": right[way][rare_test].mean(),
        "accuracy on the others": right[way][~rare_test].mean(),
    }
    for way in kept
}
ways = [way for way in kept if way != "no pruning"]
gains = {way: points(gain(right[way], right["no pruning"])) for way in ways} | {"no pruning": ""}
table = pd.DataFrame(rows).T.rename_axis("pruning").assign(gain=gains)
caption = (
    f"Means of {draws} simulated crowds. The last five classes count as rare. The gain over no pruning "
    "is in test accuracy over all classes, in points [95% interval]."
)
run.table("rare_classes", table, caption, digits=2)

# %% [markdown]
# Trust the counts more than a small gap in accuracy: the two cuts keep slightly different numbers of tasks, and
# [that alone moves the accuracy](../docs/beyond.md#a-trap-the-last-batch).
#
# ## The same with real votes
#
# [LabelMe](13_real_crowds.ipynb) is balanced, but an innocent step unbalances it: keeping the half of its tasks whose
# votes agree most. We prune that half, and train the logistic regression of that notebook on what is left.


# %% tags=["hide-input", "nbval-ignore-output"]
def agreed_half(crowd):
    noise = 1e-6 * np.random.default_rng(seed).random(crowd.votes.n_tasks)  # breaks the ties
    discord = entropy(crowd.votes.counts(), axis=1) + noise
    half = discord < np.median(discord)
    tasks = {"x_train": crowd.x_train[half], "y_train": crowd.y_train[half]}
    return replace(crowd, votes=crowd.votes.keep_tasks(half), **tasks)


try:
    half = agreed_half(prepare(waum.datasets.labelme()))
except MissingData as error:
    half = None
    run.lacks(error)
else:
    labels = four_ways([scaled(half)] * repetitions, seeds_from(seed, repetitions))
    comparison = evaluate(half, {way: [own[way] for own in labels] for way in kept})
    consensus = labels[0]["no pruning"].labels
    left = pd.DataFrame({way: np.mean([own[way].kept for own in labels], axis=0) for way in kept})
    left = left.groupby(consensus).sum().sort_values("no pruning", ascending=False)
    gains = {way: points(comparison.gain(way, "no pruning")) for way in ways} | {"no pruning": ""}
    caption = (
        f"LabelMe's most agreed half: the tasks left in each class, as a mean of {repetitions} "
        "seeds, and the gain in test accuracy over no pruning, in points [95% interval]."
    )
    shown = left.round().astype(int).T.add_prefix("class ").assign(gain=gains)
    run.table("rare_classes_labelme", shown.rename_axis("pruning"), caption)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
lost = table["rare tasks pruned"]
say(
    f"- On the **simulated crowds**, one cut at α = {alpha:g} removes {lost['one cut']:.0%} of the "
    f"rare classes' tasks, and a cut per class {lost['cut per class']:.0%}."
)
if half:
    worst = 1 - left.div(left["no pruning"], axis=0).min()
    say(
        f"- On **LabelMe's most agreed half**, one cut removes {worst['one cut']:.0%} of the "
        f"worst-hit class, and a cut per class {worst['cut per class']:.0%}. The cut per class "
        f"changes test accuracy by {points(comparison.gain('cut per class', 'one cut'))} points "
        "against one cut."
    )

# %% [markdown]
# Whenever your classes differ much in size, count what each one loses before you train.
#
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
run.check(
    lost["one cut"] > 2 * alpha,
    "one cut removes more than twice their share of the rare classes' tasks",
)
run.check(
    0.5 * alpha < lost["cut per class"] < 2 * alpha,
    "a cut per class removes about their share of the rare classes' tasks",
)
if half:
    run.check(worst["one cut"] > 0.5, "on LabelMe's agreed half, one cut removes most of a class")
    run.check(worst["cut per class"] <= alpha + 1e-9, "there, a cut per class spares every class")
