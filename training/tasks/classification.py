"""Text classification, with one label a text or several. A long text is read through all its windows."""

from collections.abc import Iterator, Sequence

from transformers import PreTrainedModel

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import labels_of
from graftbert.modeling.configuration import Json
from graftbert.modeling.text_records import Prediction, Record
from graftbert.modeling.tokenization_documents import DocumentTokenizer

from ..core.options import Given
from ..grafting.architectures import Architecture
from .base import Example, Task, numbered
from .metrics import Scores, accuracy_scores, f1_scores

MULTI_LABEL = "multi_label_classification"


class Classification(Task):
    kind = "classification"

    def __init__(self, model: PreTrainedModel, tokenizer: DocumentTokenizer) -> None:
        super().__init__(model, tokenizer)
        self.multi_label = model.config.problem_type == MULTI_LABEL
        self.metric, self.definition = (
            ("f1", "micro-averaged F1 over every (text, label) pair")
            if self.multi_label
            else ("accuracy", "the share of texts given their gold label")
        )

    @classmethod
    def refuse_unworkable(cls, given: Given, architecture: Architecture) -> None:
        super().refuse_unworkable(given, architecture)
        if given.get("train_sampling_strategy") == "batch_rebalance":
            raise InputError("--train_sampling_strategy batch_rebalance cannot measure texts of several windows.")

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> Json:
        labels = sorted({label for record in train for label in labels_of(record)})
        return numbered(labels, MULTI_LABEL) if "labels" in train[0] else numbered(labels)

    @classmethod
    def metric_for(cls, record: Record) -> str:
        return "accuracy" if "label" in record else "f1"

    def examples(self, record: Record) -> Iterator[Example]:
        label2id = self.model.config.label2id
        windows = [window.inputs for window in self.tokenizer.windows(*self.tokenizer.documents([record["text"]]))]
        if self.multi_label:
            target = [float(label in record["labels"]) for label in sorted(label2id, key=label2id.get)]
            yield Example(windows, target)
        elif record["label"] in label2id:
            yield Example(windows, label2id[record["label"]])

    def known_labels(self, test: Sequence[Record]) -> set[str]:
        if "labels" in test[0] and not self.multi_label:
            raise InputError("The model gives a text one label, but the test data gives some texts several.")
        return super().known_labels(test)

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Prediction]) -> Scores:
        if all("label" in record for record in (*records, *predictions)):
            return accuracy_scores([record["label"] for record in records], [guess["label"] for guess in predictions])
        gold = {(row, label) for row, record in enumerate(records) for label in labels_of(record)}
        predicted = {(row, label) for row, guess in enumerate(predictions) for label in guess["labels"]}
        return f1_scores(gold, predicted)
