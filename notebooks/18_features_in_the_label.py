# ---
# jupyter:
#   waum:
#     check:
#       draws: 2
#       epochs: 15
#       real: [labelme]
#       repetitions: 2
#       simulators: [three_difficulties]
#     group: beyond
#     quick:
#       draws: 2
#       epochs: 15
#       real: [labelme]
#       repetitions: 2
#       simulators: [three_difficulties]
# ---

# %% [markdown]
# # Using the features in the label
#
# **The WAUM looks at the features only to decide which tasks to drop. The talk asks to bring what they
# reveal into the aggregation itself. Can they give every task a better label?**
#
# Our target, on LabelMe and Music: more labels recovered, counting **all** the tasks, and a higher test
# accuracy than every method that ignores the features, and than cleanlab's CROWDLAB with the same
# classifier.

# %% tags=["parameters"]
repetitions = 5  # seeds on each real crowd
draws = 5  # fresh crowds from each simulator
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
real = ["labelme", "music"]
epochs = 150
seed = 0
output = "../results"

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import waum
from waum.aggregate.methods import METHODS
from waum.aggregate.result import normalise
from waum.paper.beyond import (
    SIMULATED,
    crowdlab,
    gain,
    guessed,
    points,
    real_crowds,
    recovered,
    scaled,
    sort_by_sign,
    tested,
    tested_linear,
)
from waum.paper.experiment import prune_at_random, seeds_from
from waum.paper.real import hold_out, unit_length
from waum.paper.run import Run, say
from waum.plots.charts import intervals_figure
from waum.scoring.folds import out_of_fold
from waum.scoring.relabel import PREDICTOR, combine
from waum.train import Recipe

sizes = {"repetitions": (repetitions, 5), "draws": (draws, 5), "epochs": (epochs, 150)}
run, recipe = Run("18_features_in_the_label", output, **sizes), Recipe(epochs=epochs)
predictor = replace(PREDICTOR, epochs=min(epochs, PREDICTOR.epochs))

# %% [markdown]
# ## First idea: weigh instead of dropping
#
# Pruning gives a task the weight 0 or 1. Two gentler uses of the same scores:
#
# - **weighted tasks**: a task keeps its label, and counts in the loss in proportion to the rank of its
#   WAUM;
# - **weighted votes**: in weighted Dawid–Skene (WDS), each vote's weight is multiplied by
#   $(1 + \mathrm{AUM})/2$, so a vote that the network resists counts less. This one can change a label.
#
# We set them against pruning a tenth of the tasks, by the WAUM and by lot. The second control matters: a
# smaller training set also changes the size of the last batch, and
# [that alone can move the accuracy](../docs/beyond.md#a-trap-the-last-batch).


# %%
def from_scores(crowd, s):
    votes, wds = crowd.votes, waum.weighted_dawid_skene(crowd.votes)
    scores = waum.identify(crowd.x_train, votes, stacked=True, seed=s, recipe=recipe)
    task_weight = 2 * rankdata(scores.waum) / votes.n_tasks
    vote_weight = wds.diagonals[votes.worker, votes.label] * (1 + scores.aum) / 2
    return {
        "pruned, α=0.1": waum.prune(votes, scores, 0.1),
        "pruned by lot": prune_at_random(votes, 0.1, s),
        "weighted tasks": replace(wds, proba=wds.proba * task_weight[:, None]),
        "weighted votes": replace(wds, proba=normalise(votes.counts(vote_weight))),
    }


# %% [markdown]
# ## Second idea: let the network vote
#
# Neither of these can give a task a class that none of its workers named. A classifier can, as long as
# it has not learnt that task's votes by heart. So we train on four fifths of the tasks and predict the
# rest, five times over, which gives each task an **out-of-fold** prediction $p_i$. The classifier has one
# hidden layer of 64 units. There are three ways to use $p_i$:
#
# - **averaged**: $(\hat y_i + 2 p_i) / 3$, with $\hat y_i$ the WDS label;
# - **CROWDLAB**: also an average, with weights that cleanlab estimates;
# - **relabel**: Dawid–Skene, in which the prevalence $\rho$ gives way to a prior for each task,
#   $\rho_{ik} \propto b_k\, p_{ik}^{\gamma}$. EM fits $b$ and $\gamma$ along with the confusions $\pi$, so
#   predictions that explain nothing get $\gamma \approx 0$. The label is
#
# $$\hat y_{ik} \;\propto\; \Big(\rho_k \prod_{j} \pi^{(j)}_{k,\,y_i^{(j)}}\Big)^{1/2} \times
# \frac{\rho_{ik}}{\rho_k}.$$
#
# The first factor is what the votes say. Its square root allows for real workers making the same
# mistakes, so that three of them are worth less than three independent ones. The second factor is what
# the features add. Each confusion row starts with five imaginary votes, since most workers answer little.
#
# A small case: two workers who are right three times in four, and a classifier that errs on one task in
# twenty. On the first task both workers are wrong, and on the second they disagree.

# %%
rng = np.random.default_rng(0)
truth = np.arange(200) % 2
answers = truth[:, None] ^ (rng.random((200, 2)) < 0.25)
answers[:2] = [[1, 1], [0, 1]]
small = waum.Votes.from_matrix(answers)
guess = truth ^ (np.arange(200) >= 190)
p = np.where(np.eye(2)[guess], 0.9, 0.1)
by_method = {"WDS": waum.weighted_dawid_skene(small), "with the classifier": combine(small, p)}
pd.DataFrame({k: r.proba[[0, 1], truth[:2]] for k, r in by_method.items()}).round(2).rename_axis(
    "probability of the true class, for task"
)

# %% [markdown]
# Better labels train a better classifier, so the whole thing can be repeated. `waum.relabel(x, votes)`
# makes three rounds. CROWDLAB gets the same classifier, the same folds and as many rounds. It returns
# hard labels, so we also try ours rounded to hard ones.


# %%
def rounds(crowd, s, merge, first):
    """The labels after each of three rounds, the first from the predictions `first`."""
    found = [merge(crowd.votes, first)]
    for fresh in (3 * s + 1, 3 * s + 2):
        (p,) = out_of_fold(crowd.x_train, crowd.votes, found[-1:], predictor, fresh)
        found.append(merge(crowd.votes, p))
    return found


def from_predictions(crowd, s):
    wds = waum.weighted_dawid_skene(crowd.votes)
    (p,) = out_of_fold(crowd.x_train, crowd.votes, [wds], predictor, 3 * s)
    theirs = rounds(crowd, s, lambda votes, p: crowdlab(votes, p).labels, p)
    ours = rounds(crowd, s, combine, p)
    return {
        "averaged": replace(wds, proba=(wds.proba + 2 * p) / 3),
        "CROWDLAB in 1 round": theirs[0],
        "CROWDLAB": theirs[-1],
        "relabel in 1 round": ours[0],
        "relabel, rounded": replace(ours[-1], proba=np.eye(p.shape[1])[ours[-1].labels]),
        "relabel": ours[-1],
    }


# %% [markdown]
# Every setting above was chosen on simulated crowds, on held-out votes and on LabelMe's validation
# split. The test labels and the true training labels are used here, and only to report.
#
# ## The real crowds
#
# The rivals that ignore the features are all the methods of `waum aggregate`: the paper's five,
# the four variants of Dawid–Skene (DS) in [Appendix E](10_appendix_e_extensions.ipynb), and
# `aggregate_auto`, [a mean of six models](../docs/aggregation.md). The paper's network then learns from
# each set of labels.

# %% tags=["nbval-ignore-output"]
names = {"mv": "MV", "soft": "Naive soft", "ds": "DS", "glad": "GLAD", "wds": "WDS"}
names |= {"dirichlet": "DS, Dirichlet", "auto": "aggregate_auto"}
blind = {names.get(key, f"DS, {key}"): method for key, method in METHODS.items()}
seeds, labelled = seeds_from(seed, repetitions), {}


def from_votes(crowd):
    """Each seed's labels. Only the majority's ties depend on the seed."""
    fixed = {name: method(crowd.votes) for name, method in blind.items()}
    return [fixed | {"MV": waum.majority_vote(crowd.votes, s)} for s in seeds]


def trial(crowd):
    labels = labelled[crowd.name] = [
        own | from_scores(crowd, s) | from_predictions(crowd, s)
        for own, s in zip(from_votes(crowd), seeds, strict=True)
    ]
    crowds = [crowd] * repetitions
    return {
        "label recovery": recovered(crowds, labels),
        "test accuracy": tested(crowds, labels, seeds, recipe),
    }


present = {crowd.name: crowd for crowd in real_crowds(run, real)}
trials = {name: trial(crowd) for name, crowd in present.items()}
right = {f"{name}: {metric}": own for name, t in trials.items() for metric, own in t.items()}
if right:
    means = pd.DataFrame({k: {m: r.mean() for m, r in own.items()} for k, own in right.items()})
    order = list(next(iter(trials.values()))["test accuracy"])
    caption = (
        f"Means over {repetitions} seeds. Pruning leaves tasks unlabelled, so it has no recovery."
    )
    run.table("relabel_real_crowds", means.loc[order].rename_axis("labels"), caption)

# %% tags=["nbval-ignore-output"]
if "Music" in present:
    music = present["Music"]
    k = music.votes.n_classes
    lighter = waum.dirichlet_dawid_skene(music.votes, prior=1 / k)
    say(
        f"“DS, Dirichlet” recovers {means.at['DS, Dirichlet', 'Music: label recovery']:.3f} of Music's "
        f"labels. Its prior gives each worker {k**2} imaginary votes, one per cell, and the median "
        f"worker cast {np.median(music.votes.votes_per_worker):.0f} real ones. With one imaginary vote "
        f"per row it recovers {waum.accuracy(lighter.proba, music.y_train):.3f}."
    )

# %% [markdown]
# ## A second judge
#
# The paper's network learns noisy labels by heart, so it has much to gain from cleaner ones. The regularised
# logistic regression of [the notebook on real crowds](13_real_crowds.ipynb) resists them by itself. We train
# it as that notebook does, with each method's regularisation chosen on the validation split. For Music that
# split is every seventh training song, so the other songs are labelled anew without it.

# %% tags=["nbval-ignore-output"]
peers = ["CROWDLAB in 1 round", "CROWDLAB"]
rivals, linear = [*blind, *peers], {}
for name in present:
    crowd, labels = getattr(waum.datasets, name.lower())(), labelled[name]
    if name == "Music":
        crowd = hold_out(crowd, every=7)
        labels = [
            own | from_predictions(scaled(crowd), s)
            for own, s in zip(from_votes(crowd), seeds, strict=True)
        ]
    labels = [{m: own[m] for m in [*rivals, "relabel"]} for own in labels]
    own = tested_linear(unit_length(crowd, standardise=name == "Music"), labels)
    right[f"{name}: regularised test accuracy"] = own
    linear[name] = {m: r.mean() for m, r in own.items()}
if linear:
    caption = f"Test accuracy of the regularised logistic regression, mean of {repetitions} seeds."
    run.table("relabel_regularised", pd.DataFrame(linear).rename_axis("labels"), caption)

# %% [markdown]
# Are the gaps in these two tables more than luck? Each interval below pairs two methods seed by seed and
# task by task, and covers both the luck of training and the luck of having these tasks.

# %% tags=["nbval-ignore-output"]
leads = {
    k: {m: gain(own["relabel"], own[m], same_tasks=True) for m in rivals}
    for name in trials
    for k, own in right.items()
    if k.startswith(name)
}
for name in trials:
    panels = {
        key.removeprefix(f"{name}: "): {m: 100 * np.array(gap) for m, gap in own.items()}
        for key, own in leads.items()
        if key.startswith(name)
    }
    title = f"{name}: the lead of relabel over each rival, in points"
    figure = intervals_figure(panels)
    figure.suptitle(title)
    figure.set_figwidth(10)
    run.figure(f"relabel_{name.lower()}", figure, f"{title}, with its 95% interval.")

# %% [markdown]
# ## Where it may not help
#
# The method rests on one assumption: that a worker's mistakes, given the true class, do not depend on the
# features. The paper's simulated workers break it, since they *are* functions of the features. A network
# could learn their mistakes, and then confirm them. The first five crowds below have such workers.
#
# Each draw has new points and workers fitted to them, so these are not the single draws of
# [Section 4](04_experiments.ipynb) and the appendices, and their figures can be far from those.

# %% tags=["nbval-ignore-output"]
rows, simulated = {}, {}
for name in SIMULATED if simulators == "all" else simulators:
    crowds, labels = [SIMULATED[name](s) for s in seeds_from(seed, draws)], []
    for s, crowd in enumerate(crowds, seed):
        ours = waum.relabel(crowd.x_train, crowd.votes, recipe=predictor, seed=s)
        labels.append({m: blind[m](crowd.votes) for m in ("DS", "WDS")} | {"relabel": ours})
    own = recovered(crowds, labels)
    simulated[name] = {m: gain(own["relabel"], own[m]) for m in ("DS", "WDS")}
    rows[name] = {m: r.mean() for m, r in own.items()}
    rows[name] |= {f"lead over {m}": points(gap) for m, gap in simulated[name].items()}
caption = (
    f"Label recovery with simulated workers, {draws} crowds each; leads in points [95% interval]."
)
table = pd.DataFrame(rows).T.rename_axis("crowd")
run.table("relabel_simulated", table, caption, stand_in=guessed(rows))

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
for key, own in leads.items():
    best, peer = (min(group, key=lambda m: own[m].mean) for group in (blind, peers))
    unsure = [m for m, gap in own.items() if gap.verdict() == "undecided"]
    verdict = "met in the mean only" if unsure else "met"
    if any(gap.mean <= 0 for gap in own.values()):
        verdict = "missed"
    say(
        f"- **{key}: target {verdict}.** relabel reaches {right[key]['relabel'].mean():.3f}: "
        f"{points(own[best])} points against the best method without features ({best}), and "
        f"{points(own[peer])} against the better CROWDLAB. "
        + (
            f"The interval holds zero for {len(unsure)} of the {len(own)} rivals."
            if unsure
            else "No interval holds zero."
        )
    )
for name, trial_of in trials.items():
    own = trial_of["test accuracy"]
    gaps = {m: points(gain(own[m], own["WDS"], True)) for m in order[len(blind) :][:4]}
    listed = "; ".join(f"{m} {gap}" for m, gap in gaps.items())
    over_lot = points(gain(own["pruned, α=0.1"], own["pruned by lot"], same_tasks=True))
    say(
        f"- **{name}, weighing against dropping.** Gain in test accuracy over WDS: {listed}. "
        f"Pruning by the WAUM gains {over_lot} over pruning by lot."
    )
gaps = {name: own["WDS"] for name, own in simulated.items()}
words = "ahead of WDS on", "behind WDS on", "not told apart from WDS on"
say(f"- **With simulated workers**, relabel's label recovery is {sort_by_sign(gaps, *words)}.")

# %% [markdown]
# At the default parameters, relabel's firm gain is in LabelMe's labels. Its test lead there is large with
# the paper's network, and within noise of the best rivals with the regularised classifier, where even MV
# beats that network's best. If you want a classifier and not the labels, regularise it first.
#
# Of the methods tried here, only `relabel` is in the package. The last cell holds the finding to a tolerance.

# %%
if run.full and "LabelMe" in trials:
    assert leads["LabelMe: label recovery"]["WDS"].mean > 0.02
    assert leads["LabelMe: test accuracy"]["WDS"].mean > 0.02
