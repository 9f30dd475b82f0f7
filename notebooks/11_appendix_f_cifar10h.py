# ---
# jupyter:
#   waum:
#     alone: true
#     check:
#       device: cpu
#       epochs: 2
#       images: $WAUM_DATA/cifar10h-stand-in/crowd_images.zip
#       jobs: 1
#       n_images: 1000
#       n_test: 500
#       repetitions: 2
#       scoring_epochs: 8
#       test_images: $WAUM_DATA/cifar10h-stand-in/test_images.tar.gz
#       votes: $WAUM_DATA/cifar10h-stand-in/votes.zip
#     quick:
#       device: cpu
#       epochs: 2
#       jobs: 1
#       n_images: 1000
#       n_test: 500
#       repetitions: 2
#       scoring_epochs: 8
# ---

# %% [markdown]
# # Table 4. Learning from the votes of CIFAR-10H
#
# **On real images with fifty votes each, does a network learn better once the WAUM has pruned the
# most ambiguous hundredth?**
#
# [The paper](https://arxiv.org/abs/2209.15380) says yes: 72.7% test accuracy, against 69.5% from the
# majority vote. **We have not run its experiment**, which needs a GPU. With the small network that
# stands in on a CPU, every method reaches about 61%, and the WAUM cannot be told from the others. That
# neither confirms nor refutes the paper.
#
# On a GPU this notebook takes the paper's network and settings. Finished runs are kept in `cache` and
# unfinished ones are checkpointed there, so you can interrupt at any time.
# [The votes of CIFAR-10H](11_appendix_f_cifar10h_votes.ipynb) presents the data.

# %% tags=["parameters"]
votes = ""  # a file of worker-level votes, or "counts" to do without; "" is the official file
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
test_images = ""  # the test images, as <class>/<name>.png; "" is CIFAR-10
reference = ""  # a CSV of the authors' own WAUM; "" looks for it in the data folder
alpha = 0.01  # the share of images pruned
device = "auto"  # "cuda" if there is a GPU, else "cpu"
model = None  # "resnet18-cifar" on a GPU, "small" on a CPU
epochs = None  # 150 on a GPU, 12 on a CPU
scoring_epochs = None  # of the network that scores: 50 on a GPU, `epochs` on a CPU
repetitions = None  # 10 on a GPU, 3 on a CPU
seed = 0
n_images = None  # use only this many voted images
n_test = None  # and this many test images
jobs = None  # runs at a time: one on a GPU, one per core on a CPU
scheduler = ""  # the address of a dask scheduler, to run on its cluster
cache = None  # a folder for the trained runs; None is the user's cache folder
output = None  # a folder in which to save the tables and figures

# %% tags=["hide-input"]
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import torch
from IPython.display import display
from scipy.special import entr
from scipy.stats import spearmanr
from torch.nn.functional import cross_entropy

import waum
from companion.claims import main_claims, wins
from companion.images import cifar10h
from companion.images.experiment import all_labels, as_printed, settings, train_and_test
from companion.images.runs import ImageTrainer
from companion.images.tallies import in_words, spam_split
from companion.plots.charts import lines_figure, runs_figure
from companion.plots.images import gallery, scores_figure
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation.protocol import seeds_from, waum_name
from waum.files import write_text
from waum.scoring.pruning import check_alpha

check_alpha(alpha)
setup, repetitions, jobs = settings(
    device, model, epochs, repetitions, jobs, scheduler, scoring_epochs
)
seeds, ours = seeds_from(seed, repetitions), waum_name(alpha)

# %% [markdown]
# ## The protocol
#
# The voted images are CIFAR-10's *test* split, so the two splits trade places: we train on the voted
# images, and test on the 50,000 that nobody voted on. The last twentieth of the voted images is
# set aside with its true labels, and each network keeps the weights of the epoch with the lowest
# loss on it. (The paper draws those 500 images at random. The authors' published scores are for the
# first 9,500, so we split as those do.)
#
# The optimiser is the paper's: SGD on batches of 64, momentum 0.9, weight decay $5 \cdot 10^{-4}$,
# a learning rate of 0.1 divided by ten after each third of the run, and no augmentation. The authors'
# library adds two details. Its ResNet-18 starts with a 3 × 3 convolution and no max-pooling, so that
# a small image is not shrunk at once. And the network that scores the images trains for only 50
# epochs, at a constant rate.
#
# If the file that says who gave each vote cannot be had, the published counts of votes serve instead.
# They are all that majority vote (MV) and [naive soft labels](../docs/glossary.md#naive-soft) need.

# %% tags=["hide-input", "nbval-ignore-output"]
lacking = None
try:
    cifar10h.votes_file(votes)
except MissingData as error:
    lacking = error
crowd, workers_note, images_note = cifar10h.load_with_notes(
    "counts" if lacking else votes, images, test_images, n_images, n_test
)
n_train, n_valid, n_tested = len(crowd.y_train), len(crowd.y_valid), len(crowd.y_test)
has_workers = crowd.votes.n_workers > 1
used = {
    "model": (setup.model, "resnet18-cifar"),
    "epochs": (setup.recipe.epochs, 150),
    "scoring epochs": ((setup.scoring or setup.recipe).epochs, 50),
    "repetitions": (repetitions, 10),
    "α": (alpha, 0.01),
    "training images": (n_train, 9500),
    "test images": (n_tested, 50_000),
}
source = "; ".join(filter(None, [workers_note, images_note]))
run = Run("11_appendix_f_cifar10h", output, source, **used)
if lacking:
    run.lacks(lacking)
say(
    f"{n_train:,} training images with {crowd.votes.n_votes:,} votes, {n_valid:,} validation "
    f"images and {n_tested:,} test images. The device is `{setup.mode.device}`."
)
say(
    f"**This run is a [stand-in](../docs/glossary.md#stand-in):** {run.stand_in}."
    if run.stand_in
    else "These are the paper's settings."
)

# %% [markdown]
# ## Fifty votes, one forward pass
#
# The [WAUM](03_waum.ipynb) scores an image by how readily a network learns its votes, weighting each
# vote by the trust in its worker. The share α of the images with the lowest scores is pruned.
#
# Algorithm 1 would train a network for each of 2,571 workers, on 200 images each. We use the
# [stacked WAUM](../docs/glossary.md#stacked-waum) instead, in which one network learns every (image,
# vote) pair. Taken literally, that sends the image $x_i$ through the network once for each of its
# workers $j \in \mathcal{A}(x_i)$, for the same [softmax](../docs/glossary.md#softmax) $p(x_i)$. But
# the losses of their votes $y_i^{(j)}$ add up to one cross-entropy, whose target is the number of
# votes $n_{ik}$ for each class $k$:
#
# $$\sum_{j \in \mathcal{A}(x_i)} -\log p_{y_i^{(j)}}(x_i) = -\sum_k n_{ik} \log p_k(x_i).$$
#
# Take a softmax of (0.7, 0.2, 0.1), three votes for the first class and one for the second. Both
# sides should be $-3 \log 0.7 - \log 0.2 = 2.679$.

# %%
logits = torch.tensor([[0.7, 0.2, 0.1]]).log()
one_by_one = cross_entropy(logits.expand(4, 3), torch.tensor([0, 0, 0, 1]), reduction="sum")
together = cross_entropy(logits, torch.tensor([[3.0, 1.0, 0.0]]))
print(f"a row per vote: {one_by_one:.3f}    a row per image: {together:.3f}")

# %% [markdown]
# So the loss is unchanged, and each vote still gets its own [margin](../docs/glossary.md#margin) and
# its own [trust](../docs/glossary.md#trust), read from the shared softmax. Only the *path* to the
# optimum differs: an epoch has fifty times fewer steps. The WAUM is an average along that path, so
# expect another scale than a literal run would give.
#
# ## Which images are pruned?


# %% tags=["nbval-ignore-output"]
def progress(done, total):
    status.update({"text/plain": f"{done} of {total} runs are done"}, raw=True)


folder = Path(cache or pooch.os_cache("waum") / "runs", "cifar10h")
trainer = ImageTrainer(crowd, setup, folder, jobs, scheduler, progress)
status = display({"text/plain": ""}, raw=True, display_id=True)
scores = trainer.scores(seeds)
pruned = [~waum.prune(crowd.votes, each, alpha).kept for each in scores]

# %% [markdown]
# These are the images with the lowest WAUM, which go first. Above each is its true class,
# and below it are its most given votes.

# %% tags=["hide-input", "nbval-ignore-output"]
score, gone, counts = scores[0].waum, pruned[0], crowd.votes.counts()
lowest, names = np.argsort(score)[:24], crowd.votes.classes[crowd.y_train]
figure = gallery(crowd.x_train[lowest], names[lowest], [in_words(counts[i])[:3] for i in lowest])
caption = (
    f"The {len(lowest)} lowest WAUMs of the first repetition, in which {gone.sum()} are pruned."
)
run.figure("cifar10h_pruned", figure, caption)

# %% [markdown]
# You may have expected images like the disputed deer of Figure 2. But the margin is 0 for the
# class that comes second, so when the votes *and* the network hesitate between two classes, the WAUM
# stays near 0. It falls below 0 only if the network ranks the voted class third or lower. The lowest
# scores therefore go to what the network cannot learn, whether or not people find it hard, and a
# weak network has many such images.
#
# To see how far the two notions of difficulty agree, we set the WAUM against the
# [entropy](../docs/glossary.md#entropy) of the votes.
# Where the authors' own scores are at hand (from a ResNet-34), we set it against those too.

# %% tags=["hide-input", "nbval-ignore-output"]
each_image = pd.DataFrame(
    {"true class": names, "WAUM": score, "pruned": gone},
    pd.Index(crowd.votes.task_ids, name="image"),
)
each_image["entropy of the votes"] = entropy = entr(waum.naive_soft(crowd.votes).proba).sum(axis=1)
theirs = cifar10h.authors_scores(reference)
if theirs is not None and each_image.index.isin(theirs.index).sum() > 2:
    each_image["the authors' WAUM"] = theirs
else:
    say("The authors' scores for these images are not here. The parameter `reference` names them.")
others = {name: each_image[name].to_numpy() for name in each_image.columns[3:]}
caption = "Each training image's WAUM in the first repetition, against other measures of it."
run.figure("cifar10h_scores", scores_figure(score, ~gone, others), caption)

# %% [markdown]
# A rank correlation is about all the images, and pruning only about the lowest few. So the next table
# also lets each ranking prune as many images as we did. It gives the share of ours that it prunes
# too (chance would give α), and the mean entropy of the votes on what it prunes. Our own other seeds
# show how much agreement there is to hope for.

# %% tags=["hide-input", "nbval-ignore-output"]
rankings = pd.DataFrame({"the votes' agreement (−entropy)": -entropy} | others)
rankings = rankings.drop(columns="entropy of the votes")
for s, each in zip(seeds[1:3], scores[1:], strict=False):
    rankings[f"our WAUM, seed {s}"] = each.waum
worst = rankings.rank(method="first") <= gone.sum()
agreement = pd.DataFrame(
    {
        "rank correlation": rankings.corrwith(pd.Series(score), method="spearman"),
        "pruned by both": worst[gone].mean(),
        "entropy of the pruned": worst.mul(entropy, axis=0).sum() / worst.sum(),
    }
).rename_axis("ranking")
caption = (
    f"Rankings against our first seed's. Over all images the mean entropy is {entropy.mean():.2f}."
)
run.table("cifar10h_agreement", agreement, caption, digits=2)

# %% [markdown]
# ## Table 4
#
# Each method now labels the training images, and a fresh network learns those labels. The paper's
# baselines are MV, naive soft labels, [Dawid–Skene](../docs/glossary.md#dawid-skene) (DS), DS fitted
# again without the workers who look like spammers, and [GLAD](../docs/glossary.md#glad). We add two
# controls: **WDS** weights the votes as the WAUM's last step does and prunes nothing, and **random
# pruning** drops as many images as the WAUM, at random. The [ECE](../docs/glossary.md#ece) is the gap
# between a network's confidence and its accuracy: lower is better.

# %% tags=["nbval-ignore-output"]
status = display({"text/plain": ""}, raw=True, display_id=True)
labels = all_labels(crowd.votes, scores, seeds, alpha)
comparison, each_run = train_and_test(trainer, labels, seeds)

# %% tags=["hide-input", "nbval-ignore-output"]
caption = (
    f"CIFAR-10H: label recovery and test accuracy in percent, and calibration error, at α = "
    f"{alpha:g}. Mean and standard deviation of {repetitions} repetitions. After pruning, train "
    "accuracy counts the kept images only. The WAUM is the stacked one. "
)
if has_workers:
    caption += f"{spam_split(labels['DS'][0])['spammer'].sum():,} workers are dropped as spammers. "
else:
    caption += "DS and GLAD are left out, since they need to know who voted. "
if counts_are_real := workers_note in (cifar10h.DEALT, cifar10h.POOLED):
    caption += "MV and naive soft use only the counts of votes, which are real."
run.table(4, table := as_printed(comparison, alpha), caption.strip(), n=repetitions)

# %% [markdown]
# A smaller network cannot be held to the printed test accuracies or ECEs. What can be compared is
# the order of the methods, and an order is worth something only if the gaps between methods are
# larger than those between seeds.

# %% tags=["hide-input", "nbval-ignore-output"]
figure = runs_figure(comparison.runs, ["test accuracy", "ECE"])
for ax in figure.axes:
    ax.locator_params("x", nbins=5)
run.figure("cifar10h_runs", figure, "Each dot is one repetition, and each bar a mean.")

# %% [markdown]
# The paper claims that the WAUM's network is more accurate and better calibrated than the others.
# Repetitions share their seed across methods, so we test each claim with a 95%
# [paired interval](../docs/glossary.md#paired-interval). A positive number favours the WAUM, and
# accuracies are shares here. One such interval in twenty leaves out zero by chance alone.

# %% tags=["nbval-ignore-output"]
gains = main_claims(run, comparison, alpha)
run.table("cifar10h_claims", gains, "The WAUM against each other method on CIFAR-10H.")

# %% [markdown]
# Methods that agree on nearly every label can still give different networks, because they do not keep
# the same doubt. With fifty votes, the posteriors of Dawid–Skene and GLAD are all but certain, so their
# labels are as hard as a majority vote's. Shares of votes, weighted or not, stay soft. That matters
# once a network can fit its labels, and the validation loss shows whether it got that far: it then
# rises for good. A bump before the first fall of the learning rate is only noise.

# %% tags=["hide-input", "nbval-ignore-output"]
doubt = pd.Series({name: 1 - own[0].confidence.mean() for name, own in labels.items()})
say(
    "A label leaves on average this much to the classes that it does not put first: "
    + ", ".join(f"{name} {share:.2%}" for name, share in doubt.items())
    + "."
)
curves = pd.DataFrame(each_run["losses"].tolist(), each_run["method"]).groupby(level=0).mean().T
curves = curves.filter(["MV", "Naive soft", "DS", ours]).set_axis(curves.index + 1)
figure = lines_figure({"": curves.rename_axis("epoch")}, ylabel="validation loss")
run.figure("cifar10h_validation", figure, "The loss on the validation images, mean over the seeds.")
best = each_run["best epoch"].median()
late = " So these networks have not begun to memorise their labels." * bool(
    best > 0.8 * setup.recipe.epochs
)
say(f"The epoch that is kept is, in the median, number {best:g} of {setup.recipe.epochs}.{late}")

# %% [markdown]
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
recovery, tested = table["train accuracy"], table["test accuracy"]
say(
    f"- **Labels.** Every method recovers between {recovery.min():.1f}% and {recovery.max():.1f}% "
    "of the true labels."
)
if gone.any():
    say(
        f"- **Pruned images.** Their votes have a mean entropy of {entropy[gone].mean():.2f}, "
        f"against {entropy[~gone].mean():.2f} for the kept ones. Over all images, the WAUM's rank "
        "correlation is "
        + " and ".join(
            f"{rank:.2f} with {name}"
            for name, rank in agreement["rank correlation"][: len(others)].items()
        )
        + "."
    )
    both = agreement["pruned by both"]
    theirs_too = both.get("the authors' WAUM")
    say(
        f"- Of the pruned images, {both.iloc[0]:.0%} are among the {gone.sum()} most disputed ones"
        + ("" if theirs_too is None else f", and {theirs_too:.0%} among the authors' lowest")
        + f". Chance would give {alpha:.0%}."
    )
say(
    f"- **Test accuracy** runs from {tested.min():.1f}% ({tested.idxmin()}) to {tested.max():.1f}% "
    f"({tested.idxmax()}). The WAUM is {wins(gains)}."
)
say(f"- **Calibration.** The WAUM is {wins(gains, 'better calibrated')}.")
if run.stand_in:
    say("All this is about the stand-in named above. It neither confirms nor refutes Table 4.")

# %% [markdown]
# A network trained from nothing on so few images finds most of them hard. On the features of a
# pretrained one, the WAUM is closer to what people dispute: see [Real ambiguity](22_real_ambiguity.ipynb).
#
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Predict.** With 9,500 images, 50 votes each and batches of 64, how many steps does an epoch
# take with one row per vote, and how many with one row per image? Answer with a list of two.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("steps_per_epoch", answer)

# %% [markdown]
# **2. Build.** Write the summed cross-entropy of all the votes on one image, from a single forward
# pass and the count of votes for each class.


# %% tags=["exercise"]
def shared_loss(log_softmax, counts):
    return ...


check("shared_loss", shared_loss)

# %% [markdown]
# ## Bookkeeping and checks
#
# These cells check what this notebook says, and complete the [scorecard](05_conclusion.ipynb). With an
# `output` folder, `tables/cifar10h_images.csv` lists every image with its score and its votes, the
# pruned ones first, and `tables/cifar10h_runs.csv` lists every training run.

# %% tags=["hide-cell"]
run.check(torch.isclose(one_by_one, together), "a row per image gives the loss of a row per vote")
run.check(recovery.min() > 98, "every method recovers over 98% of the true labels")
chance = 100 / crowd.votes.n_classes
run.check(tested.min() > 1.5 * chance, "the networks learn from every method's labels")
run.check(
    spearmanr(score, -entropy, alternative="greater").pvalue < 0.01,
    "the images that people agree on have higher WAUMs",
)
kept_by_waum = labels[ours][0].rows
run.check(
    len(kept_by_waum) == n_train - gone.sum() and (score[gone] < score[kept_by_waum].min()).all(),
    "the WAUM's network learns without the images that have the lowest scores",
)

# %% tags=["hide-cell"]
if output:
    each_image["votes"] = [", ".join(in_words(own)) for own in counts]
    listing = each_image.sort_values("WAUM").round(4).assign(stand_in=run.stand_in)
    write_text(Path(output, "tables", "cifar10h_images.csv"), listing.to_csv())
    listing = each_run.drop(columns="losses").round(4).assign(stand_in=run.stand_in)
    write_text(Path(output, "tables", "cifar10h_runs.csv"), listing.to_csv(index=False))

run.number("CIFAR-10H", "test images", "count", n_tested)
run.number("Table 4 caption", "WAUM", "pruned tasks", np.sum(pruned) / repetitions, n=repetitions)
if has_workers:
    claim = "GLAD does worse than majority vote"
    versus = "CIFAR-10H: test accuracy of MV minus GLAD"
    run.claim(claim, versus, comparison.of("MV"), comparison.of("GLAD"))
if counts_are_real:  # these two rows are entered again, without the note on the workers
    run.stand_in = run.stand_in.replace(workers_note, "").strip("; ")
    for row in ("MV", "Naive soft"):
        for metric in ("train accuracy", "test accuracy", "ECE"):
            mean, sd = table.loc[row, [metric, f"{metric} sd"]]
            run.number("Table 4", row, metric, mean, sd, n=repetitions)
