"""peerannot's answers.json: {task: {worker: label}}."""

from collections.abc import Iterable
from typing import Any

from waum.errors import WaumError
from waum.formats.ballots import Ballots, Box
from waum.formats.load import Repeating, as_cell
from waum.formats.names import quoted


def read(tasks: dict[str, Any]) -> Ballots:
    box = Box()
    for number, (task, answers) in enumerate(_items(tasks), start=1):
        if not isinstance(answers, dict):
            raise WaumError(
                f"the entry {quoted(task)} is not an object of workers and their labels; "
                'the layout must be {"task": {"worker": label}}'
            )
        box.tasks.append(as_cell(task))
        for worker, label in _items(answers):
            choices = label if isinstance(label, list) else [label]
            if any(isinstance(choice, dict | list) for choice in choices):
                raise WaumError(
                    f"the answer of worker {quoted(worker)} to task {quoted(task)} is not a label"
                )
            box.add(as_cell(task), as_cell(worker), choices, number)
    return box.ballots()


def _items(entries: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    return entries.pairs if isinstance(entries, Repeating) else entries.items()
