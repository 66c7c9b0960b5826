"""Relations between the given entities of a text."""

from .pipeline_base import WITH_ENTITIES, Fields, GraftedPipeline


class RelationPipeline(GraftedPipeline):
    """A text and its entities to typed pairs: `head` and `tail`, which index the entities, `label` and `score`.

    The entities may be an entity pipeline's output, whose `entity_group` stands for `label`.
    """

    name = "graftbert-relations"
    kind = "relation"
    example = WITH_ENTITIES

    def preprocess(self, item: object) -> Fields:
        return self._with_entities(item, needs_labels=True)

    def postprocess(self, prediction: Fields) -> list[Fields]:
        return prediction["relations"]
