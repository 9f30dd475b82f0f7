# %% [markdown] tags=["first-screen"]
# # Section 5. Conclusion: does the WAUM work?
#
# **Several people label the same items, and they disagree. Does a model learn better if we drop the items
# that have no clear answer?**
#
# The paper trains a network on the people's votes, and watches each item's *margin*: by how much the network
# prefers the voted class to its runner-up. An item whose margin stays low all through training is probably
# ambiguous, and the WAUM, or Weighted Area Under the Margin, is that margin averaged over the training and over
# the voters. The method drops the items with the lowest WAUM, and labels the rest by a vote in which reliable people count for more.
#
# ![A colour chart, the words that three people gave to its colours, and the colours that the WAUM drops.](../docs/colour_chart.png)
#
# *Three people name 330 colours; white is no answer. The WAUM drops those marked ×, which lie mostly where two words meet.*
#
# **It finds ambiguous items, but dropping them rarely helps.** On 110 crowds of people, a network learns about
# 1 point of accuracy more from the method's labels than from the majority vote. It learns about 2 points more from *soft
# labels*, which just keep the shares of the votes, such as two thirds green and one third blue. On new random data
# of the kind that the paper simulates, we find no clear gain at all.

# %% tags=["parameters"]
results = None  # the folder that `make paper` wrote; None is the project's results/
alpha = 0.1  # the share of tasks that those results pruned
output = None

# %% tags=["hide-input", "nbval-ignore-output"]
import pandas as pd

from companion import scorecard
from companion.claims import main_comparisons
from companion.plots import gains_figure
from companion.run import RECORDED, Run, results_folder, say
from waum.evaluation import Difference

run, folder = Run("05_conclusion", output), results_folder(results)
card, claims = scorecard.scorecard(folder), scorecard.claims(folder)
claims["gap"] = list(map(Difference, claims["difference"], claims["low"], claims["high"]))
if folder == RECORDED:
    say("There are no results here yet, so this is **a recorded run**. `make paper` repeats it.")

# %% tags=["hide-input", "first-screen", "slide", "nbval-ignore-output"]
CROWDS = {
    "two_circles": "Simulated: two circles",
    "three_circles": "Simulated: three circles",
    "three speakers": "Real: 3 people vote",
    "many speakers": "Real: 3 of a dozen vote",
}
TITLES = {
    "the whole method": "The whole method,\nover majority vote",
    "the weighting": "Weighting the voters,\nover soft labels",
    "the pruning": "Then dropping items,\na network per voter",
    "the pruning, stacked": "Then dropping items,\none network for all",
}
accuracy = claims[(claims["metric"] == "test accuracy") & claims["crowd"].isin(CROWDS)]
pairs = [(name, *pair) for name, pair in main_comparisons(alpha).items()]
main = accuracy.merge(pd.DataFrame(pairs, columns=["main", "method", "against"]))
if len(main):
    gaps = {
        title: {CROWDS[row.crowd]: row.gap for row in main[main["main"] == name].itertuples()}
        for name, title in TITLES.items()
    }
    figure = gains_figure(gaps, "gain in a network's test accuracy, in percentage points")
    caption = (
        "The mean gain over many crowds, with its 95% interval. A hollow dot is no clear difference. "
        "The simulated voters are classifiers, as in the paper, and the people named colours. The paper "
        "has two forms of the score, with a network for each voter or with one for all."
    )
    alt = "On people the whole method gains about a point over majority vote. Neither the weighting nor the dropping gains anywhere."
    stand_in = " ".join(main["stand_in"].unique()).removeprefix("Stand-in: ").strip(" .")
    run.figure("main_comparisons", figure, caption, alt=alt, stand_in=stand_in)
else:
    say("These results lack the main comparisons. `make paper ONLY=fresh,13` adds them.")

# %% [markdown] tags=["first-screen"]
# ## What to use
#
# | you want | use | the evidence |
# |---|---|---|
# | To train a classifier on votes | Soft labels, `waum.naive_soft` | They beat the majority by about 2 points [on 110 crowds](13_real_crowds.ipynb), and nothing else did better there. With paid workers of uneven skill, weighting can add more |
# | The best label for each item | `waum.label`, with the items' features | It gets 3 to 11 points more labels right than soft labels [on the four crowds that it was designed on](../docs/labels.md) |
# | To find the ambiguous items | `waum.ambiguity` | From one vote it ranks them as well as the WAUM does from three, [on 55 crowds](13_real_crowds.ipynb) |
# | To overrule poor voters | Check 20 random items, and give them to `waum.label` as `known` | A network then gained about 9 points [on simulated crowds](04_fresh_draws.ipynb) |
# | To stop a network from memorising wrong labels | The WAUM: `waum.identify`, then `waum.prune` | It pays [with one vote an item and many features](beyond/15_when_pruning_helps.ipynb), though stopping the training early did better |

# %% [markdown] tags=["slide"]
# ## Why the gain is so small
#
# - **There is little to win.** On the circles, even a perfect choice of items to drop gains under 2 points.
# - **The weights are too mild.** A voter who tosses a coin keeps half of the say of a perfect one.
# - **Other voters do not change that.** Dropping items did not pay with 3 to 15 voters, erring by rule or at random.

# %% [markdown]
# [The new random data sets](04_fresh_draws.ipynb) show the first two, and [the map](04_why.ipynb) the third. From here on we
# use the paper's words: an item is a *task*, a voter is a *worker*, and to drop tasks is to *prune* them.
#
# We audit the preprint of 2022, *Improve learning combining crowdsourced labels by weighting Areas Under
# the Margin*. Its authors later revised it under another title, with more real crowds:
# [that version](beyond/21_later_version.ipynb) has a notebook of its own.
#
# ## On paid workers
#
# Each of these is one crowd, so its interval says less. [CIFAR-10H](11_appendix_f_cifar10h.ipynb) is the paper's only real
# data, and our runs on it are recorded ones, of a smaller network. On [LabelMe and Music](13_real_crowds.ipynb), the
# interval also covers the choice of the test tasks. *WDS* is the paper's weighted vote with nothing pruned.

# %% tags=["hide-input", "nbval-ignore-output"]
paid = claims[claims["crowd"].isin(["CIFAR-10H", "LabelMe", "Music"])]
if len(paid):
    table = paid.set_index("crowd")[["method", "against"]]
    table["gain, in points"] = [gap.in_points() for gap in paid["gap"]]
    notes = {"last test accuracy": "a stand-in, at its last epoch"}
    notes["test accuracy"] = "a stand-in, at the epoch that the paper's rule picks"
    table["note"] = [
        notes[row.metric] if row.crowd == "CIFAR-10H" else row.stand_in for row in paid.itertuples()
    ]
    run.table("verdicts_paid_workers", table, "Gains in test accuracy, with their 95% intervals.")

# %% [markdown]
# ## The smaller claims
#
# These come from the paper's conclusion ([tested here](04_why.ipynb)), from Appendices [D](09_appendix_d_simulations.ipynb) and
# [E](10_appendix_e_extensions.ipynb), and from [the talk](12_talk.ipynb). A claim *holds* if its whole interval is in its favour.

# %% tags=["hide-input"]
sources = ["04_why", "09_appendix_d_simulations", "10_appendix_e_extensions", "12_talk"]
smaller = claims[claims["notebook"].isin(sources)]
if len(smaller):
    table = smaller.set_index("claim")[["comparison", "verdict"]].rename(
        columns={"comparison": "on"}
    )
    table["on"] += [" (a stand-in)" if note else "" for note in smaller["stand_in"]]
    run.table("verdicts_smaller_claims", table, "The smaller claims, with simulated workers.")

# %% [markdown]
# The paper also claims that its networks are better *calibrated*, that is, about as confident as they are right.
# Against the majority vote that holds on the circles, but plain soft labels do as well there. On the colours it
# holds in one design and is reversed in the other. `results/claims.csv` has every such comparison.
#
# ## Which of the paper's numbers match
#
# We recovered the very points behind most of the paper's tables, and ran them again. A number *matches* if ours is
# within about 0.02 of the paper's; the full rule is below. We could not rebuild the exact data of Tables 9 and 10, or of
# the talk. There we run many similar data sets, and ask whether the paper's number is close to ours. Tables 1 and 8
# hold no result.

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
    share = f"{len(judged) - len(differing)} of {len(judged)}"
    mostly = 3 * len(differing) <= len(judged)
    if (rows["kind"] == "drawn").any():
        why = f"We could not rebuild its exact data. On similar data, {share} numbers are close to ours."
        return "close on similar data" if mostly else "differs on similar data", why
    if differing.empty:
        return "all numbers match", f"{share} match."
    causes = ", ".join(f"{cause} ({n})" for cause, n in differing["cause"].value_counts().items())
    why = f"{share} match. The cause of the others: {causes}."
    return "most numbers match" if mostly else "many numbers differ", why


rows = {item: (about, *verdict_of(card[card["item"] == item])) for item, about in TABLES.items()}
verdicts = pd.DataFrame(rows, ["on", "verdict", "why"]).T.rename_axis("table")
run.table("verdicts_tables", verdicts, "Which of the paper's numbers match ours, misprints aside.")

# %% [markdown]
# Matching numbers need not mean the same winner: GLAD is ahead of the WAUM in our Table 2.
#
# One cause is established. On the votes of Table 3, Dawid–Skene has a second
# [optimum](../docs/glossary.md#local-optimum), which the first author's thesis shows.
# [From there](04_experiments.ipynb) the WAUM is ahead of Dawid–Skene, as in the paper, but Dawid–Skene then falls under the
# majority vote, where the paper has it above. For Table 10 the paper names the generator of the points but not its
# settings, so ours are a guess, and the difference is no fault of the paper's.
#
# Where the paper is silent or costly, we chose as follows:
#
# - Every worker's network starts from the same weights, so that no score depends on the order of the workers.
# - In the stacked form, a task's votes share one pass through the network. Table 10 also has the form as printed.
# - We fit GLAD by Newton steps, and run Dawid–Skene until it converges.
#
# ## What to take away
#
# - **Repeat the data, and not only the training.** Ten training runs on one crowd give small error bars
#   around a ranking that the next crowd can reverse.
# - **Give each ingredient its own control.** The method softens the labels, weights the votes and prunes. Only a row for
#   each shows which of them works.
# - **Ask what there is to win.** An oracle tells in a minute whether a better score could help at all.
# - **A good score and a useful action are two things.** A list of ambiguous tasks tells a person
#   [where to look](beyond/22_real_ambiguity.ipynb), whether or not a model gains from dropping them.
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
said = dict.fromkeys(["Table 2", "Table 6", "Table 7"], ("all numbers match", "most numbers match"))
said |= dict.fromkeys(["Table 3", "Table 5"], ("many numbers differ",))
for item, allowed in said.items():
    run.check(verdicts.at[item, "verdict"] in (*allowed, "not tested"), f"in {item}, {allowed[-1]}")
for row in main.itertuples():
    expected = row.main == "the whole method" and row.crowd.endswith("speakers")
    run.check(
        row.gap.mean > 0 if expected else row.gap.low < 0, f"the opening on {row.main}, {row.crowd}"
    )
