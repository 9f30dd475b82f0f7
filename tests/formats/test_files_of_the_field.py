"""Invented files of kinds that are public in the field. Each holds the same five votes."""

import io
import json
import zipfile

import pandas as pd
import pytest

import waum

VOTES = [("a", "u", "x"), ("a", "v", "x"), ("a", "w", "y"), ("b", "u", "y"), ("b", "w", "y")]
BY_TASK = {task: {w: c for t, w, c in VOTES if t == task} for task in "ab"}
BY_WORKER = {worker: {t: c for t, w, c in VOTES if w == worker} for worker in "uvw"}


def per_task(fields):
    return [{"id": task, "text": f"On {task}"} | fields(own) for task, own in BY_TASK.items()]


def by_id(records):
    return json.dumps({record["id"]: record for record in records})


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(header, row):
    return header + "\n" + "".join(row(*vote) + "\n" for vote in VOTES)


def objects(own, worker="annotator_id", label="label", **more):
    return [{worker: w, label: c} | more for w, c in own.items()]


PARALLEL = per_task(
    lambda own: {
        "status": "completed",
        "kind.responses": [*own.values(), "z"],
        "kind.responses.users": [*own, "q"],
        "kind.responses.status": ["submitted"] * len(own) + ["discarded"],
    }
)
LISTS = per_task(lambda own: {"workers": list(own), "labels": list(own.values())})
NEED_FLAGS = {
    "lists in a text": (
        by_id(
            per_task(
                lambda own: {
                    "number of annotations": len(own),
                    "annotators": ",".join(own),
                    "annotations": ",".join(own.values()),
                    "soft_label": {"x": 0.5, "y": 0.5},
                }
            )
        ),
        "--worker annotators --label annotations",
    ),
    "an object of workers": (
        by_id(per_task(lambda own: {"edit_worker": "e", "votes_by": own, "split": "dev"})),
        "--label votes_by",
    ),
    "workers with several fields": (
        lines(per_task(lambda own: {"by": {w: {"label": c, "sure": 1} for w, c in own.items()}})),
        "--label by",
    ),
    "a list of objects": (
        by_id(per_task(lambda own: {"annotators": objects(own, target=["t"])})),
        "--worker annotators.annotator_id --label annotators.label",
    ),
    "Argilla's JSON": (
        json.dumps(per_task(lambda own: {"responses": {"q": objects(own, "user_id", "value")}})),
        "--worker responses.q.user_id --label responses.q.value",
    ),
    "Argilla 1 in Parquet": (
        pd.DataFrame(
            per_task(lambda own: {"kind": objects(own, "user_id", "value", status="submitted")})
        ).to_parquet(),
        "--worker kind.user_id --label kind.value",
    ),
    "Argilla 2 in Parquet": (
        pd.DataFrame(PARALLEL).to_parquet(),
        "--worker kind.responses.users --label kind.responses",
    ),
    "parallel lists in JSON": (lines(LISTS), "--worker workers --label labels"),
    "parallel lists as pandas prints them": (
        pd.DataFrame(LISTS).to_csv(),
        "--worker workers --label labels",
    ),
    "each worker's records": (
        json.dumps({worker: objects(own, "task") for worker, own in BY_WORKER.items()}),
        "--worker key",
    ),
    "a column per class": (
        table(
            "text,id,rater_id,unclear,x,y",
            lambda t, w, c: f"On {t},{t},{w},False,{+(c == 'x')},{+(c == 'y')}",
        ),
        "--label x,y",
    ),
    "a column per class, with a prefix": (
        table(
            "user\tinstance_id\tkind:::x\tkind:::y",
            lambda t, w, c: f"{w}\t{t}\t" + ("1\t", "\t2")[c == "y"],
        ),
        "--label kind:::x,kind:::y",
    ),
    "Prodigy": (
        lines(
            {"text": t, "accept": [c], "answer": state, "_annotator_id": w}
            for (t, w, c), state in zip(
                [*VOTES, VOTES[0]], ["accept"] * 5 + ["ignore"], strict=True
            )
        ),
        "--label accept",
    ),
    "one class, and another column": (
        table("task,worker,answer,picked_class", lambda t, w, c: f"{t},{w},done,{c}"),
        "--label picked_class",
    ),
    "two questions side by side": (
        table(
            "essay ID,style rater ID,style vote,facts rater ID,facts vote",
            lambda t, w, c: f"{t},{w},{c},u,x",
        ),
        "--task essay_id --worker style_rater_id --label style_vote",
    ),
    "several votes in a row": (
        "text,rater_1,label_1,rater_2,label_2,rater_3,label_3\na,u,x,v,x,w,y\nb,w,y,u,y,,\n",
        "--worker rater_1,rater_2,rater_3 --label label_1,label_2,label_3",
    ),
    "judges beside texts": (
        "idx,reply1,reply2,u,v,w\na,Tall,Short,x,x,y\nb,Wide,Thin,y,,y\n",
        "--worker u,v,w",
    ),
    "a majority label beside its workers": (
        "id,text,label,u,v,w\na,Good,x,x,x,y\nb,Poor,y,y,,y\n",
        "--task id --worker u,v,w",
    ),
    "REDCap": (
        "record_id,form_timestamp,a,b,form_complete\nu,May 1,x,y,2\nv,May 2,x,,2\nw,May 3,y,y,2\n",
        "--workers-in-rows --worker record_id --question a,b",
    ),
    "unusual names": (
        table("thing,by,what", lambda *vote: ",".join(vote)),
        "--task thing --worker by --label what",
    ),
    "a spreadsheet's error": ("id,u,v,w\na,x,x,y\nb,y,#REF!,y\n", "--missing #REF!"),
}
READ = {
    "a few workers by name": json.dumps(BY_TASK),
    "each task's records": json.dumps({task: objects(own) for task, own in BY_TASK.items()}),
    "confidences beside labels": "id,u,u_confidence,v,w,w_confidence\na,x,5,x,y,4\nb,y,3,,y,5\n",
    "a batch beside the workers": "id,batch,u,v,w\na,x,x,x,y\nb,y,y,,y\n",
}


@pytest.mark.parametrize("kind", NEED_FLAGS)
def test_it_asks_and_the_flags_give_the_votes(read, asked, keywords, kind):
    content, flags = NEED_FLAGS[kind]
    asked(content)
    assert read(content, **keywords(flags))[0] == VOTES


@pytest.mark.parametrize("kind", READ)
def test_the_names_are_enough(read, kind):
    assert read(READ[kind])[0] == VOTES


def test_json_keyed_by_worker(read, asked):
    assert read(json.dumps(BY_WORKER), workers_in_rows=True)[0] == VOTES
    named = json.dumps({f"coder_{n}": own for n, own in enumerate(BY_WORKER.values())})
    assert "its columns may be tasks" in asked(named)
    numbered = json.dumps({w: {t: (t + w) % 2 for t in range(40)} for w in range(3)})
    assert "may be tasks" in asked(numbered)
    assert read(numbered, workers_in_rows=True)[1].n_tasks == 40
    assert read(numbered, format="peerannot")[1].n_tasks == 3


def test_lists_that_name_no_worker(read):
    text = lines(per_task(lambda own: {"said": list(own.values())}))
    expected = [("a", 0, "x"), ("a", 1, "x"), ("a", 2, "y"), ("b", 0, "y"), ("b", 1, "y")]
    assert read(text, worker="position", label="said")[0] == expected
    with pytest.raises(waum.WaumError, match="several choices.*--worker position"):
        read(text, task="id", label="said")
    bare = json.dumps({task: list(own.values()) for task, own in BY_TASK.items()})
    assert read(bare, worker="position")[0] == expected


def test_a_vaguely_named_label_may_be_one_of_several_questions(asked):
    rows = [f"{n // 3},{n % 3},{n % 5},{n % 2}\n" for n in range(12)]
    message = asked("item,rater,sentiment,insult\n" + "".join(rows))
    assert "could be the label: 'sentiment', 'insult'" in message


def test_lists_of_unequal_length_are_refused(read):
    with pytest.raises(waum.WaumError, match="row 1 does not list as many workers as labels"):
        read(lines([{"id": 1, "by": ["u", "v"], "say": ["x"]}]), worker="by", label="say")


def test_one_rater_in_two_columns_repeats(read):
    _, votes = read("case,r1,r1,r2\nc1,1,2,2\nc2,1,1,1\n")
    assert (votes.worker_ids.tolist(), votes.notes) == (["r1", "r2"], {"repeated votes kept": 2})


def test_marks_beside_numbers(read, asked):
    head = "task,worker,label\n"
    assert read(head + "a,u,2E+00\na,v,2\n")[1].classes.tolist() == [2]
    text = head + "a,u,1\na,v,NA\nb,u,2\n"
    assert "add --missing NA" in asked(text)
    assert read(text, missing="NA")[1].n_classes == 2
    assert read(text, classes=["1", "2", "NA"])[1].counts().tolist() == [[1, 0, 1], [0, 1, 0]]


def annotation(worker, label, **more):
    result = [{"from_name": "kind", "value": {"choices": [label]}}]
    return {"completed_by": worker, "result": result} | more


def test_label_studios_storage_has_a_file_per_annotation(read, file, tmp_path):
    for n, (task, worker, label) in enumerate(VOTES):
        file(json.dumps(annotation({"id": worker}, label, task={"id": task})), f"{n}.json")
    file(json.dumps({"result": [], "was_cancelled": True, "task": {"id": "a"}}), "9.json")
    triples, votes = read(tmp_path)
    assert (triples, votes.notes) == (VOTES, {"skipped annotations left out": 1})


def test_a_vote_that_two_exports_hold_counts_once(read, file, tmp_path):
    tasks = per_task(lambda own: {"annotations": [annotation(*vote) for vote in own.items()]})
    file(json.dumps(tasks[:1]), "early.json"), file(json.dumps(tasks), "late.json")
    triples, votes = read(tmp_path)
    assert (triples, votes.notes) == (VOTES, {"votes that an earlier file holds too left out": 3})


def test_a_zip_with_a_file_per_member(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("admin.jsonl", "\n")  # a member who confirmed nothing
        for worker, own in BY_WORKER.items():
            archive.writestr(f"{worker}.jsonl", lines({"id": t, "label": [own[t]]} for t in own))
    assert read(packed.getvalue())[0] == VOTES


def test_an_exports_own_true_labels_are_known(read, samples):
    done = [annotation(1, "x"), annotation(2, "x"), annotation(3, "y", ground_truth=True)]
    tasks = [{"id": 5, "annotations": done}, {"id": 6, "annotations": done[:2]}]
    assert read(json.dumps(tasks))[1].known == {5: "y"}
    assert read(samples / "toloka.tsv")[1].known == {1: "cat"}
    head = "INPUT:a\tOUTPUT:b\tGOLDEN:b\tASSIGNMENT:worker_id\n"
    _, votes = read(head + "p\t0\t1\tu\nq\t0\t0\tu\nq\t0\t1\tv\n", classes=["no", "yes"])
    assert votes.known == {"p": "yes"}
    assert votes.notes == {"true labels that contradict each other left out": 2}
    assert read(head + "p\tx\tz\tu\n")[1].classes.tolist() == ["x", "z"]
