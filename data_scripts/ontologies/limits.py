"""The most that an ontology may hold, whatever its format."""

from pathlib import Path

from ..errors import InputError
from ..records.ontology import Ontology

MAX_TERMS = 500_000  # of one concept
MAX_TERM_LENGTH = 100_000
MAX_OBO_LINE_LENGTH = 1_000_000
MAX_INHERITED_CATEGORIES = 10_000_000  # over all concepts


def require_indexable(ontology: Ontology, file: Path) -> None:
    """Reading terms costs little. Indexing them and their variants is what these limits bound."""
    for concept in ontology.concepts.values():
        if len(concept.terms) > MAX_TERMS:
            problem = f"has {len(concept.terms):,} terms, past the limit of {MAX_TERMS:,}. Check the ids, or split it."
        elif (length := max(map(len, (concept.name, *concept.terms)))) > MAX_TERM_LENGTH:
            problem = f"has a term of {length:,} characters, past the limit of {MAX_TERM_LENGTH:,}. Remove it."
        else:
            continue
        raise InputError.at(file, None, f"the concept {concept.id[:60]!r} {problem}")
