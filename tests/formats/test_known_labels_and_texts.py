"""True labels and texts find their tasks, and whatever waum writes it reads back."""

import pandas as pd
import pytest

import waum
from waum import WaumError
from waum.tool.output import public, unescaped, write_table
from waum.tool.read import read_features, read_known, read_table, read_texts


def crowd(tasks, labels="x"):
    return waum.Votes.from_frame(pd.DataFrame({"task": tasks, "worker": "u", "label": labels}))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_what_a_spreadsheet_would_run_is_read_back(tmp_path, name):
    tasks = ["'=b", "-1", "=1+1", "@a", 'a "b";\nc']
    labels = ["+", "-", "'+", "-1", "+"]
    votes, path = crowd(tasks, labels), tmp_path / name
    write_table(pd.DataFrame({"task": tasks, "label": labels}), path)
    assert read_known(path, votes).labels == dict(zip(tasks, labels, strict=True))
    assert read_table(path).map(unescaped).to_dict("list") == {"task": tasks, "label": labels}
    write_table(pd.DataFrame({"task": tasks, "f": [0.5, 1, 2, 3, 4]}), path)
    assert read_features(path, votes).ravel().tolist() == [0.5, 1, 2, 3, 4]


def test_a_review_list_that_was_filled_in_a_spreadsheet(file):
    votes = crowd(["007", "008", "009"], ["coast", "forêt", "coast"])
    text = "task;label;true_label\n7;coast; Forêt \n8;coast;\n9;forêt;0\n"
    known = read_known(file(text.encode("utf-8-sig")), votes, classes=["coast", "forêt"])
    assert (known.labels, known.blank) == ({"007": "forêt", "009": "coast"}, ["008"])
    assert read_known(str(file("task,true_label\n")), votes).labels == {}
    with pytest.raises(WaumError, match="may be any of the tasks '007', '07'"):
        read_known(file("task,label\n7,x\n"), crowd(["07", "007"]))


@pytest.mark.parametrize(
    "header",
    [
        "task,label,correct?,true_label,confidence",
        "task,label,comment,True label (expert),votes",
        "task,label,true_label_checked,true_label,action",
        "task,label,correct,gold,answers",
    ],
)
def test_known_labels_come_from_the_column_meant_for_them(file, header):
    text = f"{header}\na,yes,no,yes,1\nb,yes,no,no,1\nc,no,,,1\n"
    known = read_known(file(text), crowd(list("abc"), ["yes", "yes", "no"]))
    assert (known.labels, known.blank) == ({"a": "yes", "b": "no"}, ["c"])


@pytest.mark.parametrize(
    "rest",
    [
        "expert,confidence\na,x,y,0.6",
        "expert\na,x,y",
        "expert\na,x,y\nb,x,unsure\nc,x,x",
        "votes\na,x,3",
        "answers\na,x,x (2)",
    ],
)
def test_our_own_label_is_never_taken_for_a_known_one(file, rest):
    with pytest.raises(WaumError, match="one true_label"):
        read_known(file(f"task,label,{rest}\n"), crowd(list("ab"), list("xy")))


def test_ids_that_a_spreadsheet_changed_land_on_no_other_task(file):
    votes, head = crowd(["1.1", "1.10", "2.50"]), "task,true_label,confidence\n"
    assert read_known(file(head + "'1.10,x,0.5\n"), votes).labels == {"1.10": "x"}
    assert read_known(file(head + "2.5,x,0.5\n"), votes).labels == {"2.50": "x"}
    assert read_known(file("task,true_label\n1.1,x\n"), votes).labels == {"1.1": "x"}
    with pytest.raises(WaumError, match="row 2: '1.1' may be any of the tasks '1.1', '1.10'"):
        read_known(file(head + "1.1,x,0.5\n"), votes)


def test_an_id_as_the_report_shows_it(file):
    votes = crowd(urls := ["https://a.org/p?key=1", "https://a.org/p?key=2"])
    known = read_known(file(f"task,true_label\n{public(urls[1])},x\n"), votes)
    assert known.labels == {urls[1]: "x"}


def test_true_labels_without_a_header(file):
    assert read_known(file("1\t0\n0\t1\n"), crowd([0, 1], [0, 1])).labels == {1: 0, 0: 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'id,text\n1,"so, so"\n0,very good\n2,spare\n'),
        ("t.csv", 'text\nvery good\n"so, so"\n'),
        ("t.csv", 'task,worker,label,tweet\n0,u,x,very good\n0,v,x,very good\n1,u,y,"so, so"\n'),
        ("t.tsv", "id\twhat was said\n1\tso, so\n0\tvery good\n"),
        ("t.jsonl", '{"id": 1, "text": "so, so"}\n{"id": 0, "text": "very good"}\n'),
        ("t.txt", "very good\r\nso, so\r\n"),
    ],
)
def test_texts_find_their_tasks(file, name, content):
    assert read_texts(file(content, name), crowd([0, 1])) == ["very good", "so, so"]


def test_doubtful_texts(file):
    with pytest.raises(WaumError, match="the task '1' is not among the ids"):
        read_texts(file("id,text\n0,a\n"), crowd([0, 1]))
    with pytest.raises(WaumError, match="'0' is twice among the ids"):
        read_texts(file("id,text\n0,a\n0,b\n1,c\n"), crowd([0, 1]))
    with pytest.raises(WaumError, match="must be named text"):
        read_texts(file("id,by,said\n0,u,so so\n"), crowd([0]))


def test_blank_lines_at_the_end_do_not_shift_the_texts(file):
    assert read_texts(file("one\ntwo\n\n \n", "t.txt"), crowd([1, 2])) == ["one", "two"]
