# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix D. More simulations
#
# **Does data augmentation hurt when labels are noisy, and what does pruning do on a crowd where it
# is not needed, or where the hard tasks are the ones that matter?**

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
import numpy as np
import pandas as pd

import waum
from waum.paper.claims import main_claims, wins, workers_table
from waum.paper.experiment import ALPHAS, baselines, compare, experiment, seeds_from, waum_name
from waum.paper.readings import other_readings
from waum.paper.run import Run, say
from waum.plots.points import methods_figure, workers_figure
from waum.scoring.identify import identify_many
from waum.train import Recipe

run = Run("09_appendix_d_simulations", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds, recipe, ours = seeds_from(seed, repetitions), Recipe(epochs=epochs), waum_name(alpha)

# %% [markdown]
# ## D.1 Augmentation
#
# Each time that a training point is drawn, it is moved with probability $p$:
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
augmented = {p: compare(two, labels, seeds, recipe, augment=p) for p in (0, 0.1, 0.25, 0.5, 0.75)}


def table_5(accuracies):
    """From {p: {method: one accuracy per repetition}} to the paper's layout."""
    runs = {f"p={p}": pd.DataFrame(by_method) for p, by_method in accuracies.items()}
    columns = {p: r.mean() for p, r in runs.items()} | {f"{p} sd": r.std() for p, r in runs.items()}
    return pd.DataFrame(columns).rename_axis("method")


# %% tags=["nbval-ignore-output"]
table = table_5({p: {name: c.of(name) for name in labels} for p, c in augmented.items()})
caption = (
    f"Test accuracy on two_circles with augmentation, simulated workers: mean ± sd of {repetitions} repetitions. "
    "The printed naive soft values for p = 0.1 to 0.5 are our best reading of a damaged copy."
)
run.table(5, table, caption, n=repetitions)
for name in labels:
    versus = f"two_circles, {name}: p = 0 against p = 0.75"
    harm = run.claim(
        "Augmentation harms test accuracy", versus, augmented[0].of(name), augmented[0.75].of(name)
    )
    say(f"With {name}, p = 0 is ahead of p = 0.75 by {harm}.")

# %% [markdown]
# The direction is the paper's, but it prints a much steeper fall. One way to get a steeper fall is to
# leave the augmentation on at test time, an easy slip, so we try that.


# %% tags=["nbval-ignore-output"]
def tested_with_noise(networks, p):
    rng = np.random.default_rng(seed)
    moved = rng.random((repetitions, len(two.x_test), 1)) < p
    tests = two.x_test + moved * rng.normal(0, 0.5, (repetitions, *two.x_test.shape))
    return [waum.accuracy(networks[[r]].predict(x)[0], two.y_test) for r, x in enumerate(tests)]


noisy = {
    p: {name: tested_with_noise(c.networks[name], p) for name in labels}
    for p, c in augmented.items()
}
run.diagnose("Table 5", lambda: {"noise on the test points too": table_5(noisy)}, repetitions)

# %% [markdown]
# ## D.2 Ambiguity made visible
#
# Figure 4 showed only each label's likeliest class. Here a point fades to grey as its label gets less
# sure.

# %% tags=["nbval-ignore-output"]
shown = baselines(two.votes, [seed]) | {ours: [waum.prune(two.votes, scores[0], alpha)]}
about = "soft training labels from the simulated workers (above), and test probabilities (below), for one seed"
figure = methods_figure(compare(two, shown, [seed], recipe), list(shown), soft=True)
run.figure(8, figure, f"two_circles: {about}.")
doubt = pd.Series({name: 1 - result.confidence.mean() for name, (result,) in shown.items()})
say(
    "The mean probability left to the other class: "
    + ", ".join(f"{k} {v:.2f}" for k, v in doubt.items())
    + "."
)

# %% [markdown]
# Naive soft labels hesitate wherever the coin-tossing linear worker dissents, which is over half of the
# plane. Dawid–Skene hardly hesitates at all, even where it is wrong. GLAD and the weighted labels lie
# in between.
#
# ## What α removes

# %% tags=["nbval-ignore-output"]
three = waum.simulate.three_circles()
scored = waum.identify(three.x_train, three.votes, seed=seed, recipe=recipe)
by_alpha = {waum_name(a): [waum.prune(three.votes, scored, a)] for a in ALPHAS}
figure = methods_figure(compare(three, by_alpha, [seed], recipe), list(by_alpha))
run.figure(
    9,
    figure,
    "three_circles, simulated workers: what each α prunes, and the network that follows, for one seed.",
)

# %% [markdown]
# The cuts are nested, since they are quantiles of one score. As α grows they eat into the boundary between
# the outer rings.
#
# ## make_classification: nothing to prune
#
# Here the classes are well apart, and two of the three workers are good.

# %%
clusters = waum.simulate.make_classification()
caption = (
    "The simulated workers of make_classification. The printed values belong to another crowd."
)
run.table("workers_make_classification", workers_table(clusters), caption, item="Table 6 caption")

# %% tags=["nbval-ignore-output"]
scores_clusters, on_clusters = experiment(clusters, seeds, recipe, alpha)
anatomy = f"simulated workers: votes, AUM, share of the trust, and the WAUM cut at α = {alpha:g}, for one seed"
run.figure(
    10, workers_figure(clusters, scores_clusters[0], alpha), f"make_classification, {anatomy}."
)
run.figure(
    11, methods_figure(on_clusters, list(shown), soft=True), f"make_classification: {about}."
)

# %% tags=["nbval-ignore-output"]
legend = f"simulated workers: mean ± sd of {repetitions} repetitions. Train accuracy counts the kept tasks only."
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
run.table(
    "workers_two_moons",
    workers_table(moons),
    "The simulated workers of two_moons.",
    item="Table 7 caption",
)

# %% tags=["nbval-ignore-output"]
scores_moons, on_moons = experiment(moons, seeds, recipe, alpha)
run.figure(12, workers_figure(moons, scores_moons[0], alpha), f"two_moons, {anatomy}.")
run.figure(13, methods_figure(on_moons, list(shown), soft=True), f"two_moons: {about}.")

# %% tags=["nbval-ignore-output"]
run.table(7, on_moons.table(), f"two_moons, {legend}", n=repetitions)

# %% [markdown]
# As in [Section 4](04_experiments.ipynb), we put any number that differs from print through other readings
# of the paper.

# %% tags=["nbval-ignore-output"]
run.diagnose(
    "Table 6", lambda: other_readings(scores_clusters, on_clusters, seeds, recipe), repetitions
)
run.diagnose("Table 7", lambda: other_readings(scores_moons, on_moons, seeds, recipe), repetitions)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
for comparison in (on_clusters, on_moons):
    gains = main_claims(run, comparison, alpha)
    say(f"- On **{comparison.crowd.name}**, in test accuracy, {ours} is {wins(gains)}.")
versus = "two_moons: WDS against WAUM α=0.25"
harm = run.claim("Pruning harms two_moons", versus, on_moons.of("WDS"), on_moons.of("WAUM α=0.25"))
say(f"- On two_moons, pruning nothing is ahead of pruning a quarter by {harm} in test accuracy.")
if run.full:
    assert harm.mean > 0 and table.at["Naive soft", "p=0"] > table.at["Naive soft", "p=0.75"] + 0.05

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
from exercises import check

answer = ...
check("crossing_chance", answer)

# %% [markdown]
# **2. Build.** Write the augmentation of D.1: return a copy of `x` in which each row is moved with
# probability `p`.


# %% tags=["exercise"]
def augment(x, p, rng):
    return ...


check("augment", augment)
