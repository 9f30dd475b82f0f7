"""The report's sentences, tables and pictures, as HTML.

All that a user wrote passes through `_text`. Markdown is avoided on purpose: it would give a
meaning to the stars, dollars and brackets in an id.
"""

import base64
import html
import io
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from waum.errors import WaumError, WaumWarning
from waum.formats.pictures import Pictures
from waum.report.findings import Findings

THUMBNAIL = 160
MAX_ROWS = 40
MAX_CLASSES = 15  # in a confusion matrix; past this, the commonest mistakes are listed
SHARES = {"accuracy", "share pruned", "share of its votes"}


def _text(value: Any, longest: int = 60) -> str:
    text = re.sub(r"[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", str(value))
    half = longest // 2
    return html.escape(text if len(text) <= longest else f"{text[:half]}…{text[-half:]}")


def _show(markup: str, plain: str) -> None:
    markup = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    display({"text/html": markup, "text/plain": plain}, raw=True)


def say(sentence: str) -> None:
    _show(f"<p>{_text(sentence, 5000)}</p>", sentence)


def warn(sentence: str) -> None:
    look = "border-left:4px solid #D55E00;background:#D55E0018;padding:.5em .8em"
    _show(f'<p style="{look}"><b>Warning.</b> {_text(sentence, 5000)}</p>', sentence)


@contextmanager
def remarks() -> Iterator[None]:
    """Show, as part of the report, what waum says and warns of inside this block."""
    handler, log = logging.Handler(), logging.getLogger("waum")
    handler.emit = lambda record: say(record.getMessage())  # type: ignore[method-assign]
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", WaumWarning)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    for message in dict.fromkeys(str(w.message) for w in caught if w.category is WaumWarning):
        warn(message)


def figure(drawing: Figure, description: str) -> None:
    """A plot, with a description for those who cannot see it."""
    drawing.savefig(stream := io.BytesIO(), format="png", dpi=130)
    plt.close(drawing)
    png = base64.b64encode(stream.getvalue()).decode()
    about = {"alt": description, "width": round(85 * drawing.get_figwidth())}
    display({"image/png": png, "text/plain": description}, metadata={"image/png": about}, raw=True)


def table(frame: pd.DataFrame) -> None:
    def cell(name: str, value: Any) -> str:
        if name in SHARES:
            return f"{value:.0%}"
        if isinstance(value, bool):
            return "yes" if value else ""
        if name in ("task", "worker", "class", "label", "answer") or isinstance(value, str):
            return _text(value, 200 if name == "votes" else 60)
        return f"{value:,}" if isinstance(value, int) else "" if value != value else f"{value:z.2f}"

    head = "".join(f"<th>{_text(name.replace('_', ' '))}</th>" for name in frame.columns)
    rows = [
        "".join(f"<td>{cell(name, value)}</td>" for name, value in row.items())
        for row in frame.head(MAX_ROWS).to_dict("records")
    ]
    more = f"<p>… and {len(frame) - MAX_ROWS:,} more.</p>" if len(frame) > MAX_ROWS else ""
    _show(_table(head, rows) + more, frame.head(MAX_ROWS).round(2).to_string(index=False))


def _table(head: str, rows: Iterable[str], caption: str = "") -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    caption = f"<caption>{caption}</caption>" if caption else ""
    grid = f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div style="overflow-x:auto;max-width:100%">{grid}</div>'


def doubtful_tasks(found: Findings, pictures: Pictures | None, count: int) -> None:
    """The tasks of lowest WAUM with their votes: cards if there are pictures, or else a table."""
    votes = found.scores.votes
    order = np.argsort(found.tasks["waum"].to_numpy(), kind="stable")
    lowest = order[votes.votes_per_task[order] > 0][:count]
    frame = found.tasks.iloc[lowest][["task", "waum", "pruned", "label"]].copy()
    frame["votes"] = [_tally(votes.classes, votes.label[votes.task == i]) for i in lowest]
    if pictures is None:
        table(frame.rename(columns={"waum": "WAUM"}))
        return
    cards = [
        f'<figure style="margin:0;width:{THUMBNAIL}px;font-size:13px;overflow-wrap:anywhere">'
        f"{_thumbnail(pictures, i)}<figcaption><b>{_text(task)}</b><br>"
        f"WAUM {waum:z.2f}, {'pruned' if pruned else 'kept'}<br>label: {_text(label)}<br>"
        f"votes: {_text(tally, 200)}</figcaption></figure>"
        for i, (task, waum, pruned, label, tally) in zip(
            lowest, frame.itertuples(index=False), strict=True
        )
    ]
    _show(_side_by_side(cards), frame.round(2).to_string(index=False))


def _tally(classes: Any, labels: Any, most: int = 5) -> str:
    kinds, counts = np.unique(labels, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    shown = [f"“{classes[kinds[j]]}”\u00a0×{counts[j]}" for j in order[:most]]
    return ", ".join(shown) + (", …" if len(order) > most else "")


def _thumbnail(pictures: Pictures, i: int) -> str:
    try:
        image = pictures.open(i, THUMBNAIL)
    except WaumError:  # beside given features, a picture is only an illustration
        return f"<p>{_text(pictures.names[i])} cannot be read.</p>"
    image.thumbnail((2 * THUMBNAIL, 2 * THUMBNAIL))
    image.save(stream := io.BytesIO(), "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
    look = f"width:{THUMBNAIL}px;height:{THUMBNAIL}px;object-fit:contain;display:block"
    name = _text(pictures.names[i], 200)
    return f'<img src="{source}" alt="{name}" title="{name}" style="{look}">'


def _side_by_side(parts: Iterable[str]) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;gap:14px">{"".join(parts)}</div>'


def confusions(found: Findings, workers: Iterable[int] | None = None) -> None:
    """Votes by their task's label and their answer: the crowd's, or each of these workers'."""
    votes = found.scores.votes
    pairs = pd.DataFrame({"label": found.estimate.labels[votes.task], "answer": votes.label})
    if votes.n_classes > MAX_CLASSES:
        if workers is None:
            _commonest_mistakes(pairs, votes.classes)
        return
    groups = {"All the workers": pairs}
    if workers is not None:
        groups = {f"Worker {votes.worker_ids[j]}": pairs[votes.worker == j] for j in workers}
    grids = [_grid(title, group, votes.classes) for title, group in groups.items()]
    _show(_side_by_side(grids), f"Confusions of: {', '.join(groups)}")


def _grid(title: str, pairs: pd.DataFrame, classes: Any) -> str:
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (pairs["label"], pairs["answer"]), 1)
    names = [_text(name, 24) for name in classes]
    upright = (
        "writing-mode:vertical-rl;transform:rotate(180deg)" if max(map(len, names)) > 3 else ""
    )
    head = "<th></th>" + "".join(f'<th><div style="{upright}">{n}</div></th>' for n in names)
    rows = []
    for name, row in zip(names, counts, strict=True):
        cells = [
            f'<td style="background:rgba(0,114,178,{share:z.2f});padding:3px 6px'
            f'{";color:white" if share > 0.7 else ""}">{f"{n:,}" if n else ""}</td>'
            for n, share in zip(row, row / max(row.sum(), 1), strict=True)
        ]
        rows.append(f"<th>{name}</th>{''.join(cells)}")
    return _table(head, rows, _text(title))


def _commonest_mistakes(pairs: pd.DataFrame, classes: Any) -> None:
    wrong = (
        pairs[pairs["label"] != pairs["answer"]].value_counts().head(15).reset_index(name="votes")
    )
    if wrong.empty:
        say("No vote differs from its task's class.")
        return
    wrong["share of its votes"] = wrong["votes"] / wrong["label"].map(pairs["label"].value_counts())
    say(f"With {len(classes):,} classes the matrix is too large; these are its commonest mistakes.")
    table(wrong.assign(label=classes[wrong["label"]], answer=classes[wrong["answer"]]))
