"""`waum aggregate`: from votes to labels."""

import inspect

from waum import WaumError
from waum.aggregate.methods import METHODS
from waum.files import together
from waum.tool.cli.inputs import read
from waum.tool.cli.options import Options
from waum.tool.cli.outputs import check_outputs, labels_table
from waum.tool.cli.terminal import log
from waum.tool.output import to_stdout, write_table
from waum.tool.read import read_known


def run(options: Options, warned: list[str]) -> None:
    check_outputs(options, options.output, options.workers)
    if options.known and options.method not in _methods_with("known"):
        raise WaumError(f"--known needs one of these methods: {', '.join(_methods_with('known'))}")

    votes = read(options)
    known = dict(votes.known)
    for file in options.known:
        found = read_known(
            file, votes, options.reading.get("encoding"), options.reading.get("classes")
        )
        known |= found.labels
    offered = {"seed": options.seed, "known": known}
    taken = {name: offered[name] for name in offered if options.method in _methods_with(name)}
    result = METHODS[options.method](votes, **taken)

    labels = labels_table(result, options)
    with together() as stage:
        if options.workers:
            from waum.tool.report.workers import workers_table  # a fifth of the start-up time

            write_table(workers_table(result), stage(options.workers))
        if options.output:
            write_table(labels, stage(options.output))
    if not options.output:
        to_stdout(labels)
    n_tied = (result.tied & result.has_label).sum()
    log.info(f"Labelled by {result.method}; tied tasks: {n_tied:,}.")


def _methods_with(keyword: str) -> list[str]:
    """The names of the methods that take this keyword."""
    return [name for name in METHODS if keyword in inspect.signature(METHODS[name]).parameters]
