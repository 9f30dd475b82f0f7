"""Record what a release promises: python tests/release/record.py CHECKOUT FOLDER.

CHECKOUT holds the release, and must be the `waum` that Python imports. FOLDER, named after the
release's commit, gets the names that its manual shows, and small files written by its code.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch
from promises import flags, notebook_parameters, signature

import waum


def documented_names(checkout):
    """The entries of docs/reference.rst, each with its signature if the page shows it."""
    page, names = (checkout / "docs" / "reference.rst").read_text(), {}
    for kind, name, bare, members in re.findall(
        r"auto(\w+):: ([\w.]+)(\(\))?(\n +:members:.*)?", page
    ):
        found = resolve_name(name)
        names[name] = None if bare else signature(found)
        listed = re.findall(r"\w+", members)[1:]
        if members and not listed:
            listed = found.__all__ if kind == "module" else [m for m in vars(found) if m[0] != "_"]
        for member in listed:
            is_field = inspect.isclass(found) and not hasattr(found, member)
            names[f"{name}.{member}"] = None if is_field else signature(getattr(found, member))
    return names


def record_names(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    command = project["scripts"]["waum"].partition(":")[0]
    return {
        "signatures": documented_names(checkout),
        "flags": flags(resolve_name(command).parser()),
        "extras": list(project["optional-dependencies"]),
        "targets": re.search(r"\.PHONY: (.*)", (checkout / "Makefile").read_text())[1].split(),
        "notebooks": notebook_parameters(checkout),
    }


def record_examples(checkout):
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    examples = {p.stem: re.findall(r"```python\n(.*?)```", p.read_text(), re.S) for p in pages}
    return {page: blocks for page, blocks in examples.items() if blocks}


def record_recorder(folder):
    crowd = waum.simulate.two_moons()
    votes = crowd.votes.keep_tasks(np.arange(350) < 12)
    votes.to_frame().to_csv(folder / "votes.csv", index=False)
    recorder = waum.MarginRecorder(votes)
    recorder.update(np.arange(12), torch.tensor(crowd.x_train[:12]))
    torch.save(recorder.state_dict(), folder / "recorder.pt")
    return recorder.scores().waum.tolist()


def record_results(checkout, folder):
    with tempfile.TemporaryDirectory() as results:
        options = ["VENV=", f"PYTHON={sys.executable}", "PROFILE=quick", "ONLY=04_experiments"]
        subprocess.run(
            ["make", "-C", checkout, "paper", f"RESULTS={results}", *options], check=True
        )
        shutil.copytree(Path(results, "parts"), folder / "parts", dirs_exist_ok=True)
        for name in ("manifest.json", "scorecard.csv"):
            shutil.copy(Path(results, name), folder)


if __name__ == "__main__":
    checkout, folder = (Path(argument).absolute() for argument in sys.argv[1:])
    folder.mkdir(exist_ok=True)
    record_results(checkout, folder / "paper_results")
    for name, content in {
        "examples": record_examples(checkout),
        "names": record_names(checkout),
        "numbers": {"recorder": record_recorder(folder)},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
