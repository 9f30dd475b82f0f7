# %% [markdown]
# # Appendix A. Four ways to aggregate votes
#
# **How do naive soft labels, majority vote, Dawid–Skene and GLAD get from votes to labels, and where
# do they part ways?**
#
# We work each one on a crowd small enough to check with a pencil.

# %% tags=["parameters"]
iterations = 30  # how many EM iterations to draw
seed = 0
output = "../results"

# %%
import numpy as np
import pandas as pd

import waum
from waum.paper.run import Run, say
from waum.plots.charts import confusions_figure, lines_figure

run = Run("06_appendix_a_aggregation", output)
pd.set_option("display.float_format", "{:.2f}".format)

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
assert np.allclose(shares, waum.naive_soft(votes).proba)
pd.DataFrame(shares, answers.index).rename_axis(columns="class").T

# %% [markdown]
# ## A.2 Majority vote
#
# The label is the most voted class. A tie is drawn by lot, and flagged so that you know.

# %%
waum.majority_vote(votes, seed=seed).to_frame().set_index("task")[["label", "tied"]].T

# %% [markdown]
# ## A.3 Dawid–Skene
#
# A task has class $\ell$ with probability $\rho_\ell$, and worker $j$ then answers $k$ with
# probability $\pi^{(j)}_{\ell k}$, whatever the others say. The likelihood of the votes is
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
assert np.allclose(labels, waum.dawid_skene(votes, max_iter=1, tol=0).proba)
pd.DataFrame(labels, answers.index).rename_axis(columns="class").T

# %% [markdown]
# The ties are already broken. **Expectation–maximisation** (EM) repeats the two steps until the
# likelihood stops rising. The package adds logarithms where we multiplied, because a product of a
# thousand votes underflows.

# %%
ds = waum.dawid_skene(votes)
figure = confusions_figure({"first step": pi, "converged": ds.confusions}, answers.columns)
run.figure("tiny_confusions", figure, "Dawid–Skene's confusions for the invented workers.")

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
pd.DataFrame({"ability": glad.ability}, answers.columns).T.round(1)

# %% [markdown]
# With two classes the E step is a weighted vote: each vote adds $\alpha_j\beta_i$ to the log-odds of
# the class that it names. And at the optimum, the pull of the votes on $\alpha_j$ balances the prior's.

# %%
skill = np.outer(glad.easiness, glad.ability)
log_odds = (skill * np.where(answers == 1, 1, -1)).sum(axis=1)
assert np.allclose(1 / (1 + np.exp(-log_odds)), glad.proba[:, 1])

right = np.einsum("ijk,ik->ij", said, glad.proba)
pull = ((right - 1 / (1 + np.exp(-skill))) * glad.easiness[:, None]).sum(axis=0)
assert np.allclose(pull, glad.ability - 1, atol=0.02)

# %% [markdown]
# ## The likelihood by iteration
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
run.figure("tiny_likelihood", lines_figure(curves, ylabel="objective"), "EM on the invented crowd.")
all((curve.diff().dropna() > -1e-8).all(axis=None) for curve in curves.values())

# %% [markdown]
# ## What we found

# %%
results = {"Naive soft": waum.naive_soft(votes), "DS": ds, "GLAD": glad}
class_1 = pd.DataFrame(
    {name: result.proba[:, 1] for name, result in results.items()}, answers.index
)
overruled = answers.index[(class_1["Naive soft"] > 0.5) & (class_1["DS"] < 0.5)]
say(f"The probability of class 1. Dawid–Skene overrules a majority on: {', '.join(overruled)}.")
class_1.T

# %% [markdown]
# Counting treats all votes alike, so the worker who always says 1 tips every close call. Dawid–Skene learns
# each worker's habits class by class, at the price of $K(K-1)$ numbers per worker. GLAD spends one
# number per worker, and so cannot express a bias towards one class. Both soon become very sure of
# themselves, which matters once a network learns from their labels.

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. The solutions are in `exercises/solutions.py`.
#
# **1. Build.** Write Dawid–Skene's E step for one task. `pi` is workers × true class × vote, and
# `answers[j]` is the vote of worker `j`.

# %% tags=["exercise"]
from exercises import check


def posterior(pi, rho, answers):
    return ...


check("posterior", posterior)

# %% [markdown]
# **2. Predict.** Under GLAD, on a task with β = 1.5, a worker of ability 2 votes 1 and a worker of
# ability 1 votes 0. What is the probability of class 1?

# %% tags=["exercise"]
answer = ...
check("glad_by_hand", answer)
