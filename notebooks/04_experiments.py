# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Section 4. Experiments on simulated crowds
#
# **Does a network learn better from the WAUM's labels than from those of the usual methods, and if
# so, is the pruning the reason?**
#
# This notebook rebuilds Figures 3 to 6 and Tables 2 and 3. The section's third experiment,
# CIFAR-10H, is in [Appendix F](11_appendix_f_cifar10h.ipynb).

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
from functools import partial

import pandas as pd

import waum
from waum.paper.claims import main_claims, wins, workers_table
from waum.paper.experiment import compare, experiment, seeds_from, waum_name
from waum.paper.paired import paired
from waum.paper.readings import other_readings
from waum.paper.run import Run, say
from waum.plots.charts import lines_figure, runs_figure
from waum.plots.points import methods_figure, workers_figure
from waum.train import Recipe

run = Run("04_experiments", output, repetitions=(repetitions, 10), epochs=(epochs, 150))
seeds, recipe, ours = seeds_from(seed, repetitions), Recipe(epochs=epochs), waum_name(alpha)

# %% [markdown]
# ## The protocol
#
# Each method turns the votes into one label $\hat y_i$ per training task. A dense network with
# hidden layers of 30, 20 and 20 units learns those labels, and we measure three things:
#
# - **train accuracy**, the share of tasks for which $\arg\max \hat y_i$ is the true label. It
#   judges the labels, not the network;
# - **test accuracy**, the network's, on points that no worker saw;
# - **ECE**, the mean gap between that network's confidence and its accuracy
#   ([Appendix C](08_appendix_c_calibration.ipynb)). Lower is better.
#
# The paper compares the WAUM with majority vote (MV), naive soft labels, Dawid–Skene (DS) and GLAD
# ([Appendix A](06_appendix_a_aggregation.ipynb)). But Algorithm 1 does two things at once: it
# prunes tasks, and it weights the votes that remain. To tell them apart we add three rows:
#
# - **WDS**, weighted Dawid–Skene, is Algorithm 1 with nothing pruned;
# - **random pruning** drops as many tasks as the WAUM does, by lot, and then weights;
# - **true labels** show what the network could reach with a perfect crowd.
#
# ## Two circles
#
# The workers are three classifiers fitted to the true labels: a linear SVC, a kernel SVC stopped
# after one iteration, and five boosted trees. Each votes on every training point.

# %%
two = waum.simulate.two_circles()
run.number("Table 2 caption", "two_circles", "tasks", len(two.x_train) + len(two.x_test))
caption = "The simulated workers of two_circles."
run.table("workers_two_circles", workers_table(two), caption, item="Table 2 caption")

# %% [markdown]
# No straight line separates a disc from a ring, so $w_1$ is no better than a coin. One call now
# runs the whole table: it trains the scoring networks together, then one network per method and
# repetition, together too.

# %% tags=["nbval-ignore-output"]
scores_two, on_two = experiment(two, seeds, recipe, alpha)
caption = (
    "two_circles: each simulated worker's votes, AUM and share of the trust, and the WAUM with "
    f"its cut at α = {alpha:g}. First repetition."
)
run.figure(3, workers_figure(two, scores_two[0], alpha), caption)

# %% [markdown]
# Read the figure by columns. A worker's AUM is dark along *that worker's own* boundary, whether
# the boundary is right or not: it measures how hard the votes are to learn. The WAUM, on the right,
# is dark wherever a trusted worker's AUM is, and those tasks are pruned. Trust comes from Dawid–Skene,
# which sees only agreement: it ranks $w_2$ above $w_3$, although $w_3$ is right more often.

# %% tags=["nbval-ignore-output"]
shown = ["MV", "Naive soft", "DS", "GLAD", ours]
about = "training labels from the simulated workers (above), and test predictions (below)"
run.figure(4, methods_figure(on_two, shown), f"two_circles: {about}. First repetition.")

# %% [markdown]
# In the table, mind the first column. A pruning method's train accuracy counts only the tasks that
# it kept, so it can rise without one label getting better. Only the test columns compare like with
# like.

# %% tags=["nbval-ignore-output"]
legend = f"mean ± sd of {repetitions} repetitions. Train accuracy counts the kept tasks only."
run.table(2, on_two.table(), f"two_circles, simulated workers: {legend}", n=repetitions)

# %% [markdown]
# Repetition $r$ starts every method from the same weights, so we can subtract within a repetition
# and put a 95% interval on the mean difference. The crowd and the test set stay fixed: the interval
# covers the luck of training, not the luck of the data.

# %% tags=["nbval-ignore-output"]
gains_two = main_claims(run, on_two, alpha)
run.table("gains_two_circles", gains_two, "two_circles, simulated workers: paired differences.")
say(f"In test accuracy, {ours} is {wins(gains_two)}.")

# %% [markdown]
# ## Three circles
#
# With three classes the crowd is much weaker: only $w_3$ is of real use, and the other two can
# outvote it.

# %%
three = waum.simulate.three_circles()
run.number("Table 3 caption", "three_circles", "tasks", len(three.x_train) + len(three.x_test))
caption = "The simulated workers of three_circles."
run.table("workers_three_circles", workers_table(three), caption, item="Table 3 caption")
say(f"The three workers all disagree on {waum.majority_vote(three.votes).tied.sum()} tasks.")

# %% tags=["nbval-ignore-output"]
scores_three, on_three = experiment(three, seeds, recipe, alpha)
caption = f"three_circles, simulated workers: as Figure 3, with the cut at α = {alpha:g}."
run.figure(5, workers_figure(three, scores_three[0], alpha), caption)
run.figure(6, methods_figure(on_three, shown), f"three_circles: {about}. First repetition.")

# %% [markdown]
# The crosses fall along the boundaries between the rings. (A grey point is a tie.)

# %% tags=["nbval-ignore-output"]
run.table(3, on_three.table(), f"three_circles, simulated workers: {legend}", n=repetitions)
gains_three = main_claims(run, on_three, alpha)
caption = "three_circles, simulated workers: paired differences."
run.table("gains_three_circles", gains_three, caption)

# %% tags=["nbval-ignore-output"]
runs = on_two.runs[["method"]].assign(
    **{f"test accuracy on {c.crowd.name}": c.runs["test accuracy"] for c in (on_two, on_three)}
)
caption = "Every repetition (dots) and their mean (bar), with simulated workers."
run.figure("circles_runs", runs_figure(runs, list(runs.columns[1:])), caption)

# %% [markdown]
# ## The cut, or the new weights?
#
# On three_circles, pruning costs accuracy. But it changes two things: some tasks go, and line 10 fits the
# confusions again on those that stay. Let us make each change without the other.


# %% tags=["nbval-ignore-output"]
def frozen(result):
    return lambda votes: result.confusions


first, both = waum.dawid_skene(three.votes), on_three.labels[ours]
halves = {
    "the cut alone": [
        waum.prune(three.votes, s, alpha, estimator=frozen(first)) for s in scores_three
    ],
    "the new confusions alone": [
        waum.weighted_dawid_skene(three.votes, estimator=frozen(result)) for result in both
    ],
}
apart = compare(three, halves, seeds, recipe)
effects = {name: paired(apart.of(name), on_three.of("WDS")) for name in halves}
effects["both (Algorithm 1)"] = paired(on_three.of(ours), on_three.of("WDS"))
table = pd.DataFrame({"test accuracy over WDS": {name: str(gap) for name, gap in effects.items()}})
caption = f"three_circles, simulated workers: the two halves of pruning at α = {alpha:g}, paired."
run.table("cut_or_refit", table.rename_axis("change"), caption)

# %% [markdown]
# At the paper's settings the loss comes from line 10. Without the pruned tasks, Dawid–Skene settles on another
# explanation of the votes ([Figure 7](07_appendix_b_margins.ipynb)), and its weights are worse. The cut itself
# does no harm.
#
# ## Why Table 3 is not the printed one
#
# Dawid–Skene draws no random number, so its train accuracy should match print to the last digit,
# and it does not. It is fitted by expectation–maximisation (EM), and the paper does not say when it
# stops. Let us stop it after every possible number of iterations, both for its own labels and for
# the weighted labels of Algorithm 1.


# %%
def recovered(iterations):
    early = partial(waum.dawid_skene, max_iter=iterations, tol=0)
    results = {
        "DS": early(three.votes),
        "WDS": waum.weighted_dawid_skene(three.votes, estimator=early),
    }
    return {name: waum.accuracy(result.proba, three.y_train) for name, result in results.items()}


stops = pd.Index(range(1, 31), name="EM iterations")
by_iteration = pd.DataFrame(map(recovered, stops), stops)
printed_ds = run.printed("Table 3", "DS", "train accuracy")
printed_waum = run.printed("Table 3", "WAUM α=0.001", "train accuracy")

# %% tags=["nbval-ignore-output"]
levels = {"DS, printed": printed_ds, "WAUM α=0.001, printed": printed_waum}
figure = lines_figure({"three_circles": by_iteration}, levels=levels, ylabel="train accuracy")
caption = "Labels recovered from the simulated workers when EM is stopped early."
run.figure("three_circles_iterations", figure, caption)

# %%
matching = by_iteration.index[(by_iteration["WDS"] - printed_waum).abs() < 0.0005]
finding = (
    f"Dawid–Skene recovers {by_iteration['DS'].iloc[0]:.3f} of the labels after one iteration "
    f"and {waum.accuracy(waum.dawid_skene(three.votes).proba, three.y_train):.3f} at convergence; "
    f"no stop in the first {len(stops)} gives less than {by_iteration['DS'].min():.3f}"
)
for metric in ("train accuracy", "test accuracy", "ECE"):
    run.explain("Table 3", "DS", metric, f"cause unknown. The printed row is not EM's: {finding}.")
say(
    f"{finding}, against the printed {printed_ds}. The WAUM's printed {printed_waum}, with one "
    f"task pruned, is what the weighting gives after {matching.min()} to {matching.max()} iterations."
)

# %% [markdown]
# So the paper's WAUM rows look like an EM that was stopped early, and its DS row like no EM that we
# can run. To follow that lead, we rebuild both tables under other readings of what the paper leaves
# open: EM stopped after 5 or 50 iterations, and the labels of DS and GLAD rounded to hard ones. A
# match shows that a reading *could* explain a number, not that the authors used it, and our tables
# above stay as they are.

# %% tags=["nbval-ignore-output"]
run.diagnose("Table 2", lambda: other_readings(scores_two, on_two, seeds, recipe), repetitions)
run.diagnose("Table 3", lambda: other_readings(scores_three, on_three, seeds, recipe), repetitions)

# %% [markdown]
# At the paper's settings no single stop explains both tables: Table 2's DS row wants 50 iterations, and
# Table 3's WAUM rows want 5.
#
# ## What we found

# %% tags=["nbval-ignore-output"]
for comparison, gains in [(on_two, gains_two), (on_three, gains_three)]:
    mean = comparison.table()["test accuracy"].drop("True labels")
    say(
        f"- On **{comparison.crowd.name}** the best test accuracy is that of {mean.idxmax()} "
        f"({mean.max():.3f}). Weighting alone takes naive soft labels from {mean['Naive soft']:.3f} "
        f"to {mean['WDS']:.3f}; pruning on top of it gives {mean[ours]:.3f}. {ours} is {wins(gains)}."
    )

# %% [markdown]
# At the paper's settings, the gain over vote counting comes from the **weighting**, and Algorithm 1's
# pruning adds nothing to it. Training varies a little from machine to machine, so this last cell holds the
# finding to a tolerance. [When does pruning help?](15_when_pruning_helps.ipynb) looks further.

# %%
if run.full:
    for comparison in (on_two, on_three):
        mean = comparison.table()["test accuracy"]
        assert mean["WAUM α=0.01"] > mean["Naive soft"] + 0.02
        assert mean["WDS"] > mean.filter(like="WAUM").max() - 0.02
    assert on_three.of("DS").mean() > on_three.of("WAUM α=0.1").mean()
    assert alpha != 0.1 or effects["the cut alone"].mean > effects["the new confusions alone"].mean

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write a rival to the WAUM that needs no network: a mask of the tasks on which all
# the votes agree. Then try it on two_circles, with `votes.keep_tasks(mask)`. Would you trust its
# train accuracy?

# %% tags=["exercise"]
from exercises import check


def unanimous(votes):
    return ...


check("unanimous", unanimous)

# %% [markdown]
# **2. Change.** What is the smallest `max_iter` with which Dawid–Skene recovers 90% of the labels
# of three_circles?

# %% tags=["exercise"]
answer = ...
check("iterations_needed", answer)
