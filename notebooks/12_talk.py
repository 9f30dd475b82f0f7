# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # The talk. Simulating a crowd, and finding its spammers
#
# **How can we simulate tasks whose difficulty we know, and can we remove the workers who answer at
# random without removing those who are merely weak?**
#
# The talk, "Crowdsourcing label noise simulation on image classification tasks", gives its simulator in a
# few slides. Where they are silent, we say what we chose.

# %% tags=["parameters"]
difficulties = [0.2, 0.45]
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

import waum
from waum.features import scaler
from waum.paper.experiment import compare, seeds_from, summarise
from waum.paper.run import Run, say
from waum.plots.charts import histograms_figure
from waum.plots.scheme import answers_figure, gallery_figure
from waum.simulate.images import NAMES, NEIGHBOURS, pictures
from waum.train import Recipe

run = Run("12_talk", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Tasks
#
# The classes are the eight corners of the RGB cube. Each has three neighbours, one channel away.

# %%
dict(zip(NAMES.tolist(), NAMES[NEIGHBOURS].tolist(), strict=True))

# %% [markdown]
# A task starts as a picture of one colour $y$ (8 × 8 pixels, our choice). It draws a taste for its
# neighbours, $\nu \sim \mathrm{Dirichlet}(\frac13, \frac13, \frac13)$. Then each pixel switches, with
# probability $d$, to the neighbour that leads a draw from $\mathrm{Dirichlet}(\nu)$. So $d$ *is* the task's
# difficulty.

# %%
nu = rng.dirichlet([1 / 3] * 3, 8)
rows = {
    f"d = {d}": pictures(rng, np.arange(8), np.full(8, d), nu) for d in (0.05, *difficulties, 0.6)
}
run.figure(
    "talk_tasks",
    gallery_figure(rows, list(NAMES)),
    "Simulated tasks, by true colour and difficulty.",
)

# %% [markdown]
# ## Workers
#
# A worker is asked two questions.
#
# 1. *Is $y$ the colour?* They perceive a share of foreign pixels, drawn from a Beta law of mean $d$.
# 2. *If not, which neighbour is it?* They perceive each, by a Beta law of mean $(1 - d)\,\nu$, and name the
#    largest.
#
# A worker's capability is the variance of those laws, one for each pair of colours. We read "no" to the first
# question as a perceived share above one half: with a coin toss instead, the variance would have no effect.
# We draw each variance between 5% and 50% of the largest possible. A **spammer** answers any of the eight
# colours at random.

# %%
crowds = {
    f"d = {d}": waum.simulate.colours(seed, n_tasks=160, n_workers=25, n_spammers=6, difficulty=d)
    for d in difficulties
}
run.figure(
    "talk_answers",
    answers_figure(crowds),
    "The votes of 25 simulated workers. The last 6 are spammers.",
)
for name, crowd in crowds.items():
    right = crowd.worker_accuracy()
    say(
        f"At {name}, honest workers are right {right[:19].mean():.0%} of the time, and spammers {right[19:].mean():.0%}."
    )

# %% [markdown]
# The harder the tasks, the more an honest worker's row looks like a spammer's.
#
# ## Raykar and Yu's spam score
#
# What marks a spammer is not being wrong but being *independent of the truth*: all the rows of their confusion
# matrix are alike. The score measures how far apart the rows are:
#
# $$s^{(j)} = \frac{1}{K(K-1)} \sum_{c < c'} \sum_k \big(\pi^{(j)}_{ck} - \pi^{(j)}_{c'k}\big)^2.$$


# %%
def spam_score(pi):
    return sum(((a - b) ** 2).sum() for a, b in combinations(pi, 2)) / (len(pi) * (len(pi) - 1))


examples = {
    "perfect": [[1, 0], [0, 1]],
    "always wrong": [[0, 1], [1, 0]],
    "weak": [[0.7, 0.3], [0.3, 0.7]],
    "tosses a coin": [[0.5, 0.5], [0.5, 0.5]],
    "always says 0": [[1, 0], [1, 0]],
}
by_hand = pd.Series({name: spam_score(np.array(pi)) for name, pi in examples.items()})
assert np.allclose(by_hand, waum.spam_score(list(examples.values())))
by_hand.round(2).to_frame("score").T

# %% [markdown]
# The worker who is always wrong scores as high as the perfect one: their votes are just as informative. In a
# real crowd, Dawid–Skene supplies the matrices, and two-means splits the scores into two groups.

# %%
panels = {}
for name, crowd in crowds.items():
    score = waum.spam_score(waum.dawid_skene(crowd.votes).confusions)
    flagged, honest = waum.spammers(score), crowd.good_workers
    panels[f"spam score at {name}"] = {"honest": score[honest], "spammers": score[~honest]}
    say(
        f"At {name}, the split flags {flagged[~honest].sum()} of the 6 spammers and {flagged[honest].sum()} honest workers."
    )
figure = histograms_figure(panels, ylabels=["workers"] * len(panels), xlim=(0, 1))
run.figure("talk_spam_scores", figure, "Spam scores of the simulated workers, by their true kind.")

# %% [markdown]
# Two-means always finds two groups, so in a crowd with no spammer it flags the weaker workers. Look at the scores
# before you trust the split.
#
# ## 100 workers, 88 spammers
#
# A logistic regression learns the naive soft labels of 500 tasks with $d \in (0, 0.6)$, first from all the
# votes, then without the flagged workers. We let every worker see every task, standardise the pixels, and use
# the paper's optimiser. Each repetition draws a new crowd.


# %%
def with_and_without(seed, votes_per_task=None, standardise=True):
    crowd = waum.simulate.colours(seed, n_workers=100, n_spammers=88, votes_per_task=votes_per_task)
    votes = crowd.votes
    flagged = waum.spammers(waum.spam_score(waum.dawid_skene(votes).confusions))
    if standardise:
        scale = scaler(crowd.x_train)
        crowd = replace(crowd, x_train=scale(crowd.x_train), x_test=scale(crowd.x_test))
    labels = {
        "with spammers": [waum.naive_soft(votes)],
        "without spammers": [waum.naive_soft(votes.keep_votes(~flagged[votes.worker]))],
    }
    runs = compare(crowd, labels, [seed], Recipe(epochs=epochs, hidden=())).runs
    return runs.rename(columns={"test accuracy": "accuracy"}).assign(flagged=flagged.sum())


def over_crowds(**reading):
    return pd.concat([with_and_without(s, **reading) for s in seeds_from(seed, repetitions)])


# %% tags=["nbval-ignore-output"]
runs = over_crowds()
caption = f"Logistic regression on the votes of 100 simulated workers: mean ± sd over {repetitions} crowds."
run.table(
    "talk_spammers", summarise(runs.drop(columns="flagged")), caption, item="Talk", n=repetitions
)
say(f"The split flags {runs['flagged'].mean():.1f} workers on average.")

# %% [markdown]
# Spammers spread their votes evenly, so they mostly flatten a soft label. Where they move its peak, they do so
# at random, and a regression that has converged averages much of that out. What they ruin is its confidence: see the ECE. The talk prints a far
# lower accuracy with spammers. We try two other readings that should make the peak harder to find.

# %% tags=["nbval-ignore-output"]
readings = {"raw pixels": {"standardise": False}, "10 votes per task": {"votes_per_task": 10}}
run.diagnose(
    "Talk", lambda: {name: summarise(over_crowds(**r)) for name, r in readings.items()}, repetitions
)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
accuracy = {name: own["accuracy"] for name, own in runs.groupby("method")}
gain = run.claim(
    "Removing spammers improves test accuracy",
    "colours, 88 spammers in 100: without against with",
    accuracy["without spammers"],
    accuracy["with spammers"],
)
printed = [run.printed("Talk", f"{side} spammers", "accuracy") for side in ("with", "without")]
say(
    f"Removing the flagged workers changes test accuracy by {gain}; the talk has {printed[1] - printed[0]:+.2f}."
)
if run.full:
    assert gain.mean > 0.03 and abs(runs["flagged"].mean() - 88) < 2

# %% [markdown]
# The talk ends on three open questions, which have a notebook each:
# [can we recover $d$](16_finding_ambiguous_tasks.ipynb),
# [can difficulty enter the aggregation](18_features_in_the_label.ipynb), and
# [what happens with many rare classes](19_rare_classes.ipynb)? Its count of spammers in CIFAR-10H is in
# [Appendix F](11_appendix_f_cifar10h_votes.ipynb).

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** A worker is right 80% of the time on each of two classes. What is their spam
# score?

# %% tags=["exercise"]
from exercises import check

answer = ...
check("spam_by_hand", answer)

# %% [markdown]
# **2. Change.** Three classes make up 80%, 10% and 10% of the tasks. Give the confusion matrix of a
# worker who is right 80% of the time and has a spam score of 0.

# %% tags=["exercise"]
answer = ...
check("accurate_spammer", answer)
