"""An ontology's terms, indexed in flat arrays so that millions of them load at once.

A term is known by a 64-bit key that can be extended one word at a time:

    key(w₁ … wₙ) = key(w₁ … wₙ₋₁) · shift(wₙ) + hash(wₙ)   (mod 2⁶⁴)

Whole terms are found by binary search. A bit filter over all their prefixes tells the linker when to stop extending;
its false positives cost a step, never a wrong match.
"""

import hashlib
import json
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .linking_hierarchy import Hierarchy, Place, pack, unpack
from .linking_words import MATCHINGS, NORMALIZED, WORD_PATTERNS, needs_its_case, unaccented, word_parts

LEXICON_FILE = "lexicon.safetensors"
FORMAT_VERSION = 2  # it links by wider rules: of words in `linking_words`, and of short forms
KEY_MASK = 2**64 - 1

_NAME, _SYNONYM, _VARIANT = range(3)
_PLACES = "hierarchy."
_BASE = 0x9E3779B97F4A7C15
_FILTER_BITS_PER_PREFIX = 16
_KEY_FILTER_SHIFT = 64 - 23  # a table of 8 MB


class Lexicon:
    """Concepts are numbered from 1 in the order given; 0 means "no concept". An older one has no `hierarchy`."""

    def __init__(
        self,
        arrays: dict[str, np.ndarray],
        matching: str,
        hierarchy: Hierarchy | None = None,
        version: int = FORMAT_VERSION,
    ) -> None:
        self._arrays = arrays
        self.matching = matching
        self.hierarchy = hierarchy
        self.version, self.word_rules = version, _word_rules(matching, version)

    @classmethod
    def build(
        cls,
        entries: Iterable[tuple[str, str, Sequence[str]]],
        *,
        matching: str = "normalized",
        variants: Callable[[str, str], Iterable[str]] = lambda concept_id, term: (),
        version: int | None = None,
    ) -> "Lexicon":
        """Index `(id, name, terms)` entries, and the `variants` of each id's terms.

        A shared term goes to the concept that it names, then to one that lists it, then to the lower id.
        """
        if matching not in MATCHINGS:
            raise ValueError(f"matching must be one of {', '.join(MATCHINGS)}, not {matching!r}.")
        version = version or FORMAT_VERSION
        ids, names, all_terms = [], [], []
        keys, prefixes, concepts, ranks = array("Q"), array("Q"), array("i"), array("b")
        for concept, (concept_id, name, terms) in enumerate(entries, start=1):
            ids.append(concept_id)
            names.append(name)
            all_terms.append(list(terms))
            spellings = dict.fromkeys((variant for term in terms for variant in variants(concept_id, term)), _VARIANT)
            for term, rank in (spellings | {term: _NAME if term == name else _SYNONYM for term in terms}).items():
                if steps := _prefix_keys(term.strip(), _word_rules(matching, version)):
                    prefixes.extend(steps)
                    keys.append(steps[-1])
                    concepts.append(concept)
                    ranks.append(rank)

        id_rank = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
        order = np.lexsort((id_rank[np.asarray(concepts) - 1], ranks, keys))
        distinct_keys, winners = np.unique(np.asarray(keys)[order], return_index=True)
        distinct_prefixes = np.unique(prefixes)
        bits = np.zeros(_FILTER_BITS_PER_PREFIX * (len(distinct_prefixes) + 1), dtype=bool)
        bits[distinct_prefixes % np.uint64(len(bits))] = True
        arrays = {
            "keys": distinct_keys,
            "concepts": np.asarray(concepts)[order[winners]],
            "prefix_filter": np.packbits(bits, bitorder="little"),
            "num_concepts": np.array([len(ids)]),
            "ids": pack(ids),
            "names": pack(names),
            # The linker needs only the keys. The terms stay, so that other matching rules can index them again.
            "terms": pack(all_terms),
        }
        return cls(arrays, matching, version=version)

    def extended(
        self,
        entries: Iterable[tuple[str, str, Sequence[str]]],
        old_terms: Sequence[Sequence[str]],
        *,
        variants: Callable[[str, str], Iterable[str]],
    ) -> "Lexicon":
        """What `build` would give with more terms and concepts, at the cost of those alone.

        Args:
            entries: Concepts with all their terms. New ones are numbered after the others.
            old_terms: What `terms` gives.
        """
        build = partial(type(self).build, matching=self.matching, variants=variants, version=self.version)
        ids, names, terms, numbers = list(self._ids), list(self._names), list(old_terms), dict(self._numbers)
        additions = []
        for concept_id, name, own in entries:
            if (number := numbers.setdefault(concept_id, len(ids) + 1)) > len(ids):
                ids.append(concept_id)
                names.append(name)
                terms.append([])
            had, terms[number - 1] = set(terms[number - 1]), own
            additions.append((concept_id, name, [term for term in own if term not in had]))

        # Only a term's present owner can keep it from a newcomer.
        keys = build(additions)._arrays["keys"]  # noqa: SLF001
        owners = self.look_up(keys).tolist()
        rivals = [0, *sorted({*owners, *(numbers[own] for own, _, more in additions if more)} - {0})]
        contest = build((ids[n - 1], names[n - 1], terms[n - 1]) for n in rivals[1:])
        winners = np.array(rivals, np.int32)[contest.look_up(keys)]
        keys, first = np.unique(np.append(keys[winners > 0], self._arrays["keys"]), return_index=True)
        concepts = np.append(winners[winners > 0], self._arrays["concepts"])[first]

        bits = np.unpackbits(self._arrays["prefix_filter"], bitorder="little")
        spellings = (way for own, _, more in additions for term in more for way in (term, *variants(own, term)))
        prefixes = array("Q", (key for way in spellings for key in _prefix_keys(way.strip(), self.word_rules)))
        bits[np.asarray(prefixes) % np.uint64(len(bits))] = True
        prefix_filter = np.packbits(bits, bitorder="little")
        if np.count_nonzero(bits) * _FILTER_BITS_PER_PREFIX > 2 * len(bits):  # it would no longer stop the linker
            prefix_filter = build(zip(ids, names, terms, strict=True))._arrays["prefix_filter"]  # noqa: SLF001
        arrays = {
            "keys": keys,
            "concepts": concepts,
            "prefix_filter": prefix_filter,
            "num_concepts": np.array([len(ids)]),
        }
        arrays |= {name: pack(values, level=1) for name, values in (("ids", ids), ("names", names), ("terms", terms))}
        return type(self)(arrays, self.matching, self.hierarchy, self.version)

    def restricted(self, is_kept: np.ndarray, contested: Sequence[int]) -> "Lexicon":
        """One that links only the concepts kept. The `contested` get back the terms that they lost to others."""
        concepts = self._arrays["concepts"] * is_kept[self._arrays["concepts"]]
        if contested:
            terms = self.terms()
            entries = ((self._ids[own - 1], self._names[own - 1], terms[own - 1]) for own in contested)
            regained = (
                type(self).build(entries, matching=self.matching, version=self.version).look_up(self._arrays["keys"])
            )
            concepts = np.where(concepts, concepts, np.array([0, *contested], np.int32)[regained])
        return type(self)(self._arrays | {"concepts": concepts}, self.matching, None, self.version)

    def moved(self, places: Mapping[str, Place]) -> "Lexicon":
        """The same with these concepts' places in its hierarchy, which must cover any that are new."""
        assert self.hierarchy
        hierarchy = self.hierarchy.updated({self._numbers[own]: place for own, place in places.items()}, self._numbers)
        return type(self)(self._arrays, self.matching, hierarchy, self.version)

    @classmethod
    def load(cls, file: str | PathLike[str]) -> "Lexicon":
        try:
            with safe_open(file, framework="numpy") as stored:
                header = json.loads(stored.metadata()["lexicon"])
                arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError) as error:
            raise ValueError(f"{file} is damaged or is not a lexicon ({error}). Copy or build it again.") from error
        if header["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"{file} has lexicon format {header['format_version']}, and this GraftBERT reads up to "
                f"{FORMAT_VERSION}. Upgrade graftbert."
            )
        placed = {name.removeprefix(_PLACES): arrays.pop(name) for name in list(arrays) if name.startswith(_PLACES)}
        return cls(arrays, header["matching"], Hierarchy(placed) if placed else None, header["format_version"])

    def placed(self, places: Sequence[Place]) -> "Lexicon":
        """The same with a hierarchy, made of each concept's place."""
        return type(self)(self._arrays, self.matching, Hierarchy.build(places, self._numbers), self.version)

    def matching_digest(self, digest: str) -> "Lexicon | None":
        """This lexicon in the format that gives it `digest`, if any does. Most terms have the same keys in all."""
        older = (type(self)(self._arrays, self.matching, self.hierarchy, version) for version in range(1, self.version))
        return next((lexicon for lexicon in chain([self], older) if lexicon.digest == digest), None)

    def save(self, file: str | PathLike[str]) -> None:
        header = json.dumps({"format_version": self.version, "matching": self.matching})
        placed = {_PLACES + name: array for name, array in self.hierarchy.arrays.items()} if self.hierarchy else {}
        Path(file).write_bytes(save(self._arrays | placed, metadata={"lexicon": header}))

    def __len__(self) -> int:
        return int(self._arrays["num_concepts"][0])

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._arrays, self.matching, self.hierarchy, self.version)

    @property
    def num_terms(self) -> int:
        """How many distinct terms can be matched."""
        return len(self._arrays["keys"])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the ids, the names, the terms and the way they are matched."""
        digest = hashlib.sha256((self.matching if self.version == 1 else f"{self.matching} {self.version}").encode())
        for name, values in sorted(self._arrays.items()):
            digest.update(f"{name}{values.shape}".encode())
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def concept_id(self, concept: int) -> str:
        """The ontology's id for a concept's number."""
        return self._ids[concept - 1]

    def concept_name(self, concept: int) -> str:
        """Its preferred name."""
        return self._names[concept - 1]

    def concept_number(self, concept_id: str) -> int:
        """The number of the concept with this id in the ontology, or 0."""
        return self._numbers.get(concept_id, 0)

    def resolve(self, concept_id: str) -> int:
        """The same for an id as data may spell it: `MESH:D003920` for `D003920`, the reverse, or a retired one."""
        alternatives = self.hierarchy.alternative_ids if self.hierarchy else {}
        if found := self._numbers.get(concept_id) or alternatives.get(concept_id):
            return found
        prefix, bare = split_id(concept_id)
        if prefix and not bare.isdecimal() and (found := self._numbers.get(bare) or alternatives.get(bare)):
            return found
        own = self._prefixed.get(bare, {})
        # A number alone may be of any vocabulary: gene 1356 is not DOID:1356.
        return own.get(prefix, 0) if prefix or len(own) != 1 or bare.isdecimal() else next(iter(own.values()))

    def terms(self) -> list[list[str]]:
        """Each concept's, in order, without their variants."""
        return unpack(self._arrays["terms"])

    def may_begin_term(self, keys: np.ndarray) -> np.ndarray:
        """For each key, false if no term is, or starts with, those words."""
        bits = self._arrays["prefix_filter"]
        places = (keys % np.uint64(8 * len(bits))).view(np.int64)
        return (bits[places >> 3] >> (places.astype(np.uint8) & 7) & 1).view(bool)

    def look_up(self, keys: np.ndarray) -> np.ndarray:
        """For each key, the concept of the term that it spells, or 0."""
        concepts = np.zeros(len(keys), np.int32)
        likely = np.flatnonzero(self._key_filter[(keys >> _KEY_FILTER_SHIFT).view(np.int64)])
        likely = likely[keys[likely].argsort()]  # searches in order find the processor's cache warm
        nearest = self._arrays["keys"][:-1].searchsorted(keys[likely])  # never past the last
        concepts[likely] = self._arrays["concepts"][nearest] * (self._arrays["keys"][nearest] == keys[likely])
        return concepts

    def look_up_prefix(self, key: int) -> int | None:
        """For a single key: None where `may_begin_term` is false, and otherwise what `look_up` gives."""
        bits, keys, concepts, key_filter = self._views
        place = key % (8 * len(bits))
        if not bits[place >> 3] >> (place & 7) & 1:
            return None
        if not key_filter[key >> _KEY_FILTER_SHIFT]:
            return 0
        nearest = bisect_left(keys, key)
        return concepts[nearest] if nearest < len(keys) and keys[nearest] == key else 0

    @cached_property
    def _key_filter(self) -> np.ndarray:
        """Whether any term's key starts with these bits, which spares most binary searches."""
        present = np.zeros(2**64 >> _KEY_FILTER_SHIFT, bool)
        present[(self._arrays["keys"] >> _KEY_FILTER_SHIFT).view(np.int64)] = True
        return present

    @cached_property
    def _views(self) -> list[memoryview]:
        """A memoryview gives one element as a Python number, far sooner than NumPy does."""
        arrays = [*(self._arrays[name] for name in ("prefix_filter", "keys", "concepts")), self._key_filter]
        return [values.view(np.uint8).data.cast(values.dtype.char) for values in arrays]  # type: ignore

    @cached_property
    def _ids(self) -> list[str]:
        return unpack(self._arrays["ids"])

    @cached_property
    def _names(self) -> list[str]:
        return unpack(self._arrays["names"])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {concept_id: number for number, concept_id in enumerate(self._ids, start=1)}

    @cached_property
    def _prefixed(self) -> dict[str, dict[str, int]]:
        """The concepts whose ids have a prefix: by the rest of the id, then by the prefix."""
        found: dict[str, dict[str, int]] = {}
        alternatives = self.hierarchy.alternative_ids if self.hierarchy else {}
        for concept_id, number in (alternatives | self._numbers).items():
            if ":" in concept_id:
                prefix, bare = split_id(concept_id)
                found.setdefault(bare, {})[prefix] = number
        return found


def split_id(concept_id: str) -> tuple[str, str]:
    """`mesh` and `D003920` for `MESH:D003920`. An id may have no prefix."""
    prefix, _, bare = concept_id.strip().rpartition(":")
    return prefix.casefold(), bare


@lru_cache(maxsize=2**17)
def word_key(word: str, matching: str) -> tuple[int, int, int]:
    """A word's hash, its shift, and the key of its exact spelling if that could be an abbreviation (otherwise 0)."""
    if word.isascii() and word.isalpha() and word.islower():  # most words are their own normal form
        return _hash(word), _BASE, 0
    key, shift = 0, 1
    for part in word_parts(word, matching):
        key, shift = (key * _BASE + _hash(part)) & KEY_MASK, shift * _BASE & KEY_MASK
    written = word
    if matching == NORMALIZED:  # capitals often lose their accents, but `Ça` is not calcium
        written = unaccented(word) if word.isupper() else unicodedata.normalize("NFC", word)
    return key, shift, _hash(f"as written: {written}") if matching != "exact" and needs_its_case(written) else 0


def _word_rules(matching: str, version: int) -> str:
    return NORMALIZED if matching == "normalized" and version > 1 else matching


def _prefix_keys(term: str, matching: str) -> list[int]:
    words = [word_key(word, matching) for word in WORD_PATTERNS[matching].findall(term.replace("\n", " "))]
    if len(words) == 1 and words[0][2]:
        return [words[0][2]]
    key = 0
    return [key := (key * shift + word_hash) & KEY_MASK for word_hash, shift, _ in words]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest())
