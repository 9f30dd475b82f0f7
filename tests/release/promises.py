"""What is done alike when a release is recorded and when today's code is held to it."""

import argparse
import ast
import inspect
from contextlib import suppress
from pathlib import Path

import jupytext
import numpy as np
import torch
from torch import nn

from companion.images.large import Mode, train_large
from waum.tool.cli import parser
from waum.train import Job, Recipe

RELEASE = Path(__file__).parent / "5475530"


def signature(function):
    """Each parameter as "kind name", with "=default" if it has one; None for any other object."""
    if not callable(function) or not str(getattr(function, "__module__", "")).startswith("waum"):
        return None
    if inspect.isclass(function) and issubclass(function, BaseException):
        return None
    described = []
    for parameter in inspect.signature(function).parameters.values():
        text = f"{parameter.kind.name} {parameter.name}"
        if isinstance(parameter.default, str | int | float | tuple | None):
            text += f"={parameter.default!r}"
        elif parameter.default is not parameter.empty:
            text += "=..."
        described.append(text)
    return described


def flags():
    """For each command, its flags with their defaults."""
    (commands,) = (a for a in parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {flag: repr(a.default) for a in command._actions for flag in a.option_strings}
        for name, command in commands.choices.items()
    }


def parameters_of(script):
    cells = jupytext.read(script).cells
    source = next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    return [ast.unparse(line.targets[0]) for line in ast.parse(source).body]


def train_tiny_network(checkpoint, interrupt=False, seed=0):
    """The validation losses of four epochs. With `interrupt`, stop during the second."""
    rng = np.random.default_rng(0)
    images, labels = rng.integers(256, size=(17, 2, 2, 3), dtype=np.uint8), rng.integers(2, size=17)
    torch.manual_seed(seed)
    network, steps = nn.Sequential(nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 2)), []

    def count(module, inputs):
        steps.extend([1] * module.training)
        if interrupt and len(steps) == 3:
            raise KeyboardInterrupt

    network.register_forward_pre_hook(count)
    job, recipe = Job(np.arange(17), np.eye(2)[labels]), Recipe(epochs=4, batch_size=8)
    with suppress(KeyboardInterrupt):
        valid = images, labels
        return train_large(network, images, job, recipe, Mode(), valid=valid, checkpoint=checkpoint)
