"""Dawid–Skene for thousands of classes (Appendix E.2, after Servajean et al., 2017)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from waum.aggregate.candidates import only, per_row, shares, tally, with_entries
from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.aggregate.sparse_confusions import SparseConfusions, coins_and_dice
from waum.votes import Votes, require_votes

Indices = NDArray[np.intp]
Parameters = tuple[Floats, Floats, Floats, Floats]  # coins, errors, unseen, prevalence

OWN_ROW = 10  # the votes on a class from which a worker gets their own row for it
CANDIDATE = 0.1  # the least share of the leading class's votes that makes a class a candidate


def sparse_dawid_skene(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Dawid–Skene in memory that follows the votes, never workers × classes² or tasks × classes.

    The paper says only that the confusions' sparsity is exploited. Our reading:

    - A task's true class is one of its candidates: those with a tenth of its leader's votes.
    - A worker has their own confusion row for a class once the naive soft labels give them ten
      votes on it. On their other classes they have one accuracy, and err as the crowd does.
    - Only the errors that occur are stored. Each accuracy has one right and one wrong vote of
      prior, each row of errors one vote spread evenly, and each class one task.
    - A lone vote would always count as right, so tasks with one vote teach nothing.

    The result's `confusions` is a `SparseConfusions`, and its `proba` is built on first use.
    """
    require_votes(votes)
    n_workers, n_classes = votes.n_workers, votes.n_classes
    n_others = max(n_classes - 1, 1)
    start = candidates(votes)
    teaches = np.repeat(votes.votes_per_task > 1, np.diff(start.indptr))

    # One pair for each vote and each candidate of its task: what if this one were the truth?
    vote, candidate = pairs(votes, start)
    worker, truth, answer = votes.worker[vote], start.indices[candidate], votes.label[vote]
    seen = sparse.csr_array(
        ((start.data * teaches)[candidate], (worker, truth)), (n_workers, n_classes)
    )
    own = only(seen, seen.data > OWN_ROW - 1e-6)
    own = with_entries(own, np.arange(1, own.nnz + 1))
    n_coins, n_dice = n_workers + own.nnz, n_classes + own.nnz
    coin, die = coins_and_dice(own, worker, truth)
    wrong = truth != answer
    cells, cell = np.unique(die[wrong] * n_classes + answer[wrong], return_inverse=True)
    cell_die, cell_answer = np.divmod(cells, n_classes)
    # Candidates × outcomes: how often each side of each coin, and each error, would have come up.
    tosses = _count(candidate, 2 * coin + wrong, (start.nnz, 2 * n_coins))
    rolls = _count(candidate[wrong], cell, (start.nnz, len(cells)))
    del vote, candidate, worker, truth, answer, coin, die, wrong, cell

    def m_step(proba: Floats) -> Parameters:
        weight = proba * teaches
        coins = normalise((tosses.T @ weight).reshape(n_coins, 2) + 1)
        rolled = rolls.T @ weight
        total = np.bincount(cell_die, rolled, n_dice) + 1
        prevalence = normalise(np.bincount(start.indices, weight, n_classes) + 1.0)
        return coins, (rolled + 1 / n_others) / total[cell_die], 1 / n_others / total, prevalence

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        coins, errors, unseen, prevalence = (np.log(p) for p in parameters)
        log_joint = tosses @ coins.ravel() + rolls @ errors + prevalence[start.indices]
        proba, log_evidence = posterior(with_entries(start, log_joint))
        all_errors = n_others * unseen.sum() + (errors - unseen[cell_die]).sum()
        log_prior = coins.sum() + all_errors / n_others + prevalence.sum()
        # A task's evidence stands at each of its candidates, whose probabilities sum to 1.
        return proba, float((proba * log_evidence)[teaches].sum() + log_prior)

    (coins, errors, unseen, prevalence), fit = expectation_maximisation(
        votes, start.data, m_step, e_step, max_iter, tol
    )
    table = sparse.csr_array((errors, (cell_die, cell_answer)), (n_dice, n_classes))
    right = coins[:, 0] if n_classes > 1 else np.ones(n_coins)
    return Aggregation(
        votes,
        with_entries(start, fit.proba),
        "sparse Dawid–Skene",
        confusions=SparseConfusions(own, right, table, unseen),
        prevalence=prevalence,
        objective=fit.objective,
        converged=fit.converged,
    )


def candidates(votes: Votes) -> sparse.csr_array:
    """The naive soft labels over each task's candidate classes."""
    counts = tally(votes)
    strong = only(counts, counts.data >= CANDIDATE * per_row(np.maximum, counts) - 1e-9)
    return shares(counts * strong)


def pairs(votes: Votes, table: sparse.csr_array) -> tuple[Indices, Indices]:
    """Each vote with each entry that `table` stores for its task, as positions in the two."""
    size = np.diff(table.indptr)[votes.task]
    vote = np.repeat(np.arange(votes.n_votes), size)
    first = table.indptr[votes.task] - (np.cumsum(size) - size)
    return vote, first[vote] + np.arange(len(vote))


def posterior(log_joint: sparse.csr_array) -> tuple[Floats, Floats]:
    """For each stored entry, P(class | votes) and its task's log-likelihood."""
    shift = per_row(np.maximum, log_joint)
    joint = np.exp(log_joint.data - shift)
    evidence = per_row(np.add, with_entries(log_joint, joint))
    return joint / evidence, np.log(evidence) + shift


def _count(row: Indices, column: Indices, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row)), (row, column)), shape)
