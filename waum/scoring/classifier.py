"""Algorithm 1 in front of any scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_consistent_length, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from waum.aggregate.result import Floats
from waum.errors import WaumError
from waum.ids import positions
from waum.scoring.identify import identify
from waum.scoring.pruning import prune
from waum.votes import Votes


# No ClassifierMixin: scikit-learn would then check y as labels, and refuse a missing vote.
class WAUMClassifier(MetaEstimatorMixin, BaseEstimator):
    """Score the tasks, prune the share `alpha`, and fit `estimator` on the rest's soft labels.

    `y` is tasks × workers, with None or NaN for no vote. An estimator that takes `sample_weight`
    gets each task once per class, weighted by its soft label; any other gets a label drawn from it.
    The other arguments go to `identify` and `prune`, whose results are `scores_` and `kept_`.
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
        self.estimator, self.alpha, self.per_class = estimator, alpha, per_class
        self.stacked, self.epochs, self.seed = stacked, epochs, seed

    def fit(self, x: Any, y: Any) -> Self:
        votes, (x,) = _as_votes(x, y), indexable(x)
        rows = x.to_numpy() if isinstance(x, pd.DataFrame | pd.Series) else x
        scores = identify(rows, votes, self.stacked, self.seed, epochs=self.epochs)
        kept = prune(votes, scores, self.alpha, per_class=self.per_class)
        if name := _weight_parameter(self.estimator):
            task, label = np.nonzero(kept.proba)
            weights = {name: kept.proba[task, label]}
        else:
            task, weights = np.arange(len(kept.rows)), {}
            label = np.random.default_rng(self.seed).multinomial(1, kept.proba).argmax(axis=1)
        examples = _safe_indexing(x, kept.rows[task])
        self.estimator_ = clone(self.estimator).fit(examples, votes.classes[label], **weights)
        self.classes_, self.scores_, self.kept_ = votes.classes, replace(scores, x=None), kept
        return self

    def predict(self, x: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self.estimator_.predict(x)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, x: Any) -> Floats:
        """A column for each of `classes_`, even for one that no kept task has."""
        check_is_fitted(self)
        columns = positions(self.estimator_.classes_, self.classes_)
        return self.estimator_.predict_proba(x) @ np.eye(len(self.classes_))[columns]

    def score(self, x: Any, y: Any) -> float:
        """The mean share of a task's votes that agree with its prediction."""
        votes = _as_votes(x, y)
        agrees = positions(self.predict(x), votes.classes)[votes.task] == votes.label
        return float(np.average(agrees, weights=1 / votes.votes_per_task[votes.task]))


def _as_votes(x: Any, y: Any) -> Votes:
    """`y` with its rows taken by position, as scikit-learn does."""
    if isinstance(x, Votes) or isinstance(y, Votes):
        raise WaumError("WAUMClassifier takes the features, then a matrix of tasks × workers")
    check_consistent_length(x, y)
    if isinstance(y, pd.DataFrame | pd.Series):
        index = x.index if isinstance(x, pd.DataFrame | pd.Series) else y.index
        if not index.equals(y.index) and set(index) == set(y.index):
            raise WaumError("x and y have the same tasks in two orders; pass x.loc[y.index]")
        y = y.to_numpy(dtype=object)
    y = y if isinstance(y, np.ndarray) else np.array(y, dtype=object)
    return Votes.from_matrix(y.reshape(len(y), -1))


def _weight_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (name := _weight_parameter(last)) and f"{step}__{name}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
