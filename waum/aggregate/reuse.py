"""Label new tasks with the confusions that were fitted on earlier ones."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np

from waum.aggregate import sparse
from waum.aggregate.dawid_skene import FLOOR, Answers, log_likelihood, posterior
from waum.aggregate.result import Aggregation, Floats
from waum.aggregate.tables import SparseConfusions, with_entries
from waum.errors import WaumError, WaumWarning
from waum.ids import positions
from waum.votes import Votes, require_order, require_votes


def reuse_confusions(
    fitted: Aggregation, votes: Votes, *, new_workers: Literal["average", "error"] = "average"
) -> Aggregation:
    """One E-step on `votes`, under the confusions and the prevalence of `fitted`.

    Workers are matched by id and classes by name, and the result has all the fitted classes. A
    class that the fit has not seen is an error. A worker that it has not seen counts as its
    average worker, with a warning, or is an error under `new_workers="error"`.
    """
    require_order("reuse_confusions(fitted, votes)", Votes, votes, fitted)
    require_votes(votes)
    old, confusions = fitted.votes, fitted.confusions
    if confusions is None:
        raise WaumError(f"{fitted.method} fits no confusions to reuse; use dawid_skene")
    if new_workers not in ("average", "error"):
        raise WaumError(f"new_workers must be 'average' or 'error', not {new_workers!r}")
    label = positions(votes.classes, old.classes)[votes.label]
    if (label < 0).any():
        name = votes.classes.tolist()[votes.label[label.argmin()]]
        raise WaumError(f"the label {name!r} is not among the fitted ones, {old.classes.tolist()}")
    votes = replace(votes, label=label, classes=old.classes)

    worker = positions(votes.worker_ids, old.worker_ids)
    new = (worker < 0) | (old.votes_per_worker[worker] == 0)
    if unseen := votes.worker_ids[new & (votes.votes_per_worker > 0)].tolist():
        said = f"workers that the fit has not seen: {len(unseen):,}, such as {unseen[0]!r}"
        if new_workers == "error":
            raise WaumError(said)
        warnings.warn(f"{said}; each counts as the average worker", WaumWarning, stacklevel=2)

    share = old.votes_per_worker / old.n_votes
    prevalence = fitted.prevalence
    if prevalence is None:
        prevalence = np.full(old.n_classes, 1 / old.n_classes)
    name = f"{fitted.method}, reused"
    if isinstance(confusions, SparseConfusions):
        accuracies = confusions.right[: old.n_workers]
        right = np.where(new, share @ accuracies, accuracies[worker])
        confusions = replace(
            confusions,
            own=(confusions.own[worker] * ~new[:, None]).tocsr(),
            right=np.concatenate([right, confusions.right[old.n_workers :]]),
        )
        table = sparse.candidates(votes)
        vote, entry = sparse.pairs(votes, table)
        chance = confusions[votes.worker[vote], table.indices[entry], votes.label[vote]]
        joint = np.bincount(entry, np.log(chance)) + np.log(prevalence)[table.indices]
        proba = with_entries(table, sparse.posterior(with_entries(table, joint))[0])
    else:
        average: Floats = np.tensordot(share, confusions, 1)
        confusions = np.where(new[:, None, None], average, confusions[worker])
        # A user's own estimator may give exact zeros, which two votes could make contradictory.
        positive = np.where(confusions > 0, confusions, FLOOR)
        proba, _ = posterior(log_likelihood(Answers(votes), positive), prevalence)
    return Aggregation(votes, proba, name, confusions=confusions, prevalence=prevalence)
