"""Scoring and pruning in front of any scikit-learn classifier."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from types import FrameType
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter, validate_data

from waum.aggregate.result import Aggregation, Floats
from waum.errors import WaumError
from waum.ids import encode, positions
from waum.scoring.identify import identify
from waum.scoring.pruning import prune
from waum.votes import Votes

LEAST_KAPPA = 0.2  # the agreement beyond chance that workers reach on any real class


class WAUMClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Score the tasks, prune the share `alpha`, and fit `estimator` on the rest's soft labels.

    `y` is tasks × workers, with None or NaN for no vote, or else one label for each task. An
    estimator that takes `sample_weight` gets each task once per class, weighted by its soft label.
    Any other gets a label drawn from it. The other arguments go to `identify` and `prune`, whose
    results are `scores_` and `kept_`.
    """

    def __init__(
        self,
        estimator: Any,
        alpha: float | Literal["auto"] = 0.1,
        *,
        per_class: bool = True,
        stacked: bool | None = True,
        epochs: int = 150,
        seed: int = 0,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.per_class = per_class
        self.stacked = stacked
        self.epochs = epochs
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        if isinstance(X, Votes) or isinstance(y, Votes):
            raise WaumError("WAUMClassifier takes the features, then a matrix of tasks × workers")
        features = validate_data(self, X, accept_sparse="csr", allow_nd=True)
        answers = _as_answers(X, y)
        if answers.shape[1:] == (1,):
            column_or_1d(answers, warn=True)  # scikit-learn's warning for a column of labels
        votes = _as_votes(answers)
        _refuse_minus_one_for_no_vote(votes)
        scores = identify(features, votes, self.stacked, self.seed, epochs=self.epochs)
        kept = prune(votes, scores, self.alpha, per_class=self.per_class)

        task, label, weights = self._examples(kept)
        rows = X if isinstance(X, pd.DataFrame) else features  # a table keeps its column names
        examples = _safe_indexing(rows, kept.rows[task])
        with config_context(enable_metadata_routing=False):  # so that the weights need no request
            self.estimator_ = clone(self.estimator).fit(examples, votes.classes[label], **weights)
        self.classes_ = votes.classes
        self.scores_ = replace(scores, x=None)
        self.kept_ = kept
        self._fitted_on_matrix = answers.ndim == 2
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`. A class that no kept task has gets 0."""
        check_is_fitted(self)
        return self._by_class(self.estimator_.predict_proba(X), absent=0)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """A column for each of `classes_`, or only that of the second if there are two."""
        check_is_fitted(self)
        decision = self.estimator_.decision_function(X)
        if decision.ndim == 1:
            decision = np.column_stack([-decision, decision])
        decision = self._by_class(decision, absent=np.finfo(decision.dtype).min)
        return decision[:, 1] if len(self.classes_) == 2 else decision

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean share of a task's votes that agree with its prediction."""
        votes = _as_votes(_as_answers(X, y))
        agrees = positions(self.predict(X), votes.classes)[votes.task] == votes.label
        task_weight = np.ones(votes.n_tasks) if sample_weight is None else np.asarray(sample_weight)
        vote_weight = task_weight[votes.task] / votes.votes_per_task[votes.task]
        return float(np.average(agrees, weights=vote_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        if _choosing_folds_for_a_matrix():
            tags.estimator_type = None
        return tags

    def _examples(self, kept: Aggregation) -> tuple[NDArray[Any], NDArray[Any], dict[str, Floats]]:
        """The task and the class of each example to fit, and their weights as an argument."""
        weight_parameter = _weight_parameter(self.estimator)
        if weight_parameter is None:
            drawn = np.random.default_rng(self.seed).multinomial(1, kept.proba).argmax(axis=1)
            return np.arange(len(drawn)), drawn, {}
        task, label = kept.table.nonzero()
        return task, label, {weight_parameter: kept.table[task, label]}

    def _by_class(self, columns: Floats, absent: float) -> Floats:
        """Spread the estimator's columns over `classes_`, of which it may have seen only some."""
        if self._fitted_on_matrix and _inside_cross_val_predict():
            raise WaumError(
                "cross_val_predict recodes each worker's column before it asks for probabilities, "
                "and makes a class of the missing votes. Loop over the folds yourself: "
                "proba[test] = model.fit(X[train], y[train]).predict_proba(X[test])"
            )
        spread = np.full((len(columns), len(self.classes_)), absent, columns.dtype)
        spread[:, positions(self.estimator_.classes_, self.classes_)] = columns
        return spread


def _as_answers(X: Any, y: Any) -> NDArray[Any]:
    """`y` as an array. Its rows meet those of `X` by position, as they do in scikit-learn."""
    if y is None:
        raise WaumError("WAUMClassifier requires y to be passed, but the target y is None")
    check_consistent_length(X, y)
    if isinstance(y, pd.DataFrame | pd.Series):
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else y.index
        if not index.equals(y.index) and set(index) == set(y.index):
            raise WaumError("X and y have the same tasks in two orders; pass X.loc[y.index]")
        return y.to_numpy(dtype=object)
    return np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)


def _as_votes(answers: NDArray[Any]) -> Votes:
    """Like `Votes.from_matrix`, except that −1 is a class, as it is in scikit-learn."""
    matrix = answers.reshape(len(answers), -1)
    if matrix.dtype.kind == "U":  # in an array of text, NumPy writes NaN as "nan"
        matrix = np.where(matrix == "nan", None, matrix)  # type: ignore[call-overload]
    _, classes = encode(pd.DataFrame({"y": matrix[pd.notna(matrix)]}), "y")
    if classes.dtype.kind == "f":  # whole numbers would have become integers
        raise WaumError(f"y must hold classes, not continuous values such as {classes[-1]}")
    return Votes.from_matrix(matrix, classes)


def _refuse_minus_one_for_no_vote(votes: Votes) -> None:
    """Many tables write −1 for no vote. It shows, since workers agree on it only by chance."""
    has_blanks = votes.n_votes < votes.n_tasks * votes.n_workers
    if has_blanks or votes.n_workers == 1 or votes.n_classes < 3 or votes.classes[0] != -1:
        return
    count = np.bincount(votes.task[votes.label == 0], minlength=votes.n_tasks)
    by_chance = count.mean() / votes.n_workers
    agreeing = (count * (count - 1)).sum() / (count.sum() * (votes.n_workers - 1))
    if (agreeing - by_chance) / (1 - by_chance) < LEAST_KAPPA:
        raise WaumError(
            "the workers agree on −1 little more than by chance, so it seems to mean no vote. "
            "Write that as NaN: np.where(y == -1, np.nan, y). If −1 is a class, rename it"
        )


def _weight_parameter(estimator: Any) -> str | None:
    """The argument of `fit` that weighs the examples, if there is one."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        parameter = _weight_parameter(last)
        return None if parameter is None else f"{step}__{parameter}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


# scikit-learn knows no matrix of votes. Two of its tools handle y before the estimator sees it, and
# offer no way to stop that, so the two functions below recognise them among the callers.


def _choosing_folds_for_a_matrix() -> bool:
    """Whether a cross-validation asks if this is a classifier, in order to stratify a matrix.

    On a yes, it would check the matrix as if it held labels, and refuse the missing votes.
    """
    for frame in _callers():
        if frame.f_code.co_name == "is_classifier" and frame.f_back is not None:
            asker = frame.f_back
            return _in_model_selection(asker) and np.ndim(asker.f_locals.get("y", 0)) == 2
    return False


def _inside_cross_val_predict() -> bool:
    """Whether `cross_val_predict` wants more than classes, in which case it has recoded y."""
    for frame in _callers():
        if frame.f_code.co_name == "_fit_and_predict" and _in_model_selection(frame):
            return bool(frame.f_locals["method"] != "predict")
    return False


def _in_model_selection(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("sklearn.model_selection")


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back
