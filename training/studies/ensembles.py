"""Leave-one-out ensembles of a model's seeds (El Boukkouri et al. 2022, section 5.4)."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from graftbert.data_scripts.records import Record

FEWEST_SEEDS = 4  # two members would only repeat the first
_ITEM_FIELDS = {"entities": ("start", "end", "entity_group"), "relations": ("head", "tail", "label")}

Predictions = Sequence[Record]  # one run's, a record each


def leave_one_out(runs: Sequence[Predictions], kind: str) -> list[list[Record]]:
    """For each run, the ensemble of all the others."""
    return [ensemble([*runs[:left_out], *runs[left_out + 1 :]], kind) for left_out in range(len(runs))]


def ensemble(runs: Sequence[Predictions], kind: str) -> list[Record]:
    """The majority's answer, or the mean similarity. A tie goes to the earliest run."""
    return [_vote(members, kind) for members in zip(*runs, strict=True)]


def _vote(members: Sequence[Record], kind: str) -> Record:
    if kind == "similarity":
        return {"score": fmean(member["score"] for member in members)}
    if kind in ("ner", "relation"):
        name = "entities" if kind == "ner" else "relations"
        fields = _ITEM_FIELDS[name]
        items = _majority([[tuple(item[field] for field in fields) for item in member[name]] for member in members])
        return {name: [dict(zip(fields, item, strict=True)) for item in items]}
    if "labels" in members[0]:
        return {"labels": _majority([member["labels"] for member in members])}
    return {"label": Counter(member["label"] for member in members).most_common(1)[0][0]}


def _majority(members: Sequence[Sequence[Any]]) -> list[Any]:
    """Any two winners have a member in common, so entities never overlap and their tags are always valid."""
    votes = Counter(item for member in members for item in set(member))
    return sorted(item for item, count in votes.items() if 2 * count + (item in members[0]) > len(members))
