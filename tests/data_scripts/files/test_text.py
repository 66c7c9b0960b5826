import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.files import text
from graftbert.data_scripts.files.binary import open_binary
from graftbert.data_scripts.files.text import read_lines, read_text

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]
LINES = st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\ufeff")), max_size=5)


@given(
    LINES,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([bytes, *COMPRESSORS]),
)
def test_any_text_survives_any_way_of_saving(tmp_path_factory, lines, end, encoding, compress):
    content = "".join(line + end for line in lines)
    path = tmp_path_factory.getbasetemp() / "saved"
    path.write_bytes(compress(content.encode(encoding)))
    assert list(read_lines(path)) == list(enumerate(lines, 1))
    assert read_text(path) == content


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("content", ["plain\n" * 50_000 + "Ménière’s\n", "é\n", "±\tO\n", "×" * 9, "caf\né"], ids=len)
def test_short_odd_and_late_accents(tmp_path, encoding, content):
    (tmp_path / "a").write_bytes(content.encode(encoding))
    assert read_text(tmp_path / "a") == content


def test_a_character_may_lie_across_two_blocks(tmp_path):
    (tmp_path / "a").write_text(content := "a" * (2**16 - 1) + "≥\tO\n", encoding="utf-8")
    assert read_text(tmp_path / "a") == content


def test_another_8_bit_encoding_is_warned_of_with_a_word_to_judge_by(tmp_path, caplog):
    (tmp_path / "a").write_bytes("a\nno żółć\n".encode("cp1250"))
    read_text(tmp_path / "a")
    assert "a, line 2: read as Windows-1252, giving '¿ó³æ'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("é\nto\n".encode() + "é\n".encode("cp1252"), "line 3: .* mixes encodings"),
        (b"one\n\x81\n", "line 2: holds a NUL or a bad byte"),
        ("one\n".encode("utf-32"), "line 1: holds a NUL"),
        ("one\n".encode("utf-16-le"), "line 1: holds a NUL"),
        (b"one\nt\0wo\n", "line 2: holds a NUL"),
        ("one\ntwo".encode("utf-16")[:-1], "line 2: holds a NUL or a bad byte"),
    ],
)
def test_what_is_not_text_is_refused(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_broken_compression_is_named(tmp_path, compress):
    whole = compress("".join(f"{number}\n" for number in range(5000)).encode())
    path = tmp_path / "a"
    path.write_bytes(whole[:-30])
    with pytest.raises(InputError, match=r"a, line \d+: the compressed file is cut short"):
        read_text(path)
    path.write_bytes(whole[:40] + b"\xff" * 40 + whole[80:])
    with pytest.raises(InputError, match="the compressed file is"), open_binary(path) as stream:
        stream.read()


def test_missing_file_and_endless_line(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="a: cannot be read"):
        read_text(tmp_path / "a")
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 10)
    (tmp_path / "a").write_text("short\n" + "x" * 11)
    with pytest.raises(InputError, match="line 2: the line exceeds 10"):
        read_text(tmp_path / "a")
