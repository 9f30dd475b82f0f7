# ---
# jupyter:
#   waum:
#     quick:
#       repetitions: 1
# ---

# %% [markdown]
# # Section 3. The Weighted Area Under the Margin
#
# **How can we find the pictures that have no clear answer, with only a few votes on each?**
#
# Train a neural network on one person's votes, and watch how quickly it accepts each of them. It soon
# learns a vote that fits those on similar pictures, and struggles with one that does not. Do that for
# everybody, and take the average, counting reliable people for more. That score is the WAUM. A low
# one means that even the reliable people's votes were hard to learn, so the picture is probably ambiguous.
#
# The paper's **Algorithm 1** computes the score, drops the tasks that score lowest, and labels the
# others. We follow its eleven lines on ten tasks, with a line or two of NumPy for each equation. Then we
# run it whole. As in the [introduction](01_introduction.ipynb), a *task* is a thing to label, $x_i$ its
# features, and $y_i^{(j)}$ the vote of *worker* $j$ on it.

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks to prune
repetitions = 3  # other seeds, to see whether they prune the same tasks
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import inspect

import numpy as np
import pandas as pd

import waum
from companion import plots
from companion.run import Run, say
from waum.algorithm import algorithm_1
from waum.evaluation import paper_recipe, pruned, score_crowds, seeds_from
from waum.scoring.identify import identify_many
from waum.train import Job, train_many

run = Run("03_waum", output, repetitions=(repetitions, 3), epochs=(epochs, 150))
recipe = paper_recipe(epochs)
pd.set_option("display.float_format", "{:z.2f}".format)

# %% [markdown] tags=["slide"]
# ## Ten tasks and three workers
#
# Each task is a point on a line, with class 0 on the left and class 1 on the right. Which split votes
# are one worker's slip, and which tasks have no clear answer?

# %%
x = np.array([-2.0, -1.5, -1.0, -0.15, -0.05, 0.05, 0.15, 1.0, 1.5, 2.0])
answers = pd.DataFrame(
    {
        "w1": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1],
        "w2": [0, 0, 0, 1, 0, 1, 1, 1, 1, 1],
        "w3": [0, 1, 0, 0, 0, 1, 0, 1, 0, 1],
    },
    index=list("ABCDEFGHIJ"),
)
votes = waum.Votes.from_matrix(answers, classes=[0, 1])

# %% tags=["hide-input", "slide-more"]
figure, ((ax,),) = plots.panels(size=(6.1, 1.3))
for row, name in enumerate(answers):
    places = np.column_stack([x, np.full(len(x), row)])
    plots.labelled(ax, places, np.eye(2)[answers[name]], size=45)
ax.set_xticks(x, answers.index)
ax.set_yticks(range(answers.shape[1]), answers.columns)
ax.set(xlabel="the tasks, at their places on the line", ylim=(answers.shape[1] - 0.5, -0.5))
plots.legend(figure, votes.classes)
alt = "Three rows of votes along a line. They differ on B, on I, and on D to G in the middle."
run.figure("ten_tasks", figure, "The votes of three invented workers.", alt=alt)

# %% [markdown] tags=["slide-answer"]
# B and I are plain, and the careless w3 slipped. D to G lie at the boundary, where even w1 and w2
# waver. Counting cannot tell these apart, but the positions can.

# %% [markdown] tags=["slide"]
# ## The plan: the paper's Algorithm 1
#
# - **Line 1.** Find out how reliable each worker is, with Dawid–Skene.
# - **Lines 2 to 4.** Measure how readily a network learns each vote.
# - **Lines 5 to 7.** Average that over a task's workers, with more weight for the reliable ones.
# - **Lines 8 to 11.** Drop the tasks that score lowest, and label the others.

# %% [markdown]
# ## Line 1: who is good at what?
#
# [Dawid–Skene](02_related_work.ipynb) guesses the labels, counts how often each worker agrees with
# them, guesses again while believing the better workers more, and repeats. It gives each worker a
# confusion matrix: $\hat\pi^{(j)}_{\ell k}$ is the chance that they vote $k$ when the truth is $\ell$.
# We need only its diagonal, their chance of being right on each class.

# %%
confusions = waum.dawid_skene(votes).confusions
diagonal = confusions.diagonal(axis1=1, axis2=2)
pd.DataFrame(diagonal, answers.columns, ["right on class 0", "right on class 1"])

# %% [markdown]
# From ten tasks the estimates are rough. They also hold every disagreement against a worker, even on
# a task that has no clear answer, so a careful worker can look poor. With the votes above,
# Dawid–Skene in effect takes w2's word for the truth, and w1 looks little better than w3. Line 10
# will come back to that.

# %% [markdown] tags=["slide"]
# ## Lines 2 and 3: one network per worker
#
# Each worker's votes train a new network, as if they were the truth.
#
# After every **epoch**, which is one pass over the tasks, we note the network's **softmax** on each
# task: the probability that it gives to each class.
#
# Which will it learn first: a vote that agrees with those on nearby tasks, or one that does not?

# %%
one_hot = np.eye(2)[answers.T]  # worker, task, class: 1 for the voted class, 0 for the other
jobs = [Job(np.arange(len(x)), targets, seed) for targets in one_hot]  # one job trains one network
seen = []
train_many(x, jobs, recipe, watch=lambda epoch, p: seen.append(p.numpy()))
softmax = np.reshape(seen, (epochs, *one_hot.shape))  # epoch, worker, task, class

# %% [markdown] tags=["slide"]
# ## Line 4: the margin
#
# The **margin** of a vote $y$ says how well the network accepts it. It is the vote's softmax minus the
# second largest softmax:
#
# $$\mathrm{margin}(x, y) = \mathrm{softmax}_y(x) - \mathrm{softmax}_{[2]}(x).$$
#
# A network gives *cat* 0.9 and *dog* 0.1. What is the margin of a vote for *cat*, and of one for *dog*?

# %% [markdown] tags=["slide-answer"]
# For *cat* it is 0.8. For *dog* it is 0, because that vote is itself the second largest.

# %% [markdown] tags=["slide"]
# ### The area under the margin
#
# The **AUM** is the margin's mean over the $T$ epochs (Equation 2):
#
# $$\mathrm{AUM}(x, y) = \frac1T \sum_{t=1}^T \mathrm{margin}^{(t)}(x, y).$$
#
# Plot the margin against the epochs, and the AUM is the area under the curve. A vote that the network
# accepts early collects a large area.

# %%
voted = (softmax * one_hot).sum(axis=-1)
second_largest = np.sort(softmax, axis=-1)[..., -2]
margin = voted - second_largest  # epoch, worker, task
aum = margin.mean(axis=0)  # worker, task

# %% [markdown]
# ### Watch a network learn the votes of w1
#
# Drag the slider, or press Play. Above are the votes and the network's softmax. Below are the margins of
# three tasks, and each area as a share of its whole panel.


# %% tags=["hide-input", "nbval-ignore-output", "slide"]
def draw_area(ax, worker, task, until=epochs):
    """Shade one vote's margin up to an epoch, and return that area as a share of the panel."""
    heights = margin[:until, answers.columns.get_loc(worker), answers.index.get_loc(task)]
    for old in [*ax.collections, *ax.lines]:
        old.remove()
    ax.fill_between(range(1, until + 1), heights, color=plots.BLUE, alpha=0.25, lw=0)
    ax.plot(range(1, until + 1), heights, color=plots.BLUE)
    ax.set(xlim=(0, epochs), ylim=(0, 1.02), xticks=[0, epochs], yticks=[0, 1])
    return heights.sum() / epochs


worker, followed = "w1", ["B", "D", "E"]
figure, axes = plots.panels(2, 3, (1.75, 1.25), sharey="row")
for ax in axes[0]:
    ax.remove()
top = figure.add_subplot(axes[1, 0].get_gridspec()[0, :])
top.axhline(0.5, color=plots.GREY, lw=0.6, ls=":")
top.plot(answers.index, answers[worker], "s", color=plots.ORANGE, markersize=7, label="vote")
(belief,) = top.plot(answers.index, answers[worker], "o-", color=plots.BLACK, label="network")
top.set(xlabel="task", ylabel="probability of class 1", ylim=(-0.1, 1.1), yticks=[0, 0.5, 1])
top.legend(loc="upper left")
axes[1, 0].set_ylabel("margin")
axes[1, 1].set_xlabel("epoch")


def draw_epoch(t):
    belief.set_ydata(softmax[t - 1, answers.columns.get_loc(worker), :, 1])
    top.set_title(f"the network of {worker} after epoch {t}")
    for ax, task in zip(axes[1], followed, strict=True):
        ax.set_title(f"task {task}: area {draw_area(ax, worker, task, t):.2f}")


moments = np.unique(np.ceil(epochs * np.linspace(0.1, 1, 12) ** 2).astype(int))
about = (
    f"A network learning the invented votes of {worker}, and the area under three of its margins."
)
plots.show_moving(figure, draw_epoch, moments, about)

# %% [markdown] tags=["slide"]
# ### A slip, or an ambiguous task?
#
# Read along a row. A slip leaves one worker's panel empty, and an ambiguous task leaves several.

# %% tags=["hide-input", "slide-more"]
figure, axes = plots.panels(3, answers.shape[1], (1.9, 0.95), sharex=True, sharey=True)
for row, task in zip(axes, "ABE", strict=True):
    for ax, name in zip(row, answers, strict=True):
        ax.set_title(f"task {task}, {name}: AUM {draw_area(ax, name, task):.2f}")
        ax.set(xlabel="epoch", ylabel="margin")
        ax.label_outer()
caption = "The areas under the margins of three invented tasks."
alt = "Margin against epoch, shaded beneath, with a row per task and a column per worker."
run.figure("ten_tasks_margins", figure, caption, alt=alt)

# %%
areas = pd.DataFrame(aum, answers.columns, answers.index).rename_axis(columns="AUM")
areas

# %% [markdown] tags=["slide"]
# ## Line 5: trust
#
# Should a low AUM from a careless worker count as much as one from a careful worker?

# %% [markdown] tags=["slide-answer"]
# No, since it may be a slip. The **trust** in worker $j$ on a task is their chance of being right on it.
# Dawid–Skene gives that chance for each class, $\hat\pi^{(j)}_{kk}$. We do not know the class, so the
# network's last softmax stands for it (Equation 4):
#
# $$s^{(j)}(x_i) = \sum_k \hat\pi^{(j)}_{kk}\ \mathrm{softmax}^{(T)}_k(x_i).$$

# %%
trust = (diagonal[:, None, :] * softmax[-1]).sum(axis=-1)  # worker, task
pd.DataFrame(trust, answers.columns, answers.index).rename_axis(columns="trust")

# %% [markdown] tags=["slide"]
# ## Lines 6 and 7: the WAUM
#
# The **WAUM** is the mean of a task's AUMs, weighted by trust (Equation 3). **Low means ambiguous.**
#
# $$\mathrm{WAUM}(x_i) = \frac{\sum_j s^{(j)}(x_i)\, \mathrm{AUM}(x_i, y_i^{(j)})}{\sum_j s^{(j)}(x_i)}.$$
#
# Which of the ten tasks will score lowest?

# %% tags=["slide-answer"]
by_hand = pd.Series((trust * aum).sum(axis=0) / trust.sum(axis=0), answers.index)
pd.DataFrame({"plain mean": areas.mean(), "WAUM": by_hand}).T

# %% tags=["hide-input"]
lift = by_hand - areas.mean()
say(
    f"From the most ambiguous task to the least: **{', '.join(by_hand.sort_values().index)}**. "
    f"Against the plain mean, trust moves B by {lift['B']:+z.2f} and E by {lift['E']:+z.2f}. "
    "It raises a task's score when the low AUMs come from the less trusted workers."
)

# %% [markdown] tags=["slide"]
# ## Lines 8 to 11: prune and relabel
#
# 1. **Prune:** drop the share $\alpha$ of the tasks that have the lowest WAUM.
# 2. Fit Dawid–Skene again, so that nobody is blamed for a task that had no clear answer.
# 3. **Weight** each remaining vote by its worker's chance of being right, to get a soft label.

# %% [markdown]
# The cut lies at the $\alpha$-[quantile](../docs/glossary.md#quantile) of the scores.

# %%
keep = (by_hand >= by_hand.quantile(alpha)).to_numpy()
refitted = waum.dawid_skene(votes.keep_tasks(keep)).confusions

# %% tags=["hide-input"]
figure = plots.confusions_figure({"all tasks": confusions, "kept tasks": refitted}, answers.columns)
gone = ", ".join(answers.index[~keep]) or "nothing"
caption = f"The invented workers' confusion matrices, before and after pruning {gone}."
alt = "Each worker's two-by-two confusion matrix, on all the tasks above and the kept ones below."
run.figure("ten_tasks_confusions", figure, caption, alt=alt)
before, after = (pi.diagonal(axis1=1, axis2=2).mean(axis=1) for pi in (confusions, refitted))
moves = (f"{w} from {a:.2f} to {b:.2f}" for w, a, b in zip(answers, before, after, strict=True))
say(f"Pruning takes the mean chance of being right of {', '.join(moves)}.")

# %% [markdown]
# Last, each vote counts for its worker's chance of being right on the class that it names. A class's
# probability is its share of that weight:
#
# $$\hat y_{ik} \propto \sum_{j \text{ who voted } k} \hat\pi^{(j)}_{kk}.$$

# %%
weight = refitted.diagonal(axis1=1, axis2=2)  # worker, class
totals = (one_hot[:, keep] * weight[:, None, :]).sum(axis=0)  # kept task, class
labels = totals / totals.sum(axis=1, keepdims=True)
pd.DataFrame(labels, answers.index[keep], ["class 0", "class 1"]).T

# %% [markdown]
# That last line needs no pruning and no network. On its own it is called **WDS**, for weighted
# Dawid–Skene. Section 4 uses it to measure what the pruning adds.
#
# ## The whole algorithm
#
# Here are the eleven lines as one function, from `waum/algorithm.py`. In that file, each function that it
# calls is one of the equations above.

# %% tags=["hide-input"]
say(f"```python\n{inspect.getsource(algorithm_1)}```")

# %% [markdown]
# In practice, call `waum.identify` for lines 1 to 7 and `waum.prune` for lines 8 to 11. They give the
# same numbers faster, and trying another $\alpha$ trains nothing again. `stacked=False` and
# `per_class=False` ask for the paper's own form: a network per worker, and one cut for all the classes.
# Without them, one network learns everybody's votes, and each class has a cut of its own.
#
# ### On the paper's first crowd
#
# This crowd, two_circles, is a disc of points inside a ring, labelled by three simulated workers. One of
# them just draws a straight line, so half of the votes are split, even far from the boundary. Watch
# which of those tasks the WAUM calls ambiguous.

# %%
crowd = waum.simulate.two_circles()
scores = waum.identify(crowd.x_train, crowd.votes, stacked=False, seed=seed, recipe=recipe)
kept = waum.prune(crowd.votes, scores, alpha, per_class=False)
wrong = waum.majority_vote(crowd.votes).labels != crowd.y_train

# %% tags=["hide-input", "slide"]
figure, ((left, middle, right),) = plots.panels(1, 3, (2.03, 2.35))
points = crowd.x_train
plots.labelled(left, points, waum.naive_soft(crowd.votes).proba, soft=True, size=9)
plots.plane(left, points, "1. the votes (greyer: split)")
plots.colour_bar(middle, plots.scored(middle, points, scores.waum, 9), ticks=[0, 0.6, 0.8, 0.9, 1])
plots.plane(middle, points, "2. the WAUM (dark: ambiguous)")
plots.labelled(right, points[kept.rows], kept.proba, soft=True, size=9)
plots.crosses(right, points[~kept.kept], size=12)
plots.plane(right, points, "3. pruned and relabelled")
plots.legend(figure, crowd.votes.classes, pruned=True)
caption = f"Algorithm 1 on the paper's two_circles: simulated workers, α = {alpha:g}."
alt = "A disc inside a ring, three times: by its votes, by its WAUM, and with the pruned points crossed."
run.figure("algorithm_1", figure, caption, alt=alt)
say(
    f"The majority is wrong on {wrong[~kept.kept].mean():.0%} of the {(~kept.kept).sum()} "
    f"pruned tasks, and on {wrong[kept.kept].mean():.0%} of the {kept.kept.sum()} kept ones."
)

# %% [markdown]
# A network starts from random weights. Would another start prune other tasks?

# %%
again = score_crowds(crowd, seeds_from(seed + 1, repetitions), recipe, stacked=False)
dropped = np.array([~each.kept for each in pruned(again, alpha)])
shared = (dropped & ~kept.kept).sum(axis=1).mean()
say(
    f"Of the {(~kept.kept).sum()} pruned tasks, {shared:.1f} on average are pruned again under "
    f"{repetitions} other seeds."
)

# %% [markdown]
# ## What we found
#
# - The AUM says how readily a network accepts a vote, and trust says how much that worker's opinion
#   matters on that task. The WAUM is the first, averaged with the second as weights.
# - It uses the features, so it can separate tasks whose votes look the same. But each network sees
#   one worker only: what lowers the WAUM is a vote at odds with *that worker's* other votes, not
#   disagreement between workers as such.
# - Algorithm 1 does two separate things: it prunes, and it weights the remaining votes. The
#   [playground](beyond/20_playground.ipynb) shows the pruning at work.
#   [Section 4](04_experiments.ipynb) measures both on the paper's crowds, and
#   [new random data sets](04_fresh_draws.ipynb) of the same kinds show how much of that is chance.
#
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.

# %% [markdown] tags=["slide"]
# ### Exercise: the margin
#
# Write the paper's margin for one softmax vector with any number of classes. It can then be negative:
# with (0.6, 0.3, 0.1), a vote for the last class has a margin of −0.2.

# %% tags=["exercise", "slide-more", "slide-code"]
from companion.exercises import check


def my_margin(softmax, label):
    return ...


check("margin", my_margin)

# %% [markdown]
# **To go further,** change the votes in `answers` until B is the most ambiguous task, and run the
# notebook again. Can you do it with all three workers agreeing on B?
#
# ## Bookkeeping and checks
#
# The steps above give the package's numbers. If you changed the votes or the parameters, a claim that no
# longer holds is named here.

# %% tags=["hide-input"]
(small,) = identify_many([x], [votes], [seed], stacked=False, recipe=recipe)
run.check(np.allclose(small.waum, by_hand, atol=1e-4), "the package gives the WAUM found by hand")
relabelled = waum.prune(votes, small, alpha, per_class=False).proba
same = relabelled.shape == labels.shape and np.allclose(relabelled, labels)
run.check(same, "the package gives the labels found by hand")
run.check(shared >= 0.5 * (~kept.kept).sum(), "other seeds prune mostly the same tasks")
gap = scores.waum[~wrong].mean() - scores.waum[wrong].mean()
run.check(gap > 0.05, "on two_circles the WAUM is lower where the majority is wrong")
run.check(lift[["B", "I"]].min() > 0, "trust lifts B and I, where only the careless worker slips")
near, far = by_hand[["D", "E", "F"]].mean(), by_hand[["A", "J"]].mean()
run.check(near < far - 0.1, "the tasks at the boundary score lower than those at the ends")
