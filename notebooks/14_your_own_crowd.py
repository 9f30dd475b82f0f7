# ---
# jupyter:
#   waum:
#     group: other
# ---

# %% [markdown]
# # Your own crowd
#
# **Which of your tasks are too ambiguous to learn from, and which of your workers are guessing?**

# %% [markdown] tags=["notebook-only"]
# Name your files in the next cell, and run the notebook. Without them it runs on a small simulated
# crowd. This notebook is also the report of
#
# ```
# waum identify votes.csv --features features.npy -o results
# ```
#
# which leaves a copy, with your files filled in, as `results/report.ipynb`.

# %% tags=["parameters"]
votes_file = None  # any file that waum.read_votes can read
reading = {}  # its keywords, such as {"label": "species"}
features = None  # a .npy array, or a table with a column of task ids
feature_id = None  # that column, if its name is unusual
images = None  # a folder of pictures; they are embedded when there are no features
backbone = "resnet18.a1_in1k"
alpha = 0.1  # the share of tasks to prune, or "auto"
per_class = False  # prune each class apart?
relabel = False  # label from the votes and the features together?
stacked = None  # one network for all the workers? None decides by their numbers of votes
epochs = 150
seed = 0
device = "cpu"
saved = None  # the scores of an earlier run; they are used only if they still hold
shown = 15  # how many doubtful tasks to show

# %%
from pathlib import Path

import numpy as np

import waum
from waum.formats.names import counted
from waum.plots.crowd import agreement, glance_figure, spam_figure, waum_figure
from waum.plots.style import use_style
from waum.report import show
from waum.report.findings import findings
from waum.report.inputs import example, gather
from waum.report.scoring import Training, variant
from waum.scoring.pruning import cut

use_style()

# %% [markdown]
# ## The crowd at a glance

# %%
with show.remarks():
    if votes_file is None:
        show.say("This crowd is simulated, as a stand-in for yours: w11 and w12 answer by lot.")
        inputs = example(seed)
    else:
        show.say(f"The votes come from {Path(votes_file).name}.")
        votes = waum.read_votes(votes_file, **reading)
        encoding = reading.get("encoding")
        inputs = gather(votes, features, images, feature_id, backbone, encoding, device)
votes, x = inputs.votes, inputs.x

# %%
show.say(
    f"{counted(votes.n_workers, 'worker')} gave {votes.n_votes:,} votes to {votes.n_tasks:,} tasks, in "
    f"{votes.n_classes:,} classes. The median task has {np.median(votes.votes_per_task):g} votes, "
    f"and the median worker gave {np.median(votes.votes_per_worker):g}."
)
show.figure(glance_figure(votes), "Histograms of votes per task, votes per worker and agreement")

# %%
agreed = agreement(votes)
by_chance = ((np.bincount(votes.label) / votes.n_votes) ** 2).sum()
if len(agreed):
    show.say(
        f"Two votes on the same task agree {agreed.mean():.0%} of the time, where chance would "
        f"give {by_chance:.0%}. Of the {len(agreed):,} tasks with two votes or more, "
        f"{(agreed == 1).mean():.0%} are unanimous."
    )
else:
    show.warn("No task has two votes, so the workers' quality cannot be estimated.")

# %% [markdown]
# ## The WAUM, and the cut
#
# Agreement alone cannot tell a hard task from a careless worker, and says nothing of a task with
# one vote. So a small network learns the votes from the tasks' features, and we watch it learn.
#
# - A vote's **margin** is the probability that the network gives to the voted class, minus the
#   second largest of its probabilities. Its **AUM** is the mean of that margin over the training.
# - A vote's **trust** is its worker's estimated chance to be right on a task like this one.
# - A task's **WAUM** is the mean of its votes' AUMs, weighted by trust.
#
# The WAUM is near 1 for a task whose votes are learnt at once, and near 0 or below for one whose
# votes clash with those of similar tasks or, when one network serves all the workers, with each other.

# %% [markdown] tags=["notebook-only"]
# $$\mathrm{WAUM}(x_i) = \frac{\sum_j s^{(j)}(x_i)\, \mathrm{AUM}(x_i, y_i^{(j)})}{\sum_j s^{(j)}(x_i)}$$
#
# The sums run over the workers who voted on task $i$, and $s$ is the trust. `training.scores()`
# calls `waum.identify(x, votes)`, unless the scores were saved for these very votes and features.

# %% tags=["nbval-ignore-output"]
one_network, why = variant(votes, stacked)
show.say(why)
training = Training(x, votes, one_network, epochs, seed, device, saved)
scores = training.scores()

# %% [markdown]
# The tasks of lowest WAUM are pruned. The workers' confusions are then estimated again without
# them, and each kept task is labelled by its votes, weighted by their workers' reliability.

# %% tags=["nbval-ignore-output"]
with show.remarks():
    share = training.alpha(per_class) if alpha == "auto" else alpha
    kept = waum.prune(votes, scores, share, per_class=per_class)
    found = findings(scores, kept, training.relabelled() if relabel else None)

# %% tags=["nbval-ignore-output"]
if relabel:
    show.say("In this run the labels come from the votes and the features together, as was asked.")
how = ", chosen by cross-validation" if alpha == "auto" else ""
where = ", each class at a cut of its own" if per_class else ""
show.say(f"With α = {share:g}{how}, pruning takes {counted(found.pruned.sum(), 'task')}{where}.")
line = None if per_class else cut(scores, share)
histogram = waum_figure(found.tasks["waum"].to_numpy(), found.pruned, line)
show.figure(histogram, "Histogram of the WAUM, with the pruned tasks marked")

# %% [markdown]
# The cut is a share, not a verdict: even a flawless crowd has its lowest scores. With few votes per
# task, the humps of this histogram often just follow the ways in which the votes can split.
#
# ## The most doubtful tasks
#
# Look at these before you drop them. A low WAUM can mean an ambiguous task, a wrong label, or a
# rare kind of task that you would rather keep.

# %% tags=["nbval-ignore-output"]
show.doubtful_tasks(found, inputs.pictures, shown)

# %% [markdown] tags=["notebook-only"]
# The WAUM of the most doubtful task can be checked by hand from its votes.

# %% tags=["notebook-only", "nbval-ignore-output"]
worst = found.tasks["waum"].idxmin()
its_votes = votes.to_frame().assign(AUM=scores.aum, trust=scores.trust)[votes.task == worst]
show.table(its_votes)
if its_votes["trust"].any():
    by_hand = np.average(its_votes["AUM"], weights=its_votes["trust"])
    assert np.isclose(by_hand, scores.waum[worst], atol=1e-6)
    show.say(f"The mean of these AUMs, weighted by trust, is {by_hand:z.2f}.")

# %% [markdown]
# ## What pruning takes from each class
#
# A network learns a rare class late, so its tasks can score low although nothing is wrong with
# them. Here each task counts in the class of its label.

# %% tags=["nbval-ignore-output"]
for caution in found.cautions[:10]:
    show.warn(f"{caution} Look at these tasks, and consider a lower α or a cut per class.")
show.table(found.classes.sort_values("share pruned", ascending=False, kind="stable"))

# %% [markdown]
# ## Suspected spammers
#
# A worker's **spam score** says how much their answer depends on the true class: 0 if not at all,
# and 1 if the class fixes the answer. A worker is suspected when they have enough votes to be
# judged, their score is in the lower of the crowd's two groups, and they do little better than
# guessing. All of this is estimated from the other workers' votes, so it is a reason to read
# someone's answers, not a proof.

# %% tags=["nbval-ignore-output"]
workers = found.workers.iloc[:, :5]
suspects = workers[workers["suspected_spammer"]].sort_values("spam_score")
show.figure(spam_figure(workers), "Spam score and accuracy of each worker, against their votes")
if len(suspects):
    theirs = suspects["votes"].sum() / votes.n_votes
    show.say(f"Suspected: {len(suspects):,} of the workers, who gave {theirs:.0%} of the votes.")
    weakest = suspects
else:
    show.say("No worker is suspected. These, of the busier half, seem the least accurate:")
    weakest = workers[workers["votes"] >= max(workers["votes"].median(), 1)].nsmallest(
        3, "accuracy"
    )
show.table(weakest.drop(columns="suspected_spammer"))
if votes_file is None:
    assert set(workers.nsmallest(2, "spam_score")["worker"]) == {"w11", "w12"}

# %% [markdown]
# ## Confusions
#
# Each row counts the votes on the tasks that Dawid–Skene puts in one class, and each column is an
# answer. A dark cell off the diagonal shows two classes that your instructions could separate
# better. The whole crowd comes first, and then the first workers of the table above.

# %% tags=["nbval-ignore-output"]
show.confusions(found)
show.confusions(found, weakest.index[:3])

# %% [markdown]
# ## What was found

# %% tags=["nbval-ignore-output"]
majority = waum.majority_vote(votes)
moved = (majority.labels != found.labels) & ~majority.tied
show.say(
    f"Pruning keeps {counted(len(kept.rows), 'task')} and takes {found.pruned.sum():,}. On "
    f"{moved[kept.rows].sum():,} of the kept tasks, the label overrules the most voted class. "
    f"Suspected spammers: {len(suspects):,} of the {votes.n_workers:,} workers."
)

# %% [markdown]
# The command's `tasks.csv` lists every task with its WAUM, label and probabilities, and
# `workers.csv` every worker.
# Whether pruning helps your model is for a validation set to say: train on the kept
# tasks and on all of them, and compare.

# %% [markdown] tags=["notebook-only"]
# Here those two tables are `found.tasks` and `found.workers`. To train on the kept tasks, use the
# features `x[kept.rows]` and the soft labels `kept.proba`.
