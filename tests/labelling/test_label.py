import pickle
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import waum
from waum.labelling.predict import KernelRidge

WEAK = np.linspace(0.45, 0.8, 10)


def right(result, truth):
    return waum.accuracy(result.proba, truth)


def test_features_mend_what_the_votes_get_wrong(simulate):
    votes, x, truth = simulate(WEAK, 2)
    alone, both = waum.label(votes), waum.label(votes, x)
    assert (alone.features_helped, both.features_helped) == (None, True)
    assert right(alone, truth) < 0.8 and right(both, truth) > 0.95
    assert np.allclose(both.proba.sum(axis=1), 1)
    stored = pickle.loads(pickle.dumps(both))
    assert np.array_equal(stored.proba, waum.label(stored.votes, x).proba)
    assert waum.review(stored).equals(waum.review(both))


@pytest.mark.parametrize("kind", ["noise", "wide noise", "constant"])
def test_useless_features_are_named_and_change_nothing(simulate, kind):
    votes, _, _ = simulate(WEAK, 3, n_tasks=300)
    x = np.random.default_rng(1).normal(size=(300, 2000 if kind == "wide noise" else 8))
    with pytest.warns(waum.WaumWarning, match="did not help"):
        result = waum.label(votes, x * (kind != "constant"))
    assert result.features_helped is False
    assert np.array_equal(result.proba, waum.label(votes).proba)


def test_the_closed_form_equals_refitting_without_each_task_and_its_copies():
    rng = np.random.default_rng(0)
    x, labelled = rng.normal(size=(40, 5)), np.arange(40) < 35
    x[[1, 2]] = x[0]
    proba = np.eye(2)[(x[:, 0] + rng.normal(size=40) > 0).astype(int)]
    predict = KernelRidge(x, labelled, proba, seed=0)
    ridge, targets = predict.ridge, proba - proba[labelled].mean(axis=0)
    design = ridge.basis * np.sqrt(ridge.spectrum)
    for i in (0, 17, 38):
        others = labelled & (x != x[i]).any(axis=1)
        refitted = Ridge(ridge.penalty).fit(design[others], targets[others]).predict(design[[i]])
        assert np.allclose(predict(proba)[i], refitted, atol=1e-3)


def test_a_task_without_votes_is_labelled_by_its_features_only(simulate):
    votes, x, truth = simulate(WEAK, 3)
    votes = votes.keep_votes(votes.task >= 50)
    assert waum.label(votes).to_frame()["label"][:50].isna().all()
    assert (waum.label(votes, x).to_frame()["label"][:50] == truth[:50]).mean() > 0.9


def test_label_quality_finds_the_wrong_labels_and_prune_takes_it(simulate):
    votes, x, truth = simulate(WEAK, 3)
    votes = votes.keep_votes(votes.task > 0)
    result = waum.label(votes, x)
    wrong = votes.voted & (waum.majority_vote(votes).labels != truth)
    assert np.isnan(result.label_quality[0])
    assert wrong[np.argsort(result.label_quality)[: wrong.sum()]].mean() > 0.9
    assert result.expected_wrong == pytest.approx(wrong.sum(), rel=0.3)
    kept = waum.prune(votes, result.label_quality, alpha=0.1).kept
    assert wrong[~kept].mean() > 0.9


@pytest.mark.parametrize("with_features", [False, True])
def test_known_labels_are_never_overruled(simulate, with_features):
    votes, x, truth = simulate([0.95] * 5, 5, n_tasks=200)
    against_everyone = {task: (truth[task] + 1) % 3 for task in range(5)}
    result = waum.label(votes, x if with_features else None, known=against_everyone)
    assert result.labels[:5].tolist() == list(against_everyone.values())
    assert (result.confidence[:5] == 1).all() and result.known.sum() == 5


def test_known_labels_teach_whom_to_believe(simulate):
    votes, _, truth = simulate([0.95, 0.35], 2)  # from the votes, either may be the good one
    taught = waum.label(votes, known=pd.Series(truth[:100]))
    assert (taught.labels == truth)[100:].mean() > 0.9


def test_a_pipeline_of_the_users_may_read_texts(simulate):
    votes, _, truth = simulate(WEAK, 2, n_tasks=300)
    texts = [["red apple", "blue sea", "green leaf"][k] for k in truth]
    classifier = make_pipeline(CountVectorizer(), LogisticRegression())
    assert right(waum.label(votes, texts, classifier=classifier), truth) > 0.95
    assert not hasattr(classifier[1], "coef_")


def test_a_thousand_classes(simulate):
    votes, _, truth = simulate(np.linspace(0.4, 0.9, 30), 3, n_tasks=3000, n_classes=1000)
    alone = waum.label(votes, known={0: 999})
    assert (alone.labels == truth).mean() > right(waum.naive_soft(votes), truth)
    assert alone.labels[0] == 999 and (alone.confidence[1:] < 1).all()
    assert np.array_equal(alone.confidence, alone.proba.max(axis=1))
    assert np.allclose(alone.proba.sum(axis=1), 1)


def test_a_thousand_classes_with_features(simulate):
    votes, _, truth = simulate(np.linspace(0.4, 0.9, 120), 2, n_tasks=600, n_classes=30)
    x = 3 * np.eye(30)[truth] + np.random.default_rng(0).normal(0, 0.3, (600, 30))
    votes = replace(votes, classes=np.arange(1000))
    assert right(waum.label(votes), truth) < 0.8
    assert right(waum.label(votes, x), truth) > 0.9


def test_lone_votes_among_a_thousand_classes_are_not_certain(simulate):
    votes, x, truth = simulate([0.6] * 20, 1, n_tasks=600, n_classes=60)
    result = waum.label(replace(votes, classes=np.arange(1000)), x)
    assert result.features_helped and result.confidence.mean() < right(result, truth) + 0.1


def test_bad_input_gets_one_clear_error(simulate):
    votes, x, _ = simulate(WEAK, 2, n_tasks=50)
    for arguments, message in [
        (dict(x=x[:-1]), "49 rows"),
        (dict(x=x[:-1], classifier=LogisticRegression()), "49 rows"),
        (dict(x=np.full_like(x, np.nan)), "NaN"),
        (dict(x=x, classifier=LinearSVC()), "predict_proba"),
        (dict(classifier=LogisticRegression()), "needs the features"),
        (dict(known={0: "cat"}), "not among the classes"),
        (dict(known=[0, 1]), "must map task ids"),
        (dict(seed=-1), "seed"),
    ]:
        with pytest.raises(waum.WaumError, match=message):
            waum.label(votes, **arguments)


@pytest.mark.parametrize("matrix", [[[0]], [[0, 1]], [[0, 0]] * 30, [[0, 1]] * 30])
def test_tiny_and_degenerate_crowds(matrix):
    votes = waum.Votes.from_matrix(matrix)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", waum.WaumWarning)
        result = waum.label(votes, np.arange(votes.n_tasks))
        assert np.allclose(result.proba.sum(axis=1), 1)
        assert len(waum.review(result)) == votes.n_tasks
        assert np.allclose(waum.audit(result, {0: 0}).calibrated.proba.sum(axis=1), 1)


def test_it_needs_no_torch():
    code = (
        "import sys, numpy as np, waum; y = np.arange(60) % 2;"
        "waum.review(waum.label(waum.Votes.from_matrix(np.c_[y, y]), y));"
        "sys.exit('torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
