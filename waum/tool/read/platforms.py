"""The exports of Mechanical Turk, Appen, Toloka, Label Studio, Zooniverse and CIFAR-10H."""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import pandas as pd

from waum.datasets.cifar10 import CLASSES
from waum.errors import WaumError
from waum.tool.read import words
from waum.tool.read.answers import SEVERAL, answers
from waum.tool.read.layouts import ticked
from waum.tool.read.pictures import PICTURE
from waum.tool.read.tables import as_cell, as_list, column, decides, is_used, nested, parsed
from waum.tool.read.words import called, find, is_remark, is_truth, key, listing, pick, warn

Titled = tuple[str, str]  # a workflow's or a question's id, and its title
NOT_EXPORTED = "answers that the platform failed to export"
SKIPPED = "skipped annotations"
CHOICE_FIELDS = ("choices", "rating", "selected", "choice", "label", "value")
TRUE = ("true", "1", "1.0", "yes")


def whole_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """An answer without its task or its worker does not cost the file."""
    why = rows.get("why", pd.Series(None, rows.index, "string"))
    is_broken = rows[["task", "worker"]].eq("").any(axis=1) & (rows["label"].fillna("") != "")
    return rows.assign(why=why.mask(is_broken & why.isna(), NOT_EXPORTED))


def _prefixed(table: pd.DataFrame, start: str) -> dict[str, str]:
    """The columns in use whose names have this start, under the rest of their names."""
    return {n[len(start) :]: n for n in table if n.lower().startswith(start) and is_used(table[n])}


def _optional(table: pd.DataFrame, name: str) -> pd.Series:
    return column(table, name) if find(name, table) else pd.Series("", table.index, "string")


def _says(table: pd.DataFrame, name: str, *values: str) -> pd.Series:
    return _optional(table, name).str.lower().str.rstrip(".").isin(values)


def _question(names: Iterable[str], wanted: str | None, option: str = "question") -> str:
    """A box for comments is not a question, unless it is all there is."""
    return pick(option, [n for n in names if wanted or not is_remark(n)] or names, wanted)


def _task(table: pd.DataFrame, inputs: dict[str, str], own: str, wanted: str | None) -> pd.Series:
    """The one of the user's `inputs` that tells the tasks apart, or else the platform's own id."""
    if wanted is not None:
        return column(table, inputs.get(find(wanted, inputs) or "", wanted))
    inputs = {name: full for name, full in inputs.items() if not is_truth(name)}
    ids = [name for name in inputs if key(name) not in words.ANY_LABEL]
    for name in ids if len(ids) == 1 else called(ids, words.IDS):
        n_given, n_own = table[inputs[name]].nunique(), _optional(table, own).nunique()
        posted_again = key(name) in words.IDS and n_given > 1 and n_own <= 2 * n_given
        if decides(table, inputs[name], *inputs.values()) and (n_given >= n_own or posted_again):
            return table[inputs[name]]
    return column(table, find(own, table) or pick("task", inputs.values() or table))


def mturk(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """A row may hold several tasks: the answers q1, q2… go with the inputs image1, image2…"""
    inputs, (questions, lost) = _prefixed(table, "input."), _mturk_questions(table)
    wanted = options.answer and re.sub(r"(?i)^answer\.|\.labels?$", "", options.answer)
    slots, batches, offered = _numbered(inputs), {}, list(questions)
    for stem, own in _numbered(questions).items():
        stems = [s for s in slots if own.keys() <= slots[s].keys() and not is_truth(s)]
        if len(own) > 1 and stems and not (options.task and find(options.task, [*table, *inputs])):
            batches[stem] = own, [s for s in stems if key(s) not in words.ANY_LABEL] or stems
            used = [set(questions[name]) - {"", "[]"} for name in own.values()]
            are_apart = min(map(len, used)) > 1 and not set.intersection(*used)
            is_pair = len(own) == 2 and called(stems, words.TEXT) and key(stem).startswith("q")
            hidden = [] if wanted or are_apart or is_pair else own.values()  # or else, ask
            offered = [*(name for name in offered if name not in hidden), stem]
    if (question := _question(offered, wanted)) in batches:
        own, stems = batches[question]
        likely = stems if options.task else called(stems, [*words.TASK, "id"])[:1] or stems
        slot = slots[pick("task", likely, options.task)]
        pairs = [(table[inputs[slot[n]]], questions[name]) for n, name in sorted(own.items())]
        pairs = [(task, cells.mask((task == "") & cells.isin(["", "[]"]))) for task, cells in pairs]
    else:
        pairs = [(_task(table, inputs, "HITId", options.task), questions[question])]
    worker, parts = column(table, options.worker or "WorkerId"), []
    gone = {"rejected answers": _says(table, "AssignmentStatus", "rejected"), NOT_EXPORTED: lost}
    for task, cells in pairs:
        gone[SEVERAL] = cells.str.match(r"[^\[].*\|", na=False)
        parts.append(answers(task, worker, cells, gone))
    return pd.concat(parts).sort_index(kind="stable")


def _mturk_questions(table: pd.DataFrame) -> tuple[dict[str, pd.Series], Any]:
    """Each question's cells, and the rows whose JSON is malformed. Radio buttons come as a
    true-or-false field each: seen.yes, seen.yes.on, or yes.on and yes.yes."""
    fields, lost = {name: table[full] for name, full in _prefixed(table, "answer.").items()}, False
    if forms := find("taskAnswers", fields):
        lost = fields[forms].map(parsed).isna() & (fields[forms] != "")
        fields |= dict(nested(fields.pop(forms).str.replace(r"^\[|\]$", "", regex=True)).items())
    groups: dict[str, dict[str, pd.Series]] = defaultdict(dict)
    for name, cells in fields.items():
        group, _, option = name.partition(".")
        if option and cells.str.lower().isin(["true", "false", ""]).all():
            if option.lower() in ("on", group.lower()):
                groups["choice"][group] = cells
                group, _, option = group.rpartition("_")  # fluent_yes, among several questions
            groups[group][option.removesuffix(".on")] = cells
        elif is_used(cells := cells.replace("{}", "")):  # a box that was left empty
            groups[re.sub(r"(?i)\.labels?$", "", name)] = {"": cells}
    return {
        name: own[""] if "" in own else ticked(pd.DataFrame(own).add_prefix("."))
        for name, own in groups.items()
        if name and (len(own) > 1 or "" in own)
    }, lost


def _numbered(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """The names that differ only by a number, under their stem."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if match := re.fullmatch(r"(.*?)[_ .-]?([0-9]{1,9})(\D*)", name):
            series[match[1] + match[3]][int(match[2])] = name
    return series


def appen(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """The answers stand among the job's data. Only they differ between the judgments of a unit."""
    if not (worker := find(options.worker or "_worker_id", table)):
        raise WaumError("it is an aggregated report, without workers; download the full report")
    unit = column(table, "_unit_id").name
    own = [name for name in table if not re.search("(?i)^_|^$|_gold(_reason)?$", name)]
    data = [name for name in own if decides(table, unit, name) and not find(f"{name}_gold", table)]
    likely = [name for name in own if name not in data] or called(own, words.LABEL) or own
    label = table[_question(table if options.answer else likely, options.answer, "label")]
    inputs = {name: name for name in called(data, words.TASK) if decides(table, name, *data)}
    gone = {"tainted answers": _says(table, "_tainted", *TRUE), SEVERAL: label.str.contains("\n")}
    truth = _optional(table, f"{label.name}_gold").str.replace(r"(?s).*\n.*", "", regex=True)
    task = _task(table, inputs, unit, options.task)
    return answers(task, table[worker], label, gone, truth=truth)


def toloka(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    outputs, status = _prefixed(table, "output:"), "ASSIGNMENT:status"
    question = _question(outputs, options.answer and re.sub("(?i)^output:", "", options.answer))
    gone = {"rejected answers": _says(table, status, "rejected")}
    gone["skipped or expired answers"] = _says(table, status, "skipped", "expired", "active")
    task = _task(table, _prefixed(table, "input:"), "ASSIGNMENT:task_id", options.task)
    worker = column(table, options.worker or "ASSIGNMENT:worker_id")
    truth = _optional(table, f"GOLDEN:{question}")
    return answers(task, worker, table[outputs[question]], gone, truth=truth)


def label_studio(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """A flat export mixes a task's data with the answers; only answers differ between its rows."""
    task, worker = column(table, options.task or "id"), column(table, options.worker or "annotator")
    own = f"|id|annotator|annotationid|.*atedat|leadtime|agreement|wascancelled|{words.TRUTH}"
    free = [n for n in table.columns.drop(worker.name) if not re.fullmatch(own, key(n))]
    likely = [n for n in free if not (decides(table, task.name, n) or is_remark(n))]
    likely = likely or [n for n in free if key(n) not in words.IDS and is_used(table[n])]
    cells = table[_question(table if options.answer else sorted(likely), options.answer)]
    results = {cell: parsed(cell) for cell in cells.unique() if re.match(r'\[?\{"', cell)}
    label = cells.replace({cell: as_cell(_choices(value)) for cell, value in results.items()})
    gone = {"rows without an annotation": worker + cells == ""}
    gone[SKIPPED] = _says(table, "was_cancelled", *TRUE)
    gone[NOT_EXPORTED] = cells.isin([cell for cell, value in results.items() if value is None])
    truth = label.where(_says(table, "ground_truth", *TRUE))
    shown = list(map(_picture, table[free].to_numpy(object)))
    return answers(task, worker, label, gone, shown=shown, truth=truth)


def is_label_studio(record: dict[str, Any]) -> bool:
    done = _objects(record.get("annotations") or record.get("completions") or record)
    return any(isinstance(annotation.get("result"), list) for annotation in done)


def label_studio_json(records: list[dict[str, Any]], options: Namespace) -> pd.DataFrame:
    """Tasks with their annotations; or annotations with their task, as in a storage folder."""
    rows: list[Any] = []
    for number, record in enumerate(records, start=1):
        if "result" in record:
            record = _with_id(record.get("task")) | {"annotations": record}
        data = _with_id(record.get("data"))
        fields = {f"data.{name}": cell for name, cell in data.items()} | record
        task = as_cell(fields[pick("task", fields, options.task or "id")])
        for kind in ("predictions", "drafts"):
            options.notes[f"{kind} left out"] += len(_objects(record.get(kind)))
        rows.append((number, task, "", None, False, False, _picture(data.values())))
        for done in _objects(record.get("annotations") or record.get("completions")):
            who = done | _with_id(done.get("completed_by"))
            worker = as_cell(who.get(options.worker or "id", who.get("email"))) or options.file
            choices: dict[str, list[Any]] = defaultdict(list)
            for result in _objects(done.get("result")):
                choices[as_cell(result.get("from_name"))] += _choices(result.get("value"))
            says = {name for name, value in done.items() if str(value).lower() in TRUE}
            is_skipped, is_true = bool(says & {"was_cancelled", "skipped"}), "ground_truth" in says
            rows.append((number, task, worker or "", choices, is_skipped, is_true, ""))
    numbers, tasks, workers, results, skipped, are_true, shown = map(list, zip(*rows, strict=True))
    offered = {name for choices in results if choices for name in choices if choices[name]}
    question = pick("question", sorted(offered), options.answer)
    label = pd.Series([None if c is None else as_cell(c[question]) for c in results], numbers)
    truth = label.where(are_true).mask(skipped)
    return whole_rows(answers(tasks, workers, label, {SKIPPED: skipped}, shown=shown, truth=truth))


def _with_id(value: Any) -> dict[str, Any]:
    """Label Studio gives a person or a task either whole or by its id."""
    return value if isinstance(value, dict) else {"id": value}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def _picture(data: Iterable[Any]) -> str:
    """The image that a task shows, if it shows exactly one. Its id says nothing of that file."""
    found = {cell for cell in data if isinstance(cell, str) and PICTURE.fullmatch(cell)}
    return as_cell(found.pop()) if len(found) == 1 else ""


def _choices(value: Any) -> list[Any]:
    """The classes in a result of Label Studio or Zooniverse; none for a box or a span."""
    if isinstance(value, list):
        return [choice for part in value for choice in _choices(part)]
    if not isinstance(value, dict):
        return [value] if as_cell(value) else []
    if "taxonomy" in value:
        return [" > ".join(map(as_cell, as_list(path))) for path in as_list(value["taxonomy"])]
    held = [value[name] for name in CHOICE_FIELDS if name in value]
    return [] if {"start", "x", "task"} & {*value} else _choices(held[:1])


def zooniverse(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """A later version of a workflow may reword a question, or ask another under the same key."""
    ids = _optional(table, "workflow_id")
    flows = dict(zip(ids, _optional(table, "workflow_name"), strict=True))
    flow, _ = _titled("workflow", flows.items(), options.workflow)[0]
    options.notes["classifications of other workflows left out"] += int((ids != flow).sum())
    table, used = table[ids == flow], defaultdict(set)
    rows = list(map(_classification, column(table, "annotations")))
    for asked, choices in (entry for row in rows for entry in row.items() if entry[1]):
        used[asked].update(choices)
    first, wanted = min(used, default=("", "")), options.answer
    if all(n == first[0] and get_close_matches(t, first[1:], cutoff=0.8) for n, t in used):
        wanted = wanted or first[0]
    if len(wordings := _titled("question", used, wanted)) > 1:
        if not set.intersection(*(used[asked] for asked in wordings)):
            _titled("question", wordings, None)  # which asks
        warn(f"{listing(title for _, title in wordings)} are read as one question; see --question")
    label = [next((as_cell(row[q]) for q in wordings if q in row), None) for row in rows]
    gone = {NOT_EXPORTED: [("", "") in row for row in rows]}
    gone["classifications without this question"] = [cell is None for cell in label]
    if options.task and not find(options.task, table):  # {subject: {field: value}}
        fields = nested(column(table, "subject_data").str.replace(r"^\{[^{]*|\}$", "", regex=True))
        task = column(fields, options.task)
    else:
        task = column(table, options.task or "subject_ids")
    return answers(task, column(table, options.worker or "user_name"), label, gone)


def _classification(cell: str) -> dict[Titled, list[Any]]:
    """The choices for each question, also within a combined one. ("", "") marks an error."""
    entries = [{}] if (value := parsed(cell or "[]")) is None else _objects(value)
    entries += [part for each in entries for part in _objects(each.get("value")) if "task" in part]
    titles = [(as_cell(each.get("task")), as_cell(each.get("task_label"))) for each in entries]
    return {title: _choices(each.get("value")) for title, each in zip(titles, entries, strict=True)}


def _titled(option: str, offered: Iterable[Titled], wanted: str | None) -> list[Titled]:
    """Those with this id or title, or else the only one."""
    shown = {f"{name} ({title})" if title else name: (name, title) for name, title in offered}
    found = [pair for pair in shown.values() if wanted and key(wanted) in map(key, pair)]
    return found or [shown[pick(option, sorted(shown), wanted)]]


def cifar10h(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """The file names the image's index in one way, and its README in another."""
    image = column(table, find("cifar10_test_set_idx", table) or "cifar10_test_test_idx")
    checks = _says(table, "is_attn_check", *TRUE) | image.str.startswith("-99999")
    task = column(table, options.task or image.name).mask(checks)
    label = column(table, options.answer or find("chosen_label", table) or "chosen_category")
    if not options.answer:
        options.classes = options.classes or dict(enumerate(CLASSES))
    worker = column(table, options.worker or "annotator_id")
    return answers(task, worker, label, {"attention checks": checks})


# Each with what gives it away in the header, in lower case and between commas.
PLATFORMS = {
    "cifar10h": (cifar10h, [",cifar10.test.(test|set).idx,"]),
    "zooniverse": (zooniverse, [",classification.id,", ",(annotations|subject.ids),"]),
    "toloka": (toloka, [",output:", ",(input|assignment):"]),
    "appen": (appen, [",_unit_id,", ",_(worker_id|tainted|trusted_judgments),"]),
    "mturk": (mturk, [r",answer\.", r",(worker.?id|hit.?id|input\..*),"]),
    "label-studio": (label_studio, [",annotation.id,", ",id,", ",(lead.time|created.at),"]),
}
