"""WAUMClassifier, as scikit-learn's tools use it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import waum
from waum.scoring import learning

pytestmark = pytest.mark.filterwarnings("ignore:tasks without a vote", "ignore:with epochs")

RNG = np.random.default_rng(0)
NAMES = np.array(["dog", "cat", "bird"], dtype=object)
Y = RNG.integers(3, size=240)
X = np.eye(3)[Y] + 0.25 * RNG.normal(size=(240, 3))
ANSWERS = np.where(RNG.random((240, 4)) < 0.8, Y[:, None], RNG.integers(3, size=(240, 4)))
MISSING = RNG.random((240, 4)) < 0.3
TEXT, NUMBERS = np.where(MISSING, None, NAMES[ANSWERS]), np.where(MISSING, np.nan, ANSWERS)


def wrapped(estimator, **options):
    return waum.WAUMClassifier(estimator, epochs=40, **options)


@pytest.mark.parametrize(
    "estimator", [DummyClassifier(), make_pipeline(StandardScaler(), DummyClassifier())]
)
def test_it_fits_the_soft_labels_of_the_kept_tasks(estimator):
    votes = waum.Votes.from_matrix(TEXT)
    kept = waum.prune(votes, waum.identify(X, votes, epochs=40), 0.2)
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


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(monkeypatch):
    monkeypatch.setattr(learning, "FEWEST_TASKS", np.inf)  # random labels take long to learn
    results = check_estimator(wrapped(LogisticRegression()), on_fail=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []
    assert "check_classifiers_train" in {each["check_name"] for each in results}


@pytest.mark.parametrize("y", [Y - 1, ANSWERS - 1, NUMBERS - 1], ids=["labels", "full", "blanks"])
def test_minus_one_is_a_class(y):
    model = wrapped(LogisticRegression()).fit(X=X, y=y)
    assert model.classes_.tolist() == [-1, 0, 1] and model.score(X, Y - 1) > 0.95


def test_minus_one_for_no_vote_is_not_taken_for_a_class():
    with pytest.raises(waum.WaumError, match="Write that as NaN"):
        wrapped(LogisticRegression()).fit(X, np.where(MISSING, -1, ANSWERS))


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_cross_val_predict_gives_classes_and_no_probabilities_of_recoded_votes(method):
    model = make_pipeline(StandardScaler(), wrapped(LogisticRegression()))
    assert (cross_val_predict(model, X, NUMBERS, cv=2) == Y).mean() > 0.9
    with pytest.raises(waum.WaumError, match="Loop over the folds"):
        cross_val_predict(model, X, NUMBERS, cv=2, method=method)


def test_one_label_a_task_is_stratified_and_has_probabilities():
    order = np.argsort(Y)
    model = wrapped(LogisticRegression())
    proba = cross_val_predict(model, X[order], NAMES[Y][order], cv=2, method="predict_proba")
    assert (np.sort(NAMES)[proba.argmax(axis=1)] == NAMES[Y][order]).mean() > 0.9


def test_a_grid_search_under_metadata_routing():
    model = wrapped(make_pipeline(StandardScaler(), LogisticRegression()))
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"alpha": [0.1]}, cv=2, error_score="raise").fit(X, TEXT)
    assert search.best_score_ > 0.7 and search.n_features_in_ == 3


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(9), LinearSVC()])
def test_the_area_under_the_roc_curve(estimator):
    answers = np.where(MISSING, np.nan, ANSWERS == 2)
    model = wrapped(estimator).fit(X, answers)
    assert get_scorer("roc_auc")(model, X, Y == 2) > roc_auc_score(Y == 2, X[:, 2]) - 0.02
    assert cross_val_score(model, X, answers, cv=2).min() > 0.75  # also once it is fitted


def test_bad_input():
    model, frame = wrapped(LogisticRegression()), pd.DataFrame(TEXT)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(waum.WaumError, match="two orders"):
        model.fit(pd.DataFrame(X)[::-1], frame)
    with pytest.raises(waum.WaumError, match="matrix of tasks × workers"):
        model.fit(X, waum.Votes.from_matrix(TEXT))
