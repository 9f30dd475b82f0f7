# %% [markdown]
# # Table 4. Learning from the votes of CIFAR-10H
#
# **About fifty people voted on each of 10,000 small pictures. Does a network learn better from the shares of
# their votes than from the majority? And better still once the WAUM has dropped a hundredth of the pictures?**
#
# [The paper](https://arxiv.org/abs/2209.15380) says yes to both. Its experiment needs a GPU, and **we have not run it**. We ran a
# smaller network on a CPU, five times. At the end of the training, the shares lead the majority by 0.9 point of accuracy,
# which five runs cannot quite tell from none, and the network's confidence is far better matched to its accuracy. The
# WAUM adds 0.2 point, which we cannot tell from none, nor from the 0.6 that the paper reports. We also drop other pictures
# than the authors did.
#
# This notebook reads the record of those runs, in a few seconds. Only `train = True`, or `make table4`, trains afresh.
# [The votes of CIFAR-10H](11_appendix_f_cifar10h_votes.ipynb) presents the data.

# %% tags=["parameters"]
images = ""  # the voted images, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
reference = ""  # a CSV of the authors' own WAUM; "" looks for it in the data folder
cache = None  # a folder for the trained runs; None is the user's cache folder
output = None  # a folder in which to save the tables and figures

train = False  # True trains the networks afresh, which can take hours

# The parameters below describe that training. Without it, they change nothing.
record = False  # True adds the new runs to the record
votes = ""  # a file of worker-level votes, or "counts" to do without; "" is the official file
test_images = ""  # the test images, as <class>/<name>.png; "" is CIFAR-10
alpha = 0.01  # the share of images pruned
device = "auto"  # "cuda" if there is a GPU, else "cpu"
model = None  # "resnet18-cifar" on a GPU, "resnet18-quarter" on a CPU
epochs = None  # 150 on a GPU, 30 on a CPU
scoring_epochs = None  # of the network that scores: 50 on a GPU, 10 on a CPU
repetitions = None  # 10 on a GPU, 3 on a CPU
seed = 0
n_images = None  # use only this many voted images
n_test = None  # and this many test images
jobs = None  # runs at a time: one on a GPU, one per core on a CPU
scheduler = ""  # the address of a dask scheduler, to run on its cluster

# %% tags=["hide-input"]
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
from scipy import stats

import waum
from companion.images import cifar10h, measures, records
from companion.plots import GREY, PRUNED, gallery, lines_figure, panels, runs_figure
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation import paired, summarise
from waum.files import write_text
from waum.scoring.pruning import check_alpha

sizes = [model, epochs, scoring_epochs, repetitions, n_images, n_test, jobs]
others = (record, votes, test_images, alpha, device, seed, scheduler)
is_changed = any(sizes) or others != (False, "", "", 0.01, "auto", 0, "")
if is_changed and not train:
    say("**Your training parameters are not used.** Set `train = True` to train with them.")

# %% [markdown]
# ## The protocol
#
# The voted images are CIFAR-10's *test* split, so the two splits trade places: we train on the voted
# images, and test on the 50,000 that nobody voted on. The last 500 voted images are set aside with
# their true labels. As in the paper, each network keeps the weights of the **best epoch**, that of
# the lowest loss on those 500. We also test it after the **last epoch**.
#
# Each method labels the training images, and a fresh network learns those labels:
#
# | method | an image's label |
# |---|---|
# | MV | The class with the most votes: a *hard* label |
# | [Naive soft](../docs/glossary.md#naive-soft) | The share of its votes that went to each class: a *soft* label |
# | [WAUM](03_waum.ipynb) | None for the share α with the lowest WAUM. The others get weighted shares |
# | Random pruning | The same, but the images to prune are drawn at random. This control is ours |
#
# The paper also has [Dawid–Skene](../docs/glossary.md#dawid-skene) (DS) and
# [GLAD](../docs/glossary.md#glad), which need to know who gave each vote. Our record was made from the
# published counts, which do not say, so it lacks those rows. It also weakens the WAUM's: one worker,
# "everyone", casts all the votes. All the votes on an image then get the same
# [trust](../docs/glossary.md#trust), and its WAUM is the plain mean of their AUMs. The final weights
# differ only by class, and little. **So the record tests the WAUM's choice of images, and not its
# weighting of workers.** That is why the control prunes at random.
#
# ### Fifty votes, one forward pass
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
# Take a softmax of (0.7, 0.2, 0.1), three votes for the first class and one for the second.

# %%
softmax, four_votes = np.array([0.7, 0.2, 0.1]), [0, 0, 0, 1]
one_by_one = -np.log(softmax[four_votes]).sum()
together = -np.bincount(four_votes, minlength=3) @ np.log(softmax)
print(f"a row per vote: {one_by_one:.3f}    a row per image: {together:.3f}")

# %% [markdown]
# So the loss is unchanged, and each vote still gets its own [margin](../docs/glossary.md#margin). Only
# the *path* to the optimum differs: an epoch has fifty times fewer steps. The WAUM is an average along
# that path, so a literal run would give other values.
#
# ### The training loop
#
# For each seed, one network scores the images, and then one network learns each method's labels. The runs of a
# seed start from the same weights. This is one such run. It keeps the weights of the epoch at which the loss on
# the validation images was lowest.


# %%
def train_and_keep_the_best(network, images, job, recipe, valid_images, valid_labels):
    import torch  # only here, since reading the record does not need it
    from torch.nn.functional import cross_entropy

    def as_inputs(pixels):
        return (torch.tensor(pixels).permute(0, 3, 1, 2).float() - 128) / 64

    x, soft_labels = as_inputs(images[job.rows]), torch.tensor(job.targets)
    optimiser = torch.optim.SGD(
        network.parameters(), momentum=recipe.momentum, weight_decay=recipe.weight_decay
    )
    losses, best_weights = [], None
    for epoch, order in zip(range(recipe.epochs), job.shuffles(), strict=False):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
        network.train()
        for batch in torch.tensor(order).split(recipe.batch_size):
            optimiser.zero_grad()
            cross_entropy(network(x[batch]), soft_labels[batch]).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            logits = network(as_inputs(valid_images))
        losses.append(cross_entropy(logits, torch.tensor(valid_labels)).item())
        if losses[-1] == min(losses):
            best_weights = deepcopy(network.state_dict())
    return losses, best_weights


# %% [markdown]
# With `train = True`, the next cell makes every run with a loop that takes the same steps, as a test checks. That
# one also uses a GPU well, and keeps checkpoints in `cache`, so you can interrupt it at any time.

# %% tags=["hide-input"]
lacking = None
if train:
    from companion.images import experiment  # these two load torch
    from companion.images.runs import ImageTrainer

    check_alpha(alpha)
    setup = experiment.settings(device, model, epochs, scoring_epochs)
    seeds, jobs = experiment.plan(setup, seed, repetitions, jobs)
    try:
        cifar10h.votes_file(votes)
    except MissingData as error:
        votes, lacking = "counts", error
    crowd, source = cifar10h.load(votes, images, test_images, n_images, n_test)
    folder = Path(cache or pooch.os_cache("waum") / "runs", "cifar10h")
    trainer = ImageTrainer(crowd, setup, folder, jobs, scheduler)
    print(experiment.forecast(trainer, len(seeds)), file=sys.stderr, flush=True)

    scored = dict(zip(seeds, trainer.scores(seeds), strict=True))
    cases = [
        (method, each, labels)
        for each in seeds
        for method, labels in experiment.all_labels(scored[each], alpha, each).items()
    ]
    runs = experiment.train_and_test(trainer, cases).assign(
        alpha=alpha, **{"stand-in data": source}
    )
    numbers = pd.Index(crowd.votes.task_ids, name="image")
    scores = pd.DataFrame({f"seed {each}": scored[each].waum for each in seeds}, numbers)
    if record:
        records.add(runs, scores)
else:
    runs, scores = records.read()

# %% tags=["hide-input"]
used, n_seeds = runs.iloc[0], runs["seed"].nunique()
paper = {"model": "resnet18-cifar", "epochs": 150, "scoring epochs": 50, "alpha": 0.01}
paper |= {"training images": 9500, "test images": 50_000}
settings = {name: (used[name], full) for name, full in paper.items()}
source = "; ".join(filter(None, ["" if train else "recorded runs", used["stand-in data"]]))
run = Run("11_appendix_f_cifar10h", output, source, **settings, repetitions=(n_seeds, 10))
if lacking:
    run.lacks(lacking)
commits = " and ".join(runs["commit"].unique())
origin = "Trained for this run" if train else f"Recorded at {commits}, and repeated by make table4"
machines = runs.groupby(["hardware", "precision"], sort=False)["seconds"].agg(["size", "median"])
times = [
    f"{n:.0f} took about {seconds / 60:.0f} min each on {hardware}, in {precision}"
    for (hardware, precision), (n, seconds) in machines.iterrows()
]
say(
    f"**{len(runs)} runs of `{used['model']}`.** {origin}. Of these, {', and '.join(times)}. The "
    f"optimiser is the paper's SGD, with no augmentation. Its epochs were {used['rates']}, where the "
    "paper has 50 each at 0.1, 0.01 and 0.001."
)

# %% [markdown]
# ## Table 4
#
# A method's [train accuracy](../docs/glossary.md#train-accuracy) is that of its labels, so it needs no
# network. We compute it afresh, from the counts and from the list of images that each run pruned.

# %%
pruned = [np.array(own.split(), dtype=int) for own in runs["pruned"]]
truth, seen = cifar10h.true_labels(), crowd.votes if train else cifar10h.pooled_votes()
seen = seen.keep_tasks(np.isin(seen.task_ids, scores.index))


def label_accuracy(method, seed, gone):
    if method == "MV":
        labels = waum.majority_vote(seen, seed)
    elif method == "Naive soft":
        labels = waum.naive_soft(seen)
    else:
        labels = waum.weighted_dawid_skene(seen.keep_tasks(~np.isin(seen.task_ids, gone)))
    return waum.accuracy(labels.proba, truth[labels.votes.task_ids])


as_recorded = runs["train accuracy"].copy()
if not train and cifar10h.POOLED in source:
    runs["train accuracy"] = list(map(label_accuracy, runs["method"], runs["seed"], pruned))

# %% tags=["hide-input"]
table = summarise(runs[["method", "train accuracy", "test accuracy", "ECE"]])
table *= [100 if "accuracy" in column else 1 for column in table.columns]
table["seeds"] = runs["method"].value_counts().astype(str)
methods = table.index
in_paper = ["MV", "Naive soft", "DS", "DS without spammers", "GLAD", "WAUM"]
table = table.reindex([*in_paper, *methods.difference(in_paper)])
not_run = table.index.difference(methods)
if len(not_run):
    table["note"] = np.where(table.index.isin(not_run), "Not run: it needs to know who voted", "")
caption = (
    f"CIFAR-10H: accuracy of the labels and of the network in percent, and calibration error, at the "
    f"best epoch. Mean and standard deviation over the seeds. {origin}. After pruning, train "
    "accuracy counts the kept images only. Random pruning is our control."
)
run.table(4, table, caption, n=n_seeds)

# %% [markdown]
# A smaller network cannot be held to the printed accuracies. What can be compared is the gap between
# two methods, and a gap means something only if it is larger than those between seeds.

# %% tags=["hide-input"]
by_seed = runs.pivot(index="seed", columns="method")
best, last = (100 * by_seed[f"{epoch}test accuracy"] for epoch in ("", "last "))
percents = {
    "test accuracy, best epoch": "test accuracy",
    "test accuracy, last epoch": "last test accuracy",
}
shown = runs.assign(**{name: 100 * runs[column] for name, column in percents.items()})
figure = runs_figure(shown, list(percents))
figure.axes[1].sharex(figure.axes[0])
figure.axes[0].autoscale(axis="x")
run.figure(
    "cifar10h_runs", figure, "Test accuracy in percent. A dot is one seed, and a bar the mean."
)

# %% [markdown]
# ## Do soft labels beat hard ones, and does the WAUM add anything?
#
# Each gap gets a 95% [paired interval](../docs/glossary.md#paired-interval) over the seeds. An interval
# that holds zero does not show that there is no gap: there may be too few seeds. So we also ask how many
# it would take to find a gap $\delta$ of the size that the paper prints, four times in five. If the
# seeds' gaps have the standard deviation $s$, that is about the least $n$ for which
#
# $$\left(t_{0.975} + t_{0.8}\right) \frac{s}{\sqrt n} \le \delta ,$$
#
# with the quantiles of Student's distribution on $n - 1$ degrees of freedom. A few seeds give only a
# rough $s$, so read $n$ as an order of magnitude.
#
# The record was planned with three seeds, and two were added after we had seen those. That makes its intervals a
# little too hopeful.


# %%
def seeds_needed(gaps, delta):
    n = np.arange(2, 10_000)
    quantiles = stats.t.ppf(0.975, n - 1) + stats.t.ppf(0.8, n - 1)
    enough = quantiles * gaps.std() / np.sqrt(n) <= delta
    return f"{n[enough][0]:,}" if enough.any() else "unknown"


def on_common_seeds(a, b):
    return a.dropna().align(b.dropna(), join="inner")


def in_points(a, b):
    gap = paired(*on_common_seeds(a, b))
    interval = f"[{gap.low:+.1f}, {gap.high:+.1f}]" if np.isfinite(gap.low) else "(one seed)"
    return f"{gap.mean:+.1f} {interval}"


printed = {
    name: run.printed("Table 4", name, "test accuracy") for name in ("MV", "Naive soft", "WAUM")
}
rows = {}
for a, b in [("Naive soft", "MV"), ("WAUM", "Naive soft"), ("WAUM", "Random pruning")]:
    delta = printed[a] - printed.get(b, printed["Naive soft"])  # the paper has no random pruning
    rows[f"{a} − {b}"] = {
        "last epoch": in_points(last[a], last[b]),
        "best epoch": in_points(best[a], best[b]),
        "δ": f"{delta:.1f}",
        "seeds, last epoch": seeds_needed(last[a] - last[b], delta),
        "seeds, best epoch": seeds_needed(best[a] - best[b], delta),
    }
gaps = pd.DataFrame(rows).T.rename_axis("gap")
caption = "Gaps in test accuracy, in points, and the seeds that it would take to find a gap of δ."
run.table("cifar10h_gaps", gaps, caption)

# %% [markdown]
# ## How much of the gap is the choice of the epoch?
#
# The validation loss is a cross-entropy, which punishes a confident mistake far more than a hesitant
# one. Hard labels teach a network to be confident. Its loss can therefore rise while its accuracy still
# improves, and the rule then keeps an early, less accurate network. Soft labels hold the confidence back.
#
# This need not have happened in the paper. Its accuracy for MV varies by only 0.8 point between seeds, far less than
# ours, so our short schedule is a likelier cause than its rule. That is why we lead with the last epoch.

# %% tags=["hide-input"]
losses = runs["validation losses"].str.split(expand=True).astype(float)
curves = losses.groupby(runs["method"], sort=False).mean().T
curves.index = pd.RangeIndex(1, len(curves) + 1, name="epoch")
figure = lines_figure({"": curves}, ylabel="validation loss")
run.figure("cifar10h_validation", figure, "The loss on the validation images, mean over the seeds.")
hard, half = losses[runs["method"] == "MV"].to_numpy(), (len(curves) + 1) // 2
lows = [f"{own[:half].min():.3f} and {own[-half:].min():.3f}" for own in hard]
say(
    "Seed by seed, MV's lowest losses in the first and the second half of its run are "
    f"{'; '.join(lows)}. Where the two are close, chance decides which network is kept."
)

# %%
rule = pd.DataFrame(
    {
        "best epochs": runs["best epoch"].astype(str).groupby(runs["method"]).agg(", ".join),
        "accuracy there": best.mean(),
        "at the last epoch": last.mean(),
        "cost of the rule": [in_points(last[name], best[name]) for name in methods],
    },
    methods,
)
caption = "What keeping the epoch of lowest validation loss costs, in points of test accuracy."
run.table("cifar10h_best_epoch", rule, caption, digits=1)
lead_at_best, lead_at_last = best["Naive soft"] - best["MV"], last["Naive soft"] - last["MV"]
say(
    f"The rule changes the lead of soft labels over MV by {in_points(lead_at_best, lead_at_last)} points."
)

# %% [markdown]
# ## Which ECE does the paper print?
#
# The [ECE](../docs/glossary.md#ece) of Equation 7 sorts *all* the test images into 15 bins of confidence,
# and sets each bin's accuracy against its confidence. The authors' library, peerannot, does that within
# each test batch of 64 and averages the results. It reads the images folder by folder, so a batch holds
# one class. A bin of four images cannot have the accuracy that it should, so this estimator stays well
# above 0 even for a classifier that is perfectly calibrated. Here is one, about as accurate as the
# paper's: we draw its softmax, and then draw the truth from that softmax.

# %%
rng = np.random.default_rng(0)
proba = rng.dirichlet(np.full(10, 0.06), size=10_000)
drawn = rng.multinomial(1, proba).argmax(axis=1)
floor = measures.ece_by_batch(proba, drawn)
print(f"accuracy {waum.accuracy(proba, drawn):.2f}")
print(f"ECE over all the images {waum.ece(proba, drawn):.3f}, and by batch {floor:.3f}")

# %% tags=["hide-input"]
estimators = {"ECE": "ECE, best epoch", "ECE by batch": "by batch"}
estimators |= {"last ECE": "ECE, last epoch", "last ECE by batch": "by batch, last"}
calibration = runs.groupby("method", sort=False)[list(estimators)].mean().rename(columns=estimators)
in_print = methods.difference(["Random pruning", "WDS"])
calibration["printed"] = pd.Series({name: run.printed("Table 4", name, "ECE") for name in in_print})
caption = "The ECE over all the test images and as a mean over batches of 64. Means of the seeds."
run.table("cifar10h_ece", calibration, caption)

# %% [markdown]
# ## Which images are pruned?
#
# These have the lowest WAUMs. Above each is its true class, and below it are its most given votes.

# %% tags=["hide-input", "nbval-ignore-output"]
each_image = pd.DataFrame({"WAUM": scores.iloc[:, 0]})
each_image["true class"] = np.array(cifar10h.CLASSES)[truth[scores.index]]
each_image["pruned"] = scores.index.isin(pruned[runs["method"].tolist().index("WAUM")])
each_image["entropy of the votes"] = stats.entropy(seen.counts(), axis=1)
each_image["votes"] = [", ".join(cifar10h.in_words(own)) for own in seen.counts()]
lowest = each_image.nsmallest(16, "WAUM")
if found := cifar10h.pictures_at_hand(lowest.index, images):
    tallies = [own.split(", ")[:3] for own in lowest["votes"]]
    figure = gallery(found[0], lowest["true class"], tallies)
    run.figure("cifar10h_pruned", figure, f"The {len(lowest)} lowest WAUMs of the first seed.")
else:
    say(
        "The pictures are not here. [The notebook on the votes](11_appendix_f_cifar10h_votes.ipynb) fetches them."
    )

# %% [markdown]
# You may have expected images like the disputed deer of Figure 2. But the margin is 0 for the class that
# comes second, so when the votes *and* the network hesitate between two classes, the WAUM stays near 0.
# It falls below 0 only if the network ranks the voted class third or lower. The lowest scores therefore go
# to what the network cannot learn, whether or not people find it hard, and a weak network has many such
# images. We can see it by setting the WAUM against the [entropy](../docs/glossary.md#entropy) of the votes.

# %% tags=["hide-input"]
gone, entropy = each_image["pruned"], each_image["entropy of the votes"]
figure, axes = panels(size=(4.2, 2.3))
dots = {"x": "entropy of the votes", "y": "WAUM"}
axes[0, 0].scatter(
    **dots, data=each_image[~gone], s=3, color=GREY, alpha=0.35, lw=0, label="kept", rasterized=True
)
axes[0, 0].scatter(
    **dots, data=each_image[gone], s=10, color=PRUNED, marker="x", lw=0.9, label="pruned"
)
axes[0, 0].set(xlabel=dots["x"], ylabel=dots["y"])
axes[0, 0].legend(markerscale=1.8)
run.figure(
    "cifar10h_scores",
    figure,
    "Each training image's WAUM at the first seed, against its votes' entropy.",
)


def agreement(other):
    """How far another score of the images agrees with the first seed's WAUM."""
    rank = each_image["WAUM"].corr(other, method="spearman")
    both = gone[other.reindex(gone.index).nsmallest(gone.sum()).index].sum()
    return f"would prune {both} of our {gone.sum()}; the rank correlation is {rank:.2f}"


say(
    f"A random ranking would prune about {gone.sum() * gone.mean():.0f} of our {gone.sum()} images."
)
say(f"A ranking by the votes' agreement (−entropy) {agreement(-entropy)}.")
for name in scores.columns[1:3]:
    say(f"The WAUM of {name} {agreement(scores[name])}.")

# %% tags=["hide-input", "nbval-ignore-output"]
if (theirs := cifar10h.authors_scores(reference)) is not None:
    say(f"The authors' own WAUM, from a ResNet-34 and the real workers, {agreement(theirs)}.")

# %% [markdown]
# On the features of a pretrained network, the WAUM is closer to what people dispute: see
# [Real ambiguity](beyond/22_real_ambiguity.ipynb).
#
# ## What we found


# %% tags=["hide-input"]
def answer(claim, a, b):
    say(f"**Is it true that {claim}?**")
    for epoch, prefix, percent in [("last", "last ", last), ("best", "", best)]:
        gap = run.claim(
            f"On CIFAR-10H, {claim} at the {epoch} epoch",
            f"{n_seeds} seeds",
            *on_common_seeds(percent[a] / 100, percent[b] / 100),
            crowd="CIFAR-10H",
            method=a,
            against=b,
            metric=f"{prefix}test accuracy",
        )
        ece = paired(*on_common_seeds(by_seed[f"{prefix}ECE"][a], by_seed[f"{prefix}ECE"][b]))
        verdict = gap.describe("yes", "these runs cannot tell", "no")
        say(
            f"- At the {epoch} epoch, {verdict}: {in_points(percent[a], percent[b])} points. The ECE changes by {ece}."
        )


answer("soft labels beat the majority vote", "Naive soft", "MV")
answer("the WAUM beats naive soft labels", "WAUM", "Naive soft")
answer("the WAUM beats pruning at random", "WAUM", "Random pruning")
soft = calibration.loc["Naive soft"]
say(
    f"**Which ECE is printed?** For naive soft labels ours is {soft['ECE, best epoch']:.3f} over all the "
    f"images and {soft['by batch']:.3f} by batch, where the paper prints {soft['printed']:.3f}. A perfectly "
    f"calibrated classifier gets {floor:.3f} by batch. So the printed numbers allow two readings: "
    "networks that are clearly miscalibrated, or nearly calibrated ones measured by batch. The authors' "
    "library suggests the second, but we cannot prove that it made the table."
)

# %% [markdown]
# ## Exercise
#
# Write the summed cross-entropy of all the votes on one image, from a single forward pass and the count
# of votes for each class. Replace the `...` and run the cell, which says whether you are right.

# %% tags=["exercise"]
from companion.exercises import check


def shared_loss(log_softmax, counts):
    return ...


check("shared_loss", shared_loss)

# %% [markdown]
# ## Bookkeeping and checks
#
# This cell checks what the notebook says, and completes the [scorecard](05_conclusion.ipynb). With an
# `output` folder, `tables/cifar10h_images.csv` lists every image with its score and its votes, the pruned
# ones first, and `tables/cifar10h_runs.csv` lists every run.

# %% tags=["hide-cell"]
run.check(np.isclose(one_by_one, together), "a row per image gives the loss of a row per vote")
run.check(
    np.allclose(runs["train accuracy"], as_recorded, atol=1e-5),
    "today's labels are as accurate as the recorded ones",
)
run.check(runs["test accuracy"].min() > 0.15, "the networks learn from every method's labels")
run.check(
    each_image["WAUM"][gone].max() <= each_image["WAUM"][~gone].min(),
    "the pruned images have the lowest WAUMs",
)
run.check(runs["precision"].nunique() == 1, "all the runs have one precision")
if not train and commits == "3876e06 and 17d18f0":  # the record that the opening describes
    leads = [lead_at_last.mean(), (last["WAUM"] - last["Naive soft"]).mean()]
    run.check(np.allclose(leads, [0.9, 0.2], atol=0.05), "the opening quotes the recorded gaps")
run.number("CIFAR-10H", "test images", "count", used["test images"])
run.number("Table 4 caption", "WAUM", "pruned tasks", gone.sum())
for name in not_run:
    for metric in ("test accuracy", "ECE"):
        run.number(
            "Table 4", name, metric, None, reason="It needs to know who voted, and make table4."
        )
if output:
    listing = each_image.sort_values("WAUM").round(4).assign(stand_in=run.stand_in)
    write_text(Path(output, "tables", "cifar10h_images.csv"), listing.to_csv())
    listing = runs.assign(stand_in=run.stand_in)
    write_text(Path(output, "tables", "cifar10h_runs.csv"), listing.to_csv(index=False))
