# ---
# jupyter:
#   waum:
#     quick:
#       draws: 4
#       easy_draws: 3
#       epochs: 30
# ---

# %% [markdown]
# # Section 4 again, on new random data
#
# **Each of the paper's tables comes from one random data set. Does its ranking hold on others?**
#
# Mostly not. We made 40 new data sets of each kind of circles, with new simulated workers. On them, a network
# learns no better from the WAUM's labels than from the majority vote, and neither half of the method, the
# weighting of the votes or the dropping of tasks, makes a clear difference. There was little to win by dropping
# tasks: even a perfect choice of the worst tenth gains under 2 points of accuracy. Knowing which worker to
# believe gains 12 to 18.
#
# We call one random data set, with the workers that were fitted to it, a *draw*. This experiment is
# ours, and is not in the paper.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned
draws = 40  # of each kind of circles, on which the paper claims a gain
easy_draws = 30  # of each crowd of Appendix D, on which it claims none
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import warnings

import numpy as np
import pandas as pd
from scipy.special import softmax

import waum
from companion.claims import main_comparisons, wins
from companion.plots import draws_figure, gains_figure
from companion.run import Run, say
from waum.evaluation import (
    BASELINES,
    paired,
    paper_recipe,
    random_name,
    seeds_from,
    train_and_test,
    waum_name,
)

sizes = {"draws": (draws, 40), "easy_draws": (easy_draws, 30), "epochs": (epochs, 150)}
run = Run("04_fresh_draws", output, alpha=(alpha, 0.1), **sizes)
ours = waum_name(alpha)

# %% [markdown]
# ## What a repetition repeats
#
# [Section 4](04_experiments.ipynb) trains each network ten times, on the same points and the same three
# workers. **If we drew new points, how much would the workers' accuracies move?**

# %%
some = {"the paper's": waum.simulate.three_circles()}
some |= {f"seed {s}": waum.simulate.three_circles(s) for s in range(100, 104)}
workers = pd.DataFrame({name: crowd.worker_accuracy() for name, crowd in some.items()}).T
workers.columns = ["w1", "w2", "w3"]
workers["Dawid–Skene"] = [
    waum.accuracy(waum.dawid_skene(crowd.votes).proba, crowd.y_train) for crowd in some.values()
]
caption = "three_circles: the share of right labels of each simulated worker, and of Dawid–Skene."
run.table("three_circles_draws", workers.rename_axis("draw"), caption, digits=2)

# %% [markdown]
# The second worker stops learning after one step, so what it learns is largely luck, and
# Dawid–Skene's fit depends on that luck. A method can suit one draw and not the next. The paper's
# repetitions tell how much *training* varies, and nothing about how much the *crowd* does.
#
# ## A new crowd for each repetition
#
# Given a simulator in place of a crowd, [`waum.compare`](../docs/compare.md) draws new points and fits
# new workers in each repetition. All the methods then share that crowd and their first weights. Our
# seeds start at 100, to leave out the paper's own. Unlike the paper's three_circles, these draws have
# no test point that is also a training point.
#
# Besides the circles, we draw the two crowds of [Appendix D](09_appendix_d_simulations.ipynb): clusters
# that lie well apart (make_classification), and two crescents (two_moons). The paper expects no gain on
# those, so they get fewer draws, and only the form of the WAUM that it prints.

# %%
circles = {"two_circles": waum.simulate.two_circles, "three_circles": waum.simulate.three_circles}
easy = {
    "make_classification": waum.simulate.make_classification,
    "two_moons": waum.simulate.two_moons,
}
settings = {"alpha": alpha, "epochs": epochs}
fresh = dict(waum.compare({}, circles, draws, seed=100 + seed, **settings))
fresh |= waum.compare({}, easy, easy_draws, seed=100 + seed, stacked=False, **settings)
papers = waum.compare(
    {}, {k: draw() for k, draw in (circles | easy).items()}, 1, seed=seed, **settings
)

# %% [markdown]
# On draw $n$, the gain $g_n$ of one method over another is the difference of their test accuracies.
# Over $N$ draws we give its mean and Student's 95% interval:
#
# $$\bar g \pm t_{0.975,\,N-1}\,\frac{\operatorname{sd}(g)}{\sqrt N}.$$
#
# With enough comparisons, some interval always misses zero by chance. So we fixed the number of draws
# and four **main comparisons** before running them, and we judge the method by those:
#
# | comparison | what it asks |
# |---|---|
# | The whole method | Does Algorithm 1 beat majority vote? |
# | The weighting | Does it help to weight the votes by their workers' reliability? This sets [WDS](../docs/glossary.md#wds) against the plain shares of the votes |
# | The pruning | Does it then help to drop the lowest scores? This sets Algorithm 1 against WDS |
# | The pruning, stacked | The same, with [one network](../docs/glossary.md#stacked-waum) that scores all the votes |

# %% tags=["hide-input", "slide"]
main = main_comparisons(alpha)


def gains(comparisons, method, against):
    """For each crowd that has the method, its gain on each draw."""
    having = {name: each for name, each in comparisons.items() if method in each.trials}
    return {name: each.of(method) - each.of(against) for name, each in having.items()}


figure = draws_figure(
    {title: gains(fresh, *pair) for title, pair in main.items()},
    {title: gains(papers, *pair) for title, pair in main.items()},
)
caption = (
    f"The four main comparisons, with simulated workers and α = {alpha:g}. Left: every draw as a dot, "
    "and the paper's own as a star. Right: the mean and its 95% interval, on a finer scale."
)
alt = "For each comparison and crowd, a wide cloud of gains around zero, and beside it the mean with its interval."
run.figure("fresh_draws_figure", figure, caption, alt=alt)

# %% [markdown]
# Each star is one training run of ours on the paper's points. Take any single dot instead, and you could
# tell another story with the same confidence.

# %% tags=["hide-input"]
about = "mean and 95% interval over the draws, with simulated workers."
rows = {
    title: {name: paired(own, 0).in_points() for name, own in gains(fresh, *pair).items()}
    for title, pair in main.items()
}
table = pd.DataFrame(rows).fillna("not run").rename_axis("crowd")
run.table("fresh_main", table, f"The main comparisons, in points of test accuracy: {about}")

# %% [markdown]
# ## The other baselines, and calibration
#
# The paper also sets the WAUM against Dawid–Skene and GLAD, and claims a lower calibration error, the
# [ECE](../docs/glossary.md#ece). These are 32 more intervals, none corrected for their number, so do not make
# much of one that only just misses zero. In both tables a positive number favours the WAUM.


# %%
def fall_in_ece(comparison, method, against):
    return paired(comparison.of(against, "ECE"), comparison.of(method, "ECE"))


# %% tags=["hide-input"]
def by_crowd(gap):
    rows = {name: {b: gap(each, b).in_points() for b in BASELINES} for name, each in fresh.items()}
    return pd.DataFrame(rows).T.rename_axis("crowd")


table = by_crowd(lambda comparison, other: comparison.gain(ours, other))
caption = f"What {ours} gains over each baseline, in points of test accuracy: {about}"
run.table("fresh_accuracy", table, caption)
table = by_crowd(lambda comparison, other: fall_in_ece(comparison, ours, other))
caption = f"How far the ECE of {ours} lies under each baseline's, in points: {about}"
run.table("fresh_ece", table, caption)

# %% [markdown]
# Soft labels keep a network from being sure where the workers disagree. That helps calibration where the
# labels are often wrong, and harms it where they are nearly all right. Look at the column of naive soft
# labels to see how much of that the WAUM owes to being soft.
#
# ## What was there to win?
#
# A method can gain nothing because it is poor, or because there is nothing to gain. To tell which, we let
# it cheat. Each rung of this ladder uses the true labels, which no real method has:
#
# 1. **A perfect pruning** drops the tasks whose WDS label gives the least to the true class.
# 2. **True confusions as weights** keep Algorithm 1's last line, with nothing left to estimate.
# 3. **True confusions in Bayes' rule** use the same knowledge as Dawid–Skene's model would.
# 4. **Twenty true labels** are what an expert could supply in a minute. A worker who gets the share $p$ of
#    them right has the weight $\log\frac{(K-1)\,p}{1-p}$, which is zero for one who guesses among $K$ classes.
# 5. **The same twenty in `waum.label`**, which is how you would use them on [a crowd of your own](../docs/labels.md).


# %%
def true_confusions(crowd):
    votes = crowd.votes
    counts = np.zeros((votes.n_workers, votes.n_classes, votes.n_classes))
    np.add.at(counts, (votes.worker, crowd.y_train[votes.task], votes.label), 1)
    return counts / counts.sum(axis=2, keepdims=True)


def perfect_pruning(crowd):
    proba = waum.weighted_dawid_skene(crowd.votes).proba
    for_the_truth = proba[np.arange(len(proba)), crowd.y_train]
    # Many tasks tie, so we rank them. The cut then prunes as many as the WAUM does.
    ranks = pd.Series(for_the_truth).rank(method="first").to_numpy()
    return waum.prune(crowd.votes, ranks, alpha, per_class=False)


def true_weights(crowd):
    return waum.weighted_dawid_skene(crowd.votes, estimator=lambda _: true_confusions(crowd))


def bayes_rule(crowd):
    votes = crowd.votes
    likelihood = np.ones((votes.n_tasks, votes.n_classes))
    np.multiply.at(likelihood, votes.task, true_confusions(crowd)[votes.worker, :, votes.label])
    joint = likelihood * np.bincount(crowd.y_train)
    return waum.Aggregation(votes, joint / joint.sum(axis=1, keepdims=True))


def twenty_true_labels(crowd):
    votes, checked = crowd.votes, crowd.votes.task < 20  # the tasks come in a random order
    is_right = votes.label == crowd.y_train[votes.task]
    p = (np.bincount(votes.worker[checked], is_right[checked]) + 1) / (20 + 2)
    weight = np.log((votes.n_classes - 1) * p / (1 - p))
    return waum.Aggregation(votes, softmax(votes.counts(weight[votes.worker]), axis=1))


def twenty_in_label(crowd):
    known = dict(zip(crowd.votes.task_ids[:20], crowd.y_train[:20], strict=True))
    with warnings.catch_warnings(action="ignore", category=waum.WaumWarning):
        return waum.label(crowd.votes, known=known)


oracles = {
    "a perfect pruning": perfect_pruning,
    "true confusions as weights": true_weights,
    "true confusions in Bayes' rule": bayes_rule,
    "twenty true labels": twenty_true_labels,
    "the same, in waum.label": twenty_in_label,
}
ladders = {}
for name in circles:
    real = fresh[name]
    labels = {rung: list(map(oracle, real.crowds)) for rung, oracle in oracles.items()}
    cheats = train_and_test(
        real.crowds, labels, seeds_from(100 + seed, draws), paper_recipe(epochs)
    )
    accuracy = {
        "the WAUM's pruning": real.of(ours),
        "the same, stacked": real.of(waum_name(alpha, stacked=True)),
    }
    accuracy |= {rung: cheats.of(rung) for rung in oracles}
    accuracy["all the true labels"] = real.of("True labels")
    ladders[name] = {rung: paired(own, real.of("WDS")) for rung, own in accuracy.items()}

# %% [markdown] tags=["slide"]
# **Which would you rather have: a perfect list of the worst tenth of the tasks, or the true labels of
# twenty tasks, to see which worker is good?**

# %% tags=["hide-input", "slide-answer"]
caption = f"What there is to win in test accuracy: {about}"
alt = "Gains near zero for the WAUM and for a perfect pruning, and over ten points for knowing the workers."
run.figure(
    "ladder_figure",
    gains_figure(ladders, "gain over WDS, in points of test accuracy"),
    caption,
    alt=alt,
)

# %% tags=["hide-input"]
table = pd.DataFrame(ladders).map(lambda gap: gap.in_points()).rename_axis("labels")
run.table("ladder", table, f"The ladder's gains over WDS, in points: {about}")

# %% [markdown]
# So the trouble with these crowds is not their ambiguous tasks. Two of the three workers are poor, and they can
# outvote the good one. Dropping a tenth of the tasks cannot mend labels that are wrong in whole regions.
#
# Algorithm 1's weighting is meant for that, and falls short in two ways. Dawid–Skene, which sees only who agrees
# with whom, often misjudges the workers: that is the step up to the true confusions. And a weight that equals a
# worker's accuracy still gives a coin-tosser half of the say of a perfect worker: that is the larger step, up to
# Bayes' rule. `waum.label` also learns from how the workers agree, and gains less from the twenty labels than the plain formula.
#
# ## What we found

# %% tags=["hide-input"]
lines = []
for name, comparison in fresh.items():
    in_accuracy = wins({other: comparison.gain(ours, other) for other in BASELINES})
    lines.append(f"- On **{name}**, the WAUM's accuracy is {in_accuracy}.")
for name, ladder in ladders.items():
    lines.append(
        f"- On **{name}**, a perfect pruning gains {ladder['a perfect pruning'].in_points()} points, "
        f"and twenty true labels gain {ladder['twenty true labels'].in_points()}."
    )
say("\n".join(lines))

# %% [markdown]
# These are crowds of three workers on two features, at one α. [The next notebook](04_why.ipynb) changes
# the workers, and [a later one](13_real_crowds.ipynb) replaces them with people.
#
# The lesson is wider than this paper: **repeat everything that is random, the data too.** Bouthillier
# et al. make the general case in
# [Accounting for variance in machine learning benchmarks](https://arxiv.org/abs/2103.03098).
#
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
pairs = [*main.values(), *((ours, other) for other in [*BASELINES, random_name(alpha)])]
rows = {}
for name, comparison in fresh.items():
    own_pairs = [pair for pair in dict.fromkeys(pairs) if pair[0] in comparison.trials]
    run.claim_gains(name, comparison, own_pairs)
    for pair in own_pairs:
        on_papers = gains(papers, *pair)[name][0]
        gain, fall = comparison.gain(*pair), fall_in_ece(comparison, *pair)
        rows[name, *pair] = len(comparison.crowds), *gain, on_papers, *fall
columns = ["draws", "gain", "low", "high", "gain on the original draw"]
columns += ["ECE fall", "ECE low", "ECE high"]
index = pd.MultiIndex.from_tuples(rows, names=["crowd", "method", "against"])
caption = f"Every gain in test accuracy, and every fall in ECE: {about}"
run.table("fresh_draws", pd.DataFrame(rows.values(), index, columns), caption)

for name, ladder in ladders.items():
    run.check(fresh[name].gain(ours, "MV").low < 0, f"on {name}, the WAUM does not clearly beat MV")
    run.check(ladder["a perfect pruning"].mean < 0.05, f"on {name}, a perfect pruning gains little")
    run.check(ladder["twenty true labels"].low > 0.05, f"on {name}, twenty true labels gain much")
    in_label = ladder["the same, in waum.label"].mean
    run.check(abs(in_label - 0.09) < 0.01, f"on {name}, they gain about 9 points in waum.label")
