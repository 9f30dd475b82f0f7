"""Files without a header, with a row per worker, or several at once; and names for classes."""

import json

import pytest

import waum
from waum import WaumError, WaumWarning

HEAD = "task,worker,label\n"


GET_ANOTHER_LABEL = "A1\thttp://a.org/?x=1,2\tnot spam\nA2\thttp://a.org/?x=1,2\tspam\n"
GET_ANOTHER_LABEL += "A1\thttp://b.org\tspam\nA3\thttp://b.org\tnot spam\nA2\thttp://c.org\tspam\n"
SURVEY = """Timestamp,Score,Email Address,Photo 1,Photo 1 [Score],Photo 2,Any comments?
2026/03/04 9:01:02 AM GMT+1,1 / 2,u@example.org,owl,1,fox,
2026/03/04 9:05:00 AM GMT+1,2 / 2,v@example.org,owl,1,owl,Fun!
"""
SURVEY_VOTES = [("Photo 1", "u@example.org", "owl"), ("Photo 1", "v@example.org", "owl")]
SURVEY_VOTES += [("Photo 2", "u@example.org", "fox"), ("Photo 2", "v@example.org", "owl")]
RATERS = [("a", "coder1", 1), ("a", "coder2", 2), ("b", "coder1", 2), ("b", "coder2", 2)]
NEED_FLAGS = {
    "worker, task, label": (
        GET_ANOTHER_LABEL,
        [
            ("http://a.org/?x=1,2", "A1", "not spam"),
            ("http://a.org/?x=1,2", "A2", "spam"),
            ("http://b.org", "A1", "spam"),
            ("http://b.org", "A3", "not spam"),
            ("http://c.org", "A2", "spam"),
        ],
    ),
    "workers who are called so": (
        "worker1\ta.org\tspam\nworker1\tb.org\tfine\nworker2\ta.org\tspam\n",
        [("a.org", "worker1", "spam"), ("a.org", "worker2", "spam"), ("b.org", "worker1", "fine")],
    ),
    "three columns of numbers": (
        "0,1,2\n0,0,2\n1,0,1\n1,1,2\n2,1,0\n2,0,1",
        [(0, 0, 2), (0, 1, 1), (0, 2, 1), (1, 0, 2), (1, 1, 2), (1, 2, 0)],
    ),
    "a sparse matrix": (
        ",,1,\n0,2,1,\n,,,\n,2,,0\n",
        [(0, 2, 1), (1, 0, 0), (1, 1, 2), (1, 2, 1), (3, 1, 2), (3, 3, 0)],
    ),
    "sentences of tags": (
        "DET,,DET\n,ADJ,DET\n\nADJ,,\n",
        [(0, 0, "DET"), (0, 2, "DET"), (1, 1, "ADJ"), (1, 2, "DET"), (2, 0, "ADJ")],
    ),
    "a matrix that starts with a blank": (
        ",1,2\n1,1,\n1,,2\n",
        [(0, 1, 1), (0, 2, 2), (1, 0, 1), (1, 1, 1), (2, 0, 1), (2, 2, 2)],
    ),
    "ids, then votes": (
        "img1,0,1\nimg2,1,1\n",
        [("img1", 0, 0), ("img1", 1, 1), ("img2", 0, 1), ("img2", 1, 1)],
    ),
    "a Google Form": (SURVEY, SURVEY_VOTES),
    "a form in French": (
        "Horodateur,Quel animal ?,Quel animal ?\n04/03/2026 09:01:02,a,b\n04/03/2026 09:07:00,a,\n",
        [
            ("Quel animal ?", 0, "a"),
            ("Quel animal ?", 1, "a"),
            ("Quel animal ? (column 3)", 0, "b"),
        ],
    ),
    "Microsoft Forms": (
        "ID,Start time,Completion time,Email,Name,a,b\n1,x,y,anonymous,,p,q\n"
        "2,z,z,anonymous,,q,q\n",
        [("a", 1, "p"), ("a", 2, "q"), ("b", 1, "q"), ("b", 2, "q")],
    ),
    "Qualtrics": (
        "StartDate,Finished,ResponseId,Q1,Q2\nStart Date,Finished,Response ID,Cat?,Dog?\n"
        + ",".join(['"{""ImportId"":""x""}"'] * 5)
        + "\n2026-03-04 09:01:02,True,R_1,yes,no\n",
        [("Q1", "R_1", "yes"), ("Q2", "R_1", "no")],
    ),
    "Qualtrics's older export": (
        "V1,V2,V3,Q1,Q2\nResponseID,ResponseSet,Finished,Cat?,Dog?\nR_1,Default,1,yes,no\n",
        [("Cat?", "R_1", "yes"), ("Dog?", "R_1", "no")],
    ),
    "Qualtrics in German": (
        "StartDate,ResponseId,Q1,Q2\nAnfangsdatum,Antwort-ID,Katze?,Hund?\n"
        + ",".join(['"{""ImportId"":""x""}"'] * 4)
        + "\n2026-03-04 09:01:02,R_1,ja,nein\n",
        [("Q1", "R_1", "ja"), ("Q2", "R_1", "nein")],
    ),
    "SurveyMonkey's grid": (
        "Respondent ID,Start Date,Which animal?,,\n,,a.jpg,b.jpg,c.jpg\n"
        "71,2026-03-04,cat,dog,cat\n72,2026-03-04,,cat,dog\n",
        [("a.jpg", 71, "cat"), ("b.jpg", 71, "dog"), ("b.jpg", 72, "cat")]
        + [("c.jpg", 71, "cat"), ("c.jpg", 72, "dog")],
    ),
    "SurveyMonkey": (
        "Respondent ID,Collector ID,Cat?,Dog?\n,,Response,Response\n71,5,yes,no\n72,5,no,\n",
        [("Cat?", 71, "yes"), ("Cat?", 72, "no"), ("Dog?", 71, "no")],
    ),
    "R's write.csv": ('"","a","b"\n"coder1",1,2\n"coder2",2,2\n', RATERS),
    "R's write.table": ('"a" "b"\n"coder1" 1 2\n"coder2" 2 2\n', RATERS),
    "LimeSurvey": (
        "id,submitdate,lastpage,seed,a,b\n1,2026-03-04,1,77,Y,N\n2,2026-03-04,1,78,N,N\n",
        [("a", 1, "Y"), ("a", 2, "N"), ("b", 1, "N"), ("b", 2, "N")],
    ),
    "a column per picture": (
        "name,a.jpg,b.jpg\nann,x,y\n",
        [("a.jpg", "ann", "x"), ("b.jpg", "ann", "y")],
    ),
    "subjects who answer items": (
        "participant,item1,item2\ns1,x,y\ns2,x,\n",
        [("item1", "s1", "x"), ("item1", "s2", "x"), ("item2", "s1", "y")],
    ),
    "a column of raters": ("rater,a,b\ncoder1,1,2\ncoder2,2,2\n", RATERS),
    "two answers": ("task,worker,label,answer\na,u,x,y\n", [("a", "u", "x")]),
}


# The other files have a row per worker.
FLAGS = {
    "worker, task, label": "--no-header --worker 1 --task 2 --label 3",
    "workers who are called so": "--no-header --worker 1 --task 2 --label 3",
    "three columns of numbers": "--no-header --worker 1 --task 2 --label 3",
    "a sparse matrix": "--no-header",
    "sentences of tags": "--no-header",
    "a matrix that starts with a blank": "--no-header",
    "ids, then votes": "--no-header --task 1",
    "two answers": "--label label",
}


@pytest.mark.parametrize("kind", NEED_FLAGS)
def test_it_asks_and_the_flags_give_the_votes(read, asked, keywords, kind):
    content, expected = NEED_FLAGS[kind]
    flags = FLAGS.get(kind, "--workers-in-rows")
    assert ("--no-header" in asked(content)) == ("--no-header" in flags)
    assert read(content, **keywords(flags))[0] == expected


@pytest.mark.parametrize("keywords", [{}, {"header": False, "task": 1, "worker": 2, "label": 3}])
def test_the_header_of_glad_is_refused(read, keywords):
    with pytest.raises(WaumError, match="GLAD"):
        read("3 2 2 0.5\n0 0 1\n0 1 1\n1 0 0\n", **keywords)


def test_minus_one_beside_blanks_in_a_matrix_may_be_a_class(read, asked):
    assert "--missing=-1" in asked(text := "1,-1,,1\n,1,-1,1\n", header=False)
    assert read(text, header=False, missing=-1)[1].n_votes == 4
    assert read(text, header=False, classes=[-1, 1])[1].counts().tolist() == [[1, 2], [1, 2]]


def test_workers_in_rows_without_a_header(read):
    triples, _ = read("1  *  2\n1  3  *\n", header=False, workers_in_rows=True, missing="*")
    assert triples == [(0, 0, 1), (0, 1, 1), (1, 1, 3), (2, 0, 2)]


def test_a_survey_says_what_it_leaves_out_and_asks_about_what_it_doubts(read, asked):
    notes = read(SURVEY, workers_in_rows=True)[1].notes
    assert "('Timestamp', 'Score', 'Photo 1 [Score]', 'Any comments?')" in next(iter(notes))
    text = "Email,Born,Is A a cat?,Is B a cat?\nu@a.org,May,yes,no\nv@a.org,June,no,yes\n"
    assert "'Born' are unlike those in the other columns" in asked(text, workers_in_rows=True)
    assert read(text, workers_in_rows=True, format="wide")[1].n_tasks == 3
    assert read(text, workers_in_rows=True, question="a cat")[1].n_tasks == 2


def test_wide_drops_no_worker_in_silence_and_none_when_named(read, file):
    path = file("task,AB,GT,CD,EF\n" + "".join(f"{n},{c},a,b,z\n" for n, c in enumerate("abab")))
    with pytest.warns(WaumWarning, match=r"not workers left out \('GT'\)"):
        assert waum.read_votes(path).worker_ids.tolist() == ["AB", "CD", "EF"]
    assert read(path, format="wide")[1].worker_ids.tolist() == ["AB", "CD", "EF", "GT"]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_folder_with_a_file_per_worker(read, file, tmp_path):
    one, two = {"id": 1, "text": "good", "Comments": []}, {"id": 2, "text": "bad", "Comments": []}
    file(lines(one | {"label": ["pos"]}, two | {"label": []}), "ann.jsonl")
    file(lines(two | {"label": ["neg", "pos"]}), "bob.jsonl")
    file("id;text;label\n2;bad;neg\n1;good;neg\n", "cy.csv")
    for name in ("notes.md", "~$cy.xlsx", ".DS_Store"):
        file("anything", name)
    file("", "admin.jsonl")
    triples, votes = read(tmp_path)
    assert triples == [(1, "ann", "pos"), (1, "cy", "neg"), (2, "cy", "neg")]
    assert votes.notes == {
        "answers with several choices left out": 1,
        "blank labels left out": 1,
        "empty files left out ('admin')": 1,
        "workers without a vote": 1,
    }
    with pytest.warns(WaumWarning) as said:
        waum.read_votes(tmp_path)
    assert "not tables: 'notes.md'" in str(said[0].message)


def test_batches_are_put_together_by_their_ids(file):
    monday, tuesday = file(HEAD + "1,u,x\n", "mon.csv"), file("rater,item,vote\nv,1,y\n", "tue.csv")
    assert waum.read_votes([monday, str(tuesday)]).counts().tolist() == [[1, 1]]
    with pytest.raises(WaumError, match="row 2 of tue: the label 'y' is not among"):
        waum.read_votes([monday, tuesday], classes=["x"])
    assert waum.read_votes([monday, monday.parent]).n_votes == 2


def test_files_are_not_merged_wrongly(read, asked, file, tmp_path):
    file("u,v\nx,x\n", "a.csv"), file("u,v\nx,y\n", "b.csv")
    assert "have no ids" in asked(tmp_path)
    _, votes = read(tmp_path, each_file="own-workers")
    assert votes.worker_ids.tolist() == ["a/u", "a/v", "b/u", "b/v"]
    assert read(tmp_path, each_file="own-tasks")[1].task_ids.tolist() == ["a/0", "b/0"]
    files = [file("id,text,label\n1,good,x\n", "a.csv"), file("id,text,label\n1,bad,y\n", "b.csv")]
    with pytest.raises(WaumError, match="the task '1' has another picture or text.*--task"):
        waum.read_votes(files)
    assert waum.read_votes(files, task="text").task_ids.tolist() == ["bad", "good"]
    files = [file("task,who,label\n1,u,x\n1,v,y\n1,w,y\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(WaumError, match="(?s)the worker column is missing.*'who'"):
        waum.read_votes(files)


def test_workers_who_each_ran_their_own_tool(file, tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
    files = [file(HEAD + "a,1,x\nb,1,y\n", f"{name}/export.csv") for name in ("ann", "bob")]
    with pytest.raises(WaumError, match="(?s)same workers for the same tasks.*--each-file worker"):
        waum.read_votes(files)
    assert waum.read_votes(files, each_file="worker").worker_ids.tolist() == ["ann", "bob"]


def test_two_teams_that_number_their_workers_alike(read, asked, file, tmp_path):
    file(HEAD + "a,1,x\na,2,x\nb,1,y\nb,2,y\n", "east.csv")
    file(HEAD + "a,1,y\na,2,x\nb,1,y\nb,2,y\n", "west.csv")
    assert "the same workers for the same tasks" in asked(tmp_path)
    assert read(tmp_path, each_file="own-workers")[1].counts().tolist() == [[3, 1], [0, 4]]
    assert read(tmp_path, each_file="batch")[1].counts().tolist() == [[2, 1], [0, 2]]
    assert read(tmp_path, repeats="last")[1].counts().tolist() == [[1, 1], [0, 2]]


def test_numbered_classes_get_their_names(read, asked):
    triples, votes = read("0 -1 2\n-1 0 0\n", classes=["coast", "forest", "street"])
    assert [label for *_, label in triples] == ["coast", "street", "coast", "coast"]
    assert votes.classes.tolist() == ["coast", "forest", "street"]
    from_one = HEAD + "a,u,1\na,v,2\n"
    for classes in (["no", "yes"], ["no", "yes", "unsure"]):
        assert "--classes 1=no,2=yes" in asked(from_one, classes=classes)
    assert read(from_one, classes={1: "no", 2: "yes"})[0] == [("a", "u", "no"), ("a", "v", "yes")]


@pytest.mark.parametrize("joined", ["a#b", "a;b", '"a, b"'])
def test_choices_joined_in_one_cell_are_asked_about(read, asked, joined):
    text = HEAD + f"1,u,a\n1,v,b\n1,w,{joined}\n"
    assert "may not be a class" in asked(text)
    assert read(text, missing=joined.strip('"'))[1].n_votes == 2


def test_a_list_is_a_vote_if_it_holds_one_class(read):
    text = HEAD + "1,u,['a']\n1,v,\"['a', 'b']\"\n1,w,[b]\n2,u,\"[0,5]\"\n"
    assert read(text)[0] == [(1, "u", "a"), (1, "w", "[b]")]
    assert read(text, classes=["a", "[b]", "[0,5]"])[0][-1] == (2, "u", "[0,5]")


def test_a_word_picks_the_workers_of_a_wide_table(read, asked):
    text = "id,text,label,ann1,ann2\n1,Good,x,x,y\n"
    assert read(text, format="wide", worker="ann")[0] == [(1, "ann1", "x"), (1, "ann2", "y")]
    assert read(text, worker="ann")[0] == [(1, "ann1", "x"), (1, "ann2", "y")]
    assert "no column has 'bob'" in asked(text, format="wide", worker="bob")


def test_a_file_per_worker_without_a_header(read, asked, file, tmp_path):
    file("a.jpg,x\nb.jpg,x\n", "ann.csv")
    file("b.jpg,y\n", "bob.csv")
    assert "--no-header" in asked(tmp_path)
    triples, _ = read(tmp_path, header=False, task=1, label=2)
    assert triples == [("a.jpg", "ann", "x"), ("b.jpg", "ann", "x"), ("b.jpg", "bob", "y")]


def test_in_a_workers_file_two_tasks_are_not_merged_in_silence(read, asked, file, tmp_path):
    for name in ("ann", "bob"):
        file("id,document,label\n1,d,x\n2,e,y\n3,e,x\n", f"{name}.csv")
    assert "some tasks have several rows" in asked(tmp_path)
    assert read(tmp_path, task="id")[1].n_tasks == 3


def test_a_title_that_a_spreadsheet_padded_is_no_vote(read):
    triples, votes = read("Votes of May,,\n,,\nx,,y\n,x,\n", header=False)
    assert triples == [(0, 0, "x"), (0, 2, "y"), (1, 1, "x")]
    assert votes.notes == {"titles, further headers and totals left out": 1}


def test_a_task_without_a_name_is_kept(read):
    triples, _ = read("name,a,,c,d\nann,x,y,x,x\nbob,y,y,x,y\n", workers_in_rows=True)
    assert [vote[1:] for vote in triples if vote[0] == "(column 3)"] == [("ann", "y"), ("bob", "y")]


def test_an_empty_line_inside_a_matrix_gets_no_number(read):
    triples, _ = read("x,,y\n\ny,y,\n\n", header=False)
    assert triples == [(0, 0, "x"), (0, 2, "y"), (1, 0, "y"), (1, 1, "y")]


def test_votes_added_to_a_review_list_meet_their_tasks(file):
    first = file(HEAD + "@a,u,+\n123456789012,u,-\n", "first.csv")
    review = "task,label,confidence,votes\n'@a,'-,0.9,1\n'123456789012,'-,0.9,1\n"
    votes = waum.read_votes([first, file(review, "v.csv")])
    assert (votes.task_ids.tolist(), votes.classes.tolist()) == (["123456789012", "@a"], ["+", "-"])
    assert votes.n_votes == 4
