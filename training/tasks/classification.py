"""Text classification, with one label a text or several. A long text is read through all its windows."""

from collections.abc import Iterator, Sequence
from typing import Any

from graftbert.data_scripts.records import Record, labels_of

from ..metrics import Scores, accuracy_scores, f1_scores
from .base import Example, Task, numbered

MULTI_LABEL = "multi_label_classification"


class Classification(Task):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        self.multi_label = model.config.problem_type == MULTI_LABEL
        self.metric, self.definition = (
            ("f1", "micro-averaged F1 over every (text, label) pair")
            if self.multi_label
            else ("accuracy", "the share of texts given their gold label")
        )

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> dict[str, Any]:
        labels = sorted({label for record in train for label in labels_of(record)})
        return numbered(labels, MULTI_LABEL) if "labels" in train[0] else numbered(labels)

    def examples(self, record: Record) -> Iterator[Example]:
        label2id = self.model.config.label2id
        if self.multi_label:
            target = [float(label in record["labels"]) for label in sorted(label2id, key=label2id.get)]
            yield {"windows": self._windows(record), "labels": target}
        elif record["label"] in label2id:
            yield {"windows": self._windows(record), "labels": label2id[record["label"]]}

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Record]) -> Scores:
        if all("label" in record for record in (*records, *predictions)):
            return accuracy_scores([record["label"] for record in records], [guess["label"] for guess in predictions])
        gold, predicted = (
            {(row, label) for row, record in enumerate(rows) for label in labels_of(record)}
            for rows in (records, predictions)
        )
        return f1_scores(gold, predicted)

    def _windows(self, record: Record) -> list[Example]:
        (document,) = self.tokenizer._documents([record["text"]])
        return [window.inputs for window in self.tokenizer._windows(document)]
