import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

import waum
from companion.images import experiment, measures
from companion.images import runs as runs_module
from companion.images.large import Mode
from companion.images.networks import build
from companion.images.runs import ImageTrainer, Setup
from waum.train import Job, Recipe
from waum.train.recipe import ConstantRate

SHORT = Setup("small", Recipe(epochs=1, batch_size=16), ConstantRate(1, batch_size=16), Mode())
LONG = replace(SHORT, recipe=Recipe(epochs=24, batch_size=16))


def jobs_of(crowd, seeds=(0, 1, 2, 3)):
    labels = waum.naive_soft(crowd.votes).proba
    return {f"seed {seed}": Job(np.arange(41), labels, seed) for seed in seeds}


def same(results, others):
    pairs = zip(results, others, strict=True)
    return all(torch.equal(a["best"], b["best"]) and a["losses"] == b["losses"] for a, b in pairs)


@pytest.fixture(scope="module")
def alone(tinted, tmp_path_factory):
    return ImageTrainer(tinted, LONG, tmp_path_factory.mktemp("alone")).learn(jobs_of(tinted))


def test_a_run_is_cached_under_its_data_settings_and_code(tinted, tmp_path, monkeypatch):
    def is_new(crowd=tinted, setup=SHORT, **job):
        before = set(tmp_path.iterdir())
        ImageTrainer(crowd, setup, tmp_path).learn({"": replace(jobs_of(tinted)["seed 0"], **job)})
        return set(tmp_path.iterdir()) != before

    assert is_new() and not is_new()
    assert is_new(seed=1) and is_new(rows=np.arange(41)[::-1])
    assert is_new(targets=np.eye(3)[tinted.y_train])
    for split in ("x_train", "x_valid", "y_valid", "x_test"):
        assert is_new(replace(tinted, **{split: getattr(tinted, split)[::-1]}))
    assert is_new(setup=replace(SHORT, recipe=replace(SHORT.recipe, lr=0.05)))
    assert is_new(setup=replace(SHORT, mode=Mode(half=True)))
    monkeypatch.setattr(runs_module, "code_version", lambda: "edited")
    assert is_new()
    assert {file.suffix for file in tmp_path.iterdir()} == {".result"}


def test_a_damaged_entry_is_computed_again(tinted, tmp_path):
    runs, jobs = ImageTrainer(tinted, SHORT, tmp_path), jobs_of(tinted, [0, 1])
    first = runs.learn(jobs)
    damaged, whole = tmp_path.iterdir()
    damaged.write_bytes(damaged.read_bytes()[:500])
    written = whole.stat().st_mtime_ns
    with pytest.warns(waum.WaumWarning, match=damaged.name):
        assert same(runs.learn(jobs), first)
    assert whole.stat().st_mtime_ns == written and damaged.stat().st_size > 500


def test_two_processes_give_the_same_numbers(tinted, alone, tmp_path):
    assert same(
        ImageTrainer(tinted, LONG, tmp_path, jobs=2).learn(jobs_of(tinted, [0, 1])), alone[:2]
    )
    assert not same(alone[:1], alone[1:2])


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(tinted, alone, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        runs = ImageTrainer(tinted, LONG, tmp_path / "runs", scheduler=cluster.scheduler_address)
        with Client(cluster, set_as_default=False) as client, ThreadPoolExecutor(1) as pool:
            pids = client.run(os.getpid)
            running = pool.submit(runs.learn, jobs_of(tinted))
            victim = None
            while victim is None and not running.done():
                time.sleep(0.01)
                if any(
                    runs.cache.glob("[!.]*.checkpoint")
                ):  # a worker that trains and has the data
                    busy = {worker for worker, keys in client.processing().items() if keys}
                    held = [own for key, own in client.who_has().items() if "crowd" in key]
                    victim = min(busy.intersection(*held), default=None) if held else None
            os.kill(pids[victim], signal.SIGKILL)
            assert not running.done()
            assert same(running.result(timeout=300), alone)
    assert {file.suffix for file in runs.cache.glob("[!.]*")} == {".result"}


def test_a_scheduler_that_is_not_there(tinted, tmp_path, monkeypatch):
    monkeypatch.setattr(runs_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        runs = ImageTrainer(
            tinted, SHORT, tmp_path, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        )
        with pytest.raises(waum.WaumError, match="no dask scheduler answers"):
            runs.learn(jobs_of(tinted))


def test_a_worker_with_other_code_is_refused(tinted, tmp_path):
    with pytest.raises(waum.WaumError, match="another version"):
        runs_module._run("", jobs_of(tinted)["seed 0"], SHORT, False, tmp_path, "old", tinted)


def test_table_4_on_a_toy_crowd(tinted, tmp_path):
    setup = replace(SHORT, recipe=Recipe(epochs=3, batch_size=8, lr=0.03))
    trainer = ImageTrainer(tinted, setup, tmp_path)
    (scores,) = trainer.scores([0])
    cases = [(name, 0, own) for name, own in experiment.all_labels(scores, 0.09, 0).items()]
    runs = experiment.train_and_test(trainer, cases).set_index("method")
    assert len(runs) == 8 and runs["best epoch"].between(1, 3).all()
    assert runs.at["WAUM", "pruned"].split() == [str(i) for i in sorted(scores.waum.argsort()[:4])]
    assert len(runs.at["Random pruning", "pruned"].split()) == 4
    recovered = waum.accuracy(waum.naive_soft(tinted.votes).proba, tinted.y_train)
    assert runs.at["Naive soft", "train accuracy"] == pytest.approx(recovered, abs=1e-5)
    assert runs[["test accuracy", "last test accuracy"]].min(axis=None) > 0.9


def test_the_ece_by_batch_takes_the_classes_in_turn():
    """Always 75% sure of class 0, and right 3 times in 4: each batch is all right or all wrong."""
    truth = np.tile([0, 0, 0, 1], 64)
    proba = np.tile([0.75, 0.25], (256, 1))
    assert waum.ece(proba, truth) == pytest.approx(0)
    assert measures.ece_by_batch(proba, truth) == pytest.approx((3 * 0.25 + 0.75) / 4)


def test_spammers_are_dropped_and_idle_workers_are_not_spammers():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    answers = np.c_[np.tile(truth, (4, 1)).T, rng.integers(3, size=(300, 2)), np.full(300, -1)]
    fitted = waum.dawid_skene(waum.Votes.from_matrix(answers))
    assert measures.spam_split(fitted)[1].tolist() == [0, 0, 0, 0, 1, 1, 0]
    refitted = measures.without_spammers(fitted)
    assert refitted.votes.votes_per_worker.tolist() == [300] * 4 + [0] * 3


def rates(recipe):
    return [recipe.learning_rate(epoch) for epoch in range(recipe.epochs)]


def test_settings_follow_the_device():
    on_gpu, on_cpu = experiment.settings("cuda"), experiment.settings("cpu")
    assert (on_gpu.model, on_gpu.recipe) == ("resnet18-cifar", Recipe())
    assert rates(on_gpu.scoring) == [0.1] * 50 and on_gpu.mode.compile == "inductor"
    assert on_cpu.model == "resnet18-quarter" and rates(on_cpu.recipe) == [0.1] * 25 + [0.01] * 5
    assert experiment.settings("cpu", scoring_epochs=5).scoring == ConstantRate(5)
    for bad in [{"model": "vgg"}, {"epochs": 0}, {"scoring_epochs": 1.5}]:
        with pytest.raises(waum.WaumError, match=next(iter(bad))):
            experiment.settings(**bad)


@pytest.mark.parametrize(
    ("model", "weights", "side"), [("resnet18", 11_181_642, 8), ("resnet18-cifar", 11_173_962, 36)]
)
def test_the_authors_resnet_does_not_shrink_the_image_at_once(model, weights, side):
    network = build(model, 10, seed=0).eval()
    assert sum(each.numel() for each in network.parameters()) == weights
    image = torch.zeros(1, 3, 32, 32)
    assert network.maxpool(network.conv1(image)).shape == (1, 64, side, side)
    assert network(image).shape == (1, 10)


def test_scoring_has_its_own_recipe_and_its_own_cache_entries(tinted, tmp_path):
    plain = ImageTrainer(tinted, SHORT, tmp_path)
    longer = replace(plain, setup=replace(SHORT, scoring=ConstantRate(3, batch_size=16)))
    for trainer in (plain, longer):
        trainer.learn(jobs_of(tinted, [0]))
    assert len(list(tmp_path.iterdir())) == 1
    assert longer.scores([0])[0].waum.mean() > plain.scores([0])[0].waum.mean()


def test_counts_alone_give_the_same_mv_and_naive_soft_labels(tinted, tmp_path):
    votes = tinted.votes
    pooled = replace(votes, worker=np.zeros_like(votes.worker), worker_ids=np.array(["everyone"]))
    scores = ImageTrainer(replace(tinted, votes=pooled), SHORT, tmp_path).scores([0])
    alone, named = (
        experiment.all_labels(replace(scores[0], votes=each), 0.1, 0) for each in (pooled, votes)
    )
    assert named.keys() - alone.keys() == {"DS", "DS without spammers", "GLAD", "WDS"}
    for method in ("MV", "Naive soft"):
        assert np.array_equal(alone[method].proba, named[method].proba)
