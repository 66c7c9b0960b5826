"""BC5CDR: chemicals and diseases in 1,500 PubMed abstracts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..formats.pubtator import read_pubtator
from ..records import Notes, Record
from .builder import CorpusBuilder
from .locating import one_a_split

SETS = {"train": "Training", "validation": "Development", "test": "Test"}
ONLY_LABEL = {"bc5-chemical": "Chemical", "bc5-disease": "Disease"}


class BC5CDR(CorpusBuilder):
    title = "BC5CDR"
    kind = "ner"
    labels = ("Chemical", "Disease")
    licence = "public domain"
    citation = (
        "Li et al. (2016). BioCreative V CDR task corpus: a resource for chemical disease relation extraction. "
        "Database."
    )
    homepage = "https://github.com/JHnlp/BioCreative-V-CDR-Corpus"
    expected_files = "CDR_TrainingSet.PubTator.txt and its siblings, their BioC twins, or train.tsv and so on in CoNLL"
    url = "https://huggingface.co/datasets/bigbio/bc5cdr/resolve/6ba1463320d003e8232dfa0c3ee9aaa2559998ec/CDR_Data.zip"
    sha256 = "0a359a7f038d283a7b05b084fa73de014e7410e1f5d7034bf3fd01f016fc2444"

    def locate(self, files: Sequence[Path]) -> dict[str, list[Path]]:
        return one_a_split(files, {split: rf"CDR_{name}Set\.PubTator\.txt" for split, name in SETS.items()})

    def read(self, split: str, files: Sequence[Path], notes: Notes) -> Iterator[Record]:
        only = ONLY_LABEL.get(self.task)
        for record in read_pubtator(files[0], "ner", notes):
            yield record | {"entities": [entity for entity in record["entities"] if only in (None, entity["label"])]}
