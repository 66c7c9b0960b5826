import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.tables.cells import as_score
from graftbert.data_scripts.tables.delimited import read_table

KNOWN = ["id", "text", "gold label"]
CELLS = st.text("aé ,;|\"'\n", min_size=1).map(str.strip).filter(bool)


def table(folder, content):
    (folder / "a.csv").write_bytes(content.encode())
    return read_table(folder / "a.csv", known_columns=KNOWN)


def numbered(rows):
    return [(row.line, row.cells) for row in rows]


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Text"], []], [["Exported", "today", "by us"]]]),
)
def test_reads_back_what_the_csv_module_wrote(tmp_path_factory, rows, delimiter, quoting, titles):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
            [*titles, ["ID", " Text", "Gold-Label"], *rows]
        )
    found = read_table(path, known_columns=KNOWN)
    assert found.columns == ("id", "text", "gold_label")
    assert [row.cells for row in found] == rows


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    rows = [["1", '"Open only'], ["2", 'six inches: 6"'], ["3", '"Quoted" start'], ["4", '"never closed']]
    found = table(tmp_path, "".join(f"{a}\t{b}\n" for a, b in rows))
    assert not found.has_header
    assert numbered(found) == list(enumerate(rows, 1))


def test_a_known_word_in_the_data_is_no_header(tmp_path):
    found = table(tmp_path, "a, text, b\tx\nsecond\ttext\n")
    assert [row.cells for row in found] == [["a, text, b", "x"], ["second", "text"]]


def test_one_column_keeps_its_commas(tmp_path):
    assert numbered(table(tmp_path, "text\none, two\nthree, four\n")) == [(2, ["one, two"]), (3, ["three, four"])]


def test_line_numbers_and_ragged_rows(tmp_path):
    long = "x" * 200_000
    found = table(tmp_path, f'id,text,gold label\r\n1,"a\r\nb",NA\r\n,,\r\nid,text,gold label\r\n2,{long}\r\n3,d,e,,')
    assert numbered(found) == [(2, ["1", "a\nb", "NA"]), (6, ["2", long, ""]), (7, ["3", "d", "e"])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "line 1: the file is empty"),
        ("id,text\n1,a\n2,b,c\n", "line 3: expected 2 cells separated by commas, found 3"),
        ("id,text\n1;a\n", "line 2: .* Use one delimiter"),
        ("id,text,gold label\n1,a", "line 2: .* cut short"),
        ('id,text\n1,"a\n2,b\n', "line 2: a quoted cell is not closed"),
    ],
)
def test_faults_name_their_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        list(table(tmp_path, content))


def test_numbers():
    assert [as_score(cell, "a", 1) for cell in ("3,5", " −.5", "1,250", "1e2")] == [3.5, -0.5, 1.25, 100]
    for cell in ("nan", "", "1_0", "1e999"):
        with pytest.raises(InputError, match="a, line 7"):
            as_score(cell, "a", 7)
