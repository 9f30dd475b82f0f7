# ---
# jupyter:
#   waum:
#     check:
#       draws: 2
#       epochs: 3
#       real: [labelme]
#       repetitions: 1
#       simulators: [two_circles]
#     group: beyond
#     quick:
#       draws: 2
#       epochs: 3
#       real: [labelme]
#       repetitions: 1
#       simulators: [two_circles]
# ---

# %% [markdown]
# # Which α?
#
# **The paper picks the share of pruned tasks by hand, and the best share differs from crowd to crowd.
# Can it be chosen without a single true label?**
#
# Our target is a test accuracy within one point of the best α in hindsight, on fresh draws of the
# paper's crowds of points, on two simulators with known difficulty, and on two real crowds.

# %% tags=["parameters"]
draws = 5  # fresh crowds from each simulator
repetitions = 3  # seeds on each real crowd
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
real = ["labelme", "music"]
epochs = 150
seed = 0
output = "../results"

# %%
import numpy as np
import pandas as pd

import waum
from waum.paper.beyond import PAPER_CROWDS, SIMULATED, gain, guessed, points, real_crowds, tested
from waum.paper.experiment import seeds_from
from waum.paper.run import Run, say
from waum.plots.beyond import means_figure
from waum.scoring.alpha import CANDIDATES, agreement, best
from waum.train import Recipe

sizes = {"draws": (draws, 5), "repetitions": (repetitions, 3), "epochs": (epochs, 150)}
run, recipe = Run("17_choosing_alpha", output, **sizes), Recipe(epochs=epochs)

# %% [markdown]
# ## The rule
#
# The crowd's labels are noisy, but a better classifier should still agree with more of them, provided
# that it never saw them. So we cross-validate. Split the tasks into five folds. For each candidate
# $\alpha$ and each fold, train on the kept tasks of the other four, and let $c_i(\alpha)$ be the class
# predicted for task $i$ of that fold. With $\hat y_i$ the weighted Dawid–Skene label before pruning,
#
# $$A(\alpha) = \frac1n \sum_{i=1}^n \hat y_{i,\,c_i(\alpha)}.$$
#
# The sum runs over **all** the tasks, pruned or not. Were it to run over the kept ones, dropping every
# hard task would always win. The curve is noisy, so each value is averaged with its two neighbours, with
# weights 1, 2, 1, before we take the largest. Here is one crowd:

# %% tags=["nbval-ignore-output"]
crowd = SIMULATED["three_difficulties"](seed)
scores = waum.identify(crowd.x_train, crowd.votes, stacked=True, seed=seed, recipe=recipe)
curve = agreement(crowd.x_train, crowd.votes, scores, recipe=recipe, seed=seed)
say(f"The rule picks α = {best(curve):g}.")
curve.to_frame("A(α)").T.round(3)

# %% [markdown]
# `waum.choose_alpha(x, votes, scores)` does both steps, and `waum.prune(votes, scores, alpha="auto")`
# prunes at its choice. The rule was settled on other draws of the simulators (seeds from 100) and on
# LabelMe's validation split. The test sets below had no part in it.
#
# ## A fair hindsight
#
# Train one network per α and keep the best test score, and you will beat any rule, even when α does
# not matter: the largest of six noisy numbers is large by luck. So we train **two** networks for each α.
# Hindsight sees the test score of one, picks its α, and is marked on the other; then the two swap. It
# still picks anew for each draw of the crowd, and it still sees the test labels.
#
# That choice is noisy in its turn, so we give hindsight a second chance: the single α whose mean test
# accuracy over all the draws is highest. The target is measured against the better of the two.


# %%
def trial(crowds, seeds, stacked):
    """Each crowd's curve A(α), and α × 2 networks × crowds × test tasks: who is right."""
    curves, labels = [], []
    for crowd, s in zip(crowds, seeds, strict=True):
        scores = waum.identify(crowd.x_train, crowd.votes, stacked, s, recipe=recipe)
        curves.append(agreement(crowd.x_train, crowd.votes, scores, recipe=recipe, seed=s))
        labels.append({a: waum.prune(crowd.votes, scores, a) for a in CANDIDATES})
    twins = [2 * s + twin for twin in (0, 1) for s in seeds]
    right = np.array(list(tested(2 * crowds, 2 * labels, twins, recipe).values()))
    return curves, right.reshape(len(CANDIDATES), 2, len(crowds), -1)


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


# %% [markdown]
# ## The crowds
#
# The first four follow the paper's recipes, but each draw has new points and workers fitted to them. They
# are not the single draws of [Section 4](04_experiments.ipynb) and
# [Appendix D](09_appendix_d_simulations.ipynb), and their accuracies can be far from those.
#
# We score with `stacked=True` unless every worker has hundreds of votes, as in those four.

# %% tags=["nbval-ignore-output"]
seeds, trials = seeds_from(seed, draws), {}
for name in SIMULATED if simulators == "all" else simulators:
    crowds = [SIMULATED[name](s) for s in seeds]
    trials[name] = trial(crowds, seeds, stacked=name not in PAPER_CROWDS)
for crowd in real_crowds(run, real):
    trials[crowd.name] = trial([crowd] * repetitions, seeds_from(seed, repetitions), stacked=True)

# %% tags=["nbval-ignore-output"]
panels = {}
for name, (curves, right) in trials.items():
    seen, truth = np.array(curves).T, right.mean(axis=(1, 3))
    lines = {"test accuracy": truth - truth[0], "A(α), which the rule sees": seen - seen[0]}
    index = pd.Index([f"{a:g}" for a in CANDIDATES], name="α").repeat(len(curves))
    panels[name] = 100 * pd.DataFrame({k: line.ravel() for k, line in lines.items()}, index)
caption = (
    f"Change from α = 0, with 95% intervals over {draws} draws of each crowd with simulated "
    f"workers, and over {repetitions} seeds on the real ones."
)
run.figure(
    "alpha_curves", means_figure(panels, 3, "gain, in points"), caption, stand_in=guessed(trials)
)

# %% [markdown]
# The rule needs the two lines to peak in the same place, not to have the same height. It is blind where
# the workers share a mistake: a network that sheds the mistake then agrees with them *less*.
#
# A bump at one α need not be the WAUM's doing. At α = 0.1, colours keeps 450 tasks and LabelMe 900, which
# leaves last batches of 2 and 4 tasks, and [such a batch helps by itself](../docs/beyond.md#a-trap-the-last-batch).
# That flatters both hindsight and the fixed α = 0.1 in the table.

# %% tags=["nbval-ignore-output"]
rows, behind = {}, {}
for name, (curves, right) in trials.items():
    of = strategies(curves, right)
    behind[name] = gain(of["auto"], of["hindsight"], same_tasks=name not in SIMULATED)
    rows[name] = {
        "α chosen": ", ".join(f"{a:g}" for a in sorted(map(best, curves))),
        **{strategy: float(own.mean()) for strategy, own in of.items()},
        "auto − hindsight": points(behind[name]),
        "target": "met" if behind[name].mean >= -0.01 else "missed",
    }
table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("crowd")
caption = (
    "Test accuracy for each way to set α, and the gap in points [95% interval]. Only LabelMe and "
    "Music have real workers."
)
run.table("alpha_auto", table, caption, stand_in=guessed(trials))

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
loss = 100 * table[["auto", "α=0", "α=0.1"]].rsub(table["hindsight"], axis=0)
missed = [f"{n} ({points(behind[n])})" for n in table.index[table["target"] == "missed"]]
sure = sum(gap.verdict(slack=0.01) == "holds" for gap in behind.values())
say(
    f"- The target is **met on {len(table) - len(missed)} of {len(table)} crowds**"
    + (f", and **missed** on {', '.join(missed)}." if missed else ".")
    + " That judges the mean. The interval rules out a loss of more than one point on "
    + f"{sure or 'none'} of the crowds."
)
for strategy, own in loss.items():
    say(
        f"- With {strategy}, test accuracy is {own.mean():.1f} points under hindsight on average, "
        f"and {own.max():.1f} at worst ({own.idxmax()})."
    )
if "three_circles" in trials:
    of = strategies(*trials["three_circles"])
    gap, unpruned = gain(of["α=0.1"], of["α=0"]), of["α=0"].mean(axis=1)
    words = {"does not hold": "recurs", "holds": "does not recur"}
    recurs = words.get(gap.verdict(), "does not clearly recur")
    say(
        f"- Section 4's loss from pruning three_circles {recurs} on average over these draws: "
        f"α = 0.1 changes test accuracy by {points(gap)} points. Without pruning, the draws run "
        f"from {unpruned.min():.2f} to {unpruned.max():.2f}."
    )

# %% [markdown]
# At the default parameters, the rule is better than never pruning and about as good as a fixed α = 0.1.
# Its largest misses are on the circles. On a few of those draws Dawid–Skene underrates the one good worker
# until 30% of the tasks or more are pruned, and a rule that is judged by the unpruned labels cannot see
# that gain. If you can afford a few hundred true labels, choose α on them.
#
# The rule costs 30 small networks, and it is tuned to the network that it trains: for another recipe,
# pass `recipe=`. The last cell checks the part of the finding that should hold on any machine.

# %%
if run.full and simulators == "all":
    assert loss["auto"].mean() < loss["α=0"].mean()
