"""The inputs that `waum label` and `waum identify` share: the tasks' features, images or texts."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waum.tool.cli.options import names, reading
from waum.votes import Votes

if TYPE_CHECKING:
    from waum.tool.report.inputs import Inputs

log = logging.getLogger("waum")


def add_content(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--exclude-workers",
        type=names,
        action="extend",
        default=[],
        metavar="A,B",
        help="leave out these workers' votes",
    )
    command.add_argument("--no-report", action="store_true", help="write the tables alone")
    add = command.add_argument_group(
        "the tasks themselves; beside --features, images and texts are only shown"
    ).add_argument
    add("--features", type=Path, metavar="FILE", help="a .npy array, or a table with task ids")
    add("--images", type=Path, metavar="DIR", help="a folder or zip, with files named after tasks")
    add("--text", type=Path, metavar="FILE", help="a table with task ids, or a line per task")
    add(
        "--feature-id",
        metavar="COLUMN",
        help="the column of task ids in those tables; none if the features follow the tasks' order",
    )
    add(
        "--backbone",
        metavar="NAME",
        help="the timm or sentence-transformers model that embeds them, or its folder "
        "(default: a ResNet-18, or all-MiniLM-L6-v2)",
    )
    add(
        "--save-features",
        type=Path,
        metavar="FILE",
        help="save the embeddings for --features: .parquet, .csv or .tsv",
    )
    add("--device", default="cpu", metavar="NAME", help="such as cuda, mps or auto (default: cpu)")


def check_content(arguments: argparse.Namespace) -> None:
    embeds = not arguments.features and (arguments.images or arguments.text)
    if arguments.images and arguments.text and embeds:
        arguments.refuse("give --images or --text, not both; or else add --features")
    if arguments.feature_id is not None and not (arguments.features or arguments.text):
        arguments.refuse("--feature-id goes with --features or --text")
    for flag, value in [
        ("backbone", arguments.backbone),
        ("save-features", arguments.save_features),
    ]:
        if value is not None and not embeds:
            arguments.refuse(f"--{flag} goes with --images or --text, and without --features")
    # An array has no ids, and would be matched to the wrong tasks once the votes change.
    saved = arguments.save_features
    if saved and saved.suffix not in (".parquet", ".csv", ".tsv"):
        arguments.refuse("--save-features takes a .parquet, .csv or .tsv file")


def sources(arguments: argparse.Namespace) -> list[Path | None]:
    return [*arguments.votes, arguments.features, arguments.images, arguments.text]


def chosen(arguments: argparse.Namespace, flags: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in flags.split()}


def load(arguments: argparse.Namespace, votes: Votes) -> "Inputs":
    from waum.tool.embed import save_features
    from waum.tool.report.inputs import gather

    flags = "features images text feature_id backbone encoding device exclude_workers"
    inputs = gather(votes, **chosen(arguments, flags), progress=not arguments.quiet)
    if arguments.save_features and inputs.x is not None:
        save_features(arguments.save_features, inputs.x, inputs.votes)
        log.info(f"Saved the embeddings as {arguments.save_features.name}.")
    if pictures := inputs.pictures:  # the report's kernel opens them from another folder
        return replace(inputs, pictures=replace(pictures, source=pictures.source.absolute()))
    return inputs


def absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.absolute())


def parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """These inputs as the report's parameters. Paths are absolute, so that it runs anywhere."""
    files = [absolute(path) for path in arguments.votes]
    values = {"votes_file": files if len(files) > 1 else files[0], "reading": reading(arguments)}
    values |= chosen(arguments, "exclude_workers feature_id backbone seed device")
    for name, path in chosen(arguments, "features images text").items():
        values[name] = absolute(path)
    if arguments.backbone and Path(arguments.backbone).is_dir():
        values["backbone"] = absolute(Path(arguments.backbone))
    return values
