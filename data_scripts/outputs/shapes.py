"""A result, as the writers take it: what the model was given, and what it adds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NotRequired, Required, TypedDict

from ..records import Record, Relation

if TYPE_CHECKING:
    from graftbert.modeling.text_records import Concept


class Mention(TypedDict):
    """An entity that was given has a `label`; one that was found has an `entity_group`."""

    start: int
    end: int
    label: NotRequired[str]
    entity_group: NotRequired[str]
    concept: NotRequired["Concept"]
    concepts: NotRequired[list[str]]


class Result(TypedDict, total=False):
    id: object
    text: Required[str]
    entities: list[Mention]
    relations: list[Relation]
    label: str
    labels: list[str]
    score: float | None
    scores: dict[str, float]


Results = Iterable[tuple[Record, Result]]  # each input with its result


def label_of(mention: Mention) -> str:
    return mention.get("label") or mention["entity_group"]
