"""The pages of `make paper`: results/index.html, and the notebooks and the manual that it links to.

The book shows the same page of results, made from the committed notebooks.
"""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from nbformat import NotebookNode, v4

from companion import executed, markup
from companion.executed import Notebooks
from waum.files import write_text

COMMITTED = Path(__file__).parents[1]
DOCS = COMMITTED.parent / "docs"
CONCLUSION, FIRST_SCREEN = "05_conclusion", "first-screen"  # a notebook, and a tag of its cells
VERDICTS = "verdicts_tables"
ORDER = "F1 F2 T1 F3 F4 T2 F5 F6 T3 T4 F7 T5 F8 F9 T6 F10 F11 F12 F13 T7 T8 F14 T9 F15 T10 F16"
PAPER = ORDER.replace("F", "figure-").replace("T", "table-").split()
OWN_IDS = ["top", "contents", "this-run", "verdicts", "paper", "ours"]  # those of page.html.j2
FALSE = "With these settings, this claim does not hold"


class Overview:
    """The page of results, for the notebooks that `ran`.

    `results` is the folder that they ran into, and `files` the one that holds what the page offers
    for download. `addresses` says where it finds the page of each source file, by the file's name.
    """

    def __init__(
        self, ran: Notebooks, results: Path, files: Path, addresses: dict[str, str]
    ) -> None:
        self.files, self.addresses, self.pictures = files, addresses, pictures(results)
        self.found, self.committed = executed.items(ran), executed.items(committed())
        self.stopped, self.notes = executed.stopped(results), notes(results, ran)
        self.opening_is_committed = not _first_screen(ran)
        self.opening = _first_screen(committed() if self.opening_is_committed else ran)
        self.on_first_screen = set(executed.items({CONCLUSION: NotebookNode(cells=self.opening)}))

    def first_screen(self) -> str:
        """The conclusion's opening, which is written for someone who has not read the paper."""
        ids = [*OWN_IDS, *PAPER, VERDICTS, *self.found, *self.on_first_screen]
        prose = markup.Prose(f"{CONCLUSION}.ipynb", self.addresses, self.pictures, ids)
        return str(_template().first_screen(self, prose))

    def tables_and_figures(self) -> str:
        """The contents, the verdicts, the paper's tables and figures, and our own."""
        placed = {VERDICTS, *PAPER, *self.on_first_screen}
        ours = [item for key, item in self.found.items() if key not in placed]
        return str(_template().tables_and_figures(self, VERDICTS, PAPER, ours))

    def downloads(self, item: dict[str, Any]) -> dict[str, str]:
        """The files of a table or figure that are there, each with its text if it is LaTeX."""
        paths = {file: self.files / file for file in item["files"]}
        return {
            file: path.read_text("utf-8") if path.suffix == ".tex" else ""
            for file, path in paths.items()
            if path.exists()
        }


def write(results: Path) -> list[str]:
    """Write every page into the folder `results`. Return what went wrong in it, a line each."""
    ran = executed.read(results / "notebooks")
    sources = {f"{name}.ipynb": notebook for name, notebook in (committed() | ran).items()}
    addresses = {file: f"notebooks/{Path(file).stem}.html" for file in sources}
    sources |= _manual()
    addresses |= {file: f"docs/{Path(file).stem}.html" for file in _manual()}
    addresses["results.md"] = "index.html"
    overview = Overview(ran, results, results, addresses)
    from_below = {file: f"../{address}" for file, address in addresses.items()}
    for file, source in sources.items():
        name = Path(file).stem
        ids = [*OWN_IDS, *executed.items({name: source})]
        page = _template().notebook(
            executed.title(name, source),
            source.cells,
            markup.Prose(file, from_below, overview.pictures, ids),
            is_committed=name in committed() and name not in ran,
            stopped=overview.stopped.get(name),
        )
        write_text(results / addresses[file], page)
    index = _template().index(overview.first_screen() + overview.tables_and_figures())
    write_text(results / "index.html", index)
    return [f"{name}: {note}" for name, own in overview.notes.items() for note in own]


def notes(results: Path, ran: Notebooks) -> dict[str, list[str]]:
    """For each notebook in whose run something went wrong, the sentences that say what."""
    said = {}
    for name in ran:
        false = executed.noted(results, name, "failed_checks")
        lacking = executed.noted(results, name, "lacking")
        said[name] = [f"{FALSE}: {claim}" for claim in false]
        said[name] += [f"One part lacks data: {message}" for message in lacking]
    for name, reason in executed.stopped(results).items():
        said[name] = [f"It stopped. {reason}"]
    return {name: said[name] for name in sorted(said) if said[name]}


def pictures(results: Path) -> dict[str, Path]:
    """The pictures of the manual, by name. Where the run made a figure of that name, it is used."""
    found = {}
    for picture in DOCS.glob("*.png"):
        figure = results / "figures" / picture.name
        found[picture.name] = figure if figure.exists() else picture
    return found


@cache
def committed() -> Notebooks:
    return executed.read(COMMITTED, COMMITTED / "beyond")


@cache
def _manual() -> dict[str, NotebookNode]:
    """Each Markdown file of the project as a notebook of one cell, by the file's name."""
    files = [*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")]
    texts = {file.name: file.read_text("utf-8") for file in files if file.name != "results.md"}
    return {name: NotebookNode(cells=[v4.new_markdown_cell(text)]) for name, text in texts.items()}


def _first_screen(notebooks: Notebooks) -> list[NotebookNode]:
    """The conclusion's cells that are tagged for the first screen, without its title."""
    cells = notebooks[CONCLUSION].cells if CONCLUSION in notebooks else []
    tagged = [cell for cell in cells if FIRST_SCREEN in cell.metadata.get("tags", [])]
    return [NotebookNode(cell, source=executed.TITLE.sub("", cell.source)) for cell in tagged]


@cache
def _template() -> Any:
    """The macros of page.html.j2."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["python"] = markup.python
    return environment.get_template("page.html.j2").module
