# %% [markdown]
# # The WAUM paper, notebook by notebook
#
# **When people who label data disagree, can we find the tasks that have no clear answer, and does a
# model learn better without them?**
#
# The paper scores each task by how hard a network finds it to learn the votes. It drops the tasks
# with the lowest score, the WAUM, and weights the other votes by how reliable their workers are.
# These notebooks explain that method and run the experiments again; the one that needs a GPU has a
# smaller stand-in. On good features, the score does find ambiguous tasks. But the gains in the paper's simulated tables
# belong to one draw of the points: on fresh draws the WAUM is no more accurate than majority vote,
# though on the circles it is better calibrated.
#
# The paper is the 2022 preprint *Improve learning combining crowdsourced labels by weighting Areas Under
# the Margin*, by Lefort, Charlier, Joly and Salmon: [arXiv:2209.15380](https://arxiv.org/abs/2209.15380),
# which now holds a later version. You do not need it open. This is an independent companion, not the
# authors' code.
#
# ## Three routes
#
# **Ten minutes.** Look at the pictures that open the [introduction](01_introduction.ipynb), read
# [the method](03_waum.ipynb) down to the moving margin, drag α in the
# [playground](beyond/20_playground.ipynb), and read the first screen of the [conclusion](05_conclusion.ipynb).
#
# **A class** of 90 minutes, with exercises. [The teacher's page](../docs/teaching.md) has the timings.
#
# 1. [Introduction](01_introduction.ipynb): errors and ambiguity are different things.
# 2. [Related work](02_related_work.ipynb): majority vote, Dawid–Skene and GLAD.
# 3. [The WAUM](03_waum.ipynb): Algorithm 1, by hand on ten tasks.
# 4. [Playground](beyond/20_playground.ipynb): what pruning does to a network's boundary.
# 5. [Experiments](04_experiments.ipynb): the paper's evidence, and the controls that it lacks.
# 6. [Fresh draws](04_fresh_draws.ipynb): the same experiments on other points.
#
# Afterwards, read the [conclusion](05_conclusion.ipynb).
#
# **The whole audit.** Run `make paper`, which rebuilds every table and figure. Open
# `results/index.html`, which sets the paper's numbers beside ours, and follow its links to the
# notebooks below. `make beyond` runs the second list.
#
# The [glossary](../docs/glossary.md) has the terms and the notation. "Printed" always means the
# paper's number; every other number is computed by the run that shows it, or named as recorded.
#
# ## The paper
#
# | notebook | question | rebuilds |
# |---|---|---|
# | [1 Introduction](01_introduction.ipynb) | Is it the worker's fault or the task's? | Figure 1 |
# | [2 Related work](02_related_work.ipynb) | How do the usual methods turn votes into labels? | Table 1 |
# | [3 The WAUM](03_waum.ipynb) | How do votes become one score per task? | Algorithm 1 |
# | [4 Experiments](04_experiments.ipynb) | Does a network learn better from it? | Figures 3–6, Tables 2–3 |
# | [4 Fresh draws](04_fresh_draws.ipynb) | Does that hold on other draws of the crowds? | Our own test |
# | [5 Conclusion](05_conclusion.ipynb) | Which numbers and claims hold? | The scorecard |
# | [A Aggregation](06_appendix_a_aggregation.ipynb) | How are Dawid–Skene and GLAD fitted? | Algorithms 2–3 |
# | [B Margins](07_appendix_b_margins.ipynb) | Which margin should we use? | Algorithm 4, Examples 1–3, Figure 7 |
# | [C Calibration](08_appendix_c_calibration.ipynb) | Is a network as right as it is sure? | Equation 7 |
# | [D More simulations](09_appendix_d_simulations.ipynb) | When is pruning useless, or harmful? | Figures 8–13, Tables 5–7 |
# | [E Extensions](10_appendix_e_extensions.ipynb) | Can it be iterated, or made cheaper? | Algorithm 5, Figures 14–15, Tables 8–10 |
# | [F CIFAR-10H, the votes](11_appendix_f_cifar10h_votes.ipynb) | How much do people disagree on CIFAR-10? | Figures 2 and 16 |
# | [F CIFAR-10H, the training](11_appendix_f_cifar10h.ipynb) | Does it help on images? | Table 4 |
# | [The talk](12_talk.ipynb) | How do we simulate difficulty, and find spammers? | Its simulator and experiments |
# | [Two real crowds](13_real_crowds.ipynb) | Does it help on LabelMe and Music? | Our own test |
#
# ## Beyond the paper
#
# | notebook | question |
# |---|---|
# | [Your own crowd](beyond/14_your_own_crowd.ipynb) | Which of my tasks and workers are doubtful? |
# | [When pruning helps](beyond/15_when_pruning_helps.ipynb) | On which crowds does pruning beat weighting alone? |
# | [Choosing α](beyond/17_choosing_alpha.ipynb) | How much should we prune, and what does that do to rare classes? |
# | [The best labels](beyond/18_features_in_the_label.ipynb) | How does `waum.label` use the features to correct labels, in place of dropping them? |
# | [Playground](beyond/20_playground.ipynb) | What happens if I move this slider? |
# | [The paper's later version](beyond/21_later_version.ipynb) | Does the WAUM beat the simpler score of the majority's label? |
# | [Real ambiguity](beyond/22_real_ambiguity.ipynb) | From a few votes, does the WAUM find the pictures on which fifty people disagree? |
#
# ## Does your set-up work?
#
# Every notebook stands alone, and its first cell holds parameters that you can change. If these two
# cells run, you are ready. With `train = True` they also run the whole method, which is two calls.

# %% tags=["parameters"]
train = False
alpha = 0.1  # the share of the tasks to drop
epochs = 150
seed = 0

# %%
import waum

votes = waum.Votes.from_matrix([["cat", "cat", "dog"], ["dog", "dog", "dog"]])
print("The majority says:", *votes.classes[waum.majority_vote(votes).labels])

if train:
    crowd = waum.simulate.two_circles()
    scores = waum.identify(crowd.x_train, crowd.votes, stacked=False, seed=seed, epochs=epochs)
    kept = waum.prune(crowd.votes, scores, alpha, per_class=False)
    print(f"{len(kept.rows)} of {crowd.votes.n_tasks} tasks are kept.")
