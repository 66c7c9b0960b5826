"""Ask by hierarchy: which mentions lie under some concepts, and what stands above a concept."""

import logging
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

from ..errors import InputError
from .shapes import Result, concepts_of

if TYPE_CHECKING:
    import numpy as np

    from graftbert.modeling import Lexicon

logger = logging.getLogger(__name__)


class Branches:
    """The concepts at or below those that `under` names, by any parent. Without names, all."""

    def __init__(self, lexicon: "Lexicon", under: Sequence[str] | None) -> None:
        assert lexicon.hierarchy is not None
        self.lexicon, self.hierarchy = lexicon, lexicon.hierarchy
        self.inside = self.hierarchy.below(c for name in under for c in self._named(name.strip())) if under else None
        self.counts: Counter[str] = Counter()

    def holds(self, concept_id: str) -> bool:
        return self.inside is None or bool(self.inside[self.lexicon.resolve(concept_id)])

    def count(self, ids: Sequence[str], mentions: int = 1) -> bool:
        """Whether mentions with these concepts are kept. A composite one is, for any one of them."""
        is_placed, is_kept = any(map(self.lexicon.resolve, ids)), any(map(self.holds, ids))
        self.counts["unplaced" if not is_placed else "kept" if is_kept else "elsewhere"] += mentions
        return is_kept

    def within(self, result: Result) -> Result:
        """The result with only those mentions or, for a relation model, with only the relations of one of them."""
        kept = [self.count([concept["id"] for concept in concepts_of(entity)]) for entity in result["entities"]]
        if "relations" in result:
            return {**result, "relations": [r for r in result["relations"] if kept[r["head"]] or kept[r["tail"]]]}
        return {**result, "entities": [e for e, is_kept in zip(result["entities"], kept, strict=True) if is_kept]}

    def log(self) -> None:
        kept, total, unplaced = (f"{n:,}" for n in (self.counts["kept"], self.counts.total(), self.counts["unplaced"]))
        if self.inside is not None:
            logger.info("--under keeps %s of %s mentions.", kept, total)
        if self.counts["unplaced"]:
            fate = "counted as they are" if self.inside is None else "left out"
            logger.warning("Mentions without a concept in the hierarchy, which are %s: %s", fate, unplaced)

    def rolled_up(self, concept_id: str, level: int) -> list[tuple[str, str]]:
        """The id and name at `level` of each path from the top to a concept, or its own where a path is shorter.

        Only those in the branches are given. Where a branch starts below `level`, its top stands in.
        """
        if not (concept := self.lexicon.resolve(concept_id)):
            return []
        parents = {node: self.hierarchy.parents.row(node) for node in self.hierarchy.ancestors(concept)}
        found = {node for node, above in parents.items() if not above}
        for _ in range(min(level, len(parents)) - 1):
            found = {node for node, above in parents.items() if not found.isdisjoint(above)} | (found & {concept})
        numbers = self._tree_numbers(concept)
        if (inside := self.inside) is not None:
            tops = {node for node, above in parents.items() if inside[node] and not inside[above].any()}
            found = {node for node in found if inside[node]} or tops
            starts = tuple(f"{number}." for top in tops for number in self._tree_numbers(top))
            numbers = [number for number in numbers if f"{number}.".startswith(starts)]
        # In MeSH, a parent has places that its child does not share: Pain is a Sensation, but no natural science.
        places = {".".join(number.split(".")[:level]) for number in numbers}
        found = {node for node in found if not places.isdisjoint(self._tree_numbers(node))} or found
        return [(self.lexicon.concept_id(node), self.lexicon.concept_name(node)) for node in sorted(found or {concept})]

    def _tree_numbers(self, concept: int) -> list[str]:
        """A supplementary record has none of its own. It stands wherever its headings do."""
        own, parents = self.hierarchy.groups(concept, "branches"), self.hierarchy.parents.row(concept)
        above = [number for parent in parents for number in self.hierarchy.groups(parent, "branches")]
        return above if set(own) <= set(above) else own

    def _named(self, name: str) -> list[int]:
        """By the first way that gives any: an id, a tree number, a concept's name, a category, or a synonym."""
        lexicon, folded = self.lexicon, name.casefold()
        by_id = lexicon.resolve(name) or lexicon.resolve(name.upper())
        if found := [by_id] if by_id else _true(self.hierarchy.in_group(name, "branches")):
            return found
        names = [lexicon.concept_name(concept).casefold() for concept in range(1, len(lexicon) + 1)]
        found = [concept for concept, own in enumerate(names, 1) if own == folded]
        if found := found or _true(self.hierarchy.in_group(name, "categories")):
            return found
        from graftbert.modeling import Linker

        for start, end, concept in Linker(lexicon).link(name):
            if (start, end) == (0, len(name)):
                meant = lexicon.concept_name(concept), lexicon.concept_id(concept)
                logger.info("--under %r is taken for %s (%s).", name, *meant)
                return [concept]
        near = get_close_matches(folded, {own for own in names if own[:1] == folded[:1]}, cutoff=0.7)
        guesses = " or ".join(repr(lexicon.concept_name(names.index(own) + 1)) for own in near)
        advice = f"Did you mean {guesses}?" if near else "Put a name of several words in quotes."
        raise InputError(f"--under {name!r} is no tree number, id or name of a concept in this ontology. {advice}")


def _true(mask: "np.ndarray") -> list[int]:
    return mask.nonzero()[0].tolist()
