# ---
# jupyter:
#   waum:
#     check: quick
#     group: beyond
#     quick:
#       ambiguous: [0.2]
#       draws: 1
#       good: [0.5, 0.75]
#       real: [labelme]
#       repetitions: 1
#       votes_per_task: [1, 10]
# ---

# %% [markdown]
# # When does pruning help?
#
# **On the paper's crowds the gain comes from weighting the votes, not from dropping tasks
# ([Section 4](04_experiments.ipynb)). Are there crowds on which dropping tasks pays?**
#
# Yes: those with many wrong labels, when the classifier would memorise them. On simulated pictures with one vote
# each, pruning gains some 15 points of test accuracy, and with ten votes about one. But it is only one cure for
# memorising. Stopping the training early does as well there. On real crowds the paper's network can gain a few points,
# and a regularised classifier gains next to nothing.

# %% tags=["parameters"]
alpha = 0.2  # the share of tasks pruned
ambiguous = [0.0, 0.2, 0.4]  # shares of ambiguous tasks
votes_per_task = [1, 3, 10]
good = [0.5, 0.75, 1.0]  # shares of good workers
draws = 3  # fresh crowds for each combination, from each simulator
real = ["labelme", "music"]
repetitions = 5  # seeds on each real crowd
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import waum
from companion.beyond import points, real_crowds, scaled, stacked_scores, tested, tested_linear
from companion.plots.beyond import maps_figure, means_figure
from companion.run import Run, say
from waum.evaluation.linear import prepare
from waum.evaluation.paired import gain, paired
from waum.evaluation.protocol import prune_at_random, seeds_from
from waum.train import Recipe

sizes = {"draws": (draws, 3), "repetitions": (repetitions, 5), "epochs": (epochs, 150)}
run, recipe = Run("15_when_pruning_helps", output, **sizes), Recipe(epochs=epochs)
warnings.filterwarnings("ignore", "no task has two votes")  # some crowds below are built that way

# %% [markdown]
# ## What is compared
#
# The paper's network learns from three sets of labels, and starts from the same weights each time:
#
# - **WDS**: [weighted Dawid–Skene](../docs/glossary.md#wds) on all the tasks;
# - **random**: a share $\alpha$ of the tasks is dropped at random, then WDS;
# - **WAUM**: the same share is dropped by the [stacked WAUM](../docs/glossary.md#stacked-waum), then WDS.
#
# The gain over WDS says whether pruning is worth doing. The gain over random pruning says whether the WAUM picks the
# right tasks. Gains are in percentage points of test accuracy, with a 95%
# [paired interval](../docs/glossary.md#paired-interval).


# %%
def trial(crowds, seeds):
    """Each crowd's three sets of labels, and for each set, the test tasks that it gets right."""
    each = zip(crowds, stacked_scores(crowds, seeds, recipe), seeds, strict=True)
    labels = [
        {
            "WDS": waum.weighted_dawid_skene(crowd.votes),
            "random": prune_at_random(crowd.votes, alpha, s),
            "WAUM": waum.prune(crowd.votes, scores, alpha),
        }
        for crowd, scores, s in each
    ]
    return labels, tested(crowds, labels, seeds, recipe)


VERSUS = {"over WDS": "WDS", "over random pruning": "random"}

# %% [markdown]
# ## Simulated crowds
#
# We vary how many tasks are ambiguous, how many votes each one has, and how many workers are good. Two simulators
# draw 500 training tasks each:
#
# - **three_difficulties** ([Appendix E](10_appendix_e_extensions.ipynb)) has 2 classes and 2 features. On an ambiguous
#   task every worker answers at random. A worker who is not good does worse on the harder of the other tasks.
# - **colours** ([the talk](12_talk.ipynb)) has 8 classes and 192 pixel values. A picture is ambiguous when over 40% of
#   its pixels are of another colour. A worker who is not good always answers at random.


# %% tags=["hide-input", "nbval-ignore-output"]
def difficulties(s, ambiguous, votes, good):
    shares = (2 / 3 * (1 - ambiguous), 1 / 3 * (1 - ambiguous), ambiguous)
    return waum.simulate.three_difficulties(
        s, n_tasks=500, shares=shares, good=good, votes_per_task=votes
    )


def colours(s, ambiguous, votes, good):
    options = {"difficulty": (0, 0.4 / (1 - ambiguous)), "n_spammers": round(24 * (1 - good))}
    return scaled(waum.simulate.colours(s, n_workers=24, votes_per_task=votes, **options))


simulators = {"three_difficulties": difficulties, "colours": colours}
factors = {
    "share of ambiguous tasks": ambiguous,
    "votes per task": votes_per_task,
    "share of good workers": good,
}
settings = pd.MultiIndex.from_product(factors.values(), names=list(factors)).repeat(draws)
seeds = seeds_from(seed, len(settings))

gains, labelled = {}, {}
for name, draw in simulators.items():
    crowds = [draw(s, *setting) for s, setting in zip(seeds, settings, strict=True)]
    labels, right = trial(crowds, seeds)
    gaps = {over: (right["WAUM"] - right[other]).mean(axis=1) for over, other in VERSUS.items()}
    gains[name] = 100 * pd.DataFrame(gaps, settings)
    labelled[name] = list(zip(crowds, labels, strict=True))

by_factor = {
    (name, factor): table.set_axis(settings.get_level_values(factor))
    for name, table in gains.items()
    for factor in factors
}
caption = (
    f"Gain from pruning at α = {alpha:g}, on {len(settings)} simulated crowds from each simulator. "
    "A point is the mean over the other two factors. The scales differ from panel to panel."
)
run.figure("pruning_by_factor", means_figure(by_factor, 3, "gain, in points"), caption)

# %% [markdown]
# ## Which tasks are pruned?
#
# A low WAUM may mean an ambiguous task, or a plain task with a wrong label. The simulators know which.


# %% tags=["hide-input", "nbval-ignore-output"]
def contents(crowd, labels):
    """The share of wrong WDS labels, and of ambiguous tasks, among the pruned and the kept."""
    kinds = {
        "wrong": labels["WDS"].labels != crowd.y_train,
        "ambiguous": crowd.difficulty > 0.4 if crowd.name == "colours" else crowd.difficulty == 2,
    }
    parts = {"pruned": ~labels["WAUM"].kept, "kept": labels["WAUM"].kept}
    return {
        f"{k}, {p}": kind[part].mean() for k, kind in kinds.items() for p, part in parts.items()
    }


each = {name: pd.DataFrame([contents(*c) for c in own], settings) for name, own in labelled.items()}
each = pd.concat(each, names=["simulator"])
shares = each.groupby(["simulator", "votes per task"], sort=False).mean()
caption = (
    "The share of wrong labels and of ambiguous tasks, among the pruned tasks and among the kept "
    "ones. Means over the simulated crowds above."
)
run.table("pruning_contents", shares, caption, digits=2)

fewest = min(votes_per_task)
share = shares.loc["colours", fewest]
with_fewest = gains["colours"].xs(fewest, level="votes per task")
say(
    f"On colours with the fewest votes, {fewest} per task, pruning gains "
    f"**{points(paired(with_fewest['over WDS'] / 100, 0))}** points. There, "
    f"{share['wrong, pruned']:.0%} of the pruned tasks have a wrong label, against "
    f"{share['wrong, kept']:.0%} of the kept ones. For ambiguous pictures the shares are "
    f"{share['ambiguous, pruned']:.0%} and {share['ambiguous, kept']:.0%}."
)

# %% [markdown]
# To gain, the WAUM only has to find wrong labels. It can pay even where it
# [hardly finds the ambiguous tasks](16_finding_ambiguous_tasks.ipynb).
#
# ## Why does it pay on colours?
#
# With 2 features, a network can hardly fit a wrong label without hurting its neighbours; with 192 it has the room to
# memorise it. If that is the reason, the gain should go when we stop the network from memorising. We try two ways:
# reducing each picture to its mean red, green and blue, and training for a fifth of the epochs.


# %% tags=["hide-input", "nbval-ignore-output"]
def mean_colour(crowd):
    train, test = (x.mean(axis=(1, 2)) for x in (crowd.x_train, crowd.x_test))
    return scaled(replace(crowd, x_train=train, x_test=test))


seeds, short = seeds_from(seed, 3 * draws), Recipe(epochs=max(1, epochs // 5))
crowds = [colours(s, ambiguous=0.2, votes=fewest, good=0.75) for s in seeds]
labels, right = trial(crowds, seeds)
variants = {
    "192 pixel values": right,
    "3 mean colours": trial([mean_colour(crowd) for crowd in crowds], seeds)[1],
    "192 pixel values, short training": tested(crowds, labels, seeds, short),
}
rows = {
    name: [own["WDS"].mean(), own["WAUM"].mean(), points(gain(own["WAUM"], own["WDS"]))]
    for name, own in variants.items()
}
by_variant = pd.DataFrame(rows, ["WDS", "WAUM", "gain"]).T.rename_axis("classifier")
caption = (
    f"Test accuracy on the same {len(seeds)} simulated crowds of colours (20% of ambiguous tasks; "
    f"votes per task: {fewest}), and the gain from pruning, in points."
)
run.table("pruning_by_features", by_variant, caption)

early = gain(variants["192 pixel values, short training"]["WDS"], right["WAUM"])
say(
    "A short training with nothing pruned, against the full training after pruning: "
    f"**{points(early)}** points."
)

# %% [markdown]
# ## Real crowds
#
# We take [LabelMe and Music](13_real_crowds.ipynb) as they are, and with worse labels: one vote per task, drawn at random.
# Beside the paper's network, the regularised logistic regression of that notebook learns the same labels. It has far
# less room to memorise them.


# %% tags=["hide-input", "nbval-ignore-output"]
def one_vote(crowd, s):
    votes, rng = crowd.votes, np.random.default_rng([s, 8])
    chosen = pd.Series(rng.random(votes.n_votes)).groupby(votes.task).idxmax()
    return replace(crowd, votes=votes.keep_votes(np.isin(np.arange(votes.n_votes), chosen)))


seeds, on_real, linear_gains = seeds_from(seed, repetitions), {}, []
for crowd in real_crowds(run, real, prepare):
    whole = scaled(crowd)
    versions = {"all": [whole] * repetitions, "one": [one_vote(whole, s) for s in seeds]}
    for votes, crowds in versions.items():
        labels, network = trial(crowds, seeds)
        linear = tested_linear(crowd, labels)
        linear_gains.append((linear["WAUM"] - linear["WDS"]).mean())
        for classifier, right in {"network": network, "regression": linear}.items():
            on_real[crowd.name, votes, classifier] = {"WDS": right["WDS"].mean()} | {
                over: points(gain(right["WAUM"], right[other], same_tasks=True))
                for over, other in VERSUS.items()
            }
if on_real:
    caption = (
        f"Test accuracy with nothing pruned, and the gain in points from pruning at α = {alpha:g}. "
        f"The 95% intervals cover the {repetitions} seeds and the sample of test tasks."
    )
    table = pd.DataFrame(on_real).T.rename_axis(["crowd", "votes", "classifier"])
    run.table("pruning_real_crowds", table, caption)

# %% [markdown]
# ## What to do with your own crowd
#
# 1. **Before you drop a wrong label, try to [correct it](18_features_in_the_label.ipynb)**, and regularise your
#    classifier or stop its training early.
# 2. **Try pruning when labels are unreliable and the features are many.** Ambiguous tasks alone are a weak reason.
# 3. **[Count what each class loses](19_rare_classes.ipynb)**, and pass `per_class=True` if one loses much.
# 4. **[Check your α](17_choosing_alpha.ipynb)**, and always compare with pruning as many tasks at random.
#
# ## Bookkeeping and checks
#
# The folded cells cross two of the factors, give the figure's numbers, and check the answer at the top.

# %% tags=["hide-cell", "nbval-ignore-output"]
maps = {name: own["over WDS"].groupby(level=[0, 1]).mean().unstack() for name, own in gains.items()}
caption = f"Mean gain over WDS, with simulated workers and {len(good) * draws} crowds in each cell."
run.figure("pruning_map", maps_figure(maps, "gain, in points"), caption)

rows = {
    (name, f"{factor}: {level:g}"): {over: points(paired(own[over] / 100, 0)) for over in own}
    for (name, factor), table in by_factor.items()
    for level, own in table.groupby(level=0)
}
by_level = pd.DataFrame(rows).T.rename_axis(["simulator", "crowds"])
caption = "Gain in points [95% interval] at each level of each factor, with simulated workers."
run.table("pruning_by_factor", by_level, caption)

# %% tags=["hide-cell"]
by_votes = gains["colours"].groupby("votes per task").mean()
if 1 in votes_per_task:
    run.check(
        by_votes.loc[1].min() > 10,
        "on colours with one vote, pruning gains over 10 points, and as much over random pruning",
    )
    run.check(
        share["wrong, pruned"] > 2 * share["wrong, kept"],
        "there, wrong labels are over twice as common among the pruned tasks as among the kept",
    )
if 10 in votes_per_task:
    run.check(abs(by_votes.at[10, "over WDS"]) < 4, "with ten votes, pruning changes little")
plain, *restrained = by_variant["WAUM"] - by_variant["WDS"]
run.check(
    plain > 0.1 and max(restrained) < plain / 2,
    "on colours, three features or a short training take away most of the gain",
)
run.check(early.mean > -0.03, "on colours, a short training alone does about as well as pruning")
if linear_gains:
    run.check(
        abs(np.mean(linear_gains)) < 0.02,
        "on real crowds, pruning moves the regression by under 2 points on average",
    )
