"""Simulated crowds, whose true labels are known."""

from waum.simulate.classifiers import (
    make_classification,
    many_workers,
    thin,
    three_circles,
    two_circles,
    two_moons,
)
from waum.simulate.difficulties import three_difficulties
from waum.simulate.images import colours
from waum.simulate.talk import colour_crowd, colour_tasks

__all__ = [
    "colour_crowd",
    "colour_tasks",
    "colours",
    "make_classification",
    "many_workers",
    "thin",
    "three_circles",
    "three_difficulties",
    "two_circles",
    "two_moons",
]
