"""`make assignment` and `make grade`."""

import argparse
import os
import sys
from collections import defaultdict
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import jinja2
import jupytext
import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions, LockCells

from assignment import gradebook
from assignment.gradebook import Row
from assignment.marking import MASTER, POINTS, mark, name_of
from assignment.running import NOTEBOOK_SECONDS, statements
from companion.homework import TITLES
from waum.files import locked, write_text
from waum.progress import progress_bar

PAGES = jinja2.Environment(loader=jinja2.FileSystemLoader(MASTER.parent), autoescape=True)


class Ungraded(Exception):
    """Why a file gets no grade."""


def students_copy() -> NotebookNode:
    """The master without its answers, and with the other named cells locked."""
    notebook = jupytext.read(MASTER)
    del notebook.metadata["jupytext"]
    for step in (ClearSolutions(), LockCells()):
        notebook, _ = step.preprocess(notebook, {})
    return notebook


def blanks() -> set[str]:
    """The statements that a student is to fill in, as they are handed out."""
    code = [cell for cell in students_copy().cells if cell.cell_type == "code"]
    editable = [cell for cell in code if cell.metadata.get("editable", True)]
    return {statement for cell in editable for statement in statements(cell.source)}


def read_submission(file: Path) -> NotebookNode:
    try:
        notebook = nbformat.reader.reads(file.read_text("utf-8-sig"))
        is_ours = any("student_id" in cell.source for cell in notebook.cells)
    except Exception as error:  # a damaged file can fail in any way
        raise Ungraded(f"It cannot be read as a notebook: {error}") from None
    if not is_ours:
        raise Ungraded("It is not this assignment: it never mentions student_id.")
    return notebook


def grade(file: Path, name: str, to_fill_in: set[str]) -> tuple[Row, str]:
    """A submission's row in grades.csv, and its page of feedback."""
    notebook = read_submission(file)
    try:
        marks = mark(notebook, to_fill_in)
    except BrokenProcessPool:
        minutes = NOTEBOOK_SECONDS // 60
        raise Ungraded(f"Its code ended Python, or ran for over {minutes} minutes.") from None
    row = {"file": name, "id": marks.student_id, "total": str(sum(marks.points.values()))}
    row |= {part: str(points) for part, points in marks.points.items()}
    row["remark"] = "" if marks.student_id else "The id is blank."
    page = PAGES.get_template("feedback.html.j2").render(
        row=row, marks=marks, titles=TITLES, most=POINTS, cells=notebook.cells, name_of=name_of
    )
    return row, page


def submissions(folder: Path, results: Path) -> dict[str, Path]:
    """Every file in the folder and below it, by its name there, except hidden ones and our own."""
    ours = [(results / name).resolve() for name in ("grades.csv", "feedback")]
    found = {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in name.parts)
        is_ours = any(file.resolve().is_relative_to(path) for path in ours)
        if file.is_file() and not is_hidden and not is_ours:
            found[name.as_posix()] = file
    return found


def grade_class(files: dict[str, Path], results: Path) -> list[Row]:
    """Grade the files, and return their rows. grades.csv is saved after each."""
    book, rows, to_fill_in = results / "grades.csv", [], blanks()
    all_rows = gradebook.read(book)
    for name in progress_bar(files, "Grading"):
        try:
            row, page = grade(files[name], name, to_fill_in)
        except Ungraded as reason:
            row, page = {"file": name, "id": "", "total": "", "remark": str(reason)}, ""
        number = gradebook.enter(all_rows, row)
        if page:
            stem = Path(name).with_suffix("")
            page_name = f"{stem}.html" if number == 1 else f"{stem} ({number}).html"
            write_text(results / "feedback" / page_name, page)
        gradebook.write(all_rows, book)
        rows.append(row)
    report(rows, all_rows)
    print(f"The points are in {book}, and the feedback in {results / 'feedback'}")
    return rows


def report(rows: list[Row], all_rows: list[Row]) -> None:
    """Print this run's grades, and the ids that occur twice in any run."""
    for row in rows:
        print(f"{row['total'] or '-':>3}  {row['id']:12}  {row['file']}  {row['remark']}".rstrip())
    files_by_id = defaultdict(list)
    for row in all_rows:
        files_by_id[row["id"].lower()].append(row["file"])
    for student_id, files in files_by_id.items():
        if student_id and len(files) > 1:
            print(f"These files have the same id, {student_id}: {', '.join(files)}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m assignment", description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--grade", metavar="FOLDER", help="grade the notebooks in this folder")
    args = parser.parse_args()
    if args.grade is None:
        write_text(args.results / "assignment.ipynb", nbformat.writes(students_copy()))
        print(f"Hand out {args.results / 'assignment.ipynb'}")
        return
    files = submissions(Path(args.grade), args.results) if args.grade else {}
    notebooks = {name: file for name, file in files.items() if file.suffix.lower() == ".ipynb"}
    if not notebooks:
        sys.exit("Name a folder that holds the students' .ipynb files: SUBMISSIONS=folder")
    # For the students' processes: small networks are quickest on one thread, and no window opens.
    os.environ.update(OMP_NUM_THREADS="1", MPLBACKEND="agg")
    with locked(args.results):
        rows = grade_class(notebooks, args.results)
    if others := sorted(files.keys() - notebooks.keys()):
        print(f"These are not notebooks, and were left out: {', '.join(others)}")
    if ungraded := [row["file"] for row in rows if not row["total"]]:
        sys.exit(f"Not graded: {', '.join(ungraded)}")


if __name__ == "__main__":
    main()
