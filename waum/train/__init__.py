"""Training. This is the only part of the package that needs torch."""

from waum.train.many import Networks, train_many
from waum.train.one import train_one
from waum.train.recipe import Job, Recipe

__all__ = ["Job", "Networks", "Recipe", "train_many", "train_one"]
