"""Files that could be read in two ways: the right one is taken, or the user is asked."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import waum
from waum import WaumError, WaumWarning
from waum.tool.read import find_pictures, read_features, read_known

LONG = pd.DataFrame({"task": list("aab"), "worker": list("uvu"), "label": list("xyy")})
PAIRS = "HITId,WorkerId,Input.sentence1,Input.sentence2,"


def test_mturk_a_pair_of_sentences_is_one_task(read):
    assert read(PAIRS + "Answer.Q1\nH,A,p,h,yes\nI,A,p,i,no\n")[0] == [
        ("H", "A", "yes"),
        ("I", "A", "no"),
    ]
    two = PAIRS + "Answer.Q1,Answer.Q2\nH,A,p,h,yes,sure\nI,A,p,i,no,unsure\n"
    with pytest.raises(WaumError, match="several questions: 'Q1', 'Q2'"):
        read(two)
    alike = two.replace("unsure", "yes")
    assert read(alike, task="HITId", question="Q2")[0] == [("H", "A", "sure"), ("I", "A", "yes")]


@pytest.mark.parametrize(
    "head",
    [
        "HITId,WorkerId,Input.question,Input.answer,Answer.label",
        "ASSIGNMENT:task_id,ASSIGNMENT:worker_id,INPUT:image,INPUT:category,OUTPUT:result",
    ],
)
def test_an_input_named_like_an_answer_tells_tasks_apart(read, head):
    assert read(f"{head}\nH,A,q,a,good\nI,B,q,b,bad\n")[1].task_ids.tolist() == ["H", "I"]
    assert read(f"{head}\nH,A,q,a,good\nI,B,r,a,bad\n")[1].task_ids.tolist() == ["q", "r"]


def test_mturk_radio_buttons_with_their_own_names(read):
    text = "WorkerId,Input.url,Answer.cat.cat,Answer.dog.dog\nA,u,false,true\nB,u,true,false\n"
    assert read(text)[0] == [("u", "A", "dog"), ("u", "B", "cat")]


def test_label_studio_question_named_like_a_task(read):
    text = "id,image,split,object,annotator,annotation_id,lead_time\n"
    text += "1,a.jpg,train,cat,1,1,2\n1,a.jpg,train,dog,2,2,2\n2,b.jpg,test,dog,1,3,2\n"
    assert read(text)[0] == [(1, 1, "cat"), (1, 2, "dog"), (2, 1, "dog")]


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_label_studio_pictures_are_those_that_the_export_names(read, tmp_path, kind):
    shown = {1: "img3.jpg", 2: "img1.jpg", 3: "img2.jpg"}
    for name in shown.values():
        (tmp_path / name).write_bytes(b"")
    done = [{"completed_by": 1, "result": [{"from_name": "q", "value": {"choices": ["cat"]}}]}]
    tasks = [{"id": n, "data": {"image": f}, "annotations": done} for n, f in shown.items()]
    table = "id,image,q,annotator,annotation_id,lead_time\n"
    table += "".join(f"{n},/data/upload/1/0a1b2c3d-{f},cat,1,{n},2\n" for n, f in shown.items())
    _, votes = read(json.dumps(tasks) if kind == "json" else table)
    assert find_pictures(tmp_path, votes).names == list(shown.values())


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_a_table_that_pandas_wrote_as_json(read, orient):
    assert read(LONG.to_json(orient=orient))[0] == list(LONG.itertuples(index=False, name=None))


def test_a_second_candidate_column_is_named(read):
    text = "document_id,sentence_id,annotator,label\nD,s,A,x\nD,t,B,y\n"
    with pytest.raises(WaumError, match="could be the task: 'document_id', 'sentence_id'"):
        read(text)
    assert read(text, task="sentence_id")[1].n_tasks == 2
    text = "image,annotator,label,class\na,A,x,p\na,B,x,q\n"
    with pytest.raises(WaumError, match="could be the label: 'label', 'class'"):
        read(text)
    assert read(text.replace("q", "p"))[1].classes.tolist() == ["x"]  # the task's own class


@pytest.mark.parametrize(
    "text",
    [
        "image,cat,dog\na,3,0\nb,1,2\nc,0,3\nd,2,1\n",
        "image,cat,dog,fox\na,3,,2\nb,1,,4\nc,5,,\nd,,5,\ne,2,3,\n",
        "usage,image,cat,dog\ntrain,a,10,0\ntrain,b,1,9\ntest,c,0,10\ntest,d,8,2\n",
    ],
    ids=["zeros", "blanks", "beside text"],
)
def test_counts_are_refused_without_flags_to_try(asked, text):
    message = asked(text)
    assert "counts per class" in message and "--" not in message.partition(": ")[2]


def test_sparse_ratings_are_not_taken_for_counts(read):
    text = "image,ann,bob,cy,dee\na,4,4,,\nb,,,5,5\nc,5,,4,\nd,,4,,4\ne,5,,,5\n"
    assert read(text)[1].n_votes == 10


def test_two_columns_may_name_a_task(read, asked):
    rows = [f"t{t},{w},d{d},{(t + d) % 2}\n" for t in range(2) for d in range(3) for w in "uv"]
    text = "topic,worker,doc_id,label\n" + "".join(rows)
    assert "answer the same 'doc_id' again with another 'topic'" in asked(text, label="label")
    triples, _ = read(text, task="doc_id,topic")
    assert triples[:3] == [("d0/t0", "u", 0), ("d0/t0", "v", 0), ("d0/t1", "u", 1)]
    assert read(text, task="doc_id", label="label")[1].n_tasks == 3
    timed = "task,worker,label,time\na,u,x,1\na,u,y,2\na,v,x,3\na,v,x,4\n"
    assert read(timed)[1].n_votes == 4  # a time tells any two rows apart


def test_lists_under_one_id_do_not_add_workers(read, asked):
    text = json.dumps([{"id": d, "model": m, "labels": [m, m, 1]} for d in "ab" for m in (0, 1)])
    assert "again with another 'model'" in asked(text, worker="position", label="labels")
    _, votes = read(text, worker="position", label="labels", task=["id", "model"])
    assert (votes.n_tasks, votes.n_workers) == (4, 3)


def test_a_member_who_labelled_nothing_costs_no_other_file(read, file):
    for name, labels in {"admin": [[], [], []], "ann": [["x"], ["y"], ["x"]]}.items():
        rows = [{"id": n, "text": f"t {n}", "label": own} for n, own in enumerate(labels)]
        path = file("\n".join(map(json.dumps, rows)), f"{name}.jsonl")
    file("\n", "idle.jsonl"), file("id,text,label\n", "new.csv")
    triples, votes = read(path.parent)
    assert triples == [(0, "ann", "x"), (1, "ann", "y"), (2, "ann", "x")]
    assert votes.notes["empty files left out ('idle', 'new')"] == 2


def test_wide_workers_and_other_columns(read):
    rows = [f"t{n},{c},{c},{c.title()},{c}\n" for n, c in enumerate(["cat", "dog"] * 6)]
    _, votes = read("id,ann,bob,cy,majority\n" + "".join(rows), merge_spellings=True)
    assert (votes.worker_ids.tolist(), votes.n_classes) == (["ann", "bob", "cy"], 2)
    with pytest.raises(WaumError, match="row 3 has a label but its column 'task' is blank"):
        read("item,ann,bob\na,x,y\n,y,x\n")


def test_a_last_line_needs_no_end(file):
    assert waum.read_votes(file("task,worker,label\na,u,cats\na,v,cat")).n_classes == 2


def test_small_requests_are_granted(read, file):
    assert read("0\n1\n1\n", format="matrix")[0] == [(0, 0, 0), (1, 0, 1), (2, 0, 1)]
    text = "task,worker,label\na,u,Cat\na,v,Cat\nb,u,cat\n"
    _, votes = read(text, classes=["cat", "dog"], merge_spellings=True)
    assert votes.counts().tolist() == [[2, 0], [1, 0]]
    with pytest.warns(WaumWarning, match="labels left out: 1, as the votes have no task 'z'"):
        known = read_known(file("task,label\na,dog\nz,cat\n", "gold.csv"), votes)
    assert (known.labels, known.absent) == ({"a": "dog"}, {"z": "cat"})


X = np.array([[0.5, 1.5], [2.5, 3.5], [4.5, 5.5], [6.5, 7.5]])
SHUFFLED = pd.DataFrame(X, columns=["a", "b"]).iloc[[2, 0, 3, 1]]
FOUR = waum.Votes.from_matrix([[0], [1], [0], [1]])


def savetxt(array):
    np.savetxt(text := io.StringIO(), array)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        SHUFFLED.assign(patient=SHUFFLED.index).to_csv(index=False),
        SHUFFLED.rename_axis("patient").reset_index().to_csv(),
        SHUFFLED.to_parquet(),
        SHUFFLED.assign(y=[0, 0, 1, 1], class_id=[0, 0, 1, 1], user_id=7).to_csv(),
        SHUFFLED.assign(day="2020-01-03", words=["3", "a b", "c", "d"]).to_csv(),
        SHUFFLED.assign(tags=[["p"], [], ["p", "q"], ["q"]]).to_parquet(),
        "\n".join(json.dumps({"task": n, "vector": X[n].tolist()}) for n in (2, 0, 3, 1)),
    ],
    ids=["last", "counter", "index", "labels", "text", "tags", "vectors"],
)
def test_features_find_their_tasks_and_nothing_else_is_learnt_from(file, content):
    assert read_features(file(content), FOUR).tolist() == X.tolist()


def test_y_may_be_a_coordinate_and_task_1_may_be_the_first_row(file):
    assert read_features(file(SHUFFLED.set_axis(["x", "y"], axis=1).to_csv()), FOUR).shape == (4, 2)
    from_one = FOUR.keep_tasks(np.arange(4) > 0)
    with pytest.raises(WaumError, match="--feature-id from-0.*--feature-id from-1"):
        read_features(file(savetxt(X)), from_one)
    assert read_features(file(savetxt(X)), from_one, "from-0").tolist() == X[1:].tolist()
    assert read_features(file(savetxt(X)), from_one, "from-1").tolist() == X[:3].tolist()
    assert read_features(file(savetxt(X[1:])), from_one).tolist() == X[1:].tolist()


def test_a_first_column_of_numbers_without_a_name_may_be_ids(file):
    path = file(savetxt(np.c_[SHUFFLED.index, SHUFFLED]))
    with pytest.raises(WaumError, match="'1' may hold the task ids.*--feature-id"):
        read_features(path, FOUR)
    assert read_features(path, FOUR, "1").tolist() == X.tolist()
