"""The pages of `make paper`, from small notebooks. check_book.py opens them in a browser."""

import base64
import json

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from companion import executed, page
from waum.files import write_text

FIRST = {"metadata": {"tags": ["first-screen"]}}


def table(key):
    about = {"id": key, "title": "", "caption": "Votes <b>& $more$", "files": [f"tables/{key}.csv"]}
    rows = [["MV", "0.89", "0.88 ± 0.01 ✓"], ["DS", "0.50", "7.0 †"]]
    about |= {"columns": ["method", "accuracy", "printed"], "rows": rows}
    return v4.new_output("display_data", {"text/html": "<p>it</p>"}, metadata={"waum": about})


def figure(key):
    """The two outputs of `Run.figure`: the picture, and its caption."""
    about = {"id": key, "title": "", "caption": "The gains.", "files": [f"figures/{key}.png"]}
    picture = v4.new_output("display_data", {"image/png": "AAAA"}, metadata={"waum": about})
    return [picture, v4.new_output("display_data", {"text/html": "<p>The gains.</p>"})]


def notebook(*outputs, prose="# Ours"):
    cells = [v4.new_markdown_cell(prose), v4.new_code_cell("1 < 2", outputs=list(outputs))]
    return v4.new_notebook(cells=cells)


def conclusion(answer):
    opening = f"# The end\n\n{answer}\n\n![A picture](../docs/colour_chart.png)"
    advice = "## Contents\n[Prune](beyond/15_b.ipynb), or [label](../docs/labels.md), [see](#more)"
    cells = [
        v4.new_markdown_cell(opening, **FIRST),
        v4.new_markdown_cell("## More"),
        v4.new_code_cell("draw()", outputs=figure("main_comparisons"), **FIRST),
        v4.new_markdown_cell(advice, **FIRST),
        v4.new_code_cell("judge()", outputs=[table("verdicts_tables")]),
    ]
    return v4.new_notebook(cells=cells)


@pytest.fixture(autouse=True)
def committed(monkeypatch):
    notebooks = {
        "04_a": notebook(table("table-3")),
        "05_conclusion": conclusion("It once worked."),
        "09_a": notebook(table("table-5")),
        "11_a": notebook(*figure("figure-16")),
        "15_b": notebook(prose="# Beyond"),
    }
    monkeypatch.setattr(page, "committed", lambda: notebooks)


@pytest.fixture
def opened(tmp_path):
    return lambda name: BeautifulSoup((tmp_path / name).read_text("utf-8"), "html.parser")


@pytest.fixture
def written(tmp_path, opened):
    """Write the pages as if these notebooks had run. Return index.html."""

    def written(notebooks):
        for name, ran in notebooks.items():
            write_text(tmp_path / "notebooks" / f"{name}.ipynb", nbformat.writes(ran))
        page.write(tmp_path)
        return opened("index.html")

    return written


def test_the_first_screen_then_the_verdicts_then_the_papers_order_then_ours(written):
    ours = notebook(table("mine"), table("table-3"))
    index = written({"01_a": ours, "05_conclusion": conclusion("It works.")})
    ids = [each["id"] for each in index.select("figure, .note, .contents-list") if each.get("id")]
    assert ids[:5] == ["main_comparisons", "verdicts_tables", "figure-1", "figure-2", "table-1"]
    numbered = [f"table-{n}" for n in range(1, 11)] + [f"figure-{n}" for n in range(1, 17)]
    assert sorted(ids[2:-1]) == sorted(numbered) and ids[-1] == "mine"
    assert "Printed means the paper's own number" in index.find(id="verdicts").find_next("p").text


def test_the_first_screen_is_the_tagged_cells_without_title_or_code(written, tmp_path):
    write_text(tmp_path / "figures" / "colour_chart.png", "this run's")
    screen = written({"05_conclusion": conclusion("It works.")}).select_one(".first-screen")
    assert screen.select_one(".prose").get_text(strip=True) == "It works."
    assert screen.text.count("The gains.") == 1 and not screen.select(".note")
    assert "draw()" not in screen.text and "More" not in screen.text
    assert screen.img["src"].endswith(base64.b64encode(b"this run's").decode())
    assert screen.h2["id"] != "contents"
    links = [link["href"] for link in screen.select(".prose a")]
    assert links == ["notebooks/15_b.html", "docs/labels.html", "notebooks/05_conclusion.html#more"]


@pytest.mark.parametrize("ran", [{}, {"05_conclusion": notebook(table("verdicts_claims"))}])
def test_without_a_run_of_that_opening_its_committed_copy_is_shown_and_named(written, ran):
    """The second case is a folder of an earlier release."""
    screen = written(ran).select_one(".first-screen")
    assert "It once worked." in screen.text and screen.find(id="main_comparisons")
    assert "the copy that comes with the project" in screen.select_one(".note").text


def test_a_table_has_its_caption_as_text_its_marks_its_file_and_its_notebook(written, tmp_path):
    write_text(tmp_path / "tables" / "table-3.csv", "")
    shown = written({"01_a": notebook(table("table-3"))}).find(id="table-3")
    assert shown.figcaption.get_text().strip() == "Votes <b>& $more$"
    marked = [shown.select_one(mark).text for mark in (".match", ".misprint")]
    assert marked == ["0.88 ± 0.01 ✓", "7.0 †"]
    links = [link["href"] for link in shown.select("a")]
    assert links == ["tables/table-3.csv", "notebooks/01_a.html#table-3"]


def test_what_is_missing_says_why_and_how_to_get_it(written, tmp_path):
    part = {"lacking": ["Fetch https://example.org/a.zip and save it"]}
    write_text(tmp_path / "parts" / "11_a.json", json.dumps(part))
    write_text(tmp_path / executed.UNFINISHED / "04_a" / executed.ERROR, "ValueError: too large")
    index = written({"11_a": notebook()})
    assert "It stopped. ValueError: too large" in index.find(id="table-3").text
    assert index.find(id="figure-16").a["href"] == "https://example.org/a.zip"
    assert index.find("a", string="the data folder")["href"] == "docs/install.html#data"
    assert "make paper ONLY=09_a" in index.find(id="table-5").text


def test_the_results_of_a_notebook_that_stopped_are_marked_as_older(written, opened, tmp_path):
    (tmp_path / executed.UNFINISHED / "04_a").mkdir(parents=True)
    index = written({"04_a": notebook(table("table-3")), "09_a": notebook(table("table-5"))})
    assert "did not finish" in index.select_one(".note").text
    assert "from an earlier run" in index.find(id="table-3").text
    assert not index.find(id="table-5").select(".note")
    assert "It was interrupted." in opened("notebooks/04_a.html").select_one(".note").text


def test_a_notebooks_page_has_its_title_its_mathematics_and_no_dead_link(written, opened):
    links = "[a](beyond/15_b.ipynb#c) [b](../docs/glossary.md#em) [c](03_absent.ipynb)"
    written({"01_a": notebook(table("table-3"), prose=f"# Ours\n## Table 3\n$x^2$ {links}")})
    shown = opened("notebooks/01_a.html")
    assert shown.title.text == "Ours" and shown.select_one("math msup") and "1 < 2" in shown.text
    assert [each.name for each in shown.select("#table-3")] == ["div"]
    addresses = [link["href"] for link in shown.select(".prose a")]
    assert addresses == ["../notebooks/15_b.html#c", "../docs/glossary.html#em"]
    assert shown.select_one(".prose p").text.endswith("a b c")
    assert not shown.select(".note")
    assert "has not been run" in opened("notebooks/15_b.html").select_one(".note").text
