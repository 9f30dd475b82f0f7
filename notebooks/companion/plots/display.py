"""Show sentences, tables and figures in a notebook. Only `say` takes markup."""

import base64
import io
from html import escape
from typing import Any
from unittest.mock import patch

import pandas as pd
from IPython.display import display
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from PIL import Image

from companion.plots.style import fixed_layout

PNG_DPI, PDF_DPI = 200, 300
SHOWN_DPI = 110  # CSS pixels per inch of the figure: a paper's text width fills the page's column
KEPT_WIDTH = 1400  # pixels, at most, of the picture that a notebook keeps
MAX_VECTOR_COLOURS = 100  # more points with a colour each are slow to write, and become pixels
# A PDF file places each glyph itself, so its fonts need no rules of layout. Cutting those down to
# the glyphs in use takes longer than drawing most figures, and matplotlib has no setting for it.
UNUSED_FONT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]

About = dict[str, Any] | None
"""What the page of results needs to know of an output. It is kept in the output's metadata."""


def say(text: str) -> None:
    """Show a computed sentence as Markdown."""
    display({"text/markdown": text, "text/plain": text}, raw=True)


def _html(markup: str, plain: str, about: About = None) -> None:
    """Show HTML in which a dollar is not mathematics. `plain` is what a terminal shows."""
    markup = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    display({"text/html": markup, "text/plain": plain}, metadata=_noted(about), raw=True)


def table(frame: pd.DataFrame, caption: str = "", title: str = "", about: About = None) -> None:
    """Show cells that are already formatted. The first column names the rows."""
    head = "".join(f'<th scope="col">{escape(str(name))}</th>' for name in frame.columns)
    body = "".join(
        f"<tr>{_cell(name, 'th')}{''.join(map(_cell, cells))}</tr>"
        for name, *cells in frame.itertuples(index=False)
    )
    grid = f'<table class="dataframe"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    scroller = f'<div style="overflow-x:auto;max-width:100%">{grid}</div>'
    _html(
        _caption(title, caption) + scroller,
        f"{title} {caption}\n{frame.to_string(index=False)}".strip(),
        about,
    )


def render(drawing: Figure, description: str = "") -> bytes:
    """The figure as a PNG file."""
    return _save(drawing, format="png", dpi=PNG_DPI, metadata={"Description": description})


def render_pdf(drawing: Figure, description: str = "") -> bytes:
    """The figure as a PDF file, the same at every run."""
    from fontTools.subset import load_font  # slow to import, and only needed to save a figure

    def load_without_layout(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for name in set(font.keys()).intersection(UNUSED_FONT_TABLES):
            del font[name]
        return font

    for points in drawing.findobj(PathCollection):
        if len(points.get_facecolor()) > MAX_VECTOR_COLOURS:
            points.set_rasterized(True)
    about = {"Subject": description, "CreationDate": None}
    with patch("fontTools.subset.load_font", load_without_layout):
        return _save(drawing, format="pdf", dpi=PDF_DPI, metadata=about)


def _save(drawing: Figure, **options: Any) -> bytes:
    with fixed_layout(drawing):
        drawing.savefig(stream := io.BytesIO(), **options)
    return stream.getvalue()


def picture(png: bytes, description: str, inches: float, about: About = None) -> None:
    """Show a rendered figure that is `inches` wide, in 255 colours to keep the notebook small."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((KEPT_WIDTH, 10 * KEPT_WIDTH))
    image.quantize(255, Image.Quantize.FASTOCTREE).save(small := io.BytesIO(), "png")
    data = {"image/png": base64.b64encode(small.getvalue()).decode(), "text/plain": description}
    look = {"alt": description, "width": round(SHOWN_DPI * inches)}
    display(data, metadata={"image/png": look} | _noted(about), raw=True)


def caption(text: str, title: str = "") -> None:
    _html(_caption(title, text), text)


def _noted(about: About) -> dict[str, Any]:
    return {"waum": about} if about else {}


def _caption(title: str, text: str) -> str:
    if not text:
        return ""
    return f'<p class="waum-caption"><b>{escape(title)}</b> <i>{escape(text)}</i></p>'


def _cell(value: object, tag: str = "td") -> str:
    """A number or a name stays on one line. Longer text wraps, in a column that can be read."""
    length = len(str(value))
    look = "white-space:nowrap" if length <= 20 else f"min-width:{8 if length <= 40 else 13}em"
    scope = ' scope="row"' if tag == "th" else ""
    return f'<{tag}{scope} style="{look};text-align:left">{escape(str(value))}</{tag}>'
