# %% [markdown]
# # The WAUM paper, notebook by notebook
#
# **Several people label the same items, and they disagree. Does a model learn better if we drop the items
# that have no clear answer?**
#
# The paper trains a network on the people's votes, and watches each item's *margin*: by how much the network
# prefers the voted class to its runner-up. An item whose margin stays low all through training is probably
# ambiguous, and the WAUM is that margin averaged over the training and over the voters. The method drops the items
# with the lowest WAUM, and labels the rest by a vote in which reliable people count for more.
#
# ![A colour chart, the words that three people gave to its colours, and the colours that the WAUM drops.](../docs/colour_chart.png)
#
# *Three people name 330 colours; white is no answer. The WAUM drops those marked ×, which lie mostly where two words meet.*
#
# **It finds ambiguous items, but dropping them rarely helps.** On 110 crowds of people the method beats the majority
# vote by about 1 point of accuracy, and just keeping the shares of the votes as the labels gains about 2. On new random data of
# the kind that the paper simulates, we find no clear gain.
#
# ![On people the whole method gains about a point over majority vote. Neither the weighting nor the dropping gains anywhere.](../docs/main_comparisons.png)
#
# *The mean gain over many crowds, with its 95% interval. A hollow dot is no clear difference. The circles
# are the paper's toy data. Its score trains a network for each voter, or one for all.*
#
# [The conclusion](05_conclusion.ipynb#what-to-use) says what to use for which aim, and which of the paper's numbers match ours.
#
# The paper is the 2022 preprint *Improve learning combining crowdsourced labels by weighting Areas Under
# the Margin*, by Lefort, Charlier, Joly and Salmon: [arXiv:2209.15380](https://arxiv.org/abs/2209.15380),
# which now holds a later version. You do not need it open. This is an independent companion, not the
# authors' code.
#
# ## Three routes
#
# **Ten minutes.** Read the opening of the [conclusion](05_conclusion.ipynb), then [the method](03_waum.ipynb) down to the
# moving margin, and look at the figures of [the colour survey](13_real_crowds.ipynb).
#
# **A class** of 90 minutes. `make slides` makes its deck from these notebooks, and
# [the teacher's page](../docs/teaching.md) has the timings and the exercises.
#
# **The whole audit.** Run `make paper`, which rebuilds every table and figure. Open
# `results/index.html`, which sets the paper's numbers beside ours, and follow its links to the
# notebooks below. `make beyond` runs the second list.
#
# The [glossary](../docs/glossary.md) has the terms and the notation. Like the paper, we call an item a *task* and a
# voter a *worker*, and to drop tasks is to *prune* them. "Printed" always means the paper's number; every other number is computed by the run that shows it, or named as recorded.
#
# ## The paper
#
# | notebook | question | rebuilds |
# |---|---|---|
# | [1 Introduction](01_introduction.ipynb) | Is it the worker's fault or the task's? | Figure 1 |
# | [2 Related work](02_related_work.ipynb) | How do the usual methods turn votes into labels? | Table 1 |
# | [3 The WAUM](03_waum.ipynb) | How do votes become one score per task? | Algorithm 1 |
# | [4 Experiments](04_experiments.ipynb) | Does a network learn better from it? | Figures 3–6, Tables 2–3 |
# | [4 Fresh draws](04_fresh_draws.ipynb) | Does that hold on new random data, and what is there to win? | Our own test |
# | [4 Why](04_why.ipynb) | Would it do better with other simulated workers? | Our own test |
# | [5 Conclusion](05_conclusion.ipynb) | Does it work, and what should I use? | The scorecard |
# | [A Aggregation](06_appendix_a_aggregation.ipynb) | How are Dawid–Skene and GLAD fitted? | Algorithms 2–3 |
# | [B Margins](07_appendix_b_margins.ipynb) | Which margin should we use? | Algorithm 4, Examples 1–3, Figure 7 |
# | [C Calibration](08_appendix_c_calibration.ipynb) | Is a network as right as it is sure? | Equation 7 |
# | [D More simulations](09_appendix_d_simulations.ipynb) | When is pruning useless, or harmful? | Figures 8–13, Tables 5–7 |
# | [E Extensions](10_appendix_e_extensions.ipynb) | Can it be iterated, or made cheaper? | Algorithm 5, Figures 14–15, Tables 8–10 |
# | [F CIFAR-10H, the votes](11_appendix_f_cifar10h_votes.ipynb) | How much do people disagree on CIFAR-10? | Figures 2 and 16 |
# | [F CIFAR-10H, the training](11_appendix_f_cifar10h.ipynb) | Does it help on images? | Table 4 |
# | [The talk](12_talk.ipynb) | How do we simulate difficulty, and find spammers? | Its simulator and experiments |
# | [Real crowds](13_real_crowds.ipynb) | Does it help when the workers are people? | Our own test |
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
# | [Real ambiguity](beyond/22_real_ambiguity.ipynb) | From a few votes, which score finds the tasks on which people disagree? |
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
