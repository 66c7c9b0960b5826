"""Entities in documents of any length."""

from .pipeline_base import Fields, GraftedPipeline


class EntityPipeline(GraftedPipeline):
    """A text to its entities: `entity_group`, `word`, `start`, `end`, `score` and, where one is linked, `concept`."""

    name = "graftbert-entities"
    kind = "ner"
    auto_class = "AutoModelForTokenClassification"

    def postprocess(self, prediction: Fields) -> list[Fields]:
        return prediction["entities"]
