"""What a run found and what to do next, in sentences. A step is a heading and its explanation."""

import shlex

import pandas as pd

from waum.aggregate.counting import majority_vote
from waum.tool.read.names import counted, listing
from waum.tool.report.findings import Findings
from waum.tool.report.labelled import Labelled

Step = tuple[str, str]

NAMED_WORKERS = 12  # in a step; workers.csv has them all


def in_short(outcome: Labelled | Findings) -> list[str]:
    """A command's result, for the terminal and the top of the report."""
    return _labelled(outcome) if isinstance(outcome, Labelled) else _pruned(outcome)


def next_steps(outcome: Labelled | Findings) -> list[Step]:
    return _after_label(outcome) if isinstance(outcome, Labelled) else _after_identify(outcome)


def trust(labelled: Labelled) -> list[str]:
    """What the labels rest on, and how far their probabilities can be believed."""
    result, origin, votes = labelled.result, labelled.inputs.origin, labelled.inputs.votes
    if result.features_helped is None:
        basis = "The labels rest on the votes alone."
    elif result.features_helped:
        basis = f"The features ({origin}) predict votes that were held out, so they are used."
    else:
        basis = f"The features ({origin}) did not help, so the labels rest on the votes alone."
    majority = majority_vote(votes)
    overruled = int(((majority.labels != result.labels) & ~majority.tied).sum())
    basis += f" On {counted(overruled, 'task')}, the label overrules the most voted class."
    if labelled.estimate is not result:
        return [basis, "The probabilities are calibrated on your gold labels."]
    return [
        basis,
        "No random sample of true labels has checked the probabilities. A mistake that most "
        "workers share cannot be seen in the votes, so the accuracy may be lower than they say.",
    ]


def _pruned(found: Findings) -> list[str]:
    votes = found.scores.votes
    voted = (votes.votes_per_task > 0).sum()
    return [
        f"With alpha = {found.alpha:g}, pruning takes {found.pruned.sum():,} of {voted:,} tasks. "
        + "Tasks without a vote are flagged too. " * bool(voted < votes.n_tasks)
        + f"Suspected spammers: {found.workers['suspected_spammer'].sum():,}."
    ]


def _labelled(labelled: Labelled) -> list[str]:
    helped, n_labelled = labelled.result.features_helped, int(labelled.result.has_label.sum())
    sources = "the votes and the features" if helped else "the votes"
    if labelled.known:
        sources += f", with {counted(len(labelled.known), 'known label')}"
    sentences = [f"Labelled {counted(n_labelled, 'task')} from {sources}."]
    if audit := labelled.audit:
        low, high = audit.interval
        measured = f"On {counted(audit.n, 'gold label')}, the accuracy is {audit.accuracy:.1%}"
        sentences.append(
            f"{measured} (95% interval: {low:.1%} to {high:.1%})."
            if audit.random_sample
            else f"{measured}, but they are no random sample, and do not speak for the others."
        )
    elif labelled.inputs.votes.votes_per_task.max() > 1:
        wrong = labelled.expected_errors
        sentences.append(
            f"By the model's own estimate, which no true label has checked, about {wrong:,.0f} "
            f"labels ({wrong / n_labelled:.0%}) are wrong."
        )
    if labelled.changes:
        sentences.append(str(labelled.changes))
    return sentences


def _after_label(labelled: Labelled) -> list[Step]:
    queue, steps = labelled.queue, []
    actions = queue["action"].value_counts()
    if len(queue):
        steps.append(
            (
                f"Check the {counted(len(queue), 'task')} in review.csv.",
                f"About {(1 - queue['confidence']).sum():,.0f} of their labels should be wrong, "
                "and the first rows most likely. Type the right class in the column true_label "
                "of as many rows as you like, save the file, and run the same command again "
                "with `--known` and that file. Your labels are never overruled, and they teach "
                "the rest.",
            )
        )
    if more := int(actions.get("more votes", 0)):
        steps.append(
            (
                f"Or buy more votes for {more:,} of them.",
                "Their action is “more votes”. Give the new file of votes after the first.",
            )
        )
    steps += _about_spammers(labelled.workers)
    if labelled.result.features_helped is None:
        steps.append(
            (
                "Give the tasks themselves, if you have them.",
                "With `--images`, `--text` or `--features`, similar tasks correct each other's "
                "labels. They are ignored if they do not help.",
            )
        )
    if not (labelled.audit and labelled.audit.random_sample):
        steps.append(
            (
                "Measure the accuracy.",
                "Fill in sample.csv, which `--sample 100` draws at random, and give it as "
                "`--gold`. The tasks of review.csv cannot serve: they are the hardest.",
            )
        )
    use = "Train on its probabilities rather than on the label alone, if your model can."
    return [*steps, ("Use labels.csv.", use)]


def _after_identify(found: Findings) -> list[Step]:
    return [
        (
            f"Look at the {counted(int(found.pruned.sum()), 'pruned task')} before you drop them.",
            "tasks.csv flags them, and the most doubtful are shown below.",
        ),
        *_about_spammers(found.workers),
        (
            "Test the pruning.",
            "Train on the kept tasks and on all of them, and compare on a validation set.",
        ),
        (
            "For the best labels, run waum label.",
            "The WAUM looks for ambiguous tasks. `waum label` looks for wrong labels, and takes "
            "your corrections.",
        ),
    ]


def _about_spammers(workers: pd.DataFrame) -> list[Step]:
    suspects = workers[workers["suspected_spammer"]].sort_values("votes", ascending=False)
    if suspects.empty:
        return []
    ids = [str(worker) for worker in suspects["worker"]]
    advice = f"The answers of {listing(ids, NAMED_WORKERS)} say little about the tasks."
    if len(ids) <= NAMED_WORKERS and all(
        name.isprintable() and not {*name} & {*',"`'} for name in ids
    ):
        advice += f" Adding `--exclude-workers={shlex.quote(','.join(ids))}` leaves them out."
    return [(f"Read the answers of {counted(len(ids), 'suspected spammer')}.", advice)]
