"""Entities in documents of any length."""

from .pipeline_base import Fields, GraftedPipeline


class EntityPipeline(GraftedPipeline):
    """A text to its entities: `entity_group`, `word`, `start`, `end`, `score` and, where one is likely, `concept`.

    It takes `candidates` and `min_concept_score`. With `given_entities=True`, an input brings its own `entities`.
    """

    name = "graftbert-entities"
    kind = "ner"
    auto_class = "AutoModelForTokenClassification"
    options = ("given_entities", "candidates", "min_concept_score")

    def postprocess(self, prediction: Fields) -> list[Fields]:
        return prediction["entities"]
