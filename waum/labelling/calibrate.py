"""From the held-out scores of the features to probabilities, judged by the votes alone."""

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult, minimize
from scipy.special import softmax

from waum.aggregate.checks import STANDARD_ERRORS
from waum.aggregate.dawid_skene import FLOOR
from waum.aggregate.result import Floats, Mask, normalise
from waum.features import standard_errors
from waum.labelling.predict import sample_of

SAMPLE_CELLS = 2_000_000  # tasks × classes, on which the softmax is fitted
SLOPE_SCALE = 3  # of the slope's normal prior, for standardised scores
FEW_CLASSES = 5  # up to which the scores are replaced by their ranks


def scores_predict_labels(scores: Floats, proba: Floats, labelled: Mask) -> bool:
    """Whether the held-out scores go with the labels by more than chance would explain."""
    scores = scores - scores.mean(axis=0, where=labelled[:, None])
    usual = proba.mean(axis=0, where=labelled[:, None])
    agreement = np.einsum("ik,ik->i", scores, proba - usual)[labelled]
    # Two similar tasks each add to the other's term, which doubles the variance of the sum.
    return standard_errors(agreement) > STANDARD_ERRORS * np.sqrt(2)


def by_rank(scores: Floats) -> Floats:
    """With few classes, space each class's scores evenly, in the same order.

    Where the features separate the classes, a regression of noisy labels gives almost all of a
    class one score, which seems merely unsure. Spreading those tasks out shows that the labels
    agree no better far from the boundary than near it, which is the mark of noise. Among many
    classes the wrong labels are spread thin, and show without this.
    """
    if scores.shape[1] > FEW_CLASSES:
        return scores
    return pd.DataFrame(scores).rank(pct=True).to_numpy() * scores.std(axis=0)


def class_probabilities(scores: Floats, proba: Floats, prior: Floats, labelled: Mask) -> Floats:
    """The softmax of slope × scores + an intercept per class under which the votes are likeliest.

    The labels `proba` were reached from `prior`, so their ratio is the likelihood of the votes.

    On some share of the tasks, which is fitted too, the votes are taken to be noise. A model of
    the workers cannot see the errors of a vote that no other checks. Without that share, the
    softmax would take those errors for its own, and never become sure enough to correct one.
    """
    n_classes = proba.shape[1]
    rows = sample_of(labelled, SAMPLE_CELLS // n_classes)
    scores = scores - scores[rows].mean(axis=0)
    scores /= max(scores[rows].std(), FLOOR)
    class_sizes = proba.sum(axis=0, where=labelled[:, None]) + 1
    usual = np.log(normalise(class_sizes))

    sample = scores[rows]
    likelihood = normalise(proba[rows] / np.broadcast_to(prior, proba.shape)[rows])
    likelihood = likelihood.astype(sample.dtype)

    # Weak features and noisy votes are hard to tell apart, and in doubt the votes should stand. So
    # noise has a cost in log-likelihood, which grows with the tasks as chance patterns do.
    noise_cost = np.sqrt(len(rows)) / 2

    def probabilities(scores: Floats, slope: float, intercepts: Floats) -> Floats:
        return softmax(float(slope) * scores + (usual + intercepts).astype(scores.dtype), axis=1)

    # The optimiser needs far fewer steps if each parameter comes in units of its standard error.
    n_seen = len(rows) * np.r_[1, 1, normalise(class_sizes)]
    unit = 1 / np.sqrt(1 + n_seen)

    def loss(steps: Floats) -> tuple[float, Floats]:
        """The negative log-posterior, and its gradient. Each intercept has a N(0, 1) prior."""
        theta = steps * unit
        slope, noise, intercepts = theta[0], theta[1], theta[2:]
        p = probabilities(sample, slope, intercepts)
        explained = np.einsum("ik,ik->i", p, likelihood)
        evidence = (1 - noise) * explained.astype(float) + noise / n_classes + FLOOR
        excess = p * (explained[:, None] - likelihood)
        weight = (1 - noise) / evidence
        by_slope = weight @ np.einsum("ik,ik->i", excess, sample) + slope / SLOPE_SCALE**2
        by_noise = np.sum((explained - 1 / n_classes) / evidence) + noise_cost
        by_intercepts = weight.astype(excess.dtype) @ excess + intercepts
        penalty = (slope / SLOPE_SCALE) ** 2 / 2 + noise_cost * noise + intercepts @ intercepts / 2
        return penalty - np.log(evidence).sum(), np.r_[by_slope, by_noise, by_intercepts] * unit

    def fit(most_noise: float) -> OptimizeResult:
        start = np.r_[1, most_noise / 10, np.zeros(n_classes)] / unit
        bounds = [(0, None), (0, most_noise / unit[1])] + [(None, None)] * n_classes
        return minimize(loss, start, jac=True, bounds=bounds, tol=1e-7)

    # A steeper slope with more noise fits almost as well. So the tolerance is tight, and an optimum
    # with noise, which may be only a local one, is compared with the best fit without any.
    best = fit(most_noise=1)
    if best.x[1] > 0:
        best = min(best, fit(most_noise=0), key=lambda found: found.fun)
    theta = best.x * unit
    return probabilities(scores, theta[0], theta[2:]) + FLOOR
