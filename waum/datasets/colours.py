"""The World Color Survey: in each of 110 languages, about 24 speakers named the same 330 colours.

The survey is that of Kay, Berlin and colleagues, in the copy of the R package wcs (CC BY 4.0).
That copy has a blank where a speaker gave no term, and also where the term was abbreviated "NA".
The two cannot be told apart, so neither is a vote.
"""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from waum.aggregate.counting import majority_vote
from waum.crowd import Crowd
from waum.datasets.downloads import fetch_from_github
from waum.errors import WaumError
from waum.votes import Votes

SOURCE = "jvosten/wcs/f4769b9f2faa2ebd907fc91a65982f49f28146e2"
TERMS = {"term.rda": "f3be4fef38c61f06c4d16a7439e17bda74da1b717322f2a046bc4a6ae131c362"}
CHIPS = {
    "cnum-vhcm-lab-new.txt": "82864ac378e051b6daa85e396f8e6f6d187c56d815938914b580e046dd95e3dc"
}

N_LANGUAGES = 110
N_TEST = 99  # three tenths of the chips, as in Section 4
VOTES_PER_CHIP = 3
FEATURES = ["L*", "a*", "b*"]


def colour_survey(language: int, *, many_workers: bool = False) -> Crowd:
    """One of the 110 languages of the World Color Survey, numbered from 0, as a crowd.

    A task is a colour chip, its features are its L*, a* and b*, and the classes are the language's
    colour terms. Three speakers vote on 231 chips, and the other 99 chips are the test set. With
    `many_workers`, half of the speakers share that work, and each chip still gets three votes.

    A chip's true label is the majority of the speakers who do not vote. A chip that none of them
    named is left out. The language's number seeds the choice of the speakers and of the chips.
    """
    names = colour_names(language)
    rng = np.random.default_rng(language)
    in_test = rng.permutation(names.n_tasks) < N_TEST
    n_voters = names.n_workers // 2 if many_workers else VOTES_PER_CHIP
    is_voter = rng.permutation(names.n_workers) < n_voters

    judged = majority_vote(names.keep_votes(~is_voter[names.worker]), seed=language)
    train, test = ~in_test & judged.has_label, in_test & judged.has_label

    answers = names.keep_votes(is_voter[names.worker]).keep_tasks(train)
    table = answers.to_frame().sample(frac=1, random_state=rng)
    table = table.groupby("task").head(VOTES_PER_CHIP)
    votes = Votes.from_frame(table, classes=names.classes).in_order(answers.task_ids)

    x, truth = colour_chips()[FEATURES].to_numpy(), judged.labels
    name = f"World Color Survey, language {language}"
    return Crowd(name, x[train], truth[train], x[test], truth[test], votes)


def colour_names(language: int) -> Votes:
    """Every speaker's term for every chip, in one language. The tasks follow `colour_chips()`."""
    if not isinstance(language, int | np.integer) or not 0 <= language < N_LANGUAGES:
        raise WaumError(
            f"the survey's languages are numbered from 0 to {N_LANGUAGES - 1}, not {language!r}"
        )
    (path,) = fetch_from_github("world-colours", f"{SOURCE}/data", TERMS).values()
    named = Votes.from_frame(_read_terms(path)[language], "chip_nr", "speaker_nr", "term_abb")
    return named.in_order(colour_chips().index)


def colour_chips() -> pd.DataFrame:
    """The 330 chips by number: L*, a* and b*, and their row `V` and column `H` on the chart."""
    (path,) = fetch_from_github("world-colours", f"{SOURCE}/data-raw", CHIPS).values()
    chips = pd.read_csv(path, sep="\t", index_col="#cnum")
    return chips[[*FEATURES, "V", "H"]].sort_index().rename_axis("chip")


@cache  # the file takes several seconds to read
def _read_terms(path: Path) -> list[pd.DataFrame]:
    """Each language's answers, without the blanks."""
    import rdata

    # rdata warns that it reads R's tibble as a plain table, which is what we want.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        terms = rdata.read_rda(path)["term"]
    return [answers for _, answers in terms.dropna().groupby("lang_nr")]
