"""The README's verdicts are those of the committed conclusion, and its example does well."""

import re
from pathlib import Path

import nbformat
import pytest

import waum

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
FINDINGS = " ".join(README.partition("## What we found")[2].partition("\n## ")[0].split())


def verdicts():
    cells = nbformat.read(ROOT / "notebooks" / "05_conclusion.ipynb", 4).cells
    items = [o.get("metadata", {}).get("waum", {}) for c in cells for o in c.get("outputs", [])]
    (table,) = (item for item in items if item.get("id") == "verdicts_tables")
    return {name: verdict for name, _, verdict, _ in table["rows"]}


@pytest.mark.parametrize(
    ("sentence", "items", "meaning"),
    [
        ("Tables 2, 6 and 7 mostly hold", "Table 2, Table 6, Table 7", {"holds", "mostly holds"}),
        ("Tables 3 and 5 do not", "Table 3, Table 5", {"does not hold"}),
        ("Most of Table 9 and the talk lie within", "Table 9, Talk", {"within our draws"}),
        ("Table 10, whose points we had to guess, does not", "Table 10", {"outside our draws"}),
    ],
)
def test_a_verdict_is_the_conclusions(sentence, items, meaning):
    assert sentence in FINDINGS
    assert {verdicts()[item] for item in items.split(", ")} <= meaning


def test_the_example_beats_the_majority():
    (example,) = re.findall(r"```python\n(.*?)```", README, re.S)
    exec(example, names := {})
    truth, majority = names["crowd"].y_train, waum.naive_soft(names["votes"])
    assert waum.accuracy(names["result"].proba, truth) > waum.accuracy(majority.proba, truth) + 0.02
    assert len(names["x_kept"]) == len(names["soft_labels"])
    assert len(names["x_kept"]) == pytest.approx(0.9 * len(truth), abs=1)
