"""Simulated crowds, whose true labels are known."""

from waum.simulate.classifiers import (
    make_classification,
    many_workers,
    thin,
    three_circles,
    two_circles,
    two_moons,
    worker_pool,
)
from waum.simulate.difficulties import LEVELS, long_tail, three_difficulties
from waum.simulate.images import NAMES, colour_crowd, colour_tasks, colours

__all__ = [
    "LEVELS",
    "NAMES",
    "colour_crowd",
    "colour_tasks",
    "colours",
    "long_tail",
    "make_classification",
    "many_workers",
    "thin",
    "three_circles",
    "three_difficulties",
    "two_circles",
    "two_moons",
    "worker_pool",
]
