"""LAMB (You et al. 2020). timm's needs torchvision, and pytorch-optimizer's caps ‖w‖ at 10, far below BERT's."""

from collections.abc import Iterable

import torch


class Lamb(torch.optim.Optimizer):
    """w ← w − rate · (‖w‖ / ‖u‖) · u,   u = m̂ / (√v̂ + ε) + decay · w,   with Adam's moments m̂ and v̂.

    As in the recipe, a group without decay (biases, LayerNorm) takes Adam's plain step. So does a `grafted` group:
    its weights start at 0, from where steps in proportion to ‖w‖ would hardly move them.
    """

    def __init__(self, params: Iterable[dict[str, object]], lr: float, betas: tuple[float, float], eps: float) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": 0.0, "grafted": False})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            first, second = group["betas"]
            group["step"] = step = group.get("step", 0) + 1
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    state.update(exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
                mean = state["exp_avg"].lerp_(weight.grad, 1 - first) / (1 - first**step)
                square = state["exp_avg_sq"].lerp_(weight.grad.square(), 1 - second) / (1 - second**step)
                update = mean.div_(square.sqrt_().add_(group["eps"])).add_(weight, alpha=group["weight_decay"])
                if group["weight_decay"] and not group["grafted"]:
                    size, length = weight.norm(), update.norm()
                    update *= torch.where((size > 0) & (length > 0), size / length, 1)
                weight.sub_(update, alpha=group["lr"])
