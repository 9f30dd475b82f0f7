"""Run the peers' aggregators, in the peers' environment: `python peers.py JOBS.json`.

A job names a method, a file of votes, its iterations (null for the peer's defaults), a limit in
CPU seconds, and the file for its result. A crash or a time-out is a result too.
"""

import contextlib
import importlib
import importlib.util
import io
import json
import os
import signal
import sys
import tempfile
import time
import traceback
import types
from pathlib import Path

import numpy as np
import pandas as pd


class TimeOut(BaseException):
    pass


def crowd_kit(method, votes, iterations):
    module = importlib.import_module("crowdkit.aggregation")
    options = {} if iterations is None else {"n_iter": iterations, "tol": -np.inf}
    yield
    model = getattr(module, method)(**options)
    labels = model.fit_predict(votes)
    found = {"iterations": len(getattr(model, "loss_history_", []))}
    if getattr(model, "probas_", None) is None:
        found["labels"] = labels.sort_index()
    else:
        found["proba"] = model.probas_.sort_index().sort_index(axis=1).fillna(0)
    if method == "GLAD":
        found |= {"alpha": model.alphas_.sort_index(), "log_beta": model.betas_.sort_index()}
    yield found


def peerannot(method, votes, iterations):
    # peerannot.models imports torch for its deep models, so its __init__ is passed over.
    package = types.ModuleType("peerannot.models")
    package.__path__ = [str(Path(importlib.util.find_spec("peerannot").origin).parent / "models")]
    sys.modules.setdefault(package.__name__, package)
    file = {"DawidSkene": "dawid_skene"}.get(method, method.lower())
    build = getattr(importlib.import_module(f"peerannot.models.aggregation.{file}"), method)
    answers = {}  # its format holds one vote per task and worker: the last
    for task, worker, label in votes.sort_values("task", kind="stable").to_numpy().tolist():
        answers.setdefault(task, {})[worker] = label
    options = {"n_workers": int(votes.worker.max()) + 1, "n_classes": int(votes.label.max()) + 1}
    if method == "GLAD":
        options["dataset"] = Path()
    stop = {} if iterations is None else {"epsilon": 0, "maxiter": iterations - (method == "GLAD")}
    yield
    model = build(answers, **options)
    model.run(**stop)
    found = {"labels" if method == "IWMV" else "proba": model.get_probas()}
    if method == "GLAD":
        found |= {"alpha": model.alpha, "log_beta": model.beta}
    yield found | {"iterations": getattr(model, "c", iterations or 0)}


def cleanlab(method, votes, iterations):
    from cleanlab import multiannotator

    last = votes.drop_duplicates(["task", "worker"], keep="last")
    wide = last.pivot(index="task", columns="worker", values="label").to_numpy(dtype=float)
    # CROWDLAB wants a classifier's probabilities. These sets have no features: it gets vote shares.
    shares = pd.crosstab(votes.task, votes.label, normalize="index").to_numpy()
    yield
    if method == "majority vote":
        yield {"labels": multiannotator.get_majority_vote_label(wide, verbose=False)}
    else:
        tables = multiannotator.get_label_quality_multiannotator(
            wide, shares, return_detailed_quality=False, return_annotator_stats=False, verbose=False
        )
        yield {"labels": tables["label_quality"]["consensus_label"]}


def run(job):
    """Each adapter pauses once its imports and its input are ready; the clock runs from there."""
    library, method = job["method"].split(" ", 1)
    adapter = {"crowd-kit": crowd_kit, "peerannot": peerannot, "cleanlab": cleanlab}[library]
    steps = adapter(method, pd.DataFrame(dict(np.load(job["votes"]))), job["iterations"])
    next(steps)
    np.random.seed(0)  # noqa: NPY002 (the peers break ties with the global generator)
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        signal.setitimer(signal.ITIMER_PROF, job["limit"])
        found = next(steps) | {"status": "ok"}
    except TimeOut:
        found = {"status": f"time-out ({job['limit']} s)"}
    except Exception as error:
        found = {"status": f"crash ({type(error).__name__})", "trace": traceback.format_exc()}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return found | {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def interrupt(*_):
    raise TimeOut


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, interrupt)
    jobs = json.loads(Path(sys.argv[1]).read_text())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for job in jobs:
            noise = io.StringIO()
            with contextlib.redirect_stdout(noise), contextlib.redirect_stderr(noise):
                found = run(job)
            part = job["result"] + ".part.npz"
            np.savez(part, **{name: np.asarray(value) for name, value in found.items()})
            os.replace(part, job["result"])
            name = Path(job["votes"]).stem
            print(f"{name}, {job['method']}: {found['status']}, {found['cpu']:.1f} s", flush=True)
