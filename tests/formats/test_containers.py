"""What Parquet, tab-separated text and workbooks mean beyond their cells."""

import csv
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

import waum

WIDE = pd.DataFrame({"ann": list("xyxy"), "bob": list("yyxy")})


@pytest.mark.parametrize("name", [None, "image_id"])
@pytest.mark.parametrize("index", [pd.RangeIndex(1, 5), pd.RangeIndex(2, 10, 2), [3, 5, 6, 9]])
def test_pandas_index_names_the_tasks(read, file, index, name):
    frame = WIDE.set_axis(index).rename_axis(name)
    for content in (frame.to_parquet(), frame.to_json(orient="split")):
        _, votes = read(content)
        assert votes.task_ids.tolist() == list(index)
    features = pd.DataFrame({"size": [0.5, 1.5, 2.5, 3.5]}, frame.index)[::-1]
    x = waum.read_features(file(features.to_parquet()), votes)
    assert x.ravel().tolist() == [0.5, 1.5, 2.5, 3.5]


def test_an_index_that_is_a_column_too(read):
    frame = WIDE.assign(task=list("abcd")).set_index("task", drop=False)
    assert read(frame.to_parquet())[1].task_ids.tolist() == list("abcd")


TEXTS = ["ends in a line end\n", '"Hi" she said', "a\tb\nc", '"opens', 'is 5"', "x" * 200_000]
EXPECTED = [(n, worker, label) for n in range(len(TEXTS)) for worker, label in ["ux", "vy"]]


def test_quotes_in_tab_separated_text(read):
    rows = [("task", "text", "worker", "label"), *((n, TEXTS[n], w, c) for n, w, c in EXPECTED)]
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    assert read(text.getvalue())[0] == EXPECTED


@pytest.mark.parametrize("texts", [['"Hi" she said', "a", "b"], ['"opens', "a", 'is 5"']])
def test_tab_separated_text_that_never_quotes(read, texts):
    rows = "".join(f"{text}\tu\tx\n" for text in texts)
    assert read("text\tworker\tlabel\n" + rows)[1].task_ids.tolist() == sorted(texts)


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def with_saved_values(data, value):
    """As a spreadsheet program saves it, with this text as the value of each formula."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode().replace("><f>", ' t="str"><f>')
            xml = xml.replace("<v />", "<v/>").replace("<v></v>", "<v/>")
            new.writestr(name, xml.replace("<v/>", f"<v>{value}</v>"))
    return out.getvalue()


HEAD = ["task", "ann", "bob"]


def test_a_formula_needs_its_saved_value(read, asked):
    data = workbook([HEAD, ["a", "=C2", "x"], ["b", "y", "y"]])
    assert "the formula in B2 has no saved value" in asked(data)
    assert read(with_saved_values(data, "x"))[0][0] == ("a", "ann", "x")
    assert read(with_saved_values(data, ""))[0][0] == ("a", "bob", "x")


def test_a_workbooks_error_is_no_blank(read, asked):
    data = workbook([HEAD, ["a", "#REF!", "x"], ["b", "x", "x"], ["c", "y", "y"]])
    assert "'#REF!' may not be a class" in asked(data)
    assert read(data, missing="#REF!")[1].n_votes == 5


def test_merged_cells_are_no_blanks(read, asked):
    rows = [["Votes of May"], HEAD, ["a", "x", "x"], ["b", None, "x"], ["c", "y", "y"]]
    assert "'#merged cell' may not be a class" in asked(workbook(rows, ["A1:C1", "B3:B4"]))
    assert read(workbook(rows, ["A1:C1"]))[1].n_votes == 5
    rows = [["task", "worker", "label", "note"], ["a", "u", "x", "odd"], ["a", "v", "y"]]
    assert "'#merged cell' stands in place of a task" in asked(workbook(rows, ["A2:A3"]))
    assert read(workbook(rows, ["D2:D3"]))[1].n_votes == 2


def test_a_workbooks_numbers(read):
    data = workbook([["task", "worker", "label"], [1.5e12, "u", 2.0], [7, "u", "2"]])
    assert read(data)[0] == [(7, "u", 2), (1_500_000_000_000, "u", 2)]
