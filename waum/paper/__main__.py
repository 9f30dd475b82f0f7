"""The command behind `make paper`: python -m waum.paper."""

import argparse
import ast
import os
import sys
from pathlib import Path
from typing import Any

from waum.errors import MissingData, WaumError
from waum.paper.build import Build
from waum.paper.notebook import Notebook, notebooks_in


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m waum.paper", description="Run the notebooks.")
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
        chosen = _choose(notebooks_in(options.notebooks), options.group, options.only)
        build = Build(options.results, options.profile, _parse(options.settings, chosen))
        build.run(chosen)
    except (WaumError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        return 130

    finished = [notebook for notebook in chosen if notebook.name not in build.problems]
    for notebook in finished if options.publish else []:
        notebook.publish(options.results / "notebooks" / f"{notebook.name}.ipynb")
    print(f"\n{len(finished)} of {len(chosen)} notebooks are in {options.results}", end=" ")
    print(f"({options.profile} profile): tables/, figures/, notebooks/, scorecard.csv")
    for name, messages in sorted(build.gaps.items()):
        print(*(f"{name} lacks data for one part: {message}" for message in messages), sep="\n")
    for name, problem in sorted(build.problems.items()):
        print(f"{name} {'lacks data' if isinstance(problem, MissingData) else 'failed'}: {problem}")
    return int(any(not isinstance(problem, MissingData) for problem in build.problems.values()))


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
        except (ValueError, SyntaxError):
            values[name] = os.path.abspath(text) if os.path.exists(text) else text
    return values


if __name__ == "__main__":
    sys.exit(main())
