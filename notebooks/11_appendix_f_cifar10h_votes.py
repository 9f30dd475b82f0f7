# ---
# jupyter:
#   waum:
#     check:
#       images: $WAUM_DATA/cifar10h-stand-in/crowd_images.zip
#       votes: $WAUM_DATA/cifar10h-stand-in/votes.zip
# ---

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
# This notebook rebuilds Figures 2 and 16 of [the paper](https://arxiv.org/abs/2209.15380), and the
# talk's count of spammers. It trains nothing: [the next one](11_appendix_f_cifar10h.ipynb) does.

# %% tags=["parameters"]
votes = ""  # a file of worker-level votes; "" downloads the official one
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
output = None  # a folder in which to save the figures

# %% tags=["hide-input"]
import numpy as np
from scipy.special import entr

import waum
from companion import scorecard
from companion.images import cifar10h
from companion.images.cifar10h import CLASSES
from companion.images.tallies import in_words, spam_split
from companion.plots.images import log_histogram, votes_figure
from companion.run import Run, say
from waum.errors import MissingData

run = Run("11_appendix_f_cifar10h_votes", output)

# %% [markdown]
# ## Fifty votes an image
#
# There are three files: how many votes each class got on each image, the pictures with their true
# classes, and who gave each vote. Only the counts are needed to go on. If another file cannot be had,
# the parts that need it are left out.

# %% tags=["nbval-ignore-output"]
counts = cifar10h.vote_counts()
pictures, source, answers, workers_source = None, "", None, ""
try:
    pictures, source = cifar10h.any_voted_pictures(images)
except MissingData as error:
    run.lacks(error)
try:
    answers, workers_source = cifar10h.worker_votes(votes)
except MissingData as error:
    run.lacks(error)

# %%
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

# %% tags=["nbval-ignore-output"]
titles = [f"image {image}: entropy {entropy[image]:.2f}" for image in shown]
figure = votes_figure(counts[shown], CLASSES, titles, pictures.pixels[shown] if pictures else None)
caption = "An easy and a hard image of CIFAR-10H, with their real votes."
run.figure(2, figure, caption, stand_in=source)

# %% [markdown]
# The lone vote against the frog says something about a worker. The votes on the deer say something
# about the image: no choice of workers would make it clear. Methods that only weigh workers have no
# way to express the second case, and the [WAUM](../docs/glossary.md#waum) was made for it.
#
# ## How rare is the deer?

# %%
bins = np.linspace(0, np.log(len(CLASSES)), 47)
figure = log_histogram({"images": entropy}, bins, xlabel="entropy of the votes", ylabel="images")
caption = (
    "The entropy of each image's real votes, on a logarithmic scale. The most possible is log 10."
)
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

# %% tags=["nbval-ignore-output"]
if pictures:
    recovered = 100 * waum.accuracy(soft[:n_train], pictures.labels[:n_train])
    printed = run.printed("Table 4", "MV", "train accuracy")
    say(f"Counting recovers {recovered:.2f}% of the true labels. The paper prints {printed}%.")

# %% [markdown]
# ## Are some workers to blame?
#
# The rest needs to know who gave each vote. Where the official file cannot be had, `votes` may name a
# [stand-in](../docs/glossary.md#stand-in), such as one that deals each image's real votes to simulated
# workers. Whatever follows is then about those workers, and says so.
#
# A spammer's answer does not depend on the image. Worker $j$'s
# [confusion matrix](../docs/glossary.md#confusion-matrix) holds the chance $\pi^{(j)}_{ck}$ of a vote
# for class $k$ when the truth is $c$, so a spammer's rows are all alike. Raykar and Yu's score measures
# how far apart the rows of the $K$ classes are, from 0 for a spammer to 1 for a perfect worker:
#
# $$s^{(j)} = \frac{1}{K(K-1)} \sum_{c < c'} \sum_k \left(\pi^{(j)}_{ck} - \pi^{(j)}_{c'k}\right)^2 .$$
#
# As in the talk, [Dawid–Skene](../docs/glossary.md#dawid-skene) estimates the matrices, and k-means
# splits the scores into the two tightest groups.

# %% tags=["nbval-ignore-output"]
if answers:
    kind = "stand-in workers" if workers_source else "workers"
    spam = spam_split(waum.dawid_skene(answers))
    low, high = spam["score"][spam["spammer"]], spam["score"][~spam["spammer"]].dropna()
    groups = {f"upper group ({len(high):,})": high, f"lower group ({len(low):,})": low}
    figure = log_histogram(groups, np.linspace(0, 1, 51), xlabel="spam score", ylabel="workers")
    caption = "Each worker's spam score, and the best split of the scores into two groups."
    run.figure("cifar10h_spam_scores", figure, caption, stand_in=workers_source)
    say(
        f"The lower group holds {len(low):,} of the {answers.n_workers:,} {kind}, and its median "
        f"score is {low.median():.2f}. The talk counts {run.printed('CIFAR-10H', 'spammers', 'count'):.0f} spammers."
    )

# %% [markdown]
# k-means always finds two groups, even in a crowd without spammers. The split means something only
# if the histogram shows a gap, and the lower group lies near 0. When the poor workers are too few,
# it cuts through the middle of the good ones instead.
#
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
say(
    f"- CIFAR-10H is an easy crowd: {np.mean(soft.max(axis=1) >= 0.9):.0%} of its images have nine "
    f"votes in ten on one class, and only {split:.1%} have no majority."
)
if pictures:
    say(f"- Counting votes leaves {100 - recovered:.1f}% of the labels for other methods to mend.")
if answers:
    say(
        f"- k-means calls {len(low):,} of the {kind} spammers, while "
        f"{(spam['score'] < 0.5).sum():,} are nearer to a spammer's score than to a perfect one."
    )

# %% [markdown]
# So methods can hardly differ here in *which* class they put first. They can differ in how much
# doubt they keep in a label, and in which images they leave out. [The next
# notebook](11_appendix_f_cifar10h.ipynb) asks whether a network notices, and
# [Real ambiguity](22_real_ambiguity.ipynb) whether the WAUM finds the disputed images from a few votes.
#
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Predict.** Fifty votes split 40, 5 and 5. What is the entropy of the votes, in nats,
# to two decimals?

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("entropy_by_hand", answer)

# %% [markdown]
# **2. Build.** Write the entropy of Figure 16, from an images × classes array of vote counts.


# %% tags=["exercise"]
def my_entropy(counts):
    return ...


check("entropy", my_entropy)

# %% [markdown]
# ## Bookkeeping and checks
#
# These cells enter the paper's figures about CIFAR-10H in the [scorecard](05_conclusion.ipynb), and
# check what this notebook says. One figure is about attention checks: now and then a worker was shown
# an obvious image, and the paper counts the workers who got less than 75% of those right.

# %% tags=["hide-cell", "nbval-ignore-output"]
if not (pictures and answers):
    lacking = "the images of CIFAR-10" if answers else "the worker-level votes of CIFAR-10H"
    paper = scorecard.printed().query("item in ['Table 4', 'Table 4 caption', 'CIFAR-10H']")
    for key in paper[scorecard.KEY].to_numpy():
        run.number(*key, None, reason=f"This run lacked {lacking}.")

run.number("CIFAR-10H", "voted images", "count", len(counts))
run.number("CIFAR-10H", "training images", "count", n_train)
run.number("CIFAR-10H", "validation images", "count", len(counts) - n_train)
run.number("CIFAR-10H", "votes per image", "count", per_image.mean())
against = per_image[shown[0]] - counts[shown[0], frog]
chosen = "the paper does not say which frog it shows, so ours was chosen to fit its caption"
run.number("Figure 2", "frog", "votes against the label", against, stand_in=chosen)
if pictures:
    doubt = "" if cifar10h.are_true_labels(pictures.labels) else source
    for method in ("MV", "Naive soft"):
        run.number("Table 4", method, "train accuracy", recovered, stand_in=doubt)
if answers:
    of_workers = {
        "workers": answers.n_workers,
        "images per worker": answers.n_votes / answers.n_workers,
        "spammers": len(low),
    }
    if pictures:
        true_class = pictures.labels[answers.task_ids[answers.task]]
        seen = np.bincount(answers.worker * len(CLASSES) + true_class)
        of_workers["images per worker and class"] = np.median(seen)
    for row, count in of_workers.items():
        run.number("CIFAR-10H", row, "count", count, stand_in=workers_source)

# %% tags=["hide-cell", "nbval-ignore-output"]
failed = "CIFAR-10H", "workers who failed the attention checks", "count"
spacing = "CIFAR-10H", "trials per attention check", "count"
if answers and len(passed := cifar10h.attention(votes)):
    run.number(*failed, (passed < 0.75).sum(), stand_in=workers_source)
    n_checks = answers.notes["attention checks left out"]
    run.number(*spacing, answers.n_votes / n_checks, stand_in=workers_source)
    theirs = np.isin(answers.worker_ids, passed.index[passed < 0.75])[answers.worker]
    finding = (
        f"{(passed < 0.75).sum()} workers are under 75%. Without them the file holds "
        f"{(~theirs).sum():,} votes, and the published counts hold {counts.sum():,}."
    )
    run.explain(*failed, finding)
    say(finding)
elif answers:
    for key in (failed, spacing):
        run.number(*key, None, reason="The votes file that was given holds no attention checks.")
    say("This votes file holds no attention checks, so those numbers cannot be computed from it.")

# %% tags=["hide-cell"]
clear = np.mean(soft.max(axis=1) >= 0.9)
run.check(0.85 < clear < 0.9, "nearly nine images in ten have nine votes in ten on one class")
run.check(split < 0.01, "fewer than one image in a hundred has no majority")
if pictures:
    run.check(round(recovered, 1) == printed, "counting finds as many true labels as is printed")
if answers:
    right = answers.label == soft.argmax(axis=1)[answers.task_ids[answers.task]]
    agreement = np.bincount(answers.worker, right) / answers.votes_per_worker.clip(1)
    run.check(
        agreement[spam["spammer"]].mean() < agreement[~spam["spammer"]].mean(),
        "the lower group of spam scores agrees less often with the majority",
    )
