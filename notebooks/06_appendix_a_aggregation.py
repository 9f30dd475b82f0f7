# %% [markdown]
# # Appendix A. Four ways to aggregate votes
#
# **How exactly do the usual methods turn several people's votes into one label, and when do they go wrong?**
#
# Two of them just count the votes. The other two, Dawid–Skene and GLAD, also learn how each person errs,
# and can overrule a majority. They start from a guess and improve it step by step, so the first guess
# can decide the result. On one of the paper's simulated data sets it does, and the result that explains
# the votes best does *not* have the best labels.
#
# We work each method on a crowd small enough to check with a pencil, and then watch the steps on that
# data set. [Section 2](02_related_work.ipynb) is a gentler introduction to the same methods.

# %% tags=["parameters"]
iterations = 30  # how many EM iterations to draw on the small crowd
starts = 12  # how many random starts to try on three_circles
seed = 0
output = None

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import waum
from companion import plots
from companion.run import Run, say

run = Run("06_appendix_a_aggregation", output)
pd.set_option("display.float_format", "{:z.2f}".format)

# %% [markdown]
# Four workers label eight tasks. The first two mostly agree; $w_3$ says 1 whatever it is shown; $w_4$
# tends to say the opposite of the first two.

# %%
answers = pd.DataFrame(
    {
        "w1": [0, 0, 0, 0, 1, 1, 1, 1],
        "w2": [0, 0, 0, 1, 1, 1, 1, 0],
        "w3": [1, 1, 1, 1, 1, 1, 1, 1],
        "w4": [1, 1, 0, 1, 0, 0, 1, 0],
    },
    index=list("ABCDEFGH"),
)
votes = waum.Votes.from_matrix(answers)
said = np.eye(2)[answers]  # said[i, j, k] is 1 if worker j gave task i the label k
answers.T

# %% [markdown]
# ## A.1 Naive soft labels
#
# The label is the share of the votes that each class got:
# $\hat y_{ik} = \frac{1}{|\mathcal A(x_i)|}\sum_j \mathbb 1\{y_i^{(j)} = k\}$, where $\mathcal A(x_i)$
# is the set of workers who voted on task $i$, and $k$ is one of the $K$ classes.

# %%
shares = said.mean(axis=1)
pd.DataFrame(shares, answers.index).rename_axis(columns="class").T

# %% [markdown]
# ## A.2 Majority vote
#
# The label is the most voted class. A tie is broken at random, and flagged so that you know.

# %%
waum.majority_vote(votes, seed=seed).to_frame().set_index("task")[["label", "tied"]].T

# %% [markdown]
# ## A.3 Dawid–Skene
#
# A task has class $\ell$ with probability $\rho_\ell$, and worker $j$ then answers $k$ with
# probability $\pi^{(j)}_{\ell k}$, whatever the others say. The table $\pi^{(j)}$ is that worker's
# [confusion matrix](../docs/glossary.md#confusion-matrix). The *likelihood* is the probability that this
# model gives to the votes that were cast:
#
# $$\prod_i \sum_\ell \rho_\ell \prod_{j \in \mathcal A(x_i)} \prod_k
#   \big(\pi^{(j)}_{\ell k}\big)^{\mathbb 1\{y_i^{(j)} = k\}}.$$
#
# (The paper's Equation 5 and Algorithm 2 leave out the indicator of the vote; it is needed.)
#
# If we knew the labels $T_{i\ell}$, we could estimate $\pi$ and $\rho$ by counting. That is the
# **M step**, and it starts from the naive soft labels:
#
# $$\hat\pi^{(j)}_{\ell k} \propto \sum_i T_{i\ell}\, \mathbb 1\{y_i^{(j)} = k\}, \qquad
#   \hat\rho_\ell = \frac1n \sum_i T_{i\ell}.$$

# %%
counts = np.einsum("il,ijk->jlk", shares, said)
pi, rho = counts / counts.sum(axis=2, keepdims=True), shares.mean(axis=0)

# %% [markdown]
# If we knew $\pi$ and $\rho$, Bayes' rule would give the labels. That is the **E step**:
# $T_{i\ell} \propto \hat\rho_\ell \prod_j \hat\pi^{(j)}_{\ell,\, y_i^{(j)}}$.

# %%
joint = rho * np.einsum("jlk,ijk->ijl", pi, said).prod(axis=1)
labels = joint / joint.sum(axis=1, keepdims=True)
pd.DataFrame(labels, answers.index).rename_axis(columns="class").T

# %% [markdown]
# The ties are already broken. **Expectation–maximisation** (EM) repeats the two steps until the
# likelihood stops rising. The package adds logarithms where we multiplied, because a product of a
# thousand votes underflows.

# %%
ds = waum.dawid_skene(votes)
figure = plots.confusions_figure({"first step": pi, "converged": ds.confusions}, answers.columns)
alt = "Four workers' two-by-two confusion matrices, after one step above and at the end below."
run.figure("tiny_confusions", figure, "Dawid–Skene's confusions for the invented workers.", alt=alt)

# %% [markdown]
# The two rows of $w_3$ are equal: its answer does not depend on the truth, so it drops out of Bayes'
# rule. The matrix of $w_4$ is heavy *off* the diagonal, and Dawid–Skene reads its votes in reverse.
#
# ## A.4 GLAD
#
# GLAD has one number per worker, the ability $\alpha_j$, and one per task, $\beta_i > 0$, which is
# large when the task is easy. (This $\alpha$ has nothing to do with the share that the WAUM prunes.)
#
# $$\mathbb P\big(y_i^{(j)} = y_i^\star\big) = \frac{1}{1 + e^{-\alpha_j\beta_i}}.$$
#
# With more than two classes, a wrong vote falls evenly on the others. The M step has no closed form,
# so it climbs the expected log-likelihood $Q$ (Equation 6). Writing $r_{ij}$ for the posterior
# probability that a vote is right and $\sigma$ for the sigmoid,
#
# $$\frac{\partial Q}{\partial\alpha_j} = \sum_i \big(r_{ij} - \sigma(\alpha_j\beta_i)\big)\beta_i, \qquad
#   \frac{\partial Q}{\partial\beta_i} = \sum_j \big(r_{ij} - \sigma(\alpha_j\beta_i)\big)\alpha_j.$$
#
# (The paper writes $\partial\alpha_j$ under both.) As in the code that the authors ran, $\alpha_j$
# and $\log\beta_i$ have $\mathcal N(1, 1)$ priors.

# %%
glad = waum.glad(votes)
pd.DataFrame({"ability": glad.ability}, answers.columns).T

# %% [markdown]
# With two classes the E step is a weighted vote: each vote adds $\alpha_j\beta_i$ to the log-odds of
# the class that it names. A worker of negative ability is read in reverse.

# %%
skill = np.outer(glad.easiness, glad.ability)
log_odds = (skill * np.where(answers == 1, 1, -1)).sum(axis=1)
class_1 = {"Naive soft": shares[:, 1], "DS": ds.proba[:, 1], "GLAD": 1 / (1 + np.exp(-log_odds))}
class_1 = pd.DataFrame(class_1, answers.index)
overruled = answers.index[(class_1["Naive soft"] - 0.5) * (class_1["DS"] - 0.5) < 0]
say(
    "The probability of class 1 under each method. Dawid–Skene overrules a majority on: "
    f"{', '.join(overruled) or 'no task'}."
)
class_1.T

# %% [markdown]
# Counting treats all votes alike, so the worker who always says 1 tips every close call. Dawid–Skene learns
# each worker's habits class by class, at the price of $K(K-1)$ numbers per worker. GLAD spends one
# number per worker, and so cannot express a bias towards one class. Both soon become very sure of
# themselves, which matters once a network learns from their labels.
#
# ## EM only climbs
#
# Neither step of EM can lower the objective, so a curve that falls is a bug. The two objectives are
# not comparable with each other: GLAD's includes its priors.

# %%
step = pd.Index(range(1, iterations + 1), name="iteration")
curves = {
    title: pd.DataFrame({name: method(votes, max_iter=iterations, tol=0).objective}, step)
    for title, name, method in [
        ("Dawid–Skene: log-likelihood", "DS", waum.dawid_skene),
        ("GLAD: log-likelihood + log-prior", "GLAD", waum.glad),
    ]
}

# %% tags=["hide-input"]
figure = plots.lines_figure(curves, ylabel="objective")
alt = "The objectives of Dawid–Skene and of GLAD against the iteration: both rise, then level off."
run.figure("tiny_likelihood", figure, "EM on the invented crowd.", alt=alt)

# %% [markdown]
# ## Where it starts decides where it ends
#
# A climber who only goes up stops on the first summit, a *local optimum*. Take the paper's data set
# three_circles: three rings of points, and three simulated workers, of whom only the third is good. All
# that follows is about this one random sample of points.
#
# The paper's Algorithm 2 starts from the vote shares. It is just as natural to start from a
# guess about the workers, say that each is right 70% of the time.

# %%
three = waum.simulate.three_circles()
from_shares = waum.dawid_skene(three.votes)
from_guess = waum.dawid_skene(three.votes, start=0.7)
for name, fit in {"the vote shares": from_shares, "the guess": from_guess}.items():
    say(
        f"From {name}, EM converges to a log-likelihood of {fit.objective[-1]:.1f}, with "
        f"{waum.accuracy(fit.proba, three.y_train):.1%} of the labels right."
    )

# %% [markdown]
# Both runs have converged, so more iterations would not bring them together. To look for other summits we
# start from random confusions. EM cannot know the classes' names, since renaming them changes no
# likelihood, so we give them the names that make the most votes right.


# %%
def from_random_confusions(seed):
    """A start and the fit that it leads to."""
    start = np.random.default_rng(seed).dirichlet(np.ones(3), (3, 3))  # worker, true class, vote
    fit = waum.dawid_skene(three.votes, start=start)
    _, order = linear_sum_assignment(three.votes.counts().T @ fit.proba, maximize=True)
    fit = replace(fit, table=fit.proba[:, order], confusions=fit.confusions[:, order])
    return start[:, order], fit


optima = {}  # a log-likelihood, and the runs that end there
for start, fit in map(from_random_confusions, range(seed, seed + starts)):
    optima.setdefault(round(fit.objective[-1], 1), []).append((start, fit))

# %% [markdown]
# Drag the slider to watch the first two runs, beside a random start that leads to the commonest summit.
# A grey point is a label that EM is unsure of.

# %% tags=["hide-input", "nbval-ignore-output"]
commonest, _ = max(optima.values(), key=len)[0]
watched = {"the vote shares": None, "70% right": 0.7, "a random start": commonest}
figure, (above, below) = plots.panels(2, 3, (2.0, 1.7), height_ratios=[2, 1], sharey="row")
dots = []
for start, ax in zip(watched.values(), below, strict=True):
    climb = waum.dawid_skene(three.votes, start=start, max_iter=100, tol=0).objective
    ax.plot(range(1, 101), climb, color=plots.GREY)
    ax.set(xscale="log", xlabel="iteration")
    ax.set_xticks([1, 10, 100], ["1", "10", "100"])
    ax.minorticks_off()
    dots += ax.plot([], [], "o", color=plots.BLACK)
below[0].set_ylabel("log-likelihood")
plots.legend(figure, three.votes.classes, grey="unsure")


def draw(step):
    for (name, start), ax, dot in zip(watched.items(), above, dots, strict=True):
        fit = waum.dawid_skene(three.votes, start=start, max_iter=step, tol=0)
        for points in list(ax.collections):
            points.remove()
        plots.labelled(ax, three.x_train, fit.proba, soft=True, size=8)
        right = waum.accuracy(fit.proba, three.y_train)
        plots.plane(ax, three.x_train, f"from {name}\niteration {step}: {right:.1%} right")
        dot.set_data([step], fit.objective[-1:])
        dot.axes.set_title(f"{fit.objective[-1]:.1f}")


about = "EM on three_circles from three starts: the labels above, and the log-likelihood below."
plots.show_moving(figure, draw, [1, 2, 3, 5, 10, 20, 30, 35, 40, 100], about)

# %% [markdown]
# Watch the middle run. Until about iteration 30 it heads for the same labels as the left one, and its
# likelihood looks flat. Then it finds a way further up, and gives most of the outer ring to the wrong
# class. A flat curve is no proof that EM has finished.
#
# The usual advice is to try many starts and keep the likeliest fit. Here is every optimum that random
# starts reach. [WDS](../docs/glossary.md#wds) is the vote weighted by that optimum's confusions, the last
# line of the paper's Algorithm 1.


# %%
def recovered(fit):
    weighted = waum.weighted_dawid_skene(three.votes, estimator=lambda votes: fit)
    return {
        "DS labels right": waum.accuracy(fit.proba, three.y_train),
        "WDS labels right": waum.accuracy(weighted.proba, three.y_train),
    }


rows = {
    f"{height:.1f}": {"starts": len(runs)} | recovered(runs[0][1])
    for height, runs in sorted(optima.items(), reverse=True)
}
table = pd.DataFrame(rows.values(), pd.Index(rows, name="log-likelihood"))

# %% tags=["hide-input"]
caption = f"The optima that {starts} random starts reach on the paper's three_circles (simulated workers)."
run.table("three_circles_optima", table, caption)
best = table["DS labels right"]
say(
    f"The likeliest of them gets {best.iloc[0]:.1%} of the labels right. The one with the best "
    f"labels, {best.max():.1%}, is number {best.argmax() + 1} of {len(best)} by likelihood."
)

# %% [markdown]
# ### How can a likelier fit be worse?
#
# The likelihood measures how well the model explains the *votes*, and never sees a true label. The model
# assumes that, once the class is known, workers err independently. These workers are classifiers looking at
# the same point, so they err in the same places. On one patch of the outer ring, class 0, the first worker
# always says 1 and the second always says 2.

# %%
w1, w2, w3 = three.votes.label.reshape(-1, 3).T
ring = three.y_train == 0
patch, its_class = ring & (w1 == 1) & (w2 == 2), from_guess.labels == 0
by_chance = np.mean(w1[ring] == 1) * np.mean(w2[ring] == 2) * ring.sum()
say(
    f"They do so together on {patch.sum()} of the ring's {ring.sum()} tasks, where independent "
    f"workers would on about {by_chance:.0f}. From the guess, EM gives class 0 to {its_class.sum()} "
    f"tasks, of which {(its_class & patch).sum()} are in that patch."
)

# %% [markdown]
# The model can explain votes that go together only by a hidden class. So it spends a whole class on the
# patch, which raises the likelihood, and merges the rest of the ring with its neighbour.
#
# We can test that explanation. Keep each worker's real confusions, and draw every vote anew, independently,
# as the model assumes. If the broken assumption is to blame, the two starts should now agree.

# %%
real = np.zeros((3, 3, 3))  # worker × true class × vote
np.add.at(real, (three.votes.worker, three.y_train[three.votes.task], three.votes.label), 1)
real /= real.sum(axis=2, keepdims=True)

rng = np.random.default_rng(seed)
drawn = rng.multinomial(1, real[:, three.y_train]).argmax(axis=2)  # workers × tasks
independent = waum.Votes.from_matrix(drawn.T)
again = [waum.dawid_skene(independent, start=start, max_iter=100, tol=0) for start in (None, 0.7)]
alike = np.mean(again[0].labels == again[1].labels)
say(
    f"With independent votes the two starts give the same label to {alike:.1%} of the tasks. "
    f"With the real votes it was {np.mean(from_shares.labels == from_guess.labels):.1%}."
)

# %% [markdown]
# So try more than one start, and take a disagreement as a warning about the model. The likelihood cannot
# settle it; a few true labels can. The paper's Table 3 rests on these votes, so
# [Section 4](04_experiments.ipynb) rebuilds that table from both optima.

# %% [markdown]
# ## Exercise
#
# Replace the `...` and run the cell, which says whether you are right.
#
# **Build.** Write Dawid–Skene's E step for one task. `pi` is workers × true class × vote, and
# `answers[j]` is the vote of worker `j`. All three arguments are NumPy arrays. Return the probability of
# each class.

# %% tags=["exercise"]
from companion.exercises import check


def posterior(pi, rho, answers):
    return ...


check("posterior", posterior)

# %% [markdown]
# ## Bookkeeping and checks
#
# The steps by hand give the package's numbers. If you changed the votes, a claim that no longer holds is
# named here.

# %% tags=["hide-input"]
run.check(np.allclose(shares, waum.naive_soft(votes).proba), "the shares are the naive soft labels")
one_step = waum.dawid_skene(votes, max_iter=1, tol=0)
run.check(np.allclose(labels, one_step.proba), "the two steps by hand are one iteration of EM")
run.check(np.allclose(class_1["GLAD"], glad.proba[:, 1]), "GLAD's E step is a weighted vote")
right = np.einsum("ijk,ik->ij", said, glad.proba)
gradient = ((right - 1 / (1 + np.exp(-skill))) * glad.easiness[:, None]).sum(axis=0)
at_rest = np.allclose(gradient, glad.ability - 1, atol=0.02)
run.check(at_rest, "at GLAD's optimum the votes' gradient balances the prior's")
rising = all((curve.diff().dropna() > -1e-8).all(axis=None) for curve in curves.values())
run.check(rising, "EM never lowers its objective")
likelier = from_guess.converged and from_guess.objective[-1] > from_shares.objective[-1] + 10
loss = recovered(from_shares)["DS labels right"] - recovered(from_guess)["DS labels right"]
run.check(likelier and loss > 0.1, "on three_circles the likelier optimum has the worse labels")
run.check(alike > 0.9, "with independent votes the two starts agree")
