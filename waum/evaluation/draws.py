"""The paper's protocol with another draw of the crowd in each repetition, trained in one batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from waum import train
from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.evaluation.comparison import Comparison, Labels, trial
from waum.scoring.scores import Scores, score
from waum.train import Job, Recipe
from waum.votes import Indices


def identify_draws(
    crowds: Sequence[Crowd], seeds: Sequence[int], recipe: Recipe, stacked: bool = False
) -> list[Scores]:
    """The WAUM of each crowd, with its own seed. The features are used as they are."""
    from waum.scoring.areas import measure_areas, training_sets  # these load torch
    from waum.scoring.identify import in_vote_order

    x, starts = end_to_end(crowds)
    own = [training_sets(c.votes, s, stacked) for c, s in zip(crowds, seeds, strict=True)]
    shifted = [
        each._replace(job=replace(each.job, rows=each.job.rows + start))
        for sets, start in zip(own, starts, strict=True)
        for each in sets
    ]
    areas, results = iter(measure_areas(x, shifted, recipe)), []
    for crowd, sets in zip(crowds, own, strict=True):
        aum, softmax, _ = in_vote_order(crowd.votes, sets, [next(areas) for _ in sets], stacked)
        results.append(score(crowd.votes, aum, softmax, stacked))
    return results


def compare_draws(
    crowds: Sequence[Crowd],
    labels: Labels,
    seeds: Sequence[int],
    recipe: Recipe,
    job_of: Mapping[str, Callable[..., Job]] | None = None,
) -> Comparison:
    """`experiment.compare`, where repetition n has the crowd `crowds[n]`.

    `job_of[method]` takes the place of `Job` for that method, to give it an augmentation.
    """
    x, starts = end_to_end(crowds)
    jobs = [
        (job_of or {}).get(name, Job)(result.rows + start, result.proba, seed)
        for name, results in labels.items()
        for result, start, seed in zip(results, starts, seeds, strict=True)
    ]
    trained, n = train.train_many(x, jobs, recipe), len(seeds)
    networks = {name: trained[i * n : (i + 1) * n] for i, name in enumerate(labels)}
    trials = {
        name: [
            trial(crowd, labels[name][r], networks[name][[r]].predict(crowd.x_test)[0])
            for r, crowd in enumerate(crowds)
        ]
        for name in labels
    }
    return Comparison.from_trials(crowds[0], trials, networks)


def end_to_end(crowds: Sequence[Crowd]) -> tuple[Floats, Indices]:
    """The training features of all the crowds in one array, and the row where each starts."""
    sizes = np.array([len(crowd.x_train) for crowd in crowds])
    return np.concatenate([crowd.x_train for crowd in crowds]), np.cumsum(sizes) - sizes
