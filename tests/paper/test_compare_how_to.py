"""The examples of docs/compare.md run as they stand, at a smaller size."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "compare.md").read_text("utf-8")
VARIANT, TABLES, FRESH, PEOPLE, REAL = (
    re.sub(r"repetitions=\d+", "repetitions=2, epochs=15", block)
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
def test_a_variant_on_people():
    exec(VARIANT + PEOPLE, names := {})
    assert [crowd.name[-10:] for crowd in names["table"].crowds] == ["language 0", "language 1"]
    assert "World Color Survey, 2 crowds" in names["table"].to_latex()


@pytest.mark.usefixtures("real_data")
def test_a_variant_on_several_real_crowds():
    exec(VARIANT + REAL, names := {})
    assert names["tables"]["scenes"].of("mine").min() > 0.8
