# %% [markdown]
# # Playground
#
# **If we drop the training points whose votes look doubtful, does a classifier get better?**
#
# Sometimes. We open on a simulated data set where it does: dropping a tenth of the points mends the line
# that the classifier draws between the classes. We picked it from many for that reason. On others of the
# same kind, dropping points does not help on average, and dropping most of them does harm.

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks to prune
quality = 0.7  # a worker's chance to be right, on average, far from the boundary
votes_per_task = 3
epochs = 45
seed = 12  # of the seeds 0 to 29, the one on which pruning a tenth gains most
output = None

# %% tags=["hide-input"]
import warnings

import numpy as np
from matplotlib.patches import Circle
from sklearn.datasets import make_circles

import waum
from companion import plots
from companion.run import Run, say
from waum.evaluation import paper_recipe, pruned, score_crowds, train_and_test

run = Run("20_playground", output, stand_in=f"simulated workers, the stacked WAUM, {epochs} epochs")
recipe = paper_recipe(epochs)
warnings.filterwarnings("ignore", "no task has two votes")  # you may go down to one

# %% [markdown] tags=["slide"]
# ## A disc inside a ring
#
# The tasks are points of two classes: a disc, and a ring around it. Nine simulated workers of uneven
# skill vote on them. They all get worse near the boundary, where they end up tossing a coin.
#
# We prune the share α of the tasks with the lowest WAUM, and train a network on the rest. Which points
# will go first? What will happen when most are gone?

# %% [markdown]
# [Section 3](../03_waum.ipynb) explains the WAUM. Here each worker sees too few tasks for a network of
# their own, so one network learns everybody's votes: the
# [stacked WAUM](../../docs/glossary.md#stacked-waum). Disagreement between workers then lowers the score too.


# %%
def simulate(quality, votes_per_task, seed):
    rng = np.random.default_rng(seed)
    x, y = make_circles(1320, noise=0.15, factor=0.4, random_state=seed)
    train, test = slice(320), slice(320, None)
    distance = abs(np.linalg.norm(x[train], axis=1) - 0.7)  # from the boundary
    clarity = np.clip(distance / 0.2, 0, 1)
    skill = quality + np.linspace(-1, 1, 9) * min(1 - quality, quality - 0.5)
    right = rng.random((320, 9)) < 0.5 + np.outer(clarity, skill - 0.5)
    asked = rng.random((320, 9)).argsort(axis=1) < votes_per_task
    answers = np.where(right, y[train, None], 1 - y[train, None])
    votes = waum.Votes.from_matrix(np.where(asked, answers, -1))
    return waum.Crowd("playground", x[train], y[train], x[test], y[test], votes)


def prune_and_train(crowds, seeds, alphas):
    """Score each crowd's tasks. Then, for each α, train a network on those that are kept."""
    scores = score_crowds(crowds, seeds, recipe, stacked=True)
    labels = {f"α = {a:g}": pruned(scores, a) for a in alphas}
    return train_and_test(crowds, labels, seeds, recipe)


alphas = sorted({0, 0.05, alpha, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8})
crowd = simulate(quality, votes_per_task, seed)
trained = prune_and_train(crowd, [seed], alphas)
accuracy = {a: trained.of(f"α = {a:g}")[0] for a in alphas}

# %% [markdown]
# ## Move α
#
# Crosses are the pruned points, and grey points have unsure labels. Drag the slider to see what a little
# pruning mends, and what too much of it breaks.

# %% tags=["hide-input", "nbval-ignore-output", "slide"]
figure, ((before, after, curve),) = plots.panels(1, 3, (2.03, 2.2))
plots.legend(figure, crowd.votes.classes, pruned=True, grey="unsure")
curve.plot(alphas, list(accuracy.values()), ".-", color=plots.GREY)
curve.set(xlabel="α, the share pruned", title="test accuracy", ylim=(0.45, 1), box_aspect=1)
(marker,) = curve.plot([], [], "o", color=plots.BLACK, markersize=7)


def draw_boundary(ax, trained, a, n=0):
    """What the network learnt from crowd number `n`, with the share `a` pruned."""
    for old in [*ax.collections, *ax.patches]:
        old.remove()
    name = f"α = {a:g}"
    labels, network = trained.labels[name][n], trained.networks[name][[n]]
    plots.boundary(ax, trained.crowds[n], name, labels, network)
    ax.add_patch(Circle((0, 0), 0.7, fill=False, color=plots.BLACK, ls="--", lw=0.8))


def draw(a):
    draw_boundary(after, trained, a)
    marker.set_data([a], [accuracy[a]])


draw_boundary(before, trained, 0)
about = "A network's boundary with nothing pruned, its boundary as α grows, and its test accuracy."
plots.show_moving(figure, draw, alphas, about, still=alphas.index(alpha))
plots.display.caption("Solid: the boundary that the network learns. Dashed: the true one.")
say(
    f"With these simulated workers, pruning {alpha:.0%} takes the accuracy on new points from "
    f"{accuracy[0]:.0%} to {accuracy[alpha]:.0%}."
)

# %% [markdown] tags=["slide"]
# ## Was that luck?
#
# We picked that crowd to show an effect: we tried several kinds of workers, and then kept the best of
# thirty seeds. What do you expect on twenty new crowds of the same kind, which nobody picked?

# %%
seeds = range(100, 120)
crowds = [simulate(quality, votes_per_task, each) for each in seeds]
others = prune_and_train(crowds, seeds, [0, alpha])
gains = others.of(f"α = {alpha:g}") - others.of("α = 0")
gain = others.gain(f"α = {alpha:g}", "α = 0")

# %% tags=["hide-input", "slide-answer"]
say(
    f"Pruning {alpha:.0%} helps on {(gains > 0).sum()} of them, and harms on {(gains < 0).sum()}. On "
    f"average it moves the accuracy by **{100 * gain.mean:+.1f} points**, with a 95% interval from "
    f"{100 * gain.low:+.1f} to {100 * gain.high:+.1f}. One picked example proves nothing."
)

# %% [markdown]
# ## Change the crowd
#
# The points stay the same, and only their votes change. The first slider makes the workers better, and
# the second asks more of them. Which does more for the boundary: that, or the pruning?
#
# With one vote a task, you may see no crosses. Many tasks then tie at a WAUM of exactly 0, and the paper's
# rule keeps every task that ties with the cut.


# %% tags=["hide-input", "nbval-ignore-output"]
def slide_over(titled_crowds, about):
    """A slider over these crowds, each without pruning and with it."""
    titles, crowds = list(titled_crowds), list(titled_crowds.values())
    trained = prune_and_train(crowds, [seed] * len(crowds), [0, alpha])
    figure, ((left, right),) = plots.panels(1, 2, (2.4, 2.5))

    def draw(n):
        figure.suptitle(f"{titles[n]} (simulated workers)")
        draw_boundary(left, trained, 0, n)
        draw_boundary(right, trained, alpha, n)

    plots.show_moving(figure, draw, range(len(crowds)), about, still=0)


by_quality = {f"quality {q}": simulate(q, votes_per_task, seed) for q in (0.65, 0.7, 0.8, 0.9, 1)}
slide_over(by_quality, "The boundary without and with pruning, as the workers get better.")
by_votes = {f"votes per task: {n}": simulate(quality, n, seed) for n in (1, 3, 5, 9)}
slide_over(by_votes, "The boundary without and with pruning, as each task gets more votes.")

# %% [markdown]
# ## Your own settings
#
# Change a number in this cell and run it again. `make lab` opens a copy that you can edit.

# %% tags=["nbval-ignore-output"]
my_alpha, my_seed = 0.2, 0
mine = simulate(quality=0.9, votes_per_task=3, seed=my_seed)
figure = plots.boundary_figure(prune_and_train(mine, [my_seed], [0, my_alpha]))
run.figure("playground", figure, "The boundary without pruning (left) and with it (right).")

# %% [markdown]
# - Set the quality to 1. The only wrong votes are now near the boundary. Where do the crosses go?
# - Give each task one vote, with the quality at 0.9. The votes no longer disagree, so what is the WAUM going on?
# - Raise `my_alpha` until the right panel breaks. Does the boundary drift, or does a class lose all its points?
# - Change `my_seed`. Which of your conclusions hold on the next crowd?
#
# [Fresh draws](../04_fresh_draws.ipynb) measures the gain on many crowds of the paper's own kinds, and
# [When does pruning help?](15_when_pruning_helps.ipynb) on other kinds of crowd.
#
# ## Checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
run.check(accuracy[alpha] > accuracy[0] + 0.03, "on the opening crowd, pruning gains over 3 points")
run.check(gain.low <= 0, "on other crowds, pruning does not help on average")
run.check(accuracy[0.8] < accuracy[0], "pruning most of the tasks costs accuracy")
