"""The best label for every task, from its votes, its features and any labels that are known."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from waum.aggregate.auto import mean_of_models
from waum.aggregate.checks import (
    DENSE_LIMIT,
    ENOUGH_TASKS,
    constant_workers,
    has_many_classes,
    warn_if_unweighable,
)
from waum.aggregate.counting import majority_vote
from waum.aggregate.disputes import Dispute, find_dispute
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.pooled import strength
from waum.aggregate.result import Aggregation, Floats, Mask, normalise
from waum.aggregate.tables import tally, with_entries, with_known
from waum.errors import WaumError, WaumWarning, require_whole
from waum.features import task_features, task_rows
from waum.labelling.calibrate import by_rank, class_probabilities, scores_predict_labels
from waum.labelling.predict import CrossValidated, KernelRidge, first_copies, in_category
from waum.progress import progress_bar
from waum.votes import Votes, require_order, require_votes

COUNTING = 1 / 3  # the weight of plain counting, beside the models of the workers
FEATURE_ROUNDS = 3
FEATURE_TOL = 0.01  # the mean change in a task's probabilities, summed, at which they stop sooner


@dataclass(frozen=True, eq=False, repr=False)
class Labelling(Aggregation):
    """What `label` returns. `features_helped` is None if it was given no features."""

    features_helped: bool | None = None

    @property
    def has_label(self) -> Mask:
        return super().has_label | bool(self.features_helped)

    @property
    def label_quality(self) -> Floats:
        """For each task, the chance that the label it came with is right; NaN without a vote.

        That label is the one of `waum.majority_vote(votes)`, so with one vote it is that vote.
        The lowest are the likeliest to be wrong, and `waum.prune` takes the array as its scores.
        """
        voted = np.flatnonzero(self.votes.voted)
        majority = majority_vote(self.votes).labels
        quality = np.full(self.votes.n_tasks, np.nan)
        quality[voted] = self.table[voted, majority[voted]]
        return quality

    @property
    def expected_wrong(self) -> float:
        """About how many of the labels that `label_quality` judges are wrong."""
        return float(np.nansum(1 - self.label_quality))


def label(
    votes: Votes,
    x: Any = None,
    known: Known | None = None,
    seed: int = 0,
    *,
    classifier: Any = None,
) -> Labelling:
    """Give every task its best label. It needs no true label, and there is nothing to tune.

    - `x`: features, where `x[i]` belongs to `votes.task_ids[i]`. They are used if they predict the
      labels of held-out tasks. Otherwise there is a warning, and the result is that without them.
    - `known`: task ids and their true classes. These are never overruled, and they teach the rest.
    - `classifier`: a scikit-learn classifier, in place of our kernel ridge regression. It gets the
      rows of `x` as they are, so a pipeline may start from texts or from a table.
    - `seed` draws the kernel's landmarks or the classifier's folds. Nothing else is random.

    The probabilities are two parts the models of `aggregate_auto` and one part plain counting.
    As there, the votes are only counted where those models cannot be trusted.
    """
    require_order("label(votes, x, known)", Votes, votes, x, known)
    require_votes(votes)
    require_whole("seed", seed, 0)
    x = _checked(x, votes, classifier)
    hints = Hints.of(votes, known)
    informative = _without_constant_workers(votes)
    labelled = informative.voted | (hints.known != UNKNOWN)
    modelled, predicted = mean_of_models(informative, hints), None
    dispute = find_dispute(modelled, hints.known)

    if x is not None and labelled.sum() > ENOUGH_TASKS and votes.n_classes > 1:
        predict: KernelRidge | CrossValidated
        if classifier is None:
            predict = KernelRidge(x, labelled, dispute.by_counting(modelled).proba, seed)
        else:
            predict = CrossValidated(classifier, x, labelled, seed)
        modelled, predicted, dispute = _with_features(modelled, predict, hints, dispute)

    helped = None if x is None else predicted is not None
    if helped is False:
        message = "the features do not predict held-out labels, so they did not help and are unused"
        warnings.warn(message, WaumWarning, stacklevel=2)
    dispute.warn()
    if not helped:
        warn_if_unweighable(informative)
    table = _with_counting(modelled, predicted, hints)
    if not dispute.stands:  # counting lost the dispute, so it has no say on those tasks
        table[dispute.tasks] = modelled.proba[dispute.tasks]
    result = dispute.settled(replace(modelled, table=table))
    return Labelling(
        votes,
        result.table,
        "votes and features" if helped else "votes",
        result.confusions if informative is votes else None,
        result.prevalence,
        converged=result.converged,
        known=None if known is None else hints.known != UNKNOWN,
        blocs=dispute.blocs,
        believed=dispute.believed,
        features_helped=helped,
    )


def _checked(x: Any, votes: Votes, classifier: Any) -> Any:
    if x is None:
        if classifier is not None:
            raise WaumError("a classifier needs the features, x")
        return None
    if votes.n_tasks * votes.n_classes > DENSE_LIMIT:
        raise WaumError(
            f"with features, tasks × classes must be at most {DENSE_LIMIT:,}, not "
            f"{votes.n_tasks:,} × {votes.n_classes:,}; label them in parts, or without features"
        )
    if classifier is None:
        return task_features(x, votes)
    x = task_rows(x, votes)
    return x.tocsr() if sparse.issparse(x) else x


def _without_constant_workers(votes: Votes) -> Votes:
    constant = constant_workers(votes)
    keep = ~constant[votes.worker]
    if keep.all() or not keep.any():
        return votes
    message = (
        f"workers left out because they give one answer whatever the task: {constant.sum():,}, "
        f"such as {votes.worker_ids[constant].tolist()[0]!r}"
    )
    warnings.warn(message, WaumWarning, stacklevel=3)
    return votes.keep_votes(keep)


def _with_features(
    modelled: Aggregation, predict: KernelRidge | CrossValidated, hints: Hints, dispute: Dispute
) -> tuple[Aggregation, Floats | None, Dispute]:
    """In turn, predict each task's class from its features, and fit the workers to the predictions.

    It returns the last labels, the last predictions and what remains of the dispute. If the
    features do not help, there are no predictions, and the rest is unchanged.
    """
    labelled = predict.labelled
    distinct = first_copies(predict.kind, labelled)
    # Ranks reveal the errors of lone votes. Within a category they would mislead, since its scores
    # differ only by each task's own label.
    needs_ranks = (modelled.votes.votes_per_task == 1) & ~in_category(predict.kind)
    spread = by_rank if needs_ranks[labelled].mean() > 0.5 else np.asarray
    counted = dispute.by_counting(modelled)
    scores = predict(counted.table)
    # Only this first round is a fair test, since the later labels have used the features.
    if not scores_predict_labels(scores, counted.proba, distinct):
        return modelled, None, dispute
    usual = normalise(counted.proba.sum(axis=0, where=labelled[:, None]) + 1)
    predicted = class_probabilities(spread(scores), counted.proba, usual, distinct)
    dispute = dispute.with_features(modelled, predicted)

    for turn in progress_bar(range(FEATURE_ROUNDS), "Learning from the features"):
        if turn > 0:
            scores = predict(dispute.settled(modelled).table)
            predicted = class_probabilities(spread(scores), modelled.proba, predicted, distinct)
        evidence = np.log(predicted / predicted.mean(axis=0, where=labelled[:, None]))
        before, modelled = modelled, mean_of_models(modelled.votes, Hints(hints.known, evidence))
        if abs(modelled.table - before.table).sum() < FEATURE_TOL * labelled.sum():
            break
    return modelled, predicted, dispute


def _with_counting(
    modelled: Aggregation, predicted: Floats | None, hints: Hints
) -> Floats | sparse.csr_array:
    """Mix the shares of the votes into the models' labels.

    The models multiply the evidence of a task's votes as if they were independent, which makes them
    too sure. With many classes they also rule most of those out. The shares start from the
    features' prediction, or from one vote spread evenly.
    """
    votes = modelled.votes
    if predicted is None and has_many_classes(votes):
        voted = tally(votes)
        n_votes = np.repeat(votes.votes_per_task, np.diff(voted.indptr))
        shares = with_entries(voted, (voted.data + 1 / votes.n_classes) / (n_votes + 1))
        return with_known(COUNTING * shares + (1 - COUNTING) * modelled.table, hints.known)
    counts = votes.counts()
    if predicted is None:
        counted = normalise(counts + 1 / votes.n_classes)
    elif votes.votes_per_task.max() > 1 or has_many_classes(votes):
        worth = strength(counts, predicted)  # of the prediction, in votes
        counted = normalise(counts + worth * predicted)
    else:
        return modelled.proba  # with one vote a task, nothing was multiplied
    return hints.applied_to(COUNTING * counted + (1 - COUNTING) * modelled.proba)
