# ---
# jupyter:
#   waum:
#     check:
#       ambiguous: [0.0, 0.4]
#       draws: 1
#       epochs: 6
#       good: [0.75]
#       real: [labelme]
#       repetitions: 1
#       votes_per_task: [1, 3]
#     group: beyond
#     quick:
#       ambiguous: [0.0, 0.4]
#       draws: 1
#       epochs: 6
#       good: [0.75]
#       real: [labelme]
#       repetitions: 1
#       votes_per_task: [1, 3]
# ---

# %% [markdown]
# # When does pruning help?
#
# **On the paper's crowds the gain comes from weighting the votes, not from dropping tasks
# ([Section 4](04_experiments.ipynb)). Are there crowds on which dropping tasks pays?**
#
# We vary three things about a crowd: how many of its tasks are ambiguous, how many votes each task
# has, and how good the workers are. Then we vary a fourth, the features that the classifier sees.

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
output = "../results"

# %%
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy

import waum
from waum.paper.beyond import (
    gain,
    points,
    real_crowds,
    scaled,
    sort_by_sign,
    stacked_scores,
    tested,
)
from waum.paper.experiment import prune_at_random, seeds_from
from waum.paper.paired import paired
from waum.paper.run import Run, say
from waum.plots.beyond import maps_figure, means_figure
from waum.train import Recipe

sizes = {"draws": (draws, 3), "repetitions": (repetitions, 5), "epochs": (epochs, 150)}
run, recipe = Run("15_when_pruning_helps", output, **sizes), Recipe(epochs=epochs)
warnings.filterwarnings("ignore", "no task has two votes")  # some crowds below are built that way

# %% [markdown]
# ## What is compared
#
# The paper's network learns from three sets of labels, and starts from the same weights each time:
#
# - **WDS**: weighted Dawid–Skene on all the tasks, which is Algorithm 1 with nothing pruned;
# - **random**: a share $\alpha$ of the tasks is dropped by lot, then WDS;
# - **WAUM**: the same share is dropped by the WAUM, then WDS.
#
# The gain over WDS says whether pruning is worth doing. The gain over random pruning says whether
# the WAUM picks the right tasks, even where dropping any is a loss. We score with `stacked=True`
# (Algorithm 5), as one should unless every worker has hundreds of votes;
# [the next notebook](16_finding_ambiguous_tasks.ipynb) compares the two WAUMs.


# %%
def trial(crowds, seeds, per_class=False):
    """Each crowd's labels, and for each way to prune, crowds × test tasks: who is right."""
    labels = [
        {
            "WDS": waum.weighted_dawid_skene(crowd.votes),
            "random": prune_at_random(crowd.votes, alpha, s),
            "WAUM": waum.prune(crowd.votes, scores, alpha, per_class=per_class),
        }
        for crowd, scores, s in zip(
            crowds, stacked_scores(crowds, seeds, recipe), seeds, strict=True
        )
    ]
    return labels, tested(crowds, labels, seeds, recipe)


def gains(right, index):
    """Each crowd's gain in test accuracy, in percentage points."""
    versus = {"over WDS": "WDS", "over random pruning": "random"}
    gaps = {
        name: 100 * (right["WAUM"] - right[other]).mean(axis=1) for name, other in versus.items()
    }
    return pd.DataFrame(gaps, index)


def n_votes(n):
    return "1 vote" if n == 1 else f"{n} votes"


# %% [markdown]
# ## Two simulators with known difficulty
#
# Each draws 500 training tasks.
#
# - **three_difficulties** ([Appendix E.1](10_appendix_e_extensions.ipynb)) has 2 classes and 2
#   features. An ambiguous task is one on which every worker tosses a coin; a third of the others are
#   hard. A worker who is not good does worse on hard tasks.
# - **colours** ([the talk](12_talk.ipynb)) has 8 classes and 192 pixel values. We call a picture
#   ambiguous when more than 40% of its pixels are expected to be of another colour. A worker who is
#   not good answers by lot.


# %% tags=["nbval-ignore-output"]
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
say(f"That makes {len(settings)} crowds from each simulator, {draws} for each combination.")

# %% tags=["nbval-ignore-output"]
simulated, labelled = {}, {}
for name, draw in simulators.items():
    crowds = [draw(s, *setting) for s, setting in zip(seeds, settings, strict=True)]
    labels, right = trial(crowds, seeds)
    simulated[name], labelled[name] = gains(right, settings), list(zip(crowds, labels, strict=True))

by_factor = {
    (name, factor): table.set_axis(settings.get_level_values(factor))
    for name, table in simulated.items()
    for factor in factors
}
caption = (
    f"Gain in test accuracy from pruning at α = {alpha:g}, with simulated workers. A point is the "
    "mean over all levels of the other two factors, with its 95% interval."
)
run.figure("pruning_by_factor", means_figure(by_factor, 3, "gain, in points"), caption)

# %% [markdown]
# Mind the scales, which differ from panel to panel. Where the two lines are close, dropping tasks by lot
# costs little, and the gain is all in the WAUM's choice. The factors also act together:

# %% tags=["nbval-ignore-output"]
maps = {
    name: table["over WDS"].groupby(level=[0, 1]).mean().unstack()
    for name, table in simulated.items()
}
caption = f"Mean gain over WDS, with simulated workers and {len(good) * draws} crowds in each cell."
run.figure("pruning_map", maps_figure(maps, "gain, in points"), caption)

# %% [markdown]
# ## What is pruned?
#
# A low WAUM may mean an ambiguous task, or a plain task with a wrong label. The simulators know which.


# %% tags=["nbval-ignore-output"]
def contents(crowd, labels):
    """The share of wrong WDS labels, and of ambiguous tasks, among the pruned and the kept."""
    kept = labels["WAUM"].kept
    kinds = {
        "wrong": labels["WDS"].labels != crowd.y_train,
        "ambiguous": crowd.difficulty > 0.4 if crowd.name == "colours" else crowd.difficulty == 2,
    }
    parts = {"pruned": ~kept, "kept": kept}
    return {
        f"{k}, {p}": kind[part].mean() for k, kind in kinds.items() for p, part in parts.items()
    }


each = {name: pd.DataFrame([contents(*c) for c in own], settings) for name, own in labelled.items()}
found_in = pd.concat(each, names=["simulator"]).groupby(["simulator", "votes per task"], sort=False)
shares = found_in.mean()
caption = (
    "The share of wrong labels and of ambiguous tasks, among the pruned tasks and among the kept "
    "ones. Means over the crowds above, with simulated workers."
)
run.table("pruning_contents", shares, caption, digits=2)

# %% tags=["nbval-ignore-output"]
rows = {
    (name, f"{factor}: {level:g}"): {versus: paired(own[versus] / 100, 0) for versus in own}
    for (name, factor), table in by_factor.items()
    for level, own in table.groupby(level=0)
}
by_level = pd.DataFrame(rows).T.rename_axis(["simulator", "crowds"])
caption = "Gain in points [95% interval] at each level of each factor, with simulated workers."
run.table("pruning_by_factor", by_level.map(points), caption, show=False)

fewest = min(votes_per_task)
share, gap = shares.loc["colours", fewest], by_level.loc["colours", f"votes per task: {fewest}"]
say(
    f"On colours with {n_votes(fewest)} per task, pruning gains {points(gap['over WDS'])} points. "
    f"Wrong labels make up {share['wrong, pruned']:.0%} of the pruned tasks and "
    f"{share['wrong, kept']:.0%} of the kept ones; ambiguous pictures, "
    f"{share['ambiguous, pruned']:.0%} and {share['ambiguous, kept']:.0%}."
)

# %% [markdown]
# To gain, the WAUM only has to find wrong labels. So it can pay even on a crowd where it
# [hardly finds the ambiguous tasks](16_finding_ambiguous_tasks.ipynb).

# %% [markdown]
# ## A fourth factor: the features
#
# The two simulators differ in more than their crowds. With 2 features, a network can hardly fit a wrong
# label without hurting its neighbours; with 192 it may have the room. If that is what makes pruning pay,
# the gain should follow the number of features when the votes stay the same. We try it both ways: 30
# features of pure noise are added to three_difficulties, and each picture of colours is reduced to its
# mean red, green and blue.


# %% tags=["nbval-ignore-output"]
def other_features(crowd, s):
    rng = np.random.default_rng([s, 7])
    train, test = (
        x.mean(axis=(1, 2))
        if crowd.name == "colours"
        else np.c_[x, rng.normal(0, 0.5, (len(x), 30))]
        for x in (crowd.x_train, crowd.x_test)
    )
    crowd = replace(crowd, x_train=train, x_test=test)
    return scaled(crowd) if crowd.name == "colours" else crowd


few, rows, follows = seeds_from(seed, 4 * draws), {}, {}
for name, draw in simulators.items():
    drawn, found = [draw(s, 0.2, 3, 0.75) for s in few], []
    changed = [other_features(crowd, s) for crowd, s in zip(drawn, few, strict=True)]
    for crowds in sorted([drawn, changed], key=lambda crowds: crowds[0].x_train.size):
        _, right = trial(crowds, few)
        found.append(right["WAUM"] - right["WDS"])
        rows[name, crowds[0].x_train[0].size] = {
            "WDS": right["WDS"].mean(),
            "WAUM": right["WAUM"].mean(),
            "gain": points(gain(right["WAUM"], right["WDS"])),
        }
    follows[name] = gain(found[1], found[0])
caption = (
    f"Test accuracy on the same {len(few)} crowds of simulated workers (20% of ambiguous tasks, "
    "3 votes each), and the gain in points [95% interval]."
)
table = pd.DataFrame(rows).T.rename_axis(["simulator", "features"])
run.table("pruning_by_features", table, caption)

# %% [markdown]
# ## Real crowds
#
# We cannot turn the dials of a real crowd, but we can take parts of it:
#
# - **ambiguity**: the half of the tasks whose votes agree most, or least;
# - **votes per task**: one vote, drawn by lot;
# - **quality**: on each task, only the vote of its best worker, or of its worst, as Dawid–Skene
#   rates them.
#
# The most agreed half is also pruned with [a cut per class](19_rare_classes.ipynb), `per_class=True`.
#
# The test set stays whole. Since every repetition uses the same one, these intervals add the luck of
# the test set to that of the seeds. They cannot cover the luck of having these workers.


# %%
def one_vote(crowd, merit):
    """Keep each task's vote of highest merit."""
    order = np.lexsort((merit, crowd.votes.task))
    best = order[np.cumsum(crowd.votes.votes_per_task) - 1]
    return replace(crowd, votes=crowd.votes.keep_votes(np.isin(np.arange(len(order)), best)))


def half(crowd, merit):
    """Keep the half of the tasks of highest merit."""
    kept = merit > np.median(merit)
    tasks = {"x_train": crowd.x_train[kept], "y_train": crowd.y_train[kept]}
    return replace(crowd, votes=crowd.votes.keep_tasks(kept), **tasks)


def parts_of(crowd, s):
    votes, rng = crowd.votes, np.random.default_rng([s, 8])
    discord = entropy(votes.counts(), axis=1) + 1e-6 * rng.random(votes.n_tasks)
    quality = waum.dawid_skene(votes).worker_accuracy[votes.worker]
    return {
        "as it is": crowd,
        "most agreed half": half(crowd, -discord),
        "most agreed half, cut per class": half(crowd, -discord),
        "least agreed half": half(crowd, discord),
        "best worker's vote": one_vote(crowd, quality),
        "one vote by lot": one_vote(crowd, rng.random(votes.n_votes)),
        "worst worker's vote": one_vote(crowd, -quality),
    }


# %% tags=["nbval-ignore-output"]
seeds, on_real = seeds_from(seed, repetitions), {}
for crowd in real_crowds(run, real):
    versions = [parts_of(crowd, s) for s in seeds]
    for part in versions[0]:
        labels, right = trial([version[part] for version in versions], seeds, "per class" in part)
        lost = [1 - pd.Series(own["WAUM"].kept).groupby(own["WDS"].labels).mean() for own in labels]
        on_real[crowd.name, part] = {
            "WDS": right["WDS"].mean(),
            "worst-hit class": f"{np.mean([share.max() for share in lost]):.0%} pruned",
            "over WDS": gain(right["WAUM"], right["WDS"], same_tasks=True),
            "over random pruning": gain(right["WAUM"], right["random"], same_tasks=True),
        }
if on_real:
    table = pd.DataFrame(on_real).T.rename_axis(["crowd", "part"])
    table = table.iloc[:, :2].join(table.iloc[:, 2:].map(points))
    caption = (
        f"Test accuracy without pruning, and the gain in points from pruning at α = {alpha:g} "
        f"[95% interval], over {repetitions} seeds."
    )
    run.table("pruning_real_crowds", table, caption)

# %% [markdown]
# Look at the worst-hit class wherever pruning loses. The WAUM drops what is slow to learn, and that can be
# most of a class ([the notebook on rare classes](19_rare_classes.ipynb)).
#
# ## What we found

# %% tags=["nbval-ignore-output"]
words = "helps on", "hurts on", "makes no clear difference on"
for name, table in simulated.items():
    overall = {versus: points(paired(table[versus] / 100, 0)) for versus in table}
    cells = maps[name].stack()
    best, worst = (
        f"{cells[at]:+.1f} with {at[0]:.0%} of ambiguous tasks and {n_votes(at[1])}"
        for at in (cells.idxmax(), cells.idxmin())
    )
    say(
        f"- On **{name}**, pruning gains {overall['over WDS']} points over WDS and "
        f"{overall['over random pruning']} over random pruning. The map runs from {worst} to {best}. "
        f"Going from few features to many changes the gain by {points(follows[name])}."
    )
for name in dict.fromkeys(name for name, _ in on_real):
    gaps = {f"“{part}”": row["over WDS"] for (own, part), row in on_real.items() if own == name}
    whole = points(on_real[name, "as it is"]["over WDS"])
    say(f"- On **{name}** it gains {whole} points over WDS. It {sort_by_sign(gaps, *words)}.")

# %% [markdown]
# ## Advice
#
# These rules come from the run at the default parameters.
#
# 1. **Weight the votes first.** It costs no task, and on the paper's circles it is the whole gain. It is no
#    sure gain: WDS loses to majority vote in test accuracy on make_classification and two_moons
#    ([Tables 6 and 7](09_appendix_d_simulations.ipynb)).
# 2. **Try pruning when labels are unreliable** (one to three votes per task, or many careless workers)
#    **and the features are many**. Ambiguous tasks alone are a weak reason. With ten votes per task, or
#    with two or three features, expect about a point at best.
# 3. **Count what each class loses before you train**, and pass `per_class=True` if one loses much. The one
#    clear loss on a real crowd, LabelMe's most agreed half, nearly erases a class, and a cut per class turns
#    it into a gain. Agreement itself is no reason not to prune.
# 4. **Check your α**, on true labels if you have some, or else
#    [by cross-validation](17_choosing_alpha.ipynb), and always against pruning by lot.
# 5. **Before dropping a wrong label, try to [correct it](18_features_in_the_label.ipynb).**
#
# Training varies a little between machines, so the last cell holds the second rule to a tolerance.

# %%
if run.full and {1, 10} <= set(votes_per_task):
    by_votes = simulated["colours"]["over WDS"].groupby("votes per task").mean()
    assert by_votes[1] > by_votes[10] + 3
