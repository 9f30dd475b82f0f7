"""Install waum in three ways, and use it outside the checkout.

    python tests/cli/check_install.py [wheel] [git] [handout]

Nothing is downloaded. Each new environment gets links to this one's copies of the dependencies
that pyproject.toml declares, and to nothing else: no JupyterLab, no test tools, no checkout.
"""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
SAMPLES = ROOT / "tests" / "formats" / "samples"
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "JUPYTER"))}


def run(*command, cwd):
    ran = subprocess.run(list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True)
    if ran.returncode:
        sys.exit(f"{command} failed:\n{ran.stdout.decode()}{ran.stderr.decode()}")
    return ran.stdout.decode()


def needed(requirements):
    """The installed distributions that these requirements bring in."""
    seen, queue = {}, [(Requirement(text), "") for text in requirements]
    while queue:
        requirement, extra = queue.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
            continue
        distribution = metadata.distribution(requirement.name)
        for own in ("", *requirement.extras):
            if (distribution.name, own) not in seen:
                seen[distribution.name, own] = distribution
                queue += [(Requirement(text), own) for text in distribution.requires or []]
    return {name: distribution for (name, _), distribution in seen.items()}.values()


def new_environment(folder, requirements):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder, "platbase": folder}))
    for distribution in needed(requirements):
        for file in distribution.files or []:
            if file.parts[0] != "..":
                link, target = site / file.parts[0], distribution.locate_file(file.parts[0])
            elif "share" in file.parts:  # the kernel's specification
                link, target = Path(os.path.normpath(site / file)), distribution.locate_file(file)
            else:
                continue
            if link.name != "__pycache__" and not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
    return folder / "bin"


def repository(folder):
    """A repository of the working tree as it is now, less what git ignores."""
    shutil.copytree(ROOT / "waum", folder / "waum", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    who = ["-c", "user.name=check", "-c", "user.email=check@example.org"]
    for step in (["init"], ["add", "."], [*who, "commit", "--no-gpg-sign", "-m", "Check"]):
        run("git", *step, cwd=folder)
    return folder


def install(programs, *target):
    pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-index"]
    run(*pip, "--no-deps", "--no-build-isolation", *target, cwd=programs)


def check_handout(scratch):
    """With only what `make paper` installs: every import of the paper's notebooks, and one run."""
    run("make", "handout", "VENV=", f"PYTHON={sys.executable}", f"RESULTS={scratch}", cwd=ROOT)
    with tarfile.open(scratch / "handout.tar.gz") as archive:
        archive.extractall(project := scratch / "project", filter="data")
    light = (
        PROJECT["project"]["dependencies"] + PROJECT["project"]["optional-dependencies"]["paper"]
    )
    programs = new_environment(scratch / "environment", light + PROJECT["build-system"]["requires"])
    install(programs, "--editable", project)
    imports = {
        ast.unparse(node)
        for script in project.glob("notebooks/[0-9][0-9]_*.py")
        for node in ast.walk(ast.parse(script.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    run(programs / "python", "-c", "\n".join(sorted(imports)), cwd=scratch)
    options = ["VENV=", f"PYTHON={programs / 'python'}", "ONLY=02", "PROFILE=quick"]
    said = run("make", "paper", *options, cwd=project)
    assert "Open results/index.html" in said, said
    assert '<figure id="table-1">' in (project / "results" / "index.html").read_text("utf-8")
    print("handout: the paper's notebooks need nothing else")


def check_package(way, scratch):
    requirements = PROJECT["project"]["dependencies"]
    source = repository(scratch / "source")
    if way == "wheel":  # by way of the source archive, as a release is built
        run(sys.executable, "-m", "build", "--no-isolation", "-o", scratch, source, cwd=scratch)
        target = next(scratch.glob("*.whl"))
    else:
        target, requirements = (
            f"git+{source.as_uri()}",
            requirements + PROJECT["build-system"]["requires"],
        )
    programs = new_environment(scratch / "environment", requirements)
    install(programs, target)
    shutil.rmtree(source)

    (work := scratch / "somewhere else").mkdir()
    probe = "import waum, importlib.util as u; print(waum.__file__, u.find_spec('jupyter_core'))"
    found = run(programs / "python", "-c", probe, cwd=work).strip()
    assert found.startswith(str(scratch)) and found.endswith("None"), found
    labels = run(programs / "waum", "aggregate", SAMPLES / "mturk.csv", cwd=work)
    assert labels.splitlines()[2].startswith("2,dog,"), labels
    features = ["--features", SAMPLES / "features.csv"]
    run(programs / "waum", "identify", SAMPLES / "long.csv", *features, "-o", "out", cwd=work)
    assert len((work / "out" / "tasks.csv").read_text("utf-8").splitlines()) == 5
    assert "The most ambiguous tasks" in (work / "out" / "report.html").read_text("utf-8")
    run(programs / "waum", "label", SAMPLES / "long.csv", *features, "-o", "best", cwd=work)
    assert "What to do next" in (work / "best" / "report.html").read_text("utf-8")
    print(f"{way}: the commands run, and the report is made")


if __name__ == "__main__":
    ways = ["wheel", "git", "handout"]
    for way in sys.argv[1:] or ways:
        if way not in ways:
            sys.exit(__doc__)
        with tempfile.TemporaryDirectory() as name:
            if way == "handout":
                check_handout(Path(name).resolve())
            else:
                check_package(way, Path(name).resolve())
