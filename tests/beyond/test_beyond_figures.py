import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import stats

from companion.plots.beyond import differences_figure, maps_figure, means_figure


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_repetitions_are_drawn_as_their_mean_and_its_student_interval():
    values = [1.0, 2.0, 6.0, 10.0, 10.5, 12.0]
    table = pd.DataFrame({"WDS": values}, pd.Index([10, 10, 10, 3, 3, 3], name="votes"))
    (ax,) = means_figure({"a crowd": table}, 3, "accuracy").axes
    means, first, second = (line.get_ydata() for line in ax.lines[:3])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["10", "3"]
    assert means == pytest.approx([3, 32.5 / 3])
    assert first == pytest.approx(stats.ttest_1samp(values[:3], 0).confidence_interval())
    assert second == pytest.approx(stats.ttest_1samp(values[3:], 0).confidence_interval())


def test_maps_share_one_scale_that_is_centred_on_zero():
    tables = {"small": pd.DataFrame([[-0.04, 1.0]]), "large": pd.DataFrame([[-8.0, 2.0]])}
    small, large, _ = maps_figure(tables, "gain").axes
    assert small.collections[0].get_clim() == large.collections[0].get_clim() == (-8, 8)
    assert [text.get_text() for text in small.texts] == ["+0.0", "+1.0"]


def test_the_thesis_is_drawn_only_on_its_own_crowd_alpha_and_method():
    index = pd.MultiIndex.from_product([["LabelMe", "other"], [0.01, 0.1], ["MV", "DS"]])
    ours = pd.DataFrame({"mean": np.arange(8.0), "low": -1.0, "high": 9.0}, index)
    thesis = pd.Series({("LabelMe", 0.01, "DS"): 0.5, ("Music", 0.01, "MV"): 7.0})
    labelme, other = (
        {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
        for ax in differences_figure(ours, thesis, "gain").axes
    )
    (_, row_of_ds) = labelme["α = 0.01"][1]
    assert labelme["thesis"] == [[0.5, row_of_ds]]
    assert "thesis" not in other
    assert [x for x, _ in other["α = 0.1"]] == [6, 7]
