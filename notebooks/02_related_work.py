# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
# ---

# %% [markdown]
# # Section 2. Related work
#
# **How do the usual methods turn votes into labels, and what do they leave out?**
#
# Majority vote counts the votes. Dawid–Skene also learns whom to believe, and GLAD learns which tasks
# are hard as well. None of them looks at the task itself. That is what the paper's score, the WAUM, adds.

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks that the WAUM drops
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from companion.run import Run, say
from waum.evaluation import baselines, paper_recipe, pruned, score_crowds

run = Run("02_related_work", output, epochs=(epochs, 150))

# %% [markdown]
# ## Counting: majority vote and naive soft
#
# Three workers look at one picture. Ann says *cat*; Bob and Cy say *dog*. **Majority vote** (MV) gives
# the hard label *dog*. **Naive soft** keeps the shares, as the soft label ⅓ *cat* and ⅔ *dog*. Both
# believe everybody equally.
#
# ## Whom to believe: Dawid–Skene
#
# Suppose that Ann is right 95% of the time, and Bob and Cy only 60%. A worker's **confusion matrix**
# $\pi^{(j)}$ holds such knowledge: $\pi^{(j)}_{\ell k}$ is the chance that worker $j$ votes $k$ when
# the true class is $\ell$. Its diagonal is their chance of being right on each class.
#
# If workers err independently, Bayes' rule gives the probability of each class $\ell$ from its
# overall share $\rho_\ell$ and the votes:
#
# $$P(y_i^\star = \ell \mid \text{votes}) \propto \rho_\ell \prod_{j} \pi^{(j)}_{\ell,\, y_i^{(j)}}.$$

# %%
cat, dog = 0, 1
ann = np.array([[0.95, 0.05], [0.05, 0.95]])  # a row per true class, a column per vote
bob = cy = np.array([[0.6, 0.4], [0.4, 0.6]])
shares = np.array([0.5, 0.5])

joint = shares * ann[:, cat] * bob[:, dog] * cy[:, dog]
print(f"P(cat) = {joint[cat] / joint.sum():.2f}")

# %% [markdown]
# One reliable worker can outweigh two unreliable ones. But nobody gives us the matrices: to measure
# them we need the true labels, and to find the labels we need the matrices. **Dawid–Skene** (DS)
# breaks that circle by going round it:
#
# 1. Start with the naive soft labels.
# 2. Take the labels as true, and count how each worker voted on each class. That gives the matrices.
# 3. Take the matrices as true, and apply Bayes' rule as above. That gives new labels.
# 4. Repeat 2 and 3 until nothing moves.
#
# This alternation is called [EM](../docs/glossary.md#em), and
# [Appendix A](06_appendix_a_aggregation.ipynb) shows it step by step. Let us simulate Ann, Bob, Cy
# and two more workers on 1,000 pictures, and give Dawid–Skene nothing but their votes.

# %%
rng = np.random.default_rng(seed)
skill = pd.Series({"Ann": 0.95, "Bob": 0.6, "Cy": 0.6, "Di": 0.8, "Ed": 0.7})
truth = rng.integers(2, size=1000)
is_right = rng.random((1000, len(skill))) < skill.to_numpy()
five = waum.Votes.from_matrix(np.where(is_right, truth[:, None], 1 - truth[:, None]))

fit = waum.dawid_skene(five)
estimate = fit.confusions.diagonal(axis1=1, axis2=2).mean(axis=1)
pd.DataFrame({"true chance of being right": skill, "Dawid–Skene's estimate": estimate}).T.round(2)

# %% tags=["hide-input"]
by_majority = np.mean(waum.majority_vote(five).labels == truth)
by_dawid_skene = np.mean(fit.labels == truth)
say(
    f"The majority labels {by_majority:.0%} of them correctly, and Dawid–Skene {by_dawid_skene:.0%}."
)

# %% [markdown]
# The model has a blind spot. It takes all the tasks of a class to be equally easy, so a careful worker
# who meets an ambiguous picture is blamed for it.
#
# ## Which tasks are hard: GLAD
#
# **GLAD** gives each worker one number, an ability $a_j$, and each task one number, an ease
# $\beta_i > 0$. Worker $j$ is right on task $i$ with probability
#
# $$\frac{1}{1 + e^{-a_j \beta_i}},$$
#
# which is a coin toss when either is near 0. A negative ability is that of a worker who is reliably
# wrong. EM fits these too. But GLAD knows a task only by its votes, so two tasks with the same votes
# from the same workers are the same to it.
#
# ## What does each method take into account?
#
# The paper's Table 1 answers with ticks. We earn each tick by an experiment: change one thing in the
# input, and see whether the labels move. Five simulated workers label easy, hard and random tasks, as
# in the introduction. The tasks are points in a plane, with the harder ones nearer the class
# boundary. The WAUM is a closed box for now; [Section 3](03_waum.ipynb) opens it.
#
# | experiment | what we do | what we measure |
# |---|---|---|
# | soft label | Nothing | The share of the labels that are not all on one class |
# | worker ability | Shuffle who cast which of a task's votes | The share of the labels that move |
# | task difficulty | Rank the tasks by the method's score, if it has one | The [AUROC](../docs/glossary.md#auroc): the chance that an easy task ranks above a hard or random one. 0.5 is useless and 1 is perfect |
# | features | Give each task the features of another | The share of the labels that move |

# %%
crowd = waum.simulate.three_difficulties(seed, n_tasks=300, n_workers=5, votes_per_task=3)
rng = np.random.default_rng(seed)
shuffled = rng.permuted(crowd.votes.label.reshape(-1, 3), axis=1).ravel()
other_voters = replace(crowd, votes=replace(crowd.votes, label=shuffled))
other_features = replace(crowd, x_train=rng.permutation(crowd.x_train))

crowds, seeds = [crowd, other_voters, other_features], [seed] * 3
scores = score_crowds(crowds, seeds, paper_recipe(epochs), stacked=False)
results = baselines([each.votes for each in crowds], seeds) | {"WAUM": pruned(scores, alpha)}
ease = {"GLAD": results["GLAD"][0].easiness, "WAUM": scores[0].waum}


# %% tags=["hide-input"]
def of_every_task(result):
    """Each task's label, or a row of zeros if it is pruned."""
    proba = np.zeros((crowd.votes.n_tasks, crowd.votes.n_classes))
    proba[result.rows] = result.proba
    return proba


rows, easy = {}, crowd.difficulty == 0
for name, three in results.items():
    first, by_voters, by_features = map(of_every_task, three)
    rows[name] = {
        "labels that are soft": ((first > 0.01) & (first < 0.99)).any(axis=1).mean(),
        "moved by who voted": (abs(by_voters - first) > 0.01).any(axis=1).mean(),
        "AUROC for easy tasks": roc_auc_score(easy, ease[name].round(9)) if name in ease else None,
        "moved by the features": (abs(by_features - first) > 0.01).any(axis=1).mean(),
    }
evidence = pd.DataFrame(rows, dtype=float).T.rename_axis("method")
caption = "The four experiments, with simulated workers. A blank: the method does not score tasks."
run.table("table_01_evidence", evidence, caption, digits=2)

# %% [markdown]
# A method earns a tick, written 1, where its share is above 0 or its AUROC is above 0.5.

# %% tags=["hide-input"]
ticks = evidence.gt([0, 0, 0.5, 0]).astype(int)
ticks.columns = ["soft label", "worker ability", "task difficulty", "uses the features"]
run.table(1, ticks, "What each method takes into account (1: yes), shown with simulated workers.")

# %% [markdown]
# ## What we found
#
# Each method is built to add one thing to the one before it: hesitation, the workers' abilities, the
# tasks' difficulties, and the features. [Section 3](03_waum.ipynb) shows how the WAUM uses the
# features, and keeps Dawid–Skene's confusion matrices to decide whom to believe.
#
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Predict.** Five workers, each right 80% of the time, label two-class tasks. Then one of them
# turns liar and flips every vote. Which of majority vote, naive soft, Dawid–Skene and GLAD keep over
# 95% of their labels? Answer with a list of names.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("unmoved_by_a_liar", answer)

# %% [markdown]
# **2. Build.** Write the simplest method that knows about ability. Given one task's votes, as class
# numbers, and a weight for each, return each class's share of the weight.


# %% tags=["exercise"]
from companion.exercises import check


def weighted_vote(labels, weights, n_classes):
    return ...


check("weighted_vote", weighted_vote)

# %% [markdown]
# ## Bookkeeping and checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
run.check(abs(estimate - skill).max() < 0.1, "Dawid–Skene recovers each worker's skill within 0.1")
run.check(by_dawid_skene > by_majority, "Dawid–Skene labels more tasks correctly than the majority")
staircase = np.tri(5, 4, -1)
run.check((ticks == staircase).all(axis=None), "each method adds one tick to the one before it")
