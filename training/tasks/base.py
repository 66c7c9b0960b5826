"""What every kind of task provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record

from ..metrics import METRICS_BESIDE, Scores

Example = dict[str, Any]  # unpadded inputs, and `labels`


class Task(ABC):
    """A model and its tokenizer, put to one kind of work. `notes` counts whatever could not be used in full."""

    head: ClassVar[str] = "ForSequenceClassification"
    default_length: ClassVar[int] = 512
    metric: str
    definition: str

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.notes: Counter[str] = Counter()

    @classmethod
    @abstractmethod
    def head_settings(cls, train: Sequence[Record]) -> dict[str, Any]:
        """The config's labels and problem type, inferred from the training records."""

    def prepare(self, train: Sequence[Record]) -> None:  # noqa: B027
        """Fit whatever else the training records decide, before any example is made."""

    @abstractmethod
    def examples(self, record: Record) -> Iterator[Example]: ...

    def predict(self, records: Sequence[Record], batch_size: int) -> list[Record]:
        """For each record, the fields that the model adds to it. Gold labels are not read."""
        return self.model.predict(self.tokenizer, records, batch_size=batch_size, notes=self.notes)

    @staticmethod
    @abstractmethod
    def score(records: Sequence[Record], predictions: Sequence[Record]) -> Scores: ...

    def final_score(self, records: Sequence[Record], predictions: Sequence[Record]) -> Scores:
        """`score`, with any measure too slow to take at every epoch."""
        return self.score(records, predictions)

    def metric_names(self) -> tuple[str, ...]:
        return METRICS_BESIDE[self.metric]


def numbered(labels: Sequence[str], problem_type: str | None = "single_label_classification") -> dict[str, Any]:
    if len(labels) < (1 if problem_type == "multi_label_classification" else 2):
        found = f"only the label {labels[0]!r}" if labels else "no label"
        raise InputError(f"The training data has {found}, so there is nothing to learn. Check its labels.")
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
        "problem_type": problem_type,
    }
