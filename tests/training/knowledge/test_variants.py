import pytest

from graftbert.modeling.linker import link

ENGLISH = """id,name,synonyms,parents
1,"Anemia, Hemolytic",,
2,Parkinson Disease,,1
3,Crohn's ulcer,,1
4,Seizures,,1
5,Stenosis of the artery,stenosis,1
6,Tumor,,1
7,CAT,,1
8,glass,,1
9,glasses,,1
"""
FRENCH = "id,name,parents\n1,maladie de la peau,\n2,tumor,1\n"


def concept_of(knowledge, text):
    lexicon = knowledge.lexicon
    return next((lexicon.concept_id(m.concept) for m in link(lexicon, text) if m[:2] == (0, len(text))), None)


def test_variants_are_linked_unless_switched_off(build, write):
    source = write("english.csv", ENGLISH)
    expected = {
        "haemolytic anaemia": "1",
        "hemolytic anemias": "1",
        "Parkinson’s disease": "2",
        "Crohn ulcer": "3",
        "seizure": "4",
        "stenoses": "5",
        "tumours": "6",
    }
    knowledge = build(source)
    assert {text: concept_of(knowledge, text) for text in expected} == expected
    assert knowledge.record["settings"]["variants"] is True
    for options in ({"variants": False}, {"matching": "exact"}):
        knowledge = build(source, **options)
        assert not any(concept_of(knowledge, text) for text in expected)


@pytest.mark.parametrize(("text", "concept"), [("cats", None), ("glass", "8"), ("glasses", "9")])
def test_a_symbol_is_not_inflected_and_a_real_term_beats_a_variant(build, write, text, concept):
    assert concept_of(build(write("english.csv", ENGLISH)), text) == concept


def test_english_rules_leave_another_language_alone(build, write):
    knowledge = build(write("french.csv", FRENCH))
    assert [concept_of(knowledge, text) for text in ("tumor", "tumour", "tumors")] == ["2", None, None]
    assert concept_of(build(write("french.csv", FRENCH), variants=True), "tumour") == "2"


def test_a_stop_term_does_not_come_back_as_a_variant(build, write):
    knowledge = build(write("english.csv", ENGLISH), stop_terms=write("stop.txt", "seizure\ntumor\n"))
    assert [concept_of(knowledge, text) for text in ("seizure", "seizures", "tumours")] == [None, "4", None]
