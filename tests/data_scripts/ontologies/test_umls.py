import gzip
import shutil

import pytest

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.ontologies import Concept, read_ontologies

SNOMED = "SNOMEDCT_US"


def cui(number):
    return f"C900000{number}"


def term(number, source, kind, text, language="ENG", suppress="N", record=None):
    return f"{cui(number)}|{language}|P|L1|PF|S1|Y|A1||M1|D{record or number}|{source}|{kind}|X|{text}|0|{suppress}||\n"


def edge(first, rel, second, rela, source, suppress="N"):
    return f"{cui(first)}|A1|SCUI|{rel}|{cui(second)}|A2|SCUI|{rela}|R1||{source}|{source}|||{suppress}||\n"


@pytest.fixture
def meta(tmp_path):
    (folder := tmp_path / "release" / "META").mkdir(parents=True)
    terms = [
        term(1, "MSH", "ET", 'Fever, "Blue" Toe'),
        term(1, "MSH", "MH", "Blue toe fever"),
        term(2, "MSH", "MH", "Fevers"),
        term(4, "MSH", "PEP", "Azure toe fever", record=1),
        term(5, "MSH", "NM", "toe fever type 5"),
        term(1, SNOMED, "PT", "Cyan toe"),
        term(1, SNOMED, "OAP", "Old toe", suppress="O"),
        term(1, SNOMED, "PT", "Orteil cyané", language="FRE"),
        term(2, SNOMED, "PT", "Febrile state"),
        term(3, SNOMED, "PT", "NA"),
        term(6, SNOMED, "PT", "Withdrawn", suppress="E"),
        term(1, "NCI", "PT", "BTF"),
    ]
    edges = [
        edge(1, "PAR", 2, "", "MSH"),
        edge(2, "CHD", 1, "", "MSH"),
        edge(2, "RN", 5, "mapped_to", "MSH"),
        edge(2, "CHD", 1, "isa", SNOMED),
        edge(3, "PAR", 2, "inverse_isa", SNOMED),
        edge(3, "PAR", 3, "inverse_isa", SNOMED),
        edge(6, "PAR", 2, "inverse_isa", SNOMED),
        edge(1, "PAR", 3, "inverse_isa", SNOMED, suppress="O"),
        edge(3, "RO", 1, "has_finding_site", SNOMED),
    ]
    (folder / "MRCONSO.RRF").write_bytes("".join(terms).encode())
    (folder / "MRREL.RRF").write_text("".join(edges))
    types = f"{cui(1)}|T047|B2|Disease or Syndrome|AT1||\n{cui(1)}|T033|A2|Finding|AT2||\n"
    (folder / "MRSTY.RRF.gz").write_bytes(gzip.compress(types.encode()))
    (folder / "MRHIST.RRF").touch()
    return folder


def test_a_term_is_foreign_only_if_no_row_has_it_in_english(meta):
    with (meta / "MRCONSO.RRF").open("a") as file:
        file.write(term(1, SNOMED, "SY", "Cyan toe", language="FRE") + term(2, SNOMED, "SY", "NA", language="FRE"))
    (snomed,) = read_ontologies([meta], vocabularies=[SNOMED], languages=["ENG", "FRE"])
    assert snomed.foreign_terms == {(cui(1), "Orteil cyané"), (cui(2), "NA")}


def test_defaults_are_the_english_hierarchies_of_mesh_and_snomed(meta):
    mesh, snomed = read_ontologies([meta.parent])
    types = ("Disease or Syndrome", "Finding")
    assert (mesh.name, snomed.name, mesh.restricted, snomed.restricted) == ("MSH", SNOMED, True, True)
    assert list(mesh.concepts.values()) == [
        Concept(cui(1), "Blue toe fever", ('Fever, "Blue" Toe',), types),
        Concept(cui(2), "Fevers"),
        Concept(cui(4), "Azure toe fever", stands_under=cui(1)),
        Concept(cui(5), "toe fever type 5", stands_under=cui(2)),
    ]
    assert mesh.triples == [(cui(1), "is_a", cui(2))]
    assert mesh.skipped == {
        "terms of other vocabularies": 1,
        "repeated edges": 1,
        "edges of relations not asked for": 1,
    }
    assert list(snomed.concepts.values()) == [
        Concept(cui(1), "Cyan toe", (), types),
        Concept(cui(2), "Febrile state"),
        Concept(cui(3), "NA"),
    ]
    assert snomed.triples == [(cui(1), "is_a", cui(2)), (cui(3), "is_a", cui(2))]
    assert snomed.skipped == {
        "suppressed terms": 2,
        "terms in other languages": 1,
        "suppressed edges": 1,
        "self-loops": 1,
        "edges to concepts outside the source": 1,
        "edges of relations not asked for": 1,
    }


@pytest.mark.parametrize(
    ("relations", "expected"),
    [
        (["has_finding_site"], [(1, "has_finding_site", 3)]),
        (["RO"], [(1, "ro", 3)]),
        (["isa"], [(1, "is_a", 2), (3, "is_a", 2)]),
        (["all"], [(1, "is_a", 2), (3, "is_a", 2), (1, "has_finding_site", 3)]),
    ],
)
def test_choices(meta, relations, expected):
    (snomed,) = read_ontologies([meta], vocabularies=["snomedct_us"], languages="fre,eng", relations=relations)
    assert (snomed.concepts[cui(1)].name, snomed.concepts[cui(1)].terms) == ("Orteil cyané", ("Cyan toe",))
    assert snomed.triples == [(cui(head), relation, cui(tail)) for head, relation, tail in expected]


def test_one_file_an_archive_or_renamed_files(meta, tmp_path):
    def content(source):
        return [(ontology.concepts, ontology.triples) for ontology in read_ontologies([source])]

    expected = content(meta)
    assert content(meta / "MRCONSO.RRF") == expected
    assert content(shutil.make_archive(tmp_path / "umls", "zip", meta.parent)) == expected
    for number, path in enumerate(sorted(meta.iterdir())):
        path.rename(meta / f"{number}.txt")
    assert content(meta) == expected


def test_a_merged_cui_is_an_alternative_id(meta):
    rows = [f"{cui(old)}|2010AA|{rel}|||{cui(2)}|Y|\n" for old, rel in [(91, "SY"), (92, "RB")]]
    (meta / "MRCUI.RRF").write_text("".join(rows) + f"{cui(93)}|2010AA|DEL|||||\n")
    assert read_ontologies(meta)[0].concepts[cui(2)].alternative_ids == (cui(91),)


def test_a_lone_vocabulary_needs_no_option(meta):
    (meta / "MRCONSO.RRF").write_text(term(1, "NCI", "PT", "BTF"))
    assert [ontology.name for ontology in read_ontologies([meta])] == ["NCI"]
    (meta / "MRCONSO.RRF").write_text(term(1, "NCI", "PT", "BTF") + term(1, "HPO", "PT", "Toe"))
    with pytest.raises(InputError, match="Set --vocabularies to some of: HPO, NCI"):
        read_ontologies([meta])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabularies": ["SNOMED"]}, "no vocabulary SNOMED.* MSH, NCI, SNOMEDCT_US"),
        ({"languages": ["FRE"]}, "MSH has no usable term in FRE.* ENG"),
        ({"languages": ["ENG", "FR"]}, "no usable term in FR"),
        ({"relations": ["finding_site"]}, "No source has the relation finding_site.* has_finding_site"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(meta, options, message):
    with pytest.raises(InputError, match=message):
        read_ontologies([meta], **options)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), r"META: MRREL\.RRF, which holds the edges, is missing"),
        (lambda path: path.write_text(""), r"MRREL\.RRF, line 1: the file is empty"),
        (lambda path: path.write_text(path.read_text()[:-9]), r"MRREL\.RRF, line 9: .* cut short"),
        (lambda path: path.write_text(path.read_text().replace("|", "\t")), r"MRREL\.RRF, line 1: .* delimiter"),
    ],
)
def test_faults_name_file_line_and_cause(meta, damage, message):
    damage(meta / "MRREL.RRF")
    with pytest.raises(InputError, match=message):
        read_ontologies([meta])
