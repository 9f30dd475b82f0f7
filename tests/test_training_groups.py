"""Networks are trained in groups that fit in memory, and the groups change no result."""

import numpy as np
import pytest

import waum
from waum.scoring.identify import identify_many
from waum.train import Job, Recipe, batched


def test_small_groups_give_the_scores_of_one_group(monkeypatch):
    rng = np.random.default_rng(0)
    answers = np.where(
        rng.random((60, 12)) < np.linspace(0.1, 1, 12), rng.integers(2, size=(60, 12)), -1
    )
    x, votes = rng.normal(size=(60, 40)), waum.Votes.from_matrix(answers)
    (together,) = identify_many([x], [votes], [0], epochs=3)
    sizes, train_group = [], batched.train_group

    def counting(features, jobs, *rest):
        sizes.append(len(jobs))
        return train_group(features, jobs, *rest)

    monkeypatch.setattr(batched, "train_group", counting)
    monkeypatch.setattr(batched, "GROUP_BYTES", 400e3)
    (apart,) = identify_many([x], [votes], [0], epochs=3)
    assert apart.waum == pytest.approx(together.waum, abs=1e-5)
    assert sum(sizes) == 12 and max(sizes) < 6


@pytest.mark.parametrize(("n_jobs", "n_features"), [(20_000, 768), (30, 50_000)])
def test_a_groups_weights_and_their_copies_stay_far_under_a_gigabyte(n_jobs, n_features):
    jobs = [Job(np.arange(5), np.eye(2)[[0] * 5])] * n_jobs
    found = batched.memory_groups(jobs, n_features, Recipe())
    assert sorted(np.concatenate(found)) == list(range(n_jobs))
    first_layer_bytes = 4 * 30 * n_features
    assert max(map(len, found)) * first_layer_bytes < 100e6


def test_float64_halves_a_group():
    jobs = [Job(np.arange(5), np.eye(2)[[0] * 5])] * 2000
    single, double = (
        len(batched.memory_groups(jobs, 768, Recipe(dtype=dtype))[0])
        for dtype in ("float32", "float64")
    )
    assert double == single // 2


def test_a_network_too_large_for_any_group_is_refused():
    with pytest.raises(waum.WaumError, match="reduce the features"):
        batched.memory_groups([Job(np.arange(1), np.eye(2)[:1])], 5_000_000, Recipe())
