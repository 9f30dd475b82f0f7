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
# **Which margin should we use, and what do trust and relabelling do in extreme cases?**
#
# For finding wrong labels on three_circles the choice hardly matters. But the paper's margin is 0 both when a network
# hesitates and when it rejects a label, and the original margin, of Pleiss et al., tells the two apart.
# Trust favours the worker who is good at the classes in question. The paper's last example holds only
# after one of its matrices is corrected.
#
# This notebook builds on [Section 3](03_waum.ipynb).

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks to prune
flipped_share = 0.05  # the share of the labels that we corrupt
repetitions = 5
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from companion.plots import confusions_figure, lines_figure
from companion.plots.ambiguity import data_map_figure
from companion.run import Run, say
from waum.algorithm import trust
from waum.evaluation import paper_recipe, pruned, score_crowds, seeds_from, summarise
from waum.train import Job, train_many

run = Run("07_appendix_b_margins", output, repetitions=(repetitions, 5), epochs=(epochs, 150))
seeds, recipe = seeds_from(seed, repetitions), paper_recipe(epochs)

# %% [markdown]
# ## Algorithm 4
#
# The [AUM](../docs/glossary.md#aum) needs no crowd, only one label per task. We take the true labels
# of the paper's [draw](../docs/glossary.md#draw) of three_circles, a disc inside two rings, and corrupt
# a few, so that we know which are wrong. Every result below is about this one draw.

# %%
crowd = waum.simulate.three_circles()
x, n = crowd.x_train, len(crowd.x_train)
rng = np.random.default_rng(seed)
flipped = rng.permutation(n) < np.clip(flipped_share * n, 1, n - 1)
y = np.where(flipped, (crowd.y_train + rng.integers(1, 3, n)) % 3, crowd.y_train)
say(f"{flipped.sum()} of the {n} labels are now wrong.")

# %% [markdown]
# Algorithm 4 is ordinary training with one addition: after each epoch, record the
# [softmax](../docs/glossary.md#softmax) of every task. The AUM is the mean of the margins that it gives.

# %%
jobs = [Job(np.arange(n), np.eye(3)[y], s) for s in seeds]
seen = []
train_many(x, jobs, recipe, watch=lambda epoch, p: seen.append(p.numpy()))
softmax = np.reshape(seen, (epochs, repetitions, n, 3))  # epoch, network, task, class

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

# %% tags=["hide-input"]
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
caption = "Three points of three_circles with simulated label errors."
alt = "A panel for each margin, with an easy, a mislabelled and an ambiguous point over the epochs."
run.figure("three_margins", figure, caption, alt=alt)

# %% [markdown]
# One epoch's margin would be a noisy score: the curves jump about until the learning rate drops, after
# each third of the run. The area is steadier. When the network rejects a label, the paper's margin stops
# at about 0, just as when the network hesitates, while Pleiss's goes on towards −1.
#
# How well does each AUM pick out the corrupted labels? The [AUROC](../docs/glossary.md#auroc) is the
# chance that a corrupted label scores lower than a clean one: 1 is perfect, and 0.5 is useless.

# %% tags=["hide-input"]
aurocs = [
    (name, roc_auc_score(flipped, -aum)) for name, m in margins.items() for aum in m.mean(axis=0)
]
finding = summarise(pd.DataFrame(aurocs, columns=["method", "AUROC"])).rename_axis("margin")
caption = f"Finding simulated label errors by a low AUM: mean ± sd of {repetitions} repetitions."
run.table("margins_compared", finding, caption)

# %% [markdown]
# ## Every task at once: a data map
#
# The AUM keeps only the mean of each curve. A *data map* (Swayamdipta et al., 2020) also keeps its
# standard deviation over the epochs, the *variability*, and draws each task as a point. Theirs follows
# the softmax of the label, and ours the margin.

# %%
labels, maps = waum.Votes.from_labels(y), {}
for name, rival in {"the paper's margin": "second", "Pleiss's margin": "other"}.items():
    scores = waum.identify(x, labels, seed=seed, recipe=recipe, margin=rival, keep_margins=True)
    by_epoch = scores.task_margins()  # epochs × tasks
    maps[name] = pd.DataFrame({"variability": by_epoch.std(axis=0), "AUM": by_epoch.mean(axis=0)})

# %% tags=["hide-input"]
kinds = {"right label": ~flipped, "corrupted label": flipped}
caption = (
    "The tasks of three_circles, with simulated label errors. The three points above are named."
)
alt = (
    "Two scatter plots of each task's AUM against its variability. The corrupted labels lie near 0 "
    "with the paper's margin, and far below the others with Pleiss's."
)
run.figure("data_map", data_map_figure(maps, kinds, points), caption, alt=alt)

# %% [markdown]
# Tasks that are learnt at once lie at the top. Those on which the network keeps changing its mind lie
# to the right. A label that it steadily rejects lies at the bottom, and pruning cuts from there.
#
# ## Example 1: does pruning change the confusion matrices?
#
# Back to the crowd's votes. Algorithm 1 fits [Dawid–Skene](../docs/glossary.md#dawid-skene) before
# pruning and again after it.

# %% tags=["hide-input"]
every = score_crowds(crowd, seeds, recipe, stacked=False)
before = waum.dawid_skene(crowd.votes).confusions
after = waum.prune(crowd.votes, every[0], alpha, per_class=False).confusions


def movement(old, new):
    if abs(new - old) < 0.005:
        return f"stays at {old:.2f}"
    return f"{'rises' if new > old else 'falls'} from {old:.2f} to {new:.2f}"


caption = (
    f"The simulated workers of the paper's draw of three_circles, before and after pruning with "
    f"α = {alpha:g}. The paper's text has w3's chance of being right rise; ours "
    f"{movement(before[2].trace() / 3, after[2].trace() / 3)}. It has w1's fall on the innermost "
    f"class, 1; ours {movement(before[0, 1, 1], after[0, 1, 1])}."
)
matrices = {"all tasks": before, "kept tasks": after, "change": after - before}
alt = "Three workers' confusion matrices in three rows: on all tasks, on the kept ones, and the change."
run.figure(7, confusions_figure(matrices, ["w1", "w2", "w3"]), caption, alt=alt)
say(f"Pruning moves an entry by up to {abs(after - before).max():.2f}.")

# %% [markdown]
# Dawid–Skene has no outside truth to hold on to: it finds the classes that best explain the votes.
# With only three workers, removing a few telling tasks can send it to another explanation, and the
# weights of the relabelling change with it. The two particular changes that the paper reads in this
# figure are tested at the end, over every seed and from both of those explanations.
#
# ## Example 2: trust
#
# [Trust](../docs/glossary.md#trust) averages a worker's chances of being right, with the softmax as the
# weights. Take two workers, three classes, and a task on which the network hesitates between the first two.

# %%
pi = np.array(
    [
        [[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.5, 0.5, 0.0]],
        [[0.0, 0.5, 0.5], [0.5, 0.5, 0.0], [0.0, 0.0, 1.0]],
    ]
)
s = trust(pi.diagonal(axis1=1, axis2=2), np.array([0.5, 0.5, 0.0]))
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

# %% tags=["hide-input"]
auroc = finding["AUROC"]
corrupted = {name: m[:, :, flipped].mean() for name, m in margins.items()}
paper, pleiss, _ = corrupted.values()
say(
    f"- At finding wrong labels, the AUROC is {auroc.iloc[0]:.3f} with the paper's margin, "
    f"{auroc.iloc[1]:.3f} with Pleiss's and {auroc.iloc[2]:.3f} with the top-2 margin.\n"
    f"- A wrong label's mean AUM is {paper:z.2f} with the paper's margin and {pleiss:.2f} with Pleiss's.\n"
    "- Example 2 is as printed. Example 3 makes its point, but only with one matrix corrected."
)

# %% [markdown]
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Change.** The two workers of Example 2 have the diagonals (1, 0.5, 0) and (0, 0.5, 1). Find a softmax
# under which $w_2$ is trusted twice as much as $w_1$.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("trust_reversed", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# **The cost.** The paper says that recording the AUM costs less than twice a plain training. Clocks
# vary, so we count the multiplications for one task in one epoch. The record adds one forward pass.

# %% tags=["hide-cell"]
widths = np.array([x.shape[1], *recipe.hidden, 3])
weights = widths[:-1] * widths[1:]  # in each layer
forward = weights.sum()
backward = weights.sum() + weights[1:].sum()  # gradients of the weights, and of the hidden units
ratio = (2 * forward + backward) / (forward + backward)
run.number("Appendix B", "an AUM run over a plain run", "cost ratio", ratio)
say(f"An AUM run costs {ratio:.2f} plain runs. The final network is trained on top of that.")

# %% [markdown]
# **Example 1's two changes.** The paper sees less confidence in w1 on the innermost class, and more in
# w3. We measure both at each of the two [optima](06_appendix_a_aggregation.ipynb) that Dawid–Skene has
# on this crowd. An entry that is already 0 cannot fall.

# %% tags=["hide-cell"]
estimators = {
    "first optimum": waum.dawid_skene,
    "second optimum": partial(waum.dawid_skene, start=0.7),
}
claim, changes = "On the paper's draw, pruning changes the confusions as Example 1 says", {}
for name, estimator in estimators.items():
    first = estimator(crowd.votes)
    refits = pruned([each.reweighted(first) for each in every], alpha, estimator=estimator)
    old, new = first.diagonals.round(6), np.array([result.diagonals for result in refits]).round(6)
    test = partial(
        run.claim, claim, crowd="the paper's three_circles", method="WAUM", against="WDS"
    )
    fall = test(
        f"{name}: w1 falls on the innermost class", old[0, 1], new[:, 0, 1], metric="confusions"
    )
    rise = test(
        f"{name}: w3's diagonal rises", new[:, 2].mean(axis=1), old[2].mean(), metric="confusions"
    )
    changes[name] = {"fall for w1 on class 1": str(fall), "rise of w3's mean diagonal": str(rise)}
caption = "Example 1 on the paper's draw, with simulated workers: mean change and 95% interval over the seeds. The paper expects both above 0."
run.table("example_1", pd.DataFrame(changes).T.rename_axis("Dawid–Skene"), caption)

# %% tags=["hide-input"]
run.number("Example 2", "w1 over w2", "trust ratio", s[0] / s[1])
run.check(auroc.min() > 0.85, "each margin finds the wrong labels, with an AUROC above 0.85")
run.check(auroc.max() - auroc.min() < 0.05, "the three margins do so about equally well")
run.check(pleiss < -0.3 < paper, "a wrong label's AUM is far below 0 with Pleiss's margin only")
run.check(
    np.allclose(
        maps["the paper's margin"]["AUM"], margins["the paper's"][:, 0].mean(axis=0), atol=1e-3
    ),
    "the data map's AUM is the one that we computed by hand",
)
run.check(s[0] > s[1], "trust favours the worker who is good at the classes in question")
run.check(not np.allclose(split, 0.5), "Example 3's matrices do not give the printed label")
