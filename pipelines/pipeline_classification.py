"""The class of a document of any length."""

from .pipeline_base import GraftedPipeline


class ClassificationPipeline(GraftedPipeline):
    """A text to its `label` and `score` or, if it may have several, to its `labels` and every label's `scores`."""

    name = "graftbert-classification"
    kind = "classification"
