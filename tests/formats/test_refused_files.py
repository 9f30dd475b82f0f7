"""A bad file gets one WaumError that names it and the cause; and nothing else ever comes out."""

import gzip
import io
import json
import os
import pickle
import random
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waum
from waum import WaumError
from waum.tool.read import Pictures, read_features, read_known
from waum.tool.read.containers import LIMITS
from waum.tool.read.options import FORMATS

HEAD = "task,worker,label\n"
FRAME = pd.DataFrame({"task": [1, 2, 3, 4], "worker": ["u"] * 4, "label": [0.0, 1, 1, 0]})
ROUNDS = int(os.environ.get("WAUM_FUZZ", 60))  # raise it for a longer search


def zipped(**files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


BAD = {
    "it is empty": b" \n\n",
    "no votes, only the row": HEAD,
    "no votes; blank labels": HEAD + "a,u,\n",
    "binary file": random.Random(0).randbytes(2000),
    "a pickle, which is never loaded": pickle.dumps(FRAME),
    "old or encrypted Excel": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "a web page": "<!DOCTYPE html><p>Please log in",
    "label column is missing": "task,worker,time\na,u,3\n",
    "worker column is missing": "task,label\na,x\na,y\n",
    "task column is missing": "worker,label\nu,x\n",
    "'label' appears twice": "task,worker,label,label\na,u,x,y\n",
    "row 3 has a label but its column 'worker' is blank": HEAD + "a,u,x\nb,,x\n",
    "row 3 has more cells": HEAD + "a,u,x\nb,u,x,y\n",
    "Expected 3 fields in line 102": HEAD + "a,u,x\n" * 100 + "b,u,x,y\n",
    "cut short: its last row": HEAD + "a,u,x\nb,u",
    "ends as binary data": HEAD + "a,u,x\n" * 12_000 + "\0\1" * 500,
    "cut short.*EOF inside string": HEAD + 'a,u,"x\nb,u,y\n',
    "cut short, or is not utf-16": (HEAD + "a,u,x").encode("utf-16")[:-1],
    "JSON is damaged or cut short": '{"0": {"1": 2',
    "JSON is damaged.*recursion": "[" * 100_000,
    "must be a list of objects": "[1, 2]",
    "row 2 has too few cells": "0 1 -1\n1 1\n0 0 0\n",
    "header seems missing.*--no-header": "".join(f"{t}\t{t % 9}\t{t % 2}\n" for t in range(30)),
    "the first row holds labels": "cat,dog\ndog,cat\ncat,cat\n",
    "Parquet file is damaged": FRAME.to_parquet()[:-20],
    "workbook is damaged": saved(FRAME.to_excel)[:-200],
    "gzip file is damaged": gzip.compress(HEAD.encode())[:-5],
    "a zip file without a table": zipped(a=HEAD, b=HEAD),
    "3,000 different labels.*free text.*--max-classes": HEAD
    + "".join(f"{n},u,I saw {n} birds\n" for n in range(3000)),
}


@pytest.mark.parametrize("cause", BAD)
def test_the_message_names_the_file_and_the_cause(read, cause):
    with pytest.raises(WaumError, match=rf"votes\.[a-z.]+: .*{cause}") as error:
        read(BAD[cause])
    assert len(str(error.value).splitlines()) <= 20


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(WaumError, match="nothing.csv: it cannot be read"):
        waum.read_votes(tmp_path / "nothing.csv")
    with pytest.raises(WaumError, match="is a folder"):
        waum.read_votes(tmp_path)


def test_a_huge_file_is_refused_unread(file):
    os.truncate(path := file(HEAD), 50 * 2**30)  # a sparse file, which takes no room
    with pytest.raises(WaumError, match="too large: 53,687,091,200 bytes"):
        waum.read_votes(path)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("bytes", zipped(**{"a.csv": HEAD * 1000})),
        ("bytes", gzip.compress(HEAD.encode() * 1000)),
        ("bytes", pd.DataFrame({"a": ["x" * 200] * 1000}).to_parquet()),
        ("bytes of JSON or XML", saved(FRAME.to_excel)),
        ("bytes of JSON or XML", json.dumps({n: {} for n in range(1000)})),
        ("rows", HEAD + "a,u,x\n" * 6000),
        ("rows", pd.DataFrame({"a": [0] * 6000}).to_parquet()),
        ("bytes", pd.DataFrame({"a": [[0] * 6000]}).to_parquet()),
        ("columns", "a," * 6000),
        ("cells", "a," * 100 + "\n" + "a,b\n" * 100),
    ],
    ids=lambda value: value if value in LIMITS else "",
)
def test_limits_hold_for_the_unpacked_size(read, monkeypatch, limit, content):
    monkeypatch.setitem(LIMITS, limit, 5000)
    with pytest.raises(WaumError, match="too large.*the limit is 5,000"):
        read(content)


SPLINTERS = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b" ",
    b"\0",
    b"{",
    b"]",
    b"-1",
    b"1e999",
    b"nan",
]
SPLINTERS += [b"\xff", "é".encode(), "²".encode(), b"\\ud800", b"9" * 30, b"null", b".0", b"|"]
VALUES = [
    None,
    True,
    -1,
    1.5,
    float("inf"),
    10**30,
    "",
    "x",
    "\ud800",
    [],
    {},
    [[]],
    [{}],
    {"id": []},
]


def mangled(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 3, 10, 60])
        insert = rng.choice([b"", rng.choice(SPLINTERS), data[rng.randrange(at + 1) :][:size]])
        data = rng.choices(
            [data[:at] + insert + data[at + size :], data[:at], data[at:]], [10, 1, 1]
        )[0]
    return data


def regrown(tree, rng):
    """Valid JSON with a few values of the wrong kind."""
    if rng.random() < 0.03:
        return rng.choice(VALUES)
    if isinstance(tree, dict):
        return {k: regrown(v, rng) for k, v in tree.items() if rng.random() > 0.02}
    return [regrown(v, rng) for v in tree] if isinstance(tree, list) else tree


def flipped(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 3])):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


@pytest.fixture
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", waum.WaumWarning)
        yield lambda: suppress(WaumError)


def test_fuzzed_votes(samples, file, quietly):
    rng = random.Random(0)
    texts = [path.read_bytes() for path in sorted(samples.iterdir())]
    texts += [FRAME.to_json(orient="records").encode(), b"u,v,w\n1,,0\n,,\n0,1,1\n"]
    texts += [
        b'WorkerId,Input.a1,Input.a2,Answer.taskAnswers\nA,x,y,"[{""q1"":""a"",""q2"":{""b"":true}}]"'
    ]
    packed = [
        FRAME.to_parquet(),
        saved(FRAME.to_excel),
        zipped(**{"a.json": texts[0]}),
        gzip.compress(texts[0]),
    ]
    trees = [json.loads(text) for text in texts if text[:1] in b"[{"]
    with zipfile.ZipFile(io.BytesIO(packed[1])) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    for _ in range(ROUNDS):
        cases = [mangled(text, rng) for text in texts] + [flipped(data, rng) for data in packed]
        cases += [json.dumps(regrown(tree, rng)) for tree in trees]
        sheet = "xl/worksheets/sheet1.xml"
        for case in [*cases, zipped(**parts | {sheet: mangled(parts[sheet], rng)})]:
            choices = [{"format": rng.choice(FORMATS)}, {"task": "id"}, {"question": "animal"}]
            choices += [{"merge_spellings": True, "repeats": "last"}, {"classes": [0, "cat"]}]
            with quietly():
                votes = waum.read_votes(file(case), **rng.choice([{}] * 8 + choices))
                assert votes.n_votes > 0


def test_fuzzed_features_labels_and_images(samples, file, quietly, tmp_path):
    rng, votes = random.Random(0), waum.read_votes(samples / "long.csv")
    table = (samples / "features.csv").read_bytes()
    vectors = pd.DataFrame({"id": [1, 2, 3, 4], "v": list(np.eye(4))}).to_parquet()
    array = saved(lambda stream: np.save(stream, np.eye(4)))
    picture = Image.linear_gradient("L").resize((12, 9))
    images = [saved(lambda s, k=kind: picture.save(s, k)) for kind in ("PNG", "JPEG", "GIF", "BMP")]
    for _ in range(ROUNDS):
        cases = [mangled(text, rng) for text in (table, b"1,2\n3,4\n5,6\n7,8\n", array)]
        for case in [*cases, flipped(array, rng), flipped(vectors, rng)]:
            with quietly():
                assert np.isfinite(read_features(file(case), votes)).all()
        with quietly():
            assert read_known(file(mangled(table, rng)), votes)
        for image in images:
            file(rng.choice([mangled, flipped])(image, rng), "1.png")
            with quietly():
                assert Pictures(tmp_path, ["1.png"]).open(0, 32).mode == "RGB"


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_a_damaged_parquet_footer_never_aborts_the_process(samples, file):
    votes = waum.read_votes(samples / "long.csv")
    data = pd.DataFrame({"id": [1, 2, 3, 4], "v": list(np.eye(4))}).to_parquet()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    refusals = []
    for at in range(footer, footer + 400):  # the schema, and what is said of each column
        try:
            read_features(file(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]), votes)
        except WaumError as error:
            refusals.append(str(error))
    assert any("Parquet file is damaged" in refusal for refusal in refusals)


def test_the_workers_of_each_label_are_not_read_as_labels(tmp_path):
    path = tmp_path / "votes.jsonl"
    row = '{"id": %d, "votes": {"cat": ["ann", "bob"], "dog": ["cy"]}}\n'
    path.write_text(row % 1 + row % 2)
    with pytest.raises(waum.WaumError, match="may list the workers of each label"):
        waum.read_votes(path, task="id", label="votes")
