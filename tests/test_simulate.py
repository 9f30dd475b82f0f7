import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import waum
from waum import simulate
from waum.simulate.classifiers import _crowd
from waum.simulate.images import CORNERS, NEIGHBOURS, _perceive_capped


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


def test_boosters_that_share_their_trees_vote_as_if_each_had_grown_its_own(three_circles):
    x, y = three_circles.x_train, three_circles.y_train
    workers = [
        GradientBoostingClassifier(learning_rate=rate, n_estimators=n, random_state=n)
        for rate, n in [(0.5, 2), (0.1, 5), (0.5, 9), (0.1, 1)]
    ]
    crowd = _crowd("boosters", x, y, workers)
    alone = [each.fit(crowd.x_train, crowd.y_train).predict(crowd.x_train) for each in workers]
    np.testing.assert_array_equal(crowd.votes.label, np.ravel(alone, "F"))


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


def test_the_talks_pictures_have_a_share_d_of_stray_pixels_under_the_blur():
    tasks = simulate.colour_tasks(n_tasks=30)
    assert tasks.pictures.shape == (30, 64, 64, 3) and tasks.difficulty.max() < 0.6
    assert ((tasks.pictures > 0.05) & (tasks.pictures < 0.95)).mean() > 0.1
    # The blur keeps each channel's mean, and a Dirichlet(ν) draw is mostly led by the largest ν.
    stray = np.abs(tasks.pictures.mean(axis=(1, 2)) - CORNERS[tasks.colour])
    assert stray.sum(axis=1) == pytest.approx(tasks.difficulty, abs=0.03)
    assert np.mean(NEIGHBOURS[tasks.colour, stray.argmax(axis=1)] == tasks.runner_up) > 0.9


@pytest.mark.parametrize(("mean", "variance"), [(0.4, 0.0316), (0.05, 0.05**2 * 0.95 / 1.05)])
def test_a_perception_has_its_variance_unless_alpha_would_fall_under_1(mean, variance):
    draws = _perceive_capped(np.random.default_rng(0), np.full(100_000, mean), 0.0316)
    assert (draws.mean(), draws.var()) == pytest.approx((mean, variance), rel=0.03)


@pytest.mark.parametrize(("difficulty", "right"), [(0, 1), (0.5, 0.5), (1, 0)])
def test_the_talks_workers_keep_the_colour_if_they_perceive_under_half_stray(difficulty, right):
    tasks = simulate.colour_tasks(difficulty=difficulty, size=1)
    crowd = simulate.colour_crowd(tasks, n_workers=25, n_spammers=17)
    votes, accuracy = crowd.votes, crowd.worker_accuracy()
    assert (votes.n_tasks, len(crowd.y_test), crowd.good_workers.sum()) == (350, 150, 8)
    assert [accuracy[:8].mean(), accuracy[8:].mean()] == pytest.approx([right, 1 / 8], abs=0.03)
    steps = (CORNERS[votes.label] != CORNERS[crowd.y_train[votes.task]]).sum(axis=1)
    assert steps[votes.worker < 8].max() <= 1


@pytest.mark.parametrize(
    "build",
    [
        lambda: simulate.colour_tasks(difficulty=(0.5, 0.2)),
        lambda: simulate.colour_crowd(simulate.colour_tasks(size=1), n_workers=25),
        lambda: simulate.colours(n_spammers=26),
        lambda: simulate.colours(difficulty=2),
        lambda: simulate.three_difficulties(shares=(0.5, 0.5, 0.5)),
        lambda: simulate.three_difficulties(votes_per_task=51),
    ],
)
def test_impossible_crowds(build):
    with pytest.raises(waum.WaumError):
        build()


def test_a_random_worker_has_their_twins_confusions_and_no_rule():
    crowd = waum.simulate.worker_pool(seed=1, n_each=3, n_spammers=2)
    answers = crowd.votes.to_frame().pivot(index="task", columns="worker", values="label")
    assert answers.shape == (350, 8)
    for j in range(3):
        rule, twin = answers[f"rule {j}"], answers[f"random {j}"]
        assert np.array_equal(*(np.bincount(2 * crowd.y_train + own) for own in (rule, twin)))
    # The linear worker's neighbours share its answers. Its twin's are no better than a coin.
    distances = np.linalg.norm(crowd.x_train[:, None] - crowd.x_train, axis=2)
    nearest = distances.argsort(axis=1)[:, 1]
    alike = (answers.to_numpy() == answers.to_numpy()[nearest]).mean(axis=0)
    alike = dict(zip(answers.columns, alike, strict=True))
    assert alike["rule 0"] > 0.9 and alike["random 0"] < 0.7 and alike["spammer 0"] < 0.6
