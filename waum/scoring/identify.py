"""The WAUM of each task: Algorithms 1 and 5 up to line 7, checked, batched and with options."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import issparse

from waum import algorithm
from waum.aggregate.checks import STANDARD_ERRORS
from waum.aggregate.counting import majority_as_votes
from waum.aggregate.result import Estimator, Floats, diagonals
from waum.errors import WaumError, WaumWarning
from waum.features import agreement, scaler, task_features, well_scaled
from waum.scoring.areas import Areas, TrainingSet, measure_areas, training_sets
from waum.scoring.estimator import FittedEstimator, default_estimator, fit_estimator
from waum.scoring.learning import epochs_needed, learnt_nothing
from waum.scoring.margins import Margin, check_margin
from waum.scoring.options import Options
from waum.scoring.scores import Scores, Trust, score
from waum.train import Recipe
from waum.train.devices import as_device
from waum.train.plain import Model
from waum.train.recipe import end_to_end
from waum.votes import Votes, require_order, require_votes

FEWEST_TASKS = 200  # with fewer, we cannot tell that the features are of no use


def identify(
    x: Any,
    votes: Votes,
    stacked: bool | None = True,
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
    estimator: Estimator = default_estimator,
    margin: Margin = "second",
    trust: Trust = algorithm.trust,
    record: Literal["epoch", "batch"] = "epoch",
    share_forward: bool = True,
    standardise: bool | None = None,
    keep_margins: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Scores:
    """Score each task by its WAUM; the lowest are the most ambiguous.

    From 50 tasks on, it checks that the network has learnt. If a short run left the paper's network
    no time to, it is trained again for longer. A network that has still learnt nothing, or
    your own model if it has not, is an error. Features that seem to be of no use give a warning.

    - `x`: the features; `x[i]` belongs to `votes.task_ids[i]`; a DataFrame is matched by id.
    - `stacked`: one network learns all the votes (Algorithm 5). With False, each worker has a
      network of their own (Algorithm 1). None means the default.
    - `seed`: fixes the first weights and the shuffling.
    - `model`: any torch module, or a function that builds one; by default the paper's network.
    - `recipe`: how to train; by default as the paper does. Each of `epochs` (150), `batch_size`
      (64), `lr` (0.1), `momentum` (0.9), `weight_decay` (5e-4) and `hidden`, the widths of the
      paper's network (30, 20, 20), changes one of its settings.
    - `device`: where to train, such as "cuda"; "auto" takes a GPU if one works.
    - `estimator`: any function from votes to confusions. The default is `dawid_skene`, or
      `sparse_dawid_skene` when there are many classes.
    - `margin`: "second" (the paper's), "other" (Pleiss's), k for the top-k margin, or your own
      `margin(softmax, labels)`, like `waum.algorithm.margin`.
    - `trust`: your own `trust(diagonal, softmax)`, like `waum.algorithm.trust`.
    - `record`: "epoch" reads the softmax after each epoch (Algorithm 4); "batch" reads it as the
      training batches go by, which saves a forward pass.
    - `share_forward`: when stacked, a task's votes share one forward pass. The loss over an epoch
      is that of Algorithm 5, in fewer steps. False gives each vote its own row, as printed.
    - `standardise`: centre and scale the features first. By default this is done when the paper's
      network is used on features far from the size that its learning rate was chosen for.
    - `keep_margins`: keep every epoch's margins in `Scores.margins`.
    - `progress`: a function that is called with the share of the training that is done. Without
      it, a run that lasts shows a bar.
    """
    options = Options(
        stacked=stacked is None or bool(stacked),
        model=model,
        recipe=recipe,
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        momentum=momentum,
        weight_decay=weight_decay,
        hidden=hidden,
        device=device,
        estimator=estimator,
        margin=margin,
        trust=trust,
        record=record,
        share_forward=share_forward,
        standardise=standardise,
        keep_margins=keep_margins,
        progress=progress,
    )
    require_order("identify(x, votes)", Votes, votes, x)
    features = task_features(x, votes)
    if model is None:  # the user's own model may find in pixels or tokens what no distance shows
        _warn_if_uninformative(features, votes)
    inputs = _inputs(features, options, in_place=issparse(x))  # that dense copy is our own
    fits = _fit_confusions([votes], options)
    scores = _train_until_learnt(inputs, votes, seed, fits, options)
    return _with_origin(scores, x, seed, options)


def identify_many(
    xs: Sequence[Any],
    crowds: Sequence[Votes],
    seeds: Sequence[int],
    *,
    stacked: bool = False,
    **options: Any,
) -> list[Scores]:
    """`identify(xs[n], crowds[n], stacked, seeds[n], **options)` for each n, trained together.

    It serves the paper's experiments, so its default is Algorithm 1. The crowds may have different
    numbers of classes, but all need the same number of features. Each network trains for just the
    epochs that were asked for, and nothing checks what it has learnt.
    """
    settings = Options(stacked, **options)
    given = {id(x): (x, votes) for x, votes in zip(xs, crowds, strict=True)}
    inputs = {key: _inputs(task_features(*pair), settings) for key, pair in given.items()}
    fits = _fit_confusions(crowds, settings)
    found = _train_and_score([inputs[id(x)] for x in xs], crowds, seeds, fits, settings)
    return [_with_origin(*each, settings) for each in zip(found, xs, seeds, strict=True)]


def aumc(x: Any, votes: Votes, seed: int = 0, **options: Any) -> Floats:
    """The AUMC of each task: the AUM of its majority's label, which ignores who voted.

    One network learns the majority vote's labels, with ties broken by `seed`. The options are
    those of `identify`; with one label a task, `stacked`, `estimator` and `trust` change nothing.
    A task without a vote gets −1, and `prune` takes the array as it is.
    """
    require_order("aumc(x, votes)", Votes, votes, x)
    require_votes(votes)
    majority = majority_as_votes(votes, seed)
    options |= {"stacked": True, "estimator": lambda _: np.eye(votes.n_classes)[None]}
    return identify(x, majority, seed=seed, **options).waum


def _inputs(features: Floats, options: Options, in_place: bool = False) -> Floats:
    standardise = options.standardise
    if standardise is None:
        standardise = options.model is None and not well_scaled(features)
    return scaler(features)(features, in_place) if standardise else features


def _warn_if_uninformative(features: Floats, votes: Votes) -> None:
    if votes.voted.sum() >= FEWEST_TASKS and agreement(features, votes)[0] <= STANDARD_ERRORS:
        message = (
            "the features seem to say nothing about the votes: similar tasks get no more similar "
            "votes than others. The WAUM then adds only noise to counting the votes"
        )
        warnings.warn(message, WaumWarning, stacklevel=3)


def _fit_confusions(crowds: Sequence[Votes], options: Options) -> dict[Votes, FittedEstimator]:
    """Line 1 of Algorithm 1, once for each distinct crowd."""
    fits = {}
    for votes in dict.fromkeys(crowds):
        check_margin(options.margin, votes.n_classes)
        fits[votes] = fit_estimator(options.estimator, votes)
        diagonals(votes, fits[votes].estimate)  # so that a bad estimate is refused before training
    return fits


def _train_until_learnt(
    x: Floats, votes: Votes, seed: int, fits: dict[Votes, FittedEstimator], options: Options
) -> Scores:
    """Score one crowd. A run that was too short to learn is made again, for more epochs."""
    asked = epochs = options.full_recipe.epochs
    while True:
        (scores,) = _train_and_score([x], [votes], [seed], fits, options)
        needed = epochs_needed(scores, options)
        if needed == epochs:
            break
        epochs, options = needed, replace(options, epochs=needed, progress=None)
    if learnt_nothing(scores):
        raise WaumError(
            f"the network has learnt nothing in {epochs} epochs, so its scores would be of no use. "
            "Check that the features say something about the classes, and that each row belongs to "
            "its task. If they do, try more epochs or another learning rate"
        )
    if epochs > asked and asked != Recipe().epochs:  # only the user's own choice needs a word
        message = (
            f"with epochs={asked} the network had no time to learn, so it trained for {epochs}"
        )
        warnings.warn(message, WaumWarning, stacklevel=3)
    return scores


def _train_and_score(
    xs: Sequence[Floats],
    crowds: Sequence[Votes],
    seeds: Sequence[int],
    fits: dict[Votes, FittedEstimator],
    options: Options,
) -> list[Scores]:
    """Lines 2 to 7 of Algorithm 1 for each crowd, with all their networks trained together."""
    x, starts = end_to_end(xs)
    sets_by_crowd = [
        training_sets(votes, seed, options.stacked, options.share_forward)
        for votes, seed in zip(crowds, seeds, strict=True)
    ]
    shifted = [
        each._replace(job=replace(each.job, rows=each.job.rows + start))
        for sets, start in zip(sets_by_crowd, starts, strict=True)
        for each in sets
    ]
    features = torch.from_numpy(x).to(as_device(options.device))
    areas = iter(measure_areas(features, shifted, options.full_recipe, options))
    results = []
    for votes, sets in zip(crowds, sets_by_crowd, strict=True):
        found = _in_vote_order(votes, sets, [next(areas) for _ in sets], options)
        diagonal = diagonals(votes, fits[votes].estimate)
        scores = score(votes, found.aum, found.softmax, options.stacked, diagonal, options.trust)
        margins = found.margins if options.keep_margins else None
        results.append(replace(scores, estimator=fits[votes], margins=margins))
    return results


def _with_origin(scores: Scores, x: Any, seed: int, options: Options) -> Scores:
    """`scores` with the features and the settings that `prune(alpha="auto")` trains with."""
    recipe = options.full_recipe
    if options.model is not None:  # a recipe for that model may not suit the paper's network
        recipe = Recipe(epochs=recipe.epochs)
    return replace(scores, x=x, recipe=recipe, seed=seed, device=options.device)


def _in_vote_order(
    votes: Votes, sets: Sequence[TrainingSet], areas: Sequence[Areas], options: Options
) -> Areas:
    """Join a crowd's areas. The softmax has a row per vote or, if stacked, per task."""
    stacked = options.stacked
    if stacked and options.share_forward and votes.voted.all():
        return areas[0]  # it is in order already, and with many classes a copy is large
    aum = np.empty(votes.n_votes)
    margins = np.empty((len(areas[0].margins), votes.n_votes))
    n_rows = votes.n_tasks if stacked else votes.n_votes
    softmax = np.full((n_rows, votes.n_classes), 1 / votes.n_classes, areas[0].softmax.dtype)
    for learnt, found in zip(sets, areas, strict=True):
        aum[learnt.votes], margins[:, learnt.votes] = found.aum, found.margins
        softmax[learnt.job.rows if stacked else learnt.votes] = found.softmax
    return Areas(aum, softmax, margins)
