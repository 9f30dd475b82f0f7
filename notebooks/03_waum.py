# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Section 3. The Weighted Area Under the Margin
#
# **How do we get from a table of votes to one number per task that says how ambiguous it is?**
#
# We follow Algorithm 1 line by line on ten points, writing each equation in NumPy and checking it
# against the package. Then we run it whole.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks to prune
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
import numpy as np
import pandas as pd

import waum
from waum.paper.experiment import seeds_from
from waum.paper.run import Run, say
from waum.plots.charts import confusions_figure, lines_figure
from waum.plots.points import pruning_figure
from waum.scoring.identify import identify_many
from waum.train import Job, Recipe, train_many

run = Run("03_waum", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
pd.set_option("display.float_format", "{:.2f}".format)

# %% [markdown]
# ## Ten tasks and three workers
#
# Each task is a point $x_i$ on a line: class 0 on the left, class 1 on the right. Tasks D to G
# huddle around the boundary, where even the careful workers $w_1$ and $w_2$ waver. The careless $w_3$
# also slips on B and I, which are plain.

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
votes = waum.Votes.from_matrix(answers)
answers.T

# %% [markdown]
# Tasks B, D, E, F, G and I all have two votes against one, so counting cannot rank them. Only the
# features can tell a slip from a task that has no clear answer.
#
# ## Line 1: who is good at what?
#
# Dawid–Skene gives each worker a confusion matrix: $\hat\pi^{(j)}_{\ell k}$ is the chance that
# $w_j$ answers $k$ when the truth is $\ell$. We will need only its diagonal, the chance of being
# right on each class.

# %%
confusions = waum.dawid_skene(votes).confusions
diagonal = confusions.diagonal(axis1=1, axis2=2)
pd.DataFrame(diagonal, answers.columns, ["right on class 0", "right on class 1"])

# %% [markdown]
# ## Lines 2 and 3: one network per worker
#
# Each worker's votes train a fresh network, as if they were the truth. After every epoch $t$ we
# note its softmax on every task.

# %%
jobs = [Job(np.arange(10), np.eye(2)[answers[worker]], seed) for worker in answers]
seen = []
train_many(x, jobs, Recipe(epochs=epochs), watch=lambda epoch, p: seen.append(p.numpy()))
softmax = np.reshape(seen, (epochs, 3, 10, 2))  # epoch, worker, task, class

# %% [markdown]
# ## Line 4: the area under the margin
#
# The **margin** of a vote $y$ is its softmax minus the second largest softmax, and the **AUM** is
# the margin's mean over the epochs (Equation 2):
#
# $$\mathrm{AUM}(x, y) = \frac1T \sum_{t=1}^T
#   \Big[\mathrm{softmax}^{(t)}_y(x) - \mathrm{softmax}^{(t)}_{[2]}(x)\Big].$$
#
# A vote that the network accepts early has a large area. If the vote comes second, the margin is 0:
# with two classes it is never negative.

# %%
voted = (softmax * np.eye(2)[answers.T]).sum(axis=-1)
second_largest = np.sort(softmax, axis=-1)[..., -2]
margin = voted - second_largest
aum = margin.mean(axis=0)  # worker, task

# %% tags=["nbval-ignore-output"]
epoch = pd.Index(range(1, epochs + 1), name="epoch")
curves = {
    worker: pd.DataFrame(margin[:, j], epoch, answers.index)[["A", "B", "E"]].add_prefix("task ")
    for j, worker in enumerate(answers)
}
figure = lines_figure(curves, ylabel="margin", ylim=(-0.05, 1.05))
run.figure("ten_tasks_margins", figure, "The margins of three invented tasks, for each worker.")
pd.DataFrame(aum, answers.columns, answers.index).rename_axis(columns="AUM")

# %% [markdown]
# The AUM is the mean height of a curve. Compare B and E. B is hard only for the network of $w_3$,
# whose vote there contradicts its neighbours. E is hard for the networks of both careful workers.
#
# ## Line 5: trust
#
# A low AUM from a careless worker should not count for much. The **trust** in worker $j$ on task $i$
# is their chance of being right, averaged over the classes that their network finds likely at the
# last epoch (Equation 4):
#
# $$s^{(j)}(x_i) = \big\langle \operatorname{diag}\hat\pi^{(j)},\ \mathrm{softmax}^{(T)}(x_i)\big\rangle.$$

# %% tags=["nbval-ignore-output"]
trust = (diagonal[:, None, :] * softmax[-1]).sum(axis=-1)
pd.DataFrame(trust, answers.columns, answers.index).rename_axis(columns="trust")

# %% [markdown]
# ## Lines 6 and 7: the WAUM
#
# The **WAUM** is the mean of a task's AUMs, weighted by trust (Equation 3):
#
# $$\mathrm{WAUM}(x_i) = \frac{\sum_j s^{(j)}(x_i)\, \mathrm{AUM}(x_i, y_i^{(j)})}{\sum_j s^{(j)}(x_i)}.$$

# %% tags=["nbval-ignore-output"]
by_hand = pd.Series((trust * aum).sum(axis=0) / trust.sum(axis=0), answers.index, name="WAUM")
say(f"From the most ambiguous task to the least: {', '.join(by_hand.sort_values().index)}.")
pd.DataFrame({"plain mean of the AUMs": aum.mean(axis=0), "WAUM": by_hand}).T

# %% [markdown]
# Trust lifts B and I above their plain means, because their one low AUM comes from the careless worker.
#
# All of that is `waum.identify`:

# %%
scores = waum.identify(x, votes, seed=seed, epochs=epochs)
np.allclose(scores.waum, by_hand, atol=1e-4)

# %% [markdown]
# ## Lines 8 to 11: prune and relabel
#
# We keep the tasks whose WAUM reaches its $\alpha$-quantile and fit Dawid–Skene again on those
# alone, so that nobody is blamed for a task that had no clear answer. Each remaining vote then
# counts for its worker's chance of being right on the class that it names:
#
# $$\hat y_i \propto \Big(\sum_j \hat\pi^{(j)}_{kk}\, \mathbb 1\{y_i^{(j)} = k\}\Big)_{k}.$$

# %% tags=["nbval-ignore-output"]
keep = (by_hand >= by_hand.quantile(alpha)).to_numpy()
refitted = waum.dawid_skene(votes.keep_tasks(keep)).confusions
weights = (np.eye(2)[answers[keep]] * refitted.diagonal(axis1=1, axis2=2)).sum(axis=1)
labels = weights / weights.sum(axis=1, keepdims=True)
figure = confusions_figure({"all tasks": confusions, "kept tasks": refitted}, answers.columns)
pruned = ", ".join(answers.index[~keep]) or "nothing"
run.figure(
    "ten_tasks_confusions", figure, f"The invented workers, before and after pruning {pruned}."
)

# %% [markdown]
# And that is `waum.prune`:

# %% tags=["nbval-ignore-output"]
kept = waum.prune(votes, scores, alpha)
assert np.allclose(kept.proba, labels)
kept.to_frame()

# %% [markdown]
# ## The whole algorithm
#
# On the paper's first crowd, Algorithm 1 is the same two calls. Scoring is apart from pruning, so
# trying another $\alpha$ trains nothing again.

# %% tags=["nbval-ignore-output"]
crowd = waum.simulate.two_circles()
scores = waum.identify(crowd.x_train, crowd.votes, seed=seed, epochs=epochs)
kept = waum.prune(crowd.votes, scores, alpha)
caption = f"Algorithm 1 on two_circles, with simulated workers and α = {alpha:g}."
run.figure("algorithm_1", pruning_figure(crowd, scores, kept), caption)

# %% [markdown]
# The score comes from a network, and networks start at random. Would another seed prune other tasks?

# %% tags=["nbval-ignore-output"]
again = identify_many(crowd.x_train, crowd.votes, seeds_from(seed + 1, repetitions), epochs=epochs)
dropped = np.array([~waum.prune(crowd.votes, each, alpha).kept for each in again])
shared = (dropped & ~kept.kept).sum(axis=1).mean()
wrong = waum.majority_vote(crowd.votes).labels != crowd.y_train
say(
    f"Of the {(~kept.kept).sum()} tasks pruned above, {shared:.1f} on average are pruned again "
    f"under {repetitions} other seeds. The majority is wrong on {(wrong & ~kept.kept).sum()} of "
    f"them, and on {wrong[kept.kept].mean():.0%} of the kept tasks."
)

# %%
if run.full:
    assert (by_hand - aum.mean(axis=0))[["B", "I"]].min() > 0
    assert by_hand[["D", "E", "F"]].mean() < by_hand[["A", "J"]].mean() - 0.1
    assert scores.waum[wrong].mean() < scores.waum[~wrong].mean() - 0.05

# %% [markdown]
# ## What we found
#
# - The AUM says how readily a network accepts a vote; trust says how much that worker's opinion
#   matters on that task; the WAUM is the one averaged by the other.
# - It uses the features, so it can separate tasks whose votes look the same. But each network sees
#   one worker only: what lowers the WAUM is a vote at odds with *that worker's* other votes, not
#   disagreement between workers as such.
# - Algorithm 1 does two separate things with it: it prunes, and it reweights the remaining votes.
#   [Section 4](04_experiments.ipynb) asks which of the two helps.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write the paper's margin for one softmax vector with any number of classes.

# %% tags=["exercise"]
from exercises import check


def my_margin(softmax, label):
    return ...


check("margin", my_margin)

# %% [markdown]
# **2. Predict.** Two careful workers (trust 0.9) have AUMs of 0.9 and 0.8 on a task, and a careless
# one (trust 0.2) has 0. The plain mean is 0.57. What is the WAUM?

# %% tags=["exercise"]
answer = ...
check("waum_by_hand", answer)
