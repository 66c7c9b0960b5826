"""A result, as the writers take it: what the model was given, and what it adds."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NotRequired, Required, TypedDict, cast

from ..records import KEPT, Record, Relation, extras, normalise

if TYPE_CHECKING:
    from graftbert.modeling.text_records import Concept


class Mention(TypedDict):
    """An entity that was given has a `label`; one that was found has an `entity_group`."""

    start: int
    end: int
    label: NotRequired[str]
    entity_group: NotRequired[str]
    concept: NotRequired["Concept"]
    concepts: NotRequired["list[str] | list[Concept]"]
    score: NotRequired[float]


class Named(TypedDict):
    """A concept of a mention. One that was given may have an id alone."""

    id: str
    name: NotRequired[str]
    score: NotRequired[float]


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


def concepts_of(mention: Mention) -> list[Named]:
    """A model's entity has a `concept` or, if it is composite, `concepts`. One read from PubTator has a list of ids."""
    several = mention.get("concepts")
    given: list[object] = [*several] if isinstance(several, list) and several else [mention.get("concept")]
    named = ({"id": one} if isinstance(one, str) else one for one in given)
    return [cast(Named, one) for one in named if isinstance(one, dict) and isinstance(one.get("id"), str)]


def kept_cells(record: Record) -> dict[str, object]:
    return cast(dict[str, object], extras(record).get(KEPT, {}))


def kept_names(names: Iterable[str], taken: Collection[str]) -> list[str]:
    """The input's `label` becomes `input_label` where the result has a `label` of its own."""
    used, renamed = set(taken), []
    for name in names:
        while normalise(name) in used:
            name = f"input_{name}"
        used.add(normalise(name))
        renamed.append(name)
    return renamed
