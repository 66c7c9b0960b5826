"""Similarity and inference on pairs of sentences."""

from .pipeline_base import Fields, GraftedPipeline


class _PairPipeline(GraftedPipeline):
    example = '{"text": …, "text_pair": …}, or a tuple of two strings'

    def _is_single(self, inputs: object) -> bool:
        is_pair = isinstance(inputs, tuple) and any(isinstance(text, str) for text in inputs)
        return is_pair or super()._is_single(inputs)

    def preprocess(self, item: object) -> Fields:
        if isinstance(item, tuple | list) and len(item) == 2:
            item = {"text": item[0], "text_pair": item[1]}
        return {name: self._text(item, name) for name in ("text", "text_pair")}


class SimilarityPipeline(_PairPipeline):
    """A pair to its `score`, on the scale of the training data."""

    name = "graftbert-similarity"
    kind = "similarity"


class InferencePipeline(_PairPipeline):
    """A premise and a hypothesis to their `label` and its `score`."""

    name = "graftbert-inference"
    kind = "nli"
