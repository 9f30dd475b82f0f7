"""results/index.html, from notebooks of one output each. check_book.py opens it in a browser."""

import json

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from companion import page
from waum.files import write_text


def table(key):
    about = {"id": key, "title": "", "caption": "Votes <b>& $more$", "files": [f"tables/{key}.csv"]}
    rows = [["MV", "0.89", "0.88 ✓"], ["DS", "0.50", "7.0 †"]]
    about |= {"columns": ["method", "accuracy", "printed"], "rows": rows}
    return v4.new_output("display_data", {"text/html": "<p>it</p>"}, metadata={"waum": about})


@pytest.fixture
def written(tmp_path):
    def written(errors, prose="# Ours", **outputs):
        for name, shown in outputs.items():
            cells = [v4.new_markdown_cell(prose), v4.new_code_cell("1 < 2", outputs=shown)]
            notebook = nbformat.writes(v4.new_notebook(cells=cells))
            write_text(tmp_path / "notebooks" / f"{name[1:]}.ipynb", notebook)
        said = page.write(tmp_path, errors)
        return said, BeautifulSoup((tmp_path / "index.html").read_text("utf-8"), "html.parser")

    return written


def test_the_verdicts_come_first_then_the_papers_order_then_ours(written):
    _, index = written({}, _01_a=[table("mine"), table("table-3"), table("verdicts_claims")])
    ids = [each["id"] for each in index.select("figure, .note")]
    assert ids[:6] == [*page.VERDICTS, "figure-1", "figure-2", "table-1"] and ids[-1] == "mine"
    numbered = [f"table-{n}" for n in range(1, 11)] + [f"figure-{n}" for n in range(1, 17)]
    assert sorted(ids[3:-1]) == sorted(numbered)


def test_a_table_has_its_caption_as_text_its_marks_its_file_and_its_notebook(written):
    shown = written({}, _01_a=[table("table-3")])[1].find(id="table-3")
    assert shown.figcaption.get_text().strip() == "Votes <b>& $more$"
    assert [shown.select_one(mark).text for mark in (".match", ".misprint")] == ["0.88 ✓", "7.0 †"]
    links = [link["href"] for link in shown.select("a")]
    assert links == ["tables/table-3.csv", "notebooks/01_a.html#table-3"]


def test_what_is_missing_says_why(written, tmp_path):
    part = {"lacking": ["fetch the pictures"]}
    write_text(tmp_path / "parts" / "11_appendix_f_cifar10h_votes.json", json.dumps(part))
    errors = {"04_experiments": "ValueError: too large"}
    said, index = written(errors, _11_appendix_f_cifar10h_votes=[])
    assert len(said) == 2
    assert "It stopped. ValueError: too large" in index.find(id="table-3").text
    assert "lacks data: fetch the pictures" in index.find(id="figure-16").text
    assert "make paper ONLY=09_appendix_d_simulations" in index.find(id="table-5").text


def test_a_notebooks_page_has_its_mathematics_and_no_dead_link(written, tmp_path):
    prose = "$x^2$ [a](beyond/02_b.ipynb#c) [b](../docs/glossary.md#em) [c](03_absent.ipynb)"
    written({}, prose, _01_a=[table("table-3")], _02_b=[])
    shown = BeautifulSoup((tmp_path / "notebooks" / "01_a.html").read_text("utf-8"), "html.parser")
    assert shown.select_one("math msup") and shown.find(id="table-3") and "1 < 2" in shown.text
    links = [link.get("href") for link in shown.select(".prose a")]
    assert links == ["02_b.html#c", "glossary.html#em", None]
