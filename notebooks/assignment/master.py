# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment: the WAUM on a crowd of your own
#
# You write Dawid–Skene, the AUM and the WAUM, and then test one ingredient of the method.
#
# | part | what you do | points |
# |---|---|---|
# | 1 | Write Dawid–Skene | 4 |
# | 2 | Write the AUM | 2 |
# | 3 | Write trust and the WAUM | 4 |
# | 4 | Run an ablation | 2 |
#
# Section 3 and Appendix A of the notebooks prepare you. In parts 1 to 3 use NumPy, and call nothing
# of `waum`. The `check` under each part says whether it is right, and the grading runs the same tests on
# other numbers. Each part is graded on its own, so skip one if you are stuck. You may add cells, import
# what you like and print what you like. Before you hand in this file, restart the kernel and run all
# the cells.
#
# ## Your crowd
#
# Type your student id between the quotes. It decides where your points lie, so your numbers will not
# be your neighbour's.

# %%
student_id = ""

# %% nbgrader={"grade_id": "crowd", "locked": true}
import warnings
import zlib
from dataclasses import replace

import numpy as np

import waum
from companion.homework import check, functions_are_right
from waum import algorithm, evaluation

warnings.filterwarnings(
    "ignore", "the labels of .* are doubtful"
)  # these workers are poor on purpose
seed = zlib.crc32(str(student_id).strip().lower().encode())
crowd = waum.simulate.three_circles(seed)

# Three workers label points on three rings, and half of the tasks lose one of their votes.
answers = crowd.votes.label.reshape(-1, 3).copy()
answers[np.random.default_rng(seed).integers(6, size=(len(answers), 1)) == np.arange(3)] = -1
crowd = replace(crowd, votes=waum.Votes.from_matrix(answers, classes=range(3)))
recipe = evaluation.paper_recipe(epochs=60)
answers[:5]  # a row per task and a column per worker; -1 is no vote

# %% nbgrader={"grade_id": "id", "locked": true}
print(str(student_id).strip() or "Type your id in the first cell, and run the cells again.")

# %% [markdown]
# ## 1. Dawid–Skene
#
# `labels[i, l]` is the probability that task $i$ has the class $\ell$. Start from each class's share of
# the task's votes, and alternate two steps. A missing vote counts in neither.
#
# - **M step.** $\rho_\ell$ is the mean of `labels[:, l]`. Worker $j$'s confusion $\pi^{(j)}_{\ell k}$ is
#   the sum of `labels[i, l]` over the tasks on which they voted $k$, with each row $\ell$ scaled to sum to 1.
# - **E step.** `labels[i, l]` is proportional to $\rho_\ell \prod_j \pi^{(j)}_{\ell,\, y_i^{(j)}}$, over the
#   workers who voted on task $i$.


# %% nbgrader={"grade_id": "dawid_skene", "solution": true}
def dawid_skene(answers, n_classes, iterations):
    """Run an M step and then an E step, `iterations` times.

    Return the last labels (tasks × classes) and confusions (workers × true class × vote).
    """
    # BEGIN SOLUTION
    said = answers[:, :, None] == np.arange(n_classes)  # task, worker, class
    labels = said.sum(axis=1) / said.sum(axis=(1, 2))[:, None]
    for _ in range(iterations):
        counts = np.einsum("il,ijk->jlk", labels, said)
        confusions = counts / counts.sum(axis=2, keepdims=True)
        chances = np.einsum("jlk,ijk->ijl", confusions, said)
        chances[answers < 0] = 1
        joint = labels.mean(axis=0) * chances.prod(axis=1)
        labels = joint / joint.sum(axis=1, keepdims=True)
    return labels, confusions
    # END SOLUTION


# %% nbgrader={"grade_id": "1_one_iteration", "locked": true}
check("1_one_iteration", globals())

# %% nbgrader={"grade_id": "1_your_crowd", "locked": true}
check("1_your_crowd", globals())

# %% [markdown]
# ## 2. The AUM
#
# A vote's margin is the softmax of the voted class minus the second largest softmax, even when the voted
# class is not the first. Its AUM is the mean of the margin over the epochs.


# %% nbgrader={"grade_id": "aum", "solution": true}
def aum(softmaxes, voted):
    """Each task's AUM, from softmaxes of epochs × tasks × classes and each task's voted class."""
    # BEGIN SOLUTION
    own = softmaxes[:, np.arange(len(voted)), voted]
    return (own - np.sort(softmaxes, axis=2)[:, :, -2]).mean(axis=0)
    # END SOLUTION


# %% nbgrader={"grade_id": "2_aum", "locked": true}
check("2_aum", globals())

# %% [markdown]
# ## 3. Trust and the WAUM
#
# The trust in a worker on a task is the diagonal of their confusion matrix, averaged with the task's last
# softmax as the weights. A task's WAUM is the mean of the AUMs of its votes, weighted by trust.


# %% nbgrader={"grade_id": "waum", "solution": true}
def trust(confusion, softmax):
    """The trust on each task, from one worker's matrix and a softmax of tasks × classes."""
    # BEGIN SOLUTION
    return softmax @ confusion.diagonal()
    # END SOLUTION


def weighted_aum(aums, trusts):
    """Each task's WAUM. Both arrays are tasks × workers, with NaN where there is no vote."""
    # BEGIN SOLUTION
    return np.nansum(trusts * aums, axis=1) / np.nansum(trusts, axis=1)
    # END SOLUTION


# %% nbgrader={"grade_id": "3_trust", "locked": true}
check("3_trust", globals())

# %% nbgrader={"grade_id": "3_waum", "locked": true}
check("3_waum", globals())

# %% [markdown]
# Here are your functions at work: lines 1 to 7 of Algorithm 1, on your crowd. This cell earns no points,
# and waits until parts 1 to 3 are right.

# %% nbgrader={"grade_id": "at_work", "locked": true}
from companion import plots

if functions_are_right(globals()):
    labels, confusions = dawid_skene(answers, 3, 20)
    right = np.mean(np.argmax(labels, axis=1) == crowd.y_train)
    print(f"Dawid–Skene gets {right:.1%} of your labels right.")

    aums, trusts = np.full((2, *answers.shape), np.nan)
    for j, voted in enumerate(answers.T):
        seen = voted >= 0
        softmaxes = algorithm.train(crowd.x_train[seen], voted[seen], 3, recipe, seed=0)
        trusts[seen, j] = trust(confusions[j], softmaxes[-1])
        aums[seen, j] = aum(softmaxes, voted[seen])

    figure, ((ax,),) = plots.panels(size=(3.2, 3))
    your_waum = np.asarray(weighted_aum(aums, trusts))
    plots.colour_bar(ax, plots.scored(ax, crowd.x_train, your_waum, size=20))
    plots.plane(ax, crowd.x_train, "your WAUM (dark: ambiguous)")

# %% [markdown]
# ## 4. An ablation: does the pruning help?
#
# An ablation removes one ingredient and measures what is lost. Algorithm 1 with `alpha = 0` prunes
# nothing, and only weights the votes. From here on you may call the package. The next cell scores your
# tasks under five seeds.

# %% nbgrader={"grade_id": "scores", "locked": true}
seeds = range(5)
scores = evaluation.score_crowds(crowd, seeds, recipe, stacked=False)

# %% [markdown]
# Set `gain` to the test accuracy with `alpha = 0.1` minus that with `alpha = 0`, over those seeds. Give it
# as a share with three decimals or more, such as 0.012, or give it together with its interval.
#
# - `evaluation.pruned(scores, alpha)` gives the labels for each seed.
# - `evaluation.train_and_test(crowd, {"a name": labels, "another": ...}, seeds, recipe)` trains a network
#   on each, and its result's `.gain("a name", "another")` is the difference with its 95% interval.
#
# Then read the interval, and set `verdict` to `"helps"`, `"hurts"` or `"cannot tell"`.

# %% nbgrader={"grade_id": "ablation", "solution": true} tags=["raises-exception"]
# BEGIN SOLUTION
arms = {"pruned": evaluation.pruned(scores, 0.1), "whole": evaluation.pruned(scores, 0)}
gain = evaluation.train_and_test(crowd, arms, seeds, recipe).gain("pruned", "whole")
verdict = "helps" if gain.low > 0 else "hurts" if gain.high < 0 else "cannot tell"
# END SOLUTION

# %% nbgrader={"grade_id": "4_ablation", "locked": true}
check("4_ablation", globals())

# %% [markdown]
# Ask two classmates for their gains. In three or four sentences: what does your interval cover, what
# does it leave out, and what experiment would tell whether pruning helps on such crowds in general?
# Your teacher reads this answer.

# %% [markdown] nbgrader={"grade_id": "discussion", "solution": true}
# BEGIN SOLUTION
# The interval covers the seeds and the sampling of the test points, on one draw of the crowd. It leaves
# out that draw, which is why classmates can reach opposite verdicts. Draw a new crowd for each
# repetition, as the class has just done between them, and pair the two arms on each.
# END SOLUTION
