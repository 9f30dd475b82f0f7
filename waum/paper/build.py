"""Run the notebooks whose inputs changed, and keep the record of it in manifest.json.

A notebook writes into a folder of its own, and its files join the results only once it has
finished. So a failure or an interruption leaves the earlier results whole, and the next run goes
on from the notebooks that are left.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from waum.datasets import data_folder
from waum.errors import MissingData, WaumError
from waum.files import write_text
from waum.paper import scorecard
from waum.paper.notebook import Notebook

PACKAGE = Path(__file__).parents[1]
LIBRARIES = [
    "waum",
    "torch",
    "torchvision",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "matplotlib",
]
MAX_JOBS = 4


class Build:
    def __init__(self, results: Path, profile: str, overrides: dict[str, Any]) -> None:
        self.results, self.profile, self.overrides = results.absolute(), profile, overrides
        self.versions = {"python": platform.python_version()}
        for library in LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                self.versions[library] = metadata.version(library)
        self.done: dict[str, Any] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):  # no usable record: run everything
            self.done = dict(
                json.loads((results / "manifest.json").read_text("utf-8"))["notebooks"]
            )
        self.problems: dict[str, WaumError] = {}
        self.gaps: dict[str, list[str]] = {}  # finished, but for a part that lacked its data
        self._lock, self._seen, self._total = threading.Lock(), 0, 0

    def run(self, notebooks: list[Notebook]) -> None:
        """Side by side on one core each; then, in order, those that asked to run `alone`."""
        self._total = len(notebooks)
        alone = [n for n in notebooks if "alone" in n.settings and not self._is_cut_short(n)]
        together = sorted((n for n in notebooks if n not in alone), key=self._length, reverse=True)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        threads = {"OMP_NUM_THREADS": "1"} if len(together) > 1 else {}
        pool = ThreadPoolExecutor(min(cores or 1, MAX_JOBS))
        try:
            list(pool.map(lambda notebook: self._update(notebook, threads), together))
        finally:
            pool.shutdown(cancel_futures=True)
        for notebook in sorted(alone, key=lambda n: "results" in n.defaults):
            self._update(notebook, {})
        scorecard.write(self.results, self.results)

    def _is_cut_short(self, notebook: Notebook) -> bool:
        return self.profile == "quick" and "quick" in notebook.settings

    def _length(self, notebook: Notebook) -> tuple[float, int]:
        """Its last time, or else its size: the longest start first, so that no core waits."""
        return self.done.get(notebook.name, {}).get("seconds", 0), notebook.script.stat().st_size

    def parameters(self, notebook: Notebook) -> dict[str, Any]:
        profile = notebook.settings.get("quick", {}) if self.profile == "quick" else {}
        own = {name: value for name, value in self.overrides.items() if name in notebook.defaults}
        return notebook.defaults | profile | own

    def _update(self, notebook: Notebook, environment: dict[str, str]) -> None:
        if self._is_current(notebook):
            return self._finish(notebook, "unchanged")
        print(f"        {notebook.name}: running", flush=True)
        stage, start = self.results / ".unfinished" / notebook.name, time.perf_counter()
        shutil.rmtree(stage, ignore_errors=True)
        folders = {"output": stage, "results": self.results, "cache": self.results / "cache"}
        parameters = self.parameters(notebook)
        parameters |= {name: str(path) for name, path in folders.items() if name in parameters}
        executed = stage / "notebooks" / f"{notebook.name}.ipynb"
        inputs = self._inputs(notebook)  # taken now, so that an edit during the run counts as new
        sources = {_in_package(path): _digest(path) for path in PACKAGE.rglob("*.py")}
        try:
            loaded = notebook.execute(
                parameters, executed, environment | {"WAUM_PROFILE": self.profile}
            )
        except MissingData as error:
            self.problems[notebook.name] = error
            return self._report(notebook, "lacks data")
        except WaumError as error:
            self.problems[notebook.name] = WaumError(f"{error}\n    See {executed}")
            return self._report(notebook, "FAILED")
        seconds = round(time.perf_counter() - start, 1)
        parts = [json.loads(part.read_text("utf-8")) for part in stage.glob("parts/*.json")]
        lacking = [message for part in parts for message in part["lacking"]]
        with self._lock:
            self.done[notebook.name] = {
                "profile": self.profile,
                "parameters": self.parameters(notebook),
                "seconds": seconds,
                "inputs": inputs,
                "lacking": lacking,
                "data": _data_files() if lacking else None,
                "sources": {name: sources.get(name) for name in map(_in_package, loaded)},
                "outputs": self._move_in(notebook, stage),
            }
            self._write_manifest()
        self._finish(notebook, f"done in {seconds:.0f} s")

    def _finish(self, notebook: Notebook, state: str) -> None:
        if lacking := self.done[notebook.name]["lacking"]:
            self.gaps[notebook.name] = lacking
        self._report(notebook, state + ", without a part that lacks data" * bool(lacking))

    def _move_in(self, notebook: Notebook, stage: Path) -> dict[str, str | None]:
        outputs = {}
        for file in sorted(path for path in stage.rglob("*") if path.is_file()):
            name = file.relative_to(stage).as_posix()
            outputs[name] = _digest(file)
            (self.results / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(file, self.results / name)
        for name in self.done.get(notebook.name, {}).get("outputs", {}).keys() - outputs.keys():
            (self.results / name).unlink(missing_ok=True)  # it belongs to the replaced run
        shutil.rmtree(stage)
        return outputs

    def _is_current(self, notebook: Notebook) -> bool:
        record = self.done.get(notebook.name, {})
        return (
            record.get("inputs") == self._inputs(notebook)
            and (not record["lacking"] or record["data"] == _data_files())
            and all(_digest(PACKAGE / name) == sha for name, sha in record["sources"].items())
            and all(_digest(self.results / name) == sha for name, sha in record["outputs"].items())
        )

    def _inputs(self, notebook: Notebook) -> str:
        """A digest of what the results depend on, besides the package's code."""
        parameters = self.parameters(notebook)
        files = [notebook.script, PACKAGE / "paper" / "printed.csv"]
        files += sorted(notebook.script.parent.glob("exercises/checks.py"))
        if "results" in parameters:
            files += sorted(self.results.glob("parts/*.json"))
        named = [Path(v) for v in parameters.values() if isinstance(v, str) and os.path.isabs(v)]
        given = sorted(
            file for path in named for file in [path, *path.rglob("*")] if file.is_file()
        )
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in given]
        state = [parameters, self.versions, stamps, [_digest(file) for file in files]]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()

    def _write_manifest(self) -> None:
        manifest = {
            "profile": self.profile,
            "versions": self.versions,
            "device": f"{platform.machine()} CPU, {os.cpu_count()} cores, {platform.system()}",
            "gpus": _gpus(),
            "notebooks": dict(sorted(self.done.items())),
        }
        write_text(self.results / "manifest.json", json.dumps(manifest, indent=1) + "\n")

    def _report(self, notebook: Notebook, state: str) -> None:
        with self._lock:
            self._seen += 1
            print(f"[{self._seen:2}/{self._total:2}] {notebook.name}: {state}", flush=True)


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else None


def _in_package(path: str | Path) -> str:
    return Path(os.path.relpath(path, PACKAGE)).as_posix()


def _data_files() -> str:
    """A digest that changes when a file is added to the data folder."""
    names = sorted(str(path) for path in data_folder().glob("*/*"))
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def _gpus() -> list[str]:
    """The names of the NVIDIA GPUs, found without the seconds that importing torch takes."""
    try:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, stderr=subprocess.DEVNULL).splitlines()
    except (OSError, subprocess.CalledProcessError):
        return []
