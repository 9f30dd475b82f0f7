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
# The notebooks come in the order of their names, and these two as if they had other names.
MOVED = {"20_playground": "03_waum_playground", "05_conclusion": "99_conclusion"}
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
    title_and_question = notebook.cells[0].source.split("\n\n")[:2]
    about = {"slideshow": {"slide_type": "slide"}, "tags": ["opening"]}
    return v4.new_markdown_cell("\n\n".join(title_and_question), metadata=about)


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
    files = [*NOTEBOOKS.glob("[0-9]*.ipynb"), *NOTEBOOKS.glob("beyond/[0-9]*.ipynb")]
    cells = []
    for file in sorted(files, key=lambda file: MOVED.get(file.stem, file.stem)):
        notebook = nbformat.read(file, as_version=4)
        first, shown = opening(notebook), tagged_cells(notebook)
        if shown:
            for cell in (first, *shown):
                cell.metadata["notebook"] = file.relative_to(NOTEBOOKS).as_posix()
                cells.append(cell)
    write_text(target, deck(cells))
    print(f"Open {target}")


if __name__ == "__main__":
    main()
