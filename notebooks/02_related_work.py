# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
# ---

# %% [markdown]
# # Section 2. Related work
#
# **Several people have given the same picture different labels. Which label should we keep?**
#
# The simplest rule is to follow the majority. A better one works out who is reliable, from how often
# people agree with each other, and believes them more. A third also works out which pictures are hard.
# All three look only at the votes, and never at the picture. That is what the paper's method adds.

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
from companion import plots
from companion.run import Run, say
from waum.evaluation import baselines, paper_recipe, pruned, score_crowds

run = Run("02_related_work", output, epochs=(epochs, 150))

# %% [markdown] tags=["slide"]
# ## Counting the votes
#
# Three workers look at one picture. Ann says *cat*, and Bob and Cy say *dog*.
#
# - **Majority vote** (MV) gives the label *dog*.
# - **Naive soft** keeps the shares, as a *soft label*: ⅓ *cat* and ⅔ *dog*.
#
# Now suppose that Ann is right 95% of the time, and Bob and Cy only 60%. Is it a cat or a dog?

# %% [markdown] tags=["slide"]
# ## Whom to believe
#
# A worker's **confusion matrix** says how they err: $\pi^{(j)}_{\ell k}$ is the chance that worker
# $j$ votes $k$ when the true class is $\ell$.
#
# If workers err independently, Bayes' rule multiplies each class's overall share $\rho_\ell$ by the
# chance of every vote $y^{(j)}$:
#
# $$P(\text{class } \ell \mid \text{votes}) \propto \rho_\ell \prod_{j} \pi^{(j)}_{\ell,\, y^{(j)}}.$$

# %%
cat, dog = 0, 1
ann = np.array([[0.95, 0.05], [0.05, 0.95]])  # a row per true class, a column per vote
bob = cy = np.array([[0.6, 0.4], [0.4, 0.6]])
shares = np.array([0.5, 0.5])

joint = shares * ann[:, cat] * bob[:, dog] * cy[:, dog]
posterior = joint / joint.sum()

# %% tags=["hide-input", "slide-answer"]
say(
    f"*Cat* gets {shares[cat]:g} × {ann[cat, cat]:g} × {bob[cat, dog]:g} × {cy[cat, dog]:g}, and *dog* "
    f"gets {shares[dog]:g} × {ann[dog, cat]:g} × {bob[dog, dog]:g} × {cy[dog, dog]:g}. So it is a cat "
    f"with a probability of **{posterior[cat]:.0%}**."
)

# %% [markdown] tags=["slide"]
# ## Dawid–Skene
#
# To measure the matrices we need the true labels, and to find the labels we need the matrices. We
# have neither. What would you do?

# %% [markdown] tags=["slide-answer"]
# **Dawid–Skene** (DS) goes round that circle:
#
# 1. Start with the shares of the votes as the labels.
# 2. Count how each worker voted on each class, which gives the matrices.
# 3. Apply Bayes' rule, which gives new labels.
# 4. Repeat 2 and 3 until nothing moves.

# %% [markdown]
# This alternation is called [EM](../docs/glossary.md#em), and
# [Appendix A](06_appendix_a_aggregation.ipynb) shows it step by step.
#
# ### Dawid–Skene finds out who is reliable
#
# Let us simulate Ann, Bob, Cy and two more workers on 1,000 pictures. We give Dawid–Skene nothing but
# their votes, and stop it after more and more rounds.

# %%
rng = np.random.default_rng(seed)
skill = pd.Series({"Ann": 0.95, "Bob": 0.6, "Cy": 0.6, "Di": 0.8, "Ed": 0.7})
truth = rng.integers(2, size=1000)
is_right = rng.random((1000, len(skill))) < skill.to_numpy()
five = waum.Votes.from_matrix(np.where(is_right, truth[:, None], 1 - truth[:, None]))

rounds = pd.RangeIndex(1, 26, name="round")
fits = [waum.dawid_skene(five, max_iter=n, tol=0) for n in rounds]
estimates = pd.DataFrame([fit.diagonals.mean(axis=1) for fit in fits], rounds, skill.index)
by_dawid_skene = pd.Series([np.mean(fit.labels == truth) for fit in fits], rounds)
by_majority = np.mean(waum.majority_vote(five).labels == truth)

# %% tags=["hide-input", "slide"]
figure, ((left, right),) = plots.panels(1, 2, (3.05, 1.9))
for n, (name, chance) in enumerate(skill.items()):
    left.plot(estimates[name], color=plots.class_colour(n), label=name)
    left.axhline(chance, color=plots.GREY, lw=0.6, ls=":")
left.set(title="Each worker's estimated chance of being right", xlabel="round", ylim=(0.5, 1))
left.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
right.plot(by_dawid_skene, color=plots.BLACK, label="Dawid–Skene")
right.axhline(by_majority, color=plots.GREY, ls="--", label="majority vote")
right.set(title="The share of the labels that are right", xlabel="round", ylim=(0.5, 1))
right.legend(loc="lower right")
caption = "Dawid–Skene on five simulated workers. The dotted lines are their true chances."
alt = "Round by round, five estimates approach the workers' true skills, and the labels improve."
run.figure("dawid_skene_rounds", figure, caption, alt=alt)
say(
    f"The majority is right on {by_majority:.0%} of the pictures, and Dawid–Skene on "
    f"{by_dawid_skene.iloc[-1]:.0%}."
)

# %% [markdown] tags=["slide"]
# ## Which tasks are hard: GLAD
#
# Dawid–Skene blames a careful worker who meets an ambiguous picture. **GLAD** gives each worker an
# ability $a_j$, and also each task an ease $\beta_i > 0$:
#
# $$P(\text{worker } j \text{ is right on task } i) = \frac{1}{1 + e^{-a_j \beta_i}}.$$
#
# A sharp picture and a blurred one get the same votes from the same workers. Can GLAD tell them apart?

# %% [markdown] tags=["slide-answer"]
# No. Like the other methods, it never looks at the picture.

# %% [markdown]
# That probability is a coin toss when either number is near 0. A negative ability is that of a worker
# who is reliably wrong. EM fits these numbers too.
#
# ## What does each method take into account?
#
# The paper's Table 1 answers with ticks. We earn each tick by an experiment: change one thing in the
# input, and see whether the labels move. Five simulated workers label easy, hard and random tasks, as
# in the introduction. The tasks are points in a plane, with the harder ones nearer the class
# boundary. The paper's method, the **WAUM**, is a closed box for now: it scores each task, drops those
# that score lowest, and labels the others. [Section 3](03_waum.ipynb) opens the box.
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


# %%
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

# %% tags=["hide-input"]
caption = "The four experiments, with simulated workers. A blank: the method does not score tasks."
run.table("table_01_evidence", evidence, caption, digits=2)

# %% [markdown]
# A method earns a tick, written 1, where its share is above 0 or its AUROC is above 0.5. The columns
# called *printed* hold the paper's own ticks.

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

# %% [markdown] tags=["slide"]
# ### Exercise: a liar
#
# Five workers, each right 80% of the time, label two-class tasks. Then one of them turns liar and
# flips every vote. Which of majority vote, naive soft, Dawid–Skene and GLAD keep over 95% of their
# labels? Answer with a list of names.

# %% tags=["exercise", "slide-more", "slide-code"]
from companion.exercises import check

answer = ...
check("unmoved_by_a_liar", answer)

# %% [markdown]
# ### Exercise: a weighted vote
#
# Write the simplest method that knows about ability. Given one task's votes, as class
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
error = abs(estimates.iloc[-1] - skill).max()
run.check(error < 0.1, "Dawid–Skene recovers each worker's skill within 0.1")
run.check(by_dawid_skene.iloc[-1] > by_majority, "Dawid–Skene's labels beat the majority's")
staircase = np.tri(5, 4, -1)
run.check((ticks == staircase).all(axis=None), "each method adds one tick to the one before it")
