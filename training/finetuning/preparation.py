"""From a plan and a training set to a model that is ready for `Trainer`."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers.models.auto.tokenization_auto import get_tokenizer_config

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record, TaskData
from graftbert.modeling.shipping import BASE_FILE
from graftbert.pipelines import BY_KIND

from ..architectures import STATIC, Architecture
from ..base_bert import Parts
from ..graft_plan import GraftPlan
from ..grafting import assemble, instantiate
from ..provenance import note_training, origin_of
from ..results import log_notes
from ..tasks import TASK_KINDS, Task
from ..tasks.base import Example
from .examples import ids_in, make_examples
from .options import CONCEPT_DROPOUT, UNLINKED_BONUS, FinetuneOptions

_DEFAULTS = {"pack_sentences": True, "relation_arguments": "mark", "ascii_only": False, "use_crf": True}


def task_parts(plan: GraftPlan, data: TaskData, train: Sequence[Record], options: FinetuneOptions) -> Parts:
    """The grafted encoder, set up for the task. A model that was fine-tuned on the same labels keeps its head."""
    longest = plan.settings.get("max_position_embeddings", 512)
    if (options.max_seq_length or 0) > longest:
        raise InputError(f"--max_seq_length {options.max_seq_length} is more than this model's {longest} positions.")
    if options.transductive and not plan.builds_graph:
        raise InputError(
            "--transductive is for building a vocabulary graph, from a BERT with --architecture vgcn-bert."
        )
    plan.warn_of_unused_corpus()
    task_class = TASK_KINDS[data.kind]
    head = {**task_class.head_settings(train), "task_kind": data.kind}
    keeps_head = all(plan.settings.get(name) == head[name] for name in ("task_kind", "label2id", "problem_type"))
    earlier = get_tokenizer_config(plan.source) | plan.settings if keeps_head else {}
    defaults = {"max_seq_length": min(task_class.default_length, longest), **_DEFAULTS}
    given = vars(options) | {"use_crf": options.crf}
    chosen: dict[str, Any] = {
        name: earlier.get(name, value) if given[name] is None else given[name] for name, value in defaults.items()
    }
    tuned = earlier if plan.current == plan.architecture else {}
    for_unlinked = _for_unlinked_entities(plan.architecture, data.kind, options, tuned)
    if options.consistent_entities and data.kind != "ner":
        raise InputError(f"--consistent_entities is for entities, not {data.kind}. Leave it out.")

    records = [
        *train,
        *(r for split in ("validation", "test") if options.transductive for r in data.splits.get(split, ())),
    ]
    # A text that stands in several records, one for each pair of entities, must not make its words look frequent.
    texts = dict.fromkeys(record[name] for record in records for name in ("text", "text_pair") if name in record)
    parts = assemble(plan, texts, [origin_of(data)], ascii_only=chosen.pop("ascii_only"))
    config, weights, tokenizer = parts
    note_training(config, [origin_of(data)], "fine-tuning")
    if options.transductive:
        config.vocabulary_graph["transductive"] = True

    config.update({**head, "use_crf": chosen.pop("use_crf"), "consistent_entities": bool(options.consistent_entities)})
    config.update(for_unlinked)
    for name, value in chosen.items():
        setattr(tokenizer, name, value)
    for name in [name for name in weights if name.startswith(("classifier.", "crf.")) and not keeps_head]:
        del weights[name]
    return parts


def _for_unlinked_entities(
    architecture: Architecture, kind: str, options: FinetuneOptions, earlier: dict[str, Any]
) -> dict[str, float]:
    """The two settings that keep a tagger's recall on what the ontology lacks."""
    has_links, name = architecture.injection != "none", architecture.name
    if options.concept_dropout and not (has_links and architecture.is_transformer):
        raise InputError(f"--concept_dropout is for a transformer with a knowledge base, not {name}. Leave it out.")
    if options.unlinked_bonus and not (has_links and kind == "ner"):
        raise InputError(f"--unlinked_bonus is for entities and a knowledge base, not {name} on {kind}. Leave it out.")
    is_enhanced_tagger = kind == "ner" and architecture.injection == "layers"
    defaults = {"concept_dropout": CONCEPT_DROPOUT, "unlinked_bonus": UNLINKED_BONUS}
    return {
        setting: earlier.get(setting, default * is_enhanced_tagger) if given is None else float(given)
        for setting, default in defaults.items()
        for given in [getattr(options, setting)]
    }


def new_task(parts: Parts, train: Sequence[Record]) -> Task:
    task_class = TASK_KINDS[parts.config.task_kind]
    task = task_class(instantiate(parts, task_class.head), parts.tokenizer)
    task.prepare(train)
    _ship_pipeline(task.model)
    return task


def training_examples(task: Task, train: Sequence[Record]) -> list[Example]:
    examples = make_examples(task, train)
    log_notes(task, "train")
    if not examples:
        raise InputError("The training data gives no example to learn from. Look at it with `graftbert data show`.")
    return examples


def tune_rows(encoder: Any, examples: Sequence[Example], options: FinetuneOptions) -> None:
    """Make trainable the rows of frozen tables that the examples use."""
    if encoder.concepts is not None and options.concept_learning_rate:
        encoder.concepts.tune(ids_in(examples, "concept_ids"))
    elif encoder.concepts is not None:
        encoder.concepts.requires_grad_(False)
    if encoder.config.model_type == STATIC:
        encoder.words.tune(ids_in(examples, "input_ids"))


def _ship_pipeline(model: Any) -> None:
    """With exactly one entry in the config, `pipeline(model=…)` needs no task."""
    pipeline = BY_KIND[model.config.task_kind]
    file = Path(inspect.getfile(pipeline))
    model.config.custom_pipelines = {
        pipeline.name: {"impl": f"{file.stem}.{pipeline.__name__}", "pt": [pipeline.auto_class]}
    }
    model._pipeline_files = {path.name: path.read_bytes() for path in (file, file.with_name(BASE_FILE))}
