"""The rules for edges that all readers share."""

from collections.abc import Collection, Iterable

from .ontology import ALL_RELATIONS, IS_A, Ontology, Triple


class RelationChoice:
    """The relations that the user asked for: `None` is the hierarchy alone. It remembers the names that it met."""

    def __init__(self, names: Collection[str] | None) -> None:
        self.names = {IS_A} if names is None else set(names)
        self.met: set[str] = set()

    def wants(self, relation: str) -> bool:
        self.met.add(relation)
        return relation in self.names or ALL_RELATIONS in self.names


def connect(ontology: Ontology, triples: Iterable[Triple], relations: RelationChoice) -> None:
    """Give an ontology whose concepts are all read its edges, counting those that are left out."""
    concepts, skipped = ontology.concepts, ontology.skipped
    kept: dict[Triple, None] = {}
    for head, relation, tail in triples:
        if not relations.wants(relation):
            skipped["edges of relations not asked for"] += 1
        elif head not in concepts or tail not in concepts:
            skipped["edges to concepts outside the source"] += 1
        elif head == tail:
            skipped["self-loops"] += 1
        elif (head, relation, tail) in kept:
            skipped["repeated edges"] += 1
        else:
            kept[concepts[head].id, relation, concepts[tail].id] = None  # the concepts' own strings, not copies
    ontology.triples = list(kept)
