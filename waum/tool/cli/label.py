"""`waum label`: the best labels that we can give, a list of what to check, and the next round."""

import json
import shlex
import warnings
from argparse import Namespace
from contextlib import nullcontext
from typing import Any

import pandas as pd

import waum
from waum.files import locked, together
from waum.tool.cli import sample
from waum.tool.cli.folder import LastRound
from waum.tool.cli.inputs import Inputs, check, check_paths, load, log, read
from waum.tool.output import to_stdout, write_table
from waum.tool.report.page import write_report
from waum.tool.report.summary import in_short, summarise
from waum.tool.report.workers import workers_table

_OUTPUTS = "labels.csv workers.csv changes.csv summary.json state.json report.html report.ipynb"


def run(arguments: Namespace) -> None:
    if folder := arguments.output:  # these two may be given as true labels, since edits are kept
        check_paths([folder / "review.csv", folder / "known.csv"], arguments.votes, [])
    elif arguments.sample:
        arguments.refuse("--sample needs -o DIR")
    with locked(folder) if folder else nullcontext():
        _round(arguments, LastRound(arguments))


def _round(arguments: Namespace, last: LastRound) -> None:
    check(arguments, _OUTPUTS, [*arguments.known, *(arguments.gold or [])])
    folder, samples, votes = arguments.output, last.state.samples, read(arguments)
    last.recognise(votes)
    typed, absent = last.known(votes)
    sample.take_gold(last, votes)
    inputs, known = load(arguments, votes), {**votes.known, **typed}

    estimate = result = waum.label(inputs.votes, inputs.x, known or None, arguments.seed)
    audit = None
    if answered := [each for each in samples if each["labels"]]:
        estimate, audit = sample.audit(answered[-1], result, inputs, known)
        if not audit["random_sample"]:
            samples.remove(answered[-1])
    labels = estimate.to_frame(arguments.probabilities)
    labels.insert(5, "known", False if result.known is None else result.known)
    workers, queue = workers_table(result, implied=True), _queue(inputs, result, labels)
    changed, changes = _changes(last, labels)
    summary = summarise(inputs, estimate, workers, queue) | {"audit": audit, "changes": changes}
    summary["calibrated"] = estimate is not result
    for sentence in (sentences := list(in_short(summary, result))):
        log.info(sentence)
    if not folder:
        return to_stdout(labels)

    last.note(votes)
    forms = {"review.csv": queue}
    if (rows := [*absent.items(), *typed.items()]) or (folder / "known.csv").exists():
        forms["known.csv"] = pd.DataFrame(rows, columns=["task", "true_label"], dtype=object)
    if arguments.sample and (folder / "sample.csv").exists():
        log.info("There is a sample.csv already, and it is left as it is.")
    elif arguments.sample:
        samples.append(sample.draw(labels, arguments.sample, arguments.seed + len(samples)))
        forms["sample.csv"] = sample.unanswered(samples, inputs)
    lists = {"review": queue, "sample": sample.unanswered(samples, inputs)}
    parts = {"workers": workers, "sentences": sentences, "summary": summary, "changed": changed}
    with together() as stage:
        write_table(labels, stage(folder / "labels.csv"))
        write_table(workers, stage(folder / "workers.csv"))
        if changes and (len(changed) or not (folder / "changes.csv").exists()):
            write_table(changed, stage(folder / "changes.csv"))
        stage(folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        write_report(stage, inputs, estimate, lists, parts | {"store": last.state.crowd})
        last.save(stage, forms)  # last of all, for a file that was saved during the run
    review = shlex.quote(str(folder / "review.csv"))
    log.info(f"Next: answer in the report; or fill in true_label, and add --known {review}")


def _queue(inputs: Inputs, result: Any, labels: pd.DataFrame) -> pd.DataFrame:
    """review.csv. The WAUM tells an ambiguous task from one with too few votes, if it is cheap."""
    arguments, scores = inputs.arguments, None
    if arguments.output and result.features_helped and inputs.votes.n_votes <= 50_000:
        how = {"epochs": 50, "device": arguments.device, "estimator": inputs.estimator}
        with warnings.catch_warnings(action="ignore"):  # about labels that are not used
            scores = waum.identify(inputs.x, inputs.votes, True, arguments.seed, **how)
    queue = waum.review(result, arguments.budget, scores)
    queue.insert(2, "true_label", "")
    queue["confidence"] = labels["confidence"].to_numpy()[rows := inputs.rows(queue)]
    queue["answers"] = [", ".join(f"{k} ({len(w)})" for k, w in inputs.voters(r)) for r in rows]
    return inputs.with_content(queue)


def _changes(last: LastRound, labels: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int] | None]:
    """changes.csv, and what else differs from the last round, if there was one."""
    if last.labels is None:
        return pd.DataFrame(), None
    then = last.labels.reindex(labels["task"].astype(str))
    was_there = then["label"].notna().to_numpy()
    table = labels[["task", "label", "confidence", "known"]].copy()
    table.insert(1, "previous_label", then["label"].replace(last.renamed).to_numpy(object))
    now = labels["label"].astype(str).where(labels["label"].notna(), "")
    table = table[was_there & (table["previous_label"] != now)]
    return table, {
        "labels_changed": len(table),
        "newly_known": int(labels["known"].sum() - (then["known"].str.lower() == "true").sum()),
        "votes": int(labels["votes"].sum() - pd.to_numeric(last.labels["votes"], "coerce").sum()),
        "new_tasks": int((~was_there).sum()),
        "dropped_tasks": len(last.labels) - int(was_there.sum()),
    }
