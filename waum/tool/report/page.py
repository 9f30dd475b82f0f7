"""report.html and report.ipynb, from their templates."""

import base64
import io
import json
import re
import shlex
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from waum import Aggregation, WaumError
from waum.files import Stage
from waum.tool.cli.inputs import Inputs
from waum.tool.output import protected, public, short_digest
from waum.tool.read import counted, listing, warn
from waum.tool.report.summary import about_crowd, without_paths


def _cell(value: object) -> str:
    """A task or a class as the page stores it, and as it stands in the file that the page saves."""
    return protected(public(str(value)))


def _released_cell(task: object) -> str:
    """The key under which release 0364754 stored a task's answer in the browser.

    It took more texts for the query of a URL than `public` does.
    """
    query = r"\?(?=[^\s?]*=|\w{12})[^\s'\"]+"
    return _cell(re.sub(query, lambda found: f"#{short_digest(found[0])}", str(task)))


def _picture(inputs: Inputs, row: int, side: int) -> str:
    """A task's picture as a JPEG in base 64. Beside given features, it may prove unreadable."""
    assert inputs.pictures
    try:
        picture = inputs.pictures.open(row, side)
    except WaumError:
        return ""
    picture.thumbnail((side, side))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return base64.b64encode(jpeg.getvalue()).decode()


_TEXT = jinja2.Environment(loader=jinja2.PackageLoader("waum.tool.report"))
_TEXT.globals.update(picture=_picture, histogram=np.histogram)
_TEXT.filters.update(
    cell=_cell,
    released_cell=_released_cell,
    counted=counted,
    listing=listing,
    public=public,
    shell=shlex.quote,
    repr=repr,
    share="{:.0%}".format,
    number="{:,}".format,
)
# On the page, every text passes through `public`, and is then escaped.
_PAGE = _TEXT.overlay(
    autoescape=True,
    finalize=lambda value: public(value) if type(value) in (str, np.str_) else value,
)


def in_short(**values: Any) -> dict[str, str]:
    """A few sentences on each topic, for the terminal and for the top of the page."""
    template = _TEXT.get_template("in_short.txt.j2")
    context = template.new_context(values)
    sentences = {topic: "".join(block(context)) for topic, block in template.blocks.items()}
    return {topic: " ".join(text.split()) for topic, text in sentences.items()}


def write_report(
    stage: Stage, folder: Path, inputs: Inputs, result: Aggregation, warned: list[str], **parts: Any
) -> None:
    """The `parts` go to the command's template, whose first lines list them."""
    options, votes = inputs.options, inputs.votes
    if options.no_report:
        if (folder / "report.html").exists():
            warn("report.html is from an earlier run")
        return
    pairs = pd.DataFrame({"label": result.labels[votes.task], "answer": votes.label})
    page = _PAGE.get_template(f"{options.command}.html.j2").render(
        parts,
        inputs=inputs,
        folder=folder.resolve(),
        crowd=about_crowd(votes),
        labels=result.to_frame(proba=False),
        confusions=pairs.value_counts(),
        warnings=without_paths(warned, options),
    )
    stage(folder / "report.html").write_text(page, "utf-8", "replace")
    stage(folder / "report.ipynb").write_text(_notebook(inputs))


def _notebook(inputs: Inputs) -> str:
    """The run as public calls, to go on from. It is not executed."""
    source = _TEXT.get_template("notebook.py.j2").render(inputs=inputs)
    title, *code = source.split("\n\n# %%\n")
    cells: list[dict] = [{"cell_type": "markdown", "metadata": {}, "source": title}]
    for each in code:
        not_run: dict = {"execution_count": None, "outputs": []}
        cells.append({"cell_type": "code", "metadata": {"tags": []}, "source": each, **not_run})
    cells[1]["metadata"]["tags"] = ["parameters"]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells})
