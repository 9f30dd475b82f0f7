"""The README's findings are those of the committed conclusion, and its example does well."""

import re
from pathlib import Path

import nbformat

from companion import scorecard
from companion.run import RECORDED

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
FINDINGS = " ".join(README.partition("## Does it work?")[2].partition("\n## ")[0].split())
CONCLUSION = nbformat.read(ROOT / "notebooks" / "05_conclusion.ipynb", 4).cells


def test_the_verdicts_on_the_papers_tables_are_the_conclusions():
    outputs = [output for cell in CONCLUSION for output in cell.get("outputs", [])]
    items = [output.get("metadata", {}).get("waum", {}) for output in outputs]
    (table,) = (item for item in items if item.get("id") == "verdicts_tables")
    verdicts = {name: verdict for name, _, verdict, _ in table["rows"]}
    assert "most numbers of its Tables 2, 6 and 7 come out again, and many of Tables 3" in FINDINGS
    for n in (2, 6, 7):
        assert verdicts[f"Table {n}"] in ("all numbers match", "most numbers match")
    assert verdicts["Table 3"] == verdicts["Table 5"] == "many numbers differ"


def test_the_headline_figures_are_the_recorded_ones():
    claims = scorecard.claims(RECORDED).query("metric == 'test accuracy' and against == 'MV'")
    claims = claims.set_index(["crowd", "method"])
    assert "about 1 point of accuracy" in FINDINGS and "by about 2 points" in FINDINGS
    for crowd in ("three speakers", "many speakers"):
        assert round(100 * claims.at[(crowd, "WAUM α=0.1"), "difference"]) == 1
        assert round(100 * claims.at[(crowd, "Naive soft"), "difference"]) == 2
    for crowd in ("two_circles", "three_circles"):
        assert claims.at[(crowd, "WAUM α=0.1"), "verdict"] == "undecided"


def test_the_table_of_what_to_use_is_the_conclusions():
    (cell,) = (cell.source for cell in CONCLUSION if cell.source.startswith("## What to use"))
    rows = [re.sub(r"\(\S+\)", "", line) for line in cell.splitlines() if line.startswith("|")]
    without_links = re.sub(r"\(\S+\)", "", README)
    assert len(rows) > 2 and "\n".join(rows) in without_links
