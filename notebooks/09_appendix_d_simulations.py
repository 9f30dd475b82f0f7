# ---
# jupyter:
#   waum:
#     quick:
#       draws: 4
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix D. More simulations
#
# **Does it hurt to add noise to the training points when their labels are already noisy? And what does dropping
# hard tasks do where there is no need for it, or where the hard tasks are the ones that matter?**
#
# Much added noise hurts, though far less than in the paper's Table 5. Where the classes lie well apart, dropping
# tasks gains nothing. Where the hard tasks carry the shape of the classes, it does harm, as the paper itself warns.
#
# The protocol, the methods and the three workers are those of [Section 4](04_experiments.ipynb), and the
# tables and figures use the paper's own points.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
repetitions = 10
epochs = 150
seed = 0  # of the training
crowd_seed = None  # of the points; None gives the paper's own
draws = 20  # of other points, on which the two claims are tested
output = None

# %% tags=["hide-input"]
from functools import partial

import pandas as pd

import waum
from companion.claims import change, draw_settings, workers_table
from companion.plots import methods_figure, workers_figure
from companion.run import Run, say
from waum.evaluation import (
    ALPHAS,
    baselines,
    experiment,
    paper_recipe,
    pruned,
    score_crowds,
    seeds_from,
    train_and_test,
    waum_name,
)
from waum.train import Job

draw, crowd = draw_settings(crowd_seed)
settings = {"repetitions": (repetitions, 10), "epochs": (epochs, 150), "draws": (draws, 20)}
run = Run("09_appendix_d_simulations", output, crowd=crowd, **settings)
seeds, recipe, ours = seeds_from(seed, repetitions), paper_recipe(epochs), waum_name(alpha)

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
def augmented(crowds, labels, seeds, chances):
    """Networks for each method and each chance p, under the key (method, p)."""
    rows = {(name, p): labels[name] for name in labels for p in chances}
    jobs = {(name, p): partial(Job, augment=p) for name, p in rows}
    return train_and_test(crowds, rows, seeds, recipe, jobs)


two = waum.simulate.two_circles(**draw)
scores = score_crowds(two, seeds, recipe, stacked=False)
labels = {
    "Naive soft": [waum.naive_soft(two.votes)] * repetitions,
    "WAUM α=0.01": pruned(scores, 0.01),
}
noisy = augmented(two, labels, seeds, [0, 0.1, 0.25, 0.5, 0.75])

# %% tags=["hide-input"]
rows = {name: {} for name in labels}
for name, p in noisy.labels:
    accuracy = pd.Series(noisy.of((name, p)))
    rows[name] |= {f"p={p}": accuracy.mean(), f"p={p} sd": accuracy.std()}
caption = (
    "Test accuracy on two_circles with augmentation, simulated workers: mean ± sd of "
    f"{repetitions} repetitions. The printed naive soft values for p = 0.1 to 0.5 are our best "
    "reading of a damaged copy."
)
run.table(5, pd.DataFrame(rows).T.rename_axis("method"), caption, n=repetitions)

# %% [markdown]
# The printed rows take one large step down as soon as $p > 0$, and then fall about as gently as ours. We do
# not know the cause of that step.
#
# ## D.2 Ambiguity made visible
#
# Figure 4 showed only each label's likeliest class. Here a point turns grey as its label gets less
# sure, and the test points show the network's predictions, and not their true class.

# %% tags=["hide-input"]
shown = baselines(two.votes, [seed]) | {ours: pruned(scores[:1], alpha)}
about = (
    "soft training labels from the simulated workers (above), and the network's predictions on the test points (below), "
    "for one seed"
)
figure = methods_figure(train_and_test(two, shown, [seed], recipe), list(shown), soft=True)
run.figure(
    8,
    figure,
    f"two_circles: {about}.",
    alt="A disc and a ring under five methods, grey where a label or a prediction is unsure.",
)
doubts = [f"{name} {1 - result.confidence.mean():.2f}" for name, (result,) in shown.items()]
say(f"The mean probability left to the other class: {', '.join(doubts)}.")

# %% [markdown]
# Naive soft labels hesitate wherever the linear worker, who is no better than a coin, dissents: over half of
# the plane. Dawid–Skene hardly hesitates at all, even where it is wrong. GLAD and the weighted labels lie
# in between.
#
# ## What α removes

# %% tags=["hide-input"]
three = waum.simulate.three_circles(**draw)
scored = score_crowds(three, [seed], recipe, stacked=False)
by_alpha = {waum_name(a): pruned(scored, a) for a in ALPHAS}
figure = methods_figure(train_and_test(three, by_alpha, [seed], recipe), list(by_alpha))
caption = "what each α prunes (above), and the test points' true classes on a shading of the network's predictions (below), for one seed"
run.figure(
    9,
    figure,
    f"three_circles, simulated workers: {caption}.",
    alt="Three rings, with more points crossed out at each larger α, and the regions then learnt.",
)

# %% [markdown]
# The cuts are nested, since they are quantiles of one score. As α grows they eat into the boundary between
# the outer rings. The [playground](beyond/20_playground.ipynb) has a slider for it.
#
# ## make_classification: nothing to prune
#
# Here the classes are well apart, and two of the three workers are good.

# %%
clusters = waum.simulate.make_classification(**draw)
scores_clusters, on_clusters = experiment(clusters, seeds, recipe, alpha)

# %% tags=["hide-input"]
anatomy = (
    f"simulated workers: votes, AUM, share of the trust, and the WAUM cut at α = {alpha:g}, "
    "for one seed"
)
figure = workers_figure(clusters, scores_clusters[0], alpha)
run.figure(
    10,
    figure,
    f"make_classification, {anatomy}.",
    alt="Four clusters of points, by vote, AUM and trust for three workers, and by WAUM.",
)
figure = methods_figure(on_clusters, list(shown), soft=True)
run.figure(
    11,
    figure,
    f"make_classification: {about}.",
    alt="Four clusters under five methods, grey where a label or a prediction is unsure.",
)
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
moons = waum.simulate.two_moons(**draw)
scores_moons, on_moons = experiment(moons, seeds, recipe, alpha)

# %% tags=["hide-input"]
run.figure(
    12,
    workers_figure(moons, scores_moons[0], alpha),
    f"two_moons, {anatomy}.",
    alt="Two crescents of points, by vote, AUM and trust for three workers, and by WAUM.",
)
run.figure(
    13,
    methods_figure(on_moons, list(shown), soft=True),
    f"two_moons: {about}.",
    alt="Two crescents under five methods, each cut by a nearly straight boundary.",
)
run.table(7, on_moons.table(), f"two_moons, {legend}", n=repetitions)

# %% [markdown]
# ## On other draws
#
# [One draw can mislead](04_fresh_draws.ipynb), so we test the appendix's two warnings on new points: that
# augmentation does harm, and that pruning two_moons does.

# %%
others = seeds_from(100 + seed, draws)
circles = [waum.simulate.two_circles(s) for s in others]
shares = {"Naive soft": [waum.naive_soft(each.votes) for each in circles]}
on_circles = augmented(circles, shares, others, [0, 0.75])

crescents = [waum.simulate.two_moons(s) for s in others]
labels = {
    "WDS": [waum.weighted_dawid_skene(each.votes) for each in crescents],
    "WAUM": pruned(score_crowds(crescents, others, recipe, stacked=False), 0.25),
}
on_crescents = train_and_test(crescents, labels, others, recipe)

# %% [markdown]
# ## What we found

# %% tags=["hide-input"]
plain, moved = ("Naive soft", 0), ("Naive soft", 0.75)
augmenting, pruning = on_circles.gain(moved, plain), on_crescents.gain("WAUM", "WDS")
say(
    f"- Over {draws} draws of two_circles, augmenting with p = 0.75 {change(augmenting)}.\n"
    f"- Over {draws} draws of two_moons, pruning a quarter of the tasks {change(pruning)}.\n"
    + "\n".join(f"- {run.matches(f'Table {n}')}" for n in (5, 6, 7))
)

# %% [markdown]
# The WAUM measures how hard a task is to learn. It cannot know whether that is noise to be dropped or
# structure to be kept, and the paper is right to warn of it.

# %% [markdown]
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Build.** Write the augmentation of D.1: return a copy of `x` in which each row is moved with
# probability `p`.


# %% tags=["exercise"]
from companion.exercises import check


def augment(x, p, rng):
    return ...


check("augment", augment)

# %% [markdown]
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
caption = "The simulated workers of make_classification. The printed values are another crowd's."
run.table("workers_make_classification", workers_table(clusters), caption, item="Table 6 caption")
caption = "The simulated workers of two_moons."
run.table("workers_two_moons", workers_table(moons), caption, item="Table 7 caption")

where = f"two_circles, naive soft labels, p = 0.75: {draws} fresh draws"
fields = {"crowd": "two_circles", "method": "Naive soft", "against": "Naive soft, augmented"}
run.claim(
    "Augmentation lowers accuracy", where, on_circles.of(plain), on_circles.of(moved), **fields
)
where = f"two_moons, α = 0.25: {draws} fresh draws"
sides = on_crescents.of("WDS"), on_crescents.of("WAUM")
fields = {"crowd": "two_moons", "method": "WDS", "against": waum_name(0.25)}
run.claim("Pruning two_moons lowers accuracy", where, *sides, **fields)
run.check(augmenting.high < 0, "strong augmentation costs accuracy")
run.check(pruning.high < 0, "on two_moons, pruning a quarter costs accuracy")
mean = on_clusters.table()["test accuracy"]
useless = mean.filter(like="WAUM").max() < mean["WDS"] + 0.02
run.check(useless, "on make_classification, pruning gains nothing")
