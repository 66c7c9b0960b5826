import gzip
import json

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.torch import save_file
from scipy.spatial.distance import pdist

from graftbert.data_scripts.errors import InputError
from graftbert.training.knowledge.vectors.importing import read_vectors

IDS = ["A1", "A2", "R1", "elsewhere"]
MATRIX = torch.tensor([[1, 2, 3], [4, 5, 6.5], [-2, 8, 0.25], [9, 9, 9]])
TEXT = "A1 1 2 3\nA2 4 5 6.5\nR1 -2 8 2.5e-1\nelsewhere 9 9 9\n"
WRITERS = {
    "header": lambda file: file.write_text("4 3\n" + TEXT),
    "no header": lambda file: file.write_text(TEXT),
    "windows": lambda file: file.write_bytes(TEXT.replace(" ", "\t").replace("\n", "\r\n\r\n").encode("utf-16")),
    "gzip": lambda file: file.write_bytes(gzip.compress(TEXT.encode())),
    "a tensor a concept": lambda file: save_file({i: row.clone() for i, row in zip(IDS, MATRIX, strict=True)}, file),
    "a matrix": lambda file: save_file({"weight": MATRIX.bfloat16()}, file, {"ids": json.dumps(IDS)}),
}


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_gives_the_same_vectors(build, ailments, vector, tmp_path, layout):
    WRITERS[layout](tmp_path / "vectors")
    knowledge = build(ailments, vectors=tmp_path / "vectors", rescale=False)
    np.testing.assert_array_equal([vector(knowledge, concept) for concept in IDS[:3]], MATRIX[:3])
    np.testing.assert_allclose(vector(knowledge, "R2"), MATRIX[:3].mean(0), rtol=1e-6)
    assert knowledge.record["sources"][0]["skipped"] == {"imported vectors whose id is not in the source": 1}
    assert knowledge.record["settings"]["vectors"] == ["vectors"]


def test_rescaling_keeps_the_geometry_and_gives_skip_grams_offset(build, ailments, write, vector):
    knowledge = build(ailments, vectors=write("v.txt", TEXT))
    vectors = np.array([vector(knowledge, concept) for concept in IDS[:3]])
    ratios = pdist(vectors) / pdist(MATRIX[:3])
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-5)
    length = np.sqrt((vectors**2).sum(axis=1).mean())
    assert length == pytest.approx(4.4, abs=0.05)
    assert np.linalg.norm(vectors.mean(axis=0)) / length == pytest.approx(0.58, abs=0.01)


def test_each_source_may_have_its_own_file(build, ailments, write, vector):
    second = write("second.csv", "id,name\nS1,foot trouble\n")
    files = [write("a.txt", TEXT), write("b.txt", "S1 7 8\n")]
    assert vector(build(ailments, second, vectors=files, rescale=False), "S1", 1).tolist() == [7, 8]
    with pytest.raises(InputError, match="one for each"):
        build(ailments, vectors=files)


@given(arrays(np.float32, (3, 4), elements=st.floats(allow_nan=False, allow_infinity=False, width=32)), st.booleans())
def test_what_gensim_writes_is_read_back(tmp_path_factory, matrix, header):
    file = tmp_path_factory.getbasetemp() / "gensim.txt"
    written = KeyedVectors(4)
    written.add_vectors(["7", "DOID:1", "é"], matrix)
    written.save_word2vec_format(file, write_header=header)
    ids, vectors = read_vectors(file)
    assert ids == written.index_to_key
    np.testing.assert_array_equal(vectors, matrix)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        ("0 3\n", "holds no vectors"),
        ("A1,1,2\n", "line 1: found 'A1,1,2'"),
        ("A1 1,5 2\n", "line 1: .*decimal points"),
        ("A1 1 2\nA2 1\n", "line 2: has 1 numbers, not 2"),
        ("A1 1 2\nA1 1 3\n", "line 2: A1 already has a vector"),
        ("A1 1 nan\n", "line 1: .*not finite"),
        ("A1 1 1e99\n", "line 1: .*not finite"),
        ("3 2\nA1 1 2\n", "line 2: ends after 1 vectors.*announces 3"),
        ("Q1 1 2\n", "no vector for any concept of ailments: its ids look like 'Q1'"),
    ],
)
def test_a_bad_text_file_is_explained(build, ailments, write, content, message):
    with pytest.raises(InputError, match=f"v.txt.*{message}"):
        build(ailments, vectors=write("v.txt", content))


@pytest.mark.parametrize(
    ("tensors", "ids", "message"),
    [
        ({"weight": MATRIX}, None, "JSON list of ids"),
        ({"weight": MATRIX}, IDS[:3], "4 rows, but lists 3 ids"),
        ({"weight": MATRIX / 0}, IDS, "A1 is not finite"),
        ({"A1": torch.ones(2), "A2": torch.ones(3)}, None, "shapes"),
        ({"A1": torch.ones(2, dtype=torch.complex64)}, None, "complex"),
    ],
)
def test_bad_tensors_are_explained(tmp_path, tensors, ids, message):
    save_file(tensors, tmp_path / "v", {"ids": json.dumps(ids)})
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v")
