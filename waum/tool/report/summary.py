"""summary.json, for a data card: it names no worker and no path. And the same in sentences."""

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum import Votes, __version__
from waum.aggregate.tables import tally
from waum.embed.cache import cache_file
from waum.tool.cli.inputs import Inputs
from waum.tool.output import public
from waum.tool.read import counted, listing

# Where a warning gives ids: in quotes, as an example, or as the members of blocs.
_NAMED = r"(?<!\w)(['\"]).*?\1(?!\w)|(?<=such as )\S+|(?<=blocs \().*(?=\))"


def summarise(inputs: Inputs, result: Any, workers: pd.DataFrame, queue: pd.DataFrame) -> dict:
    arguments, votes, features = inputs.arguments, inputs.votes, None
    if inputs.x is not None:
        features = {"source": Path(arguments.features or inputs.backbone).name}
        features |= {"dimensions": inputs.x[0].size, "helped": result.features_helped}
    ids = set(map(str, votes.worker_ids))  # a file may be named after its worker
    per_class = np.bincount(result.labels[result.has_label], minlength=votes.n_classes).tolist()
    notes = pd.Series(votes.notes, dtype=int).groupby(lambda what: what.partition(" (")[0]).sum()
    return about_crowd(votes) | {
        "votes_files": ["…" if path.stem in ids else public(path.name) for path in arguments.votes],
        "reading_notes": notes.to_dict(),  # without the columns' names, which may be workers'
        "method": result.method,
        "features": features,
        "known_labels": 0 if result.known is None else int(result.known.sum()),
        "excluded_workers": len(inputs.excluded),
        "seed": arguments.seed,
        "labels_per_class": dict(zip(map(str, votes.classes), per_class, strict=True)),
        "tasks_without_label": votes.n_tasks - sum(per_class),
        "mean_confidence": float(result.confidence[result.has_label].mean()),
        "review": {"tasks": len(queue), "actions": queue["action"].value_counts().to_dict()},
        "suspected_spammers": int(workers["suspected_spammer"].sum()),
        "blocs": [len(bloc) for bloc in result.blocs],
        "warnings": [public(re.sub(_NAMED, "…", said)) for said in without_paths(arguments)],
    }


def in_short(summary: dict[str, Any], result: Any) -> Iterator[str]:
    """For the terminal, and the top of the report."""
    tasks = counted(summary["tasks"] - summary["tasks_without_label"], "task")
    known = counted(summary["known_labels"], "known label")
    yield f"Labelled {tasks} from the {result.method}, with {known}."
    if audit := summary["audit"]:
        (low, high), covered = audit["interval"], audit["tasks_covered"]
        measured = (
            f"On {audit['sample_size']:,} gold labels, the accuracy is {audit['accuracy']:.1%}"
        )
        interval = f"95% interval: {low:.1%} to {high:.1%}"
        yield f"{measured} ({interval if audit['random_sample'] else 'on these alone'})."
        if covered < summary["tasks"]:
            yield f"That covers only the {covered:,} tasks that the sample was drawn from."
        if audit["before_known_labels"]:
            yield "It leaves aside the known labels given since the draw, as some are the sample's."
        if audit["left_blank"]:
            yield f"Rows left blank: {audit['left_blank']:,}. Skipped ones widen the interval."
    elif summary["votes_per_task"]["max"] > 1:
        yield f"By the model's own estimate, {1 - summary['mean_confidence']:.0%} are wrong."
    if result.believed is not None:  # until then, a warning names the blocs
        blocs = [listing(bloc) for bloc in result.blocs]
        favoured = blocs.pop(result.believed)
        yield f"Workers err in blocs. The known labels favour {favoured} over {'; '.join(blocs)}."
    if changes := summary["changes"]:
        news = {"known label": changes["newly_known"], "vote": changes["votes"]}
        news["task"] = changes["new_tasks"] - changes["dropped_tasks"]
        said = [
            counted(abs(n), f"{'new' if n > 0 else 'fewer'} {of}") for of, n in news.items() if n
        ]
        said.append(f"{counted(changes['labels_changed'], 'label')} changed")
        yield f"Since the last run: {'; '.join(said)}."


def about_crowd(votes: Votes) -> dict[str, Any]:
    per_worker = pd.Series(votes.votes_per_worker[votes.votes_per_worker > 0])
    return {
        "waum_version": __version__,
        "tasks": votes.n_tasks,
        "workers": len(per_worker),
        "votes": votes.n_votes,
        "classes": votes.classes.tolist(),
        "votes_per_task": pd.Series(votes.votes_per_task).agg(["min", "median", "max"]).to_dict(),
        "votes_per_worker": per_worker.agg(["min", "median", "max"]).to_dict(),
        "krippendorff_alpha": krippendorff_alpha(votes),
    }


def krippendorff_alpha(votes: Votes) -> float | None:
    """One minus the disagreement within tasks over that between any two votes, for unordered
    classes. A task's only vote does not count. None if the others are all the same."""
    counts = tally(votes)[votes.votes_per_task > 1]
    per_task, per_class = counts.sum(axis=1), counts.sum(axis=0)
    within = ((per_task**2 - (counts * counts).sum(axis=1)) / (per_task - 1)).sum()
    between = per_class.sum() ** 2 - per_class @ per_class
    return float(1 - (per_class.sum() - 1) * within / between) if between else None


def without_paths(arguments: Namespace) -> list[str]:
    """The run's warnings, in which a file has only its name."""
    values = [*vars(arguments).values(), *arguments.votes, *getattr(arguments, "known", [])]
    paths = [path for path in [*values, cache_file()] if isinstance(path, Path)]
    folders = sorted({str(path.parent / "_")[:-1] for path in paths}, key=len, reverse=True)
    return [re.sub("|".join(map(re.escape, folders)), "", said) for said in arguments.warnings]
