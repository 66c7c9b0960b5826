"""The ontology as a tagger's teacher: its verdicts are an input and, in unlabelled text, the labels."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from graftbert.data_scripts.records import entity
from graftbert.modeling.normalising import Normaliser
from graftbert.modeling.text_layout import read_layout
from graftbert.modeling.text_records import Prediction, Record
from graftbert.modeling.tokenization_documents import DocumentTokenizer

from ..knowledge.dictionary import Dictionary
from ..tasks import Entities, Task
from ..tasks.base import Example, compact
from .common_words import common_words
from .type_counts import Seen, having_seen

logger = logging.getLogger(__name__)

FOLDS = 10
TEXTS_AT_ONCE = 200
UNSURE = 0.25, 0.55  # a match whose concept has such a share of entities teaches nothing
WELL_KNOWN = 0.5  # the dictionary's recall of a type, from which its silence is taken for "not that type"
LABELLED_SHARE, FEWEST_REPEATS = 0.3, 3


@dataclass
class Lessons:
    """`start` knows what was known before the labelled documents, and `seen` what each of them showed."""

    start: Normaliser
    seen: list[Seen]

    def examples(
        self, task: Entities, records: Sequence[Record], texts: Sequence[str]
    ) -> tuple[list[Example], list[str]]:
        """Of labelled `records` and unlabelled `texts`; and the types that only the labels can teach."""
        found: list[Prediction] = [{"entities": []} for _ in records]
        gold = compact(self._labelled(task, records, found))
        recalls = Entities.score(records, found)["per_class"]
        unknown = [label for label, row in recalls.items() if row["support"] and row["recall"] < WELL_KNOWN]
        weak = compact(_unlabelled(task, texts, is_open=bool(unknown) and task.model.config.use_crf))
        repeats = max(round(LABELLED_SHARE * len(weak) / max(len(gold), 1)), FEWEST_REPEATS) if weak else 1
        return gold * repeats + weak, unknown if weak else []

    def _labelled(self, task: Entities, records: Sequence[Record], found: list[Prediction]) -> Iterator[Example]:
        """A document's verdicts, which go in `found`, come from the others' labels. Its own would look infallible."""
        tokenizer, whole = task.tokenizer, task.tokenizer.normaliser
        tokenizer.link("")  # the linker is made now, and stays that of all the documents
        try:
            for fold in range(min(FOLDS, len(records))):
                others = (seen for row, seen in enumerate(self.seen) if row % FOLDS != fold)
                tokenizer.normaliser = having_seen(self.start, others)
                dictionary = Dictionary(tokenizer.normaliser)
                for row in range(fold, len(records), FOLDS):
                    text = records[row]["text"]
                    found[row] = {"entities": dictionary.entities(text, tokenizer.link(text))}
                    yield from task.examples(records[row])
        finally:
            tokenizer.normaliser = whole


def _unlabelled(task: Entities, texts: Sequence[str], *, is_open: bool) -> Iterator[Example]:
    """The dictionary's entities are the labels. A match that it is unsure of may have any tag."""
    normaliser = cast(Normaliser, task.tokenizer.normaliser)
    dictionary, of_entities = Dictionary(normaliser), 1 - normaliser.shares[:, 0]
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        for document in task.tokenizer.documents(texts[start : start + TEXTS_AT_ONCE]):
            found = dictionary.entities(document.text, document.mentions)
            unsure = (m for m in document.mentions if UNSURE[0] < of_entities[m.concept] < UNSURE[1])
            unknown = {word for mention in unsure for word in document.words_in(mention.start, mention.end)}
            entities = [entity(e["start"], e["end"], e["entity_group"]) for e in found]
            yield from task.tagged(document, entities, unknown, is_open=is_open)


def leave_open(task: Task, labels: list[str]) -> None:
    """In unlabelled text, a word that the dictionary passes over is no entity, or one of these types."""
    if labels and task.model.config.use_crf:
        task.model.crf.open_tags = [tag == "O" or tag[2:] in labels for tag in task.labels]
        logger.info(f"The ontology finds too few of these types to teach them: {', '.join(labels)}")


def doubt_common_words(tokenizer: DocumentTokenizer, texts: Sequence[str]) -> None:
    """With labels there is no need: they show which terms are entities."""
    normaliser, linker = cast(Normaliser, tokenizer.normaliser), tokenizer.linker
    if linker is not None and (words := common_words(normaliser, linker, texts)):
        normaliser.learned = replace(normaliser.learned, common_words=words)
        tokenizer.set_dictionary(True)
        logger.info(
            f"These terms are used as common nouns, and are not linked (see --common_words): {', '.join(words)}"
        )


def dictionary_f1(tokenizer: DocumentTokenizer, records: Sequence[Record]) -> float:
    """Of the matches alone, as `evaluate KB --types` gives them but for what labels have shown of the types."""
    own = cast(Normaliser, tokenizer.normaliser)
    dictionary = Dictionary(
        Normaliser(own.lexicon, own.index, replace(own.learned, common_words=[])), tokenizer.abbreviations
    )
    texts = [record["text"] for record in records]
    links = (dictionary if own.learned.common_words else tokenizer).link_unwrapped([read_layout(t).text for t in texts])
    return Entities.score(records, [{"entities": found} for found in map(dictionary.entities, texts, links)])["f1"]
