"""Dawid–Skene and GLAD against the peers, at equal iterations and at an equal objective."""

import statistics
import timeit
import warnings

import numpy as np
from harness import Job, available, load, run_ours, run_peers

import waum
from waum.aggregate import glad
from waum.aggregate.dawid_skene import Answers, log_likelihood, most_likely, posterior

OURS = {"DawidSkene": waum.dawid_skene, "GLAD": waum.glad}
CASES = [  # crowd, model, iterations, and the limits of crowd-kit and peerannot in CPU seconds
    ("relevance", "DawidSkene", 50, 20, 6),
    ("cifar10h-stand-in", "DawidSkene", 20, 40, 15),
    ("three_circles", "GLAD", 10, 30, 15),
    ("relevance", "GLAD", 3, 120, 20),
]
REPEATS = 5  # of our runs, which are short; the median is kept


def objective(votes: waum.Votes, found: dict) -> float:
    """Our objective at a peer's answer: at its parameters, or one M-step on from its labels."""
    if "alpha" in found:
        return glad.e_step(votes, glad.at(votes, found["alpha"], found["log_beta"]))[1]
    answers = Answers(votes)
    confusions, prevalence = most_likely(answers, np.ascontiguousarray(found["proba"]))
    return posterior(log_likelihood(answers, confusions), prevalence)[1]


def timed(method, table, iterations):
    runs = [run_ours(method, table, max_iter=iterations, tol=0) for _ in range(REPEATS)]
    return runs[0][0], statistics.median(seconds for _, seconds in runs)


def floor(table, iterations):
    """Our iterations, from votes that are already read, against their two sparse products alone."""
    votes = waum.Votes.from_frame(table)
    result = waum.dawid_skene(votes, max_iter=iterations, tol=0)
    answers = Answers(votes)
    weights = answers.sum_by_answer(result.proba)
    whole = timeit.Timer(lambda: waum.dawid_skene(votes, max_iter=iterations, tol=0))
    products = timeit.Timer(
        lambda: (answers.sum_by_answer(result.proba), answers.sum_by_task(weights))
    )
    # In turns, and the best of each: on a busy machine the floor could otherwise seem the slower.
    return np.min([(whole.timeit(1), products.timeit(iterations)) for _ in range(9)], axis=0)


def measure():
    warnings.simplefilter("ignore", waum.WaumWarning)
    for name, model, iterations, *limits in CASES:
        if not available([name]):
            continue
        table, method = load(name)[0], OURS[model]
        votes = waum.Votes.from_frame(table)
        jobs = [
            Job(name, f"{peer} {model}", n, limit)
            for peer, limit in zip(["crowd-kit", "peerannot"], limits, strict=True)
            for n in (iterations, None)
        ]
        # Dawid–Skene's objective at the labels of iteration n is recorded by iteration n + 1.
        history = method(votes, max_iter=150, tol=0).objective[model == "DawidSkene" :]
        for job, found in run_peers("speed", jobs).items():
            row = {"crowd": name, "method": job.method, "status": found["status"]}
            fixed = f"{iterations} iterations"
            if found["status"] != "ok":
                yield row | {"work": fixed if job.iterations else "objective of its defaults"}
                continue
            target = objective(votes, found)
            row |= {"peer_seconds": found["seconds"], "peer_cpu_seconds": found["cpu"]}
            row["peer_objective"] = target
            reached = np.flatnonzero(history >= target - 1e-9 * abs(target))
            enough = int(reached[0]) + 1 if len(reached) else len(history)
            runs = {"objective of its defaults": enough}
            if job.iterations:
                runs = {fixed: iterations}
                if model == "GLAD":  # the same iterations are not the same work: M-steps differ
                    runs[f"objective of {fixed}"] = enough
            for work, n in runs.items():
                result, seconds = timed(method, table, n)
                gap = np.abs(result.proba - found["proba"]).max(axis=1)
                short = work != fixed and not len(reached)
                yield row | {
                    "work": work,
                    "status": "objective not reached" if short else "ok",
                    "iterations": n,
                    "seconds": seconds,
                    "ratio": found["seconds"] / seconds,
                    "objective": history[n - 1],
                    "largest_gap": gap.max(),
                    "gaps_over_0.001": (gap > 1e-3).mean(),
                }
        if model == "DawidSkene":
            seconds, products = floor(table, iterations)
            row = {"crowd": name, "method": "two sparse products", "status": "ok", "work": fixed}
            yield row | {"seconds": seconds, "peer_seconds": products, "ratio": products / seconds}
