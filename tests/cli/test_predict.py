import io
import json
import sys

import pytest

SENTENCE = "The patient developed heart failure after two doses of insulin."


@pytest.fixture
def predict(cli, tagger, tmp_path):
    def run(content, *options):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        status, output, log = cli("predict", tagger, tmp_path / "input", *options)
        return status, [json.loads(line) for line in output.split("\n")[:-1]], log

    return run


def test_a_line_in_and_a_line_out(cli, tagger, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(f"\n{SENTENCE}\n".encode()))))
    empty, line = map(json.loads, cli("predict", tagger)[1].splitlines())
    assert empty == {"text": "", "entities": []}
    assert all(0.5 < entity.pop("score") <= 1 for entity in line["entities"])
    assert all(0.5 < entity["concept"].pop("score") <= 1 for entity in line["entities"])
    heart = {"entity_group": "Disease", "word": "heart failure", "start": 22, "end": 35}
    insulin = {"entity_group": "Chemical", "word": "insulin", "start": 55, "end": 62}
    assert line["entities"] == [
        heart | {"concept": {"id": "D1-05", "name": "heart failure"}},
        insulin | {"concept": {"id": "C6-01", "name": "insulin"}},
    ]


def test_json_lines_keep_their_ids_and_order(predict):
    records = [{"id": 7, "text": SENTENCE * 3}, {"id": "b", "text": ""}, {"text": "gout"}]
    _, lines, _ = predict("\n\n".join(map(json.dumps, records)))
    assert [{name: line[name] for name in line if name != "entities"} for line in lines] == records


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(predict, encoding):
    assert predict(f"Café. {SENTENCE}\r\n".encode(encoding))[1] == predict(f"Café. {SENTENCE}\n")[1]


def test_a_long_document_is_tagged_to_its_end_with_true_offsets(predict):
    text = f"😀 [SEP] e\u0301. {SENTENCE} " * 200 + "with insulin and " * 100 + "gout\u0301"
    (line,) = predict(text)[1]
    assert all(text[entity["start"] : entity["end"]] == entity["word"] for entity in line["entities"])
    assert sum(entity["word"] == "heart failure" for entity in line["entities"]) == 200
    assert line["entities"][-1]["end"] == len(text)


@pytest.mark.parametrize("bad", ['{"text": ', '{"body": "gout"}', '{"text": 3}', '{"text": "\\ud83d"}'])
def test_a_bad_line_is_named_and_those_before_it_are_answered(predict, bad):
    status, lines, log = predict(f'{{"text": "gout"}}\n{bad}\n')
    assert (status, len(lines)) == (2, 1) and "input, line 2: " in log


def test_pretty_printed_json_is_not_taken_for_text(predict):
    assert predict(json.dumps([{"text": "gout"}], indent=2))[1] == predict("gout")[1]
    status, lines, log = predict(json.dumps({"text": "gout"}, indent=2))
    assert (status, lines) == (2, []) and "one JSON document" in log


def test_json_after_a_comment_is_not_taken_for_text(predict):
    status, _, log = predict('// exported today\n{"text": "gout"}\n')
    assert status == 2 and "line 2: is JSON, but the first line was not" in log


def test_text_that_looks_like_json(predict):
    assert "add --format text" in predict('{"a" is no JSON')[2]
    assert predict('{"a" is no JSON', "--format", "text")[1][0]["text"] == '{"a" is no JSON'


def test_a_folder_of_notes_becomes_a_page(cli, tagger, tmp_path):
    (tmp_path / "ward 3.txt").write_text(f"<script>\n{SENTENCE}")
    assert cli("predict", tagger, tmp_path, "--output", tmp_path / "new" / "page.html")[:2] == (0, "")
    page = (tmp_path / "new" / "page.html").read_text()
    assert all(part in page for part in ("ward 3<", "&lt;script&gt;", ">insulin</mark>", "insulin (C6-01)"))


def test_pubtator_is_piped_in_and_out(cli, tagger, monkeypatch):
    passages = f"9|t|Of insulin.\n9|a|{SENTENCE}\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(passages.encode()))))
    output = cli("predict", tagger, "--output-format", "pubtator")[1]
    assert output.startswith(passages) and "9\t34\t47\theart failure\tDisease\tD1-05\n" in output


def test_a_failed_run_leaves_the_earlier_output_whole(predict, tmp_path):
    assert predict("id,text\n007,gout\n", "--output", tmp_path / "out.jsonl")[0] == 0
    assert predict("id,text\n008,gout\n9,a,b\n", "--output", tmp_path / "out.jsonl")[0] == 2
    assert json.loads((tmp_path / "out.jsonl").read_text())["id"] == "007"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input", "out.jsonl"]


def test_half_precision_finds_the_same_entities(predict):
    full, half = (predict(SENTENCE, "--dtype", dtype)[1][0]["entities"] for dtype in ("float32", "bfloat16"))
    assert [entity["word"] for entity in half] == [entity["word"] for entity in full] != []
