"""Features and pictures find their tasks; and result tables keep a user's text inert."""

import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waum
from waum import WaumError
from waum.tool.output import write_csv
from waum.tool.read import find_pictures, read_features
from waum.tool.read.containers import LIMITS
from waum.tool.read.matching import NUMBERED_RULES, match

X = [[0.5, 2, 3400.25], [1.75, 8, 7000], [0.25, -1.5, 1200.5], [-0.125, 4, 5.5]]


def crowd(*tasks):
    return waum.Votes.from_frame(pd.DataFrame({"task": tasks, "worker": "u", "label": "x"}))


def npy(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


def test_a_table_is_matched_by_id_and_its_class_is_no_feature(samples, file):
    text, votes = (samples / "features.csv").read_text("utf-8"), crowd(1, 2, 3, 4)
    frame = pd.read_csv(io.StringIO(text))
    frame.to_excel(book := io.BytesIO())
    for content in [
        text,
        "Measured in May\n\n" + text.replace(",", ";").replace(".", ","),
        text.encode("utf-16"),
        frame.assign(**{"class": [2, 0, 1, 1]}).to_csv(),
        frame.set_index("id").to_parquet(),
        pd.DataFrame({"id": [1, 2, 3, 4], "embedding": X}).to_parquet(),
        book.getvalue(),
    ]:
        assert read_features(file(content), votes).tolist() == X
    assert read_features(samples / "features.csv", crowd(4, 2)).tolist() == [X[1], X[3]]


@pytest.mark.parametrize(
    "written",
    [
        ["2,319.4", "1,002,000", "-87.5"],
        ["2.319,4", "1.002.000", "-87,5"],
        ["2\xa0319,4", "1 002 000", "−87,5"],
        ["2'319.4", "1'002'000", "-87.5"],
    ],
)
def test_separators_of_thousands(file, written):
    text = pd.DataFrame({"task": list("abc"), "area": written}).to_csv(index=False)
    x = read_features(file(text), crowd(*"abc"))
    assert x.ravel().tolist() == pytest.approx([2319.4, 1_002_000, -87.5])


def test_ids_under_an_unusual_name_or_under_none(file):
    for text in ["f,specimen\n1,b\n2,a\n", "b,1.0\na,2.0\n", ",0\nb,1\na,2\n"]:
        assert read_features(file(text), crowd("a", "b")).tolist() == [[2], [1]]
    assert read_features(file("f,n\n1,9\n2,8\n"), crowd(8, 9), "n").tolist() == [[2], [1]]


def test_without_ids_a_task_takes_the_row_of_its_number_or_of_its_rank(file):
    for content in (
        npy(X),
        pd.DataFrame(X).to_csv(index=False),
        pd.DataFrame(X).to_csv(index=False, header=False),
    ):
        assert read_features(file(content), crowd(0, 1, 3)).tolist() == [X[0], X[1], X[3]]
        votes = crowd("b2", "c", "a", "b10")
        with pytest.raises(WaumError, match="no ids.*--feature-id natural.*--feature-id none"):
            read_features(file(content), votes)
        assert read_features(file(content), votes, "none").tolist() == X
        assert read_features(file(content), votes, "natural").tolist() == [X[0], X[2], X[1], X[3]]


BAD = {
    "the task '2' is not among the ids in 'id'": "id,f\n0,1\n1,2\n",
    "2 rows and no ids, for 3 tasks": npy([[1], [2]]),
    "'1' is twice among the ids": "id,f\n0,1\n1,2\n1,3\n2,4\n",
    "row 3: 'f' is '', not a plain number": "id,f,g\n0,1,1\n1,,1\n2,3,1\n",
    "row 2: 'f' is '1,200', which may have decimals or": "id;f\n0;1,200\n1;3,400\n2;5\n",
    "row 3: 'f' is '3.400', which may have decimals or": "id;f;g\n0;7;0,5\n1;3.400;1\n2;5;2\n",
    "row 4: 'f' is '2,5', not a plain number": "id;f\n0;1,200.5\n1;3.5\n2;2,5\n",
    "feature 1 of the task '1' is blank, NaN": npy([[1], [np.nan], [2]]),
    "none of its columns holds features": "id,text\n0,a\n1,b\n2,c\n",
    "no pickled objects": npy(np.array([{}, {}, {}])),
    "if it holds numbers": npy(["a", "b", "c"]),
    "damaged or cut short": npy(np.eye(3))[:-9],
    "it is empty": "",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_features(file, cause):
    with pytest.raises(WaumError, match=f"votes.(csv|npy): .*{cause}"):
        read_features(file(BAD[cause]), crowd(0, 1, 2))


@pytest.mark.parametrize(
    ("tasks", "names"),
    [
        (["007", "7"], ["7.png", "007.png"]),
        (["a.jpg", "b.jpg"], ["dogs/b.png", "cats/A.JPG"]),
        (["cats/1.jpg", "dogs/1.jpg"], ["all/dogs/1.jpg", "all/cats/1.jpg"]),
        (
            ["https://example.org/a%20b.jpg?s=1", "/data/upload/3/0a1b2c3d-c.jpg"],
            ["c.jpg", "a b.jpg"],
        ),
        ([2, 12], ["coast_1-12.jpg", "city_12-002.jpg"]),
        (["é", "f"], ["f.png", "e\u0301.png"]),
    ],
)
def test_names_are_matched(tasks, names):
    assert match(tasks, names, "the images", NUMBERED_RULES)[0].tolist() == [1, 0]


def test_a_doubtful_match_is_refused():
    with pytest.raises(WaumError, match="'a' is twice among the images"):
        match(["a"], ["x/a.jpg", "y/a.jpg"], "the images")
    with pytest.raises(WaumError, match="'a.jpg' is twice among the tasks, by their file name"):
        match(["x/a.jpg", "y/a.jpg"], ["a.jpg"], "the images")


def test_pictures_are_read_as_a_viewer_shows_them(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter
    Image.new("RGB", (8, 4)).save(tmp_path / "0.jpg", exif=exif)
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "1.png")
    Image.fromarray(np.array([[0, 30_000, 60_000]], np.uint16)).save(tmp_path / "2.png")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("0.jpg", "1.png", "2.png"):
            archive.write(tmp_path / name, f"inside/{name}")
    for source in (tmp_path, tmp_path / "all.zip"):
        pictures = find_pictures(source, crowd(0, 1, 2))
        assert pictures.open(0, 32).size == (4, 8)
        assert pictures.open(1, 32).getpixel((0, 0)) == (255, 255, 255)
        assert np.asarray(pictures.open(2, 32))[0, :, 0].tolist() == [0, 127, 255]
    monkeypatch.setitem(LIMITS, "pixels", 20)
    with pytest.raises(WaumError, match="0.jpg: it is too large: 32 pixels"):
        pictures.open(0, 32)


def test_formulas_stay_text_and_numbers_stay_numbers():
    ids = ["=1+1", "+a", "-2+3", "@SUM(1)", "\t=1", "-1", "007", 'a "b",\nc', "x;=1", None]
    write_csv(pd.DataFrame({"=id": ids, "p": -0.25, "ok": True}), stream := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["'=id", "p", "ok"]
    assert [row[0] for row in rows] == [f"'{name}" for name in ids[:5]] + ids[5:-1] + [""]
    assert rows[0][1:] == ["-0.25", "True"]
    assert b'"x;=1"' in stream.getvalue()


@pytest.mark.parametrize("order", [["size", "rank", "mass"], ["size", "mass", "rank"]])
def test_a_feature_that_is_a_permutation_is_asked_about(file, order):
    frame = pd.DataFrame({"size": [0.5, 1.5, 2.5], "rank": [2, 0, 1], "mass": [0.25, 0.75, 1.5]})
    path, votes = file(frame[order].to_csv(index=False)), crowd(0, 1, 2)
    with pytest.raises(WaumError, match="'rank' may hold the task ids.*add --feature-id none"):
        read_features(path, votes)
    assert read_features(path, votes, "none").tolist() == frame[order].to_numpy().tolist()
    assert read_features(path, votes, "rank")[:, 0].tolist() == [1.5, 2.5, 0.5]


def test_a_name_alone_drops_no_feature_and_a_dropped_column_is_a_warning(file):
    text = "task,rating,index,path,class,note\n0,4,0.5,0.25,1,a\n1,5,1.5,0.75,0,a\n"
    with pytest.warns(waum.WaumWarning, match="left out of the features.*'class', 'note'"):
        assert read_features(file(text), crowd(0, 1)).tolist() == [[4, 0.5, 0.25], [5, 1.5, 0.75]]
