# ---
# jupyter:
#   waum:
#     check: quick
#     quick:
#       draws: 2
#       epochs: 15
#       real: [music]
#       repetitions: 1
#       simulators: [two_moons]
# ---

# %% [markdown]
# # The best labels, and what to check next
#
# **Several people labelled each of my pictures, and some of them were wrong. Can the pictures themselves help
# to put the labels right?**
#
# Often, yes. Pictures that look alike tend to belong to one class, so the labels of the others say something about
# each. `waum.label` combines that with the people's votes, and needs no true label. On
# [LabelMe](../../docs/glossary.md#labelme), a real set of scenes, taking the most voted class gets 77% of the labels
# right, and `label` gets 87%. On [Music](../../docs/glossary.md#music), a set of songs, it goes from 70% to 81%,
# but nearly all of that comes from learning whom to believe.
#
# This notebook explains how it works. It then finds the labels that are most likely wrong, lists those worth
# checking by hand, and measures the result on a hundred true labels.
#
# Below, a *task* is one thing to label, a *worker* is a person who labels it, and its *features* are numbers that
# describe it.

# %% tags=["parameters"]
real = ["labelme", "music"]  # or "sentiment", whose sentences are embedded first
repetitions = 3  # seeds on each real crowd
epochs = 50  # of the WAUM's network
simulators = "all"  # or a list of names, such as ["two_circles", "colours"]
draws = 16  # fresh crowds from each simulator
seed = 100  # of the first draw
output = None

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import waum
from companion import replay
from companion.beyond import SIMULATED, crowdlab, real_crowds
from companion.plots import lines, panels, reliability_figure
from companion.run import Run, say
from waum.evaluation import gain, paired, prepare, seeds_from, train_and_test_linear

sizes = {"repetitions": (repetitions, 3), "draws": (draws, 16), "epochs": (epochs, 50)}
run, seeds = Run("18_features_in_the_label", output, **sizes), seeds_from(seed, repetitions)
warnings.simplefilter("ignore", waum.WaumWarning)  # we give it noise and poor crowds on purpose


def with_features(crowd):
    is_text = isinstance(crowd.x_train[0], str)
    return replace(crowd, x_train=waum.embed_texts(crowd.x_train)) if is_text else crowd


def right(results, truth):
    """Seeds × tasks: 1 where the label is right. A tie between m classes counts for 1/m."""
    return np.array([waum.metrics.correct(result.proba, truth) for result in results])


crowds = {crowd.name: crowd for crowd in real_crowds(run, real, with_features)}

# %% [markdown]
# ## The method
#
# [Dawid–Skene](../../docs/glossary.md#dawid-skene) applies Bayes' rule to a task's votes, from the same
# prior for every task. `label` gives task $i$ a prior of its own, $p_i$, in four steps.
#
# 1. Label the tasks from the votes alone, by [a mean of six such models](../../docs/aggregation.md).
# 2. Predict each task's class from its features, having learnt from the labels of the *other* tasks
#    only. Copies of the task do not count as others. If these predictions $p_i$ do not explain the votes, ignore the features.
# 3. Fit the workers' [confusions](../../docs/glossary.md#confusion-matrix) $\pi$ again, and label by
#    $m_{ik} \propto p_{ik} \prod_j \pi^{(j)}_{k,\,y_i^{(j)}}$. Steps 2 and 3 run up to three times.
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

# %%
rng = np.random.default_rng(0)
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
# The rivals are [the shares of the votes](../../docs/glossary.md#naive-soft), the Dawid–Skene (DS) of
# [crowd-kit](https://github.com/Toloka/crowd-kit), step 1 alone (`aggregate_auto`),
# and [CROWDLAB](../../docs/glossary.md#crowdlab) with a logistic regression. No method sees a
# true label. We did look at these crowds' true labels while designing `label`, which flatters it.

# %% tags=["nbval-ignore-output"]
results, predictions, leads, rows = {}, {}, {}, {}
for name, crowd in crowds.items():
    votes, x = crowd.votes, crowd.x_train
    predictions[name] = [
        replay.logistic_predictions(x, waum.majority_vote(votes, s), s) for s in seeds
    ]
    results[name] = {
        "Naive soft": [waum.naive_soft(votes)] * repetitions,
        "DS (crowd-kit)": [replay.crowdkit_dawid_skene(votes)] * repetitions,
        "aggregate_auto": [waum.aggregate_auto(votes)] * repetitions,
        "CROWDLAB": [crowdlab(votes, own).labels for own in predictions[name]],
        "label, noise for features": [waum.label(votes, rng.normal(size=x.shape))] * repetitions,
        "label": [waum.label(votes, x, seed=s) for s in seeds],
    }
best = {name: own["label"][0] for name, own in results.items()}

# %% tags=["hide-input", "nbval-ignore-output"]
for name, crowd in crowds.items():
    marks = {method: right(own, crowd.y_train) for method, own in results[name].items()}
    leads[name] = {m: gain(marks["label"], own) for m, own in marks.items() if m != "label"}
    rows[f"{name}, % right"] = {method: 100 * own.mean() for method, own in marks.items()}
    rows[f"{name}, lead of label"] = {
        method: gap.in_points() for method, gap in leads[name].items()
    }
one_crowd = (
    f"Each data set is one crowd, and the 95% intervals cover {repetitions} seeds and the sample "
    "of tasks."
)
if crowds:
    caption = f"The training labels that are right, and the lead of label in points. {one_crowd}"
    run.table("label_real_crowds", pd.DataFrame(rows).rename_axis("labels"), caption, digits=1)

# %% [markdown]
# A label's **confidence** is its probability. Can it be believed? We group the labels by confidence,
# and count how many of each group are right. The [ECE](../../docs/glossary.md#ece) is the mean gap.

# %% tags=["hide-input", "nbval-ignore-output"]
for name, crowd in crowds.items():
    shown = ["DS (crowd-kit)", "aggregate_auto", "label"]
    figure = reliability_figure({m: results[name][m][0].proba[None] for m in shown}, crowd.y_train)
    caption = f"{name}: a group under the diagonal is too sure. A larger dot holds more tasks."
    alt = (
        f"Accuracy against confidence on {name}, in three panels: Dawid–Skene, aggregate_auto and "
        "label. The dots of label lie nearest to the diagonal."
    )
    run.figure(f"label_calibration_{name.lower()}", figure, caption, alt=alt)

# %% [markdown]
# ## Which of my labels are wrong?
#
# Suppose that you have been using each task's most voted class. `label_quality` is the chance that this class is
# right, and `expected_wrong` adds up the chances that it is not. The AUROC is how often a wrong label has a lower
# quality than a right one.

# %% tags=["nbval-ignore-output"]
aurocs = {}
for name, crowd in crowds.items():
    is_wrong = waum.majority_vote(crowd.votes).labels != crowd.y_train
    aurocs[name] = roc_auc_score(is_wrong, -best[name].label_quality)
    say(
        f"- **{name}.** The AUROC is {aurocs[name]:.2f}. `label` expects "
        f"{best[name].expected_wrong:.0f} wrong labels, and there are {is_wrong.sum()}."
    )

# %% [markdown]
# The ranking is better than the count, which misses the mistakes that the workers and the features share.
# `waum.prune(votes, result.label_quality)` drops the lowest.
#
# ## What to check next
#
# `review` lists the least confident of `label`'s own labels, and says what would settle each: *more votes*, an
# *expert*, or perhaps nothing, if the task is [ambiguous](../../docs/glossary.md#ambiguous-task). We also pass
# the paper's score of each task, the [WAUM](../../docs/glossary.md#waum), to see it beside them.

# %% tags=["nbval-ignore-output"]
for name, crowd in list(crowds.items())[-1:]:
    scores = waum.identify(crowd.x_train, crowd.votes, epochs=epochs, seed=seed)
    queue = waum.review(best[name], budget=8, scores=scores).set_index("task")
    queue["true label"] = replay.true_labels(crowd.votes, crowd.y_train, slice(None))
    run.table("review_list", queue, f"The first tasks to check on {name}.", digits=2)

# %% [markdown]
# We replay an expert by giving the true labels of the first tenth of the list as `known`. They are
# never overruled, and the workers and the predictor are fitted to them too. The rival orders are that
# of ActiveLab, cleanlab's method for this job, and a random one.

# %% tags=["nbval-ignore-output"]
orders, checked = {}, {}
for name, crowd in crowds.items():
    votes, truth = crowd.votes, crowd.y_train
    orders[name] = {
        "review": [replay.review_order(own) for own in results[name]["label"]],
        "ActiveLab": [replay.by_activelab(votes, own) for own in predictions[name]],
        "at random": [rng.permutation(votes.n_tasks) for _ in seeds],
    }
    checked[name] = {}
    for method, own in orders[name].items():
        known = [replay.true_labels(votes, truth, order[: votes.n_tasks // 10]) for order in own]
        checked[name][method] = right([waum.label(votes, crowd.x_train, k) for k in known], truth)


# %% tags=["hide-input", "nbval-ignore-output"]
def show_leads_of_review(key, marks, caption):
    columns = {}
    for name, own in marks.items():
        columns[f"{name}, % right"] = {method: 100 * own[method].mean() for method in own}
        others = [method for method in own if method != "review"]
        columns[f"{name}, lead of review"] = {
            m: gain(own["review"], own[m]).in_points() for m in others
        }
    if columns:
        table = pd.DataFrame(columns).rename_axis("chosen by")
        run.table(key, table, f"{caption} {one_crowd}", digits=1)


if crowds:
    figure, axes = panels(1, len(crowds), (3, 2), sharey=True)
    for ax, (name, crowd) in zip(axes.flat, crowds.items(), strict=True):
        wrong = best[name].labels != crowd.y_train
        met = {m: wrong[own[0]].cumsum() / wrong.sum() for m, own in orders[name].items()}
        met = pd.DataFrame(met)[: 3 * len(wrong) // 10]
        lines(ax, met, title=name, xlabel="tasks checked", ylabel="share of errors found")
    caption = (
        "How soon each order reaches the labels that waum.label got wrong, with the first seed. This "
        "favours review: ActiveLab was made to find those that CROWDLAB got wrong."
    )
    alt = (
        "For each crowd, three rising curves of the errors found against the tasks checked. That of "
        "review rises fastest, and that of the random order slowest."
    )
    run.figure("review_errors_found", figure, caption, alt=alt)
show_leads_of_review("review_checked", checked, "The labels once a tenth of them are checked.")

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
    bought[name] = {}
    for method, ranking in rankings.items():
        parts = [replay.buy_votes(crowd.votes, 0.6, ranking, s) for s in seeds]
        bought[name][method] = right(map(waum.label, parts), crowd.y_train)
    bought[name]["all the votes"] = right([waum.label(crowd.votes)] * repetitions, crowd.y_train)
show_leads_of_review("review_votes_bought", bought, "The labels from 60% of the votes.")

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
    audits = [waum.audit(best[name], each) for each in gold]
    accuracy = waum.accuracy(best[name].proba, crowd.y_train)
    low, high = np.transpose([audit.interval for audit in audits])
    held[name] = (low <= accuracy) & (accuracy <= high)
    say(
        f"- **{name}.** The model expects {best[name].confidence.mean():.0%} of its labels to be "
        f"right, and {accuracy:.0%} are. An audit of 100 tasks finds {audits[0].accuracy:.0%}, with "
        f"a 95% interval from {low[0]:.0%} to {high[0]:.0%}. Of {len(audits)} audits, "
        f"each on its own random sample, {held[name].mean():.0%} have the true accuracy in their interval."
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
    say(f"- **{name}.** {model.score(crowd.x_test, crowd.y_test):.1%} on the test tasks.")

# %% [markdown]
# Do better labels give a better classifier? For a fair comparison, each kind of label gets the
# regularisation that suits it on held-out tasks, as in [the notebook on real crowds](../13_real_crowds.ipynb).

# %% tags=["hide-input", "nbval-ignore-output"]
rows = {}
for name, crowd in prepared.items():
    rivals = {"Naive soft": waum.naive_soft, "aggregate_auto": waum.aggregate_auto}
    learnt = {m: [aggregate(crowd.votes)] for m, aggregate in rivals.items()}
    tested = train_and_test_linear(crowd, learnt | {"label": [labels[name]]}).right
    rows[f"{name}, % right"] = {method: 100 * own.mean() for method, own in tested.items()}
    gaps = {method: paired(tested["label"][0], tested[method][0]).in_points() for method in rivals}
    rows[f"{name}, lead of label"] = gaps
if rows:
    caption = (
        "The test accuracy of a logistic regression, by the labels that it learnt from. Each data "
        "set is one crowd. The 95% intervals cover the test tasks, but not the choice of the regularisation."
    )
    run.table("label_classifier", pd.DataFrame(rows).rename_axis("labels"), caption, digits=1)

# %% [markdown]
# Do not count on a large gain here. A regularised classifier resists many wrong labels by itself, and it
# already has the features with which `label` mended them.
#
# ## One, two or three workers
#
# Most teams are small. Here the workers are simulated, and err at random. One worker has nobody to be checked
# against, so only the features can correct them. Two can disagree, but the votes cannot say who is right. Among three,
# the best one shows, as the one who agrees most with each of the others.

# %% tags=["nbval-ignore-output"]
team_rng = np.random.default_rng(seed)
classes = team_rng.integers(2, size=1000)
positions = team_rng.normal(size=(1000, 2)) + 2.5 * classes[:, None]
teams = {}
for team in ([0.8], [0.95, 0.7], [0.97, 0.65, 0.65]):
    is_wrong = team_rng.random((1000, len(team))) > team
    votes = waum.Votes.from_matrix(classes[:, None] ^ is_wrong)
    ways = {
        "counting": waum.naive_soft(votes),
        "label": waum.label(votes),
        "label, with features": waum.label(votes, positions),
    }
    name = ", ".join(f"{accuracy:.0%}" for accuracy in team)
    teams[name] = {way: 100 * waum.accuracy(own.proba, classes) for way, own in ways.items()}
caption = "The labels that are right, in %, for one draw of 1,000 tasks with simulated workers."
table = pd.DataFrame(teams).T.rename_axis("the workers' accuracies")
run.table("label_small_teams", table, caption, digits=1)

# %% [markdown]
# ## When workers err together
#
# Steps 1 and 3 assume that, given the true class, a worker's mistakes depend neither on the other
# workers' nor on the features. The paper's simulated workers are classifiers of the same points, so theirs
# do, and a model then believes the wrong ones. `label` therefore only counts the votes where
# [blocs of workers disagree](../../docs/labels.md#workers-who-err-together), and it lets one worker of three overrule
# the other two only if their errors look like noise. Does it hold its own against plain counting?

# %% tags=["nbval-ignore-output"]
rows, gains = {}, {}
for name in SIMULATED if simulators == "all" else simulators:
    accuracies = []
    for crowd in map(SIMULATED[name], seeds_from(seed, draws)):
        both = waum.naive_soft(crowd.votes), waum.label(crowd.votes, crowd.x_train)
        accuracies.append(right(both, crowd.y_train).mean(axis=1))
    counting, ours = np.transpose(accuracies)
    gains[name] = paired(ours, counting)
    rows[name] = {"Naive soft, % right": 100 * counting.mean(), "gain": gains[name].in_points()}
caption = (
    "The share of right labels from counting, and the gain of label over it in points [95% "
    f"interval], on {draws} draws of each crowd with simulated workers."
)
run.table("label_simulated", pd.DataFrame(rows).T.rename_axis("crowd"), caption, digits=1)
behind = [name for name, gap in gains.items() if gap.high < 0]
say(f"`label` is clearly behind counting on: {', '.join(behind) or 'none of these'}.")

# %% [markdown]
# ## What we found
#
# - A task with a wrong label need not be dropped: its features can often put it right.
# - With one or two workers, the features are the witness that the team lacks.
# - Better labels need not give a much better classifier, if that is well regularised.
# - The confidence is good enough to steer an expert or more votes, but only a random sample of true
#   labels can vouch for it.
#
# [The manual](../../docs/labels.md) has the figures on more crowds, among them one where the features
# gain nothing. [`waum label`](14_your_own_crowd.ipynb) does all this on your own files.
#
# ## Checks

# %% tags=["hide-cell"]
run.check(np.array_equal(found["noise"], found["no feature"]), "noise changes nothing")
run.check((found["the feature"] > 0.5).all(), "the feature outweighs even three votes")
run.check((pd.DataFrame(teams).loc["label, with features"] > 90).all(), "small teams are corrected")
for name, crowd in crowds.items():
    run.check(aurocs[name] > 0.8, f"{name}: label_quality finds the wrong labels")
    lead, after = leads[name], checked[name]
    run.check(lead["CROWDLAB"].mean > 0, f"{name}: label is ahead of CROWDLAB")
    harm = lead["label, noise for features"].mean - lead["aggregate_auto"].mean
    run.check(harm < 0.02, f"{name}: noise for features is harmless")
    run.check(waum.ece(best[name].proba, crowd.y_train) < 0.1, f"{name}: confidence is honest")
    run.check(after["review"].mean() > after["at random"].mean(), f"{name}: the list beats chance")
    run.check(held[name].mean() > 0.8, f"{name}: the audit's interval holds")
if "LabelMe" in crowds:
    run.check(leads["LabelMe"]["aggregate_auto"].mean > 0.03, "on LabelMe the features mend labels")
