"""The memory that scoring takes beyond its input: python benchmarks/memory.py. Simulated votes."""

import resource
from multiprocessing import get_context

import numpy as np
from scipy import sparse

import waum
from waum.scoring.identify import identify_many


def random_votes(n_tasks, worker, n_classes):
    task = np.tile(np.arange(n_tasks), 3)
    label = np.random.default_rng(1).integers(n_classes, size=len(task))
    ids = np.arange(n_tasks), np.arange(worker.max() + 1), np.arange(n_classes)
    return waum.Votes(task, worker, label, *ids)


def many_workers():
    """Each of 20,000 workers has a vote, and a few of them have hundreds."""
    rng, n = np.random.default_rng(0), 20_000
    activity = 1 / np.arange(1, n + 1) ** 0.8
    worker = np.r_[np.arange(n), rng.choice(n, 2 * n, p=activity / activity.sum())]
    return rng.standard_normal((n, 768), np.float32), random_votes(n, worker, 5)


def many_features():
    rng = np.random.default_rng(0)
    x = sparse.random(2000, 50_000, density=0.001, format="csr", random_state=rng)
    return x, random_votes(2000, rng.integers(200, size=6000), 3)


def thousand_classes():
    """A crowd like Pl@ntNet's: a long tail of classes, and four tasks in five with one vote."""
    crowd = waum.simulate.long_tail(
        n_tasks=100_000, n_classes=1000, imbalance=300, n_workers=25_000, single=0.8
    )
    return crowd.x_train, crowd.votes


def identify_and_prune(x, votes):
    waum.prune(votes, waum.identify(x, votes, epochs=3))  # more epochs take no more memory


def per_worker_waum(x, votes):
    identify_many([x], [votes], [0], stacked=False, epochs=2)


def choose_alpha(x, votes):
    waum.choose_alpha(x, votes, np.arange(votes.n_tasks), epochs=1)


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes


def extra_and_total_gb(work, crowd):
    x, votes = crowd()
    before = peak_gb()
    work(x, votes)
    return peak_gb() - before, peak_gb()


if __name__ == "__main__":
    cases = [
        (per_worker_waum, many_workers),
        (per_worker_waum, many_features),
        (choose_alpha, many_features),
        (identify_and_prune, thousand_classes),
        (choose_alpha, thousand_classes),
    ]
    for work, crowd in cases:
        with get_context("spawn").Pool(1) as fresh_process:
            extra, total = fresh_process.apply(extra_and_total_gb, (work, crowd))
        print(f"{work.__name__}, {crowd.__name__}: {extra:.2f} GB more, {total:.2f} GB in all")
