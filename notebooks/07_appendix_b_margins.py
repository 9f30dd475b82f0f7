# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix B. Margins, up close
#
# **What does a margin look like during training, which margin should we use, and what do trust and
# relabelling do in extreme cases?**

# %% tags=["parameters"]
alpha = 0.1
flipped_share = 0.05  # the share of the labels that we corrupt
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from torch.utils.flop_counter import FlopCounterMode

import waum
from waum.paper.experiment import seeds_from, summarise
from waum.paper.run import Run, say
from waum.plots.charts import confusions_figure, lines_figure
from waum.scoring.identify import identify_many
from waum.scoring.scores import trust
from waum.train import Job, Recipe, train_many, train_one

run = Run("07_appendix_b_margins", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds = seeds_from(seed, repetitions)

# %% [markdown]
# ## Algorithm 4
#
# The AUM needs no crowd, only one label per task. We take the true labels of three_circles and
# corrupt a few, so that we know which are wrong.

# %%
crowd = waum.simulate.three_circles()
x, n = crowd.x_train, len(crowd.x_train)
rng = np.random.default_rng(seed)
flipped = rng.permutation(n) < max(1, flipped_share * n)
y = np.where(flipped, (crowd.y_train + rng.integers(1, 3, n)) % 3, crowd.y_train)
say(f"{flipped.sum()} of the {n} labels are now wrong.")

# %% [markdown]
# Algorithm 4 is ordinary training with one addition: after each epoch, record the softmax of every
# task.

# %%
jobs = [Job(np.arange(n), np.eye(3)[y], s) for s in seeds]
seen = []
train_many(x, jobs, Recipe(epochs=epochs), watch=lambda epoch, p: seen.append(p.numpy()))
softmax = np.reshape(seen, (epochs, repetitions, n, 3))

# %% [markdown]
# ## Three margins
#
# Every margin is the label's softmax $p_y$ minus that of a rival. They differ in the rival:
#
# | margin | rival | if the label comes second |
# |---|---|---|
# | the paper's | the second largest, $p_{[2]}$ | 0 |
# | Pleiss's | the largest among the other classes, $\max_{k \ne y} p_k$ | negative |
# | top-2 | the third largest, $p_{[3]}$ | positive |
#
# In `waum.identify` they are `margin="second"`, `"other"` and `2`. (Pleiss et al. subtract logits;
# we keep the softmax throughout, as the paper does, so that only the rival changes.)

# %%
is_label = np.eye(3, dtype=bool)[y]
own, ranked = (softmax * is_label).sum(axis=-1), np.sort(softmax, axis=-1)
margins = {
    "the paper's": own - ranked[..., -2],
    "Pleiss's": own - (softmax * ~is_label).max(axis=-1),
    "top-2": own - ranked[..., -3],
}

# %% [markdown]
# We pick three points by their place and not by their score: the clean point nearest the centre, the
# corrupted one nearest the centre, and the clean one nearest to halfway between the two outer rings.

# %%
radius = np.linalg.norm(x, axis=1)
points = {
    "easy": np.where(flipped, np.inf, radius).argmin(),
    "mislabelled": np.where(flipped, radius, np.inf).argmin(),
    "ambiguous": np.where(flipped, np.inf, abs(radius - 0.85)).argmin(),
}
epoch = pd.Index(range(1, epochs + 1), name="epoch")
curves = {
    f"{name} margin": pd.DataFrame(margin[:, 0, list(points.values())], epoch, list(points))
    for name, margin in margins.items()
}
figure = lines_figure(curves, ylabel="margin", ylim=(-1.05, 1.05))
run.figure("three_margins", figure, "Three points of three_circles with simulated label errors.")

# %% [markdown]
# The curves jump about while the learning rate is large and settle when it drops, after each third of
# the run. One epoch's margin would be a noisy score; the area is steadier. Note how the paper's margin
# flattens a mislabelled point to about 0, where an ambiguous point can also be, while Pleiss's sends
# it towards −1. How well does each AUM pick out the corrupted labels?

# %% tags=["nbval-ignore-output"]
aurocs = [
    (name, roc_auc_score(flipped, -aum)) for name, m in margins.items() for aum in m.mean(axis=0)
]
finding = summarise(pd.DataFrame(aurocs, columns=["method", "AUROC"])).rename_axis("margin")
caption = f"Finding simulated label errors by a low AUM: mean ± sd of {repetitions} repetitions."
run.table("margins_compared", finding, caption)

# %% [markdown]
# ## What it costs
#
# The paper says that recording the AUM costs less than twice a plain training. Clocks vary, so we
# count arithmetic operations, for one epoch with and without the record.


# %%
def operations(watch):
    with FlopCounterMode(display=False) as counter:
        train_one(x, jobs[0], Recipe(epochs=1), watch=watch)
    return counter.get_total_flops()


ratio = operations(lambda epoch, p: None) / operations(None)
run.number("Appendix B", "an AUM run over a plain run", "cost ratio", ratio)
say(f"An AUM run costs {ratio:.2f} plain runs. The final network is trained on top of that.")

# %% [markdown]
# ## Example 1: does pruning change the confusions?
#
# Back to the crowd's votes. Algorithm 1 fits Dawid–Skene before and after pruning.

# %% tags=["nbval-ignore-output"]
scores = waum.identify(x, crowd.votes, seed=seed, epochs=epochs)
before = waum.dawid_skene(crowd.votes).confusions
after = waum.prune(crowd.votes, scores, alpha).confusions
matrices = {"all tasks": before, "kept tasks": after, "change": after - before}
caption = f"The simulated workers of three_circles, before and after pruning with α = {alpha:g}."
run.figure(7, confusions_figure(matrices, ["$w_1$", "$w_2$", "$w_3$"]), caption)

# %% [markdown]
# The paper reads two changes in this figure: less confidence in $w_1$ on the innermost class, and
# more confidence in $w_3$. We measure both over the repetitions, and again with EM stopped after five
# iterations, which in [Section 4](04_experiments.ipynb) meets more of Table 3's printed WAUM rows.

# %% tags=["nbval-ignore-output"]
every = identify_many(x, crowd.votes, seeds, epochs=epochs)
estimators = {
    "converged": waum.dawid_skene,
    "stopped at 5": partial(waum.dawid_skene, max_iter=5, tol=0),
}
claim, changes = "Pruning changes the confusions as Example 1 says", {}
for name, estimator in estimators.items():
    first = estimator(crowd.votes)
    pruned = [
        waum.prune(crowd.votes, s.reweighted(first), alpha, estimator=estimator) for s in every
    ]
    old, new = first.diagonals.round(6), np.array([result.diagonals for result in pruned]).round(6)
    fall = run.claim(claim, f"EM {name}: w1 falls on the innermost class", old[0, 1], new[:, 0, 1])
    rise = run.claim(
        claim, f"EM {name}: w3's diagonal rises", new[:, 2].mean(axis=1), old[2].mean()
    )
    changes[name] = {"fall for w1 on class 1": str(fall), "rise of w3's mean diagonal": str(rise)}
caption = "Example 1 with simulated workers: mean change and 95% interval. The paper expects both above 0."
run.table("example_1", pd.DataFrame(changes).T.rename_axis("EM"), caption)

# %% [markdown]
# At convergence that entry of $w_1$ is already 0, and cannot fall.
#
# Dawid–Skene has no outside truth to hold on to: it finds the classes that best explain the votes.
# With only three workers, removing a few telling tasks can send it to another explanation, and every
# weight in line 11 changes with it. That is how pruning hurts in Table 3.

# %% [markdown]
# ## Example 2: trust
#
# Two workers, three classes, and a task on which the network hesitates between the first two classes.

# %%
pi = np.array(
    [
        [[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.5, 0.5, 0.0]],
        [[0.0, 0.5, 0.5], [0.5, 0.5, 0.0], [0.0, 0.0, 1.0]],
    ]
)
s = trust(pi.diagonal(axis1=1, axis2=2), np.array([0.5, 0.5, 0.0]))
run.number("Example 2", "w1 over w2", "trust ratio", s[0] / s[1])
table = pd.DataFrame({"trust": s}, pd.Index(["w1", "w2"], name="worker"))
run.table("example_2", table, "Example 2.", item="Example 2", digits=2)

# %% [markdown]
# Both diagonals sum to 1.5, so neither worker is better overall. But $w_2$'s strength is the third
# class, which is not in question here.
#
# ## Example 3: the two extremes of relabelling
#
# Three workers vote on two tasks: all alike on the first, two against one on the second. The paper
# numbers the classes from 1.

# %%
pi = np.array([[[0.25, 0.75], [0.4, 0.6]], [[0.25, 0.75], [0.0, 1.0]], [[0.5, 0.5], [0.0, 1.0]]])
votes = waum.Votes.from_matrix([[1, 1, 1], [1, 1, 2]])
unanimous, split = waum.weighted_dawid_skene(votes, estimator=lambda votes: pi).proba
table = pd.DataFrame({"if unanimous": unanimous, "soft label": split}, ["class 1", "class 2"])
run.table("example_3", table.rename_axis("class"), "Example 3.", item="Example 3", digits=2)

# %% [markdown]
# A unanimous vote gives a hard label, whatever the confusions. The paper says that the split vote gives
# $(\tfrac12, \tfrac12)$, but line 11 of its Algorithm 1 does not: class 1 collects
# $0.25 + 0.25 = 0.5$ and class 2 collects $\hat\pi^{(3)}_{22} = 1$. The printed label needs a weight of
# 0.5 for the third vote, which is that worker's *other* diagonal entry. Let us exchange the two.

# %%
pi[2] = pi[2, ::-1, ::-1]
waum.weighted_dawid_skene(votes, estimator=lambda votes: pi).proba[1]

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
auroc = finding["AUROC"]
say(
    f"- A low AUM finds wrong labels: the AUROC is {auroc.iloc[0]:.3f} with the paper's margin, "
    f"{auroc.iloc[1]:.3f} with Pleiss's and {auroc.iloc[2]:.3f} with the top-2 margin.\n"
    f"- Pruning moves an entry of the confusions by up to {abs(after - before).max():.2f}.\n"
    "- Example 2 is as printed. Example 3 makes its point, but only with one matrix mended."
)
if run.full:
    assert auroc.min() > 0.85

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** The softmax is (0.5, 0.3, 0.2) and the label is the class with 0.3. List the
# paper's margin, Pleiss's and the top-2 margin.

# %% tags=["exercise"]
from exercises import check

answer = ...
check("three_margins", answer)

# %% [markdown]
# **2. Change.** Keep the two workers of Example 2, and find a softmax under which $w_2$ is trusted
# twice as much as $w_1$.

# %% tags=["exercise"]
answer = ...
check("trust_reversed", answer)
