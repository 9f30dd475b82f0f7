"""Every method's label accuracy, log loss and CPU time on the nine real sets."""

import time
from functools import partial
from typing import get_args

import crowds
import numpy as np
import pandas as pd
from harness import HERE, Job, available, load, run_ours, run_peers

import waum
from waum.aggregate.auto import bwa
from waum.aggregate.methods import METHODS
from waum.aggregate.pooled import Model, pooled_dawid_skene

OURS = {f"waum {name}": method for name, method in METHODS.items()}
OURS |= {f"part: {model}": partial(pooled_dawid_skene, model=model) for model in get_args(Model)}
OURS["part: BWA"] = bwa

PEERS = {  # and their limits in CPU seconds; GLAD's is longer, as ours is checked against it
    "crowd-kit MajorityVote": 20,
    "crowd-kit DawidSkene": 20,
    "crowd-kit GLAD": 120,
    "crowd-kit OneCoinDawidSkene": 20,
    "crowd-kit Wawa": 20,
    "crowd-kit ZeroBasedSkill": 20,
    "crowd-kit MMSR": 20,
    "peerannot DawidSkene": 20,
    "peerannot GLAD": 20,
    "peerannot WDS": 20,
    "peerannot IWMV": 20,
    "cleanlab majority vote": 20,
    "cleanlab CROWDLAB": 20,
}
LEAST = 1e-6  # the log loss counts no probability as smaller, or one hard error would be infinite


def marks(proba: np.ndarray, truth: pd.Series) -> dict:
    proba = waum.aggregate.result.normalise(np.nan_to_num(proba.astype(float)))[truth.index]
    of_truth = proba[np.arange(len(truth)), truth.to_numpy()]
    return {
        "accuracy": 100 * waum.accuracy(proba, truth),
        "log_loss": -np.log(np.maximum(of_truth, LEAST)).mean(),
    }


def measure():
    names = available(crowds.REAL.index)
    jobs = [Job(name, method, None, limit) for name in names for method, limit in PEERS.items()]
    for job, found in run_peers("accuracy", jobs).items():
        row = {"crowd": job.crowd, "method": job.method, "status": found["status"]}
        truth = load(job.crowd)[1]
        if "proba" in found:
            row |= marks(found["proba"], truth)
        elif "labels" in found:
            row["accuracy"] = 100 * (found["labels"][truth.index] == truth).mean()
        yield row | ({"seconds": found["cpu"]} if found["status"] == "ok" else {})
    for name in names:
        table, truth = load(name)
        for label, method in OURS.items():
            result, seconds = run_ours(method, table, time.process_time)
            row = {"crowd": name, "method": label, "status": "ok", "seconds": seconds}
            yield row | marks(result.proba, truth)
    published = pd.read_csv(HERE / "published.csv", index_col="set").stack().dropna()
    for (name, method), figure in published.items():
        yield {"crowd": name, "method": f"published {method}", "status": "ok", "accuracy": figure}


def simulated():
    """The 80 simulated crowds on which `aggregate_auto` was designed."""
    for seed in range(80):
        table, truth = crowds.varied(seed)
        votes = waum.Votes.from_frame(table, classes=range(max(*table.label, *truth) + 1))
        for label, method in OURS.items():
            row = {"crowd": f"simulated {seed}", "method": label, "status": "ok"}
            yield row | marks(method(votes).proba, truth)
