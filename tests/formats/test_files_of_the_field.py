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
ASKED = {
    "lists in a text": by_id(
        per_task(
            lambda own: {
                "number of annotations": len(own),
                "annotators": ",".join(own),
                "annotations": ",".join(own.values()),
                "hard_label": "x",
                "soft_label": {"x": 0.5, "y": 0.5},
                "lang": "en",
            }
        )
    ),
    "an object of workers": by_id(
        per_task(lambda own: {"annotators": ",".join(own), "annotations": own, "split": "dev"})
    ),
    "workers with several fields": lines(
        per_task(lambda own: {"ratings": {w: {"label": c, "sure": 1} for w, c in own.items()}})
    ),
    "a list of objects": by_id(per_task(lambda own: {"annotators": objects(own, target=["t"])})),
    "a list of objects, deeper": json.dumps(
        {"data": per_task(lambda own: {"responses": {"q": objects(own, "user_id", "value")}})}
    ),
    "a list of objects in Parquet": pd.DataFrame(
        per_task(lambda own: {"kind": objects(own, "user_id", "value", status="submitted")})
    ).to_parquet(),
    "parallel lists in Parquet": pd.DataFrame(PARALLEL).to_parquet(),
    "parallel lists in JSON": lines(LISTS),
    "parallel lists as pandas prints them": pd.DataFrame(LISTS).to_csv(),
    "each worker's records": json.dumps(
        {worker: objects(own, "task") for worker, own in BY_WORKER.items()}
    ),
    "a column per class": table(
        "text,id,rater_id,unclear,x,y",
        lambda t, w, c: f"On {t},{t},{w},False,{+(c == 'x')},{+(c == 'y')}",
    ),
    "a column per class, with a prefix": table(
        "user\tinstance_id\tkind:::x\tkind:::y",
        lambda t, w, c: f"{w}\t{t}\t" + ("1\t", "\t2")[c == "y"],
    ),
    "the class is not in `answer`": lines(
        {"text": t, "accept": [c], "answer": state, "_annotator_id": w}
        for (t, w, c), state in zip([*VOTES, VOTES[0]], ["accept"] * 5 + ["ignore"], strict=True)
    ),
    "one class, and another column": table(
        "task,worker,answer,picked_class", lambda t, w, c: f"{t},{w},done,{c}"
    ),
    "two questions side by side": table(
        "essay ID,style rater ID,style vote,facts rater ID,facts vote",
        lambda t, w, c: f"{t},{w},{c},u,x",
    ),
    "several votes in a row": "text,rater_1,label_1,rater_2,label_2,rater_3,label_3\n"
    "a,u,x,v,x,w,y\nb,w,y,u,y,,\n",
    "a list of objects with an unusual field": lines(
        per_task(lambda own: {"ratings": objects(own, "worker_id", "rude")})
    ),
    "unusual names": table("thing,by,what", lambda *vote: ",".join(vote)),
    "a spreadsheet's error": "id,u,v,w\na,x,x,y\nb,y,#REF!,y\n",
}
READ = {
    "a few workers by name": json.dumps(BY_TASK),
    "workers with several fields": json.dumps(
        {t: {w: {"label": c, "ms": 9} for w, c in own.items()} for t, own in BY_TASK.items()}
    ),
    "each task's records": json.dumps({task: objects(own) for task, own in BY_TASK.items()}),
    "confidences beside labels": "id,u,u_confidence,v,w,w_confidence\na,x,5,x,y,4\nb,y,3,,y,5\n",
    "a batch beside the workers": "id,batch,u,v,w\na,x,x,x,y\nb,y,y,,y\n",
}


@pytest.mark.parametrize("kind", ASKED)
def test_the_first_advice_gives_the_votes(read, asked, kind):
    assert read(ASKED[kind], **asked(ASKED[kind])[1][0])[0] == VOTES


@pytest.mark.parametrize("kind", READ)
def test_the_names_are_enough(read, kind):
    assert read(READ[kind])[0] == VOTES


def test_json_keyed_by_worker(read, asked):
    assert read(json.dumps(BY_WORKER), workers_in_rows=True)[0] == VOTES
    named = json.dumps({f"coder_{n}": own for n, own in enumerate(BY_WORKER.values())})
    assert read(named, **asked(named)[1][0])[1].task_ids.tolist() == ["a", "b"]
    numbered = json.dumps({w: {t: (t + w) % 2 for t in range(40)} for w in range(3)})
    assert [read(numbered, **keywords)[1].n_tasks for keywords in asked(numbered)[1]] == [40, 3]


def test_lists_that_name_no_worker(read, asked):
    text = lines(per_task(lambda own: {"annotator_labels": list(own.values())}))
    expected = [("a", 0, "x"), ("a", 1, "x"), ("a", 2, "y"), ("b", 0, "y"), ("b", 1, "y")]
    assert read(text, **asked(text)[1][0])[0] == expected
    bare = json.dumps({task: list(own.values()) for task, own in BY_TASK.items()})
    assert read(bare, worker="position")[0] == expected


def test_a_column_that_agrees_with_no_worker_is_asked_about(read, asked):
    rows = [f"{n},{n // 10},{n % 3},{n % 3},{(n + (n % 5 == 0)) % 3}\n" for n in range(30)]
    text = "id,site,ann,bob,cy\n" + "".join(rows)
    assert read(text, **asked(text)[1][0])[1].worker_ids.tolist() == ["ann", "bob", "cy"]
    rows = [f"{n},{n // 6},{n % 6},{n * n % 5}\n" for n in range(60)]
    assert "--task, --worker and --label" in asked(",thing,by,kind\n" + "".join(rows))[0]


def test_a_vaguely_named_label_may_be_one_of_several_questions(asked):
    rows = [f"{n // 3},{n % 3},{n % 5},{n % 2}\n" for n in range(12)]
    message, _ = asked("item,rater,sentiment,insult\n" + "".join(rows))
    assert "could be the label: 'sentiment', 'insult'" in message


def test_lists_of_unequal_length_are_refused(read):
    with pytest.raises(waum.WaumError, match="row 1 does not list as many workers as labels"):
        read(lines([{"id": 1, "by": ["u", "v"], "say": ["x"]}]), worker="by", label="say")


def test_a_row_per_vote_in_integers_under_unusual_names(read, asked):
    rows = [f"{n // 4},{n * 7 % 25},{n // 4 % 3}\n" for n in [*range(100), 0]]
    votes = read(text := "photo_no,who,kind\n" + "".join(rows), **asked(text)[1][0])[1]
    assert (votes.n_votes, votes.n_tasks, votes.n_classes) == (101, 25, 3)


def test_columns_of_another_kind_that_use_the_same_numbers(read, asked):
    rows = "a,1,2,2,2\nb,1,1,1,2\nc,2,1,1,1\n"
    text = "id,wave,coder1,coder2,coder3\n" + rows
    assert read(text, **asked(text)[1][0])[1].worker_ids.tolist() == ["coder1", "coder2", "coder3"]
    text = "id,ann_says,ann_sure,bob_says,bob_sure\n" + rows
    workers = [read(text, **keywords)[1].worker_ids.tolist() for keywords in asked(text)[1][:3]]
    assert ["ann_says", "bob_says"] in workers
    assert "rows seem to be counted in 'Freq'" in asked("id,r1,r2,r3,Freq\n" + rows)[0]


def test_a_majority_label_beside_its_workers(read, asked):
    text = "id,text,label,ann1,ann2\n1,Good,x,x,y\n2,Poor,y,y,y\n"
    assert read(text, **asked(text)[1][0])[1].worker_ids.tolist() == ["ann1", "ann2"]


def test_counts_per_class_with_unequal_totals(asked):
    text = "id,cat,dog,owl\n1,3,0,0\n2,0,4,0\n3,1,0,2\n4,0,3,1\n5,0,0,3\n6,4,1,0\n"
    assert "counts per class" in asked(text)[0]


def test_one_rater_in_two_columns_repeats(read):
    _, votes = read("case,r1,r1,r2\nc1,1,2,2\nc2,1,1,1\n")
    assert (votes.worker_ids.tolist(), votes.notes) == (["r1", "r2"], {"repeated votes kept": 2})


def test_marks_beside_numbers(read, asked):
    head = "task,worker,label\n"
    assert read(head + "a,u,2E+00\na,v,2\n")[1].classes.tolist() == [2]
    text = head + "a,u,1\na,v,NA\nb,u,2\n"
    assert [read(text, **keywords)[1].n_classes for keywords in asked(text)[1]] == [2, 3]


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
