"""Relations that a document states between concepts, turned into relations between mentions."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from ..records import Notes
from .standoff import Document, Link, Mention


def concept_ids(cell: str) -> list[str]:
    """`A|B` names two concepts, and `-1` none."""
    return [part.strip() for part in re.split(r"[|,;]", cell) if part.strip() not in ("", "-", "-1")]


def link_mentions(document: Document, relations: Sequence[Link], notes: Notes) -> list[Link]:
    """Link the two concepts' mentions wherever they share a sentence, or else the closest two."""
    if not relations:
        return []
    from graftbert.modeling.sentences import split_sentences

    starts = [start for start, _ in split_sentences(document.text)]
    sentence = {mention.key: bisect_right(starts, mention.spans[0][0]) for mention in document.mentions}
    mentions_of: dict[str, list[Mention]] = defaultdict(list)
    for mention in document.mentions:
        for concept in mention.concepts:
            mentions_of[concept].append(mention)

    links = []
    for relation in relations:
        pairs = [(a, b) for a, b in product(mentions_of[relation.head], mentions_of[relation.tail]) if a is not b]
        chosen = [(a, b) for a, b in pairs if sentence[a.key] == sentence[b.key]]
        if not pairs:
            notes["relations left out because one of their concepts has no mention"] += 1
        elif not chosen:
            notes["relations that no sentence holds, given to the closest two mentions"] += 1
            chosen = [min(pairs, key=lambda pair: abs(pair[0].spans[0][0] - pair[1].spans[0][0]))]
        links += [Link(a.key, b.key, relation.label) for a, b in chosen]
    return links
