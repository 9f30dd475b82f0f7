"""The answers that a browser stores for a report: whose they are, and when they end."""

import json
import shutil
from pathlib import Path

import pandas as pd

from waum.tool.output import protected, public

LABEL = "label votes.csv --budget 4 -o out"
RELEASED = Path(__file__).parents[1] / "release" / "0364754" / "label"


def show(page, folder="out"):
    page.goto(Path(folder, "report.html").absolute().as_uri())
    page.get_by_text("answered").first.wait_for()
    return page


def press(page, section, card, name):
    """Give an answer, and return it as {task: name}."""
    choices = page.locator(f"{section} .choices").nth(card)
    choices.get_by_role("button", name=name).click()
    return {choices.get_attribute("data-task"): name}


def pressed(page, section):
    script = "all => all.map(button => [button.parentNode.dataset.task, button.value])"
    return dict(page.locator(f"{section} [aria-pressed=true]").evaluate_all(script))


def test_save_holds_every_unused_answer_and_the_page_s_command_reads_it(
    waum_command, crowd, page, save, monkeypatch, tmp_path
):
    waum_command(LABEL)
    other_tab = show(page.context.new_page())
    given = press(show(page), "#review", 3, "fox") | press(other_tab, "#review", 0, "cat")
    page.get_by_text("2 of 4 answered. Not saved yet.").wait_for()
    assert save(page, "#review") == given

    waum_command(LABEL.replace("4", "2"))  # the first answer's card is gone
    assert "1 of 2 answered, and 1 more" in show(page).locator("#review output").inner_text()
    assert save(page, "#review") == given
    command = page.locator("#run .command code").inner_text()
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("Downloads").mkdir()
    shutil.move("saved.csv", command.split("~/")[1].split()[0])
    assert waum_command(command.removeprefix("waum "))[0] == 0
    assert (
        pd.read_csv("out/known.csv", dtype=str).set_index("task")["true_label"].to_dict() == given
    )


def test_a_used_answer_ends_and_a_correction_does_not(waum_command, crowd, page, save):
    waum_command(LABEL)
    press(show(page), "#review", 0, "cat")
    press(page, "#review", 1, "cat")
    save(page, "#review")
    correction = press(page, "#review", 1, "dog")
    waum_command(f"{LABEL} --known saved.csv")
    Path("out/known.csv").write_text("task,true_label\n")  # both labels are taken back
    waum_command(LABEL)
    assert pressed(show(page), "#review") == correction
    again = press(page, "#review", 0, "cat")
    assert save(show(page), "#review") == again | correction


def test_answers_belong_to_one_folder_and_one_sample_and_can_be_cleared(waum_command, crowd, page):
    waum_command(f"{LABEL} --sample 300")
    given = press(show(page), "#review", 0, "cat")
    in_sample = press(page, "#sample", 0, "dog")
    waum_command(f"{LABEL}-2 --sample 300")
    assert pressed(show(page, "out-2"), "") == {}
    shutil.move("out", "moved")
    assert pressed(show(page, "moved"), "#sample") == in_sample
    shutil.move("moved", "out")

    Path("out/sample.csv").unlink()
    waum_command(f"{LABEL} --sample 300")
    assert pressed(show(page), "#sample") == {} and pressed(page, "#review") == given
    for buttons, left in [(["Clear", "Undo"], given), (["Clear"], {})]:
        for button in buttons:
            page.locator("#review").get_by_role("button", name=button).click()
        assert pressed(show(page), "#review") == left


def test_an_answer_follows_its_class_to_a_new_name(waum_command, crowd, page, save):
    crowd.votes.to_frame().assign(label=crowd.votes.label).to_csv("votes.csv", index=False)
    waum_command(LABEL)
    [task] = press(show(page), "#review", 0, "2")
    save(page, "#review", "numbered.csv")
    waum_command(f"{LABEL} --classes a,b,c")
    waum_command(f"{LABEL} --classes cat,dog,fox")
    assert pressed(show(page), "#review") == {task: "fox"}


def test_without_storage_answers_can_still_be_saved(waum_command, crowd, page, save):
    waum_command(LABEL)
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    given = press(show(page), "#review", 0, "cat")
    assert "Save before you leave" in page.locator("#review output").inner_text()
    assert save(page, "#review") == given


def test_the_answers_stored_by_release_0364754_stay_with_their_folder(waum_command, page, save):
    """browser.json has the storage after two rounds, and which of its answers no run had used."""
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    storage, unused = json.loads(Path("browser.json").read_text()).values()
    in_review = {protected(public(task)): label for task, label in unused["review"].items()}
    waum_command("label votes.csv more.csv --classes cat,dog,fox --sample 60 -o other")
    show(page, "other").evaluate("stored => Object.assign(localStorage, stored)", storage)
    assert pressed(show(page, "other"), "") == {}

    waum_command("label votes.csv --known out/review.csv -o out")
    assert pressed(show(page), "#review") == in_review
    assert pressed(page, "#sample") == unused["sample"]
    assert save(page, "#review") == in_review
    waum_command("label --known saved.csv -o out")
    known = pd.read_csv("out/known.csv", dtype=str).set_index("task")["true_label"]
    assert all(known[protected(task)] == label for task, label in unused["review"].items())

    Path("out/sample.csv").unlink()
    Path("out/known.csv").write_text("task,true_label\n")
    waum_command("label --sample 60 -o out")
    assert pressed(show(page), "") == {}
