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
# **Does a network learn better from the WAUM's labels than from those of the usual methods?**
#
# On the paper's two data sets, it learns better from them than from the plain shares of the votes, and most
# numbers of Table 2 come out as the paper has them. But the paper also has the WAUM ahead of every rival. Here
# GLAD, an older model of the workers, wins Table 2, and in Table 3 the winner depends on where another model's
# fit starts. Each table comes from one random data set, and [the next notebook](04_fresh_draws.ipynb) shows that
# the gains do not last on others.
#
# This notebook rebuilds Figures 3 to 6 and Tables 2 and 3. The section's third experiment,
# CIFAR-10H, is in [Appendix F](11_appendix_f_cifar10h.ipynb).

# %% tags=["parameters"]
alpha = 0.1  # the share of tasks pruned in the figures and the paired tests
start = 0.7  # Dawid–Skene's other start: a guess of the workers' accuracy, or their confusions
repetitions = 10
epochs = 150
seed = 0  # of the training
crowd_seed = None  # of the points; None gives the paper's own
output = None

# %% tags=["hide-input"]
import warnings
from functools import partial

import pandas as pd
import torch
from torch import nn

import waum
from companion.claims import change, draw_settings, wins, workers_table
from companion.plots import methods_figure, workers_figure
from companion.run import Run, say
from waum.evaluation import (
    ALPHAS,
    BASELINES,
    experiment,
    paired,
    paper_recipe,
    pruned,
    random_name,
    seeds_from,
    train_and_test,
    waum_name,
)

draw, crowd = draw_settings(crowd_seed)
run = Run(
    "04_experiments", output, repetitions=(repetitions, 10), epochs=(epochs, 150), crowd=crowd
)
seeds, recipe, ours = seeds_from(seed, repetitions), paper_recipe(epochs), waum_name(alpha)

# %% [markdown]
# ## Label, train, test
#
# The tasks are points of a disc and of a ring around it, and three simulated workers vote on each.
# A method turns those votes into one label $\hat y_i$ per task. A dense network with hidden layers of
# 30, 20 and 20 units learns the labels, by the cross-entropy, and we test it on points that no worker
# saw. That is the whole experiment:


# %%
def test_accuracy(crowd, labels):
    x, y = torch.tensor(crowd.x_train[labels.rows]), torch.tensor(labels.proba)
    torch.manual_seed(seed)
    dense = partial(nn.Linear, dtype=torch.float64)
    hidden = dense(2, 30), nn.ReLU(), dense(30, 20), nn.ReLU(), dense(20, 20), nn.ReLU()
    network = nn.Sequential(*hidden, dense(20, y.shape[1]))
    optimiser = torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=5e-4)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = [0.1, 0.01, 0.001][3 * epoch // epochs]
        for batch in torch.randperm(len(x)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimiser.step()
    predicted = network(torch.tensor(crowd.x_test)).argmax(dim=1).numpy()
    return (predicted == crowd.y_test).mean()


two = waum.simulate.two_circles(**draw)
scores = waum.identify(two.x_train, two.votes, stacked=False, seed=seed, recipe=recipe)
shares, kept = waum.naive_soft(two.votes), waum.prune(two.votes, scores, alpha, per_class=False)
print(f"From the vote shares: {test_accuracy(two, shares):.3f}")
print(f"From Algorithm 1:     {test_accuracy(two, kept):.3f}")

# %% [markdown]
# The numbers are 64-bit because SGD amplifies rounding: with 32 bits, another processor gives other
# digits. From here on the package runs the same loop for many networks at once, and measures:
#
# - **train accuracy**, the share of tasks for which $\arg\max \hat y_i$ is the true label. It
#   judges the labels, not the network;
# - **test accuracy**, as above;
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
# The workers are three small classifiers, fitted to the true labels: a useless one (a linear support
# vector machine), a fair one (a kernel machine, stopped at once) and a good one (boosted trees). A
# worker's train accuracy is the share of their votes that are right. Where the paper gives a number, it
# stands beside ours as *printed*.
#
# The paper gives no seeds, but its points can be recovered. With scikit-learn's seed 5 here, and 10 for
# three circles, the best worker has the printed accuracies to the last digit. On three circles, and on the
# crowds of Appendix D, every vote also agrees with the authors' figures. So our tables are on *the paper's
# draw*, and the text below describes that draw, unless you set `crowd_seed`.

# %% tags=["hide-input"]
caption = "The simulated workers of two_circles."
run.table("workers_two_circles", workers_table(two), caption, item="Table 2 caption")

# %% [markdown]
# No straight line separates a disc from a ring, so $w_1$ is no better than a coin. One call now
# runs the whole table: it scores the tasks, labels them by each method, and trains a network for each
# method and repetition.

# %%
scores_two, on_two = experiment(two, seeds, recipe, alpha)

# %% tags=["hide-input"]
caption = (
    "two_circles: each simulated worker's votes, AUM and share of the trust, and the WAUM with "
    f"its cut at α = {alpha:g}. First repetition."
)
alt = "Points of a disc and a ring, by vote, AUM and trust for three workers, and by WAUM."
run.figure(3, workers_figure(two, scores_two[0], alpha), caption, alt=alt)

# %% [markdown]
# Read the figure by columns. A worker's AUM is dark along *that worker's own* boundary, whether the
# boundary is right or not: it measures how hard the votes are to learn. The WAUM, on the right, is
# dark wherever a trusted worker's AUM is, and those tasks are pruned (red crosses). The last row is each worker's
# share of the trust that the three have on a task. Trust comes from Dawid–Skene, which sees only
# agreement: it ranks $w_2$ above $w_3$, although $w_3$ is right more often.

# %% tags=["hide-input", "slide"]
shown = [*BASELINES, ours]
about = (
    "training labels from the simulated workers (above), and the test points' true classes on a "
    "shading of the network's predictions (below)"
)
run.figure(
    4,
    methods_figure(on_two, shown),
    f"two_circles: {about}. First repetition.",
    alt="For five methods, the labels of a disc and a ring, and the regions that a network learns.",
)

# %% [markdown]
# In the table, mind the first column. A pruning method's train accuracy counts only the tasks that
# it kept, so it can rise without one label getting better. Only the test columns compare like with
# like.

# %% tags=["hide-input"]
legend = f"mean ± sd of {repetitions} repetitions. Train accuracy counts the kept tasks only."
run.table(2, on_two.table(), f"two_circles, simulated workers: {legend}", n=repetitions)

# %% [markdown]
# How can WDS beat naive soft when their train accuracies are equal? They name the same class, but
# with other probabilities, and the network learns the probabilities. Wherever the useless $w_1$
# dissents, naive soft gives that vote a third of the label, and the weighting gives it less. [Figure
# 8](09_appendix_d_simulations.ipynb) shows this.
#
# A repetition starts every method from the same weights, so we can subtract within it, and put a 95%
# interval on the mean difference. The crowd stays fixed, so that interval says only whether another
# training run would agree.


# %%
def lead(comparison, method, against):
    return paired(comparison.of(method), comparison.of(against))


rivals = [*BASELINES, "WDS", random_name(alpha)]
say(f"On this draw, {ours} is {wins({name: lead(on_two, ours, name) for name in rivals})}.")

# %% [markdown]
# ## Three circles
#
# With three classes the crowd is much weaker: only $w_3$ is of real use, and the other two can
# outvote it.
#
# In this draw, as we recovered it, half of the outer ring occurs twice. So 45 of the 225 test points are training
# points too, for every method alike. We keep it that way to stay beside the paper's numbers. Our other draws
# repeat no point.

# %% tags=["hide-input"]
three = waum.simulate.three_circles(**draw)
caption = "The simulated workers of three_circles."
run.table("workers_three_circles", workers_table(three), caption, item="Table 3 caption")
say(f"The three workers all disagree on {waum.majority_vote(three.votes).tied.sum()} tasks.")

# %%
scores_three, on_three = experiment(three, seeds, recipe, alpha)

# %% tags=["hide-input"]
east, north = (three.x_train[three.votes.counts().max(axis=1) == 1] > 0).T
caption = (
    f"three_circles, simulated workers: as Figure 3, with the cut at α = {alpha:g}. The paper's text puts "
    f"the disagreement in the north-west. Of the {len(east)} tasks on which all three workers disagree, "
    f"{sum(north & ~east)} lie there, and {sum(north & east)} in the north-east."
)
alt = "Points of three rings, by vote, AUM and trust for three workers, and by WAUM."
run.figure(5, workers_figure(three, scores_three[0], alpha), caption, alt=alt)
run.figure(
    6,
    methods_figure(on_three, shown),
    f"three_circles: {about}. First repetition.",
    alt="For five methods, the labels of three rings, and the regions that a network learns.",
)

# %% [markdown]
# In Figure 5 the lowest scores lie along the boundaries between the rings. The poor $w_1$ keeps much
# trust, because trust asks how often a worker is right *on the class that their network predicts*,
# and a worker who nearly always says 2 is right on nearly every true 2.
#
# In Figure 6, the grey diamonds of naive soft are three-way ties, and GLAD has chosen to believe $w_2$.
# The [playground](beyond/20_playground.ipynb) has a slider for α.

# %% tags=["hide-input"]
run.table(3, on_three.table(), f"three_circles, simulated workers: {legend}", n=repetitions)
say(f"On this draw, {ours} is {wins({name: lead(on_three, ours, name) for name in rivals})}.")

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


# %%
def waum_rows(scores, estimator, alphas):
    """Algorithm 1 with other confusions. The margins stay, so nothing is scored again."""
    confusions = estimator(scores[0].votes)
    rescored = [each.reweighted(confusions) for each in scores]
    return {waum_name(a): pruned(rescored, a, estimator=estimator) for a in alphas}


labels = {"DS": [second] * repetitions}
labels |= waum_rows(scores_three, restarted, sorted({*ALPHAS, alpha}))
labels["WDS"] = [waum.weighted_dawid_skene(three.votes, estimator=restarted)] * repetitions
on_second = train_and_test(three, labels, seeds, recipe)

# %% tags=["hide-input"]
caption = f"Table 3 from the other start, beside the same printed values: {legend}"
run.table("table_03_other_start", on_second.table(), caption, item="Table 3", scored=False)
for name, comparison in {"the vote shares": on_three, "the other start": on_second}.items():
    say(f"From {name}, going from DS to {ours} {change(lead(comparison, ours, 'DS'))}.")

# %% [markdown]
# From this other start, which is not the one that the paper describes, the WAUM is ahead of Dawid–Skene,
# as printed. The rest of the printed ranking does not return, since Dawid–Skene now falls under the majority
# vote. But we can see what the WAUM's lead rests on. Dawid–Skene's own labels suffer badly from the poor optimum. The
# weighted vote uses only the diagonals of the confusions, and suffers less. That is a real merit of
# Algorithm 1's last line, but WDS has it too, with nothing pruned. The printed test accuracies are still
# higher than these, and vary more. We do not know why.
#
# ## Does it matter when EM stops?
#
# We run EM until it converges. The authors' library stops it after at most 60 or 100 iterations, depending on the
# caller. Here are both tables again, with every fit stopped after 50.

# %%
warnings.filterwarnings("ignore", ".*not converge")  # here that is the point
stopped = partial(waum.dawid_skene, max_iter=50)
early = {}
for item, points, own in [("Table 2", two, scores_two), ("Table 3", three, scores_three)]:
    labels = {"DS": [stopped(points.votes)] * repetitions} | waum_rows(own, stopped, ALPHAS)
    early[item] = train_and_test(points, labels, seeds, recipe).table()

# %% tags=["hide-input"]
for item, table in early.items():
    caption = (
        f"{item}'s rows that rest on Dawid–Skene, with EM stopped after 50 iterations: {legend}"
    )
    run.table(f"table_0{item[-1]}_stopped_early", table, caption, item=item, scored=False)

# %% [markdown]
# That brings Table 2's row for Dawid–Skene near the printed one, and does nothing for Table 3. The number 50 has no
# source and explains no whole table, so we do not count it as a cause.
#
# ## The cut, or the new weights?
#
# Back at the first optimum of three_circles, pruning changes two things: some tasks go, and line 10 fits the confusions
# again on those that stay. Let us make each change without the other.


# %%
def frozen(result):
    return lambda votes: result.confusions


cut_only = waum_rows(scores_three, frozen(first), [alpha])
refit_only = [
    waum.weighted_dawid_skene(three.votes, estimator=frozen(result))
    for result in on_three.labels[ours]
]
apart = train_and_test(three, cut_only | {"refit": refit_only}, seeds, recipe)

# %% tags=["hide-input"]
halves = {"the cut alone": ours, "the new confusions alone": "refit"}
effects = {name: paired(apart.of(row), on_three.of("WDS")) for name, row in halves.items()}
effects["both (Algorithm 1)"] = paired(on_three.of(ours), on_three.of("WDS"))
table = pd.DataFrame({"test accuracy over WDS": {name: str(gap) for name, gap in effects.items()}})
caption = f"three_circles, simulated workers: the two halves of pruning at α = {alpha:g}, paired."
run.table("cut_or_refit", table.rename_axis("change"), caption)

# %% [markdown]
# On this draw, at α = 0.1, the harm comes from line 10, not from the cut. Without the pruned tasks, Dawid–Skene
# settles on another explanation of the votes ([Figure 7](07_appendix_b_margins.ipynb)), with worse
# weights.
#
# ## What we found

# %% tags=["hide-input"]
for comparison in (on_two, on_three):
    weighting, pruning = lead(comparison, "WDS", "Naive soft"), lead(comparison, ours, "WDS")
    say(
        f"- On this draw of **{comparison.crowd.name}**, weighting the vote shares {change(weighting)}. "
        f"Pruning at α = {alpha:g} on top of that {change(pruning)}."
    )
other_optimum = pd.concat([on_three.table(["MV", "Naive soft", "GLAD"]), on_second.table()])
matching = run.try_cause("Table 3", "Dawid–Skene's other optimum", other_optimum, repetitions)
say(f"- {run.matches('Table 2')}\n- {run.matches('Table 3')} From the other start, {matching} do.")

# %% [markdown]
# It is tempting to conclude that weighting helps and that pruning can hurt. But those intervals hold the
# points fixed. [Draw the points again](04_fresh_draws.ipynb), and both effects are gone.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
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
# **2. Change.** `waum.dawid_skene(votes, max_iter=n)` stops EM after `n` iterations. What is
# the smallest `n` that recovers 90% of three_circles' labels? Measure it with `waum.accuracy`, as above.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("iterations_needed", answer)

# %% [markdown]
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
for item, each in {"Table 2 caption": two, "Table 3 caption": three}.items():
    run.number(item, each.name, "tasks", len(each.x_train) + len(each.x_test))

for comparison in (on_two, on_three):
    gain = lead(comparison, ours, "Naive soft").mean
    run.check(gain > 0, f"on {comparison.crowd.name}, the WAUM beats the vote shares")
run.check(lead(on_two, "GLAD", ours).mean > 0, "on two_circles, GLAD is ahead of the WAUM")
run.check(lead(on_three, ours, "DS").mean < 0, "from the vote shares, DS is ahead of the WAUM")
run.check(lead(on_second, ours, "DS").mean > 0, "from the other start, the WAUM is ahead of DS")
run.check(on_second.of("DS").mean() < on_three.of("MV").mean(), "from there, DS is under MV")
run.check(second.objective[-1] > first.objective[-1], "the other optimum is the likelier")
