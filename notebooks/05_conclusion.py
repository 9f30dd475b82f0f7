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

# %% tags=["parameters"]
results = "../results"  # where the other notebooks wrote
output = "../results"

# %%
import pandas as pd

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
# `results/scorecard.csv`. One rule, fixed before any table was compared, gives each its verdict.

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
def rows_that(verdict):
    rows = card[card["verdict"] == verdict]
    shown = rows.assign(number=rows["row"] + ", " + rows["metric"]).set_index("item")
    return shown[["number", "printed", "ours", "reason"]]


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

# %% [markdown]
# ## The claims in words
#
# Each claim is tested wherever it applies, by a paired difference with its 95% interval. It *holds* if the whole
# interval is on its side, *does not hold* if none of it is, and is *undecided* otherwise. The two claims on "pruning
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
        marked = "the rows marked *, and the simulated workers of the paper's crowds"
        run.figure(
            name,
            intervals_figure({"gain in test accuracy": gaps}),
            caption,
            stand_in=quick or marked,
        )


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
say(
    f"Of {len(card)} printed numbers, "
    + ", ".join(f"**{total[v]}** {v}" for v in scorecard.VERDICTS)
    + ". "
    f"The cause is unknown for {differs['reason'].str.startswith('cause unknown').sum()} of those that differ."
)
for claim, row in counts.iterrows():
    n = row[outcomes].sum()
    say(
        f"- *{claim}*: holds in {row['holds']} of {n} comparisons, and fails in {row['does not hold']}."
    )

# %% [markdown]
# At the paper's settings, this is our reading. The method can be rebuilt from the paper, and most of Tables 2, 6 and
# 7 comes out as printed. Algorithm 1 does beat vote counting where one worker is much better than the others. But the
# gain comes from its last line, the weighting; the pruning, which is what the WAUM is for, adds nothing on these crowds
# and sometimes harms. Where the paper has the WAUM ahead of Dawid–Skene on three_circles, a Dawid–Skene run to
# convergence is ahead of it.
#
# That leaves the WAUM's other use: pointing a person at the tasks that deserve a second look. The notebooks from
# [When does pruning help?](15_when_pruning_helps.ipynb) on take up both questions.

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
