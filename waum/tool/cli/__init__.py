"""The `waum` command. Results go to files or to stdout, and everything else to stderr.

options.py reads the command line. Each command has a module with a function `run`: label.py,
aggregate.py and identify.py. They read through inputs.py, and speak through terminal.py.

The other modules serve the rounds of `waum label`. state.py is what its folder remembers, and
last_round.py takes over from that. answers.py reads the expert's answers, and misplaced.py finds
those in a wrong column. sample.py draws and audits the random sample, and folder.py writes the
files without losing an edit.
"""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from waum.errors import WaumError
from waum.tool.cli.options import UsageError, parse, parser
from waum.tool.cli.terminal import log, terminal

__all__ = ["main", "parser"]


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 when done, 1 on bad input, 2 on a bad command line, 130 when interrupted."""
    sys.stderr = sys.stderr or io.StringIO()  # it is None after `2>&-`
    options = parse(argv)
    with terminal(options.quiet) as warned:
        try:
            import_module(f"waum.tool.cli.{options.command}").run(options, warned)
        except BrokenPipeError:  # as under `| head`: the reader has all that it wants
            pass
        except KeyboardInterrupt:
            log.error("waum: interrupted")
            return 130
        except UsageError as error:
            log.error(f"waum: error: {error}; see `waum {options.command} --help`")
            return 2
        except (WaumError, OSError, MemoryError) as error:
            log.error(f"waum: error: {_cause(error)}")
            return 1
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"
