"""The report's steps, tables and cards, as HTML.

All that a user wrote passes through `escape`. Markdown is avoided on purpose: it would give a
meaning to the stars, dollars and brackets in an id.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from companion.plots import display
from companion.plots.display import MAX_SENTENCE, escape, figure, html
from waum.ids import positions
from waum.tool.read.pictures import Pictures
from waum.tool.report.advice import Step
from waum.tool.report.cards import cards
from waum.tool.report.findings import Findings
from waum.tool.report.inputs import Inputs
from waum.tool.report.labelled import Labelled
from waum.tool.report.notes import Notes

__all__ = ["figure"]  # the notebook takes it from here too

MATRIX_CLASSES = 15  # with more, the commonest mistakes are listed in place of a confusion matrix
SHARES = {"accuracy", "confidence", "share pruned", "share of its votes"}
NAMES = {"task", "worker", "class", "label", "previous_label", "answer"}
ACTIONS = {
    "more votes": "More votes may settle it.",
    "expert": "It needs an expert.",
    "ambiguous": "It seems ambiguous in itself.",
}


def say(sentence: str) -> None:
    html(f"<p>{escape(sentence, MAX_SENTENCE)}</p>", sentence)


def warn(sentence: str) -> None:
    look = "border-left:4px solid #D55E00;background:#D55E0018;padding:.5em .8em"
    html(f'<p style="{look}"><b>Warning.</b> {escape(sentence, MAX_SENTENCE)}</p>', sentence)


@contextmanager
def remarks() -> Iterator[None]:
    """Show what waum logs and warns of inside this block as part of the page."""
    notes = Notes()
    with notes.taking():
        yield
    for message in notes.messages:
        say(message)
    for warning in notes.warnings:
        warn(warning)


def steps(advice: list[Step]) -> None:
    """A numbered list. What stands between backticks is shown as code."""
    items = []
    for heading, text in advice:
        prose = re.sub(r"`((?:--|waum )[^`]*)`", r"<code>\1</code>", escape(text, MAX_SENTENCE))
        items.append(f'<li style="margin:.5em 0"><b>{escape(heading, 200)}</b> {prose}</li>')
    plain = "\n".join(f"{n}. {heading} {text}" for n, (heading, text) in enumerate(advice, 1))
    html(f'<ol style="padding-left:1.4em">{"".join(items)}</ol>', plain)


def table(frame: pd.DataFrame, most: int = 40) -> None:
    """The first rows, with shares as percentages."""
    cells = {
        name.replace("_", " "): [_formatted(name, value) for value in column.tolist()]
        for name, column in frame.head(most).items()
    }
    display.table(pd.DataFrame(cells))
    if len(frame) > most:
        say(f"… and {len(frame) - most:,} more.")


def _formatted(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if column in NAMES or isinstance(value, str):
        return str(value) if len(str(value)) <= 200 else f"{str(value)[:200]}…"
    if column in SHARES:
        return f"{value:.0%}"
    return f"{value:,}" if isinstance(value, int) else f"{value:z.2f}"


def workers(rows: pd.DataFrame) -> None:
    """Some rows of the workers' table, with each accuracy's interval."""
    ends = zip(rows["accuracy_low"], rows["accuracy_high"], strict=True)
    intervals = ["" if np.isnan(low) else f"{low:.0%} to {high:.0%}" for low, high in ends]
    if len(rows):
        table(rows[["worker", "votes", "accuracy"]].assign(**{"95% interval": intervals}))


def tasks_to_check(labelled: Labelled, count: int) -> None:
    """The head of the review list."""
    head = labelled.queue.head(count)
    if head.empty:
        say("Nothing is left to check.")
    rows = positions(head["task"].to_numpy(), labelled.inputs.votes.task_ids)
    labels = ["none" if pd.isna(label) else str(label) for label in head["label"].tolist()]
    why = [
        f"{confidence:.0%} sure. {ACTIONS[action]}"
        for confidence, action in zip(head["confidence"], head["action"], strict=True)
    ]
    cards(labelled.inputs, zip(rows, labels, why, strict=True))


def changes(labelled: Labelled) -> None:
    """A section on the labels that changed since the last run, if there was one."""
    if labelled.changes is not None and len(changed := labelled.changes.labels):
        html("<h2>What changed</h2>", "What changed")
        say(f"{labelled.changes} changes.csv lists them all.")
        table(changed.sort_values(["known", "confidence"], ascending=[True, False]), most=10)


def doubtful_tasks(
    found: Findings, pictures: Pictures | None, count: int, texts: list[str] | None = None
) -> None:
    """The tasks of lowest WAUM."""
    votes, waum = found.scores.votes, found.tasks["waum"].to_numpy()
    order = np.argsort(waum, kind="stable")
    rows = order[votes.votes_per_task[order] > 0][:count]
    labels = map(str, votes.classes[found.labels[rows]])
    why = [f"WAUM {waum[row]:z.2f}, {'pruned' if found.pruned[row] else 'kept'}." for row in rows]
    cards(Inputs(votes, pictures=pictures, texts=texts), zip(rows, labels, why, strict=True))


def _side_by_side(parts: Iterable[str]) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;gap:14px">{"".join(parts)}</div>'


def confusions(found: Findings | Labelled, workers: Iterable[int] | None = None) -> None:
    """Votes by their task's label and their answer: the crowd's, or each of these workers'."""
    votes = found.estimate.votes
    pairs = pd.DataFrame({"label": found.estimate.labels[votes.task], "answer": votes.label})
    if votes.n_classes > MATRIX_CLASSES:
        if workers is None:
            _commonest_mistakes(pairs, votes.classes)
        return
    groups = {"All the workers": pairs}
    if workers is not None:
        groups = {f"Worker {votes.worker_ids[j]}": pairs[votes.worker == j] for j in workers}
    grids = [_grid(title, group, votes.classes) for title, group in groups.items()]
    html(_side_by_side(grids), f"Confusions of: {', '.join(groups)}")


def _grid(title: str, pairs: pd.DataFrame, classes: Any) -> str:
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (pairs["label"], pairs["answer"]), 1)
    names = [escape(name, 24) for name in classes]
    upright = (
        "writing-mode:vertical-rl;transform:rotate(180deg)" if max(map(len, names)) > 3 else ""
    )
    head = "<th></th>" + "".join(f'<th><div style="{upright}">{n}</div></th>' for n in names)
    rows = []
    for name, row in zip(names, counts, strict=True):
        cells = [
            f'<td style="background:rgba(0,114,178,{share:z.2f})'
            f'{";color:white" if share > 0.7 else ""}">{f"{n:,}" if n else ""}</td>'
            for n, share in zip(row, row / max(row.sum(), 1), strict=True)
        ]
        rows.append(f"<th>{name}</th>{''.join(cells)}")
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    grid = f"<caption>{escape(title)}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<div style="overflow-x:auto;max-width:100%"><table>{grid}</table></div>'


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
