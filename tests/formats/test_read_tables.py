"""Long and wide tables, as people really save them."""

import csv
import gzip
import io
import unicodedata

import openpyxl
import pandas as pd
import pytest

import waum
from waum import WaumError, WaumWarning

TABLES = ["long.csv", "wide.csv", "mturk.csv", "toloka.tsv", "label_studio.csv", "zooniverse.csv"]
TABLES += ["cifar10h.csv"]
HEAD = "task,worker,label\n"


def text(rows, **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(rows):
    return pd.DataFrame(rows[1:], columns=rows[0][: len(rows[1])]).to_parquet()


WAYS = {
    "semicolons": lambda rows: text(rows, delimiter=";"),
    "tabs and CR": lambda rows: text(rows, delimiter="\t", lineterminator="\r"),
    "bars": lambda rows: text(rows, delimiter="|"),
    "quotes": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, delimiter="\t").encode("utf-16"),
    "UTF-16 without a mark": lambda rows: text(rows).encode("utf-16-be"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "NFD": lambda rows: unicodedata.normalize("NFD", text(rows)),
    "title": lambda rows: "Labels by task and worker, May\n\n" + text(rows),
    "details": lambda rows: text([["User", "Name"], ["Date", "May"], [], *rows]),
    "sep line": lambda rows: "sep=;\n" + text(rows, delimiter=";"),
    "empty rows": lambda rows: text([*rows[:2], [], [""] * len(rows[0]), ["  "], *rows[2:], []]),
    "padding": lambda rows: text([[f" {cell} " for cell in row] + [""] for row in rows]),
    "columns reversed": lambda rows: text([(r + ["", ""])[: len(rows[0])][::-1] for r in rows]),
    "two files in one": lambda rows: text([*rows[:3], rows[0], *rows[3:]]),
    "totals": lambda rows: text([*rows, ["Total", "9"]]),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "Excel": lambda rows: workbook(notes=[["Read me"]], data=[["A title"], [], *rows]),
    "Parquet": lambda rows: parquet([row for row in rows if any(row)]),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_way_of_saving_gives_the_same_votes(read, samples, name):
    with open(samples / name, encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t" if name.endswith("tsv") else ","))
    clean, votes = read(samples / name)
    for way, save in WAYS.items():
        triples, saved = read(save(rows))
        assert (triples, saved.n_tasks) == (clean, votes.n_tasks), way
    if name != "wide.csv":  # whose header holds ids
        assert read(text([[cell.upper() for cell in rows[0]], *rows[1:]]))[0] == clean


def test_ids_come_back_as_written(read):
    triples, _ = read(HEAD + "007,1e3,NA\n7,10,None\n7,9,null\n")
    assert triples == [("007", "1e3", "NA"), ("7", "10", "None"), ("7", "9", "null")]
    assert read(HEAD + "10,2,a\n9,2,a\n")[1].task_ids.tolist() == [9, 10]
    huge = "123456789012345678901"
    assert read(HEAD + f"{huge},2,a\n")[0] == [(huge, 2, "a")]
    assert read(HEAD + "10.0,2,a\n9.0,2,a\n")[1].task_ids.tolist() == [9, 10]


def test_one_and_one_point_zero_are_one_label(read):
    assert read(HEAD + "a,u,1\na,v,1.0\nb,u,2.00\n")[1].classes.tolist() == [1, 2]
    assert read(HEAD + "a,u,1\na,v,1.0\nb,u,1.5\n")[1].classes.tolist() == ["1", "1.5"]


def test_spellings_of_a_label_are_asked_about_and_those_of_an_id_warned_of(read, asked, file):
    text = HEAD + "a,u,cat\na,v,Cat\nb,u,cat\nb,v,cat.\n"
    assert "'Cat', 'cat', 'cat.' differ only" in asked(text)
    assert read(text, merge_spellings=True)[1].classes.tolist() == ["cat"]
    assert read(text, classes=["Cat", "cat", "cat."])[1].counts().tolist() == [[1, 1, 0], [0, 1, 1]]
    assert read(HEAD + "a,u,not sure\na,v,not\xa0sure\n")[1].classes.tolist() == ["not sure"]
    with pytest.warns(WaumWarning, match="workers 'U', 'u' differ only.*--merge-spellings"):
        assert waum.read_votes(file(HEAD + "a,u,x\nb,U,x\n")).n_workers == 2


def test_one_bad_byte_does_not_garble_the_file(read):
    with pytest.raises(WaumError, match="mixes UTF-8 with other bytes"):
        read((HEAD + "a,zoé,héron\n" * 50).encode() + b"b,\xff,cat\n")


def test_other_encodings_are_named_or_warned_of(read, file):
    path = file((HEAD + "a,u,кот\n").encode("cp1251"))
    with pytest.warns(WaumWarning, match="Windows-1252.*--encoding"):
        waum.read_votes(path)
    assert read(path, encoding="cp1251")[0] == [("a", "u", "кот")]


def test_columns_are_named_in_any_letter_case(read):
    odd = "pic,who,what\np1,u,x\np1,v,y\np2,u,x\n"
    assert read(odd, task="pic", worker="WHO", label="what")[0][0] == ("p1", "u", "x")


def test_a_row_counter_or_a_true_label_is_not_taken_for_a_role(read):
    table = "id,item,rater,true_label,rating\n1,a,u,x,y\n2,a,v,x,z\n"
    assert read(table)[0] == [("a", "u", "y"), ("a", "v", "z")]
    with pytest.raises(WaumError, match="'id' seems to number the rows"):
        read(table.replace("item", "thing") + "3,b,u,x,y\n")


def test_a_long_table_with_several_questions(read):
    table = "task,question,worker,answer\na,size,u,big\na,colour,u,red\n"
    with pytest.raises(WaumError, match="several questions: 'size', 'colour'"):
        read(table)
    assert read(table, question="colour")[0] == [("a", "u", "red")]
    assert read("question,worker,answer\nq,u,1\n")[0] == [("q", "u", 1)]


def test_classes_and_missing(read):
    _, votes = read(HEAD + "a,u,1\na,v,?\nb,v,0\n", classes=["2", "1", "0"], missing="?")
    assert (votes.label.tolist(), votes.notes) == ([1, 2], {"blank labels left out": 1})
    with pytest.raises(WaumError, match="row 3: the label 'b' is not among the classes"):
        read(HEAD + "a,u,a\na,v,b\n", classes=["a"])


def test_json_records_and_space_separated_text(read):
    expected = [("a", 1, "x"), ("b", 1, "y")]
    first, second = (f'{{"task": "{t}", "worker": 1, "label": "{c}"}}' for t, _, c in expected)
    assert read(f"[{first}, {second}]")[0] == read(f"{first}\n{second}\n")[0] == expected
    assert read("task worker label\na    1  x\nb    1  y\n")[0] == expected


def test_excel_sheets(read):
    rows = [["task", "worker", "label"], [7, "u", 1.0]]
    with pytest.raises(WaumError, match="several sheets: 'may', 'june'; pick one with --sheet"):
        read(two := workbook(may=rows, june=rows))
    assert read(two, sheet="june")[0] == [(7, "u", 1)]


def test_parquet_keeps_its_types(read):
    frame = pd.DataFrame(
        {"task": [2**40, 1], "worker": pd.Categorical(["u", "v"]), "label": [1, None]}
    )
    triples, votes = read(frame.to_parquet())
    assert triples == [(2**40, "u", 1)]
    assert votes.notes["blank labels left out"] == 1


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("workers", [["u", "v", "w", "x"], [0, 1, 2, 3], [31, 12, 57, 40]])
def test_wide_tables_as_pandas_writes_them(read, index, workers):
    rows = [[0, 1, None, 0], [None] * 4, [1, 1, None, None], [None, 0, None, 1]]
    frame = pd.DataFrame(rows, columns=workers)
    expected = (
        waum.Votes.from_matrix(frame.fillna(-1).iloc[[0, 2, 3]]).to_frame().to_numpy().tolist()
    )
    triples, votes = read(frame.to_csv(index=index))
    assert sorted(triples) == sorted(map(tuple, expected))
    assert (votes.n_tasks, votes.n_workers) == (4, 4)


def test_a_wide_table_finds_its_ids_and_sets_aside_what_is_no_worker(read):
    triples, votes = read("specimen,u,v,remark,gold\ns2,a,b,odd,a\ns1,b,a,fine,b\n")
    assert triples == [("s1", "u", "b"), ("s1", "v", "a"), ("s2", "u", "a"), ("s2", "v", "b")]
    assert votes.notes == {"columns that are not workers left out ('remark', 'gold')": 2}


def test_a_wide_table_without_blanks_asks_about_minus_one(read, asked):
    text = "u,v\n-1,0\n1,1\n0,-1\n"
    assert "'-1' may not be a class" in asked(text)
    assert read(text, classes=[-1, 0, 1])[1].n_votes == 6
    assert read(text, missing=-1)[1].classes.tolist() == [0, 1]


def test_in_a_tiny_table_a_worker_who_disagrees_is_still_a_worker(read):
    assert read("task,u,v,w\n1,x,y,\n2,x,,y\n")[1].n_workers == 3
    assert read("w1,w2,w3\n0,0,1\n1,1,1\n2,1,1\n")[1].n_workers == 3
    assert read("0 1 2\n-1 1 -1\n-1 -1 2\n")[1].n_votes == 5


def test_a_comment_above_a_matrix(read):
    assert read("# three workers\n0 1 -1\n-1 -1 0\n")[0] == [(0, 0, 0), (0, 1, 1), (1, 2, 0)]


def test_a_long_table_leaves_out_rejected_votes(read):
    triples, votes = read("task,worker,label,status\na,u,x,Rejected\na,v,y,ok\n")
    assert (triples, votes.notes) == ([("a", "v", "y")], {"rejected answers left out": 1})
