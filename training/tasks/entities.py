"""Named-entity recognition."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from graftbert.data_scripts.records import Record
from graftbert.modeling.consistency import made_consistent
from graftbert.modeling.crf import IGNORED
from graftbert.modeling.windows import Document

from ..metrics import Scores, f1_scores
from .base import Example, Task, numbered

logger = logging.getLogger(__name__)


class Entities(Task):
    head = "ForTokenClassification"
    default_length = 128
    metric = "f1"
    definition = "micro-averaged F1 of entities whose type and character span match the corpus's own exactly"

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> dict[str, Any]:
        types = sorted({entity["label"] for record in train for entity in record["entities"]})
        return numbered(["O", *(f"{prefix}-{name}" for name in types for prefix in "BI")], problem_type=None)

    def examples(self, record: Record) -> Iterator[Example]:
        (document,) = self.tokenizer._documents([record["text"]])
        tags = word_tags(document, record["entities"])
        if unreachable := _count_unreachable(document, record["entities"], tags):
            why = "nested, ending inside a word, or across list items"
            self.notes[f"entities that no tagging of words can give ({why})"] += unreachable
        label2id, unit_starts = self.model.config.label2id, {unit.start for unit in document.units}
        for words, first_pieces, inputs in self.tokenizer._windows(document, items_apart=True):
            labels = [IGNORED] * len(inputs["input_ids"])
            for word, piece in zip(words, first_pieces, strict=True):
                opens = word == words.start or word in unit_starts  # perhaps in the middle of an entity
                tag = f"B-{tags[word][2:]}" if opens and tags[word] != "O" else tags[word]
                labels[piece] = label2id.get(tag, IGNORED)
            if words:
                yield {**inputs, "labels": labels}

    def choose_consistency(self, records: Sequence[Record], predictions: list[Record]) -> list[Record]:
        """Turn `consistent_entities` on if it improves these validation predictions, and return the better ones."""
        consistent = []
        for record, prediction in zip(records, predictions, strict=True):
            (document,) = self.tokenizer._documents([record["text"]], link=False)
            consistent.append({"entities": made_consistent(document, prediction["entities"])})
        before, after = (self.score(records, own)["f1"] for own in (predictions, consistent))
        self.model.config.consistent_entities = helps = after > before
        logger.info(
            f"Chose --consistent_entities {str(helps).lower()}: validation F1 {after:.4f} with, {before:.4f} without"
        )
        return consistent if helps else predictions

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Record]) -> Scores:
        gold, predicted = (
            {((row, e["start"], e["end"]), e[label]) for row, record in enumerate(rows) for e in record["entities"]}
            for rows, label in ((records, "label"), (predictions, "entity_group"))
        )
        return f1_scores(gold, predicted)

    def final_score(self, records: Sequence[Record], predictions: Sequence[Record]) -> Scores:
        """Adds `seqeval_f1`, over word tags as most papers report it, and how many gold entities are `unreachable`."""
        from ..seqeval_metric import Seqeval

        references, guesses, unreachable = [], [], 0
        for record, prediction in zip(records, predictions, strict=True):
            (document,) = self.tokenizer._documents([record["text"]], link=False)
            references.append(word_tags(document, record["entities"]))
            guesses.append(word_tags(document, [{**e, "label": e["entity_group"]} for e in prediction["entities"]]))
            unreachable += _count_unreachable(document, record["entities"], references[-1])
        seqeval = Seqeval(keep_in_memory=True).compute(predictions=guesses, references=references)
        return {**self.score(records, predictions), "seqeval_f1": seqeval["f1"], "unreachable": unreachable}


def word_tags(document: Document, entities: Sequence[Record]) -> list[str]:
    """IOB2 tags. An entity takes every word that it touches; where entities overlap, the longest wins."""
    tags = ["O"] * len(document.starts)
    for entity in sorted(entities, key=lambda entity: (entity["start"] - entity["end"], entity["start"])):
        words = document.words_in(entity["start"], entity["end"])
        if words and all(tags[word] == "O" for word in words):
            tags[words.start : words.stop] = _tagged(entity["label"], words)
    return tags


def _tagged(label: str, words: range) -> list[str]:
    return [f"B-{label}"] + [f"I-{label}"] * (len(words) - 1)


def _count_unreachable(document: Document, entities: Sequence[Record], tags: list[str]) -> int:
    def is_reached(start: int, end: int, label: str) -> bool:
        words = document.words_in(start, end)
        goes_on = tags[words.stop : words.stop + 1] == [f"I-{label}"]
        is_tagged = tags[words.start : words.stop] == _tagged(label, words) and not goes_on
        return is_tagged and document.span_of(words) == (start, end) and document.is_in_one_unit(words)

    return sum(not is_reached(*span) for span in {(e["start"], e["end"], e["label"]) for e in entities})
