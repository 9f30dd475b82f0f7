"""`waum aggregate`: from votes to labels."""

import inspect
from argparse import Namespace

from waum import WaumError
from waum.aggregate.methods import METHODS
from waum.files import together
from waum.tool.cli.inputs import check_paths, log, read
from waum.tool.output import to_stdout, write_table
from waum.tool.read import read_known


def run(arguments: Namespace) -> None:
    outputs = [path for path in (arguments.output, arguments.workers) if path]
    check_paths(outputs, arguments.votes, [arguments.known])
    for path in outputs:
        if path.suffix.lower() in (".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip", ".npy"):
            raise WaumError(f"{path}: a table is written as .csv, .tsv or .parquet")
    keywords = {name: inspect.signature(method).parameters for name, method in METHODS.items()}
    if arguments.known and "known" not in keywords[arguments.method]:
        able = ", ".join(name for name in METHODS if "known" in keywords[name])
        raise WaumError(f"--known needs one of these methods: {able}")

    votes = read(arguments)
    known = dict(votes.known)
    if arguments.known:
        known |= read_known(arguments.known, votes, arguments.encoding, arguments.classes).labels
    options = {"seed": arguments.seed, "known": known or None}
    options = {name: value for name, value in options.items() if name in keywords[arguments.method]}
    result = METHODS[arguments.method](votes, **options)
    labels = result.to_frame(arguments.probabilities)
    with together() as stage:
        if arguments.workers:
            from waum.tool.report.workers import workers_table  # a fifth of the start-up time

            write_table(workers_table(result), stage(arguments.workers))
        if arguments.output:
            write_table(labels, stage(arguments.output))
    if not arguments.output:
        to_stdout(labels)
    log.info(
        f"Labelled by {result.method}; tied tasks: {(result.tied & result.has_label).sum():,}."
    )
