"""From a plan and a training set to a model that is ready for `Trainer`."""

from collections.abc import Sequence
from typing import Any

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record

from ..architectures import STATIC
from ..checkpoints import load_grafted
from ..graft_plan import GraftPlan
from ..grafting import assemble, instantiate
from ..results import log_notes
from ..tasks import TASK_KINDS, Task
from ..tasks.base import Example
from .examples import ids_in, make_examples
from .options import FinetuneOptions


def new_task(plan: GraftPlan, kind: str, train: Sequence[Record], options: FinetuneOptions) -> Task:
    """The grafted encoder under the task's head."""
    longest = plan.settings.get("max_position_embeddings", 512)
    if (options.max_seq_length or 0) > longest:
        raise InputError(f"--max_seq_length {options.max_seq_length} is more than this model's {longest} positions.")
    task_class = TASK_KINDS[kind]
    head = {**task_class.head_settings(train), "task_kind": kind}
    parts = assemble(plan, (record[name] for record in train for name in ("text", "text_pair") if name in record))
    parts.config.update(head)
    model = instantiate(parts, task_class.head)

    reading = {
        "max_seq_length": min(task_class.default_length, longest),
        "pack_sentences": True,
        "relation_arguments": "mark",
    }
    if all(plan.settings.get(name) == head[name] for name in ("task_kind", "label2id", "problem_type")):
        earlier, earlier_tokenizer = load_grafted(plan.source, task_class.head)
        reading = {name: getattr(earlier_tokenizer, name) for name in reading}
        _keep_head(earlier, model)
    for name, default in reading.items():
        setattr(parts.tokenizer, name, default if getattr(options, name) is None else getattr(options, name))
    task = task_class(model, parts.tokenizer)
    task.prepare(train)
    return task


def training_examples(task: Task, train: Sequence[Record], options: FinetuneOptions) -> list[Example]:
    """Make the examples, and make trainable the rows of frozen tables that they use."""
    examples = make_examples(task, train)
    log_notes(task, "train")
    if not examples:
        raise InputError("The training data gives no example to learn from. Look at it with `graftbert data show`.")
    encoder = task.model.base_model
    if encoder.concepts is not None and options.concept_learning_rate:
        encoder.concepts.tune(ids_in(examples, "concept_ids"))
    if task.model.config.model_type == STATIC:
        encoder.words.tune(ids_in(examples, "input_ids"))
    return examples


def _keep_head(earlier: Any, model: Any) -> None:
    if earlier.classifier.in_features == model.classifier.in_features:
        head = {name: weight for name, weight in earlier.state_dict().items() if name.startswith(("classifier", "crf"))}
        model.load_state_dict(head, strict=False)
