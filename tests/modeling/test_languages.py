"""Linking beyond English, and the plurals of short forms. A lexicon of format 1 keeps its narrower rules."""

import json
import unicodedata
from pathlib import Path

import pytest

from graftbert.modeling import Lexicon, Linker
from graftbert.training import build_knowledge

STORED = Path(__file__).parents[1] / "stored"
TERMS = {
    "tension": ["hypertension", "high blood pressure", "高血压", "高血圧症"],
    "oedema": ["œdème aigu du poumon"],
    "fever": ["fièvre"],
    "alzheimer": ["maladie d'Alzheimer"],
    "ecg": ["électrocardiogramme"],
    "kidney": ["IRÉ"],
    "calcium": ["Ca"],
    "leucine": ["L"],
    "allergy": ["アレルギー"],
    "gas": ["ガス中毒"],
    "reaction": ["adverse drug reaction", "adverse drug reactions"],
    "sarcoma": ["rat sarcoma"],
}
LEXICON = Lexicon.build((name, terms[0], terms) for name, terms in TERMS.items())


def links(text, lexicon=LEXICON):
    return [(text[start:end], lexicon.concept_id(concept)) for start, end, concept in Linker(lexicon).link(text)]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("padding", ["", " ." * 400], ids=["word by word", "in arrays"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"L{mark}hypertension", [("hypertension", "tension")]) for mark in ("'", "’", "ʼ", "´", "' ")),
        *((f"maladie d{mark}Alzheimer", [(f"maladie d{mark}Alzheimer", "alzheimer")]) for mark in "’ʼ´`"),
        ("L et 'L' sont", [("L", "leucine"), ("L", "leucine")]),
        ("FIEVRE, FIÈVRE, fièvre", [("FIEVRE", "fever"), ("FIÈVRE", "fever"), ("fièvre", "fever")]),
        ("OEDEME AIGU DU POUMON", [("OEDEME AIGU DU POUMON", "oedema")]),
        ("IRE, IRÉ, ire. Ça va, Ca", [("IRE", "kidney"), ("IRÉ", "kidney"), ("Ca", "calcium")]),
        ("un électrocardiogramme (ECG)", [("électrocardiogramme", "ecg"), ("ECG", "ecg")]),
        ("l'œdème aigu du poumon (OAP)", [("œdème aigu du poumon", "oedema"), ("OAP", "oedema")]),
        ("他有高血压3年", [("高血压", "tension")]),
        ("高血圧症とアレルギー2型", [("高血圧症", "tension"), ("アレルギー", "allergy")]),
        ("はガス中毒とｶﾞｽ中毒だ", [("ガス中毒", "gas"), ("ｶﾞｽ中毒", "gas")]),
    ],
)
def test_other_languages_link_however_they_are_typed(text, expected, padding, form):
    expected = [(unicodedata.normalize(form, words), concept) for words, concept in expected]
    assert links(unicodedata.normalize(form, text) + padding) == expected


@pytest.mark.parametrize(
    ("text", "short_forms"),
    [
        ("Adverse drug reactions (ADRs) are rare. One ADR was seen.", ["ADRs", "ADR"]),
        ("An adverse drug reaction (ADR) is rare. Two ADRs, no ADRS and no ADRss.", ["ADR", "ADRs"]),
        ("Each adverse drug reaction (ADRs) and one ADR.", ["ADRs", "ADR"]),
        ("Adverse drug reactions (ADRs), and a daily rate (ADR). The ADR rose.", ["ADRs"]),  # its own definition wins
        ("In rat sarcoma (Ras), Ra is radium.", ["Ras"]),
    ],
)
def test_a_short_form_links_in_either_number(text, short_forms):
    (_, concept), *uses = links(text)
    assert uses == [(short, concept) for short in short_forms]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_lexicon_links_as_it_did_even_after_saving_again(version, tmp_path):
    expected = json.loads((STORED / "lexicons" / "expected.json").read_bytes())
    Lexicon.load(STORED / "lexicons" / f"{version}.safetensors").save(tmp_path / "again")
    lexicon = Lexicon.load(tmp_path / "again")
    assert list(map(list, links(expected["text"], lexicon))) == expected[str(version)]["links"]
    assert lexicon.digest == expected[str(version)]["digest"]


def test_a_second_source_gives_concepts_their_terms_in_another_language(tmp_path):
    (tmp_path / "en.csv").write_text("id,name,parents\nX1,Disease,\nX2,Heart attack,X1\nX3,Skin rash,X1\n")
    (tmp_path / "fr.csv").write_text(
        "id,name,synonyms\nX2,Crise cardiaque,心肌梗死\nX3,Éruption cutanée,皮疹\n", "utf-8"
    )
    folder = build_knowledge([tmp_path / "en.csv", tmp_path / "fr.csv"], output_dir=tmp_path / "kb", dim=4)
    lexicon = Linker.from_pretrained(folder).lexicon
    found = links("Heart attacks, d'une CRISE CARDIAQUE, 有心肌梗死和皮疹, l'eruption cutanee", lexicon)
    assert [concept for _, concept in found] == ["X2", "X2", "X2", "X3", "X3"]
    assert lexicon.concept_name(lexicon.concept_number("X2")) == "Heart attack"
