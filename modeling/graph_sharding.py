"""Read a weight that FSDP has spread over several processes."""

from torch import Tensor


def whole(weight: Tensor, like: Tensor) -> Tensor:
    """For a weight that is read from outside its module, where FSDP may hold only a shard. It gets no gradient."""
    if not hasattr(weight, "full_tensor"):
        return weight
    return weight.detach().to(like.device, like.dtype).full_tensor()  # type: ignore[attr-defined]
