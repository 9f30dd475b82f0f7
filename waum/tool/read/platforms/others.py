"""The exports of Appen and Toloka, and CIFAR-10H's raw file."""

import re

from waum.datasets.cifar10 import CLASSES
from waum.errors import WaumError
from waum.tool.read.answers import Answers
from waum.tool.read.cells import Table, decides
from waum.tool.read.labels import SEVERAL
from waum.tool.read.names import LABEL, TASK, called, column, find
from waum.tool.read.options import Options
from waum.tool.read.platforms.shared import (
    TRUE,
    exported,
    optional,
    pick_question,
    prefixed,
    says,
    task_column,
)


def read_appen(table: Table, options: Options) -> Answers:
    """The answers stand among the job's data. Only they differ between the judgments of a unit."""
    worker = find(options.worker or "_worker_id", table)
    if worker is None:
        raise WaumError("it is an aggregated report, without workers; download the full report")
    unit = column(table, "_unit_id").name
    # Appen's own columns start with an underscore. The job's are its data and its questions.
    of_job = [name for name in table if not re.search("(?i)^_|^$|_gold(_reason)?$", name)]
    data = [n for n in of_job if decides(table, unit, n) and not find(f"{n}_gold", table)]
    questions = [name for name in of_job if name not in data] or called(of_job, LABEL) or of_job
    label = table[pick_question(table if options.answer else questions, options.answer)]

    inputs = [name for name in called(data, TASK) if decides(table, name, *data)]
    task = task_column(table, table[inputs], unit, options.task)
    left_out = {
        "tainted answers": says(table, "_tainted", TRUE),
        SEVERAL: label.str.contains("\n"),  # Appen puts each choice on a line
    }
    truth = optional(table, f"{label.name}_gold")
    truth = truth.mask(truth.str.contains("\n"))
    return exported(task, table[worker], label, left_out, truth=truth)


def read_toloka(table: Table, options: Options) -> Answers:
    """The columns `INPUT:…` describe the task, and each `OUTPUT:…` is a question."""
    outputs = prefixed(table, "output:")
    wanted = options.answer and re.sub("(?i)^output:", "", options.answer)
    question = pick_question(outputs.columns, wanted)
    task = task_column(table, prefixed(table, "input:"), "ASSIGNMENT:task_id", options.task)
    worker = column(table, options.worker or "ASSIGNMENT:worker_id")
    left_out = {
        "rejected answers": says(table, "ASSIGNMENT:status", "rejected"),
        "skipped or expired answers": says(table, "ASSIGNMENT:status", "skipped|expired|active"),
    }
    truth = optional(table, f"GOLDEN:{question}")
    return exported(task, worker, outputs[question], left_out, truth=truth)


def read_cifar10h(table: Table, options: Options) -> Answers:
    """The file names the image's index in one way, and its README in another."""
    image = column(table, find("cifar10_test_set_idx", table) or "cifar10_test_test_idx")
    is_check = says(table, "is_attn_check", TRUE) | image.str.startswith("-99999")
    task = column(table, options.task or image.name).mask(is_check, "")
    worker = column(table, options.worker or "annotator_id")
    label = column(table, options.answer or find("chosen_label", table) or "chosen_category")
    answers = exported(task, worker, label, {"attention checks": is_check})
    if not options.answer:
        answers.classes = dict(enumerate(CLASSES))
    return answers
