import pytest

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.ontologies import Concept, read_ontologies

CLEAN = 'id,name,synonyms,parents\n1,Fever,,\n2,Orteil cyané,"Toe, Blue|NA",1\n3,Toe pox,,1|2\n'
TERMS = 'id,term\n1,Fever\n2,Orteil cyané\n3,Toe pox\n2,"Toe, Blue"\n2,NA\n'


def save(folder, *contents):
    paths = [folder / f"{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return paths


@pytest.mark.parametrize(
    "contents",
    [
        [CLEAN],
        [CLEAN.replace("\n", "\r\n").encode("utf-8-sig")],
        [CLEAN.encode("cp1252")],
        [CLEAN.encode("utf-16")],
        ['Our terms;;;\n\nID;Name;Synonyms;Parent IDs\n1;Fever;;\n2;Orteil cyané;"Toe, Blue; NA";1\n3;Toe pox;;1, 2'],
        [
            "code\tlabel\tSynonym 1\tSynonym 2\tparent\n1\tFever\n"
            "2\tOrteil cyané\tToe, Blue\tNA\t1.0\n3\tToe pox\t\t\t1 2\n"
        ],
        [CLEAN.replace("1|2", "fever|Orteil cyane\u0301")],
        [CLEAN.replace("1|2", "Fever|Orteil\xa0cyané")],
        [TERMS, "child,parent\n1,\n2,1\n3,1\n3,2\n"],
        ["id,parents\n2,1\n3,1;2\n", TERMS],
        [TERMS, "subject,predicate,object\n2,Is A,1\n3,subClassOf,1\n3,isa,2\n"],
        [TERMS, "2\tis_a\t1\n3\tis_a\t1\n3\tis_a\t2\n"],
    ],
)
def test_every_shape_and_spelling_gives_the_same_ontology(tmp_path, contents):
    for sources in (save(tmp_path, *contents), [tmp_path]):
        (ontology,) = read_ontologies(sources)
        assert [(c.id, c.name, c.terms) for c in ontology.concepts.values()] == [
            ("1", "Fever", ()),
            ("2", "Orteil cyané", ("Toe, Blue", "NA")),
            ("3", "Toe pox", ()),
        ]
        assert ontology.triples == [("2", "is_a", "1"), ("3", "is_a", "1"), ("3", "is_a", "2")]
        assert not ontology.skipped


def test_commas_do_not_separate_synonyms_and_the_user_is_told(tmp_path, caplog):
    (ontology,) = read_ontologies(save(tmp_path, 'name,synonyms\nBlue toe,"Toe, Blue"\n'))
    assert ontology.concepts["Blue toe"].terms == ("Toe, Blue",)
    assert "Separate synonyms with" in caplog.text


def test_triples_alone(tmp_path):
    paths = save(tmp_path, "head,relation,tail\ntoezole,treats,pox; mild\ntoezole,is_a,drug\n")
    (ontology,) = read_ontologies(paths)
    assert [concept.name for concept in ontology.concepts.values()] == ["toezole", "pox; mild", "drug"]
    assert ontology.triples == [("toezole", "is_a", "drug")]
    assert read_ontologies(paths, relations=["treats"])[0].triples == [("toezole", "treats", "pox; mild")]


def test_without_a_hierarchy_all_relations_are_used(tmp_path, caplog):
    (ontology,) = read_ontologies(save(tmp_path, "head,relation,tail\na,treats,b\nA,causes,b\n"))
    assert ontology.triples == [("a", "treats", "b"), ("A", "causes", "b")]
    assert "all its relations are used" in caplog.text
    assert "differ from others only in case" in caplog.text


def test_cycles_loops_and_strangers_do_no_harm(tmp_path):
    (ontology,) = read_ontologies(save(tmp_path, "name,parents\nroot,\na,root|b|a\nb,a|a|stranger\nalone,\n"))
    assert ontology.triples == [("a", "is_a", "root"), ("a", "is_a", "b"), ("b", "is_a", "a")]
    assert ontology.concepts["alone"] == Concept("alone", "alone")
    assert ontology.skipped == {"self-loops": 1, "repeated edges": 1, "edges to concepts outside the source": 1}


def test_categories_come_from_a_column_or_from_the_first_split(tmp_path, caplog):
    tree = "name,parent\nthing,\ndrug,thing\nsign,thing\npill,drug\nrash,sign\nboth,pill|rash\n"
    derived, given = read_ontologies(save(tmp_path, tree, "name,category,notes\npill,Drug;Solid,round\n"))
    categories = [derived.concepts[name].categories for name in ("thing", "pill", "both")]
    assert categories == [(), ("drug",), ("drug", "sign")]
    assert given.concepts["pill"].categories == ("Drug", "Solid")
    assert "not used: notes" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        ("id,name\n", "there are no rows"),
        ("id name parents\n1 Fever\n", "line 1: .* separated by commas"),
        ("1,Fever\n2,Pox\n", "line 1: .* where a header should be"),
        ("id,synonyms\n1,Fever\n", r"found the columns \['id', 'synonyms'\]"),
        ("id,name\n1,Fever\n,Pox\n", "line 3: the id is empty"),
        ("id,name\n1,\n", "line 2: '1' has no name"),
        ("head,relation,tail\na,,b\n", "line 2: the edge has an empty cell"),
        ('<?xml version="1.0"?><Terms/>', "root <Terms>, which is not read as an ontology"),
    ],
)
def test_faults_name_file_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"0\.csv.*{message}"):
        read_ontologies(save(tmp_path, content))


def test_sources_are_checked_before_any_is_read(tmp_path):
    (broken,) = save(tmp_path, "id,name\n,Fever\n")
    (tmp_path / "nothing").mkdir()
    for second, options, message in [
        (tmp_path / "absent", {}, "no such file"),
        (tmp_path / "nothing", {}, "holds no ontology"),
        (broken, {}, "among the sources twice"),
        (tmp_path, {"languages": ["FRE"]}, "no source is UMLS"),
    ]:
        with pytest.raises(InputError, match=message):
            read_ontologies([broken, second], **options)
