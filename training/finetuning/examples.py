"""Training examples, and their batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers.trainer_pt_utils import get_length_grouped_indices

from graftbert.data_scripts.records import Record
from graftbert.modeling.batches import pad

from ..tasks.base import Example, Task


def make_examples(task: Task, records: Sequence[Record]) -> list[Example]:
    progress = tqdm(records, desc="Preparing examples", unit="record", delay=2, leave=False)
    return [_compact(example) for record in progress for example in task.examples(record)]


def windows_of(example: Example) -> list[Example]:
    return example.get("windows", [example])


def ids_in(examples: Sequence[Example], name: str) -> torch.Tensor:
    ids = [window[name] for example in examples for window in windows_of(example)]
    return torch.from_numpy(np.unique(np.concatenate(ids))).long()


@dataclass
class EpochSampler:
    """Batches of like length, in an order that depends on the seed and the epoch alone.

    The stock sampler draws from the global generator, so processes disagree, and a resumed epoch is shuffled anew.
    """

    examples: Sequence[Example]
    batch_size: int
    seed: int
    epoch: Callable[[], int]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[int]:
        lengths = [max(len(window["input_ids"]) for window in windows_of(example)) for example in self.examples]
        generator = torch.Generator().manual_seed(self.seed + 1_000_003 * self.epoch())
        return iter(get_length_grouped_indices(lengths, self.batch_size, generator=generator))


@dataclass
class Collator:
    pad_token_id: int
    labels_are_tags: bool

    def __call__(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        if self.labels_are_tags:
            return pad(examples, self.pad_token_id)
        owners, windows = zip(
            *((row, w) for row, example in enumerate(examples) for w in windows_of(example)), strict=True
        )
        batch = pad([{name: w[name] for name in w if name != "labels"} for w in windows], self.pad_token_id)
        batch["labels"] = torch.tensor([example["labels"] for example in examples])
        if len(windows) > len(examples):
            batch["overflow_to_sample_mapping"] = torch.tensor(owners)
        return batch


def _compact(example: Example) -> Example:
    """Ids as arrays, which take a ninth of the memory of lists."""

    def shrink(name: str, value: Any) -> Any:
        if name == "windows":
            return [_compact(window) for window in value]
        return value if name == "labels" else np.asarray(value, dtype=np.int32)

    return {name: shrink(name, value) for name, value in example.items()}
