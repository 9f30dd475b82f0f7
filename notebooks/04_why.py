# ---
# jupyter:
#   waum:
#     quick:
#       draws: 3
#       epochs: 30
# ---

# %% [markdown]
# # Is it the method, or its benchmark?
#
# **The paper's workers are classifiers: each follows a rule, and is wrong in whole regions. Does the
# method do better with workers who slip at random, or with more than three?**
#
# Hardly. With 3 to 15 workers, whether they err by rule or at random, dropping the tasks with the lowest scores
# never clearly helps the network. When one shared network gives the scores, it clearly harms in five of our nine crowds.
# So it is not the paper's choice of workers that hides a gain. Weighting the votes
# tends to gain a point or two, but only one crowd shows that clearly.
#
# We also test two claims of the paper. After the dropping, the workers are judged slightly better on the remaining tasks of
# most crowds, but not clearly so over all of them. And people who answer at random upset the scores of one shared network less, not more, than those of a
# network for each worker. These experiments are ours, and all their workers are simulated.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned
sizes = [3, 6, 15]  # workers in a crowd
n_spammers = 9
draws = 15  # new random data sets, each with new workers
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import waum
from companion.claims import change, main_comparisons
from companion.plots import class_colour, gains_map, panels
from companion.run import Run, say
from waum.evaluation import (
    paired,
    paper_recipe,
    pruned,
    score_crowds,
    seeds_from,
    train_and_test,
    waum_name,
)

settings = {"draws": (draws, 15), "epochs": (epochs, 150), "alpha": (alpha, 0.1)}
run = Run("04_why", output, sizes=(sizes, [3, 6, 15]), n_spammers=(n_spammers, 9), **settings)
seeds, recipe = seeds_from(100 + seed, draws), paper_recipe(epochs)
ours, stacked = waum_name(alpha), waum_name(alpha, stacked=True)

# %% [markdown]
# ## Two workers with the same accuracy
#
# We keep the paper's two circles and its three kinds of worker: a useless one, a fair one and a good one.
# Each *rule* worker is such a classifier, trained on its own half of the points. We give it a *random* twin,
# who makes exactly as many mistakes in each class, but on tasks picked at random. The twins have the same
# confusion matrix, so whatever differs between them comes from *where* they err.
#
# Algorithm 1 trains a network on each worker's votes, and a vote's [AUM](../docs/glossary.md#aum) is low if that network
# struggles to learn it.

# %%
pools = [waum.simulate.worker_pool(s, max(sizes), n_spammers) for s in seeds]
estimator = cache(waum.dawid_skene)  # every crowd's confusions are fitted once
pool_scores = score_crowds(pools, seeds, recipe, stacked=False, estimator=estimator)

# %% tags=["hide-input"]
pool, votes = pools[0], pools[0].votes
wrong = votes.label != pool.y_train[votes.task]
figure, axes = panels(1, 4, (1.5, 1.6))
titles = {"rule 1": "by rule", "random 1": "at random"}
for (points, bars), (worker, title) in zip(axes.reshape(2, 2), titles.items(), strict=True):
    own = votes.worker_ids[votes.worker] == worker
    points.scatter(*pool.x_train.T, s=5, lw=0, c=[class_colour(k) for k in votes.label[own]])
    points.set(title=f"errs {title}:\nthe votes", xticks=[], yticks=[], aspect="equal")
    aums = [pool_scores[0].aum[own & ~wrong], pool_scores[0].aum[own & wrong]]
    bars.hist(aums, np.linspace(0, 1, 11), color=["0.6", "#B2182B"], label=["right", "wrong"])
    bars.set(title="their AUM", xlabel="AUM", yticks=[])
axes[0, 1].legend(handlelength=1, loc="upper left")
caption = (
    f"Two simulated workers who are both wrong on {wrong[own].mean():.0%} of the tasks. A network learns a "
    "rule's wrong votes as easily as its right ones. Random mistakes get a low AUM, and so do many of "
    "that worker's right votes."
)
alt = "Votes that split the plane into regions, with high AUMs all round; and scattered votes, whose wrong ones have low AUMs."
run.figure("rule_and_random", figure, caption, alt=alt)

# %% [markdown]
# ## The map
#
# From a pool of such workers we put together crowds of several sizes, in which the workers err by rule, at random, or
# every second one at random. Every worker votes on every task. A worker's own network does not depend on
# who else votes, so we keep its AUMs, and compute only the trust anew.


# %%
def crowds_of(workers):
    """In each draw, the crowd of just these workers, and its scores by Algorithm 1."""
    crowds, scores = [], []
    for pool, scored in zip(pools, pool_scores, strict=True):
        own = np.isin(pool.votes.worker_ids, workers)[pool.votes.worker]
        votes = pool.votes.keep_votes(own)
        part = replace(scored, votes=votes, aum=scored.aum[own], softmax=scored.softmax[own])
        crowds.append(replace(pool, votes=votes))
        scores.append(part.reweighted(estimator(votes)))
    return crowds, scores


def experiment(workers):
    """The four labellings that the main comparisons need, tested; and the two kinds of score."""
    crowds, scores = crowds_of(workers)
    scores = {ours: scores}
    scores[stacked] = score_crowds(crowds, seeds, recipe, stacked=True, estimator=estimator)
    labels = {
        "Naive soft": [waum.naive_soft(crowd.votes) for crowd in crowds],
        "WDS": [waum.weighted_dawid_skene(crowd.votes, estimator=estimator) for crowd in crowds],
    }
    labels |= {name: pruned(own, alpha) for name, own in scores.items()}
    return train_and_test(crowds, labels, seeds, recipe), scores


kinds = {"by rule": ["rule", "rule"], "both": ["rule", "random"], "at random": ["random", "random"]}
results, scores = {}, {}
for kind, in_turn in kinds.items():
    for n in sizes:
        results[kind, n], scores[kind, n] = experiment([f"{in_turn[j % 2]} {j}" for j in range(n)])

# %% [markdown] tags=["slide"]
# **Where do you expect the weighting to pay, and where the pruning?** The rows say how the workers err.

# %% tags=["hide-input", "slide-answer"]
halves = {title: pair for title, pair in main_comparisons(alpha).items() if "MV" not in pair}
gains = {
    title: {cell: result.gain(*pair) for cell, result in results.items()}
    for title, pair in halves.items()
}
about = f"over {draws} draws of two circles, with simulated workers"
caption = f"The gain in points of test accuracy, ± half of its 95% interval {about}. Bold gains are clear of zero."
alt = "Three grids of gains, by how the workers err and by their number."
run.figure("why_map", gains_map(gains, "workers"), caption, alt=alt)

# %% tags=["hide-input"]
table = pd.DataFrame(gains).map(lambda gap: gap.in_points())
table.insert(0, "WDS's accuracy", [100 * result.of("WDS").mean() for result in results.values()])
caption = (
    f"The map as a table, beside the test accuracy in percent from which pruning starts, {about}."
)
run.table("why", table.rename_axis(["workers err", "workers"]), caption, digits=1)

# %% [markdown]
# Random mistakes do get low AUMs, as the first figure shows, and still nothing is gained by dropping those tasks.
# The stacked pruning even does harm where workers err at random.
#
# The map left us with two questions, which we looked into afterwards. Why does a larger crowd not help WDS more?
# And why can the stacked pruning do harm?


# %%
def right_labels(crowds, method):
    return 100 * np.mean([waum.accuracy(method(c.votes).proba, c.y_train) for c in crowds])


def from_one_class(crowds, labels):
    """The percentage of the pruned tasks that belong to the class that loses the most."""
    lost = [np.bincount(c.y_train[~own.kept]) for c, own in zip(crowds, labels, strict=True)]
    return 100 * np.mean([own.max() / own.sum() for own in lost if own.any()] or np.nan)


looks = {
    cell: {
        "right labels: naive soft": 100 * result.of("Naive soft", "train accuracy").mean(),
        "WDS": 100 * result.of("WDS", "train accuracy").mean(),
        "Dawid–Skene": right_labels(result.crowds, estimator),
        "pruned from one class: Algorithm 1": from_one_class(result.crowds, result.labels[ours]),
        "stacked": from_one_class(result.crowds, result.labels[stacked]),
    }
    for cell, result in results.items()
}

# %% tags=["hide-input"]
table = pd.DataFrame.from_dict(looks, orient="index").rename_axis(["workers err", "workers"])
caption = f"The share of right labels, and how one-sided the pruning is, in percent, {about}."
run.table("why_labels", table, caption, digits=0)

# %% [markdown]
# The votes of a larger crowd do hold the answer, and Dawid–Skene's own labels find it: among 15 workers who err at random,
# nearly all are right. WDS stays near the plain shares, because it lets a useless worker keep half of a vote. That is a
# limit of the method, and not of the benchmark.
#
# The stacked scores prune more one-sidedly than Algorithm 1's, and a class that loses its edge gives up ground. That is a
# likely cause of the harm, though we have not tested it. `waum.prune` guards against it by default, with a cut in each class.
#
# ## Does pruning judge the workers more fairly?
#
# The paper's conclusion says that it does: a worker should not be blamed for tasks that have no clear answer.
# So the confusions that Dawid–Skene estimates after pruning should be nearer to the true ones. We measure
# an estimate's *error* as the share of a worker's answers that it puts in the wrong column, which is
# half the absolute difference of the two rows, averaged over the workers and the true classes.
#
# There are two readings of "the true ones": a worker's confusions on all the tasks, or on those that
# were kept. The second is the kinder, and we give both.


# %%
def confusion_error(crowd, fit, tasks):
    """The error of the confusions in `fit`, against each worker's true ones on these tasks."""
    votes = crowd.votes.keep_votes(np.isin(crowd.votes.task, tasks))
    counts = np.zeros((votes.n_workers, votes.n_classes, votes.n_classes))
    np.add.at(counts, (votes.worker, crowd.y_train[votes.task], votes.label), 1)
    seen = counts.sum(axis=2) > 0
    true_rows = counts[seen] / counts[seen].sum(axis=1, keepdims=True)
    return np.abs(fit.confusions[seen] - true_rows).sum(axis=1).mean() / 2


def errors(result):
    """A row per draw: the error before pruning, and after it under each reading."""
    rows = []
    for crowd, whole, kept in zip(
        result.crowds, result.labels["WDS"], result.labels[ours], strict=True
    ):
        rows.append(
            {
                "before": confusion_error(crowd, whole, whole.rows),
                "all the tasks": confusion_error(crowd, kept, whole.rows),
                "the kept tasks": confusion_error(crowd, kept, kept.rows),
            }
        )
    return pd.DataFrame(rows)


fairness = {cell: errors(result) for cell, result in results.items()}

# %% tags=["hide-input"]
readings = ["all the tasks", "the kept tasks"]
rows = {
    cell: {"error before": 100 * own["before"].mean()}
    | {f"fall, judged on {r}": paired(own["before"], own[r]).in_points() for r in readings}
    for cell, own in fairness.items()
}
table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["workers err", "workers"])
caption = f"The error of the estimated confusions in percent, and how far Algorithm 1's pruning lowers it, {about}."
run.table("fairer_workers", table, caption, digits=1)

# %% [markdown]
# The kinder reading favours the authors, by a small amount. On the tasks that are kept, the estimates come nearer to the
# truth in every crowd, and clearly so in most. The crowds of three vary so much that the mean over the whole map is not
# clear. As a picture of how a worker does on all the tasks, the estimates get worse in every crowd of 6 or 15.
#
# ## Do spammers corrupt the stacked WAUM?
#
# [Appendix E.3](10_appendix_e_extensions.ipynb) warns that they might. In the [stacked](../docs/glossary.md#stacked-waum) form one
# network learns everybody's votes, so coin tosses reach every score, whereas in Algorithm 1 a spammer spoils only
# their own network. We add spammers to the smallest crowd of rule workers. Then we ask how far each form still
# ranks the tasks as it did without them, and what that costs.

# %%
honest = [f"rule {j}" for j in range(sizes[0])]
spammed, spammed_scores = experiment(honest + [f"spammer {j}" for j in range(n_spammers)])
clean, clean_scores = results["by rule", sizes[0]], scores["by rule", sizes[0]]

kept_ranking = {}
for form in (ours, stacked):
    pairs = zip(clean_scores[form], spammed_scores[form], strict=True)
    kept_ranking[form] = np.array([spearmanr(a.waum, b.waum).statistic for a, b in pairs])

# %% tags=["hide-input"]
rows = {
    form: {
        "rank correlation with its own scores without spammers": kept_ranking[form].mean(),
        "gain over WDS, without spammers": clean.gain(form, "WDS").in_points(),
        "with spammers": spammed.gain(form, "WDS").in_points(),
    }
    for form in (ours, stacked)
}
caption = f"{sizes[0]} rule workers and {n_spammers} spammers. Gains are in points of test accuracy, {about}."
table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("form")
run.table("spammers_and_stacking", table, caption, digits=2)

# %% [markdown]
# Spammers reach Algorithm 1's scores too, by another way. A coin-tosser is right half of the time, so each still gets
# about half of a good worker's trust, and their AUMs are noise. The authors' warning may yet be right about the
# accuracy: among spammers the stacked pruning does worse on average, but it varies too much for us to tell.
#
# ## What we found

# %% tags=["hide-input"]
lines = []
for title, cells in gains.items():
    clear = [
        f"{n} workers who err {kind}".replace("both", "both ways")
        for (kind, n), gap in cells.items()
        if gap.low > 0
    ]
    harms = sum(gap.high < 0 for gap in cells.values())
    pays = f"clearly pays with {'; '.join(clear)}" if clear else "never clearly pays"
    lines.append(
        f"- **{title.capitalize()}** {pays}. It clearly harms in {harms} of the {len(cells)} crowds."
    )

fairer = {}
for reading in readings:
    # The crowds of one draw share their workers, so each draw counts once.
    before, after = (
        sum(own[c] for own in fairness.values()) / len(fairness) for c in ("before", reading)
    )
    fairer[reading] = run.claim(
        "Pruning judges the workers more fairly",
        f"all the crowds of the map, judged on {reading}: {draws} fresh draws",
        before,
        after,
        crowd="worker_pool",
        method=ours,
        against="WDS",
        metric=f"error of the confusions on {reading}",
    )
    lines.append(
        f"- Judged on {reading}, pruning {change(paired(after, before), 'the error of the confusions')}."
    )

where = f"{sizes[0]} workers and {n_spammers} spammers: {draws} fresh draws"
forms = {"crowd": "worker_pool", "method": ours, "against": stacked}
claim = "Spammers change the stacked scores more than Algorithm 1's"
corrupts = run.claim(
    claim, where, kept_ranking[ours], kept_ranking[stacked], metric="rank correlation", **forms
)
costs = run.claim(
    "Among spammers, stacking costs accuracy", where, spammed.of(ours), spammed.of(stacked), **forms
)
form = corrupts.describe(
    "less of its ranking than", "about as much of its ranking as", "more of its ranking than"
)
lines.append(
    f"- Among spammers, the stacked form keeps {form} Algorithm 1 does, and stacking "
    f"{change(spammed.gain(stacked, ours))}."
)
say("\n".join(lines))

# %% [markdown]
# All this is on two features and two classes, at one α, with a network too small to memorise many labels. The
# intervals are not corrected for their number. [Pruning pays more](beyond/15_when_pruning_helps.ipynb) where a
# network can learn wrong labels by heart, and [the colour survey](13_real_crowds.ipynb) has people for workers.
#
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
run.check(all(gap.low < 0 for gap in gains["the pruning"].values()), "pruning never clearly pays")
harmed = [gap.high < 0 for gap in gains["the pruning, stacked"].values()]
run.check(sum(harmed) == 5, "the stacked pruning clearly harms in five crowds")
weighting = [gap.mean for gap in gains["the weighting"].values()]
run.check(0 < np.median(weighting) < 0.025, "the weighting tends to gain a point or two")
run.check(fairer["the kept tasks"].mean > 0, "pruning judges workers better on the kept tasks")
run.check(corrupts.high < 0, "spammers upset the stacked scores less than Algorithm 1's")
