"""The World Color Survey as crowds, held against the survey's own table."""

import numpy as np
import pandas as pd
import pytest

import waum
from waum.datasets import colour_chips, colour_names, colour_survey

pytestmark = [pytest.mark.usefixtures("real_data"), pytest.mark.filterwarnings("error")]


def test_every_answer_that_is_not_blank_is_a_vote():
    languages = [colour_names(n) for n in range(110)]
    assert sum(names.n_votes for names in languages) == 863_280 - 30_224
    assert {names.n_tasks for names in languages} == {330}
    n_terms = [names.n_classes for names in languages]
    assert (min(n_terms), max(n_terms)) == (3, 79)


@pytest.mark.parametrize("many_workers", [False, True])
@pytest.mark.parametrize("language", [0, 4, 30, 109])
def test_the_speakers_who_judge_do_not_vote(language, many_workers):
    crowd = colour_survey(language, many_workers=many_workers)
    answers, votes = colour_names(language).to_frame(), crowd.votes.to_frame()
    assert len(votes.merge(answers)) == len(votes)
    assert crowd.votes.votes_per_task.max() == 3
    assert crowd.votes.n_workers == (answers["worker"].nunique() // 2 if many_workers else 3)

    others = answers[~answers["worker"].isin(votes["worker"])]
    counts = pd.crosstab(others["task"], others["label"])
    for chip, term in zip(crowd.votes.task_ids, crowd.votes.classes[crowd.y_train], strict=True):
        assert counts.at[chip, term] == counts.loc[chip].max()


def test_the_chips_are_split_once_and_keep_their_colours():
    crowd, chips = colour_survey(7), colour_chips()[["L*", "a*", "b*"]]
    assert (len(crowd.y_train), len(crowd.y_test)) == (231, 99)
    assert np.array_equal(crowd.x_train, chips.loc[crowd.votes.task_ids])
    assert np.array_equal(crowd.x_test, chips.drop(crowd.votes.task_ids))
    assert crowd.votes.to_frame().equals(colour_survey(7).votes.to_frame())


@pytest.mark.parametrize("language", [-1, 110, "English", 1.5])
def test_there_are_110_languages(language):
    with pytest.raises(waum.WaumError, match="from 0 to 109"):
        colour_survey(language)
