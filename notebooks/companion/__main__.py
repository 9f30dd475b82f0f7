"""Run the notebooks whose inputs changed. This is the command behind `make paper`."""

import argparse
import ast
import json
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

import joblib
from jupyter_core.utils import run_sync

from companion import page, scorecard
from companion.build import Build
from companion.notebook import FOLDERS, Notebook, kernels
from waum.files import locked

parser = argparse.ArgumentParser("python -m companion", description=__doc__)
parser.add_argument("settings", nargs="*", metavar="NAME=VALUE", help="notebook parameters")
parser.add_argument("--profile", choices=["paper", "quick"], default="paper")
parser.add_argument("--group", choices=["paper", "beyond", "all"], default="paper")
parser.add_argument("--only", default="", help="numbers or words of notebooks, between commas")
parser.add_argument("--notebooks", type=Path, default=Path("notebooks"))
parser.add_argument("--results", type=Path, default=Path("results"))
parser.add_argument("--publish", action="store_true", help="refresh the committed .ipynb")


def main(arguments: list[str] | None = None) -> int:
    options = parser.parse_args(arguments)
    if options.publish and (options.profile != "paper" or options.settings):
        parser.error("the committed notebooks are executed at the paper's settings")
    notebooks = [Notebook(path) for path in _choose(options.notebooks, options.group, options.only)]
    settings, results = dict(_parse(text, notebooks) for text in options.settings), options.results
    with locked(results):
        build = Build(results, options.profile, settings)
        try:
            _run(build, notebooks)
            for notebook in notebooks:
                if options.publish and notebook.name not in build.errors:
                    notebook.publish(results, docs=options.notebooks.absolute().parent / "docs")
        finally:  # after an interruption too, the pages say which results are older
            scorecard.write(results, results)
            problems = page.write(results)
        print(*problems, f"Open {results / 'index.html'}", sep="\n")
    return any(not error.startswith("MissingData") for error in build.errors.values())


def _run(build: Build, notebooks: list[Notebook]) -> None:
    # The longest start first, so that no core waits. The conclusion reads the others' results.
    notebooks = sorted(notebooks, key=lambda n: n.script.stat().st_size, reverse=True)
    last = [notebook for notebook in notebooks if "results" in notebook.defaults]
    first = [notebook for notebook in notebooks if notebook not in last]
    side_by_side = joblib.Parallel(min(4, joblib.cpu_count()), "threading")
    side_by_side(map(joblib.delayed(build.run), first))
    for notebook in last:
        build.run(notebook)


def _choose(folder: Path, group: str, only: str) -> list[Path]:
    paper, beyond = (sorted(folder.glob(f"{sub}[0-9][0-9]_*.py")) for sub in ("", "beyond/"))
    chosen = [] if only else {"paper": paper, "beyond": beyond, "all": paper + beyond}[group]
    for word in re.findall(r"[^,\s]+", only):
        pattern = f"{int(word):02}_*" if word.isdecimal() else f"*{word}*"
        if not (found := [script for script in paper + beyond if script.match(pattern)]):
            parser.error(f"{word!r} is none of {', '.join(s.stem for s in paper + beyond)}")
        chosen += found
    return sorted(set(chosen)) or parser.error(f"there is no notebook in {folder.absolute()}")


def _parse(setting: str, notebooks: list[Notebook]) -> tuple[str, Any]:
    known = {name for n in notebooks for name in n.defaults} - FOLDERS
    name, equals, text = setting.partition("=")
    if not equals or name not in known:
        parser.error(f"{setting!r} is not NAME=VALUE with a name among {sorted(known)}")
    try:
        return name, json.loads(json.dumps(ast.literal_eval(text)))  # as the manifest keeps it
    except (ValueError, SyntaxError, TypeError):
        return name, os.path.abspath(text) if os.path.exists(text) else text


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` acts like Ctrl-C
    try:
        sys.exit(main())
    except (KeyboardInterrupt, OSError) as stop:
        for kernel in [kernel for kernel in kernels if kernel.has_kernel]:
            run_sync(kernel.signal_kernel)(signal.SIGTERM)
        print(f"{str(stop) or 'Interrupted'}. The same command goes on from here.", file=sys.stderr)
        os._exit(2 if isinstance(stop, OSError) else 130)
