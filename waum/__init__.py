"""Find the ambiguous tasks of a crowd by their Weighted Area Under the Margin, and relabel.

The names in `__all__` are the public interface. Everything else may move.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from waum.aggregate.clustered import clustered_dawid_skene
from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.dirichlet import dirichlet_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.hard import fast_dawid_skene
from waum.aggregate.result import Aggregation
from waum.aggregate.reuse import reuse_confusions
from waum.aggregate.sparse import sparse_dawid_skene
from waum.aggregate.weighted import weighted_dawid_skene
from waum.crowd import Crowd
from waum.errors import WaumError, WaumWarning
from waum.metrics import accuracy, ece
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.scoring.spam import spam_score, spammers
from waum.votes import Votes

if TYPE_CHECKING:
    from waum import datasets, simulate
    from waum.aggregate.auto import aggregate_auto
    from waum.formats import read_votes
    from waum.scoring.alpha import choose_alpha
    from waum.scoring.identify import identify
    from waum.scoring.recorder import MarginRecorder
    from waum.scoring.relabel import relabel

__version__ = "0.1.0"

__all__ = [
    "Aggregation",
    "Crowd",
    "MarginRecorder",
    "Scores",
    "Votes",
    "WaumError",
    "WaumWarning",
    "accuracy",
    "aggregate_auto",
    "choose_alpha",
    "clustered_dawid_skene",
    "datasets",
    "dawid_skene",
    "dirichlet_dawid_skene",
    "ece",
    "fast_dawid_skene",
    "glad",
    "identify",
    "majority_vote",
    "naive_soft",
    "prune",
    "read_votes",
    "relabel",
    "reuse_confusions",
    "simulate",
    "spam_score",
    "spammers",
    "sparse_dawid_skene",
    "weighted_dawid_skene",
]

# Loaded on first use: torch and scikit-learn take seconds to import, and aggregation needs neither.
_LAZY_MODULES = {"datasets", "simulate"}
_LAZY_NAMES = {
    "identify": "waum.scoring.identify",
    "read_votes": "waum.formats",
    "aggregate_auto": "waum.aggregate.auto",
    "MarginRecorder": "waum.scoring.recorder",
    "choose_alpha": "waum.scoring.alpha",
    "relabel": "waum.scoring.relabel",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"waum.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(_LAZY_NAMES[name]), name)
    raise AttributeError(f"module 'waum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
