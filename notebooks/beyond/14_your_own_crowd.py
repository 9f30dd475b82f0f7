# ---
# jupyter:
#   waum:
#     group: other
# ---

# %% [markdown]
# # Your own crowd

# %% [markdown] tags=["example-only"]
# **What are the best labels that your votes allow, and what should you check next?** This notebook
# answers for any crowd. It labels every task, lists those whose label is most likely wrong, judges
# the workers, and finds the tasks that are ambiguous in themselves.
#
# Name your files in the next cell, and run it. Without them it runs on a small simulated crowd. It
# is also the report of two [commands](../docs/commands.md), each of which leaves its own part, with
# your files filled in, as `results/report.ipynb`:
#
# ```
# waum label votes.csv --images pictures -o results
# waum identify votes.csv --features features.npy -o results
# ```

# %% [markdown] tags=["notebook-only"]
# To try other settings, edit the next cell and run all the cells. This changes no file.

# %% tags=["parameters"]
votes_file = None  # a file that waum.read_votes can read, or a list of them
reading = {}  # its keywords, such as {"label": "species"}
exclude_workers = []  # the ids of workers whose votes are left out
features = None  # a .npy array, or a table with a column of task ids
images = None  # a folder of pictures; they are embedded when there are no features
text = None  # a file of the tasks' texts; likewise
feature_id = None  # the column of task ids in those tables, if its name is unusual
backbone = None  # the model that embeds; None is ResNet-18, or all-MiniLM-L6-v2
known = None  # a table of true labels, which are never overruled; or a list of tables
gold = None  # a table of the true labels of a random sample, to measure the accuracy
budget = 100  # how many tasks to list for checking
alpha = 0.1  # the share of tasks to prune, or "auto"
per_class = False  # prune each class apart?
relabel = False  # after pruning, label from the votes and the features together?
stacked = None  # one network for all the workers? None decides by their numbers of votes
epochs = 150
saved = None  # the WAUM scores of an earlier run; they are used only if they still hold
seed = 0
device = "cpu"
shown = 12  # how many tasks to show

# %% tags=["hide-input"]
from pathlib import Path

import numpy as np

import waum
from companion.plots.crowd import agreement, glance_figure, spam_figure, waum_figure
from companion.plots.style import use_style
from waum.scoring.pruning import cut
from waum.tool.read.names import counted
from waum.tool.report import advice, show
from waum.tool.report.findings import prune_crowd
from waum.tool.report.inputs import example, gather
from waum.tool.report.labelled import label_crowd
from waum.tool.report.notes import Notes
from waum.tool.report.scoring import Training, variant
from waum.tool.report.summary import krippendorff_alpha

use_style()

# %% [markdown] tags=["notebook-only"]
# First the votes are read, and each task gets its features.

# %% tags=["computed"]
notes = Notes()  # the run's messages and warnings, which are shown below
with notes.taking():
    if votes_file is None:
        inputs = example(seed)
    else:
        inputs = gather(
            waum.read_votes(votes_file, **reading),
            features,
            images,
            feature_id,
            backbone,
            reading.get("encoding"),
            device,
            text=text,
            exclude_workers=exclude_workers,
        )

# %% [markdown] tags=["identify", "notebook-only"]
# With features, `prune_crowd` runs the paper's algorithm: `waum.identify`, then `waum.prune`.

# %% tags=["identify", "computed"]
found = None
if inputs.x is not None:
    with notes.taking():
        one_network, why = variant(inputs.votes, stacked)
        notes.messages.append(why)
        training = Training(inputs.x, inputs.votes, one_network, epochs, seed, device, saved)
        outcome = found = prune_crowd(training, alpha, per_class, relabel)

# %% [markdown] tags=["label", "notebook-only"]
# `label_crowd` calls `waum.label`, `waum.review` and, with `gold`, `waum.audit`.

# %% tags=["label", "computed"]
with notes.taking():
    outcome = labelled = label_crowd(inputs, known, gold, budget, seed, reading, device)

# %% [markdown]
# ## What to do next

# %% tags=["hide-input", "nbval-ignore-output"]
votes = inputs.votes
if votes_file is None:
    show.say("This crowd is simulated, as a stand-in for yours: w11 and w12 answer at random.")
for sentence in advice.in_short(outcome):
    show.say(sentence)
for warning in notes.warnings:
    show.warn(warning)
show.steps(advice.next_steps(outcome))

# %% [markdown] tags=["label"]
# ## The tasks to check
#
# These head the list: their labels are the most likely to be wrong.

# %% tags=["label", "hide-input", "nbval-ignore-output"]
show.tasks_to_check(labelled, shown)

# %% tags=["label", "hide-input", "nbval-ignore-output"]
show.changes(labelled)

# %% [markdown] tags=["label"]
# ## Can you trust the labels?

# %% tags=["label", "hide-input", "nbval-ignore-output"]
for sentence in advice.trust(labelled):
    show.say(sentence)
show.table(labelled.classes)

# %% [markdown] tags=["identify"]
# ## The most ambiguous tasks
#
# A low WAUM, which is explained below, can mean an ambiguous task, a wrong label, or a rare kind of
# task that you would rather keep.

# %% tags=["identify", "hide-input", "nbval-ignore-output"]
if found:
    show.doubtful_tasks(found, inputs.pictures, shown, inputs.texts)
else:
    show.say("The WAUM needs the tasks' features, images or texts.")

# %% [markdown] tags=["identify"]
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
# The tasks of lowest WAUM are pruned. The workers' confusions are then estimated again without
# them, and each kept task is labelled by its votes, weighted by their workers' reliability.

# %% tags=["identify", "hide-input", "nbval-ignore-output"]
if found:
    how = ", chosen by cross-validation" if alpha == "auto" else ""
    where = ", each class at a cut of its own" if per_class else ""
    taken = counted(found.pruned.sum(), "task")
    show.say(f"With α = {found.alpha:g}{how}, pruning takes {taken}{where}.")
    if relabel:
        show.say("The labels come from the votes and the features together, as was asked.")
    line = None if per_class else cut(found.scores, found.alpha)
    histogram = waum_figure(found.tasks["waum"].to_numpy(), found.pruned, line)
    show.figure(histogram, "Histogram of the WAUM, with the pruned tasks marked")

# %% [markdown] tags=["identify"]
# The cut is a share, not a verdict: even a flawless crowd has its lowest scores. With few votes per
# task, the humps of this histogram often just follow the ways in which the votes can split.
#
# A network learns a rare class late, so its tasks can score low although nothing is wrong with
# them. This is what pruning takes from each class:

# %% tags=["identify", "hide-input", "nbval-ignore-output"]
if found:
    show.table(found.classes.sort_values("share pruned", ascending=False, kind="stable"))

# %% [markdown]
# ## The crowd at a glance

# %% tags=["hide-input"]
per_worker = votes.votes_per_worker[votes.votes_per_worker > 0]
show.say(
    f"{counted(len(per_worker), 'worker')} gave {counted(votes.n_votes, 'vote')} to "
    f"{counted(votes.n_tasks, 'task')}, in {counted(votes.n_classes, 'class')}. The median task has "
    f"{np.median(votes.votes_per_task):g} votes, and the median worker gave {np.median(per_worker):g}."
)
agreed = agreement(votes)
if len(agreed) == 0:
    show.warn("No task has two votes, so the workers cannot be compared with each other.")
elif (reliability := krippendorff_alpha(votes)) is not None:
    show.say(
        f"Two votes on the same task agree {agreed.mean():.0%} of the time. Krippendorff's α, "
        f"which is 0 for agreement by chance and 1 for perfect agreement, is {reliability:z.2f}."
    )
show.figure(glance_figure(votes), "Histograms of votes per task, votes per worker and agreement")

# %% [markdown]
# ## The workers
#
# A worker's **accuracy** is estimated against the labels, and its interval is wide if they gave few
# votes. Their **spam score** says how much their answer depends on the true class: 0 if not at all,
# and 1 if the class fixes the answer. A **suspected spammer** has enough votes to be judged, and does
# little better than guessing. That is a reason to read someone's answers, not a proof.

# %% tags=["hide-input", "nbval-ignore-output"]
workers = outcome.workers[outcome.workers["votes"] > 0]
weakest = workers[workers["suspected_spammer"]].sort_values("votes", ascending=False)
if len(weakest):
    theirs = weakest["votes"].sum() / votes.n_votes
    show.say(f"Suspected: {len(weakest):,} of the workers, who gave {theirs:.0%} of the votes.")
else:
    weakest = workers.dropna(subset="accuracy").nsmallest(3, "accuracy_high")
    show.say("No worker is suspected." + " These seem the least accurate:" * bool(len(weakest)))
show.workers(weakest)
show.figure(spam_figure(workers), "Spam score and accuracy of each worker, against their votes")

# %% [markdown]
# ## Confusions
#
# Each row counts the votes on the tasks that have one label, and each column is an answer. A dark
# cell off the diagonal shows two classes that your instructions could separate better. The whole
# crowd comes first, and then the first workers of the table above.

# %% tags=["hide-input", "nbval-ignore-output"]
show.confusions(outcome)
show.confusions(outcome, weakest.index[:3])

# %% [markdown]
# ## About this run

# %% tags=["hide-input", "nbval-ignore-output"]
if votes_file is not None:
    files = [votes_file] if isinstance(votes_file, str | Path) else votes_file
    show.say(f"The votes come from {', '.join(Path(file).name for file in files)}.")
show.say(" ".join([*notes.messages, f"Made by waum {waum.__version__}, with the seed {seed}."]))

# %% [markdown] tags=["label", "notebook-only"]
# To go on from here: `labelled.labels_table()`, `labelled.queue` and `labelled.workers` are
# labels.csv, review.csv and workers.csv. To train a model, use the features `inputs.x` and the soft
# labels `labelled.estimate.proba`.

# %% [markdown] tags=["identify", "notebook-only"]
# After pruning, `found.tasks` is tasks.csv. To train on the kept tasks, use the features
# `inputs.x[found.kept.rows]` and the soft labels `found.kept.proba`.

# %% [markdown] tags=["example-only"]
# ## Bookkeeping and checks
#
# In the simulated crowd, the class of a task is that of the nearest of three centres, so the report
# can be checked.

# %% tags=["example-only", "hide-cell"]
if votes_file is None:
    from companion.run import Run
    from waum.tool.report.inputs import CENTRES

    run = Run("14_your_own_crowd", None)
    distances = np.linalg.norm(inputs.x[:, None] - CENTRES, axis=2)
    nearest = distances.argmin(axis=1)
    wrong = labelled.result.labels != nearest
    listed = np.isin(votes.task_ids, labelled.queue["task"])
    border = np.diff(np.sort(distances))[:, 0]  # small between two classes
    run.check(
        wrong.sum() < (waum.majority_vote(votes).labels != nearest).sum(),
        "the labels beat majority vote",
    )
    run.check(wrong[listed].mean() > 3 * wrong[~listed].mean(), "the list finds wrong labels")
    run.check(set(weakest["worker"]) == {"w11", "w12"}, "the two spammers are the suspects")
    run.check(
        border[found.pruned].mean() < border.mean() / 1.5, "the pruned tasks lie between classes"
    )
