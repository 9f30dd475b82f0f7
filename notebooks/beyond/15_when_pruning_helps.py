# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       ambiguous: [0.2]
#       draws: 1
#       good: [0.75]
#       real: []
#       votes_per_task: [1, 10]
# ---

# %% [markdown]
# # When does pruning help?
#
# **The paper gives each labelled example a score, the WAUM, and drops the examples that score lowest before it trains
# a classifier. This is called pruning. On [new random data like the paper's](../04_fresh_draws.ipynb), it changes
# little. When does it make the classifier better?**
#
# It helps when many labels are wrong, and the classifier is flexible enough to learn the wrong ones by heart. On
# simulated pictures that one person each has labelled, pruning raises the accuracy on new pictures by about 15
# percentage points. With ten people a picture, few labels are wrong, and it gains about one point. Pruning is not the
# only cure: on those pictures, simply stopping the training early does better. On two data sets that real people
# labelled, the gain is clear on only one, pictures of scenes, and only for a neural network. It is largest there when
# each picture has a single label.
#
# Below, a *task* is an example to label, a *worker* is someone who labels it, and a *vote* is one worker's answer.
# A *crowd* is a set of tasks with their votes.

# %% tags=["parameters"]
alpha = 0.2  # the share of tasks pruned
ambiguous = [0.0, 0.2, 0.4]  # shares of ambiguous tasks
votes_per_task = [1, 3, 10]
good = [0.5, 0.75, 1.0]  # shares of good workers
draws = 2  # fresh crowds for each combination, from each simulator
real = ["labelme", "music"]
repetitions = 5  # seeds on each real crowd
epochs = 150
seed = 100  # of the first draw
output = None

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import pandas as pd

import waum
from companion.beyond import N_TASKS, real_crowds
from companion.plots import means_figure
from companion.run import Run, say
from waum.evaluation import (
    gain,
    paired,
    paper_recipe,
    prune_at_random,
    pruned,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test,
    train_and_test_linear,
)

sizes = {"draws": (draws, 2), "repetitions": (repetitions, 5), "epochs": (epochs, 150)}
run, recipe = Run("15_when_pruning_helps", output, **sizes), paper_recipe(epochs)
warnings.filterwarnings("ignore", "no task has two votes")  # some crowds below are built that way

# %% [markdown]
# ## What is compared
#
# The paper's network learns from three sets of labels, and starts from the same weights each time:
#
# - **WDS**: [weighted Dawid–Skene](../../docs/glossary.md#wds) on all the tasks;
# - **random pruning**: a share $\alpha$ of the tasks is dropped at random, then WDS;
# - **WAUM**: the same share is dropped by the [stacked WAUM](../../docs/glossary.md#stacked-waum), with the paper's
#   one cut for all the classes, then WDS.
#
# The gain over WDS says whether pruning is worth doing. The gain over random pruning says whether the WAUM picks the
# right tasks. Gains are in percentage points of test accuracy, with a 95%
# [paired interval](../../docs/glossary.md#paired-interval).


# %%
def at_random(crowds, seeds, share):
    return [prune_at_random(crowd.votes, share, s) for crowd, s in zip(crowds, seeds, strict=True)]


def trial(crowds, seeds):
    """Label each crowd in the three ways, and train and test a network on each set of labels."""
    labels = {
        "WDS": [waum.weighted_dawid_skene(crowd.votes) for crowd in crowds],
        "random pruning": at_random(crowds, seeds, alpha),
        "WAUM": pruned(score_crowds(crowds, seeds, recipe, stacked=True), alpha),
    }
    return train_and_test(crowds, labels, seeds, recipe)


RIVALS = ["WDS", "random pruning"]

# %% [markdown]
# ## Simulated crowds
#
# We vary how many tasks are ambiguous, how many votes each one has, and how many workers are good. Every crowd is a
# fresh draw of 640 training tasks, from one of two simulators:
#
# - **three_difficulties** ([Appendix E](../10_appendix_e_extensions.ipynb)) has 2 classes and 2 features. On an
#   ambiguous task every worker answers at random. A worker who is not good does worse on the harder of the other tasks.
# - **colours** ([the talk](../12_talk.ipynb)) has 8 classes and 192 pixel values. A picture is ambiguous when over 40%
#   of its pixels are of another colour. A worker who is not good always answers at random.


# %%
def difficulties(s, ambiguous, votes, good):
    shares = (2 / 3 * (1 - ambiguous), 1 / 3 * (1 - ambiguous), ambiguous)
    options = {"shares": shares, "good": good, "votes_per_task": votes}
    return waum.simulate.three_difficulties(s, n_tasks=N_TASKS, **options)


def colours(s, ambiguous, votes, good):
    tasks = {"n_tasks": N_TASKS, "difficulty": (0, 0.4 / (1 - ambiguous))}
    workers = {"n_workers": 24, "n_spammers": round(24 * (1 - good))}
    return scaled(waum.simulate.colours(s, votes_per_task=votes, **tasks, **workers))


factors = {
    "share of ambiguous tasks": ambiguous,
    "votes per task": votes_per_task,
    "share of good workers": good,
}
settings = pd.MultiIndex.from_product(factors.values(), names=list(factors)).repeat(draws)
seeds, trials, gains = seeds_from(seed, len(settings)), {}, {}
for name, draw in {"three_difficulties": difficulties, "colours": colours}.items():
    crowds = [draw(s, *setting) for s, setting in zip(seeds, settings, strict=True)]
    found = trials[name] = trial(crowds, seeds)
    gaps = {f"over {rival}": found.of("WAUM") - found.of(rival) for rival in RIVALS}
    gains[name] = pd.DataFrame(gaps, settings)

# %% tags=["hide-input", "nbval-ignore-output"]
by_factor = {
    (name, factor): 100 * table.set_axis(settings.get_level_values(factor))
    for name, table in gains.items()
    for factor in factors
}
caption = (
    f"Gain from pruning at α = {alpha:g}, on {len(settings)} crowds with simulated workers from "
    "each simulator. A point is the mean over the other two factors, with its 95% interval over "
    "the crowds. The scales differ from panel to panel."
)
alt = (
    "Six line charts of the gain from pruning: a row for each simulator, and a column for the share "
    "of ambiguous tasks, the votes per task and the share of good workers. The largest gain is on "
    "colours with the fewest votes."
)
run.figure("pruning_by_factor", means_figure(by_factor, 3, "gain, in points"), caption, alt=alt)

rows = {
    (name, votes): {over: paired(own[over], 0).in_points() for over in own}
    for name, table in gains.items()
    for votes, own in table.groupby("votes per task")
}
caption = (
    "The middle column in numbers: the gain in points [95% interval], over "
    f"{len(settings) // len(votes_per_task)} crowds with simulated workers in each row."
)
table = pd.DataFrame(rows).T.rename_axis(["simulator", "votes per task"])
run.table("pruning_by_votes", table, caption)

# %% [markdown]
# ## Which tasks are pruned?
#
# A low WAUM may mean an ambiguous task, or a plain task with a wrong label. The simulators know which.


# %% tags=["hide-input", "nbval-ignore-output"]
def contents(crowd, whole, cut):
    """The share of wrong WDS labels, and of ambiguous tasks, among the pruned and the kept."""
    kinds = {
        "wrong": whole.labels != crowd.y_train,
        "ambiguous": crowd.difficulty > 0.4 if crowd.name == "colours" else crowd.difficulty == 2,
    }
    parts = {"pruned": ~cut.kept, "kept": cut.kept}
    return {
        f"{k}, {p}": kind[part].mean() for k, kind in kinds.items() for p, part in parts.items()
    }


shares = {
    name: pd.DataFrame(map(contents, own.crowds, own.labels["WDS"], own.labels["WAUM"]), settings)
    for name, own in trials.items()
}
means = pd.concat(shares, names=["simulator"]).groupby(["simulator", "votes per task"], sort=False)
caption = (
    "The share of wrong labels and of ambiguous tasks, among the pruned tasks and among the kept "
    "ones. Means over the crowds above, with simulated workers."
)
run.table("pruning_contents", means.mean(), caption, digits=2)

fewest = min(votes_per_task)
share = shares["colours"].xs(fewest, level="votes per task")
excess = {k: paired(share[f"{k}, pruned"], share[f"{k}, kept"]) for k in ("wrong", "ambiguous")}
say(
    f"Take colours with the fewest votes, {fewest} per task. From the kept tasks to the pruned ones, "
    f"the share of wrong labels changes by **{excess['wrong'].in_points()}** points, and that of "
    f"ambiguous pictures by {excess['ambiguous'].in_points()}."
)

# %% [markdown]
# To gain, the WAUM only has to find wrong labels. It can pay even where it
# [hardly finds the ambiguous tasks](22_real_ambiguity.ipynb).
#
# ## Why does it pay on colours?
#
# With 2 features, a network can hardly fit a wrong label without hurting its neighbours; with 192 it has the room to
# memorise it. If that is the reason, the gain should go when we stop the network from memorising. We try two ways:
# reducing each picture to its mean red, green and blue, and training for a fifth of the epochs.


# %%
def mean_colour(crowd):
    train, test = (x.mean(axis=(1, 2)) for x in (crowd.x_train, crowd.x_test))
    return scaled(replace(crowd, x_train=train, x_test=test))


seeds, short = seeds_from(seeds.stop, 8 * draws), paper_recipe(max(1, epochs // 5))
crowds = [colours(s, ambiguous=0.2, votes=fewest, good=0.75) for s in seeds]
plain = trial(crowds, seeds)
restrained = {
    "3 mean colours": trial([mean_colour(crowd) for crowd in crowds], seeds),
    "short training": train_and_test(crowds, plain.labels, seeds, short),
}

# %% tags=["hide-input", "nbval-ignore-output"]
rows = {
    name: [own.of("WDS").mean(), own.of("WAUM").mean(), own.gain("WAUM", "WDS").in_points()]
    for name, own in ({"as above": plain} | restrained).items()
}
caption = (
    f"Test accuracy on {len(seeds)} more crowds of colours with simulated workers (20% of ambiguous "
    f"tasks; votes per task: {fewest}), and the gain from pruning, in points [95% interval]."
)
table = pd.DataFrame(rows, ["WDS", "WAUM", "gain"]).T.rename_axis("network")
run.table("pruning_by_features", table, caption)

early = paired(restrained["short training"].of("WDS"), plain.of("WAUM"))
say(
    "A short training with nothing pruned, against the full training after pruning: "
    f"**{early.in_points()}** points."
)

# %% [markdown]
# ## A trap: the last batch
#
# The paper's recipe takes batches of 64 and averages the loss in each, so a last batch of two tasks takes as large a
# step as a full one. That jolt also hinders memorising. Pruning changes the number of tasks, hence the last batch,
# and may get the credit for it. We drew 640 tasks so that pruning a fifth leaves whole batches. Here is what two
# more tasks do:

# %% tags=["nbval-ignore-output"]
labels = {n: at_random(crowds, seeds, 1 - n / N_TASKS) for n in (512, 514)}
trap = train_and_test(crowds, labels, seeds, recipe).gain(514, 512)
say(f"Keeping 514 random tasks in place of 512 changes test accuracy by {trap.in_points()} points.")

# %% [markdown]
# So compare any pruning with dropping as many tasks at random, and not only with keeping them all.
#
# ## Real crowds
#
# We take [LabelMe and Music](../13_real_crowds.ipynb) as they are, and with worse labels: one vote per task, drawn at
# random. Beside the paper's network, the regularised logistic regression of that notebook learns the same labels. It
# has far less room to memorise them.

# %% tags=["hide-input", "nbval-ignore-output"]
seeds, rows = seeds_from(seed, repetitions), {}
for crowd in real_crowds(run, real):
    whole = scaled(crowd)
    thinned = [waum.simulate.thin(whole, at_most=1, seed=s) for s in seeds]
    for votes, crowds in {"all": [whole] * repetitions, "one": thinned}.items():
        network = trial(crowds, seeds)
        regression = train_and_test_linear(crowd, network.labels)
        for classifier, own in {"network": network, "regression": regression}.items():
            gaps = {f"over {r}": gain(own.right["WAUM"], own.right[r]).in_points() for r in RIVALS}
            rows[crowd.name, votes, classifier] = {"WDS": own.of("WDS").mean()} | gaps
if rows:
    caption = (
        f"Test accuracy with nothing pruned, and the gain in points from pruning at α = {alpha:g}. "
        f"The 95% intervals cover the {repetitions} seeds and the sample of test tasks. Each data "
        "set is one crowd, and another could differ by more."
    )
    table = pd.DataFrame(rows).T.rename_axis(["crowd", "votes", "classifier"])
    run.table("pruning_real_crowds", table, caption)

# %% [markdown]
# ## What to do with your own crowd
#
# 1. **Before you drop a wrong label, try to [correct it](18_features_in_the_label.ipynb)**, and regularise your
#    classifier or stop its training early.
# 2. **Try pruning when labels are unreliable and the features are many.** Ambiguous tasks alone are a weak reason.
# 3. **[Check your α](17_choosing_alpha.ipynb)**, and always compare with pruning as many tasks at random.
#
# ## Checks

# %% tags=["hide-cell"]
by_votes = gains["colours"].groupby("votes per task").mean()
if 1 in votes_per_task:
    run.check(by_votes.loc[1].min() > 0.06, "on colours with one vote, pruning gains many points")
    run.check(excess["wrong"].mean > 0.25, "there, the pruned labels are far more often wrong")
    run.check(
        all(
            own.gain("WAUM", "WDS").mean < plain.gain("WAUM", "WDS").mean / 2
            for own in restrained.values()
        ),
        "there, three features or a short training take away most of the gain",
    )
    run.check(early.mean > -0.03, "there, a short training alone does as well as pruning")
if 10 in votes_per_task:
    run.check(abs(by_votes.at[10, "over WDS"]) < 0.04, "with ten votes, pruning changes little")
