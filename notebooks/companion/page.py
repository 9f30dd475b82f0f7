"""results/index.html: the verdicts, then every table and figure, read from executed notebooks."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from waum.files import write_text

COMMITTED = Path(__file__).parents[1]
VERDICTS = ["verdicts_claims", "verdicts_tables", "fresh_draws_figure"]
ORDER = "F1 F2 T1 F3 F4 T2 F5 F6 T3 T4 F7 T5 F8 F9 T6 F10 F11 F12 F13 T7 T8 F14 T9 F15 T10 F16"
PAPER = ORDER.replace("F", "figure-").replace("T", "table-").split()
FALSE = "With these settings, this claim does not hold"
LOCAL_LINK = re.compile(r' href="(?!\w+:|#)[^"#]*?(\w+)\.\w+(#[^"]*)?"')

Items = dict[str, dict[str, Any]]


def write(results: Path, errors: dict[str, str]) -> list[str]:
    """Write the page, and each notebook as a page. Return what went wrong, a line each."""
    notebooks = read(results / "notebooks")
    glossary = (COMMITTED.parent / "docs" / "glossary.md").read_text("utf-8")
    pages = {name: notebook.cells for name, notebook in notebooks.items()}
    pages["glossary"] = [nbformat.v4.new_markdown_cell(glossary)]

    def relink(link: re.Match[str]) -> str:
        return f' href="{link[1]}.html{link[2] or ""}"' if link[1] in pages else ""

    for name, cells in pages.items():
        page = _template().notebook(name, cells, lambda text: LOCAL_LINK.sub(relink, _html(text)))
        write_text(results / "notebooks" / f"{name}.html", page)
    notes = {name: [f"It stopped. {error}"] for name, error in errors.items()}
    for name in sorted(notebooks.keys() - errors.keys()):
        false = [f"{FALSE}: {claim}" for claim in noted(results, name, "failed_checks")]
        notes[name] = false + [f"One part lacks data: {m}" for m in noted(results, name, "lacking")]
    write_text(results / "index.html", _template().index(overview(items(notebooks), notes)))
    return [f"{name}: {note}" for name in notes for note in notes[name]]


def noted(results: Path, name: str, key: str) -> list[str]:
    """One of the lists that a notebook's `Run` saved."""
    part = results / "parts" / f"{name}.json"
    return list(json.loads(part.read_bytes()).get(key, [])) if part.exists() else []


def read(folder: Path) -> dict[str, nbformat.NotebookNode]:
    files = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
    return {file.stem: nbformat.reader.reads(file.read_text("utf-8")) for file in files}


def items(notebooks: dict[str, nbformat.NotebookNode]) -> Items:
    """What `Run` noted of each table and figure, by its id."""
    found = {}
    for name, notebook in notebooks.items():
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            if about := output.get("metadata", {}).get("waum"):
                heading = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
                found[about.id] = {**about, "notebook": name, "heading": heading, "output": output}
    return found


def overview(found: Items, notes: dict[str, list[str]], in_book: bool = False) -> str:
    """The page's body. Of an item that is missing, the committed notebooks say where it is made."""
    makers = {key: item["notebook"] for key, item in items(read(COMMITTED)).items()}
    ours = [item for key, item in found.items() if key not in VERDICTS + PAPER]
    return str(_template().overview(found, VERDICTS, PAPER, ours, makers, notes, in_book))


def _html(markdown: str) -> str:
    def mathml(formula: str, options: dict[str, Any]) -> str:
        formula = formula.replace(r"\arg", r"\operatorname{arg}")  # unknown to the converter
        return str(convert(formula, display="block" if options["display_mode"] else "inline"))

    parser = MarkdownIt().enable("table").use(anchors_plugin, max_level=3)
    return str(parser.use(dollarmath_plugin, renderer=mathml).render(markdown))


@cache
def _template() -> Any:
    """The macros of page.html.j2."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    colours = HtmlFormatter(noclasses=True, nobackground=True)
    environment.filters["python"] = lambda code: highlight(code, PythonLexer(), colours)
    return environment.get_template("page.html.j2").module
