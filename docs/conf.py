"""Sphinx settings for `make site`: the README, the docs and the committed notebooks as a book."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))  # for book.py

project = html_title = "waum"
author = "the waum contributors"
copyright = "2026, the waum contributors"

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx_external_toc",
    "sphinx-mathjax-offline",
    "book",
]
include_patterns = [
    "*.md",
    "docs/*.md",
    "docs/*.rst",
    "notebooks/[0-9]*.ipynb",
    "notebooks/beyond/*.ipynb",
]
external_toc_path = "docs/contents.yml"

nb_execution_mode = "off"  # the committed notebooks are already executed
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "Show the {type}", "Hide the {type}"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True

html_theme = "sphinx_book_theme"
html_theme_options = {
    "home_page_in_toc": True,
    # Anything here brings a second, hidden header, whose menu buttons take over the visible ones.
    "navbar_persistent": [],
}
html_static_path = html_css_files = ["book.css"]
