"""Write predictions as one HTML page, which needs no other file and runs no script."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import pairwise

from ..records import Record

COLOURS = 8


def html_page(results: Iterable[tuple[Record, Record]]) -> Iterator[str]:
    """Takes each input with its result, and streams the page. All text is escaped by the template engine."""
    from jinja2 import Template

    source = files(__package__).joinpath("templates", "page.html").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    colours: dict[str, int] = {}
    counts: Counter[str] = Counter()

    def colour(label: str) -> int:
        return colours.setdefault(label, len(colours) % COLOURS)

    def views() -> Iterator[Record]:
        for _, result in results:
            view = _view(result)
            counts.update(item["label"] for item in (*view["entities"], *view["relations"]))
            counts.update(label for label, _, is_chosen in view["verdicts"] if is_chosen)
            yield view

    return template.generate(records=views(), counts=counts, colour=colour)


def _view(result: Record) -> Record:
    entities = [
        {
            **entity,
            "number": number,
            "word": result["text"][entity["start"] : entity["end"]],
            "label": entity.get("label") or entity["entity_group"],
        }
        for number, entity in enumerate(result.get("entities", []), 1)
    ]
    return {
        **result,
        "entities": entities,
        "relations": result.get("relations", []),
        "is_numbered": "relations" in result,
        "stretches": _stretches(result["text"], entities),
        "verdicts": _verdicts(result),
    }


def _stretches(text: str, entities: list[Record]) -> Iterator[tuple[str, Record | None, list[Record]]]:
    """The text, cut at each entity's edges: each stretch, the innermost entity over it, and those it ends."""
    starting = defaultdict(list)
    for entity in sorted(entities, key=lambda entity: -entity["end"]):
        starting[entity["start"]].append(entity)
    over: list[Record] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *(entity["end"] for entity in entities)})):
        over = [entity for entity in over if entity["end"] > start] + starting[start]
        yield text[start:end], over[-1] if over else None, [entity for entity in over if entity["end"] == end]


def _verdicts(result: Record) -> list[tuple[str, float, bool]]:
    """What is said of the text as a whole: each label, its score and whether it was chosen."""
    if "scores" in result:
        ranked = sorted(result["scores"].items(), key=lambda item: -item[1])
        return [(label, score, label in result["labels"]) for label, score in ranked]
    if result.get("score") is None:
        return []
    return [(result.get("label", "similarity"), result["score"], True)]
