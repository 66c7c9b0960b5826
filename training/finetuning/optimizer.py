"""The optimiser groups of the injection paper's section 5.4."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from transformers import TrainingArguments

from ..architectures import STATIC
from .options import FinetuneOptions

# Adam moves every entry of Δ by about the rate, and an output sums over the width, so the rate must fall with it.
INJECTION_RATE_TIMES_WIDTH = 0.1


def parameter_groups(
    model: Any, decayed: Collection[str], options: FinetuneOptions, arguments: TrainingArguments
) -> list[dict[str, Any]]:
    """The transformer's weights decay and follow the schedule. The others keep a rate of their own throughout."""
    injection_rate = options.injection_learning_rate
    if injection_rate is None:
        injection_rate = INJECTION_RATE_TIMES_WIDTH / model.config.hidden_size
    is_transformer = model.config.model_type != STATIC
    groups: dict[tuple[float, bool, float], list[Any]] = defaultdict(list)
    groups[arguments.learning_rate, is_transformer, 0.0] = []  # first, since Trainer logs the first group's rate
    for name, parameter in model.named_parameters():
        owner, part, *_ = name.split(".")
        if owner != model.base_model_prefix:
            rate, scheduled = options.head_learning_rate, False
        elif part == "concepts":
            rate, scheduled = options.concept_learning_rate, False
        elif part == "injections":
            rate, scheduled = injection_rate, True
        else:
            rate, scheduled = arguments.learning_rate, is_transformer
        if parameter.requires_grad:
            groups[rate, scheduled, arguments.weight_decay if scheduled and name in decayed else 0.0].append(parameter)
    return [
        {"params": parameters, "lr": rate, "scheduled": scheduled, "weight_decay": decay}
        for (rate, scheduled, decay), parameters in groups.items()
    ]


def unschedule(scheduler: Any) -> None:
    """Hold the groups that are not `scheduled` at their own rate."""
    for index, group in enumerate(scheduler.optimizer.param_groups):
        if hasattr(scheduler, "lr_lambdas") and not group.get("scheduled", True):
            scheduler.lr_lambdas[index] = lambda step: 1.0
            group["lr"] = group["initial_lr"]
