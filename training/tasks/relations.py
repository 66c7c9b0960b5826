"""Relation classification: one example for each candidate pair of entities."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import cast

from graftbert.data_scripts.records import NO_RELATION
from graftbert.modeling.configuration import Json
from graftbert.modeling.text_records import Prediction, Record, Relation
from graftbert.modeling.text_relations import REVERSED, ordered

from .base import Example, Task, numbered
from .metrics import Scores, f1_scores

Pair = tuple[int, int]


class Relations(Task):
    kind = "relation"
    answer = "relations"
    default_length = 256
    injection_rate_times_width = 0.0128  # at the usual rate, it scores below the plain model on validation
    metric = "f1"
    definition = "micro-averaged F1 over the positive classes; a gold relation that has no candidate pair is a miss"

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> Json:
        types, listed = _argument_types(train), all(record["pairs_listed"] for record in train)
        labels = {label for record in train for labels in _gold(record, types, listed).values() for label in labels}
        has_negatives = not listed or any(
            relation["label"] == NO_RELATION for record in train for relation in record["relations"]
        )
        return numbered([NO_RELATION] * has_negatives + sorted(labels))

    def prepare(self, train: Sequence[Record]) -> None:
        self.tokenizer.argument_types = _argument_types(train)
        self.tokenizer.pairs_listed = all(record["pairs_listed"] for record in train)

    def examples(self, record: Record) -> Iterator[Example]:
        gold, candidates = self._classes(record), dict(self.tokenizer.candidates(record))
        if missed := sum(len(labels) for pair, labels in gold.items() if pair not in candidates):
            self.notes["relations that cross sentences, and so have no candidate pair"] += missed
        label2id = self.model.config.label2id
        for pair, inputs in candidates.items():
            for label in gold.get(pair, [NO_RELATION]):
                if label in label2id:
                    yield Example([inputs], label2id[label])

    def known_labels(self, test: Sequence[Record]) -> set[str]:
        return {label.removesuffix(REVERSED) for label in self.model.config.label2id}

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Prediction]) -> Scores:
        gold, predicted = (
            {((row, r["head"], r["tail"]), r["label"]) for row, record in enumerate(rows) for r in _positives(record)}
            for rows in cast(list[list[Prediction]], [records, predictions])
        )
        return f1_scores(gold, predicted)

    def final_score(self, records: Sequence[Record], predictions: Sequence[Prediction]) -> Scores:
        """Adds how many gold relations are `unreachable`: without a candidate, or a pair's second label."""
        unreachable = 0
        for record in records:
            (document,) = self.tokenizer.documents([record["text"]], link=False)
            candidates, gold = set(self.tokenizer.pairs(document, record)), self._classes(record)
            unreachable += sum(len(labels) - (pair in candidates) for pair, labels in gold.items())
        return {**self.score(records, predictions), "unreachable": unreachable}

    def _classes(self, record: Record) -> dict[Pair, list[str]]:
        return _gold(record, self.tokenizer.argument_types, self.tokenizer.pairs_listed and record["pairs_listed"])


def _positives(record: Record | Prediction) -> list[Relation]:
    return [relation for relation in record["relations"] if relation["label"] != NO_RELATION]


def _argument_types(train: Sequence[Record]) -> list[list[str]]:
    """The pairs of entity types that are related in training, each in its more frequent direction."""
    counts = Counter(
        (record["entities"][relation["head"]]["label"], record["entities"][relation["tail"]]["label"])
        for record in train
        for relation in _positives(record)
    )
    return sorted([a, b] for (a, b), count in counts.items() if (count, b) >= (counts[b, a], a))


def _gold(record: Record, argument_types: list[list[str]], as_listed: bool) -> dict[Pair, list[str]]:
    """The classes of each related pair, in the order in which the model is shown it."""
    gold = defaultdict(set)
    for relation in _positives(record):
        pair = relation["head"], relation["tail"]
        shown = pair if as_listed else ordered(record["entities"], pair, argument_types)
        gold[shown].add(relation["label"] + ("" if shown == pair else REVERSED))
    return {pair: sorted(labels) for pair, labels in gold.items()}
