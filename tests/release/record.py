"""Record what a release promises: python tests/release/record.py CHECKOUT FOLDER.

CHECKOUT holds the release, and must be the `waum` that Python imports. FOLDER, named after the
release's commit, gets its names and small files written by its code.
"""

import ast
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name

import nbformat
import numpy as np
import pandas as pd
import torch
from PIL import Image
from promises import flags, parameters_of, signature, train_tiny_network

import waum


def imported_names(source):
    """The package's names that this code imports, or reaches through an imported module."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {"waum": "waum"}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("waum"):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    names = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = ast.unparse(node).split(".")
            if first in imported and all(part.isidentifier() for part in rest):
                names.add(".".join([imported[first], *rest]))
    return names


def record_names(checkout, examples):
    scripts = sorted(checkout.glob("notebooks/[0-9]*.py"))
    sources = [path.read_text() for path in [*scripts, *checkout.glob("notebooks/exercises/*.py")]]
    sources += [block for blocks in examples.values() for block in blocks]
    names = set().union(*map(imported_names, sources))
    for module in ("waum", "waum.simulate", "waum.train"):
        names |= {f"{module}.{name}" for name in resolve_name(module).__all__}
    for name in list(names):
        if inspect.isclass(found := resolve_name(name)):
            names |= {f"{name}.{member}" for member in vars(found) if not member.startswith("_")}
    names.discard("waum.Aggregation.proba")  # a field that only an instance can be asked for
    return {
        "signatures": {name: signature(resolve_name(name)) for name in sorted(names)},
        "flags": flags(),
        "targets": re.search(r"\.PHONY: (.*)", (checkout / "Makefile").read_text())[1].split(),
        "notebooks": {script.name: parameters_of(script) for script in scripts},
    }


def record_files(checkout, folder, scratch):
    os.chdir(folder)
    crowd = waum.simulate.two_moons()
    votes, x = crowd.votes.keep_tasks(np.arange(350) < 12), crowd.x_train[:12]
    votes.to_frame().to_csv("votes.csv", index=False)
    np.save("features.npy", x)

    recorder = waum.MarginRecorder(votes)
    recorder.update(np.arange(12), torch.tensor(x))
    torch.save(recorder.state_dict(), "recorder.pt")
    numbers = {"recorder": recorder.scores().waum.tolist()}

    train_tiny_network(Path("run.checkpoint").absolute(), interrupt=True)
    numbers["checkpoint"] = train_tiny_network(None)
    Path("numbers.json").write_text(json.dumps(numbers, indent=1) + "\n")

    def run(*arguments):
        subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True)

    identify = ["waum", "identify", "votes.csv", "--epochs", "3", "-o", scratch]
    run(*identify, "--features", "features.npy")
    for name in ("scores.npz", "tasks.csv", "workers.csv"):
        shutil.copy(scratch / name, name)
    report = nbformat.read(scratch / "report.ipynb", 4)
    cells = [c.source.replace(f"{folder}/", "") for c in report.cells if c.cell_type == "code"]
    Path("report_cells.json").write_text(json.dumps(cells, indent=1) + "\n")

    Path("pictures").mkdir(exist_ok=True)
    for task in range(12):
        Image.new("RGB", (8, 8), (200 * (task % 2), 90, 30)).save(f"pictures/{task}.png")
    os.environ["WAUM_CACHE"] = str(folder)
    run(*identify, "--images", "pictures", "--no-report")
    pd.read_csv(scratch / "tasks.csv")[["task", "waum"]].to_csv("picture_scores.csv", index=False)

    paper = ["companion", "--notebooks", checkout / "notebooks", "--profile", "quick"]
    run(*paper, "--only", "04", "--results", scratch / "results")
    shutil.copytree(scratch / "results" / "parts", "paper_results/parts", dirs_exist_ok=True)
    for name in ("manifest.json", "scorecard.csv"):
        shutil.copy(scratch / "results" / name, "paper_results")


def main(checkout, folder):
    folder.mkdir(exist_ok=True)
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    examples = {p.stem: re.findall(r"```python\n(.*?)```", p.read_text(), re.S) for p in pages}
    examples = {page: blocks for page, blocks in examples.items() if blocks}
    for name, content in [("examples", examples), ("names", record_names(checkout, examples))]:
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        record_files(checkout, folder, Path(scratch))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
