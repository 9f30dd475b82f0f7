"""Run the notebooks whose inputs changed, several at a time.

A notebook writes into a folder of its own, and its files join the results only once it has
finished. So a failure or an interruption leaves the earlier results whole, and the next run goes
on from the notebooks that are left. Threads only wait for kernels: the main thread does all the
printing and bookkeeping.
"""

import json
import os
import shutil
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from companion import kernel, manifest, scorecard
from companion.notebook import Notebook
from waum.errors import MissingData, WaumError

MAX_JOBS = 4
POLL = 0.2  # seconds between two looks at the running notebooks
BAR_INTERVAL = 10  # seconds between two printed states of a progress bar
PATIENCE = 20  # seconds of only downloading, after which the conclusion no longer waits


@dataclass(eq=False)
class NotebookJob:
    """A notebook that is running."""

    notebook: Notebook
    stage: Path  # the folder that it writes into
    inputs: str  # taken at the start, like `sources`, so that an edit during the run counts as new
    sources: dict[str, str | None]
    start: float = field(default_factory=time.perf_counter)
    stderr: SimpleQueue[str] = field(default_factory=SimpleQueue)
    last_printed: float = 0.0
    is_downloading: bool = False

    @property
    def executed(self) -> Path:
        return self.stage / "notebooks" / f"{self.notebook.name}.ipynb"

    def print_stderr(self) -> None:
        """Pass on what the notebook says while it runs: its downloads, and any warning."""
        while not self.stderr.empty():
            text = self.stderr.get()
            is_bar = "\r" in text and "\n" not in text
            if is_bar and time.perf_counter() < self.last_printed + BAR_INTERVAL:
                continue
            for line in text.split("\n"):
                if state := line.strip().rpartition("\r")[2]:
                    print(f"        {self.notebook.name}: {state}", flush=True)
                    self.is_downloading = state.startswith("Downloading")
                    self.last_printed = time.perf_counter()


class Build:
    """One run into the folder `results`, whose lock the caller holds."""

    def __init__(self, results: Path, profile: str, overrides: dict[str, Any]) -> None:
        self.results, self.profile, self.overrides = results.absolute(), profile, overrides
        self.manifest = manifest.Manifest(self.results)
        self.problems: dict[str, WaumError] = {}
        self._running: dict[Future[list[str]], NotebookJob] = {}
        self._finished: set[str] = set()

    def run(self, notebooks: list[Notebook]) -> None:
        """Side by side on one core each; then, in order, those that asked to run `alone`."""
        self._total, self._pool = len(notebooks), ThreadPoolExecutor(len(notebooks) or 1)
        alone = [n for n in notebooks if "alone" in n.settings and not self._is_cut_short(n)]
        together = sorted((n for n in notebooks if n not in alone), key=self._length, reverse=True)
        summaries = [n for n in alone if "results" in n.defaults]  # these read the others' results
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        try:
            for notebook in together:
                while self._busy() >= min(cores or 1, MAX_JOBS):
                    self._attend()
                self._start(notebook, {"OMP_NUM_THREADS": "1"} if len(together) > 1 else {})
            self._wait_for_all(meanwhile=summaries)
            for notebook in sorted(alone, key=summaries.__contains__):
                self._start(notebook, {})
                self._wait_for_all(meanwhile=[] if notebook in summaries else summaries)
        finally:  # after Ctrl-C or an error, no kernel is left behind
            while wait(self._running, timeout=POLL).not_done:
                kernel.stop_all()
            self._pool.shutdown()
        scorecard.write(self.results, self.results)

    def parameters(self, notebook: Notebook) -> dict[str, Any]:
        profile = notebook.settings.get("quick", {}) if self.profile == "quick" else {}
        own = {name: value for name, value in self.overrides.items() if name in notebook.defaults}
        return notebook.defaults | profile | own

    def _is_cut_short(self, notebook: Notebook) -> bool:
        return self.profile == "quick" and "quick" in notebook.settings

    def _length(self, notebook: Notebook) -> tuple[float, int]:
        """Its last time, or else its size: the longest start first, so that no core waits."""
        seconds = self.manifest.records.get(notebook.name, {}).get("seconds", 0)
        return seconds, notebook.script.stat().st_size

    def _has_paper_settings(self, notebook: Notebook) -> bool:
        """Whether its claims must hold: nothing was changed, in it or in the results it reads."""
        others = [r for name, r in self.manifest.records.items() if name != notebook.name]
        if "results" in notebook.defaults and not all(r.get("paper_settings") for r in others):
            return False
        return self.profile == "paper" and self.parameters(notebook) == notebook.defaults

    def _busy(self) -> int:
        """The cores in use. A download needs none."""
        return sum(not job.is_downloading for job in self._running.values())

    def _wait_for_all(self, meanwhile: list[Notebook]) -> None:
        """If only a long download is left, run `meanwhile` on the results that there are."""
        last_busy = time.perf_counter()
        while self._running:
            self._attend()
            if self._busy():
                last_busy = time.perf_counter()
            elif meanwhile and self._running and time.perf_counter() > last_busy + PATIENCE:
                print(f"Only a download is left. The rest is in {self.results}", flush=True)
                scorecard.write(self.results, self.results)
                for notebook in meanwhile:
                    self._start(notebook, {})
                meanwhile = []

    def _start(self, notebook: Notebook, environment: dict[str, str]) -> None:
        parameters = self.parameters(notebook)
        self.problems.pop(notebook.name, None)
        if self.manifest.is_current(notebook, parameters):
            return self._report(notebook, "unchanged")
        print(f"        {notebook.name}: running", flush=True)
        stage = self.results / ".unfinished" / notebook.name
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        inputs = self.manifest.inputs(notebook, parameters)
        job = NotebookJob(notebook, stage, inputs, manifest.source_digests())
        folders = {"output": stage, "results": self.results, "cache": self.results / "cache"}
        parameters |= {name: str(path) for name, path in folders.items() if name in parameters}
        checks = "strict" if self._has_paper_settings(notebook) else ""
        environment = environment | {"WAUM_PROFILE": self.profile, "WAUM_CHECKS": checks}
        arguments = parameters, job.executed, environment, job.stderr.put
        self._running[self._pool.submit(notebook.execute, *arguments)] = job

    def _attend(self) -> None:
        """Wait a moment, print what the notebooks said, and take in those that have ended."""
        ended = wait(self._running, timeout=POLL, return_when=FIRST_COMPLETED).done
        for job in self._running.values():
            job.print_stderr()
        for future in ended:
            job = self._running.pop(future)
            try:
                loaded = future.result()
            except MissingData as error:
                self.problems[job.notebook.name] = error
                self._report(job.notebook, "lacks data")
            except WaumError as error:
                where = f"\n    See {job.executed}" if job.executed.exists() else ""
                self.problems[job.notebook.name] = WaumError(f"{error}{where}")
                self._report(job.notebook, "FAILED")
            else:
                self._record(job, loaded)

    def _record(self, job: NotebookJob, loaded: list[str]) -> None:
        notebook, seconds = job.notebook, round(time.perf_counter() - job.start, 1)
        parts = [json.loads(part.read_text("utf-8")) for part in job.stage.glob("parts/*.json")]
        lacking = [message for part in parts for message in part["lacking"]]
        self.manifest.records[notebook.name] = {
            "profile": self.profile,
            "parameters": self.parameters(notebook),
            "paper_settings": self._has_paper_settings(notebook),
            "seconds": seconds,
            "inputs": job.inputs,
            "lacking": lacking,
            "failed_checks": [claim for part in parts for claim in part.get("failed_checks", [])],
            "data": manifest.data_digest() if lacking else None,
            "sources": {name: job.sources.get(name) for name in map(manifest.in_package, loaded)},
            "outputs": self._move_in(job),
        }
        self.manifest.write(self.profile)
        without = ", without a part that lacks data" if lacking else ""
        self._report(notebook, f"done in {seconds:.0f} s{without}")

    def _move_in(self, job: NotebookJob) -> dict[str, str | None]:
        outputs = {}
        for file in sorted(path for path in job.stage.rglob("*") if path.is_file()):
            name = file.relative_to(job.stage).as_posix()
            outputs[name] = manifest.digest(file)
            (self.results / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(file, self.results / name)
        earlier = self.manifest.records.get(job.notebook.name, {}).get("outputs", {})
        for name in earlier.keys() - outputs.keys():
            (self.results / name).unlink(missing_ok=True)  # it belongs to the replaced run
        shutil.rmtree(job.stage)
        return outputs

    def _report(self, notebook: Notebook, state: str) -> None:
        self._finished.add(notebook.name)
        print(f"[{len(self._finished):2}/{self._total:2}] {notebook.name}: {state}", flush=True)
