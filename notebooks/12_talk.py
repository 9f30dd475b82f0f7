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
# **How can we simulate tasks whose difficulty we know? And can we remove the *spammers*, the workers who answer at
# random, without removing those who are merely weak?**
#
# We make pictures of one colour with a known share of stray pixels, and workers who misjudge that share. On such a
# crowd, a simple score of each worker finds the spammers without fail. If they are left in, the talk's classifier
# collapses. So does ours, but only with a learning rate that is far too large for raw pixels. The talk does not
# give its rate, so we take the main paper's.
#
# The simulator is that of the talk's own paper: Lefort, Charlier, Salmon and Joly, "Crowdsourcing label
# noise simulation on image classification tasks", Journées de Statistique, 2022. `waum.simulate.colours` is a
# smaller one, with 8 × 8 pictures, that other notebooks use.

# %% tags=["parameters"]
difficulties = [0.2, 0.45]
rates = [0.1, 0.01, 0.001]  # learning rates; the first is compared with print
repetitions = 10
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

import waum
from companion.plots import answers_figure, gallery_figure, histograms_figure, lines_figure
from companion.run import Run, say
from waum.evaluation import paper_recipe, seeds_from, summarise, train_and_test
from waum.simulate import NAMES, colour_crowd, colour_tasks
from waum.train import Job, train_many

settings = {"repetitions": (repetitions, 10), "epochs": (epochs, 150), "rate": (rates[0], 0.1)}
run = Run("12_talk", output, **settings)

# %% [markdown]
# ## Tasks
#
# The classes are the eight corners of the RGB cube. Each has three *neighbours*, one channel away: red has
# black, yellow and magenta. A task starts as 64 × 64 pixels of one colour, and draws a share for each
# neighbour, $\nu \sim \mathrm{Dirichlet}(\frac13, \frac13, \frac13)$. Then each pixel switches, with
# probability $d$, to the neighbour that leads a draw from $\mathrm{Dirichlet}(\nu)$, and the picture is
# blurred a little. So $d$ *is* the task's difficulty.

# %%
tasks = {f"d = {d}": colour_tasks(seed, n_tasks=160, difficulty=d) for d in difficulties}

# %% tags=["hide-input"]
rows = {
    name: each.pictures[np.unique(each.colour, return_index=True)[1]]
    for name, each in tasks.items()
}
caption = "Simulated tasks, by true colour and difficulty."
run.figure(
    "talk_tasks",
    gallery_figure(rows, list(NAMES)),
    caption,
    alt="Squares of eight colours, speckled more in the harder row.",
)

# %% [markdown]
# ## Workers
#
# A worker is asked two questions.
#
# 1. *Is this the colour?* They perceive a share of stray pixels, drawn from a Beta distribution of mean $d$,
#    and say yes if it is under one half.
# 2. *If not, which neighbour is it?* They perceive each, by a Beta draw of mean $(1 - d)\,\nu$, and name the
#    largest.
#
# A worker's skill is the variance of those draws: one of four levels, for each pair of neighbouring colours.
# A **spammer** answers any of the eight colours at random.

# %%
crowds = {
    name: colour_crowd(each, seed, n_workers=25, n_spammers=6) for name, each in tasks.items()
}

# %% tags=["hide-input"]
caption = "The votes of 25 simulated workers. The last 6 are spammers."
run.figure(
    "talk_answers",
    answers_figure(crowds),
    caption,
    alt="A row of coloured answers per worker; the last six rows are noise.",
)
for name, crowd in crowds.items():
    right, honest = crowd.worker_accuracy(), crowd.good_workers
    say(
        f"At {name}, honest workers are right {right[honest].mean():.0%} of the time, and spammers "
        f"{right[~honest].mean():.0%}."
    )

# %% [markdown]
# The harder the tasks, the more an honest worker's row looks like a spammer's.
#
# ## Raykar and Yu's spam score
#
# What marks a spammer is not being wrong but being *independent of the truth*. In their
# [confusion matrix](../docs/glossary.md#confusion-matrix) $\pi^{(j)}$, which has a row of answers for each
# of the $K$ true classes, all the rows are alike. The score measures how far apart the rows are:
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
by_hand.round(2).to_frame("score").T

# %% [markdown]
# The worker who is always wrong scores as high as the perfect one: their votes are just as informative. In a
# real crowd, Dawid–Skene supplies the matrices, and k-means with two clusters splits the scores.

# %%
panels = {}
for name, crowd in crowds.items():
    score = waum.spam_score(waum.dawid_skene(crowd.votes).confusions)
    flagged, honest = waum.spammers(score), crowd.good_workers
    panels[f"spam score at {name}"] = {"honest": score[honest], "spammers": score[~honest]}
    say(
        f"At {name}, the split flags {flagged[~honest].sum()} of the {(~honest).sum()} spammers "
        f"and {flagged[honest].sum()} honest workers."
    )

# %% tags=["hide-input"]
figure = histograms_figure(panels, ylabels=["workers"] * len(panels), xlim=(0, 1))
run.figure(
    "talk_spam_scores",
    figure,
    "Spam scores of the simulated workers, by their true kind.",
    alt="Histograms with the spammers near a score of 0, apart from the honest workers.",
)

# %% [markdown]
# The split always finds two groups, so in a crowd with no spammer it flags the weaker workers. Look at the
# scores before you trust it.
#
# ## A crowd that is mostly spammers
#
# There are 500 tasks with $d$ between 0 and 0.6, of which 30% are kept for testing, and two crowds: 100
# workers with 88 spammers, and 25 with 17. A logistic regression on the raw pixels learns each task's vote
# shares, first from all the votes, then without the flagged workers. Its optimiser is not given, so we
# take the main paper's SGD, from weights of zero. Each repetition draws new pictures and new workers.
#
# *Top-1* is the test accuracy, and *top-2* allows the classifier two guesses. *Second best* is how often its
# second guess is the neighbour with the largest $\nu$: whether it has learnt what a task is confused with.


# %% tags=["hide-input"]
def in_training_span(crowd):
    """The pictures in an orthonormal basis of the training ones: 350 numbers in place of 12,288.

    A linear model that starts at zero never leaves that span, so SGD learns the same model there.
    """
    train, test = (x.reshape(len(x), -1).astype(float) for x in (crowd.x_train, crowd.x_test))
    squares, directions = np.linalg.eigh(train @ train.T)
    lengths = np.sqrt(np.where(squares > 1e-10 * squares[-1], squares, np.inf))
    x_train, x_test = directions * squares / lengths, test @ train.T @ directions / lengths
    return replace(crowd, x_train=x_train, x_test=x_test)


class FromZero(Job):
    """A job whose weights start at zero, as a logistic regression's usually do."""

    def first_weights(self, widths):
        return [np.zeros_like(layer) for layer in super().first_weights(widths)]


def ranking_accuracies(proba, colour, runner_up):
    first, second = np.argsort(-proba, axis=1, kind="stable")[:, :2].T
    return {
        "top-1": np.mean(first == colour),
        "top-2": np.mean((first == colour) | (second == colour)),
        "second best": np.mean(second == runner_up),
    }


# %%
seeds = seeds_from(seed, repetitions)
draws, runners_up, labels, flagged_wrongly = [], [], {}, 0
for each in seeds:
    pictures = colour_tasks(each)
    for n_workers, n_spammers in [(100, 88), (25, 17)]:
        crowd = colour_crowd(pictures, each, n_workers=n_workers, n_spammers=n_spammers)
        flagged = waum.spammers(waum.spam_score(waum.dawid_skene(crowd.votes).confusions))
        flagged_wrongly += (flagged == crowd.good_workers).sum()
        cleaned = crowd.votes.keep_votes(~flagged[crowd.votes.worker])
        for side, votes in {"with": crowd.votes, "without": cleaned}.items():
            labels.setdefault(f"{n_workers} workers, {side} spammers", []).append(
                waum.naive_soft(votes)
            )
    draws.append(in_training_span(crowd))  # the same pictures, in fewer numbers
    runners_up.append(pictures.runner_up[len(crowd.x_train) :])

runs = []
for rate in rates:
    recipe = paper_recipe(epochs, lr=rate, hidden=())
    trained = train_and_test(draws, labels, seeds, recipe, dict.fromkeys(labels, FromZero))
    for name, networks in trained.networks.items():
        for n, crowd in enumerate(draws):
            proba = networks[[n]].predict(crowd.x_test)[0]
            accuracies = ranking_accuracies(proba, crowd.y_test, runners_up[n])
            runs.append({"method": name, "rate": rate, **accuracies})
runs = pd.DataFrame(runs)

# %% tags=["hide-input", "nbval-ignore-output"]
metrics = ["method", "top-1", "top-2", "second best"]
at_rate = {rate: own[metrics] for rate, own in runs.groupby("rate", sort=False)}
caption = (
    f"Logistic regression on the votes of simulated workers, at the learning rate {rates[0]:g}: "
    f"mean ± sd over {repetitions} draws."
)
run.table("talk_paper", summarise(at_rate[rates[0]]), caption, item="Talk's paper", n=repetitions)

# %% [markdown]
# **Do not read the last digits.** At this rate training is chaotic: even with 64-bit numbers, another
# processor moves a single run by up to 0.1. So we give these twelve numbers no verdict, and note only what
# is far larger than that. With 100 workers the classifier collapses as printed. With 25 workers ours
# collapses too, where the printed one keeps a part of its accuracy.
#
# ## The spammers, or the learning rate?
#
# Guessing among eight colours gives 0.125, so the printed 0.19 is a classifier that has learnt almost nothing.
# That should surprise you. Spammers spread their votes evenly, so they flatten a soft label but mostly leave
# its peak in place. Let us change one thing at a time.

# %% tags=["hide-input", "nbval-ignore-output"]
top_1 = runs.groupby(["rate", "method"], sort=False)["top-1"].mean().unstack().sort_index()
top_1 = top_1.rename_axis(index="learning rate")
by_crowd = {
    name: top_1.filter(like=name).rename(columns=lambda column: column.partition(", ")[2])
    for name in ("100 workers", "25 workers")
}
figure = lines_figure(by_crowd, xscale="log", ylim=(0, 1), ylabel="test accuracy")
run.figure(
    "talk_rates",
    figure,
    f"Simulated workers: the mean of {repetitions} draws.",
    alt="Test accuracy against the learning rate, with and without spammers, for two crowds.",
)

small, large = by_crowd["100 workers"].iloc[0], by_crowd["100 workers"].loc[rates[0]]
clean = small["without spammers"]
say(
    f"With 100 workers, no spammers and the rate {small.name:g}, accuracy is {clean:.2f}. From there:\n\n"
    f"- keeping the spammers takes it to {small['with spammers']:.2f};\n"
    f"- changing the rate to {large.name:g} takes it to {large['without spammers']:.2f};\n"
    f"- doing both takes it to {large['with spammers']:.2f}."
)

# %% [markdown]
# At the default rates, the collapse needs both. A picture has 12,288 numbers, so a step of 0.1 throws the
# weights far past their optimum. Sharp labels still steer them to the right answer. Labels that spammers have
# made nearly flat are too faint a signal to survive that.

# %% [markdown]
# The talk ends on three open questions, which have a notebook each:
# [can we recover $d$](beyond/22_real_ambiguity.ipynb),
# [can difficulty enter the aggregation](beyond/18_features_in_the_label.ipynb), and
# [what happens with many rare classes](beyond/17_choosing_alpha.ipynb)? Its count of spammers in CIFAR-10H is in
# [Appendix F](11_appendix_f_cifar10h_votes.ipynb).

# %% [markdown]
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Build.** Three classes make up 80%, 10% and 10% of the tasks. Give the confusion matrix of a
# worker who is right 80% of the time and has a spam score of 0.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("accurate_spammer", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# The slides print two numbers of the same experiment. We cannot redraw the talk's crowd, so they are
# judged against the spread of our draws, or 0.1 if that is more.

# %% tags=["hide-cell", "nbval-ignore-output"]
slides = runs[runs["method"].str.startswith("100")].rename(columns={"top-1": "accuracy"})
slides = slides.assign(method=slides["method"].str.removeprefix("100 workers, "))
first = slides.loc[slides["rate"] == rates[0], ["method", "accuracy"]]
caption = f"The talk's two numbers, with 100 simulated workers: mean ± sd over {repetitions} draws."
run.table("talk_spammers", summarise(first), caption, item="Talk", n=repetitions)

# %% tags=["hide-cell"]
accuracy = {name: own["accuracy"] for name, own in first.groupby("method")}
gain = run.claim(
    "Removing spammers improves accuracy",
    f"colours, 88 spammers in 100: {repetitions} fresh draws",
    accuracy["without spammers"],
    accuracy["with spammers"],
    crowd="colours",
    method="without spammers",
    against="with spammers",
)
run.check(np.allclose(by_hand, waum.spam_score(list(examples.values()))), "the score is as by hand")
tiny = colour_crowd(colour_tasks(n_tasks=60, size=4), n_spammers=0)
job, gentle = (
    FromZero(np.arange(42), waum.naive_soft(tiny.votes).proba),
    paper_recipe(9, lr=0.03, hidden=()),
)
both = [
    train_many(c.x_train, [job], gentle).predict(c.x_test) for c in (tiny, in_training_span(tiny))
]
run.check(np.allclose(*both, atol=1e-4), "the regression in the span is the one on the pixels")
run.check(flagged_wrongly == 0, "the split flags the spammers and nobody else")
run.check(gain.mean > 0.4, "with the spammers in, the classifier collapses")
run.check(clean - large["without spammers"] < 0.1, "the rate alone costs little")
fall = small["with spammers"] - large["with spammers"]
run.check(fall > 0.2, "a small rate undoes much of the collapse")
