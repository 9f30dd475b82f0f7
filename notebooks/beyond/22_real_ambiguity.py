# ---
# jupyter:
#   waum:
#     check:
#       crowds: [music]
#       draws: 1
#       n_images: 1200
#       n_test: 150
#       size: 64
#       votes: $WAUM_DATA/cifar10h/answers_9500_9999.json
#       votes_per_task: [3]
#     quick:
#       crowds: [music]
#       draws: 2
#       n_images: 1200
#       n_test: 150
#       size: 64
#       votes_per_task: [1, 3]
# ---

# %% [markdown]
# # Does the WAUM find the ambiguous tasks?
#
# **From one vote, or three, can the WAUM tell which images fifty people would dispute? And does it
# pay to prune them?**
#
# On CIFAR-10H, with the features of a pretrained network, the stacked WAUM can, even from one vote, where counting votes tells nothing. From three it is ahead of their
# entropy and of the AUM of the majority's label, and about level with two other methods that join the votes to the
# features. Pruning those images hardly changes a linear classifier. On simulated pictures, which a network can memorise, the
# WAUM does less well than those two methods.
#
# The [WAUM](../03_waum.ipynb) is meant to find [ambiguous tasks](../../docs/glossary.md#ambiguous-task),
# on which careful people disagree. To judge it we must know which those are, and
# [CIFAR-10H](../11_appendix_f_cifar10h_votes.ipynb) tells us: each of its images has about fifty real
# votes (Peterson, Battleday, Griffiths and Russakovsky, 2019). We show each method a few of them,
# and keep the others as the answer.

# %% tags=["parameters"]
votes_per_task = [1, 3, 5]  # how many of a task's votes a method sees
share = 0.1  # of the images: so many are called ambiguous, and so many are pruned
n_images = 3000  # that are scored
n_test = 1500  # other images to test classifiers on; as many again, up to 500, validate them
crowds = ["labelme", "music"]  # other real crowds, from `waum.datasets`
draws = 4  # of the real votes; each simulator draws twice as many crowds
epochs = 50  # of the networks that score
size = 112  # pixels: the pretrained network sees each image enlarged to this side
seed = 100  # of the first draw
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
votes = ""  # a file that says who voted on the last 500 images; "" is the official one
output = None  # a folder in which to save the tables and figures

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

import waum
from companion import replay
from companion.beyond import N_TASKS, crowdlab, points, real_crowds
from companion.claims import wins
from companion.images import cifar10h
from companion.plots import gallery, intervals_figure
from companion.run import Run, say
from waum.evaluation import (
    gain,
    paired,
    paper_recipe,
    prepare,
    prune_at_random,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test_linear,
)
from waum.train import Recipe

used = {"images": (n_images, 3000), "draws": (draws, 4), "epochs": (epochs, 50)}
run, recipe = Run("22_real_ambiguity", output, **used, size=(size, 112)), Recipe(epochs=epochs)
seeds, few = seeds_from(seed, draws), sorted({int(k) for k in np.atleast_1d(votes_per_task)})
if not (few[0] >= 1 and few[-1] <= 25 and 0 < share < 0.5):
    raise waum.WaumError("keep to between 1 and 25 votes a task, and to a share between 0 and 0.5")
if not (n_images >= 500 and 100 <= n_test <= 9500 - n_images):
    raise waum.WaumError("score at least 500 images, test on at least 100, and use 9,500 at most")
warnings.simplefilter("ignore", waum.WaumWarning)  # we give it single votes and wrong features
named = {k: f"{k} vote{'s' * (k > 1)}" for k in few}

# %% [markdown]
# ## A few votes to score with, and the others to judge by
#
# A ResNet-18 that was trained on ImageNet turns each image into 512
# [features](../../docs/glossary.md#embedding). They are computed once, in a few minutes, and cached.
# The first images are scored. The next ones, and the last 500, serve further down to test and to
# validate classifiers.

# %% tags=["nbval-ignore-output"]
last = np.arange(9500, 10_000)[:n_test]
(pixels, truth), copies = cifar10h.any_voted_pictures(images, np.r_[: n_images + n_test, last])
cuts = [n_images, n_images + n_test]
x, y = np.split(waum.embed_images(pixels, size=size), cuts), np.split(truth, cuts)
all_votes = cifar10h.pooled_votes().keep_tasks(np.arange(10_000) < n_images)
cifar = prepare(waum.Crowd("CIFAR-10H", x[0], y[0], x[1], y[1], all_votes, x[2], y[2]))
no_ids = f"{cifar10h.POOLED}; {copies}".strip("; ")

# %% [markdown]
# We draw a few of each image's votes at random. If the share $p_k$ of its *other* votes is for class
# $k$, their [entropy](../../docs/glossary.md#entropy) $-\sum_k p_k \log p_k$ says how much people
# disagree. The images with the highest entropy, by default a tenth, are the **ambiguous** ones.


# %% tags=["nbval-ignore-output"]
def turns(votes, s):
    """Each vote's place in a random order of its task's votes."""
    shuffled = pd.Series(votes.task).sample(frac=1, random_state=s)
    return shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()


def split(votes, k, s):
    """Up to k votes of each task, and the others."""
    drawn = turns(votes, s) < k
    return votes.keep_votes(drawn), votes.keep_votes(~drawn)


def most_disputed(votes):
    disagreement = entropy(votes.counts(), axis=1).round(9)
    return disagreement >= np.quantile(disagreement, 1 - share)


drawn, others = zip(*(split(all_votes, few[-1], s) for s in seeds), strict=True)
ambiguous = [most_disputed(own) for own in others]
for i in (ambiguous[0].argmin(), ambiguous[0].argmax()):
    rest = others[0].counts()[i]
    print(f"Image {i} is {'ambiguous' if ambiguous[0][i] else 'not ambiguous'}")
    print("  drawn: ", ", ".join(cifar10h.in_words(drawn[0].counts()[i])))
    print("  others:", ", ".join(cifar10h.in_words(rest)), f"(entropy {entropy(rest):.2f})")

# %% [markdown]
# Every vote is real, but the published counts do not say *who* voted. So we credit each image's
# first vote to a worker 0, its second to a worker 1, and so on. These
# [stand-in](../../docs/glossary.md#stand-in) workers are all alike, and the WAUM's weights have little to
# do: what we test is its use of the features. Further down we add real workers.


# %%
def without_ids(votes, s):
    worker = turns(votes, s)
    return replace(votes, worker=worker, worker_ids=np.arange(worker.max() + 1))


seen = {
    k: [replace(cifar, votes=without_ids(split(all_votes, k, s)[0], s)) for s in seeds] for k in few
}

# %% [markdown]
# ## Six scores
#
# | score | an image is suspect when | it uses |
# |---|---|---|
# | [WAUM](../../docs/glossary.md#stacked-waum), stacked | a network that learns all the votes is slow to learn this image's | votes and features |
# | [AUM](../../docs/glossary.md#aumc) | a network that learns the majority's labels is slow to learn this image's | votes and features |
# | [CROWDLAB](../../docs/glossary.md#crowdlab) | the average of its votes and of a logistic regression's [out-of-fold](../../docs/glossary.md#out-of-fold) prediction is unsure | votes and features |
# | [`waum.label`](18_features_in_the_label.ipynb) | the soft label that it gives has a high entropy | votes and features |
# | entropy | its few votes are split | its votes |
# | [GLAD](../../docs/glossary.md#glad) | its estimated difficulty is high | its votes |
#
# The AUM has the paper's margin, as the WAUM does. As a [control](../../docs/glossary.md#control), the WAUM is also given the features of the wrong images.


# %%
def waums(crowds, seeds, recipe, stacked=True):
    """The WAUM of each crowd's tasks, with all the networks trained together."""
    scores = score_crowds([scaled(crowd) for crowd in crowds], seeds, recipe, stacked=stacked)
    return np.array([each.waum for each in scores])


def suspicion(crowds, seeds, recipe):
    """For each score, crowds × tasks, signed so that higher is more suspect."""
    rows = []
    for crowd, s in zip(crowds, seeds, strict=True):
        x, votes = crowd.x_train, crowd.votes
        predicted = replay.logistic_predictions(x, waum.majority_vote(votes, s), s)
        row = {
            "AUM": -waum.aumc(scaled(crowd).x_train, votes, seed=s, recipe=recipe),
            "CROWDLAB": -crowdlab(votes, predicted).quality,
            "waum.label": entropy(waum.label(votes, x, seed=s).proba, axis=1),
            "entropy": entropy(votes.counts(), axis=1),
            "GLAD": -waum.glad(votes).easiness,
        }
        rows.append(row)
    rivals = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {"WAUM": -waums(crowds, seeds, recipe)} | rivals


def with_wrong_features(crowd, s):
    return replace(crowd, x_train=np.random.default_rng(s).permutation(crowd.x_train))


scores = {}
for k in few:
    control = -waums(map(with_wrong_features, seen[k], seeds), seeds, recipe)
    scores[k] = suspicion(seen[k], seeds, recipe) | {"WAUM, wrong features": control}

# %% [markdown]
# We judge a score by its [AUROC](../../docs/glossary.md#auroc): the chance that an ambiguous image looks more suspect
# than a plain one. A coin gets 0.5, and a perfect score 1. Take two plain images and two ambiguous ones. They make
# four mixed pairs, and this score puts three of them in the right order:

# %%
roc_auc_score(y_true=[0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])

# %% [markdown]
# To get an interval, we write the AUROC as a mean of one term per image (DeLong, DeLong and Clarke-Pearson, 1988).
# Like any [paired interval](../../docs/glossary.md#paired-interval) here, it then covers both the draws of the votes
# and the sample of images.


# %% tags=["hide-input"]
def auroc_terms(score, ambiguous):
    """A number per task, whose mean is the AUROC and whose spread gives its sampling error."""
    score = pd.Series(score).round(9)  # so that rounding errors break no ties
    others_below = (score.rank() - score.groupby(ambiguous).rank()).to_numpy()
    n_plain, n_ambiguous = np.bincount(ambiguous)
    in_order = np.where(ambiguous, others_below / n_plain, 1 - others_below / n_ambiguous)
    auroc = in_order[ambiguous].mean()
    return auroc + (in_order - auroc) * len(score) / np.where(ambiguous, n_ambiguous, n_plain)


def judged(scores, ambiguous):
    """For each score, draws × tasks: the terms of its AUROC."""
    return {name: np.array(list(map(auroc_terms, own, ambiguous))) for name, own in scores.items()}


def aurocs_figure(titled):
    figure = intervals_figure(titled)
    for ax in figure.axes:
        ax.axvline(0.5, color="grey", lw=0.8)
        ax.set(xlim=(0.42, 1), xticks=[0.5, 0.6, 0.7, 0.8, 0.9])
    return figure


def in_hundredths(gap):
    return "{:+z.2f} [{:+z.2f}, {:+z.2f}]".format(*gap)


# %% [markdown]
# ## Who finds the ambiguous images?

# %% tags=["hide-input", "nbval-ignore-output"]
aurocs, leads = {}, {}
for k in few:
    terms = judged(scores[k], ambiguous)
    aurocs[k] = {name: gain(own, 0 * own) for name, own in terms.items()}
    leads[k] = {name: gain(terms["WAUM"], own) for name, own in terms.items() if name != "WAUM"}
one_crowd = (
    f"CIFAR-10H is one crowd: the 95% intervals cover {draws} draws of its votes, and the images."
)
caption = f"Finding the most disputed {share:.0%} of {n_images:,} images. {one_crowd}"
alt = (
    "The AUROC of each score on CIFAR-10H, as a dot with an interval, in a panel for each number of "
    "votes. A line marks 0.5, which is guessing."
)
figure = aurocs_figure({f"AUROC from {named[k]}": aurocs[k] for k in few})
run.figure("real_ambiguity_auroc", figure, caption, stand_in=no_ids, alt=alt)

# %% [markdown]
# One vote cannot disagree with itself, so the scores that use only the votes then know nothing. The
# WAUM can still ask whether the vote is easy to learn from the picture. With a single vote there is
# nothing to weight, and it *is* the AUM.
#
# All the scores are judged on the same images, so their differences are surer than those intervals
# suggest. A lead is clear if its own interval leaves out zero.

# %% tags=["hide-input", "nbval-ignore-output"]
columns = {}
for k in few:
    columns[named[k]] = {name: own.mean for name, own in aurocs[k].items()}
    columns[f"lead, {named[k]}"] = {name: in_hundredths(own) for name, own in leads[k].items()}
caption = f"Each score's AUROC, and the WAUM's lead over it. {one_crowd}"
table = pd.DataFrame(columns).rename_axis("score")
run.table("real_ambiguity", table, caption, digits=2, stand_in=no_ids)

# %% [markdown]
# ## The pictures
#
# Above each picture is what the WAUM saw of its votes, and below it are the others. The first row
# has the lowest WAUMs, the second the highest, and the third the ambiguous images that it suspects
# least.

# %% tags=["hide-input", "nbval-ignore-output"]
least = few[0]
order = np.argsort(-scores[least]["WAUM"][0], kind="stable")
shown = np.r_[order[:8], order[::-1][:8], order[ambiguous[0][order]][::-1][:8]]
titles = [cifar10h.in_words(own)[0] for own in seen[least][0].votes.counts()[shown]]
notes = [cifar10h.in_words(own)[:3] for own in others[0].counts()[shown]]
caption = f"From {named[least]}: the lowest WAUMs, the highest, and the worst misses."
alt = "Three rows of eight small photographs from CIFAR-10, each with the counts of its votes."
figure = gallery(pixels[shown], titles, notes)
run.figure("real_ambiguity_pictures", figure, caption, stand_in=no_ids, alt=alt)

found, when_agreed = [], []
for n, suspect in enumerate(scores[least]["WAUM"]):
    found.append(ambiguous[n][suspect >= np.quantile(suspect, 1 - share)].mean())
    agreed = seen[least][n].votes.counts().argmax(axis=1) == others[n].counts().argmax(axis=1)
    when_agreed.append(roc_auc_score(ambiguous[n][agreed], suspect[agreed]))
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
crowd, said = seen[few[-1]][0], {}
for name, own in {"right": crowd, "wrong": with_wrong_features(crowd, seed)}.items():
    with warnings.catch_warnings(record=True, action="always") as caught:
        waum.identify(own.x_train, own.votes, stacked=True, epochs=1)
    said[name] = " ".join(str(warning.message) for warning in caught)
    say(f"With the {name} features: *{said[name] or 'no warning'}.*")

# %% [markdown]
# ## Does pruning them pay?
#
# The paper prunes in order to train a better classifier. So we follow
# [the protocol for real crowds](../13_real_crowds.ipynb): a logistic regression learns each set of
# labels, and other images test it. The baseline is [WDS](../../docs/glossary.md#wds), the WAUM's own
# weighted votes with nothing pruned; a validation set chooses the regularisation for it, and the
# other methods keep that choice. Pruning at random is the control. We can also cheat, to see what a perfect
# score would bring, and prune the images that really are ambiguous.


# %% tags=["nbval-ignore-output"]
def one_cut(votes, suspicion):
    return waum.prune(votes, -suspicion, share, per_class=False)


pruning = {}
for k in few[:2]:
    some = [crowd.votes for crowd in seen[k]]
    labels = {
        "WAUM": list(map(one_cut, some, scores[k]["WAUM"])),
        "at random": [prune_at_random(own, share, s) for own, s in zip(some, seeds, strict=True)],
        "cheating": list(map(one_cut, some, [entropy(own.counts(), axis=1) for own in others])),
    }
    whole = train_and_test_linear(cifar, {"WDS": list(map(waum.weighted_dawid_skene, some))})
    after = train_and_test_linear(cifar, labels, strengths=whole.of("WDS", "C")[:1])
    pruning[named[k]] = {name: gain(after.right[name], whole.right["WDS"]) for name in labels}

caption = f"Points of test accuracy gained by pruning {share:.0%} of the images. {one_crowd}"
table = pd.DataFrame(pruning).map(points).rename_axis("pruning")
run.table("real_ambiguity_gains", table, caption, stand_in=no_ids)

# %% [markdown]
# These votes are seldom wrong, and the classifier is linear. A network that can memorise many wrong labels gains
# more: see [When does pruning help?](15_when_pruning_helps.ipynb)
#
# ## Simulated crowds, where the difficulty is known
#
# All this is one crowd, seen through one pretrained network. Two simulators give as many fresh crowds as we like:
#
# - In **three_difficulties** ([Appendix E](../10_appendix_e_extensions.ipynb)) the workers answer the ambiguous tasks
#   at random, and those lie on the class boundary.
# - In **colours** ([the talk](../12_talk.ipynb)) the difficulty is the chance that a pixel has another colour, from 0 to
#   0.6. We call a picture ambiguous above 0.4.
#
# In both, the features show the difficulty by construction. Their workers differ in skill, so we add the WAUM of
# [Algorithm 1](../03_waum.ipynb), with a network for each. Once a network has memorised its votes, every margin is
# large, and further epochs say nothing about the task; so we also try a training three times as long.


# %%
def difficulties(s, k):
    crowd = waum.simulate.three_difficulties(s, n_tasks=N_TASKS, votes_per_task=k)
    return crowd, crowd.difficulty == 2


def colours(s, k):
    crowd = waum.simulate.colours(s, n_tasks=N_TASKS, votes_per_task=k)
    return crowd, crowd.difficulty > 0.4


def with_two_more(crowds, seeds, recipe):
    return suspicion(crowds, seeds, recipe) | {
        "WAUM per worker": -waums(crowds, seeds, recipe, stacked=False),
        "WAUM, long training": -waums(crowds, seeds, replace(recipe, epochs=3 * epochs)),
    }


fresh, simulated = seeds_from(seed, 2 * draws), {}
for name, draw in {"three_difficulties": difficulties, "colours": colours}.items():
    for k in few[:2]:
        each, hard = zip(*(draw(s, k) for s in fresh), strict=True)
        terms = judged(with_two_more(each, fresh, paper_recipe(epochs)), hard)
        simulated[name, k] = {score: own.mean(axis=1) for score, own in terms.items()}

# %% tags=["hide-input", "nbval-ignore-output"]
titled = {
    f"{name},\n{named[k]}": {score: paired(values, 0) for score, values in own.items()}
    for (name, k), own in simulated.items()
}
caption = (
    f"The AUROC for finding the ambiguous tasks: means of {len(fresh)} crowds with simulated "
    "workers, and 95% intervals."
)
alt = (
    "The AUROC of each score, as a dot with an interval, in a panel for each simulator and number "
    "of votes. The WAUM comes in three forms: stacked, per worker, and with a long training."
)
run.figure("simulated_ambiguity_auroc", aurocs_figure(titled), caption, alt=alt)

simulated_leads = {
    f"{name}, {named[k]}": {score: paired(own["WAUM"], own[score]) for score in list(own)[1:]}
    for (name, k), own in simulated.items()
}
caption = (
    "The stacked WAUM's lead in AUROC on the same crowds, with simulated workers [95% interval]."
)
table = pd.DataFrame(simulated_leads).map(in_hundredths).rename_axis("over")
run.table("simulated_ambiguity", table, caption)

# %% [markdown]
# ## With real workers
#
# Nobody knows the difficulty of a [LabelMe photograph or a song of Music](../13_real_crowds.ipynb), but their true
# classes are known, and so are their workers. So we ask a related question: which tasks have a wrong WDS label? This is
# hard on CROWDLAB and `waum.label`, which score their own label, and may already have corrected it.

# %% tags=["hide-input", "nbval-ignore-output"]
columns = {}
for crowd in real_crowds(run, crowds):
    wrong = waum.weighted_dawid_skene(crowd.votes).labels != crowd.y_train
    terms = judged(with_two_more([crowd] * draws, seeds, recipe), [wrong] * draws)
    columns[crowd.name] = {name: own.mean() for name, own in terms.items()}
    gaps = {name: in_hundredths(gain(terms["WAUM"], terms[name])) for name in list(terms)[1:]}
    columns[f"lead, {crowd.name}"] = gaps
if columns:
    caption = (
        "Each score's AUROC for finding the wrong labels, and the stacked WAUM's lead over it. Each "
        f"data set is one crowd: the 95% intervals cover {draws} seeds, and the tasks."
    )
    run.table("wrong_labels_auroc", pd.DataFrame(columns).rename_axis("score"), caption, digits=2)

# %% [markdown]
# For the last 500 images of CIFAR-10H we draw votes together with their workers' ids, and compute the WAUM with the
# ids and without them. The difference is what the weights bring.

# %% tags=["hide-input", "nbval-ignore-output"]
try:
    with_ids, source = cifar10h.worker_votes(votes)
    if not np.isin(last, with_ids.task_ids).all():
        raise waum.errors.MissingData(f"{votes} lacks some of the images 9500 to {last[-1]}")
except waum.errors.MissingData as error:
    run.lacks(error)
else:
    with_ids = with_ids.keep_tasks(np.isin(with_ids.task_ids, last))
    some, rest = zip(*(split(with_ids, few[-1], s) for s in seeds), strict=True)
    valid = replace(cifar, x_train=cifar.x_valid, y_train=cifar.y_valid)
    both = {
        name: -waums([replace(valid, votes=votes) for votes in own], seeds, recipe)
        for name, own in {"with the ids": some, "without": map(without_ids, some, seeds)}.items()
    }
    terms = judged(both, [most_disputed(own) for own in rest])
    row = {name: own.mean() for name, own in terms.items()}
    row["difference"] = in_hundredths(gain(*terms.values()))
    caption = (
        f"The WAUM's AUROC on images 9500 to {last[-1]}, from {named[few[-1]]} each. A worker then "
        f"has {some[0].n_votes / np.count_nonzero(some[0].votes_per_worker):.1f} votes on average, "
        "too few to tell a good one from a bad one, so this does not show the weights at their "
        f"best. {one_crowd}"
    )
    table = pd.DataFrame([row], pd.Index(["WAUM"], name="score"))
    note = "; ".join(filter(None, [source, copies]))
    run.table("real_ambiguity_workers", table, caption, digits=2, stand_in=note)

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
lines = [
    f"- On **CIFAR-10H, from {named[k]}**, the WAUM's AUROC is {aurocs[k]['WAUM'].mean:.2f}. It is "
    f"{wins({name: lead for name, lead in leads[k].items() if 'wrong' not in name})}."
    for k in few
] + [
    f"- On **{case}**, it is {wins({name: lead for name, lead in own.items() if 'WAUM' not in name})}."
    for case, own in simulated_leads.items()
]
say("\n".join(lines))

# %% [markdown]
# The length of the scoring run matters, and the best one differs from crowd to crowd: at the default settings, the long
# training hurts on colours and helps on Music. And a score need not find ambiguity to be of use: on colours with one vote,
# [pruning pays by dropping wrong labels](15_when_pruning_helps.ipynb).
#
# ## Checks

# %% tags=["hide-cell"]
most, first = few[-1], scores[least]["WAUM"][0].round(9)
run.check(
    np.isclose(auroc_terms(first, ambiguous[0]).mean(), roc_auc_score(ambiguous[0], first)),
    "the mean of the terms is scikit-learn's AUROC",
)
for name in ("WAUM", "CROWDLAB", "waum.label"):
    run.check(aurocs[least][name].mean > 0.6, f"from {named[least]}, {name} finds ambiguous images")
run.check(np.mean(when_agreed) > 0.55, "the WAUM finds them even where their label is right")
run.check(leads[most]["WAUM, wrong features"].mean > 0.05, "the WAUM needs the right features")
run.check(
    "say nothing" in said["wrong"] and "say nothing" not in said["right"],
    "identify warns of the wrong features, and not of the right ones",
)
moved = np.mean([own["WAUM"].mean for own in pruning.values()])
run.check(abs(moved) < 0.05, "pruning hardly moves the test accuracy")
for case, lead in simulated_leads.items():
    run.check(lead["entropy"].mean > 0, f"on {case}, the WAUM is ahead of the entropy")
