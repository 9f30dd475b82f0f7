"""Dawid–Skene for thousands of classes (Appendix E.2, after Servajean et al., 2017)."""

import numpy as np
from scipy import sparse

from waum.aggregate.checks import warn_if_doubtful
from waum.aggregate.dawid_skene import MAX_ITER, TOL, expectation_maximisation
from waum.aggregate.hints import UNKNOWN, Hints
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.aggregate.tables import (
    SparseConfusions,
    only,
    parameter_rows,
    per_row,
    shares,
    tally,
    with_entries,
    with_known,
)
from waum.votes import Indices, Votes, require_votes

Parameters = tuple[Floats, Floats, Floats, Floats]  # accuracies, errors, unseen, prevalence

OWN_ROW = 10  # the votes on a class from which a worker gets their own row for it
CANDIDATE = 0.1  # the least share of the leading class's votes that makes a class a candidate


def sparse_dawid_skene(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Dawid–Skene in memory that follows the votes, never workers × classes² or tasks × classes.

    The paper says only that the confusions' sparsity is exploited. Our reading:

    - A task's true class is one of its candidates: those with a tenth of its leader's votes.
    - A worker has their own confusion row for a class once the naive soft labels give them ten
      votes on it. On their other classes they have one accuracy, and err as the crowd does.
    - Only the errors that occur are stored. Each accuracy has pseudo-counts of one right and one
      wrong vote, each row of errors one vote spread evenly, and each class one task.
    - A lone vote would always count as right, so tasks with one vote teach nothing.

    The result's `confusions` is a `SparseConfusions`, and its `proba` is built on first use.
    """
    require_votes(votes)
    return warn_if_doubtful(fit_sparse(votes, Hints.of(votes), max_iter, tol))


def fit_sparse(votes: Votes, hints: Hints, max_iter: int, tol: float) -> Aggregation:
    n_workers, n_classes = votes.n_workers, votes.n_classes
    n_others = max(n_classes - 1, 1)
    start = _hinted_candidates(votes, hints)
    task = np.repeat(np.arange(votes.n_tasks), np.diff(start.indptr))
    evidence = 0 if hints.evidence is None else hints.evidence[task, start.indices]
    has_hint = (hints.known != UNKNOWN) | (hints.evidence is not None)
    teaches = (votes.votes_per_task + has_hint > 1)[task]

    # One pair for each vote and each candidate of its task: what if this one were the truth?
    vote, candidate = pairs(votes, start)
    worker, truth, answer = votes.worker[vote], start.indices[candidate], votes.label[vote]
    seen = sparse.csr_array(
        ((start.data * teaches)[candidate], (worker, truth)), (n_workers, n_classes)
    )
    own = only(seen, seen.data > OWN_ROW - 1e-6)
    own = with_entries(own, np.arange(1, own.nnz + 1))
    n_accuracies, n_error_rows = n_workers + own.nnz, n_classes + own.nnz
    accuracy_row, error_row = parameter_rows(own, worker, truth)
    wrong = truth != answer
    cells, cell = np.unique(error_row[wrong] * n_classes + answer[wrong], return_inverse=True)
    cell_row, cell_answer = np.divmod(cells, n_classes)
    # For each candidate: the votes that would be right or wrong, and the errors that were made.
    outcomes = _count(candidate, 2 * accuracy_row + wrong, (start.nnz, 2 * n_accuracies))
    mistakes = _count(candidate[wrong], cell, (start.nnz, len(cells)))
    del vote, candidate, worker, truth, answer, accuracy_row, error_row, wrong, cell

    def m_step(proba: Floats) -> Parameters:
        weight = proba * teaches
        accuracies = normalise((outcomes.T @ weight).reshape(n_accuracies, 2) + 1)
        made = mistakes.T @ weight
        total = np.bincount(cell_row, made, n_error_rows) + 1
        prevalence = normalise(np.bincount(start.indices, weight, n_classes) + 1.0)
        return accuracies, (made + 1 / n_others) / total[cell_row], 1 / n_others / total, prevalence

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        accuracies, errors, unseen, prevalence = (np.log(p) for p in parameters)
        log_joint = outcomes @ accuracies.ravel() + mistakes @ errors + prevalence[start.indices]
        proba, log_evidence = posterior(with_entries(start, log_joint + evidence))
        all_errors = n_others * unseen.sum() + (errors - unseen[cell_row]).sum()
        log_prior = accuracies.sum() + all_errors / n_others + prevalence.sum()
        # A task's evidence stands at each of its candidates, whose probabilities sum to 1.
        return proba, float((proba * log_evidence)[teaches].sum() + log_prior)

    (accuracies, errors, unseen, prevalence), proba, fit = expectation_maximisation(
        votes, start.data, m_step, e_step, max_iter, tol
    )
    table = sparse.csr_array((errors, (cell_row, cell_answer)), (n_error_rows, n_classes))
    right = accuracies[:, 0] if n_classes > 1 else np.ones(n_accuracies)
    labels, confusions = with_entries(start, proba), SparseConfusions(own, right, table, unseen)
    return Aggregation(votes, labels, "sparse Dawid–Skene", confusions, prevalence, **fit)


def candidates(votes: Votes) -> sparse.csr_array:
    """The naive soft labels over each task's candidate classes."""
    counts = tally(votes)
    strong = only(counts, counts.data >= CANDIDATE * per_row(np.maximum, counts) - 1e-9)
    return shares(counts * strong)


def _hinted_candidates(votes: Votes, hints: Hints) -> sparse.csr_array:
    """`candidates`, with the classes that the features suggest. A known label is the only one."""
    table = candidates(votes)
    if hints.evidence is not None:
        # This is `hints.start(votes)` up to each row's scale, without dense counts.
        ratio = np.exp(hints.evidence)
        start = tally(votes).astype(ratio.dtype) * ratio + ratio / votes.n_classes
        likely = start >= CANDIDATE * start.max(axis=1, keepdims=True)
        likely[table.nonzero()] = True
        task, candidate = np.nonzero(likely)
        weight = start[task, candidate].astype(float)
        table = shares(sparse.csr_array((weight, (task, candidate)), table.shape))
    return with_known(table, hints.known)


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
