"""Test items that a variant gets right and its baseline does not, and the reverse."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graftbert.data_scripts.records import NO_RELATION, Record, labels_of

from .ensembles import Predictions

SHOWN = 5
CONTEXT = 70  # characters on each side
LONGEST_TEXT = 300


class Example(NamedTuple):
    change: str  # "fixed" or "broke"
    before: str
    focus: str
    after: str
    gold: str
    baseline: str
    variant: str


class _Item(NamedTuple):
    row: int
    start: int
    end: int
    gold: str
    answer: tuple[object, ...] = ()  # how a prediction names it


def examples(
    kind: str, gold: Sequence[Record], baseline: Sequence[Predictions], variant: Sequence[Predictions]
) -> list[Example]:
    """The items whose share of right seeds, or whose error in similarity, changes most in each direction."""
    changes = []
    for item in _items(kind, gold):
        (old, was), (new, is_now) = (_judge(kind, item, gold[item.row], runs) for runs in (baseline, variant))
        changes.append((new - old, item, was, is_now))
    found: list[Example] = []
    for change, sign in (("fixed", 1), ("broke", -1)):
        distinct: dict[str, Example] = {}
        for gain, item, was, is_now in sorted(changes, key=lambda entry: -sign * entry[0]):
            if len(distinct) == SHOWN or sign * gain <= 0:
                break
            parts = _excerpt(kind, gold[item.row], item)
            distinct.setdefault("".join(parts[1] or parts).lower(), Example(change, *parts, item.gold, was, is_now))
        found += distinct.values()
    return found


def _items(kind: str, gold: Sequence[Record]) -> Iterator[_Item]:
    for row, record in enumerate(gold):
        if kind == "ner":
            for e in record["entities"]:
                yield _Item(row, e["start"], e["end"], e["label"], (e["start"], e["end"], e["label"]))
        elif kind == "relation":
            for r in (r for r in record["relations"] if r["label"] != NO_RELATION):
                head, tail = record["entities"][r["head"]], record["entities"][r["tail"]]
                names = " → ".join(record["text"][e["start"] : e["end"]] for e in (head, tail))
                span = min(head["start"], tail["start"]), max(head["end"], tail["end"])
                yield _Item(row, *span, f"{r['label']}: {names}", (r["head"], r["tail"], r["label"]))
        else:
            yield _Item(row, 0, 0, f"{record['score']:.2f}" if kind == "similarity" else _labels(record))


def _judge(kind: str, item: _Item, record: Record, runs: Sequence[Predictions]) -> tuple[float, str]:
    """How well the seeds do on an item, and that in words."""
    members = [run[item.row] for run in runs]
    if kind == "similarity":
        mean = sum(member["score"] for member in members) / len(members)
        return -abs(mean - record["score"]), f"{mean:.2f}"
    if item.answer:
        name, *fields = (
            ("entities", "start", "end", "entity_group") if kind == "ner" else ("relations", "head", "tail", "label")
        )
        right = sum(any(tuple(map(own.get, fields)) == item.answer for own in member[name]) for member in members)
        return right / len(members), f"found by {right} of {len(members)}"
    answers = Counter(map(_labels, members))
    commonest, count = answers.most_common(1)[0]
    return answers[item.gold] / len(members), f"{commonest} ({count} of {len(members)})"


def _labels(record: Record) -> str:
    return ", ".join(sorted(labels_of(record))) or "no label"


def _excerpt(kind: str, record: Record, item: _Item) -> tuple[str, str, str]:
    text = record["text"]
    if kind not in ("ner", "relation"):
        return " ‖ ".join(_shortened(record[name]) for name in ("text", "text_pair") if name in record), "", ""
    first, last = max(item.start - CONTEXT, 0), item.end + CONTEXT
    before, after = "…" * (first > 0) + text[first : item.start], text[item.end : last] + "…" * (last < len(text))
    return before, _shortened(text[item.start : item.end]), after


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
