"""WAUMClassifier, as scikit-learn's tools use it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import waum

pytestmark = pytest.mark.filterwarnings("ignore:tasks without a vote")

RNG = np.random.default_rng(0)
NAMES = np.array(["dog", "cat", "bird"], dtype=object)
Y = RNG.integers(3, size=240)
X = np.eye(3)[Y] + 0.25 * RNG.normal(size=(240, 3))
ANSWERS = np.where(RNG.random((240, 4)) < 0.8, Y[:, None], RNG.integers(3, size=(240, 4)))
MISSING = RNG.random((240, 4)) < 0.3
TEXT, NUMBERS = np.where(MISSING, None, NAMES[ANSWERS]), np.where(MISSING, np.nan, ANSWERS)


def wrapped(estimator, **options):
    return waum.WAUMClassifier(estimator, epochs=10, **options)


@pytest.mark.parametrize(
    "estimator", [DummyClassifier(), make_pipeline(StandardScaler(), DummyClassifier())]
)
def test_it_fits_the_soft_labels_of_the_kept_tasks(estimator):
    votes = waum.Votes.from_matrix(TEXT)
    kept = waum.prune(votes, waum.identify(X, votes, epochs=10), 0.2)
    model = wrapped(estimator, alpha=0.2).fit(X, TEXT)
    assert np.array_equal(model.kept_.rows, kept.rows)
    assert model.predict_proba(X[:1])[0] == pytest.approx(kept.proba.mean(axis=0))


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        KNeighborsClassifier(9),
        make_pipeline(StandardScaler(), KNeighborsClassifier(9)),
    ],
)
def test_any_classifier_learns_the_classes(estimator):
    model = pickle.loads(pickle.dumps(wrapped(estimator).fit(X, TEXT)))
    assert model.score(X, NAMES[Y]) == (model.predict(X) == NAMES[Y]).mean() > 0.9
    assert hasattr(model, "predict_proba") == hasattr(estimator, "predict_proba")


@pytest.mark.parametrize(
    ("x", "y", "truth"),
    [
        (X, NUMBERS, Y),
        (sparse.coo_array(X), TEXT, NAMES[Y]),
        (X.tolist(), TEXT.tolist(), NAMES[Y]),
        (pd.DataFrame(X, RNG.permutation(240)), NUMBERS, Y),
        (pd.DataFrame(X, columns=list("abc")), pd.DataFrame(TEXT), NAMES[Y]),
    ],
)
def test_a_grid_search_over_a_pipeline_needs_no_true_label(x, y, truth):
    scale = StandardScaler(with_mean=False)
    if isinstance(x, pd.DataFrame):
        scale.set_output(transform="pandas")
    grid = {"waumclassifier__estimator": [DummyClassifier(), LogisticRegression()]}
    search = GridSearchCV(make_pipeline(scale, wrapped(None)), grid, cv=2, error_score="raise")
    assert (search.fit(x, y).predict(x) == truth).mean() > 0.95
    assert search.best_index_ == 1


def test_the_score_is_the_mean_share_of_agreeing_votes():
    model = wrapped(DummyClassifier(strategy="constant", constant="cat")).fit(X, TEXT)
    votes = [["cat", "dog", "dog"], ["cat", None, None], [None] * 3, ["fox", "fox", None]]
    assert model.score(X[:4], votes) == pytest.approx((1 / 3 + 1 + 0) / 3)


def test_a_class_that_no_kept_task_has_keeps_its_column():
    answers = np.column_stack([Y % 2] * 2) * 2
    answers[0] = 1
    model = wrapped(LogisticRegression(), per_class=False).fit(X, answers)
    assert model.classes_.tolist() == [0, 1, 2] and not model.predict_proba(X)[:, 1].any()
    assert np.array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


def test_bad_input():
    model, frame = wrapped(LogisticRegression()), pd.DataFrame(TEXT)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(waum.WaumError, match="two orders"):
        model.fit(pd.DataFrame(X)[::-1], frame)
    with pytest.raises(waum.WaumError, match="matrix of tasks × workers"):
        model.fit(X, waum.Votes.from_matrix(TEXT))
