"""From a plan and a training set to a model that is ready for `Trainer`."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm.auto import tqdm

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import TaskData
from graftbert.modeling.configuration import Json
from graftbert.modeling.text_records import Record

from ..grafting.architectures import Architecture
from ..grafting.parts import Parts
from ..grafting.plan import GraftPlan
from ..grafting.provenance import note_training, origin_of
from ..grafting.run import assemble
from ..tasks.base import Example, Task
from ..tasks.results import log_notes
from .normaliser import teach_normaliser
from .options import OF_LINKS, OF_TOKENIZER, FinetuneOptions, keeps_head


def task_parts(plan: GraftPlan, data: TaskData, head: Json, options: FinetuneOptions) -> Parts:
    """The grafted encoder, set up for the task. A model that was fine-tuned on the same labels keeps its head."""
    plan.warn_of_unused_corpus()
    splits = [split for name, split in data.splits.items() if name == "train" or options.transductive]
    # A text that stands in several records, one for each pair of entities, must not make its words look frequent.
    texts = dict.fromkeys(r[name] for split in splits for r in split for name in ("text", "text_pair") if name in r)
    parts = assemble(plan, options, texts, [origin_of(data)], ascii_only=bool(options.ascii_only))
    note_training(parts.config, [origin_of(data)], "fine-tuning")
    if options.transductive:
        parts.config.vocabulary_graph["transductive"] = True
    parts.config.update({**head, "use_crf": options.crf, "consistent_entities": bool(options.consistent_entities)})
    parts.config.update({name: float(value) for name in OF_LINKS if (value := getattr(options, name)) is not None})
    for name in OF_TOKENIZER:
        setattr(parts.tokenizer, name, getattr(options, name))
    if not keeps_head(plan, head):
        parts.head = {}
    teach_normaliser(parts, data, learn_names=options.learn_names, goes_on=keeps_head(plan, head))
    return parts


def make_examples(task: Task, records: Sequence[Record]) -> list[Example]:
    """With ids as arrays, which take a ninth of the memory of lists."""
    return [
        Example([{name: np.asarray(ids, np.int32) for name, ids in window.items()} for window in windows], labels)
        for record in tqdm(records, desc="Preparing examples", unit="record", delay=2, leave=False)
        for windows, labels in task.examples(record)
    ]


def training_examples(task: Task, train: Sequence[Record]) -> list[Example]:
    examples = make_examples(task, train)
    log_notes(task, "train")
    if not examples:
        raise InputError("The training data gives no example to learn from. Look at it with `graftbert data show`.")
    return examples


def thaw_rows(task: Task, architecture: Architecture, examples: Sequence[Example], options: FinetuneOptions) -> None:
    """Make trainable the rows of frozen tables that the examples use."""

    def ids_of(name: str) -> torch.Tensor:
        ids = [window[name] for example in examples for window in example.windows]
        return torch.from_numpy(np.unique(np.concatenate(ids))).long()

    if (concepts := task.model.base_model.concepts) is not None and options.concept_learning_rate:
        concepts.tune(ids_of("concept_ids"))
    elif concepts is not None:
        concepts.requires_grad_(False)
    architecture.thaw(task.model, ids_of)
