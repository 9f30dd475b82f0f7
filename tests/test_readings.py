"""The other readings of the paper, each against a plain way to the same numbers."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

import waum
from companion.library import library_dawid_skene, library_scores
from companion.optima import optima
from companion.readings import Accumulating, other_readings, usual_readings
from companion.talk import FromZero, in_training_span, ranking_accuracies
from waum.evaluation.draws import compare_draws, identify_draws
from waum.evaluation.protocol import compare, experiment
from waum.scoring.identify import identify_many
from waum.simulate import colour_crowd, colour_tasks, thin
from waum.train import Job, Recipe, train_many

SHORT = Recipe(epochs=3)


def test_the_likeliest_optimum_of_three_circles_has_worse_labels(three_circles):
    found = optima(three_circles.votes, n_starts=6)
    by_height = {
        round(each.log_likelihood, 1): round(
            waum.accuracy(each.fit.proba, three_circles.y_train), 3
        )
        for each in found
    }
    assert next(iter(by_height.items())) == (-974.5, 0.735) and by_height[-1015.1] == 0.918
    assert sum(each.n_starts for each in found) == 6 > len(found)
    again = waum.dawid_skene(three_circles.votes, start=found[0].start)
    np.testing.assert_allclose(again.proba, found[0].fit.proba, atol=1e-6)


def test_the_librarys_dawid_skene_is_algorithm_2_with_another_stop(three_circles):
    votes = three_circles.votes
    for tol, iterations in [(0, 50), (10, 2)]:
        expected = waum.dawid_skene(votes, max_iter=iterations, tol=0).proba
        np.testing.assert_allclose(library_dawid_skene(votes, tol=tol).proba, expected, atol=1e-9)


def test_the_librarys_network_goes_on_from_worker_to_worker(three_circles):
    votes, x = three_circles.votes, torch.tensor(three_circles.x_train, dtype=torch.float32)
    job = Job(np.arange(len(x)), np.zeros((len(x), 3)), seed=1)
    layers = [torch.tensor(w, requires_grad=True) for w in job.first_weights([2, 30, 20, 20, 3])]
    aum = torch.zeros(len(x), 3)
    for worker, labels in enumerate(torch.tensor(votes.label.reshape(-1, 3).T).long()):
        sgd = torch.optim.SGD(layers, lr=0.1, momentum=0.9, weight_decay=5e-4)
        for order in islice(job.shuffles(), 3):
            for batch in torch.tensor(order).split(50):
                h = x[batch]
                for depth, w in enumerate(layers):
                    h = (h.relu() if depth else h) @ w[:, :-1].T + w[:, -1]
                p = h.detach().softmax(dim=1)
                voted = p[range(len(batch)), labels[batch]]
                aum[batch, worker] += (voted - p.sort().values[:, -2]) / 3
                sgd.zero_grad()
                torch.nn.functional.cross_entropy(h, labels[batch]).backward()
                sgd.step()
    scores = library_scores(three_circles, [0, 1], epochs=3)[1]
    np.testing.assert_allclose(scores.aum, aum.ravel(), atol=5e-3)


def test_readings_give_the_rows_that_were_asked_for(three_circles):
    scores, table = experiment(three_circles, [0], SHORT)
    readings = usual_readings(table, {"DS", "GLAD", "WAUM α=0.25"}, [0], SHORT)
    assert [list(each.index) for each in readings.values()] == [["DS"], ["WAUM α=0.25"], ["GLAD"]]
    assert usual_readings(table, {"MV"}, [0], SHORT) == {}
    stopped = other_readings(scores, table, [0], SHORT, stops=[1])["EM stopped at 1"]
    assert stopped.at["DS", "train accuracy"] == pytest.approx(0.857, abs=5e-4)


def test_accumulated_noise_is_a_random_walk_of_each_point():
    job = Accumulating(np.arange(2000), np.ones((2000, 2)), augment=0.25)
    epochs = islice(zip(job.shuffles(), job.noises((2,)), strict=True), 16)
    walk = np.array([noise[order.argsort()] for order, noise in epochs])
    assert np.diff(walk, axis=0).any(axis=2).mean() == pytest.approx(0.25, abs=0.01)
    assert walk[-1].var() == pytest.approx(16 * 0.25 * 0.5**2, rel=0.1)


def test_draws_in_one_batch_equal_draws_one_by_one(three_circles):
    crowds, seeds = [thin(three_circles, 2), waum.simulate.three_circles(seed=1)], [3, 4]
    together = identify_draws(crowds, seeds, SHORT)
    labels = [waum.naive_soft(crowd.votes) for crowd in crowds]
    trained = compare_draws(crowds, {"soft": labels}, seeds, SHORT)
    for n, crowd in enumerate(crowds):
        (alone,) = identify_many(crowd.x_train, crowd.votes, [seeds[n]], recipe=SHORT)
        np.testing.assert_allclose(together[n].waum, alone.waum, atol=1e-3)
        single = compare(crowd, {"soft": [labels[n]]}, [seeds[n]], SHORT)
        assert trained.of("soft", "ECE")[n] == pytest.approx(single.of("soft", "ECE")[0], abs=1e-3)


@pytest.mark.parametrize("difficulty", [0, 0.4])  # at 0 the pictures span three dimensions only
def test_a_regression_in_the_span_is_the_regression_on_the_pixels(difficulty):
    crowd = colour_crowd(colour_tasks(n_tasks=60, size=4, difficulty=difficulty), n_spammers=0)
    job = FromZero(np.arange(42), waum.naive_soft(crowd.votes).proba)
    recipe = replace(SHORT, hidden=(), lr=0.03, epochs=10)
    pixels, span = (
        train_many(each.x_train, [job], recipe).predict(each.x_test)
        for each in (crowd, in_training_span(crowd))
    )
    assert np.ptp(pixels) > 0.05
    np.testing.assert_allclose(span, pixels, atol=1e-4)


def test_the_three_accuracies_of_the_talks_paper():
    proba = np.array([[0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])
    found = ranking_accuracies(proba, np.array([0, 1, 2, 2]), np.array([1, 0, 0, 0]))
    assert found == {"top-1": 0.5, "top-2": 0.75, "second best": 0.25}
