# ---
# jupyter:
#   waum:
#     check: quick
#     group: beyond
#     quick:
#       draws: 1
#       epochs: 90
#       real: [music]
#       votes_per_task: [1, 3]
# ---

# %% [markdown]
# # Does the WAUM find the ambiguous tasks?
#
# **In a simulation we know how difficult each task really is. Does the WAUM pick out the difficult ones, and
# better than simpler scores do?**
#
# It beats the scores that see only the votes, and can work from a single vote per task. Its stacked form is
# safer than the per-worker one. But it is close to the plain AUM, and CROWDLAB is often ahead.
# [Real ambiguity](22_real_ambiguity.ipynb) asks the same of pictures that people disagreed about.

# %% tags=["parameters"]
votes_per_task = [1, 3, 10]
draws = 4  # fresh crowds for each simulator and number of votes; seeds on each real crowd
real = ["labelme", "music"]
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy, spearmanr
from sklearn.metrics import roc_auc_score

import waum
from companion.beyond import crowdlab, real_crowds, scaled
from companion.plots.beyond import means_figure
from companion.run import Run, say
from waum.evaluation.paired import Difference, paired
from waum.evaluation.protocol import seeds_from
from waum.scoring.pruning import out_of_fold
from waum.scoring.relabel import PREDICTOR

run = Run("16_finding_ambiguous_tasks", output, draws=(draws, 4), epochs=(epochs, 150))
seeds, short = seeds_from(seed, draws), max(1, epochs // 3)
predictor = replace(PREDICTOR, epochs=min(epochs, PREDICTOR.epochs))
warnings.filterwarnings("ignore", "no task has two votes")  # some crowds below are built that way
warnings.filterwarnings("ignore", "the median worker has")  # we measure what that warning is about

# %% [markdown]
# ## Six scores
#
# A task's *consensus* is its likeliest class under [WDS](../docs/glossary.md#wds).
#
# | score | a task is suspect when | uses the features |
# |---|---|---|
# | WAUM per worker | each worker's own network is slow to learn their vote ([Algorithm 1](03_waum.ipynb)) | yes |
# | [WAUM stacked](../docs/glossary.md#stacked-waum) | one network for all workers is slow to learn its votes | yes |
# | [AUM](../docs/glossary.md#aum) | a network is slow to learn its consensus | yes |
# | entropy | its vote shares $p$ are spread out: $-\sum_k p_k \log p_k$ is large | no |
# | [GLAD](../docs/glossary.md#glad) | that model of the votes estimates it to be hard | no |
# | [CROWDLAB](../docs/glossary.md#crowdlab) | a mean of its votes and of a classifier's prediction is unsure | yes |


# %% tags=["hide-input"]
def suspicion(crowd, s):
    """Tasks × scores, each signed so that higher is more suspect."""
    x, votes = crowd.x_train, crowd.votes
    consensus = waum.weighted_dawid_skene(votes)
    as_one_worker = waum.Votes.from_matrix(consensus.labels[:, None], range(votes.n_classes))
    peer = crowdlab(votes, out_of_fold(x, votes, [consensus], predictor, s)[0])
    of_consensus, agrees = np.zeros(votes.n_tasks), votes.label == consensus.labels[votes.task]
    of_consensus[votes.task[agrees]] = peer.vote_quality[agrees]
    scores = {
        "WAUM per worker": waum.identify(x, votes, False, s, epochs=epochs).waum,
        "WAUM stacked": waum.identify(x, votes, True, s, epochs=epochs).waum,
        "AUM": waum.identify(x, as_one_worker, True, s, epochs=epochs, margin="other").waum,
        "entropy": -entropy(np.sort(votes.counts()), axis=1),
        "GLAD": waum.glad(votes).easiness,
        "CROWDLAB": peer.quality,
        "CROWDLAB of our consensus": of_consensus,
        "WAUM stacked, short": waum.identify(x, votes, True, s, epochs=short).waum,
    }
    return -pd.DataFrame(scores)


# %% [markdown]
# We judge a score by its [AUROC](../docs/glossary.md#auroc): the chance that an ambiguous task looks more suspect
# than a plain one. A coin gets 0.5, and a perfect score 1. Take two plain tasks and two ambiguous ones. They make
# four mixed pairs, and this score puts three of them in the right order:

# %%
roc_auc_score(y_true=[0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])

# %% [markdown]
# ## Where the difficulty is known
#
# - In **three_difficulties** ([Appendix E](10_appendix_e_extensions.ipynb)) the workers answer the ambiguous tasks
#   at random, and those lie on the class boundary.
# - In **colours** ([the talk](12_talk.ipynb)) the difficulty is the chance that a pixel has another colour, from 0 to
#   0.6. We call a picture ambiguous above 0.4.
#
# In both, the features show the difficulty by construction. A real crowd may be less kind to the scores that use them.


# %% tags=["hide-input", "nbval-ignore-output"]
def difficulties(s, n_votes):
    crowd = waum.simulate.three_difficulties(s, n_tasks=500, votes_per_task=n_votes)
    return crowd, crowd.difficulty == 2


def colours(s, n_votes):
    crowd = scaled(waum.simulate.colours(s, votes_per_task=n_votes))
    return crowd, crowd.difficulty > 0.4


def judged(score, ambiguous, difficulty):
    correlation = spearmanr(score, difficulty).statistic if score.nunique() > 1 else 0.0
    return pd.Series({"AUROC": roc_auc_score(ambiguous, score), "rank correlation": correlation})


results = {}
for draw in (difficulties, colours):
    for n_votes in votes_per_task:
        for s in seeds:
            crowd, ambiguous = draw(s, n_votes)
            scores = suspicion(crowd, s).drop(columns="CROWDLAB of our consensus")
            results[crowd.name, n_votes, s] = scores.apply(
                judged, args=(ambiguous, crowd.difficulty)
            )
runs = pd.concat(results, names=["simulator", "votes per task", "seed", "metric"]).droplevel("seed")
auroc = runs.xs("AUROC", level="metric")
auroc_short = auroc.pop("WAUM stacked, short")

single = "with one vote per task, CROWDLAB is the predicted probability of that vote"
note = single if 1 in votes_per_task else ""
panels = {name: own.droplevel(0) for name, own in auroc.groupby("simulator", sort=False)}
caption = f"Finding the ambiguous tasks: mean of {draws} simulated crowds, with its 95% interval."
run.figure("ambiguous_auroc", means_figure(panels, 2, "AUROC"), caption, stand_in=note)

# %% [markdown]
# A single vote cannot disagree with itself, so there the entropy knows nothing, and GLAD next to nothing. Whatever
# the other scores find, they find in the features.
#
# The length of the training matters too. Once a network has memorised its votes, every margin is large, and further
# epochs say nothing about the task. So we also score with a third of the epochs:

# %% tags=["hide-input", "nbval-ignore-output"]
for name in panels:
    say(
        f"- On {name}, the stacked WAUM's mean AUROC is {auroc.loc[name, 'WAUM stacked'].mean():.2f} "
        f"after {epochs} epochs, and **{auroc_short[name].mean():.2f}** after a short run of {short}."
    )

# %% [markdown]
# ## Real crowds: which consensus is wrong?
#
# Nobody knows the difficulty of a [LabelMe photograph or a song](13_real_crowds.ipynb), but their true classes are
# known. So we ask a related question: which tasks have a wrong consensus? CROWDLAB scores its own consensus, which it
# may already have corrected, so we also show the probability that it gives to ours. The last row is the short run
# again, which can also be too short for the network to learn the classes.

# %% tags=["hide-input", "nbval-ignore-output"]
ours = "WAUM stacked"


def lead_over_each(scores, wrong, mean):
    """Our lead in AUROC. Its interval resamples the tasks, and takes each seed in turn."""
    rng, resampled = np.random.default_rng(seed), []
    for n in range(200):
        tasks = rng.integers(len(wrong), size=len(wrong))
        ranks = scores[n % draws].iloc[tasks].rank()
        resampled.append((ranks[wrong[tasks]].mean() - ranks[~wrong[tasks]].mean()) / len(tasks))
    resampled = pd.DataFrame(resampled)
    half = 1.96 * resampled.sub(resampled[ours], axis=0).std()
    lead = mean[ours] - mean.drop(ours)
    return {name: Difference(d, d - half[name], d + half[name]) for name, d in lead.items()}


real_leads, rows = {}, {}
for crowd in real_crowds(run, real):
    wrong = waum.weighted_dawid_skene(crowd.votes).labels != crowd.y_train
    scores = [suspicion(crowd, s) for s in seeds]
    mean = pd.DataFrame([{k: roc_auc_score(wrong, own[k]) for k in own} for own in scores]).mean()
    real_leads[crowd.name] = lead_over_each(scores, wrong, mean)
    rows[f"{crowd.name}: AUROC"] = mean
    rows[f"{crowd.name}: lead of {ours}"] = pd.Series(real_leads[crowd.name]).map(str)
if rows:
    table = pd.DataFrame(rows).loc[mean.index].rename_axis("score")
    caption = f"Finding wrong consensus labels: mean of {draws} seeds [95% bootstrap interval]."
    run.table("ambiguous_real_crowds", table, caption, digits=2)

# %% [markdown]
# ## What we found
#
# A lead is *clear* when its [paired interval](../docs/glossary.md#paired-interval) excludes zero.

# %% tags=["hide-input", "nbval-ignore-output"]
leads = {
    setting: {name: paired(own[ours], own[name]) for name in own if name != ours}
    for setting, own in auroc.groupby(level=[0, 1], sort=False)
}
on_same_labels = [
    own | {"CROWDLAB": own["CROWDLAB of our consensus"]} for own in real_leads.values()
]
verdicts = pd.DataFrame([*leads.values(), *on_same_labels])[auroc.columns.drop(ours)]
lines = [
    f"- Against **{name}**, the stacked WAUM is clearly ahead in {(own == 'holds').sum()} of the "
    f"{len(own)} settings, and clearly behind in {(own == 'does not hold').sum()}."
    for name, own in verdicts.map(Difference.verdict).items()
]
say("\n".join(lines))

# %% [markdown]
# Score with `stacked=True` unless every worker has hundreds of votes. And a score need not find ambiguity to be
# of use: on colours with one vote, [pruning pays by dropping wrong labels](15_when_pruning_helps.ipynb).
#
# ## Bookkeeping and checks
#
# The AUM has the margin of Pleiss et al. CROWDLAB is cleanlab's, with the
# [out-of-fold](../docs/glossary.md#out-of-fold) predictions of a network with one hidden layer. The folded tables add
# each score's rank correlation with the true difficulty, and each lead with its interval.

# %% tags=["hide-cell", "nbval-ignore-output"]
means = runs.groupby(["metric", "simulator", "votes per task"], sort=False).mean()
means = means.sort_index(level=0, sort_remaining=False)
caption = f"Means over {draws} crowds with simulated workers."
run.table("ambiguous_scores", means, caption, digits=2, stand_in=note)

table = pd.DataFrame(leads).T.map(lambda gap: "{:+.2f} [{:+.2f}, {:+.2f}]".format(*gap))
caption = "The stacked WAUM's lead in AUROC over each score [95% interval], with simulated workers."
run.table("ambiguous_leads", table.rename_axis(auroc.index.names), caption, stand_in=note)

# %% tags=["hide-cell"]
overall, votes_only = auroc.mean(), ["entropy", "GLAD"]
run.check(
    overall[ours] > overall[votes_only].max() + 0.05,
    "on the simulators, the stacked WAUM beats the scores that see only the votes",
)
run.check(
    overall[ours] > overall["WAUM per worker"] + 0.03, "the stacked WAUM beats the per-worker one"
)
run.check(abs(overall[ours] - overall["AUM"]) < 0.05, "the stacked WAUM is close to the plain AUM")
colours_mean = auroc.loc["colours"].mean()
run.check(colours_mean["CROWDLAB"] > colours_mean[ours], "on colours, CROWDLAB is ahead")
if 1 in votes_per_task:
    run.check(
        means.at[("AUROC", "three_difficulties", 1), ours] > 0.75,
        "on three_difficulties, one vote per task gives the stacked WAUM an AUROC above 0.75",
    )
for name, lead in real_leads.items():
    run.check(
        all(lead[score].mean > 0 for score in votes_only),
        f"on {name}, the stacked WAUM finds wrong labels better than the votes alone do",
    )
