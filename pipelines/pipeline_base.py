"""What the pipelines share: many inputs are read together, so that windows of like length share a batch."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from transformers import Pipeline

Record = dict[str, Any]
CHARACTERS_AT_ONCE = 200_000
RECORDS_AT_ONCE = 2_000


class GraftedPipeline(Pipeline):
    """One input gives one result, a list gives a list, and any other iterable is streamed, in order."""

    name: ClassVar[str]
    kind: ClassVar[str]  # the config's `task_kind`
    auto_class: ClassVar[str] = "AutoModelForSequenceClassification"
    example: ClassVar[str] = "a string"
    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if (kind := getattr(self.model.config, "task_kind", None)) != self.kind:
            raise ValueError(f"{self.name} needs a model that GraftBERT fine-tuned for {self.kind}, not for {kind}.")
        if getattr(self.tokenizer, "knowledge_fingerprint", "") != self.model.config.knowledge_fingerprint:
            raise ValueError("The tokenizer is not this model's own. Copy the whole checkpoint again.")

    def __call__(self, inputs: Any, *, batch_size: int | None = None) -> Any:
        """`batch_size` counts windows, not inputs."""
        batch_size = batch_size or self._batch_size or 32
        if self._is_single(inputs):
            return next(self._stream([inputs], batch_size))
        results = self._stream(inputs, batch_size)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _is_single(self, inputs: Any) -> bool:
        return isinstance(inputs, str | bytes | Mapping) or not (
            isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
        )

    def _stream(self, inputs: Iterable[Any], batch_size: int) -> Iterator[Any]:
        records, size = [], 0
        for item in inputs:
            records.append(self.preprocess(item))
            if (size := size + len(records[-1]["text"])) >= CHARACTERS_AT_ONCE or len(records) == RECORDS_AT_ONCE:
                yield from map(self.postprocess, self._forward(records, batch_size))
                records, size = [], 0
        yield from map(self.postprocess, self._forward(records, batch_size))

    def _sanitize_parameters(self, **options: Any) -> tuple[Record, Record, Record]:
        if options:
            raise ValueError(
                f"{self.name} has no option {min(options)}. For a stock pipeline and its options, name its task."
            )
        return {}, {}, {}

    def preprocess(self, item: Any) -> Record:
        return {"text": self._text(item if isinstance(item, Mapping) else {"text": item}, "text")}

    def _forward(self, records: list[Record], batch_size: int = 32) -> list[Record]:
        with self.device_placement(), torch.no_grad():
            predictions = self.model.predict(self.tokenizer, records, batch_size=batch_size)
        for record, prediction in zip(records, predictions, strict=True):
            if not (record["text"] + record.get("text_pair", "")).strip():  # a label for no text would mean nothing
                prediction.update({name: _empty(value) for name, value in prediction.items()})
        return predictions

    def postprocess(self, prediction: Record) -> Any:
        return prediction

    def _text(self, item: Any, name: str) -> str:
        if not isinstance(item, Mapping) or not isinstance(item.get(name), str):
            raise ValueError(f"An input of {self.name} is {self.example}, not {item!r:.80}.")
        return item[name]


def _empty(value: Any) -> Any:
    return type(value)() if isinstance(value, list | dict) else None
