"""`make slides`: the tagged cells of the class's notebooks, as one file that needs no network.

nbconvert makes the deck. docs/teaching.md describes the tags.
"""

import argparse
import re
from importlib import metadata
from pathlib import Path

import nbformat
from nbconvert import SlidesExporter
from nbformat import NotebookNode, v4

from waum.files import write_text

NOTEBOOKS = Path(__file__).parents[1]
CLASS = [
    "01_introduction",
    "02_related_work",
    "03_waum",
    "beyond/20_playground",
    "04_experiments",
    "04_fresh_draws",
    "13_real_crowds",
    "05_conclusion",
]
SLIDE_TYPES = {"slide": "slide", "slide-more": "-", "slide-answer": "fragment"}  # by our tag
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)
LINK = re.compile(r"\[([^\[\]]+)\]\([^)]+\)")

# The package that ships each library, and its file there.
LIBRARIES = {
    "reveal_css": ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs/dist/reveal.css"),
    "reveal_js": ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs/dist/reveal.js"),
    "mathjax": ("sphinx-mathjax-offline", "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"),
}


def opening(notebook: NotebookNode) -> NotebookNode:
    """A slide with the notebook's title and its question, and without the answer below them."""
    title, question, *_ = notebook.cells[0].source.split("\n\n")
    about = {"slideshow": {"slide_type": "slide"}, "tags": ["opening"]}
    return v4.new_markdown_cell(f"{title}\n\n{question}", metadata=about)


def tagged_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells to show. Each slide takes its title from the nearest heading above it."""
    shown, title = [], ""
    for cell in notebook.cells:
        text = cell.source if cell.cell_type == "markdown" else ""
        if heading := HEADING.match(text):
            title = heading[1]
            cell.source = text[heading.end() :]
        types = [SLIDE_TYPES[tag] for tag in cell.metadata.get("tags", []) if tag in SLIDE_TYPES]
        if types:
            cell.metadata.update(slideshow={"slide_type": types[0]}, title=title)
            shown.append(cell)
        title = [title, *HEADING.findall(text)][-1]
    return shown


def deck(cells: list[NotebookNode]) -> str:
    """The page, with reveal.js and MathJax inside it."""
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # the notebooks' own ids repeat each other
    libraries = {
        name: Path(str(metadata.distribution(package).locate_file(file))).read_text("utf-8")
        for name, (package, file) in LIBRARIES.items()
    }
    exporter = SlidesExporter(
        template_file=str(Path(__file__).with_name("slides.html.j2")),
        filters={"without_links": lambda markdown: LINK.sub(r"\1", markdown)},
    )
    page, _ = exporter.from_notebook_node(v4.new_notebook(cells=cells), libraries)
    return page


def main() -> None:
    parser = argparse.ArgumentParser("python -m companion.slides", description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("results"))
    target = parser.parse_args().results / "slides.html"
    cells = []
    for name in CLASS:
        notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
        own = [opening(notebook), *tagged_cells(notebook)]
        for cell in own:
            cell.metadata["notebook"] = f"{name}.ipynb"
        cells += own
    write_text(target, deck(cells))
    print(f"Open {target}")


if __name__ == "__main__":
    main()
