# ---
# jupyter:
#   waum:
#     alone: true
# ---

# %% [markdown]
# # Section 5. Conclusion: what holds
#
# **Which of the paper's numbers and claims hold when everything is run again?**
#
# The WAUM does pick out ambiguous tasks, but on the paper's crowds dropping them rarely helps. Where
# Algorithm 1 gains accuracy, the gain mostly comes from weighting the votes.
#
# The tables of the two-class crowds mostly come out as printed. Table 3, on three classes, does not
# hold: in our run Dawid–Skene is ahead of the WAUM. The printed ranking returns if Dawid–Skene ends
# at a second [optimum](../docs/glossary.md#local-optimum), which is likelier and has worse labels.
#
# The lines below are computed from what the other notebooks saved, so run `make paper` first.

# %% tags=["parameters"]
results = None  # the folder that `make paper` wrote; None is the project's results/
output = None

# %% tags=["hide-input"]
import pandas as pd

from companion import causes, scorecard
from companion.plots import display
from companion.plots.charts import intervals_figure
from companion.run import Run, results_folder, say
from waum.evaluation.paired import Difference

folder = results_folder(results)
card, claims = scorecard.scorecard(folder), scorecard.claims(folder)
if card["ours"].isna().all():
    raise scorecard.NoResults(f"No results in {folder}. Run `make paper`, then this notebook.")

run = Run("05_conclusion", output)
quick = "quick profile" if card["reason"].str.contains("quick profile").any() else ""

# %% [markdown]
# ## Table by table
#
# A number *matches* if ours is within about 0.02 of the paper's; the full rule is
# below. A [stand-in](../docs/glossary.md#stand-in) is a cheaper experiment, whose numbers are not judged.

# %% tags=["hide-input", "nbval-ignore-output"]
TABLES = {
    "Table 1": ("what each method takes into account", "02_related_work"),
    "Table 2": ("the methods on two_circles", "04_experiments"),
    "Table 3": ("the methods on three_circles", "04_experiments"),
    "Table 4": ("the methods on CIFAR-10H", "11_appendix_f_cifar10h"),
    "Table 5": ("training with added noise", "09_appendix_d_simulations"),
    "Table 6": ("the methods on make_classification", "09_appendix_d_simulations"),
    "Table 7": ("the methods on two_moons", "09_appendix_d_simulations"),
    "Table 8": ("easy, hard and random tasks", "10_appendix_e_extensions"),
    "Table 9": ("iterating the WAUM", "10_appendix_e_extensions"),
    "Table 10": ("one network for all the workers", "10_appendix_e_extensions"),
    "Talk": ("two accuracies, with and without spammers", "12_talk"),
    "Talk's paper": ("the conference paper behind the talk, with twelve more", "12_talk"),
}


def table_verdict(rows):
    """Whether a table holds, from its rows of the scorecard, and why."""
    n = rows["verdict"].value_counts().reindex(scorecard.VERDICTS, fill_value=0)
    judged = n["reproduced"] + n["differs"]
    untested = rows[rows["verdict"].isin(["stand-in", "not run"])]
    if len(untested) > judged:
        return "not tested", untested["reason"].mode()[0]
    why = f"{n['reproduced']} of {judged} numbers match"
    why += f", misprints aside ({n['misprint']})." if n["misprint"] else "."
    if not n["differs"]:
        return "holds", why
    found = rows.loc[rows["verdict"] == "differs", "cause"].replace("", "unknown").value_counts()
    why += f" Why the rest differ: {'; '.join(f'{cause} ({k})' for cause, k in found.items())}."
    return "mostly holds" if n["reproduced"] >= 2 * n["differs"] else "does not hold", why


lines = []
for item, (subject, notebook) in TABLES.items():
    verdict, why = table_verdict(card[card["item"] == item])
    lines.append(f"- [{item}]({notebook}.ipynb), {subject}: **{verdict}.** {why}")
say("\n".join(lines))

# %% [markdown]
# ## Claim by claim
#
# Each claim is tested wherever it applies, by a [paired interval](../docs/glossary.md#paired-interval).
# The two claims on "pruning itself" are ours: they compare Algorithm 1 with the same weighting and no
# pruning ([WDS](../docs/glossary.md#wds)), or with pruning at random.


# %% tags=["hide-input", "nbval-ignore-output"]
def gap_of(row):
    return Difference(row.difference, row.low, row.high)


def claim_verdict(rows):
    """Whether a claim holds, from its comparisons, and why."""
    supporting, opposing = (rows[rows["verdict"] == v] for v in ("holds", "does not hold"))
    if len(rows) == 1:
        (row,) = rows.itertuples()
        return row.verdict, f"The gap in its favour is {gap_of(row)} ({row.comparison})."
    why = f"Of {len(rows)} comparisons, {len(supporting)} for it and {len(opposing)} against"
    where = (
        ", ".join(opposing["comparison"].str.partition(":")[0].unique()) if len(opposing) else ""
    )
    why += f" ({where})." if where else "."
    if len(opposing) > len(supporting):
        return "does not hold", why
    if len(supporting) == len(rows):
        return "holds", why
    return "holds in part" if len(supporting) else "undecided", why


central, smaller = [], []
for claim, rows in sorted(claims.groupby("claim"), key=lambda group: -len(group[1])):
    verdict, why = claim_verdict(rows)
    stand_ins = (rows["stand_in"] != "").sum()
    why += f" On a stand-in: {stand_ins} of {len(rows)}." if stand_ins else ""
    is_central = claim.startswith(("WAUM", "Pruning itself"))
    (central if is_central else smaller).append(f"- {claim}: **{verdict}.** {why}")
say("\n".join(central) or "The notebooks that were run do not test the central claims.")
if smaller:
    say(
        "The smaller claims are explained where they are tested, in Appendices "
        "[B](07_appendix_b_margins.ipynb), [D](09_appendix_d_simulations.ipynb), "
        "[E](10_appendix_e_extensions.ipynb) and [F](11_appendix_f_cifar10h.ipynb) and in "
        "[the talk](12_talk.ipynb). Skip them at a first reading.\n\n" + "\n".join(smaller)
    )

# %% [markdown]
# ## Does the pruning help?
#
# This is the question that the WAUM exists for. Each row is Algorithm 1's gain in test accuracy over
# a [control](../docs/glossary.md#control), with its 95% interval. A row wholly to the right of 0 says
# that pruning helped, and one wholly to the left that it did harm. Table 9's crowd is three_circles
# with some votes deleted at random: *its draw* is one such deletion, and *fresh draws* delete anew
# for each repetition. That crowd and the one of 150 workers are in [Appendix
# E](10_appendix_e_extensions.ipynb), and LabelMe and Music are [real crowds](13_real_crowds.ipynb).


# %% tags=["hide-input", "nbval-ignore-output"]
def draw(name, claim, caption):
    rows = claims[claims["claim"] == claim]
    gaps = {row.comparison + " *" * bool(row.stand_in): gap_of(row) for row in rows.itertuples()}
    if gaps:
        figure = intervals_figure({"gain in test accuracy": gaps})
        caption += " The paper's own crowds have simulated workers."
        marked = "the rows marked *" if (rows["stand_in"] != "").any() else ""
        run.figure(name, figure, caption, stand_in=quick or marked)


pruning = "Pruning itself improves test accuracy"
draw("claims_pruning", pruning, "Algorithm 1 against the controls that the paper lacks.")

# %% [markdown]
# ## What to take away
#
# - **Numbers can be right while their explanation is not.** Algorithm 1 prunes and it weights, and the
#   paper tests only the two together. Give each ingredient of a method its own control.
# - **EM's answer depends on where it starts,** and the likelier fit need not have the better labels.
#   [Appendix A](06_appendix_a_aggregation.ipynb) shows that on the votes of Table 3.
# - **These are a few small crowds.** [Pruning does pay on others](15_when_pruning_helps.ipynb), and a
#   score of ambiguity is useful without any pruning: it tells a person
#   [which tasks to look at](22_real_ambiguity.ipynb). If good labels are what you need,
#   [correct them](18_features_in_the_label.ipynb) in place of dropping them.
#
# ## How a number is judged
#
# Every number in the paper's result tables, and every numeric claim in its text and in the talk, has a
# row in `results/scorecard.csv`. One rule gives each its verdict.

# %% tags=["hide-input", "nbval-ignore-output"]
say(scorecard.RULE)
total = card["verdict"].value_counts().reindex(scorecard.VERDICTS, fill_value=0)
reproduced_rows, differs = (card[card["verdict"] == v] for v in ("reproduced", "differs"))
given = reproduced_rows["item"].isin(["Table 1", "Table 8", "Table 8 heading"])
given |= reproduced_rows["metric"].isin(["count", "tasks"])
say(
    f"Of {len(card)} printed numbers, **{total['reproduced']}** are reproduced, **{total['differs']}** "
    f"differ, **{total['misprint']}** are misprints, **{total['stand-in']}** rest on a stand-in and "
    f"**{total['not run']}** were not run. Of the reproduced, {given.sum()} are ticks, sizes or settings "
    f"and not results. The cause is unknown for {(differs['cause'] == '').sum()} of those that differ."
)
gaps = {
    "accuracy": reproduced_rows.loc[reproduced_rows["metric"].str.contains("accuracy"), "gap"],
    "ECE": reproduced_rows.loc[reproduced_rows["metric"] == "ECE", "gap"],
}
for metric, gap in gaps.items():
    if len(gap):
        say(
            f"A reproduced {metric} is typically off by {gap.median():.1%} of its printed value, "
            f"and at worst by {gap.max():.0%}."
        )

# %% [markdown]
# So a match says less about an [ECE](../docs/glossary.md#ece), which is a small number, than about an
# accuracy. The scorecard's column `gap` has that distance for every number.
#
# ## Why numbers differ

# %% tags=["hide-input", "nbval-ignore-output"]
MEANINGS = {
    "a mix of two optima (a guess)": "Some of the authors' runs ended at one optimum, some at another.",
    "another optimum of Dawid–Skene": "EM, started elsewhere, ends at another fit of the votes.",
    "another draw of the crowd": "The crowd is random, and the paper gives no seed.",
    "another draw and another optimum": "Another random crowd, with EM started elsewhere too.",
    "another learning rate": "The talk does not say how its classifier was trained.",
    "noise that accumulates (a guess)": "The added noise was written back into the training points.",
    "hard labels (a guess)": "The network learnt GLAD's likeliest class, not its probabilities.",
    "the library's stopping rule": "The authors' code, peerannot, stops EM sooner than we do.",
    "the library's scoring": "The authors' code, peerannot, trains its scoring networks otherwise.",
    "unknown": "Nothing that we tried explains it. The last section lists what that was.",
}
if len(differs):
    by_cause = differs.groupby(differs["cause"].replace("", "unknown"))["item"]
    table = pd.DataFrame({"numbers": by_cause.size(), "in": by_cause.unique().str.join(", ")})
    table["what would explain them"] = [MEANINGS.get(cause, "") for cause in table.index]
    table = table.sort_values("numbers", ascending=False)
    run.table("scorecard_causes", table, "The numbers that differ, by their cause.")
say(causes.RULE)

# %% [markdown]
# A table *mostly holds* if at least two thirds of its numbers match. A claim *does not hold* if more
# comparisons are against it than for it. The intervals are not corrected for their number, and most of
# them cover only the variance between training runs on one fixed crowd.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Build.** Say whether a number is *reproduced*, by the rule above. Ours and the printed one are
# each a mean of 10 repetitions, so the standard error of their difference is
# $\sqrt{(\mathrm{sd}^2 + \mathrm{sd}_\text{printed}^2) / 10}$.

# %% tags=["exercise"]
from companion.exercises import check


def reproduced(ours, sd, printed, printed_sd):
    return ...


check("reproduced", reproduced)

# %% [markdown]
# **2. Predict.** A comparison is undecided after 10 repetitions. About how many would halve the
# width of its interval?

# %% tags=["exercise"]
answer = ...
check("repetitions_needed", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# **The verdicts,** by where each number is printed.

# %% tags=["hide-cell", "nbval-ignore-output"]
place = card["item"].str.replace(r" (caption|heading)$", "", regex=True)
tally = pd.crosstab(place, card["verdict"]).reindex(columns=scorecard.VERDICTS, fill_value=0)
tally = tally.loc[[*TABLES, *tally.index.difference(TABLES)]].rename_axis("item", columns=None)
tally.loc["all"] = tally.sum()
caption = "The verdicts, by where the number is printed."
run.table("scorecard_summary", tally, caption, stand_in=quick)

# %% [markdown]
# **The numbers that differ,** each with what was tried.


# %% tags=["hide-cell", "nbval-ignore-output"]
def rows_that(verdict):
    return scorecard.for_reading(card[card["verdict"] == verdict]).drop(columns="verdict")


caption = "The numbers that differ from the paper's."
run.table("scorecard_differs", rows_that("differs"), caption, stand_in=quick)

# %% [markdown]
# **Misprints.** Three more are not numbers. Equation 5 and Algorithm 2 lack the indicator of the vote.
# GLAD's second gradient is with respect to $\beta$. And where Section 4 locates the "tasks with large
# WAUM", it means those with a low one.

# %% tags=["hide-cell", "nbval-ignore-output"]
caption = "Printed values that the paper itself contradicts."
run.table("scorecard_misprints", rows_that("misprint"), caption, stand_in=quick)

# %% [markdown]
# **What was not tested,** and then the whole scorecard.

# %% tags=["hide-cell", "nbval-ignore-output"]
untested = card[card["verdict"].isin(["stand-in", "not run"])]
for (verdict, reason), rows in untested.groupby(["verdict", "reason"]):
    say(f"- {len(rows)} × **{verdict}** ({', '.join(rows['item'].unique())}). {reason}")
display.table(scorecard.for_reading(card).drop(columns="reason").reset_index())

# %% [markdown]
# **The claims,** counted by outcome, and Algorithm 1 against each of the paper's baselines.

# %% tags=["hide-cell", "nbval-ignore-output"]
outcomes = ["holds", "undecided", "does not hold"]
counts = pd.crosstab(claims["claim"], claims["verdict"]).reindex(columns=outcomes, fill_value=0)
counts["of which stand-ins"] = (claims["stand_in"] != "").groupby(claims["claim"]).sum()
caption = "The number of comparisons with each outcome. results/claims.csv lists them all."
run.table("claims_summary", counts.rename_axis(columns=None), caption, stand_in=quick)
draw("claims_accuracy", "WAUM improves test accuracy", "Algorithm 1 against the paper's baselines.")

# %% tags=["hide-input", "nbval-ignore-output"]
if output:
    scorecard.write(folder, output)
run.check(
    (card.loc[card["verdict"] != "reproduced", "reason"] != "").all(), "each miss has a reason"
)
labels = card[card["metric"] == "train accuracy"].set_index(["item", "row"])
labels["miss"] = abs(labels["ours"] - labels["printed"])  # NaN where nothing was run
run.check(not labels.at[("Table 2", "DS"), "miss"] > 0.02, "Dawid–Skene's labels match Table 2")
run.check(not labels.at[("Table 3", "DS"), "miss"] < 0.1, "Dawid–Skene's labels miss Table 3")
helped = claims.loc[claims["claim"] == pruning, "verdict"] == "holds"
run.check(
    helped.sum() <= len(helped) / 2, "pruning beats its controls in at most half of the tests"
)
