# ---
# jupyter:
#   waum:
#     check: quick
#     group: beyond
#     quick:
#       draws: 1
#       epochs: 15
#       repetitions: 1
#       simulators: [two_moons]
# ---

# %% [markdown]
# # The best labels, and what to check next
#
# **The WAUM uses the features to decide which tasks to drop. Can they correct the labels instead?**
#
# Yes. On the real votes of [LabelMe](../docs/glossary.md#labelme) (pictures of scenes) and
# [Music](../docs/glossary.md#music) (genres of songs), `waum.label` gets more labels right than the
# votes alone, and than cleanlab's CROWDLAB. `waum.review` lists the doubtful labels, so that an
# expert's time or more votes go where they help. From a hundred true labels, `waum.audit` tells how
# good the result is.

# %% tags=["parameters"]
real = ["labelme", "music"]  # or "sentiment", whose sentences are embedded first
repetitions = 3  # replays of buying votes
epochs = 50  # of the WAUM's network
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
draws = 3  # fresh crowds from each simulator
seed = 0
output = None

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import waum
from companion import replay
from companion.beyond import SIMULATED, crowdlab, guessed, points
from companion.plots.charts import lines, reliability_figure
from companion.plots.style import panels
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation.linear import evaluate, prepare
from waum.evaluation.paired import paired

sizes = {"repetitions": (repetitions, 3), "draws": (draws, 3), "epochs": (epochs, 50)}
run = Run("18_features_in_the_label", output, **sizes)
warnings.filterwarnings("ignore", "the features did not help|.* are doubtful|workers left out")
crowds = {}
for name in real:
    try:
        crowd = getattr(waum.datasets, name)()
    except MissingData as error:
        run.lacks(error)
        continue
    embedded = waum.embed_texts(crowd.x_train) if name == "sentiment" else crowd.x_train
    crowds[crowd.name] = replace(crowd, x_train=embedded)

# %% [markdown]
# ## The method
#
# [Dawid–Skene](../docs/glossary.md#dawid-skene) applies Bayes' rule to a task's votes, from the same
# prior for every task. `label` gives task $i$ a prior of its own, $p_i$, in four steps.
#
# 1. Label the tasks from the votes alone, by [a mean of six such models](../docs/aggregation.md).
# 2. Predict each task's class from its features, having learnt from the labels of the *other* tasks
#    only. If these predictions $p_i$ do not explain the votes, ignore the features.
# 3. Fit the workers' [confusions](../docs/glossary.md#confusion-matrix) $\pi$ again, and label by
#    $m_{ik} \propto p_{ik} \prod_j \pi^{(j)}_{k,\,y_i^{(j)}}$. Go back to step 2 until little changes.
# 4. That product takes the workers to err independently. They do not, so it is far too sure. Mix it
#    with plain counting, in which the prediction is worth $a$ votes:
#
# $$\hat y_{ik} = \frac23\, m_{ik} + \frac13\, \frac{n_{ik} + a\, p_{ik}}{n_i + a}.$$
#
# Here $y_i^{(j)}$ is worker $j$'s vote, $n_{ik}$ of the task's $n_i$ votes went to class $k$, and $a$
# is fitted to the votes. The predictor is a kernel ridge regression, or any scikit-learn classifier
# that you pass as `classifier=`.
#
# A small case: the class is the sign of one feature, and three workers are right three times in
# four. All three are wrong on the first task, and two on the second.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(seed)
truth = np.arange(200) % 2
feature = 2.0 * truth - 1 + rng.normal(0, 0.3, 200)
answers = truth[:, None] ^ (rng.random((200, 3)) < 0.25)
answers[:2] = [[1, 1, 1], [0, 0, 1]]
small = waum.Votes.from_matrix(answers)
given = {"no feature": None, "noise": rng.normal(size=200), "the feature": feature}
found = {name: waum.label(small, x).proba[[0, 1], truth[:2]] for name, x in given.items()}
pd.DataFrame(found).round(2).rename_axis("probability of the true class, for task")

# %% [markdown]
# Noise changes nothing, and the feature outweighs even three votes.
#
# ## On real crowds
#
# The rivals are [the shares of the votes](../docs/glossary.md#naive-soft), the Dawid–Skene (DS) of
# [crowd-kit](https://github.com/Toloka/crowd-kit), step 1 alone (`aggregate_auto`),
# and [CROWDLAB](../docs/glossary.md#crowdlab) with a logistic regression. No method sees a
# true label. We did look at these crowds' true labels while designing `label`, which flatters it.

# %% tags=["nbval-ignore-output"]
best, predictions, right, soft = {}, {}, {}, {}
for name, crowd in crowds.items():
    votes, x = crowd.votes, crowd.x_train
    best[name] = waum.label(votes, x, seed=seed)
    predictions[name] = replay.logistic_predictions(x, waum.majority_vote(votes), seed)
    results = {
        "Naive soft": waum.naive_soft(votes),
        "DS (crowd-kit)": replay.crowdkit_dawid_skene(votes),
        "aggregate_auto": waum.aggregate_auto(votes),
        "CROWDLAB": crowdlab(votes, predictions[name]).labels,
        "label, noise for features": waum.label(votes, rng.normal(size=x.shape), seed=seed),
        "label": best[name],
    }
    right[name] = {m: waum.accuracy(r.proba, crowd.y_train) for m, r in results.items()}
    soft[name] = {m: results[m].proba[None] for m in ("DS (crowd-kit)", "aggregate_auto", "label")}
right = pd.DataFrame(right).rename_axis("labels")
if crowds:
    run.table("relabel_real_crowds", right, "The share of the training labels that are right.")

# %% [markdown]
# A label's **confidence** is its probability. Can it be believed? We group the labels by confidence,
# and count how many of each group are right. The [ECE](../docs/glossary.md#ece) is the mean gap.

# %% tags=["hide-input", "nbval-ignore-output"]
for name, crowd in crowds.items():
    caption = f"{name}: a group under the diagonal is too sure. A larger dot holds more tasks."
    run.figure(f"relabel_{name.lower()}", reliability_figure(soft[name], crowd.y_train), caption)

# %% [markdown]
# ## What to check next
#
# `review` lists the least confident labels, and says what would settle each: *more votes*, an
# *expert*, or perhaps nothing, if the task is [ambiguous](../docs/glossary.md#ambiguous-task). Finding
# those is the WAUM's job, so we pass its scores.

# %% tags=["nbval-ignore-output"]
for name, crowd in list(crowds.items())[-1:]:
    recipe = waum.train.Recipe(epochs=epochs)
    scores = waum.identify(crowd.x_train, crowd.votes, stacked=True, recipe=recipe, seed=seed)
    queue = waum.review(best[name], budget=8, scores=scores).set_index("task")
    queue["true label"] = replay.true_labels(crowd.votes, crowd.y_train, slice(None))
    run.table("review_list", queue, f"The first tasks to check on {name}.", digits=2)

# %% [markdown]
# We replay an expert by giving the true labels of the first tenth of the list as `known`. They are
# never overruled, and the workers and the predictor are fitted to them too. The rival orders are that
# of ActiveLab, cleanlab's method for this job, and a random one.

# %% tags=["nbval-ignore-output"]
checked = {}
figure, axes = panels(1, max(len(crowds), 1), (3, 2), sharey=True)
for ax, (name, crowd) in zip(axes.flat, crowds.items(), strict=False):
    votes, truth, tenth = crowd.votes, crowd.y_train, crowd.votes.n_tasks // 10
    orders = {
        "review": replay.review_order(best[name]),
        "ActiveLab": replay.by_activelab(votes, predictions[name]),
        "at random": rng.permutation(votes.n_tasks),
    }
    wrong = best[name].labels != truth
    met = pd.DataFrame({m: wrong[order].cumsum() / wrong.sum() for m, order in orders.items()})
    lines(ax, met[: 3 * tenth], title=name, xlabel="tasks checked", ylabel="share of errors found")
    known = replay.true_labels(votes, truth, orders["review"][:tenth])
    after = waum.label(votes, crowd.x_train, known, seed)
    checked[name] = {"after": waum.accuracy(after.proba, truth), **met.iloc[tenth - 1]}
if crowds:
    caption = (
        "How soon each order reaches the labels that waum.label got wrong. This favours review: "
        "ActiveLab was made to find those that CROWDLAB got wrong."
    )
    run.figure("review_errors_found", figure, caption)
for name, own in checked.items():
    say(
        f"- **{name}.** That tenth holds {own['review']:.0%} of the wrong labels (ActiveLab's: "
        f"{own['ActiveLab']:.0%}). The accuracy goes from {right.at['label', name]:.1%} to "
        f"{own['after']:.1%}."
    )

# %% [markdown]
# The same list can buy votes. We start from two of each task's real votes, and reveal more for the
# first tasks of the list, until 60% of all the votes are spent. No features are used here.

# %% tags=["nbval-ignore-output"]
rankings = {"review": replay.by_review, "ActiveLab": replay.by_activelab, "evenly": replay.evenly}
bought = {}
for name, crowd in crowds.items():
    if crowd.votes.votes_per_task.mean() < 4:
        say(f"{name} has too few votes for this replay.")
        continue
    bought[name] = {"all the votes": waum.accuracy(waum.label(crowd.votes).proba, crowd.y_train)}
    for method, ranking in rankings.items():
        parts = [replay.buy_votes(crowd.votes, 0.6, ranking, seed + n) for n in range(repetitions)]
        accuracies = [waum.accuracy(waum.label(part).proba, crowd.y_train) for part in parts]
        bought[name][f"60%, {method}"] = np.mean(accuracies)
if bought:
    caption = f"Accuracy by the votes bought, mean of {repetitions} replays."
    run.table("review_votes_bought", pd.DataFrame(bought).rename_axis("votes"), caption)

# %% [markdown]
# ## Can I trust it?
#
# A mistake that all the workers share leaves no trace in the votes. Only true labels reveal it, and
# they must come from a *random* sample: the review list holds the hardest tasks.

# %% tags=["nbval-ignore-output"]
held = {}
for name, crowd in crowds.items():
    samples = [rng.choice(crowd.votes.n_tasks, 100, replace=False) for _ in range(50)]
    gold = [replay.true_labels(crowd.votes, crowd.y_train, sample) for sample in samples]
    audits, accuracy = [waum.audit(best[name], each) for each in gold], right.at["label", name]
    low, high = np.transpose([audit.interval for audit in audits])
    held[name] = (low <= accuracy) & (accuracy <= high)
    say(
        f"- **{name}.** The model expects {best[name].confidence.mean():.0%} of its labels to be "
        f"right, and {accuracy:.0%} are. An audit of 100 tasks finds {audits[0].accuracy:.0%}, with "
        f"a 95% interval from {low[0]:.0%} to {high[0]:.0%}. Of {len(audits)} such audits, "
        f"{held[name].sum()} have the true accuracy in their interval."
    )

# %% [markdown]
# ## Training on the soft labels
#
# scikit-learn takes one class per row. So give it each task once for every class, weighted by that
# class's probability: for a logistic regression, this is the cross-entropy on the soft labels.


# %% tags=["nbval-ignore-output"]
def fit_on_soft_labels(classifier, x, result):
    task, k = np.nonzero(result.proba > 0.01)
    return classifier.fit(x[task], k, sample_weight=result.proba[task, k])


prepared, labels = {}, {}
for name in crowds:
    crowd = prepared[name] = prepare(crowds[name])  # scaled features
    labels[name] = waum.label(crowd.votes, crowd.x_train, seed=seed)
    model = fit_on_soft_labels(LogisticRegression(), crowd.x_train, labels[name])
    say(f"- **{name}.** {model.score(crowd.x_valid, crowd.y_valid):.1%} on the validation tasks.")

# %% [markdown]
# Do better labels give a better classifier? For a fair comparison, each kind of label gets the
# regularisation that suits it on validation, as in [the notebook on real crowds](13_real_crowds.ipynb).

# %% tags=["hide-input", "nbval-ignore-output"]
tested, gains = {}, {}
for name, crowd in prepared.items():
    rivals = {"Naive soft": waum.naive_soft, "aggregate_auto": waum.aggregate_auto}
    results = {m: [aggregate(crowd.votes)] for m, aggregate in rivals.items()}
    comparison = evaluate(crowd, results | {"label": [labels[name]]})
    tested[name] = {m: comparison.of(m).mean() for m in [*rivals, "label"]}
    rival = max(rivals, key=tested[name].get)
    gains[name] = paired(comparison.right["label"][0], comparison.right[rival][0])
if tested:
    caption = "The test accuracy of a logistic regression, by the labels that it learnt from."
    run.table("relabel_regularised", pd.DataFrame(tested).rename_axis("labels"), caption)
    said = "; ".join(f"{name} {points(gap)}" for name, gap in gains.items())
    say(
        f"The gain of `label` over the better rival, in points, with a 95% interval: {said}. "
        "Do not count on a large gain here. A regularised classifier resists many wrong labels by "
        "itself, and it already has the features with which `label` mended them."
    )

# %% [markdown]
# ## Where it may not help
#
# Steps 1 and 3 assume that, given the true class, a worker's mistakes depend neither on the other
# workers' nor on the features. Most of the paper's simulated workers are classifiers of the same
# points, so theirs do. Two that err together look reliable, and plain counting can then do better.

# %% tags=["nbval-ignore-output"]
rows = []
for name in SIMULATED if simulators == "all" else simulators:
    for crowd in map(SIMULATED[name], range(seed, seed + draws)):
        results = {
            "Naive soft": waum.naive_soft(crowd.votes),
            "label, no features": waum.label(crowd.votes),
            "label": waum.label(crowd.votes, crowd.x_train, seed=seed),
        }
        rows.append({m: waum.accuracy(r.proba, crowd.y_train) for m, r in results.items()})
        rows[-1]["crowd"] = name
simulated = pd.DataFrame(rows).groupby("crowd", sort=False).mean()
caption = f"The share of right labels with simulated workers, mean of {draws} crowds."
run.table("relabel_simulated", simulated, caption, stand_in=guessed(simulated.index))
behind = simulated.index[simulated["label"] < simulated["Naive soft"] - 0.01]
say(f"`label` is over a point behind the vote on: {', '.join(behind) or 'none of these'}.")

# %% [markdown]
# ## What we found
#
# - A task with a wrong label need not be dropped: its features can often put it right.
# - Better labels need not give a much better classifier, if that is well regularised.
# - The confidence is good enough to steer an expert or more votes, but only a random sample of true
#   labels can vouch for it.
#
# [The manual](../docs/labels.md) has the figures on more crowds, among them one where the features
# gain nothing. [`waum label`](14_your_own_crowd.ipynb) does all this on your own files.
#
# ## Bookkeeping and checks

# %% tags=["hide-cell"]
run.check(np.array_equal(found["noise"], found["no feature"]), "noise changes nothing")
run.check((found["the feature"] > 0.5).all(), "the feature outweighs even three votes")
for name, crowd in crowds.items():
    own, votes_alone = right[name], right.at["aggregate_auto", name]
    run.check(own["label"] > own["CROWDLAB"], f"{name}: label is ahead of CROWDLAB")
    if name != "Sentiment":
        run.check(own["label"] > votes_alone + 0.005, f"{name}: the features mend labels")
    run.check(own["label, noise for features"] > votes_alone - 0.005, f"{name}: noise is harmless")
    run.check(waum.ece(best[name].proba, crowd.y_train) < 0.08, f"{name}: confidence is honest")
    run.check(checked[name]["review"] > 0.25, f"{name}: a tenth holds a quarter of the errors")
    run.check(checked[name]["after"] > own["label"] + 0.02, f"{name}: the expert's labels help")
    run.check(held[name].mean() >= 0.88, f"{name}: the audit's interval holds")
if "LabelMe" in crowds:
    gain = right.at["label", "LabelMe"] - right.at["aggregate_auto", "LabelMe"]
    run.check(gain > 0.05, "on LabelMe the features gain over five points")
for name, own in bought.items():
    run.check(own["60%, review"] > own["60%, evenly"], f"{name}: the list buys better votes")
