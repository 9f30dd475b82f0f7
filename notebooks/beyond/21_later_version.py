# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       real: [labelme]
#       repetitions: 1
# ---

# %% [markdown]
# # The paper's later version
#
# **The authors later use the WAUM only to drop doubtful tasks, before any method learns from the votes. They report
# that it does so better than a simpler score, the AUMC, which looks only at each task's majority label. Do we see
# that gain on real crowds?**
#
# Hardly. On three real crowds, a linear classifier is about as accurate after one score as after the other, or with
# nothing dropped. The authors train deep networks, which may gain more, so this limits their claim and does not
# refute it.

# %% tags=["parameters"]
real = ["labelme", "music", "cifar10n"]  # any of these crowds
alphas = [0.1]  # shares of tasks to prune, besides the thesis's own
repetitions = 5  # seeds
epochs = 50  # of scoring, at a constant learning rate
n_images = 2800  # of CIFAR-10N
seed = 0
output = None  # a folder in which to save the tables and figures

# %% tags=["hide-input"]
from dataclasses import replace
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize

import waum
from companion.plots import BLACK, intervals_figure
from companion.run import Run, say
from waum.evaluation import (
    STRENGTHS,
    gain,
    prepare,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test_linear,
)
from waum.train import ConstantRate

sizes = {"repetitions": (repetitions, 5), "epochs": (epochs, 50), "n_images": (n_images, 2800)}
run, seeds = Run("21_later_version", output, **sizes), seeds_from(seed, repetitions)

# %% [markdown]
# ## What changed
#
# The paper was retitled *Identify ambiguous tasks combining crowdsourced labels by weighting Areas Under the Margin*.
# We follow that version's chapter in [Tanguy Lefort's thesis](https://github.com/tanglef/thesis_tanguy). There the
# [stacked WAUM](../../docs/glossary.md#stacked-waum) is *the* WAUM, and it only prunes: any method may learn from the
# tasks that remain.
#
# Its rival, the AUMC, is the [AUM](../../docs/glossary.md#aum) of the majority's label $m_i$, which ignores who voted and how they
# were split:
#
# $$\mathrm{AUMC}_i = \frac1T \sum_{t=1}^T \big(\sigma^{(t)}_{m_i}(x_i) - \sigma^{(t)}_{[2]}(x_i)\big).$$
#
# Here $\sigma^{(t)}$ is the softmax after epoch $t$ of a network that learns the majority's labels, and $\sigma_{[2]}$
# its second largest value. We add the control that the thesis lacks: a random score.


# %%
def score(crowd):
    """Three scores of every training task, for each seed. The lowest will be pruned."""
    crowd, recipe = scaled(crowd), ConstantRate(epochs=epochs)
    return {
        "random": [np.random.default_rng(s).random(crowd.votes.n_tasks) for s in seeds],
        "AUMC": [waum.aumc(crowd.x_train, crowd.votes, seed=s, recipe=recipe) for s in seeds],
        "WAUM": [own.waum for own in score_crowds(crowd, seeds, recipe, stacked=True)],
    }


# %% [markdown]
# ## Three real crowds
#
# [LabelMe and Music](../13_real_crowds.ipynb) are in the thesis, though with other features and a larger network.
# [CIFAR-10N](../../docs/glossary.md#cifar-10n) (Wei et al., 2022) is not. We take its first pictures, as a pretrained
# ResNet-18 [embeds](../../docs/glossary.md#embedding) them, and test on 2,000 others. Each has three real votes, but we do
# not know whose, so no method can tell its good workers from its bad ones.


# %% tags=["hide-input", "nbval-ignore-output"]
def embedded(crowd):
    """CIFAR-10N comes as pixels, and the others as features."""
    if crowd.x_train.ndim == 2:
        return prepare(crowd)
    train, test = (waum.embed_images(x, size=112) for x in (crowd.x_train, crowd.x_test))
    return prepare(replace(crowd, x_train=train, x_test=test))


crowds = []
for name in real:
    try:
        size = (n_images, 2000) if name == "cifar10n" else ()
        crowds.append(embedded(getattr(waum.datasets, name)(*size)))
    except waum.errors.MissingData as error:
        run.lacks(error)
if not crowds:
    raise waum.errors.MissingData("this notebook needs the data of at least one real crowd")

KEY = ["crowd", "α", "method"]
thesis = pd.read_csv(files("companion") / "thesis.csv", index_col=KEY).drop(columns="source")
shares = {
    crowd.name: sorted({*alphas, *(alpha for name, alpha, _ in thesis.index if name == crowd.name)})
    for crowd in crowds
}
scores = {crowd.name: score(crowd) for crowd in crowds}

# %% [markdown]
# ## Five aggregators
#
# `waum.prune(votes, scores, alpha, per_class=False, aggregate=…)` drops the share α of lowest scores, with the thesis's one
# cut for all the classes, and aggregates the votes that are left.
# A logistic regression then learns those labels, as in [`waum.compare`](../../docs/compare.md#the-two-classifiers). Held-out tasks choose
# its regularisation $C$ once for each aggregator, with nothing pruned.

# %%
AGGREGATORS = {
    "MV": waum.majority_vote,
    "Naive soft": waum.naive_soft,
    "DS": waum.dawid_skene,
    "GLAD": waum.glad,
    "WDS": waum.weighted_dawid_skene,
}

# %% [markdown]
# ## Two networks that learn from the votes
#
# These two skip the aggregation. A classifier gives task $i$ the class probabilities $p_i$, one more layer turns them into a
# forecast of worker $j$'s vote, and both are trained on the votes. At test time that last layer is thrown away.
#
# - **CrowdLayer** (Rodrigues and Pereira, 2018) gives each worker a matrix $W_j$, and forecasts
#   $\mathrm{softmax}(p_i W_j)$.
# - **CoNAL** (Chu, Ma and Wang, 2021) adds a matrix $W$ for the confusions that all workers share, and forecasts
#   $\mathrm{softmax}\big(\omega_{ij}\, p_i W + (1 - \omega_{ij})\, p_i W_j\big)$. The weight $\omega_{ij}$ is learnt from the task's
#   features and the worker. A term $-\lambda \sum_j \lVert W - W_j \rVert$ in the loss keeps the matrices apart.


# %%
class CrowdLayer(nn.Module):
    def __init__(self, n_features, n_workers, n_classes):
        super().__init__()
        self.own = nn.Parameter(torch.eye(n_classes).repeat(n_workers, 1, 1))

    def forward(self, x, p, task, worker):
        """Votes × classes: the logits of each vote."""
        return (p[task, :, None] * self.own.index_select(0, worker)).sum(dim=1)

    def penalty(self):
        return 0


class CoNAL(CrowdLayer):
    def __init__(self, n_features, n_workers, n_classes, strength=0.0):
        super().__init__(n_features, n_workers, n_classes)
        self.own.data *= 2  # both kinds of matrix start at twice the identity
        self.common, self.strength = nn.Parameter(2 * torch.eye(n_classes)), strength
        self.of_task, self.of_worker = nn.Linear(n_features, 20), nn.Embedding(n_workers, 20)

    def forward(self, x, p, task, worker):
        affinity = normalize(self.of_task(x)) @ normalize(self.of_worker.weight).T
        omega = affinity[task, worker, None].sigmoid()
        return omega * (p @ self.common)[task] + (1 - omega) * super().forward(x, p, task, worker)

    def penalty(self):
        return -self.strength * (self.common - self.own).flatten(1).norm(dim=1).sum()


NETWORKS = {
    "CrowdLayer": CrowdLayer,
    "CoNAL λ=0": CoNAL,
    "CoNAL λ=1e-4": partial(CoNAL, strength=1e-4),
}

# %% [markdown]
# Their classifier is linear too. It is trained together with that layer, on the loss of the votes.


# %%
def train_through(make_layer, crowd, kept, s, lr=0.05, weight_decay=1e-3):
    """A linear classifier, trained through a vote layer on the kept tasks."""
    torch.manual_seed(s)
    x, votes = torch.tensor(crowd.x_train[kept]), crowd.votes.keep_tasks(kept)
    task, worker, label = torch.tensor(np.stack([votes.task, votes.worker, votes.label])).long()
    classifier = nn.Linear(x.shape[1], votes.n_classes)
    layer = make_layer(x.shape[1], votes.n_workers, votes.n_classes)
    groups = [{"params": classifier.parameters(), "weight_decay": weight_decay}]
    optimiser = torch.optim.Adam([*groups, {"params": layer.parameters()}], lr=lr, fused=True)
    class_weight = 1 / label.bincount(minlength=votes.n_classes).clamp(min=1)
    for _ in range(50):
        logits = layer(x, classifier(x).softmax(dim=1), task, worker)
        optimiser.zero_grad()
        (cross_entropy(logits, label, class_weight) + layer.penalty()).backward()
        optimiser.step()
    return lambda x: classifier(torch.tensor(x)).argmax(dim=1).numpy()


# %% [markdown]
# Now every method learns from all the tasks, and from what each score leaves.


# %% tags=["hide-input", "nbval-ignore-output"]
def pruned(crowd, by, alpha, aggregate=waum.naive_soft):
    """For each seed, the labels of the tasks that the score `by` keeps."""
    labels = []
    for own, s in zip(scores[crowd.name][by], seeds, strict=True):
        seeded = partial(aggregate, seed=s) if aggregate is waum.majority_vote else aggregate
        labels.append(waum.prune(crowd.votes, own, alpha, per_class=False, aggregate=seeded))
    return labels


def by_aggregator(crowd, method, by, alpha, strengths):
    labels = pruned(crowd, by, alpha, AGGREGATORS[method])
    if alpha == 0 and method != "MV":  # every seed has the same labels: fit them once
        labels = labels[:1] * repetitions
    return train_and_test_linear(crowd, {method: labels}, strengths)


def by_network(crowd, method, by, alpha):
    each = zip(pruned(crowd, by, alpha), seeds, strict=True)
    classifiers = [train_through(NETWORKS[method], crowd, own.kept, s) for own, s in each]
    return np.array([predict(crowd.x_test) == crowd.y_test for predict in classifiers], dtype=float)


METHODS, SCORES = [*AGGREGATORS, *NETWORKS], ["random", "AUMC", "WAUM"]
right = {}  # for each crowd, α and method, and each score: seeds × test tasks, 1 where it is right
for crowd in crowds:
    standardised = scaled(crowd)
    for method in AGGREGATORS:
        whole = by_aggregator(crowd, method, "random", 0, STRENGTHS)
        for alpha in shares[crowd.name]:
            chosen = [np.median(whole.of(method, "C"))]
            right[crowd.name, alpha, method] = {"no pruning": whole.right[method]} | {
                by: by_aggregator(crowd, method, by, alpha, chosen).right[method] for by in SCORES
            }
    for method in NETWORKS:
        whole = by_network(standardised, method, "random", 0)
        for alpha in shares[crowd.name]:
            right[crowd.name, alpha, method] = {"no pruning": whole} | {
                by: by_network(standardised, method, by, alpha) for by in SCORES
            }

MEAN = "mean of the eight"
settings = [(name, alpha) for name in shares for alpha in shares[name]]
for name, alpha in settings:
    right[name, alpha, MEAN] = {
        by: np.mean([right[name, alpha, method][by] for method in METHODS], axis=0)
        for by in ["no pruning", *SCORES]
    }
right = {(*at, method): right[(*at, method)] for at in settings for method in [*METHODS, MEAN]}

# %% tags=["hide-input", "nbval-ignore-output"]
grid = pd.DataFrame({at: {by: 100 * own[by].mean() for by in own} for at, own in right.items()})
grid = grid.T.rename_axis(KEY)

other_setup = "we train linear classifiers on fixed features, and the thesis trains deep networks"
beside = grid.join(thesis.add_prefix("thesis: "), how="inner")
if len(beside):
    caption = (
        f"Test accuracy in %, as a mean of {repetitions} seeds. The thesis's figures are read by "
        "eye from its plots."
    )
    table = beside.rename(index=str, level="α")
    run.table("later_beside_thesis", table, caption, digits=1, stand_in=other_setup)

# %% [markdown]
# ## Is the WAUM ahead of the AUMC?
#
# The thesis's setup is not ours, so compare its gaps with our gaps, and not the accuracies themselves.
# Both prunings meet the same seeds and the same test tasks, so we take their
# difference, with a [paired interval](../../docs/glossary.md#paired-interval) that covers the seeds and the sample of test
# tasks. A consistent gain would put the dots to the right of the line. The eight methods of a panel share their
# pruned tasks and their test tasks, so they are not eight independent trials: we judge by their mean.

# %% tags=["hide-input", "nbval-ignore-output"]
claimed = thesis["WAUM"] - thesis["AUMC"]
for (name, alpha), theirs in claimed.groupby(KEY[:2]):
    claimed[name, alpha, MEAN] = theirs.mean()

for name in shares:
    leads = {
        f"WAUM − AUMC at α = {alpha:g}, in points": {
            m: 100 * np.array(gain(right[name, alpha, m]["WAUM"], right[name, alpha, m]["AUMC"]))
            for m in [*METHODS, MEAN]
        }
        for alpha in shares[name]
    }
    figure = intervals_figure(leads)
    for ax, alpha in zip(figure.axes, shares[name], strict=True):
        theirs = claimed.reindex([(name, alpha, method) for method in [*METHODS, MEAN]])
        ax.plot(theirs, range(len(theirs)), "x", color=BLACK)
    caption = (
        f"{name}: test accuracy after pruning by the WAUM, less that after the AUMC, with 95% "
        "intervals. Where the thesis has a figure, a cross marks it."
    )
    alt = (
        f"On {name}, a dot with an interval for each of eight methods and their mean, around zero."
    )
    key = f"later_{name.split()[0].lower()}"
    run.figure(key, figure, caption, stand_in=other_setup, alt=alt)

# %% [markdown]
# ## Do they prune the same tasks?
#
# Two filters can leave equally good classifiers and still remove different tasks. The true labels tell how many of
# those had a wrong majority.

# %% tags=["hide-input", "nbval-ignore-output"]
rows, more_wrong = {}, {}
for crowd in crowds:
    wrong = 1 - waum.metrics.correct(waum.naive_soft(crowd.votes).proba, crowd.y_train)
    for alpha in shares[crowd.name]:
        gone = {by: ~np.array([own.kept for own in pruned(crowd, by, alpha)]) for by in SCORES}
        # Seeds × tasks, whose mean is the share of wrong labels among the pruned.
        caught = {by: gone[by] * wrong / gone[by].mean() for by in SCORES}
        more_wrong[crowd.name, alpha] = gain(caught["WAUM"], caught["AUMC"])
        rows[crowd.name, str(alpha)] = {by: 100 * caught[by].mean() for by in SCORES} | {
            "WAUM − AUMC": more_wrong[crowd.name, alpha].in_points(),
            "in common": 100 * gone["AUMC"][gone["WAUM"]].mean(),
        }
found = pd.DataFrame(rows).T.rename_axis(KEY[:2])
caption = (
    "Among the tasks that each score prunes, the percentage whose majority is wrong [95% interval "
    "over the seeds and the tasks]; and among those that the WAUM prunes, the percentage that the "
    "AUMC prunes too."
)
run.table("later_pruned", found, caption, digits=0)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
gains = {
    (name, alpha): {
        f"over {by}": gain(right[name, alpha, MEAN]["WAUM"], right[name, alpha, MEAN][by])
        for by in ["AUMC", "random", "no pruning"]
    }
    for name, alpha in settings
}
gains = pd.DataFrame(gains).T.rename_axis(KEY[:2])
caption = (
    "The WAUM's gain in points, as a mean of the eight methods. Each data set is one crowd, and the "
    f"95% intervals cover {repetitions} seeds and the sample of test tasks."
)
table = gains.map(lambda gap: gap.in_points()).rename(index=str, level="α")
run.table("later_gains", table, caption, stand_in=other_setup)

lines = []
for (name, alpha), theirs in claimed.xs(MEAN, level="method").items():
    if (name, alpha) in settings:
        gap = gains.at[(name, alpha), "over AUMC"]
        where = "inside" if gap.low <= theirs / 100 <= gap.high else "outside"
        lines.append(
            f"- On **{name}** at α = {alpha}, the thesis's mean gain over the AUMC is "
            f"{theirs:+.1f} points. That lies {where} our interval, {gap.in_points()}."
        )
    else:
        lines.append(
            f"- On **{name}** the thesis's gain, {theirs:+.1f} points, is not tested here."
        )
say("\n".join(lines))

# %% [markdown]
# Why would fewer wrong labels not give a better classifier? A regularised linear one already outvotes most of them with
# the right labels of similar tasks. Pruning pays when the classifier could memorise them:
# see [When does pruning help?](15_when_pruning_helps.ipynb)
#
# ## Details and checks
#
# Our scores come from the paper's small network, which stops before the learning rate first drops, as the thesis's
# does on its simulations and CIFAR-10H. The thesis scores LabelMe and Music with 500 epochs of a ResNet-50, and classifies them
# with two dense layers on top of a VGG-16. Our CrowdLayer and CoNAL take 50 full-batch steps of Adam, with the
# classes weighted equally. Their learning rate and weight decay were chosen with nothing pruned, on the true labels of
# LabelMe's validation split and of a seventh of Music's training songs. The folded table gives the whole grid.

# %% tags=["hide-cell", "nbval-ignore-output"]
caption = f"Test accuracy in %, as a mean of {repetitions} seeds."
run.table("later_grid", grid.rename(index=str, level="α"), caption, digits=1, stand_in=other_setup)

# %% tags=["hide-cell"]
overall = found[SCORES].mean()
run.check(
    overall[["AUMC", "WAUM"]].min() > 1.3 * overall["random"],
    "both scores prune far more wrong labels than a random one does",
)
run.check(
    max(abs(gap.mean) for gap in gains["over AUMC"]) < 0.02,
    "as a mean of the methods, the WAUM and the AUMC are within 2 points of each other",
)
unpruned = grid["no pruning"].groupby(["method", "crowd"]).mean().unstack()
run.check(
    (unpruned.loc[list(NETWORKS)] > unpruned.loc["MV"] - 6).all(axis=None),
    "CrowdLayer and CoNAL learn about as well as the majority vote's classifier",
)
