"""When another reading of the paper, or another draw, counts as the cause of a difference."""

import pandas as pd
import pytest

from companion import causes, scorecard
from companion.run import Run

METRICS = ["train accuracy", "test accuracy", "ECE"]  # Table 2's MV row prints 0.889, 0.847, 0.120


def row(*values):
    return pd.DataFrame([values], pd.Index(["MV"], name="method"), METRICS)


def entry(run, metric="test accuracy"):
    return scorecard.scorecard(run.output).set_index(scorecard.KEY).loc["Table 2", "MV", metric]


@pytest.fixture
def run(tmp_path):
    run = Run("a", tmp_path)
    run.table(2, row(0.889, 0.5, 0.5), "Caption.")
    return run


def test_a_difference_starts_without_a_cause(run):
    assert entry(run)[["verdict", "reason", "cause"]].tolist() == ["differs", "cause unknown", ""]
    assert causes.differing_rows(run, "Table 2") == {"MV"}


def test_a_reading_that_fits_the_row_is_the_cause_and_the_verdict_stays(run):
    readings = {"far": row(0.889, 0.6, 0.6), "near: one variant": row(0.889, 0.85, 0.3)}
    run.diagnose("Table 2", lambda: readings, n=10)
    assert entry(run)[["verdict", "ours", "cause"]].tolist() == ["differs", 0.5, "near"]
    assert "near: one variant (0.850)" in entry(run)["reason"]
    assert entry(run, "ECE")["reason"] == (
        "cause unknown. No match with far (0.600). No match with near: one variant (0.300)."
    )
    assert causes.summary(run, "Table 2") == (
        "Table 2: 1 of 3 numbers reproduced; 1 explained by near; 1 of unknown cause."
    )


def test_a_match_that_stands_alone_is_no_cause(run):
    run.diagnose("Table 2", lambda: {"lucky": row(0.7, 0.85, 0.3)}, n=10)
    assert entry(run)["cause"] == ""
    assert entry(run)["reason"].startswith("cause unknown. A match that may be chance: lucky")


def test_a_reading_that_loses_as_many_matches_as_it_wins_is_no_cause(run):
    run.table(2, row(0.889, 0.5, 0.12), "Caption.")
    run.diagnose("Table 2", lambda: {"a trade": row(0.889, 0.85, 0.3)}, n=10)
    assert entry(run)["cause"] == ""


def test_the_draw_is_the_cause_only_within_its_range(run):
    draws = pd.concat([row(0.8, 0.8, 0.2), row(0.9, 0.9, 0.3)]).reset_index()
    run.blame_the_draw("Table 2", draws)
    assert [entry(run, metric)["cause"] for metric in METRICS] == ["", causes.DRAW, ""]
    assert "0.200 to 0.300" in entry(run, "ECE")["reason"]


def test_a_stand_in_is_not_put_through_readings(tmp_path):
    run = Run("a", tmp_path, epochs=(30, 150))
    run.table(2, row(0.5, 0.5, 0.5), "Caption.")
    run.diagnose("Table 2", lambda: pytest.fail("readings were computed"), n=10)
    assert entry(run)[["verdict", "cause"]].tolist() == ["stand-in", ""]


def test_a_table_that_is_not_scored_leaves_ours_alone(run):
    run.table("another", row(0.889, 0.847, 0.12), "Caption.", item="Table 2", scored=False)
    assert entry(run)["ours"] == 0.5


def test_one_match_is_no_cause_even_in_a_row_of_one_number(tmp_path):
    run = Run("a", tmp_path)
    run.number("Talk", "without spammers", "accuracy", 0.832)
    reading = pd.DataFrame({"accuracy": {"without spammers": 0.83}})
    run.diagnose("Talk", lambda: {"a hair closer": reading}, n=10)
    assert causes.summary(run, "Talk").endswith("1 of unknown cause.")
