# ---
# jupyter:
#   waum:
#     quick:
#       repetitions: 3
# ---

# %% [markdown]
# # Section 1. Introduction
#
# **When a crowd disagrees, is it the workers' fault or the task's, and why does it matter?**
#
# It can be either. A worker's error goes away when we ask more people. An ambiguous task stays
# ambiguous however many we ask, and with only a few votes the two look alike. The paper looks for
# the ambiguous tasks, so as to leave them out of training.

# %% tags=["parameters"]
download = False  # True fetches CIFAR-10's pictures (170 MB) if they are not here yet
repetitions = 10
seed = 0
output = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import waum
from companion.images import cifar10h
from companion.images.tallies import in_words
from companion.plots.charts import lines_figure
from companion.plots.images import gallery
from companion.plots.scheme import pipeline_figure
from companion.run import Run, say
from waum.errors import MissingData
from waum.simulate.difficulties import LEVELS
from waum.simulate.images import pictures

run = Run("01_introduction", output, repetitions=(repetitions, 10))

# %% [markdown]
# ## What is in this picture?
#
# About fifty people were shown each of these small pictures, and chose one of ten classes. Decide for
# yourself before you read their votes. (Here and elsewhere, a caption says
# [stand-in](../docs/glossary.md#stand-in) if anything was substituted, even a copy of the same
# pictures.)


# %% tags=["hide-input", "nbval-ignore-output"]
def six_examples(counts):
    """Chosen by the votes alone: two with one dissenter, two split evenly, the two most scattered."""
    ranked, total = -np.sort(-counts, axis=1), counts.sum(axis=1)
    one_dissenter = np.flatnonzero(ranked[:, 0] == total - 1)
    split = np.flatnonzero(ranked[:, 1] >= 0.45 * total)
    scattered = np.argsort(ranked[:, 0] / total, kind="stable")
    return np.column_stack([one_dissenter[:2], split[:2], scattered[:2]]).ravel()


def top_three(row):
    others = np.sort(row)[:-3].sum()
    return in_words(row)[:3] + ([f"others {others:.0f}"] if others else [])


def show_disputes(counts):
    shown = six_examples(counts)
    titles = ["one dissenter", "two camps", "no agreement"] * 2
    tallies = [top_three(row) for row in counts[shown]]
    credit = (
        "Real votes from CIFAR-10H (Peterson, Battleday, Griffiths and Russakovsky, 2019; "
        "CC BY-NC-SA 4.0), on pictures from CIFAR-10 (Krizhevsky, 2009)."
    )
    if found := cifar10h.pictures_at_hand(shown):
        pixels, source = found
        figure = gallery(pixels, titles, tallies, columns=3)
        run.figure("disputed_pictures", figure, credit, stand_in=source)
    else:
        say("The pictures are not on this computer; `download = True` fetches them. The votes are:")
        say("\n".join(f"- {a}: {', '.join(b)}" for a, b in zip(titles, tallies, strict=True)))
        say(credit)
    favourite = counts.max(axis=1) / counts.sum(axis=1)
    say(
        f"Of the {len(counts):,} pictures, {np.mean(favourite < 1):.0%} have at least one dissenting "
        f"vote. Only on {np.mean(favourite < 2 / 3):.0%} does a third of the crowd or more dissent."
    )


try:
    if download:
        cifar10h.any_voted_pictures()
    show_disputes(cifar10h.vote_counts())
except MissingData as error:
    run.lacks(error)

# %% [markdown]
# Where one person in fifty dissents, that person made an **error**. Where the crowd splits, nobody is
# at fault: the picture is **ambiguous**. Fifty votes tell the two apart. But votes cost money, so most
# data sets have about three for each picture, and "two against one" could be either.
#
# ## From tasks to a network
#
# A **task** is something to label, and $x_i$ stands for the **features** of task $i$, such as its
# pixels. Each **worker** $w_j$ sees some of the tasks and gives a **vote** $y_i^{(j)}$ on each. The
# true label $y_i^\star$ is never observed. So a crowd's data is a list of votes. Here four invented
# workers name the main colour of three pictures:

# %%
table = pd.DataFrame(
    {
        "task": [1, 1, 1, 2, 2, 2, 3, 3, 3],
        "worker": [1, 2, 3, 1, 2, 4, 1, 3, 4],
        "label": ["blue", "blue", "blue", "yellow", "yellow", "blue", "black", "blue", "cyan"],
    }
)
votes = waum.Votes.from_frame(table)
votes

# %% [markdown]
# **Aggregation** turns each task's votes into one label. The label is **hard** if it names one class,
# and **soft** if it gives each class a probability. A network then learns to predict those labels
# from the features.

# %% tags=["hide-input"]
blue, yellow = 1, 6
difficulty, mix = np.array([0.05, 0.05, 0.65]), np.array([[0, 0.5, 0.5]] * 3)
tasks = pictures(np.random.default_rng(seed), np.array([blue, yellow, blue]), difficulty, mix)
figure = pipeline_figure(tasks, votes, waum.naive_soft(votes).proba)
run.figure(1, figure, "From tasks to a network, with invented votes. Labels are the votes' shares.")

# %% [markdown]
# On $x_2$, worker $w_4$ made an error: anyone can see that it is yellow. Task $x_3$ is ambiguous.
#
# Not everybody sees everything. We write $\mathcal T(w_j)$ for the tasks that a worker saw, and
# $\mathcal A(x_i)$ for the workers who saw a task: here $\mathcal T(w_3) = \{1, 3\}$ and
# $\mathcal A(x_3) = \{1, 3, 4\}$.
#
# ## More votes cure errors, and not ambiguity
#
# We simulate two-class tasks of three kinds, as the paper's Appendix E.1 does. Workers always get an
# *easy* task right. On a *hard* one, good workers err 25% of the time and weak ones 45%. On a
# *random* one they all toss a coin. So the hard tasks stand for errors, and the random ones for
# ambiguity. We buy more and more votes for each task, and take the majority. What do you expect each
# curve to do?


# %% tags=["hide-input", "nbval-ignore-output"]
def majority_accuracy(n_votes, seed):
    crowd = waum.simulate.three_difficulties(seed, votes_per_task=n_votes)
    right = waum.majority_vote(crowd.votes).labels == crowd.y_train
    return {f"{name} tasks": right[crowd.difficulty == d].mean() for d, name in enumerate(LEVELS)}


grid = [(n, s) for n in (1, 3, 5, 9, 15, 25, 49) for s in range(seed, seed + max(repetitions, 1))]
index = pd.Index([n for n, _ in grid], name="votes per task")
by_votes = pd.DataFrame([majority_accuracy(*point) for point in grid], index).groupby(level=0)
mean = by_votes.mean()
figure = lines_figure({"": mean}, by_votes.std(), ylabel="accuracy of the majority")
caption = f"Simulated workers: the mean over {repetitions} crowds, ± one standard deviation."
run.figure("more_votes", figure, caption)
first, last = mean.iloc[0], mean.iloc[-1]
say(
    f"Going from 1 to {last.name} votes takes hard tasks from {first['hard tasks']:.0%} to "
    f"{last['hard tasks']:.0%}. Random tasks go from {first['random tasks']:.0%} to "
    f"{last['random tasks']:.0%}."
)

# %% [markdown]
# ## What we found
#
# Errors average out. Ambiguity does not: those votes say nothing about the class, whoever casts them.
# The paper proposes to recognise such tasks with the help of their features, and to set them aside.
#
# Next, [Section 2](02_related_work.ipynb) shows what the usual methods do, and that they never look
# at the features.
#
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Predict.** Three workers are each right 75% of the time on a two-class task, independently.
# What is the chance that their majority is right? Give two decimals.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("majority_of_three", answer)

# %% [markdown]
# **2. Change.** With weak workers, right 55% of the time, what is the smallest odd number of votes
# whose majority is right 95% of the time? Guess first, then compute it with `scipy.stats.binom`.

# %% tags=["exercise"]
answer = ...
check("votes_needed", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
run.check(last["hard tasks"] > 0.95, "49 votes nearly always settle a hard task")
run.check(abs(last["random tasks"] - 0.5) < 0.15, "49 votes leave random tasks at chance")
