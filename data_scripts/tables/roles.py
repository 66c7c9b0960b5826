"""The columns of labelled data. Where no option or name tells, their content does, if it leaves no doubt."""

import logging
import re
from statistics import fmean

from ..options import DataOptions
from .columns import ID_NAMES, NAMES, Columns, Roles, header_names
from .rows import Row

logger = logging.getLogger(__name__)

_ID_LIKE = re.compile(r"(.*_)?(id|idx|index)|")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def known_columns(kind: str, options: DataOptions) -> list[str]:
    given = [getattr(options, f"{role}_column") for role in ("text", "text_pair", "label", "id", "group")]
    return header_names(given, ID_NAMES, *NAMES[kind].values(), *(NAMES["tagged"].values() if kind == "ner" else ()))


def find_roles(rows: list[Row], columns: Columns, shape: str, options: DataOptions) -> Roles:
    """Map `text`, `label` and, where they apply, `text_pair`, `id` and `group` to columns."""
    given = {role: getattr(options, f"{role}_column") for role in (*NAMES[shape], "id", "group")}
    roles = columns.resolve(NAMES[shape], given)
    if "id" not in roles and (found := columns.find(*ID_NAMES, option="--id_column")) is not None:
        roles["id"] = found
    if missing := [role for role in NAMES[shape] if role not in roles]:
        if shape in ("ner", "tagged"):
            raise columns.unclear(missing[0], "found neither `text` with `entities`, nor `tokens` with `ner_tags`")
        _guess(rows, columns, roles, missing, numeric=shape == "similarity")
        guesses = ", ".join(f"{role} from column {rows[0].columns[roles[role]]}" for role in missing)
        logger.info("%s: taking %s.", columns.source, guesses)
    return roles


def _guess(rows: list[Row], columns: Columns, roles: Roles, missing: list[str], *, numeric: bool) -> None:
    """Texts are clearly the longest columns. The label is the one other column that does not identify its row."""
    rest = {
        column: ["" if row.cells[column] is None else str(row.cells[column]) for row in rows]
        for column, name in enumerate(rows[0].columns)
        if column not in roles.values() and not _ID_LIKE.fullmatch(name)
    }
    rest = {column: values for column, values in rest.items() if any(values)}
    if texts := [role for role in missing if role != "label"]:
        length = {column: fmean(map(len, values)) for column, values in rest.items()}
        ranked = sorted(rest, key=length.__getitem__, reverse=True)
        chosen, others = ranked[: len(texts)], ranked[len(texts) :]
        if len(chosen) < len(texts) or length[chosen[-1]] < 1.5 * (length[others[0]] if others else 5):
            raise columns.unclear(texts[0], f"cannot tell which column is the {texts[0]}")
        roles.update(zip(texts, sorted(chosen), strict=True))
        rest = {column: values for column, values in rest.items() if column not in chosen}
    keys = [column for column, values in rest.items() if _identifies(values, numeric=numeric)]
    if "label" in missing:
        candidates = [column for column in rest if column not in keys]
        if not candidates and len(rows) < 10:  # so few rows may well have a different label each
            candidates = [column for column in keys if column > 0] or keys
        if len(candidates) != 1:
            raise columns.unclear("label", "cannot tell which column is the label")
        roles["label"] = candidates[0]
    if not rows[0].has_header and keys[:1] == [0] and roles["label"] != 0:
        roles.setdefault("id", 0)


def _identifies(values: list[str], *, numeric: bool) -> bool:
    are_scores = numeric and not all(map(str.isdecimal, values)) and any(map(_NUMBER.fullmatch, values))
    return not are_scores and len(set(values)) > 0.9 * len(values)
