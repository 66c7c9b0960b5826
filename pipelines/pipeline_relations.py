"""Relations between the given entities of a text."""

from collections.abc import Mapping
from numbers import Integral

from .pipeline_base import Fields, GraftedPipeline


class RelationPipeline(GraftedPipeline):
    """A text and its entities to typed pairs: `head` and `tail`, which index the entities, `label` and `score`.

    The entities may be an entity pipeline's output, whose `entity_group` stands for `label`.
    """

    name = "graftbert-relations"
    kind = "relation"
    example = '{"text": …, "entities": [{"start": 0, "end": 7, "label": "DRUG"}, …]}'

    def preprocess(self, item: object) -> Fields:
        text = self._text(item, "text")
        if not isinstance(item, Mapping) or not isinstance(item.get("entities"), list | tuple):
            raise ValueError(f'"entities" is missing, or is no list. An input of {self.name} is {self.example}.')
        return {"text": text, "entities": [_entity(entity, len(text)) for entity in item["entities"]]}

    def postprocess(self, prediction: Fields) -> list[Fields]:
        return prediction["relations"]


def _entity(given: object, length: int) -> Fields:
    fields = given if isinstance(given, Mapping) else {}
    start, end, label = fields.get("start"), fields.get("end"), fields.get("label", fields.get("entity_group"))
    if isinstance(start, Integral) and isinstance(end, Integral) and 0 <= int(start) < int(end) <= length and label:
        return {"start": int(start), "end": int(end), "label": str(label)}
    raise ValueError(f"{given!r:.80} needs a label, and a start and an end within the text's {length} characters.")
