"""What a task's features say of its class, learnt from the labels of the other tasks only."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from waum.aggregate.checks import ENOUGH_TASKS
from waum.aggregate.result import Floats, Mask
from waum.errors import WaumError
from waum.features import scaler
from waum.votes import Indices

LANDMARKS = 1000  # the tasks to which the kernel compares all others
SHARPNESSES = (0.5, 4.0, 32.0)  # γ in exp(−γ · squared distance), for rows of mean length 1
TOLERATED = 1.25  # times the least error, for a smoother kernel: a sharp one can win by chance
PENALTIES = 4.0 ** np.arange(-4, 7)  # times the mean of the kernel's diagonal
JITTER = 1e-3  # on the kernel's diagonal, far above the rounding of 32-bit numbers
FOLDS = 5
SAMPLE_CLASSES = 32  # on which the sharpness and the penalty are chosen
BLOCK_ROWS = 4096  # the tasks that are handled at a time, and on which the penalty is chosen


class KernelRidge:
    """Kernel ridge regression of the labels, whose leave-one-out predictions have a closed form.

    Call it with every task's soft label, to get each task's scores as predicted from the other
    tasks, less the mean label. Only the tasks marked `labelled` teach. Tasks with identical rows
    are of one `kind`, and are held out together, or each would vouch for its copy's label.

    The Gaussian kernel is taken through `n_landmarks` random tasks (Nyström's method), so time and
    memory are linear in the tasks. Its sharpness and the penalty are those with the least
    leave-one-out error on the first labels, `proba`.
    """

    def __init__(
        self, x: Floats, labelled: Mask, proba: Floats, seed: int, n_landmarks: int = LANDMARKS
    ) -> None:
        x = x.reshape(len(x), -1)
        x = scaler(x, length=1.0)(x)
        self.labelled, self.kind = labelled, _equal_points(x)
        original = _originals(self.kind)
        # Of a thousand classes, the commonest choose the settings as well as all of them would.
        commonest = np.argsort(-proba[labelled].sum(axis=0), kind="stable")[:SAMPLE_CLASSES]
        proba = proba[:, commonest]

        def fit(tasks: Indices | slice, landmarks: Indices, sharpness: float) -> _Ridge:
            components = _principal_components(x[tasks], x[landmarks], sharpness, labelled[tasks])
            return _Ridge(*components, labelled[tasks], original[tasks], proba[tasks])

        landmarks = np.random.default_rng(seed).permutation(np.flatnonzero(labelled))[:n_landmarks]
        few = np.sort(landmarks[: n_landmarks // 2])
        trials = {sharpness: fit(few, few, sharpness) for sharpness in SHARPNESSES}
        least = min(trial.error for trial in trials.values())
        sharpness = min(each for each in SHARPNESSES if trials[each].error <= TOLERATED * least)
        few_are_all = len(few) == len(x)
        self.ridge = trials[sharpness] if few_are_all else fit(slice(None), landmarks, sharpness)

    def __call__(self, proba: Floats | sparse.csr_array) -> Floats:
        return next(self.ridge.held_out(proba, slice(None), [self.ridge.penalty]))


class _Ridge:
    """Ridge regression on an orthonormal `basis`, at the `penalty` with the least held-out `error`.

    `spectrum` is the variance that each of its columns had, which decides how much it is shrunk.
    """

    def __init__(
        self, basis: Floats, spectrum: Floats, labelled: Mask, original: Indices, proba: Floats
    ) -> None:
        self.basis, self.spectrum, self.labelled = basis, spectrum, labelled
        of_original = sparse.csr_array((labelled, (np.arange(len(labelled)), original)))
        # Tasks × tasks: 1 where the two are labelled, and are one task or copies of one.
        self.copies = (of_original @ of_original.T).astype(np.float32)

        rows = sample_of(labelled, BLOCK_ROWS)
        centred = proba[rows] - proba[labelled].mean(axis=0)
        penalties = PENALTIES * spectrum.sum() / labelled.sum()
        predictions = self.held_out(proba, rows, penalties)
        errors = [np.square(predicted - centred).mean() for predicted in predictions]
        self.penalty, self.error = penalties[np.argmin(errors)], min(errors)

    def held_out(
        self, proba: Floats | sparse.csr_array, rows: Indices | slice, penalties: Iterable[float]
    ) -> Iterator[Floats]:
        """For each penalty, the predictions for `rows`, each made without the task and its copies.

        A fitted value holds `leverage` times the label of each of those. We take that part out, and
        scale up the rest.
        """
        n_labelled = np.float32(self.labelled.sum())
        targets = proba.astype(np.float32) * self.labelled[:, None]
        projected = (targets.T @ self.basis).T  # the basis is centred, so the targets need not be
        basis, copies = self.basis[rows], self.copies[rows]
        n_copies = copies.sum(axis=1)[:, None]
        mean = (targets.sum(axis=0, dtype=float) / n_labelled).astype(np.float32)
        own = copies @ targets - n_copies * mean
        for penalty in penalties:
            shrinkage = (self.spectrum / (self.spectrum + penalty)).astype(np.float32)
            fitted = basis @ (shrinkage[:, None] * projected)
            leverage = np.einsum("ij,ij,j->i", basis, basis, shrinkage)[:, None] + 1 / n_labelled
            yield (fitted - leverage * own) / (1 - leverage * n_copies)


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


def squared_distances(a: Floats, b: Floats) -> Floats:
    """From each row of `a` to each row of `b`."""
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * (a @ b.T)


def _kernel(a: Floats, b: Floats, sharpness: float) -> Floats:
    squared = squared_distances(a, b)
    return np.exp(-np.clip(sharpness * squared, 0, 20))  # smaller numbers slow the products down


class CrossValidated:
    """A scikit-learn classifier in the place of `KernelRidge`, and called in the same way.

    It learns from hard labels, and its scores are its log-probabilities out of fold.
    """

    def __init__(self, classifier: Any, x: Any, labelled: Mask, seed: int) -> None:
        if not (hasattr(classifier, "get_params") and hasattr(classifier, "predict_proba")):
            raise WaumError(
                "classifier must be a scikit-learn classifier with predict_proba, "
                f"not {classifier!r}"
            )
        self.classifier, self.x, self.labelled = classifier, x, labelled
        self.kind = _equal_rows(x)
        distinct, which = np.unique(_originals(self.kind)[labelled], return_inverse=True)
        self.fold = np.zeros(len(labelled), dtype=int)
        self.fold[labelled] = np.random.default_rng(seed).permutation(len(distinct))[which] % FOLDS

    def __call__(self, proba: Floats | sparse.csr_array) -> Floats:
        from sklearn.base import clone
        from sklearn.utils import _safe_indexing as rows_of

        labels, predicted = proba.argmax(axis=1), np.zeros(proba.shape)
        for k in np.unique(self.fold):
            train = np.flatnonzero(self.labelled & (self.fold != k))
            test = np.flatnonzero(self.fold == k)
            if len(np.unique(labels[train])) > 1:
                fitted = clone(self.classifier).fit(rows_of(self.x, train), labels[train])
                chances = fitted.predict_proba(rows_of(self.x, test))
                predicted[np.ix_(test, fitted.classes_)] = chances
        return np.log(predicted + 0.01 / proba.shape[1])


def _equal_points(x: Floats) -> Indices:
    """A number for each scaled row, shared by the rows that are equal up to rounding.

    Equal rows have equal random projections, so sorting by one of them makes such rows neighbours.
    """
    projected = x @ np.random.default_rng(0).standard_normal((x.shape[1], 8), np.float32)
    order = np.argsort(projected[:, 0])
    differs = np.abs(np.diff(projected[order], axis=0)).max(axis=1) > 1e-4
    kind = np.zeros(len(x), dtype=np.intp)
    kind[order[1:]] = np.cumsum(differs)
    return kind


def _equal_rows(x: Any) -> Indices:
    """A number for each row, shared by equal rows. They may hold anything, such as texts."""
    rows = np.asarray(x) if hasattr(x, "__array__") else x
    return np.array([hash(pickle.dumps(row)) for row in rows])


def in_category(kind: Indices) -> Mask:
    """The tasks whose row so many share that it names a category, such as a brand. They are no
    copies of each other, and holding them out together would leave nothing to learn from."""
    _, which, size = np.unique(kind, return_inverse=True, return_counts=True)
    return size[which] > ENOUGH_TASKS


def _originals(kind: Indices) -> Indices:
    """For each task, the first of the tasks that are copies of it, itself included."""
    _, first, which = np.unique(kind, return_index=True, return_inverse=True)
    return np.where(in_category(kind), np.arange(len(kind)), first[which])


def first_copies(kind: Indices, labelled: Mask) -> Mask:
    """The labelled tasks, with only one of each set of copies."""
    rows = np.flatnonzero(labelled)
    _, first = np.unique(_originals(kind)[rows], return_index=True)
    return np.isin(np.arange(len(labelled)), rows[first])


def sample_of(labelled: Mask, most: int) -> Indices:
    """The labelled tasks or, if there are more than `most`, a fixed random sample of them."""
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(labelled))[:most])
