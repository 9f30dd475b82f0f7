# ---
# jupyter:
#   waum:
#     alone: true
# ---

# %% [markdown]
# # Section 5. Conclusion: what reproduces
#
# **Which of the paper's numbers and claims hold when everything is run again?**
#
# This notebook trains nothing. It reads what the others wrote, so run `make paper` first.
#
# MV is majority vote and DS is Dawid–Skene. WDS weights the votes as Algorithm 1 does, and prunes nothing. α is the
# share of tasks that is pruned, ECE the calibration error, and EM the iteration that fits Dawid–Skene.

# %% tags=["parameters"]
results = "../results"  # where the other notebooks wrote
output = "../results"

# %%
import pandas as pd
from IPython.display import HTML

from waum.paper import scorecard
from waum.paper.paired import Difference
from waum.paper.run import Run, say
from waum.plots.charts import intervals_figure

card, claims = scorecard.scorecard(results), scorecard.claims(results)
scorecard.write(results, output)
run = Run("05_conclusion", output)
quick = "quick profile" if card["reason"].str.contains("quick profile").any() else ""

# %% [markdown]
# ## The rule
#
# Every number in the paper's result tables, and every numeric claim in its text and in the talk, has a row in
# `results/scorecard.csv`. One rule, the same for every row, gives each its verdict.

# %%
say(scorecard.RULE)

# %% [markdown]
# ## The numbers

# %% tags=["nbval-ignore-output"]
tally = pd.crosstab(
    card["item"].str.replace(r" (caption|heading)$", "", regex=True), card["verdict"]
)
tally = tally.reindex(columns=scorecard.VERDICTS, fill_value=0).rename_axis(columns=None)
tally = tally.loc[
    sorted(tally.index, key=lambda item: (not item.startswith("Table"), len(item), item))
]
tally.loc["all"] = tally.sum()
run.table(
    "scorecard_summary", tally, "The verdicts, by where the number is printed.", stand_in=quick
)

# %% [markdown]
# ### What differs, and why
#
# "Print is met with" names another reading of the paper under which we get the printed value. That makes it a
# possible cause, not a proven one.


# %% tags=["nbval-ignore-output"]
def rows_that(*verdicts):
    rows = card[card["verdict"].isin(verdicts)]
    return scorecard.for_reading(rows).drop(columns=["verdict"] * (len(verdicts) == 1))


run.table(
    "scorecard_differs", rows_that("differs"), "The numbers that differ from print.", stand_in=quick
)

# %% [markdown]
# ### Misprints

# %% tags=["nbval-ignore-output"]
run.table(
    "scorecard_misprints",
    rows_that("misprint"),
    "Printed values that the paper itself contradicts.",
    stand_in=quick,
)

# %% [markdown]
# Three more slips are not numbers. Equation 5 and Algorithm 2 lack the indicator of the vote. GLAD's second
# gradient is with respect to $\beta$. And where Section 4 locates the "tasks with large WAUM", it means those with
# a low one.
#
# ### What was not put to the test

# %% tags=["nbval-ignore-output"]
untested = card[card["verdict"].isin(["stand-in", "not run"])]
for (verdict, reason), rows in untested.groupby(["verdict", "reason"]):
    say(f"- {len(rows)} × **{verdict}** ({', '.join(rows['item'].unique())}). {reason}")

# %% tags=["nbval-ignore-output"]
whole = rows_that(*scorecard.VERDICTS).drop(columns="reason").reset_index()
HTML(
    f"<details><summary>All {len(card)} rows</summary>{whole.to_html(index=False, border=0)}</details>"
)

# %% [markdown]
# ## The claims in words
#
# Each claim is tested wherever it applies, by a paired difference with its 95% interval. It *holds* if the whole
# interval is on its side, *does not hold* if the whole is on the other, and is *undecided* otherwise. The two claims on "pruning
# itself" are ours: they compare the WAUM with the same weighting and no pruning, or random pruning. The intervals
# are not corrected for their number, and most cover only the luck of training on one fixed crowd.

# %% tags=["nbval-ignore-output"]
outcomes = ["holds", "undecided", "does not hold"]
counts = pd.crosstab(claims["claim"], claims["verdict"]).reindex(columns=outcomes, fill_value=0)
counts["of which stand-ins"] = (claims["stand_in"] != "").groupby(claims["claim"]).sum()
caption = "The number of comparisons with each outcome. `results/claims.csv` lists them all."
run.table("claims_summary", counts.rename_axis(columns=None), caption, stand_in=quick)


# %% tags=["nbval-ignore-output"]
def draw(name, claim, caption):
    rows = claims[claims["claim"] == claim]
    gaps = {
        row.comparison + " *" * bool(row.stand_in): Difference(row.difference, row.low, row.high)
        for row in rows.itertuples()
    }
    if gaps:
        figure = intervals_figure({"gain in test accuracy": gaps})
        caption += " The paper's own crowds have simulated workers."
        run.figure(name, figure, caption, stand_in=quick or "the rows marked *")


draw("claims_accuracy", "WAUM improves test accuracy", "The WAUM against the paper's baselines.")
draw(
    "claims_pruning",
    "Pruning itself improves test accuracy",
    "The WAUM against the controls that the paper lacks.",
)

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
total = tally.loc["all"]
differs = card[card["verdict"] == "differs"]
given = card["item"].isin(["Table 1", "Table 8", "Table 8 heading"]) | card["metric"].isin(
    ["count", "tasks"]
)
say(
    f"Of {len(card)} printed numbers, **{total['reproduced']}** are reproduced, **{total['differs']}** differ, "
    f"**{total['misprint']}** are misprints, **{total['stand-in']}** rest on a stand-in and **{total['not run']}** "
    f"were not run. Of the reproduced, {(given & (card['verdict'] == 'reproduced')).sum()} are ticks, sizes or "
    "settings and not results. The cause is unknown for "
    f"{differs['reason'].str.startswith('cause unknown').sum()} of those that differ."
)

# %% [markdown]
# At the paper's settings, this is our reading. The method can be rebuilt from the paper, and most of Tables 2, 6 and
# 7 comes out as printed. At α = 0.1, Algorithm 1 beats the majority on two_circles, is not told apart from it on
# three_circles, and loses to it on make_classification and two_moons. Where it gains, the gain comes from its last
# line, the weighting. The pruning, which is what the WAUM is for, seldom adds to that and more often takes from it;
# on three_circles the harm is done by fitting the confusions again, not by the cut. Where the paper has the WAUM
# ahead of Dawid–Skene on three_circles, a Dawid–Skene run to convergence is ahead of it.
#
# These are a few fixed crowds with two features. Pruning does pay on others, and the WAUM has a second use: pointing
# a person at the tasks that deserve another look. The notebooks from
# [When does pruning help?](15_when_pruning_helps.ipynb) on take up both.

# %%
assert len(card) == len(scorecard.printed()) and card["verdict"].isin(scorecard.VERDICTS).all()
assert (card.loc[card["verdict"] != "reproduced", "reason"] != "").all()

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write line 4 of the rule for two accuracies, each a mean of 10 repetitions with its
# standard deviation.

# %% tags=["exercise"]
from exercises import check


def reproduced(ours, sd, printed, printed_sd):
    return ...


check("reproduced", reproduced)

# %% [markdown]
# **2. Predict.** A comparison is undecided after 10 repetitions. About how many would halve the
# width of its interval?

# %% tags=["exercise"]
answer = ...
check("repetitions_needed", answer)
