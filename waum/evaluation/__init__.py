"""Judge a way of labelling by the classifier that learns from it. `waum.compare` is built on this.

The notebooks import these names, which may change from one release to the next.
"""

from waum.evaluation.comparison import Comparison, Comparisons, Labels, summarise
from waum.evaluation.intervals import Difference, gain, paired
from waum.evaluation.linear import STRENGTHS, fit_linear, prepare, train_and_test_linear
from waum.evaluation.methods import (
    ALPHAS,
    BASELINES,
    baselines,
    controls,
    paper_methods,
    prune_at_random,
    pruned,
    random_name,
    true_labels,
    waum_name,
)
from waum.evaluation.protocol import (
    experiment,
    paper_recipe,
    scaled,
    score_crowds,
    seeds_from,
    train_and_test,
)

__all__ = [
    "ALPHAS",
    "BASELINES",
    "STRENGTHS",
    "Comparison",
    "Comparisons",
    "Difference",
    "Labels",
    "baselines",
    "controls",
    "experiment",
    "fit_linear",
    "gain",
    "paired",
    "paper_methods",
    "paper_recipe",
    "prepare",
    "prune_at_random",
    "pruned",
    "random_name",
    "scaled",
    "score_crowds",
    "seeds_from",
    "summarise",
    "train_and_test",
    "train_and_test_linear",
    "true_labels",
    "waum_name",
]
