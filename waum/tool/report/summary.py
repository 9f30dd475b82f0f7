"""summary.json, for a data card: it names no worker and no path."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from waum import Votes, __version__
from waum.aggregate.tables import tally
from waum.embed.cache import cache_file
from waum.tool.cli.inputs import Inputs, has_workers
from waum.tool.cli.options import Options
from waum.tool.output import public

# Where a warning gives ids: in quotes, as an example, or as the members of blocs.
_IDS = r"(?<!\w)(['\"]).*?\1(?!\w)|(?<=such as )\S+|(?<=blocs \().*(?=\))"


def summarise(
    inputs: Inputs, result: Any, workers: pd.DataFrame, queue: pd.DataFrame, warned: list[str]
) -> dict[str, Any]:
    options, votes, features = inputs.options, inputs.votes, None
    if inputs.x is not None:
        features = {
            "source": Path(options.features or inputs.backbone).name,
            "dimensions": inputs.x[0].size,
            "helped": result.features_helped,
        }
    ids = set(map(str, votes.worker_ids))  # a file may be named after its worker
    per_class = {str(name): int((result.labels == k).sum()) for k, name in enumerate(votes.classes)}
    notes = pd.Series(votes.notes, dtype=int).groupby(lambda what: what.partition(" (")[0]).sum()
    return about_crowd(votes) | {
        "votes_files": ["…" if path.stem in ids else public(path.name) for path in options.votes],
        "reading_notes": notes.to_dict(),  # without the columns' names, which may be workers'
        "method": result.method,
        "features": features,
        "known_labels": int(result.known.sum()),
        "excluded_workers": len(inputs.excluded),
        "seed": options.seed,
        "labels_per_class": per_class,
        "tasks_without_label": votes.n_tasks - sum(per_class.values()),
        "mean_confidence": result.confidence[result.has_label].mean(),
        "review": {"tasks": len(queue), "actions": queue["action"].value_counts().to_dict()},
        "suspected_spammers": int(workers["suspected_spammer"].sum()),
        "blocs": [len(bloc) for bloc in result.blocs],
        "warnings": [public(re.sub(_IDS, "…", said)) for said in without_paths(warned, options)],
    }


def about_crowd(votes: Votes) -> dict[str, Any]:
    per_worker = pd.Series(votes.votes_per_worker[votes.votes_per_worker > 0])
    return {
        "waum_version": __version__,
        "tasks": votes.n_tasks,
        "workers": len(per_worker) if has_workers(votes) else 0,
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
    differing_pairs = per_task**2 - (counts * counts).sum(axis=1)
    within = (differing_pairs / (per_task - 1)).sum()
    between = per_class.sum() ** 2 - per_class @ per_class
    return 1 - (per_class.sum() - 1) * within / between if between else None


def without_paths(warned: list[str], options: Options) -> list[str]:
    """The run's warnings, without the folders above its files, which may hold a person's name."""
    values = [*vars(options).values(), *options.votes, *options.known, *options.gold, cache_file()]
    folders = {f"{path.parent}{os.sep}" for path in values if isinstance(path, Path)}
    longest_first = sorted(folders, key=len, reverse=True)
    any_folder = r"(?<![\w/.:])(" + "|".join(map(re.escape, longest_first)) + ")"
    # A long id is quoted with its end, which may be that of a URL's query, so that goes too.
    return [re.sub(rf"{any_folder}|(?<=…)\S+(?=')", "", said) for said in warned]
