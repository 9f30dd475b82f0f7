"""Pictures that move without a kernel: frames drawn in advance, in matplotlib's own player."""

import base64
import html
import io
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.animation import HTMLWriter
from matplotlib.figure import Figure
from PIL import Image

from companion.plots.style import fixed_layout

Step = TypeVar("Step")

FRAME = re.compile(r'(?<=base64,)[^"]+')
ICON_FONT = re.compile(r"<link [^>]*>|<i class=[^>]*></i>")

# Four buttons with words on them, in a player that fits a phone's width and a laptop's height.
STYLE = """<style>
div.animation { display: block; max-width: 44em; }
div.animation img { width: 100%; height: auto; max-height: 60vh; object-fit: contain; }
div.animation input[type=range].anim-slider { width: 90%; height: 2em; }
div.animation .anim-state, div.animation button { display: none; }
div.animation button:is([title^=Previous], [title=Play], [title=Pause], [title^=Next]) {
  display: inline-block; width: auto; padding: 0.4em 0.8em;
}
div.animation button::after { content: attr(title); }
div.animation button[title^=Previous]::after { content: "Back"; }
div.animation button[title^=Next]::after { content: "Next"; }
</style>"""


def show_moving(
    figure: Figure,
    draw: Callable[[Step], object],
    steps: Iterable[Step],
    description: str,
    still: int = -1,
) -> None:
    """Show `figure` with a slider over `steps`; `draw(step)` updates the figure for each.

    The page holds every frame and loads nothing. The player opens on the frame number `still`,
    which is also the picture where scripts do not run, as on GitHub.
    """
    page = _player(figure, draw, list(steps))
    page = FRAME.sub(lambda frame: _with_fewer_colours(frame[0]), ICON_FONT.sub("", page))
    frames = FRAME.findall(page)
    picture = f'<img alt="{html.escape(description)}" src="data:image/png;base64,{frames[still]}" '
    page = page.replace("<img ", picture).replace('name="points"', 'aria-label="Frame"')
    start = rf"\g<0> \1.set_frame({still % len(frames)});"
    page = re.sub(r"(anim\w+) = new Animation\([^)]*\);", start, page)
    rewind = r"if (\1.current_frame == \1.frames.length - 1) \1.first_frame(); \g<0>"
    page = re.sub(r"(anim\w+)\.play_animation\(\)", rewind, page)  # Play, on the last frame
    forms = {"text/html": page + STYLE, "image/png": frames[still], "text/plain": description}
    display(forms, raw=True)


def _player(figure: Figure, draw: Callable[[Step], object], steps: list[Step]) -> str:
    """matplotlib's player as HTML, with a frame for each step."""
    writer = HTMLWriter(fps=4, embed_frames=True, default_mode="once")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "player.html")
        with writer.saving(figure, path, dpi=130):
            for step in steps:
                draw(step)
                with fixed_layout(figure):
                    writer.grab_frame(pil_kwargs={"compress_level": 1})
        plt.close(figure)
        return path.read_text()


def _with_fewer_colours(png: str) -> str:
    """A base64 PNG with a palette of 64 colours, which is about a quarter of the size."""
    with Image.open(io.BytesIO(base64.b64decode(png))) as frame:
        small = frame.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    small.save(buffer := io.BytesIO(), "png")
    return base64.b64encode(buffer.getvalue()).decode()
