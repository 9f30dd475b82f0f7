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
from companion.images import experiment, fan_out
from companion.images import runs as runs_module
from companion.images.large import Mode
from companion.images.networks import build
from companion.images.runs import ImageTrainer, Setup
from waum.train import Job, Recipe
from waum.train.recipe import ConstantRate

SHORT = Setup("small", Recipe(epochs=1, batch_size=16), Mode())
LONG = replace(SHORT, recipe=Recipe(epochs=24, batch_size=16))


def jobs_of(crowd, seeds=(0, 1, 2, 3)):
    return [Job(np.arange(41), waum.naive_soft(crowd.votes).proba, seed) for seed in seeds]


def same(results, others):
    pairs = zip(results, others, strict=True)
    return all(torch.equal(a["proba"], b["proba"]) and a["losses"] == b["losses"] for a, b in pairs)


@pytest.fixture(scope="module")
def alone(tinted, tmp_path_factory):
    return ImageTrainer(tinted, LONG, tmp_path_factory.mktemp("alone")).learn(jobs_of(tinted))


def test_a_run_is_cached_under_its_data_settings_and_code(tinted, tmp_path, monkeypatch):
    def is_new(crowd=tinted, setup=SHORT, **job):
        told = []
        runs = ImageTrainer(crowd, setup, tmp_path, progress=lambda *counts: told.append(counts))
        runs.learn([replace(jobs_of(tinted)[0], **job)])
        return told[0] == (0, 1)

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
        runs = ImageTrainer(tinted, LONG, tmp_path / "calm", scheduler=cluster.scheduler_address)
        assert same(runs.learn(jobs_of(tinted)), alone)

        runs = replace(runs, cache=tmp_path / "killed")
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
                    held = [own for key, own in client.who_has().items() if "identity" in key]
                    victim = min(busy.intersection(*held), default=None) if held else None
            os.kill(pids[victim], signal.SIGKILL)
            assert not running.done()
            assert same(running.result(timeout=300), alone)
    assert {file.suffix for file in runs.cache.glob("[!.]*")} == {".result"}


def test_a_scheduler_that_is_not_there(tinted, tmp_path, monkeypatch):
    monkeypatch.setattr(fan_out, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        runs = ImageTrainer(
            tinted, SHORT, tmp_path, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        )
        with pytest.raises(waum.WaumError, match="no dask scheduler answers"):
            runs.learn(jobs_of(tinted))


def test_a_worker_with_other_code_is_refused(tinted, tmp_path):
    with pytest.raises(waum.WaumError, match="another version"):
        runs_module._run(runs_module._learn, jobs_of(tinted)[0], SHORT, "old", tinted, tmp_path)


def test_table_4_on_a_toy_crowd(tinted, tmp_path):
    runs = ImageTrainer(
        tinted, replace(SHORT, recipe=Recipe(epochs=3, batch_size=8, lr=0.03)), tmp_path
    )
    labels = experiment.all_labels(tinted.votes, runs.scores([0]), [0], alpha=0.09)
    comparison, each_run = experiment.train_and_test(runs, labels, [0])
    table = experiment.as_printed(comparison, 0.09)
    paper = ["MV", "Naive soft", "DS", "DS without spammers", "GLAD", "WAUM"]
    assert list(table.index) == [*paper, "WDS", "Random pruning α=0.09"]
    assert len(labels["WAUM α=0.09"][0].rows) == len(labels["Random pruning α=0.09"][0].rows) == 37
    recovered = waum.accuracy(waum.naive_soft(tinted.votes).proba, tinted.y_train)
    assert table.at["Naive soft", "train accuracy"] == pytest.approx(100 * recovered)
    assert table["test accuracy"].min() > 90 and table["ECE"].max() < 1
    assert each_run["best epoch"].between(1, 3).all()


def test_spammers_are_dropped_and_idle_workers_are_not_spammers():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    answers = np.c_[np.tile(truth, (4, 1)).T, rng.integers(3, size=(300, 2)), np.full(300, -1)]
    fitted = waum.dawid_skene(waum.Votes.from_matrix(answers))
    assert experiment.spam_split(fitted)["spammer"].tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert (
        experiment.without_spammers(fitted).votes.votes_per_worker.tolist() == [300] * 4 + [0] * 3
    )


def test_settings_follow_the_device():
    setup, repetitions, jobs = experiment.settings("cuda", scheduler="a cluster")
    assert (setup.model, setup.recipe, repetitions, jobs) == ("resnet18-cifar", Recipe(), 10, 1)
    assert [setup.scoring.learning_rate(n) for n in range(setup.scoring.epochs)] == [0.1] * 50
    on_cpu = experiment.settings("cpu")[0]
    assert (on_cpu.model, on_cpu.recipe.epochs, on_cpu.scoring) == ("small", 12, None)
    assert experiment.settings("cpu", scoring_epochs=5)[0].scoring == ConstantRate(5)
    for bad in [
        {"model": "vgg"},
        {"epochs": 0},
        {"repetitions": 1.5},
        {"scoring_epochs": 0},
        {"device": "abacus"},
    ]:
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
    alone, named = (experiment.all_labels(each, scores, [0], 0.1) for each in (pooled, votes))
    assert named.keys() - alone.keys() == {"DS", "DS without spammers", "GLAD"}
    for method in ("MV", "Naive soft"):
        assert np.array_equal(alone[method][0].proba, named[method][0].proba)
