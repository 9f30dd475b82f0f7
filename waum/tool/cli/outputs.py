"""The checks that a command makes on its outputs before any work, and its table of labels."""

import os
from pathlib import Path

import pandas as pd

from waum import Aggregation, WaumError
from waum.tool.cli.options import Options, UsageError
from waum.tool.cli.terminal import log
from waum.tool.read import SUFFIXES

MOST_COLUMNS = 100  # with more classes, the p_<class> columns are written only on request


def check_flags(options: Options, names: list[str]) -> None:
    """For `label` and `identify`, which write the files `names` into their output folder."""
    embeds = not options.features and (options.images or options.text)
    if embeds and options.images and options.text:
        raise UsageError("give --images or --text, not both; or else add --features")
    if (options.backbone or options.save_features) and not embeds:
        raise UsageError("--backbone or --save-features goes with --images or --text alone")
    in_folder = [options.output / name for name in names if options.output]
    check_outputs(options, *in_folder, options.save_features)


def check_outputs(options: Options, *outputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would spoil an input."""
    tables = [*options.known, *options.gold, options.features]
    for path in filter(None, outputs):
        check_output(path, *options.votes, *tables, options.text)
    places = [path.resolve() for path in outputs if path]
    if len(set(places)) < len(places):
        raise WaumError("one file is named for two outputs")
    for path in filter(None, [*outputs, *tables]):
        if path.suffix in SUFFIXES and path.resolve().parent in map(Path.resolve, options.votes):
            raise WaumError(f"{path} would be read as votes, like every table in their folder")


def check_output(path: Path, *sources: Path | None) -> None:
    if path.is_file():
        if any(source and source.exists() and path.samefile(source) for source in sources):
            raise WaumError(f"{path} is an input, and would be overwritten; choose another output")
    elif path.exists():
        raise WaumError(f"{path} is a folder or a device; the output needs a file name")
    folder = next(filter(Path.exists, path.resolve().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise WaumError(f"{path}: {folder} is read-only, or is a file, not a folder")


def labels_table(result: Aggregation, options: Options) -> pd.DataFrame:
    if options.probabilities is None and result.votes.n_classes > MOST_COLUMNS:
        log.info("With over 100 classes, the p_<class> columns need --probabilities.")
        return result.to_frame(proba=False)
    return result.to_frame(proba=options.probabilities is not False)
