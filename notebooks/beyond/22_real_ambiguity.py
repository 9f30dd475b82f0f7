# ---
# jupyter:
#   waum:
#     check:
#       crowds: []
#       draws: 1
#       epochs: 30
#       languages: [0, 2]
#       n_images: 400
#       n_test: 100
#       size: 64
#       votes_per_task: [3]
#     quick:
#       crowds: []
#       draws: 2
#       epochs: 50
#       languages: [0, 5]
#       n_test: 300
#       size: 64
# ---

# %% [markdown]
# # Does the WAUM find the ambiguous tasks?
#
# **From one vote, or three, can we tell which tasks other people would disagree on?**
#
# Partly, yes. The paper's score, the WAUM, asks how easily a network learns a task's votes. It finds disputed tasks
# if one network learns everyone's votes, but far less well with a network for each worker, as the paper first
# describes it. A short formula that trains no network, `waum.ambiguity`, does about as well on pictures and
# texts. On the naming of colours it does better from one vote than the WAUM does from three.
#
# Weighting the workers helps the WAUM only a little, and mainly when some of them answer at random. Of the
# pictures that the WAUM would drop, about half are really disputed. On the simulated pictures of the authors'
# talk, three votes are enough to rank the tasks by their true difficulty.
#
# The [WAUM](../03_waum.ipynb) is meant to find [ambiguous tasks](../../docs/glossary.md#ambiguous-task),
# on which careful people disagree. A crowd with many votes on each task can test that. We show a score a
# few of the votes, and ask whether it foretells how much the others disagree.

# %% tags=["parameters"]
votes_per_task = [1, 3]  # how many of a task's votes a score sees
languages = [55, 110]  # of the colour survey: from the first number, up to the second
crowds = ["cebab", "sentiment"]  # from `waum.datasets`, beside the colours and CIFAR-10S
draws = 4  # of the votes of each crowd, and of simulated crowds; a language gets one draw
share = 0.1  # of the tasks, that are pruned
epochs = 150  # of the networks that score
n_images = 1000  # of CIFAR-10S's 1,000 pictures
n_test = 1500  # other pictures, to test classifiers on
size = 112  # pixels: the pretrained network sees each picture enlarged to this side
seed = 100  # of the first draw
images = ""  # the pictures, as <class>/<number>.png in a folder or archive; "" is CIFAR-10
votes = ""  # a file of CIFAR-10H's votes, which judge CIFAR-10S; "" is the published counts
output = None  # a folder in which to save the tables and figures

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import waum
from companion import replay
from companion.beyond import crowdlab, real_crowds, with_features
from companion.images import cifar10h
from companion.plots import gallery
from companion.plots.ambiguity import calibration_figure
from companion.run import Run, say
from waum.evaluation import paired, seeds_from
from waum.scoring.identify import identify_many

used = {"languages": (languages, [55, 110]), "draws": (draws, 4), "epochs": (epochs, 150)}
run = Run("22_real_ambiguity", output, **used, images=(n_images, 1000), size=(size, 112))
few = sorted({int(k) for k in np.atleast_1d(votes_per_task)})
if not (few[0] >= 1 and few[-1] <= 6 and 0 < share < 0.5):
    raise waum.WaumError("keep to between 1 and 6 votes a task, and to a share between 0 and 0.5")
if not (n_images >= 200 and n_test >= 100):
    raise waum.WaumError("score at least 200 pictures, and test on at least 100")
warnings.simplefilter("ignore", waum.WaumWarning)  # the tables measure what these would guess
warnings.filterwarnings("ignore", "Number of classes in training fold")  # a rare colour term
most, named = few[-1], {k: f"{k} vote{'s' * (k > 1)}" for k in few}


# %% [markdown]
# ## The crowds
#
# Every vote is a real person's, and we know whose.
#
# | crowd | a task | its votes | its [features](../../docs/glossary.md#embedding) |
# |---|---|---|---|
# | The World Color Survey (Kay, Berlin and colleagues) | name one of 330 colours. Each language is a crowd | about 24 | the colour's L\*, a\* and b\* |
# | CIFAR-10S (Collins, Bhatt and Weller, 2022) | name the object in a hard picture | about 6; the 50 of [CIFAR-10H](../11_appendix_f_cifar10h_votes.ipynb) judge | a pretrained ResNet-18's |
# | CEBaB (Abraham and colleagues, 2022) | give a restaurant review 1 to 5 stars | 5 | all-MiniLM-L6-v2's |
# | Sentiment (Rodrigues, Pereira and Ribeiro, 2013) | is this sentence on a film positive? | 5 or 6 | all-MiniLM-L6-v2's |
#
# The speakers of a language differ in their vocabulary, and seldom err from carelessness, as paid workers may.
# The features of pictures and texts take a minute or two to compute, and are then cached.

# %% tags=["nbval-ignore-output"]
chips = waum.datasets.colour_chips()[["L*", "a*", "b*"]]
names = [waum.datasets.colour_names(n) for n in range(*languages)]
names = [each.keep_tasks(each.voted) for each in names]
cases = {"Colours": {"x": [chips] * len(names), "votes": names, "repetitions": 1}}

answers = waum.datasets.cifar10s_votes()  # `waum.datasets.cifar10s()` adds the pictures
answers = answers.keep_tasks(np.arange(answers.n_tasks) < n_images)
unvoted = np.setdiff1d(np.arange(10_000), answers.task_ids)[:n_test]
(pixels, truth), copies = cifar10h.any_voted_pictures(images, np.r_[answers.task_ids, unvoted])
x_train, x_test = np.split(waum.embed_images(pixels, size=size), [answers.n_tasks])
y_train, y_test = np.split(truth, [answers.n_tasks])
cifar = waum.Crowd("CIFAR-10S", x_train, y_train, x_test, y_test, answers)

for crowd in [cifar, *real_crowds(run, crowds, with_features)]:
    given = {"x": crowd.x_train, "votes": crowd.votes, "truth": crowd.y_train}
    cases[crowd.name] = given | {"repetitions": draws}
judges = cifar10h.worker_votes(votes)[0] if votes else cifar10h.pooled_votes()
cases["CIFAR-10S"]["judges"] = judges

# %% [markdown]
# ## How a score is judged
#
# If $c_k$ of a task's $n$ other votes are for the class $k$, the share of their pairs that differ is
#
# $$\text{disagreement} = 1 - \sum_k \frac{c_k (c_k - 1)}{n (n - 1)}.$$
#
# Three votes for *cat* and one for *dog* make six pairs, of which three differ:

# %%
c = np.array([3, 1])
print(1 - (c * (c - 1)).sum() / (c.sum() * (c.sum() - 1)))

# %% [markdown]
# [`waum.compare_scores`](../../docs/ambiguity.md) draws the votes to show, and gives each score's rank
# correlation with that disagreement: 1 is perfect, and 0 is useless. The other votes are themselves a
# sample, so even a perfect score would stay under 1. About where it would stay is the crowd's *ceiling*.
#
# ## The scores
#
# | score | a task is doubtful when |
# |---|---|
# | Vote [entropy](../../docs/glossary.md#entropy) | its few votes are split |
# | WAUM per worker | each voter's own network is slow to learn their vote: the paper's Algorithm 1 |
# | [Stacked WAUM](../../docs/glossary.md#stacked-waum) | one network that learns all the votes is slow to learn this task's |
# | [AUMC](../../docs/glossary.md#aumc) | a network that learns the majority's labels is slow to learn this task's |
# | Variability | the stacked network's softmax for its votes changes much over the epochs, as in a [data map](../07_appendix_b_margins.ipynb) |
# | [CROWDLAB](../../docs/glossary.md#crowdlab) | the average of its votes and of a logistic regression's [out-of-fold](../../docs/glossary.md#out-of-fold) prediction is unsure |
# | Label quality | [`waum.label`](18_features_in_the_label.ipynb) doubts the majority's label |
# | Ambiguity | two more workers would probably disagree |
#
# The last is `waum.ambiguity`, and trains no network. It predicts the task's shares of the votes, $m$, from
# the votes on *similar* tasks, and lets that prediction count as $\kappa$ votes. With the task's own counts
# that makes $b = \kappa m + c$ votes, $B$ in all, and the chance that two more would differ is
#
# $$\text{ambiguity} = 1 - \sum_k \frac{b_k (b_k + 1)}{B (B + 1)}.$$
#
# Here one worker said *cat*, on a picture among clear cats and then on a picture between cats and dogs:

# %%
kappa, c = 4, np.array([1, 0])
for m in ([0.95, 0.05], [0.5, 0.5]):
    b = kappa * np.array(m) + c
    print(m, round(1 - (b * (b + 1)).sum() / (b.sum() * (b.sum() + 1)), 2))

# %% [markdown]
# We designed it on languages 0 to 54 of the survey, so this notebook uses the others.
# Five of the scores are built into `compare_scores`. The other three are functions, low for doubtful.


# %% tags=["nbval-ignore-output"]
def stacked(x, votes, seed, recipe, **options):
    """`waum.identify`, except that it gives scores even if the network has learnt nothing."""
    return identify_many([x], [votes], [seed], stacked=True, recipe=recipe, **options)[0]


def softmax_of_vote(softmax, labels):
    return softmax[np.arange(len(labels)), labels]


def variability(x, votes, seed, recipe):
    scores = stacked(x, votes, seed, recipe, margin=softmax_of_vote, keep_margins=True)
    return -scores.task_margins().std(axis=0)


def out_of_fold(x, labels, seed):
    """A logistic regression's predictions, with 0 for a class that is no task's label."""
    predicted = np.zeros(labels.proba.shape)
    predicted[:, np.unique(labels.labels)] = replay.logistic_predictions(
        np.asarray(x), labels, seed
    )
    return predicted


def crowdlab_quality(x, votes, seed):
    return crowdlab(votes, out_of_fold(x, waum.majority_vote(votes, seed), seed)).quality


def label_quality(x, votes, seed):
    return waum.label(votes, x, seed=seed).label_quality


mine = {"Variability": variability, "CROWDLAB": crowdlab_quality, "Label quality": label_quality}
how = {"seed": seed, "epochs": epochs}
found = {
    k: {
        name: waum.compare_scores(mine, **case, votes_per_task=k, **how)
        for name, case in cases.items()
    }
    for k in few
}

# %% [markdown]
# ## Which score finds the ambiguous tasks?

# %% tags=["hide-input", "nbval-ignore-output"]
ROWS = ["Vote entropy", "WAUM per worker", "Stacked WAUM", "AUMC", *mine, "Ambiguity"]
covered = (
    f"The 95% intervals are over the {len(names)} languages or, on another crowd, over {draws} "
    "draws of its votes and its tasks."
)


def metric_table(results, metric):
    """Scores × crowds, for the crowds that have this metric."""
    frames = {name: each.to_frame() for name, each in results.items()}
    table = pd.DataFrame({name: own[metric] for name, own in frames.items() if metric in own})
    return table.loc[ROWS].rename_axis("score")


correlations, leads = {}, {}
for k in few:
    correlations[k] = metric_table(found[k], "correlation")
    best = correlations[k].drop("Ambiguity").idxmax()
    leads[k] = {name: each.gain("Ambiguity", best[name]) for name, each in found[k].items()}
    table = correlations[k].map("{:z.2f}".format)
    table.loc["Ceiling"] = [f"{each.ceiling:.2f}" for each in found[k].values()]
    table.loc["Ambiguity less the best other"] = [gap.written(2) for gap in leads[k].values()]
    caption = (
        f"From {named[k]} a task: the correlation with the other votes' disagreement. {covered}"
    )
    run.table(f"real_ambiguity_{k}", table, caption, stand_in=copies)

# %% [markdown]
# One vote cannot disagree with itself, so its entropy knows nothing, and there is nothing to weight: the
# stacked WAUM is then the AUMC. Where workers have few votes, a network for each has little to learn from.
# Showing more of CEBaB's and Sentiment's votes leaves fewer to judge by, so their ceilings fall, and the
# correlations with them.
#
# From three votes the variability points the wrong way. A likely reason is that a clear task's softmax climbs all the way
# to 1, and so varies more than that of a split task, which has nowhere to go.
#
# Unlike the other scores, the ambiguity has a unit. Does it mean what it says?


# %% tags=["hide-input", "nbval-ignore-output"]
def predicted_and_observed(result):
    pairs = zip(result.scores["Ambiguity"], result.draws, strict=True)
    tables = [
        pd.DataFrame({"predicted": -own, "observed": draw.disagreement}) for own, draw in pairs
    ]
    return pd.concat(tables, ignore_index=True).dropna()


tasks = {k: {name: predicted_and_observed(each) for name, each in found[k].items()} for k in few}
figure = calibration_figure({f"from {named[k]}": tasks[k] for k in few})
caption = "Each point is a fifth of a crowd's tasks, sorted by their ambiguity. The dashed line is perfect."
alt = "The observed disagreement against the predicted one, with a curve for each crowd."
run.figure("ambiguity_calibration", figure, caption, stand_in=copies, alt=alt)

means = {k: pd.DataFrame({name: own.mean() for name, own in tasks[k].items()}) for k in few}
excess = pd.DataFrame({named[k]: means[k].loc["predicted"] - means[k].loc["observed"] for k in few})
caption = "The mean ambiguity less the mean disagreement that was observed."
run.table("ambiguity_excess", excess.rename_axis("crowd"), caption, digits=2, stand_in=copies)

# %% [markdown]
# Single votes cannot show how often two workers agree on the *same* task, so $\kappa$ is then a guess. It
# cannot tell a picture that is hard for people from one that is hard for its features.
#
# ## Do the weights ever help?
#
# The W of the WAUM is the [trust](../../docs/glossary.md#trust) in each vote. We take it away by trusting
# everyone alike. Then we give it work to do, by adding simulated [spammers](../../docs/glossary.md#spammer):
# each worker gets a twin, who answers the same tasks at random. The judges are still the real people.


# %% tags=["nbval-ignore-output"]
def with_spammers(votes, seed):
    at_random = np.random.default_rng(seed).integers(votes.n_classes, size=votes.n_votes)
    return replace(
        votes,
        task=np.r_[votes.task, votes.task],
        worker=np.r_[votes.worker, votes.worker + votes.n_workers],
        label=np.r_[votes.label, at_random],
        worker_ids=np.arange(2 * votes.n_workers),
    )


def unweighted(x, votes, seed, recipe):
    return stacked(x, votes, seed, recipe, trust=lambda diagonal, softmax: 1.0)


def ambiguity(x, votes, seed, recipe):
    return -waum.ambiguity(votes, x, seed)


def spammed(score):
    return lambda x, votes, seed, recipe: score(x, with_spammers(votes, seed), seed, recipe)


plain = {"WAUM": stacked, "equal trust": unweighted, "ambiguity": ambiguity}
both = plain | {f"{name}, spammers": spammed(score) for name, score in plain.items()}
weights = {
    name: waum.compare_scores(both, **case, votes_per_task=most, rivals=[], **how)
    for name, case in cases.items()
}

# %% tags=["hide-input", "nbval-ignore-output"]
from_trust = {}
for crowd, added in {"real workers": "", "spammers added": ", spammers"}.items():
    from_trust[crowd] = {
        name: each.gain(f"WAUM{added}", f"equal trust{added}") for name, each in weights.items()
    }
    rows = {
        name: {score: f"{each.of(score + added).mean():z.2f}" for score in plain}
        | {"gain from the weights": str(from_trust[crowd][name])}
        for name, each in weights.items()
    }
    caption = f"The stacked WAUM's correlation from {named[most]} a task, with {crowd}. {covered}"
    note = "; ".join(filter(None, [copies, "the spammers are simulated" if added else ""]))
    table = pd.DataFrame(rows).T.rename_axis("crowd")
    run.table(f"weights_{crowd.replace(' ', '_')}", table, caption, stand_in=note)

# %% [markdown]
# ## What is in the pruned tail?
#
# A correlation is about all the tasks, but pruning takes only the lowest scores. A score can be low for three
# reasons, which call for different remedies. On CIFAR-10S we can tell them apart. A picture is of the first
# of these kinds that fits:
#
# 1. **Ambiguous**: the judges disagree as much as in a split of three to one, or more.
# 2. **Wrong label**: the majority of the votes that were shown is not the true class.
# 3. **Hard to learn**: even given the true labels of the other pictures, a classifier gets this one wrong.
# 4. **None of these**.

# %% tags=["nbval-ignore-output"]
KINDS = ["ambiguous", "wrong label", "hard to learn", "none of these"]
true_labels = waum.Aggregation(answers, np.eye(answers.n_classes)[y_train])
hard = out_of_fold(x_train, true_labels, seed).argmax(axis=1) != y_train


def kinds(draw):
    return np.select(
        [draw.disagreement >= 2 * 0.75 * 0.25, draw.wrong == 1, hard], KINDS[:3], KINDS[3]
    )


def tail(score):
    """The positions of the pruned pictures, the lowest first."""
    return np.argsort(score, kind="stable")[: max(1, round(share * len(score)))]


result = found[most]["CIFAR-10S"]
pruned = {"All the pictures": [kinds(draw) for draw in result.draws]} | {
    name: [
        kinds(draw)[tail(own)] for draw, own in zip(result.draws, result.scores[name], strict=True)
    ]
    for name in ROWS
}

# %% tags=["hide-input", "nbval-ignore-output"]
rows = {
    name: {kind: np.mean(np.array(own) == kind) for kind in KINDS} for name, own in pruned.items()
}
tails = pd.DataFrame(rows).T.rename_axis("the lowest by")
caption = (
    f"The share of each kind among the {share:.0%} of CIFAR-10S's pictures with the lowest scores, "
    f"from {named[most]}: means of {draws} draws."
)
run.table("pruned_tail", tails, caption, digits=2, stand_in=copies)

draw, lowest = result.draws[0], tail(result.scores["Stacked WAUM"][0])
majority = answers.classes[waum.majority_vote(draw.shown).labels]
others = judges.counts()[np.isin(judges.task_ids, answers.task_ids)]
for kind in KINDS[:3]:
    if len(chosen := lowest[kinds(draw)[lowest] == kind][:7]):
        notes = [cifar10h.in_words(own)[:3] for own in others[chosen]]
        caption = (
            f"{kind.capitalize()}: the pictures of this kind with the lowest stacked WAUM. Above each "
            f"is the majority of its {named[most]}, and below it are the judges' votes."
        )
        alt = f"A row of small photographs of the kind '{kind}', with the counts of their votes."
        figure = gallery(pixels[chosen], majority[chosen], notes, columns=7)
        run.figure(f"tail_{kind.replace(' ', '_')}", figure, caption, stand_in=copies, alt=alt)

# %% [markdown]
# On every crowd, `compare_scores` looks at the very end of the tail, and, if it is given true labels, at
# the wrong labels. The [AUROC](../../docs/glossary.md#auroc) is the chance that a wrong label scores lower than a
# right one. CEBaB's truth is the reviewer's own number of stars, which the text often does not give away.

# %% tags=["hide-input", "nbval-ignore-output"]
precisions = metric_table(found[most], "precision at 1%")
caption = (
    f"From {named[most]}: the share of the lowest 1% that is in the most disputed tenth of the tasks. "
    "Chance gives 0.10."
)
run.table("lowest_scores", precisions, caption, digits=2, stand_in=copies)

aurocs = metric_table(found[most], "wrong label AUROC")
caption = f"From {named[most]}: the AUROC for finding the tasks whose majority is wrong."
run.table("wrong_labels_auroc", aurocs, caption, digits=2, stand_in=copies)

# %% [markdown]
# The paper prunes in order to train a better classifier. Does the kind of tail matter for that? We follow
# [the protocol for real crowds](../13_real_crowds.ipynb), in which a logistic regression learns the labels of
# the kept pictures, and other pictures test it.

# %% tags=["nbval-ignore-output"]
methods = {"Ambiguity": ambiguity, "Label quality": label_quality}
trained = waum.compare(methods, replace(cifar, votes=draw.shown), draws, alpha=share, **how)

# %% tags=["hide-input", "nbval-ignore-output"]
prunings = [name for name in trained.labels if name in methods or "α" in name]
pays = {name: trained.gain(name, "WDS") for name in prunings}
table = pd.DataFrame({"gain": {name: gap.in_points() for name, gap in pays.items()}})
caption = (
    f"Points of test accuracy gained by pruning {share:.0%} of CIFAR-10S, from one draw of "
    f"{named[most]} a picture. The 95% intervals cover {draws} seeds and the test pictures."
)
run.table("real_ambiguity_gains", table.rename_axis("pruning"), caption, stand_in=copies)

# %% [markdown]
# ## Can we recover the difficulty $d$?
#
# [The talk](../12_talk.ipynb) ends on this question. In its simulator a picture has one colour, and each pixel
# switches to another with a chance $d$ between 0 and 0.6. We know $d$, so we can correlate each score with it.
# We take the talk's crowd of 25 workers, without and with its 17 spammers.


# %% tags=["nbval-ignore-output"]
def recovery(n_spammers, k):
    """A row per simulated crowd, with each score's rank correlation with d."""
    simulated = [
        waum.simulate.colour_crowd(
            waum.simulate.colour_tasks(s, size=16), s, n_workers=25, n_spammers=n_spammers
        )
        for s in seeds_from(seed, draws)
    ]
    xs, all_votes = [each.x_train for each in simulated], [each.votes for each in simulated]
    result = waum.compare_scores(mine, xs, all_votes, k, repetitions=1, **how)
    result.scores["The other votes' disagreement"] = [-draw.disagreement for draw in result.draws]
    return pd.DataFrame(
        {name: correlation(-own[n], each.difficulty) for name, own in result.scores.items()}
        for n, each in enumerate(simulated)
    )


def correlation(a, b):
    return spearmanr(a, b).statistic if np.ptp(a) else 0.0


recovered = {(n, k): recovery(n, k) for n in (0, 17) for k in few}

# %% tags=["hide-input", "nbval-ignore-output"]
columns = {}
for (n, k), own in recovered.items():
    heading = f"{named[k]}, {n or 'no'} spammers"
    columns |= {heading: own.mean(), f"{heading} sd": own.std()}
table = pd.DataFrame(columns).loc[[*ROWS, "The other votes' disagreement"]].rename_axis("score")
caption = f"The rank correlation with d, with simulated workers: mean ± sd of {draws} crowds."
run.table(
    "recovering_d", table, caption, digits=2, stand_in="pictures of 16 × 16 pixels, not 64 × 64"
)

# %% [markdown]
# A score that uses the pixels can beat all the other votes, since a picture shows its own $d$ by construction. So this
# is an easy test, which real tasks need not resemble. Among spammers, a single vote is mostly noise, and there the
# WAUM can even point the wrong way.
#
# ## What we found


# %% tags=["hide-input", "nbval-ignore-output"]
def leader(column):
    return f"{column.idxmax()} ({column.max():.2f})"


def spread(gains):
    return "{:+z.3f} to {:+z.3f}".format(*np.quantile([gap.mean for gap in gains.values()], [0, 1]))


least = few[0]
thrift = paired(found[least]["Colours"].of("Ambiguity"), found[most]["Colours"].of("Stacked WAUM"))
lines = [
    f"- **On the colours**, the ambiguity from {named[least]} less the stacked WAUM from "
    f"{named[most]} is {thrift.written(2)}.",
    *(
        f"- **From {named[k]}**, the ambiguity less the best other score is "
        + ", ".join(f"{gap.mean:+z.2f} on {name}" for name, gap in leads[k].items())
        + "."
        for k in few
    ),
    f"- **The weights** change the stacked WAUM's correlation by {spread(from_trust['real workers'])} "
    f"with real workers, and by {spread(from_trust['spammers added'])} with spammers added.",
    "- **The stacked WAUM's tail** on CIFAR-10S is "
    + ", ".join(f"{tails.at['Stacked WAUM', kind]:.0%} {kind}" for kind in KINDS)
    + f". Among all the pictures, {tails.at['All the pictures', 'ambiguous']:.0%} are ambiguous.",
    "- **Wrong labels** are best found by "
    + ", ".join(f"{leader(aurocs[name])} on {name}" for name in aurocs)
    + ".",
    f"- **The difficulty d** is best recovered from {named[most]} by "
    f"{leader(recovered[0, most][ROWS].mean())}, and among spammers by "
    f"{leader(recovered[17, most][ROWS].mean())}.",
]
say("\n".join(lines))

# %% [markdown]
# ## Checks

# %% tags=["hide-cell"]
colours = correlations[most]["Colours"]
run.check(colours["Stacked WAUM"] > colours["Vote entropy"], "the stacked WAUM beats counting")
run.check(colours["Stacked WAUM"] > colours["WAUM per worker"], "it beats a network per worker")
run.check(colours.idxmax() == "Ambiguity", "on the colours, the ambiguity is the best score")
run.check(excess[named[most]].abs().max() < 0.05, "its mean is near the observed disagreement")
run.check(
    all(abs(gap.mean) < 0.05 for gap in from_trust["real workers"].values()),
    "with real workers, the weights change little",
)
