"""The README's findings are those of the committed notebooks, and its example runs."""

import re
from functools import cache
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
FINDINGS = " ".join(README.partition("## What we found")[2].partition("\n## ")[0].split())


@cache
def outputs(number):
    """What a notebook shows, as one line of text, with a bar after each cell of a table."""
    (path,) = (ROOT / "notebooks").glob(f"{number}_*.ipynb")
    shown = [o.get("data", {}) for c in nbformat.read(path, 4).cells for o in c.get("outputs", [])]
    text = " ".join(each.get("text/markdown") or each.get("text/html", "") for each in shown)
    text = re.sub(r"<[^>]*>|\*\*", "", re.sub(r"\s*</t[dh]>\s*", "|", text))
    return " ".join(text.split())


def read(number, sentence):
    """The numbers that stand at each # of a notebook's sentence or table row. … skips text."""
    pattern = re.escape(sentence).replace(r"\#", r"([+-]?\d+(?:\.\d+)?)").replace("…", ".*?")
    found = re.search(pattern, outputs(number))
    assert found, f"notebook {number} no longer says: {sentence}"
    return found.groups()


def tally():
    total, *verdicts, given, unknown = read(
        "05",
        "Of # printed numbers, # are reproduced, # differ, # are misprints, # rest on a stand-in "
        "and # were not run. Of the reproduced, # are…unknown for # of",
    )
    return [
        f"judges {total} printed numbers",
        f"| {' | '.join(verdicts)} |",
        f"Of the reproduced, {given} are",
        f"For {unknown} of those that differ",
    ]


def optima():
    first, second, printed = read(
        "04",
        "From the vote shares:…accuracy #. From the other start:…accuracy #. The paper prints #",
    )
    return [f"recovers {first} of the labels", f"recovers {second}, near the printed {printed}"]


def pruning():
    total, helps, harms = read(
        "05",
        "Pruning itself improves test accuracy: does not hold. Of # comparisons, # for it and #",
    )
    (gain,) = read("15", "with the fewest votes, 1 per task, pruning gains #")
    (erased,) = read("19", "one cut removes #% of the worst-hit class")
    return [
        f"in {helps} of {total} comparisons and lowers it in {harms},",
        f"[{gain} points]",
        f"erase {erased}% of a class",
    ]


def ambiguity():
    (auroc,) = read("22", "From 1 vote the WAUM's AUROC is #")
    (entropy,) = read("22", "entropy|#|")
    total, helps, harms = read("22", "Of the # cases, it clearly helps in # and clearly hurts in #")
    return [
        f"an AUROC of {auroc}, where the votes' entropy has {float(entropy):.2f}.",
        f"in {helps} of {total} cases, and clearly hurts in {harms}.",
    ]


def later_version():
    total, ahead, behind = read(
        "21", "Of the # comparisons with the AUMC…clearly ahead in #, and clearly behind in #"
    )
    return [f"clearly ahead in {ahead} of {total} comparisons, and clearly behind in {behind}."]


def labels():
    rows = "aggregate_auto|#|…CROWDLAB|#|…|label|#|"
    alone, crowdlab, ours = (f"{float(share):.1%}" for share in read("18", rows))
    (checked,) = read("18", f"The accuracy goes from {ours} to #%")
    return [
        f"gets {ours} of the labels right, against {alone} without the features and {crowdlab} for "
        f"CROWDLAB, and {checked}% once"
    ]


SOURCES = [tally, optima, pruning, ambiguity, later_version, labels]


@pytest.mark.parametrize("source", SOURCES)
def test_a_finding_is_that_of_its_notebook(source):
    assert [phrase for phrase in source() if phrase not in FINDINGS] == []


def test_every_figure_among_the_findings_has_a_source():
    rest = FINDINGS
    for source in SOURCES:
        for phrase in source():
            rest = rest.replace(phrase, "")
    assert re.findall(r"\d+(?:\.\d+|%| of \d+)", rest) == []


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", README, re.S)
    exec(example, names := {})
    assert len(names["x_kept"]) == len(names["soft_labels"]) == 0.9 * len(names["x"])
