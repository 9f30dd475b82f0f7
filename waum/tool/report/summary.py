"""summary.json: what a data card needs to say about a set of labels."""

from typing import Any

import numpy as np
from nltk.metrics.agreement import AnnotationTask

from waum import __version__
from waum.tool.report.labelled import Labelled
from waum.votes import Votes


def krippendorff_alpha(votes: Votes) -> float | None:
    """The workers' agreement on unordered classes: 1 is perfect, 0 is what chance would give.

    It is undefined unless the tasks with two votes or more hold two different answers.
    """
    paired = votes.votes_per_task[votes.task] > 1
    if len(np.unique(votes.label[paired])) < 2:
        return None
    triples = (codes[paired].tolist() for codes in (votes.worker, votes.task, votes.label))
    return float(AnnotationTask(zip(*triples, strict=True)).alpha())


def summarise(labelled: Labelled) -> dict[str, Any]:
    inputs, result, audit = labelled.inputs, labelled.result, labelled.audit
    votes, workers, has_label = inputs.votes, labelled.workers, labelled.result.has_label
    per_class = np.bincount(result.labels[has_label], minlength=votes.n_classes)
    summary = {
        "waum_version": __version__,
        "tasks": votes.n_tasks,
        "workers": int(np.count_nonzero(votes.votes_per_worker)),
        "votes": votes.n_votes,
        "classes": votes.classes.tolist(),
        "votes_per_task": _spread(votes.votes_per_task),
        "votes_per_worker": _spread(votes.votes_per_worker[votes.votes_per_worker > 0]),
        "reading_notes": dict(votes.notes),
        "krippendorff_alpha": krippendorff_alpha(votes),
        "method": result.method,
        "features": None,
        "labels_per_class": dict(zip(map(str, votes.classes), per_class.tolist(), strict=True)),
        "tasks_without_label": int((~has_label).sum()),
        "known_labels": len(labelled.known),
        "mean_confidence": float(labelled.estimate.confidence[has_label].mean()),
        "calibrated": labelled.estimate is not result,
        "audit": None,
        "review": {
            "tasks": len(labelled.queue),
            "actions": labelled.queue["action"].value_counts().to_dict(),
        },
        "suspected_spammers": workers["worker"][workers["suspected_spammer"]].tolist(),
        "excluded_workers": list(inputs.excluded),
        "changes": labelled.changes and labelled.changes.as_dict(),
    }
    if inputs.x is not None:
        summary["features"] = {
            "source": inputs.origin,
            "dimensions": inputs.x[0].size,
            "helped": bool(result.features_helped),
        }
    if audit is not None:
        summary["audit"] = {
            "accuracy": float(audit.accuracy),
            "interval": [float(end) for end in audit.interval],
            "sample_size": int(audit.n),
            "random_sample": bool(audit.random_sample),
        }
    return summary


def _spread(counts: Any) -> dict[str, float]:
    return {"min": int(counts.min()), "median": float(np.median(counts)), "max": int(counts.max())}
