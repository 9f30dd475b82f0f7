"""The examples of docs/compare.md run as they stand, at a smaller size."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "compare.md").read_text("utf-8")
VARIANT, TABLES, FRESH, REAL = (
    re.sub(r"repetitions=\d+", "repetitions=2, epochs=9", block)
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
)


def test_a_variant_gets_its_rows_in_the_papers_tables(capsys):
    exec(VARIANT + TABLES, {})
    latex = capsys.readouterr().out
    assert latex.count(r"mine \ensuremath{\alpha}=") == 2 * 4
    assert r"\label{tab:two_circles}" in latex and r"\label{tab:three_circles}" in latex


def test_a_variant_on_fresh_draws():
    exec(VARIANT + FRESH, names := {})
    assert len(set(names["table"].crowds)) == 2


@pytest.mark.usefixtures("real_data")
def test_a_variant_on_a_real_crowd():
    exec(VARIANT + REAL, names := {})
    assert names["table"].of("mine").min() > 0.8
