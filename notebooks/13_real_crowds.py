# ---
# jupyter:
#   waum:
#     check:
#       alphas: [0.1]
#       epochs: 30
#       repetitions: 2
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
# Neither data set is in the paper. Both were labelled by Mechanical Turk workers:
#
# - **LabelMe** (Rodrigues and Pereira, 2018): photographs of 8 kinds of scene, as VGG-16 features.
# - **Music** (Rodrigues, Pereira and Ribeiro, 2013): song excerpts of 10 genres, as audio features.

# %% tags=["parameters"]
alphas = [0.01, 0.1, 0.25]  # the validation split picks one
repetitions = 10
epochs = 150
seed = 0
music_votes = ""  # the path of mturk_answers.csv, if it is not in the data folder
output = "../results"

# %%
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from waum.errors import MissingData
from waum.paper.claims import accuracy_claims, wins
from waum.paper.experiment import baselines, controls, prune_at_random, seeds_from, summarise
from waum.paper.real import CENTROID, chosen, grid, hold_out, unit_length
from waum.paper.run import Run, say
from waum.plots.charts import histograms_figure, lines_figure
from waum.scoring.identify import identify_many

run = Run("13_real_crowds", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds = seeds_from(seed, repetitions)
labelme = unit_length(waum.datasets.labelme())
labelme

# %% [markdown]
# ## A real crowd is sparse and uneven
#
# No task has more than three votes, and while a few workers did much of the work, most did little.

# %% tags=["nbval-ignore-output"]
votes = labelme.votes
counts = {
    "votes per task": {"": votes.votes_per_task},
    "votes per worker": {"": votes.votes_per_worker.astype(float)},
    "worker's accuracy": {"": labelme.worker_accuracy()},
}
figure = histograms_figure(counts, ylabels=["tasks", "workers", "workers"])
run.figure("labelme_crowd", figure, "The workers of LabelMe.")

# %% [markdown]
# ## Does a low WAUM point at wrong labels?
#
# We score the tasks both ways, with one network per worker and with one for all, and check each score
# against the true labels, which no method sees.


# %% tags=["nbval-ignore-output"]
def score(crowd):
    return {
        name: identify_many(
            crowd.x_train, crowd.votes, seeds, epochs=epochs, stacked=stacked, standardise=True
        )
        for name, stacked in [("WAUM", False), ("WAUM stacked", True)]
    }


scores = score(labelme)
wrong = waum.majority_vote(votes, seed).labels != labelme.y_train
auroc = {name: roc_auc_score(wrong, -each[0].waum) for name, each in scores.items()}
panels = {
    f"{name} (AUROC {auroc[name]:.2f})": {
        "majority right": each[0].waum[~wrong],
        "majority wrong": each[0].waum[wrong],
    }
    for name, each in scores.items()
}
run.figure(
    "labelme_waum",
    histograms_figure(panels),
    "LabelMe: the two WAUMs, by whether the majority is right.",
)

# %% [markdown]
# An AUROC of 0.5 is a coin toss. A worker's own network has a few dozen votes for 512 features, too few to
# tell a wrong vote from an unusual one. The stacked network sees every vote, so it can. Score with
# `stacked=True` unless every worker has hundreds of votes.
#
# ## Every method, and a classifier on each
#
# The classifier is a logistic regression on the soft labels, with the classes weighted equally. The validation
# split chooses its regularisation $C$, the temperature of its softmax, and α. The test labels choose nothing. We
# add the simplest classifier there is: the **nearest class centroid**, by cosine, from the naive soft labels.


# %%
def every_method(crowd, scores):
    votes, extra = crowd.votes, controls(crowd, seeds, alphas[0])
    blind = baselines(votes, seeds) | {name: extra[name] for name in ("WDS", "True labels")}
    labels = {(name, 0.0): results for name, results in blind.items()}
    for a in alphas:
        labels |= {
            (name, a): [waum.prune(votes, s, a) for s in each] for name, each in scores.items()
        }
        labels["Random pruning", a] = [prune_at_random(votes, a, s) for s in seeds]
    centroid = grid(crowd, {("Nearest class centroid", 0.0): blind["Naive soft"]}, [CENTROID])
    return pd.concat([grid(crowd, labels), centroid], ignore_index=True)


def report(crowd, runs):
    best = chosen(runs)
    table = summarise(best.drop(columns="validation accuracy"))
    table = table.assign(**{"tasks kept": table["tasks kept"].round().astype(int)})
    table[["α", "C"]] = table[["α", "C"]].map(lambda value: f"{value:g}" if value else "")
    caption = (
        f"{crowd.name}, real workers: mean ± sd over {repetitions} seeds; no sd where nothing is random. "
        "α and C are chosen on validation. Label recovery counts the kept tasks only."
    )
    run.table(crowd.name.lower(), table, caption, n=repetitions)
    return {name: own["test accuracy"] for name, own in best.groupby("method")}


# %% tags=["nbval-ignore-output"]
runs = every_method(labelme, scores)
tested = {"LabelMe": report(labelme, runs)}

# %% [markdown]
# ## On LabelMe, regularisation matters more than aggregation
#
# Here is the validation accuracy behind those choices of $C$.

# %% tags=["nbval-ignore-output"]
shown = runs[runs["α"].isin([0, alphas[-1]]) & (runs["C"] > 0)]
by_strength = shown.pivot_table("validation accuracy", "C", "method")
by_strength = by_strength[["MV", "DS", "WDS", "WAUM stacked", "True labels"]]
figure = lines_figure(
    {"LabelMe": by_strength},
    xscale="log",
    ylabel="validation accuracy",
    xlabel="C (less regularised →)",
)
run.figure(
    "labelme_regularisation",
    figure,
    f"Logistic regression on each method's labels; the WAUM at α = {alphas[-1]:g}.",
)
loose = runs.query("method == 'MV' and C == 10")["test accuracy"].mean()
say(f"With C = 10, the majority's labels give a test accuracy of {loose:.3f}.")

# %% [markdown]
# With true labels, a freer classifier does better. With the crowd's labels it does worse, because the workers'
# mistakes are systematic and it learns them too. A centroid cannot: it only averages.
#
# ## Music
#
# Music has no validation split, so every seventh training song becomes one, and its votes go unused. The
# features have different units, so we standardise them first.

# %% tags=["nbval-ignore-output"]
try:
    music = unit_length(hold_out(waum.datasets.music(music_votes), every=7), standardise=True)
except MissingData as error:
    run.lacks(error)
else:
    tested["Music"] = report(music, every_method(music, score(music)))

# %% [markdown]
# The centroid's success does not carry over: on audio features, one mean per genre is too simple a model.
#
# ## What we found
#
# The intervals cover the seeds only. With one crowd and one test set, a gap of a point or two could reverse on
# other data, and one of 0.001 is a single test image.

# %% tags=["nbval-ignore-output"]
for name, accuracy in tested.items():
    gains = {variant: accuracy_claims(run, name, variant, accuracy) for variant in scores}
    best = max(
        accuracy.keys() - {"True labels"}, key=lambda method: (accuracy[method].mean(), method)
    )
    say(
        f"- On **{name}** the best test accuracy is that of {best} ({accuracy[best].mean():.3f}). "
        + " ".join(f"{variant} is {wins(each)}." for variant, each in gains.items())
    )
    table = pd.DataFrame(
        {variant: each["gain in test accuracy"] for variant, each in gains.items()}
    )
    caption = f"{name}, real workers: each WAUM's paired gain in test accuracy."
    run.table(f"gains_{name.lower()}", table.rename_axis("against"), caption)
assert tested["LabelMe"]["Nearest class centroid"].mean() > loose + 0.03
if run.full:
    assert auroc["WAUM stacked"] > auroc["WAUM"] + 0.1

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write the nearest class centroid by cosine: from features and soft labels, return
# the class of each row of `x_new`.

# %% tags=["exercise"]
from exercises import check


def nearest_centroid(x, proba, x_new):
    return ...


check("nearest_centroid", nearest_centroid)

# %% [markdown]
# **2. Predict.** A method prunes 25% of the tasks and recovers 88% of the kept labels. Between
# which two values was its recovery on all the tasks? Answer with a list of two.

# %% tags=["exercise"]
answer = ...
check("recovery_bounds", answer)
