"""The deck of `make slides`, paged through in a real browser at a projector's sizes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat import v4
from playwright.sync_api import expect, sync_playwright

from companion import slides

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The plan in docs/teaching.md has 76 minutes besides its exercises: about 100 seconds a slide.
MOST_SLIDES, MOST_WORDS, MOST_WORDS_A_SLIDE = 46, 2200, 85
LEAST_PICTURE_HEIGHT = 0.3  # as a share of the slide's

# What is wrong with the layout of the current slide.
FAULTS = """leastHeight => {
  const body = Reveal.getCurrentSlide().firstElementChild, frame = body.getBoundingClientRect();
  const faults = [];
  for (const part of body.querySelectorAll("h1, h2, p, li, pre, table, img, button, svg")) {
    const box = part.getBoundingClientRect(), name = part.alt || part.innerText || part.tagName;
    if (box.bottom > frame.bottom || box.right > frame.right) faults.push(`overflows: ${name}`);
    if (part.alt && box.height < leastHeight * frame.height) faults.push(`too small: ${name}`);
  }
  if (frame.bottom > innerHeight + 1 || frame.right > innerWidth + 1) faults.push("off the screen");
  if (body.innerText.includes("$") || body.querySelector("[data-mjx-error]")) faults.push("TeX");
  return faults;
}"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The open deck. It may ask for no other file, and no script may fail."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    results = tmp_path_factory.mktemp("results")
    command = ["make", "slides", "VENV=", f"PYTHON={sys.executable}", f"RESULTS={results}"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    address, requests, errors = (results / "slides.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(address)
        page.wait_for_function("Reveal.isReady() && MathJax.startup.promise.then(() => true)")
        yield page
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert errors == []


def each_slide(page):
    """Turn to each slide, with its answers shown, and yield its number."""
    for index in range(page.evaluate("Reveal.getTotalSlides()")):
        page.evaluate("index => Reveal.slide(index, 0, 99)", index)
        yield index + 1


def turn_to(page, selector):
    """Turn to the first slide that has such an element, with its answers hidden."""
    place = f"Reveal.getSlides().findIndex(slide => slide.querySelector('{selector}'))"
    page.evaluate(f"Reveal.slide({place}, 0, -1)")
    return page.locator(f"section.present {selector}")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1024, 768)])
def test_every_slide_fits_a_projector(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("Reveal.layout()")
    faults = {number: page.evaluate(FAULTS, LEAST_PICTURE_HEIGHT) for number in each_slide(page)}
    assert {number: found for number, found in faults.items() if found} == {}


def test_the_deck_fits_ninety_minutes(page):
    page.add_style_tag(content="mjx-assistive-mml, footer { display: none !important }")
    text = "Reveal.getCurrentSlide().innerText"
    words = {number: len(page.evaluate(text).split()) for number in each_slide(page)}
    assert {number: n for number, n in words.items() if n > MOST_WORDS_A_SLIDE} == {}
    assert len(words) <= MOST_SLIDES and sum(words.values()) <= MOST_WORDS
    assert "05_conclusion.ipynb" in page.locator("footer").all_text_contents()


def test_an_answer_waits_for_a_key_and_a_picture_moves(page):
    answer = turn_to(page, ".fragment")
    expect(answer).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(answer).to_be_visible()

    player = turn_to(page, ".animation")
    before = player.locator("img").get_attribute("src")
    player.locator("input[type=range]").click()
    assert player.locator("img").get_attribute("src") != before
    page.keyboard.press("ArrowRight")
    expect(player).to_have_count(0)


def test_tags_pick_the_cells_and_headings_give_the_titles():
    def cell(source, *tags):
        return v4.new_markdown_cell(source, metadata={"tags": list(tags)})

    cells = [
        cell("# Title\n\n**Why?**\n\nBecause.\n\n## First\n\nLeft out."),
        cell("A question.", "slide"),
        cell("Its answer.", "slide-answer"),
        cell("## Second\n\nSee [this](03_waum.ipynb).", "slide"),
    ]
    notebook = v4.new_notebook(cells=cells)
    page = slides.deck([slides.opening(notebook), *slides.tagged_cells(notebook)])
    body = page.partition("<body>")[2].partition("<script>")[0]
    _, opening, first, second = body.split("<section>")
    assert "Why?" in opening and "Because" not in body and "Left out" not in body
    assert "<h2>First</h2>" in first and "Its answer" in first.partition('class="fragment"')[2]
    assert second.count("Second") == 1 and "See this." in second
