# %% [markdown]
# # Your own crowd
#
# **Several people have labelled your data, and they disagree. Which labels should you keep, and which
# should you check?**
#
# Here, a *task* is one thing to label, such as a picture. A *worker* is someone who labels, and a *vote*
# is one worker's answer on one task. You can do better than to count the votes, in four steps:
#
# 1. `label` gives more weight to the workers who seem reliable, and lets similar tasks correct each other.
# 2. `review` lists the labels that are most likely wrong, for an expert to check.
# 3. `audit` measures how many labels are right, from the expert's answers on a random sample.
# 4. `identify` finds the tasks that may have no one right answer, which the paper leaves out of training.
#
# As it stands, the notebook runs on a small simulated crowd and plays the expert too. To use your own
# files, name them in the next cell. [The commands](../../docs/commands.md) do the same from a terminal,
# and write a page on which an expert can label the pictures.

# %% tags=["parameters"]
votes_file = None  # a file that waum.read_votes can read, or a list of them
reading = {}  # its keywords, such as {"label": "species"}
exclude_workers = []  # the ids of workers whose votes are left out
features = None  # a table with a column of task ids, or a .npy array
images = None  # or else a folder of pictures, named after their tasks
text = None  # or else a file of the tasks' texts
feature_id = None  # the column of task ids in those tables, if its name is unusual
backbone = None  # the model that embeds; None is ResNet-18, or all-MiniLM-L6-v2
known = None  # a table with the columns task and true_label
gold = None  # the same, for a random sample of the tasks
budget = 30  # how many tasks to list for checking
alpha = 0.1  # the share of tasks to prune, or "auto"
per_class = True  # False is the paper's one cut, which can empty a rare class
stacked = True  # one network for all the workers; False trains one for each
epochs = 150
seed = 0
device = "cpu"
shown = 5  # rows of each table

# %% [markdown]
# ## The votes
#
# Votes are a table with a row per answer. In the simulated crowd, a task is a point, and its class is
# that of the nearest of three centres. Ten workers see the point through noise, and two, w11 and w12,
# answer at random. Each task gets four votes.

# %%
import numpy as np
import pandas as pd

import waum
from companion.run import Run, say

rng = np.random.default_rng(seed)


def true_class(points):
    centres = np.array([[-1, 0], [1, 0], [0, 1.5]])
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    return np.array(["cat", "dog", "fox"])[nearest]


if votes_file is None:
    x = rng.normal([0, 0.5], 0.9, (600, 2))
    truth = pd.Series(true_class(x))
    task = np.repeat(np.arange(600), 4)
    worker = np.concatenate([rng.choice(12, 4, replace=False) for _ in x])
    answer = true_class(rng.normal(x[task], np.linspace(0.3, 0.8, 12)[worker, None]))
    answer = np.where(worker < 10, answer, rng.permutation(answer))
    names = [f"w{j + 1:02}" for j in worker]
    votes = waum.Votes.from_frame(pd.DataFrame({"task": task, "worker": names, "label": answer}))
else:
    votes, x, truth = waum.read_votes(votes_file, **reading), None, None

excluded = np.isin(votes.worker_ids.astype(str), [str(name) for name in exclude_workers])
votes = votes.keep_votes(~excluded[votes.worker])
votes.to_frame().head(shown)

# %% [markdown]
# Features are numbers that describe each task, so that similar tasks can be found. They are optional.
# They need a row per task, in the order of `votes.task_ids`, which these three calls see to.

# %%
model = {"device": device} | ({"backbone": backbone} if backbone else {})
if features:
    x = waum.read_features(features, votes, feature_id)
elif images:
    x = waum.embed_images(images, votes, **model)
elif text:
    x = waum.embed_texts(text, votes, id_column=feature_id, **model)
votes = votes.in_order(votes.task_ids)  # this tells waum that x is in the order of the tasks
votes

# %% [markdown]
# ## Label
#
# `label` weighs each worker by how reliable they seem, and lets similar tasks correct each other. It
# needs no true label, and ignores features that do not help.

# %%
first = waum.label(votes, x, seed=seed)
first.to_frame().head(shown).round(2)

# %% [markdown]
# The labels also tell which workers to look at. This is the share of each one's votes that they
# expect to be right, from the lowest:

# %%
workers = pd.DataFrame(
    {"votes": votes.votes_per_worker, "accuracy": first.worker_accuracy}, votes.worker_ids
)
workers.nsmallest(shown, "accuracy").round(2)

# %% [markdown]
# ## Check the doubtful labels
#
# `review` lists the labels that are most likely wrong, and says what might settle each.

# %%
queue = waum.review(first, budget, x=x)
queue.head(shown).round(2)

# %% [markdown]
# An expert labels as many of them as they like. Given as `known`, those labels are never overruled,
# and they teach the rest.

# %%
answers = waum.read_known(known, votes).labels if known else {}
if truth is not None:
    answers = truth[queue["task"]].to_dict()
second = waum.label(votes, x, known=answers or None, seed=seed)
changed = (second.labels != first.labels).sum()
say(f"With {len(answers):,} known labels, {changed:,} labels changed.")

# %% [markdown]
# ## Measure the accuracy
#
# A mistake that most workers share leaves no trace in the votes, so only true labels can measure the
# accuracy. They must be those of a *random* sample: the list above holds the hardest tasks.

# %%
sample = waum.read_known(gold, votes).labels if gold else {}
if truth is not None:
    sample = truth.drop(list(answers)).sample(100, random_state=seed).to_dict()
if sample:
    audit = waum.audit(second, sample)
    low, high = audit.interval
    say(
        f"Of {audit.n} labels, {audit.accuracy:.0%} are right (95% interval: {low:.0%} to {high:.0%})."
    )

# %% [markdown]
# `audit.calibrated` has the same labels, with probabilities fitted to the sample. To train a model,
# use `x` and the soft labels `second.proba`, or the calibrated ones.
#
# ## Find the ambiguous tasks
#
# A wrong label can be mended. An ambiguous task has no right label to give it, and the paper prunes
# it. `identify` gives each task the paper's score, the WAUM, which is low when a network finds its votes
# hard to learn; [notebook 3](../03_waum.ipynb) explains it. `prune` drops the lowest, and labels the rest anew: train on `x[kept.rows]` and `kept.proba`.

# %%
if x is None:
    say("The WAUM needs the tasks' features, images or texts.")
else:
    scores = waum.identify(x, votes, stacked, seed, epochs=epochs, device=device)
    kept = waum.prune(votes, scores, alpha, per_class=per_class)
    say(f"Pruning keeps {len(kept.rows):,} of the {votes.n_tasks:,} tasks.")

# %% [markdown]
# ## What was found
#
# The simulated crowd has a true label for every task, so each step can be judged. Your own has not:
# there, trust the audit.

# %%
if truth is not None:
    steps = {"majority vote": waum.majority_vote(votes), "label": first, "with known": second}
    right = {name: votes.classes[step.labels] == truth for name, step in steps.items()}
    listed = np.isin(votes.task_ids, queue["task"])
    say(
        f"On the simulated crowd, majority vote is right on {right['majority vote'].mean():.1%} of "
        f"the tasks, `label` on {right['label'].mean():.1%}, and with the expert's labels on "
        f"{right['with known'].mean():.1%}. Of the listed labels, "
        f"{1 - right['label'][listed].mean():.0%} were wrong, against "
        f"{1 - right['label'][~listed].mean():.0%} of the others."
    )

# %% tags=["hide-cell"]
if truth is not None:
    run, wrong = Run("14_your_own_crowd", None), ~right["label"]
    run.check(right["label"].sum() > right["majority vote"].sum(), "the labels beat majority vote")
    run.check(wrong[listed].mean() > 3 * wrong[~listed].mean(), "the list finds wrong labels")
    worst = set(workers.nsmallest(2, "accuracy").index)
    run.check(worst == {"w11", "w12"}, "the two who answer at random seem the least accurate")
    run.check(low < right["with known"][~listed].mean() < high, "the interval holds the accuracy")
