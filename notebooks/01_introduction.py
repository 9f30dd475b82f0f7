# ---
# jupyter:
#   waum:
#     quick:
#       repetitions: 3
# ---

# %% [markdown]
# # Section 1. Introduction
#
# **When the people who label data disagree, is it their fault or the picture's?**
#
# It can be either. One person's mistake is outvoted as soon as we ask more people. A picture that is
# too unclear to have one answer stays disputed however many we ask. With the usual three opinions
# a picture, the two cases look alike. The paper proposes a way to find the unclear pictures, and to
# leave them out when training a classifier.

# %% tags=["parameters"]
download = False  # True fetches CIFAR-10's pictures (170 MB) if they are not here yet
repetitions = 10
seed = 0
output = None

# %% tags=["hide-input"]
from importlib import resources

import numpy as np
import pandas as pd

import waum
from companion.images import cifar10h
from companion.plots import BLACK, GREY, display, gallery, lines_figure, panels
from companion.run import Run, say
from waum.errors import MissingData
from waum.simulate.images import pictures

run = Run("01_introduction", output, repetitions=(repetitions, 10))

# %% [markdown]
# CIFAR-10H is a data set in which about fifty people named each of 10,000 small pictures. We choose six
# of them by those votes alone. (Here and elsewhere, a caption says
# [stand-in](../docs/glossary.md#stand-in) if anything was substituted, even a copy of the same
# pictures.)


# %% tags=["hide-input", "nbval-ignore-output"]
def six_examples(counts):
    """Two pictures with one dissenter, two split evenly, and the two most scattered."""
    ranked, total = -np.sort(-counts, axis=1), counts.sum(axis=1)
    one_dissenter = np.flatnonzero(ranked[:, 0] == total - 1)
    split = np.flatnonzero(ranked[:, 1] >= 0.45 * total)
    scattered = np.argsort(ranked[:, 0] / total, kind="stable")
    return np.column_stack([one_dissenter[:2], split[:2], scattered[:2]]).ravel()


def top_three(row):
    ranked = pd.Series(row, cifar10h.CLASSES).sort_values(ascending=False, kind="stable")
    tally = {**ranked[:3], "others": ranked[3:].sum()}
    return [f"{name} {count}" for name, count in tally.items() if count]


def show_six(name, titles, caption, alt, with_votes):
    """Draw the six pictures or, if they are not on this machine, show the recorded figure."""
    if found:
        pixels, source = found
        notes = [top_three(row) if with_votes else [] for row in counts[shown]]
        figure = gallery(pixels, titles, notes, columns=6)
        run.figure(name, figure, caption, stand_in=source, alt=alt)
    else:
        recorded = resources.files("companion") / f"{name}.png"
        display.picture(recorded.read_bytes(), alt, inches=6.5)
        display.caption(f"{caption} Recorded from an earlier run; download = True draws it anew.")


counts = found = None
try:
    counts = cifar10h.vote_counts()
    shown = six_examples(counts)
    if download:
        cifar10h.any_voted_pictures()
    found = cifar10h.pictures_at_hand(shown)
except MissingData as error:
    run.lacks(error)

# %% [markdown] tags=["slide"]
# ## What is in each picture?
#
# Choose one: airplane, automobile, bird, cat, deer, dog, frog, horse, ship or truck. Write down your
# six answers before you go on.

# %% tags=["hide-input", "nbval-ignore-output", "slide-more"]
credit = "Pictures from CIFAR-10 (Krizhevsky, 2009)."
show_six("six_pictures", "ABCDEF", credit, "Six tiny pictures, A to F.", with_votes=False)

# %% [markdown]
# Have you answered all six? Which of them would you expect other people to answer differently?
#
# ## What fifty people said

# %% tags=["hide-input", "nbval-ignore-output", "slide"]
titles = ["one dissenter", "two camps", "no agreement"] * 2
credit = (
    "Real votes from CIFAR-10H (Peterson, Battleday, Griffiths and Russakovsky, 2019; "
    "CC BY-NC-SA 4.0), on pictures from CIFAR-10 (Krizhevsky, 2009)."
)
alt = "Six tiny pictures with their votes: two with one dissenter, two split evenly, two scattered."
show_six("disputed_pictures", titles, credit, alt, with_votes=True)

# %% tags=["hide-input", "nbval-ignore-output"]
if counts is not None:
    favourite = counts.max(axis=1) / counts.sum(axis=1)
    say(
        f"Of the {len(counts):,} pictures, {np.mean(favourite < 1):.0%} have at least one dissenting "
        f"vote. Only on {np.mean(favourite < 2 / 3):.0%} does a third of the crowd or more dissent."
    )

# %% [markdown] tags=["slide"]
# ## An error, or an ambiguous picture?
#
# - Where one person in fifty dissents, that person made an **error**.
# - Where the crowd splits, nobody is at fault: the picture is **ambiguous**.
#
# Votes cost money, so many data sets have only three a picture. If they are two against one, which
# case is it?

# %% [markdown] tags=["slide-answer"]
# It could be either. Three votes alone cannot tell.

# %% [markdown] tags=["slide"]
# ## From tasks to a network
#
# A **task** is something to label, and its **features** $x_i$ describe it, as pixels do. Each
# **worker** $w_j$ gives a **vote** on some of the tasks. **Aggregation** turns a task's votes into one
# label, which a network learns to predict from the features.

# %% [markdown]
# We write $y_i^{(j)}$ for the vote of worker $j$ on task $i$. The true label $y_i^\star$ is never
# observed, so a crowd's data is a list of votes. Here four invented workers name the main colour of
# three pictures:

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
# A label is **hard** if it names one class, and **soft** if it gives each class a probability, as
# these do.

# %% tags=["hide-input", "slide-more"]
blue, yellow = 1, 6
difficulty, mix = np.array([0.05, 0.05, 0.65]), np.array([[0, 0.5, 0.5]] * 3)
tasks = pictures(np.random.default_rng(seed), np.array([blue, yellow, blue]), difficulty, mix)

figure, ((ax,),) = panels(size=(6.1, 1.9))
centred = {"ha": "center", "va": "center"}
for i, (picture, label) in enumerate(zip(tasks, waum.naive_soft(votes).proba, strict=True)):
    ax.imshow(picture, extent=(-0.38, 0.38, i + 0.38, i - 0.38))
    ax.text(-0.7, i, f"$x_{i + 1}$", size=10, **centred)
    shares = [f"{name} {p:.0%}" for name, p in zip(votes.classes, label, strict=True) if p]
    ax.text(6.9, i, "\n".join(shares), size=7, **centred)
for j in range(votes.n_workers):
    ax.text(1.75 + 1.1 * j, -0.7, f"$w_{j + 1}$", size=10, **centred)
card = {"boxstyle": "round,pad=0.5", "fc": "#F2F2F2", "ec": GREY}
for i, j, k in zip(votes.task, votes.worker, votes.label, strict=True):
    ax.text(1.75 + 1.1 * j, i, votes.classes[k], bbox=card, **centred)

layers = [1 + 0.55 * (np.arange(n) - (n - 1) / 2) for n in (3, 5, votes.n_classes)]
for left, units, following in zip((8.6, 9.3, 10), layers, [*layers[1:], []], strict=True):
    for unit in following:
        ax.plot([left, left + 0.7], [units, np.full(len(units), unit)], color=GREY, lw=0.5)
    ax.scatter([left] * len(units), units, 70, "white", edgecolors=BLACK, zorder=3)
for unit, name in zip(layers[-1], votes.classes, strict=True):
    ax.text(10.25, unit, name, va="center")

for start in (0.55, 5.6, 7.7):
    ax.annotate("", (start + 0.55, 1), (start, 1), arrowprops={"arrowstyle": "-|>", "fc": BLACK})
for position, title in {0: "tasks", 3.4: "votes", 6.9: "labels", 9.5: "network"}.items():
    ax.text(position, -1.25, title, weight="bold", size=9, **centred)
ax.set(xlim=(-1, 11.1), ylim=(2.5, -1.5))
ax.axis("off")
run.figure(
    1,
    figure,
    "From tasks to a network, with invented votes. Each label is the shares of a task's votes.",
    alt="Three pictures, the votes of four workers on them, their soft labels, and a network.",
)

# %% [markdown]
# On $x_2$, worker $w_4$ made an error: anyone can see that it is yellow. Task $x_3$ is ambiguous.
#
# Not everybody sees everything. We write $\mathcal T(w_j)$ for the tasks that a worker saw, and
# $\mathcal A(x_i)$ for the workers who saw a task: here $\mathcal T(w_3) = \{1, 3\}$ and
# $\mathcal A(x_3) = \{1, 3, 4\}$.

# %% [markdown] tags=["slide"]
# ## Do more votes help?
#
# We simulate tasks with two classes, of three kinds:
#
# - on an **easy** task, every worker is right;
# - on a **hard** one, good workers err 25% of the time, and weak ones 45%;
# - on a **random** one, they all toss a coin.
#
# We buy up to 49 votes a task. How often will the majority be right on each kind?

# %% [markdown]
# The hard tasks stand for errors, and the random ones for ambiguity. The simulation is that of the
# paper's Appendix E.1.


# %%
def majority_accuracy(n_votes, seed):
    crowd = waum.simulate.three_difficulties(seed, votes_per_task=n_votes)
    right = waum.majority_vote(crowd.votes).labels == crowd.y_train
    kinds = waum.simulate.LEVELS
    return {f"{name} tasks": right[crowd.difficulty == d].mean() for d, name in enumerate(kinds)}


grid = [(n, s) for n in (1, 3, 5, 9, 15, 25, 49) for s in range(seed, seed + max(repetitions, 1))]
index = pd.Index([n for n, _ in grid], name="votes per task")
by_votes = pd.DataFrame([majority_accuracy(*point) for point in grid], index).groupby(level=0)
mean = by_votes.mean()

# %% [markdown]
# ### More votes cure errors, but not ambiguity

# %% tags=["hide-input", "slide"]
figure = lines_figure({"": mean}, by_votes.std(), ylabel="accuracy of the majority")
caption = f"Simulated workers: the mean over {repetitions} crowds, ± one standard deviation."
alt = "Accuracy against votes per task: easy tasks stay at 1, hard ones rise, random ones do not."
run.figure("more_votes", figure, caption, alt=alt)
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
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Predict.** Weak workers are right 55% of the time on a two-class task, independently. What is the
# smallest odd number of votes whose majority is right 95% of the time? Guess first, then compute it
# with `scipy.stats.binom`.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("votes_needed", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
run.check(last["hard tasks"] > 0.95, "49 votes nearly always settle a hard task")
run.check(abs(last["random tasks"] - 0.5) < 0.15, "49 votes leave random tasks at chance")
