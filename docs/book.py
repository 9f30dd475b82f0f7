"""A Sphinx extension: the page of results, links to numbered items, and the figures' alt text."""

import base64
import hashlib
import re
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from companion import executed, markup, page, scorecard
from companion.run import RECORDED
from waum.files import write_text

RESULTS = "docs/results"
# "Table 3", "Tables 2, 6 and 7" or "Figures 3–6", but not "Table 2 of the thesis".
MENTION = re.compile(
    r"\b(Table|Figure)s?\s\d+((,\s|\sand\s|\sto\s|–)\d+)*(?!\d|\.\d| of the (?!paper))"
)
NO_LINKS = {"a", "b", "code", "pre", "script", "style", "summary", "h1", "h2", "h3", "h4"}


@cache
def paper_notebooks() -> executed.Notebooks:
    return executed.read(page.COMMITTED)


@cache
def paper_items() -> executed.Items:
    return executed.items(paper_notebooks())


def write_downloads(folder: Path) -> None:
    """The files of `make paper`, from what the committed notebooks keep. They keep no PDF file."""
    scorecard.write(RECORDED, folder)
    for item in paper_items().values():
        for file, text in item.get("texts", {}).items():
            write_text(folder / file, text)
        for file in item["files"]:
            if file.endswith(".png"):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_bytes(base64.b64decode(item["output"].data["image/png"]))


def add_results(app: Sphinx, body: Tag) -> None:
    """Put the first screen under the page's title, and the tables and figures after its text."""
    folder = Path(app.outdir, RESULTS).parent
    write_downloads(folder)
    addresses = {
        Path(app.env.doc2path(name)).name: app.builder.get_relative_uri(RESULTS, name)
        for name in app.env.found_docs
    }
    overview = page.Overview(paper_notebooks(), RECORDED, folder, addresses)
    body.h1.insert_after(BeautifulSoup(overview.first_screen(), "html.parser"))
    body.section.append(BeautifulSoup(overview.tables_and_figures(), "html.parser"))


def index_items(app: Sphinx, tree: nodes.document) -> None:
    """Make index entries of "Table 9" and its like, since a search puts such entries first."""
    if app.env.docname == RESULTS:
        names = {key: key.replace("-", " ").capitalize() for key in page.PAPER}
        entries = [("single", name, key, "main", None) for key, name in names.items()]
        tree.append(addnodes.index(entries=entries))


def keep_ids_for_items(app: Sphinx, tree: nodes.document) -> None:
    """Give another id to a section that would take that of a table or figure, like "Table 4"."""
    name = Path(app.env.docname).name
    if name not in page.committed():
        return
    taken = set(executed.items({name: page.committed()[name]}))
    for section in tree.findall(nodes.section):
        section["ids"] = [markup.claim_id(wanted, taken) for wanted in section["ids"]]


def link_mentions(body: Tag, address: dict[str, str]) -> None:
    """Make each mention of a numbered table or figure a link to `address[its id]`."""

    def links(mention: re.Match[str]) -> str:
        def link(part: re.Match[str]) -> str:
            href = address.get(f"{mention[1].lower()}-{part[1]}")
            return f'<a href="{href}">{part[0]}</a>' if href else part[0]

        return re.sub(r"(?:^\w+\s)?(\d+)", link, mention[0])

    for link in body.select("a.internal"):
        if MENTION.fullmatch(link.get_text()):  # it leads to the top of a notebook
            link.unwrap()
    for text in body.find_all(string=MENTION):
        if not NO_LINKS & {parent.name for parent in text.parents}:
            text.replace_with(BeautifulSoup(MENTION.sub(links, escape(text)), "html.parser"))


def anchor_items(app: Sphinx, name: str, source: list[str]) -> None:
    """Put its id just before each table and figure of a notebook."""
    if not name.startswith("notebooks/"):
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        for place, output in reversed(list(enumerate(cell.get("outputs", [])))):
            if about := output.get("metadata", {}).get("waum"):
                anchor = {"text/html": f'<div class="waum-anchor" id="{escape(about.id)}"></div>'}
                cell.outputs.insert(place, nbformat.v4.new_output("display_data", anchor))
    source[0] = nbformat.writes(notebook)


def describe_figures(body: Tag, notebook: Path) -> None:
    """myst-nb drops an output's alt text. It names a picture's file after its SHA-256."""
    for cell in nbformat.read(notebook, as_version=4).cells:
        for output in cell.get("outputs", []):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                name = hashlib.sha256(base64.b64decode(output.data["image/png"])).hexdigest()
                for image in body.select(f"img[src*='{name}']"):
                    image["alt"] = alt


def finish(app: Sphinx, name: str, template: str, context: dict[str, Any], tree: Any) -> None:
    if tree is None:
        return
    body = BeautifulSoup(context["body"], "html.parser")
    if name == RESULTS:
        add_results(app, body)
    address = {}
    for key, item in paper_items().items():
        notebook = "" if name == RESULTS else context["pathto"](f"notebooks/{item['notebook']}")
        address[key] = f"{notebook.rstrip('#')}#{key}"
    link_mentions(body, address)
    if name.startswith("notebooks/"):
        describe_figures(body, Path(app.srcdir, f"{name}.ipynb"))
    context["body"] = str(body)


def setup(app: Sphinx) -> None:
    app.connect("source-read", anchor_items)
    app.connect("doctree-read", index_items)
    # Sphinx gathers the tables of contents at priority 500, and they must have the new ids.
    app.connect("doctree-read", keep_ids_for_items, priority=400)
    app.connect("html-page-context", finish)
    # A notebook's change moves links on other pages, so every page is written again.
    app.connect("env-updated", lambda app, environment: environment.found_docs)
