"""From what readers yield to finished splits."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from .downloads import digest_of
from .errors import InputError
from .records import SPLITS, Notes, Record

HELD_OUT_SHARE = 0.2
GROUP = "group"  # a reader's optional key: records that share it stay on one side of the hold-out

Reader = Callable[[Notes], Iterable[Record]]


def read_splits(readers: Mapping[str, Reader], *, hold_out: bool) -> tuple[dict[str, list[Record]], Notes]:
    """Run each split's reader. With `hold_out`, a missing validation split is taken from the training one."""
    from tqdm.auto import tqdm

    splits: dict[str, list[Record]] = {}
    notes: Notes = Counter()
    for split in (split for split in SPLITS if split in readers):
        own: Notes = Counter()
        splits[split] = list(tqdm(readers[split](own), desc=f"Reading {split}", unit=" records", delay=2, leave=False))
        for number, record in enumerate(splits[split], 1):
            record.setdefault("id", f"{split}-{number}")
        notes.update({f"{split}: {note}": count for note, count in own.items() if count})
    if hold_out and "train" in splits and "validation" not in splits:
        splits["train"], splits["validation"] = _hold_out(splits["train"])
        notes["train: records held out for validation"] = len(splits["validation"])
    seen = {record[GROUP] for record in splits.get("train", []) if GROUP in record}
    for split in SPLITS[1:]:
        if shared := sum(record.get(GROUP) in seen for record in splits.get(split, [])):
            notes[f"{split}: records whose document or group is also in train"] = shared
    for records in splits.values():
        for record in records:
            record.pop(GROUP, None)
    return {split: splits[split] for split in SPLITS if split in splits}, notes


def _hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """Take the fifth of the groups that hash lowest, so that neither a seed nor the records' order matters."""
    groups = [digest_of([record.get(GROUP) or record["text"]]) for record in records]
    distinct = sorted(set(groups))
    if len(distinct) < 2:
        raise InputError(
            "the training data is a single document or group, so none can be held out for validation. "
            "Add more, or give --validation_file."
        )
    last = distinct[max(round(HELD_OUT_SHARE * len(distinct)), 1) - 1]
    kept = [record for record, group in zip(records, groups, strict=True) if group > last]
    return kept, [record for record, group in zip(records, groups, strict=True) if group <= last]
