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
from waum.images import experiment
from waum.images import runs as runs_module
from waum.images.runs import Runs, Setup
from waum.train import Job, Recipe, fan_out
from waum.train.large import Mode

SHORT = Setup("small", Recipe(epochs=1, batch_size=16), Mode())
LONG = replace(SHORT, recipe=Recipe(epochs=24, batch_size=16))


def jobs_of(crowd, seeds=(0, 1, 2, 3)):
    return [Job(np.arange(41), waum.naive_soft(crowd.votes).proba, seed) for seed in seeds]


def same(results, others):
    pairs = zip(results, others, strict=True)
    return all(torch.equal(a["proba"], b["proba"]) and a["losses"] == b["losses"] for a, b in pairs)


@pytest.fixture(scope="module")
def alone(tinted, tmp_path_factory):
    return Runs(tinted, LONG, tmp_path_factory.mktemp("alone")).learn(jobs_of(tinted))


def test_a_run_is_cached_under_its_data_settings_and_code(tinted, tmp_path, monkeypatch):
    def is_new(crowd=tinted, setup=SHORT, **job):
        told = []
        runs = Runs(crowd, setup, tmp_path, progress=lambda *counts: told.append(counts))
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
    runs, jobs = Runs(tinted, SHORT, tmp_path), jobs_of(tinted, [0, 1])
    first = runs.learn(jobs)
    damaged, whole = tmp_path.iterdir()
    damaged.write_bytes(damaged.read_bytes()[:500])
    written = whole.stat().st_mtime_ns
    with pytest.warns(waum.WaumWarning, match=damaged.name):
        assert same(runs.learn(jobs), first)
    assert whole.stat().st_mtime_ns == written and damaged.stat().st_size > 500


def test_two_processes_give_the_same_numbers(tinted, alone, tmp_path):
    assert same(Runs(tinted, LONG, tmp_path, jobs=2).learn(jobs_of(tinted, [0, 1])), alone[:2])
    assert not same(alone[:1], alone[1:2])


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(tinted, alone, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        runs = Runs(tinted, LONG, tmp_path / "calm", scheduler=cluster.scheduler_address)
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
                    held = [own for key, own in client.who_has().items() if "same" in key]
                    victim = min(busy.intersection(*held), default=None) if held else None
            os.kill(pids[victim], signal.SIGKILL)
            assert not running.done()
            assert same(running.result(timeout=300), alone)
    assert {file.suffix for file in runs.cache.glob("[!.]*")} == {".result"}


def test_a_scheduler_that_is_not_there(tinted, tmp_path, monkeypatch):
    monkeypatch.setattr(fan_out, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        runs = Runs(tinted, SHORT, tmp_path, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(waum.WaumError, match="no dask scheduler answers"):
            runs.learn(jobs_of(tinted))


def test_a_worker_with_other_code_is_refused(tinted, tmp_path):
    with pytest.raises(waum.WaumError, match="another version"):
        runs_module._run(runs_module._learn, jobs_of(tinted)[0], SHORT, "old", tinted, tmp_path)


def test_table_4_on_a_toy_crowd(tinted, tmp_path):
    runs = Runs(tinted, replace(SHORT, recipe=Recipe(epochs=3, batch_size=8, lr=0.03)), tmp_path)
    labels = experiment.all_labels(tinted.votes, runs.scores([0]), [0], alpha=0.09)
    comparison, each_run = experiment.compare(runs, labels, [0])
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
    assert (setup.model, setup.recipe, repetitions, jobs) == ("resnet18", Recipe(), 10, 1)
    assert experiment.settings("cpu")[0].model == "small"
    for bad in [{"model": "vgg"}, {"epochs": 0}, {"repetitions": 1.5}, {"device": "abacus"}]:
        with pytest.raises(waum.WaumError, match=next(iter(bad))):
            experiment.settings(**bad)
