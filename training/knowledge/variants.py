"""Other ways to write an English term: uninverted, with or without a possessive, plural or singular, and British.

A rule may invent a spelling that nobody uses. That costs a key in the lexicon, and never a match.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from graftbert.data_scripts.ontologies import Ontology

logger = logging.getLogger(__name__)

SHORTEST_INFLECTED = 4  # `it` must not give `its`

_BRITISH = {
    "hem": "haem",
    "emia": "aemia",
    "emic": "aemic",
    "edema": "oedema",
    "esophag": "oesophag",
    "estr": "oestr",
    "rrhea": "rrhoea",
    "pnea": "pnoea",
    "esthe": "aesthe",
    "pedi": "paedi",
    "gynec": "gynaec",
    "celiac": "coeliac",
    "feca": "faeca",
    "fece": "faece",
    "fet": "foet",
    "etiolog": "aetiolog",
    "sulf": "sulph",
    "leukoc": "leucoc",
    "leukop": "leucop",
    "tumor": "tumour",
    "color": "colour",
    "labor": "labour",
    "behavior": "behaviour",
    "fiber": "fibre",
    "center": "centre",
    "goiter": "goitre",
    "ization": "isation",
    "ized": "ised",
}
_AMERICAN = re.compile(
    r"(?<![cpst])hem(?=[aio])|(?<!a)(?<!ch)(?<!st)emi[ac]\b|(?<=sch)emi[ac]\b|(?<!o)edema|(?<!o)esophag|\bestr(?=[aiou])"
    r"|rrhea|pnea|(?<!a)esthe|(?<!a)pedi(?=atr|c)|gynec|\bceliac|\bfec[ae]|\bfet(?=al|us)|\betiolog|sulf|leuko[cp]"
    r"|(?:tumor|color|labor|behavior|fiber|center|goiter)(?=s?\b|al\b)|ization|ized\b"
)
_PLURALS = [
    (r"sis$", "ses"),
    (r"(?<=[^aeiou])y$", "ies"),
    (r"(?<=[^e])us$", "i"),
    (r"(?<=[^ae])um$", "a"),
    (r"(?<=ss|us|sh|ch)$|(?<=x)$", "es"),
    (r"(?<=[^sxy])(?<!sh|ch)$|(?<=[aeiou]y)$", "s"),
]
_SINGULARS = [(r"ies$", "y"), (r"(?<=ss|sh|ch)es$|(?<=x)es$", ""), (r"(?<=[^isu])(?<!ie)s$", "")]
_INFLECTIONS = [(re.compile(ending), other) for ending, other in _PLURALS + _SINGULARS]
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b|(?<=s)['’](?= )")
_AFTER_EPONYM = re.compile(r"(?<=[a-z]{3})(?= (?:disease|syndrome|palsy|sarcoma|lymphoma|tumor|phenomenon|sign)$)")
_LAST_WORD = re.compile(rf"(?:^|(?<=[ -]))[A-Za-z][a-z]{{{SHORTEST_INFLECTED - 1},}}$")

_ENGLISH_WORDS = {"of", "and", "with", "the", "by", "for", "due", "without"}
_OTHER_WORDS = {"de", "du", "des", "la", "le", "et", "der", "und", "mit", "del", "con", "di", "da", "do", "en", "av"}


def english_variants(term: str) -> set[str]:
    """In lower case, and without the term itself. A word in capitals is a symbol, and is not inflected."""
    forms = {term}
    if 1 <= term.count(", ") <= 2:
        forms.add(" ".join(reversed(term.split(", "))))
    forms = {variant.lower() for form in forms for variant in (form, *_inflected(form))}
    forms |= {pattern.sub(new, form) for form in forms for pattern, new in ((_POSSESSIVE, ""), (_AFTER_EPONYM, "'s"))}
    forms |= {_AMERICAN.sub(lambda found: _BRITISH[found[0]], form) for form in forms}
    return {form for form in forms if len(form) >= SHORTEST_INFLECTED} - {term.lower()}


def foreign_terms(ontologies: Iterable[Ontology], *, guess: bool) -> set[str]:
    """The terms that English rules must leave alone. UMLS names each one's language; others are judged whole."""
    foreign: set[str] = set()
    for ontology in ontologies:
        if ontology.foreign_terms is not None:
            foreign |= ontology.foreign_terms
        elif guess and _looks_english(_terms(ontology)):
            logger.info(
                f"{ontology.name} is taken for English, and gets variants. If it is not, pass --variants false."
            )
        elif guess:
            logger.info(f"{ontology.name} is not taken for English, and gets no variants. If it is, pass --variants.")
            foreign.update(_terms(ontology))
    return foreign


def _inflected(term: str) -> Iterator[str]:
    if last := _LAST_WORD.search(term):
        for ending, other in _INFLECTIONS:
            inflected, changes = ending.subn(other, last[0], count=1)
            if changes and len(inflected) >= SHORTEST_INFLECTED:
                yield term[: last.start()] + inflected


def _terms(ontology: Ontology) -> Iterator[str]:
    return (term for concept in ontology.concepts.values() for term in (concept.name, *concept.terms))


def _looks_english(terms: Iterable[str]) -> bool:
    """False if a fifth of the terms are not ASCII, or if other languages' small words outnumber the English ones."""
    counts: Counter[str] = Counter()
    for term in terms:
        words = term.lower().split()[1:-1]
        counts["all"] += 1
        counts["not ASCII"] += not term.isascii()
        if words:
            counts["English"] += not _ENGLISH_WORDS.isdisjoint(words)
            counts["other"] += not _OTHER_WORDS.isdisjoint(words)
    return 5 * counts["not ASCII"] < counts["all"] and counts["other"] <= counts["English"]
