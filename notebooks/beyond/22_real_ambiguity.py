# ---
# jupyter:
#   waum:
#     check:
#       crowds:
#       - labelme
#       draws: 1
#       n_images: 1200
#       n_test: 150
#       size: 64
#       votes: $WAUM_DATA/cifar10h/answers_9500_9999.json
#       votes_per_task:
#       - 1
#       - 3
#     group: beyond
#     quick:
#       crowds:
#       - music
#       draws: 2
#       n_images: 1200
#       n_test: 150
#       size: 64
#       votes_per_task:
#       - 1
#       - 3
# ---

# %% [markdown]
# # Real ambiguity
#
# **From one vote, or three, can the WAUM tell which images fifty people would dispute? And does it
# pay to prune them?**
#
# It can, even from one vote, where counting votes tells nothing. From three it is ahead of their entropy
# and of the plain AUM, and about level with two other methods that join the votes to the features.
# Pruning leaves cleaner labels, and hardly changes the classifier that learns them.
#
# The [WAUM](03_waum.ipynb) is meant to find [ambiguous tasks](../docs/glossary.md#ambiguous-task),
# on which careful people disagree. To judge it we must know which those are, and
# [CIFAR-10H](11_appendix_f_cifar10h_votes.ipynb) tells us: each of its images has about fifty real
# votes (Peterson, Battleday, Griffiths and Russakovsky, 2019). We show each method a few of them,
# and keep the others as the answer.

# %% tags=["parameters"]
votes_per_task = [1, 3, 5]  # how many of a task's votes a method sees
share = 0.1  # of the tasks: so many are called ambiguous, and so many are pruned
n_images = 3000  # that are scored
n_test = 1500  # other images to test classifiers on; as many again, up to 500, validate them
crowds = ["labelme", "music"]  # other real crowds to prune, from `waum.datasets`
draws = 4  # of the votes, each with its own seed
epochs = 50  # of the networks that score
size = 112  # pixels: the pretrained network sees each image enlarged to this side
seed = 0
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
votes = ""  # a file that says who voted on the last 500 images; "" is the official one
output = None  # a folder in which to save the tables and figures

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import waum
from companion.beyond import crowdlab, points, real_crowds, scaled, sort_by_sign, stacked_scores
from companion.images import cifar10h
from companion.images.ambiguity import (
    auroc,
    compare_aurocs,
    draw_votes,
    most_disputed,
    other_votes,
    without_ids,
)
from companion.images.tallies import in_words
from companion.plots.charts import intervals_figure
from companion.plots.images import gallery
from companion.run import Run, say
from waum.errors import MissingData, WaumError
from waum.evaluation import linear as real
from waum.evaluation.paired import gain
from waum.evaluation.protocol import prune_at_random, seeds_from
from waum.train import Recipe

seeds, few = seeds_from(seed, draws), sorted({int(k) for k in np.atleast_1d(votes_per_task)})
if not (few[0] >= 1 and few[-1] <= 25 and 0 < share < 0.5):
    raise WaumError("keep to between 1 and 25 votes a task, and to a share between 0 and 0.5")
if not (n_images >= 500 and 100 <= n_test <= 9500 - n_images):
    raise WaumError("score at least 500 images and test on at least 100, and 9,500 at most in all")
warnings.filterwarnings("ignore", "no task has two votes")  # true of one vote a task
named = {k: f"{k} vote{'s' * (k > 1)}" for k in few}

# %% [markdown]
# ## A few votes to score with, and the others to judge by
#
# A ResNet-18 that was trained on ImageNet turns each image into 512
# [features](../docs/glossary.md#embedding). They are computed once, in a few minutes, and cached.
# The first images are scored. The next ones, and the last 500, serve further down to test and to
# validate classifiers.

# %% tags=["nbval-ignore-output"]
last = np.arange(9500, 10_000)[:n_test]
numbers = np.r_[: n_images + n_test, last]
(pixels, truth), copies = cifar10h.any_voted_pictures(images, numbers)
cuts = [n_images, n_images + n_test]
x, y = np.split(waum.embed_images(pixels, size=size), cuts), np.split(truth, cuts)
all_votes = cifar10h.pooled_votes().keep_tasks(np.arange(10_000) < n_images)
cifar = real.prepare(waum.Crowd("CIFAR-10H", x[0], y[0], x[1], y[1], all_votes, x[2], y[2]))

# %% tags=["hide-input"]
used = {"images": (n_images, 3000), "draws": (draws, 4), "epochs": (epochs, 50)}
run = Run("22_real_ambiguity", output, **used, size=(size, 112))
no_ids = f"{cifar10h.POOLED}; {copies}".strip("; ")

# %% [markdown]
# We draw a few of each image's votes at random. If the share $p_k$ of its *other* votes is for class
# $k$, their [entropy](../docs/glossary.md#entropy) $-\sum_k p_k \log p_k$ says how much people
# disagree. The images with the highest entropy, by default a tenth, are the **ambiguous** ones.

# %% tags=["nbval-ignore-output"]
drawn = draw_votes(all_votes, few[-1], seeds[0])
others = [other_votes(all_votes, few[-1], s) for s in seeds]
ambiguous = [most_disputed(own, share) for own in others]
for i in (ambiguous[0].argmin(), ambiguous[0].argmax()):
    rest = others[0].counts()[i]
    print(f"Image {i} is {'ambiguous' if ambiguous[0][i] else 'not ambiguous'}")
    print("  drawn: ", ", ".join(in_words(drawn.counts()[i])))
    print("  others:", ", ".join(in_words(rest)), f"(entropy {entropy(rest):.2f})")

# %% [markdown]
# Every vote is real, but the published counts do not say *who* voted. So we credit each image's
# first vote to a worker 0, its second to a worker 1, and so on. These
# [stand-in](../docs/glossary.md#stand-in) workers are all alike, and the WAUM's weights have little to
# do: what we test is its use of the features. The last section adds the real workers, on the 500
# images where we know them.
#
# ## Who finds the ambiguous images?
#
# | score | an image is suspect when | it uses |
# |---|---|---|
# | [WAUM](../docs/glossary.md#stacked-waum) | a network that learns all the votes is slow to learn this image's | votes and features |
# | [AUM](../docs/glossary.md#aumc) | a network that learns the majority's labels is slow to learn this image's | votes and features |
# | [CROWDLAB](../docs/glossary.md#crowdlab) | the average of its votes and of a classifier's [out-of-fold](../docs/glossary.md#out-of-fold) prediction is unsure | votes and features |
# | [`waum.label`](18_features_in_the_label.ipynb) | the soft label that it gives has a high entropy | votes and features |
# | entropy | its few votes are split | its votes |
# | [GLAD](../docs/glossary.md#glad) | its estimated difficulty is high | its votes |
# | classifier alone | that out-of-fold prediction has a high entropy | its features |
#
# As a [control](../docs/glossary.md#control), the WAUM is also given the features of the wrong images.


# %%
def waums(crowds):
    """`waum.identify(stacked=True)` for each draw's crowd, with the networks trained together."""
    scores = stacked_scores([scaled(crowd) for crowd in crowds], seeds, Recipe(epochs=epochs))
    return [each.waum for each in scores]


def with_majority_only(crowd, seed):
    labels = waum.majority_vote(crowd.votes, seed).labels
    return replace(crowd, votes=waum.Votes.from_matrix(labels[:, None], range(10)))


def with_wrong_features(crowd, seed):
    return replace(crowd, x_train=np.random.default_rng(seed).permutation(crowd.x_train))


def suspicion(crowds):
    """For each draw, a table of images × scores, signed so that higher is more suspect."""
    majorities = list(map(with_majority_only, crowds, seeds))
    weighted, plain = waums(crowds), waums(majorities)
    control = waums(map(with_wrong_features, crowds, seeds))
    for n, crowd in enumerate(crowds):
        classifier, majority = LogisticRegression(C=10, max_iter=1000), majorities[n].votes.label
        predicted = cross_val_predict(classifier, crowd.x_train, majority, method="predict_proba")
        yield pd.DataFrame(
            {
                "WAUM": -weighted[n],
                "AUM": -plain[n],
                "CROWDLAB": -crowdlab(crowd.votes, predicted).quality,
                "waum.label": entropy(waum.label(crowd.votes, crowd.x_train).proba, axis=1),
                "entropy": entropy(crowd.votes.counts(), axis=1),
                "GLAD": -waum.glad(crowd.votes).easiness,
                "classifier alone": entropy(predicted, axis=1),
                "WAUM, wrong features": -control[n],
            }
        )


seen, scores = {}, {}
for k in few:
    seen[k] = [replace(cifar, votes=without_ids(draw_votes(all_votes, k, s), s)) for s in seeds]
    scores[k] = list(suspicion(seen[k]))

# %% [markdown]
# A score's [AUROC](../docs/glossary.md#auroc) is the chance that it finds an ambiguous image more
# suspect than another one: 0.5 is guessing, and 1 is perfect. We average it over the draws of the
# votes. The 95% intervals come from a bootstrap, which samples the images again with replacement.

# %% tags=["hide-input", "nbval-ignore-output"]
aurocs, leads = {}, {}
for k in few:
    aurocs[k], leads[k] = compare_aurocs(scores[k], ambiguous)
figure = intervals_figure({f"AUROC from {named[k]}": aurocs[k] for k in few})
for ax in figure.axes:
    ax.axvline(0.5, color="grey", lw=0.8)
    ax.set(xlim=(0.42, 1), xticks=[0.5, 0.6, 0.7, 0.8, 0.9])
caption = f"Finding the most disputed {share:.0%} of {n_images:,} images, with 95% intervals."
run.figure("real_ambiguity_auroc", figure, caption, stand_in=no_ids)

# %% [markdown]
# One vote cannot disagree with itself, so the scores that use only the votes then know nothing. The
# WAUM can still ask whether the vote is easy to learn from the picture. With a single vote there is
# nothing to weight, and it *is* the AUM.
#
# All the scores are judged on the same images, so their differences are surer than those intervals
# suggest. A lead is real if its own interval leaves out zero.

# %% tags=["hide-input", "nbval-ignore-output"]
columns = {}
for k in few:
    columns[f"AUROC, {named[k]}"] = {name: own.mean for name, own in aurocs[k].items()}
    columns[f"WAUM's lead, {named[k]}"] = {name: str(own) for name, own in leads[k].items()}
table = pd.DataFrame(columns).fillna("").rename_axis("score")
caption = f"Each score's AUROC, mean of {draws} draws, and the WAUM's lead over it [95% interval]."
run.table("real_ambiguity", table, caption, stand_in=no_ids)

# %% [markdown]
# ## The pictures
#
# Above each picture is what the WAUM saw of its votes, and below it are the others. The first row
# has the lowest WAUMs, the second the highest, and the third the ambiguous images that it suspects
# least.

# %% tags=["hide-input", "nbval-ignore-output"]
least = few[0]
order = np.argsort(-scores[least][0]["WAUM"].to_numpy(), kind="stable")
shown = np.r_[order[:8], order[::-1][:8], order[ambiguous[0][order]][::-1][:8]]
titles = [in_words(own)[0] for own in seen[least][0].votes.counts()[shown]]
figure = gallery(pixels[shown], titles, [in_words(own)[:3] for own in others[0].counts()[shown]])
caption = f"From {named[least]}: the lowest WAUMs, the highest, and the worst misses."
run.figure("real_ambiguity_pictures", figure, caption, stand_in=no_ids)

found, when_agreed = [], []
for n, positive in enumerate(ambiguous):
    suspect = scores[least][n]["WAUM"]
    found.append(positive[suspect >= suspect.quantile(1 - share)].mean())
    agreed = seen[least][n].votes.counts().argmax(axis=1) == others[n].counts().argmax(axis=1)
    when_agreed.append(auroc(suspect[agreed], positive[agreed]))
say(
    f"Of the {share:.0%} of images with the lowest WAUM, {np.mean(found):.0%} are ambiguous; chance "
    f"would give {share:.0%}. A low WAUM also marks a careless vote on a clear picture, and a clear "
    "picture that the features get wrong. Does it only detect wrong votes? Among the images whose "
    f"label from {named[least]} is that of the other voters, its AUROC is {np.mean(when_agreed):.2f}."
)

# %% [markdown]
# ## When the features say nothing
#
# Given the features of the wrong images, the WAUM still returns a ranking, and nothing in the scores
# shows that it is poor. So `waum.identify` first tests whether tasks with similar features get similar
# votes, and warns if they do not.

# %% tags=["nbval-ignore-output"]
crowd, said = seen[least][0], {}
for name, own in {"right": crowd, "wrong": with_wrong_features(crowd, seed)}.items():
    with warnings.catch_warnings(record=True) as caught:
        waum.identify(own.x_train, own.votes, stacked=True, epochs=1)
    said[name] = " ".join(str(warning.message) for warning in caught)
    say(f"With the {name} features: *{said[name] or 'no warning'}.*")

# %% [markdown]
# ## Does pruning them pay?
#
# The paper prunes in order to train a better classifier. So we follow
# [the protocol for real crowds](13_real_crowds.ipynb): a logistic regression learns each set of
# labels, and other tasks test it. The baseline is [WDS](../docs/glossary.md#wds), the WAUM's own
# weighted votes with nothing pruned; a validation set chooses the regularisation for it, and the
# other methods keep that choice. Pruning at random is the control.


# %%
def gains_over_wds(crowds, rules):
    """The accuracies, and each method's gain. `rules` names scores to prune each draw by."""
    votes = [crowd.votes for crowd in crowds]
    labels = {"random pruning": [prune_at_random(votes[n], share, s) for n, s in enumerate(seeds)]}
    for name, rule in rules.items():
        labels[name] = [waum.prune(votes[n], rule[n], share) for n in range(draws)]
    baseline = real.evaluate(crowds[0], {"WDS": [waum.weighted_dawid_skene(own) for own in votes]})
    pruned = real.evaluate(crowds[0], labels, strengths=baseline.of("WDS", "C")[:1])
    gains = {
        name: gain(pruned.right[name], baseline.right["WDS"], same_tasks=True) for name in labels
    }
    accuracies = {
        "WDS labels, % right": 100 * baseline.of("WDS", "train accuracy").mean(),
        "those the WAUM keeps": 100 * pruned.of("WAUM pruning", "train accuracy").mean(),
        "WDS test accuracy, %": 100 * baseline.of("WDS").mean(),
    }
    return accuracies, gains


# %% [markdown]
# We try the two smallest numbers of votes. On CIFAR-10H we can also cheat, to see what a perfect
# score would bring, and prune the images that really are ambiguous. Its votes are seldom wrong, so
# we add two noisier crowds, [LabelMe](../docs/glossary.md#labelme) and
# [Music](../docs/glossary.md#music), with their real workers.

# %% tags=["hide-input", "nbval-ignore-output"]
accuracies, gains = {}, {}
for k in few[:2]:
    rules = {
        "WAUM pruning": [-table["WAUM"].to_numpy() for table in scores[k]],
        "cheating": [-entropy(own.counts(), axis=1) for own in others],
    }
    case = f"{cifar.name}, {named[k]}"
    accuracies[case], gains[case] = gains_over_wds(seen[k], rules)

for crowd in real_crowds(run, crowds, real.prepare):
    for k in sorted({min(k, crowd.votes.votes_per_task.max()) for k in few[:2]}):
        some = [replace(crowd, votes=draw_votes(crowd.votes, k, s)) for s in seeds]
        case = f"{crowd.name}, {'1 vote' if k == 1 else f'up to {k} votes'}"
        accuracies[case], gains[case] = gains_over_wds(some, {"WAUM pruning": waums(some)})

# %% tags=["hide-input", "nbval-ignore-output"]
methods = ["WAUM pruning", "random pruning"]
figure = intervals_figure(
    {name: {case: 100 * np.array(own[name]) for case, own in gains.items()} for name in methods}
)
ends = [end for ax in figure.axes for end in ax.get_xlim()]
for ax in figure.axes:
    ax.set_xlim(min(ends), max(ends))
caption = (
    f"Points of test accuracy gained over WDS, when {share:.0%} of the tasks are pruned. The 95% "
    "intervals cover the draws and the test tasks."
)
on_cifar = f"on CIFAR-10H, {no_ids}"
run.figure("real_ambiguity_pruning", figure, caption, stand_in=on_cifar)

rows = {
    case: accuracies[case] | {name: points(gap) for name, gap in own.items()}
    for case, own in gains.items()
}
table = pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis("crowd")
run.table("real_ambiguity_gains", table, caption, digits=1, stand_in=on_cifar)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
for k in few:
    rivals = {name: lead for name, lead in leads[k].items() if "wrong features" not in name}
    say(
        f"- **From {named[k]}** the WAUM's AUROC is {aurocs[k]['WAUM'].mean:.2f}. It is "
        f"{sort_by_sign(rivals, 'ahead of', 'behind', 'not told apart from')}."
    )
say(
    f"- **It needs features that say something.** With those of the wrong images, its AUROC from "
    f"{named[least]} is {aurocs[least]['WAUM, wrong features'].mean:.2f}."
)
pruning = {case: own["WAUM pruning"] for case, own in gains.items()}
means = [100 * own.mean for own in pruning.values()]
verdicts = [own.verdict() for own in pruning.values()]
cleaner = [own["those the WAUM keeps"] - own["WDS labels, % right"] for own in accuracies.values()]
say(
    f"- **Pruning by the WAUM** changes the share of right labels by {min(cleaner):+.1f} to "
    f"{max(cleaner):+.1f} points, and the test accuracy by {min(means):+.1f} to {max(means):+.1f}. "
    f"Of the {len(means)} cases, it clearly helps in {verdicts.count('holds')} and clearly "
    f"hurts in {verdicts.count('does not hold')}."
)

# %% [markdown]
# The ambiguity here is that of one data set, seen through one pretrained network, and the classifier
# is linear: a network that can memorise its labels may gain more from pruning.
# [When pruning helps](15_when_pruning_helps.ipynb) tries that on other crowds.
#
# ## Bookkeeping and checks
#
# **With the real workers.** For the last 500 images we draw votes together with their workers' ids,
# and compute the WAUM with the ids and without them. The difference is what the weights bring.

# %% tags=["hide-input", "nbval-ignore-output"]
try:
    with_ids, source = cifar10h.worker_votes(votes)
    if not np.isin(last, with_ids.task_ids).all():
        raise MissingData(f"{votes} does not have votes on each of the images 9500 to {last[-1]}")
except MissingData as error:
    run.lacks(error)
else:
    with_ids = with_ids.keep_tasks(np.isin(with_ids.task_ids, last))
    valid = replace(cifar, x_train=cifar.x_valid, y_train=cifar.y_valid, votes=with_ids)
    some = [draw_votes(with_ids, few[-1], s) for s in seeds]
    known = waums([replace(valid, votes=own) for own in some])
    unknown = waums([replace(valid, votes=own) for own in map(without_ids, some, seeds)])
    tables = [
        pd.DataFrame({"WAUM with the ids": -known[n], "WAUM without them": -unknown[n]})
        for n in range(draws)
    ]
    positives = [most_disputed(other_votes(with_ids, few[-1], s), share) for s in seeds]
    own_aurocs, own_leads = compare_aurocs(tables, positives)
    columns = {
        "AUROC": {name: own.mean for name, own in own_aurocs.items()},
        "lead of the WAUM with the ids": {name: str(own) for name, own in own_leads.items()},
    }
    table = pd.DataFrame(columns).fillna("").rename_axis("score")
    caption = (
        f"Images 9500 to {last[-1]}, from {named[few[-1]]} each. A worker then has "
        f"{some[0].n_votes / np.count_nonzero(some[0].votes_per_worker):.1f} votes on average, too few to "
        "tell a good one from a bad one, so this does not show the weights at their best."
    )
    note = "; ".join(filter(None, [source, copies]))
    run.table("real_ambiguity_workers", table, caption, stand_in=note)

# %% tags=["hide-cell"]
most = few[-1]
for name in ("WAUM", "CROWDLAB", "waum.label"):
    run.check(aurocs[least][name].low > 0.55, f"from {named[least]}, {name} finds ambiguous images")
run.check(np.mean(when_agreed) > 0.55, "the WAUM finds them even where their label is right")
if least == 1:
    run.check(leads[1]["entropy"].low > 0, "from one vote, the WAUM is ahead of the entropy")
if most > 1:
    for name in ("entropy", "AUM"):
        run.check(
            leads[most][name].mean > 0, f"from {named[most]}, the WAUM is ahead of the {name}"
        )
for name in ("CROWDLAB", "waum.label"):
    run.check(abs(leads[most][name].mean) < 0.08, f"the WAUM's AUROC is within 0.08 of {name}'s")
run.check(leads[most]["WAUM, wrong features"].low > 0, "the WAUM needs the right features")
run.check(
    "say nothing" in said["wrong"] and "say nothing" not in said["right"],
    "identify warns of the wrong features, and not of the right ones",
)
run.check(np.mean(cleaner) > 0, "the labels that the WAUM keeps are more often right")
run.check(abs(np.mean(means)) < 3, "on average, pruning moves the test accuracy by under 3 points")
