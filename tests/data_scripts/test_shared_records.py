"""Test or validation records that are also in the training set."""

import pytest
from datasets import Dataset
from invented_corpora import write_corpus

from graftbert.data_scripts import load_task
from graftbert.data_scripts.loading import DataOptions, load_data
from graftbert.training.core.command_line import run

LONG = "The patient on bed {} was given oxaprine for her gout, and slept."


@pytest.fixture
def shared(caplog):
    """How many test records are warned of."""

    def count(kind, train, test):
        caplog.clear()
        load_data(DataOptions(kind, train_file=Dataset.from_list(train), test_file=Dataset.from_list(test)))
        warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
        return sum(int(text.split()[1]) for text in warnings if f"of the {len(test)} test records" in text)

    return count


def test_the_same_file_twice_is_counted_whole_on_the_command_line(tmp_path, capsys):
    (file := tmp_path / "a.csv").write_text("text,label\n" + "".join(f"note {n},{n % 2}\n" for n in range(20)))
    run(lambda _: load_data(DataOptions("classification", train_file=file, test_file=file)), [])
    shown = capsys.readouterr().err
    assert "warning: 20 of the 20 test records share their text" in shown
    assert "validation records share" not in shown


def test_short_sentences_count_only_where_most_is_shared(shared):
    def rows(*texts):
        return [{"text": text, "entities": [{"start": 0, "end": 3, "label": "X"}]} for text in texts]

    train, new = rows("RESULTS :", "Slept .", LONG.format(1)), map(LONG.format, range(2, 6))
    assert shared("ner", train, rows("RESULTS :", LONG.format(1).upper().replace(",", " ,"), *new)) == 1
    assert shared("ner", train, train) == 3


@pytest.mark.parametrize(("kind", "count"), [("similarity", 2), ("nli", 1)])
def test_a_pair_is_shared_only_as_a_whole(shared, kind, count):
    def rows(*pairs):
        return [{"text": first, "text_pair": second, "label": "1"} for first, second in pairs]

    assert shared(kind, rows("ab", "cd"), rows("ab", "dc", "ad", "cb", "ax")) == count


def test_a_named_task_warns_from_the_cache_too(tmp_path, caplog):
    folder = write_corpus("biosses", tmp_path)
    (folder / "dev.tsv").write_bytes((folder / "train.tsv").read_bytes())
    for _ in range(2):
        load_task("biosses", folder)
    assert caplog.text.count("20 of the 20 validation records share") == 2
