"""The WAUM of each task: Algorithms 1 and 5 up to line 7, checked, batched and with options."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from waum.aggregate.counting import majority_vote
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Estimator, Floats, diagonals, estimated
from waum.errors import WaumError, WaumWarning
from waum.features import end_to_end, network_inputs, task_features
from waum.scoring import cautions
from waum.scoring.areas import Areas, TrainingSet, measure_areas, training_sets
from waum.scoring.areas import stacked_targets as stacked_targets  # notebooks import it from here
from waum.scoring.margins import Margin, rival_rank
from waum.scoring.scores import Scores, score, too_few_votes
from waum.train import Recipe
from waum.train.devices import as_device
from waum.train.one import Model
from waum.votes import Votes, require_votes


def identify(
    x: Any,
    votes: Votes,
    stacked: bool | None = None,
    seed: int = 0,
    *,
    model: Model | None = None,
    recipe: Recipe | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    momentum: float | None = None,
    weight_decay: float | None = None,
    hidden: tuple[int, ...] | None = None,
    device: str = "cpu",
    estimator: Estimator = dawid_skene,
    margin: Margin = "second",
    record: Literal["epoch", "batch"] = "epoch",
    share_forward: bool = True,
    standardise: bool | None = None,
    keep_margins: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Scores:
    """Score each task by its WAUM; the lowest are the most ambiguous.

    It warns if the features say nothing about the votes.

    - `x`: the features; `x[i]` belongs to `votes.task_ids[i]`.
    - `stacked`: one network learns all the votes (Algorithm 5), or each worker has one of their
      own (Algorithm 1). By default it stacks if the median worker has under 100 votes per class.
    - `seed`: fixes the first weights and the shuffling.
    - `model`: any torch module, or a function that builds one; by default the paper's network.
    - `recipe`: how to train; by default as the paper does. Each of `epochs` (150), `batch_size`
      (64), `lr` (0.1), `momentum` (0.9), `weight_decay` (5e-4) and `hidden`, the widths of the
      paper's network (30, 20, 20), changes one of its settings.
    - `device`: where to train, such as "cuda"; "auto" takes a GPU if one works.
    - `estimator`: any function from votes to confusions.
    - `margin`: "second" (the paper's), "other" (Pleiss's), or k for the top-k margin.
    - `record`: "epoch" reads the softmax after each epoch (Algorithm 4); "batch" reads it as the
      training batches go by, which saves a forward pass.
    - `share_forward`: when stacked, a task's votes share one forward pass. The loss over an epoch
      is that of Algorithm 5, in fewer steps. False gives each vote its own row, as printed.
    - `standardise`: centre and scale the features first. By default this is done when the paper's
      network is used on features far from the size that its learning rate was chosen for.
    - `keep_margins`: keep every epoch's margins in `Scores.margins`.
    - `progress`: a function that is called with the share of the training that is done.
    """
    recipe = (recipe or Recipe()).changed(
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        momentum=momentum,
        weight_decay=weight_decay,
        hidden=hidden,
    )
    x = x if issparse(x) else task_features(x, votes)
    stacked = too_few_votes(votes) if stacked is None else stacked
    for caution in _cautions(task_features(x, votes), votes, model):
        warnings.warn(caution, WaumWarning, stacklevel=2)
    (scores,) = identify_many(
        [x],
        [votes],
        [seed],
        stacked=stacked,
        model=model,
        recipe=recipe,
        device=device,
        estimator=estimator,
        margin=margin,
        record=record,
        share_forward=share_forward,
        standardise=standardise,
        keep_margins=keep_margins,
        progress=progress,
    )
    return scores


def identify_many(
    xs: Sequence[Any],
    crowds: Sequence[Votes],
    seeds: Sequence[int],
    *,
    stacked: bool = False,
    model: Model | None = None,
    recipe: Recipe | None = None,
    device: str = "cpu",
    estimator: Estimator = dawid_skene,
    margin: Margin = "second",
    record: Literal["epoch", "batch"] = "epoch",
    share_forward: bool = True,
    standardise: bool | None = None,
    keep_margins: bool = False,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> list[Scores]:
    """`identify(xs[n], crowds[n], seed=seeds[n])` for each n, trained together, with no warning."""
    recipe = (recipe or Recipe()).changed(**settings)
    if standardise is None and model is not None:
        standardise = False
    given = {id(x): (x, votes) for x, votes in zip(xs, crowds, strict=True)}
    checked = {key: network_inputs(*pair, standardise) for key, pair in given.items()}
    inputs, starts = end_to_end([checked[id(x)] for x in xs])
    rival_rank(margin, crowds[0].n_classes)
    if record not in ("epoch", "batch"):
        raise WaumError(f"record must be 'epoch' or 'batch', not {record!r}")
    if progress is not None and not callable(progress):
        raise WaumError(f"progress must be a function, such as print, not {progress!r}")
    estimates = {votes: estimated(votes, estimator) for votes in set(crowds)}
    for votes, estimate in estimates.items():
        diagonals(votes, estimate)  # a bad estimate is refused before the training, not after it

    sets_by_seed = [
        training_sets(votes, seed, stacked, share_forward)
        for votes, seed in zip(crowds, seeds, strict=True)
    ]
    shifted = [
        each._replace(job=replace(each.job, rows=each.job.rows + start))
        for sets, start in zip(sets_by_seed, starts, strict=True)
        for each in sets
    ]
    areas = measure_areas(
        inputs,
        shifted,
        recipe,
        model=model,
        margin=margin,
        keep_margins=keep_margins,
        progress=progress,
        in_batch=record == "batch",
        device=str(as_device(device)),
    )
    results, remaining = [], iter(areas)
    for x, votes, sets in zip(xs, crowds, sets_by_seed, strict=True):
        aum, softmax, margins = in_vote_order(votes, sets, [next(remaining) for _ in sets], stacked)
        kept = margins if keep_margins else None
        scores = score(votes, aum, softmax, stacked, estimator, estimates[votes], kept)
        results.append(replace(scores, x=x))
    return results


def in_vote_order(
    votes: Votes, sets: Sequence[TrainingSet], areas: Sequence[Areas], stacked: bool
) -> Areas:
    """The networks' areas as one, with a softmax per vote or, if `stacked`, per task."""
    aum, margins = np.empty(votes.n_votes), np.empty((len(areas[0].margins), votes.n_votes), "f")
    n_rows = votes.n_tasks if stacked else votes.n_votes
    softmax = np.full((n_rows, votes.n_classes), 1 / votes.n_classes)
    for learnt, found in zip(sets, areas, strict=True):
        aum[learnt.votes], margins[:, learnt.votes] = found.aum, found.margins
        softmax[learnt.job.rows if stacked else learnt.votes] = found.softmax
    return Areas(aum, softmax, margins)


def aumc(x: Any, votes: Votes, seed: int = 0, **options: Any) -> Floats:
    """The AUMC of each task: the AUM of its majority's label, which ignores who voted.

    One network learns the majority vote's labels, with ties broken by `seed`. The options are
    those of `identify`. A task without a vote gets −1, and `prune` takes the array as it is.
    """
    require_votes(votes)
    voted = np.flatnonzero(votes.votes_per_task)
    label = majority_vote(votes, seed).labels[voted]
    majority = Votes(
        voted, np.zeros_like(voted), label, votes.task_ids, np.array(["majority"]), votes.classes
    )
    # With one vote a task, trust cancels out: any confusions do, and the WAUM is that vote's AUM.
    options["estimator"] = lambda _: np.eye(votes.n_classes)[None]
    (scores,) = identify_many([x], [majority], [seed], stacked=True, **options)
    return scores.waum


def _cautions(x: Floats, votes: Votes, model: Model | None) -> list[str]:
    found = []
    # The user's own model may find in raw pixels or tokens what no distance shows.
    if model is None and cautions.features_say_nothing(x, votes):
        found.append(
            "the features seem to say nothing about the votes: similar tasks get no more similar "
            "votes than others. The WAUM then adds only noise to counting the votes"
        )
    return found
