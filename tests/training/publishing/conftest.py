import json
import shutil

import pytest


@pytest.fixture
def changed(tmp_path):
    """A copy of a folder, with other values in its config.json or knowledge.json."""

    def copy(folder, **values):
        folder = shutil.copytree(folder, tmp_path / f"copy{len(list(tmp_path.iterdir()))}")
        file = next(file for name in ("config.json", "knowledge.json") if (file := folder / name).exists())
        file.write_text(json.dumps(json.loads(file.read_text()) | values))
        return folder

    return copy


@pytest.fixture(scope="session")
def umls(tmp_path_factory):
    """A knowledge base of three invented concepts, read from files in UMLS's format."""
    from graftbert.training import build_knowledge

    folder = tmp_path_factory.mktemp("umls")
    names = {"C9000001": "zorbitis", "C9000002": "hypotension", "C9000003": "gout"}
    atoms = [f"{c}|ENG|P|L1|PF|S1|Y|A{c}||||SNOMEDCT_US|PT|1|{name}|9|N||\n" for c, name in names.items()]
    edges = [f"C9000001|A1|SCUI|CHD|{c}|A2|SCUI|isa|R1||SNOMEDCT_US|SNOMEDCT_US|0|Y|N||\n" for c in list(names)[1:]]
    (folder / "MRCONSO.RRF").write_text("".join(atoms))
    (folder / "MRREL.RRF").write_text("".join(edges))
    return build_knowledge([folder], output_dir=tmp_path_factory.mktemp("umls_kb"), dim=4, deterministic=True)


@pytest.fixture(scope="session")
def licensed(bert, umls, tmp_path_factory):
    """A graft that holds restricted knowledge."""
    from graftbert.training import graft

    return graft(bert, knowledge=umls, output_dir=tmp_path_factory.mktemp("licensed"))
