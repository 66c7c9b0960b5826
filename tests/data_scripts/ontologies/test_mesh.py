import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.files.downloads import file_digest
from graftbert.data_scripts.ontologies import Concept, read_ontologies, sources


def listing(path, values):
    outer, *inner = path.split("/")
    opening, closing = "".join(f"<{tag}>" for tag in inner), "".join(f"</{tag}>" for tag in reversed(inner))
    return f"<{outer}>{''.join(opening + value + closing for value in values)}</{outer}>"


def record(kind, identifier, name, numbers=(), terms=(), actions=(), headings=()):
    prefix = "Descriptor" if kind == "DescriptorRecord" else kind
    return (
        f"<{kind}>"
        f"{listing('PharmacologicalActionList/PharmacologicalAction/DescriptorReferredTo/DescriptorUI', actions)}"
        f"<{prefix}UI>{identifier}</{prefix}UI>{listing(f'{prefix}Name/String', [name])}"
        f"{listing('TreeNumberList/TreeNumber', numbers)}"
        f"{listing('HeadingMappedToList/HeadingMappedTo/DescriptorReferredTo/DescriptorUI', headings)}"
        f"{listing('ConceptList/Concept/TermList/Term/String', [name, *terms])}</{kind}>\n"
    )


DESCRIPTORS = (
    "<DescriptorRecordSet>\n"
    + record("DescriptorRecord", "D1", "Fevers", ["C01"])
    + record("DescriptorRecord", "D2", "Blue Toe Fever", ["C01.1", "F03.9"], ["Fever, Blue Toe"])
    + record("DescriptorRecord", "D3", "Toezole", ["D01"], actions=["D1"])
    + "</DescriptorRecordSet>"
)
SUPPLEMENTS = (
    "<SupplementalRecordSet>\n"
    + record("SupplementalRecord", "C1", "toezolate", terms=["TZ-1"], headings=["D1", "*D3"])
    + record("SupplementalRecord", "C2", "orphanol", headings=["*D9"])
    + "</SupplementalRecordSet>"
)
ASCII_DESCRIPTORS = """
*NEWRECORD
MH = Fevers
MN = C01
UI = D1

*NEWRECORD
MH = Blue\u00a0Toe Fever
PRINT ENTRY = Fever, Blue Toe|T047|NON
MN = C01.1
MN = F03.9
UI = D2

*NEWRECORD
MH = Toezole
MN = D01
PA = Fevers
UI = D3
"""
ASCII_SUPPLEMENTS = """
*NEWRECORD
NM = toezolate
SY = TZ-1|EQV
HM = Fevers
HM = *Toezole/*analogs & derivatives
UI = C1

*NEWRECORD
NM = orphanol
HM = *Unknown
UI = C2
"""


@pytest.mark.parametrize("contents", [(DESCRIPTORS, SUPPLEMENTS), (ASCII_DESCRIPTORS, ASCII_SUPPLEMENTS)])
def test_both_layouts_give_the_same_ontology(tmp_path, contents):
    (tmp_path / "z").write_bytes(contents[0].encode())
    (tmp_path / "a").write_bytes(gzip.compress(contents[1].encode()))
    (tmp_path / "README.md").write_text("Our copy of MeSH.")
    (mesh,) = read_ontologies([tmp_path], relations=["all"])
    assert list(mesh.concepts.values()) == [
        Concept("D1", "Fevers", (), ("Diseases",), ("C01",)),
        Concept(
            "D2", "Blue Toe Fever", ("Fever, Blue Toe",), ("Diseases", "Psychiatry and Psychology"), ("C01.1", "F03.9")
        ),
        Concept("D3", "Toezole", (), ("Chemicals and Drugs",), ("D01",)),
        Concept("C1", "toezolate", ("TZ-1",), ("Chemicals and Drugs",), ("D01",), stands_under="D3"),
    ]
    assert mesh.concepts["C1"].mapped_to == ("D3", "D1")
    assert mesh.triples == [("D2", "is_a", "D1"), ("D3", "pharmacological_action", "D1")]
    assert mesh.skipped == {
        "supplementary records whose headings are not among the descriptors": 1,
        "edges to concepts outside the source": 1,
    }
    assert (mesh.files, mesh.restricted) == (["z", "a"], False)
    assert read_ontologies([tmp_path / "a", tmp_path / "z"], relations="all") == [mesh]
    assert read_ontologies([tmp_path])[0].triples == [("D2", "is_a", "D1")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"supp.xml": SUPPLEMENTS}, "supplementary records alone"),
        ({"desc.xml": DESCRIPTORS, "older.xml": DESCRIPTORS}, "Several files hold MeSH XML's concepts"),
        ({"desc.xml": DESCRIPTORS, "supp.xml": ""}, r"supp\.xml, line 1: the file is empty"),
        ({"desc.xml": DESCRIPTORS, "supp.xml": SUPPLEMENTS[:-40]}, r"supp\.xml, line 3: .* cut short"),
        ({"desc.xml": DESCRIPTORS.replace("<DescriptorUI>D2</DescriptorUI>", "")}, "number 2 lacks its DescriptorUI"),
        ({"desc.xml": "<DescriptorRecordSet/>"}, "holds no concepts"),
        ({"d.bin": ASCII_DESCRIPTORS[:-8]}, "line 14: this record lacks its UI"),
    ],
)
def test_faults(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode())
    with pytest.raises(InputError, match=message):
        read_ontologies([tmp_path])


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve MeSH from a loopback server laid out like NLM's."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(sources, "MESH_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GRAFTBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def write(folder, year, is_known=True):
        (home := tmp_path / "site" / folder / "xmlmesh").mkdir(parents=True)
        for kind, content in (("desc", DESCRIPTORS), ("supp", SUPPLEMENTS)):
            (file := home / f"{kind}{year}.gz").write_bytes(gzip.compress(content.encode()))
            if is_known and file.name in sources.MESH_SHA256:
                monkeypatch.setitem(sources.MESH_SHA256, file.name, file_digest(file))
        return home

    yield write
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(("name", "folder", "year"), [("mesh", "2024", 2024), ("mesh-2031", "MESH_FILES", 2031)])
def test_download_is_cached(publish, name, folder, year):
    home = publish(folder, year)
    (mesh,) = read_ontologies([name])
    assert (list(mesh.concepts), mesh.files) == (["D1", "D2", "D3", "C1"], [f"desc{year}.gz", f"supp{year}.gz"])
    home.rename(home.with_name("gone"))
    assert read_ontologies([name]) == [mesh]


def test_a_download_with_another_checksum_says_how_to_go_on(publish):
    home = publish("2024", 2024, is_known=False)
    with pytest.raises(InputError, match=r"not f141dff3.*third party.*both desc2024\.gz and supp2024\.gz in place of"):
        read_ontologies(["mesh"])
    assert len(read_ontologies([home / "desc2024.gz", home / "supp2024.gz"])[0].concepts) == 4


def test_download_comes_after_local_checks_and_fails_clearly(publish, tmp_path):
    with pytest.raises(InputError, match=r"absent\.obo: no such file"):
        read_ontologies(["mesh", "absent.obo"])
    assert not (tmp_path / "cache").exists()
    with pytest.raises(InputError, match=r"could not download .*/2031/xmlmesh/desc2031\.gz"):
        read_ontologies(["mesh-2031"])


@pytest.mark.slow
def test_counts_of_mesh_2024(shared_data):
    (mesh,) = read_ontologies([shared_data / "mesh"])
    descriptors = [concept for concept in mesh.concepts.values() if concept.stands_under is None]
    assert (len(descriptors), len(mesh.concepts) - len(descriptors), len(mesh.triples)) == (30_764, 323_304, 42_021)
    assert sum(not concept.branches for concept in descriptors) == 2
    assert {("D013285", "is_a", "D015835"), ("D015835", "is_a", "D013285")} <= set(mesh.triples)
    assert not mesh.skipped


def test_untouched_nlm_files(shared_data):
    samples = shared_data / "mesh-samples"
    xml, ascii_layout = read_ontologies([samples / "xml2006sample.xml", samples / "d_ascii_sample.txt"])
    assert [(concept.id, len(concept.terms)) for concept in xml.concepts.values()] == [("D000001", 5)]
    assert len(ascii_layout.concepts) == 11
    assert ascii_layout.concepts["D000001"].name == xml.concepts["D000001"].name
    with pytest.raises(InputError, match=r"desc2015-truncated\.xml, line 1001: .* cut short"):
        read_ontologies([samples / "desc2015-truncated.xml"])
