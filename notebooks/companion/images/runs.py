"""Train image networks, to score the images or to learn labels, and cache each result.

A result's key covers all that decides its numbers: the data, the settings, the seed and the code.
"""

import inspect
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from companion.images.fan_out import Result, fan_out
from companion.images.large import Mode, predict, train_large
from companion.images.networks import build
from companion.images.store import key_of
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.scoring.areas import stacked_targets
from waum.scoring.margins import margin
from waum.scoring.recorder import MarginRecorder
from waum.scoring.scores import Scores
from waum.train.plain import sgd_epochs
from waum.train.recipe import Job, Recipe

_GPU = threading.Lock()  # a dask worker's threads take turns on it


@dataclass(frozen=True)
class Setup:
    """A network's name, its optimiser, and where it runs. Scoring may have a recipe of its own."""

    model: str
    recipe: Recipe
    mode: Mode
    scoring: Recipe | None = None


@dataclass(frozen=True, eq=False)
class ImageTrainer:
    """Trains on one crowd's images, `jobs` at a time or on the dask cluster at `scheduler`."""

    crowd: Crowd
    setup: Setup
    cache: Path
    jobs: int = 1
    scheduler: str = ""
    progress: Callable[[int, int], object] | None = None

    def scores(self, seeds: Sequence[int]) -> list[Scores]:
        """The stacked WAUM for each seed. An image's votes share one forward pass."""
        votes, recipe = self.crowd.votes, self.setup.scoring or self.setup.recipe
        jobs = [Job(*stacked_targets(votes), seed) for seed in seeds]
        results = self._results(_score, jobs, recipe, votes.task, votes.label)
        recorder, scores = MarginRecorder(votes), []
        for result in results:
            recorder.load_state_dict(result["recorder"])
            scores.append(recorder.scores())
        return scores

    def learn(self, jobs: Sequence[Job]) -> list[Result]:
        """For each job: the validation `losses` and the best epoch's test softmax, `proba`."""
        crowd = self.crowd
        held_out = crowd.x_valid, crowd.y_valid, crowd.x_test
        return self._results(_learn, jobs, self.setup.recipe, *held_out)

    def _results(
        self, kind: Callable[..., Result], jobs: Sequence[Job], recipe: Recipe, *data: Any
    ) -> list[Result]:
        setup = Setup(self.setup.model, recipe, self.setup.mode)
        common = key_of(code_version(), kind.__name__, setup, self.crowd.x_train, *data)
        keys = [key_of(common, job.rows, job.targets, int(job.seed)) for job in jobs]
        works = {
            key: partial(_run, kind, job, setup, code_version())
            for key, job in zip(keys, jobs, strict=True)
        }
        done = fan_out(works, self.crowd, self.cache, self.jobs, self.scheduler, self.progress)
        return [done[key] for key in keys]


Runs = ImageTrainer  # the name that released notebooks import


@cache
def code_version() -> str:
    """A digest of torch's release and of the files that a run's numbers depend on."""
    used: list[Any] = [_run, build, train_large, sgd_epochs, Job, MarginRecorder, margin]
    sources = [Path(inspect.getfile(each)).read_text("utf-8") for each in used]
    return key_of(torch.__version__.partition("+")[0], *sources)


def _run(
    kind: Callable[..., Result], job: Job, setup: Setup, code: str, crowd: Crowd, checkpoint: Path
) -> Result:
    if code != code_version():
        raise WaumError("a worker has another version of waum or torch: install the same on all")
    on_gpu = setup.mode.device.startswith("cuda")
    with _GPU if on_gpu else nullcontext(), _one_thread():
        start = time.perf_counter()
        network = build(setup.model, crowd.votes.n_classes, job.seed)
        train = partial(
            train_large,
            network,
            crowd.x_train,
            job,
            setup.recipe,
            setup.mode,
            checkpoint=checkpoint,
        )
        result = kind(crowd, train, partial(predict, network, mode=setup.mode))
    device = torch.cuda.get_device_name(setup.mode.device) if on_gpu else setup.mode.device
    return result | {"device": device, "seconds": time.perf_counter() - start}


def _score(crowd: Crowd, train: Callable[..., Any], logits: Callable[..., Any]) -> Result:
    train(recorder=(recorder := MarginRecorder(crowd.votes)))
    return {"recorder": recorder.state_dict()}


def _learn(crowd: Crowd, train: Callable[..., Any], logits: Callable[..., Any]) -> Result:
    losses = train(valid=(crowd.x_valid, crowd.y_valid))
    return {"losses": losses, "proba": logits(crowd.x_test).softmax(dim=1)}


@contextmanager
def _one_thread() -> Iterator[None]:
    """Threads change the order of sums. With one, a run's numbers are the same wherever it runs."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
