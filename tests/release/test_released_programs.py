"""The first promise: a program that follows the release's manual keeps working."""

import json
import re
import shutil
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import torch
from promises import flags, notebook_parameters, signature
from sklearn.linear_model import LogisticRegression

import waum
from waum.tool.cli import parser

ROOT, RELEASE = Path(__file__).parents[2], Path(__file__).parent / "0364754"
NAMES = json.loads((RELEASE / "names.json").read_text())
EXAMPLES = json.loads((RELEASE / "examples.json").read_text())

# The breaks since that release. CHANGELOG.md has an upgrade step for each.
GONE = set()
NEW_DEFAULTS = {"waum.identify": {"stacked"}, "waum.WAUMClassifier": {"stacked"}}
NEW_DEFAULTS["label"] = {"--budget"}


def name_of(parameter):
    return re.split("[ =]", parameter)[1]


def breaks(old, new):
    """How a call that the old signature took could fail, or mean something else, under the new."""
    positional = [p for p in old if p.startswith("POSITIONAL")]
    named = [p for p in old if p.startswith("KEYWORD")]
    by_name = {name_of(p): p for p in new}
    takes_any_keyword = any(p.startswith("VAR_KEYWORD") for p in new)
    found = []
    for position, parameter in enumerate(positional):
        now = new[position] if position < len(new) else ""
        if now != parameter and now.partition("=")[0] != parameter:  # it may gain a default
            found.append(f"{parameter} became {now}")
    for parameter in named:
        now = by_name.get(name_of(parameter))
        if now is None and not takes_any_keyword:
            found.append(f"{parameter} is gone")
        elif now and "=" in parameter and now.partition("=")[2] != parameter.partition("=")[2]:
            found.append(f"{parameter} became {now}")
    known = {name_of(p) for p in old}
    required = [name for name, p in by_name.items() if "=" not in p and not p.startswith("VAR")]
    return found + [f"{name} is new and required" for name in required if name not in known]


def test_a_break_is_noticed():
    old = NAMES["signatures"]["waum.prune"]
    assert not breaks(old, [*old, "KEYWORD_ONLY more=1"])
    for new in [old[1:], old[:-1], [*old, "KEYWORD_ONLY more"], [p.replace("1", "2") for p in old]]:
        assert breaks(old, new)


@pytest.mark.parametrize("name", sorted(NAMES["signatures"].keys() - GONE))
def test_a_name_takes_the_same_calls(name):
    old = NAMES["signatures"][name]
    found = resolve_name(name)
    if old is not None:
        old = [p.partition("=")[0] if name_of(p) in NEW_DEFAULTS.get(name, ()) else p for p in old]
        assert breaks(old, signature(found)) == []


def test_flags_keep_their_defaults():
    today, changed = flags(parser()), {}
    for name, default in NAMES["flags"].items():
        command, flag = name.split()
        if today.get(name) != default and flag not in NEW_DEFAULTS.get(command, ()):
            changed[name] = today.get(name)
    assert {name: now for name, now in changed.items() if name not in GONE} == {}


def test_make_targets_and_extras_remain():
    targets = re.findall(r"^([a-z0-9]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(NAMES["targets"]) <= set(targets)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(NAMES["extras"]) <= set(project["optional-dependencies"])


def test_notebooks_keep_their_parameters():
    today = notebook_parameters(ROOT)
    lost = {
        f"{notebook} {name}"
        for notebook, names in NAMES["notebooks"].items()
        for name in names
        if notebook not in GONE and name not in today[notebook]
    }
    assert lost - GONE == set()


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The files and the variables that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    frame = pd.read_csv(RELEASE / "votes.csv")
    frame = frame.assign(task="img" + frame["task"].astype(str))
    frame = frame.assign(label=frame["label"].map({0: "cat", 1: "dog"}))
    frame.set_axis(["photo", "who", "species"], axis=1).to_excel("votes.xlsx", index=False)
    frame[:18].to_csv("monday.csv", index=False)
    frame[18:].to_csv("tuesday.csv", index=False)
    shutil.copy(ROOT / "tests" / "formats" / "samples" / "mturk.csv", "Batch_123_results.csv")
    votes, model = waum.Votes.from_frame(frame), torch.nn.Linear(2, 2)
    x = np.random.default_rng(0).normal(size=(12, 2))
    targets = torch.tensor(waum.naive_soft(votes).proba)
    return {
        **{"ids": votes.task_ids, "names": votes.classes},
        "loader": [(torch.arange(12), torch.tensor(x, dtype=torch.float32), targets)],
        "matrix": frame.pivot(index="task", columns="worker", values="label").to_numpy(),
        **{"waum": waum, "np": np, "torch": torch, "LogisticRegression": LogisticRegression},
        **{"df": frame, "votes": votes, "last_month": votes, "this_month": votes},
        **{"x": x, "epochs": 2, "model": model},
        "optimiser": torch.optim.SGD(model.parameters(), 0.1),
        "gold": {"img0": "cat", "img1": "dog", "img2": "dog"},
    }


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
@pytest.mark.parametrize("page", sorted(EXAMPLES.keys() - {"commands", "images", "notebooks"}))
def test_the_examples_of_the_manual_run(page, given, request):
    """The pages left out need pretrained networks, or are about writing a notebook."""
    if page == "compare":
        request.getfixturevalue("real_data")
    before = dict(given)
    for example in EXAMPLES[page]:
        exec(re.sub(r"repetitions=\d+", "repetitions=2", example), given)
    assert [name for name in given.keys() - {"__builtins__"} if given[name] is not before.get(name)]
