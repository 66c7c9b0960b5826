"""The hierarchy that a classification's codes spell out: `I50.21` is below `I50.2`, and `C09AA02` below `C09AA`.

An id that starts with another proves nothing, since row 12 is not below row 1. So only known shapes of code count.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

_ATC = re.compile(r"[A-Z](\d\d([A-Z]([A-Z](\d\d)?)?)?)?")
_DOTTED_ICD = re.compile(r"([A-Z\d]\d[A-Z\d]|E\d{3}|[A-Z\d][A-Z]\d[A-Z\d])(\.[A-Z\d]{1,4})?")  # revisions 9 to 11
_PLAIN_ICD_10 = re.compile(r"[A-Z]\d[A-Z\d]{1,5}")
_BLOCK = re.compile(r"([A-Z\d]\d[A-Z\d]) ?[-–] ?([A-Z\d]\d[A-Z\d])")  # I30-I52
_MARKS = re.compile(r"(\.?-)?[†*!+]?$")  # I50.-, A17.0†, G01*
LONGEST_CODE = 100
MOST_BLOCKS = 1000


def code_parents(ids: Iterable[str], *, any_shape: bool = False) -> dict[str, str]:
    """Each code's nearest listed ancestor. With `any_shape`, that is the longest id that it starts with."""
    id_of = {_MARKS.sub("", identifier).upper(): identifier for identifier in ids if len(identifier) <= LONGEST_CODE}
    blocks = {code: found.groups() for code in id_of if (found := _BLOCK.fullmatch(code))}
    codes = [code for code in id_of if code not in blocks]
    by_character = any_shape or _is_classification(codes)
    parents = {}
    for code in codes:
        ends = (end for end in range(len(code) - 1, 0, -1) if by_character or code[end] == ".")
        if above := next((code[:end] for end in ends if code[:end] in id_of), None):
            parents[code] = above
    if by_character and len(blocks) <= MOST_BLOCKS:
        spans = {code: (code[:3], code[:3]) for code in codes if code not in parents and len(code) >= 3} | blocks
        # Of nested blocks, the inner one starts later or ends sooner.
        inner_first = sorted(
            sorted(blocks, key=lambda block: blocks[block][1]), key=lambda b: blocks[b][0], reverse=True
        )
        for code, (first, last) in spans.items():
            around = (block for block in inner_first if blocks[block][0] <= first and last <= blocks[block][1])
            if above := next((block for block in around if block != code), None):
                parents[code] = above
    return {id_of[code]: id_of[above] for code, above in parents.items()}


def _is_classification(codes: Collection[str]) -> bool:
    """Whether each further character narrows a code. Chapters' numerals and the like may be among them."""

    def most(marks: Iterable[object]) -> bool:
        return sum(map(bool, marks)) > len(codes) / 2

    if any("." in code for code in codes):
        return most(map(_DOTTED_ICD.fullmatch, codes))
    if _are_counters(codes):
        return False
    listed = set(codes)
    return most(map(_ATC.fullmatch, codes)) or most(_PLAIN_ICD_10.fullmatch(c) and c[:3] in listed for c in codes)


def _are_counters(codes: Iterable[str]) -> bool:
    """`T01` to `T120` look like ICD-10 without its dots, but count up with hardly a gap."""
    series = defaultdict(list)
    for code in codes:
        if not (found := re.fullmatch(r"([A-Z]*)(\d{1,9})", code)):
            return False
        series[found[1]].append(int(found[2]))
    return all(len(set(run)) == len(run) > (max(run) - min(run)) / 2 for run in series.values())
