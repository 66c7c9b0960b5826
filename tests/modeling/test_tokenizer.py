import pickle
import shutil

import pytest
import torch
from transformers import AutoTokenizer, DataCollatorForTokenClassification, DataCollatorWithPadding

from graftbert.modeling import EnhancedBertTokenizer

TEXT = "Low blood pressure, in heart failure"
PRESSURE, FAILURE, GOUT = "D1-01", "D1-05", "D5-03"
IN_TEXT = [None, PRESSURE, PRESSURE, PRESSURE, None, None, FAILURE, FAILURE, None]


@pytest.fixture
def tokenizer(grafted):
    return EnhancedBertTokenizer.from_pretrained(grafted)


def named(tokenizer, concept_ids):
    return [tokenizer.lexicon.concept_id(int(concept)) if concept else None for concept in concept_ids]


@pytest.mark.parametrize(
    "call",
    [
        {"text": TEXT},
        {"text": TEXT, "return_tensors": "np", "return_length": True, "return_offsets_mapping": True},
        {"text": TEXT, "text_pair": "gout", "padding": "max_length", "max_length": 20},
        {"text": [TEXT, ""], "padding": True, "return_tensors": "np"},
        {"text": TEXT, "truncation": True, "max_length": 5, "return_overflowing_tokens": True, "padding": True},
        {"text": TEXT.split(), "is_split_into_words": True, "add_special_tokens": False},
        {"text": [(["a"], ["the", "gout"])], "is_split_into_words": True},
    ],
)
def test_everything_else_is_berts(tokenizer, bert, call):
    ours, stock = tokenizer(**call), AutoTokenizer.from_pretrained(bert)(**call)
    assert torch.tensor(ours.pop("concept_ids")).shape == torch.tensor(stock["input_ids"]).shape
    assert ours.keys() == stock.keys()
    assert all(torch.tensor(ours[name]).equal(torch.tensor(stock[name])) for name in stock)


def test_single_text_and_split_words(tokenizer):
    assert named(tokenizer, tokenizer(TEXT)["concept_ids"]) == IN_TEXT
    assert named(tokenizer, tokenizer(TEXT.split(), is_split_into_words=True)["concept_ids"]) == IN_TEXT
    assert named(tokenizer, tokenizer([TEXT.split()], is_split_into_words=True)["concept_ids"][0]) == IN_TEXT


def test_pairs_however_they_are_given(tokenizer):
    rows = [
        tokenizer(TEXT, "a gout")["concept_ids"],
        tokenizer([TEXT], ["a gout"])["concept_ids"][0],
        tokenizer([(TEXT, "a gout")])["concept_ids"][0],
        tokenizer([[TEXT, "a gout"]])["concept_ids"][0],
        tokenizer(TEXT.split(), ["a", "gout"], is_split_into_words=True)["concept_ids"],
        tokenizer([(TEXT.split(), ["a", "gout"])], is_split_into_words=True)["concept_ids"][0],
    ]
    assert [named(tokenizer, row) for row in rows] == [[*IN_TEXT, None, *[GOUT] * 4, None]] * len(rows)
    assert not any(tokenizer("heart", "failure")["concept_ids"])


def test_a_mention_that_is_cut_keeps_its_concept(tokenizer):
    assert named(tokenizer, tokenizer(TEXT, truncation=True, max_length=4)["concept_ids"]) == [
        None,
        PRESSURE,
        PRESSURE,
        None,
    ]
    windows = tokenizer(["a", TEXT], truncation=True, max_length=6, stride=1, return_overflowing_tokens=True)
    assert [named(tokenizer, row[1:-1]) for row in windows["concept_ids"]] == [[None], IN_TEXT[1:5], IN_TEXT[4:8]]


@pytest.mark.parametrize("is_split", [False, True])
def test_overflowing_windows_have_the_whole_texts_concepts(tokenizer, is_split):
    text = (f"{TEXT} and gout. " * 5).split() if is_split else f"{TEXT} and gout. " * 5
    options = {"is_split_into_words": is_split, "add_special_tokens": False}
    whole = tokenizer(text, **options)["concept_ids"]
    for length in range(1, 8):
        windows = tokenizer(text, **options, truncation=True, max_length=length, return_overflowing_tokens=True)
        assert [concept for window in windows["concept_ids"] for concept in window] == whole


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("collator", [DataCollatorWithPadding, DataCollatorForTokenClassification])
def test_stock_collators_pad_as_the_tokenizer_does(tokenizer, collator, side):
    tokenizer.padding_side = side
    batch = collator(tokenizer)([dict(tokenizer(text)) for text in (TEXT, "gout")])
    assert batch["concept_ids"].equal(tokenizer([TEXT, "gout"], padding=True, return_tensors="pt")["concept_ids"])


def test_the_callers_spans_replace_the_linker(tokenizer):
    encoded = tokenizer(TEXT, "gout", concept_spans=[(23, 28, GOUT)], concept_spans_pair=[])
    assert named(tokenizer, encoded["concept_ids"]) == [None] * 6 + [GOUT] + [None] * 7
    for spans, problem in [
        ([(0, 3, "nothing")], "not in"),
        ([(0, 9, GOUT), (4, 12, GOUT)], "overlaps"),
        ([(0, 99, GOUT)], "leaves"),
    ]:
        with pytest.raises(ValueError, match=problem):
            tokenizer(TEXT, concept_spans=spans)


@pytest.mark.slow
def test_pickling_and_workers(tokenizer):
    assert named(tokenizer, pickle.loads(pickle.dumps(tokenizer))(TEXT)["concept_ids"]) == IN_TEXT
    loader = torch.utils.data.DataLoader([TEXT], collate_fn=tokenizer, num_workers=1, multiprocessing_context="spawn")
    assert [named(tokenizer, batch["concept_ids"][0]) for batch in loader] == [IN_TEXT]


def test_a_missing_lexicon_raises(grafted, tmp_path):
    shutil.copytree(grafted, tmp_path / "copy", ignore=shutil.ignore_patterns("lexicon.safetensors"))
    with pytest.raises(ValueError, match=r"no lexicon\.safetensors"):
        EnhancedBertTokenizer.from_pretrained(tmp_path / "copy")
