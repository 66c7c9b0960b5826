"""Other ways to write an English term: uninverted, with or without a possessive, plural or singular, and British.

A rule may invent a spelling that nobody uses, which costs only a key in the lexicon. It may also hit on another word
(`leads` for the metal), as the ontology's own terms may.
"""

import re
from collections.abc import Iterator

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


def english_variants(term: str) -> set[str]:
    """In lower case, and without the term itself. A word in capitals is a symbol, and is not inflected."""
    forms = {term}
    if 1 <= term.count(", ") <= 2:
        forms.add(" ".join(reversed(term.split(", "))))
    forms = {variant.lower() for form in forms for variant in (form, *_inflected(form))}
    forms |= {pattern.sub(new, form) for form in forms for pattern, new in ((_POSSESSIVE, ""), (_AFTER_EPONYM, "'s"))}
    forms |= {_AMERICAN.sub(lambda found: _BRITISH[found[0]], form) for form in forms}
    return {form for form in forms if len(form) >= SHORTEST_INFLECTED} - {term.lower()}


def _inflected(term: str) -> Iterator[str]:
    if last := _LAST_WORD.search(term):
        for ending, other in _INFLECTIONS:
            inflected, changes = ending.subn(other, last[0], count=1)
            if changes and len(inflected) >= SHORTEST_INFLECTED:
                yield term[: last.start()] + inflected
