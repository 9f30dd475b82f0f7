"""The protocol on real crowds: a logistic regression, tuned anew in each repetition.

The test labels choose nothing, and neither do the true labels of the training tasks.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from waum.aggregate.result import Aggregation, Floats, matched
from waum.crowd import Crowd
from waum.embed import pixel_vectors, text_vectors
from waum.evaluation.comparison import Comparison, Trial, trial
from waum.evaluation.methods import Crowds, per_repetition
from waum.evaluation.protocol import scaled, transformed
from waum.features import as_features
from waum.progress import progress_bar

STRENGTHS = (0.01, 0.1, 1.0, 10.0, 100.0)  # scikit-learn's C: the smaller, the more regularised
HELD_OUT = 0.2  # the share of a method's labels that tunes it, where there is no validation split
RAREST = 1e-4  # a class that no label gives more than this is never predicted


class Regression(NamedTuple):
    """A logistic regression that was fitted as if all the classes were equally common.

    Two numbers then adjust its scores: `sharpness` multiplies them, and `prior_weight` says how
    far the sizes of the classes are let back in.
    """

    weights: Floats  # features × present classes
    intercepts: Floats
    log_sizes: Floats
    present: Any  # a mask of the classes that some label names
    sharpness: float = 1.0
    prior_weight: float = 0.0

    def scores(self, x: Floats) -> Floats:
        return x @ self.weights + self.intercepts

    def predict(self, x: Floats) -> Floats:
        """Tasks × classes: the probabilities."""
        logits = self.sharpness * self.scores(x) + self.prior_weight * self.log_sizes
        proba = np.zeros((len(x), len(self.present)))
        proba[:, self.present] = softmax(logits, axis=1)
        return proba


def prepare(crowd: Crowd) -> Crowd:
    """The crowd with standardised features, at the scale for which `STRENGTHS` were chosen."""
    return scaled(with_rows(crowd), length=1)


def with_rows(crowd: Crowd) -> Crowd:
    """The crowd with a row of numbers per task. The default models embed texts and pictures."""

    def rows(x: Any) -> Floats:
        if isinstance(x, np.ndarray) and isinstance(x[0], str):
            return text_vectors(x.tolist(), progress=True)
        if isinstance(x, np.ndarray) and x.dtype == np.uint8 and x.ndim == 4:
            return pixel_vectors(x, progress=True)
        x = as_features(x)
        return x.reshape(len(x), -1)

    return transformed(crowd, rows)


def train_and_test_linear(
    crowds: Crowds,
    labels: Mapping[str, Sequence[Aggregation]],
    strengths: Sequence[float] = STRENGTHS,
    seed: int = 0,
) -> Comparison:
    """Train a logistic regression on each method's labels in each repetition, and test it.

    `crowds` come from `prepare`. Each repetition chooses C on other held-out tasks, so that an
    interval over the repetitions covers that choice.
    """
    n_repetitions = len(next(iter(labels.values())))
    crowds = per_repetition(crowds, range(n_repetitions))

    @cache  # repetitions that share their labels share this fit
    def fit_on_all(crowd: Crowd, result: Aggregation, strength: float) -> Regression:
        labelled = result.has_label
        return fit_linear(crowd.x_train[result.rows[labelled]], result.proba[labelled], strength)

    trials: dict[str, list[Trial]] = {name: [] for name in labels}
    for n in progress_bar(range(n_repetitions), "Training the classifiers"):
        for name, results in labels.items():
            result = matched(results[n], crowds[n].votes)
            trials[name].append(_trial(crowds[n], result, strengths, seed + n, fit_on_all))
    if crowds[0].x_valid is None:
        tuned_on = "a held-out fifth of each method's own labels"
    else:
        tuned_on = "the true labels of the validation split"
    return Comparison(crowds, trials, classifier=f"a logistic regression, tuned on {tuned_on}")


def _trial(
    crowd: Crowd,
    result: Aggregation,
    strengths: Sequence[float],
    seed: int,
    fit_on_all: Callable[[Crowd, Aggregation, float], Regression],
) -> Trial:
    """Tune the regression on held-out tasks, then train it on all the labels, and test it."""
    rng = np.random.default_rng([seed, 5])
    if crowd.x_valid is not None and crowd.y_valid is not None:
        resample = rng.integers(len(crowd.y_valid), size=len(crowd.y_valid))
        x_held = crowd.x_valid[resample]
        targets = np.eye(crowd.votes.n_classes)[crowd.y_valid[resample]]
        models = [fit_on_all(crowd, result, strength) for strength in strengths]
    else:
        # Every method holds out the same tasks, as far as it has kept them.
        rows, proba = result.rows[result.has_label], result.proba[result.has_label]
        draw = rng.random(crowd.votes.n_tasks)[rows]
        held = draw <= np.quantile(draw, HELD_OUT)
        x_held, targets = crowd.x_train[rows[held]], proba[held]
        models = [fit_linear(crowd.x_train[rows[~held]], proba[~held], c) for c in strengths]

    losses, adjustments = zip(*(_adjust(model, x_held, targets) for model in models), strict=True)
    best = int(np.argmin(losses))
    guesses = models[best]._replace(**adjustments[best]).predict(x_held).argmax(axis=1)
    settings = {
        "C": strengths[best],
        "tasks kept": int(result.has_label.sum()),
        "validation accuracy": float(targets[np.arange(len(guesses)), guesses].mean()),
    }
    model = fit_on_all(crowd, result, strengths[best])._replace(**adjustments[best])
    tested = trial(crowd, result, model.predict(crowd.x_test))
    return tested._replace(metrics=settings | tested.metrics)


def _adjust(model: Regression, x: Floats, targets: Floats) -> tuple[float, dict[str, Any]]:
    """The least cross-entropy on these tasks, and the sharpness and prior weight that give it.

    The cross-entropy chooses, and not the accuracy, since on few tasks it is far steadier.
    """
    scores, targets = model.scores(x), targets[:, model.present]

    def loss_and_gradient(parameters: Floats) -> tuple[float, list[float]]:
        sharpened = np.exp(parameters[0]) * scores
        log_proba = log_softmax(sharpened + parameters[1] * model.log_sizes, axis=1)
        errors = targets.sum(axis=1, keepdims=True) * np.exp(log_proba) - targets
        gradient = [(errors * sharpened).sum(), (errors * model.log_sizes).sum()]
        return -(targets * log_proba).sum(), gradient

    best = minimize(loss_and_gradient, [0, 0.5], jac=True, bounds=[(-3, 7), (0, 1)])
    return best.fun, {"sharpness": np.exp(best.x[0]), "prior_weight": best.x[1]}


def fit_linear(x: Floats, proba: Floats, strength: float) -> Regression:
    """A logistic regression on soft labels, with scikit-learn's penalty for C = `strength`.

    The classes weigh alike. Otherwise a strongly regularised model would only learn which of them
    the workers name most.
    """
    present = proba.max(axis=0) > RAREST
    class_sizes = proba[:, present].sum(axis=0)
    targets = proba[:, present] * class_sizes.mean() / class_sizes
    task_weights = targets.sum(axis=1, keepdims=True)
    x = x.astype(float)

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(-1, present.sum())
        weights, intercepts = parameters[:-1], parameters[-1]
        log_proba = log_softmax(x @ weights + intercepts, axis=1)
        loss = -(targets * log_proba).sum() + (weights**2).sum() / (2 * strength)
        errors = task_weights * np.exp(log_proba) - targets
        gradient = np.vstack([x.T @ errors + weights / strength, errors.sum(axis=0)])
        return loss / len(x), gradient.ravel() / len(x)

    start = np.zeros((x.shape[1] + 1) * present.sum())
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    found = found.reshape(-1, present.sum())
    return Regression(found[:-1], found[-1], np.log(class_sizes), present)
