"""Tasks on two sentences: similarity, as a regression, and natural language inference."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import torch

from graftbert.modeling.configuration import Json
from graftbert.modeling.text_records import Prediction, Record

from .base import Example, Task, numbered
from .metrics import Scores, accuracy_scores, correlation_scores


class Similarity(Task):
    kind = "similarity"
    answer = "score"
    injection_rate_times_width = 0.0128  # at the usual rate, it scores below the plain model on validation
    metric = "pearson"
    definition = "Pearson's correlation between the predicted and the gold similarities"

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> Json:
        return {"id2label": {0: "similarity"}, "label2id": {"similarity": 0}, "problem_type": "regression"}

    def prepare(self, train: Sequence[Record]) -> None:
        # A new head starts at the mean score, or a small corpus would spend its few steps getting there.
        if not self.model.classifier.bias.any():
            torch.nn.init.constant_(self.model.classifier.bias, fmean(record["score"] for record in train))
            if self.model.config.pooled_size == 1:  # a cosine, which the head must not turn upside down
                torch.nn.init.ones_(self.model.classifier.weight)

    def examples(self, record: Record) -> Iterator[Example]:
        yield Example([self.tokenizer.pair_inputs(record, self.notes)], float(record["score"]))

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Prediction]) -> Scores:
        return correlation_scores([record["score"] for record in records], [guess["score"] for guess in predictions])


class Inference(Task):
    kind = "nli"
    metric = "accuracy"
    definition = "the share of pairs given their gold label"

    @classmethod
    def head_settings(cls, train: Sequence[Record]) -> Json:
        return numbered(sorted({record["label"] for record in train}))

    def examples(self, record: Record) -> Iterator[Example]:
        if record["label"] in self.model.config.label2id:
            yield Example([self.tokenizer.pair_inputs(record, self.notes)], self.model.config.label2id[record["label"]])

    @staticmethod
    def score(records: Sequence[Record], predictions: Sequence[Prediction]) -> Scores:
        return accuracy_scores([record["label"] for record in records], [guess["label"] for guess in predictions])
