"""results/manifest.json: what each notebook last ran with, and so whether it must run again."""

import hashlib
import json
import os
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from companion.notebook import Notebook
from waum.datasets import data_folder
from waum.files import write_text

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
    "seaborn",
]
# A record without these is damaged, and its notebook runs again.
REQUIRED = {"seconds": int | float, "lacking": list, "sources": dict, "outputs": dict}


class Manifest:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.versions = {"python": platform.python_version()}
        for library in LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                self.versions[library] = metadata.version(library)
        self.gpus = _gpus()
        self.records: dict[str, dict[str, Any]] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            records = json.loads((results / "manifest.json").read_text("utf-8"))["notebooks"]
            self.records = {name: record for name, record in records.items() if _is_whole(record)}

    def inputs(self, notebook: Notebook, parameters: dict[str, Any]) -> str:
        """A digest of what the results depend on, besides the package's code."""
        files = [notebook.script, *sorted(PACKAGE.rglob("*.csv"))]
        if "results" in parameters:
            files += sorted(self.results.glob("parts/*.json"))
        named = [Path(v) for v in parameters.values() if isinstance(v, str) and os.path.isabs(v)]
        given = sorted(
            file for path in named for file in [path, *path.rglob("*")] if file.is_file()
        )
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in given]
        state = [parameters, self.versions, stamps, [digest(file) for file in files]]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()

    def is_current(self, notebook: Notebook, parameters: dict[str, Any]) -> bool:
        record = self.records.get(notebook.name, {})
        return (
            record.get("inputs") == self.inputs(notebook, parameters)
            and (not record["lacking"] or record.get("data") == data_digest())
            and all(digest(PACKAGE / name) == sha for name, sha in record["sources"].items())
            and all(digest(self.results / name) == sha for name, sha in record["outputs"].items())
        )

    def write(self, profile: str) -> None:
        manifest = {
            "profile": profile,
            "versions": self.versions,
            "device": f"{platform.machine()} CPU, {os.cpu_count()} cores, {platform.system()}",
            "gpus": self.gpus,
            "notebooks": dict(sorted(self.records.items())),
        }
        write_text(self.results / "manifest.json", json.dumps(manifest, indent=1) + "\n")


def digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else None


def source_digests() -> dict[str, str | None]:
    """The package's files, by their path inside it."""
    return {in_package(path): digest(path) for path in PACKAGE.rglob("*.py")}


def in_package(path: str | Path) -> str:
    return Path(os.path.relpath(path, PACKAGE)).as_posix()


def data_digest() -> str:
    """A digest that changes when a file is added to the data folder."""
    names = sorted(str(path) for path in data_folder().glob("*/*"))
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def _is_whole(record: Any) -> bool:
    return isinstance(record, dict) and all(
        isinstance(record.get(key), kind) for key, kind in REQUIRED.items()
    )


def _gpus() -> list[str]:
    """The names of the NVIDIA GPUs, found without the seconds that importing torch takes."""
    try:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, stderr=subprocess.DEVNULL).splitlines()
    except (OSError, subprocess.CalledProcessError):
        return []
