"""The best label for every task, from its votes, its features and any labels that are known."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from waum.aggregate.auto import fit_auto
from waum.aggregate.checks import (
    DENSE_LIMIT,
    constant_workers,
    has_many_classes,
    warn_if_unweighable,
)
from waum.aggregate.counting import majority_vote
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.aggregate.tables import tally, with_entries, with_known
from waum.errors import WaumError, WaumWarning, require_whole
from waum.features import task_features, task_rows
from waum.labelling.blocs import Dispute
from waum.labelling.predict import (
    KernelRidge,
    Mask,
    Predictor,
    class_probabilities,
    cross_validated,
)
from waum.votes import Votes, require_order, require_votes

COUNTING = 1 / 3  # the weight of plain counting, beside the models of the workers
WORTHS = 2.0 ** np.arange(-3, 6)  # in votes, of a prediction from the features
FEATURE_ROUNDS = 8
FEATURE_TOL = 0.01  # the mean change in a task's probabilities, summed, at which the rounds stop
FEWEST_TASKS = 10  # from which to learn the features


@dataclass(frozen=True, eq=False, repr=False)
class Labelling(Aggregation):
    """What `label` returns. `features_helped` is None if it was given no features.

    `blocs` lists the worker ids of each side, where workers err together. `believed` is the
    position in it of the side that known labels favour, or None until enough of them have spoken.
    """

    features_helped: bool | None = None
    blocs: Sequence[list[Any]] = ()
    believed: int | None = None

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

    The probabilities are two parts `aggregate_auto` and one part plain counting. The models assume
    that workers err independently. So where blocs of workers disagree, and where one worker of only
    three would overrule the other two, votes are counted until known labels say whom to believe.
    """
    require_order("label(votes, x, known)", Votes, votes, x, known)
    require_votes(votes)
    require_whole("seed", seed, 0)
    x = _checked(x, votes, classifier)
    hints = Hints.of(votes, known)
    informative = _without_constant_workers(votes)
    labelled = informative.voted | (hints.known != UNKNOWN)
    modelled, predicted = fit_auto(informative, hints), None
    dispute = Dispute(modelled, hints.known)

    if x is not None and labelled.sum() >= FEWEST_TASKS and votes.n_classes > 1:
        predict: Predictor
        if classifier is None:
            predict = KernelRidge(x, labelled, modelled.proba, seed)
        else:
            predict = cross_validated(classifier, x, labelled, seed)
        modelled, predicted = _with_features(modelled, predict, hints, labelled, dispute)

    helped = None if x is None else predicted is not None
    if helped is False:
        message = "the features do not predict held-out labels, so they did not help and are unused"
        warnings.warn(message, WaumWarning, stacklevel=2)
    if dispute.blocs and dispute.believed is None:
        named = "; ".join(", ".join(map(str, b[:8])) + "…" * (len(b) > 8) for b in dispute.blocs)
        message = (
            f"workers err together, in blocs ({named}). The votes cannot say which is right, so on "
            f"the {dispute.tasks.sum():,} tasks where they disagree the votes are only counted. "
            "Known labels from the review list will settle it"
        )
        warnings.warn(message, WaumWarning, stacklevel=2)
    if not helped:
        warn_if_unweighable(informative)
    return Labelling(
        votes,
        _with_counting(modelled, predicted, hints, dispute),
        "votes and features" if helped else "votes",
        modelled.confusions if informative is votes else None,
        modelled.prevalence,
        converged=modelled.converged,
        known=None if known is None else hints.known != UNKNOWN,
        features_helped=helped,
        blocs=dispute.blocs,
        believed=dispute.believed,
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
    modelled: Aggregation, predict: Predictor, hints: Hints, labelled: Mask, dispute: Dispute
) -> tuple[Aggregation, Floats | None]:
    """In turn, predict each task's class from its features, and fit the workers to the predictions.

    It returns the last labels and predictions; or `modelled` and None, if the features do not help.
    """
    predicted = normalise(modelled.proba[labelled].sum(axis=0) + 1)
    for turn in range(FEATURE_ROUNDS):
        before = modelled.proba
        scores = predict(hints.applied_to(dispute.settled(before)))
        predicted, helps = class_probabilities(scores, before, predicted, labelled)
        if turn == 0 and not helps:  # later rounds are no fair test, as their labels used x
            return modelled, None
        evidence = np.log(predicted / predicted[labelled].mean(axis=0))
        modelled = fit_auto(modelled.votes, Hints(hints.known, evidence))
        if np.abs(modelled.proba - before)[labelled].sum(axis=1).mean() < FEATURE_TOL:
            break
    return modelled, predicted


def _with_counting(
    modelled: Aggregation, predicted: Floats | None, hints: Hints, dispute: Dispute
) -> Floats | sparse.csr_array:
    """Mix in the shares of the votes, with pseudo-counts from the features, or one even vote."""
    votes = modelled.votes
    if predicted is None and has_many_classes(votes):
        counts = tally(votes)
        n_votes = np.repeat(votes.votes_per_task, np.diff(counts.indptr))
        counted = with_entries(counts, (counts.data + 1 / votes.n_classes) / (n_votes + 1))
        return with_known(COUNTING * counted + (1 - COUNTING) * modelled.table, hints.known)
    prior = 1 / votes.n_classes if predicted is None else _worth(predicted, votes) * predicted
    counted = normalise(votes.counts() + prior)
    proba = COUNTING * counted + (1 - COUNTING) * modelled.proba
    return hints.applied_to(dispute.settled(proba))


def _worth(predicted: Floats, votes: Votes) -> float:
    """As how many votes a prediction must count, to best predict a vote from the task's others."""
    same = tally(votes)[votes.task, votes.label] - 1
    others, chance = votes.votes_per_task[votes.task] - 1, predicted[votes.task, votes.label]
    if not others.any():
        return 1.0
    return max(WORTHS, key=lambda n: np.log((same + n * chance) / (others + n)).sum())
