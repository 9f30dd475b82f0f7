"""report.html, from its template. Every text passes through `public`, and is escaped."""

import base64
import io
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from waum import Aggregation, WaumError
from waum.tool.cli.inputs import Inputs
from waum.tool.output import protected, public
from waum.tool.read import counted, warn
from waum.tool.report.notebook import notebook
from waum.tool.report.summary import about_crowd, without_paths

_JINJA = jinja2.Environment(loader=jinja2.PackageLoader("waum.tool.report", ""), autoescape=True)
_JINJA.add_extension("jinja2.ext.loopcontrols")
_JINJA.finalize = lambda value: public(value) if type(value) in (str, np.str_) else value
_JINJA.filters |= {"counted": counted, "public": public, "shell": shlex.quote}
_JINJA.filters |= {"cell": lambda name: protected(public(str(name))), "histogram": np.histogram}


def write_report(
    stage: Callable[[Path], Path], inputs: Inputs, result: Aggregation, lists: dict, parts: dict
) -> None:
    """Each task of the `lists` gets a card. The other `parts` go to the template as they are."""
    arguments, votes, folder = inputs.arguments, inputs.votes, inputs.arguments.output
    if arguments.no_report:
        if (folder / "report.html").exists():
            warn(f"the report in {folder} is from an earlier run")
        return
    side = 640 if sum(map(len, lists.values())) <= 500 else 320
    page = _JINJA.get_template("report.html.j2").render(
        parts | {name: _cards(table, inputs, side) for name, table in lists.items()},
        arguments=arguments,
        crowd=about_crowd(votes),
        labels=result.to_frame(proba=False),
        confusions=pd.DataFrame({0: result.labels[votes.task], 1: votes.label}).value_counts(),
        # A long id is quoted with its end, which may be that of a URL's query.
        warnings=[re.sub(r"…\S+'", "…'", said) for said in without_paths(arguments)],
    )
    stage(folder / "report.html").write_text(page, "utf-8", "replace")
    stage(folder / "report.ipynb").write_text(notebook(inputs))


def _cards(table: pd.DataFrame, inputs: Inputs, side: int) -> list[dict[Any, Any]]:
    cards = table.astype(object).where(table.notna(), None).to_dict("records")
    for card, row in zip(cards, inputs.rows(table), strict=True):
        card["voters"] = inputs.voters(row)
        if inputs.pictures:
            with suppress(WaumError):  # beside given features, a picture may be unreadable
                (picture := inputs.pictures.open(row, side)).thumbnail((side, side))
                picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
                card["picture"] = base64.b64encode(jpeg.getvalue()).decode()
    return cards
