"""Simulated crowds, whose true labels are known."""

from waum.simulate.classifiers import (
    make_classification,
    many_workers,
    thin,
    three_circles,
    two_circles,
    two_moons,
)

__all__ = [
    "make_classification",
    "many_workers",
    "thin",
    "three_circles",
    "two_circles",
    "two_moons",
]
