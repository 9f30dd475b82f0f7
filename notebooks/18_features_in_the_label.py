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
    points,
    real_crowds,
    recovered,
    sort_by_sign,
    tested,
)
from waum.paper.experiment import prune_at_random, seeds_from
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
# A small case: two workers who are right three times in four, and a classifier that errs on one task in twenty. On the first
# task both workers are wrong, and on the second they disagree.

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
# The rivals that ignore the features are all the methods of `waum aggregate`, under their names there.
# The paper's network then learns from each set of labels.


# %% tags=["nbval-ignore-output"]
def trial(crowd):
    seeds = seeds_from(seed, repetitions)
    blind = {name: method(crowd.votes) for name, method in METHODS.items()}
    labels = [
        blind
        | {"mv": waum.majority_vote(crowd.votes, s)}
        | from_scores(crowd, s)
        | from_predictions(crowd, s)
        for s in seeds
    ]
    crowds = [crowd] * repetitions
    return {
        "label recovery": recovered(crowds, labels),
        "test accuracy": tested(crowds, labels, seeds, recipe),
    }


trials = {crowd.name: trial(crowd) for crowd in real_crowds(run, real)}
right = {f"{name}: {metric}": own for name, t in trials.items() for metric, own in t.items()}
if right:
    means = pd.DataFrame({k: {m: r.mean() for m, r in own.items()} for k, own in right.items()})
    order = list(next(iter(trials.values()))["test accuracy"])
    caption = (
        f"Means over {repetitions} seeds. Pruning leaves tasks unlabelled, so it has no recovery."
    )
    run.table("relabel_real_crowds", means.loc[order].rename_axis("labels"), caption)

# %% [markdown]
# Are those gaps more than luck? Each interval below pairs the two methods seed by seed and task by task,
# and covers both the luck of training and the luck of having these tasks.

# %% tags=["nbval-ignore-output"]
rivals = [*METHODS, "CROWDLAB in 1 round", "CROWDLAB"]
leads = {
    k: {m: gain(own["relabel"], own[m], same_tasks=True) for m in rivals}
    for k, own in right.items()
}
for name in trials:
    panels = {
        f"lead in {metric}, in points": {
            m: 100 * np.array(g) for m, g in leads[f"{name}: {metric}"].items()
        }
        for metric in trials[name]
    }
    caption = f"{name}: the lead of relabel over each rival, with its 95% interval."
    run.figure(f"relabel_{name.lower()}", intervals_figure(panels), caption)

# %% [markdown]
# ## Where it may not help
#
# The method rests on one assumption: that a worker's mistakes, given the true class, do not depend on the
# features. The paper's simulated workers break it as badly as can be, since they *are* functions of the
# features. A network can learn their mistakes, and then confirm them.

# %% tags=["nbval-ignore-output"]
rows, simulated = {}, {}
for name in SIMULATED if simulators == "all" else simulators:
    crowds, labels = [SIMULATED[name](s) for s in seeds_from(seed, draws)], []
    for s, crowd in enumerate(crowds, seed):
        ours = waum.relabel(crowd.x_train, crowd.votes, recipe=predictor, seed=s)
        labels.append({m: METHODS[m](crowd.votes) for m in ("ds", "wds")} | {"relabel": ours})
    own = recovered(crowds, labels)
    simulated[name] = {m: gain(own["relabel"], own[m]) for m in ("ds", "wds")}
    rows[name] = {m: r.mean() for m, r in own.items()}
    rows[name] |= {f"lead over {m}": points(gap) for m, gap in simulated[name].items()}
caption = (
    f"Label recovery with simulated workers, {draws} crowds each; leads in points [95% interval]."
)
run.table("relabel_simulated", pd.DataFrame(rows).T.rename_axis("crowd"), caption)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
for key, own in leads.items():
    blind, peer = (min(group, key=lambda m: own[m].mean) for group in (METHODS, rivals[-2:]))
    unsure = [m for m, gap in own.items() if gap.verdict() == "undecided"]
    verdict = "met in the mean only" if unsure else "met"
    if any(gap.mean <= 0 for gap in own.values()):
        verdict = "missed"
    say(
        f"- **{key}: target {verdict}.** relabel reaches {means.at['relabel', key]:.3f}: "
        f"{points(own[blind])} points against the best method without features ({blind}), and "
        f"{points(own[peer])} against the better CROWDLAB. "
        + (
            f"The interval holds zero for: {', '.join(unsure)}."
            if unsure
            else "No interval holds zero."
        )
    )
for name, trial_of in trials.items():
    own = trial_of["test accuracy"]
    gaps = {m: points(gain(own[m], own["wds"], True)) for m in order[len(METHODS) :][:4]}
    listed = "; ".join(f"{m} {gap}" for m, gap in gaps.items())
    say(f"- **{name}, weighing against dropping.** Gain in test accuracy over WDS: {listed}.")
gaps = {name: own["wds"] for name, own in simulated.items()}
words = "ahead of WDS on", "behind WDS on", "not told apart from WDS on"
say(f"- **With simulated workers**, relabel's label recovery is {sort_by_sign(gaps, *words)}.")

# %% [markdown]
# Of the methods tried here, only `relabel` is in the package. The test accuracies are those of the paper's
# small network, which learns noisy labels by heart; [a regularised linear classifier](13_real_crowds.ipynb)
# is a different judge. The last cell holds the finding to a tolerance.

# %%
if run.full and "LabelMe" in trials:
    assert leads["LabelMe: label recovery"]["wds"].mean > 0.02
    assert leads["LabelMe: test accuracy"]["wds"].mean > 0.02
