"""The first promise: a program written against a release keeps working."""

import json
import re
import shutil
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import torch
from promises import RELEASE, flags, parameters_of, signature

import waum
from companion.run import Run

ROOT = Path(__file__).parents[2]
NAMES = json.loads((RELEASE / "names.json").read_text())
EXAMPLES = json.loads((RELEASE / "examples.json").read_text())


def breaks(old, new):
    """How a call that the old signature took could fail, or mean something else, under the new."""
    positional = [p for p in old if p.startswith("POSITIONAL")]
    named = [p for p in old if p.startswith("KEYWORD")]
    by_name = {re.split("[ =]", p)[1]: p for p in new}
    takes_any_keyword = any(p.startswith("VAR_KEYWORD") for p in new)
    found = []
    for position, parameter in enumerate(positional):
        now = new[position] if position < len(new) else ""
        if now != parameter and now.partition("=")[0] != parameter:  # it may gain a default
            found.append(f"{parameter} became {now}")
    for parameter in named:
        now = by_name.get(re.split("[ =]", parameter)[1])
        if now is None and not takes_any_keyword:
            found.append(f"{parameter} is gone")
        elif now and "=" in parameter and now.partition("=")[2] != parameter.partition("=")[2]:
            found.append(f"{parameter} became {now}")
    known = {re.split("[ =]", p)[1] for p in old}
    required = [name for name, p in by_name.items() if "=" not in p and not p.startswith("VAR")]
    return found + [f"{name} is new and required" for name in required if name not in known]


def test_a_break_is_noticed():
    old = signature(waum.prune)
    assert not breaks(old, [*old, "KEYWORD_ONLY more=1"])
    for new in [old[1:], old[:-1], [*old, "KEYWORD_ONLY more"], [p.replace("1", "2") for p in old]]:
        assert breaks(old, new)


def test_names_resolve_and_take_the_same_calls():
    """These are the public names, and all that the notebooks, the report and the manual use."""
    broken = {}
    for name, old in NAMES["signatures"].items():
        try:
            found = resolve_name(name)
        except (ImportError, AttributeError) as error:
            broken[name] = str(error)
            continue
        if old is not None and (reasons := breaks(old, signature(found))):
            broken[name] = reasons
    assert broken == {}


def test_flags_keep_their_defaults():
    today = flags()
    for command, released in NAMES["flags"].items():
        assert {flag: today[command].get(flag) for flag in released} == released


def test_make_targets_remain():
    targets = re.findall(r"^([a-z]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(NAMES["targets"]) <= set(targets)


@pytest.mark.parametrize("name", NAMES["notebooks"])
def test_notebooks_keep_their_parameters(name):
    assert set(NAMES["notebooks"][name]) <= set(parameters_of(ROOT / "notebooks" / name))


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_the_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.read_csv(RELEASE / "votes.csv")
    frame = frame.assign(task="img" + frame["task"].astype(str))
    frame = frame.assign(label=frame["label"].map({0: "cat", 1: "dog"}))
    frame.set_axis(["photo", "who", "species"], axis=1).to_excel("votes.xlsx", index=False)
    shutil.copy(ROOT / "tests" / "formats" / "samples" / "mturk.csv", "Batch_123_results.csv")
    votes, model = waum.Votes.from_frame(frame), torch.nn.Linear(2, 2)
    given = {
        **{"waum": waum, "torch": torch, "Run": Run, "df": frame, "epochs": 2, "model": model},
        **{"votes": votes, "last_month": votes, "this_month": votes, "x": torch.eye(12, 2)},
        **{"optimiser": torch.optim.SGD(model.parameters(), 0.1), "figure": plt.figure()},
        **{"output": tmp_path, "repetitions": 2, "ours": [1, 2], "theirs": [0, 0]},
        "table": pd.DataFrame({"test accuracy": [0.8]}, pd.Index(["MV"], name="method")),
    }
    before = set(given)
    for example in EXAMPLES[page]:
        exec(example, given)
    assert given.keys() - before - {"__builtins__"} or given["votes"] is not votes
