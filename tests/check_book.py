"""The built book in a real browser. `make test` runs this file once the book is in build/site."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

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
    assert min(widths) > 200
