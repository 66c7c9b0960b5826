"""Workbooks read as the same sheet in CSV does, and those past a limit are refused."""

import zipfile
from datetime import datetime

import pytest
from invented_corpora import zipped
from openpyxl import Workbook

from graftbert.data_scripts import InputError
from graftbert.data_scripts.corpora.corpus import Corpus
from graftbert.data_scripts.corpora.inputs import read_records
from graftbert.data_scripts.corpora.options import InputOptions
from graftbert.data_scripts.loading import DataOptions, read_data
from graftbert.data_scripts.ontologies import read_ontologies

SHEET = "xl/worksheets/sheet1.xml"


def saved(path, **sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def labelled(path):
    return list(read_data(DataOptions("classification", test_file=path), needed="test").splits["test"])


def test_every_command_reads_the_sheet_that_has_the_columns(tmp_path, caplog):
    rows = [["Ward 3"], [], ["ID", "Text", "Label"], [7, "Café_x000D_\nau lait", 1.0, None, "ask"], []]
    file = saved(tmp_path / "a.xlsx", About=[["Made in May"]], Notes=[*rows, [datetime(2020, 5, 1), "Gout", 0]])
    expected = [{"id": "7", "text": "Café\nau lait", "label": "1"}, {"id": "2020-05-01", "text": "Gout", "label": "0"}]
    (tmp_path / "a.zip").write_bytes(zipped({"a.xlsx": file.read_bytes(), "~$a.xlsx": "locked"}))
    (tmp_path / "misnamed.csv").write_bytes(file.read_bytes())
    for path in (file, tmp_path / "a.zip", tmp_path / "misnamed.csv"):
        assert labelled(path) == expected
        assert [record["id"] for record in read_records(str(path), "ner", InputOptions())] == ["7", "2020-05-01"]
        assert "Gout" in list(Corpus(path))
    assert "the sheet 'Notes' is read, and not 'About'" in caplog.text
    (ontology,) = read_ontologies(saved(file, Terms=[["id", "name", "parent"], [1, "pain"], [2, "gout", 1]]))
    assert ontology.triples == [("2", "is_a", "1")]


def test_a_fault_names_the_sheets_row(tmp_path):
    file = saved(
        tmp_path / "a.xlsx", Pairs=[["text", "text_pair", "score"], ["a\nb", "c", 1.5], [], ["d", "e", "high"]]
    )
    with pytest.raises(InputError, match=r"a\.xlsx, line 4: expected a number"):
        read_data(DataOptions("similarity", test_file=file), needed="test")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</sheetData>", b" " * 2**25 + b"</sheetData>", "past the limit of 100 times"),
        (b'<row r="2"', b'<row r="99999999999"', "limit of 1,048,576 rows"),
        (b"</sheetData>", b'<row><c r="ZZZ1"/></row>' * 3000 + b"</sheetData>", "lack more cells"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "EntitiesForbidden"),
        (b"</sheetData>", b"", "not a whole .xlsx workbook"),
    ],
    ids=["bomb", "rows", "cells", "entity", "damage"],
)
def test_a_workbook_past_a_limit_is_refused(tmp_path, old, new, message):
    with zipfile.ZipFile(saved(tmp_path / "a.xlsx", Notes=[["text", "label"], ["Gout", 1]])) as whole:
        parts = {name: whole.read(name) for name in whole.namelist()}
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as changed:
        for name, part in (parts | {SHEET: parts[SHEET].replace(old, new)}).items():
            changed.writestr(name, part)
    with pytest.raises(InputError, match=message):
        labelled(tmp_path / "a.xlsx")
