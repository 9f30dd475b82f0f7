# %% [markdown]
# # Appendix F. The votes of CIFAR-10H
#
# **When fifty people label the same small picture, how often do they disagree, and is the picture
# or the person the cause?**
#
# Seldom: on nearly nine images in ten, nine votes in ten go to one class, and counting the votes finds
# 99.2% of the true labels. A lone odd vote points to the person. Votes that are split point to the
# picture, and fewer than one image in a hundred has no majority.
#
# Peterson, Battleday, Griffiths and Russakovsky (2019) showed the 10,000 test images of CIFAR-10
# (Krizhevsky, 2009) to workers on Mechanical Turk, and published the answers under CC BY-NC-SA 4.0.
# This notebook rebuilds Figures 2 and 16 of [the paper](https://arxiv.org/abs/2209.15380) and, given
# the file that says who voted, the talk's count of spammers.
# [The next one](11_appendix_f_cifar10h.ipynb) is about the networks that learn from these votes.

# %% tags=["parameters"]
votes = ""  # a file of worker-level votes; "" downloads the official one
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
output = None  # a folder in which to save the figures

# %% tags=["hide-input"]
import sys
import zipfile

import numpy as np
import pandas as pd
from scipy.special import entr

import waum
from companion.images import cifar10h, measures
from companion.images.cifar10h import CLASSES, in_words
from companion.plots import BLUE, GREY, histograms, panels
from companion.run import Run, say
from waum.errors import MissingData

run = Run("11_appendix_f_cifar10h_votes", output)

# %% [markdown]
# ## Fifty votes an image
#
# There are three files: how many votes each class got on each image, the pictures, and who gave
# each vote. Only the counts are needed to go on. If another file cannot be had,
# the parts that need it are left out.

# %%
counts = cifar10h.vote_counts()
per_image, n_train = counts.sum(axis=1), cifar10h.n_training(len(counts))
say(
    f"{counts.sum():,} votes on {len(counts):,} images: from {per_image.min()} to "
    f"{per_image.max()} an image, and {per_image.mean():.1f} on average."
)

# %% [markdown]
# An image's [naive soft label](../docs/glossary.md#naive-soft) $\hat y$ is the share of its votes that
# went to each class. Its [entropy](../docs/glossary.md#entropy) measures the disagreement:
#
# $$\mathrm{Ent}(x) = -\sum_{k} \hat y_k \log \hat y_k .$$
#
# It is 0 when everyone agrees, $\log 2 = 0.693$ for an even split between two classes, and at most
# $\log 10 = 2.303$. One dissenter in fifty gives $-0.98 \log 0.98 - 0.02 \log 0.02 = 0.098$.

# %%
soft = counts / per_image[:, None]
entropy = entr(soft).sum(axis=1)
for image in range(3):
    print(f"image {image}: entropy {entropy[image]:.3f} from", ", ".join(in_words(counts[image])))

# %% [markdown]
# ## An easy image and a hard one
#
# The paper's Figure 2 shows a frog that one worker called a bird, and a deer that was taken for a
# horse, a dog and other animals. It does not give their numbers, so we pick by that description:
# the first such frog, and the most disputed such deer.

# %%
bird, deer, dog, frog, horse = map(CLASSES.index, ["bird", "deer", "dog", "frog", "horse"])
ranked = np.argsort(-counts, axis=1, kind="stable")
frogs = np.flatnonzero((counts[:, frog] == per_image - 1) & (counts[:, bird] == 1))
deers = np.flatnonzero((ranked[:, :3] == [deer, horse, dog]).all(axis=1) & (counts[:, dog] > 0))
shown = [frogs[0], deers[entropy[deers].argmax()]]
say(f"{len(frogs)} frogs and {len(deers)} deer fit. We show images {shown[0]} and {shown[1]}.")

# %% tags=["hide-input", "nbval-ignore-output"]
try:
    (pixels, _), source = cifar10h.any_voted_pictures(images, np.array(shown))
except MissingData as error:
    pixels, source = None, ""
    run.lacks(error)
figure, axes = panels(1, 4, (1.5, 1.7), width_ratios=[1, 1.5] * 2)
for n, (picture, bars) in enumerate(axes.reshape(2, 2)):
    picture.set_axis_off()
    picture.set_title(["(a) an easy frog", "(b) a hard deer"][n])
    if pixels is not None:
        picture.imshow(pixels[n], interpolation="nearest")
    own = counts[shown[n]]
    bars.bar_label(bars.barh(CLASSES, own, color=BLUE), [c or "" for c in own], padding=2)
    bars.set(xlabel="votes", xlim=(0, 60), title=f"entropy {entropy[shown[n]]:.2f}")
    bars.invert_yaxis()
caption = "Two images of CIFAR-10H with their real votes, picked to fit the paper's description."
run.figure(2, figure, caption, stand_in=source)

# %% [markdown]
# The lone vote against the frog says something about a worker. The votes on the deer say something
# about the image: no choice of workers would make it clear. Methods that only weigh workers have no
# way to express the second case, and the [WAUM](../docs/glossary.md#waum) was made for it.
#
# ## How rare is the deer?


# %%
def log_histogram(groups, bins, **axis):
    """On a logarithmic scale, a handful shows beside thousands."""
    figure, axes = panels(size=(5.0, 2.1))
    histograms(axes[0, 0], groups, bins, yscale="log", **axis)
    axes[0, 0].set_ylim(bottom=0.7)
    return figure


bins = np.linspace(0, np.log(len(CLASSES)), 47)
figure = log_histogram({"images": entropy}, bins, xlabel="entropy of the votes", ylabel="images")
figure.axes[0].axvline(bins[-1], color=GREY, ls="--", lw=0.8)
figure.axes[0].text(bins[-1], 3000, "the most possible, log 10 ", ha="right")
caption = "How many images have each entropy of their real votes, on a logarithmic scale."
run.figure(16, figure, caption)
unanimous, split = np.mean(entropy == 0), np.mean(soft.max(axis=1) <= 0.5)
say(
    f"The workers are unanimous on {unanimous:.1%} of the images. On {split:.1%}, no class has "
    "more than half of the votes."
)

# %% [markdown]
# With so much agreement, counting the votes should find nearly every true label. Majority vote and
# naive soft labels put the same class first, so they share one
# [train accuracy](../docs/glossary.md#train-accuracy) in Table 4. It is measured on the first 9,500
# images; the other 500 are kept for validation.

# %%
truth = cifar10h.true_labels()
recovered = 100 * waum.accuracy(soft[:n_train], truth[:n_train])
printed = run.printed("Table 4", "MV", "train accuracy")
say(f"Counting recovers {recovered:.2f}% of the true labels. The paper prints {printed}%.")

# %% [markdown]
# ## Are some workers to blame?
#
# A spammer's answer does not depend on the image. Worker $j$'s
# [confusion matrix](../docs/glossary.md#confusion-matrix) holds the chance $\pi^{(j)}_{ck}$ of a vote
# for class $k$ when the truth is $c$, so a spammer's rows are all alike. Raykar and Yu's score measures
# how far apart the rows of the $K$ classes are, from 0 for a spammer to 1 for a perfect worker:
#
# $$s^{(j)} = \frac{1}{K(K-1)} \sum_{c < c'} \sum_k \left(\pi^{(j)}_{ck} - \pi^{(j)}_{c'k}\right)^2 .$$

# %%
perfect, always_cat = np.eye(10), np.tile(np.eye(10)[3], (10, 1))
workers = {
    "perfect": perfect,
    "always says cat": always_cat,
    "either, at random": (perfect + always_cat) / 2,
}
for name, confusion in workers.items():
    print(f"{name}: {waum.spam_score(confusion):.2f}")

# %% [markdown]
# As in the talk, [Dawid–Skene](../docs/glossary.md#dawid-skene) estimates the real workers' matrices, and
# k-means splits their scores into the two tightest groups. This needs to know who gave each vote, and so
# do the labels of Table 4's other methods. Where the official file cannot be had, `votes` may name a
# [stand-in](../docs/glossary.md#stand-in). What follows is then about its workers, and says so.

# %% tags=["nbval-ignore-output"]
try:
    answers, source = cifar10h.worker_votes(votes)
except MissingData as error:
    answers = None
    print(error, file=sys.stderr)
    url = f"{waum.datasets.downloads.HOST}/{cifar10h.REPOSITORY}/{cifar10h.VOTES}"
    where = "save it in the data folder as cifar10h/cifar10h-raw.zip"
    run.lacks(MissingData(f"It needs the votes of each worker. Fetch {url} and {where}."))
else:
    scores, spammer = measures.spam_split(waum.dawid_skene(answers))
    low, high = scores[spammer], scores[~spammer]
    groups = {f"upper group ({len(high):,})": high, f"lower group ({len(low):,})": low}
    figure = log_histogram(groups, np.linspace(0, 1, 51), xlabel="spam score", ylabel="workers")
    caption = "Each worker's spam score, and the best split of the scores into two groups."
    run.figure("cifar10h_spam_scores", figure, caption, stand_in=source)
    run.number("CIFAR-10H", "spammers", "count", len(low), stand_in=source)
    say(
        f"The lower group holds {len(low):,} of the {answers.n_workers:,} workers, and "
        f"{(scores < 0.5).sum():,} score under ½. The talk counts "
        f"{run.printed('CIFAR-10H', 'spammers', 'count'):.0f} spammers."
    )

# %% [markdown]
# k-means always finds two groups, even in a crowd without spammers. The split means something only
# if the histogram shows a gap, and the lower group lies near 0. When the poor workers are too few,
# it cuts through the middle of the good ones instead.
#
# ## The two files are not quite the same crowd
#
# The counts hold 511,000 votes. The file of workers should hold 514,200, which is 200 from each of
# 2,571 people. Two other projects that compared the files report that the counts leave out 16 workers
# who failed the attention checks, which are obvious images shown now and then. That would make up the
# 3,200 votes. We have not had the official file, but the first author published who voted on the last
# 500 images, in the repository `tanglef/computo_2023`. With that file as `votes`, the cell below finds
# that the counts lack every vote of 16 workers, and no other. The paper says that 14 workers failed
# the checks, and we do not know why the two numbers differ.
#
# Methods can only be compared on the same votes. So when there is a file of workers, every row of
# Table 4 comes from it, here and in [the next notebook](11_appendix_f_cifar10h.ipynb), even the two
# rows that only count. Without it, every row comes from the counts.

# %% tags=["nbval-ignore-output"]
if answers is None:
    say("This run has no file of workers, so its rows of Table 4 come from the counts.")
else:
    extra = answers.counts() - counts[answers.task_ids]
    counted = extra[answers.task, answers.label] <= 0  # the counts surely have these votes
    absent = np.bincount(answers.worker, counted, answers.n_workers) == 0
    say(
        f"This run's file has {answers.n_votes:,} votes, of which the counts lack "
        f"{extra.clip(0).sum():,.0f}. Of its workers, {absent.sum():,} seem to be left out of the counts "
        f"altogether, and they cast {answers.votes_per_worker[absent].sum():,} votes."
    )
    training = answers.keep_tasks(np.arange(answers.n_tasks) < n_train)
    by_counting = dict.fromkeys(["MV", "Naive soft"], waum.naive_soft(training))
    fitted = waum.dawid_skene(training)
    by_models = {
        "DS": fitted,
        "DS without spammers": measures.without_spammers(fitted),
        "GLAD": waum.glad(training),
    }
    for method, labels in (by_counting | by_models).items():
        right = 100 * waum.accuracy(labels.proba, truth[training.task_ids])
        run.number("Table 4", method, "train accuracy", right, stand_in=source)
        say(f"- {method} recovers {right:.2f}% of the true labels.")

# %% [markdown]
# ## What we found

# %% tags=["hide-input"]
clear = np.mean(soft.max(axis=1) >= 0.9)
say(
    f"- CIFAR-10H is an easy crowd: {clear:.0%} of its images have nine votes in ten on one class, "
    f"and only {split:.1%} have no majority."
)
say(f"- Counting votes leaves {100 - recovered:.1f}% of the labels for other methods to mend.")

# %% [markdown]
# So methods can hardly differ here in *which* class they put first. They can differ in how much
# doubt they keep in a label, and in which images they leave out. [The next
# notebook](11_appendix_f_cifar10h.ipynb) asks whether a network notices, and
# [Real ambiguity](beyond/22_real_ambiguity.ipynb) whether the WAUM finds the disputed images from a few votes.
#
# ## Exercise
#
# Write the entropy of Figure 16, from an images × classes array of vote counts. Replace the `...` and
# run the cell, which says whether you are right.

# %% tags=["exercise"]
from companion.exercises import check


def my_entropy(counts):
    return ...


check("entropy", my_entropy)

# %% [markdown]
# ## Bookkeeping and checks
#
# These cells enter the paper's figures about CIFAR-10H in the [scorecard](05_conclusion.ipynb), and
# check what this notebook says. A worker fails the attention checks, in the paper's count, with less
# than 75% of them right.

# %% tags=["hide-cell"]
run.check(0.85 < clear < 0.9, "nearly nine images in ten have nine votes in ten on one class")
run.check(split < 0.01, "fewer than one image in a hundred has no majority")
run.check(round(recovered, 1) == printed, "counting finds as many true labels as is printed")
against = per_image[shown[0]] - counts[shown[0], frog]
chosen = "the paper does not say which frog it shows, so ours was chosen to fit its caption"
run.number("Figure 2", "frog", "votes against the label", against, stand_in=chosen)
sizes = {"voted images": len(counts), "votes per image": per_image.mean()}
sizes |= {"training images": n_train, "validation images": len(counts) - n_train}
for row, count in sizes.items():
    run.number("CIFAR-10H", row, "count", count)


# %% tags=["hide-cell"]
def share_of_checks_passed(file):
    if zipfile.is_zipfile(file):
        file = next(each for each in zipfile.Path(file).iterdir() if each.name.endswith(".csv"))
    with file.open("rb") as table:
        trials = pd.read_csv(table, usecols=["annotator_id", "is_attn_check", "correct_guess"])
    return trials[trials["is_attn_check"] == 1].groupby("annotator_id")["correct_guess"].mean()


if answers:
    seen = np.bincount(answers.worker * len(CLASSES) + truth[answers.task_ids[answers.task]])
    sizes = {"workers": answers.n_workers, "images per worker": answers.n_votes / answers.n_workers}
    sizes["images per worker and class"] = np.median(seen)
    if n_checks := answers.notes.get("attention checks left out"):
        sizes["trials per attention check"] = answers.n_votes / n_checks
        passed = share_of_checks_passed(cifar10h.votes_file(votes))
        sizes["workers who failed the attention checks"] = (passed < 0.75).sum()
    for row, count in sizes.items():
        run.number("CIFAR-10H", row, "count", count, stand_in=source)
else:
    for method in ("MV", "Naive soft"):
        run.number("Table 4", method, "train accuracy", recovered)
    reason = "This run lacked the worker-level votes of CIFAR-10H."
    run.number("CIFAR-10H", "spammers", "count", None, reason=reason)
    for method in ("DS", "DS without spammers", "GLAD"):
        run.number("Table 4", method, "train accuracy", None, reason=reason)
