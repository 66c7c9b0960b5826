"""Run `pretrain` under FSDP on the CPU, for each set of options in a JSON file. `accelerate launch` starts it."""

import json
import os
import sys
from pathlib import Path

import torch
from accelerate import DistributedType, PartialState
from accelerate.state import AcceleratorState
from torch.distributed.tensor import DTensor
from torch.optim.optimizer import register_optimizer_step_pre_hook

from graftbert.training import pretrain


def as_on_a_gpu(state, *args, initialise=AcceleratorState.__init__, **options):
    """Accelerate takes up the launcher's FSDP settings only on an accelerator. Nothing else is changed."""
    initialise(state, *args, **options)
    if plugin := options.get("fsdp_plugin"):
        state.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
        state.fsdp_plugin = plugin
        if state.mixed_precision != "no":
            plugin.set_mixed_precision(state.mixed_precision)


def require_shards(optimizer, *_):
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    assert all(isinstance(weight, DTensor) and weight.device_mesh.size() == 2 for weight in weights)


if __name__ == "__main__":
    AcceleratorState.__init__ = as_on_a_gpu
    register_optimizer_step_pre_hook(require_shards)
    for options in json.loads(Path(sys.argv[1]).read_bytes()):
        if options.pop("full_precision", False):  # for all later runs too
            os.environ["ACCELERATE_MIXED_PRECISION"] = "no"
        pretrain(**options, use_cpu=True)
    torch.distributed.destroy_process_group()
