"""Adam in the eigenbasis of each layer's inputs: one-sided SOAP (Vyas et al. 2024, arXiv:2409.11321).

Colors are strongly correlated, and so are a layer's activations. Rotating the correlation away lets Adam's
per-coordinate steps reach the narrow directions, which carry much of the redshift.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch

MOMENTUM = 0.9
VARIANCE_MEMORY = 0.99
COVARIANCE_MEMORY = 0.95
REFRESH_STEPS = 10


class Soap(torch.optim.Optimizer):
    """For (members, outputs, inputs) weights, each member on its own. Decay is decoupled, as in AdamW."""

    def __init__(self, weights: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "steps": 0})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        (group,) = self.param_groups
        steps = group["steps"] = group["steps"] + 1
        rate = group["lr"] * math.sqrt(1 - VARIANCE_MEMORY**steps) / (1 - MOMENTUM**steps)
        kept = 1 - group["lr"] * group["weight_decay"]
        with torch.no_grad():
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state.update(_start(weight))
                state["covariance"].baddbmm_(weight.grad.mT, weight.grad, beta=COVARIANCE_MEMORY)
                if steps < REFRESH_STEPS or steps % REFRESH_STEPS == 0:
                    _refresh_basis(state)
                gradient = weight.grad @ state["basis"]
                state["mean"].lerp_(gradient, 1 - MOMENTUM)
                state["variance"].lerp_(gradient.square_(), 1 - VARIANCE_MEMORY)
                direction = state["mean"] / state["variance"].sqrt().add_(1e-8)
                weight.mul_(kept).baddbmm_(direction, state["basis"].mT, alpha=-rate)
        return loss


def _start(weight: torch.Tensor) -> dict[str, torch.Tensor]:
    basis = torch.eye(weight.shape[2], device=weight.device).repeat(len(weight), 1, 1)
    zeros = torch.zeros_like(weight)
    return {"basis": basis, "covariance": 1e-12 * basis, "mean": zeros, "variance": zeros.clone()}


def _refresh_basis(state: dict[str, torch.Tensor]) -> None:
    """One step of orthogonal iteration. Unlike `eigh`, QR cannot fail to converge and does not wait for the host."""
    old = state["basis"]
    image = state["covariance"] @ old
    order = (old * image).sum(dim=1, keepdim=True).argsort(dim=2, descending=True, stable=True)
    new = torch.linalg.qr(image.gather(2, order.expand_as(image))).Q.contiguous()
    turn = old.mT @ new
    state.update(basis=new, mean=state["mean"] @ turn, variance=state["variance"] @ turn.square())
