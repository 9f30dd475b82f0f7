# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       languages: 6
#       repetitions: 2
# ---

# %% [markdown]
# # The paper's experiment on 110 crowds of people
#
# **The paper's simulated workers are three classifiers. Does the WAUM help when the workers are people?**
#
# A little, but not for the reason that the paper gives. On 110 crowds of people who named colours, a network
# learns about 1 point better from the WAUM's labels than from the majority vote. The plain shares of the votes do
# at least as well, so the gain comes from keeping the disagreement in the labels, and not from weighting the
# workers or dropping tasks. The score does find the colours on which people disagree, if one network learns
# everybody's votes.
#
# None of these data sets is in the paper.

# %% tags=["parameters"]
alpha = 0.1  # the share of the colour chips pruned
languages = 110  # how many to run
pictured = 79  # the language of the first figure, from 0 to 109; this one paints a clear picture
alphas = [0.1]  # the shares of tasks to prune on LabelMe and Music
repetitions = 5  # on LabelMe and Music
epochs = 150
seed = 0  # of the training on LabelMe and Music; a language's seed is its number
music_votes = ""  # another file of votes on Music's songs, in place of the published one
output = None

# %% tags=["hide-input"]
import warnings
from functools import partial

import pandas as pd

import waum
from companion.claims import change, main_comparisons, wins
from companion.plots import chart_figure, chip_colours, gains_figure, term_colours
from companion.run import Run, say
from waum.errors import MissingData
from waum.evaluation import BASELINES, paired, paper_recipe, random_name, waum_name

settings = {"languages": (languages, 110), "repetitions": (repetitions, 5), "alpha": (alpha, 0.1)}
run = Run("13_real_crowds", output, epochs=(epochs, 150), **settings)
ours, stacked = waum_name(alpha), waum_name(alpha, stacked=True)

# %% [markdown]
# ## What is this colour called?
#
# In the **World Color Survey** (Kay, Berlin and colleagues; CC BY 4.0), about 24 speakers of each of 110
# languages were shown the same 330 coloured chips, and asked to name each one. That is a crowd: a chip is a task,
# a speaker is a worker, and the language's colour words are the classes. Three numbers describe a chip, its
# lightness L\* and its coordinates a\* and b\*.
#
# Below, three speakers of one language name the whole chart, and the WAUM picks a tenth of the chips to prune.

# %%
chips, everyone = waum.datasets.colour_chips(), waum.datasets.colour_names(pictured)
three = everyone.keep_votes(everyone.worker < 3)
scores = waum.identify(chips[["L*", "a*", "b*"]], three, recipe=paper_recipe(epochs))
kept = waum.prune(three, scores, alpha, per_class=False)

# %% tags=["hide-input", "slide"]
answers = everyone.to_frame()
paint = term_colours(chips, answers)


def painted(table):
    return paint.loc[table["label"]].set_axis(table["task"])


charts = {"330 colours": chip_colours(chips)}
for n, (_, own) in enumerate(three.to_frame().groupby("worker"), start=1):
    charts[f"As speaker {n} names them"] = painted(own)
cut, judged = (
    "From those three, the WAUM drops the ×",
    f"As most of all {everyone.n_workers} speakers name them",
)
charts[cut] = painted(waum.weighted_dawid_skene(three).to_frame().dropna(subset="label"))
charts[judged] = painted(waum.majority_vote(everyone).to_frame().dropna(subset="label"))
figure = chart_figure(chips, charts, {cut: three.task_ids[three.voted & ~kept.kept]})
caption = (
    f"Language {pictured} of the World Color Survey. Each word is painted in the mean colour of the chips that it "
    "names, and pure white is no answer. The crosses mark the chips with the lowest stacked WAUM."
)
alt = "A chart of colours, and the same chart in a few flat colours for each speaker. Crosses lie mostly where two colour words meet."
run.figure("colour_chart", figure, caption, alt=alt)

# %% [markdown]
# The speakers agree in the middle of a word's region, and part ways at its edge. Such a chip is *ambiguous*: nobody
# is careless, and there is no one right answer. Most of the crosses lie on those edges.
#
# ## The experiment
#
# The survey has the size of the paper's simulations, so the network and the training of
# [Section 4](04_experiments.ipynb) run unchanged. In each language, 231 chips train and 99 test. A chip's true label is
# the majority of the speakers who do not vote. We fixed two designs, and the same four
# [main comparisons](04_fresh_draws.ipynb) as on the circles, before running them:
#
# 1. **Three speakers** vote on every training chip, as in the paper.
# 2. **Many speakers**, half of them, share the work, with three votes on each chip.
#
# Beside the paper's methods and our controls, we run [`waum.label`](../docs/labels.md), which corrects labels in
# place of dropping them.


# %%
def label(x, votes):
    with warnings.catch_warnings(action="ignore", category=waum.WaumWarning):
        return waum.label(votes, x)


designs = {
    "three speakers": waum.datasets.colour_survey,
    "many speakers": partial(waum.datasets.colour_survey, many_workers=True),
}
results = waum.compare(
    {"label": label}, designs, languages, alpha=alpha, classifier="network", epochs=epochs
)

# %% [markdown] tags=["slide"]
# **On 110 crowds of people, which labels will teach a network best: the majority's, Dawid–Skene's or the WAUM's?**

# %% tags=["hide-input", "slide-answer", "nbval-ignore-output"]
about = f"mean and 95% interval over {languages} languages of the World Color Survey"
over_mv = {
    name: {method: result.gain(method, "MV") for method in result.trials if method != "MV"}
    for name, result in results.items()
}
figure = gains_figure(over_mv, "gain over majority vote, in points of test accuracy")
alt = "Gains of one or two points for every kind of soft label, a loss for Dawid–Skene, and a large gain for the true labels."
caption = (
    f"Real workers: {about}. A hollow dot is not clear of zero. DS (Dawid–Skene) and GLAD model the "
    "workers, WDS is the weighted vote, and label is waum.label. Stacked means one network for all."
)
run.figure("colour_gains", figure, caption, alt=alt)

# %% tags=["hide-input", "nbval-ignore-output"]
for name, result in results.items():
    rows = {}
    for method in result.trials:
        accuracy, error = result.of(method), result.of(method, "ECE")
        rows[method] = {
            "right labels": 100 * result.of(method, "train accuracy").mean(),
            "test accuracy": 100 * accuracy.mean(),
            "gain over MV": "" if method == "MV" else result.gain(method, "MV").in_points(),
            "ECE": 100 * error.mean(),
            "fall from MV's": ""
            if method == "MV"
            else paired(result.of("MV", "ECE"), error).in_points(),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    caption = f"{name.capitalize()}, in percent: {about}. Right labels count the kept chips only."
    run.table(f"colours_{name.replace(' ', '_')}", table, caption, digits=1)

# %% [markdown]
# The [ECE](../docs/glossary.md#ece) measures how far a network's confidence is from its accuracy, so a fall is good. The four
# main comparisons take the method apart, and we add the pruning against as many chips dropped at random.

# %% tags=["hide-input"]
main = main_comparisons(alpha)
shown = main | {"the pruning, over random pruning": (ours, random_name(alpha))}
shown["the pruning, stacked, over random pruning"] = stacked, random_name(alpha)
table = pd.DataFrame(
    {
        name: {k: result.gain(*pair).in_points() for k, pair in shown.items()}
        for name, result in results.items()
    }
)
run.table(
    "colour_main", table.rename_axis("comparison"), f"Gains in points of test accuracy: {about}."
)

# %% [markdown]
# So the WAUM does beat the majority here, in both designs. But naive soft labels do too, and once the labels are
# soft, neither the weighting nor the pruning adds to that. Dawid–Skene does badly, as it must estimate a whole
# confusion matrix for each speaker, over as many as 79 words, from at most 231 votes. It is a real merit of
# Algorithm 1 that it builds on those estimates, and does not share their failure. `label` gets the most labels right of the
# methods that keep every chip, yet its network is no better: the network already has the features that mended them.
#
# ### What these crowds cannot show
#
# Speakers differ in their vocabulary. They do not hurry, guess or cheat, as paid workers may, so there are no
# spammers here for the weighting to find. Three features leave a network little to learn by heart, and that is where
# [pruning pays most](beyond/15_when_pruning_helps.ipynb). The languages share their chips, so the intervals speak for other crowds on this
# chart, and not for other tasks. And in a few languages our copy has lost a word: it reads the abbreviation
# "NA" as a blank.
#
# ## Does the score find the ambiguous chips?
#
# A score can be right about which tasks are ambiguous even if dropping them does not help. To test that,
# [`waum.compare_scores`](../docs/ambiguity.md) shows each score one or three of a chip's votes, and then asks how well it
# ranks the chips by the disagreement of the *other* speakers. The rivals are the entropy of the votes shown, and
# `waum.ambiguity`, a formula that needs no network. That formula was designed on the first 55 languages, so we use the others.

# %%
unseen = [waum.datasets.colour_names(n) for n in range(55, 55 + max(languages // 2, 2))]
x = [chips[["L*", "a*", "b*"]].to_numpy()] * len(unseen)
rivals = ["Vote entropy", "WAUM per worker", "Stacked WAUM", "Ambiguity"]
found = {
    n_votes: waum.compare_scores(
        {}, x, unseen, n_votes, repetitions=1, rivals=rivals, epochs=epochs
    )
    for n_votes in (1, 3)
}

# %% tags=["hide-input", "nbval-ignore-output"]
columns = {}
for n_votes, result in found.items():
    means = {name: paired(result.of(name), 0) for name in rivals}
    cells = {
        name: f"{mean:.2f} [{low:.2f}, {high:.2f}]" for name, (mean, low, high) in means.items()
    }
    columns["from one vote" if n_votes == 1 else "from three votes"] = cells | {
        "a perfect score": f"{result.ceiling:.2f}"
    }
caption = (
    "The rank correlation of each score with the disagreement of the speakers that it did not see: mean and "
    f"95% interval over {len(unseen)} languages. A perfect score stays under 1, as few speakers judge it."
)
run.table("colour_ambiguity", pd.DataFrame(columns).rename_axis("score"), caption)

# %% [markdown]
# [Real ambiguity](beyond/22_real_ambiguity.ipynb) runs this test on paid workers, and shows what the pruned tasks are.
#
# ## Two crowds of paid workers
#
# Mechanical Turk workers labelled both of these, and some of them are poor:
#
# - **LabelMe** (Rodrigues and Pereira, 2018): photographs of 8 kinds of scene, as 512 features from a pretrained network.
# - **Music** (Rodrigues, Pereira and Ribeiro, 2013): song excerpts of 10 genres, as 124 audio features.
#
# With so many features and so few tasks, the classifier is a [logistic regression](../docs/compare.md#the-two-classifiers). Each is
# one crowd, so its intervals cover the seeds and the test tasks, and say nothing about other workers.

# %% tags=["nbval-ignore-output"]
crowds = {"LabelMe": waum.datasets.labelme()}
try:
    crowds["Music"] = waum.datasets.music(music_votes)
except MissingData as error:
    run.lacks(error)
paid = waum.compare({}, crowds, repetitions, alpha=alphas, seed=seed, epochs=epochs)

# %% tags=["hide-input", "nbval-ignore-output"]
for name, result in paid.items():
    table = result.table()[["train accuracy", "test accuracy", "test accuracy sd", "ECE", "ECE sd"]]
    table["gain over WDS, in points"] = [
        result.gain(method, "WDS").in_points() for method in table.index
    ]
    caption = (
        f"{name}, real workers: mean ± sd over {repetitions} seeds, and the 95% interval of the gain. The classifier "
        f"is {result.classifier}. Train accuracy is that of the labels, on the kept tasks."
    )
    run.table(name.lower(), table, caption, n=repetitions)

# %% [markdown]
# Pruning raises the train accuracy by construction, since only the kept tasks count. The test accuracy is what matters.
# Here the weighting can pay: on Music it is well ahead of the plain shares. These two tables, `label` and the scores of
# ambiguity use 32-bit numbers, so their last digits can differ on another processor.
#
# ## What we found

# %% tags=["hide-input", "nbval-ignore-output"]
lines = []
for name, result in results.items():
    parts = [f"{title} {change(result.gain(*pair), 'accuracy')}" for title, pair in main.items()]
    lines.append(f"- With **{name}**, {'; '.join(parts)}.")
for name, result in paid.items():
    for share in alphas:
        row = waum_name(share, stacked=True)
        gains = {other: result.gain(row, other) for other in [*BASELINES, "WDS"]}
        lines.append(f"- On **{name}**, {row} is {wins(gains)}.")
say("\n".join(lines))

# %% [markdown]
# To put a method of your own in these tables, see [`waum.compare`](../docs/compare.md).
#
# ## Exercise
#
# Replace the `...` and run the cell.
#
# **Build.** A classifier that only averages cannot learn wrong labels by heart. Write the *nearest class
# centroid*: average the features of each class, weighted by the soft labels, and give each row of `x_new` the
# class whose average has the largest cosine with it. Then try it on LabelMe.

# %% tags=["exercise"]
from companion.exercises import check


def nearest_centroid(x, proba, x_new):
    return ...


check("nearest_centroid", nearest_centroid)

# %% [markdown]
# ## Bookkeeping and checks

# %% tags=["hide-cell", "nbval-ignore-output"]
files = {"three speakers": "colour_survey", "many speakers": "colour_survey_many_speakers"}
for name, result in results.items():
    pairs = dict.fromkeys([*((method, "MV") for method in over_mv[name]), *shown.values()])
    run.claim_gains(name, result, pairs)
    index = pd.MultiIndex.from_tuples(pairs, names=["method", "against"])
    rows = [(languages, *result.gain(*pair)) for pair in pairs]
    table = pd.DataFrame(rows, index, ["crowds", "gain", "low", "high"])
    run.table(
        files[name], table, f"{name.capitalize()}, every gain in test accuracy as a share: {about}."
    )

for name, result in paid.items():
    for share in alphas:
        row = waum_name(share, stacked=True)
        where = f"{name}: {repetitions} seeds, and the test tasks"
        sides = result.right[row], result.right["WDS"]
        run.claim(
            f"{row} is more accurate than WDS", where, *sides, crowd=name, method=row, against="WDS"
        )

for rival in ("WAUM per worker", "Stacked WAUM", "Ambiguity"):
    claim = f"{rival} finds the ambiguous chips better than the entropy of the votes"
    sides = found[3].of(rival), found[3].of("Vote entropy")
    fields = {"method": rival, "against": "Vote entropy", "metric": "correlation"}
    run.claim(claim, f"three votes: {len(unseen)} crowds", *sides, crowd="colour survey", **fields)

for name, result in results.items():
    run.check(result.gain(ours, "MV").mean > 0, f"with {name}, the WAUM beats the majority")
    run.check(result.gain(ours, "Naive soft").low < 0, f"with {name}, it does not beat naive soft")
    run.check(result.gain(ours, "WDS").low < 0, f"with {name}, pruning does not clearly help")
    run.check(result.gain("DS", "MV").high < 0, f"with {name}, Dawid–Skene is behind the majority")
run.check(
    found[3].gain("Stacked WAUM", "Vote entropy").low > 0, "the stacked WAUM beats the entropy"
)
