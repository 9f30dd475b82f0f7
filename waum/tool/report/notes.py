"""What a run says and warns of, kept so that the report and the summary can repeat it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from waum.errors import WaumWarning


@dataclass
class Notes:
    messages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def taking(self, pass_on: bool = False) -> Iterator[None]:
        """Note what waum logs and warns of in this block. `pass_on` shows its warnings too."""
        show = warnings.showwarning

        def note(message: Any, category: type[Warning], *place: Any) -> None:
            if category is WaumWarning and str(message) not in self.warnings:
                self.warnings.append(str(message))
            if pass_on or category is not WaumWarning:
                show(message, category, *place)

        handler, log = logging.Handler(), logging.getLogger("waum")
        handler.addFilter(lambda record: record.levelno == logging.INFO)
        handler.emit = lambda record: self.messages.append(record.getMessage())  # type: ignore[method-assign]
        level = log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", WaumWarning)
                warnings.showwarning = note  # type: ignore[assignment]
                yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
