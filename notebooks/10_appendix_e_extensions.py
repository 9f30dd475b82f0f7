# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       crowds: 8
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix E. Limits and extensions
#
# **Can GLAD find ambiguous tasks without the features? Does it pay to iterate the WAUM? And can one
# network do the work of one per worker?**
#
# With the default parameters: no, hardly, and yes. From the votes alone GLAD tells easy tasks from the rest,
# but not hard tasks from hopeless ones. A second round of the WAUM changes little. One network for all the
# workers loses nothing in accuracy, and is the form to use on a real crowd.

# %% tags=["parameters"]
alpha = 0.1  # the paper does not give it for Tables 9 and 10; this is its usual choice
crowds = 40  # how many crowds E.1 draws
repetitions = 10
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from companion import causes
from companion.claims import accuracy_claims, change, wins
from companion.optima import optima
from companion.plots.charts import difficulty_figure, histograms_figure
from companion.readings import OPTIMUM, tables_of, waum_rows
from companion.run import Run, say
from waum.evaluation.draws import compare_draws, identify_draws
from waum.evaluation.protocol import compare, seeds_from
from waum.scoring.identify import identify_many
from waum.simulate.difficulties import LEVELS
from waum.train import Recipe

settings = {"repetitions": (repetitions, 10), "epochs": (epochs, 150), "crowds": (crowds, 40)}
run = Run("10_appendix_e_extensions", output, **settings)
seeds, recipe = seeds_from(seed, repetitions), Recipe(epochs=epochs)

# %% [markdown]
# ## E.1 What GLAD cannot see
#
# [GLAD](06_appendix_a_aggregation.ipynb) estimates each task's difficulty from the votes alone. To test it,
# fifty workers, good or bad, label 1,000 tasks with 1 to 10 votes each. A task is easy, hard, or *random*:
# answered by a coin toss. Table 8 is the recipe of this crowd, which we measure back from the votes.

# %% tags=["hide-input", "nbval-ignore-output"]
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
caption = f"The share of right votes, measured on {crowds} crowds of simulated workers."
run.table(8, table.rename_axis("task"), caption)

# %% [markdown]
# The paper runs GLAD on each crowd twice, with all the tasks and without the random ones, and finds it far
# more accurate the second time. But the second run is also *measured* without the random tasks, which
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

# %% tags=["hide-input", "nbval-ignore-output"]
table = recovery.quantile([0.025, 0.975]).set_axis(["2.5%", "97.5%"]).T.rename_axis("GLAD")
caption = f"The range that holds 95% of GLAD's train accuracies, over {crowds} simulated crowds."
run.table("glad_intervals", table, caption, item="Appendix E.1")
helps = run.claim(
    "Removing the random tasks improves GLAD",
    "three_difficulties: fitted without against with them, measured on the same tasks",
    recovery["without random tasks"],
    recovery["fitted on all, measured without"],
)
say(f"On the same tasks, removing the random ones {change(helps, 'accuracy')}.")

# %% [markdown]
# Could GLAD have found the random tasks itself? Here is its estimate of each task's difficulty. We judge it
# by the [AUROC](../docs/glossary.md#auroc), the chance that it ranks a task of the harder kind above one of
# the easier kind: 1 is perfect, and 0.5 is a guess.

# %% tags=["hide-input", "nbval-ignore-output"]
crowd = drawn[0]
estimate = -np.log(waum.glad(crowd.votes).easiness)
levels = {name: crowd.difficulty == d for d, name in enumerate(LEVELS)}
single, rest = crowd.votes.votes_per_task == 1, ~levels["easy"]
caption = "GLAD's estimate of difficulty on one crowd of simulated workers."
run.figure(14, difficulty_figure(estimate, levels, single), caption)
finds_easy = roc_auc_score(rest, estimate)
finds_random = roc_auc_score(levels["random"][rest], estimate[rest])
say(
    f"The AUROC is {finds_easy:.2f} for telling easy tasks from the rest, and {finds_random:.2f} "
    "for telling random tasks from hard ones."
)

# %% [markdown]
# Note the flat stretch in panel (b). A single vote agrees with itself whatever the task, so the estimate
# stays at its prior. Only the features could say more.
#
# ## E.2 Iterating the WAUM
#
# [Algorithm 1](03_waum.ipynb) ends with new confusions, so we can compute trust again with those, and prune
# again. The margins do not change, so nothing is trained twice. We read "iterated" as one such extra round,
# which cuts the whole set of tasks afresh.


# %%
def once_and_twice(scores, estimator=waum.dawid_skene):
    (once,) = waum_rows(scores, estimator, [alpha]).values()
    twice = [
        waum.prune(each.votes, each.reweighted(kept), alpha, estimator=estimator)
        for each, kept in zip(scores, once, strict=True)
    ]
    return {"WAUM": once, "WAUM iterated": twice}


# %% [markdown]
# The crowd is [three_circles](04_experiments.ipynb), thinned to between one and three votes per task; the
# linear worker is drawn half as often as the others. As there, WDS is Algorithm 1 with nothing pruned.


# %% tags=["hide-input", "nbval-ignore-output"]
def with_baselines(votes, rows, n=repetitions):
    methods = {"Naive soft": waum.naive_soft, "DS": waum.dawid_skene, "GLAD": waum.glad}
    before = {name: [method(votes)] * n for name, method in methods.items()}
    return before | rows | {"WDS": [waum.weighted_dawid_skene(votes)] * n}


thinned = partial(waum.simulate.thin, waum.simulate.three_circles(), 3, [0.2, 0.4, 0.4])
sparse = thinned(seed)
scores_sparse = identify_many(sparse.x_train, sparse.votes, seeds, recipe=recipe)
labels = with_baselines(sparse.votes, once_and_twice(scores_sparse))
on_sparse = compare(sparse, labels, seeds, recipe)
legend = (
    f"simulated workers: mean ± sd of {repetitions} repetitions. Train accuracy counts the kept "
    "tasks only."
)
caption = f"three_circles with 1 to 3 votes per task, α = {alpha:g}, {legend}"
run.table(9, on_sparse.table(), caption, n=repetitions)

# %% [markdown]
# This is far from print, for two reasons. First, which votes remain is a random draw, and the paper's is not
# ours. To see what belongs to the methods, we thin the crowd afresh for each repetition. Go by this second
# table.

# %% tags=["hide-input", "nbval-ignore-output"]
fresh = [thinned(s + 1) for s in seeds]
scores_fresh = identify_draws(fresh, seeds, recipe)
own = [with_baselines(each.votes, once_and_twice([each]), 1) for each in scores_fresh]
draws = compare_draws(fresh, {m: [each[m][0] for each in own] for m in labels}, seeds, recipe)
caption = f"Table 9 with a fresh draw of the votes each time, {legend}"
run.table("table_09_draws", draws.table(), caption)
gains = accuracy_claims(run, "Table 9, fresh draws", "WAUM", {m: draws.of(m) for m in labels})
versus = "thinned three_circles, a fresh draw each time: iterated against plain"
claim = "Iterating the WAUM improves test accuracy"
again = run.claim(claim, versus, draws.of("WAUM iterated"), draws.of("WAUM"))
say(f"Over the draws, the WAUM is {wins(gains)}. Iterating it {change(again)}.")

# %% [markdown]
# Second, the printed Dawid–Skene is much worse than ours, as in Table 3. There, its EM had
# [other optima](06_appendix_a_aggregation.ipynb), and so it has here. We try random starts, and rebuild
# the rows that depend on Dawid–Skene from the two likeliest optima.

# %% tags=["hide-input", "nbval-ignore-output"]
readings, found = {}, optima(sparse.votes, seed=seed)[:2]
for optimum in found:
    nearby = partial(waum.dawid_skene, start=optimum.fit.confusions)
    rows = {"DS": [optimum.fit] * repetitions} | once_and_twice(scores_sparse, nearby)
    readings[f"log-likelihood {optimum.log_likelihood:.2f}"] = rows
by_optimum = tables_of(sparse, readings, seeds, recipe)
our_height = on_sparse.labels["DS"][0].objective[-1]
for n, (name, table) in enumerate(by_optimum.items(), 1):
    caption = f"Table 9 from the optimum of {name} (ours has {our_height:.2f}), {legend}"
    run.table(f"table_09_optimum_{n}", table, caption, item="Table 9", scored=False)

# %% [markdown]
# With the default parameters both are likelier than our fit and have worse labels, and the second comes close to
# the printed test accuracies of DS and the WAUM. As in Table 3, the WAUM leads when Dawid–Skene fails.
#
# ## E.3 One network for all the workers
#
# With 150 workers, Algorithm 1 trains 150 networks on a dozen votes each. The **stacked** WAUM
# (Algorithm 5) trains one network on all the (task, vote) pairs, and reads every vote's margin from it. The
# paper does not describe this crowd's points, so ours (`waum.simulate.many_workers`) are a
# [stand-in](../docs/glossary.md#stand-in).

# %% tags=["hide-input", "nbval-ignore-output"]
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
identify = partial(identify_many, many.x_train, many.votes, seeds, recipe=recipe)
scores_many = {
    "WAUM": identify(),
    "WAUM stacked": identify(stacked=True, share_forward=False),
    "WAUM stacked, shared": identify(stacked=True),
}

# %% tags=["hide-input", "nbval-ignore-output"]
rows = {
    name: [waum.prune(many.votes, s, alpha) for s in each] for name, each in scores_many.items()
}
on_many = compare(many, with_baselines(many.votes, rows), seeds, recipe)
caption = f"The 150-worker crowd, α = {alpha:g}, {legend} The printed ECEs repeat Table 9's."
run.table(10, on_many.table(), caption, n=repetitions, stand_in=guess)

# %% [markdown]
# What does each variant cost? The stacked network sees just as many examples as the 150 together. What it
# saves is networks, and steps with nearly empty batches.

# %% tags=["hide-input", "nbval-ignore-output"]
sizes = [many.votes.votes_per_worker, [many.votes.n_votes], [many.votes.n_tasks]]
steps = [int(np.ceil(np.divide(n, recipe.batch_size)).sum()) for n in sizes]
cost = pd.DataFrame(
    {
        "networks": map(np.count_nonzero, sizes),
        "examples per epoch": map(sum, sizes),
        "steps per epoch": steps,
    }
).set_axis(pd.Index(scores_many, name="method"))
caption = "The cost of one repetition on the 150-worker crowd."
run.table("stacking_cost", cost, caption, stand_in=guess)

# %% [markdown]
# ## Other estimators of the confusions
#
# Dawid–Skene estimates $K(K-1)$ numbers per worker for $K$ classes, which is a lot to ask of a dozen votes.
# The paper names four alternatives without trying them or giving recipes. Ours are in each function's
# docstring, and any of them can be Algorithm 1's `estimator`.

# %%
estimators = {
    "hard": waum.fast_dawid_skene,  # Sinha et al.: each task takes its likeliest class
    "Dirichlet": waum.dirichlet_dawid_skene,  # Passonneau and Carpenter: a prior adds pseudo-counts
    "sparse": waum.sparse_dawid_skene,  # after Servajean et al.: only the confusions that are seen
    "clustered": waum.clustered_dawid_skene,  # after Imamura et al.: workers share a few matrices
}


# %% tags=["hide-input", "nbval-ignore-output"]
def with_each_estimator(comparison, scores):
    rows = {n: waum_rows(scores, e, [alpha]).popitem()[1] for n, e in estimators.items()}
    plain = comparison.table(["WAUM"]).set_axis(["Dawid–Skene"])
    others = compare(comparison.crowd, rows, seeds, recipe).table()
    return pd.concat([plain, others]).rename_axis("estimator")


few_workers = with_each_estimator(on_sparse, scores_sparse)
run.table("estimators_thinned", few_workers, f"Algorithm 1 on the crowd of Table 9, {legend}")
many_workers = with_each_estimator(on_many, scores_many["WAUM"])
caption = f"Algorithm 1 on the crowd of Table 10, {legend}"
run.table("estimators_many_workers", many_workers, caption, stand_in=guess)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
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
    f"- Without the random tasks GLAD scores {gap:+.3f}; on the same tasks, {helps}.\n"
    f"- Iterating the WAUM {change(again)}.\n"
    f"- Stacking {change(stacking)}.\n"
    f"- The choice of estimator moves test accuracy by up to {spans[0]:.3f} with three workers, "
    f"and {spans[1]:.3f} with 150."
)

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Predict.** How many free numbers are in Dawid–Skene's confusion matrices for 100,000 workers
# and 1,000 classes?

# %% tags=["exercise"]
from companion.exercises import check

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

# %% [markdown]
# ## Bookkeeping and checks
#
# The folded cells hold the make-up of E.1's crowds, the remaining paired tests, and the causes of what
# differs from print in Table 9: another optimum, another draw, or both at once.

# %% tags=["hide-cell", "nbval-ignore-output"]
shares = {
    f"{name} tasks": np.mean([c.difficulty == d for c in drawn]) for d, name in enumerate(LEVELS)
}
shares["good workers"] = np.mean([c.good_workers for c in drawn])
shares["bad workers"] = 1 - shares["good workers"]
table = pd.DataFrame({"share": shares}).rename_axis("kind")
run.table("table_08_shares", table, "The make-up of E.1's crowds.", item="Table 8 heading")

for name, comparison, note in [("Table 9's draw", on_sparse, ""), ("150 workers", on_many, guess)]:
    accuracy = {method: comparison.of(method) for method in comparison.labels}
    say(f"On {name}, the WAUM is {wins(accuracy_claims(run, name, 'WAUM', accuracy, note))}.")


# %% tags=["hide-cell", "nbval-ignore-output"]
def at_each_optimum(crowd, scores):
    """Train accuracies on one draw, at the optima of three random starts. No network is needed."""
    for optimum in optima(crowd.votes, 3, seed):
        nearby = partial(waum.dawid_skene, start=optimum.fit.confusions)
        for method, (fit,) in ({"DS": [optimum.fit]} | once_and_twice([scores], nearby)).items():
            right = waum.accuracy(fit.proba, crowd.y_train[fit.rows])
            yield {"method": method, "train accuracy": right}


say(causes.RULE)
named = {f"{OPTIMUM}: {name}": table for name, table in by_optimum.items()}
run.diagnose("Table 9", lambda: named, repetitions)
run.blame_the_draw("Table 9", draws.runs)
both = [row for draw in zip(fresh, scores_fresh, strict=True) for row in at_each_optimum(*draw)]
causes.try_draws(run, "Table 9", pd.DataFrame(both), "another draw and another optimum")

# %% tags=["hide-input", "nbval-ignore-output"]
say(causes.summary(run, "Table 9"))
run.check(gap > 0.05 and abs(helps.mean) < 0.02, "GLAD gains only by leaving out the random tasks")
run.check(
    finds_easy > 0.85 and finds_random < 0.7, "GLAD finds the easy tasks, not the random ones"
)
run.check(estimate[single].std() < 0.01, "GLAD gives every task with one vote the same difficulty")
run.check(abs(again.mean) < 0.04, "iterating the WAUM changes little")
run.check(abs(stacking.mean) < 0.03, "stacking costs little accuracy")
likeliest = waum.accuracy(found[0].fit.proba, sparse.y_train)
worse = likeliest < on_sparse.of("DS", "train accuracy")[0] - 0.05
run.check(worse, "on Table 9's crowd the likeliest optimum has worse labels than ours")
