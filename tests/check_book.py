"""The book and `make paper`'s pages in a real browser. `make test` first builds build/site."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from companion import executed
from companion import page as results

SITE = Path(os.environ.get("WAUM_SITE") or Path(__file__).parents[1] / "build" / "site").absolute()
PHONE, TABLET, LAPTOP = 390, 820, 1280
expect.set_options(timeout=60_000)

# The contrast ratio, as WCAG defines it, of the least readable text among a cell's outputs.
LOWEST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = element => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return (colour[3] ?? 1) > 0.5 ? colour : behind(element.parentElement);
  };
  return Math.min(...[...document.querySelectorAll(".cell_output :is(p, i, td, th)")].map(text => {
    const ratio = light(channels(getComputedStyle(text).color)) / light(behind(text));
    return Math.max(ratio, 1 / ratio);
  }));
}"""

UNFOLD_AND_TYPESET = """async () => {
  document.querySelectorAll(".cell details, body > details").forEach(fold => fold.open = true);
  await window.MathJax?.startup?.promise;
}"""
CUT_OFF = """tables => tables.filter(t => t.offsetWidth > t.parentElement.clientWidth + 1)
                           .map(t => [location.pathname, t.rows[0].innerText])"""
ADDRESSES = "links => links.map(link => link.getAttribute('href'))"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("the book's tests need Chromium on the PATH: apt-get install chromium")
    assert (SITE / "index.html").is_file(), "run: make site RESULTS=build"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page of the book. It may load nothing from outside, and no script may fail."""
    pages, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def visit(name, width, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        page.set_default_timeout(120_000)
        page.route(lambda url: url.startswith("http"), refuse)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto((SITE / f"{name}.html").as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.mark.parametrize("width", [PHONE, TABLET])
def test_the_menu_and_the_contents_open(visit, width):
    page = visit("notebooks/03_waum", width)
    page.locator(".secondary-toggle:visible").click()
    expect(page.locator("dialog[open] a.nav-link").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    page.locator(".primary-toggle:visible").click()
    page.locator("dialog[open] a[href='01_introduction.html']").click()
    page.wait_for_url("**/01_introduction.html")


def test_a_slider_moves_its_picture_on_a_phone(visit):
    page = visit("notebooks/03_waum", PHONE)
    player = page.locator(".animation").first
    slider, picture = player.locator("input[type=range]"), player.locator("img")
    frames = []
    for share in (0.1, 0.9):
        slider.click(position={"x": share * slider.bounding_box()["width"], "y": 10})
        frames.append(picture.get_attribute("src"))
    assert frames[0] != frames[1]
    assert 0 < picture.bounding_box()["width"] <= PHONE
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_code_is_whole_bookkeeping_is_folded_and_figures_enlarge(visit):
    page = visit("notebooks/04_experiments", LAPTOP)
    overflow = "blocks => Math.max(...blocks.map(pre => pre.scrollWidth - pre.clientWidth))"
    assert page.locator(".cell_input pre").evaluate_all(overflow) == 0
    expect(page.locator(".tag_hide-cell .cell_input").first).to_be_hidden()
    figure = page.locator(".cell_output a img:visible").first
    shown = figure.bounding_box()["width"]
    figure.click()
    page.wait_for_url("**/*.png")
    assert page.locator("img").bounding_box()["width"] > 1.2 * shown


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_conclusions_tables_and_captions_can_be_read(visit, scheme):
    page = visit("notebooks/05_conclusion", PHONE, color_scheme=scheme)
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    widths = page.locator(".cell_output td:visible").evaluate_all(
        "cells => cells.filter(td => td.innerText.length > 40).map(td => td.offsetWidth)"
    )
    assert min(widths) > 150


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The folder of results as `make paper` leaves it, from the committed notebooks."""
    folder = tmp_path_factory.mktemp("results")
    (folder / "notebooks").mkdir()
    for notebook in results.COMMITTED.glob("*.ipynb"):
        shutil.copy(notebook, folder / "notebooks")
    only_downloads = shutil.ignore_patterns("*.html")
    shutil.copytree(SITE / "docs", folder, ignore=only_downloads, dirs_exist_ok=True)
    results.write(folder)
    return folder


@pytest.fixture(params=["book", "make paper"])
def site(request, folder):
    """The page of results of the book or of `make paper`, and all their pages, without suffix."""
    root, index = (SITE, "docs/results") if request.param == "book" else (folder, "index")
    files = [file for file in sorted(root.rglob("*.html")) if "_static" not in file.parts]
    files = [file for file in files if file != SITE / "index.html"]  # it only redirects
    assert len(files) > len(results.committed())
    return root / index, [file.with_suffix("") for file in files]


def test_every_link_leads_to_a_file_and_an_anchor_that_occurs_once(site):
    ids, links, faults = {}, [], []
    for name in site[1]:
        file = name.with_suffix(".html")
        soup = BeautifulSoup(file.read_text("utf-8"), "html.parser")
        ids[file] = Counter(element["id"] for element in soup.select("[id]"))
        faults += [(file, f"id {key} is repeated") for key, n in ids[file].items() if n > 1]
        links += [(file, link.get("href")) for link in soup.select("a")]
        links += [(file, picture["src"]) for picture in soup.select("img[src]")]
    for file, address in links:
        if address is None:
            faults.append((file, "a link has no address"))
        elif not (parts := urlsplit(address)).scheme:
            target = (file.parent / unquote(parts.path)).resolve() if parts.path else file
            anchor = unquote(parts.fragment)
            if not target.is_file() or (anchor and anchor not in ids[target]):
                faults.append((file, address))
    assert faults == []


def test_no_page_is_wider_than_a_phone_and_every_table_of_results_fits_a_laptop(visit, site):
    page, faults = visit(site[0], PHONE), []
    for name in site[1]:
        page.set_viewport_size({"width": PHONE, "height": 800})
        page.goto(name.with_suffix(".html").as_uri())
        page.evaluate(UNFOLD_AND_TYPESET)
        if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE:
            faults.append((name, width))
        page.set_viewport_size({"width": LAPTOP, "height": 800})
        faults += page.locator(".grid table, table.dataframe").evaluate_all(CUT_OFF)
    assert faults == []


def test_no_notebooks_table_or_figure_hides_anothers():
    made = [executed.items({name: notebook}) for name, notebook in results.committed().items()]
    makers = Counter(key for items in made for key in items)
    assert [key for key, n in makers.items() if n > 1] == []


def test_every_table_and_figure_can_be_downloaded(visit, site):
    page = visit(site[0], LAPTOP)
    offered = page.locator(".results a[download]").evaluate_all(ADDRESSES)
    for item in executed.items(executed.read(results.COMMITTED)).values():
        files = {file for file in item["files"] if not file.endswith(".pdf")}
        assert files <= set(offered), f"run: make notebooks ONLY={item['notebook']}"
    for file in ("tables/table_04.csv", "tables/table_04.tex", "scorecard.csv"):
        with page.expect_download() as download:
            page.locator(f"a[href='{file}']").click()
        assert download.value.suggested_filename == Path(file).name
        assert download.value.path().read_bytes() == (site[0].parent / file).read_bytes()


def test_the_page_opens_on_the_conclusion_and_leads_to_a_table_and_back(visit, site):
    page = visit(site[0], PHONE)
    opening = page.locator(".first-screen .prose").first
    expect(opening).to_be_in_viewport()
    expect(page.locator(".first-screen #main_comparisons img")).to_be_visible()
    expect(page.locator(".first-screen .prose img")).to_be_visible()
    page.locator(".jump").get_by_text("Contents").click()
    page.locator("nav a[href='#table-4']").click()
    expect(page.locator("#table-4 figcaption")).to_be_in_viewport()
    page.locator(".jump").get_by_text("Top").click()
    expect(opening).to_be_in_viewport()


def test_a_number_leads_to_its_notebook_and_back(visit, folder):
    page = visit(folder / "index", PHONE)
    assert page.locator(".note").all_inner_texts() == []
    page.locator("#table-4 a").last.click()
    expect(page.locator("b", has_text="Table 4.")).to_be_in_viewport()
    page.get_by_text("All the results").click()
    page.wait_for_url("**/index.html")


def test_a_search_for_a_table_or_figure_finds_it_first(browser):
    page = browser.new_page()  # not `visit`: from the disk, the results' summaries fail to load
    for query, key in {"Table 9": "table-9", "table 1": "table-1", "Figure 4": "figure-4"}.items():
        page.goto(f"{(SITE / 'search.html').as_uri()}?q={query}")
        first = page.locator("#search-results li a").first
        assert first.get_attribute("href") == f"docs/results.html#{key}"
    page.close()


@pytest.mark.parametrize("name", ["notebooks/04_experiments", "docs/results"])
def test_a_swiped_table_keeps_its_row_names(visit, name):
    table = visit(name, PHONE).locator("table:visible:has(th:text-is('ECE'))").first
    first, last = table.locator("tr").last.locator("th").first, table.locator("td").last
    before = first.bounding_box()["x"]
    assert last.bounding_box()["x"] > PHONE
    last.scroll_into_view_if_needed()
    assert last.bounding_box()["x"] < PHONE
    assert first.bounding_box()["x"] == pytest.approx(before, abs=2)


def test_a_mention_lands_on_its_table(visit):
    page = visit("notebooks/05_conclusion", LAPTOP)
    page.locator("article").get_by_role("link", name="Table 3", exact=True).first.click()
    page.wait_for_url("**/04_experiments.html#table-3")
    page.wait_for_load_state("networkidle")
    expect(page.locator("b", has_text="Table 3.")).to_be_in_viewport()


def test_mentions_link_to_items_that_exist_and_each_figure_has_its_own_alt_text():
    pages = {
        file: BeautifulSoup(file.read_text("utf-8"), "html.parser").article
        for pattern in ("README.html", "docs/*.html", "notebooks/**/*.html")
        for file in SITE.glob(pattern)
    }
    for file, article in pages.items():
        for text in article.find_all(string=re.compile(r"(Table|Figure)s? \d+\b(?! of|\.\d)")):
            if (link := text.find_parent("a")) and re.fullmatch(r"\w+ \d+", link.get_text()):
                path, _, key = link["href"].partition("#")
                target = pages[(file.parent / path).resolve() if path else file]
                assert target.find(id=key), (file, text)
            else:
                assert text.find_parent(re.compile(r"^(a|b|pre|code|h\d)$")), (file, text)
        described = [image["alt"] for image in article.select("img")]
        assert len(set(described)) == len(described), file
        assert [alt for alt in described if " " not in alt] == [], file
