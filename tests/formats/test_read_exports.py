"""Each tool's export, and the traps that are its own."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest

import waum
from waum import WaumError
from waum.tool.read import find_pictures

CROWD = [
    (1, "ann", "cat"),
    (1, "bob", "cat"),
    (1, "zoé", "dog"),
    (2, "ann", "dog"),
    (2, "bob", "dog"),
    (3, "bob", "héron"),
    (3, "zoé", "héron"),
    (4, "ann", "cat"),
    (4, "zoé", "dog"),
]
PEOPLE, CLASSES = ["ann", "bob", "zoé"], ["cat", "dog", "héron"]
SEVERAL = "answers with several choices left out"


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "notes"),
    [
        ("long.csv", {}),
        ("wide.csv", {}),
        ("zooniverse.csv", {}),
        ("mturk.csv", {"rejected answers left out": 2}),
        ("toloka.tsv", {"rejected answers left out": 2}),
        ("label_studio.csv", {"rows without an annotation left out": 1, "tasks without a vote": 1}),
    ],
)
def test_every_table_holds_the_same_crowd(read, samples, name, notes):
    triples, votes = read(samples / name)
    assert triples == CROWD
    assert votes.notes == notes


@pytest.mark.parametrize("name", ["answers.txt", "answers.json"])
def test_numbered_formats(read, samples, name):
    expected = [(t - 1, PEOPLE.index(w), CLASSES.index(c)) for t, w, c in CROWD]
    assert read(samples / name)[0] == expected


def test_what_is_left_out_is_said(samples):
    with pytest.warns(waum.WaumWarning, match="mturk.csv: rejected answers left out: 2"):
        waum.read_votes(samples / "mturk.csv")


def test_peerannot_sorts_its_keys_as_numbers_and_loses_no_repeated_key(read):
    triples, votes = read('{"10": {"2": 1, "2": 0}, "9": {"11": -1}, "3": {}}')
    assert triples == [(9, 11, -1), (10, 2, 0), (10, 2, 1)]
    assert votes.notes == {"repeated votes kept": 1, "tasks without a vote": 1}


def test_a_matrix_keeps_its_empty_rows_and_columns(read):
    np.savetxt(text := io.StringIO(), [[0, -1, 1], [-1, -1, -1], [2, -1, 2]])
    triples, votes = read(text.getvalue())
    assert triples == [(0, 0, 0), (0, 2, 1), (2, 0, 2), (2, 2, 2)]
    assert (votes.n_tasks, votes.n_workers) == (3, 3)


def test_mturk_rows_are_two_fields_short_and_end_in_cr(read, samples):
    assert read((samples / "mturk.csv").read_bytes().replace(b"\n", b"\r").rstrip())[0] == CROWD


def test_mturk_keeps_a_task_whose_every_answer_was_rejected(read):
    head = ["WorkerId", "AssignmentStatus", "Input.x", "Answer.y"]
    _, votes = read(as_csv(head, ["A", "Submitted", "a", "cat"], ["B", "Rejected", "b", "dog"]))
    assert votes.task_ids.tolist() == ["a", "b"]
    assert (votes.worker_ids.tolist(), votes.classes.tolist()) == (["A"], ["cat"])


@pytest.mark.parametrize(
    "form",
    [
        {"animal": {"label": "dog"}},
        {"animal": "dog", "comments": "fine"},
        {"animal": {"cat": False, "dog": True}},
        {"cat": {"on": False}, "dog": {"on": True}},
        {"animal": {"labels": ["dog"]}},
    ],
)
def test_mturk_task_answers(read, form):
    text = as_csv(["WorkerId", "Input.url", "Answer.taskAnswers"], ["A", "u", json.dumps([form])])
    assert read(text)[0] == [("u", "A", "dog")]


def test_mturk_radio_buttons_as_columns(read):
    head = ["WorkerId", "Input.url", "Answer.stars.1", "Answer.stars.2"]
    triples, votes = read(
        as_csv(
            head,
            ["A", "u", "false", "true"],
            ["B", "u", "TRUE", "FALSE"],
            ["C", "u", "true", "true"],
        )
    )
    assert triples == [("u", "A", 2), ("u", "B", 1)]
    assert votes.notes[SEVERAL] == 1


def test_mturk_several_tasks_a_row(read):
    text = as_csv(
        [
            "HITId",
            "WorkerId",
            "Input.img_1",
            "Input.gold_1",
            "Input.img_2",
            "Input.gold_2",
            "Answer.q2",
            "Answer.q1",
        ],
        ["H", "A", "a", "x", "b", "x", "dog", "cat"],
        ["I", "A", "c", "x", "", "", "", "dog"],
    )
    triples, votes = read(text)
    assert triples == [("a", "A", "cat"), ("b", "A", "dog"), ("c", "A", "dog")]
    assert not votes.notes


def test_mturk_items_are_told_apart_by_the_input_that_differs(read, asked):
    head = "HITId,WorkerId,Input.task_name_0,Input.item_id_0,Input.task_name_1,Input.item_id_1,"
    text = head + "Answer.kind0,Answer.kind1\nH,A,park,a,park,b,x,y\nI,A,wood,c,park,d,y,x\n"
    expected = [("a", "A", "x"), ("b", "A", "y"), ("c", "A", "y"), ("d", "A", "x")]
    for task in (None, "item_id", "Input.item_id"):
        assert read(text, task=task)[0] == expected
    text = "HITId,WorkerId,Input.query,Input.doc1,Input.doc2,Answer.fit1,Answer.fit2\n"
    text += "H,A,owls,d,e,yes,no\nI,A,cats,d,e,no,yes\n"
    assert "several tasks: 'query', 'doc'" in asked(text)
    assert read(text, task="query,doc")[0][:2] == [("cats/d", "A", "no"), ("cats/e", "A", "yes")]


def test_label_studios_history_is_no_question(read):
    head = ["id", "kind", "annotator", "annotation_id", "lead_time", "history"]
    text = as_csv(head, [1, "owl", 5, 1, 2, '[{"id": 1}]'], [1, "fox", 6, 2, 2, '[{"id": 2}]'])
    assert read(text)[0] == [(1, 5, "owl"), (1, 6, "fox")]


def test_mturk_questions_and_tasks_are_picked_by_name(read):
    text = as_csv(
        ["HITId", "WorkerId", "Input.text", "Input.claim", "Answer.q1", "Answer.q2.label"],
        ["H", "A", "same", "one", "yes", "low"],
        ["I", "A", "same", "two", "no", "high"],
    )
    with pytest.raises(WaumError, match="several questions: 'q1', 'q2'; pick one with --question"):
        read(text)
    assert read(text, question="q1")[0] == [("H", "A", "yes"), ("I", "A", "no")]
    expected = [("one", "A", "low"), ("two", "A", "high")]
    assert read(text, label="Answer.q2.label", task="claim")[0] == expected


def test_label_studio_json(read, samples):
    triples, votes = read(samples / "label_studio.json")
    assert triples == [(t, PEOPLE.index(w) + 1, c) for t, w, c in CROWD]
    left_out = ["predictions left out", "drafts left out", "skipped annotations left out"]
    assert votes.notes == dict.fromkeys(left_out, 1)
    by_image = read(samples / "label_studio.json", task="image")[1]
    assert by_image.task_ids[0] == "/data/upload/7/0a1b2c3d-p1.jpg"


def test_label_studio_old_layout_and_several_questions(read):
    result = [
        {"from_name": "kind", "value": {"choices": ["cat"]}},
        {"from_name": "stars", "value": {"rating": 4}},
        {"from_name": "box", "value": {"x": 1, "rectanglelabels": ["ear"]}},
    ]
    done = [{"completed_by": 5, "result": result}, {"completed_by": 6, "skipped": True}]
    text = json.dumps([{"id": 1, "completions": done}])
    with pytest.raises(WaumError, match="several questions: 'kind', 'stars';"):
        read(text)
    assert read(text, question="stars")[0] == [(1, 5, 4)]


def test_label_studio_csv_tells_questions_from_data(read):
    text = as_csv(
        ["annotation_id", "annotator", "id", "kind", "lead_time", "review", "stars"],
        [1, 5, 1, "cat", 2, "So good", '[{"rating": 4}]'],
        [2, 6, 1, '{"choices": ["cat", "dog"]}', 2, "So good", '[{"rating": 5}]'],
    )
    with pytest.raises(WaumError, match="several questions: 'kind', 'stars';"):
        read(text)
    assert read(text, question="stars")[0] == [(1, 5, 4), (1, 6, 5)]
    assert read(text, question="kind")[1].notes[SEVERAL] == 1


def test_toloka_questions_and_unfinished_assignments(read):
    text = (
        "INPUT:text\tOUTPUT:a\tOUTPUT:b\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        '"Hi" she said\tx\ty\tw\tAPPROVED\n\t\t\t\t\n"Hi" she said\t\t\tv\tEXPIRED\n'
    )
    with pytest.raises(WaumError, match="several questions: 'a', 'b'"):
        read(text)
    triples, votes = read(text, question="b")
    assert triples == [('"Hi" she said', "w", "y")]
    assert votes.notes == {"skipped or expired answers left out": 1}


def test_zooniverse_workflows_questions_guests_and_second_votes(read):
    def row(user, workflow, *answers):
        tasks = [
            {"task": f"T{n}", "task_label": f"Q{n}?", "value": a} for n, a in enumerate(answers)
        ]
        return [1, user, "", workflow, f"flow {workflow}", json.dumps(tasks), 70]

    text = as_csv(
        [
            "classification_id",
            "user_name",
            "user_id",
            "workflow_id",
            "workflow_name",
            "annotations",
            "subject_ids",
        ],
        row("not-logged-in-a1", 5, "yes", [{"choice": "FOX", "answers": {}}]),
        row("not-logged-in-b2", 5, "no"),
        row("not-logged-in-a1", 5, "no", [{"choice": "OWL"}]),
        row("kim", 6, "red"),
    )
    with pytest.raises(
        WaumError, match=r"'5 \(flow 5\)', '6 \(flow 6\)'; pick one with --workflow"
    ):
        read(text)
    with pytest.raises(WaumError, match=r"'T0 \(Q0\?\)', 'T1 \(Q1\?\)'; pick one with --question"):
        read(text, workflow=5)
    assert read(text, workflow="flow 6")[0] == [(70, "kim", "red")]
    triples, votes = read(text, workflow=5, question="T1", repeats="last")
    assert triples == [(70, "not-logged-in-a1", "OWL")]
    assert votes.notes == {
        "classifications of other workflows left out": 1,
        "classifications without this question left out": 1,
        "repeated votes left out": 1,
    }
    assert read(text, workflow=5, question="Q0?")[1].n_workers == 2


def test_zooniverse_task_from_the_subjects_data(read, samples):
    assert read(samples / "zooniverse.csv", task="filename")[0][0] == ("p1.jpg", "ann", "cat")


@pytest.mark.parametrize("image", ["cifar10_test_test_idx", "cifar10_test_set_idx"])
def test_cifar10h_in_its_zip(read, samples, image):
    text = (samples / "cifar10h.csv").read_text().replace("cifar10_test_test_idx", image)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("cifar10h-raw.csv", text)
        archive.writestr("__MACOSX/._cifar10h-raw.csv", "\0")
    triples, votes = read(packed.getvalue())
    assert triples == [
        (12, 0, "cat"), (12, 1, "dog"), (100, 1, "truck"), (9999, 0, "horse"), (9999, 1, "deer"),
    ]  # fmt: skip
    assert votes.label.tolist() == [3, 5, 9, 7, 4]
    assert (votes.n_classes, votes.notes) == (10, {"attention checks left out": 2})


def test_real_files(read, shared):
    _, music = read(shared / "music" / "mturk_answers.csv")
    assert (music.n_votes, music.n_tasks, music.n_workers, music.n_classes) == (2945, 700, 44, 10)
    matrix = np.loadtxt(shared / "labelme" / "answers.txt", dtype=int)
    triples, _ = read(shared / "labelme" / "answers.txt")
    assert triples == [(i, j, matrix[i, j]) for i, j in np.argwhere(matrix >= 0)]
    _, cifar = read(shared / "cifar10h-stand-in" / "votes.zip")
    assert (cifar.counts() == np.load(shared / "cifar10h" / "cifar10h-counts.npy")).all()


def test_mturk_an_input_names_the_task_only_if_it_tells_the_hits_apart(read, file):
    def batch(name, *inputs):
        rows = [[f"H{n}", f"W{n}", cell, "x"] for n, cell in enumerate(inputs)]
        return file(as_csv(["HITId", "WorkerId", f"Input.{name}", "Answer.q"], *rows))

    assert waum.read_votes(batch("url", *"aaa")).task_ids.tolist() == ["H0", "H1", "H2"]
    assert waum.read_votes(batch("topic", *"aabb")).n_tasks == 4
    assert waum.read_votes(batch("url", *"aabb")).task_ids.tolist() == ["a", "b"]


def test_mturk_lists_and_named_radio_buttons(read):
    text = as_csv(
        ["WorkerId", "Input.url", "Answer.kind.labels", "Answer.ok.yes.on", "Answer.ok.no.on"],
        ["A", "u", '["owl"]', "true", "false"],
        ["B", "u", '["owl","fox"]', "false", "true"],
        ["C", "u", "owl|fox", "false", "false"],
    )
    assert read(text, question="ok")[0] == [("u", "A", "yes"), ("u", "B", "no")]
    triples, votes = read(text, question="kind")
    assert (triples, votes.notes[SEVERAL]) == ([("u", "A", "owl")], 2)


def test_label_studio_choices_per_region_and_renamed_uploads(read, tmp_path):
    upload = "/data/upload/4/9f8e7d6c-my_owl_2.png"
    head = ["id", "image", "kind", "annotator", "annotation_id", "lead_time"]
    triples, votes = read(
        as_csv(head, [1, upload, "owl", 1, 1, 2], [1, upload, '["a","b"]', 2, 2, 2])
    )
    assert (triples, votes.notes[SEVERAL]) == ([(1, 1, "owl")], 1)
    (tmp_path / "my owl (2).png").touch()
    assert find_pictures(tmp_path, votes).names == ["my owl (2).png"]


APPEN = ["_unit_id", "_golden", "_tainted", "_worker_id", *(f"_more{n}" for n in range(12))]


def test_appen_leaves_out_tainted_judgments_and_finds_the_answer(read):
    rows = [
        [7, "false", "false", 1, *"." * 12, "owl", "", "A hoot", "sure"],
        [7, "false", "true", 2, *"." * 12, "fox", "", "A hoot", "unsure"],
        [8, "true", "false", 1, *"." * 12, "fox", "fox", "A bark", "sure"],
        [8, "true", "false", 3, *"." * 12, "fox\nowl", "fox", "A bark", "sure"],
    ]
    head = [*APPEN, "kind", "kind_gold", "sound", "certainty"]
    with pytest.raises(WaumError, match="several questions: 'kind', 'certainty'; .*--question"):
        read(as_csv(head, *rows))
    triples, votes = read(as_csv(head, *rows), label="kind")
    assert triples == [(7, 1, "owl"), (8, 1, "fox")]
    assert votes.notes == {"tainted answers left out": 1, SEVERAL: 1}
    assert read(as_csv(*(row[:-1] for row in [head, *rows])))[0] == triples
    with pytest.raises(WaumError, match="aggregated report"):
        read("_unit_id,_trusted_judgments,kind,kind:confidence\n7,3,owl,0.66\n")


def test_doccano_with_every_worker_in_one_file(read):
    marks = [{"label": 4, "user": 1}, {"label": 4, "user": 2}, {"label": 5, "user": 2}]
    records = [{"id": 9, "text": "a", "annotations": marks}, {"id": 10, "annotations": []}]
    triples, votes = read("\n".join(map(json.dumps, records)))
    assert (triples, votes.n_tasks) == ([(9, 1, 4)], 2)
    assert votes.notes["choices that are one of several in an answer left out"] == 2


ZOONIVERSE = ["classification_id", "user_name", "annotations", "subject_ids"]


def classifications(*asked):
    cells = [json.dumps([{"task": "T0", "task_label": title, "value": a}]) for title, a in asked]
    return as_csv(ZOONIVERSE, *([n, f"u{n}", cell, 1] for n, cell in enumerate(cells)))


def test_zooniverse_one_key_may_hold_another_question_later(read, file):
    changed = classifications(("Any owl?", "Yes"), ("Day or night?", "Day"))
    for keywords in ({}, {"question": "T0"}):
        with pytest.raises(WaumError, match=r"questions: 'T0 \(Any owl\?\)', 'T0 \(Day or night"):
            read(changed, **keywords)
    assert read(changed, question="T0 (Any owl?)")[0] == [(1, "u0", "Yes")]
    assert read(changed, question="day or night")[0] == [(1, "u1", "Day")]
    with pytest.raises(WaumError, match="several questions"):
        read(classifications(("Any owl?", "Yes"), ("Is it raining?", "Yes")))
    reworded = classifications(("Any owl?", "Yes"), ("Any owls?", "Yes"))
    with pytest.warns(waum.WaumWarning, match="are read as one question"):
        assert waum.read_votes(file(reworded)).n_votes == 2


FAILED = {
    "zooniverse": classifications(("Owl?", "Yes")) + '2,u,"[{""error"": ""no such task""}]",1\n',
    "mturk": as_csv(
        ["HITId", "WorkerId", "Answer.taskAnswers"], ["H", "A", '[{"q": "x"}]'], ["H", "B", '[{"q']
    ),
    "label-studio": as_csv(
        ["id", "annotator", "annotation_id", "lead_time", "q"],
        [1, 1, 1, 2, "x"],
        [1, 2, 2, 2, '{"ch'],
    ),
    "toloka": "INPUT:a\tOUTPUT:b\tASSIGNMENT:worker_id\np\tx\tw\np\ty\t\n",
}


@pytest.mark.parametrize("platform", FAILED)
def test_one_row_that_failed_to_export_does_not_cost_the_file(read, platform):
    _, votes = read(FAILED[platform])
    left_out = [n for what, n in votes.notes.items() if what.endswith("left out")]
    assert (votes.n_votes, left_out) == (1, [1])


def test_appen_units_that_share_a_picture_stay_apart(read):
    text = "_unit_id,_worker_id,fits,image_url,caption\n"
    text += "7,1,yes,a.jpg,An owl\n7,2,no,a.jpg,An owl\n8,1,no,a.jpg,A fox\n9,1,no,b.jpg,A fox\n"
    assert read(text)[1].task_ids.tolist() == [7, 8, 9]


def test_mturk_radio_buttons_of_several_questions(read):
    def batch(*ticks):
        buttons = [f"Answer.{a}_{b}.on" for a in ("very", "quite") for b in ("good", "bad")]
        return as_csv(["HITId", "WorkerId", *buttons], ["H", "A", *ticks])

    assert read(batch("true", "false", "false", "false"), question="choice")[0] == [
        ("H", "A", "very_good")
    ]
    assert read(batch("true", "false", "false", "true"), question="quite")[0] == [("H", "A", "bad")]
