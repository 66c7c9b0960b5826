import gzip
import os

import pytest

from graftbert.data_scripts import InputError
from graftbert.data_scripts.corpora.corpus import Corpus
from graftbert.data_scripts.ontologies import read_ontologies

JATS = """<?xml version="1.0"?><!DOCTYPE article SYSTEM "absent.dtd"><article><front><article-meta>
<abstract><p>Blue <italic>toe</italic> fever.</p></abstract></article-meta></front>
<body><sec><title>Methods</title><p>See<fig><p>A caption</p></fig>H<sub>2</sub>O.</p></sec></body>
<back><ack><p>Thanks</p></ack></back></article>"""
PUBMED = """<PubmedArticleSet><PubmedArticle><MedlineCitation><Article><ArticleTitle>A <i>title</i></ArticleTitle>
<Abstract><AbstractText>Its abstract.</AbstractText></Abstract>
</Article></MedlineCitation></PubmedArticle></PubmedArticleSet>"""


def test_a_folder_of_mixed_formats(tmp_path):
    (tmp_path / "a.txt").write_bytes("Fièvre\r\n \r\nNA\r\n".encode("utf-16"))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b'{"id": 1, "text": "One"}\n\n{"Text": "Two"}\n'))
    (tmp_path / "c.nxml").write_text(JATS)
    (tmp_path / "d.xml").write_text(PUBMED)
    assert list(Corpus(tmp_path)) == [
        "Fièvre",
        "NA",
        "One",
        "Two",
        "Blue toe fever.",
        "See H2O.",
        "A title",
        "Its abstract.",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n", "holds no text"),
        ("a.jsonl", '{"text": "a"}\n{"text": 3}', "line 2"),
        ("a.csv", "id,text", "is not read as a corpus"),
        ("a.xml", "<collection/>", "neither PubMed's nor JATS"),
    ],
)
def test_what_is_no_corpus_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        list(Corpus(tmp_path / name))


def test_real_pubmed_records(shared_data):
    paragraphs = list(Corpus(shared_data / "text" / "pubmed-xml"))
    assert len(paragraphs) > 9 and not any("</" in paragraph for paragraph in paragraphs)


def test_a_pipe_is_refused_since_it_can_be_read_only_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for read in (Corpus, lambda path: read_ontologies([path])):
        with pytest.raises(InputError, match="is a pipe"):
            read(tmp_path / "pipe")
