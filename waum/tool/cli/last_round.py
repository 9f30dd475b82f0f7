"""How a round of `waum label` takes over from the last: its inputs, its crowd and its labels."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from waum import Votes, WaumError, majority_vote
from waum.tool.cli.options import Options
from waum.tool.cli.state import REMEMBERED, State, load_state, new_name, to_remember
from waum.tool.cli.terminal import log
from waum.tool.output import unescaped
from waum.tool.read import read_table, warn

NOTED_VOTES = 200  # by which a folder knows its crowd again
FEWEST_FOUND = 20  # of those, that a later round must find


@dataclass(frozen=True)
class LastRound:
    """What the previous run left. This run brings `state` up to date, and writes it back."""

    folder: Path | None
    state: State
    known_files: list[Path]  # the known.csv of any other folder, and then that of this one
    labels: pd.DataFrame | None = None  # its labels.csv as text, indexed by task


def find_last_round(options: Options) -> LastRound:
    """What the previous run left in the output folder.

    For a new folder, we look beside a review.csv that was given as --known. If there is both, the
    other folder only adds its known labels.
    """
    folders = []
    for file in options.known:
        is_among_results = (file.parent / "labels.csv").exists()
        if file.stem.startswith("review") and is_among_results and load_state(file.parent).written:
            folders.append(file.parent)
    own = options.output
    if own and any((own / name).exists() for name in ("state.json", "labels.csv", "known.csv")):
        folders.insert(0, own)
    if not folders:
        return LastRound(None, State(), [])

    folder, state, labels = folders[0], load_state(folders[0]), None
    if folder != own:  # the answers that a browser holds stay with the other folder's report
        state.name = new_name()
        state.released_keys = {}
    with suppress(WaumError, OSError, KeyError):  # a file or a column may have been deleted
        labels = read_table(folder / "labels.csv")[["task", "label", "votes", "known"]]
        labels = labels.map(unescaped).drop_duplicates("task").set_index("task")
        if not state.lists:  # earlier releases did not note their review lists
            listed = read_table(folder / "review.csv")["task"].map(unescaped)
            state.lists.append(labels["label"].filter(listed).to_dict())
    known_files = [each / "known.csv" for each in reversed(folders)]
    return LastRound(folder, state, known_files, labels)


def with_remembered(given: Options, last: LastRound) -> Options:
    """The options, completed by the files and flags that the last round had."""
    if last.folder is None:
        return given
    flags = _inputs_from_here(last.state, last.folder.resolve())
    earlier = flags.pop("votes")
    for name in given.forget:
        if _absolute(name) in earlier:
            earlier.remove(_absolute(name))
        elif name != "gold" and flags.pop(name.removeprefix("no-").replace("-", "_"), None) is None:
            raise WaumError(f"--forget {name}: the folder remembers no such file or flag")
    if given.features:
        flags.pop("backbone", None)
    for name in to_remember(given, last.folder):  # a flag that is given again replaces its value
        flags.pop(name, None)

    named = list(map(_absolute, given.votes))
    if named and set(named).isdisjoint(earlier):  # only other files of votes are named
        earlier = []
    if kept := [str(path) for path in earlier if path not in named] + list(flags):
        log.info(f"Kept from the last round, until you --forget them: {', '.join(kept)}")
    fields = {name: flags.pop(name) for name in REMEMBERED if name in flags}
    votes = list(dict.fromkeys(earlier + named))
    return replace(given, votes=votes, reading=flags | given.reading, **fields)


def _inputs_from_here(state: State, folder: Path) -> dict[str, Any]:
    """The remembered inputs. Their paths are stored from the folder, and come back absolute."""
    inputs = dict(state.inputs)
    for name, value in state.inputs.items():
        is_model_folder = name == "backbone" and (folder / value).is_dir()
        if name in ("features", "images", "text") or is_model_folder:
            inputs[name] = _absolute(folder / value)
    inputs["votes"] = [_absolute(folder / name) for name in inputs.get("votes", [])]
    return inputs


def _absolute(path: Path | str) -> Path:
    return Path(os.path.abspath(path))


def recognise(last: LastRound, votes: Votes) -> None:
    """Refuse another crowd, even if it uses the same ids. Note any class that has a new name."""
    state = last.state
    # `then` has some labels of the last round, and `now` has today's for the same tasks.
    if state.some_votes:
        then = pd.DataFrame(state.some_votes, columns=["task", "worker", "then"])
        is_noted = pd.Index(votes.task_ids).astype(str).isin(then["task"])
        now = _first_votes(votes.to_frame()[is_noted[votes.task]]).astype(str)
        least_agreement = 0.8
    elif last.labels is not None:  # without a state.json, we can only compare labels
        then = last.labels["label"].reset_index(name="then").query("then != ''")
        now = majority_vote(votes).to_frame(proba=False).dropna().astype(str)
        least_agreement = 0.1
    else:
        return
    from sklearn.metrics import adjusted_rand_score  # it is slow to import

    both = then.merge(now)
    classes = [str(name) for name in votes.classes]
    # A class that is gone has become the one that its votes now have most often.
    gone = both[~both["then"].isin(classes)]
    new_names = dict(gone.value_counts(["then", "label"], ascending=True).index)
    # This is 1 if the two group the votes alike, under whatever names, and 0 by chance.
    agreement = adjusted_rand_score(both["then"].replace(new_names), both["label"])
    if len(both) < min(len(then) / 2, FEWEST_FOUND) or agreement < least_agreement:
        raise WaumError(
            f"{last.folder} holds the results of another crowd, so choose another folder. To add "
            "votes to that crowd, name their file after its earlier ones"
        )
    if len(both) < 0.98 * len(then):
        warn(f"about {1 - len(both) / len(then):.0%} of the last round's votes are gone")

    renamed = {old: new_names.get(new, new) for old, new in state.renamed.items()} | new_names
    state.renamed = {old: new for old, new in renamed.items() if old not in classes}
    for sample in state.samples:
        sample.labels = {task: new_names.get(k, k) for task, k in sample.labels.items()}


def some_votes(votes: Votes) -> list[tuple[str, str, str]]:
    """Votes drawn at random, and one for each class, for the next round to `recognise`."""
    shuffled = _first_votes(votes.to_frame()).sample(frac=1, random_state=0)
    noted = pd.concat([shuffled.head(NOTED_VOTES), shuffled.drop_duplicates("label")])
    return list(noted.astype(str).itertuples(index=False, name=None))


def _first_votes(table: pd.DataFrame) -> pd.DataFrame:
    """Where a worker voted twice on a task, we compare only the first of those votes."""
    return table.drop_duplicates(["task", "worker"])


def as_text(table: Any) -> Any:
    """A table or a column as it is read back from its file, with "" for a blank."""
    return table.astype(str).where(table.notna(), "")


def changes_since(last: LastRound, labels: pd.DataFrame) -> tuple[pd.DataFrame, dict | None]:
    """The table of changes.csv, and the counts for the summary. A first round has neither."""
    if last.labels is None:
        return pd.DataFrame(), None
    then = last.labels.reindex(labels["task"].astype(str)).reset_index()
    was_there = then["label"].notna()
    table = labels[["task", "label", "confidence", "known"]].copy()
    table.insert(1, "previous_label", then["label"].replace(last.state.renamed))
    table = table[was_there & (table["previous_label"] != as_text(labels["label"]))]
    was_known = then["known"].str.lower() == "true"
    votes_then = pd.to_numeric(last.labels["votes"], "coerce")
    return table, {
        "labels_changed": len(table),
        "newly_known": int(labels["known"].sum() - was_known.sum()),
        "votes": int(labels["votes"].sum() - votes_then.sum()),
        "new_tasks": int((~was_there).sum()),
        "dropped_tasks": len(last.labels) - int(was_there.sum()),
    }
