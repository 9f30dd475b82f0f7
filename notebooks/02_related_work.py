# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
# ---

# %% [markdown]
# # Section 2. Related work
#
# **What does each aggregation method take into account?**
#
# Table 1 answers with ticks. We earn each tick by an experiment: change one thing in the input, and
# see whether the output moves. (This section's Figure 2 is with
# [CIFAR-10H](11_appendix_f_cifar10h_votes.ipynb), and the methods are worked out in
# [Appendix A](06_appendix_a_aggregation.ipynb).)

# %% tags=["parameters"]
alpha = 0.1
epochs = 150
seed = 0
output = "../results"

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from waum.paper.run import Run

run = Run("02_related_work", output, epochs=(epochs, 150))
rng = np.random.default_rng(seed)
crowd = waum.simulate.three_difficulties(seed, n_tasks=300, n_workers=5, votes_per_task=3)
x, votes = crowd.x_train, crowd.votes
votes

# %% [markdown]
# Five simulated workers label tasks that are easy, hard or random. We placed the harder tasks nearer the
# class boundary, so the features tell their difficulty by construction.
#
# We give all five methods the same form: features and votes in; out come a label for each task, and
# a score of each task's ease if the method has one. A pruned task's label is a row of zeros.


# %%
def with_waum(x, votes):
    scores = waum.identify(x, votes, seed=seed, epochs=epochs)
    kept = waum.prune(votes, scores, alpha)
    proba = np.zeros((votes.n_tasks, votes.n_classes))
    proba[kept.rows] = kept.proba
    return proba, scores.waum


def blind(method):
    return lambda x, votes: ((result := method(votes)).proba, result.easiness)


methods = {
    "MV": blind(waum.majority_vote),
    "Naive soft": blind(waum.naive_soft),
    "DS": blind(waum.dawid_skene),
    "GLAD": blind(waum.glad),
    "WAUM": with_waum,
}
results = {name: method(x, votes) for name, method in methods.items()}


def moved(x, votes):
    """For each method, the share of the tasks whose label changes on this other input."""
    gaps = {name: abs(method(x, votes)[0] - results[name][0]) for name, method in methods.items()}
    return {name: (gap.max(axis=1) > 0.01).mean() for name, gap in gaps.items()}


# %% [markdown]
# **Soft label.** Does the method ever hesitate? We count the labels that are not all on one class.

# %%
soft = {name: ((p > 0.01) & (p < 0.99)).any(axis=1).mean() for name, (p, _) in results.items()}

# %% [markdown]
# **Worker ability.** Does it matter *who* voted? Within each task we deal the same votes to the same
# workers in another order. The counts stay as they were.

# %%
dealt = rng.permuted(votes.label.reshape(votes.n_tasks, -1), axis=1).ravel()
who = moved(x, replace(votes, label=dealt))

# %% [markdown]
# **Task difficulty.** Does the method score the tasks, and does the score rank the easy ones above
# the rest? The area under the ROC curve is 0.5 for a useless score and 1 for a perfect one. A method
# that has no such score gets a blank, by construction and not by experiment.

# %%
easy = crowd.difficulty == 0
ranks = {name: roc_auc_score(easy, ease) for name, (_, ease) in results.items() if ease is not None}

# %% [markdown]
# **Features.** We hand each task the features of another, and leave the votes alone.

# %% tags=["nbval-ignore-output"]
what = moved(rng.permutation(x), votes)
evidence = pd.DataFrame(
    {
        "labels that are soft": soft,
        "moved by who voted": who,
        "AUROC for easy tasks": ranks,
        "moved by the features": what,
    }
).rename_axis("method")
run.table("table_01_evidence", evidence, "The four experiments, with simulated workers.", digits=2)

# %% [markdown]
# A method earns a tick, written 1, where its share is above 0 or its AUROC is above 0.5.

# %%
ticks = evidence.gt([0, 0, 0.5, 0]).astype(int)
ticks.columns = ["soft label", "worker ability", "task difficulty", "uses the features"]
run.table(1, ticks, "What each method takes into account (1: yes), shown with simulated workers.")

# %% [markdown]
# ## What we found
#
# Each method adds one thing to the one before it. GLAD has a difficulty for each task, but infers it
# from the votes alone, so two tasks with the same votes from the same workers are the same to it.
# Only the WAUM looks at the tasks themselves. [Section 3](03_waum.ipynb) shows how.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** Five good workers label two-class tasks, and then one of them turns liar and flips
# every vote. Which of `"MV"`, `"Naive soft"`, `"DS"` and `"GLAD"` give nearly the same labels as
# before? Answer with a list.

# %% tags=["exercise"]
from exercises import check

answer = ...
check("unmoved_by_a_liar", answer)

# %% [markdown]
# **2. Build.** Write the simplest method that knows about ability: given one task's labels and a
# weight for each, return its soft label.


# %% tags=["exercise"]
def weighted_vote(labels, weights, n_classes):
    return ...


check("weighted_vote", weighted_vote)
