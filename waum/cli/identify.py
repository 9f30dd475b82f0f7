"""`waum identify`: from votes and features to doubtful tasks and a report."""

from typing import Any


def add_command(commands: Any) -> None:
    pass
