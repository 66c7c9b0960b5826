"""Fine-tune a model on a task, and leave the best one in the output folder."""

import logging
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from graftbert.data_scripts.corpora.options import CorpusOptions
from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.loading import load_data
from graftbert.data_scripts.options import DataOptions
from graftbert.data_scripts.output import claimed
from graftbert.data_scripts.records import TaskData

from ..architectures import STATIC
from ..checkpoints import Source
from ..graft_plan import GraftPlan, plan_graft
from ..limits import require_within_limits
from ..loop.processes import on_first_process
from ..loop.resuming import starting_point
from ..metrics import Scores
from ..options import GraftOptions, sort_options
from ..prediction import output_record
from ..provenance import origin_of
from ..publishing import HubOptions, HubUpload
from ..results import log_notes, log_scores, with_prefix
from ..tasks.entities import Entities
from ..vocabulary.options import GraphOptions
from .arguments import finetuning_arguments, fit_to_size, fit_to_task
from .options import FinetuneOptions, preset_options
from .preparation import new_task, task_parts, training_examples, tune_rows
from .trainer import TaskTrainer

logger = logging.getLogger(__name__)

OPTION_GROUPS = (GraftOptions, FinetuneOptions, DataOptions, GraphOptions, CorpusOptions, HubOptions, TrainingArguments)
_REPORTED = ("learning_rate", "num_train_epochs", "per_device_train_batch_size", "weight_decay", "warmup_steps", "seed")


def finetune(model_name_or_path: Source | None = None, **options: Any) -> Scores:
    """Fine-tune, and return the validation (`eval_…`) and test (`test_…`) scores of the best epoch.

    The keyword arguments are the options of `graftbert finetune`, every one of `TrainingArguments` included.
    `train_file`, `validation_file` and `test_file` may also be `datasets.Dataset`s.
    """
    options = {"model_name_or_path": model_name_or_path, **options}
    graft, ours, data_options, graph, reading, hub, given = sort_options(options, *OPTION_GROUPS)
    if not given.get("output_dir"):
        raise InputError("--output_dir is missing.")
    folder = Path(given["output_dir"]).expanduser()
    given |= hub
    upload = HubUpload.from_options(given, folder)
    preset = FinetuneOptions(**ours).preset
    with claimed(folder):
        checkpoint = starting_point(folder, given.pop("resume_from_checkpoint", None))
        plan = plan_graft(GraftOptions(**graft), GraphOptions(**graph), CorpusOptions(**reading))
        groups = FinetuneOptions, GraphOptions, TrainingArguments, GraftOptions
        paper = sort_options(preset_options(preset, plan, data_options.get("task")), *groups)
        plan.abbreviations = (paper[3] | graft).get("abbreviations")
        own, plan.graph = FinetuneOptions(**paper[0] | ours), GraphOptions(**paper[1] | graph)
        given = paper[2] | given | {"output_dir": str(folder)}
        files = DataOptions(**data_options)
        trainer = _prepare(plan, data := load_data(files), files, own, given)

        settings = _settings(trainer)
        listed = ", ".join(f"{name} {value}" for name, value in settings.items())
        logger.info("Fine-tuning on %s examples: %s", f"{len(trainer.train_dataset):,}", listed)
        trainer.run(checkpoint, upload)
        if plan.architecture.family == STATIC:
            trainer.task.model.base_model.words.freeze()
        scores, results = _score(trainer, data)
        if data.kind == "ner":
            settings["consistent_entities"] = trainer.task.model.config.consistent_entities
        about = {**origin_of(data), "kind": data.kind, "citation": data.citation, "metric": trainer.task.metric}
        trainer.finish({"data": about, "scores": scores, "settings": settings}, results, given)
    return scores


def _prepare(
    plan: GraftPlan, data: TaskData, files: DataOptions, options: FinetuneOptions, given: dict[str, Any]
) -> TaskTrainer:
    require_within_limits(data, files)
    arguments = finetuning_arguments(given, data, plan.architecture)
    train = data.splits["train"].to_list()
    set_seed(arguments.seed)
    parts = on_first_process(arguments, lambda: task_parts(plan, data, train, options))
    set_seed(arguments.seed)
    task = new_task(parts, train)
    require_within_limits(data, files, task.tokenizer)  # now that it is known which types are related
    fit_to_task(arguments, task, given)
    examples = on_first_process(arguments, lambda: training_examples(task, train))
    fit_to_size(arguments, given, plan.architecture, task.model.config.hidden_size, len(examples))
    tune_rows(task.model.base_model, examples, options)
    return TaskTrainer(task, options, arguments, train, examples, data.splits["validation"].to_list())


def _settings(trainer: TaskTrainer) -> dict[str, Any]:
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


def _score(trainer: TaskTrainer, data: TaskData) -> tuple[Scores, dict[str, Any]]:
    """All the scores, and the content of the files that record them."""
    task = trainer.task
    scores: Scores = {}
    files: dict[str, Any] = {}
    task.notes.clear()
    is_tested = trainer.args.do_predict and data.splits.get("test")
    for split, prefix in ({"validation": "eval"} | ({"test": "test"} if is_tested else {})).items():
        records = data.splits[split].to_list()
        predictions = trainer.predict_records(records) if split == "test" else trainer.validation_predictions()
        if split == "validation" and isinstance(task, Entities) and trainer.options.consistent_entities is None:
            predictions = task.choose_consistency(records, predictions)
        log_notes(task, split)
        log_scores(task, split, own := task.final_score(records, predictions))
        files[f"{prefix}_results.json"] = with_prefix(prefix, task, own)
        scores |= files[f"{prefix}_results.json"]
        if split == "test":
            files["test_predictions.jsonl"] = map(output_record, records, predictions)
    return scores, files
