"""A Sphinx extension: the page of results, links to numbered items, and the figures' alt text."""

import base64
import hashlib
import re
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

from companion import page

# "Table 3", "Tables 2, 6 and 7" or "Figures 3–6", but not "Table 2 of the thesis".
MENTION = re.compile(
    r"\b(Table|Figure)s?\s\d+((,\s|\sand\s|\sto\s|–)\d+)*(?!\d|\.\d| of the (?!paper))"
)
NO_LINKS = {"a", "b", "code", "pre", "script", "style", "summary", "h1", "h2", "h3", "h4"}


@cache
def committed() -> page.Items:
    return page.items(page.read(page.COMMITTED))


def results(folder: Path) -> str:
    """The page of results. Its files to download are made from the notebooks' outputs."""
    found = {}
    for key, item in committed().items():
        file = next(name for name in item["files"] if name.endswith((".csv", ".png")))
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if "rows" in item:
            pd.DataFrame(item["rows"], columns=item["columns"]).to_csv(folder / file, index=False)
        else:
            (folder / file).write_bytes(base64.b64decode(item["output"].data["image/png"]))
        found[key] = item | {"files": [file]}
    return page.overview(found, {}, in_book=True)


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
    extra = results(Path(app.outdir, "docs")) if name == "docs/results" else ""
    body = BeautifulSoup(context["body"] + extra, "html.parser")
    address = {}
    for key, item in committed().items():
        notebook = "" if extra else context["pathto"](f"notebooks/{item['notebook']}")
        address[key] = f"{notebook.rstrip('#')}#{key}"
    link_mentions(body, address)
    if name.startswith("notebooks/"):
        describe_figures(body, Path(app.srcdir, f"{name}.ipynb"))
    context["body"] = str(body)


def setup(app: Sphinx) -> None:
    app.connect("source-read", anchor_items)
    app.connect("html-page-context", finish)
    # A notebook's change moves links on other pages, so every page is written again.
    app.connect("env-updated", lambda app, environment: environment.found_docs)
