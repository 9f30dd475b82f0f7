# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix D. More simulations
#
# **Does data augmentation hurt when labels are noisy, and what does pruning do on a crowd where it
# is not needed, or where the hard tasks are the ones that matter?**
#
# With the default parameters augmentation hurts, though far less than Table 5 prints. Where the classes are
# well apart, pruning gains nothing. Where the hard tasks carry the shape of the classes, it does harm.
# The protocol, the methods and the three workers are those of [Section 4](04_experiments.ipynb).

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
repetitions = 10
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import pandas as pd

import waum
from companion import causes
from companion.claims import change, main_claims, wins, workers_table
from companion.plots.points import methods_figure, workers_figure
from companion.readings import Accumulating, usual_readings
from companion.run import Run, say
from waum.evaluation.draws import compare_draws
from waum.evaluation.paired import paired
from waum.evaluation.protocol import ALPHAS, baselines, compare, experiment, seeds_from, waum_name
from waum.scoring.identify import identify_many
from waum.train import Job, Recipe

run = Run("09_appendix_d_simulations", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds, recipe, ours = seeds_from(seed, repetitions), Recipe(epochs=epochs), waum_name(alpha)

# %% [markdown]
# ## D.1 Augmentation
#
# *Augmentation* shows the network altered copies of its training tasks. Here, each time that a point is
# drawn, it is moved with probability $p$:
#
# $$x_{\text{aug}} = x + \mathcal N(0,\ 0.5^2).$$
#
# It keeps its label. The two circles are 0.6 apart, so this noise often carries a point into the
# other class. We read the paper as augmenting the final network only: the WAUM is scored on the
# points as they are.

# %%
two = waum.simulate.two_circles()
scores = identify_many(two.x_train, two.votes, seeds, recipe=recipe)
labels = {
    "Naive soft": [waum.naive_soft(two.votes)] * repetitions,
    "WAUM α=0.01": [waum.prune(two.votes, each, 0.01) for each in scores],
}
chances = [0, 0.1, 0.25, 0.5, 0.75]


# %% tags=["hide-input", "nbval-ignore-output"]
def trained_with(job, chances):
    """A network for each method, chance p and repetition, under the key (method, p)."""
    rows = {(name, p): labels[name] for name in labels for p in chances}
    jobs = {(name, p): partial(job, augment=p) for name, p in rows}
    return compare_draws([two] * repetitions, rows, seeds, recipe, jobs)


def table_5(right):
    """From {(method, p): repetitions × test tasks} to the paper's layout."""
    rows = {name: {} for name in labels}
    for (name, p), each in right.items():
        accuracy = pd.Series(np.mean(each, axis=1))
        rows[name] |= {f"p={p}": accuracy.mean(), f"p={p} sd": accuracy.std()}
    return pd.DataFrame(rows).T.rename_axis("method")


augmented = trained_with(Job, chances)
caption = (
    "Test accuracy on two_circles with augmentation, simulated workers: mean ± sd of "
    f"{repetitions} repetitions. The printed naive soft values for p = 0.1 to 0.5 are our best "
    "reading of a damaged copy."
)
run.table(5, table_5(augmented.right), caption, n=repetitions)
ends = {name: [augmented.right[name, p].mean(axis=1) for p in (0, 0.75)] for name in labels}
for name, (plain, noisy) in ends.items():
    say(f"With {name}, going from p = 0 to p = 0.75 {change(paired(noisy, plain))}.")

# %% [markdown]
# The printed rows take one large step down as soon as $p > 0$, and then fall about as gently as ours. Their
# first column repeats Table 2, so the rest may come from another set-up. Of the two guesses in the last
# section, one gives the printed naive soft row: noise that is written back into the data, and so
# accumulates. Neither gives the WAUM's row.
#
# ## D.2 Ambiguity made visible
#
# Figure 4 showed only each label's likeliest class. Here a point fades to grey as its label gets less
# sure.

# %% tags=["hide-input", "nbval-ignore-output"]
shown = baselines(two.votes, [seed]) | {ours: [waum.prune(two.votes, scores[0], alpha)]}
about = (
    "soft training labels from the simulated workers (above), and test probabilities (below), "
    "for one seed"
)
figure = methods_figure(compare(two, shown, [seed], recipe), list(shown), soft=True)
run.figure(8, figure, f"two_circles: {about}.")
doubts = [f"{name} {1 - result.confidence.mean():.2f}" for name, (result,) in shown.items()]
say(f"The mean probability left to the other class: {', '.join(doubts)}.")

# %% [markdown]
# Naive soft labels hesitate wherever the linear worker, who is no better than a coin, dissents: over half of
# the plane. Dawid–Skene hardly hesitates at all, even where it is wrong. GLAD and the weighted labels lie
# in between.
#
# ## What α removes

# %% tags=["hide-input", "nbval-ignore-output"]
three = waum.simulate.three_circles()
(scored,) = identify_many(three.x_train, three.votes, [seed], recipe=recipe)
by_alpha = {waum_name(a): [waum.prune(three.votes, scored, a)] for a in ALPHAS}
figure = methods_figure(compare(three, by_alpha, [seed], recipe), list(by_alpha))
caption = "what each α prunes, and the network that follows, for one seed"
run.figure(9, figure, f"three_circles, simulated workers: {caption}.")

# %% [markdown]
# The cuts are nested, since they are quantiles of one score. As α grows they eat into the boundary between
# the outer rings. The [playground](20_playground.ipynb) has a slider for it.
#
# ## make_classification: nothing to prune
#
# Here the classes are well apart, and two of the three workers are good.

# %%
clusters = waum.simulate.make_classification()
scores_clusters, on_clusters = experiment(clusters, seeds, recipe, alpha)

# %% tags=["hide-input", "nbval-ignore-output"]
anatomy = (
    f"simulated workers: votes, AUM, share of the trust, and the WAUM cut at α = {alpha:g}, "
    "for one seed"
)
figure = workers_figure(clusters, scores_clusters[0], alpha)
run.figure(10, figure, f"make_classification, {anatomy}.")
figure = methods_figure(on_clusters, list(shown), soft=True)
run.figure(11, figure, f"make_classification: {about}.")
legend = (
    f"simulated workers: mean ± sd of {repetitions} repetitions. Train accuracy counts the kept "
    "tasks only."
)
run.table(6, on_clusters.table(), f"make_classification, {legend}", n=repetitions)

# %% [markdown]
# Down the WAUM rows, train accuracy climbs with α and test accuracy does not follow: the labels are not
# getting better, the hard ones are just no longer counted.
#
# ## two_moons: the hard tasks are the point
#
# No worker sees the crescents: the two good ones draw a nearly straight line, which cuts off the tips. The
# WAUM prunes along that line, so it removes the few tasks that could have bent it.

# %%
moons = waum.simulate.two_moons()
scores_moons, on_moons = experiment(moons, seeds, recipe, alpha)

# %% tags=["hide-input", "nbval-ignore-output"]
run.figure(12, workers_figure(moons, scores_moons[0], alpha), f"two_moons, {anatomy}.")
run.figure(13, methods_figure(on_moons, list(shown), soft=True), f"two_moons: {about}.")
run.table(7, on_moons.table(), f"two_moons, {legend}", n=repetitions)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
for comparison in (on_clusters, on_moons):
    gains = main_claims(run, comparison, alpha)
    say(f"- On **{comparison.crowd.name}**, in test accuracy, {ours} is {wins(gains)}.")
quarter = paired(on_moons.of("WAUM α=0.25"), on_moons.of("WDS"))
say(f"- On two_moons, pruning a quarter of the tasks {change(quarter)}.")

# %% [markdown]
# The WAUM measures how hard a task is to learn. It cannot know whether that is noise to be dropped or
# structure to be kept, and the paper is right to warn of it.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** A point lies 0.3 from a straight class boundary. What is the chance that the noise
# of D.1 carries it across?

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("crossing_chance", answer)

# %% [markdown]
# **2. Build.** Write the augmentation of D.1: return a copy of `x` in which each row is moved with
# probability `p`.


# %% tags=["exercise"]
def augment(x, p, rng):
    return ...


check("augment", augment)

# %% [markdown]
# ## Bookkeeping and checks
#
# The folded cells hold the workers' accuracies, and the search for the causes of what differs from print.
# Tables 6 and 7 go through the readings of [Section 4](04_experiments.ipynb). For Table 5 we have no source,
# only two guesses at an easy slip: the noise is **left on at test time**, or it is **written back into the
# data**, so that a point keeps all its moves.

# %% tags=["hide-cell"]
caption = "The simulated workers of make_classification. The printed values are another crowd's."
run.table("workers_make_classification", workers_table(clusters), caption, item="Table 6 caption")
caption = "The simulated workers of two_moons."
run.table("workers_two_moons", workers_table(moons), caption, item="Table 7 caption")


# %% tags=["hide-cell", "nbval-ignore-output"]
def right_under_noise(networks, p):
    rng = np.random.default_rng(seed)
    moved = rng.random((repetitions, len(two.x_test), 1)) < p
    tests = two.x_test + moved * rng.normal(0, 0.5, (repetitions, *two.x_test.shape))
    return [networks[[r]].predict(x)[0].argmax(axis=1) == two.y_test for r, x in enumerate(tests)]


def slips():
    noisy = {
        (name, p): right_under_noise(networks, p)
        for (name, p), networks in augmented.networks.items()
        if p > 0
    }
    accumulated = trained_with(Accumulating, chances[1:]).right
    return {
        "noise on the test points too (a guess)": table_5(noisy),
        "noise that accumulates (a guess)": table_5(accumulated),
    }


say(causes.RULE)
run.diagnose("Table 5", slips, repetitions)
for item, comparison in {"Table 6": on_clusters, "Table 7": on_moons}.items():
    rows = causes.differing_rows(run, item)
    run.diagnose(item, partial(usual_readings, comparison, rows, seeds, recipe), repetitions)

# %% tags=["hide-input", "nbval-ignore-output"]
say("\n".join(f"- {causes.summary(run, f'Table {n}')}" for n in (5, 6, 7)))
for name, (plain, noisy) in ends.items():
    versus = f"two_circles, {name}: p = 0 against p = 0.75"
    harm = run.claim("Augmentation harms test accuracy", versus, plain, noisy)
    run.check(harm.mean > 0.02, f"with {name}, strong augmentation costs accuracy")
versus = "two_moons: WDS against WAUM α=0.25"
harm = run.claim("Pruning harms two_moons", versus, on_moons.of("WDS"), on_moons.of("WAUM α=0.25"))
run.check(harm.mean > 0, "on two_moons, pruning a quarter costs accuracy")
mean = on_clusters.table()["test accuracy"]
useless = mean.filter(like="WAUM").max() < mean["WDS"] + 0.02
run.check(useless, "on make_classification, pruning gains nothing")
