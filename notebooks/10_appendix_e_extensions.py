# ---
# jupyter:
#   waum:
#     quick:
#       crowds: 8
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix E. Limits and extensions
#
# **Can GLAD find ambiguous tasks without the features? Does it pay to iterate the WAUM, or to estimate
# the confusions another way? And can one network do the work of one per worker?**

# %% tags=["parameters"]
alpha = 0.1  # the paper does not give it for Tables 9 and 10; this is its usual choice
crowds = 40  # how many crowds E.1 draws
repetitions = 10
epochs = 150
seed = 0
output = "../results"

# %%
import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from waum.paper.claims import accuracy_claims, wins
from waum.paper.experiment import baselines, compare, seeds_from, summarise
from waum.paper.run import Run, say
from waum.plots.charts import difficulty_figure, histograms_figure
from waum.scoring.identify import identify_many
from waum.simulate.difficulties import LEVELS
from waum.train import Recipe

settings = {"repetitions": (repetitions, 10), "epochs": (epochs, 150), "crowds": (crowds, 40)}
run = Run("10_appendix_e_extensions", output, **settings)
seeds, recipe = seeds_from(seed, repetitions), Recipe(epochs=epochs)

# %% [markdown]
# ## E.1 What GLAD cannot see
#
# Fifty workers, good or bad, label 1,000 tasks that are easy, hard or random, with 1 to 10 votes each.
# Table 8 is the recipe of this crowd. We measure it back from the votes, as a check of the simulator.

# %%
drawn = [waum.simulate.three_difficulties(s) for s in seeds_from(seed, crowds)]
right = np.concatenate([c.votes.label == c.y_train[c.votes.task] for c in drawn])
level = np.concatenate([c.difficulty[c.votes.task] for c in drawn])
good = np.concatenate([c.good_workers[c.votes.worker] for c in drawn])
cases = {
    "easy": level == 0,
    "hard, good worker": (level == 1) & good,
    "hard, bad worker": (level == 1) & ~good,
    "random": level == 2,
}
table = pd.DataFrame({"right answers": {name: right[mask].mean() for name, mask in cases.items()}})
caption = (
    f"The diagonal of each confusion matrix, measured on {crowds} crowds of simulated workers."
)
run.table(8, table.rename_axis("task"), caption)

# %%
shares = {
    f"{name} tasks": np.mean([c.difficulty == d for c in drawn]) for d, name in enumerate(LEVELS)
}
shares["good workers"] = np.mean([c.good_workers for c in drawn])
shares["bad workers"] = 1 - shares["good workers"]
table = pd.DataFrame({"share": shares}).rename_axis("kind")
run.table(
    "table_08_shares", table, "The make-up of those simulated crowds.", item="Table 8 heading"
)

# %% [markdown]
# The paper runs GLAD on each crowd twice, with all the tasks and without the random ones, and prints the
# range that holds 95% of the accuracies. The second run is also *measured* without the random tasks, which
# raises the score by itself. So we add the missing control: fit on everything, measure on the same tasks.


# %%
def three_ways(crowd):
    clear = crowd.difficulty < 2
    whole, pruned = waum.glad(crowd.votes), waum.glad(crowd.votes.keep_tasks(clear))
    return {
        "all tasks": waum.accuracy(whole.proba, crowd.y_train),
        "without random tasks": waum.accuracy(pruned.proba, crowd.y_train[clear]),
        "fitted on all, measured without": waum.accuracy(whole.proba[clear], crowd.y_train[clear]),
    }


recovery = pd.DataFrame(map(three_ways, drawn))

# %% tags=["nbval-ignore-output"]
table = recovery.quantile([0.025, 0.975]).set_axis(["2.5%", "97.5%"]).T.rename_axis("GLAD")
caption = f"GLAD's train accuracy over {crowds} crowds of simulated workers."
run.table("glad_intervals", table, caption, item="Appendix E.1")
helps = run.claim(
    "Removing the random tasks improves GLAD",
    "three_difficulties: fitted without against with them, measured on the same tasks",
    recovery["without random tasks"],
    recovery["fitted on all, measured without"],
)
say(f"On the same tasks, removing the random ones changes GLAD's accuracy by {helps}.")

# %% [markdown]
# Could GLAD have found the random tasks itself? Here is its estimate of each task's difficulty.

# %% tags=["nbval-ignore-output"]
crowd = drawn[0]
estimate = -np.log(waum.glad(crowd.votes).easiness)
levels = {name: crowd.difficulty == d for d, name in enumerate(LEVELS)}
single = crowd.votes.votes_per_task == 1
caption = "GLAD's estimate of difficulty on one crowd of simulated workers."
run.figure(14, difficulty_figure(estimate, levels, single), caption)
rest = ~levels["easy"]
say(
    f"The AUROC is {roc_auc_score(rest, estimate):.2f} for telling easy tasks from the rest, and "
    f"{roc_auc_score(levels['random'][rest], estimate[rest]):.2f} for telling random tasks from hard ones. "
    f"The estimate's standard deviation is {estimate[single].std():.3f} on tasks with one vote, against "
    f"{estimate[~single].std():.3f} on the others."
)

# %% [markdown]
# A single vote agrees with itself whatever the task, so the estimate stays at its prior. Only the features
# could say more.
#
# ## E.2 Iterating the WAUM
#
# Algorithm 1 ends with new confusions, so we can compute trust again with those, and prune again. The
# margins do not change, and no network is trained twice. We read "iterated" as one such extra round, cutting
# the whole set of tasks afresh.


# %%
def iterated(votes, scores):
    first = waum.prune(votes, scores, alpha)
    return waum.prune(votes, scores.reweighted(first), alpha)


def table_9(crowd, seeds, estimator=waum.dawid_skene):
    scores = identify_many(crowd.x_train, crowd.votes, seeds, recipe=recipe, estimator=estimator)
    labels = baselines(crowd.votes, seeds) | {
        "DS": [estimator(crowd.votes)] * len(seeds),
        "WAUM": [waum.prune(crowd.votes, each, alpha) for each in scores],
        "WAUM iterated": [iterated(crowd.votes, each) for each in scores],
        "WDS": [waum.weighted_dawid_skene(crowd.votes)] * len(seeds),
    }
    del labels["MV"]
    return scores, compare(crowd, labels, seeds, recipe)


# %% [markdown]
# The crowd is three_circles, thinned to between one and three votes per task; the linear worker is drawn
# half as often as the others.

# %% tags=["nbval-ignore-output"]
thinned = partial(waum.simulate.thin, waum.simulate.three_circles(), 3, [0.2, 0.4, 0.4])
sparse = thinned(seed)
scores_sparse, on_sparse = table_9(sparse, seeds)
legend = f"simulated workers: mean ± sd of {repetitions} repetitions. Train accuracy counts the kept tasks only."
run.table(
    9,
    on_sparse.table(),
    f"three_circles with 1 to 3 votes per task, α = {alpha:g}, {legend}",
    n=repetitions,
)
gains = accuracy_claims(
    run, "Table 9's draw", "WAUM", {m: on_sparse.of(m) for m in on_sparse.labels}
)
say(f"In test accuracy, the WAUM is {wins(gains)}.")

# %% [markdown]
# That is one draw of the votes, and the paper's is another. To see what belongs to the methods and what to
# the draw, we thin the crowd afresh for each repetition.

# %% tags=["nbval-ignore-output"]
draws = pd.concat([table_9(thinned(s + 1), [s])[1].runs for s in seeds])
run.blame_the_draw("Table 9", draws)
by_draw = {name: runs["test accuracy"] for name, runs in draws.groupby("method")}
versus = "thinned three_circles, a fresh draw each time: iterated against plain"
again = run.claim(
    "Iterating the WAUM improves test accuracy", versus, by_draw["WAUM iterated"], by_draw["WAUM"]
)
run.table(
    "table_09_draws",
    summarise(draws),
    f"Table 9 with a fresh draw of the votes each time, {legend}",
)
gains = accuracy_claims(run, "Table 9, fresh draws", "WAUM", by_draw)
kinder = np.sum(by_draw["WAUM"] < on_sparse.of("WAUM").mean())
say(
    f"Over the draws, the WAUM is {wins(gains)}. The draw of Table 9 was kinder to it than "
    f"{kinder} of these {repetitions}, so go by this second table."
)

# %% [markdown]
# As in Table 3, our Dawid–Skene is far better than the printed one, so we try stopping it early here too.

# %% tags=["nbval-ignore-output"]
early = {f"EM stopped at {n}": partial(waum.dawid_skene, max_iter=n, tol=0) for n in (1, 5)}
uses_em = ["DS", "WAUM", "WAUM iterated"]
run.diagnose(
    "Table 9",
    lambda: {name: table_9(sparse, seeds, em)[1].table(uses_em) for name, em in early.items()},
    repetitions,
)

# %% [markdown]
# ## E.3 One network for all the workers
#
# With 150 workers, Algorithm 1 trains 150 networks on a dozen votes each. The **stacked** WAUM
# (Algorithm 5) trains one network on all the (task, vote) pairs. The paper does not describe this crowd's
# points, and gives gradient boosting a "maximum number of iterations" that it does not have. Our reading is
# in `waum.simulate.many_workers`, and everything on it is a stand-in.

# %% tags=["nbval-ignore-output"]
many = waum.simulate.many_workers(seed)
guess = (
    "the paper does not describe this crowd's points, so ours are a guess, with simulated workers"
)
counts = {
    "votes per task": {"": many.votes.votes_per_task},
    "votes per worker": {"": many.votes.votes_per_worker},
}
figure = histograms_figure(counts, ylabels=["tasks", "workers"])
run.figure(15, figure, "The votes of the 150-worker crowd.", stand_in=guess)

# %% [markdown]
# Algorithm 5 shows a task to the network once per vote. Since cross-entropy is linear in the label, one pass
# with the vote counts as its target gives the same loss. That *shared* variant is the package's default for
# `stacked=True`, so we run it too.

# %%
variants = {
    "WAUM": {},
    "WAUM stacked": {"stacked": True, "share_forward": False},
    "WAUM stacked, shared": {"stacked": True},
}
scores_many, seconds = {}, {}
for name, options in variants.items():
    start = time.perf_counter()
    scores_many[name] = identify_many(many.x_train, many.votes, seeds, recipe=recipe, **options)
    seconds[name] = time.perf_counter() - start

# %% tags=["nbval-ignore-output"]
labels = baselines(many.votes, seeds)
del labels["MV"]
labels |= {
    name: [waum.prune(many.votes, s, alpha) for s in each] for name, each in scores_many.items()
}
labels["WDS"] = [waum.weighted_dawid_skene(many.votes)] * repetitions
on_many = compare(many, labels, seeds, recipe)
caption = f"The 150-worker crowd, α = {alpha:g}, {legend} The printed ECEs repeat Table 9's."
run.table(10, on_many.table(), caption, n=repetitions, stand_in=guess)
gains = accuracy_claims(run, "150 workers", "WAUM", {m: on_many.of(m) for m in labels}, guess)
say(f"In test accuracy, the per-worker WAUM is {wins(gains)}.")

# %% [markdown]
# What does each variant cost? Below are the sizes of the training sets. The stacked network sees just as many
# examples as the 150 together; what it saves is networks, and steps with nearly empty batches.

# %% tags=["nbval-ignore-output"]
sets = [many.votes.votes_per_worker, [many.votes.n_votes], [many.votes.n_tasks]]
cost = pd.DataFrame(
    [
        (np.count_nonzero(n), sum(n), int(np.ceil(np.divide(n, recipe.batch_size)).sum()))
        for n in sets
    ],
    pd.Index(variants, name="method"),
    ["networks", "examples per epoch", "steps per epoch"],
)
run.table(
    "stacking_cost", cost, "The cost of one repetition on the 150-worker crowd.", stand_in=guess
)
say(
    "With all the networks batched, the scoring took: "
    + "; ".join(f"{k} {v:.1f} s" for k, v in seconds.items())
    + "."
)

# %% [markdown]
# ## Other estimators of the confusions
#
# Dawid–Skene estimates $K(K-1)$ numbers per worker, which is a lot to ask of a dozen votes. Appendix E.2
# names four alternatives without trying them. Any of them can be passed to Algorithm 1 as its `estimator`.
#
# - **Hard** (Sinha et al.): after each E step, every task takes its likeliest class.
# - **Dirichlet** (Passonneau and Carpenter): a prior adds pseudo-counts to every entry.
# - **Sparse** (after Servajean et al.): a worker has parameters only for the confusions that the votes show.
# - **Clustered** (after Imamura et al.): workers share a few matrices.
#
# The paper gives no recipes; ours are in each function's docstring, and were fixed before this comparison.

# %%
estimators = {
    "Dawid–Skene": waum.dawid_skene,
    "hard": waum.fast_dawid_skene,
    "Dirichlet": waum.dirichlet_dawid_skene,
    "sparse": waum.sparse_dawid_skene,
    "clustered": waum.clustered_dawid_skene,
}


def with_each_estimator(crowd, scores):
    labels = {}
    for name, estimator in estimators.items():
        first = estimator(crowd.votes)
        labels[name] = [
            waum.prune(crowd.votes, s.reweighted(first), alpha, estimator=estimator) for s in scores
        ]
    return compare(crowd, labels, seeds, recipe).table().rename_axis("estimator")


# %% tags=["nbval-ignore-output"]
few_workers = with_each_estimator(sparse, scores_sparse)
run.table("estimators_thinned", few_workers, f"Algorithm 1 on the crowd of Table 9, {legend}")
many_workers = with_each_estimator(many, scores_many["WAUM"])
run.table(
    "estimators_many_workers",
    many_workers,
    f"Algorithm 1 on the crowd of Table 10, {legend}",
    stand_in=guess,
)

# %% [markdown]
# ## What we found
#
# "Costs nothing" cannot be proved exactly, so we ask whether stacking costs less than one point of accuracy.

# %% tags=["nbval-ignore-output"]
stacking = run.claim(
    "Stacking costs nothing in accuracy",
    "150 workers: stacked against per worker, allowing one point",
    on_many.of("WAUM stacked"),
    on_many.of("WAUM"),
    slack=0.01,
    stand_in=guess,
)
spans = [np.ptp(table["test accuracy"]) for table in (few_workers, many_workers)]
gap = (recovery["without random tasks"] - recovery["all tasks"]).mean()
say(
    f"- Without the random tasks GLAD scores {gap:+.3f}, but on the same tasks the change is {helps}.\n"
    f"- Iterating the WAUM changes test accuracy by {again}.\n"
    f"- Stacking changes it by {stacking}.\n"
    f"- The choice of estimator moves it by up to {spans[0]:.3f} with three workers, and {spans[1]:.3f} with 150."
)
if run.full:
    assert gap > 0.05 and abs(helps.mean) < 0.02 and abs(stacking.mean) < 0.03

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** How many free numbers are in Dawid–Skene's confusion matrices for 100,000 workers
# and 1,000 classes?

# %% tags=["exercise"]
from exercises import check

answer = ...
check("parameters_of_dawid_skene", answer)

# %% [markdown]
# **2. Build.** Write a fifth estimator, with one number per worker: their share $p$ of votes that
# agree with the majority goes on the diagonal, and the rest is spread evenly. Return workers ×
# classes × classes, then try it as `estimator=`.


# %% tags=["exercise"]
def one_coin(votes):
    return ...


check("one_coin", one_coin)
