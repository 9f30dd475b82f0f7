"""A student follows the links in `make lab`, in a real browser, and no tracked file changes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("make") and shutil.which("git")),
    reason="needs Chromium, make and git",
)
TAB = "#jp-main-dock-panel .lm-TabBar-tab.jp-mod-current[data-id^=id-]"
SECONDS = 180
expect.set_options(timeout=1000 * SECONDS)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def checkout(tmp_path):
    for folder in ("notebooks", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / "waum" / folder)
    for file in ("Makefile", "README.md", "pyproject.toml", ".gitignore"):
        shutil.copy(ROOT / file, tmp_path / "waum")
    for command in ("init", "add .", "commit --no-gpg-sign -m start"):
        git(tmp_path / "waum", *command.split())
    return tmp_path / "waum"


@pytest.fixture
def page(checkout, tmp_path):
    """The first page of `make lab`, whose settings and history are this test's own."""
    folders = {f"JUPYTER_{kind}_DIR": tmp_path / kind for kind in ("CONFIG", "DATA", "RUNTIME")}
    (tmp_path / "CONFIG").mkdir()
    settings = {
        "ServerApp": {"allow_root": True, "ip": "127.0.0.1", "port": 0},
        "LabApp": {"open_browser": False, "news_url": None, "extension_manager": "readonly"},
    }
    (tmp_path / "CONFIG" / "jupyter_server_config.json").write_text(json.dumps(settings))
    command = ["make", "lab", "VENV=", f"PYTHON={sys.executable}"]
    lab = subprocess.Popen(command, cwd=checkout, env=os.environ | folders, start_new_session=True)
    try:
        deadline = time.monotonic() + SECONDS
        while not (opener := list(tmp_path.glob("RUNTIME/jpserver-*-open.html"))):
            assert lab.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(1000 * SECONDS)
            page.goto(opener[0].as_uri())
            yield page
    finally:
        os.killpg(lab.pid, signal.SIGTERM)
        lab.wait()


def current(page):
    """The document under the current tab."""
    return page.locator(f"#{page.locator(TAB).get_attribute('data-id')}")


def follow(page, link):
    """Scroll to the link to this file and term, click it, and return the page that opens."""
    shown = current(page)
    file, _, term = link.partition("#")
    found = shown.locator(f"a[href*='{file}']" + (f"[href$='#{term}']" if term else "")).first
    expect(shown.locator(".jp-RenderedMarkdown").first).to_be_attached()
    for _ in range(40):  # a notebook only draws the cells near the window
        if found.is_visible():
            break
        shown.hover()
        page.mouse.wheel(0, 500)
        page.wait_for_timeout(200)
    found.click()
    expect(page.locator(TAB)).to_contain_text(file)
    return current(page)


def save(page, copy):
    """Save the open notebook, as the autosave would, and wait until `copy` has been written."""
    before = copy.stat().st_mtime_ns
    expect(current(page).locator(".jp-Cell").first).to_be_attached()
    with page.expect_response(lambda r: r.request.method == "PUT" and copy.name in r.url):
        page.keyboard.press("ControlOrMeta+s")
    assert copy.stat().st_mtime_ns > before


def test_following_the_links_changes_no_tracked_file(page, checkout):
    workspace = checkout / "workspace"
    expect(page.locator(TAB)).to_contain_text("00_index")
    follow(page, "teaching.md")
    follow(page, "03_waum.ipynb")
    save(page, workspace / "03_waum.ipynb")

    glossary = follow(page, "glossary.md#quantile")
    expect(glossary.get_by_role("heading", name="Quantile")).to_be_in_viewport()
    follow(page, "21_later_version.ipynb")
    save(page, workspace / "beyond" / "21_later_version.ipynb")

    assert (workspace / "exercises" / "solutions.py").is_file()
    assert git(checkout, "status", "--porcelain") == ""
