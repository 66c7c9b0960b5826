"""`Trainer`, with the paper's optimiser groups, validating on whole records exactly as `evaluate` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accelerate.utils import gather_object
from transformers import Trainer, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record

from ..checkpoints import quiet_transformers
from ..prediction import predict_all
from ..results import write_json
from ..tasks.base import Example, Task
from .arguments import blamed_on_options
from .examples import Collator, EpochSampler, make_examples
from .optimizer import parameter_groups, unschedule
from .options import FinetuneOptions
from .resuming import IDENTITY_FILE, run_identity


class TaskTrainer(Trainer):
    def __init__(
        self,
        task: Task,
        options: FinetuneOptions,
        arguments: TrainingArguments,
        train: Sequence[Example],
        validation: Sequence[Record],
    ) -> None:
        self.task, self.options, self.validation = task, options, validation
        # The loss is a second pass over the validation set, so it is taken only when it picks the best model.
        self.wants_loss = (arguments.metric_for_best_model or "").removeprefix("eval_") == "loss"
        self.identity = run_identity(task.model.config, options, arguments, train)
        if arguments.dataloader_drop_last and len(train) < arguments.train_batch_size * arguments.world_size:
            raise InputError(f"--dataloader_drop_last would drop all {len(train)} examples. Lower the batch size.")
        eval_dataset = make_examples(task, validation) if self.wants_loss else []
        collator = Collator(task.tokenizer.pad_token_id, task.head == "ForTokenClassification")
        with blamed_on_options():
            super().__init__(task.model, arguments, collator, train, eval_dataset, processing_class=task.tokenizer)

    def predict_records(self, records: Sequence[Record]) -> list[Record]:
        """Each process predicts its share, and every process gets all the predictions, in order."""
        self.model.eval()
        with self.accelerator.split_between_processes(list(records)) as share, self.accelerator.autocast():
            show = self.is_world_process_zero() and not self.args.disable_tqdm
            return gather_object(predict_all(self.task, share, self.args.per_device_eval_batch_size, progress=show))

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        metrics = super().evaluation_loop(dataloader, *args, **kwargs).metrics if self.wants_loss else {}
        scores = self.task.score(self.validation, self.predict_records(self.validation))
        metrics.update({f"eval_{name}": value for name, value in scores.items() if isinstance(value, float)})
        return EvalLoopOutput(predictions=(), label_ids=None, metrics=metrics, num_samples=len(self.validation))

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            with blamed_on_options():
                optimizer_class, settings = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            groups = parameter_groups(self.model, self.get_decay_parameter_names(self.model), self.options, self.args)
            self.optimizer_cls_and_kwargs = optimizer_class, {"params": groups, **settings}
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        with blamed_on_options():
            scheduler = super().create_scheduler(num_training_steps, optimizer)
        unschedule(scheduler)
        return scheduler

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        return EpochSampler(self.train_dataset, batch_size, seed, epoch=lambda: int(self.state.epoch or 0))

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        return None  # in order: the stock sampler cannot measure these examples

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        with quiet_transformers():
            super()._save(output_dir, state_dict)
        if output_dir and self.args.should_save:
            write_json(Path(output_dir, IDENTITY_FILE), self.identity)
