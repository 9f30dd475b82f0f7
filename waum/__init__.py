"""Find the ambiguous tasks of a crowd by their Weighted Area Under the Margin, and relabel.

To read the method, open `algorithm.py`. The names in `__all__` are the public interface.
"""

from importlib import import_module, util
from typing import TYPE_CHECKING, Any

from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation
from waum.aggregate.reuse import reuse_confusions
from waum.aggregate.sparse import sparse_dawid_skene
from waum.aggregate.variants import clustered_dawid_skene, dirichlet_dawid_skene, fast_dawid_skene
from waum.crowd import Crowd
from waum.errors import WaumError, WaumWarning
from waum.metrics import accuracy, ece
from waum.scoring.pruning import choose_alpha, prune
from waum.scoring.scores import Scores
from waum.scoring.spam import spam_score, spammers
from waum.votes import Votes

if TYPE_CHECKING:
    from waum import datasets, simulate, train
    from waum.aggregate.auto import aggregate_auto
    from waum.evaluation import Comparison, Comparisons
    from waum.evaluation.compare import compare
    from waum.evaluation.compare_scores import compare_scores
    from waum.evaluation.score_comparison import ScoreComparison
    from waum.labelling.ambiguity import ambiguity
    from waum.labelling.audit import audit
    from waum.labelling.label import label
    from waum.labelling.review import review
    from waum.scoring.classifier import WAUMClassifier
    from waum.scoring.identify import aumc, identify
    from waum.scoring.recorder import MarginRecorder
    from waum.tool.embed import embed_images, embed_texts
    from waum.tool.read import read_features, read_known, read_votes

__version__ = "0.1.0"

__all__ = [
    "Aggregation",
    "Comparison",
    "Comparisons",
    "Crowd",
    "MarginRecorder",
    "ScoreComparison",
    "Scores",
    "Votes",
    "WAUMClassifier",
    "WaumError",
    "WaumWarning",
    "accuracy",
    "aggregate_auto",
    "ambiguity",
    "audit",
    "aumc",
    "choose_alpha",
    "clustered_dawid_skene",
    "compare",
    "compare_scores",
    "datasets",
    "dawid_skene",
    "dirichlet_dawid_skene",
    "ece",
    "embed_images",
    "embed_texts",
    "fast_dawid_skene",
    "glad",
    "identify",
    "label",
    "majority_vote",
    "naive_soft",
    "prune",
    "read_features",
    "read_known",
    "read_votes",
    "reuse_confusions",
    "review",
    "simulate",
    "spam_score",
    "spammers",
    "sparse_dawid_skene",
    "train",
    "weighted_dawid_skene",
]

# Loaded on first use: torch and scikit-learn take seconds to import, and aggregation needs neither.
_LAZY_NAMES = {
    "Comparison": "waum.evaluation",
    "Comparisons": "waum.evaluation",
    "MarginRecorder": "waum.scoring.recorder",
    "ScoreComparison": "waum.evaluation.score_comparison",
    "WAUMClassifier": "waum.scoring.classifier",
    "aggregate_auto": "waum.aggregate.auto",
    "ambiguity": "waum.labelling.ambiguity",
    "audit": "waum.labelling.audit",
    "aumc": "waum.scoring.identify",
    "compare": "waum.evaluation.compare",
    "compare_scores": "waum.evaluation.compare_scores",
    "embed_images": "waum.tool.embed",
    "embed_texts": "waum.tool.embed",
    "identify": "waum.scoring.identify",
    "label": "waum.labelling.label",
    "read_features": "waum.tool.read",
    "read_known": "waum.tool.read",
    "read_votes": "waum.tool.read",
    "review": "waum.labelling.review",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(import_module(_LAZY_NAMES[name]), name)
    if name.isidentifier() and not name.startswith("_") and util.find_spec(f"waum.{name}"):
        return import_module(f"waum.{name}")
    raise AttributeError(f"module 'waum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
