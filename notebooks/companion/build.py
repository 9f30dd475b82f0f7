"""Run a notebook if its inputs changed, and note in manifest.json what it ran with."""

import json
import os
import platform
import shutil
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from threading import Lock
from typing import Any

import joblib

import waum
from companion.executed import ERROR, UNFINISHED, noted
from companion.notebook import Notebook
from waum.datasets import data_folder
from waum.files import write_text

NOT_INPUTS = ["[0-9][0-9]_*.py", "*.ipynb", "__pycache__/*", ".*/*", "recorded/parts/*"]


class Build:
    """One run into the folder `results`, whose lock the caller holds."""

    def __init__(self, results: Path, profile: str, settings: dict[str, Any]) -> None:
        self.results, self.profile, self.settings = results.absolute(), profile, settings
        libraries = [each.metadata for each in metadata.distributions()]
        self.versions = {library["Name"]: library["Version"] for library in libraries}
        self.versions["python"] = platform.python_version()
        self.records: dict[str, dict[str, Any]] = {}
        self.errors: dict[str, str] = {}
        self.data, self._one_at_a_time = _stamp(data_folder()), Lock()
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # damaged
            stored = json.loads((results / "manifest.json").read_bytes())
            self.records = {n: r for n, r in stored["notebooks"].items() if r["outputs"].keys()}
            self.data = stored["data"][self.data]  # a run's own downloads are no change

    def run(self, notebook: Notebook) -> None:
        """Its files join the results only once it has finished, so a kill leaves them whole.

        Until then they lie in a folder of their own, which tells the pages that it did not finish.
        """
        name, stage = notebook.name, self.results / UNFINISHED / notebook.name
        shutil.rmtree(stage, ignore_errors=True)
        changed = self._changed_parameters(notebook)
        inputs = self._inputs(notebook, changed)
        if self._is_up_to_date(name, inputs):
            return _report(f"{name}: unchanged")
        _report(f"{name}: running")
        folders = {"output": stage, "results": self.results, "cache": self.results / "cache"}
        given = changed | {k: str(path) for k, path in folders.items() if k in notebook.defaults}
        strict = not changed and self._reads_only_paper_settings(notebook)
        variables = {"WAUM_PROFILE": self.profile, "WAUM_CHECKS": "strict" if strict else ""}
        start = time.perf_counter()
        if error := notebook.execute(given, stage / "notebooks" / f"{name}.ipynb", variables):
            self.errors[name] = error
            write_text(stage / ERROR, error)
            return _report(f"{name}: stopped. Its traceback is in {stage / 'notebooks'}")
        record = {"profile": self.profile, "parameters": notebook.defaults | changed}
        seconds = round(time.perf_counter() - start)
        with self._one_at_a_time:
            self._move_in(stage, paper_settings=strict, seconds=seconds, inputs=inputs, **record)
        _report(f"{name}: done in {seconds} s")

    def _changed_parameters(self, notebook: Notebook) -> dict[str, Any]:
        """Those of the profile, and over them those of the user's settings that it has."""
        quick = notebook.settings.get("quick", {}) if self.profile == "quick" else {}
        return quick | {k: v for k, v in self.settings.items() if k in notebook.defaults}

    def _is_up_to_date(self, name: str, inputs: str) -> bool:
        """Whether its last run had these inputs and all its data, and its files are untouched."""
        earlier = self.records.get(name)
        if earlier is None or earlier.get("inputs") != inputs:
            return False
        whole = all(_digest(self.results / f) == was for f, was in earlier["outputs"].items())
        return whole and not noted(self.results, name, "lacking")

    def _reads_only_paper_settings(self, notebook: Notebook) -> bool:
        """Whether any results of other notebooks that it reads came from the paper's settings."""
        if "results" not in notebook.defaults:
            return True
        others = [record for name, record in self.records.items() if name != notebook.name]
        return all(record.get("paper_settings") for record in others)

    def _inputs(self, notebook: Notebook, changed: dict[str, Any]) -> str:
        folders = {Path(waum.__file__).parent, Path(__file__).parent, notebook.script.parent}
        files = {f for folder in folders for f in _files(folder) if self.results not in f.parents}
        files = {f for f in files if not any(map(f.match, NOT_INPUTS))}
        if "results" in notebook.defaults:
            parts = _files(self.results / "parts") + _files(notebook.recorded)
            files |= {part for part in parts if part.stem != notebook.name}
        given = (notebook.defaults | changed).values()
        values = [each for v in given for each in (v if isinstance(v, list) else [v])]
        named = [_stamp(Path(value)) for value in values if os.path.isabs(str(value))]
        state = [notebook.source, changed, sorted(self.versions.items()), self.data, named]
        return str(joblib.hash(json.dumps(state + [_digest(file) for file in sorted(files)])))

    def _move_in(self, stage: Path, **record: Any) -> None:
        outputs = {file.relative_to(stage).as_posix(): _digest(file) for file in _files(stage)}
        for file in outputs:
            (self.results / file).parent.mkdir(parents=True, exist_ok=True)
            os.replace(stage / file, self.results / file)
        shutil.rmtree(stage)
        earlier = self.records.get(stage.name, {}).get("outputs", {})
        self.records = self.records | {stage.name: record | {"outputs": outputs}}
        for file in set(earlier).difference(*(r["outputs"] for r in self.records.values())):
            if _digest(self.results / file) == earlier[file]:  # it belongs to the replaced run
                (self.results / file).unlink(missing_ok=True)
        manifest = {"profile": self.profile, "versions": self.versions, "notebooks": self.records}
        manifest |= {"device": platform.platform(), "data": {_stamp(data_folder()): self.data}}
        write_text(self.results / "manifest.json", json.dumps(manifest, indent=1, sort_keys=True))


def _report(line: str) -> None:
    """Print a line in one piece, so that those of notebooks that run side by side do not mix."""
    print(f"{line}\n", end="", flush=True)


def _files(path: Path) -> list[Path]:
    return sorted(file for file in [path, *path.rglob("[!.]*")] if file.is_file())


def _digest(file: Path) -> str | None:
    return joblib.hash(file.read_bytes()) if file.is_file() else None


def _stamp(path: Path) -> str:
    """Like a digest, for files too large to read. pooch's unfinished downloads are left out."""
    stats = {str(file): file.stat() for file in _files(path) if not file.match("tmp????????")}
    return str(joblib.hash([(file, s.st_size, s.st_mtime_ns) for file, s in stats.items()]))
