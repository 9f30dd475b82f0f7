"""Judge a way of labelling by the classifier that learns from it. `waum.compare` is built on this.

The notebooks import these names, which may change from one release to the next.
"""

from waum.evaluation.comparison import Comparison, Labels, summarise
from waum.evaluation.intervals import Difference, gain, paired
from waum.evaluation.linear import STRENGTHS, fit_linear, prepare, train_and_test_linear
from waum.evaluation.protocol import (
    ALPHAS,
    baselines,
    controls,
    experiment,
    paper_recipe,
    prune_at_random,
    pruned,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test,
    waum_name,
)

__all__ = [
    "ALPHAS",
    "STRENGTHS",
    "Comparison",
    "Difference",
    "Labels",
    "baselines",
    "controls",
    "experiment",
    "fit_linear",
    "gain",
    "paired",
    "paper_recipe",
    "prepare",
    "prune_at_random",
    "pruned",
    "scaled",
    "score_crowds",
    "seeds_from",
    "summarise",
    "train_and_test",
    "train_and_test_linear",
    "waum_name",
]
