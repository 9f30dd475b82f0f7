# %% [markdown]
# # Section 5. Conclusion: what holds
#
# **Which of the paper's numbers and claims hold when everything is run again?**
#
# On the paper's own points, Tables 2, 6 and 7 mostly come out as printed, and Tables 3 and 5 do not.
# But the ranking in such a table belongs to that one draw of the points. Over fresh draws the WAUM is no
# more accurate than majority vote, and neither its weighting nor its pruning of a tenth moves the mean
# accuracy by a point. It does beat Dawid–Skene on three_circles, and on the circles it is better calibrated
# than majority vote.
#
# We audit the preprint of 2022, *Improve learning combining crowdsourced labels by weighting Areas Under
# the Margin*. Its authors later revised it under another title, with more real crowds:
# [that version](beyond/21_later_version.ipynb) has a notebook of its own.

# %% tags=["parameters"]
results = None  # the folder that `make paper` wrote; None is the project's results/
output = None

# %% tags=["hide-input", "nbval-ignore-output"]
import pandas as pd

from companion import scorecard
from companion.claims import wins
from companion.run import RECORDED, Run, results_folder, say
from waum.evaluation import Difference

run, folder = Run("05_conclusion", output), results_folder(results)
card, claims = scorecard.scorecard(folder), scorecard.claims(folder)
claims["gap"] = list(map(Difference, claims["difference"], claims["low"], claims["high"]))
if folder == RECORDED:
    say("There are no results here yet, so this is **a recorded run**. `make paper` repeats it.")

# %% [markdown]
# ## The claims, on fresh draws
#
# The paper claims that a network learns better from the WAUM's labels, and is better calibrated. It
# claims so for the circles, and itself expects no gain on the other two crowds. Each row sums up
# [many draws](04_fresh_draws.ipynb) of one crowd. The *weighting* and the *pruning* are the two halves of
# Algorithm 1, each with what it gains in test accuracy and the 95% interval over the draws.


# %% tags=["hide-input"]
def stand_ins(rows):
    return " ".join(rows["stand_in"].unique()).removeprefix("Stand-in: ").strip(" .")


def one_row(rows):
    gaps = dict(zip(rows["claim"], rows["gap"], strict=True))

    def against_baselines(claim):
        return wins({name: gaps[f"{claim} {name}"] for name in ("MV", "Naive soft", "DS", "GLAD")})

    return {
        "in accuracy, the WAUM is": against_baselines("The WAUM is more accurate than"),
        "the weighting": str(gaps["Weighting the votes improves accuracy"]),
        "the pruning": str(gaps["Pruning improves accuracy"]),
        "in calibration, the WAUM is": against_baselines("The WAUM is better calibrated than"),
    }


claims["crowd"] = claims["comparison"].str.partition(":")[0] if len(claims) else ""
four = claims.loc[claims["claim"] == "Pruning improves accuracy", "crowd"]
central = claims[claims["crowd"].isin(four) & claims["comparison"].str.endswith("fresh draws")]
if len(central):
    table = pd.DataFrame(
        {name: one_row(rows) for name, rows in central.groupby("crowd", sort=False)}
    )
    caption = (
        "Algorithm 1 on fresh draws of the paper's four crowds, with simulated workers. Each of its "
        "halves has its gain in test accuracy, and the 95% interval."
    )
    run.table("verdicts_claims", table.T.rename_axis("crowd"), caption, stand_in=stand_ins(central))
else:
    say("These results lack the fresh draws. `make paper ONLY=fresh` adds them.")

# %% [markdown]
# The smaller claims of Appendices [D](09_appendix_d_simulations.ipynb) and
# [E](10_appendix_e_extensions.ipynb), and of [the talk](12_talk.ipynb), are tested on fresh draws too. A
# claim *holds* if its whole interval is in its favour.

# %% tags=["hide-input"]
smaller = claims[claims["comparison"].str.endswith("fresh draws")].drop(central.index)
if len(smaller):
    table = smaller.set_index("claim")[["comparison", "verdict"]].rename(
        columns={"comparison": "on"}
    )
    table["on"] += [" (a stand-in)" if note else "" for note in smaller["stand_in"]]
    run.table("verdicts_smaller_claims", table, "The smaller claims, with simulated workers.")

# %% [markdown]
# ## On real votes
#
# Real crowds cannot be drawn again, so these intervals say less. They cover the training seeds and, on
# [LabelMe and Music](13_real_crowds.ipynb), the choice of test tasks. [CIFAR-10H](11_appendix_f_cifar10h.ipynb)
# is the paper's only real data. Our runs on it are recorded ones, of a smaller network.

# %% tags=["hide-input", "nbval-ignore-output"]
lines = [
    f"- {row.claim}: **{row.verdict}** ({row.gap})." + " A stand-in." * bool(row.stand_in)
    for row in claims[claims["claim"].str.match("On (CIFAR-10H|LabelMe|Music)")].itertuples()
]
say("\n".join(lines) or "These results have no real crowd.")

# %% [markdown]
# ## The printed numbers, table by table
#
# A number *matches* if ours is within about 0.02 of the paper's; the full rule is below. A table *mostly
# holds* if two thirds of its results match. Where we cannot redraw the paper's crowd, we can only say
# whether print lies within the spread of our draws. Tables 1 and 8 hold ticks and settings, and no result.

# %% tags=["hide-input"]
TABLES = {
    "Table 2": "two_circles",
    "Table 3": "three_circles",
    "Table 4": "CIFAR-10H",
    "Table 5": "augmentation",
    "Table 6": "make_classification",
    "Table 7": "two_moons",
    "Table 9": "iterating the WAUM",
    "Table 10": "stacking",
    "Talk": "spammers",
}


def verdict_of(rows):
    judged = rows[rows["verdict"].isin([*scorecard.MATCHES, "differs"])]
    if rows["verdict"].isin(["stand-in", "not run"]).mean() > 0.5:
        return "not tested", "It was not run at the paper's settings."
    differing = judged[judged["verdict"] == "differs"]
    share, mostly = (
        f"{len(judged) - len(differing)} of {len(judged)}",
        3 * len(differing) <= len(judged),
    )
    if (rows["kind"] == "drawn").any():
        why = f"We cannot redraw its crowd. {share} results lie within our draws."
        return "within our draws" if mostly else "outside our draws", why
    causes = ", ".join(f"{cause} ({n})" for cause, n in differing["cause"].value_counts().items())
    why = f"{share} results match." + (f" Cause of the others: {causes}." if causes else "")
    return "holds" if not causes else "mostly holds" if mostly else "does not hold", why


rows = {item: (about, *verdict_of(card[card["item"] == item])) for item, about in TABLES.items()}
verdicts = pd.DataFrame(rows, ["on", "verdict", "why"]).T.rename_axis("table")
run.table("verdicts_tables", verdicts, "The printed results beside ours, misprints aside.")

# %% [markdown]
# One cause is established. On the votes of Table 3, Dawid–Skene has a second
# [optimum](../docs/glossary.md#local-optimum), which the first author's thesis shows, and
# [from there the printed ranking returns](04_experiments.ipynb). For Table 10 the paper names the
# generator of the points but not its settings, so ours are a guess, and its distance from our draws is no fault of the paper's.
#
# ## What to take away
#
# - **Repeat the data, and not only the training.** Ten training runs on one crowd give small error bars
#   around a ranking that the next crowd can reverse.
# - **Give each ingredient its own control.** Algorithm 1 prunes and it weights, and in the paper only the
#   smallest α comes near to the weighting alone.
# - **EM's answer depends on where it starts,** and the likelier fit need not have the better labels.
#   [Appendix A](06_appendix_a_aggregation.ipynb) shows that on the votes of Table 3.
# - **These are a few small crowds.** [Pruning does pay on others](beyond/15_when_pruning_helps.ipynb), and a
#   score of ambiguity is useful without any pruning: it tells a person
#   [which tasks to look at](beyond/22_real_ambiguity.ipynb). If good labels are what you need,
#   [correct them](beyond/18_features_in_the_label.ipynb) in place of dropping them.
#
# ## How a number is judged
#
# Every number that the paper or the talk prints has a row in `results/scorecard.csv`.

# %% tags=["hide-input"]
say(scorecard.RULE)

# %% [markdown]
# An [ECE](../docs/glossary.md#ece) is a small number, so a match within 0.02 says less about it than about
# an accuracy. The scorecard's column `gap` has each distance as a share of print.
#
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Build.** Say whether a number is *reproduced*, by the rule above. Ours and the printed one are
# each a mean of 10 repetitions, so the standard error of their difference is
# $\sqrt{(\mathrm{sd}^2 + \mathrm{sd}_\text{printed}^2) / 10}$.

# %% tags=["exercise"]
from companion.exercises import check


def reproduced(ours, sd, printed, printed_sd):
    return ...


check("reproduced", reproduced)

# %% [markdown]
# ## Bookkeeping and checks
#
# **The verdicts,** counted over results only. Ticks, sizes, settings and worked examples are left out, and
# so is the conference paper behind the talk.

# %% tags=["hide-cell", "nbval-ignore-output"]
counted = card[card["kind"].isin(["result", "drawn"])]
tally = pd.crosstab(counted["item"], counted["verdict"]).rename_axis(columns=None)
tally = tally.loc[counted["item"].unique(), [v for v in scorecard.VERDICTS if v in tally]]
tally.loc["all"] = tally.sum()
run.table("scorecard_summary", tally, "The verdicts on the printed results.")

# %% [markdown]
# **The numbers that differ.**


# %% tags=["hide-cell"]
def listed(rows):
    rows = rows.assign(number=rows["row"] + ", " + rows["metric"]).set_index("item")
    digits = {name: rows[name].round(3).map("{:g}".format) for name in ("printed", "ours")}
    return rows[["number", "printed", "ours", "reason"]].assign(**digits)


simulated = card[card["item"].str.match(r"Table (?!4)|Example|Appendix E")]
caption = "The numbers on simulated crowds that differ from ours."
run.table("scorecard_differs", listed(simulated[simulated["verdict"] == "differs"]), caption)

# %% [markdown]
# **Misprints.** Besides the numbers below, there are three in the text. Equation 5 and Algorithm 2 lack the indicator of the vote.
# GLAD's second gradient is with respect to $\beta$. And where Section 4 locates the "tasks with large
# WAUM", it means those with a low one.

# %% tags=["hide-cell"]
caption = "Printed values that the paper itself contradicts."
run.table("scorecard_misprints", listed(card[card["verdict"] == "misprint"]), caption)

# %% tags=["hide-cell"]
opening = dict.fromkeys(["Table 2", "Table 6", "Table 7"], ("holds", "mostly holds"))
opening |= dict.fromkeys(["Table 3", "Table 5"], ("does not hold",))
for item, said in opening.items():
    run.check(verdicts.at[item, "verdict"] in (*said, "not tested"), f"{item} {said[-1]}")
