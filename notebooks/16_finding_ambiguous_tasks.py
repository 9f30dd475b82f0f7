# ---
# jupyter:
#   waum:
#     check:
#       draws: 2
#       epochs: 6
#       real: [labelme]
#       votes_per_task: [3]
#     group: beyond
#     quick:
#       draws: 2
#       epochs: 6
#       real: [labelme]
#       votes_per_task: [3]
# ---

# %% [markdown]
# # Does the WAUM find the ambiguous tasks?
#
# **The talk ends by asking how a task's difficulty can be retrieved. Where the true difficulty is
# known, does the WAUM rank tasks by it, and better than simpler scores do?**

# %% tags=["parameters"]
votes_per_task = [1, 3, 10]
draws = 6  # fresh crowds for each simulator and number of votes; seeds on each real crowd
real = ["labelme", "music"]
epochs = 150
seed = 0
output = "../results"

# %%
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import entropy, spearmanr
from sklearn.metrics import roc_auc_score

import waum
from waum.paper.beyond import crowdlab, real_crowds, scaled
from waum.paper.experiment import seeds_from
from waum.paper.paired import Difference, paired
from waum.paper.run import Run, say
from waum.plots.beyond import means_figure
from waum.scoring.folds import out_of_fold
from waum.scoring.relabel import PREDICTOR

run = Run("16_finding_ambiguous_tasks", output, draws=(draws, 6), epochs=(epochs, 150))
seeds = seeds_from(seed, draws)
predictor = replace(PREDICTOR, epochs=min(epochs, PREDICTOR.epochs))
warnings.filterwarnings("ignore", "no task has two votes")  # some crowds below are built that way

# %% [markdown]
# ## Six scores
#
# A task's *consensus* is its likeliest class under weighted Dawid–Skene.
#
# | score | a task is suspect when | uses the features |
# |---|---|---|
# | WAUM per worker | each worker's own network is slow to learn their vote (Algorithm 1) | yes |
# | WAUM stacked | one network for all workers is slow to learn its votes (Algorithm 5) | yes |
# | AUM | a network is slow to learn its consensus (Pleiss et al., with their margin) | yes |
# | entropy | its vote shares $p$ have a large $-\sum_k p_k \log p_k$ | no |
# | GLAD | its estimated easiness $\beta$ is small | no |
# | CROWDLAB | a weighted mean of its votes and of an out-of-fold prediction is unsure (cleanlab) | yes |
#
# The first three train the paper's network. CROWDLAB gets the predictions of a network with one hidden
# layer, the one of [the notebook on labels](18_features_in_the_label.ipynb). With a single vote per
# task cleanlab does not run CROWDLAB, so the predicted probability of that vote stands in for it.


# %%
def suspicion(crowd, s):
    """Tasks × scores, each signed so that higher is more suspect."""
    x, votes, n = crowd.x_train, crowd.votes, crowd.votes.n_tasks
    consensus = waum.weighted_dawid_skene(votes)
    as_one_worker = waum.Votes.from_matrix(consensus.labels[:, None], range(votes.n_classes))
    peer = crowdlab(votes, out_of_fold(x, votes, [consensus], predictor, s)[0])
    of_consensus, agrees = np.zeros(n), votes.label == consensus.labels[votes.task]
    of_consensus[votes.task[agrees]] = peer.vote_quality[agrees]
    scores = {
        "WAUM per worker": waum.identify(x, votes, False, s, epochs=epochs).waum,
        "WAUM stacked": waum.identify(x, votes, True, s, epochs=epochs).waum,
        "AUM": waum.identify(x, as_one_worker, True, s, epochs=epochs, margin="other").waum,
        "entropy": -entropy(np.sort(votes.counts()), axis=1),
        "GLAD": waum.glad(votes).easiness,
        "CROWDLAB": peer.quality,
        "CROWDLAB of our consensus": of_consensus,
    }
    return -pd.DataFrame(scores)


# %% [markdown]
# The seventh column is for the real crowds, below. We judge a score in two ways. Its **AUROC** is the
# chance that an ambiguous task is more suspect than another one: 0.5 is a coin, 1 is perfect. Its
# **rank correlation** is Spearman's, with the true difficulty. A score that is the same for every task
# gets 0.5 and 0.


# %%
def judged(scores, ambiguous, difficulty):
    def both(score):
        correlation = spearmanr(score, difficulty).statistic if score.nunique() > 1 else 0.0
        return {"AUROC": roc_auc_score(ambiguous, score), "rank correlation": correlation}

    return pd.DataFrame({name: both(score) for name, score in scores.items()})


# Four tasks, the last two ambiguous: of the four mixed pairs, this score orders three rightly.
judged(pd.DataFrame({"a score": [0.1, 0.6, 0.4, 0.9]}), [0, 0, 1, 1], [0, 1, 2, 3])

# %% [markdown]
# ## Where the difficulty is known
#
# In **three_difficulties** the ambiguous tasks are the random ones, and they lie on the class boundary.
# In **colours** the difficulty is the chance that a pixel has another colour, from 0 to 0.6, and we
# call a picture ambiguous above 0.4. In both the features show the difficulty, by construction: this
# is a fair field for the scores that use them, and a real crowd may be less kind.


# %% tags=["nbval-ignore-output"]
def difficulties(s, n_votes):
    crowd = waum.simulate.three_difficulties(s, n_tasks=500, votes_per_task=n_votes)
    return crowd, crowd.difficulty == 2


def colours(s, n_votes):
    crowd = scaled(waum.simulate.colours(s, votes_per_task=n_votes))
    return crowd, crowd.difficulty > 0.4


results = {}
for draw in (difficulties, colours):
    for n_votes in votes_per_task:
        for s in seeds:
            crowd, ambiguous = draw(s, n_votes)
            scores = suspicion(crowd, s).iloc[:, :6]
            results[crowd.name, n_votes, s] = judged(scores, ambiguous, crowd.difficulty)
runs = pd.concat(results, names=["simulator", "votes per task", "seed", "metric"]).droplevel("seed")

# %% tags=["nbval-ignore-output"]
auroc = runs.xs("AUROC", level="metric")
single = "with one vote per task, CROWDLAB is the predicted probability of that vote"
note = single if 1 in votes_per_task else ""
panels = {name: own.droplevel(0) for name, own in auroc.groupby("simulator", sort=False)}
caption = f"Finding the ambiguous tasks: mean of {draws} simulated crowds, with its 95% interval."
run.figure("ambiguous_auroc", means_figure(panels, 2, "AUROC"), caption, stand_in=note)
means = runs.groupby(["metric", "simulator", "votes per task"], sort=False).mean()
caption = f"Means over {draws} crowds with simulated workers."
means = means.sort_index(level=0, sort_remaining=False)
run.table("ambiguous_scores", means, caption, digits=2, stand_in=note)

# %% [markdown]
# A single vote cannot disagree with itself, so there the entropy knows nothing, and GLAD next to
# nothing: whatever the other scores find, they find in the features. With more votes, the votes alone
# say more.
#
# All the scores see the same crowds, so we can subtract within a crowd:

# %% tags=["nbval-ignore-output"]
ours = "WAUM stacked"
leads = {
    setting: {name: paired(own[ours], own[name]) for name in own if name != ours}
    for setting, own in auroc.groupby(level=[0, 1], sort=False)
}
table = pd.DataFrame(leads).T.map(lambda gap: "{:+.2f} [{:+.2f}, {:+.2f}]".format(*gap))
caption = "The stacked WAUM's lead in AUROC over each score [95% interval], with simulated workers."
run.table("ambiguous_leads", table.rename_axis(auroc.index.names), caption, stand_in=note)

# %% [markdown]
# ## Real crowds: which consensus is wrong?
#
# Nobody knows the difficulty of a LabelMe photograph or of a song, but their true classes are known. So
# we ask for something near it, and as useful: to find the tasks whose consensus is wrong. The true
# labels only mark the answers.
#
# CROWDLAB scores its own consensus, which it may already have corrected. To be fair to it, we also read
# the probability that it gives to ours.

# %% tags=["nbval-ignore-output"]
on_real, rows = {}, {}
for crowd in real_crowds(run, real):
    wrong = waum.weighted_dawid_skene(crowd.votes).labels != crowd.y_train
    each = [suspicion(crowd, s) for s in seeds]
    on_real[crowd.name] = pd.DataFrame([judged(s, wrong, wrong).loc["AUROC"] for s in each])
    # The interval draws the tasks again, and one of the seeds, the same for every score.
    rng, again = np.random.default_rng(seed), []
    for n in range(200):
        tasks = rng.integers(len(wrong), size=len(wrong))
        ranks = each[n % draws].iloc[tasks].rank()
        again.append((ranks[wrong[tasks]].mean() - ranks[~wrong[tasks]].mean()) / len(tasks))
    again, mean = pd.DataFrame(again), on_real[crowd.name].mean()
    spread = 1.96 * again.sub(again[ours], axis=0).std()
    lead = {k: Difference(d, d - spread[k], d + spread[k]) for k, d in (mean[ours] - mean).items()}
    leads[crowd.name, "all"] = {name: gap for name, gap in lead.items() if name != ours}
    rows[f"{crowd.name}: AUROC"] = mean
    rows[f"{crowd.name}: lead of {ours}"] = pd.Series(leads[crowd.name, "all"]).map(str)
    say(f"On {crowd.name}, {wrong.mean():.1%} of the consensus labels are wrong.")
if rows:
    table = pd.DataFrame(rows).loc[mean.index].rename_axis("score")
    caption = f"Finding wrong consensus labels: mean of {draws} seeds [95% bootstrap interval]."
    run.table("ambiguous_real_crowds", table, caption)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
verdicts = pd.DataFrame(leads).T.map(Difference.verdict, na_action="ignore")
if on_real:  # there, CROWDLAB is judged on the same labels as the others
    verdicts["CROWDLAB"] = verdicts.pop("CROWDLAB of our consensus").fillna(verdicts["CROWDLAB"])
tally = "; ".join(
    f"{name} {(own == 'holds').sum()} to {(own == 'does not hold').sum()}"
    for name, own in verdicts.items()
)
say(f"- The stacked WAUM's clear wins to its clear losses, in {len(verdicts)} settings: {tally}.")
if 1 in votes_per_task:
    alone = auroc.xs(1, level="votes per task").groupby("simulator", sort=False).mean()
    listed = " and ".join(f"{value:.2f} on {name}" for name, value in alone[ours].items())
    say(f"- With one vote per task, its AUROC is {listed}.")

# %% [markdown]
# At the default parameters, no score wins everywhere. The stacked WAUM is better than the votes alone, and
# safer than the per-worker one: score with `stacked=True` unless every worker has hundreds of votes. But it
# is close to the plain AUM, and CROWDLAB, with its other classifier, is often ahead.
#
# With a single vote per task, the WAUM finds in the features what the votes cannot say on
# three_difficulties, but not on colours. Pruning pays there all the same, because
# [it drops mostly wrong labels](15_when_pruning_helps.ipynb), on plain and ambiguous pictures alike.
#
# Training varies a little between machines, so the last cell holds the finding on three_difficulties to a
# tolerance.

# %%
if run.full and 1 in votes_per_task:
    found = alone.loc["three_difficulties"]
    assert found[ours] > found[["entropy", "GLAD"]].max() + 0.1
