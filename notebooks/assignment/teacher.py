"""`make assignment` and `make grade`: lay the files out as nbgrader expects them, and run it."""

import argparse
import os
import shutil
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from waum.files import atomic, write_text
from waum.tool.output import write_table

MASTER = Path(__file__).with_name("master.py")
NOTEBOOK = "assignment.ipynb"
UNSET = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
CELL_SECONDS = 300


def run(step: type, course: Path) -> None:
    """One of nbgrader's commands."""
    folders = CourseDirectory(root=str(course), assignment_id="waum")
    step(coursedir=folders, config=Config(Execute={"timeout": CELL_SECONDS})).start()


def set_up(course: Path) -> Path:
    """Make a course of the master, and return the students' copy: no answers, no hidden tests."""
    master = jupytext.read(MASTER)
    del master.metadata["jupytext"]
    for cell in master.cells:
        if "nbgrader" in cell.metadata:
            cell.metadata["nbgrader"] = UNSET | cell.metadata["nbgrader"]
    write_text(course / "source" / "waum" / NOTEBOOK, nbformat.writes(master))
    run(GenerateAssignment, course)
    return course / "release" / "waum" / NOTEBOOK


def grade(course: Path, submissions: list[Path], results: Path) -> pd.DataFrame:
    """A row of points for each file, and a page of feedback if nbgrader could run it."""
    set_up(course)
    for n, file in enumerate(submissions):  # by number, as a file's name may be anything
        (folder := course / "submitted" / str(n) / "waum").mkdir(parents=True)
        shutil.copyfile(file, folder / NOTEBOOK)
    for step in (Autograde, GenerateFeedback):
        with suppress(NbGraderException):  # one notebook is damaged; the others are done
            run(step, course)
    rows = []
    for n, file in enumerate(submissions):
        page = course / "feedback" / str(n) / "waum" / "assignment.html"
        if page.exists():
            write_text(results / "feedback" / f"{file.stem}.html", page.read_text("utf-8"))
        rows.append({"file": file.name} | points(course, str(n)))
    return pd.DataFrame(rows)


def points(course: Path, student: str) -> dict[str, object]:
    """The id that the student typed, and what nbgrader gave for each test."""
    graded = course / "autograded" / student / "waum" / NOTEBOOK
    cells = nbformat.read(graded, as_version=4).cells if graded.exists() else []
    outputs = [c.outputs for c in cells if c.metadata.get("nbgrader", {}).get("grade_id") == "id"]
    if not outputs:
        return {"id": "", "total": None}
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        grades = book.find_submission("waum", student).notebooks[0].grades
        parts = {each.name: each.score for each in grades if each.max_score}
    typed = "".join(output.get("text", "") for output in outputs[0]).strip()
    return {"id": typed, "total": sum(parts.values())} | dict(sorted(parts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--grade", metavar="FOLDER", help="grade the notebooks in this folder")
    args = parser.parse_args()
    # nbgrader looks for its helper, alembic, on the PATH.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as course:
        if args.grade is None:
            write_text(args.results / NOTEBOOK, set_up(Path(course)).read_text("utf-8"))
            print(f"Hand out {args.results / NOTEBOOK}")
            return
        submissions = sorted(Path(args.grade).glob("[!.]*.ipynb")) if args.grade else []
        if not submissions:
            sys.exit("Name a folder that holds the students' .ipynb files: SUBMISSIONS=folder")
        grades = grade(Path(course), submissions, args.results)
    with atomic(args.results / "grades.csv") as scratch:
        write_table(grades, scratch)
    print(grades[["file", "id", "total"]].to_string(index=False))
    print(f"The points are in {args.results / 'grades.csv'}")
    if ungraded := list(grades["file"][grades["total"].isna()]):
        sys.exit(f"Not graded, as damaged or not this assignment: {', '.join(ungraded)}")


if __name__ == "__main__":
    main()
