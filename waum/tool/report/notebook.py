"""report.ipynb: the run as public calls, to go on from. It is not executed."""

import json

from waum.tool.cli.inputs import CONTENT, Inputs, settings
from waum.tool.read.flags import reading_options

_TITLE = "# Your own crowd\n\nEdit the next cell, and run the notebook here. It changes no file."
_READ = """from pathlib import Path
import numpy as np
import waum

votes = waum.read_votes(votes_files, **reading)
votes = votes.keep_votes(~np.isin(votes.worker, excluded_rows))  # those of workers.csv, from 0
x, how = None, {"id_column": feature_id, "encoding": reading.get("encoding")}
if features:
    x = waum.read_features(features, votes, **how)
elif images:
    x = waum.embed_images(images, votes, backbone=backbone, device=device)
elif text:
    x = waum.embed_texts(text, votes, backbone=backbone, device=device, **how)
votes = votes.in_order(votes.task_ids)  # that of x"""
_WORK = {
    "label": """\
known = waum.read_known("known.csv", votes).labels if Path("known.csv").exists() else {}
result = waum.label(votes, x, known={**votes.known, **known} or None, seed=seed)
waum.review(result, budget)""",
    "identify": """\
estimator = waum.dawid_skene if votes.n_classes <= 100 else waum.sparse_dawid_skene
scores = waum.identify(x, votes, stacked, seed, epochs=epochs, device=device, estimator=estimator)
kept = waum.prune(votes, scores, alpha, per_class=per_class)  # train on x[kept.rows], kept.proba
scores.to_frame().sort_values("waum")""",
}
_FLAGS = ("feature_id", "budget", "alpha", "per_class", "stacked", "epochs", "seed", "device")


def notebook(inputs: Inputs) -> str:
    arguments, paths = inputs.arguments, settings(inputs.arguments)
    values = {"votes_files": paths["votes"], "reading": reading_options(arguments)}
    values |= {"excluded_rows": inputs.excluded} | {name: paths.get(name) for name in CONTENT}
    values["backbone"] = paths.get("backbone", inputs.backbone)
    values |= {name: getattr(arguments, name) for name in _FLAGS if name in arguments}
    parameters = "\n".join(f"{name} = {value!r}" for name, value in values.items())
    cells: list[dict] = [{"cell_type": "markdown", "metadata": {}, "source": _TITLE}]
    for source, tags in [(parameters, ["parameters"]), (_READ, []), (_WORK[arguments.command], [])]:
        code = {"cell_type": "code", "metadata": {"tags": tags}, "source": source}
        cells.append(code | {"execution_count": None, "outputs": []})
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells})
