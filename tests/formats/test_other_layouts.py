"""Files without a header, with a row per worker, or several at once; and names for classes."""

import json
import re
import shlex

import pytest

import waum
from waum import WaumError, WaumWarning
from waum.tool.cli.options import Parser, add_shared, reading

HEAD = "task,worker,label\n"


def advice(error):
    """The keywords for each run of flags that a message proposes, as the command parses them."""
    add_shared(parser := Parser())
    value = r"(?:[ =](?:'[^']*'|(?!--|or |if |and |\()[^ ,;]*[^ ,;.]))?"
    runs = re.findall(rf"(?:add|or|with) ((?:--[a-z-]+{value} ?)+)", str(error.value))
    runs = [run for run in runs if run.strip() not in ("--task", "--worker", "--label")]
    return [reading(parser.parse_args(["votes", *shlex.split(run)])) for run in runs]


def refused(read, content, **keywords):
    with pytest.raises(WaumError) as error:
        read(content, **keywords)
    return error


GET_ANOTHER_LABEL = "A1\thttp://a.org/?x=1,2\tnot spam\nA2\thttp://a.org/?x=1,2\tspam\n"
GET_ANOTHER_LABEL += "A1\thttp://b.org\tspam\nA3\thttp://b.org\tnot spam\nA2\thttp://c.org\tspam\n"
SURVEY = """Timestamp,Score,Email Address,Photo 1,Photo 1 [Score],Photo 2,Any comments?
2026/03/04 9:01:02 AM GMT+1,1 / 2,u@example.org,owl,1,fox,
2026/03/04 9:05:00 AM GMT+1,2 / 2,v@example.org,owl,1,owl,Fun!
"""
SURVEY_VOTES = [("Photo 1", "u@example.org", "owl"), ("Photo 1", "v@example.org", "owl")]
SURVEY_VOTES += [("Photo 2", "u@example.org", "fox"), ("Photo 2", "v@example.org", "owl")]
RATERS = [("a", "coder1", 1), ("a", "coder2", 2), ("b", "coder1", 2), ("b", "coder2", 2)]
FIRST_ADVICE = {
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
    "R's matrix without names": (
        '"","V1","V2","V3"\n"1",5,6,\n"2",5,,6\n',
        [("V1", 1, 5), ("V1", 2, 5), ("V2", 1, 6), ("V3", 2, 6)],
    ),
    "LimeSurvey": (
        "id,submitdate,lastpage,seed,a,b\n1,2026-03-04,1,77,Y,N\n2,2026-03-04,1,78,N,N\n",
        [("a", 1, "Y"), ("a", 2, "N"), ("b", 1, "N"), ("b", 2, "N")],
    ),
    "a column per picture": (
        "name,a.jpg,b.jpg\nann,x,y\n",
        [("a.jpg", "ann", "x"), ("b.jpg", "ann", "y")],
    ),
    "subjects who answer items": (
        "subject,item1,item2\ns1,x,y\ns2,x,\n",
        [("item1", "s1", "x"), ("item1", "s2", "x"), ("item2", "s1", "y")],
    ),
    "a column of raters": ("rater,a,b\ncoder1,1,2\ncoder2,2,2\n", RATERS),
    "two answers": ("task,worker,label,answer\na,u,x,y\n", [("a", "u", "x")]),
}


@pytest.mark.parametrize("kind", FIRST_ADVICE)
def test_following_the_advice_gives_the_votes(read, kind):
    content, expected = FIRST_ADVICE[kind]
    assert read(content, **advice(refused(read, content))[0])[0] == expected


def test_the_other_readings_are_offered_too(read):
    numbers = FIRST_ADVICE["three columns of numbers"][0]
    for keywords in ({}, {"header": False}):
        _, by_task, matrix = advice(refused(read, numbers, **keywords))
        assert read(numbers, **by_task)[0][:2] == [(0, 0, 2), (0, 1, 2)]
        assert read(numbers, **matrix)[1].n_votes == 18
    timed = "id,timestamp,ann,bob\n" + "".join(
        f"{n},0{n}:00,x,y\n{n}0,0{n}:30,y,x\n" for n in (1, 2)
    )
    assert read(timed, **advice(refused(read, timed))[1])[1].worker_ids.tolist() == ["ann", "bob"]


def test_a_vote_is_not_taken_for_the_header_in_silence(read, file):
    assert "only with --no-header" in str(refused(read, GET_ANOTHER_LABEL, worker=1, label=3).value)
    with pytest.warns(WaumWarning, match="'x' in the header is a label too.*--no-header"):
        waum.read_votes(file("u,a,x\nv,a,x\n"), worker="u", task="a", label="x")


@pytest.mark.parametrize("keywords", [{}, {"header": False, "task": 1, "worker": 2, "label": 3}])
def test_the_header_of_glad_is_refused(read, keywords):
    assert "GLAD" in str(refused(read, "3 2 2 0.5\n0 0 1\n0 1 1\n1 0 0\n", **keywords).value)


def test_minus_one_in_a_matrix_may_be_a_class(read, file):
    with pytest.warns(WaumWarning, match="-1 is read as no vote.*--classes"):
        assert waum.read_votes(path := file("1,-1,,1\n,1,-1,1\n"), header=False).n_votes == 4
    assert read(path, header=False, classes=[-1, 1])[1].counts().tolist() == [[1, 2], [1, 2]]


def test_workers_in_rows_without_a_header(read):
    triples, _ = read("1  *  2\n1  3  *\n", header=False, workers_in_rows=True, missing="*")
    assert triples == [(0, 0, 1), (0, 1, 1), (1, 1, 3), (2, 0, 2)]


def test_a_survey_says_what_it_leaves_out_and_what_it_doubts(read, file):
    notes = read(SURVEY, workers_in_rows=True)[1].notes
    assert "('Timestamp', 'Score', 'Photo 1 [Score]', 'Any comments?')" in next(iter(notes))
    path = file("Born,Is A a cat?,Is B a cat?\n" + "May,yes,no\nJune,no,yes\n" * 2)
    with pytest.warns(WaumWarning, match="read as tasks too: 'Born'; --question"):
        waum.read_votes(path, workers_in_rows=True)
    assert read(path, workers_in_rows=True, question="a cat")[1].n_tasks == 2


def test_wide_drops_no_worker_in_silence_and_none_when_named(read, file):
    path = file("task,AB,GT,CD,EF\n" + "".join(f"{n},{c},a,b,z\n" for n, c in enumerate("abab")))
    with pytest.warns(WaumWarning) as said:
        assert waum.read_votes(path).worker_ids.tolist() == ["AB", "CD"]
    assert "to read 'GT', 'EF' as workers too, add --format wide" in str(said[0].message)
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
        "workers without a vote": 1,
    }
    with pytest.warns(WaumWarning) as said:
        waum.read_votes(tmp_path)
    assert "'admin.jsonl', 'notes.md'" in str(said[0].message)
    assert "give all the files or their folder" in str(refused(read, tmp_path / "cy.csv").value)


def test_batches_are_put_together_by_their_ids(file):
    monday, tuesday = file(HEAD + "1,u,x\n", "mon.csv"), file("rater,item,vote\nv,1,y\n", "tue.csv")
    assert waum.read_votes([monday, str(tuesday)]).counts().tolist() == [[1, 1]]
    with pytest.raises(WaumError, match="row 2 of tue.csv: the label 'y' is not among"):
        waum.read_votes([monday, tuesday], classes=["x"])
    with pytest.raises(WaumError, match="mon.csv is given twice"):
        waum.read_votes([monday, monday.parent])


def test_files_are_not_merged_wrongly_in_silence(file, tmp_path):
    with pytest.warns(WaumWarning, match="task 0 of one file is taken for task 0 of another"):
        waum.read_votes([file("u,v\nx,x\n", "a.csv"), file("w,z\nx,x\n", "b.csv")])
    files = [file("id,text,label\n1,good,x\n", "a.csv"), file("id,text,label\n1,bad,y\n", "b.csv")]
    with pytest.raises(WaumError, match="'good' in one file and 'bad' in b.csv.*--task"):
        waum.read_votes(files)
    assert waum.read_votes(files, task="text").task_ids.tolist() == ["bad", "good"]
    files = [file("task,who,label\n1,u,x\n1,v,y\n1,w,y\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(WaumError, match="does not seem to be one worker's file.*'who'"):
        waum.read_votes(files)


def test_workers_who_each_ran_their_own_tool(file, tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
    files = [file(HEAD + "a,1,x\nb,1,y\n", f"{name}/export.csv") for name in ("ann", "bob")]
    with pytest.warns(WaumWarning, match="each file is taken for a worker of its own"):
        assert waum.read_votes(files).worker_ids.tolist() == ["ann", "bob"]


def test_numbered_classes_get_their_names(read, file):
    triples, votes = read("0 -1 2\n-1 0 0\n", classes=["coast", "forest", "street"])
    assert [label for *_, label in triples] == ["coast", "street", "coast", "coast"]
    assert votes.classes.tolist() == ["coast", "forest", "street"]
    from_one = HEAD + "a,u,1\na,v,2\n"
    message = str(refused(read, from_one, classes=["no", "yes"]).value)
    assert "--classes 1=no,2=yes" in message
    add_shared(parser := Parser())
    named = reading(parser.parse_args(["votes", "--classes", "1=no,2=yes"]))
    assert read(from_one, **named)[0] == [("a", "u", "no"), ("a", "v", "yes")]
    with pytest.warns(WaumWarning, match="names the numbers from 0 to 2"):
        waum.read_votes(file(from_one), classes=["no", "yes", "unsure"])


@pytest.mark.parametrize("joined", ["a#b", "a;b", '"a, b"'])
def test_choices_joined_in_one_cell_are_warned_of(file, joined):
    with pytest.warns(WaumWarning, match="seem to be several choices"):
        waum.read_votes(file(HEAD + f"1,u,a\n1,v,b\n1,w,{joined}\n"))


def test_a_list_is_a_vote_if_it_holds_one_class(read):
    text = HEAD + "1,u,['a']\n1,v,\"['a', 'b']\"\n1,w,[b]\n2,u,\"[0,5]\"\n"
    assert read(text)[0] == [(1, "u", "a"), (1, "w", "[b]")]
    assert read(text, classes=["a", "[b]", "[0,5]"])[0][-1] == (2, "u", "[0,5]")


def test_a_worker_with_tags_of_their_own_is_no_column_of_ids(read):
    assert read("N,,X\nV,V,\nA,A,Y\n,V,Y\nN,,X\n", header=False)[1].n_votes == 11


DOUBTS = {
    "three workers. For a row per vote": "".join(f"{n % 5},{n % 4},{n % 2}\n" for n in range(24)),
    "workers' names; if it holds votes, add --no-header": "1,2,3\n3,1,1\n2,2,3\n",
    "'worker1', 'worker2'; --format wide": "id,worker1,label1,worker2,label2\n1,u,x,v,x\n",
    "'NA' is read as a class": '"","item","rater","rating"\n"1",1,1,2\n"2",1,2,NA\n',
    "two tasks; .*--task HITId and --question q1": (
        "HITId,WorkerId,Input.text1,Input.text2,Answer.q1,Answer.q2\nH,A,p,h,yes,yes\n"
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_likely_reading_warns_of_the_other(file, doubt):
    with pytest.warns(WaumWarning, match=doubt):
        waum.read_votes(file(DOUBTS[doubt]))


def test_a_word_picks_the_workers_of_a_wide_table(read):
    text = "id,text,label,ann1,ann2\n1,Good,x,x,y\n"
    assert read(text, format="wide", worker="ann")[0] == [(1, "ann1", "x"), (1, "ann2", "y")]
    assert "no column has 'bob'" in str(refused(read, text, format="wide", worker="bob").value)


def test_a_survey_leaves_out_a_box_that_few_fill_in(read):
    rows = [f"{n}@example.org,x,{'xy'[n % 2]},{f'Idea {n}' * (n < 3)}\n" for n in range(9)]
    _, votes = read("Email,a,b,Anything else\n" + "".join(rows), workers_in_rows=True)
    assert votes.task_ids.tolist() == ["a", "b"]


def test_a_file_per_worker_without_a_header(read, file, tmp_path):
    file("a.jpg,x\nb.jpg,x\n", "ann.csv")
    file("b.jpg,y\n", "bob.csv")
    triples, _ = read(tmp_path, **advice(refused(read, tmp_path))[0])
    assert triples == [("a.jpg", "ann", "x"), ("b.jpg", "ann", "x"), ("b.jpg", "bob", "y")]


def test_the_author_of_a_text_is_not_its_worker(read, file, tmp_path):
    for name in ("ann", "bob"):
        file("item,user,label\n1,poet,x\n2,critic,y\n", f"{name}.csv")
    assert read(tmp_path)[1].worker_ids.tolist() == ["ann", "bob"]


def test_in_a_workers_file_two_tasks_are_not_merged_in_silence(read, file, tmp_path):
    for name in ("ann", "bob"):
        file("id,document,label\n1,d,x\n2,e,y\n3,e,x\n", f"{name}.csv")
    assert read(tmp_path, **advice(refused(read, tmp_path))[0])[1].n_tasks == 3


def test_a_title_that_a_spreadsheet_padded_is_no_vote(read):
    triples, votes = read("Votes of May,,\n,,\nx,,y\n,x,\n", header=False)
    assert triples == [(0, 0, "x"), (0, 2, "y"), (1, 1, "x")]
    assert votes.notes == {"titles left out": 1}


def test_a_task_without_a_name_is_kept(read):
    triples, _ = read("name,a,,c,d\nann,x,y,x,x\nbob,y,y,x,y\n", workers_in_rows=True)
    assert [vote[1:] for vote in triples if vote[0] == "(column 3)"] == [("ann", "y"), ("bob", "y")]


def test_empty_lines_inside_a_matrix_are_counted(read):
    triples, votes = read("x,,y\n\ny,y,\n\n", header=False)
    assert triples == [(0, 0, "x"), (0, 2, "y"), (1, 0, "y"), (1, 1, "y")]
    assert votes.notes == {"empty lines, which get no number, left out": 1}


def test_votes_added_to_a_review_list_meet_their_tasks(file):
    first = file(HEAD + "@a,u,+\n123456789012,u,-\n", "first.csv")
    review = "task,label,confidence,votes\n'@a,'-,0.9,1\n'123456789012,'-,0.9,1\n"
    votes = waum.read_votes([first, file(review, "v.csv")])
    assert (votes.task_ids.tolist(), votes.classes.tolist()) == (["123456789012", "@a"], ["+", "-"])
    assert votes.n_votes == 4
