import numpy as np
import pytest

import waum
from waum import simulate
from waum.simulate.images import CORNERS


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("two_circles", [0.494, 0.874, 0.960], 0.880),
        ("two_moons", [0.866, 0.294, 0.923], 0.900),
        ("make_classification", [0.909, 0.394, 0.946], None),
        ("three_circles", [0.278, 0.549, 0.920], 0.836),
    ],
)
def test_the_workers_are_the_papers(name, train, test):
    crowd = getattr(simulate, name)()
    assert crowd.worker_accuracy() == pytest.approx(train, abs=5e-4)
    if test:
        assert (crowd.test_answers[:, 2] == crowd.y_test).mean() == pytest.approx(test, abs=5e-4)


def test_three_circles_has_85_three_way_ties(three_circles):
    assert waum.majority_vote(three_circles.votes).tied.sum() == 85


def test_thinning_draws_workers_by_their_chances(three_circles):
    single = simulate.thin(three_circles, 1, [0.2, 0.4, 0.4]).votes
    assert single.votes_per_worker / 525 == pytest.approx([0.2, 0.4, 0.4], abs=0.05)
    spread = np.bincount(simulate.thin(three_circles, 3).votes.votes_per_task) / 525
    assert spread == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.06)


def test_many_workers():
    votes = simulate.many_workers(n_workers=6).votes
    assert (votes.n_tasks, votes.n_workers, votes.n_classes) == (700, 6, 4)
    assert set(votes.votes_per_task) == {1, 2, 3, 4, 5}


def test_three_difficulties_follows_table_8():
    crowd = simulate.three_difficulties(n_tasks=10_000)
    votes = crowd.votes
    right, level = votes.label == crowd.y_train[votes.task], crowd.difficulty[votes.task]
    good = crowd.good_workers[votes.worker]
    cases = [level == 0, (level == 1) & good, (level == 1) & ~good, level == 2]
    assert [right[case].mean() for case in cases] == pytest.approx([1, 0.75, 0.55, 0.5], abs=0.025)
    assert np.bincount(crowd.difficulty) / 10_000 == pytest.approx([0.53, 0.27, 0.2], abs=0.015)


def test_colours_switch_a_share_d_of_the_pixels_to_a_neighbour():
    crowd = simulate.colours(difficulty=0.3)
    channels_off = (crowd.x_train != CORNERS[crowd.y_train][:, None, None]).sum(axis=-1)
    assert channels_off.max() == 1 and channels_off.mean() == pytest.approx(0.3, abs=0.01)
    votes = crowd.votes
    steps = (CORNERS[votes.label] != CORNERS[crowd.y_train[votes.task]]).sum(axis=1)
    assert steps[crowd.good_workers[votes.worker]].max() == 1
    assert crowd.worker_accuracy()[-6:].mean() == pytest.approx(1 / 8, abs=0.02)


@pytest.mark.parametrize(
    "build",
    [
        lambda: simulate.colours(n_spammers=26),
        lambda: simulate.colours(difficulty=2),
        lambda: simulate.three_difficulties(shares=(0.5, 0.5, 0.5)),
        lambda: simulate.three_difficulties(votes_per_task=51),
    ],
)
def test_impossible_crowds(build):
    with pytest.raises(waum.WaumError):
        build()
