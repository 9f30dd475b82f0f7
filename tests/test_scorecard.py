import json

import pandas as pd
import pytest
from scipy import stats

from companion import scorecard
from companion.plots.style import panels
from companion.run import Run
from waum.evaluation import paired

MV = "Table 2", "MV", "test accuracy"  # printed as 0.847 ± 0.004


def verdict(folder, key):
    return (
        scorecard.scorecard(folder)
        .set_index(scorecard.KEY)
        .loc[key, ["verdict", "reason"]]
        .tolist()
    )


def test_printed_numbers_are_listed_once_and_cover_the_ten_tables():
    printed = scorecard.printed()
    assert not printed.duplicated(scorecard.KEY).any()
    assert {f"Table {n}" for n in range(1, 11)} <= set(printed["item"])


@pytest.mark.parametrize(
    ("ours", "sd", "expected"),
    [
        (0.867, 0, "reproduced"),
        (0.868, 0, "differs"),
        (0.877, 0.05, "reproduced"),
        (0.88, 0.05, "differs"),
    ],
)
def test_the_tolerance(tmp_path, ours, sd, expected):
    Run("a", tmp_path).number(*MV, ours, sd, n=10)
    assert verdict(tmp_path, MV)[0] == expected


def test_the_order_of_the_rule(tmp_path):
    misprint = "Table 7", "GLAD", "train accuracy"
    assert verdict(tmp_path, misprint)[0] == "not run"
    run = Run("a", tmp_path, epochs=(30, 150))
    run.number(*MV, 0.847)
    run.number(*misprint, 0.871)
    Run("b", tmp_path).number(*MV, None, reason="no data")
    assert verdict(tmp_path, MV) == ["stand-in", "Stand-in: epochs 30, not 150."]
    assert verdict(tmp_path, misprint)[0] == "stand-in"
    Run("a", tmp_path).number(*misprint, 0.871)
    assert verdict(tmp_path, misprint)[0] == "misprint"


def test_a_number_within_the_tolerance_is_no_misprint(tmp_path):
    doubted = "Table 6", "MV", "train accuracy"  # printed as 0.923
    Run("a", tmp_path).number(*doubted, 0.929)
    assert verdict(tmp_path, doubted)[0] == "reproduced"


@pytest.mark.parametrize(("sd", "expected"), [(0.06, "within our draws"), (0.04, "differs")])
def test_a_crowd_that_cannot_be_redrawn_is_judged_by_the_spread_of_draws(tmp_path, sd, expected):
    drawn = "Table 9", "DS", "test accuracy"  # printed as 0.644
    Run("a", tmp_path).number(*drawn, 0.744, sd, n=1000)
    assert verdict(tmp_path, drawn)[0] == expected


def test_a_chaotic_number_gets_no_verdict(tmp_path):
    chaotic = "Talk's paper", "100 workers, with spammers", "top-1"
    Run("a", tmp_path).number(*chaotic, 0.19)
    assert verdict(tmp_path, chaotic)[0] == "not judged"


def test_a_cause_explains_only_what_it_matches(tmp_path):
    def table(*values):  # Table 2's MV row prints 0.889, 0.847 and 0.120
        metrics = ["train accuracy", "test accuracy", "ECE"]
        return pd.DataFrame([values], pd.Index(["MV"], name="method"), metrics)

    run = Run("a", tmp_path)
    run.table(2, table(0.889, 0.7, 0.3), "Caption.")
    assert run.try_cause("Table 2", "another start", table(0.889, 0.85, 0.3), n=10) == 2
    card = scorecard.scorecard(tmp_path).dropna(subset="ours")
    assert card["verdict"].tolist() == ["reproduced", "differs", "differs"]
    assert card["cause"].tolist() == ["", "another start", "unknown"]
    assert run.matches("Table 2") == "Of Table 2's 3 printed numbers, 1 match ours."


def test_the_gap_is_a_share_of_the_printed_number(tmp_path):
    run = Run("a", tmp_path)
    run.number("Table 2", "WAUM α=0.001", "ECE", 0.072)  # printed as 0.054
    run.number("Table 1", "MV", "soft label", 0)  # printed as 0
    run.number("Appendix B", "an AUM run over a plain run", "cost ratio", 1.3)  # at most 2
    card = scorecard.scorecard(tmp_path).dropna(subset="ours")
    assert set(card["verdict"]) == {"reproduced"}
    assert card["gap"].dropna().tolist() == pytest.approx([1 / 3])


def test_a_stand_in_is_named_in_every_output(tmp_path, monkeypatch):
    monkeypatch.setenv("WAUM_PROFILE", "quick")
    run = Run("a", tmp_path, repetitions=(3, 10))
    table = pd.DataFrame({"test accuracy": [0.8, 0.7]}, pd.Index(["MV", "α_1 & 5%"], name="method"))
    run.table(2, table, "Caption.")
    run.figure(3, panels()[0], "Caption.")
    note = b"Stand-in: quick profile; repetitions 3, not 10."
    for file in [
        "tables/table_02.csv",
        "tables/table_02.tex",
        "figures/figure_03.png",
        "figures/figure_03.pdf",
    ]:
        assert note in (tmp_path / file).read_bytes()
    assert r"{\alpha}\_1 \& 5\% & 0.700" in (tmp_path / "tables/table_02.tex").read_text()
    assert pd.read_csv(tmp_path / "tables/table_02.csv")["test_accuracy_printed"][0] == 0.847
    assert len(json.loads((tmp_path / "parts/a.json").read_text())["numbers"]) == 1


def test_paired_intervals_are_students():
    a, b = [0.8, 0.82, 0.85, 0.81], [0.79, 0.8, 0.8, 0.8]
    gap = paired(a, b)
    assert (gap.low, gap.high) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())
    assert [gap.verdict(), gap.verdict(slack=0.02)] == ["undecided", "holds"]
    assert paired([0, 0], [1, 1.1]).verdict() == "does not hold"
    assert paired([1], [0]).verdict() == "undecided"


@pytest.mark.parametrize("other", [0.3, 0.1 + 0.2, 0.7 - 0.4])
def test_a_tie_is_neither_a_win_nor_a_loss(other):
    assert paired([0.3] * 5, [other] * 5).verdict() == "undecided"
