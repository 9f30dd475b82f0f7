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

# %% tags=["parameters"]
repetitions = 10
seed = 0
output = "../results"

# %%
import numpy as np
import pandas as pd

import waum
from waum.paper.experiment import seeds_from
from waum.paper.run import Run, say
from waum.plots.charts import lines_figure
from waum.plots.scheme import pipeline_figure
from waum.simulate.difficulties import LEVELS
from waum.simulate.images import pictures

run = Run("01_introduction", output, repetitions=(repetitions, 10))

# %% [markdown]
# ## From tasks to a network
#
# A **task** $x_i$ is something to label; here, a picture whose main colour is asked for. Each
# **worker** $w_j$ sees some of the tasks and gives a **vote** $y_i^{(j)}$ on each. The true label
# $y_i^\star$ is never observed. A crowd's data is just a list of votes:

# %%
rows = [
    *[(1, 1, "blue"), (1, 2, "blue"), (1, 3, "blue")],
    *[(2, 1, "yellow"), (2, 2, "yellow"), (2, 4, "blue")],
    *[(3, 1, "black"), (3, 3, "blue"), (3, 4, "cyan")],
]
table = pd.DataFrame(rows, columns=["task", "worker", "label"])
votes = waum.Votes.from_frame(table)
votes

# %% [markdown]
# The paper writes $\mathcal T(w_j)$ for the tasks of a worker and $\mathcal A(x_i)$ for the workers
# of a task.

# %%
print("T(w3) =", table.query("worker == 3")["task"].tolist())
print("A(x3) =", table.query("task == 3")["worker"].tolist())

# %% [markdown]
# **Aggregation** turns each task's votes into one label, hard (a class) or soft (a probability for
# each class), and a network learns from those labels.

# %%
blue, yellow = 1, 6
difficulty, mix = np.array([0.05, 0.05, 0.65]), np.array([[0, 0.5, 0.5]] * 3)
tasks = pictures(np.random.default_rng(seed), np.array([blue, yellow, blue]), difficulty, mix)
figure = pipeline_figure(tasks, votes, waum.naive_soft(votes).proba)
run.figure(1, figure, "From tasks to a network, with invented votes. Labels are the votes' shares.")

# %% [markdown]
# Tasks $x_2$ and $x_3$ both have a split vote, for different reasons. On $x_2$, worker $w_4$ made
# an **error**: anyone can see that it is yellow. Task $x_3$ is **ambiguous**: careful people differ.
#
# ## More votes cure one and not the other
#
# The paper's Appendix E.1 has a crowd with both. Workers always get an *easy* task right. On a *hard*
# one they err 25% or 45% of the time, but lean to the truth. On a *random* one they toss a coin.
# We buy more and more votes for each task and take the majority.


# %%
def majority_accuracy(n_votes, seed):
    crowd = waum.simulate.three_difficulties(seed, votes_per_task=n_votes)
    right = waum.majority_vote(crowd.votes).labels == crowd.y_train
    return {f"{name} tasks": right[crowd.difficulty == d].mean() for d, name in enumerate(LEVELS)}


grid = [(n, s) for n in (1, 3, 5, 9, 15, 25, 49) for s in seeds_from(seed, repetitions)]
index = pd.Index([n for n, _ in grid], name="votes per task")
by_votes = pd.DataFrame([majority_accuracy(*point) for point in grid], index).groupby(level=0)
mean = by_votes.mean()
figure = lines_figure({"": mean}, by_votes.std(), ylabel="accuracy of the majority")
run.figure("more_votes", figure, f"Simulated workers: mean ± sd over {repetitions} crowds.")

# %% tags=["nbval-ignore-output"]
first, last = mean.iloc[0], mean.iloc[-1]
say(
    f"Going from 1 to {last.name} votes takes hard tasks from {first['hard tasks']:.0%} to "
    f"{last['hard tasks']:.0%}. Random tasks go from {first['random tasks']:.0%} to "
    f"{last['random tasks']:.0%}."
)
assert last["hard tasks"] > 0.95 and abs(last["random tasks"] - 0.5) < 0.15

# %% [markdown]
# ## What we found
#
# Errors average out, and a model of the workers can make them average out sooner. Ambiguity does
# not: the votes hold no information, whoever casts them. Worse, a model of the workers blames them
# for it. The paper's proposal is to find such tasks from their **features** and set them aside.
# [Section 2](02_related_work.ipynb) shows that the usual methods never look at the features.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** Three workers are each right 75% of the time on a two-class task, independently.
# What is the chance that their majority is right? Give two decimals.

# %% tags=["exercise"]
from exercises import check

answer = ...
check("majority_of_three", answer)

# %% [markdown]
# **2. Change.** With bad workers, right 55% of the time, what is the smallest odd number of votes
# whose majority is right 95% of the time? Guess first, then compute it.

# %% tags=["exercise"]
answer = ...
check("votes_needed", answer)
