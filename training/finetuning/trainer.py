"""`Trainer`, with the paper's optimiser groups, validating on whole records exactly as `evaluate` does."""

from collections.abc import Sequence
from typing import Any

from accelerate.utils import gather_object
from transformers import Trainer, TrainingArguments
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import EvalLoopOutput

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record

from ..checkpoints import quiet_transformers
from ..prediction import predict_all
from ..tasks.base import Example, Task
from .examples import Collator, length_of, make_examples
from .optimizer import parameter_groups, unschedule
from .options import FinetuneOptions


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
        super().__init__(
            model=task.model,
            args=arguments,
            train_dataset=train,
            eval_dataset=make_examples(task, validation) if self.wants_loss else [],
            data_collator=Collator(task.tokenizer.pad_token_id, task.head == "ForTokenClassification"),
            processing_class=task.tokenizer,
        )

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
            optimizer_class, settings = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            groups = parameter_groups(self.model, self.get_decay_parameter_names(self.model), self.options, self.args)
            self.optimizer_cls_and_kwargs = optimizer_class, {"params": groups, **settings}
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        scheduler = super().create_scheduler(num_training_steps, optimizer)
        unschedule(scheduler)
        return scheduler

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return LengthGroupedSampler(batch_size, lengths=[length_of(example) for example in self.train_dataset])

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        return None  # in order: the stock sampler cannot measure these examples

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        with quiet_transformers():
            super()._save(output_dir, state_dict)


def choose_metric(task: Task, arguments: TrainingArguments, given: dict[str, Any]) -> None:
    """The task's own metric picks the best model, unless the user names another that it has."""
    name = (given.get("metric_for_best_model") or task.metric).removeprefix("eval_")
    known = ["loss", *task.metric_names()]
    if name not in known:
        raise InputError(
            f"this task has no metric {name!r} for --metric_for_best_model. Choose from: {', '.join(known)}."
        )
    arguments.metric_for_best_model = name
    if given.get("greater_is_better") is None:
        arguments.greater_is_better = name not in ("loss", "mse")
