"""Which column holds what: as the options say, or else by name, or else by content where that leaves no doubt."""

import logging
import re
from statistics import fmean

from ..errors import InputError
from ..options import DataOptions
from .delimited import normalise
from .rows import Rows

logger = logging.getLogger(__name__)

Roles = dict[str, int]

# A role's first name wins over its others. Two of the others together are ambiguous.
_TEXT = "text sentence document content abstract note body review tweet passage"
_FIRST = "text sentence1 sentence_1 sentence_a sent1 text1 text_1 text_a premise question1"
_SECOND = "text_pair sentence2 sentence_2 sentence_b sent2 text2 text_2 text_b hypothesis question2"
_LABEL = "label labels gold_label class classes category categories target sentiment topic"
NAMES = {
    "ner": {"text": _TEXT, "label": "entities spans annotations label labels"},
    "tagged": {"text": "tokens words token word", "label": "ner_tags tags ner_tag tag ner labels label"},
    "relation": {"text": _TEXT, "label": "relations label relation relation_type gold_label class"},
    "classification": {"text": _TEXT, "label": _LABEL},
    "nli": {"text": _FIRST, "text_pair": _SECOND, "label": _LABEL},
    "similarity": {"text": _FIRST, "text_pair": _SECOND, "label": "score similarity similarity_score sim label"},
}
ID_NAMES = ("id", "pair_id", "pairid", "uid", "guid", "idx", "index", "pmid", "doc_id", "document_id")
_ID_LIKE = re.compile(r"(.*_)?(id|idx|index)|")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def known_columns(kind: str, options: DataOptions) -> list[str]:
    """The names that give a header row away."""
    given = [getattr(options, f"{role}_column") for role in ("text", "text_pair", "label", "id", "group")]
    names = [part for name in given if name and not name.isdecimal() for part in (name, *name.split(","))]
    shapes = ("ner", "tagged") if kind == "ner" else (kind,)
    return [*names, *ID_NAMES, *(name for shape in shapes for role in NAMES[shape].values() for name in role.split())]


def find_roles(rows: Rows, shape: str, options: DataOptions) -> Roles:
    """Map `text`, `label` and, where they apply, `text_pair`, `id` and `group` to columns."""
    roles = {
        role: position(rows, name, f"--{role}_column")
        for role in (*NAMES[shape], "id", "group")
        if (name := getattr(options, f"{role}_column")) is not None
    }
    if len({roles[role] for role in NAMES[shape] if role in roles}) < len(roles.keys() & NAMES[shape].keys()):
        raise InputError.at(rows.source, None, "the texts and the label must be in different columns.")
    for role, names in NAMES[shape].items():
        if role not in roles:
            free = [name for name in names.split() if name in rows.columns and _is_free(rows, name, roles)]
            if len(free) > 1 and free[0] != names.split()[0]:
                raise _unclear(rows, role, f"{free[0]!r} and {free[1]!r} could both be the {role}")
            if free:
                roles[role] = position(rows, free[0], f"--{role}_column")
    if "id" not in roles and (name := next((name for name in ID_NAMES if name in rows.columns), None)):
        roles["id"] = position(rows, name, "--id_column")
    if missing := [role for role in NAMES[shape] if role not in roles]:
        if shape in ("ner", "tagged"):
            raise _unclear(rows, missing[0], "found neither `text` with `entities`, nor `tokens` with `ner_tags`")
        _guess(rows, roles, missing, numeric=shape == "similarity")
        guesses = ", ".join(f"{role} from column {rows.columns[roles[role]]}" for role in missing)
        logger.info("%s: taking %s.", rows.source, guesses)
    return roles


def position(rows: Rows, name: str, option: str) -> int:
    if rows.columns.count(normalise(name)) > 1:
        raise InputError.at(rows.source, None, f"several columns are named {name!r}. Give {option} a number.")
    if normalise(name) in rows.columns:
        return rows.columns.index(normalise(name))
    if name.isdecimal() and 1 <= int(name) <= len(rows.columns):
        return int(name) - 1
    raise InputError.at(rows.source, None, f"has no column {name!r} for {option}. {_listing(rows)}")


def _is_free(rows: Rows, name: str, roles: Roles) -> bool:
    return rows.columns.index(name) not in roles.values()


def _guess(rows: Rows, roles: Roles, missing: list[str], *, numeric: bool) -> None:
    """Texts are clearly the longest columns. The label is the one other column that does not identify its row."""
    rest = {
        column: ["" if value is None else str(value) for value in rows.values(column)]
        for column, name in enumerate(rows.columns)
        if column not in roles.values() and not _ID_LIKE.fullmatch(name)
    }
    rest = {column: values for column, values in rest.items() if any(values)}
    if texts := [role for role in missing if role != "label"]:
        length = {column: fmean(map(len, values)) for column, values in rest.items()}
        ranked = sorted(rest, key=length.__getitem__, reverse=True)
        chosen, others = ranked[: len(texts)], ranked[len(texts) :]
        if len(chosen) < len(texts) or length[chosen[-1]] < 1.5 * (length[others[0]] if others else 5):
            raise _unclear(rows, texts[0], f"cannot tell which column is the {texts[0]}")
        roles.update(zip(texts, sorted(chosen), strict=True))
        rest = {column: values for column, values in rest.items() if column not in chosen}
    keys = [column for column, values in rest.items() if _identifies(values, numeric=numeric)]
    if "label" in missing:
        candidates = [column for column in rest if column not in keys]
        if not candidates and len(rows.cells) < 10:  # so few rows may well have a different label each
            candidates = [column for column in keys if column > 0] or keys
        if len(candidates) != 1:
            raise _unclear(rows, "label", "cannot tell which column is the label")
        roles["label"] = candidates[0]
    if not rows.has_header and keys[:1] == [0] and roles["label"] != 0:
        roles.setdefault("id", 0)


def _identifies(values: list[str], *, numeric: bool) -> bool:
    are_scores = numeric and not all(map(str.isdecimal, values)) and any(map(_NUMBER.fullmatch, values))
    return not are_scores and len(set(values)) > 0.9 * len(values)


def _unclear(rows: Rows, role: str, problem: str) -> InputError:
    return InputError.at(rows.source, None, f"{problem}. {_listing(rows)} Name the right one with --{role}_column.")


def _listing(rows: Rows) -> str:
    if rows.has_header:
        return f"The columns are: {', '.join(rows.columns)}."
    first = ", ".join(f"{number} {str(cell)[:25]!r}" for number, cell in enumerate(rows.cells[0][1][:12], 1))
    return f"No header was recognised; the columns start: {first}."
