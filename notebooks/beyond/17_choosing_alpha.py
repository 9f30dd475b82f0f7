# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       draws: 2
#       epochs: 90
#       real: []
#       simulators: [two_moons, colours]
#       tail_draws: 2
#       tail_tasks: 2000
# ---

# %% [markdown]
# # Where to cut: rare classes, and α
#
# **The paper gives each labelled example a score, the WAUM, and drops the share α that scores lowest before it trains a
# classifier. This is called pruning. What does it do to a class that has few examples? And can α be chosen without
# knowing a single true label?**
#
# A rare class scores low just because it is rare, so one threshold for all the classes drops far too many of its
# examples. That is why `waum.prune` gives each class its own threshold. On small simulated data sets with a
# thousand classes, pruning a tenth with one threshold takes a fifth of the rare classes' examples. With a threshold for
# each class it takes their fair tenth, and the classifier's five best guesses hold the true class a little more often
# than without pruning.
#
# To choose α, `alpha="auto"` tries several values, and keeps the one whose classifier best predicts the annotators'
# answers on examples that it has not seen. On the one simulated data set where pruning pays, this prunes much and
# gains about six percentage points of accuracy. On the others, it makes no clear difference from not pruning.
#
# Below, a *task* is an example to label, a *worker* is someone who labels it, and a *vote* is one worker's answer.
# A *crowd* is a set of tasks with their votes, and a *cut* is a threshold on the score.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned where α is fixed
imbalance = 30  # the size of the commonest class over that of the rarest
draws = 10  # fresh crowds from each simulator; three times as many with rare classes
tail_draws = 5  # fresh crowds with a thousand classes
tail_tasks = 20_000  # in each of them
repetitions = 3  # seeds on each real crowd
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
real = ["labelme", "music"]
epochs = 150
seed = 100  # of the first draw
output = None

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy

import waum
from companion.beyond import N_TASKS, PAPER_CROWDS, SIMULATED, real_crowds
from companion.plots import means_figure
from companion.run import Run, say
from waum.evaluation import (
    paired,
    paper_recipe,
    prune_at_random,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test,
    train_and_test_linear,
)
from waum.train import Job, Recipe, train_many

sizes = {"draws": (draws, 10), "repetitions": (repetitions, 3), "epochs": (epochs, 150)}
sizes |= {"tail_draws": (tail_draws, 5), "tail_tasks": (tail_tasks, 20_000)}
run, recipe = Run("17_choosing_alpha", output, **sizes), paper_recipe(epochs)
crowds_of_people, real_seeds = real_crowds(run, real), seeds_from(seed, repetitions)

# %% [markdown]
# ## Rare classes
#
# [The talk](../12_talk.ipynb) ends on crowds like Pl@ntNet's, with many classes and most of them rare. We simulate
# fifteen Gaussian classes that differ in size alone: the workers, three on each task, find them equally easy. The
# test set is balanced, so every class counts alike in the test accuracy.

# %% tags=["nbval-ignore-output"]
seeds = seeds_from(seed, 3 * draws)
crowds = [waum.simulate.long_tail(s, n_tasks=N_TASKS, imbalance=imbalance) for s in seeds]
print("training tasks per class:", *np.bincount(crowds[0].y_train))

# %% [markdown]
# [Algorithm 1](../03_waum.ipynb) makes one cut: it keeps task $i$ when $\mathrm{WAUM}_i$ reaches the
# $\alpha$-quantile $q_\alpha$ of all the scores. A cut per class compares a task only with those of the
# same label:
#
# $$\mathrm{WAUM}_i \;\ge\; q_\alpha\big(\{\mathrm{WAUM}_{i'} : c_{i'} = c_i\}\big),$$
#
# where $c_i$ is the task's likeliest class under [WDS](../../docs/glossary.md#wds). Each label then loses the share
# $\alpha$ of its tasks, to within one task. We score with the [stacked WAUM](../../docs/glossary.md#stacked-waum),
# and train the paper's network on what each cut leaves.


# %%
def four_ways(crowds, seeds, recipe=recipe):
    """For each way to prune, the labels that it leaves of each crowd."""
    scores = score_crowds(crowds, seeds, recipe, stacked=True)
    return {
        "one cut": [waum.prune(own.votes, own, alpha, per_class=False) for own in scores],
        "cut per class": [waum.prune(own.votes, own, alpha) for own in scores],
        "random pruning": [
            prune_at_random(own.votes, alpha, s) for own, s in zip(scores, seeds, strict=True)
        ],
        "no pruning": [waum.prune(own.votes, own, 0) for own in scores],
    }


tail = train_and_test(crowds, four_ways(crowds, seeds), seeds, recipe)

# %% tags=["hide-input", "nbval-ignore-output"]
WAYS = ["one cut", "cut per class", "random pruning"]
gone = pd.DataFrame({way: np.concatenate([~own.kept for own in tail.labels[way]]) for way in WAYS})
draw = np.repeat(seeds, crowds[0].votes.n_tasks)
true_class = 1 + np.concatenate([crowd.y_train for crowd in crowds])
by_class = 100 * gone.groupby([true_class, draw]).mean().droplevel(1)
figure = means_figure(
    {"": by_class.rename_axis("true class, from common to rare")}, 1, "training tasks pruned, in %"
)
caption = (
    f"What each class loses at α = {alpha:g}: means of {len(seeds)} crowds with simulated workers, "
    "and 95% intervals."
)
alt = (
    "The share of each of fifteen classes that is pruned. With one cut it climbs from the common "
    "classes to the rare ones. With a cut per class, or at random, it stays nearly level."
)
run.figure("rare_classes", figure, caption, alt=alt)

rare_gone = gone[true_class > 10].groupby(draw[true_class > 10]).mean()
rare_test = crowds[0].y_test >= 10
on_rare = {way: right[:, rare_test].mean(axis=1) for way, right in tail.right.items()}
rows = {
    way: {
        "rare tasks pruned, in %": paired(rare_gone[way], 0).in_points().replace("+", ""),
        "gain on the rare classes": paired(on_rare[way], on_rare["no pruning"]).in_points(),
        "gain on all the classes": tail.gain(way, "no pruning").in_points(),
    }
    for way in WAYS
}
caption = (
    f"Means of {len(seeds)} crowds with simulated workers [95% interval]. The last five classes count "
    "as rare. Gains are in points of test accuracy, over no pruning."
)
run.table("rare_classes", pd.DataFrame(rows).T.rename_axis("pruning"), caption)

# %% [markdown]
# A network learns the common classes first, so a rare task keeps a low margin for many epochs even when its label is
# beyond doubt: the WAUM cannot tell *rare* from *ambiguous*. The cut per class does not know the true classes
# either: a rare task that the workers gave to a common class is judged with that class.
#
# ### The same with real votes
#
# [LabelMe](../13_real_crowds.ipynb) is balanced, but an innocent step unbalances it: keeping the half of its tasks
# whose votes agree most. We prune that half, and train the logistic regression of that notebook on what is left.
# Many tasks tie for a place in the half, so another `seed` takes others, and can change this table by much.


# %% tags=["hide-input", "nbval-ignore-output"]
def agreed_half(crowd):
    noise = 1e-6 * np.random.default_rng(seed).random(crowd.votes.n_tasks)  # breaks the ties
    discord = entropy(crowd.votes.counts(), axis=1) + noise
    half = discord < np.median(discord)
    tasks = {"x_train": crowd.x_train[half], "y_train": crowd.y_train[half]}
    return replace(crowd, votes=crowd.votes.keep_tasks(half), **tasks)


for half in [agreed_half(crowd) for crowd in crowds_of_people if crowd.name == "LabelMe"]:
    labels = four_ways(scaled(half), real_seeds)
    regression = train_and_test_linear(half, labels)
    kept = pd.DataFrame({way: np.mean([own.kept for own in labels[way]], axis=0) for way in labels})
    left = kept.groupby(labels["no pruning"][0].labels).sum()
    left = left.sort_values("no pruning", ascending=False).round().astype(int)
    gains = {way: regression.gain(way, "no pruning").in_points() for way in WAYS}
    caption = (
        "LabelMe's most agreed half, which is one crowd: the tasks left in each class, as a mean of "
        f"{repetitions} seeds, and the gain over no pruning in points of test accuracy [95% interval "
        "over the seeds and the test tasks]."
    )
    table = left.T.add_prefix("class ").assign(gain=gains).rename_axis("pruning")
    run.table("rare_classes_labelme", table, caption)

# %% [markdown]
# ### A thousand classes
#
# The paper's last wish is to prune a crowd like Pl@ntNet's. We have no such votes, so this is a **small simulated
# stand-in**: a thousand classes, of which the commonest has about a hundred times the tasks of the rarest, and four tasks
# in five with a single vote. To save time, every network trains for a third of the usual epochs.
#
# With so many classes, an application shows its user several guesses. So we also measure the *top-5 accuracy*, the
# share of test tasks whose true class is among the five likeliest. The test set has ten tasks of each class, and the
# last 500 classes count as rare.


# %%
def thousand_classes(s):
    """For each way to prune one such crowd, what is pruned and how well a network then does."""
    sizes = {"n_tasks": tail_tasks, "n_classes": 1000, "n_workers": tail_tasks // 4}
    crowd = waum.simulate.long_tail(s, imbalance=300, single=0.8, **sizes)
    x_test, y_test = crowd.x_test[::5], crowd.y_test[::5]
    short, rows = Recipe(epochs=max(1, epochs // 3)), {}
    for way, (labels,) in four_ways([crowd], [s], short).items():
        network = train_many(crowd.x_train, [Job(labels.rows, labels.proba, s)], short)
        (proba,) = network.predict(x_test)
        of_true_class = proba[np.arange(len(y_test)), y_test]
        rank = (proba >= of_true_class[:, None]).sum(axis=1)
        rows[way] = {
            "rare tasks pruned": np.mean(~labels.kept[crowd.y_train >= 500]),
            "classes with no task left": 1 - len(set(crowd.y_train[labels.rows])) / 1000,
            "top-1": np.mean(rank == 1),
            "top-5": np.mean(rank <= 5),
            "top-5, rare classes": np.mean(rank[y_test >= 500] <= 5),
        }
    return pd.DataFrame(rows).T


thousand = pd.concat({s: thousand_classes(s) for s in seeds_from(seed, tail_draws)}).swaplevel()

# %% tags=["hide-input", "nbval-ignore-output"]
ACCURACIES = ["top-1", "top-5", "top-5, rare classes"]
unpruned, means = thousand.loc["no pruning"], thousand.groupby(level=0, sort=False).mean()
tail_table = means.map("{:.1%}".format).loc[["no pruning", *WAYS]]
for way in WAYS:
    for column in ACCURACIES:
        tail_table.loc[way, column] = paired(
            thousand.loc[way][column], unpruned[column]
        ).in_points()
caption = (
    f"A simulated stand-in for a crowd with a thousand classes: means of {tail_draws} crowds of "
    f"{tail_tasks:,} tasks, at α = {alpha:g}. The first row gives the test accuracies, and the "
    "others their change in points [95% interval]."
)
run.table("thousand_classes", tail_table.rename_axis("pruning"), caption)

# %% [markdown]
# ## Choosing α
#
# The crowd's labels are noisy, but a better classifier should still agree with more of them, provided that it
# never saw them. So split the tasks into five folds. For each candidate $\alpha$ and each fold, train on the kept
# tasks of the other four, and let $c_i(\alpha)$ be the class predicted for task $i$ of that fold. With
# $\hat y_i$ the WDS label before pruning, the agreement is
#
# $$A(\alpha) = \frac1n \sum_{i=1}^n \hat y_{i,\,c_i(\alpha)}.$$
#
# The sum runs over **all** the tasks, pruned or not; otherwise dropping every hard task would always win. Here it is
# on one crowd of noisy pictures, the colours of [When does pruning help?](15_when_pruning_helps.ipynb)


# %% tags=["nbval-ignore-output"]
def agreement(x, votes, scores, alpha):
    tasks, kept = np.arange(votes.n_tasks), waum.prune(votes, scores, alpha)
    fold = tasks % 5
    outside = [fold[kept.rows] != k for k in range(5)]
    networks = train_many(x, [Job(kept.rows[own], kept.proba[own]) for own in outside], recipe)
    predicted = networks.predict(x)[fold, tasks].argmax(axis=1)
    return waum.weighted_dawid_skene(votes).proba[tasks, predicted].mean()


ALPHAS = [0, 0.05, 0.1, 0.2, 0.3, 0.5]
crowd = SIMULATED["colours"](seed)
scores = waum.identify(crowd.x_train, crowd.votes, seed=seed, recipe=recipe)
curve = pd.Series({a: agreement(crowd.x_train, crowd.votes, scores, a) for a in ALPHAS})
curve.rename_axis("α").to_frame("A(α)").T.round(3)

# %% [markdown]
# The curve is noisy, so `waum.choose_alpha(x, votes, scores)` averages each value with its neighbours (weights 1, 2, 1)
# and returns the α of the largest. `waum.prune(votes, scores, alpha="auto")` prunes at it. It costs 30 small networks,
# or fewer on a large crowd, and it fits the workers' confusions only once.
#
# ### Does it choose well?
#
# We try fresh draws of the paper's four crowds, scored by a network per worker as there. The two simulators of
# [When does pruning help?](15_when_pruning_helps.ipynb) and the [real crowds](../13_real_crowds.ipynb) have few votes
# per worker, and get the stacked WAUM. The rule chooses α for the paper's network, so that is what we test, on the real
# crowds too.


# %%
def trial(crowds, seeds, recipe):
    """The α that the rule chooses on each crowd, and the networks tested at it and at every α."""
    scores = score_crowds(crowds, seeds, recipe, stacked=crowds[0].name not in PAPER_CROWDS)
    chosen = [
        waum.choose_alpha(crowd.x_train, crowd.votes, own, recipe=recipe, seed=s)
        for crowd, own, s in zip(crowds, scores, seeds, strict=True)
    ]
    labels = {a: [waum.prune(own.votes, own, a) for own in scores] for a in [*ALPHAS, alpha]}
    labels["auto"] = [labels[a][n] for n, a in enumerate(chosen)]
    return chosen, train_and_test(crowds, labels, seeds, recipe)


seeds, chosen, tested = seeds_from(seed, draws), {}, {}
for name in SIMULATED if simulators == "all" else simulators:
    chosen[name], tested[name] = trial([SIMULATED[name](s) for s in seeds], seeds, recipe)
for crowd in crowds_of_people:
    repeated = [scaled(crowd)] * repetitions
    chosen[crowd.name], tested[crowd.name] = trial(repeated, real_seeds, Recipe(epochs=epochs))

# %% tags=["hide-input", "nbval-ignore-output"]
by_alpha = {
    name: pd.concat({100 * a: pd.DataFrame(100 * (own.of(a) - own.of(0))) for a in ALPHAS})
    for name, own in tested.items()
    if name in SIMULATED
}
by_alpha = {name: own.droplevel(1).rename_axis("α, in %") for name, own in by_alpha.items()}
if by_alpha:
    caption = (
        f"What there is to gain: test accuracy at each α, less that at α = 0. Means of {draws} crowds "
        "with simulated workers, and 95% intervals. The scales differ from panel to panel."
    )
    alt = (
        "A line chart for each simulator, of the gain in test accuracy as α grows from 0 to 50%. "
        "The gain is largest on colours."
    )
    run.figure("alpha_curves", means_figure(by_alpha, 3, "gain, in points"), caption, alt=alt)

rows = {
    name: {
        "mean α chosen": np.mean(chosen[name]),
        "accuracy at α = 0": own.of(0).mean(),
        "gain over α = 0": own.gain("auto", 0).in_points(),
        f"gain over a fixed α = {alpha:g}": own.gain("auto", alpha).in_points(),
    }
    for name, own in tested.items()
}
caption = (
    f"What the rule gains, in points of test accuracy. The 95% intervals are over {draws} draws of "
    "each crowd with simulated workers. LabelMe and Music are one real crowd each, and theirs are "
    f"over {repetitions} seeds and the test tasks."
)
run.table("alpha_auto", pd.DataFrame(rows).T.rename_axis("crowd"), caption, digits=2)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
lost, verdicts = (
    rare_gone.mean(),
    pd.Series({n: c.gain("auto", 0).verdict() for n, c in tested.items()}),
)
outcomes = {
    "holds": "gains on",
    "undecided": "makes no clear difference on",
    "does not hold": "loses on",
}
said = [
    f"{outcomes[v]} {', '.join(own.index)}" for v, own in verdicts.groupby(verdicts, sort=False)
]
say(
    f"- **Rare classes.** On the simulated crowds, one cut at α = {alpha:g} removes "
    f"{lost['one cut']:.0%} of their tasks, and a cut per class {lost['cut per class']:.0%}. In test "
    f"accuracy, the cut per class gains {tail.gain('cut per class', 'one cut').in_points()} points over "
    "one cut.\n"
    f"- **A thousand classes**, simulated. One cut removes {means.at['one cut', 'rare tasks pruned']:.0%} "
    f"of the rare classes' tasks, and a cut per class {means.at['cut per class', 'rare tasks pruned']:.0%}. "
    f"Top-5 accuracy then changes by {tail_table.at['one cut', 'top-5']} and "
    f"{tail_table.at['cut per class', 'top-5']} points.\n"
    f"- **The rule for α**, against never pruning, {'; it '.join(said)}."
)

# %% [markdown]
# The rule cannot help where the workers share a mistake, since a network that avoids it agrees with them *less*.
# It was also designed on other draws of these simulators and on LabelMe's validation split, so it may do less well on
# a crowd unlike them. If you can afford a few hundred true labels, choose α on those.
#
# On LabelMe, the fixed α = 0.1 may look better than it is. It leaves a last batch of four tasks, and
# [a small last batch can help by itself](15_when_pruning_helps.ipynb).
#
# ## Checks

# %% tags=["hide-cell"]
run.check(lost["one cut"] > 2 * alpha, "one cut removes over twice their share of the rare classes")
run.check(lost["cut per class"] < 0.7 * lost["one cut"], "a cut per class removes far fewer")
rare_pruned = means["rare tasks pruned"]
run.check(
    rare_pruned["cut per class"] < rare_pruned["one cut"],
    "with a thousand classes too, a cut per class spares rare tasks",
)
run.check(curve.iloc[2:].max() > curve[0], "on colours, pruning raises the agreement")
if "colours" in tested:
    run.check(np.mean(chosen["colours"]) > 0.1, "on colours, the rule prunes much")
    run.check(tested["colours"].gain("auto", 0).mean > 0, "on colours, the rule gains")
if "two_moons" in tested:
    gap = tested["two_moons"].gain("auto", 0).mean
    run.check(abs(gap) < 0.05, "on two_moons, the rule changes little")
