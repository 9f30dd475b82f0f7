"""What a notebook shows and saves through `Run`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from companion.plots import display
from companion.run import Run

AWKWARD = "[a] 50% of x_1 & #2 {~^\\} <b>$x$</b> | α β π ρ λ ± × ≤ ≥ → ✓ – − … é ᵢ"


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(display, "display", lambda data, **options: outputs.append(data))
    return outputs


def use(run):
    table = pd.DataFrame({AWKWARD: [0.5, 0.25]}, index=["* MV", AWKWARD])
    run.table("ours", table, AWKWARD)
    figure, ax = plt.subplots(figsize=(6.5, 2))
    ax.plot([1, 2])
    run.figure(3, figure, "A line.", stand_in="simulated workers")
    run.claim("it helps", "here", [2, 3, 5], [1, 1, 1])


def test_without_an_output_everything_is_shown_and_nothing_is_saved(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use(Run("a", None))
    assert list(tmp_path.iterdir()) == []
    table, picture, caption = shown
    assert "&lt;b&gt;$x$" in table["text/html"] and "image/png" in picture
    assert caption["text/plain"] == "A line. Stand-in: simulated workers."


def test_with_an_output_the_files_are_fit_for_a_paper(shown, tmp_path):
    use(Run("a", tmp_path))
    saved = sorted(file.relative_to(tmp_path).as_posix() for file in tmp_path.glob("*/*"))
    figures, tables = ["figure_03.pdf", "figure_03.png"], ["ours.csv", "ours.tex"]
    assert saved == [
        *(f"figures/{name}" for name in figures),
        "parts/a.json",
        *(f"tables/{name}" for name in tables),
    ]
    with Image.open(tmp_path / "figures" / "figure_03.png") as png:
        assert png.width >= 6.5 * 150 and "simulated workers" in png.text["Description"]
    assert b"/Type3" not in (tmp_path / "figures" / "figure_03.pdf").read_bytes()
    latex = (tmp_path / "tables" / "ours.tex").read_text("ascii")
    assert r"{* MV} & 0.500 \\" in latex and r"50\% of x\_1 \& \#2" in latex


def test_a_figure_is_laid_out_once_for_all_its_files(shown, tmp_path, monkeypatch):
    layouts = []
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", layouts.append)
    use(Run("a", tmp_path))
    assert len(layouts) == 1


def test_a_row_that_was_not_run_has_the_papers_numbers_and_its_note(shown, tmp_path):
    note = "Not run: it needs to know who gave each of the votes"
    table = pd.DataFrame({"test accuracy": [61.5, np.nan], "note": ["", note]}, ["MV", "GLAD"])
    Run("a", tmp_path).table(4, table.rename_axis("method"), "Images.", digits=1)
    assert "nan" not in shown[0]["text/html"].lower() and note in shown[0]["text/html"]
    latex = (tmp_path / "tables" / "table_04.tex").read_text("ascii")
    assert r"{lrll}" in latex and r"GLAD &  & 66.569 \ensuremath{\pm} 8.48 & \parbox" in latex
    saved = pd.read_csv(tmp_path / "tables" / "table_04.csv", index_col="method").loc["GLAD"]
    assert saved.dropna().tolist() == [66.569, 8.48, note]


def test_the_notebook_keeps_the_texts_of_a_tables_files_for_the_book(tmp_path, monkeypatch):
    kept = []
    monkeypatch.setattr(display, "display", lambda data, metadata, raw: kept.append(metadata))
    use(Run("a", tmp_path, stand_in="a small network"))
    files = {
        f"tables/{file.name}": file.read_bytes().decode() for file in tmp_path.glob("tables/*")
    }
    assert kept[0]["waum"]["texts"] == files
    assert all("Stand-in: a small network." in text for text in files.values())


def test_a_table_and_a_figure_of_one_name_have_an_id_each(monkeypatch):
    kept = []
    monkeypatch.setattr(display, "display", lambda data, metadata, raw: kept.append(metadata))
    run = Run("a", None)
    run.figure("gains", plt.subplots()[0], "As a figure.")
    for _ in range(2):  # a reader may run a cell again
        run.table("gains", pd.DataFrame({"gain": [0.1]}), "As a table.")
    assert [each["waum"]["id"] for each in kept if each] == ["gains", "gains_table", "gains_table"]


def test_a_claim_on_test_tasks_is_undecided_if_it_rests_on_one_of_them():
    worse = np.zeros((10, 100))
    better = worse + np.eye(1, 100)  # in every repetition, the same task is gained
    run = Run("a", None)
    assert run.claim("it helps", "seeds", better.mean(1), worse.mean(1)).verdict() == "holds"
    assert run.claim("it helps", "tasks", better, worse).verdict() == "undecided"


def test_a_false_claim_is_a_remark_unless_checks_are_strict(shown, monkeypatch):
    monkeypatch.delenv("WAUM_CHECKS", raising=False)
    run = Run("a", None)
    run.check(True, "one is true")
    run.check(False, "one is false")
    assert len(shown) == 1 and shown[0]["text/plain"].endswith("does not hold:** one is false")
    monkeypatch.setenv("WAUM_CHECKS", "strict")
    with pytest.raises(AssertionError, match="one is false"):
        run.check(False, "one is false")
