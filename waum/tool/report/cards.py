"""A card for each task: its picture or text, its file, its label, and who voted what."""

import base64
import io
from collections.abc import Iterable

from companion.plots.display import escape, html
from waum.errors import WaumError
from waum.tool.read.pictures import Pictures
from waum.tool.report.inputs import Inputs

THUMBNAIL = 128  # CSS pixels; the picture has twice as many, for sharp screens
SHOWN_ANSWERS = 6
SHOWN_WORKERS = 6  # for each answer
SHOWN_CHARACTERS = 600

GRID = "display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,24rem),1fr));gap:12px"
CARD = (
    "margin:0;padding:10px;border:1px solid #8885;border-radius:8px;display:flex;gap:10px;"
    "align-items:flex-start;font-size:14px;line-height:1.4;overflow-wrap:anywhere;text-align:left"
)


def cards(inputs: Inputs, tasks: Iterable[tuple[int, str, str]]) -> None:
    """Each task is its row in the votes, its label, and a remark on that label."""
    tasks = list(tasks)
    markup = "".join(_card(inputs, *task) for task in tasks)
    votes = inputs.votes
    plain = [
        f"{votes.task_ids[i]}: {name}, {remark}; {inputs.tally(i)}" for i, name, remark in tasks
    ]
    html(f'<div style="{GRID}">{markup}</div>', "\n".join(plain))


def _card(inputs: Inputs, row: int, label: str, remark: str) -> str:
    task = str(inputs.votes.task_ids[row])
    about = {name: values[0] for name, values in inputs.content([row]).items()}
    lines = [f"<b>Task {escape(task)}</b>"]
    if about.get("file", task) != task:
        lines.append(f'<span style="opacity:.75">{escape(about["file"], 120)}</span>')
    if "text" in about:
        look = "margin:.3em 0;padding-left:.6em;border-left:3px solid #8888;font-size:15px"
        lines.append(f'<div dir="auto" style="{look}">{_prose(about["text"])}</div>')
    lines += [f"Label: <b>{escape(label)}</b>", escape(remark, 200)]

    answers = list(inputs.voters(row).items())
    votes = [f"<b>{escape(answer)}</b>: {_some(who)}" for answer, who in answers[:SHOWN_ANSWERS]]
    if len(answers) > SHOWN_ANSWERS:
        votes.append(f"and {len(answers) - SHOWN_ANSWERS:,} other answers")
    look = "margin-top:.4em;padding-top:.3em;border-top:1px solid #8883;font-size:13px"
    lines.append(f'<div style="{look}">{"<br>".join(votes) or "No votes."}</div>')

    picture = "" if inputs.pictures is None else _thumbnail(inputs.pictures, row)
    caption = "".join(f"<div>{line}</div>" for line in lines)
    return (
        f'<figure style="{CARD}">{picture}'
        f'<figcaption style="flex:1;min-width:0">{caption}</figcaption></figure>'
    )


def _prose(text: str) -> str:
    return escape(" ".join(text.split()), SHOWN_CHARACTERS)


def _some(workers: list[object]) -> str:
    names = ", ".join(escape(worker, 30) for worker in workers[:SHOWN_WORKERS])
    more = f" and {len(workers) - SHOWN_WORKERS:,} more" if len(workers) > SHOWN_WORKERS else ""
    return f"worker{'s' * (len(workers) > 1)} {names}{more}"


def _thumbnail(pictures: Pictures, row: int) -> str:
    size = f"flex:none;width:{THUMBNAIL}px;height:{THUMBNAIL}px"
    try:
        image = pictures.open(row, 2 * THUMBNAIL)
    except WaumError:  # beside given features, a picture is only an illustration
        return f'<div style="{size}">This picture cannot be read.</div>'
    image.thumbnail((2 * THUMBNAIL, 2 * THUMBNAIL))
    image.save(stream := io.BytesIO(), "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
    name = escape(pictures.names[row], 200)
    return f'<img src="{source}" alt="{name}" style="{size};object-fit:contain;margin:0">'
