"""The command behind `make paper`: python -m companion."""

from __future__ import annotations

import argparse
import ast
import json
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import AcquireReturnProxy, FileLock, Timeout

from waum.errors import MissingData, WaumError

if TYPE_CHECKING:
    from companion.notebook import Notebook


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m companion", description="Run the notebooks.")
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE", help="notebook parameters")
    parser.add_argument("--profile", choices=["paper", "quick"], default="paper")
    parser.add_argument("--group", choices=["paper", "beyond", "all"], default="paper")
    parser.add_argument("--only", default="", help="parts of notebook names, between commas")
    parser.add_argument("--notebooks", type=Path, default=Path("notebooks"))
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--publish", action="store_true", help="refresh the committed .ipynb")
    options = parser.parse_args(arguments)
    if options.publish and options.profile != "paper":
        parser.error("the committed notebooks are executed at the paper's settings")
    if data := os.environ.get("WAUM_DATA"):  # the notebooks run in another folder
        os.environ["WAUM_DATA"] = str(Path(data).expanduser().absolute())
    try:
        return _run(options)
    except BrokenPipeError:  # `make paper | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (WaumError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        return 130


def _run(options: argparse.Namespace) -> int:
    # Imported here, where Ctrl-C is handled: these take a second to load.
    from companion.build import Build
    from companion.notebook import notebooks_in

    chosen = _choose(notebooks_in(options.notebooks), options.group, options.only)
    overrides = _parse(options.settings, chosen)
    with _lock(options.results):
        build = Build(options.results, options.profile, overrides)
        build.run(chosen)
        finished = [notebook for notebook in chosen if notebook.name not in build.problems]
        for notebook in finished if options.publish else []:
            notebook.publish(options.results / "notebooks" / f"{notebook.name}.ipynb")

    lines = [
        f"\n{len(finished)} of {len(chosen)} notebooks are in {options.results} "
        f"({options.profile} profile): tables/, figures/, notebooks/, scorecard.csv"
    ]
    for notebook in finished:
        name, record = notebook.name, build.manifest.records[notebook.name]
        for claim in record.get("failed_checks") or []:
            lines.append(f"{name}: with these settings, this claim does not hold: {claim}")
        lines += [f"{name} lacks data for one part: {message}" for message in record["lacking"]]
    for name, problem in sorted(build.problems.items()):
        state = "lacks data" if isinstance(problem, MissingData) else "failed"
        lines.append(f"{name} {state}: {problem}")
    print(*lines, sep="\n", flush=True)
    return int(any(not isinstance(problem, MissingData) for problem in build.problems.values()))


def _lock(results: Path) -> AcquireReturnProxy:
    """Take the results folder, after any other run that is using it."""
    results.mkdir(parents=True, exist_ok=True)
    lock = FileLock(results / ".lock")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        print(f"Another run is using {results}. Waiting for it to end.", flush=True)
        return lock.acquire()


def _choose(notebooks: list[Notebook], group: str, only: str) -> list[Notebook]:
    if not notebooks:
        raise WaumError("no notebook found: run this from the project's folder")
    if not only:
        return [n for n in notebooks if group in ("all", n.settings.get("group", "paper"))]
    parts = [part.strip() for part in only.split(",") if part.strip()]
    for part in parts:
        if not any(_matches(part, notebook) for notebook in notebooks):
            names = ", ".join(notebook.name for notebook in notebooks)
            raise WaumError(f"no notebook's name holds {part!r}; they are {names}")
    return [n for n in notebooks if any(_matches(part, n) for part in parts)]


def _matches(part: str, notebook: Notebook) -> bool:
    """A number picks the notebooks of that number; other text, those whose name holds it."""
    return int(part) == int(notebook.name[:2]) if part.isdecimal() else part in notebook.name


def _parse(settings: list[str], notebooks: list[Notebook]) -> dict[str, Any]:
    known = {name for n in notebooks for name in n.defaults} - {"output", "results", "cache"}
    values = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals or name not in known:
            raise WaumError(f"{setting!r} is not NAME=VALUE with a name among {sorted(known)}")
        try:
            values[name] = ast.literal_eval(text)
            json.dumps(values[name])  # the manifest keeps it
        except TypeError:
            raise WaumError(f"{setting!r}: give a number, a text, a list or a dict") from None
        except (ValueError, SyntaxError):
            values[name] = os.path.abspath(text) if os.path.exists(text) else text
    return values


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` acts like Ctrl-C
    sys.exit(main())
