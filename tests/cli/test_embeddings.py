import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import waum
from waum.embed import backbones
from waum.errors import MissingData
from waum.tool.embed import embed_images, embed_texts
from waum.tool.read import read_features

TEXTS = [f"sentence number {n}" for n in range(40)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAUM_CACHE", "cache")
    return Path("cache/embeddings.sqlite")


@pytest.fixture
def embedded(monkeypatch):
    """A stand-in for the sentence model, which counts bytes; the list of the texts it is given."""
    seen = []

    def network(texts):
        seen.extend(texts)
        return np.array([np.bincount(list(t.encode()), minlength=256) for t in texts], np.float32)

    monkeypatch.setattr(backbones, "text_network", lambda *_: network)
    return seen


def test_the_real_sentence_model_puts_like_with_like():
    pytest.importorskip("sentence_transformers")
    try:
        x = embed_texts(["The film was wonderful.", "Taxes are due in April.", "A great movie!"])
    except MissingData as error:
        pytest.skip(f"needs the model: {error}")
    assert x.shape == (3, 384) and x.dtype == np.float32
    assert x[0] @ x[2] > 0.5 > x[0] @ x[1]


def test_each_text_is_embedded_once_and_keeps_its_row(embedded):
    x = embed_texts(["ccc", "a", "ccc", "bb"])
    assert x[:, [ord("a"), ord("b"), ord("c")]].tolist() == [
        [0, 0, 3],
        [1, 0, 0],
        [0, 0, 3],
        [0, 2, 0],
    ]
    assert np.array_equal(embed_texts(np.array(["bb", "new", "a"]))[[0, 2]], x[[3, 1]])
    assert sorted(embedded) == ["a", "bb", "ccc", "new"]


@pytest.mark.parametrize("name", ["x.parquet", "x.csv"])
def test_saved_embeddings_are_read_back_by_task_id(embedded, name):
    ids = np.array(["007", "7", "=1+1", "b"], dtype=object)
    votes = waum.Votes(np.arange(4), np.zeros(4, int), np.arange(4) % 2, ids, ["u"], ["x", "y"])
    x = embed_texts(TEXTS[:4], votes, save=name)
    assert np.array_equal(read_features(name, votes), x)
    fewer = votes.keep_tasks(np.array([False, True, True, True]))
    assert np.array_equal(read_features(name, fewer), x[1:])


@pytest.mark.parametrize("page", [2, 3, 5, -1])
def test_a_damaged_page_of_the_cache_is_only_a_warning(embedded, cache, page):
    x = embed_texts(TEXTS)
    content = bytearray(cache.read_bytes())
    start = 4096 * (page - 1) if page > 0 else len(content) - 4096
    content[start : start + 4096] = b"\xff" * 4096
    cache.write_bytes(content)
    with pytest.warns(waum.WaumWarning, match="delete it if it is damaged"):
        assert np.array_equal(embed_texts(TEXTS), x)


def test_a_vector_that_was_cut_short_is_made_again(embedded, cache):
    x = embed_texts(TEXTS)
    with sqlite3.connect(cache) as database:
        database.execute("UPDATE vectors_1 SET vector = substr(vector, 1, 40) WHERE rowid = 3")
    database.close()
    with pytest.warns(waum.WaumWarning, match="vectors are damaged"):
        assert np.array_equal(embed_texts(TEXTS), x)


def test_pictures_give_the_same_rows_as_files_as_a_folder_and_as_an_array():
    timm = pytest.importorskip("timm")
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), "net", safe_serialization=True)
    pixels = np.random.default_rng(0).integers(256, size=(3, 20, 20, 3), dtype=np.uint8)
    Path("folder").mkdir()
    for n, picture in enumerate(pixels):
        Image.fromarray(picture).save(f"folder/{n}.png")
    x = embed_images(pixels, backbone="net", size=32)
    votes = waum.Votes.from_matrix([[0], [1], [0]])
    assert np.allclose(embed_images("folder", votes, backbone="net", size=32), x)
    assert np.allclose(embed_images(["folder/2.png"], backbone="net", size=32), x[2])
    assert not np.allclose(embed_images(pixels, backbone="net", size=64), x)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: embed_texts("one sentence"), "list of strings"),
        (lambda: embed_texts(["a", float("nan")]), "item 1 is 'nan'"),
        (lambda: embed_texts([]), "no texts"),
        (lambda: embed_texts(["a"], waum.Votes.from_matrix([[0], [1]])), "1 text for 2 tasks"),
        (lambda: embed_texts(["a"], save="x.csv"), "needs the votes"),
        (lambda: embed_images("folder"), "needs the votes"),
        (lambda: embed_images(np.zeros((2, 3, 8, 8))), "must be uint8"),
    ],
)
def test_bad_input_is_named(embedded, call, cause):
    with pytest.raises(waum.WaumError, match=cause):
        call()


def test_the_model_sees_the_ends_of_a_wide_picture_and_no_vector_of_its_middle_is_used(cache):
    timm = pytest.importorskip("timm")
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), "net", safe_serialization=True)
    pixels = np.full((3, 90, 160, 3), 128, dtype=np.uint8)
    pixels[1, :, :3] = pixels[2, :, -3:] = 255
    files = [f"{n}.png" for n in range(3)]
    for picture, file in zip(pixels, files, strict=True):
        Image.fromarray(picture).save(file)
    x = embed_images(files, backbone="net")
    assert np.abs(x[1:] - x[0]).max(axis=1).min() > 0

    # Earlier releases kept the vector of a picture's middle under the digest of its file.
    with closing(sqlite3.connect(cache)) as database, database:
        ((name,),) = database.execute("SELECT DISTINCT backbone FROM vectors_1")
        database.execute("DELETE FROM vectors_1")
        old = name, hashlib.sha256(Path("1.png").read_bytes()).digest(), x[0].tobytes()
        database.execute("INSERT INTO vectors_1 VALUES (?, ?, ?)", old)
    assert np.array_equal(embed_images(files, backbone="net"), x)
