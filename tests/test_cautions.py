"""identify says when its scores are likely to be noise."""

import warnings

import numpy as np

import waum
from waum.scoring.cautions import features_say_nothing


def cautions(x, votes, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        waum.identify(x, votes, epochs=1, **options)
    return " ".join(str(each.message) for each in caught if each.category is waum.WaumWarning)


def test_the_papers_crowd_gets_no_warning(two_circles):
    assert not cautions(two_circles.x_train, two_circles.votes)


def test_workers_with_few_votes_are_stacked(two_circles):
    x, votes = two_circles.x_train, two_circles.votes
    few = votes.keep_votes(votes.task % 3 == votes.worker)
    assert waum.identify(x, few, epochs=1).stacked
    assert not waum.identify(x, few, stacked=False, epochs=1).stacked
    assert not waum.identify(x, votes, epochs=1).stacked


def test_features_of_other_tasks_say_nothing(two_circles):
    shuffled = np.random.default_rng(0).permutation(two_circles.x_train)
    assert "say nothing" in cautions(shuffled, two_circles.votes, stacked=True)


def test_labelmes_features_say_something_and_noise_does_not(real_data):
    crowd = waum.datasets.labelme()
    assert not features_say_nothing(crowd.x_train, crowd.votes)
    assert features_say_nothing(np.random.default_rng(0).normal(size=(1000, 512)), crowd.votes)
