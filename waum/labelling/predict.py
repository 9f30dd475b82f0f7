"""What a task's features say of its class, learnt from the labels of the other tasks only."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import softmax

from waum.aggregate.result import Floats, normalise
from waum.errors import WaumError
from waum.features import scaler

Mask = NDArray[np.bool_]
Predictor = Callable[[Floats], Floats]
"""From every task's soft label to its held-out scores, tasks × classes, on any scale."""

LANDMARKS = 1000  # the tasks to which the kernel compares all others
SHARPNESSES = (0.5, 4.0, 32.0)  # γ in exp(−γ · squared distance), for rows of mean length 1
TOLERATED = 1.25  # times the least error, for a smoother kernel: a sharp one copies wrong labels
PENALTIES = 4.0 ** np.arange(-4, 7)  # times the mean of the kernel's diagonal
JITTER = 1e-3  # on the kernel's diagonal, far above the rounding of 32-bit numbers
FOLDS = 5
SAMPLE_CELLS = 2_000_000  # tasks × classes, on which a few parameters are chosen
BLOCK_ROWS = 4096  # rows at a time
TINY = 1e-12
CONVINCING = 10.0  # a log-likelihood ratio that useless features reach about once in a thousand


class KernelRidge:
    """Kernel ridge regression of the labels, whose leave-one-out predictions have a closed form.

    The Gaussian kernel is taken through `LANDMARKS` random tasks (Nyström's method), so time and
    memory are linear in the tasks. Its sharpness and the penalty are those with the least
    leave-one-out error on the first labels, `proba`. Only the tasks marked `labelled` teach.
    """

    def __init__(self, x: Floats, labelled: Mask, proba: Floats, seed: int) -> None:
        x = x.reshape(len(x), -1)
        x = scaler(x, length=1.0)(x)
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(labelled))[:LANDMARKS]
        few = rows[: LANDMARKS // 2]
        error = {s: self._fit(x[few], x[few], s, labelled[few], proba[few]) for s in SHARPNESSES}
        sharpness = min(s for s in SHARPNESSES if error[s] <= TOLERATED * min(error.values()))
        self._fit(x, x[rows], sharpness, labelled, proba)

    def __call__(self, proba: Floats) -> Floats:
        targets = self._centred(proba)
        return self._held_out(slice(None), targets, self.basis.T @ targets, self.penalty)

    def _fit(
        self, x: Floats, landmarks: Floats, sharpness: float, labelled: Mask, proba: Floats
    ) -> float:
        """Set the basis and the penalty, and return their leave-one-out error."""
        self.labelled = labelled
        self.basis, self.spectrum = _principal_components(x, landmarks, sharpness, labelled)
        targets, rows = self._centred(proba), _sample(labelled, proba.shape[1])
        projected = self.basis.T @ targets
        penalties = PENALTIES * self.spectrum.sum() / labelled.sum()
        errors = [
            np.square(self._held_out(rows, targets, projected, penalty) - targets[rows]).mean()
            for penalty in penalties
        ]
        self.penalty = penalties[np.argmin(errors)]
        return min(errors)

    def _centred(self, proba: Floats) -> Floats:
        centred = (proba - proba[self.labelled].mean(axis=0)) * self.labelled[:, None]
        return centred.astype(np.float32)

    def _held_out(self, rows: Any, targets: Floats, projected: Floats, penalty: float) -> Floats:
        """A fitted value is `leverage` times the task's own label plus the others' share."""
        basis = self.basis[rows]
        shrinkage = (self.spectrum / (self.spectrum + penalty)).astype(np.float32)
        fitted = basis @ (shrinkage[:, None] * projected)
        of_mean = 1 / np.count_nonzero(self.labelled)
        leverage = np.einsum("ij,ij,j->i", basis, basis, shrinkage) + np.float32(of_mean)
        leverage = (leverage * self.labelled[rows])[:, None]
        return (fitted - leverage * targets[rows]) / (1 - leverage)


def _principal_components(
    x: Floats, landmarks: Floats, sharpness: float, labelled: Mask
) -> tuple[Floats, Floats]:
    """The kernel's components, orthonormal over the labelled tasks, and their eigenvalues."""
    exact, identity = landmarks.astype(float), np.eye(len(landmarks))
    root = cholesky(_kernel(exact, exact, sharpness) + JITTER * identity)
    whiten = solve_triangular(root, identity).astype(np.float32)
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(x), BLOCK_ROWS)]
    mapped = np.empty((len(x), whiten.shape[1]), dtype=np.float32)
    for block in blocks:
        mapped[block] = _kernel(x[block], landmarks, sharpness) @ whiten
    mapped -= mapped.mean(axis=0, where=labelled[:, None], dtype=float).astype(np.float32)

    scatter = np.zeros((mapped.shape[1],) * 2)
    for block in blocks:
        rows = mapped[block][labelled[block]]
        scatter += rows.T @ rows
    values, vectors = np.linalg.eigh(scatter)
    values = np.maximum(values, 1e-6 * max(values[-1], 1))
    rotate = (vectors / np.sqrt(values)).astype(np.float32)
    for block in blocks:
        mapped[block] = mapped[block] @ rotate
    return mapped, values


def _kernel(a: Floats, b: Floats, sharpness: float) -> Floats:
    squared = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * (a @ b.T)
    return np.exp(-np.clip(sharpness * squared, 0, 20))  # smaller numbers slow the products down


def cross_validated(classifier: Any, x: Any, labelled: Mask, seed: int) -> Predictor:
    """A scikit-learn classifier's out-of-fold log-probabilities. It learns from hard labels."""
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing as rows_of

    if not (hasattr(classifier, "get_params") and hasattr(classifier, "predict_proba")):
        raise WaumError(
            f"classifier must be a scikit-learn classifier with predict_proba, not {classifier!r}"
        )
    fold = np.zeros(len(labelled), dtype=int)
    fold[labelled] = np.random.default_rng(seed).permutation(labelled.sum()) % FOLDS

    def predict(proba: Floats) -> Floats:
        labels, predicted = proba.argmax(axis=1), np.zeros(proba.shape)
        for k in np.unique(fold):
            train, test = np.flatnonzero(labelled & (fold != k)), np.flatnonzero(fold == k)
            if len(np.unique(labels[train])) > 1:
                fitted = clone(classifier).fit(rows_of(x, train), labels[train])
                predicted[np.ix_(test, fitted.classes_)] = fitted.predict_proba(rows_of(x, test))
        return np.log(predicted + 0.01 / proba.shape[1])

    return predict


def class_probabilities(
    scores: Floats, proba: Floats, prior: Floats, labelled: Mask
) -> tuple[Floats, bool]:
    """The softmax of slope × scores + an intercept per class under which the votes are likeliest.

    Also whether they are convincingly likelier than under the intercepts alone. The labels `proba`
    were reached from `prior`, so the likelihood of the votes is their ratio.
    """
    rows = _sample(labelled, proba.shape[1])
    scores = scores - scores[labelled].mean(axis=0)
    scores /= max(scores[rows].std(), 1e-12)
    usual = np.log(normalise(proba[labelled].sum(axis=0) + 1))
    sample, likelihood = scores[rows], proba[rows] / np.broadcast_to(prior, proba.shape)[rows]

    def loss(theta: Floats) -> tuple[float, Floats]:
        """With a standard normal prior on each parameter, which keeps them finite."""
        p = softmax(theta[0] * sample + usual + theta[1:], axis=1) + TINY
        evidence = np.einsum("ik,ik->i", p, likelihood)
        excess = p - p * likelihood / evidence[:, None]
        gradient = np.r_[(excess * sample).sum(), excess.sum(axis=0)]
        return theta @ theta / 2 - np.log(evidence).sum(), theta + gradient

    def fit(most_slope: float) -> Any:
        bounds = [(0, most_slope)] + [(-np.inf, np.inf)] * len(usual)
        return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-6)

    blind, best = fit(0), fit(np.inf)
    predicted = softmax(best.x[0] * scores + usual + best.x[1:], axis=1) + TINY
    return predicted, bool(blind.fun - best.fun > CONVINCING)


def _sample(labelled: Mask, n_classes: int) -> NDArray[np.intp]:
    """The labelled tasks, or enough of them at even steps."""
    rows = np.flatnonzero(labelled)
    return rows[:: -(-len(rows) // (SAMPLE_CELLS // max(n_classes, 100)))]
