"""The exports of labelling platforms, which the names of their columns give away."""

from collections.abc import Callable

from waum.tool.read.answers import Answers
from waum.tool.read.cells import Table
from waum.tool.read.options import Options
from waum.tool.read.platforms.label_studio import read_label_studio
from waum.tool.read.platforms.mturk import read_mturk
from waum.tool.read.platforms.others import read_appen, read_cifar10h, read_toloka
from waum.tool.read.platforms.zooniverse import read_zooniverse

# Each platform's reader, and patterns that must each match the name of some column.
PLATFORMS = {
    "cifar10h": (read_cifar10h, ["cifar10.test.(test|set).idx"]),
    "zooniverse": (read_zooniverse, ["classification.id", "annotations|subject.ids"]),
    "toloka": (read_toloka, ["output:.*", "(input|assignment):.*"]),
    "appen": (read_appen, ["_unit_id", "_worker_id|_tainted|_trusted_judgments"]),
    "mturk": (read_mturk, [r"answer\..*", r"worker.?id|hit.?id|input\..*"]),
    "label-studio": (read_label_studio, ["annotation.id", "id", "lead.time|created.at"]),
}


def platform_reader(table: Table, options: Options) -> Callable[[Table, Options], Answers] | None:
    """The reader of the platform that --format names, or that wrote these columns."""
    for name, (reader, patterns) in PLATFORMS.items():
        is_marked = all(table.columns.str.fullmatch(each, case=False).any() for each in patterns)
        if options.format == name or (is_marked and not options.format):
            return reader
    return None
