"""The methods by their names on the command line."""

from collections.abc import Callable

from waum.aggregate.auto import aggregate_auto
from waum.aggregate.counting import majority_vote, naive_soft
from waum.aggregate.dawid_skene import dawid_skene, weighted_dawid_skene
from waum.aggregate.glad import glad
from waum.aggregate.result import Aggregation
from waum.aggregate.sparse import sparse_dawid_skene
from waum.aggregate.variants import clustered_dawid_skene, dirichlet_dawid_skene, fast_dawid_skene

METHODS: dict[str, Callable[..., Aggregation]] = {
    "mv": majority_vote,
    "soft": naive_soft,
    "ds": dawid_skene,
    "glad": glad,
    "wds": weighted_dawid_skene,
    "hard": fast_dawid_skene,
    "dirichlet": dirichlet_dawid_skene,
    "sparse": sparse_dawid_skene,
    "clustered": clustered_dawid_skene,
    "auto": aggregate_auto,
}
