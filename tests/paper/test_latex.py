"""Every table's LaTeX compiles with booktabs and graphicx alone, and fits its page."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

import waum
from companion import executed, page
from waum.evaluation.tables import latex

AWKWARD = '[a] 50% of x_1 & #2 {~^\\} <b>$x$</b> "|" α β π ρ λ ± × ≤ ≥ → ✓ † ≈ – − … é ᵢ'
DOCUMENT = r"""\documentclass{article}\usepackage{%s}
\begin{document}
%s
\end{document}"""

needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="needs pdflatex: apt-get install texlive-latex-recommended"
)


@pytest.fixture
def compile_tables(tmp_path):
    """Compile the tables as one document, a page each, and fail on anything that sticks out."""

    def compile_tables(tables, packages="booktabs,graphicx"):
        (tmp_path / "main.tex").write_text(DOCUMENT % (packages, "\\clearpage\n".join(tables)))
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert ended.returncode == 0, ended.stdout[-2000:]
        log = (tmp_path / "main.log").read_text(errors="replace")
        assert re.findall(r"(?:Float too large|Missing character|Overfull).*", log) == []
        return log

    return compile_tables


@pytest.fixture(scope="module")
def tables():
    """The LaTeX of every table in the committed notebooks, by the name of its file."""
    found = {}
    for item in executed.items(page.committed()).values():
        if "rows" in item:
            file = item["files"][1]
            label = "tab:" + file.removeprefix("tables/").removesuffix(".tex")
            cells = pd.DataFrame(item["rows"], columns=item["columns"])
            found[file] = latex(cells, item["caption"], label)
    return found


@needs_tex
def test_every_table_of_the_notebooks_compiles(tables, compile_tables):
    assert f"({len(tables)} pages" in compile_tables(tables.values())
    assert {f"tables/table_{n:02}.tex" for n in range(1, 11)} < tables.keys()


def test_that_is_the_latex_which_the_book_offers(tables):
    for item in executed.items(page.committed()).values():
        if "rows" in item:
            file = item["files"][1]
            advice = f"run: make notebooks ONLY={item['notebook']}"
            assert item.get("texts", {}).get(file) == tables[file], advice


@needs_tex
@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_the_tables_of_compare_compile(compile_tables):
    crowds = {"moons_1 & 2": waum.simulate.two_moons(), "100%": waum.simulate.two_circles()}
    methods = {"soft_votes #2": lambda x, votes: waum.naive_soft(votes)}
    compared = waum.compare(methods, crowds, repetitions=2, epochs=5)
    assert "(2 pages" in compile_tables([compared.to_latex(), compared["100%"].to_latex()])


@needs_tex
@pytest.mark.parametrize("packages", ["booktabs,graphicx", "amssymb,booktabs,graphicx"])
def test_any_text_compiles_and_a_tick_is_a_tick(compile_tables, packages):
    cells = pd.DataFrame({"method": ["* MV", AWKWARD], AWKWARD: ["0.5 ✓", AWKWARD]})
    table = latex(cells, AWKWARD, "tab:{50%} #1")
    assert r"0.5 {\checkmark}" in table and "sqrt" not in table
    for _ in range(2):  # the second pass reads the caption back into the list
        log = compile_tables([r"\listoftables", table], packages)
    assert "msam" in log.replace("\n", "")  # the font of the tick
