"""Measure the labels against the true labels of a random sample, and calibrate them."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from waum.aggregate.hints import UNKNOWN, Known, true_classes
from waum.aggregate.result import Aggregation, Floats, require_result
from waum.aggregate.tables import with_entries
from waum.errors import WaumError, WaumWarning
from waum.votes import require_order

UNLIKELY = 1e-3  # the chance that a random sample is taken for a chosen one
MARGIN = 1e-3  # how near to 0 or 1 a confidence is taken to be, at most


@dataclass(frozen=True, eq=False)
class Audit:
    """The `accuracy` on `n` true labels and its exact 95% `interval` (Clopper–Pearson).

    Both hold for the tasks that have a label and were not given as known. `calibrated` has the same
    labels with better probabilities. If the audited tasks do not look like a `random_sample`, the
    figures hold for those tasks alone, and nothing is calibrated.
    """

    accuracy: float
    interval: tuple[float, float]
    n: int
    random_sample: bool
    _result: Aggregation = field(repr=False)
    _scaling: Floats = field(repr=False)

    @cached_property
    def calibrated(self) -> Aggregation:
        return self.calibrate(self._result)

    def calibrate(self, result: Aggregation) -> Aggregation:
        """Apply this audit's correction of the confidences to `result`, such as a later one."""
        if not self.random_sample:
            return result
        scaled = expit(_scaled(self._scaling, result.confidence))
        wanted = np.where(_estimated(result), scaled, result.confidence)
        return replace(result, table=_with_confidence(result, wanted))


def audit(result: Aggregation, gold: Known) -> Audit:
    """Compare `result` with `gold`, which maps the task ids of a random sample to true classes.

    Tasks whose label was given as `known` are right by construction, so they are not counted.
    """
    require_order("audit(result, gold)", Aggregation, result, gold)
    require_result(result)
    truth = true_classes(result.votes, gold, "gold")
    estimated = _estimated(result)
    sample = (truth != UNKNOWN) & estimated
    if not sample.any():
        raise WaumError(
            "gold has no task to check: its tasks must have a label that was not given as known. "
            "Draw a fresh sample at random"
        )
    if left_out := np.count_nonzero((truth != UNKNOWN) & ~estimated):
        message = f"gold labels left out, as their tasks were known or have no label: {left_out:,}"
        warnings.warn(message, WaumWarning, stacklevel=2)

    right, confidence = result.labels[sample] == truth[sample], result.confidence
    low, high = stats.binomtest(int(right.sum()), len(right)).proportion_ci(0.95, "exact")
    random_sample = _looks_random(confidence[sample], confidence[estimated & ~sample])
    if not random_sample:
        message = (
            "the gold labels are no random sample: their tasks are harder or easier than the rest, "
            "as those of the review list are. The accuracy holds for them alone, and nothing was "
            "calibrated. Give such labels as known, and draw the sample at random"
        )
        warnings.warn(message, WaumWarning, stacklevel=2)
    interval, scaling = (float(low), float(high)), _platt(confidence[sample], right)
    return Audit(float(right.mean()), interval, len(right), random_sample, result, scaling)


def _estimated(result: Aggregation) -> NDArray[np.bool_]:
    return result.has_label if result.known is None else result.has_label & ~result.known


def _looks_random(sample: Floats, rest: Floats) -> bool:
    """Whether the sample's confidences rank like the others'."""
    if len(rest) == 0:
        return True
    test = stats.mannwhitneyu(sample.round(12), rest.round(12), method="asymptotic")
    return not test.pvalue < UNLIKELY


def _platt(confidence: Floats, right: NDArray[np.bool_]) -> Floats:
    """Platt scaling: a logistic regression of being right on the log-odds of the confidence.

    Standard normal priors pull its intercept and its log-slope towards leaving things as they are.
    """

    def loss(theta: Floats) -> float:
        signed = np.where(right, 1, -1) * _scaled(theta, confidence)
        return theta @ theta / 2 - log_expit(signed).sum()

    return minimize(loss, np.zeros(2)).x


def _scaled(theta: Floats, confidence: Floats) -> Floats:
    return theta[0] + np.exp(theta[1]) * logit(np.clip(confidence, MARGIN, 1 - MARGIN))


def _with_confidence(result: Aggregation, wanted: Floats) -> Floats | sparse.csr_array:
    """Move each row towards certainty in its label, or towards chance, to reach that confidence.

    Neither move changes the order of its classes.
    """
    now, chance = result.confidence, 1 / result.votes.n_classes
    wanted = np.where(result.has_label, wanted, now)
    up = wanted > now
    kept = np.where(up, 1 - wanted, wanted - chance) / (np.where(up, 1 - now, now - chance) + 1e-15)
    kept = np.where(wanted == now, 1, np.clip(kept, MARGIN, 1))
    to_all, to_label = (1 - kept) * ~up * chance, (1 - kept) * up
    table, labels = result.table, result.labels
    if not sparse.issparse(table):
        proba = table * kept[:, None] + to_all[:, None]
        labelled = np.flatnonzero(result.has_label)
        proba[labelled, labels[labelled]] += to_label[labelled]
        return proba
    row = table.tocoo().row
    is_label = table.indices == labels[row]
    return with_entries(table, table.data * kept[row] + to_all[row] + to_label[row] * is_label)
