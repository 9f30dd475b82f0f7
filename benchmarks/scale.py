"""From a CSV file to labels on large simulated crowds, through the command line."""

import os
import subprocess
import sys
import time

import crowds
import pandas as pd
from harness import WORK

from waum.files import atomic

CROWDS = {  # votes, tasks, workers, classes, long tails
    "1M votes": (10**6, 10**5, 10**3, 10, False),
    "10M votes": (10**7, 10**6, 10**4, 10, False),
    "1000 classes": (10**6, 300_000, 10**5, 1000, True),
}
RUNS = [
    ("1M votes", "ds"),
    ("10M votes", "ds"),
    ("1M votes", "auto"),
    ("1000 classes", "sparse"),
    ("1000 classes", "mv"),
    ("1000 classes", "ds"),
]
FOLDER = WORK / "crowds"


def prepare() -> None:
    """Write the crowds in another process: a child's peak memory starts from its parent's."""
    if not all((FOLDER / f"{name}.csv").is_file() for name in CROWDS):
        subprocess.run([sys.executable, __file__], check=True)


def measure():
    prepare()
    labels = FOLDER / "labels.csv"
    for name, method in RUNS:
        command = ["aggregate", FOLDER / f"{name}.csv", "--method", method, "-q", "-o", labels]
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "waum", *command], stderr=subprocess.PIPE, text=True
        ) as child:
            said = child.stderr.read()
            _, failed, usage = os.wait4(child.pid, 0)
        row = {"crowd": name, "method": f"waum {method}", "seconds": time.perf_counter() - start}
        row["cpu_seconds"] = usage.ru_utime + usage.ru_stime
        row["gigabytes"] = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        if failed:
            refused = "--method sparse" in said
            yield row | {"status": "refuses, and names sparse" if refused else f"crash: {said}"}
            continue
        truth = pd.read_csv(FOLDER / f"{name} truth.csv")["truth"]
        found = pd.read_csv(labels, usecols=["task", "label"], index_col="task")["label"]
        yield row | {"status": "ok", "accuracy": 100 * (found == truth).mean()}
        labels.unlink()


if __name__ == "__main__":
    for name, shape in CROWDS.items():
        votes, truth = crowds.large(*shape)
        for file, table in [(f"{name} truth.csv", truth.rename("truth")), (f"{name}.csv", votes)]:
            with atomic(FOLDER / file) as scratch:
                table.to_csv(scratch, index=False)
