"""What the parts of the aggregation benchmark share: the peers' environment and stored results."""

import hashlib
import json
import subprocess
import sys
import time
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import crowds
import numpy as np

import waum
from waum.errors import MissingData
from waum.files import atomic, write_text

HERE = Path(__file__).resolve().parent
OUT = HERE.parent / "results" / "bench"
WORK = OUT / "work"
ENVIRONMENT = HERE.parent / ".venv-peers"

load = cache(crowds.load)


class Job(NamedTuple):
    """A peer's method on a crowd, for some iterations (None: its defaults), within CPU seconds."""

    crowd: str
    method: str
    iterations: int | None
    limit: int


def peers_python() -> Path:
    """The Python of the peers' environment, which is built when it is missing or out of date."""
    python, built = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "peers.txt"
    wanted = HERE / "peers.txt"
    if not built.is_file() or built.read_text() != wanted.read_text():
        print("Building the peers' environment, .venv-peers", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        install = ["install", "--quiet", "--no-deps", "--no-compile", "-r", wanted]
        subprocess.run([python, "-m", "pip", *install], check=True)
        write_text(built, wanted.read_text())
    return python


def run_peers(part: str, jobs: list[Job]) -> dict[Job, dict]:
    """Each job's result. Those that are stored, from the same versions of the peers, are kept."""
    folder = WORK / part / hashlib.sha256((HERE / "peers.txt").read_bytes()).hexdigest()[:8]
    path = {job: folder / f"{' '.join(map(str, job))}.npz" for job in jobs}
    if pending := [job for job in jobs if not path[job].is_file()]:
        for name in {job.crowd for job in pending}:
            with atomic(folder / f"{name}.npz") as scratch:
                np.savez(scratch, **load(name)[0])
        listed = [
            job._asdict() | {"votes": str(folder / f"{job.crowd}.npz"), "result": str(path[job])}
            for job in pending
        ]
        write_text(folder / "jobs.json", json.dumps(listed))
        subprocess.run([peers_python(), HERE / "peers.py", folder / "jobs.json"], check=True)
    return {job: {name: a[()] for name, a in np.load(path[job]).items()} for job in jobs}


def available(names) -> list[str]:
    """The crowds that can be had; the others are named, and left out."""
    found = []
    for name in names:
        try:
            load(name)
            found.append(name)
        except MissingData as error:
            print(f"Not run on {name}: {error}", flush=True)
    return found


def run_ours(method, table, clock=time.perf_counter, **options):
    """The result and the seconds from the table of votes, as the peers are timed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", waum.WaumWarning)
        start = clock()
        result = method(waum.Votes.from_frame(table), **options)
        _ = result.proba
        return result, clock() - start
