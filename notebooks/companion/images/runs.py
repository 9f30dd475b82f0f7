"""Train image networks on this machine's cores or on a dask cluster, and cache each result.

A result's key covers all that decides its numbers: the data, the settings, the seed and the code.
"""

import inspect
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from joblib import Parallel, delayed, parallel_config

from companion.images import store
from companion.images.large import Mode, predict, train_large
from companion.images.networks import build
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.scoring.areas import stacked_targets
from waum.scoring.margins import label_margins
from waum.scoring.recorder import MarginRecorder
from waum.scoring.scores import Scores
from waum.train.plain import sgd
from waum.train.recipe import Job, Recipe

Result = dict[str, Any]

CONNECT_SECONDS = 30
_GPU = threading.Lock()  # a dask worker's threads take turns on it


@dataclass(frozen=True)
class Setup:
    """A network's name, how it learns labels, how it scores images, and where it runs."""

    model: str
    recipe: Recipe
    scoring: Recipe
    mode: Mode


@dataclass(frozen=True, eq=False)
class ImageTrainer:
    """Trains on one crowd's images, `jobs` at a time or on the dask cluster at `scheduler`."""

    crowd: Crowd
    setup: Setup
    cache: Path
    jobs: int = 1
    scheduler: str = ""

    def scores(self, seeds: Sequence[int]) -> list[Scores]:
        """The stacked WAUM for each seed. An image's votes share one forward pass."""
        votes = self.crowd.votes
        jobs = {f"scoring, seed {seed}": Job(*stacked_targets(votes), seed) for seed in seeds}
        recorder, scores = MarginRecorder(votes), []
        for result in self._results(jobs, scoring=True):
            recorder.load_state_dict(result["recorder"])
            scores.append(recorder.scores())
        return scores

    def learn(self, jobs: Mapping[str, Job]) -> list[Result]:
        """For each named job: validation `losses`, and test softmax at epochs `best` and `last`."""
        return self._results(jobs, scoring=False)

    def _results(self, jobs: Mapping[str, Job], scoring: bool) -> list[Result]:
        crowd, setup, folder = self.crowd, self.setup, self.cache.expanduser().absolute()
        recipe = setup.scoring if scoring else setup.recipe
        rates = [recipe.learning_rate(epoch) for epoch in range(recipe.epochs)]
        held_out = crowd.x_valid, crowd.y_valid, crowd.x_test
        data = crowd.x_train, *((crowd.votes.task, crowd.votes.label) if scoring else held_out)
        common = store.key_of(code_version(), setup.model, setup.mode, recipe, rates, *data)
        paths = [
            folder / f"{store.key_of(common, job.rows, job.targets, int(job.seed))}.result"
            for job in jobs.values()
        ]
        results = {path: store.load(path) for path in paths}
        missing = {
            path: partial(_run, name, job, setup, scoring, path, code_version())
            for path, (name, job) in zip(paths, jobs.items(), strict=True)
            if results[path] is None
        }
        if missing:
            with self._cluster() if self.scheduler else self._cores(len(missing)) as shared:
                runs = Parallel(batch_size=1, return_as="generator_unordered")
                finished = runs(delayed(run)(shared) for run in missing.values())
                for n, (path, result) in enumerate(finished, start=1):
                    store.save(path, result)  # a cluster's workers may have another disk
                    results[path] = result
                    print(f"{n} of {len(missing)} runs are done", file=sys.stderr, flush=True)
        return [results[path] or {} for path in paths]

    @contextmanager
    def _cores(self, n_runs: int) -> Iterator[Crowd]:
        with parallel_config("loky", n_jobs=min(self.jobs, n_runs)):
            yield self.crowd

    @contextmanager
    def _cluster(self) -> Iterator[Any]:
        try:
            from distributed import Client

            client = Client(self.scheduler, timeout=CONNECT_SECONDS)
        except ImportError:
            raise WaumError("a scheduler needs dask: pip install distributed") from None
        except (OSError, ValueError) as error:
            raise WaumError(f"no dask scheduler answers at {self.scheduler}: {error}") from None
        with client, parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=600):
            # Scattered data is lost if its worker dies, whereas dask recomputes a task's result.
            yield client.submit(partial(lambda crowd: crowd, self.crowd), key="crowd-" + client.id)


@cache
def code_version() -> str:
    """A digest of torch's release and of the files that a run's numbers depend on."""
    used: list[Any] = [_run, build, train_large, sgd, Job, MarginRecorder, label_margins]
    sources = [Path(inspect.getfile(each)).read_text("utf-8") for each in used]
    return store.key_of(torch.__version__.partition("+")[0], *sources)


def _run(
    name: str, job: Job, setup: Setup, scoring: bool, path: Path, code: str, crowd: Crowd
) -> tuple[Path, Result]:
    if code != code_version():
        raise WaumError("a worker has another version of waum or torch: install the same on all")
    mode, recipe = setup.mode, setup.scoring if scoring else setup.recipe
    on_gpu, checkpoint = mode.device.startswith("cuda"), path.with_suffix(".checkpoint")

    def report(epoch: int) -> None:
        if epoch % max(recipe.epochs // 5, 5) == 0:
            print(f"{name}: epoch {epoch} of {recipe.epochs}", file=sys.stderr, flush=True)

    with _GPU if on_gpu else nullcontext(), one_thread():
        start, network = time.perf_counter(), build(setup.model, crowd.votes.n_classes, job.seed)
        train = partial(train_large, network, crowd.x_train, job, recipe, mode, after_epoch=report)
        if scoring:
            train(recorder=(recorder := MarginRecorder(crowd.votes)), checkpoint=checkpoint)
            result: Result = {"recorder": recorder.state_dict()}
        else:
            assert crowd.x_valid is not None and crowd.y_valid is not None
            losses, best = train(valid=(crowd.x_valid, crowd.y_valid), checkpoint=checkpoint)
            result = {"losses": losses, "last": predict(network, crowd.x_test, mode).softmax(dim=1)}
            network.load_state_dict(best)
            result["best"] = predict(network, crowd.x_test, mode).softmax(dim=1)
    result["seconds"] = time.perf_counter() - start
    result["precision"] = str(mode.precision()).removeprefix("torch.")
    names = {"cpu": f"one CPU core with {torch.backends.cpu.get_cpu_capability()}"}
    hardware = torch.cuda.get_device_name(mode.device) if on_gpu else names.get(mode.device)
    result["hardware"] = hardware or mode.device
    store.save(path, result)
    checkpoint.unlink(missing_ok=True)
    return path, result


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads change the order of sums. With one, a run's numbers do not depend on `jobs`."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
