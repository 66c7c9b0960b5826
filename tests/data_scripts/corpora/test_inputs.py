import gzip
import json

import pyarrow
import pytest
from invented_corpora import zipped
from pyarrow import parquet

from graftbert.data_scripts import InputError
from graftbert.data_scripts.corpora.inputs import check_input, read_records
from graftbert.data_scripts.corpora.options import InputOptions

ENTITIES = [{"start": 0, "end": 4, "label": "Disease"}]
PUBTATOR = "\n7|t|Gout.\n7|a|It hurts.\n7\t0\t4\tGout\tDisease\tD1|D2\n7\tCID\tC1\tD1\n"


@pytest.fixture
def read(tmp_path):
    def records(name, content, kind="ner", **given):
        if isinstance(content, dict):
            parquet.write_table(pyarrow.table(content), tmp_path / name)
        elif content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        check_input(str(tmp_path / name), InputOptions(**given))
        return list(read_records(str(tmp_path / name), kind, InputOptions(**given)))

    return records


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n007,"Café, then\ngout"\nNA,\n'),
        ("a.csv", 'Export;\r\nNote ID;TEXT\r\n007;"Café, then\r\ngout"\r\nNA;\r\n'.encode("cp1252")),
        ("a.tsv.gz", gzip.compress('report_id\tnote\n007\t"Café, then\ngout"\nNA\t\n'.encode())),
        ("sheet.txt", 'ID\tText\r\n007\t"Café, then\ngout"\r\nNA\t\r\n'.encode("utf-16")),
        ("a.parquet", {"subject_id": [1, 1], "note_id": ["007", "NA"], "text": ["Café, then\ngout", None]}),
        ("a.jsonl", '{"pmid": "007", "abstract": "Café, then\\ngout"}\n{"pmid": "NA", "abstract": ""}'),
    ],
)
def test_tables_keep_their_ids(read, name, content):
    assert read(name, content) == [{"id": "007", "text": "Café, then\ngout"}, {"id": "NA", "text": ""}]


def test_columns_by_name_or_number(read):
    expected = [{"id": "k", "text": "Gout"}]
    assert read("a.csv", "key,remark\nk,Gout\n", text_column="Remark", id_column="key") == expected
    assert read("a.csv", "k,Gout\n", text_column="2", id_column="1") == expected


def test_an_id_that_the_first_line_lacks(read):
    assert read("a.jsonl", '{"text": "a"}\n{"text": "b", "pmid": 2}') == [{"text": "a"}, {"id": 2, "text": "b"}]


def test_an_empty_input_is_pointed_out(read, caplog):
    assert read("a.csv", "id,text\n") == [] and "holds no text" in caplog.text


def test_pairs(read):
    pair = {"text": "It hurts", "text_pair": "It aches"}
    assert read("a.tsv", "It hurts\tIt aches\n", "similarity") == [pair]
    assert read("a.csv", "pairID,premise,hypothesis\np,It hurts,It aches\n", "nli") == [{"id": "p", **pair}]


def test_entities_for_a_relation_model(read):
    expected = [{"text": "Gout", "entities": ENTITIES}, {"text": "Well", "entities": []}]
    assert read("a.tsv", f"text\tentities\nGout\t{json.dumps(ENTITIES)}\nWell\t\n", "relation") == expected
    assert read("a.parquet", {"text": ["Gout", "Well"], "entities": [ENTITIES, None]}, "relation") == expected


def test_pubtator(read, caplog):
    record = {"id": "7", "text": "Gout. It hurts.", "title_length": 5}
    assert read("a.txt", PUBTATOR) == [record] and "the output leaves out: 2" in caplog.text
    assert read("a.txt", PUBTATOR, "relation") == [record | {"entities": [ENTITIES[0] | {"concepts": ["D1", "D2"]}]}]


def test_notes_in_a_folder_or_an_archive(read, tmp_path, caplog):
    files = {"a.1.TXT": b"One\r\n\r\nTwo", "a.ann": b"T1", "README.txt": b"About", "ward/b.txt": b""}
    (tmp_path / "notes" / "ward").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "notes" / name).write_bytes(content)
    expected = [{"id": "a.1", "text": "One\r\n\r\nTwo"}, {"id": "ward/b", "text": ""}]
    assert read("notes", None) == read("notes.zip", zipped(files)) == expected and "other formats: 2" in caplog.text
    assert read("notes/a.1.TXT", None, format="note") == expected[:1]


@pytest.mark.parametrize(
    ("name", "content", "kind", "options", "message"),
    [
        ("a.csv", "id,remark\n1,Gout\n", "ner", {}, "The columns are: id, remark. Name .* --text_column"),
        ("a.csv", "1,Gout\n", "ner", {}, "No header was recognised"),
        ("a.csv", "text,Text\na,b\n", "ner", {}, "several columns are named 'text'"),
        ("a.csv", "id,text\n1,Gout\n2,Gout, again\n", "ner", {}, "line 3: expected 2 cells"),
        ("a.csv", "id,text\n1,Gout\n", "ner", {"id_column": "key"}, "has no column 'key' for --id_column"),
        ("a.csv", "id,text\n1,Gout\n", "nli", {}, "--text_pair_column"),
        ("a.csv", "id,text\n1,Gout\n", "relation", {}, '"entities" is missing'),
        ("a.parquet", {"text": [3]}, "ner", {}, "is not a string"),
        ("a.parquet", {"text": [" Gout"], "entities": [[ENTITIES[0] | {"word": "Gout"}]]}, "relation", {}, "' Gou'"),
        ("a.txt", "Gout\n", "ner", {"text_column": "text"}, "is not read as a table"),
        ("a.txt", PUBTATOR, "nli", {}, "holds no pairs"),
        ("a.xml", "<sheet/>", "ner", {}, "Convert it"),
        ("a.zip", zipped({"a.pdf": "text"}), "ner", {}, "holds no file that this model can take"),
        ("a.zip", zipped({"a.txt": "Gout"}), "relation", {}, "needs given entities"),
    ],
)
def test_mistakes(read, name, content, kind, options, message):
    with pytest.raises(InputError, match=message):
        read(name, content, kind, **options)
