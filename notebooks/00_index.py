# %% [markdown]
# # The WAUM paper, notebook by notebook
#
# **Where should I start?**
#
# These notebooks follow *Improve learning combining crowdsourced labels by weighting Areas Under the Margin*
# (Lefort, Charlier, Joly and Salmon) and its talk. They are an independent companion, not the authors' code.
#
# - **In ten minutes:** [the method](03_waum.ipynb), then [what reproduces](05_conclusion.ipynb).
# - **To get a feel for it:** [the playground](20_playground.ipynb).
# - **With your own votes:** [your own crowd](14_your_own_crowd.ipynb).
#
# Each notebook stands alone, opens with parameters that you can change, and, if it belongs to the paper, ends with
# exercises. "Printed" always means the paper's number; every other number is computed by the run that shows it.
#
# ## The paper
#
# | notebook | question | rebuilds |
# |---|---|---|
# | [1 Introduction](01_introduction.ipynb) | Is it the worker's fault or the task's? | Figure 1 |
# | [2 Related work](02_related_work.ipynb) | What does each method take into account? | Table 1 |
# | [3 The WAUM](03_waum.ipynb) | How do votes become one score per task? | Algorithm 1 |
# | [4 Experiments](04_experiments.ipynb) | Does a network learn better from it, and why? | Figures 3–6, Tables 2–3 |
# | [5 Conclusion](05_conclusion.ipynb) | Which numbers and claims hold? | The scorecard |
# | [A Aggregation](06_appendix_a_aggregation.ipynb) | How do the four baselines work? | Algorithms 2–3 |
# | [B Margins](07_appendix_b_margins.ipynb) | What does a margin look like? | Algorithm 4, Examples 1–3, Figure 7 |
# | [C Calibration](08_appendix_c_calibration.ipynb) | Is a network as right as it is sure? | Equation 7 |
# | [D More simulations](09_appendix_d_simulations.ipynb) | When is pruning useless, or harmful? | Figures 8–13, Tables 5–7 |
# | [E Extensions](10_appendix_e_extensions.ipynb) | Can it be iterated, or made cheaper? | Algorithm 5, Figures 14–15, Tables 8–10 |
# | [F CIFAR-10H, the votes](11_appendix_f_cifar10h_votes.ipynb) | How much do people disagree on CIFAR-10? | Figures 2 and 16 |
# | [F CIFAR-10H, the training](11_appendix_f_cifar10h.ipynb) | Does it help on images? | Table 4 |
# | [The talk](12_talk.ipynb) | How do we simulate difficulty, and find spammers? | Its simulator and experiments |
#
# ## Beyond the paper
#
# | notebook | question |
# |---|---|
# | [Two real crowds](13_real_crowds.ipynb) | Does it help on LabelMe and Music? |
# | [Your own crowd](14_your_own_crowd.ipynb) | Which of my tasks and workers are doubtful? |
# | [When pruning helps](15_when_pruning_helps.ipynb) | On which crowds does pruning beat weighting alone? |
# | [Finding ambiguous tasks](16_finding_ambiguous_tasks.ipynb) | Does the WAUM find them better than simpler scores? |
# | [Choosing α](17_choosing_alpha.ipynb) | Can α be chosen without true labels? |
# | [Features in the label](18_features_in_the_label.ipynb) | Can the features mend a label instead of dropping it? |
# | [Rare classes](19_rare_classes.ipynb) | What does one global cut do to them? |
# | [Playground](20_playground.ipynb) | What happens if I move this slider? |
#
# ## The whole method in three calls
#
# If this cell runs, your set-up works.

# %% tags=["parameters"]
alpha = 0.1
epochs = 150
seed = 0

# %%
import waum

crowd = waum.simulate.two_circles()
scores = waum.identify(crowd.x_train, crowd.votes, seed=seed, epochs=epochs)
kept = waum.prune(crowd.votes, scores, alpha)
print(f"{len(kept.rows)} of {crowd.votes.n_tasks} tasks are kept.")
