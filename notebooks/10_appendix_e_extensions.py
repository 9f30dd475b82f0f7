# ---
# jupyter:
#   waum:
#     quick:
#       crowds: 8
#       draws: 4
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix E. Limits and extensions
#
# **Can we find the ambiguous tasks from the votes alone, without looking at the tasks? Does it pay to run the WAUM
# twice? And can one network do the work of one for each worker?**
#
# No, hardly, and yes. GLAD, a model that sees only the votes, tells easy tasks from the rest, but not hard tasks
# from hopeless ones. A second round of the WAUM changes little. One network for all the workers, which the paper
# calls the *stacked* form, is about as accurate, and is the form to use on a real crowd.

# %% tags=["parameters"]
alpha = 0.1  # the paper does not give it for Tables 9 and 10; this is its usual choice
crowds = 40  # how many crowds E.1 draws
draws = 20  # how many Table 9 draws
repetitions = 10  # how many Table 10 draws
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import waum
from companion.claims import change
from companion.plots import difficulty_figure, histograms_figure
from companion.run import Run, say
from waum.evaluation import (
    baselines,
    paper_recipe,
    pruned,
    score_crowds,
    seeds_from,
    train_and_test,
)
from waum.simulate import LEVELS

sizes = {"crowds": (crowds, 40), "draws": (draws, 20), "repetitions": (repetitions, 10)}
run = Run("10_appendix_e_extensions", output, epochs=(epochs, 150), alpha=(alpha, 0.1), **sizes)
recipe = paper_recipe(epochs)

# %% [markdown]
# ## E.1 What GLAD cannot see
#
# [GLAD](06_appendix_a_aggregation.ipynb) estimates each task's difficulty from the votes alone. To test it,
# fifty workers, good or bad, label 1,000 tasks with 1 to 10 votes each. A task is easy, hard, or *random*:
# answered by a coin toss. Table 8 is the recipe of this crowd, which we measure back from the votes.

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

# %% tags=["hide-input"]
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
    whole, part = waum.glad(crowd.votes), waum.glad(crowd.votes.keep_tasks(clear))
    return {
        "all tasks": waum.accuracy(whole.proba, crowd.y_train),
        "without random tasks": waum.accuracy(part.proba, crowd.y_train[clear]),
        "fitted on all, measured without": waum.accuracy(whole.proba[clear], crowd.y_train[clear]),
    }


recovery = pd.DataFrame(map(three_ways, drawn))

# %% tags=["hide-input"]
table = recovery.quantile([0.025, 0.975]).set_axis(["2.5%", "97.5%"]).T.rename_axis("GLAD")
caption = f"The range that holds 95% of GLAD's train accuracies, over {crowds} simulated crowds."
run.table("glad_intervals", table, caption, item="Appendix E.1")
helps = run.claim(
    "Removing the random tasks improves GLAD",
    f"three_difficulties, measured on the same tasks: {crowds} fresh draws",
    recovery["without random tasks"],
    recovery["fitted on all, measured without"],
    crowd="three_difficulties",
    method="GLAD without the random tasks",
    against="GLAD",
    metric="train accuracy",
)
say(f"On the same tasks, removing the random ones {change(helps, 'accuracy')}.")

# %% [markdown]
# Could GLAD have found the random tasks itself? Here is its estimate of each task's difficulty. We judge it
# by the [AUROC](../docs/glossary.md#auroc), the chance that it ranks a task of the harder kind above one of
# the easier kind: 1 is perfect, and 0.5 is a guess.

# %% tags=["hide-input"]
crowd = drawn[0]
estimate = -np.log(waum.glad(crowd.votes).easiness)
levels = {name: crowd.difficulty == d for d, name in enumerate(LEVELS)}
single, rest = crowd.votes.votes_per_task == 1, ~levels["easy"]
caption = "GLAD's estimate of difficulty on one crowd of simulated workers."
run.figure(
    14,
    difficulty_figure(estimate, levels, single),
    caption,
    alt="Histograms of the estimate for easy, hard and random tasks, and the estimates in rising order.",
)
finds_easy = roc_auc_score(rest, estimate)
finds_random = roc_auc_score(levels["random"][rest], estimate[rest])
say(
    f"The AUROC is {finds_easy:.2f} for telling easy tasks from the rest, and {finds_random:.2f} "
    "for telling random tasks from hard ones."
)

# %% [markdown]
# Note the flat orange stretch in panel (b). A single vote agrees with itself whatever the task, so the estimate
# stays at its prior. Only the features could say more.
#
# ## E.2 Iterating the WAUM
#
# [Algorithm 1](03_waum.ipynb) ends with new confusions, so we can compute trust again with those, and prune
# again. The margins do not change, so nothing is trained twice. We read "iterated" as one such extra round,
# which cuts the whole set of tasks afresh.


# %%
def once_and_twice(scores):
    once = pruned(scores, alpha)
    rescored = [each.reweighted(kept) for each, kept in zip(scores, once, strict=True)]
    return {"WAUM": once, "WAUM iterated": pruned(rescored, alpha)}


# %% [markdown]
# The crowd is the paper's [three_circles](04_experiments.ipynb), thinned to between one and three votes per
# task; the linear worker is drawn half as often as the others. Which votes remain is random, and we cannot
# redraw the paper's choice. So each repetition thins the votes anew, on the same points and workers, and we ask
# whether the printed number lies within the spread of those repetitions. WDS is Algorithm 1 with nothing pruned.


# %%
def beside_baselines(drawn, rows, seeds):
    votes = [each.votes for each in drawn]
    labels = baselines(votes, seeds) | rows | {"WDS": list(map(waum.weighted_dawid_skene, votes))}
    del labels["MV"]  # these two tables of the paper leave it out
    return train_and_test(drawn, labels, seeds, recipe)


three, seeds_9 = waum.simulate.three_circles(), seeds_from(seed, draws)
thinned = [waum.simulate.thin(three, 3, [0.2, 0.4, 0.4], s) for s in seeds_9]
scores_thinned = score_crowds(thinned, seeds_9, recipe, stacked=False)
on_thinned = beside_baselines(thinned, once_and_twice(scores_thinned), seeds_9)


# %% tags=["hide-input"]
def legend(n):
    return (
        f"simulated workers: mean ± sd over {n} draws. Train accuracy counts the kept tasks only."
    )


caption = f"three_circles with 1 to 3 votes per task, α = {alpha:g}, {legend(draws)}"
run.table(9, on_thinned.table(), caption, n=draws)

# %% [markdown]
# Our Dawid–Skene varies much from draw to draw, and on average it does better than the printed one, as in
# Table 3. There the cause was another optimum. Here we have not found one.
#
# ## E.3 One network for all the workers
#
# With 150 workers, Algorithm 1 trains 150 networks on a dozen votes each. The **stacked** WAUM
# (Algorithm 5) trains one network on all the (task, vote) pairs, and reads every vote's margin from it. The
# paper names the generator of its points but not the settings, so ours (`waum.simulate.many_workers`) are a
# [stand-in](../docs/glossary.md#stand-in). Each repetition draws new points and new workers.

# %% tags=["hide-input"]
seeds_10 = seeds_from(seed, repetitions)
crowded = [waum.simulate.many_workers(s) for s in seeds_10]
many = crowded[0]
guess = (
    "the paper lacks its generator's settings, so our points are a guess, with simulated workers"
)
counts = {
    "votes per task": {"": many.votes.votes_per_task},
    "votes per worker": {"": many.votes.votes_per_worker},
}
figure = histograms_figure(counts, ylabels=["tasks", "workers"])
run.figure(
    15,
    figure,
    "The votes of one draw of the 150-worker crowd.",
    stand_in=guess,
    alt="Bar charts of the votes per task, from one to five, and of the votes per worker.",
)

# %% [markdown]
# Algorithm 5 shows a task to the network once per vote. Since cross-entropy is linear in the label, one pass
# with the vote counts as its target gives the same loss. That *shared* variant is the package's default,
# so we run it too.

# %%
score = partial(score_crowds, crowded, seeds_10, recipe)
scores_many = {
    "WAUM": score(stacked=False),
    "WAUM stacked": score(stacked=True, share_forward=False),
    "WAUM stacked, shared": score(stacked=True),
}
rows = {name: pruned(each, alpha) for name, each in scores_many.items()}
on_many = beside_baselines(crowded, rows, seeds_10)

# %% tags=["hide-input"]
run.score("Table 10", on_many.table(), repetitions)
caption = (
    f"The 150-worker crowd, α = {alpha:g}, {legend(repetitions)} The printed ECEs repeat Table 9's."
)
run.table(10, on_many.table(), caption, stand_in=guess, scored=False)

# %% [markdown]
# What does each variant cost? The stacked network sees just as many examples as the 150 together. What it
# saves is networks, and steps with nearly empty batches.

# %% tags=["hide-input"]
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
    "Dirichlet": partial(waum.dirichlet_dawid_skene, prior=1),  # Passonneau and Carpenter
    "sparse": waum.sparse_dawid_skene,  # after Servajean et al.: only the confusions that are seen
    "clustered": partial(waum.clustered_dawid_skene, max_iter=20_000),  # after Imamura et al.
}


# %%
def with_each_estimator(comparison, scores, n):
    """Algorithm 1 with each estimator, on the first n draws. The margins stay as they are."""
    rows = {"Dawid–Skene": comparison.labels["WAUM"][:n]}
    for name, estimator in estimators.items():
        rescored = [each.reweighted(estimator(each.votes)) for each in scores[:n]]
        rows[name] = pruned(rescored, alpha, estimator=estimator)
    trained = train_and_test(comparison.crowds[:n], rows, seeds_from(seed, n), recipe)
    return trained.table().rename_axis("estimator")


n = min(5, draws, repetitions)
few_workers = with_each_estimator(on_thinned, scores_thinned, n)
many_workers = with_each_estimator(on_many, scores_many["WAUM"], n)

# %% tags=["hide-input"]
run.table("estimators_thinned", few_workers, f"Algorithm 1 on the crowds of Table 9, {legend(n)}")
caption = f"Algorithm 1 on the crowds of Table 10, {legend(n)}"
run.table("estimators_many_workers", many_workers, caption, stand_in=guess)

# %% [markdown]
# ## What we found

# %% tags=["hide-input"]
again = run.claim(
    "Iterating the WAUM improves accuracy",
    f"the paper's three_circles, with 1 to 3 votes a task: {draws} ways to thin the same points",
    on_thinned.of("WAUM iterated"),
    on_thinned.of("WAUM"),
    crowd="three_circles, thinned",
    method="WAUM iterated",
    against="WAUM",
)
stacking = run.claim(
    "Stacking costs under a point of accuracy",
    f"150 workers: {repetitions} fresh draws",
    on_many.of("WAUM stacked"),
    on_many.of("WAUM"),
    crowd="many_workers",
    method="WAUM stacked",
    against="WAUM",
    slack=0.01,
    stand_in=guess,
)
spans = [np.ptp(table["test accuracy"]) for table in (few_workers, many_workers)]
gap = (recovery["without random tasks"] - recovery["all tasks"]).mean()
say(
    f"- Without the random tasks GLAD gains {100 * gap:.1f} points. On the same tasks it gains {helps.in_points()}.\n"
    f"- Iterating the WAUM {change(again)}.\n"
    f"- Stacking {change(stacking)}.\n"
    f"- On {n} draws, the estimator moves test accuracy by up to {spans[0]:.3f} with three workers, "
    f"and {spans[1]:.3f} with 150.\n"
    f"- {run.matches('Table 9')}\n- {run.matches('Table 10')} Its points are our guess."
)

# %% [markdown]
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Build.** Write a fifth estimator, with one number per worker: their share $p$ of votes that
# agree with the majority goes on the diagonal, and the rest is spread evenly. Return workers ×
# classes × classes, then try it as `estimator=`.


# %% tags=["exercise"]
from companion.exercises import check


def one_coin(votes):
    return ...


check("one_coin", one_coin)

# %% [markdown]
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
shares = {
    f"{name} tasks": np.mean([c.difficulty == d for c in drawn]) for d, name in enumerate(LEVELS)
}
shares["good workers"] = np.mean([c.good_workers for c in drawn])
shares["bad workers"] = 1 - shares["good workers"]
table = pd.DataFrame({"share": shares}).rename_axis("kind")
run.table("table_08_shares", table, "The make-up of E.1's crowds.", item="Table 8 heading")

run.check(gap > 0.05 and abs(helps.mean) < 0.02, "GLAD gains only by leaving out the random tasks")
run.check(
    finds_easy > 0.85 and finds_random < 0.7, "GLAD finds the easy tasks, not the random ones"
)
run.check(estimate[single].std() < 0.01, "GLAD gives every task with one vote the same difficulty")
run.check(abs(again.mean) < 0.04, "iterating the WAUM changes little")
run.check(abs(stacking.mean) < 0.03, "stacking costs little accuracy")
