"""Real crowds, downloaded from pinned commits and checked against their SHA-256.

Files are kept in the folder that `WAUM_DATA` names, by default the user's cache folder. A file
that is already there is only read, so the folder may be read-only.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pooch

from waum.crowd import Crowd
from waum.errors import MissingData, WaumError
from waum.votes import Votes

HOST = "https://raw.githubusercontent.com"

LABELME = "fmenat/PyLearningCrowds/0edf617d0357a43b48dc53f10f4181ec0163d4db/data/LabelMe"
LABELME_FILES = {
    "answers.txt": "354c282e10835a59962494acb1d180fe997b65a0aa1e27f870cdb4ef51ef3e2b",
    "LabelMe_VGG_avg_train.npy": "0ddfbcbd722aab70e81525a459cc37d47c1d344322b401ee35a3e9b158a209e8",
    "LabelMe_VGG_avg_valid.npy": "cb80ce99ef9fc80c666e6b9c43259ee0aac4e0cf82f8ac654b8bb309fb28953d",
    "LabelMe_VGG_avg_test.npy": "af407538f702f98e775f233652152cdcb58583c9d4668492308151c126ce7873",
    "LabelMe_Z_train.txt": "229556bdc5da327dd7d4e4154ba180969091c83f43cf8cbee3727131c5a062f6",
    "LabelMe_Z_valid.txt": "40aba43f903a539b38243c411e214da1f8c696cc47aa59811cc3388cc6899892",
    "LabelMe_Z_test.txt": "6d508b638d41fa84b2628615270456df96a49dce18054d201ac6261b03ea77bc",
}

MUSIC = (
    "shahanaibrahimosu/end-to-end-crowdsourcing/7653680c475ba8faa5d4a7b104b42a2a5204cef9/data/Music"
)
MUSIC_FILES = {
    "music_genre_gold.csv": "28cd73e9bf555e5847de0b0fc4c4998264d4a272d657c452edf2c93c206bda64",
    "music_genre_test.csv": "952b423483bef4e0aa38b628815232b600a745d028fc8dfe8addd49e616931b8",
}


def labelme() -> Crowd:
    """Scenes of 8 classes as 512 VGG-16 features, with the votes of 59 Mechanical Turk workers.

    Rodrigues and Pereira, "Deep learning from crowds", 2018.
    """
    path = {
        name: fetch(f"labelme/{name}", f"{HOST}/{LABELME}/{name}", sha256)
        for name, sha256 in LABELME_FILES.items()
    }
    splits = {}
    for split in ("train", "valid", "test"):
        splits[f"x_{split}"] = np.load(path[f"LabelMe_VGG_avg_{split}.npy"], allow_pickle=False)
        splits[f"y_{split}"] = np.loadtxt(path[f"LabelMe_Z_{split}.txt"], dtype=int)
    votes = Votes.from_matrix(np.loadtxt(path["answers.txt"], dtype=int), classes=range(8))
    return Crowd("LabelMe", votes=votes, **splits)


def music(votes: str | os.PathLike[str] | None = None) -> Crowd:
    """Songs of 10 genres as 124 audio features, with the votes of 44 Mechanical Turk workers.

    Rodrigues, Pereira and Ribeiro, 2013. The features are downloaded. The votes are read from the
    file `votes`, by default music/mturk_answers.csv in the data folder, and are not checked
    against a checksum, since a copy may have its workers' ids replaced.
    """
    from waum.formats import read_votes

    path = Path(votes or data_folder() / "music" / "mturk_answers.csv")
    if not votes and not path.is_file():
        raise MissingData(
            f"music/mturk_answers.csv is not downloaded for you. "
            f"Fetch {HOST}/{MUSIC}/mturk_answers.csv and save it as {path}"
        )
    answers = read_votes(path)
    train, test = (
        pd.read_csv(fetch(f"music/{name}", f"{HOST}/{MUSIC}/{name}", sha256), index_col="id")
        for name, sha256 in MUSIC_FILES.items()
    )
    if len(unknown := pd.Index(answers.task_ids).difference(train.index)):
        raise WaumError(f"{path}: the song {unknown[0]!r} is not one of Music's training songs")
    if (genres := sorted(set(train["class"]))) != list(answers.classes):
        raise WaumError(f"{path}: the labels are not Music's genres, {genres}")
    splits = {}
    for split, songs in [("train", train.loc[answers.task_ids]), ("test", test)]:
        splits[f"x_{split}"] = songs.drop(columns="class").to_numpy()
        splits[f"y_{split}"] = np.searchsorted(genres, songs["class"].tolist())
    return Crowd("Music", votes=answers, **splits)


def data_folder() -> Path:
    return Path(os.environ.get("WAUM_DATA") or pooch.os_cache("waum")).expanduser().resolve()


def fetch(name: str, url: str, sha256: str) -> Path:
    """The path of the file `name` in the data folder, downloaded from `url` if it is not there."""
    path = data_folder() / name
    if path.is_file():
        if pooch.file_hash(str(path)) != sha256:
            raise WaumError(
                f"{path} is damaged: its checksum is not the SHA-256 {sha256}. "
                f"Delete it to have it downloaded again from {url}"
            )
        return path
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent)
    except OSError as error:  # the network's errors, and those of a read-only folder
        raise MissingData(
            f"{name} could not be downloaded ({type(error).__name__}). "
            f"Fetch {url} and save it as {path}, or set WAUM_DATA to a folder that holds it"
        ) from None
    except ValueError:
        raise WaumError(
            f"the download of {url} is damaged: its checksum is not the SHA-256 {sha256}. "
            "Nothing was kept; try again"
        ) from None
    return path
