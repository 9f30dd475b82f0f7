# ---
# jupyter:
#   waum:
#     quick:
#       epochs: 30
#       repetitions: 3
# ---

# %% [markdown]
# # Appendix C. Calibration
#
# **When a network says "80% sure", is it right 80% of the time, and how do the labels that it learnt
# from change that?**
#
# A network inherits the confidence of its labels. On the paper's first simulated data set, labels that
# claim to be nearly certain make it too sure, and labels that keep every dissenting vote make it too
# modest. The paper measures the mismatch by one number, the expected calibration error. That number does
# not say which way the network errs, and with as few test points as the paper has, a good part of it is noise.

# %% tags=["parameters"]
alpha = 0.1  # the share of the tasks to prune
n_bins = 15
repetitions = 5
epochs = 150
seed = 0
output = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import waum
from companion.plots import lines_figure, reliability_figure
from companion.run import Run, say
from waum.evaluation import (
    baselines,
    paper_recipe,
    pruned,
    score_crowds,
    seeds_from,
    train_and_test,
    waum_name,
)
from waum.metrics import reliability

run = Run("08_appendix_c_calibration", output, repetitions=(repetitions, 5), epochs=(epochs, 150))

# %% [markdown]
# ## The expected calibration error
#
# A prediction's **confidence** is its largest probability. We sort the $n$ predictions into $M$ bins:
# $B_m$ holds those whose confidence is in $\big(\frac{m-1}{M}, \frac mM\big]$. In each bin we compare the
# mean confidence with the share that is right. The **ECE** is the mean of those gaps (Equation 7):
#
# $$\mathrm{ECE} = \sum_{m=1}^M \frac{|B_m|}{n}\, \big|\operatorname{acc}(B_m) - \operatorname{conf}(B_m)\big|.$$
#
# Here are six predictions: two at 55%, of which one is right, and four at 90%, of which three are.

# %%
proba = np.array([[0.55, 0.45]] * 2 + [[0.1, 0.9]] * 4)
truth = np.array([0, 1, 1, 1, 1, 0])
reliability(proba, truth).round(3)

# %%
by_hand = 2 / 6 * abs(0.5 - 0.55) + 4 / 6 * abs(0.75 - 0.9)
print(f"by hand {by_hand:.4f}, waum.ece {waum.ece(proba, truth):.4f}")

# %% [markdown]
# ## Reliability diagrams
#
# The diagram plots that table: a dot per bin, as large as its share of the tasks. A dot under the
# diagonal is overconfident, and one above it is too modest. We draw it for networks trained on the labels of
# [the paper's five methods](02_related_work.ipynb), on both crowds of [Section 4](04_experiments.ipynb).
# Here the WAUM is computed once for all the repetitions, so its ECE differs a little from that section's.
# Each crowd is the paper's one [draw](../docs/glossary.md#draw), or random sample of points.
# [Another notebook](04_fresh_draws.ipynb) compares the methods' ECEs on many new ones.

# %%
seeds, recipe, comparisons = seeds_from(seed, repetitions), paper_recipe(epochs), {}
for crowd in (waum.simulate.two_circles(), waum.simulate.three_circles()):
    scores = score_crowds(crowd, [seed], recipe, stacked=False)
    labels = baselines(crowd.votes, seeds) | {waum_name(alpha): pruned(scores, alpha) * repetitions}
    networks = train_and_test(crowd, labels, seeds, recipe).networks
    predictions = {name: trained.predict(crowd.x_test) for name, trained in networks.items()}
    comparisons[crowd.name] = predictions, crowd.y_test

# %% tags=["hide-input"]
for name, (predictions, y_test) in comparisons.items():
    caption = (
        f"The paper's draw of {name}, simulated workers: test predictions of {repetitions} "
        "networks, pooled. The titles give the mean of their ECEs."
    )
    alt = f"Accuracy against confidence on {name}, beside the diagonal, in a panel per method."
    figure = reliability_figure(predictions, y_test, n_bins)
    run.figure(f"reliability_{name}", figure, caption, alt=alt)

# %% [markdown]
# The ECE does not say which way the error goes, so here is the signed gap, mean confidence minus
# accuracy. Positive is overconfident. The two errors can cancel, so a gap near 0 is no proof of
# calibration: compare it with the ECEs above.


# %%
def overconfidence(proba, truth):
    return proba.max(axis=1).mean() - waum.accuracy(proba, truth)


gaps = pd.DataFrame().rename_axis("method")
for name, (predictions, y_test) in comparisons.items():
    for method, probas in predictions.items():
        gaps.loc[method, name] = np.mean([overconfidence(proba, y_test) for proba in probas])

# %% tags=["hide-input"]
caption = "Confidence minus accuracy on the test sets of the paper's draws, simulated workers."
run.table("overconfidence", gaps, caption)

# %% [markdown]
# ## How small can an ECE be?
#
# A bin that holds ten tasks has a noisy accuracy, and the absolute value turns noise into error. To
# measure that floor we make a *perfectly* calibrated predictor: we keep the WAUM network's
# probabilities on two_circles and draw the true labels from them.

# %%
rng = np.random.default_rng(seed)
predictions, y_test = comparisons["two_circles"]
pool = predictions[waum_name(alpha)][0]


def ece_of_a_perfect_predictor(size):
    proba = pool[rng.integers(len(pool), size=size)]
    truth = (rng.random(size) < proba[:, 1]).astype(int)
    return waum.ece(proba, truth, n_bins)


sizes = [size for size in (50, len(y_test), 500, 1500, 5000) for _ in range(10 * repetitions)]
index = pd.Index(sizes, float, name="test tasks")
floor = pd.DataFrame({"ECE": map(ece_of_a_perfect_predictor, sizes)}, index).groupby(level=0)

# %% tags=["hide-input"]
figure = lines_figure({"": floor.mean()}, floor.std(), xscale="log", ylabel="ECE")
figure.axes[0].set_xticks(floor.mean().index, sorted(set(sizes)))
figure.axes[0].minorticks_off()
caption = "The ECE of a perfectly calibrated predictor, on simulated labels: mean ± sd."
alt = "The ECE against the size of the test set: it falls towards 0 only with thousands of tasks."
run.figure("ece_floor", figure, caption, alt=alt)

# %% [markdown]
# ## What we found

# %% tags=["hide-input"]
noise, two = floor.mean().loc[len(y_test), "ECE"], gaps["two_circles"]
say(
    f"- On the paper's draw of two_circles, confidence minus accuracy runs from {two.min():+.3f} "
    f"for {two.idxmin()} to {two.max():+.3f} for {two.idxmax()}. An ECE hides the sign.\n"
    f"- With the paper's {len(y_test)} test points, a perfectly calibrated predictor with the WAUM's "
    f"confidences has an ECE of about {noise:.3f}, not 0. A surer one has a lower floor."
)

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell, which says whether you are right.
#
# **1. Build.** Write Equation 7, from each prediction's confidence and whether it is right. Both are
# arrays with one entry per prediction.

# %% tags=["exercise"]
from companion.exercises import check


def my_ece(confidence, right, n_bins):
    return ...


check("ece", my_ece)

# %% [markdown]
# **2. Change.** Three classes make up 50%, 30% and 20% of a test set. Give one probability vector
# which, predicted for *every* task, has an ECE under 0.01.

# %% tags=["exercise"]
from companion.exercises import check

answer = ...
check("calibrated_but_useless", answer)

# %% [markdown]
# ## Bookkeeping and checks
#
# If you changed a parameter, a claim that no longer holds is named here.

# %% tags=["hide-input"]
run.check(two["DS"] > 0.05, "on two_circles, Dawid–Skene's labels make a network too sure")
run.check(two["Naive soft"] < 0, "the votes' shares make it too modest")
run.check(noise > 0.03, "a perfectly calibrated predictor has an ECE above 0.03 on this test set")
