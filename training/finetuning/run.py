"""Fine-tune a model on a task, and leave the best one in the output folder."""

import logging
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from graftbert.data_scripts.loading import load_data
from graftbert.data_scripts.options import DataOptions
from graftbert.data_scripts.output import claimed, staged
from graftbert.data_scripts.records import TaskData

from ..checkpoints import Source
from ..graft_plan import plan_graft
from ..grafting import save_checkpoint, vector_blocks
from ..metrics import Scores
from ..results import log_notes, log_scores, with_prefix, write_json, write_predictions
from ..tasks import Task
from .arguments import fit_to_task, training_arguments
from .options import FinetuneOptions, sort_options
from .preparation import new_task, training_examples
from .resuming import checkpoints_in, require_same_run, starting_point
from .trainer import TaskTrainer

logger = logging.getLogger(__name__)

_REPORTED = ("learning_rate", "num_train_epochs", "per_device_train_batch_size", "weight_decay", "warmup_steps", "seed")


def finetune(model_name_or_path: Source | None = None, **options: Any) -> Scores:
    """Fine-tune, and return the validation (`eval_…`) and test (`test_…`) scores of the best epoch.

    The keyword arguments are the options of `graftbert finetune`, every one of `TrainingArguments` included.
    `train_file`, `validation_file` and `test_file` may also be `datasets.Dataset`s.
    """
    ours, data_options, given = sort_options({"model_name_or_path": model_name_or_path, **options})
    folder = Path(given["output_dir"]).expanduser()
    resume = given.pop("resume_from_checkpoint", None)
    with claimed(folder):
        checkpoint = starting_point(folder, resume)
        trainer, data = _prepare(ours, data_options, {**given, "output_dir": str(folder)})
        if checkpoint:
            require_same_run(checkpoint, trainer.identity)
        settings = _settings(trainer.args, ours, trainer.task)
        listed = ", ".join(f"{name} {value}" for name, value in settings.items())
        logger.info("Fine-tuning on %s examples: %s", f"{len(trainer.train_dataset):,}", listed)
        with redirect_stdout(sys.stderr):  # Trainer prints its logs
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        for block in vector_blocks(trainer.task.model):
            block.freeze()
        scores = _score_and_save(trainer, data, settings)
        if trainer.args.should_save and not given.keys() & {"save_total_limit", "save_strategy", "save_steps"}:
            for finished in checkpoints_in(folder):
                shutil.rmtree(finished)
    return scores


def _prepare(ours: FinetuneOptions, data_options: DataOptions, given: dict[str, Any]) -> tuple[TaskTrainer, TaskData]:
    plan = plan_graft(
        str(ours.model_name_or_path), ours.architecture, ours.knowledge, ours.corpus, ours.conversion_steps
    )
    data = load_data(data_options)
    arguments = training_arguments(given, data, plan.architecture)
    train = data.splits["train"].to_list()
    set_seed(arguments.seed)
    task = new_task(plan, data.kind, train, ours)
    fit_to_task(arguments, task, given)
    examples = training_examples(task, train, ours)
    return TaskTrainer(task, ours, arguments, examples, data.splits["validation"].to_list()), data


def _settings(arguments: TrainingArguments, options: FinetuneOptions, task: Task) -> dict[str, Any]:
    settings = {name: getattr(arguments, name) for name in _REPORTED}
    if arguments.max_steps > 0:
        del settings["num_train_epochs"]
        settings["max_steps"] = arguments.max_steps
    return {
        **settings,
        "head_learning_rate": options.head_learning_rate,
        "load_best_model_at_end": arguments.load_best_model_at_end,
        "max_seq_length": task.tokenizer.max_seq_length,
    }


def _score_and_save(trainer: TaskTrainer, data: TaskData, settings: dict[str, Any]) -> Scores:
    task, results = trainer.task, {}
    task.notes.clear()
    splits = {name: split.to_list() for name, split in data.splits.items() if name != "train"}
    prefixes = {"validation": "eval"} | ({"test": "test"} if trainer.args.do_predict and splits.get("test") else {})
    predictions = {split: trainer.predict_records(splits[split]) for split in prefixes}
    log_notes(task, "scored")
    for split, prefix in prefixes.items():
        scores = task.final_score(splits[split], predictions[split])
        log_scores(task, split, scores)
        results[prefix] = with_prefix(prefix, task, scores)
    merged = {name: value for scores in results.values() for name, value in scores.items()}

    if trainer.args.should_save:
        with staged(trainer.args.output_dir, last="config.json", ours=True) as scratch:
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
