"""True labels and texts find their tasks, and whatever waum writes it reads back."""

import pandas as pd
import pytest

import waum
from waum import WaumError, WaumWarning
from waum.tool.output import write_table
from waum.tool.read.features import read_features
from waum.tool.read.known import read_known
from waum.tool.read.table import read_table
from waum.tool.read.texts import read_texts


def crowd(tasks, labels="x"):
    return waum.Votes.from_frame(pd.DataFrame({"task": tasks, "worker": "u", "label": labels}))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_what_a_spreadsheet_would_run_is_read_back(tmp_path, name):
    tasks = ["'=b", "-1", "=1+1", "@a", 'a "b";\nc']
    labels = ["+", "-", "'+", "-1", "+"]
    votes, path = crowd(tasks, labels), tmp_path / name
    write_table(pd.DataFrame({"task": tasks, "label": labels}), path)
    assert read_known(path, votes) == dict(zip(tasks, labels, strict=True))
    assert read_table(path, ["task", "label"]).to_dict("list") == {"task": tasks, "label": labels}
    write_table(pd.DataFrame({"task": tasks, "f": [0.5, 1, 2, 3, 4]}), path)
    assert read_features(path, votes).ravel().tolist() == [0.5, 1, 2, 3, 4]


def test_a_review_list_that_was_filled_in_a_spreadsheet(file):
    votes = crowd(["007", "008", "009"], ["coast", "forêt", "coast"])
    text = "task;label;true_label\n7;coast; Forêt \n8;coast;\n9;forêt;0\n"
    known = read_known(file(text.encode("utf-8-sig")), votes, classes=["coast", "forêt"])
    assert known == {"007": "forêt", "009": "coast"}
    with pytest.raises(WaumError, match="no labels in 'true_label'"):
        read_known(file("task,label,true_label\n007,coast,\n"), votes)
    with pytest.raises(WaumError, match="the votes have no task '7'"):
        read_known(file("task,label\n7,x\n"), crowd(["07", "007"]))


def test_true_labels_without_a_header(file):
    assert read_known(file("1\t0\n0\t1\n"), crowd([0, 1], [0, 1])) == {1: 0, 0: 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'id,text\n1,"so, so"\n0,very good\n2,spare\n'),
        ("t.csv", 'text\nvery good\n"so, so"\n'),
        ("t.csv", 'task,worker,label,tweet\n0,u,x,very good\n0,v,x,very good\n1,u,y,"so, so"\n'),
        ("t.tsv", "n\twhat was said\n1\tso, so\n0\tvery good\n"),
        ("t.jsonl", '{"id": 1, "text": "so, so"}\n{"id": 0, "text": "very good"}\n'),
        ("t.txt", "very good\r\nso, so\r\n"),
    ],
)
def test_texts_find_their_tasks(file, name, content):
    assert read_texts(file(content, name), crowd([0, 1])) == ["very good", "so, so"]


def test_doubtful_texts(file):
    with pytest.raises(WaumError, match="no text for the task '1'"):
        read_texts(file("id,text\n0,a\n"), crowd([0, 1]))
    with pytest.raises(WaumError, match="'0' is there more than once"):
        read_texts(file("id,text\n0,a\n0,b\n1,c\n"), crowd([0, 1]))
    with pytest.warns(WaumWarning, match="the longest, 'said', is taken"):
        assert read_texts(file("id,by,said\n0,u,so so\n"), crowd([0])) == ["so so"]


def test_blank_lines_at_the_end_do_not_shift_the_texts(file):
    with pytest.warns(WaumWarning, match="must follow the sorted task ids"):
        assert read_texts(file("one\ntwo\n\n \n", "t.txt"), crowd([1, 2])) == ["one", "two"]
