"""state.json. With known.csv and labels.csv, it is all that a folder of `waum label` remembers.

Task ids, workers and classes are held as text.
"""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, Field, TypeAdapter

from waum import WaumError, read_votes
from waum.tool.cli.options import Options

# The flags that a folder remembers, beside its files of votes and the reading flags.
REMEMBERED = ["features", "images", "text", "backbone", "feature_id", "exclude_workers", "budget"]


def new_name() -> str:
    """A browser stores the answers given in a report under the names of its folder and sample."""
    return secrets.token_hex(8)


class Sample(BaseModel):
    """Tasks that were drawn at random, for the expert to label without seeing our labels."""

    tasks: list[str]
    drawn_from: list[str]
    labels: dict[str, str] = {}  # the answers so far
    name: str = Field(default_factory=new_name)


class State(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    name: str = Field(default_factory=new_name)
    round: int = 0  # how many runs have written the folder
    inputs: dict[str, Any] = {}  # as `to_remember` gives them
    some_votes: list[tuple[str, str, str]] = []  # task, worker and label, to know the crowd again
    renamed: dict[str, str] = {}  # today's name for each class that once had another
    written: dict[str, str] = {}  # each file's digest as we wrote it, to tell if it was edited
    lists: list[dict[str, str]] = []  # the columns task and label of each review.csv so far
    samples: list[Sample] = []  # in the order in which they last gained answers
    drawn: str = ""  # the name of the sample that was drawn last, whose cards the report shows
    # For "review" and for each sample's name: the last round that read a label for each task, and
    # that label. This tells the report which of the browser's answers have been used.
    used: dict[str, dict[str, tuple[int, str]]] = {}
    # For the same names: how the keys start under which a report of release 0364754 stored answers.
    released_keys: dict[str, str] = {}
    crowd: str = Field(default="", exclude=True)  # only that release wrote this

    @property
    def drawn_sample(self) -> Sample | None:
        return next((sample for sample in self.samples if sample.name == self.drawn), None)

    @property
    def audited_sample(self) -> Sample | None:
        """The sample that gained answers last."""
        return next((sample for sample in reversed(self.samples) if sample.labels), None)

    def note_used(self, name: str, labels: dict[Any, Any]) -> None:
        for task, label in labels.items():
            self.used.setdefault(name, {})[str(task)] = (self.round, str(label))


def load_state(folder: Path) -> State:
    """The folder's state, which is blank if it has none."""
    path = folder / "state.json"
    if not path.exists():
        # Release 093e242 had no state.json, and kept these two things in the summary.
        with suppress(OSError, ValueError, KeyError, TypeError):
            summary = json.loads((folder / "summary.json").read_bytes())
            excluded = [str(worker) for worker in summary["excluded_workers"]]
            return State(inputs={"exclude_workers": excluded}, written=summary["sha256"])
        return State()
    try:
        state = State.model_validate_json(path.read_bytes())
        _check_inputs(state.inputs)
    except (ValueError, KeyError):
        raise WaumError(
            f"{path} is damaged or too new. Delete it, and give the inputs and any --gold again; "
            "the known labels are safe in known.csv"
        ) from None
    if state.crowd:
        _take_over_stored_answers(state)
    return state


def _check_inputs(inputs: dict[str, Any]) -> None:
    """Each value must have the type of its field of `Options`, or keyword of `read_votes`."""
    fields = get_type_hints(Options)
    types = get_type_hints(read_votes) | {name: fields[name] for name in ["votes", *REMEMBERED]}
    for name, value in inputs.items():
        TypeAdapter(types[name]).validate_json(json.dumps(value), strict=True)


def _take_over_stored_answers(state: State) -> None:
    """Release 0364754 stored answers under the crowd's name. Its report showed the last sample."""
    state.round = 1
    state.released_keys["review"] = f"waum/{state.crowd}/review.csv/"
    if state.samples:
        state.drawn = state.samples[-1].name
        state.released_keys[state.drawn] = f"waum/{state.crowd}/sample.csv/"
    for sample in state.samples:  # all of them shared those keys
        state.note_used(state.drawn, sample.labels)


def to_remember(options: Options, folder: Path) -> dict[str, Any]:
    """The inputs, by flag. Paths start from `folder`, so that a whole project can be moved."""

    def relative(path: Path) -> str:
        with suppress(ValueError):  # Windows has no path from one drive to another
            return Path(os.path.relpath(path, folder.resolve())).as_posix()
        return os.path.abspath(path)

    inputs = {"votes": [relative(path) for path in options.votes], **options.reading}
    for name in REMEMBERED:
        value = getattr(options, name)
        if value:
            inputs[name] = relative(value) if isinstance(value, Path) else value
    return inputs
