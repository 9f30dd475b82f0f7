"""Figures at a paper's text width, and pictures that move."""

import base64
import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from companion.plots import moving
from companion.plots.charts import confusions_figure
from companion.plots.style import TEXT_WIDTH, fixed_layout, panels, use_style


@pytest.fixture(autouse=True)
def style():
    with plt.rc_context():
        use_style()
        yield
    plt.close("all")


def test_a_wide_figure_is_legible_at_text_width():
    figure = confusions_figure({"all tasks": np.full((5, 2, 2), 0.5)}, list("abcde"))
    sizes = [text.get_fontsize() for text in figure.findobj(Text) if text.get_text()]
    assert figure.get_figwidth() <= TEXT_WIDTH
    assert min(sizes) >= 7


def test_saving_does_not_undo_a_fixed_layout():
    use_style()
    figure, _ = panels()
    with fixed_layout(figure):
        figure.savefig(io.BytesIO())
    assert figure.get_layout_engine() is None


def test_no_slider_needs_a_kernel():
    """A widget would show an error once its notebook has been saved and opened again."""
    scripts = (Path(__file__).parents[1] / "notebooks").rglob("[0-9][0-9]_*.py")
    assert [script.name for script in scripts if "ipywidgets" in script.read_text("utf-8")] == []


def test_a_moving_picture_holds_its_frames_and_a_still(monkeypatch):
    shown = {}
    monkeypatch.setattr(moving, "display", lambda forms, raw: shown.update(forms))
    figure, _ = panels(size=(1, 1))
    moving.show_moving(figure, figure.set_facecolor, ["red", "lime", "blue"], 'a "<b>"', still=1)

    def strongest_channel(png):
        return np.argmax(
            Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB").getpixel((0, 0))
        )

    page = shown["text/html"]
    frames = re.findall(r'frames\[\d+\] = "data:image/png;base64,([^"]+)', page)
    assert [strongest_channel(frame) for frame in frames] == [0, 1, 2]
    assert strongest_channel(shown["image/png"]) == 1
    assert "<b>" not in page
    assert not re.search(r"https?:|<link", page)
