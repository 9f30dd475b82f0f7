# ---
# jupyter:
#   waum:
#     check: quick
#     group: beyond
#     quick:
#       draws: 2
#       epochs: 100
#       real: []
#       simulators: [two_moons, colours]
# ---

# %% [markdown]
# # Which α?
#
# **The paper picks α, the share of pruned tasks, by hand, and the best share differs from crowd to crowd.
# Can it be chosen without a single true label?**
#
# Roughly, yes. Cross-validation against the crowd's own labels, which is what `alpha="auto"` does, prunes much
# where that pays and little where it hurts. On average it beats never pruning, and does about as well as a fixed
# α = 0.1. It cannot see a gain that comes from overturning what the crowd believes.

# %% tags=["parameters"]
draws = 5  # fresh crowds from each simulator
repetitions = 3  # seeds on each real crowd
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
real = ["labelme", "music"]
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import warnings

import numpy as np
import pandas as pd

import waum
from companion.beyond import PAPER_CROWDS, SIMULATED, guessed, points, real_crowds, tested
from companion.plots.beyond import means_figure
from companion.run import Run, say
from waum.evaluation.paired import gain
from waum.evaluation.protocol import seeds_from
from waum.scoring.pruning import CANDIDATES, agreement, best
from waum.train import Recipe

sizes = {"draws": (draws, 5), "repetitions": (repetitions, 3), "epochs": (epochs, 150)}
run, recipe = Run("17_choosing_alpha", output, **sizes), Recipe(epochs=epochs)
warnings.filterwarnings("ignore", "the median worker has")  # the paper scores its crowds per worker

# %% [markdown]
# ## The rule
#
# The crowd's labels are noisy, but a better classifier should still agree with more of them, provided that it
# never saw them. So split the tasks into five folds. For each candidate $\alpha$ and each fold, train on the kept
# tasks of the other four, and let $c_i(\alpha)$ be the class predicted for task $i$ of that fold. With
# $\hat y_i$ the [WDS](../docs/glossary.md#wds) label before pruning, the agreement is
#
# $$A(\alpha) = \frac1n \sum_{i=1}^n \hat y_{i,\,c_i(\alpha)}.$$
#
# The sum runs over **all** the tasks, pruned or not; otherwise dropping every hard task would always win. The
# curve is noisy, so we average each value with its neighbours (weights 1, 2, 1) and then take the largest.
# Here is one crowd:

# %% tags=["nbval-ignore-output"]
crowd = SIMULATED["three_difficulties"](seed)
scores = waum.identify(crowd.x_train, crowd.votes, stacked=True, seed=seed, recipe=recipe)
curve = agreement(crowd.x_train, crowd.votes, scores, recipe=recipe, seed=seed)
say(f"The rule picks α = {best(curve):g}.")
curve.to_frame("A(α)").T.round(3)

# %% [markdown]
# `waum.choose_alpha(x, votes, scores)` returns that choice, and `waum.prune(votes, scores, alpha="auto")` prunes
# at it. It costs 30 small networks.
#
# ## Does the agreement follow the test accuracy?
#
# We try fresh draws of the paper's crowds (new points and workers, so not the figures of its tables), the two
# simulators of [When does pruning help?](15_when_pruning_helps.ipynb), and the
# [real crowds](13_real_crowds.ipynb). The rule chooses α for the paper's network, so that is what we test, on the
# real crowds too. For each α we train two of them; the next section says why.


# %% tags=["hide-input", "nbval-ignore-output"]
def trial(crowds, seeds, stacked):
    """Each crowd's curve A(α), and α × 2 networks × crowds × test tasks: 1 where it is right."""
    curves, labels = [], []
    for crowd, s in zip(crowds, seeds, strict=True):
        scores = waum.identify(crowd.x_train, crowd.votes, stacked, s, recipe=recipe)
        curves.append(agreement(crowd.x_train, crowd.votes, scores, recipe=recipe, seed=s))
        labels.append({a: waum.prune(crowd.votes, scores, a) for a in CANDIDATES})
    twins = [2 * s + twin for twin in (0, 1) for s in seeds]
    right = np.array(list(tested(2 * crowds, 2 * labels, twins, recipe).values()))
    return curves, right.reshape(len(CANDIDATES), 2, len(crowds), -1)


seeds, trials = seeds_from(seed, draws), {}
for name in SIMULATED if simulators == "all" else simulators:
    crowds = [SIMULATED[name](s) for s in seeds]
    trials[name] = trial(crowds, seeds, stacked=name not in PAPER_CROWDS)
for crowd in real_crowds(run, real):
    trials[crowd.name] = trial([crowd] * repetitions, seeds_from(seed, repetitions), stacked=True)

panels = {}
for name, (curves, right) in trials.items():
    seen, truth = np.array(curves).T, right.mean(axis=(1, 3))
    lines = {"test accuracy": truth - truth[0], "A(α), which the rule sees": seen - seen[0]}
    index = pd.Index([f"{100 * a:g}" for a in CANDIDATES], name="α, in %").repeat(len(curves))
    panels[name] = 100 * pd.DataFrame({k: line.ravel() for k, line in lines.items()}, index)
caption = (
    f"Change from α = 0, with 95% intervals over {draws} draws of each crowd with simulated "
    f"workers, and over {repetitions} seeds on the real ones."
)
figure = means_figure(panels, 3, "gain, in points")
run.figure("alpha_curves", figure, caption, stand_in=guessed(trials))

# %% [markdown]
# The two lines need to peak in the same place, not to have the same height. The rule is blind where the workers
# share a mistake: a network that sheds the mistake then agrees with them *less*.
#
# ## Against the best α in hindsight
#
# Hindsight sees the test labels. But the largest of six noisy test scores is too high even when α does not
# matter. So hindsight picks its α on one of the two networks and is scored on the other, and then they swap. If one
# α for all the draws does better than that, it takes that α instead.


# %% tags=["hide-input", "nbval-ignore-output"]
def strategies(curves, right):
    """For each way to set α, crowds × test tasks: how often its two networks are right."""
    each, both = np.arange(len(curves)), right.mean(axis=1)
    picks = right.mean(axis=3).argmax(axis=0)
    per_draw = (right[picks[0], 1, each] + right[picks[1], 0, each]) / 2
    overall = both[both.mean(axis=(1, 2)).argmax()]
    return {
        "auto": both[[CANDIDATES.index(best(curve)) for curve in curves], each],
        "α=0": both[0],
        "α=0.1": both[CANDIDATES.index(0.1)],
        "hindsight": max(per_draw, overall, key=np.mean),
    }


rows = {}
for name, (curves, right) in trials.items():
    of = strategies(curves, right)
    rows[name] = {
        "α chosen": ", ".join(f"{a:g}" for a in sorted(map(best, curves))),
        **{strategy: float(own.mean()) for strategy, own in of.items()},
        "auto − hindsight": points(gain(of["auto"], of["hindsight"], name not in SIMULATED)),
    }
table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("crowd")
caption = (
    "Test accuracy for each way to set α, and the gap in points [95% interval]. Only LabelMe and "
    "Music have real workers."
)
run.table("alpha_auto", table, caption, stand_in=guessed(trials))

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
loss = 100 * table[["auto", "α=0", "α=0.1"]].rsub(table["hindsight"], axis=0)
for strategy, own in loss.items():
    say(
        f"- With **{strategy}**, test accuracy is {own.mean():.1f} points under hindsight on average, "
        f"and {own.max():.1f} at worst ({own.idxmax()})."
    )

# %% [markdown]
# At the default settings the rule's largest misses are on the circles. On a few of those draws, Dawid–Skene
# underrates the one good worker until 30% of the tasks are pruned, and a rule that is judged by the unpruned labels
# cannot see that gain. If you can afford a few hundred true labels, choose α on them.
#
# The rule was designed on other draws of these same simulators and on LabelMe's validation split, so it may do
# less well on a crowd unlike them.
#
# ## Bookkeeping and checks
#
# The four crowds of the paper are scored per worker, and the others with `stacked=True`. At α = 0.1, colours and
# LabelMe are left with last batches of 2 and 4 tasks,
# [which helps by itself](../docs/beyond.md#a-trap-the-last-batch) and flatters both hindsight and that α.

# %% tags=["hide-cell", "nbval-ignore-output"]
if "three_circles" in trials:
    of = strategies(*trials["three_circles"])
    say(
        "Section 4 prunes one draw of three_circles. Over the draws here, α = 0.1 changes its test "
        f"accuracy by {points(gain(of['α=0.1'], of['α=0']))} points."
    )

# %% tags=["hide-cell"]
run.check(loss["auto"].mean() < loss["α=0"].mean(), "on average, the rule beats never pruning")
run.check(loss["auto"].mean() < 2.5, "on average, the rule is within 2.5 points of hindsight")
if "colours" in trials:
    gained = table.at["colours", "auto"] - table.at["colours", "α=0"]
    run.check(gained > 0.02, "on colours, where pruning pays, the rule gains over 2 points")
if "two_moons" in trials:
    chosen = np.mean([best(curve) for curve in trials["two_moons"][0]])
    run.check(chosen < 0.2, "on two_moons, where pruning hurts, the rule prunes little")
