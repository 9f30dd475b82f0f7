import numpy as np
import pytest
import torch
from torch import nn

from waum import WaumError
from waum.train import Job, Recipe, train_many, train_one


def plain_loop(x, job, epochs):
    """The paper's training, written with nothing but torch and the job's random draws."""
    x, targets = torch.tensor(x, dtype=torch.float32)[job.rows], torch.tensor(job.targets)
    network = nn.Sequential(
        *(nn.Linear(x.shape[1], 30), nn.ReLU(), nn.Linear(30, 20), nn.ReLU()),
        *(nn.Linear(20, 20), nn.ReLU(), nn.Linear(20, 3)),
    )
    for layer, drawn in zip(
        network[::2], job.first_weights([x.shape[1], 30, 20, 20, 3]), strict=True
    ):
        layer.load_state_dict(
            {"weight": torch.tensor(drawn[:, :-1]), "bias": torch.tensor(drawn[:, -1])}
        )
    optimiser = torch.optim.SGD(network.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [epochs // 3, 2 * epochs // 3], 0.1)
    for _, order in zip(range(epochs), job.shuffles(), strict=False):
        for batch in torch.tensor(order).split(64):
            optimiser.zero_grad()
            nn.CrossEntropyLoss()(network(x[batch]), targets[batch]).backward()
            optimiser.step()
        schedule.step()
    return network


def softmax_of(network, x):
    return network(torch.tensor(x, dtype=torch.float32)).softmax(dim=1).detach().numpy()


def make_jobs(n_features, sizes, **options):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(200, 2))  # the labels follow z, which every feature reflects
    x = np.tile(z, n_features // 2) + 0.3 * rng.normal(size=(200, n_features))
    x *= np.sqrt(2 / n_features)
    targets = np.eye(3)[(z > 0).sum(axis=1)] * rng.uniform(0.5, 1.5, (200, 1))
    rows = [rng.choice(200, size) for size in sizes]
    return x, [Job(r, targets[r], seed, **options) for seed, r in enumerate(rows)]


@pytest.mark.parametrize("n_features", [2, 500], ids=["few features", "more features than tasks"])
@pytest.mark.parametrize(
    "sizes", [[100] * 3, [64, 1, 150, 65, 7, 128, 200]], ids=["equal", "unequal"]
)
def test_a_network_in_the_batch_ends_where_it_ends_alone(n_features, sizes):
    x, jobs = make_jobs(n_features, sizes)
    together = train_many(x, jobs, Recipe(epochs=36)).predict(x)
    for job, proba in zip(jobs, together, strict=True):
        np.testing.assert_allclose(proba, softmax_of(plain_loop(x, job, 36), x), atol=1e-3)
    assert np.ptp(together, axis=1).max() > 0.1  # they have learnt to tell tasks apart


def test_a_network_with_many_classes_predicts_as_it_does_alone():
    x, _ = make_jobs(2, [])
    job, recipe = Job(np.arange(200), np.eye(200)), Recipe(epochs=3)
    (together,) = train_many(x, [job], recipe).predict(x)
    np.testing.assert_allclose(together, softmax_of(train_one(x, job, recipe), x), atol=1e-6)


def test_jobs_that_share_a_seed_end_where_they_end_alone():
    x, jobs = make_jobs(2, [100, 100, 90, 100])
    jobs = [Job(job.rows, job.targets, seed) for job, seed in zip(jobs, [0, 1, 0, 0], strict=True)]
    together = train_many(x, jobs, Recipe(epochs=9)).predict(x)
    for job, proba in zip(jobs, together, strict=True):
        np.testing.assert_allclose(proba, softmax_of(plain_loop(x, job, 9), x), atol=1e-4)


@pytest.mark.parametrize("in_batch", [False, True])
def test_both_trainers_see_the_same_softmax_under_augmentation(in_batch):
    x, jobs = make_jobs(2, [30, 130, 70], augment=0.5)
    options = {"recipe": Recipe(epochs=6), "in_batch": in_batch}
    together, alone = [], []
    train_many(x, jobs, watch=lambda _, p: together.append(p), **options)
    for job in jobs:
        alone.append([])
        train_one(x, job, watch=lambda _, p: alone[-1].append(p), **options)
    np.testing.assert_allclose(np.array(together), np.concatenate(alone, axis=1), atol=1e-4)


def test_augmentation_moves_the_stated_share_by_the_stated_amount():
    noise = next(Job(np.arange(20_000), np.ones((20_000, 2)), augment=0.25).noises((2,)))
    moved = noise.any(axis=1)
    assert moved.mean() == pytest.approx(0.25, abs=0.01)
    assert noise[moved].std() == pytest.approx(0.5, abs=0.01)


def test_the_number_of_threads_changes_nothing_and_is_restored():
    x, jobs = make_jobs(2, [100] * 40)
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results.append(train_many(x, jobs, Recipe(epochs=3)))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(results[0].predict(x), results[1].predict(x))


def test_the_learning_rate_drops_at_epochs_50_and_100():
    rates = [Recipe().learning_rate(epoch) for epoch in (0, 49, 50, 99, 100, 149)]
    assert rates == pytest.approx([0.1, 0.1, 0.01, 0.01, 0.001, 0.001])


def test_a_users_model_and_random_state_are_left_alone():
    x, (job,) = make_jobs(2, [65])  # the last batch would hold one example
    model = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))
    weights, state = model[0].weight.clone(), torch.get_rng_state()
    first, second = (train_one(x, job, Recipe(epochs=3), model=model) for _ in range(2))
    assert torch.equal(model[0].weight, weights) and torch.equal(torch.get_rng_state(), state)
    assert torch.equal(first[0].weight, second[0].weight)
    assert not torch.equal(first[0].weight, weights)


@pytest.mark.parametrize("train", [train_one, lambda x, job, recipe: train_many(x, [job], recipe)])
def test_a_diverging_loss_is_an_error(train):
    x, (job,) = make_jobs(2, [200])
    with pytest.raises(WaumError, match="diverged by epoch"):
        train(x * 100, job, Recipe(epochs=30, lr=1e6))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Recipe(epochs=0), "epochs must be"),
        (lambda: Recipe(dtype="float16"), "dtype must be"),
        (lambda: Recipe(lr=float("nan")), "lr > 0"),
        (lambda: Job(np.arange(2), np.ones((3, 2))), "2 rows need as many"),
        (lambda: Job(np.arange(2), np.ones((2, 2)), seed=-1), "seed must be"),
        (lambda: train_many(np.ones((2, 2)), []), "one or more jobs"),
        (lambda: train_many(np.ones((2, 2)), [Job([5], [[1, 0]])]), "outside the 2 rows"),
    ],
)
def test_bad_settings(build, message):
    with pytest.raises(WaumError, match=message):
        build()


@pytest.mark.parametrize("dtype", [np.int64, np.int16, np.uint8, np.uint64])
def test_rows_may_be_a_reversed_view_of_any_integer_type(dtype):
    x, [job] = make_jobs(2, [20])
    same = Job(job.rows[::-1].astype(dtype)[::-1], job.targets)
    trained = [train_one(x, each, Recipe(epochs=2)) for each in (job, same)]
    np.testing.assert_array_equal(*(softmax_of(network, x) for network in trained))
