"""How a promise is read, both when a release is recorded and when today's code is held to it."""

import argparse
import ast
import inspect

import jupytext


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


def flags(parser):
    """The default of each flag, by "command --flag"."""
    (commands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return {
        f"{name} {flag}": repr(action.default)
        for name, command in commands.choices.items()
        for action in command._actions
        for flag in action.option_strings
    }


def notebook_parameters(checkout):
    """The names in each notebook's `parameters` cell."""
    found = {}
    for script in sorted(checkout.glob("notebooks/**/[0-9][0-9]_*.py")):
        cells = jupytext.read(script).cells
        source = next(c.source for c in cells if "parameters" in c.metadata.get("tags", []))
        found[script.stem] = [ast.unparse(line.targets[0]) for line in ast.parse(source).body]
    return found
