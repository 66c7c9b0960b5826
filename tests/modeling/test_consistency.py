import re

import pytest

from graftbert.modeling import EnhancedBertTokenizer
from graftbert.modeling.consistency import made_consistent


def unmarked(marked):
    """`{X|words}` is an entity of type X."""
    text, entities = "", []
    for plain, label, words in re.findall(r"([^{]+)|\{(\w)\|([^}]+)\}", marked):
        if label:
            span = {"start": len(text), "end": len(text) + len(words)}
            entities.append({"entity_group": label, "word": words, **span, "score": 0.75})
        text += plain or words
    return text, entities


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{D|Gout} and gout, not gouty", "{D|Gout} and {D|gout}, not gouty"),
        ("{D|gout}, gout and gout", None),  # a minority
        ("{D|gout}, {N|gout} and gout", None),  # the type depends on the context
        ("{D|gout} and {D|acute gout}", None),
        ("{D|renal failure} and renal {D|failure}", "{D|renal failure} and {D|renal failure}"),
        ("{D|heart failure} (HF). HF, {C|HF drugs}", "{D|heart failure} ({D|HF}). {D|HF}, {C|HF drugs}"),
        ("heart rate ({D|HR}) and {D|HR}", "heart rate (HR) and HR"),
        ("{C|sodium} channel ({D|SC})", None),
        ("", None),
    ],
)
def test_rules(grafted, before, after):
    text, entities = unmarked(before)
    (document,) = EnhancedBertTokenizer.from_pretrained(grafted)._documents([text])
    assert made_consistent(document, entities) == unmarked(after or before)[1]
