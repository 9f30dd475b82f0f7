"""`make workspace`: the reader's own copies of the notebooks, and of the files that they link to.

Every link leads to another copy, so that no autosave changes a tracked file. A copy that exists is
never overwritten.
"""

import os
import re
import shutil
from pathlib import Path

import nbformat
from mdit_py_plugins.anchors.index import slugify
from nbformat.sign import NotebookNotary

from waum.files import write_text

LINK = re.compile(r"(?<=\]\()[\w./-]+\.\w+(?=[)#])")
HEADING = re.compile(r"^##+ (.+)$", re.MULTILINE)


def place(file: Path) -> Path:
    """Where the copy of a file goes. The notebooks lie at the top."""
    return Path("workspace", *file.parts[file.parts[0] == "notebooks" :])


def copy(file: Path, seen: set[Path]) -> None:
    if file in seen or not file.is_file():
        return
    seen.add(file)
    mine = place(file)

    def relink(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(file.parent / link[0]))
        copy(target, seen)
        return Path(os.path.relpath(place(target), mine.parent)).as_posix()

    is_page = file.suffix in (".ipynb", ".md")
    text = LINK.sub(relink, file.read_text("utf-8")) if is_page else ""
    if file.suffix == ".md":  # JupyterLab's own anchors keep their capitals, which the links lack
        text = HEADING.sub(lambda title: f'<a id="{slugify(title[1])}"></a>\n\n{title[0]}', text)
    if mine.exists():
        return
    mine.parent.mkdir(parents=True, exist_ok=True)
    if is_page:
        write_text(mine, text)
    else:
        shutil.copyfile(file, mine)
    if file.suffix == ".ipynb":  # Jupyter only plays the moving pictures of a trusted notebook
        NotebookNotary().sign(nbformat.reads(text, as_version=4))


if __name__ == "__main__":
    copied: set[Path] = set()
    for pattern in ("*.ipynb", "beyond/*.ipynb", "exercises/*.py"):
        for source in sorted(Path("notebooks").glob(pattern)):
            copy(source, copied)
