"""Fine-tune a model on a task, and leave the best one in the output folder."""

import logging
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.loading import load_data
from graftbert.data_scripts.output import staged
from graftbert.data_scripts.records import Record, TaskData

from ..architectures import STATIC
from ..checkpoints import Source, load_grafted, read_settings
from ..graft_plan import GraftPlan, plan_graft
from ..grafting import assemble, instantiate, save_checkpoint, vector_blocks
from ..metrics import Scores
from ..results import log_notes, log_scores, with_prefix, write_json, write_predictions
from ..tasks import TASK_KINDS, Task
from .examples import ids_in, make_examples
from .options import FinetuneOptions, sort_options, training_arguments
from .resuming import checkpoints_in, starting_point
from .trainer import TaskTrainer, choose_metric

logger = logging.getLogger(__name__)

_REPORTED = ("learning_rate", "num_train_epochs", "per_device_train_batch_size", "weight_decay", "warmup_steps", "seed")


def finetune(model_name_or_path: Source | None = None, **options: Any) -> Scores:
    """Fine-tune, and return the validation (`eval_…`) and test (`test_…`) scores of the best epoch.

    The keyword arguments are the options of `graftbert finetune`, every one of `TrainingArguments` included.
    `train_file`, `validation_file` and `test_file` may also be `datasets.Dataset`s.
    """
    ours, data_options, given = sort_options({"model_name_or_path": model_name_or_path, **options})
    folder = Path(given["output_dir"]).expanduser()
    checkpoint = starting_point(folder, given.pop("resume_from_checkpoint", None))
    plan = plan_graft(
        str(ours.model_name_or_path), ours.architecture, ours.knowledge, ours.corpus, ours.conversion_steps
    )
    data = load_data(data_options)
    arguments = training_arguments({**given, "output_dir": str(folder)}, ours, data, plan.architecture)
    splits = {name: split.to_list() for name, split in data.splits.items()}

    set_seed(arguments.seed)
    task = _new_task(plan, data.kind, splits["train"], ours)
    choose_metric(task, arguments, given)
    if arguments.label_smoothing_factor and task.model.config.problem_type != "single_label_classification":
        raise InputError("--label_smoothing_factor needs a task with one class an example.")
    examples = make_examples(task, splits["train"])
    log_notes(task, "train")
    if not examples:
        raise InputError("The training data gives no example to learn from. Look at it with `graftbert data show`.")
    encoder = task.model.base_model
    if encoder.concepts is not None and ours.concept_learning_rate:
        encoder.concepts.tune(ids_in(examples, "concept_ids"))
    if plan.architecture.family == STATIC:
        encoder.words.tune(ids_in(examples, "input_ids"))
    if checkpoint:
        _require_same_model(checkpoint, task.model.config)

    settings = _settings(arguments, ours, task)
    logger.info("Fine-tuning %s on %s examples: %s", plan.architecture.name, f"{len(examples):,}", settings)
    trainer = TaskTrainer(task, ours, arguments, examples, splits["validation"])
    with redirect_stdout(sys.stderr):  # Trainer prints its logs
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    for block in vector_blocks(task.model):
        block.freeze()
    task.notes.clear()
    scores = _score_and_save(trainer, data, splits, settings)
    if arguments.should_save and not given.keys() & {"save_total_limit", "save_strategy", "save_steps"}:
        for finished in checkpoints_in(folder):
            shutil.rmtree(finished)
    return scores


def _new_task(plan: GraftPlan, kind: str, train: Sequence[Record], options: FinetuneOptions) -> Task:
    """The grafted encoder under the task's head. A head already trained for the same labels is kept."""
    task_class = TASK_KINDS[kind]
    head = {**task_class.head_settings(train), "task_kind": kind}
    if plan.changes_nothing and all(plan.settings.get(name) == head[name] for name in ("task_kind", "label2id")):
        model, tokenizer = load_grafted(plan.source, task_class.head)
    else:
        parts = assemble(plan, (record[name] for record in train for name in ("text", "text_pair") if name in record))
        parts.config.update(head)
        model, tokenizer = instantiate(parts, task_class.head), parts.tokenizer

    longest = tokenizer.model_max_length
    if (options.max_seq_length or 0) > longest:
        raise InputError(f"--max_seq_length {options.max_seq_length} is more than this model's {longest} positions.")
    tokenizer.max_seq_length = options.max_seq_length or min(task_class.default_length, longest)
    tokenizer.pack_sentences, tokenizer.relation_arguments = options.pack_sentences, options.relation_arguments
    task = task_class(model, tokenizer)
    task.prepare(train)
    return task


def _require_same_model(checkpoint: Path, config: Any) -> None:
    stored = read_settings(str(checkpoint))
    for name in ("model_type", "injection", "hidden_size", "knowledge_fingerprint", "label2id", "concept_blocks"):
        if stored.get(name) != getattr(config, name):
            raise InputError(f"{checkpoint} has another {name} than this run. Resume with the options that began it.")


def _settings(arguments: TrainingArguments, options: FinetuneOptions, task: Task) -> dict[str, Any]:
    settings = {name: getattr(arguments, name) for name in _REPORTED}
    if arguments.max_steps > 0:
        del settings["num_train_epochs"]
        settings["max_steps"] = arguments.max_steps
    return {
        **settings,
        "head_learning_rate": options.head_learning_rate,
        "max_seq_length": task.tokenizer.max_seq_length,
    }


def _score_and_save(
    trainer: TaskTrainer, data: TaskData, splits: dict[str, list[Record]], settings: dict[str, Any]
) -> Scores:
    task, results = trainer.task, {}
    prefixes = {"validation": "eval"} | ({"test": "test"} if trainer.args.do_predict and splits.get("test") else {})
    predictions = {split: trainer.predict_records(splits[split]) for split in prefixes}
    log_notes(task, "scored")
    for split, prefix in prefixes.items():
        scores = task.final_score(splits[split], predictions[split])
        log_scores(task, split, scores)
        results[prefix] = with_prefix(prefix, task, scores)
    merged = {name: value for scores in results.values() for name, value in scores.items()}

    if trainer.args.should_save:
        with staged(trainer.args.output_dir, last="config.json") as scratch:
            about = {"name": data.name, "licence": data.licence, "restricted": data.restricted, "metric": task.metric}
            save_checkpoint(task.model, task.tokenizer, scratch, data=about, scores=merged, settings=settings)
            trainer.state.best_model_checkpoint = None  # a local path, and about to be removed
            trainer.state.save_to_json(str(scratch / "trainer_state.json"))
            for prefix, scores in results.items():
                write_json(scratch / f"{prefix}_results.json", scores)
            if "test" in predictions:
                write_predictions(scratch / "test_predictions.jsonl", splits["test"], predictions["test"])
    trainer.accelerator.wait_for_everyone()
    return merged
