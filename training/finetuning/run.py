"""Fine-tune a model on a task, and leave the best one in the output folder."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from transformers import TrainingArguments, set_seed

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.files.output import claimed
from graftbert.data_scripts.loading import load_data
from graftbert.data_scripts.options import DataOptions
from graftbert.data_scripts.records import TaskData
from graftbert.modeling.configuration import Json

from ..core.options import Given, resolve, share_of, takes
from ..grafting.plan import GraftPlan, plan_graft
from ..grafting.provenance import origin_of
from ..loop.processes import on_first_process
from ..loop.resuming import starting_point
from ..publishing.upload import HubUpload
from ..tasks import TASK_KINDS
from ..tasks.limits import require_within_limits
from ..tasks.metrics import Scores
from ..tasks.prediction import output_record
from ..tasks.results import log_notes, log_scores, with_prefix
from .arguments import finetuning_arguments, fit_to_length, fit_to_size, fit_to_task, refuse_unworkable
from .options import FinetuneOptions, layers
from .preparation import task_parts, thaw_rows, training_examples
from .trainer import TaskTrainer

logger = logging.getLogger(__name__)

OPTION_GROUPS = (FinetuneOptions, TrainingArguments)
_REPORTED = ("learning_rate", "num_train_epochs", "per_device_train_batch_size", "weight_decay", "warmup_steps", "seed")

if TYPE_CHECKING:

    @dataclass(frozen=True, kw_only=True)
    class Keywords(TrainingArguments, FinetuneOptions): ...

else:
    Keywords = None


@takes(Keywords, *OPTION_GROUPS)
def finetune(user: Given) -> Scores:
    """Fine-tune, and return the validation (`eval_…`) and test (`test_…`) scores of the best epoch.

    Every option of `TrainingArguments` is taken too. `train_file`, `validation_file` and `test_file` may also be
    `datasets.Dataset`s.
    """
    if not user.get("output_dir"):
        raise InputError("--output_dir is missing.")
    folder = Path(user["output_dir"]).expanduser()
    upload, user = HubUpload.from_options(user, folder)
    with claimed(folder):
        checkpoint = starting_point(folder, user.pop("resume_from_checkpoint", None))
        plan = plan_graft(resolve(FinetuneOptions, user))
        data = load_data(resolve(DataOptions, user))
        trainer = _prepare(plan, data, user | {"output_dir": str(folder)})

        settings = _settings(trainer)
        listed = ", ".join(f"{name} {value}" for name, value in settings.items())
        logger.info("Fine-tuning on %s examples: %s", f"{len(trainer.train_dataset):,}", listed)
        trainer.run(checkpoint, upload)
        plan.architecture.freeze(trainer.task.model)
        scores, files = _score(trainer, data)
        about = {**origin_of(data), "kind": data.kind, "citation": data.citation, "metric": trainer.task.metric}
        trainer.finish({"data": about, "scores": scores, "settings": settings | trainer.task.tuned()}, files, user)
    return scores


def _prepare(plan: GraftPlan, data: TaskData, user: Given) -> TaskTrainer:
    require_within_limits(data, resolve(DataOptions, user))
    kind, train = TASK_KINDS[data.kind], data.splits["train"].to_list()
    head = {**kind.head_settings(train), "task_kind": data.kind}
    given = {name: value for layer in layers(user, plan, kind, head) for name, value in layer.items()}
    refuse_unworkable(given, plan, kind)
    options, arguments = resolve(FinetuneOptions, given), finetuning_arguments(share_of(TrainingArguments, given), kind)

    set_seed(arguments.seed)
    parts = on_first_process(arguments, lambda: task_parts(plan, data, head, options))
    set_seed(arguments.seed)
    task = kind(parts.build(kind.head), parts.tokenizer)
    task.prepare(train)
    require_within_limits(data, options, task.tokenizer)  # now that it is known which types are related
    fit_to_task(arguments, task, given)
    examples = on_first_process(arguments, lambda: training_examples(task, train))
    fit_to_length(arguments, task, given, examples)
    fit_to_size(arguments, given, plan.architecture, task.model.config.hidden_size, len(examples))
    thaw_rows(task, plan.architecture, examples, options)
    validation = data.splits["validation"].to_list()
    return TaskTrainer(task, plan.architecture, options, arguments, train, examples, validation)


def _settings(trainer: TaskTrainer) -> Json:
    arguments, task = trainer.args, trainer.task
    settings = {name: getattr(arguments, name) for name in _REPORTED}
    if arguments.max_steps > 0:
        del settings["num_train_epochs"]
        settings["max_steps"] = arguments.max_steps
    config = task.model.config
    linking = (task.tokenizer, "abbreviations"), (config, "concept_dropout"), (config, "unlinked_bonus")
    return {
        **settings,
        "processes": arguments.world_size,
        "head_learning_rate": trainer.options.head_learning_rate,
        **trainer.graft_rates(),
        "load_best_model_at_end": arguments.load_best_model_at_end,
        "max_seq_length": task.tokenizer.max_seq_length,
        **({name: getattr(owner, name) for owner, name in linking} if task.tokenizer.lexicon is not None else {}),
    }


def _score(trainer: TaskTrainer, data: TaskData) -> tuple[Scores, dict[str, object]]:
    """All the scores, and the content of the files that record them."""
    task = trainer.task
    scores: Scores = {}
    files: dict[str, object] = {}
    task.notes.clear()
    is_tested = trainer.args.do_predict and data.splits.get("test")
    for split, prefix in ({"validation": "eval"} | ({"test": "test"} if is_tested else {})).items():
        records = data.splits[split].to_list()
        predictions = trainer.predict_records(records) if split == "test" else trainer.validation_predictions()
        if split == "validation":
            predictions = task.tune(records, predictions, vars(trainer.options))
        log_notes(task, split)
        log_scores(task, split, own := task.final_score(records, predictions))
        files[f"{prefix}_results.json"] = results = with_prefix(prefix, task, own)
        scores |= results
        if split == "test":
            files["test_predictions.jsonl"] = map(output_record, records, predictions)
    return scores, files
