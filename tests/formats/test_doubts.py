"""A table is read without flags only if it has one reading, and says which one it took."""

import logging

import numpy as np
import pandas as pd
import pytest

import waum

N_TASKS = 30
KEY = np.array(["oak", "elm", "fir"] * 10)


def answers(seed):
    """One worker's, who is right about four times in five."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(N_TASKS) < 0.7, KEY, rng.choice(KEY, N_TASKS))


WORKERS = {name: answers(seed) for seed, name in enumerate(["ann", "bob", "cy"])}
WIDE = pd.DataFrame({"image": [f"p{n}.png" for n in range(N_TASKS)]} | WORKERS)
LOG = WIDE.assign(shown=KEY).melt(["image", "shown"], var_name="worker", value_name="given")


def csv(frame):
    return frame.to_csv(index=False)


def log(**names):
    """An experiment's log, with these names for the answer key and for the response."""
    return LOG.rename(columns=names)


@pytest.mark.parametrize(
    ("key", "response"),
    [("category", "object_response"), ("label", "my_answer"), ("label", "pick"), ("label", "vote")],
)
@pytest.mark.parametrize("as_letters", [False, True])
def test_an_answer_key_is_not_read_as_the_votes(read, asked, tmp_path, key, response, as_letters):
    trials = log(shown=key, given=response)
    if as_letters:
        trials[response] = trials[response].str[0]
    folder = tmp_path / "people"
    folder.mkdir()
    for worker, own in trials.groupby("worker"):
        own.drop(columns="worker").to_csv(folder / f"{worker}.csv", index=False)
    expected = sorted(trials[["image", "worker", response]].itertuples(index=False, name=None))
    for source in (csv(trials), folder):
        assert f"could be the label: '{key}', '{response}'" in asked(source)
        assert read(source, label=response)[0] == expected


def test_columns_that_cannot_be_the_answer_raise_no_doubt(read):
    rng = np.random.default_rng(0)
    trials = log(shown="category", given="response").assign(
        true_label=lambda table: table["category"],
        country=lambda table: table["worker"].str[0],
        response_id=range(len(LOG)),
        duration=rng.integers(1, 4, len(LOG)),
        weekday=rng.integers(1, 8, len(LOG)),
    )
    assert read(csv(trials))[0] == read(csv(WIDE))[0]


DOUBTS = {
    "'ann', 'draft' never differ": csv(WIDE.assign(draft=WIDE["ann"])),
    "'cy', 'start' never differ": csv(WIDE.assign(start=WIDE["cy"], cy=WIDE["cy"][:20])),
    "'site' hardly agree": csv(WIDE.assign(site=np.repeat(["oak", "elm", "fir"], 10))),
    "'site' are unlike": csv(WIDE.assign(site=["east", "west"] * 15)),
    "several kinds": "id,wave,coder1,coder2,coder3\na,1,2,2,2\nb,1,1,1,2\nc,2,1,1,1\n",
    "not named like two or more workers": "id,ann,,bob\na,x,y,x\n",
    "counted in 'Freq'": "id,r1,r2,r3,Freq\na,1,2,2,2\nb,1,1,1,2\nc,2,1,1,1\n",
    "counts per class": "id,cat,dog,owl\n1,3,0,0\n2,0,4,0\n3,1,0,2\n4,0,3,1\n5,0,0,3\n6,4,1,0\n",
    "several rows for 'a'": "id,ann,bob\na,x,y\na,y,x\n",
    "may be a form": "id,timestamp,ann,bob\n1,01:00,x,y\n2,01:30,y,x\n",
    "may hold ids": "a,b,c\n0,0,0\n0,1,1\n1,0,1\n1,2,2\n2,1,2\n2,2,2\n",
    "header seems missing": "".join(f"{n % 5},{n % 4},{n % 2}\n" for n in range(24)),
    "could be the worker: 'annotator', 'reviewer'": (
        "task,annotator,reviewer,label\na,u,r,x\na,v,s,y\nb,u,s,x\n"
    ),
    "seem to be lists": 'task,annotator,label\na,"u,v","x,y"\n',
    "'NA' may not be a class": '"","item","rater","rating"\n"1",1,1,2\n"2",1,2,NA\n',
    "'#REF!' stands in place of a task": "task,worker,label\na,u,x\n#REF!,u,y\n",
    "several questions: 'q1', 'q2', 'q'": (
        "HITId,WorkerId,Input.text1,Input.text2,Answer.q1,Answer.q2\nH,A,p,h,yes,yes\n"
    ),
}


@pytest.mark.parametrize("cause", DOUBTS)
def test_a_likely_reading_is_not_taken_where_there_is_another(asked, cause):
    assert cause in asked(DOUBTS[cause])


def test_workers_who_all_agree_copy_nobody(read):
    assert read(csv(WIDE.assign(bob=WIDE["ann"], cy=WIDE["ann"])))[1].n_workers == 3


def test_a_worker_with_rare_labels_is_no_column_of_ids(read):
    assert read("N,,X\nV,V,\nA,A,Y\n,V,Y\nN,,X\n", header=False)[1].n_votes == 11


def test_verdicts_and_tallies_do_not_vote(read):
    table = WIDE.set_axis(["id", "label_1", "label_2", "label_3"], axis=1).assign(
        label_gold=KEY, count_label_oak=1, label_majority=KEY, prelabel=WIDE["ann"]
    )
    for worker in (None, "label", "label_1,label_2,label_3"):
        _, votes = read(csv(table), worker=worker)
        assert votes.worker_ids.tolist() == ["label_1", "label_2", "label_3"]


@pytest.mark.parametrize("name", ["mode", "Resolved", "reconciled_label", "adjudication"])
def test_what_the_coders_settled_on_does_not_vote(read, name):
    settled = WIDE[list(WORKERS)].mode(axis=1)[0]
    assert read(csv(WIDE.assign(**{name: settled})))[1].worker_ids.tolist() == list(WORKERS)


def test_the_error_shows_the_columns_and_stays_short(asked):
    table = pd.DataFrame(
        {f"Field {n} {'x' * 500}": [f"{n} {k} " * 500 for k in range(9)] for n in range(300)}
    )
    lines = asked(csv(table.assign(rater="u"))).splitlines()
    assert lines[2].startswith("  'Field 0 xx") and lines[2].count("'0 ") == 3
    assert "and 261 more" in lines[12]
    assert "--task COLUMN --worker COLUMN --label COLUMN" in lines[14]


@pytest.mark.parametrize(
    ("content", "sources"),
    [
        ("item,rater,vote\na,u,x\n", ["'item'", "'rater'", "'vote'"]),
        (csv(WIDE), ["'image'", "the columns 'ann', 'bob', 'cy'", "the cells"]),
        ("HITId,WorkerId,Answer.kind\nH,A,x\n", ["'HITId'", "'WorkerId'", "'kind'"]),
        ('{"0": {"4": 1}}', ["the outer keys", "the inner keys", "their values"]),
    ],
)
def test_one_line_says_which_columns_were_taken(read, caplog, content, sources):
    with caplog.at_level(logging.INFO, "waum"):
        read(content)
    line = "Took the tasks from {}, the workers from {} and the labels from {}.".format(*sources)
    assert caplog.messages == [line]


def test_a_file_without_workers_names_none(read, caplog):
    with caplog.at_level(logging.INFO, "waum"):
        read("image,species\na,x\n")
    assert caplog.messages == ["Took the tasks from 'image' and the labels from 'species'."]


def test_several_files_say_it_once(read, file, tmp_path, caplog):
    file("id,label\n1,x\n", "ann.csv"), file("id,label\n1,y\n", "bob.csv")
    with caplog.at_level(logging.INFO, "waum"):
        read(tmp_path)
    [line] = caplog.messages
    assert "the tasks from 'id', the workers from the files' names" in line


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "header", ["task,label", "image,species", "fname,label", ",label", "id,label,text,comment"]
)
def test_a_task_and_its_label_need_no_worker(file, header):
    labels = pd.Series([-1, 1, -1], ["a", "b", "c"])
    more = ",words" * (header.count(",") - 1)
    rows = "".join(f"{task},{label}{more}\n" for task, label in labels.items())
    votes = waum.read_votes(file(f"{header}\n{rows}"))
    assert votes.to_frame().equals(waum.Votes.from_labels(labels).to_frame())


def test_two_columns_that_could_be_two_workers(read, asked):
    assert read("ann,bob\nx,x\nx,y\ny,y\nx,x\n")[1].n_workers == 2  # tasks would not repeat
    for header in ("ann,bob", "ann,label"):
        text = header + "\n1,2\n2,1\n3,3\n4,2\n"
        asked(text)
        assert read(text, format="wide")[1].n_workers == 2
        task, label = header.split(",")
        assert read(text, task=task, label=label)[0][0] == (1, "unknown", 2)
