"""Training. `Job` and `Recipe` are plain records; the trainers load torch on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from waum.train.recipe import ConstantRate, Job, Recipe

if TYPE_CHECKING:
    from waum.train.batched import Networks, train_many
    from waum.train.plain import train_one

__all__ = ["ConstantRate", "Job", "Networks", "Recipe", "train_many", "train_one"]

_LAZY_NAMES = {"Networks": "batched", "train_many": "batched", "train_one": "plain"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'waum.train' has no attribute {name!r}")
    return getattr(import_module(f"waum.train.{_LAZY_NAMES[name]}"), name)
