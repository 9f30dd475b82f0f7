# ---
# jupyter:
#   waum:
#     quick:
#       draws: 4
#       epochs: 30
# ---

# %% [markdown]
# # Section 4 again, on other draws of its crowds
#
# **Each of the paper's tables comes from one draw of the points. Does its ranking hold on others?**
#
# With the default parameters, mostly not. Over fresh draws the WAUM is no more accurate than majority
# vote, and neither its weighting nor its pruning of a tenth moves the mean accuracy by a point. Two results
# last: on three_circles the WAUM beats Dawid–Skene, and on both kinds of circles its networks are better
# calibrated than those of majority vote.
#
# This experiment is ours, and is not in the paper.

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned
draws = 40  # of each crowd
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import waum
from companion.claims import wins
from companion.plots import BLACK, BLUE, GREY, RED, panels
from companion.run import Run, say
from waum.evaluation import paired, waum_name

run = Run("04_fresh_draws", output, draws=(draws, 40), epochs=(epochs, 150), alpha=(alpha, 0.1))
ours = waum_name(alpha)

# %% [markdown]
# ## What a repetition repeats
#
# [Section 4](04_experiments.ipynb) trains each method's network ten times. But the points stay the
# same, and so do the three workers that were fitted to them. Those repetitions tell how much *training*
# varies, and nothing on how much the *crowd* does. Here are the workers' accuracies on the paper's
# three_circles, and on four other [draws](../docs/glossary.md#draw) of it.

# %%
some = {"the paper's": waum.simulate.three_circles()}
some |= {f"seed {s}": waum.simulate.three_circles(s) for s in range(100, 104)}
workers = pd.DataFrame({name: crowd.worker_accuracy() for name, crowd in some.items()}).T
workers.columns = ["w1", "w2", "w3"]
workers["Dawid–Skene"] = [
    waum.accuracy(waum.dawid_skene(crowd.votes).proba, crowd.y_train) for crowd in some.values()
]
caption = "three_circles: the share of right labels of each simulated worker, and of Dawid–Skene."
run.table("three_circles_draws", workers.rename_axis("draw"), caption, digits=2)

# %% [markdown]
# The second worker stops learning after one step, so what it learns is largely luck, and
# Dawid–Skene's fit depends on that luck. A method can suit one draw and not the next.
#
# ## A new crowd for each repetition
#
# Given a simulator in place of a crowd, [`waum.compare`](../docs/compare.md) draws new points and fits
# new workers in each repetition. All the methods then share that crowd and their first weights. Our
# seeds start at 100, to leave out the paper's own. Besides the circles, we draw the two crowds of
# Appendix D: clusters that lie well apart (make_classification), and two crescents (two_moons).

# %%
simulators = {
    "two_circles": waum.simulate.two_circles,
    "three_circles": waum.simulate.three_circles,
    "make_classification": waum.simulate.make_classification,
    "two_moons": waum.simulate.two_moons,
}
fresh, papers = {}, {}
for name, simulator in simulators.items():
    fresh[name] = waum.compare({}, simulator, draws, alpha=alpha, seed=100 + seed, epochs=epochs)
    papers[name] = waum.compare({}, simulator(), 1, alpha=alpha, seed=seed, epochs=epochs)

# %% [markdown]
# On draw $n$, the gain $g_n$ of one method over another is the difference of their test accuracies.
# Over $N$ draws we give its mean and Student's 95% interval:
#
# $$\bar g \pm t_{0.975,\,N-1}\,\frac{\operatorname{sd}(g)}{\sqrt N}.$$
#
# We set Algorithm 1 against the paper's four baselines, and then test its two halves. The *weighting*
# is what [WDS](../docs/glossary.md#wds) gains over the plain vote shares, and the *pruning* is what
# Algorithm 1 gains over WDS.

# %%
baselines = ["MV", "Naive soft", "DS", "GLAD"]
contrasts = {f"WAUM over {name}": (ours, name) for name in baselines}
contrasts |= {"the weighting": ("WDS", "Naive soft"), "the pruning": (ours, "WDS")}


def gains(comparison, method, against):
    return comparison.of(method) - comparison.of(against)


# %% tags=["hide-input"]
figure, axes = panels(3, 2, (3.0, 1.35), sharex=True, sharey=True)
jitter = np.linspace(-0.2, 0.2, draws)
for ax, (title, pair) in zip(axes.flat, contrasts.items(), strict=True):
    ax.axvline(0, color=GREY, lw=0.8)
    for row, name in enumerate(simulators):
        mean, low, high = fresh[name].gain(*pair)
        (dots,) = ax.plot(
            gains(fresh[name], *pair), row + jitter, ".", color=BLUE, alpha=0.45, mew=0
        )
        (bar,) = ax.plot([low, high], [row, row], color=BLACK, lw=2.5, solid_capstyle="butt")
        (star,) = ax.plot(
            gains(papers[name], *pair), row - 0.3, "*", color=RED, ms=8, mec="white", mew=0.4
        )
    ax.set(title=title, yticks=range(4), yticklabels=list(simulators), ylim=(3.4, -0.7))
for ax in axes[-1]:
    ax.set_xlabel("gain in test accuracy")
names = ["a fresh draw", "95% interval of their mean", "the paper's draw"]
figure.legend([dots, bar, star], names, loc="outside upper center", ncols=3)
caption = (
    f"The gain in test accuracy on {draws} fresh draws of each crowd, with simulated workers and "
    f"α = {alpha:g}. Each dot is one training run, and so is the star, on the paper's own draw."
)
alt = (
    "Six strip charts of gains, with a row of dots for each crowd and a star for the paper's draw."
)
run.figure("fresh_draws_figure", figure, caption, alt=alt)

# %% [markdown]
# Each star is a run of ours on the paper's points: one draw, like each of its tables. Take any single
# dot instead, and you could tell another story with the same confidence.


# %% tags=["hide-input"]
def by_crowd(cell, columns):
    rows = {name: {column: str(cell(name, column)) for column in columns} for name in simulators}
    return pd.DataFrame(rows).T.rename_axis("crowd")


about = f"mean and 95% interval over {draws} draws, with simulated workers."
table = by_crowd(lambda name, other: fresh[name].gain(ours, other), baselines)
run.table(
    "fresh_accuracy", table, f"What {ours} gains in test accuracy over each baseline: {about}"
)
halves = ["the weighting", "the pruning"]
table = by_crowd(lambda name, half: fresh[name].gain(*contrasts[half]), halves)
for half in halves:
    on_papers = [gains(papers[name], *contrasts[half])[0] for name in simulators]
    table[f"{half}, on the paper's draw"] = [f"{gain:+.3f}" for gain in on_papers]
run.table("fresh_halves", table, f"What each half of Algorithm 1 gains in test accuracy: {about}")

# %% [markdown]
# The paper claims a gain on the two kinds of circles only. It says itself that pruning is useless on
# make_classification, and it advises against it on two_moons
# ([Appendix D](09_appendix_d_simulations.ipynb)).
#
# ## Calibration
#
# The paper also claims a lower [ECE](../docs/glossary.md#ece). Here a positive number is a fall in ECE,
# so it again favours the WAUM.


# %%
def fall_in_ece(name, method, against):
    return paired(fresh[name].of(against, "ECE"), fresh[name].of(method, "ECE"))


# %% tags=["hide-input"]
table = by_crowd(lambda name, other: fall_in_ece(name, ours, other), [*baselines, "WDS"])
run.table("fresh_ece", table, f"How far the ECE of {ours} lies under each other's: {about}")

# %% [markdown]
# Soft labels keep a network from being sure where the workers disagree. That helps where its labels are
# often wrong, and harms where they are nearly all right. The last column is the pruning's own part.
#
# ## What we found

# %% tags=["hide-input"]
lines = []
for name, comparison in fresh.items():
    accuracy = wins({other: comparison.gain(ours, other) for other in baselines})
    calibration = wins({other: fall_in_ece(name, ours, other) for other in baselines})
    lines.append(
        f"- **{name}.** In accuracy the WAUM is {accuracy}. In calibration it is {calibration}."
    )
say("\n".join(lines))

# %% [markdown]
# These are crowds of three workers on two features, at one α. The intervals are not corrected for
# their number, so do not make much of one that only just misses zero. [Pruning does pay on other crowds](beyond/15_when_pruning_helps.ipynb).
#
# The lesson is wider than this paper: **repeat everything that is random, the data too.** Bouthillier
# et al. make the general case in
# [Accounting for variance in machine learning benchmarks](https://arxiv.org/abs/2103.03098).
#
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
claims = {f"The WAUM is more accurate than {name}": (ours, name) for name in baselines}
claims["Weighting the votes improves accuracy"] = contrasts["the weighting"]
claims["Pruning improves accuracy"] = contrasts["the pruning"]
claims["The WAUM prunes better than chance"] = ours, f"Random pruning α={alpha:g}"
rows = {}
for name, comparison in fresh.items():
    where = f"{name}: {draws} fresh draws"
    for claim, (method, against) in claims.items():
        gain = run.claim(claim, where, comparison.of(method), comparison.of(against))
        on_papers = gains(papers[name], method, against)[0]
        rows[name, method, against] = draws, *gain, on_papers, *fall_in_ece(name, method, against)
    for other in baselines:
        eces = comparison.of(other, "ECE"), comparison.of(ours, "ECE")
        run.claim(f"The WAUM is better calibrated than {other}", where, *eces)
columns = [
    "draws",
    "gain",
    "low",
    "high",
    "gain on the original draw",
    "ECE fall",
    "ECE low",
    "ECE high",
]
index = pd.MultiIndex.from_tuples(rows, names=["crowd", "method", "against"])
caption = f"Every gain in test accuracy, and every fall in ECE: {about}"
run.table("fresh_draws", pd.DataFrame(rows.values(), index, columns), caption)

for name, comparison in fresh.items():
    run.check(
        comparison.gain(ours, "MV").verdict() != "holds", f"on {name}, the WAUM does not beat MV"
    )
    for half in halves:
        gain = comparison.gain(*contrasts[half]).mean
        run.check(abs(gain) < 0.01, f"on {name}, {half} moves accuracy by less than a point")
run.check(fresh["three_circles"].gain(ours, "DS").low > 0, "on three_circles, the WAUM beats DS")
for name in ("two_circles", "three_circles"):
    run.check(fall_in_ece(name, ours, "MV").low > 0, f"on {name}, the WAUM's ECE is under MV's")
