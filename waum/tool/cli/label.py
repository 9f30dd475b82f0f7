"""`waum label`: the best labels that we can give, a list of what to check, and the next round."""

import json
import shlex
from pathlib import Path
from typing import Any

import pandas as pd

import waum
from waum import Votes
from waum.files import LOCKED, locked, together
from waum.ids import match
from waum.labelling.label import Labelling
from waum.tool.cli import sample
from waum.tool.cli.answers import Answers
from waum.tool.cli.folder import FORMS, RESULTS, mend_folder, stage_editable
from waum.tool.cli.inputs import Inputs, load, read
from waum.tool.cli.last_round import (
    as_text,
    changes_since,
    find_last_round,
    recognise,
    some_votes,
    with_remembered,
)
from waum.tool.cli.options import BUDGET, Options, UsageError
from waum.tool.cli.outputs import check_flags, check_output, labels_table
from waum.tool.cli.state import State, to_remember
from waum.tool.cli.terminal import log
from waum.tool.output import to_stdout, write_table
from waum.tool.report.page import in_short, write_report
from waum.tool.report.summary import summarise
from waum.tool.report.workers import workers_table


def run(given: Options, warned: list[str]) -> None:
    """`given` is the command line, and `warned` gathers the run's warnings as they are shown."""
    if given.output is None:
        if given.sample or given.new_sample:
            raise UsageError("--sample needs -o DIR")
        return _round(given, warned)
    for name in FORMS:  # they may be given as --known, since their edits are kept
        check_output(given.output / name, *given.votes)
    with locked(given.output):
        mend_folder(given.output)
        _round(given, warned)


def _round(given: Options, warned: list[str]) -> None:
    # Read the votes and the answers.
    last = find_last_round(given)
    options = with_remembered(given, last)
    state, folder = last.state, options.output
    check_flags(options, RESULTS)
    votes = read(options)
    recognise(last, votes)
    answers = Answers(options, last, votes)
    answers.read_known()
    answers.read_gold()
    sample_size = sample.size_to_draw(options, state)
    if sample_size and options.new_sample and state.audited_sample:  # its answers become known
        answers.known = sample.gold_labels(state.audited_sample, votes) | answers.known
    known = {**votes.known, **answers.known}
    inputs = load(options, votes)

    # Label, and audit.
    result = waum.label(inputs.votes, inputs.x, known, options.seed)
    calibrated, audit = sample.audit(state, result, inputs, known)
    labels = labels_table(calibrated, options)
    labels.insert(5, "known", result.known)
    workers = workers_table(result, implied=True)
    queue = _review_list(inputs, result, labels)
    changed, changes = changes_since(last, labels)
    summary = summarise(inputs, calibrated, workers, queue, warned)
    summary.update(audit=audit, changes=changes, calibrated=calibrated is not result)
    said = in_short(summary=summary, result=result, workers=workers)
    for sentences in filter(None, said.values()):
        log.info(sentences)
    if not folder:
        return to_stdout(labels)

    # Write the folder. What is staged first is replaced last.
    tables = {"review.csv": queue, "labels.csv": labels}
    known_rows = [*answers.absent.items(), *answers.known.items()]
    if known_rows or (folder / "known.csv").exists():
        tables["known.csv"] = pd.DataFrame(known_rows, columns=["task", "true_label"], dtype=object)
    if sample_size:
        sample.draw(state, labels, sample_size, options.seed)
        tables["sample.csv"] = sample.unanswered(state.drawn_sample, inputs)
    state.inputs = to_remember(options, folder)
    _note_round(state, votes, answers.known, queue)
    with together(LOCKED) as stage:
        write_report(
            stage,
            folder,
            inputs,
            calibrated,
            warned,
            said=said,
            summary=summary,
            state=state,
            workers=workers,
            changed=changed,
            review=queue,
            sample=sample.unanswered(state.drawn_sample, inputs),
        )
        write_table(workers, stage(folder / "workers.csv"))
        if changes and (len(changed) or not (folder / "changes.csv").exists()):
            write_table(changed, stage(folder / "changes.csv"))
        stage(folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        stage_editable(stage, folder, tables, state, answers.digests)
    _say_what_is_next(given, folder, is_audited=audit is not None, has_drawn=bool(sample_size))


def _review_list(inputs: Inputs, result: Labelling, labels: pd.DataFrame) -> pd.DataFrame:
    """The table of review.csv. It takes the confidences of `labels`, which may be calibrated."""
    x = inputs.x if result.features_helped and inputs.options.output else None  # it takes time
    queue = waum.review(result, inputs.options.budget or BUDGET, x=x)
    queue.index = match(queue["task"].to_numpy(), inputs.votes.task_ids, "the tasks")
    queue.insert(2, "true_label", "")
    queue["confidence"] = labels["confidence"]
    queue["answers"] = [
        ", ".join(f"{answer} ({len(workers)})" for answer, workers in inputs.voters(row))
        for row in queue.index
    ]
    return queue.join(inputs.content)


def _note_round(state: State, votes: Votes, known: dict[Any, Any], queue: pd.DataFrame) -> None:
    """Add to the state what the next round and the report need to know of this one."""
    state.round += 1
    state.some_votes = some_votes(votes)
    # The report drops a stored answer once it was used. Only a task that had a card can have one,
    # but release 0364754 did not note which those were.
    had_card = set().union(*state.lists)
    if not state.released_keys:
        known = {task: label for task, label in known.items() if str(task) in had_card}
    state.note_used("review", known)
    if state.drawn_sample:
        state.note_used(state.drawn, state.drawn_sample.labels)
    written = dict(as_text(queue[["task", "label"]]).to_numpy())
    if written not in state.lists:
        state.lists.append(written)


def _say_what_is_next(given: Options, folder: Path, is_audited: bool, has_drawn: bool) -> None:
    def command(*flags: object) -> str:
        seed = ["--seed", given.seed] if given.seed else []
        words = ["waum", "label", *given.votes[:1], *flags, *seed, "-o", folder]
        return shlex.join(map(str, words))

    if has_drawn:
        drawn = folder / "sample.csv"
        log.info(f"To measure the accuracy, fill in true_label in {drawn}, and run:")
        log.info(f"  {command('--gold', drawn)}")
    elif is_audited:
        log.info(f"To measure the accuracy again:\n  {command('--new-sample', 100)}")
    if not given.no_report:
        log.info(f"Next, open {folder / 'report.html'} and answer there.")
    review = folder / "review.csv"
    log.info(f"To answer in a spreadsheet, fill in true_label in {review}, and run:")
    log.info(f"  {command('--known', review)}")
