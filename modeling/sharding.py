"""What a model needs once FSDP has spread its weights over several processes."""

from typing import Any

from torch import Tensor


def whole(weight: Any, like: Tensor) -> Tensor:
    """A weight that is read from outside its module, where FSDP may hold only a shard of it. It gets no gradient."""
    return weight.detach().to(like.device, like.dtype).full_tensor() if hasattr(weight, "full_tensor") else weight


class SavesWhenSharded:
    """Given the gathered `state_dict`, a sharded model writes the checkpoint that the whole one would."""

    all_tied_weights_keys: dict[str, str]

    def save_pretrained(self, *args: Any, **options: Any) -> Any:
        given = type(self)
        if given.__module__.startswith("torch.distributed") and options.get("state_dict") is not None:
            gathered = options["state_dict"].items()  # in which a tied weight has become two
            options["state_dict"] = {name: w for name, w in gathered if name not in self.all_tied_weights_keys}
            # FSDP has put a subclass of its own in place of ours, and transformers would ship that one's code.
            self.__class__ = given.__bases__[-1]
        try:
            return super().save_pretrained(*args, **options)  # type: ignore[misc]
        finally:
            self.__class__ = given
