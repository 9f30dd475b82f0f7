# ---
# jupyter:
#   waum:
#     quick:
#       alphas: [0.1]
#       epochs: 30
#       repetitions: 2
# ---

# %% [markdown]
# # Two real crowds: LabelMe and Music
#
# **The paper's simulated workers are three classifiers. Does the WAUM help with people?**
#
# It finds their wrong labels, provided that one network learns all the votes. But pruning those tasks
# hardly changes how well a classifier does. On LabelMe, what matters is how strongly the classifier is
# regularised. On Music, it is how the workers are weighted.
#
# Neither data set is in the paper. Both were labelled by Mechanical Turk workers:
#
# - **LabelMe** (Rodrigues and Pereira, 2018): photographs of 8 kinds of scene. Each is described by 512
#   numbers from VGG-16, a network trained on other pictures.
# - **Music** (Rodrigues, Pereira and Ribeiro, 2013): song excerpts of 10 genres, as 124 audio features.

# %% tags=["parameters"]
alphas = [0.01, 0.1, 0.25]  # shares of tasks to prune; the validation split picks one
repetitions = 10
epochs = 150
seed = 0
music_votes = ""  # another file of votes on Music's songs, in place of the published one
output = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from companion.claims import wins
from companion.plots import histograms_figure, intervals_figure, lines_figure
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation import (
    STRENGTHS,
    baselines,
    controls,
    paper_recipe,
    prepare,
    prune_at_random,
    pruned,
    score_crowds,
    seeds_from,
    train_and_test_linear,
)

run = Run("13_real_crowds", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds = seeds_from(seed, repetitions)

# %% [markdown]
# ## A real crowd is sparse and uneven
#
# In LabelMe no task has more than three votes. A few workers did much of the work, and most did little.

# %%
labelme = prepare(waum.datasets.labelme())
votes = labelme.votes
counts = {
    "votes per task": {"": votes.votes_per_task},
    "votes per worker": {"": votes.votes_per_worker.astype(float)},
    "worker's accuracy": {"": labelme.worker_accuracy()},
}
figure = histograms_figure(counts, ylabels=["tasks", "workers", "workers"])
run.figure(
    "labelme_crowd",
    figure,
    "The workers of LabelMe.",
    alt="Histograms of the votes per task, the votes per worker and the workers' accuracies.",
)

# %% [markdown]
# ## Does a low WAUM point at wrong labels?
#
# We score the tasks both ways: with a network per worker, as [Algorithm 1](03_waum.ipynb) does, and
# [stacked](../docs/glossary.md#stacked-waum), with one network for all the votes. The true labels, which
# no method sees, tell us where the majority is wrong. A score's [AUROC](../docs/glossary.md#auroc) is the
# chance that it puts such a task below one where the majority is right: 0.5 is a coin toss.


# %%
def score(crowd):
    return {
        name: score_crowds(crowd, seeds, paper_recipe(epochs), stacked=stacked, standardise=True)
        for name, stacked in [("WAUM", False), ("WAUM stacked", True)]
    }


scores = score(labelme)
wrong = waum.majority_vote(votes, seed).labels != labelme.y_train
auroc = {name: roc_auc_score(wrong, -each[0].waum) for name, each in scores.items()}

# %% tags=["hide-input"]
panels = {
    f"{name} (AUROC {auroc[name]:.2f})": {
        "majority right": each[0].waum[~wrong],
        "majority wrong": each[0].waum[wrong],
    }
    for name, each in scores.items()
}
caption = "LabelMe: the two WAUMs, by whether the majority is right."
run.figure(
    "labelme_waum",
    histograms_figure(panels),
    caption,
    alt="Histograms of each WAUM where the majority is right, and where it is wrong.",
)

# %% [markdown]
# A worker's own network has a few dozen votes for 512 features, too few to tell a wrong vote from an unusual
# one. The stacked network sees every vote, so it can. That is why `waum.identify` stacks by itself
# unless the workers have hundreds of votes.
#
# ## Every method, and a classifier on each
#
# All our real crowds follow one protocol. A logistic regression learns a method's soft labels, with the
# classes weighted equally. A *validation split*, some tasks that are set aside with their true labels,
# chooses α and the regression's $C$: the smaller $C$, the closer its weights are held to zero. It also sets
# how sharp the predicted probabilities are. The test labels choose nothing.
#
# Besides the paper's methods there are three controls: [WDS](../docs/glossary.md#wds), which is Algorithm 1
# with nothing pruned; as many tasks pruned at random; and the true labels.


# %%
def every_method(crowd, scores):
    """The labels of each method, and the classifiers that they train. Pruning comes at each α."""
    votes, extra = crowd.votes, controls(crowd, seeds, [])
    labels = baselines(votes, seeds) | extra
    for a in alphas:
        for name, each in scores.items():
            labels[f"{name} α={a:g}"] = pruned(each, a)
        labels[f"Random pruning α={a:g}"] = [prune_at_random(votes, a, s) for s in seeds]
    return train_and_test_linear(crowd, labels)


def at_best_alpha(comparison):
    """For each method, the name of its row with the best validation accuracy."""
    validation = comparison.table()["validation accuracy"]
    return validation.groupby(lambda row: row.split(" α=")[0], sort=False).idxmax()


compared = {"LabelMe": every_method(labelme, scores)}


# %% tags=["hide-input"]
def report(comparison):
    table = comparison.table(list(at_best_alpha(comparison)))
    table = table.drop(columns=["validation accuracy", "validation accuracy sd"])
    table = table.drop(columns=["C sd", "tasks kept sd"]).round({"tasks kept": 0})
    table = table.astype({"tasks kept": int}).assign(C=table["C"].map("{:g}".format))
    caption = (
        f"{comparison.crowd.name}, real workers: mean ± sd over {repetitions} seeds; no sd where nothing is "
        "random. α and C are chosen on validation. Train accuracy is that of the labels, on the kept tasks."
    )
    run.table(comparison.crowd.name.lower(), table, caption, n=repetitions)


report(compared["LabelMe"])

# %% [markdown]
# Pruning raises the train accuracy by construction, since only the kept tasks count. The test accuracy is
# what matters.
#
# ## On LabelMe, regularisation matters more than aggregation
#
# Here is the validation accuracy behind those choices of $C$. For comparison we add the simplest classifier
# there is, the **nearest class centroid**: it averages the features of each class, and gives a new picture
# the class whose average points in the closest direction.

# %% tags=["hide-input"]
labels, best = compared["LabelMe"].labels, at_best_alpha(compared["LabelMe"])
shown = ["MV", "DS", "WDS", "WAUM stacked", "True labels"]
first = {name: labels[best[name]][:1] for name in shown}
runs = pd.concat(train_and_test_linear(labelme, first, [c]).runs for c in STRENGTHS)
centroids = labelme.x_train.T @ labels["Naive soft"][0].proba
centroids /= np.linalg.norm(centroids, axis=0)
on_validation = waum.accuracy(labelme.x_valid @ centroids, labelme.y_valid)
on_test = waum.accuracy(labelme.x_test @ centroids, labelme.y_test)
figure = lines_figure(
    {"LabelMe": runs.pivot_table("validation accuracy", "C", "method")[shown]},
    levels={"nearest centroid": on_validation},
    xscale="log",
    ylabel="validation accuracy",
    xlabel="C (less regularised →)",
)
caption = "Logistic regression on each method's labels, and the centroids of the naive soft labels; one seed."
run.figure(
    "labelme_regularisation",
    figure,
    caption,
    alt="Validation accuracy against C, a line per method.",
)
loose = runs.query("method == 'MV' and C == 10")["test accuracy"].mean()
say(
    f"With C = 10, the majority's labels give a test accuracy of {loose:.3f}. "
    f"The nearest centroid gives {on_test:.3f}."
)

# %% [markdown]
# With true labels, a freer classifier does better. With the crowd's labels it does worse, because the workers'
# mistakes are systematic and it learns them too. A centroid cannot: it only averages.
#
# ## Music
#
# Music has no validation split, so `prepare` makes one of every seventh training song, and its votes go
# unused. The features have different units, so it standardises them too.

# %% tags=["nbval-ignore-output"]
try:
    music = prepare(waum.datasets.music(music_votes))
except MissingData as error:
    run.lacks(error)
else:
    compared["Music"] = every_method(music, score(music))
    report(compared["Music"])

# %% [markdown]
# ## What we found
#
# Two things are random in a test accuracy: the seed, and which tasks happen to be in the test set. These
# [paired intervals](../docs/glossary.md#paired-interval) cover both. One that crosses zero tells nothing apart.
# Each is still one crowd: other workers on other tasks might rank the methods otherwise.

# %% tags=["hide-input", "nbval-ignore-output"]
gaps = {}
for name, comparison in compared.items():
    best = at_best_alpha(comparison)
    others = best.drop(["WAUM stacked", "True labels"])
    gaps[f"{name}: gain in test accuracy"] = {
        method: comparison.gain(best["WAUM stacked"], row) for method, row in others.items()
    }
    sides = comparison.right[best["WAUM stacked"]], comparison.right[best["WDS"]]
    claim = f"On {name}, pruning by the stacked WAUM improves accuracy"
    run.claim(claim, f"{name}: {repetitions} seeds, and the test tasks", *sides)
caption = "Real workers: the stacked WAUM's gain over each other method, with its 95% interval."
run.figure(
    "real_gains",
    intervals_figure(gaps),
    caption,
    alt="A dot on its interval for each rival method, on LabelMe and on Music.",
)
lines = zip(compared, gaps.values(), strict=True)
say("\n".join(f"- On **{name}**, the stacked WAUM is {wins(gains)}." for name, gains in lines))

# %% [markdown]
# To put a method of your own in these tables, see [`waum.compare`](../docs/compare.md). To get better labels
# from such a crowd, see [`waum.label`](beyond/18_features_in_the_label.ipynb).
#
# ## Exercise
#
# Replace the `...` and run the cell.
#
# **Build.** Write the nearest class centroid by cosine: from features and soft labels, return
# the class of each row of `x_new`.

# %% tags=["exercise"]
from companion.exercises import check


def nearest_centroid(x, proba, x_new):
    return ...


check("nearest_centroid", nearest_centroid)

# %% [markdown]
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
run.check(
    auroc["WAUM stacked"] > max(0.7, auroc["WAUM"] + 0.1),
    "on LabelMe the stacked WAUM finds wrong labels, far better than a network per worker does",
)
over_wds = gaps["LabelMe: gain in test accuracy"]["WDS"].mean
from_regularising = compared["LabelMe"].of("MV").mean() - loose
run.check(
    from_regularising > abs(over_wds) + 0.03,
    "on LabelMe, regularisation moves the test accuracy more than pruning does",
)
