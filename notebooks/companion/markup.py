"""Markdown and Python as HTML, for pages that load no script and need no network."""

import base64
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

# These match the HTML that markdown-it writes. An address with a scheme, as in https:, is left out.
LINK = re.compile(
    r'<a href="(?!\w+:)(?P<file>[^"#]*)(?P<anchor>[^"]*)"[^>]*>(?P<text>(?s:.*?))</a>'
)
PICTURE = re.compile(r'<img src="(?!\w+:)(?P<file>[^"]*)" alt="(?P<text>[^"]*)"[^>]*>')
HEADING_ID = re.compile(r'(?<=<h\d id=")[^"]*')
COLOURS = HtmlFormatter(noclasses=True, nobackground=True)


class Prose:
    """Turns the Markdown cells of one page into HTML.

    `addresses` says where this page finds the page of each source file, and `pictures` where each
    picture is, both by the file's name. A link to any other file becomes plain text. `source` names
    the file that the cells come from. No heading gets one of the `ids`, or that of an earlier one.
    """

    def __init__(
        self,
        source: str,
        addresses: Mapping[str, str],
        pictures: Mapping[str, Path],
        ids: Iterable[str],
    ) -> None:
        self.source, self.addresses, self.pictures, self.ids = source, addresses, pictures, set(ids)

    def __call__(self, markdown: str) -> str:
        html = LINK.sub(self._link, _render(markdown))
        html = HEADING_ID.sub(lambda heading: claim_id(heading[0], self.ids), html)
        return PICTURE.sub(self._picture, html)

    def _link(self, link: re.Match[str]) -> str:
        address = self.addresses.get(PurePosixPath(link["file"] or self.source).name)
        return (
            f'<a href="{address}{link["anchor"]}">{link["text"]}</a>' if address else link["text"]
        )

    def _picture(self, picture: re.Match[str]) -> str:
        file = self.pictures.get(PurePosixPath(picture["file"]).name)
        if file is None:
            return picture["text"]
        data = base64.b64encode(file.read_bytes()).decode()
        return f'<img src="data:image/png;base64,{data}" alt="{picture["text"]}">'


def claim_id(wanted: str, taken: set[str]) -> str:
    """An id that is not yet among those `taken`, to which it is added."""
    while wanted in taken:
        wanted += "-section"
    taken.add(wanted)
    return wanted


@cache
def python(code: str) -> str:
    return str(highlight(code, PythonLexer(), COLOURS))


@cache
def _render(markdown: str) -> str:
    return str(_parser().render(markdown))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt().enable("table").use(anchors_plugin, max_level=3)
    return parser.use(dollarmath_plugin, renderer=_mathml)


def _mathml(formula: str, options: dict[str, Any]) -> str:
    formula = formula.replace(r"\arg", r"\operatorname{arg}")  # unknown to the converter
    return str(convert(formula, display="block" if options["display_mode"] else "inline"))
