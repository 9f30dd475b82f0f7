"""Judge scores of ambiguity on a real crowd: show them a few votes, and hold out the others."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from scipy.special import entr

from waum.aggregate.counting import majority_as_votes
from waum.aggregate.result import Floats
from waum.aggregate.tables import shares, tally, with_entries
from waum.errors import WaumError, WaumWarning, require_whole
from waum.evaluation.held_out import Draw, draw_votes
from waum.evaluation.protocol import call_with_settings
from waum.evaluation.score_comparison import ScoreComparison
from waum.features import by_task
from waum.labelling.ambiguity import ambiguity
from waum.progress import progress_bar
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Votes, require_order

Score = Callable[..., Any]

NETWORK_RIVALS = ("Stacked WAUM", "WAUM per worker", "AUMC")
RIVALS = ("Vote entropy", *NETWORK_RIVALS, "Ambiguity")


def compare_scores(
    scores: Mapping[str, Score],
    x: Any,
    votes: Votes | Sequence[Votes],
    votes_per_task: int = 3,
    repetitions: int = 5,
    *,
    truth: Any = None,
    judges: Votes | Sequence[Votes] | None = None,
    rivals: Sequence[str] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    recipe: Recipe | None = None,
) -> ScoreComparison:
    """Show each score a few of every task's votes, and judge it by how much the others disagree.

    A score is a function of `(x, votes)`, called once per repetition with a new draw of the votes.
    It returns a number per task, low for doubtful, or what `identify` returns. If it has the
    parameters `seed` or `recipe`, it gets those of the rivals too.

    - `x`: the features, or None.
    - `votes`: a crowd, or a list of crowds. `x`, `truth` and `judges` are then lists as long.
    - `votes_per_task`: how many votes a score sees. A task is judged if two or more are left.
    - `truth`: true labels, to score the finding of wrong labels too. They are an array like
      `Crowd.y_train`, or a dict or Series from some of the task ids to their class names.
    - `judges`: other workers' votes on the same tasks, which then judge in place of those left.
    - `rivals`: which of "Vote entropy", "Stacked WAUM", "WAUM per worker", "AUMC" and "Ambiguity"
      to run. By default all of them run or, without features, the two that need none.
    - `epochs`, `recipe`: how the rivals' networks train, as in `identify`.
    """
    require_order("compare_scores(scores, x, votes)", Votes, votes, scores, x)
    if not (isinstance(scores, Mapping) and all(map(callable, scores.values()))):
        raise WaumError('the scores come first, as in {"mine": lambda x, votes: ...}')
    require_whole("votes_per_task", votes_per_task, 1)
    require_whole("repetitions", repetitions, 1)
    require_whole("seed", seed, 0)
    recipe = (recipe or Recipe()).changed(epochs=epochs)
    crowds = _crowds(votes, x=x, truth=truth, judges=judges)
    rivals = _checked_rivals(rivals, scores, all(crowd["x"] is not None for crowd in crowds))

    draws = []
    for n, crowd in enumerate(crowds):
        first = seed + n * repetitions
        seeds = range(first, first + repetitions)
        draws += draw_votes(**crowd, votes_per_task=votes_per_task, seeds=seeds)

    found = {name: _scored(name, score, draws, recipe) for name, score in scores.items()}
    # A warning would guess that a rival does badly here. The table measures how badly.
    with warnings.catch_warnings(action="ignore", category=WaumWarning):
        found |= {name: _rival(name, draws, recipe) for name in rivals}
    return ScoreComparison(draws, found, len(crowds))


def _crowds(votes: Any, **companions: Any) -> list[dict[str, Any]]:
    """The arguments of `draw_votes` for each crowd."""
    if not (isinstance(votes, list | tuple) and votes):
        return [{"votes": votes, **companions}]
    crowds = [{"votes": each} for each in votes]
    for name, given in companions.items():
        values = [None] * len(crowds) if given is None else given
        if not isinstance(values, list | tuple) or len(values) != len(crowds):
            raise WaumError(f"with a list of {len(crowds)} crowds, {name} must be a list as long")
        for crowd, value in zip(crowds, values, strict=True):
            crowd[name] = value
    return crowds


def _checked_rivals(
    rivals: Sequence[str] | None, scores: Mapping[str, Score], has_features: bool
) -> list[str]:
    possible = [name for name in RIVALS if has_features or name not in NETWORK_RIVALS]
    chosen = possible if rivals is None else list(rivals)
    if not set(chosen) <= set(possible):
        without = "" if has_features else "without features, "
        raise WaumError(f"{without}rivals must be a list of some of {possible}, not {rivals!r}")
    if taken := scores.keys() & set(chosen):
        raise WaumError(f"{min(taken)!r} is one of the rivals; give your score another name")
    if not (scores or chosen):
        raise WaumError("there is nothing to compare: give a score, or name a rival")
    return chosen


def _scored(name: str, score: Score, draws: list[Draw], recipe: Recipe) -> list[Floats]:
    """What a score function gives in each draw."""
    found = []
    for draw in progress_bar(draws, f"Scoring by {name}"):
        x = copy(draw.x)  # the score may change it
        answer = call_with_settings(score, x, draw.shown, draw.seed, recipe)
        found.append(_number_per_task(answer, draw, f"the score {name!r}"))
    return found


def _number_per_task(answer: Any, draw: Draw, name: str) -> Floats:
    votes = draw.shown
    if isinstance(answer, Scores):
        return answer.of_tasks(votes)
    values = np.asarray(by_task(answer, votes, f"what {name} returned"))
    if values.dtype.kind not in "biuf" or values.shape != (votes.n_tasks,):
        raise WaumError(
            f"{name} must return a number for each of the {votes.n_tasks:,} tasks, and it returned "
            f"{type(answer).__name__} of shape {values.shape}"
        )
    if (blank := np.isnan(values) & draw.judged).any():
        raise WaumError(f"{name} is NaN for the task {votes.task_ids[blank].tolist()[0]!r}")
    return values.astype(float)


def _rival(name: str, draws: list[Draw], recipe: Recipe) -> list[Floats]:
    """What a built-in score gives in each draw. The networks of all the draws train together."""
    if name == "Vote entropy":
        return [-_vote_entropy(draw.shown) for draw in draws]
    if name == "Ambiguity":
        return _scored(name, lambda x, votes, seed: -ambiguity(votes, x, seed), draws, recipe)

    from waum.scoring.identify import identify_many  # it loads torch, which the rest does without

    xs, seeds = [draw.x for draw in draws], [draw.seed for draw in draws]
    crowds = [draw.shown for draw in draws]
    if name == "AUMC":
        crowds = list(map(majority_as_votes, crowds, seeds))
    if len({np.shape(x)[1:] for x in xs}) > 1:
        raise WaumError(f"for {name}, all the crowds need the same number of features")
    scores = identify_many(xs, crowds, seeds, stacked=name != "WAUM per worker", recipe=recipe)
    return [each.waum for each in scores]


def _vote_entropy(votes: Votes) -> Floats:
    table = shares(tally(votes))
    return with_entries(table, entr(table.data)).sum(axis=1).round(12)  # equal splits must tie
