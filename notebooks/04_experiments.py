# ---
# jupyter:
#   waum:
#     check: quick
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
# With the default parameters it learns better than from the plain vote shares, but the gain comes
# from *weighting* the votes: pruning adds nothing to that. Most of Table 2 comes out as printed.
# Table 3, where the paper has the WAUM ahead of Dawid–Skene, does not: who wins depends on where
# Dawid–Skene's fit starts.
#
# This notebook rebuilds Figures 3 to 6 and Tables 2 and 3. The section's third experiment,
# CIFAR-10H, is in [Appendix F](11_appendix_f_cifar10h.ipynb).

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
start = 0.7  # Dawid–Skene's other start: a guess of the workers' accuracy, or their confusions
repetitions = 10
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from functools import partial

import pandas as pd

import waum
from companion import causes
from companion.claims import change, main_claims, wins, workers_table
from companion.plots.charts import lines_figure, runs_figure
from companion.plots.points import methods_figure, workers_figure
from companion.readings import OPTIMUM, usual_readings, waum_rows
from companion.run import Run, say
from waum.evaluation.paired import paired
from waum.evaluation.protocol import ALPHAS, compare, experiment, seeds_from, summarise, waum_name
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
# The paper compares the WAUM with majority vote (MV), the vote shares (naive soft), Dawid–Skene (DS) and
# GLAD, all met in [Section 2](02_related_work.ipynb). But [Algorithm 1](03_waum.ipynb) does two things at
# once: it prunes the share $\alpha$ of the tasks, and it weights the votes that remain. To tell them apart
# we add three rows:
#
# - **WDS**, weighted Dawid–Skene, is Algorithm 1 with nothing pruned;
# - **random pruning** drops as many tasks as the WAUM does, at random, and then weights;
# - **true labels** show what the network could reach with a perfect crowd.
#
# ## Two circles
#
# The tasks are points of a disc and of a ring around it. The workers are three small classifiers,
# fitted to the true labels: a useless one (a linear support vector machine), a fair one (a kernel
# machine, stopped at once) and a good one (boosted trees). Each votes on every training point, and
# its train accuracy is the share of those votes that are right. Where the paper gives a number, it
# stands beside ours as *printed*.

# %% tags=["hide-input"]
two = waum.simulate.two_circles()
caption = "The simulated workers of two_circles."
run.table("workers_two_circles", workers_table(two), caption, item="Table 2 caption")

# %% [markdown]
# No straight line separates a disc from a ring, so $w_1$ is no better than a coin. One call now
# runs the whole table: it scores the tasks, labels them by each method, and trains a network for each
# method and repetition.

# %%
scores_two, on_two = experiment(two, seeds, recipe, alpha)

# %% tags=["hide-input", "nbval-ignore-output"]
caption = (
    "two_circles: each simulated worker's votes, AUM and share of the trust, and the WAUM with "
    f"its cut at α = {alpha:g}. First repetition."
)
run.figure(3, workers_figure(two, scores_two[0], alpha), caption)

# %% [markdown]
# Read the figure by columns. A worker's AUM is dark along *that worker's own* boundary, whether the
# boundary is right or not: it measures how hard the votes are to learn. The WAUM, on the right, is
# dark wherever a trusted worker's AUM is, and those tasks are pruned. The last row is each worker's
# share of the trust that the three have on a task. Trust comes from Dawid–Skene, which sees only
# agreement: it ranks $w_2$ above $w_3$, although $w_3$ is right more often.

# %% tags=["hide-input", "nbval-ignore-output"]
shown = ["MV", "Naive soft", "DS", "GLAD", ours]
about = (
    "training labels from the simulated workers (above), and the test points' true classes over "
    "the network's predictions (below)"
)
run.figure(4, methods_figure(on_two, shown), f"two_circles: {about}. First repetition.")

# %% [markdown]
# In the table, mind the first column. A pruning method's train accuracy counts only the tasks that
# it kept, so it can rise without one label getting better. Only the test columns compare like with
# like.

# %% tags=["hide-input", "nbval-ignore-output"]
legend = f"mean ± sd of {repetitions} repetitions. Train accuracy counts the kept tasks only."
run.table(2, on_two.table(), f"two_circles, simulated workers: {legend}", n=repetitions)

# %% [markdown]
# How can WDS beat naive soft when their train accuracies are equal? They name the same class, but
# with other probabilities, and the network learns the probabilities. Wherever the useless $w_1$
# dissents, naive soft gives that vote a third of the label, and the weighting gives it less. [Figure
# 8](09_appendix_d_simulations.ipynb) shows this.
#
# Which gaps are real? A repetition starts every method from the same weights, so we can subtract
# within it and put a 95% interval on the mean difference. A gain *holds* if its whole interval is
# above zero. The crowd and the test set stay fixed, so the interval covers only the variance between
# training runs.

# %% tags=["hide-input", "nbval-ignore-output"]
gains_two = main_claims(run, on_two, alpha)
run.table("gains_two_circles", gains_two, "two_circles, simulated workers: paired differences.")
say(f"In test accuracy, {ours} is {wins(gains_two)}.")

# %% [markdown]
# ## Three circles
#
# With three classes the crowd is much weaker: only $w_3$ is of real use, and the other two can
# outvote it.

# %% tags=["hide-input"]
three = waum.simulate.three_circles()
caption = "The simulated workers of three_circles."
run.table("workers_three_circles", workers_table(three), caption, item="Table 3 caption")
say(f"The three workers all disagree on {waum.majority_vote(three.votes).tied.sum()} tasks.")

# %%
scores_three, on_three = experiment(three, seeds, recipe, alpha)

# %% tags=["hide-input", "nbval-ignore-output"]
caption = f"three_circles, simulated workers: as Figure 3, with the cut at α = {alpha:g}."
run.figure(5, workers_figure(three, scores_three[0], alpha), caption)
run.figure(6, methods_figure(on_three, shown), f"three_circles: {about}. First repetition.")

# %% [markdown]
# In Figure 5 the lowest scores lie along the boundaries between the rings. The poor $w_1$ keeps much
# trust, because trust asks how often a worker is right *on the class that their network predicts*,
# and a worker who nearly always says 2 is right on nearly every true 2.
#
# In Figure 6, the grey points of naive soft are three-way ties, and GLAD has chosen to believe $w_2$.
# The [playground](20_playground.ipynb) has a slider for α.

# %% tags=["hide-input", "nbval-ignore-output"]
run.table(3, on_three.table(), f"three_circles, simulated workers: {legend}", n=repetitions)
gains_three = main_claims(run, on_three, alpha)
say(f"In test accuracy, {ours} is {wins(gains_three)}.")

# %% [markdown]
# ## Why Table 3 is not the printed one
#
# Look at the DS row. Dawid–Skene draws no random number, so its train accuracy should match print to
# the last digit, and it is far above. It is fitted by EM, which climbs from a first guess to the
# nearest [local optimum](../docs/glossary.md#local-optimum), and on this crowd there are several
# ([Appendix A](06_appendix_a_aggregation.ipynb) shows them). We started from the vote shares, as the
# paper's Algorithm 2 says. Let us instead start by assuming that every worker is right a share
# `start` of the time, 70% by default. The *log-likelihood* says how well a fit explains the votes,
# and nearer to 0 is better.

# %%
restarted = partial(waum.dawid_skene, start=start)
first, second = waum.dawid_skene(three.votes), restarted(three.votes)

# %% tags=["hide-input"]
for name, fit in {"the vote shares": first, "the other start": second}.items():
    say(
        f"From {name}: log-likelihood {fit.objective[-1]:.1f}, train accuracy "
        f"{waum.accuracy(fit.proba, three.y_train):.3f}."
    )
say(f"The paper prints {run.printed('Table 3', 'DS', 'train accuracy')}.")

# %% [markdown]
# At `start = 0.7` EM converges to a *likelier* fit with worse labels, close to the printed ones: to
# explain the votes better is not to find the truth. The authors did meet this optimum. The first
# author's [thesis](https://github.com/tanglef/thesis_tanguy) draws the same points with Dawid–Skene's
# labels, and the share of them that are right is this optimum's. Algorithm 1 takes its confusions
# from Dawid–Skene too, so we rebuild every row that depends on it.


# %% tags=["hide-input", "nbval-ignore-output"]
def rebuilt(comparison, scores):
    votes = comparison.crowd.votes
    labels = {"DS": [restarted(votes)] * repetitions}
    labels |= waum_rows(scores, restarted, sorted({*ALPHAS, alpha}))
    labels["WDS"] = [waum.weighted_dawid_skene(votes, estimator=restarted)] * repetitions
    return compare(comparison.crowd, labels, seeds, recipe)


on_second = rebuilt(on_three, scores_three)
caption = f"Table 3 from the other start, beside the same printed values: {legend}"
run.table("table_03_other_start", on_second.table(), caption, item="Table 3", scored=False)
for name, comparison in {"the vote shares": on_three, "the other start": on_second}.items():
    lead = paired(comparison.of(ours), comparison.of("DS"))
    say(f"From {name}, going from DS to {ours} {change(lead)}.")

# %% [markdown]
# From this other start, which is not the one that the paper describes, the printed ranking returns,
# and we can see what it rests on. Dawid–Skene's own labels suffer badly from the poor optimum. The
# weighted vote uses only the diagonals of the confusions, and suffers less. That is a real merit of
# Algorithm 1's last line, but WDS has it too, with nothing pruned.
#
# ## The cut, or the new weights?
#
# Back at the first optimum, pruning changes two things: some tasks go, and line 10 fits the confusions
# again on those that stay. Let us make each change without the other.


# %% tags=["hide-input", "nbval-ignore-output"]
def frozen(result):
    return lambda votes: result.confusions


cut_only = waum_rows(scores_three, frozen(first), sorted({0.1, 0.25, alpha}))
refit_only = [
    waum.weighted_dawid_skene(three.votes, estimator=frozen(result))
    for result in on_three.labels[ours]
]
apart = compare(three, cut_only | {"refit": refit_only}, seeds, recipe)
halves = {"the cut alone": ours, "the new confusions alone": "refit"}
effects = {name: paired(apart.of(row), on_three.of("WDS")) for name, row in halves.items()}
effects["both (Algorithm 1)"] = paired(on_three.of(ours), on_three.of("WDS"))
table = pd.DataFrame({"test accuracy over WDS": {name: str(gap) for name, gap in effects.items()}})
caption = f"three_circles, simulated workers: the two halves of pruning at α = {alpha:g}, paired."
run.table("cut_or_refit", table.rename_axis("change"), caption)

# %% [markdown]
# At α = 0.1 the harm comes from line 10, not from the cut. Without the pruned tasks, Dawid–Skene
# settles on another explanation of the votes ([Figure 7](07_appendix_b_margins.ipynb)), with worse
# weights.
#
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
for comparison in (on_two, on_three):
    weighting = paired(comparison.of("WDS"), comparison.of("Naive soft"))
    pruning = paired(comparison.of(ours), comparison.of("WDS"))
    mean = comparison.table()["test accuracy"].drop("True labels")
    say(
        f"- On **{comparison.crowd.name}**, weighting the vote shares {change(weighting)}. Pruning "
        f"at α = {alpha:g} on top of that {change(pruning)}. The best method is {mean.idxmax()}, "
        f"at {mean.max():.3f}."
    )

# %% [markdown]
# These are two fixed crowds with three workers each. [When does pruning help?](15_when_pruning_helps.ipynb)
# looks further.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write a rival to the WAUM that needs no network: a mask of the tasks on which all
# the votes agree. Then try it on two_circles, with `votes.keep_tasks(mask)`. Would you trust its
# train accuracy?

# %% tags=["exercise"]
from companion.exercises import check


def unanimous(votes):
    return ...


check("unanimous", unanimous)

# %% [markdown]
# **2. Change.** `waum.dawid_skene(three.votes, max_iter=n)` stops EM after `n` iterations. What is
# the smallest `n` that recovers 90% of the labels? Measure it with `waum.accuracy`, as above.

# %% tags=["exercise"]
answer = ...
check("iterations_needed", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# The folded cells hold every repetition, and the search for the causes of what differs from print. They
# try these readings of the paper, and our tables above stay as they are:
#
# - **Dawid–Skene's other start**, and its EM stopped early.
# - **The authors' library**, [peerannot](https://github.com/peerannot/peerannot) (commit 5563cbe). It stops
#   Dawid–Skene after at most 50 iterations. Its scoring takes the margins from the training batches, keeps
#   the learning rate constant, and by our reading does not reset the network between workers on a CPU. We
#   let it score for a third of the epochs, as the thesis does.
# - **Hard labels** for GLAD, which is our guess.
# - **A mix of the two optima**, also our guess, since the authors' scripts are not public. The printed train
#   accuracies of DS and the two smaller α follow the other optimum, and the last two follow the first. The
#   printed test accuracies lie in between, with a spread several times ours. We would see both if the
#   authors' runs fell now into one optimum and now into the other, and their train accuracy came from a
#   single run. So we take half of the repetitions at each, and the train accuracy of either. That gives
#   each printed train accuracy two chances to match.

# %% tags=["hide-cell", "nbval-ignore-output"]
for item, crowd in {"Table 2 caption": two, "Table 3 caption": three}.items():
    run.number(item, crowd.name, "tasks", len(crowd.x_train) + len(crowd.x_test))
caption = "three_circles, simulated workers: paired differences."
run.table("gains_three_circles", gains_three, caption)
runs = on_two.runs[["method"]].assign(
    **{f"test accuracy on {c.crowd.name}": c.runs["test accuracy"] for c in (on_two, on_three)}
)
caption = "Every repetition (dots) and their mean (bar), with simulated workers."
run.figure("circles_runs", runs_figure(runs, list(runs.columns[1:])), caption)


# %% tags=["hide-cell", "nbval-ignore-output"]
rows = ["DS", *map(waum_name, ALPHAS)]
at_first = pd.concat(
    [(apart if r in cut_only else on_three).runs.query("method == @r") for r in rows]
)
at_optimum = {"first optimum": summarise(at_first), "other optimum": on_second.table(rows)}
two_optima = pd.DataFrame({name: each["train accuracy"] for name, each in at_optimum.items()})
two_optima["printed"] = [run.printed("Table 3", row, "train accuracy") for row in rows]
caption = (
    "three_circles, simulated workers: train accuracy at each optimum of Dawid–Skene. For the two "
    "larger α, line 10 is skipped so as to stay at the first optimum."
)
run.table("three_circles_two_optima", two_optima, caption)


# %% tags=["hide-cell", "nbval-ignore-output"]
def recovered(iterations):
    fits = {"from the vote shares": waum.dawid_skene, "from the other start": restarted}
    stopped = {name: fit(three.votes, max_iter=iterations, tol=0) for name, fit in fits.items()}
    return {name: waum.accuracy(fit.proba, three.y_train) for name, fit in stopped.items()}


stops = pd.Index(range(1, 51), name="EM iterations")
by_iteration = pd.DataFrame(map(recovered, stops), stops)
levels = {"printed": run.printed("Table 3", "DS", "train accuracy")}
figure = lines_figure({"three_circles": by_iteration}, levels=levels, ylabel="DS's train accuracy")
caption = "Labels recovered from the simulated workers when EM is stopped early."
run.figure("three_circles_iterations", figure, caption)
lowest = by_iteration["from the vote shares"].min()
say(f"An early stop is not the cause: from the vote shares, none gives less than {lowest:.3f}.")
as_printed = stops[by_iteration["from the other start"].round(3) == levels["printed"]]
if len(as_printed):
    say(
        "On its way from the other start, EM passes through exactly the printed accuracy, at "
        f"iterations {as_printed[0]} to {as_printed[-1]}."
    )


# %% tags=["hide-cell", "nbval-ignore-output"]
def readings_of(item, comparison):
    return usual_readings(comparison, causes.differing_rows(run, item), seeds, recipe)


moved = abs(restarted(two.votes).proba - on_two.labels["DS"][0].proba).max()
if moved < 0.01:
    say("On two_circles both starts reach the same optimum, so Table 2 is the same from each.")
else:
    caption = f"Table 2 from the other start: {legend}"
    table = rebuilt(on_two, scores_two).table()
    run.table("table_02_other_start", table, caption, item="Table 2", scored=False)

say(causes.RULE)
run.diagnose("Table 2", lambda: readings_of("Table 2", on_two), repetitions)
half_and_half = pd.concat(
    each.groupby("method").head(repetitions // 2) for each in (at_first, on_second.runs)
)
optimum = {OPTIMUM: on_second.table()}
for name, each in at_optimum.items():
    mixed = summarise(half_and_half).reindex(rows)
    mixed[["train accuracy", "train accuracy sd"]] = each[["train accuracy", "train accuracy sd"]]
    optimum[f"a mix of two optima (a guess): train accuracy from the {name}"] = mixed
run.diagnose("Table 3", lambda: optimum | readings_of("Table 3", on_three), repetitions)

# %% tags=["hide-input", "nbval-ignore-output"]
say(f"- {causes.summary(run, 'Table 2')}\n- {causes.summary(run, 'Table 3')}")
for comparison in (on_two, on_three):
    mean, name = comparison.table()["test accuracy"], comparison.crowd.name
    run.check(
        mean["WDS"] > mean["Naive soft"] + 0.02, f"on {name}, weighting beats the vote shares"
    )
    best = mean.filter(like="WAUM").max()
    run.check(best < mean["WDS"] + 0.03, f"on {name}, no α adds much to the weighting")
usual = waum_name(0.1)
ahead = [c.of(usual).mean() > c.of("DS").mean() for c in (on_three, on_second)]
run.check(not ahead[0], "from the vote shares, DS is ahead of the WAUM at α = 0.1")
run.check(ahead[1], "from the other start, the WAUM at α = 0.1 is ahead of DS")
run.check(second.objective[-1] > first.objective[-1] + 10, "the other optimum is the likelier")
closest = abs(two_optima.drop(columns="printed").sub(two_optima["printed"], axis=0)).min(axis=1)
run.check(closest.max() < 0.025, "each printed train accuracy is near that of one optimum")
run.check(lowest > levels["printed"] + 0.05, "no early stop gives the printed DS row")
